//! Builds a function, folding and sharing instructions as they are added.

use std::cell::{Ref, RefCell};
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::function::Info;
use super::{Alu, Function, Input, Inst, Known, Node, Op, Type, Value};

/// How many choices [`Builder::given`] looks through.
const MAX_PEELED: usize = 8;

/// Builds one function. It is shared by reference, so that [`Node`]s can be used with operators.
pub struct Builder {
    core: RefCell<Core>,
}

pub(super) struct Core {
    pub function: Function,
    shared: FxHashMap<Inst, Value>,
    /// The open `If`s and `Loop`s, innermost last.
    frames: Vec<Frame>,
    /// The conditions that have a fact, oldest first.
    facts: Vec<Value>,
    /// Answers of [`Function::decide`] under the present facts.
    decided: FxHashMap<(Value, Value, bool), Option<bool>>,
}

#[derive(Clone, Copy, Default)]
struct Frame {
    parent: Value,
    arm: Value,
    facts: usize,
}

impl Core {
    pub fn constant(&mut self, kind: Type, bits: u64) -> Value {
        self.intern(Inst { op: Op::Constant(bits & kind.ones()), kind, args: [Value::NONE; 4] })
    }

    pub fn alu(&mut self, op: Alu, kind: Type, args: &[Value]) -> Value {
        self.add(Op::Alu(op), kind, args)
    }

    pub fn add(&mut self, op: Op, kind: Type, args: &[Value]) -> Value {
        let mut inst = Inst { op, kind, args: [Value::NONE; 4] };
        for (slot, &arg) in inst.args.iter_mut().zip(args) {
            *slot = self.settle(arg);
        }
        let value = match self.simplify(&mut inst) {
            Some(simpler) => simpler,
            None if op.is_repeatable() => self.intern(inst),
            None => self.push(inst),
        };
        self.settle(value)
    }

    /// Replaces a value that can only be one thing by that constant.
    fn settle(&mut self, value: Value) -> Value {
        let info = self.function.info(value);
        match (info.fact, info.known.exact()) {
            (Some(fact), _) => self.constant(Type::Bool, fact.into()),
            (_, Some(bits)) if self.function[value].kind == Type::U32 => match self.function[value].op {
                Op::Constant(_) => value,
                _ => self.constant(Type::U32, bits.into()),
            },
            _ => value,
        }
    }

    fn intern(&mut self, inst: Inst) -> Value {
        let next = Value(self.function.len() as u32);
        match self.shared.entry(inst) {
            Entry::Occupied(found) if self.function.is_available(*found.get()) => return *found.get(),
            entry => entry.insert_entry(next),
        };
        self.push(inst)
    }

    fn push(&mut self, inst: Inst) -> Value {
        let frame = self.frames.last().copied().filter(|_| !inst.op.is_leaf()).unwrap_or_default();
        let info = Info { parent: frame.parent, arm: frame.arm, ..self.analyse(&inst) };
        self.function.insts.push(inst);
        self.function.info.push(info);
        Value(self.function.len() as u32 - 1)
    }

    fn analyse(&self, inst: &Inst) -> Info {
        let count = if inst.op == Op::Phi { 3 } else { 4 };
        let (mut uniform, mut planned, mut from_lanes) = (true, true, false);
        for &arg in &inst.args[..count] {
            let info = self.function.info(arg);
            uniform &= info.uniform;
            planned &= info.planned;
            from_lanes |= info.from_lanes;
        }
        let second = self.function.info(inst.args[1]);
        let uniform = match inst.op {
            Op::Any | Op::Ballot(_) | Op::ReadFirst => true,
            Op::Shuffle => second.uniform,
            Op::LoopPhi(uniform) => uniform,
            Op::Input(input) => matches!(input, Input::GroupId(_) | Input::GroupCount(_)),
            Op::LaneIndex | Op::ThreadId(_) | Op::Started | Op::LaneBit | Op::Host(_) => false,
            Op::Load(access) => uniform && !matches!(access.space, super::Space::Private(_)),
            Op::Store(_) | Op::Atomic(..) | Op::Image(_) => false,
            _ => uniform,
        };
        let planned = match inst.op {
            Op::Constant(_) | Op::Register(_) | Op::ProgramAddress => true,
            Op::Twin => second.planned,
            Op::Fetch(_) | Op::Component(_) | Op::Phi => planned,
            Op::Alu(op) => planned && op.evaluate(Type::U32, [0; 3]).is_some(),
            _ => false,
        };
        let from_lanes = match inst.op {
            Op::Ballot(_) => true,
            Op::Alu(Alu::And | Alu::Or | Alu::Xor | Alu::Not | Alu::Select) | Op::Phi | Op::LoopPhi(_) => {
                from_lanes
            }
            _ => false,
        };
        Info { uniform, planned, from_lanes, known: Known::of(&self.function, inst), ..Info::default() }
    }

