//! Builds a function again from its live instructions, with each lane's values once for each slot.
//!
//! Branches that turn out to be decided and loop variables that never change go on the way.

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
    /// The old `If`s whose first arms are entered whatever their conditions, in order.
    pub entered: Vec<Value>,
    /// What each old value is in the first slot. For an `If` that is the constant which decides it, or nothing
    /// while it is open, or the new `If`.
    first: Vec<Value>,
    /// With several slots: where in `others` a value has those after the first, or zero if it has none.
    places: Vec<u32>,
    others: Vec<Value>,
    /// The old `If`s that are open, innermost last.
    open: Vec<Value>,
    /// The variables of the open loops, with the old phi and the slot that they stand for.
    carried: Vec<(Node<'b>, Value, usize)>,
    /// Nothing before this instruction runs.
    skip: Value,
}

impl<'b> Rebuild<'b> {
    pub fn new(old: &'b Function, b: &'b Builder, slots: usize) -> Self {
        let (open, carried, skip) = (Vec::with_capacity(16), Vec::with_capacity(16), Value::NONE);
        let (first, places) = (vec![Value::NONE; old.len()], vec![0; if slots > 1 { old.len() } else { 0 }]);
        let mut others = Vec::with_capacity(1 + (slots - 1).min(1) * old.len());
        others.push(Value::NONE);
        Self { old, b, slots, running: None, entered: Vec::new(), first, places, others, open, carried, skip }
    }

