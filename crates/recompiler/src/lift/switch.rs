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
        let (Role::Vertex(geometry) | Role::Workgroup(geometry)) = self.program.role else { return None };
        let may_gain = self.program.options.fast_paths && geometry.group.lds_bytes != 0;
        if !may_gain || self.tried_switch || !condition.is_planned() || !geometry.may_be_plain() {
            return None;
        }
        let graph = self.program.graph;
        let most = arms.map(|arm| lds_within(graph, arm)).into_iter().max()?;
        // Only one branch is looked at, which keeps the cost linear.
        self.tried_switch = most != 0;
        (most != 0 && most == lds_instructions(&graph.instructions))
            .then(|| self.planner.fix(condition, 1) != 0)
    }
}
