//! Builds a function again from its live instructions, with each lane's values once for each slot.
//!
//! Branches that turn out to be decided and loop variables that never change go on the way.

use rustc_hash::FxHashMap;

use super::Live;
use super::MAX_VALUES;
use crate::Cause;
use crate::ir::{Alu, Builder, Function, Inst, Known, Node, Op, Type, Value};

pub(super) struct Rebuild<'b> {
    pub old: &'b Function,
    pub b: &'b Builder,
    pub slots: usize,
    /// A condition without which no loop goes round again.
    pub running: Option<Node<'b>>,
    /// Where each old value's new values start in `values`, and whether there is one for each slot.
    places: Vec<(u32, bool)>,
    values: Vec<Value>,
    /// The old `If`s that are open, innermost last.
    open: Vec<Value>,
    branches: FxHashMap<Value, Branch>,
    /// The variables of each open loop, with the old value and the slot that they get next.
    loops: Vec<Vec<(Node<'b>, Value, usize)>>,
    /// Nothing before this instruction runs.
    skip: Value,
}

/// What an old `If` became.
#[derive(Clone, Copy)]
enum Branch {
    Decided(bool),
    Open,
    Ended(Value),
}

impl<'b> Rebuild<'b> {
    pub fn new(old: &'b Function, b: &'b Builder, slots: usize) -> Self {
        let (open, branches, loops, skip) = Default::default();
        let mut values = Vec::with_capacity(old.len());
        values.push(Value::NONE);
        let places = vec![(0, false); old.len()];
        Self { old, b, slots, running: None, places, values, open, branches, loops, skip }
    }

    /// What an old value is in one slot.
    pub fn get(&self, value: Value, slot: usize) -> Node<'b> {
        self.b.node(self.value(value, slot))
    }

    #[inline]
    fn value(&self, value: Value, slot: usize) -> Value {
        let (start, each) = self.places[value.index()];
        self.values[start as usize + if each { slot } else { 0 }]
    }

    /// What an old value is in each slot.
    pub fn each(&self, value: Value) -> impl Iterator<Item = Node<'b>> + Clone {
        (0..self.slots).map(move |slot| self.get(value, slot))
    }

    pub fn operands(&self, value: Value, slot: usize) -> [Node<'b>; 4] {
        self.old[value].args.map(|arg| self.get(arg, slot))
    }

    /// Builds the new function. `replace` may give an instruction's new value in a slot; if it does
    /// not, the instruction is built as it was. What `is_global` comes first, outside any branch.
    pub fn run(
        &mut self,
        live: &Live,
        is_global: impl Fn(Value) -> bool,
        mut replace: impl FnMut(&Self, Value, usize) -> Option<Node<'b>>,
    ) -> Result<(), Cause> {
        let (old, b) = (self.old, self.b);
        let is_global = |value: &Value| old[*value].op.is_leaf() || is_global(*value);
        for value in live.iter().filter(is_global).chain(live.iter().filter(|value| !is_global(value))) {
            if value < self.skip || self.control(value) {
                continue;
            }
            let each = !old.info(value).uniform;
            self.places[value.index()] = (self.values.len() as u32, each);
            for slot in 0..if each { self.slots } else { 1 } {
                let new = replace(self, value, slot).unwrap_or_else(|| self.copy(value, slot));
                self.values.push(new.value);
            }
            Cause::limit("operations", b.function().len().max(self.values.len()), MAX_VALUES)?;
        }
        Ok(())
    }

    fn copy(&mut self, value: Value, slot: usize) -> Node<'b> {
        let Inst { op, kind, args } = self.old[value];
        match op {
            Op::Phi => match self.branches[&args[3]] {
                Branch::Ended(branch) => self.b.phi(branch, self.get(args[1], slot), self.get(args[2], slot)),
                decided => self.get(args[if matches!(decided, Branch::Decided(true)) { 1 } else { 2 }], slot),
            },
            Op::LoopPhi(uniform) => {
                let first = self.get(args[0], slot);
                if is_invariant(self.old, value, first.truth()) {
                    return first;
                }
                let alignment =
                    first.known().trailing_zeros().min(step_alignment(self.old, value, args[1], 8));
                let phi = self.b.loop_phi(first, uniform).knowing(Known::aligned(alignment));
                self.loops.last_mut().expect("a loop is open").push((phi, args[1], slot));
                phi
            }
            _ if op.is_leaf() => self.b.leaf(op, kind).knowing(self.old.info(value).known),
            _ => self.b.add(op, kind, &args.map(|arg| self.value(arg, slot))),
        }
    }

    /// Handles a marker of control flow, if `value` is one.
    fn control(&mut self, value: Value) -> bool {
        let (Inst { op, args, .. }, b) = (self.old[value], self.b);
        match op {
            Op::If => {
                let condition = self.get(args[0], 0);
                let truth = condition.truth();
                match truth {
                    Some(true) => {}
                    Some(false) => self.skip = args[1],
                    None => b.begin_if(condition),
                }
                self.branches.insert(value, truth.map_or(Branch::Open, Branch::Decided));
                self.open.push(value);
            }
            Op::Else | Op::EndIf => {
                let branch = *self.open.last().expect("a branch is open");
                match (self.branches[&branch], op) {
                    (Branch::Decided(true), Op::Else) => self.skip = self.old[branch].args[2],
                    (Branch::Open, Op::Else) => b.begin_else(),
                    (Branch::Open, _) => _ = self.branches.insert(branch, Branch::Ended(b.end_if())),
                    _ => {}
                }
                self.open.pop_if(|_| op == Op::EndIf);
            }
            Op::Loop if repeats(self.old, value) => {
                self.old
                    .rolled_turns(value)
                    .map_or_else(|| b.begin_loop(), |turns| b.begin_rolled_loop(turns));
                self.loops.push(Vec::new());
            }
            Op::EndLoop if self.old.constant(args[0]) != Some(0) => {
                let again = self.get(args[0], 0);
                for (phi, next, slot) in self.loops.pop().expect("a loop is open") {
                    b.carry(phi, self.get(next, slot).given(again, true));
                }
                let running =
                    self.running.filter(|_| self.old.rolled_turns(self.old.info(value).parent).is_none());
                b.end_loop(running.map_or(again, |running| again & running));
            }
            Op::Loop | Op::EndLoop => {}
            _ => return false,
        }
        true
    }
}

