//! Lifts a run of like buffer loads once, in a loop.
//!
//! Without fast paths each load holds the code for every layout and every format.

use puck_isa::{Buffer, Class, D16, Detail, Instruction, Op, Operand, RegisterSet};

use super::variables::Variable;
use super::{Lifter, Result};
use crate::flow::Located;
use crate::ir::Node;

/// The most loads in one loop.
const LONGEST: usize = 32;

/// The fields of a load that can be part of a run, and how many registers it writes.
fn fields(instruction: &Instruction) -> Option<(Buffer, u8)> {
    let Detail::Buffer(fields @ Buffer { lds: false, tfe: false, .. }) = instruction.detail else {
        return None;
    };
    match instruction.op.class() {
        Class::LoadFormat { components, d16: D16::No } => Some((fields, components)),
        Class::Load { bytes, d16: D16::No, .. } => Some((fields, bytes.div_ceil(4))),
        _ => None,
    }
}

/// Whether the wider of two loads can stand for both.
fn are_alike(one: &Instruction, other: &Instruction) -> bool {
    let key = |it: &Instruction| {
        let plain = Some(it.op).filter(|op| !matches!(op.class(), Class::LoadFormat { .. }));
        fields(it).map(|(fields, _)| (plain, fields.format, fields.glc))
    };
    key(one).is_some() && key(one) == key(other)
}

impl<'b> Lifter<'b, '_> {
    /// Lifts the run that `code` starts with, if there is one, and returns how many instructions it spans.
    #[inline]
    pub(super) fn clause(&mut self, code: &[Located]) -> Result<Option<usize>> {
        // Scratch is told from other buffers by a planned descriptor.
        if self.program.options.fast_paths || self.program.state.scratch != 0 {
            Ok(None)
        } else {
            self.like_loads(code)
        }
    }

    #[inline(never)]
    fn like_loads(&mut self, code: &[Located]) -> Result<Option<usize>> {
        let options = self.program.options;
        let (mut loads, mut written, mut length) = (Vec::new(), RegisterSet::default(), 0);
        for (at, Located { instruction, .. }) in code.iter().enumerate() {
            if at > 0 && matches!(instruction.op, Op::s_waitcnt | Op::s_clause | Op::s_nop) {
                continue;
            }
            let depends = || {
                let read = instruction.reads(self.wave64()).vector;
                read[0] & written.vector[0] | read[1] & written.vector[1] != 0
            };
            if loads.len() == LONGEST || !are_alike(&code[0].instruction, instruction) || depends() {
                break;
            }
            written |= instruction.writes(self.wave64());
            loads.extend(fields(instruction).map(|(fields, count)| (instruction, fields, count)));
            length = at + 1;
        }
        let spends_turns = options.enabled.limits.max_loop_turns.is_some() && self.b.is_in_loop();
        let widest = loads.iter().max_by_key(|load| load.2).filter(|_| loads.len() > 1 && !spends_turns);
        let Some(&(widest, shared, _)) = widest else { return Ok(None) };
        let rows: Vec<_> = loads.iter().map(|(load, fields, _)| self.buffer_operands(load, fields)).collect();
        let results = self.b.in_turns(&rows, |operands| self.load_with(widest.op, shared, operands))?;
        for (&(load, _, count), dwords) in loads.iter().zip(results) {
            self.write_data(load.dst, &dwords[..count.into()], D16::No);
        }
        Ok(Some(length))
    }

    /// The index, the offset, the descriptor and the scalar offset.
    fn buffer_operands(&self, load: &Instruction, fields: &Buffer) -> [Node<'b>; 7] {
        let [address, descriptor, shift, _] = load.src;
        let ([index, offset], [a, b, c, d]) =
            (self.index_and_offset(address, fields), self.words(descriptor));
        [index, offset, a, b, c, d, self.word(shift, 0)]
    }

    /// What `op` loads, given [`Self::buffer_operands`]. It borrows the first registers for that.
    fn load_with(
        &mut self,
        op: Op,
        fields: Buffer,
        [index, offset, scalars @ ..]: [Node<'b>; 7],
    ) -> Result<[Node<'b>; 4]> {
        let (mark, dst) = (self.variables.mark(), Operand::Vgpr(2));
        let vectors = [index, offset].into_iter().chain([self.b.word(0); 4]);
        (0..).zip(vectors).for_each(|(at, value)| self.variables.set(Variable::vector(at), value));
        (0..).zip(scalars).for_each(|(at, value)| self.variables.set(Variable::scalar(at), value));
        let detail = Detail::Buffer(Buffer { offset: 0, offen: true, idxen: true, ..fields });
        let src = [Operand::Vgpr(0), Operand::Sgpr(0), Operand::Sgpr(4), Operand::None];
        self.instruction(&Instruction { op, dwords: 2, dst, sdst: Operand::None, src, detail })?;
        let loaded = self.words(dst);
        self.variables.rewind(mark);
        Ok(loaded)
    }
}
