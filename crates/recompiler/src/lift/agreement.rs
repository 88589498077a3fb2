//! Finds the votes in loops on which all active lanes agree.
//!
//! The guest has no scalar floats, so a float that counts turns is in a vector register. That it is the same
//! in all lanes shows only once the whole loop is there.

use super::{Lifter, Program};
use crate::flow::Vote;
use crate::ir::{Alu, Function, Inst, Node, Op, Type, Value};

/// How many values one proof looks at.
const MAX_VISITS: u32 = 48;

#[derive(Default)]
pub(super) struct Doubts {
    /// For each loop in order, a place after its variables and before any later loop, and EXEC as a turn begins.
    heads: Vec<(usize, Value)>,
    /// The index of an instruction that votes, its condition, and EXEC there.
    votes: Vec<(usize, Value, Value)>,
}

impl<'b> Lifter<'b, '_> {
    /// Follows the making of a loop's variables.
    pub(super) fn note_loop(&mut self) {
        let exec = self.exec().value;
        self.doubts.heads.push((self.b.function().len(), exec));
    }

    /// Notes a vote of the current instruction that may turn out to be unanimous.
    pub(super) fn doubt(&mut self, lane: Node<'b>) {
        let Program { options, role, .. } = self.program;
        if options.fast_paths && role.threads().is_some() && self.b.is_in_loop() {
            self.doubts.votes.push((self.current, lane.value, self.exec().value));
        }
    }

    pub(super) fn settle_doubts(&mut self) {
        let (function, findings) = (&*self.b.function(), &mut self.findings);
        for &(instruction, condition, exec) in &self.doubts.votes {
            let mut proof =
                Proof { function, heads: &self.doubts.heads, assumed: Vec::new(), visits: MAX_VISITS };
            if !proof.agrees(condition, exec) || !proof.implies(condition, exec) {
                continue;
            }
            if let Some(vote) = findings.votes.get_mut(&instruction) {
                *vote = Vote::Unanimous;
            }
            findings.agreed.extend((function.constant(exec) == Some(1)).then_some(condition));
        }
        findings.agreed.sort_unstable();
    }
}

struct Proof<'f> {
    function: &'f Function,
    heads: &'f [(usize, Value)],
    /// The variables whose agreement is being shown from one turn to the next.
    assumed: Vec<Value>,
    visits: u32,
}

impl Proof<'_> {
    fn among(&self, condition: Value, lanes: Value) -> Option<bool> {
        if condition == lanes { Some(true) } else { self.function.decide(condition, &[(lanes, true)]) }
    }

    fn implies(&self, premise: Value, conclusion: Value) -> bool {
        self.among(conclusion, premise) == Some(true)
    }

    /// Whether all of `lanes` hold the same `value`.
    fn agrees(&mut self, value: Value, lanes: Value) -> bool {
        if self.function.info(value).uniform || value == lanes {
            return true;
        }
        let Some(left) = self.visits.checked_sub(1) else { return false };
        self.visits = left;
        let Inst { op, kind, args: [a, b, c, _] } = self.function[value];
        match op {
            Op::Alu(Alu::Select) | Op::Phi => match self.among(a, lanes) {
                Some(holds) => self.agrees(if holds { b } else { c }, lanes),
                None => [a, b, c].into_iter().all(|operand| self.agrees(operand, lanes)),
            },
            Op::Alu(_) => [a, b, c].into_iter().all(|operand| self.agrees(operand, lanes)),
            Op::LoopPhi(_) if kind != Type::Bool => self.agrees_in_each_turn(value, lanes),
            _ => false,
        }
    }

    /// Shows it for the lanes that are active as a turn begins, by induction over the turns.
    fn agrees_in_each_turn(&mut self, variable: Value, lanes: Value) -> bool {
        let function = self.function;
        let head = self.heads.get(self.heads.partition_point(|&(end, _)| end <= variable.index()));
        let Some(&(_, exec)) = head.filter(|&&(_, exec)| self.implies(lanes, exec)) else { return false };
        if self.assumed.contains(&variable) {
            return true;
        }
        let changes = matches!(function[exec].op, Op::LoopPhi(_))
            && function.info(exec).parent == function.info(variable).parent;
        let active = |at: usize| if changes { function[exec].args[at] } else { exec };
        self.assumed.push(variable);
        let holds = (0..2).all(|at| self.agrees(function[variable].args[at], active(at)));
        self.assumed.pop();
        holds
    }
}
