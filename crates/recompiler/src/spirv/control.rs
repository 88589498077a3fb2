//! Blocks, branches, loops and their phis.

use rspirv::spirv::{self, LoopControl, SelectionControl, Word};

use super::Writer;
use super::breaks::Breaks;
use crate::ir::{Function, Host, Inst, Op, Type, Value};

/// An open `If` or `Loop`.
#[derive(Default)]
pub(super) struct Construct {
    pub start: Value,
    /// For an `If` that is written as a break, whether its first arm is the one that stays in the loop.
    pub stays: Option<bool>,
    pub breaks: Breaks,
    merge: Word,
    /// The second arm, or the block that ends a turn.
    other: Word,
    /// The last block of the first arm, or the loop's header.
    earlier: Word,
    /// The words of a loop's phis that wait for the id of a value.
    unfinished: Vec<(usize, Value)>,
    /// The phis through which values leave a loop that is left from its header.
    results: Vec<(Value, Word)>,
}

impl Construct {
    /// Its start and the block after it, if it is a loop that may be left from anywhere.
    pub fn breakable(&self, function: &Function) -> Option<(Value, Word)> {
        (matches!(function[self.start].op, Op::Loop) && self.results.is_empty())
            .then_some((self.start, self.merge))
    }
}

/// For each value, the last place at which it is needed.
pub(super) fn last_uses(function: &Function, order: &[Value]) -> Vec<Value> {
    let mut last = vec![Value::NONE; function.len()];
    for &user in order.iter().rev() {
        let Inst { op, args, .. } = function[user];
        for (at, arg) in args.into_iter().enumerate() {
            let place = match (op, at) {
                (Op::LoopPhi(_), 1) => function[function.info(user).parent].args[0],
                // A phi may be built long after its branch, but it is written where that ends.
                (Op::Phi, _) => function[args[3]].args[2],
                (Op::Bundle, _) => last[user.index()],
                _ => user,
            };
            last[arg.index()] = last[arg.index()].max(place);
        }
    }
    last
}

