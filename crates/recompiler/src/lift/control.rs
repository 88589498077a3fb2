//! Walks the structured program, and joins the variables where paths meet.

use puck_isa::{Detail, Operand, RegisterSet, When};

use super::variables::{Change, Variable};
use super::{Lifter, Result};
use crate::Cause;
use crate::flow::{Statement, Statements};
use crate::ir::Node;
use crate::passes::MAX_VALUES;

impl<'b> Lifter<'b, '_> {
    pub(super) fn statements(&mut self, mut statements: Statements<'_>) -> Result<()> {
        while let Some(statement) = statements.pop() {
            match statement {
                Statement::Block(block) => self.block(block)?,
                Statement::Goto(block) => self.variables.set(Variable::flag(block), self.b.truth(true)),
                Statement::Branch { when, taken, otherwise } => match self.condition(when)? {
                    (condition, true) => self.branch(condition, taken, otherwise)?,
                    (condition, false) => self.branch(condition, otherwise, taken)?,
                },
                Statement::Guard { entries, body } => {
                    self.branch(self.any_flag(entries), body, Statements::default())?
                }
                Statement::Loop { entries, blocks, body } => self.repeat(entries, blocks, body)?,
            }
            Cause::limit("operations", self.b.function().len(), MAX_VALUES)?;
        }
        Ok(())
    }

    fn block(&mut self, block: usize) -> Result<()> {
        let graph = self.program.graph;
        self.variables.set(Variable::flag(block), self.b.truth(false));
        let mut left = graph.blocks[block].instructions.clone();
        while !left.is_empty() && !self.findings.sparse.has_missed() {
            self.current = left.start;
            left.start += match self.clause(&graph.instructions[left.clone()])? {
                Some(length) => length,
                None => self.instruction(&graph.instructions[left.start].instruction).map(|()| 1)?,
            };
            Cause::limit("operations", self.b.function().len(), MAX_VALUES)?;
        }
        Ok(())
    }

    /// A condition, and whether the branch is taken when it holds or when it does not.
    fn condition(&mut self, when: When) -> Result<(Node<'b>, bool)> {
        Ok(match when {
            When::Scc0 | When::Scc1 => (self.scc(), when == When::Scc1),
            When::Vccz | When::Vccnz => (self.test(self.mask(Operand::VCC)), when == When::Vccnz),
            When::Execz | When::Execnz => (self.vote(self.exec()), when == When::Execnz),
            When::Subvector => (self.variables.get(Variable::TAKEN), true),
            When::Always | When::Debugging => (self.b.truth(true), when == When::Always),
        })
    }

    fn any_flag(&self, blocks: &[usize]) -> Node<'b> {
        blocks.iter().fold(self.b.truth(false), |any, &block| any | self.variables.get(Variable::flag(block)))
    }

    fn branch(&mut self, condition: Node<'b>, yes: Statements<'_>, no: Statements<'_>) -> Result<()> {
        if let Some(truth) = condition.truth().or_else(|| self.switch(condition, [yes, no])) {
            return self.statements(if truth { yes } else { no });
        }
        if yes.is_empty() && !no.is_empty() {
            return self.branch(!condition, no, yes);
        }
        let (mark, first) = (self.variables.mark(), self.variables.changes.len());
        self.b.begin_if(condition);
        self.arm(yes)?;
        self.variables.rewind_into(mark, first, 0);
        self.b.begin_else();
        self.arm(no)?;
        self.variables.rewind_into(mark, first, 1);
        for at in first..self.variables.changes.len() {
            let Change { variable, outcomes: [yes, no], .. } = self.variables.changes[at];
            let is_lost = self.is_lost(variable, yes) || self.is_lost(variable, no);
            let [yes, no] = &mut self.variables.changes[at].outcomes;
            if is_lost {
                *yes = self.b.none();
                continue;
            }
            *no = self.b.narrowed(*no);
            // Only the second arm is still open, so it is the one that changes type, unless the first
            // holds a constant.
            if yes.kind() != no.kind() {
                let kind = if yes.constant().is_some() { no.kind() } else { yes.kind() };
                (*yes, *no) = (yes.cast(kind), no.cast(kind));
            }
        }
        let (b, branch) = (self.b, self.b.end_if());
        self.join(first, |[yes, no]| if yes.value.is_some() { b.phi(branch, yes, no) } else { yes });
        Ok(())
    }

    fn arm(&mut self, statements: Statements<'_>) -> Result<()> {
        self.statements(statements)?;
        // Even a field that became a constant may hold only under this arm's condition.
        (self.last_buffer, self.last_direct) = (None, None);
        Ok(())
    }

    /// Takes the changes from `first` on, and gives each variable what `joined` makes of its outcomes.
    fn join(&mut self, first: usize, joined: impl Fn([Node<'b>; 2]) -> Node<'b>) {
        for at in first..self.variables.changes.len() {
            let Change { variable, outcomes, .. } = self.variables.changes[at];
            self.variables.set(variable, joined(outcomes));
        }
        self.variables.changes.truncate(first);
    }

    fn repeat(&mut self, entries: &[usize], blocks: &[usize], body: Statements<'_>) -> Result<()> {
        let mark = self.variables.mark();
        let mut carried = self.assigned_by(blocks);
        if entries.len() > 1 {
            carried.extend(entries.iter().map(|&entry| Variable::flag(entry)));
        }
        self.b.begin_loop();
        let start = |variable: Variable| match self.variables.get(variable) {
            first if self.is_lost(variable, first) => (variable, self.b.none()),
            first => (variable, self.b.loop_phi(first, variable.is_uniform())),
        };
        let carried: Vec<_> = carried.iter().copied().map(start).collect();
        carried.iter().for_each(|&(variable, phi)| self.variables.set(variable, phi));
        self.note_loop();
        self.statements(body)?;
        let again = self.any_flag(entries);
        for (variable, phi) in carried.into_iter().filter(|(_, phi)| phi.value.is_some()) {
            let next = self.variables.get(variable);
            let next = if next.value.is_some() { next.given(again, true) } else { self.stand_in(phi) };
            self.b.carry(phi, next.cast(phi.kind()));
        }
        self.b.end_loop(again);
        let first = self.variables.changes.len();
        self.variables.rewind_into(mark, first, 0);
        self.join(first, |[last, _]| last.given(again, false));
        entries.iter().for_each(|&entry| self.variables.set(Variable::flag(entry), self.b.truth(false)));
        Ok(())
    }

    /// The variables that the instructions of a loop may assign to.
    fn assigned_by(&mut self, blocks: &[usize]) -> Vec<Variable> {
        let (mut registers, mut variables) = (RegisterSet::default(), Vec::with_capacity(64));
        let mut sets_mode = false;
        for located in blocks.iter().flat_map(|&block| self.program.graph.instructions_of(block)) {
            let instruction = &located.instruction;
            registers |= instruction.writes(self.wave64());
            sets_mode |= !super::alu::mode_variables(instruction).is_empty();
            self.shares_memory |= super::memory::is_shared_access(instruction);
            self.findings.stores_in_loop |= super::image::writes_image(instruction);
            if let Detail::Export(export) = instruction.detail {
                variables.extend((0..4).map(|channel| Variable::export(export.target, channel)));
                variables.push(Variable::VALID);
            }
        }
        for &block in blocks.iter().filter(|_| sets_mode) {
            variables.extend(self.mode_changes(self.program.graph.instructions_of(block)));
        }
        variables.sort_unstable();
        variables.dedup();
        let mut view = None;
        for register in registers.sgprs() {
            variables.push(Variable::scalar(register));
            let start = self.mask_start(register);
            if view.replace(start) != Some(start) {
                variables.push(Variable::lane_view(start));
            }
        }
        registers.vgprs().for_each(|register| variables.push(Variable::vector(register)));
        variables.extend(registers.scc.then_some(Variable::SCC));
        variables
    }
}