/// The condition on which a loop goes round again.
fn condition(function: &Function, start: Value) -> Value {
    function[function[start].args[0]].args[0]
}

pub(super) fn repeats(function: &Function, start: Value) -> bool {
    function.constant(condition(function, start)) != Some(0)
}

/// Whether a loop's variable always has its first value, which is `first` if that is a known `Bool`.
pub(super) fn is_invariant(function: &Function, phi: Value, first: Option<bool>) -> bool {
    let (Inst { kind, args: [start, next, ..], .. }, around) = (function[phi], function.info(phi).parent);
    let kept =
        |first| function.decide(next, &[(condition(function, around), true), (phi, first)]) == Some(first);
    next == start
        || is_only(function, next, phi, 8)
        || !repeats(function, around)
        || kind == Type::Bool && first.is_some_and(kept)
}

/// Whether `value` is `source` on every path, having at most been passed through joins and loops.
fn is_only(function: &Function, value: Value, source: Value, depth: u32) -> bool {
    let Inst { op, args: [a, b, c, _], .. } = function[value];
    let is = |value, source| is_only(function, value, source, depth - 1);
    match op {
        _ if value <= source || depth == 0 => value == source,
        Op::Alu(Alu::Select) | Op::Phi => is(b, source) && is(c, source),
        Op::LoopPhi(_) => is(a, source) && is(b, value),
        _ => false,
    }
}

/// How many low bits of `value` are zero, provided that as many of a loop's variable are.
fn step_alignment(function: &Function, phi: Value, value: Value, depth: u32) -> u32 {
    let Inst { op, args: [a, b, c, _], .. } = function[value];
    let both =
        |a, b| step_alignment(function, phi, a, depth - 1).min(step_alignment(function, phi, b, depth - 1));
    match op {
        _ if value == phi => 4,
        Op::Alu(Alu::Add | Alu::Sub) if depth > 0 => both(a, b),
        Op::Alu(Alu::Select) | Op::Phi if depth > 0 => both(b, c),
        _ => function.info(value).known.trailing_zeros().min(4),
    }
}
