//! Accesses through buffer descriptors, and scalar memory.

use puck_hardware::descriptor::{BufferDescriptor, select};
use puck_hardware::format::Format;
use puck_isa::{Buffer, Class, D16, Instruction, Operand, ScalarMemory, Type};

use super::{Access, Place, format};
use crate::dispatch::Shared;
use crate::wave::Wave;
use crate::{Result, unsigned};

/// One lane's address in a buffer.
struct Address {
    descriptor: BufferDescriptor,
    index: u64,
    offset: u64,
    scalar_offset: u64,
}

impl Address {
    /// The distance from the base to a byte of the access, without the scalar offset.
    fn distance(&self, byte: u32) -> u64 {
        let (stride, offset) = (u64::from(self.descriptor.stride()), self.offset + u64::from(byte));
        if !self.descriptor.swizzle_enable() {
            return self.index * stride + offset;
        }
        let group = 8 << self.descriptor.index_stride();
        (self.index / group * stride + offset / 4 * 4) * group + self.index % group * 4 + offset % 4
    }

    /// Bounds are checked for each run of `unit` bytes.
    fn place(&self, byte: u32, unit: u32) -> Place {
        let (descriptor, first) = (&self.descriptor, byte - byte % unit);
        let records = u64::from(descriptor.num_records());
        let inside = match descriptor.oob_select() {
            0 => self.index < records && self.offset + u64::from(first) < descriptor.stride().into(),
            1 => self.index < records,
            2 => records != 0,
            _ if descriptor.swizzle_enable() => self.distance(first) < records,
            _ => self.scalar_offset + self.offset + u64::from(first + unit) <= records,
        };
        let address = descriptor.base().get() + self.scalar_offset + self.distance(byte);
        if inside { Place::Memory(address) } else { Place::Nowhere }
    }
}

impl Wave {
    fn descriptor(&self, first: Operand) -> BufferDescriptor {
        BufferDescriptor([0, 1, 2, 3].map(|index| self.dword(first, index, 0)))
    }

    pub(crate) fn buffer(
        &mut self,
        instruction: &Instruction,
        fields: &Buffer,
        shared: &mut Shared,
    ) -> Result {
        let descriptor = self.descriptor(instruction.src[1]);
        let format = Format::from_code(fields.format.map_or(descriptor.format(), u32::from));
        let unit = match instruction.op.class() {
            Class::Load { bytes, .. } | Class::Store { bytes, .. } => bytes.min(4).into(),
            Class::Atomic { wide, .. } => 4 << u8::from(wide),
            _ => format.map_or(1, |format| format.bytes()),
        };
        for lane in self.active() {
            let part = |used: bool, index: bool| {
                u32::from(used) * self.dword(instruction.src[0], index.into(), lane)
            };
            let thread = u32::from(descriptor.add_tid_enable()) * lane as u32;
            let address = Address {
                descriptor,
                index: part(fields.idxen, false).wrapping_add(thread).into(),
                offset: part(fields.offen, fields.idxen).wrapping_add(fields.offset.into()).into(),
                scalar_offset: self.source(instruction, 2, 0)? as u64,
            };
            let to_lds = fields.lds.then_some(fields.offset.into());
            let access = Access { lane, places: &|byte| address.place(byte, unit), to_lds };
            // A typed instruction ignores the descriptor's selectors.
            let selectors =
                fields.format.map_or(descriptor.dst_sel(), |_| [select::X, select::Y, select::Z, select::W]);
            self.buffer_access(instruction, &access, format, selectors, shared)?;
            if let (true, Operand::Vgpr(first)) = (fields.tfe, instruction.dst) {
                self.write(Operand::Vgpr(first + instruction.op.types().dst.dwords(false)), 1, lane, 0);
            }
        }
        Ok(())
    }

    fn buffer_access(
        &mut self,
        instruction: &Instruction,
        access: &Access,
        format: Option<Format>,
        selectors: [u32; 4],
        shared: &mut Shared,
    ) -> Result {
        match (instruction.op.class(), format) {
            (Class::LoadFormat { components, d16 }, None) => {
                self.deliver(instruction.dst, access, d16, &[0; 4][..components.into()], shared)
            }
            (Class::LoadFormat { components, d16 }, Some(format)) => {
                let element = shared.load(access.places, format.bytes())?;
                let values = format::unpack(format, element, selectors, d16 != D16::No);
                self.deliver(instruction.dst, access, d16, &values[..components.into()], shared)
            }
            (Class::StoreFormat { .. }, None) => Ok(()),
            (Class::StoreFormat { components, d16 }, Some(format)) => {
                let bits = if d16 == D16::No { 32 } else { 16 };
                let data =
                    self.registers(instruction.src[3], 4, access.lane) >> (16 * u8::from(d16 == D16::High));
                let element = format::pack(format, unsigned(data, bits * u32::from(components)), bits);
                shared.store(access.places, format.bytes(), element)
            }
            _ => self.access(instruction, access, shared),
        }
    }

    pub(crate) fn scalar_memory(
        &mut self,
        instruction: &Instruction,
        fields: &ScalarMemory,
        shared: &mut Shared,
    ) -> Result {
        let scale = if instruction.op.name().starts_with("s_scratch") { 64 } else { 1 };
        let offset = scale * self.source(instruction, 1, 0)? + i128::from(fields.offset);
        let (start, room) = if instruction.op.types().src[0] == Type::B64 {
            (self.source(instruction, 0, 0)? + offset, i128::MAX)
        } else {
            let descriptor = self.descriptor(instruction.src[0]);
            let size = i128::from(descriptor.num_records()) * i128::from(descriptor.stride().max(1));
            let offset = unsigned(offset, 32) & !3;
            (i128::from(descriptor.base().get()) + offset, size - offset)
        };
        let places = |byte: u32| match i128::from(byte & !3) < room {
            true => Place::Memory((start as u64 & !3).wrapping_add(byte.into())),
            false => Place::Nowhere,
        };
        self.access(instruction, &Access { lane: 0, places: &places, to_lds: None }, shared)
    }
}