    /// What an old value is in one slot.
    #[inline]
    pub fn get(&self, value: Value, slot: usize) -> Node<'b> {
        self.b.node(self.value(value, slot))
    }

    #[inline]
    fn value(&self, value: Value, slot: usize) -> Value {
        match if slot == 0 { 0 } else { self.places[value.index()] as usize } {
            0 => self.first[value.index()],
            place => self.others[place + slot - 1],
        }
    }

    /// What an old value is in each slot.
    pub fn each(&self, value: Value) -> impl Iterator<Item = Node<'b>> + Clone {
        (0..self.slots).map(move |slot| self.get(value, slot))
    }

    pub fn operands(&self, value: Value, slot: usize) -> [Node<'b>; 4] {
        let [a, b, c, d] = self.old[value].args;
        [self.get(a, slot), self.get(b, slot), self.get(c, slot), self.get(d, slot)]
    }

    /// Builds the new function. `replace` may give an instruction's new value in a slot; if it does
    /// not, the instruction is built as it was. What `is_global` comes first, outside any branch. What
    /// `is_kept`, and is not global, is not shown to `replace`.
    pub fn run(
        &mut self,
        live: &Live,
        is_global: impl Fn(Value) -> bool,
        is_kept: impl Fn(Value) -> bool,
        mut replace: impl FnMut(&Self, Value, usize) -> Option<Node<'b>>,
    ) -> Result<(), Cause> {
        let old = self.old;
        let mut local = Vec::with_capacity(live.values.len());
        for value in live.iter() {
            match old[value].op {
                Op::Constant(bits) => {
                    self.first[value.index()] = self.b.constant(old[value].kind, bits).value
                }
                ref op if op.is_leaf() || is_global(value) => self.in_each_slot(value, &mut replace),
                _ => local.push(value),
            }
        }
        for value in local {
            if value < self.skip {
                continue;
            }
            match old[value].op {
                Op::If | Op::Else | Op::EndIf | Op::Loop | Op::EndLoop => self.control(value),
                _ if !is_kept(value) => self.in_each_slot(value, &mut replace),
                _ if self.slots == 1 => self.first[value.index()] = self.copy(value, 0).value,
                _ => self.in_each_slot(value, &mut |_, _, _| None),
            }
            Cause::limit("operations", self.b.function().len().max(self.others.len()), MAX_VALUES)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn in_each_slot(
        &mut self,
        value: Value,
        replace: &mut impl FnMut(&Self, Value, usize) -> Option<Node<'b>>,
    ) {
        for slot in 0..if self.old.info(value).uniform { 1 } else { self.slots } {
            let new = replace(self, value, slot).unwrap_or_else(|| self.copy(value, slot)).value;
            if slot == 0 {
                self.first[value.index()] = new;
            } else {
                self.places[value.index()] = (self.others.len() + 1 - slot) as u32;
                self.others.push(new);
            }
        }
    }

    #[inline(always)]
    fn copy(&mut self, value: Value, slot: usize) -> Node<'b> {
        let &Inst { ref op, kind, args: [a, b, c, _] } = &self.old[value];
        match *op {
            Op::Alu(op) => self.b.add(
                Op::Alu(op),
                kind,
                &[self.value(a, slot), self.value(b, slot), self.value(c, slot)],
            ),
            _ => self.copy_other(value, slot),
        }
    }

    #[inline(never)]
    fn copy_other(&mut self, value: Value, slot: usize) -> Node<'b> {
        let Inst { op, kind, args } = self.old[value];
        match op {
            Op::Phi => match self.decided(args[3]) {
                Some(taken) => self.get(args[if taken { 1 } else { 2 }], slot),
                None => {
                    self.b.phi(self.first[args[3].index()], self.get(args[1], slot), self.get(args[2], slot))
                }
            },
            Op::LoopPhi(uniform) => {
                let first = self.get(args[0], slot);
                if is_invariant(self.old, value, first.truth()) {
                    return first;
                }
                let alignment =
                    first.known().trailing_zeros().min(step_alignment(self.old, value, args[1], 8));
                let phi = self.b.loop_phi(first, uniform).knowing(Known::aligned(alignment));
                self.carried.push((phi, value, slot));
                phi
            }
            _ if op.is_leaf() => self.b.leaf(op, kind).knowing(self.old.info(value).known),
            _ => self.b.add(op, kind, &args.map(|arg| self.value(arg, slot))),
        }
    }

    /// Builds `effect`, which has no operands, outside the open branches from `outermost` on, and opens them again.
    /// The `earlier` instructions have been built in one slot, and the `later` ones have not.
    pub fn outside(&mut self, outermost: Value, effect: Value, (earlier, later): (&[Value], &[Value])) {
        let (old, b) = (self.old, self.b);
        if effect < self.skip {
            return;
        }
        let is_left = |&branch: &Value| branch >= outermost && self.decided(branch).is_none();
        let branches: Vec<_> = self.open.iter().copied().filter(is_left).collect();
        let is_in_first = |branch: Value| effect < old[branch].args[1];
        for &branch in branches.iter().rev() {
            let held: Vec<_> = earlier.iter().copied().filter(|&value| self.is_available(value)).collect();
            if is_in_first(branch) {
                b.begin_else();
            }
            let ended = b.end_if();
            held.into_iter().for_each(|value| self.take_out(value, ended, is_in_first(branch)));
            let is_join = |&&phi: &&Value| old[phi].op == Op::Phi && old[phi].args[3] == branch;
            for &phi in later.iter().filter(is_join).filter(|_| !is_in_first(branch)) {
                self.pass_on(old[phi].args[1], ended, true);
            }
        }
        b.leaf(old[effect].op, Type::Void);
        for branch in branches {
            b.begin_if(self.get(old[branch].args[0], 0));
            if !is_in_first(branch) {
                b.begin_else();
            }
        }
    }

    fn is_available(&self, value: Value) -> bool {
        self.b.function().is_available(self.first[value.index()])
    }

    /// Keeps a value of the first or the second arm of the new branch `ended`. What only groups others is built
    /// again, since the host may need its parts to be constants.
    fn take_out(&mut self, value: Value, ended: Value, is_in_first: bool) {
        match self.get(value, 0).op() {
            op @ (Op::Vector | Op::Bundle) if op == self.old[value].op => {
                self.first[value.index()] = self.copy(value, 0).value
            }
            _ => self.pass_on(value, ended, is_in_first),
        }
    }

    fn pass_on(&mut self, value: Value, ended: Value, is_in_first: bool) {
        let node = self.get(value, 0);
        if node.kind() != Type::Void && !self.is_available(value) {
            let zero = self.b.zero(node.kind());
            let [yes, no] = if is_in_first { [node, zero] } else { [zero, node] };
            self.first[value.index()] = self.b.phi(ended, yes, no).value;
        }
    }

    /// Which way an old `If` goes, if that is known.
    fn decided(&self, branch: Value) -> Option<bool> {
        self.b.function().truth(self.first[branch.index()])
    }

    /// Handles a marker of control flow.
    #[inline(never)]
    fn control(&mut self, value: Value) {
        let (Inst { op, args, .. }, b) = (self.old[value], self.b);
        match op {
            Op::If => {
                let condition = self.get(args[0], 0);
                let truth =
                    condition.truth().or_else(|| self.entered.binary_search(&value).ok().map(|_| true));
                match truth {
                    Some(true) => {}
                    Some(false) => self.skip = args[1],
                    None => b.begin_if(condition),
                }
                self.first[value.index()] = truth.map_or(Value::NONE, |truth| b.truth(truth).value);
                self.open.push(value);
            }
            Op::Else => {
                let branch = *self.open.last().expect("a branch is open");
                match self.decided(branch) {
                    Some(true) => self.skip = self.old[branch].args[2],
                    Some(false) => {}
                    None => b.begin_else(),
                }
            }
            Op::EndIf => {
                let branch = self.open.pop().expect("a branch is open");
                if self.decided(branch).is_none() {
                    self.first[branch.index()] = b.end_if();
                }
            }
            Op::Loop if repeats(self.old, value) => {
                self.old
                    .rolled_turns(value)
                    .map_or_else(|| b.begin_loop(), |turns| b.begin_rolled_loop(turns));
            }
            Op::EndLoop if self.old.constant(args[0]) != Some(0) => {
                let (again, start) = (self.get(args[0], 0), self.old.info(value).parent);
                while let Some((phi, old, slot)) =
                    self.carried.pop_if(|last| self.old.info(last.1).parent == start)
                {
                    b.carry(phi, self.get(self.old[old].args[1], slot).given(again, true));
                }
                let running = self.running.filter(|_| self.old.rolled_turns(start).is_none());
                b.end_loop(running.map_or(again, |running| again & running));
            }
            _ => {}
        }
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
    let again = condition(function, around);
    let kept = |first| {
        function.decide(next, &[(again, true), (phi, first)]) == Some(first)
            || function.decide(again, &[(phi, first)]) == Some(false)
    };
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
