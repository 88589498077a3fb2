//! Scalar memory instructions, and the constants that a plan reads ahead of the shader.

use puck_isa::{Class, Instruction, Op, Operand, ScalarMemory, Type as GuestType};
use smallvec::smallvec;

use super::buffer::{Buffer, Place, Size};
use super::{Piece, Pieces, size};
use crate::ir::{self, Node, Space, Type};
use crate::lift::operands::after;
use crate::lift::{Lifter, Result};

/// What a scalar access is relative to.
#[derive(Clone, Copy)]
enum Base<'b> {
    Address(Node<'b>),
    Buffer(Buffer<'b>),
}

impl<'b> Lifter<'b, '_> {
    pub(in crate::lift) fn scalar_memory(
        &mut self,
        instruction: &Instruction,
        fields: &ScalarMemory,
    ) -> Result<()> {
        let [base, offset, _, data] = instruction.src;
        if instruction.op == Op::s_get_waveid_in_workgroup {
            self.write(instruction.dst, self.b.leaf(ir::Op::WaveIndex, Type::U32));
            return Ok(());
        }
        if matches!(instruction.op, Op::s_memtime | Op::s_memrealtime) {
            self.write(instruction.dst, self.clock(instruction.op == Op::s_memrealtime));
            return Ok(());
        }
        let bytes = size(instruction)?;
        // The low two bits of a scalar address are ignored.
        let register =
            self.word(offset, 0) << if instruction.op.name().starts_with("s_scratch") { 6 } else { 0 };
        let (base, offset) = if instruction.op.types().src[0].bits() == 128 {
            (Base::Buffer(self.descriptor(base, 0).flattened()), (register + fields.offset as u32) & !3)
        } else {
            let immediate = self.b.constant(Type::U64, i64::from(fields.offset) as u64);
            (Base::Address(self.read(base, GuestType::B64) + register.pair(0) + immediate), self.b.word(0))
        };
        if let Class::Load { .. } = instruction.op.class() {
            self.shares_memory |= fields.glc;
            let dwords = self.scalar_load(base, offset, bytes / 4, fields.glc);
            dwords
                .into_iter()
                .enumerate()
                .for_each(|(at, dword)| self.write(after(instruction.dst, at), dword));
            return Ok(());
        }
        // One lane acts for the wave.
        let first = self.lane_index().equals(0);
        let pieces = self.scalar_pieces(base, offset, bytes, first, true);
        if let Class::Atomic { operation, wide, .. } = instruction.op.class() {
            let kind = if wide { GuestType::B64 } else { GuestType::B32 };
            let operands = [data, after(data, 1 + usize::from(wide))].map(|operand| self.read(operand, kind));
            let old = self.atomic(&pieces, operation, operands);
            let halves = if wide { vec![old.low(), old.high()] } else { vec![old] };
            for (at, half) in halves.into_iter().enumerate() {
                self.write(after(instruction.dst, at), half.apply_with(ir::Op::ReadFirst, Type::U32, first));
            }
        } else {
            self.transfer(instruction, &pieces, data, Some(Operand::None), fields.glc);
        }
        Ok(())
    }

    /// One reading of a clock for the whole wave.
    pub(in crate::lift) fn clock(&self, device: bool) -> Node<'b> {
        let time = self.b.leaf(ir::Op::Clock { device }, Type::U64);
        let [low, high] =
            [time.low(), time.high()].map(|half| half.apply_with(ir::Op::ReadFirst, Type::U32, self.exec()));
        low.pair(high)
    }

    fn scalar_pieces(
        &mut self,
        base: Base<'b>,
        offset: Node<'b>,
        bytes: u8,
        lanes: Node<'b>,
        written: bool,
    ) -> Pieces<'b> {
        let dwords = self.b.constant(Type::U64, !3);
        match base {
            Base::Address(address) => {
                smallvec![Piece::whole(Space::Guest, (address + offset.pair(0)) & dwords, bytes, lanes)]
            }
            Base::Buffer(mut buffer) => {
                buffer.base = buffer.base & dwords;
                let place = Place { index: self.b.word(0), offset, shift: self.b.word(0), lanes };
                self.locate(
                    buffer,
                    place,
                    Size { bytes: self.b.word(bytes.into()), most: bytes, divisible: true },
                    written,
                )
            }
        }
    }

    fn scalar_load(&mut self, base: Base<'b>, offset: Node<'b>, dwords: u8, coherent: bool) -> Vec<Node<'b>> {
        // Without `glc`, the guest may be served from a cache that was filled when the shader started.
        let fetched = if coherent { None } else { self.fetch(base, offset, dwords) };
        let planned =
            |fetch: Node<'b>| (0..dwords).map(move |at| fetch.apply(ir::Op::Component(at), Type::U32));
        if let Some(fetch) = fetched.filter(|fetch| self.program.options.fast_paths && fetch.is_planned()) {
            if !self.planner.is_mapped(fetch, dwords) {
                // The fault is the shader's to report, if it gets this far.
                let pieces = self.scalar_pieces(base, offset, 4, self.b.truth(true), false);
                self.load(&pieces, true);
            }
            return planned(fetch).collect();
        }
        let mut loaded = Vec::with_capacity(dwords.into());
        for first in (0..dwords).step_by(4) {
            let (count, skipped) = ((dwords - first).min(4), 4 * u32::from(first));
            // An offset that wraps round stays out of range.
            let pieces = self.scalar_pieces(
                base,
                offset + skipped,
                4 * count,
                !(offset + skipped).less(skipped),
                false,
            );
            loaded.extend(&self.load(&pieces, coherent)[..count.into()]);
        }
        for (dword, twin) in loaded.iter_mut().zip(fetched.into_iter().flat_map(planned)) {
            *dword = Node::apply_with(*dword, ir::Op::Twin, Type::U32, twin);
        }
        if let Base::Address(address) = base
            && self.program.options.fast_paths
            && !coherent
            && dwords >= 4
        {
            self.scalar_loads.extend((0..).zip(&loaded).map(|(at, dword)| (dword.value, (address, at))));
        }
        loaded
    }

    /// The load as a step of the plan, if the plan can make it.
    fn fetch(&mut self, base: Base<'b>, offset: Node<'b>, dwords: u8) -> Option<Node<'b>> {
        let (address, bytes) = match base {
            Base::Address(address) => (address, self.b.word(4 * u32::from(dwords))),
            Base::Buffer(buffer) => {
                (buffer.base + offset.pair(0), buffer.records - buffer.records.min(offset))
            }
        };
        let address = address & self.b.constant(Type::U64, !3);
        // The load may be from a table of targets, which the plan can read once an index is put in.
        let is_known = address.is_planned() && bytes.is_planned();
        let possible = (is_known || self.jumps.any_indirect) && self.planner.has_room();
        possible.then(|| address.apply_with(ir::Op::Fetch(dwords), Type::Void, bytes))
    }
}
