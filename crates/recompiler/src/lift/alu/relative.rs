//! Moves whose registers are indexed by M0.

use puck_isa::{Detail, Extension, Instruction, Op, Operand};

use crate::Cause;
use crate::ir::Node;
use crate::lift::operands::after;
use crate::lift::{Lifter, Result};

/// How many scalar registers an index can reach.
const GENERAL_SGPRS: usize = 106;

impl<'b> Lifter<'b, '_> {
    pub(super) fn move_relative(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        if matches!(instruction.detail, Detail::Vector(modifiers) if modifiers.extension != Extension::None) {
            return Err(Cause::Unsupported("a relative move with SDWA or DPP"));
        }
        let (m0, zero) = (self.word(Operand::M0, 0), self.b.word(0));
        let (from, to) = match instruction.op {
            s_movrels_b32 | s_movrels_b64 | v_movrels_b32 => (m0, zero),
            s_movreld_b32 | s_movreld_b64 | v_movreld_b32 => (zero, m0),
            v_movrelsd_b32 => (m0, m0),
            _ => (m0.field(0, 10), m0.field(16, 10)),
        };
        let (source, kind) = (instruction.src[0], instruction.op.types().dst);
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
        let choose =
            |rest, (register, chosen): (Operand, Node<'b>)| chosen.select(self.word(register, 0), rest);
        self.candidates(base, index).into_iter().fold(self.word(first, 0), choose)
    }

    fn write_indexed(&mut self, base: Operand, index: Node<'b>, value: Node<'b>) {
        for (register, chosen) in self.candidates(base, index) {
            self.write(register, chosen.select(value, self.word(register, 0)));
        }
    }
}