impl Writer<'_> {
    pub(super) fn begin_block(&mut self, label: Word) {
        self.instruct(spirv::Op::Label, &[label], &[]);
        self.block = label;
    }

    /// Ends the block with a branch to `target`, and begins `next`.
    pub(super) fn jump(&mut self, target: Word, next: Word) {
        self.instruct(spirv::Op::Branch, &[target], &[]);
        self.begin_block(next);
    }

    pub(super) fn branch(&mut self, condition: Word, yes: Word, no: Word, next: Word) {
        self.instruct(spirv::Op::BranchConditional, &[condition, yes, no], &[]);
        self.begin_block(next);
    }

    fn select(&mut self, condition: Value, no: Word, merge: Word) {
        let yes = self.new_id();
        self.instruct(spirv::Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()], &[]);
        self.branch(self.id(condition), yes, no, yes);
    }

    /// Writes `body` to run only if `condition` holds, which it seldom does.
    pub(super) fn rarely(&mut self, condition: Word, body: impl FnOnce(&mut Self)) {
        let [yes, merge] = [(); 2].map(|()| self.new_id());
        self.instruct(spirv::Op::SelectionMerge, &[merge, SelectionControl::DONT_FLATTEN.bits()], &[]);
        self.branch(condition, yes, merge, yes);
        body(self);
        self.jump(merge, merge);
    }

    /// Moves from an `If` or a `Loop` to its first phi, or from a phi to the next, if there is one.
    pub(super) fn next_phi(&self, at: &mut Value) -> bool {
        *at = self.phis[at.index()];
        at.is_some()
    }

    /// `incoming` is a value and its block, twice.
    fn phi(&mut self, phi: Value, incoming: [Word; 4]) {
        self.ids[phi.index()] = self.compute(spirv::Op::Phi, self.function[phi].kind, &incoming);
    }

    /// Writes an instruction of control flow.
    pub(super) fn control(&mut self, value: Value) {
        let [condition, second, end, _] = self.function[value].args;
        match self.function[value].op {
            Op::Kill => {
                self.report();
                let merge = self.new_id();
                self.select(condition, merge, merge);
                self.instruct(spirv::Op::Kill, &[], &[]);
                self.begin_block(merge);
            }
            Op::If => {
                if let stays @ Some(_) = self.write_break(value) {
                    return self.constructs.push(Construct { start: value, stays, ..Construct::default() });
                }
                let (merge, earlier) = (self.new_id(), self.block);
                let other = if self.is_empty_arm(second, end) { merge } else { self.new_id() };
                self.constructs.push(Construct {
                    start: value,
                    merge,
                    other,
                    earlier,
                    ..Construct::default()
                });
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
                let Construct { start, stays, merge, other, earlier, .. } =
                    self.constructs.pop().expect("a branch is open");
                if let Some(first) = stays {
                    return self.take_arm(start, first);
                }
                // With no second arm, `earlier` is still the block that branched.
                let (yes, no) = if other == merge { (self.block, earlier) } else { (earlier, self.block) };
                self.jump(merge, merge);
                let mut phi = start;
                while self.next_phi(&mut phi) {
                    let [_, first, second, _] = self.function[phi].args;
                    self.phi(phi, [self.id(first), yes, self.id(second), no]);
                }
            }
            Op::Loop => self.begin_loop(value),
            Op::EndLoop => self.end_loop(condition),
            _ => {}
        }
    }

    fn begin_loop(&mut self, start: Value) {
        let [header, body, other, merge] = [(); 4].map(|()| self.new_id());
        let before = self.block;
        self.jump(header, header);
        let mut unfinished = Vec::with_capacity(16);
        let mut phi = start;
        while self.next_phi(&mut phi) {
            let [first, next, ..] = self.function[phi].args;
            self.phi(phi, [self.id(first), before, 0, other]);
            unfinished.push((self.code.0.len() - 2, next));
        }
        let (escaping, again) = (self.escaping(start), self.function[self.function[start].args[0]].args[0]);
        let mut results = Vec::new();
        for &value in escaping.iter().chain(escaping.first().map(|_| &again)) {
            let kind = self.function[value].kind;
            let first =
                if results.len() == escaping.len() { self.constant(kind, 1) } else { self.null(kind) };
            results.push((value, self.compute(spirv::Op::Phi, kind, &[first, before, 0, other])));
            unfinished.push((self.code.0.len() - 2, value));
        }
        let control =
            self.function.rolled_turns(start).map_or(LoopControl::NONE, |_| LoopControl::DONT_UNROLL);
        self.instruct(spirv::Op::LoopMerge, &[merge, other, control.bits()], &[]);
        match results.pop() {
            Some((_, goes_on)) => self.instruct(spirv::Op::BranchConditional, &[goes_on, body, merge], &[]),
            None => self.instruct(spirv::Op::Branch, &[body], &[]),
        }
        let construct = Construct { start, merge, other, earlier: header, ..Construct::default() };
        self.constructs.push(Construct { unfinished, results, ..construct });
        self.begin_block(body);
    }

    /// The values of a loop that are needed after it, if the host could lose them.
    fn escaping(&self, start: Value) -> Vec<Value> {
        let (function, end) = (self.function, self.function[start].args[0]);
        let again = function[end].args[0];
        if self.last_uses.is_empty()
            || function.info(again).uniform
            || function[again].op == Op::Host(Host::Any)
        {
            return Vec::new();
        }
        let escapes = |&value: &Value| self.last_uses[value.index()] > end && !function[value].op.is_leaf();
        let body = self.after(start).iter().copied().take_while(|&value| value < end);
        let joins = body.clone().filter(|&value| function[value].op == Op::If);
        let joins =
            joins.flat_map(|mut phi| std::iter::from_fn(move || self.next_phi(&mut phi).then_some(phi)));
        body.filter(|&value| function[value].op != Op::Phi)
            .chain(joins)
            .filter(escapes)
            .filter(|&value| function[value].kind != Type::Void)
            .collect()
    }

    /// Whether `value` has left a loop, which its operands may not have.
    pub(super) fn is_from_ended_loop(&self, value: Value) -> bool {
        let parent = self.function.info(value).parent;
        parent.is_some() && self.constructs.iter().all(|open| open.start != parent)
    }

    pub(super) fn null(&mut self, kind: Type) -> Word {
        let kind = self.type_of(kind);
        self.declare(spirv::Op::ConstantNull, kind, &[])
    }

    /// What a phi in `header` is given for the next turn. NVIDIA's compiler crashes if that is a condition
    /// from before the loop, so such a one is computed again. Ids rise in the order of the code.
    fn carried(&mut self, next: Value, header: Word) -> Word {
        let id = self.id(next);
        if id > header || self.function[next].kind != Type::Bool || self.function.constant(next).is_some() {
            return id;
        }
        let opposite = self.compute(spirv::Op::LogicalNot, Type::Bool, &[id]);
        self.compute(spirv::Op::LogicalNot, Type::Bool, &[opposite])
    }

    fn end_loop(&mut self, again: Value) {
        let Construct { start, merge, other, earlier: header, unfinished, results, mut breaks, .. } =
            self.constructs.pop().expect("a loop is open");
        let premises = breaks.premises();
        let is_sure = !premises.is_empty() && self.function.decide(again, premises) == Some(true);
        let again = self.count_turn(start, (!is_sure).then(|| self.id(again)));
        unfinished.iter().for_each(|&(word, next)| self.code.0[word] = self.carried(next, header));
        self.jump(other, other);
        match (again, unfinished.last().filter(|_| !results.is_empty())) {
            (None, _) => self.jump(header, merge),
            (Some(again), None) => {
                self.note_way_out(&mut breaks);
                self.branch(again, header, merge, merge);
            }
            (Some(again), Some(&(goes_on, _))) => {
                self.jump(header, merge);
                self.code.0[goes_on] = again;
            }
        }
        self.join_ways_out(&breaks);
        results.into_iter().for_each(|(value, phi)| self.ids[value.index()] = phi);
    }
}
