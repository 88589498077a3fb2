//! Blocks, branches, loops and their phis.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{self, LoopControl, SelectionControl, Word};

use super::Writer;
use crate::ir::{Op, Value};

/// An open `If` or `Loop`.
pub(super) struct Construct {
    start: Value,
    merge: Word,
    /// The second arm, or the block that ends a turn.
    other: Word,
    /// The last block of the first arm, or the loop's header.
    earlier: Word,
}

impl Writer<'_> {
    pub(super) fn begin_block(&mut self, label: Word) {
        self.builder.select_block(None).expect("a function is open");
        self.block = self.builder.begin_block(Some(label)).expect("no block is open");
    }

    /// Ends the block with a branch to `target`, and begins `next`.
    fn jump(&mut self, target: Word, next: Word) {
        self.statement(spirv::Op::Branch, vec![Operand::IdRef(target)]);
        self.begin_block(next);
    }

    fn branch(&mut self, condition: Value, yes: Word, no: Word, next: Word) {
        self.statement(
            spirv::Op::BranchConditional,
            [self.id(condition), yes, no].map(Operand::IdRef).into(),
        );
        self.begin_block(next);
    }

    fn select(&mut self, condition: Value, no: Word, merge: Word) {
        let yes = self.builder.id();
        self.statement(
            spirv::Op::SelectionMerge,
            vec![Operand::IdRef(merge), Operand::SelectionControl(SelectionControl::NONE)],
        );
        self.branch(condition, yes, no, yes);
    }

    fn phi(&mut self, phi: Value, incoming: [(Word, Word); 2]) {
        let kind = self.type_of(self.function[phi].kind);
        let operands = incoming.into_iter().flat_map(|(value, block)| [value, block]).map(Operand::IdRef);
        self.ids[phi.index()] = self.emit(spirv::Op::Phi, kind, operands.collect());
    }

    /// Writes an instruction of control flow.
    pub(super) fn control(&mut self, value: Value) {
        let [condition, second, end, _] = self.function[value].args;
        match self.function[value].op {
            Op::Kill => {
                let merge = self.builder.id();
                self.select(condition, merge, merge);
                self.statement(spirv::Op::Kill, vec![]);
                self.begin_block(merge);
            }
            Op::If => {
                let arm = &self.order[self.order.partition_point(|&other| other <= second)..];
                let empty = arm.iter().find(|&&other| !self.function[other].op.is_leaf()) == Some(&end);
                let merge = self.builder.id();
                let other = if empty { merge } else { self.builder.id() };
                self.constructs.push(Construct { start: value, merge, other, earlier: self.block });
                self.select(condition, other, merge);
            }
            Op::Else => {
                let construct = self.constructs.last_mut().expect("a branch is open");
                if construct.other != construct.merge {
                    construct.earlier = self.block;
                    let Construct { merge, other, .. } = *construct;
                    self.jump(merge, other);
                }
            }
            Op::EndIf => {
                let Construct { start, merge, other, earlier } =
                    self.constructs.pop().expect("a branch is open");
                // With no second arm, `earlier` is still the block that branched.
                let (yes, no) = if other == merge { (self.block, earlier) } else { (earlier, self.block) };
                self.jump(merge, merge);
                for phi in self.phis.remove(&start).unwrap_or_default() {
                    let [_, first, second, _] = self.function[phi].args;
                    self.phi(phi, [(self.id(first), yes), (self.id(second), no)]);
                }
            }
            Op::Loop => self.begin_loop(value),
            Op::EndLoop => self.end_loop(condition),
            _ => {}
        }
    }

    fn begin_loop(&mut self, start: Value) {
        let [header, body, other, merge] = [(); 4].map(|()| self.builder.id());
        let before = self.block;
        self.jump(header, header);
        for phi in self.phis.get(&start).cloned().unwrap_or_default() {
            self.phi(phi, [(self.id(self.function[phi].args[0]), before), (0, other)]);
        }
        let targets = [merge, other].map(Operand::IdRef);
        self.statement(
            spirv::Op::LoopMerge,
            targets.into_iter().chain([Operand::LoopControl(LoopControl::NONE)]).collect(),
        );
        self.constructs.push(Construct { start, merge, other, earlier: header });
        self.jump(body, body);
    }

    fn end_loop(&mut self, again: Value) {
        let Construct { start, merge, other, earlier: header } =
            self.constructs.pop().expect("a loop is open");
        self.jump(other, other);
        self.branch(again, header, merge, merge);
        // The values for the next turn have ids only now.
        let blocks = &mut self.builder.module_mut().functions[0].blocks;
        let header =
            blocks.iter_mut().rfind(|block| block.label_id() == Some(header)).expect("the loop has a header");
        for (Instruction { operands, .. }, phi) in
            header.instructions.iter_mut().zip(self.phis.remove(&start).unwrap_or_default())
        {
            operands[2] = Operand::IdRef(self.ids[self.function[phi].args[1].index()]);
        }
    }
}
