//! Walks the structured program, and joins the variables where paths meet.

use puck_isa::{Detail, Operand, RegisterSet, When};

use super::variables::Variable;
use super::{Lifter, Result};
use crate::Cause;
use crate::flow::Statement;
use crate::ir::Node;
use crate::passes::MAX_VALUES;

impl<'b> Lifter<'b, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        for statement in statements {
            match statement {
                Statement::Block(block) => self.block(*block)?,
                Statement::Goto(block) => self.variables.set(Variable::flag(*block), self.b.truth(true)),
                Statement::Branch { when, taken, otherwise } => match self.condition(*when)? {
                    (condition, true) => self.branch(condition, taken, otherwise)?,
                    (condition, false) => self.branch(condition, otherwise, taken)?,
                },
                Statement::Guard { entries, body } => self.branch(self.any_flag(entries), body, &[])?,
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
        while !left.is_empty() {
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

    fn branch(&mut self, condition: Node<'b>, yes: &[Statement], no: &[Statement]) -> Result<()> {
        if let Some(truth) = condition.truth().or_else(|| self.switch(condition, [yes, no])) {
            return self.statements(if truth { yes } else { no });
        }
        if yes.is_empty() && !no.is_empty() {
            return self.branch(!condition, no, yes);
        }
        let mark = self.variables.mark();
        self.b.begin_if(condition);
        self.statements(yes)?;
        let first = self.variables.rewind(mark);
        self.b.begin_else();
        self.statements(no)?;
        let second = self.variables.rewind(mark);
        let mut joined = Vec::with_capacity(first.len() + second.len());
        let (mut first, mut second) = (first.into_iter().peekable(), second.into_iter().peekable());
        while let Some(variable) =
            [first.peek(), second.peek()].into_iter().flatten().map(|next| next.0).min()
        {
            let [yes, no] =
                [&mut first, &mut second].map(|arm| match arm.next_if(|next| next.0 == variable) {
                    Some((_, outcome)) => outcome,
                    None => self.variables.get(variable),
                });
            let no = self.b.narrowed(no);
            // Only the second arm is still open, so it is the one that changes type, unless the first
            // holds a constant.
            let kind = if yes.constant().is_some() { no.kind() } else { yes.kind() };
            joined.push((variable, yes.cast(kind), no.cast(kind)));
        }
        let branch = self.b.end_if();
        for (variable, yes, no) in joined {
            self.variables.set(variable, self.b.phi(branch, yes, no));
        }
        Ok(())
    }

    fn repeat(&mut self, entries: &[usize], blocks: &[usize], body: &[Statement]) -> Result<()> {
        let mark = self.variables.mark();
        let mut carried = self.assigned_by(blocks);
        if entries.len() > 1 {
            carried.extend(entries.iter().map(|&entry| Variable::flag(entry)));
        }
        self.b.begin_loop();
        let carried: Vec<_> = (carried.into_iter())
            .map(|variable| (variable, self.b.loop_phi(self.variables.get(variable), variable.is_uniform())))
            .collect();
        carried.iter().for_each(|&(variable, phi)| self.variables.set(variable, phi));
        self.note_loop();
        self.statements(body)?;
        let again = self.any_flag(entries);
        for (variable, phi) in carried {
            self.b.carry(phi, self.variables.get(variable).given(again, true).cast(phi.kind()));
        }
        self.b.end_loop(again);
        for (variable, last) in self.variables.rewind(mark) {
            self.variables.set(variable, last.given(again, false));
        }
        entries.iter().for_each(|&entry| self.variables.set(Variable::flag(entry), self.b.truth(false)));
        Ok(())
    }

    /// The variables that the instructions of a loop may assign to.
    fn assigned_by(&mut self, blocks: &[usize]) -> Vec<Variable> {
        let (mut registers, mut variables) = (RegisterSet::default(), Vec::new());
        for located in blocks.iter().flat_map(|&block| self.program.graph.instructions_of(block)) {
            let instruction = &located.instruction;
            registers |= instruction.writes(self.wave64());
            self.shares_memory |= super::memory::is_shared_access(instruction);
            self.findings.stores_in_loop |= super::image::writes_image(instruction);
            if let Detail::Export(export) = instruction.detail {
                variables.extend((0..4).map(|channel| Variable::export(export.target, channel)));
                variables.push(Variable::VALID);
            }
        }
        variables.extend(
            blocks.iter().flat_map(|&block| self.mode_changes(self.program.graph.instructions_of(block))),
        );
        variables.extend(registers.sgprs().map(Variable::scalar));
        variables.extend(registers.sgprs().map(|register| Variable::lane_view(self.mask_start(register))));
        variables.extend(registers.vgprs().map(Variable::vector));
        variables.extend(registers.scc.then_some(Variable::SCC));
        variables.sort_unstable();
        variables.dedup();
        variables
    }
}