    /// Records what follows from `condition` being `holds`, until the arm ends.
    fn assume(&mut self, condition: Value, holds: bool) {
        let mut pending = smallvec::SmallVec::<[_; 8]>::from_slice(&[(condition, holds)]);
        while let Some((value, holds)) = pending.pop() {
            if self.function.truth(value).is_some() {
                continue;
            }
            self.function.info[value.index()].fact = Some(holds);
            self.facts.push(value);
            let Inst { op, args: [a, b, c, _], .. } = self.function[value];
            match (op, holds) {
                (Op::Alu(Alu::Not), _) => pending.push((a, !holds)),
                (Op::Alu(Alu::And), true) | (Op::Alu(Alu::Or), false) => {
                    pending.extend([(a, holds), (b, holds)])
                }
                (Op::Alu(Alu::Select) | Op::Phi, _) if self.function.truth(c) == Some(!holds) => {
                    pending.extend([(a, true), (b, holds)]);
                }
                (Op::Alu(Alu::Select) | Op::Phi, _) if self.function.truth(b) == Some(!holds) => {
                    pending.extend([(a, false), (c, holds)]);
                }
                _ => {}
            }
        }
    }

    fn marker(&mut self, op: Op, argument: Value) -> Value {
        self.push(Inst { op, kind: Type::Void, args: [argument, Value::NONE, Value::NONE, Value::NONE] })
    }

    fn open_arm(&mut self, branch: Value, arm: Value) {
        self.frames.push(Frame { parent: branch, arm, facts: self.facts.len() });
        self.assume(self.function[branch].args[0], arm == branch);
    }

    /// Ends an arm with `marker`, which becomes operand `place` of its `If`. Returns both.
    fn close_arm(&mut self, marker: Op, place: usize) -> (Value, Value) {
        let frame = self.frames.pop().expect("an arm is open");
        self.function.info[frame.arm.index()].closed = true;
        for value in self.facts.drain(frame.facts..) {
            self.function.info[value.index()].fact = None;
        }
        self.decided.clear();
        let marker = self.marker(marker, Value::NONE);
        self.function.insts[frame.parent.index()].args[place] = marker;
        (frame.parent, marker)
    }
}

impl Builder {
    /// A builder with room for about `capacity` instructions.
    pub fn new(capacity: usize) -> Self {
        let core = Core {
            function: Function::with_capacity(capacity),
            shared: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
            frames: Vec::new(),
            facts: Vec::new(),
            decided: FxHashMap::default(),
        };
        Self { core: RefCell::new(core) }
    }

    pub fn finish(self) -> Function {
        self.core.into_inner().function
    }

