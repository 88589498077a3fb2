//! Writes a branch that only ends its loop as a break.
//!
//! In the IR such a branch joins the rest of the turn first. Hosts then fail to count the loop, and do not unroll it.

use rspirv::spirv::{self, SelectionControl, Word};

use super::Writer;
use crate::ir::{Inst, Op, Value};

/// The most instructions between such a branch and the end of its loop. Each break has a copy of them.
const LONGEST_TAIL: usize = 64;

/// The breaks of one loop.
#[derive(Default)]
pub(super) struct Breaks {
    /// The values that each computes for the code after the loop.
    values: Vec<Value>,
    /// For each way out of the loop: the ids of those, and then its block.
    ways: Vec<Word>,
    /// Their conditions, as they are for a turn that goes on.
    passed: smallvec::SmallVec<[(Value, bool); 2]>,
}

impl Breaks {
    /// The last two of those conditions.
    pub fn premises(&self) -> &[(Value, bool)] {
        &self.passed[self.passed.len().saturating_sub(2)..]
    }
}

impl<'a> Writer<'a> {
    /// The live instructions after `value`.
    pub(super) fn after(&self, value: Value) -> &'a [Value] {
        &self.order[self.order.partition_point(|&other| other <= value)..]
    }

    /// Whether the arm that begins at one marker and ends at the other does nothing.
    pub(super) fn is_empty_arm(&self, begin: Value, end: Value) -> bool {
        begin.index() + 1 == end.index()
            || self.after(begin).iter().find(|&&other| !self.function[other].op.is_leaf()) == Some(&end)
    }

    /// Writes the `If` `branch` as a break if it is one, and returns whether its first arm is the one that stays.
    pub(super) fn write_break(&mut self, branch: Value) -> Option<bool> {
        let (function, [condition, second, end, _]) = (self.function, self.function[branch].args);
        let depth = self.constructs.iter().rposition(|open| open.stays.is_none())?;
        let (start, merge) = self.constructs[depth].breakable(function)?;
        let is_plain = |op: Op| op.is_leaf() || matches!(op, Op::Alu(_) | Op::Phi | Op::Else | Op::EndIf);
        let rest = self.after(end);
        let length = rest.iter().take(LONGEST_TAIL).position(|&value| !is_plain(function[value].op))?;
        let [again, ..] = (rest[length] == function[start].args[0]).then_some(function[rest[length]].args)?;
        let stays = self.is_empty_arm(second, end);
        if !stays && !self.is_empty_arm(branch, second)
            || function.decide(again, &[(condition, !stays)]) != Some(false)
        {
            return None;
        }
        let [leave, stay] = [(); 2].map(|()| self.new_id());
        let [yes, no] = if stays { [stay, leave] } else { [leave, stay] };
        self.instruct(spirv::Op::SelectionMerge, &[stay, SelectionControl::NONE.bits()], &[]);
        self.branch(self.id(condition), yes, no, leave);
        self.take_arm(branch, !stays);
        self.write_tail(&rest[..length]);

        let mut breaks = std::mem::take(&mut self.constructs[depth].breaks);
        if breaks.passed.is_empty() {
            let mut phi = branch;
            breaks.values.reserve(16);
            breaks.values.extend(std::iter::from_fn(|| self.next_phi(&mut phi).then_some(phi)));
            breaks.values.extend(rest[..length].iter().filter(|&&it| matches!(function[it].op, Op::Alu(_))));
        }
        breaks.passed.push((condition, stays));
        self.note_way_out(&mut breaks);
        self.constructs[depth].breaks = breaks;
        self.jump(merge, stay);
        Some(stays)
    }

    /// Gives the phis of `branch` the values of one arm.
    pub(super) fn take_arm(&mut self, branch: Value, first: bool) {
        let mut phi = branch;
        while self.next_phi(&mut phi) {
            self.ids[phi.index()] = self.id(self.function[phi].args[if first { 1 } else { 2 }]);
        }
    }

    /// Writes what is left of a turn. The branches that end in it are breaks that were not taken.
    fn write_tail(&mut self, tail: &[Value]) {
        let (function, mut depth) = (self.function, self.constructs.len());
        for &value in tail {
            match &function[value] {
                inst @ &Inst { op: Op::Alu(op), .. } => self.ids[value.index()] = self.alu(op, inst),
                Inst { op: Op::EndIf, .. } => {
                    depth -= 1;
                    self.take_arm(self.constructs[depth].start, self.constructs[depth].stays == Some(true));
                }
                _ => {}
            }
        }
    }

    /// Notes that the present block leaves the loop.
    pub(super) fn note_way_out(&self, breaks: &mut Breaks) {
        if !breaks.passed.is_empty() {
            breaks.ways.extend(breaks.values.iter().map(|&value| self.id(value)).chain([self.block]));
        }
    }

    /// Joins the ways out of a loop, in the block after it.
    pub(super) fn join_ways_out(&mut self, breaks: &Breaks) {
        let count = breaks.values.len();
        for (at, &value) in breaks.values.iter().enumerate() {
            let ways = breaks.ways.chunks(count + 1);
            self.ids[value.index()] = if ways.clone().all(|way| way[at] == breaks.ways[at]) {
                breaks.ways[at]
            } else {
                let incoming: smallvec::SmallVec<[_; 8]> =
                    ways.flat_map(|way| [way[at], way[count]]).collect();
                self.compute(spirv::Op::Phi, self.function[value].kind, &incoming)
            };
        }
    }
}
