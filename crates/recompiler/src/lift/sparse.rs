//! Leaves out what shaders seldom read: the bits of a lane mask, the lane view of plain data, and SCC where paths meet.
//!
//! A variable that is left out holds no value, and needs no phis. If the shader reads one after all, it is lifted
//! again with everything.

use std::cell::Cell;

use puck_isa::{Instruction, Op, Operand};

use super::variables::Variable;
use super::{Lifter, Program};
use crate::ir::{self, Node, Type, Value};
use crate::passes::Live;

#[derive(Default)]
pub(crate) struct Sparse {
    /// Values are left out.
    pub(super) is_on: bool,
    /// One of them has been read.
    missed: Cell<bool>,
    /// The variables of loops whose values for the next turn were left out.
    unfinished: Vec<Value>,
}

/// Whether an instruction is there to look at the bits of a mask.
fn counts_lanes(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::s_bcnt1_i32_b32 | Op::s_bcnt1_i32_b64 | Op::s_ff1_i32_b32 | Op::s_ff1_i32_b64 => true,
        Op::v_mbcnt_lo_u32_b32 => matches!(instruction.src[0], Operand::Sgpr(_)),
        _ => false,
    }
}

impl Sparse {
    /// Leaves values out if that is `allowed` and likely to work.
    pub(super) fn new(program: Program<'_>, allowed: bool) -> Self {
        let is_on = allowed && !program.graph.instructions.iter().any(|at| counts_lanes(&at.instruction));
        Self { is_on, ..Self::default() }
    }

    pub(super) fn has_missed(&self) -> bool {
        self.missed.get()
    }

    /// Whether the IR is of no use, since its `live` instructions need what was left out.
    pub fn falls_short(&self, live: &Live) -> bool {
        self.has_missed() || self.unfinished.iter().any(|phi| live.values.binary_search(phi).is_ok())
    }
}

impl<'b> Lifter<'b, '_> {
    /// What a variable held, for an instruction that reads it.
    #[inline]
    pub(super) fn needed(&self, value: Node<'b>, kind: Type) -> Node<'b> {
        if value.value.is_some() { value } else { self.miss(kind) }
    }

    #[cold]
    fn miss(&self, kind: Type) -> Node<'b> {
        self.findings.sparse.missed.set(true);
        self.b.zero(kind)
    }

    /// Whether `variable` has no value once a path on which it holds `value` has met another.
    pub(super) fn is_lost(&self, variable: Variable, value: Node<'b>) -> bool {
        !value.value.is_some() || variable == Variable::SCC && self.findings.sparse.is_on
    }

    /// Something of which nothing is known, as the next value of a loop's `phi` that has none.
    pub(super) fn stand_in(&mut self, phi: Node<'b>) -> Node<'b> {
        self.findings.sparse.unfinished.push(phi.value);
        if phi.kind() == Type::Bool { self.b.leaf(ir::Op::Started, Type::Bool) } else { self.lane_index() }
    }
}
