//! Moves whose registers are indexed by M0.

use puck_isa::{Detail, Extension, Instruction, Op, Operand, Vector};

use crate::ir::Node;
use crate::lift::operands::after;
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result};

/// How many scalar registers an index can reach.
const GENERAL_SGPRS: usize = 106;

impl<'b> Lifter<'b, '_> {
    pub(super) fn move_relative(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        let (m0, zero) = (self.word(Operand::M0, 0), self.b.word(0));
        let (from, to) = match instruction.op {
            s_movrels_b32 | s_movrels_b64 | v_movrels_b32 => (m0, zero),
            s_movreld_b32 | s_movreld_b64 | v_movreld_b32 => (zero, m0),
            v_movrelsd_b32 => (m0, m0),
            _ => (m0.field(0, 10), m0.field(16, 10)),
        };
        let (source, kind) = (instruction.src[0], instruction.op.types().dst);
        if let Detail::Vector(modifiers) = instruction.detail
            && modifiers.extension != Extension::None
        {
            return self.move_extended(instruction, &modifiers, from, to);
        }
        let dwords = 0..usize::from(kind.dwords(false));
        let read = |at| match source.constant(kind) {
            Some(bits) => self.b.word((bits >> (32 * at)) as u32),
            None => self.read_indexed(after(source, at), from),
        };
        let values: Vec<_> = dwords.map(read).collect();
        if instruction.op == v_swaprel_b32 {
            self.write_indexed(source, from, self.read_indexed(instruction.dst, to));
        }
        for (at, value) in values.into_iter().enumerate() {
            self.write_indexed(after(instruction.dst, at), to, value);
        }
        Ok(())
    }

    /// With SDWA or DPP, it is a plain move between two registers that are borrowed for it.
    fn move_extended(
        &mut self,
        instruction: &Instruction,
        modifiers: &Vector,
        from: Node<'b>,
        to: Node<'b>,
    ) -> Result<()> {
        let values = [self.read_indexed(instruction.src[0], from), self.read_indexed(instruction.dst, to)];
        let mark = self.variables.mark();
        (0..).zip(values).for_each(|(register, value)| self.variables.set(Variable::vector(register), value));
        let mut plain = Instruction { op: Op::v_mov_b32, dst: Operand::Vgpr(1), ..*instruction };
        plain.src[0] = Operand::Vgpr(0);
        self.vector_alu(&plain, modifiers)?;
        let moved = self.word(plain.dst, 0);
        self.variables.rewind(mark);
        self.write_indexed(instruction.dst, to, moved);
        Ok(())
    }

    /// The registers from `base` that `index` can name, each with the condition that it does.
    fn candidates(&self, base: Operand, index: Node<'b>) -> Vec<(Operand, Node<'b>)> {
        let count = match base {
            Operand::Sgpr(first) => GENERAL_SGPRS.saturating_sub(first.into()).max(1),
            Operand::Vgpr(first) => self.program.state.vgprs().saturating_sub(first.into()).max(1),
            _ => 1,
        };
        let possible = (0..count).filter(|&at| index.known().allows(at as u32, u32::MAX));
        possible.map(|at| (after(base, at), index.equals(at as u32))).collect()
    }

    /// An index out of range reads the first register of the file.
    fn read_indexed(&self, base: Operand, index: Node<'b>) -> Node<'b> {
        let first = if matches!(base, Operand::Vgpr(_)) { Operand::Vgpr(0) } else { Operand::Sgpr(0) };
        let choose = |rest, (register, chosen): (Operand, Node<'b>)| {
            chosen.select(self.dword_of_any_lane(register).bits(), rest)
        };
        self.candidates(base, index).into_iter().fold(self.dword_of_any_lane(first).bits(), choose)
    }

    fn write_indexed(&mut self, base: Operand, index: Node<'b>, value: Node<'b>) {
        for (register, chosen) in self.candidates(base, index) {
            self.write(register, chosen.select(value, self.word(register, 0)));
        }
    }
}
