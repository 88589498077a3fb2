//! A primitive shader that needs its LDS only if a constant says so, as for culling that can be switched off.
//!
//! The translation is specialised on that constant, so that the shader can be a vertex shader without it.

use puck_isa::Detail;

use super::{Lifter, Role};
use crate::flow::{Graph, Located, Statement};
use crate::ir::Node;

fn lds_instructions(code: &[Located]) -> usize {
    code.iter().filter(|at| matches!(at.instruction.detail, Detail::Lds(_))).count()
}

fn lds_within(graph: &Graph, statements: &[Statement]) -> usize {
    let count = |statement: &Statement| match statement {
        Statement::Block(block) => lds_instructions(graph.instructions_of(*block)),
        Statement::Branch { taken, otherwise, .. } => lds_within(graph, taken) + lds_within(graph, otherwise),
        Statement::Guard { body, .. } | Statement::Loop { body, .. } => lds_within(graph, body),
        Statement::Goto(_) => 0,
    };
    statements.iter().map(count).sum()
}

impl<'b> Lifter<'b, '_> {
    /// What the condition of a branch is fixed to, if it is such a switch.
    pub(super) fn switch(&mut self, condition: Node<'b>, arms: [&[Statement]; 2]) -> Option<bool> {
        if !matches!(self.program.role, Role::Vertex(_))
            || !self.program.options.fast_paths
            || !condition.is_planned()
        {
            return None;
        }
        let graph = self.program.graph;
        let all = *self.lds_instructions.get_or_insert_with(|| lds_instructions(&graph.instructions));
        (all != 0 && arms.iter().any(|arm| lds_within(graph, arm) == all))
            .then(|| self.planner.fix(condition, 1) != 0)
    }
}
