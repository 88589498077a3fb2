//! A primitive shader that needs its LDS only if a constant says so, as for culling that can be switched off.
//!
//! The translation is specialised on that constant, so that the shader can be a vertex shader without it.

use puck_isa::Detail;

use super::{Lifter, Role};
use crate::flow::{Graph, Located, Statements};
use crate::ir::Node;

fn lds_instructions(code: &[Located]) -> usize {
    code.iter().filter(|at| matches!(at.instruction.detail, Detail::Lds(_))).count()
}

fn lds_within(graph: &Graph, statements: Statements<'_>) -> usize {
    statements.blocks().map(|block| lds_instructions(graph.instructions_of(block))).sum()
}

impl<'b> Lifter<'b, '_> {
    /// What the condition of a branch is fixed to, if it is such a switch.
    pub(super) fn switch(&mut self, condition: Node<'b>, arms: [Statements<'_>; 2]) -> Option<bool> {
        if !matches!(self.program.role, Role::Vertex(_))
            || !self.program.options.fast_paths
            || !condition.is_planned()
        {
            return None;
        }
        let graph = self.program.graph;
        let all = *self.lds_instructions.get_or_insert_with(|| lds_instructions(&graph.instructions));
        (all != 0 && arms.iter().any(|&arm| lds_within(graph, arm) == all))
            .then(|| self.planner.fix(condition, 1) != 0)
    }
}