    /// The function so far. Nothing can be built while this is held.
    pub fn function(&self) -> Ref<'_, Function> {
        Ref::map(self.core.borrow(), |core| &core.function)
    }

    pub fn node(&self, value: Value) -> Node<'_> {
        Node::new(self, value)
    }

    /// An absent operand.
    pub fn none(&self) -> Node<'_> {
        self.node(Value::NONE)
    }

    pub fn add(&self, op: Op, kind: Type, args: &[Value]) -> Node<'_> {
        self.node(self.core.borrow_mut().add(op, kind, args))
    }

    pub fn constant(&self, kind: Type, bits: u64) -> Node<'_> {
        self.node(self.core.borrow_mut().constant(kind, bits))
    }

    pub fn word(&self, value: u32) -> Node<'_> {
        self.constant(Type::U32, value.into())
    }

    pub fn float(&self, value: f32) -> Node<'_> {
        self.constant(Type::F32, value.to_bits().into())
    }

    pub fn truth(&self, value: bool) -> Node<'_> {
        self.constant(Type::Bool, value.into())
    }

    /// Zero, of a scalar or a vector type.
    pub fn zero(&self, kind: Type) -> Node<'_> {
        match kind {
            Type::Words(count) => self.vector(&[self.word(0); 4][..count.into()]),
            Type::Floats(count) => self.vector(&[self.float(0.0); 4][..count.into()]),
            _ => self.constant(kind, 0),
        }
    }

    pub fn leaf(&self, op: Op, kind: Type) -> Node<'_> {
        self.add(op, kind, &[])
    }

    pub fn input(&self, input: Input, kind: Type) -> Node<'_> {
        self.leaf(Op::Input(input), kind)
    }

    pub fn supplied(&self, value: crate::Supplied) -> Node<'_> {
        self.leaf(Op::Supplied(value), if value.words() == 2 { Type::U64 } else { Type::U32 })
    }

    /// A vector of two to four parts, or the one part itself.
    pub fn vector<'b>(&'b self, parts: &[Node<'b>]) -> Node<'b> {
        let count = parts.len() as u8;
        let kind = if parts[0].kind() == Type::F32 { Type::Floats(count) } else { Type::Words(count) };
        let values: [Value; 4] =
            std::array::from_fn(|at| parts.get(at).map_or(Value::NONE, |part| part.value));
        if count == 1 { parts[0] } else { self.add(Op::Vector, kind, &values) }
    }

    /// Adds to what is known of a value.
    pub(super) fn assume_bits(&self, value: Value, known: Known) {
        let info = &mut self.core.borrow_mut().function.info[value.index()];
        info.known = info.known.and(known);
    }

    /// What `value` is wherever `premise` is `holds`: the choices that this decides are made.
    pub(super) fn given(&self, mut value: Value, premise: Value, holds: bool) -> Value {
        let Core { function, decided, .. } = &mut *self.core.borrow_mut();
        for _ in 0..MAX_PEELED {
            let Some([condition, yes, no]) = function.choice(value) else { break };
            let decide = || function.decide(condition, &[(premise, holds)]);
            let answer = match condition == premise {
                true => Some(holds),
                false => *decided.entry((condition, premise, holds)).or_insert_with(decide),
            };
            match answer.map(|answer| if answer { yes } else { no }) {
                Some(chosen) if function.is_available(chosen) => value = chosen,
                _ => break,
            }
        }
        value
    }

    /// `value` without the arm of an earlier branch that cannot have run if this point is reached.
    ///
    /// Paths that the guest joins and parts again leave stale registers on the way that is not taken.
    pub fn narrowed<'b>(&'b self, value: Node<'b>) -> Node<'b> {
        let Inst { op, kind, args: [condition, yes, no, branch] } = self.function()[value.value];
        let taken = (op == Op::Phi && kind != Type::Bool).then(|| self.function().truth(condition));
        match taken.flatten() {
            Some(true) => self.phi(branch, self.node(yes), self.zero(kind)),
            Some(false) => self.phi(branch, self.zero(kind), self.node(no)),
            None => value,
        }
    }

    pub fn begin_if(&self, condition: Node<'_>) {
        let core = &mut *self.core.borrow_mut();
        let branch = core.marker(Op::If, condition.value);
        core.open_arm(branch, branch);
    }

    pub fn begin_else(&self) {
        let core = &mut *self.core.borrow_mut();
        let (branch, marker) = core.close_arm(Op::Else, 1);
        core.open_arm(branch, marker);
    }

    /// Returns the `If`, for [`Self::phi`].
    pub fn end_if(&self) -> Value {
        self.core.borrow_mut().close_arm(Op::EndIf, 2).0
    }

    pub fn phi<'b>(&'b self, branch: Value, yes: Node<'b>, no: Node<'b>) -> Node<'b> {
        let condition = self.function()[branch].args[0];
        self.add(Op::Phi, yes.kind(), &[condition, yes.value, no.value, branch])
    }

    /// Builds `yes` or `no` by a branch on `condition`, and yields what that one does. Both may
    /// yield [`Self::none`].
    pub fn branch<'b>(
        &'b self,
        condition: Node<'b>,
        yes: impl FnOnce() -> Node<'b>,
        no: impl FnOnce() -> Node<'b>,
    ) -> Node<'b> {
        if let Some(truth) = condition.truth() {
            return if truth { yes() } else { no() };
        }
        self.begin_if(condition);
        let yes = yes();
        self.begin_else();
        let no = no();
        let branch = self.end_if();
        if yes.kind() == Type::Void { self.none() } else { self.phi(branch, yes, no) }
    }

    /// Builds `body` to run only if `condition` holds.
    pub fn when<'b>(&'b self, condition: Node<'b>, body: impl FnOnce()) {
        let body = || {
            body();
            self.none()
        };
        self.branch(condition, body, || self.none());
    }

    pub fn begin_loop(&self) {
        let core = &mut *self.core.borrow_mut();
        let parent = core.marker(Op::Loop, Value::NONE);
        let outer = core.frames.last().copied().unwrap_or_default();
        core.frames.push(Frame { parent, ..outer });
    }

    /// A variable of the innermost loop. Its next value is set by [`Self::carry`].
    pub fn loop_phi<'b>(&'b self, first: Node<'b>, uniform: bool) -> Node<'b> {
        self.add(Op::LoopPhi(uniform), first.kind(), &[first.value])
    }

    pub fn carry(&self, phi: Node<'_>, next: Node<'_>) {
        self.core.borrow_mut().function.insts[phi.value.index()].args[1] = next.value;
    }

    pub fn end_loop(&self, again: Node<'_>) {
        let core = &mut *self.core.borrow_mut();
        let end = core.marker(Op::EndLoop, again.value);
        let frame = core.frames.pop().expect("a loop is open");
        core.function.insts[frame.parent.index()].args[0] = end;
    }
}
