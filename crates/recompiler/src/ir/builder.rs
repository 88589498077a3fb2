//! Builds a function from nodes, branches and loops.

use std::cell::{Ref, RefCell};

use super::core::{Core, padded};
use super::{Alu, Function, Input, Inst, Known, Node, Op, Type, Value};

/// Builds one function. It is shared by reference, so that [`Node`]s can be used with operators.
pub struct Builder {
    core: RefCell<Core>,
}

impl Builder {
    /// A builder with room for about `capacity` instructions.
    pub fn new(capacity: usize) -> Self {
        Self { core: RefCell::new(Core::new(capacity)) }
    }

    /// Saves the search for simpler conditions, where an earlier builder has made it.
    pub fn copying(mut self, copying: bool) -> Self {
        self.core.get_mut().copying = copying;
        self
    }

    /// Lets a branch on a comparison bound its operand within the arm. A function with planned values cannot have
    /// that, since they are taken out of their arms.
    pub fn bounding(mut self, bounding: bool) -> Self {
        self.core.get_mut().frames.bounded = bounding.then(Vec::new);
        self
    }

    pub fn finish(self) -> Function {
        self.core.into_inner().function
    }

    /// The function so far. Nothing can be built while this is held.
    #[inline]
    pub fn function(&self) -> Ref<'_, Function> {
        Ref::map(self.core.borrow(), |core| &core.function)
    }

    #[inline]
    pub fn node(&self, value: Value) -> Node<'_> {
        Node::new(self, value, self.function()[value].kind)
    }

    /// An absent operand.
    #[inline]
    pub fn none(&self) -> Node<'_> {
        Node::new(self, Value::NONE, Type::Void)
    }

    #[inline(always)]
    pub fn add(&self, op: Op, kind: Type, args: &[Value]) -> Node<'_> {
        let args @ [a, b, c, _] = padded(args);
        let value = match op {
            Op::Alu(op) => self.alu(op, kind, a, b, c),
            _ => self.other(op, kind, args),
        };
        Node::new(self, value, kind)
    }

    #[inline(never)]
    fn other(&self, op: Op, kind: Type, args: [Value; 4]) -> Value {
        self.core.borrow_mut().add(op, kind, &args)
    }

    #[inline(never)]
    fn alu(&self, op: Alu, kind: Type, a: Value, b: Value, c: Value) -> Value {
        self.core.borrow_mut().alu(op, kind, &[a, b, c])
    }

    /// An operation on an integer and a constant.
    #[inline]
    pub(super) fn by_constant(&self, op: Alu, kind: Type, a: Value, constant: u32) -> Node<'_> {
        Node::new(self, self.core.borrow_mut().by_constant(op, kind, a, constant.into()), kind)
    }

    #[inline]
    pub fn constant(&self, kind: Type, bits: u64) -> Node<'_> {
        Node::new(self, self.core.borrow_mut().constant(kind, bits), kind)
    }

    #[inline]
    pub fn word(&self, value: u32) -> Node<'_> {
        if value == 0 {
            Node::new(self, Value::ZERO, Type::U32)
        } else {
            self.constant(Type::U32, value.into())
        }
    }

    pub fn float(&self, value: f32) -> Node<'_> {
        self.constant(Type::F32, value.to_bits().into())
    }

    #[inline]
    pub fn truth(&self, value: bool) -> Node<'_> {
        Node::new(self, Value::of_truth(value), Type::Bool)
    }

    /// Zero, of a scalar or a vector type.
    pub fn zero(&self, kind: Type) -> Node<'_> {
        match kind {
            Type::Words(count) => self.vector(&[self.word(0); 4][..count.into()]),
            Type::Floats(count) => self.vector(&[self.float(0.0); 4][..count.into()]),
            _ => self.constant(kind, 0),
        }
    }

    #[inline]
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
    #[inline]
    pub fn vector<'b>(&'b self, parts: &[Node<'b>]) -> Node<'b> {
        let count = parts.len() as u8;
        let kind = if parts[0].kind() == Type::F32 { Type::Floats(count) } else { Type::Words(count) };
        let part = |at: usize| parts.get(at).map_or(Value::NONE, |part| part.value);
        if count == 1 { parts[0] } else { self.add(Op::Vector, kind, &[part(0), part(1), part(2), part(3)]) }
    }

    /// Adds to what is known of a value.
    pub(super) fn assume_bits(&self, value: Value, known: Known) {
        let core = &mut *self.core.borrow_mut();
        let info = core.function.info_mut(value);
        info.known = info.known.and(known);
    }

    /// What `value` is wherever `premise` is `holds`: the choices that this decides are made.
    #[inline]
    pub(super) fn given(&self, value: Value, premise: Value, holds: bool) -> Value {
        let is_choice = self.function().choice(value).is_some();
        if is_choice { self.core.borrow_mut().given(value, premise, holds) } else { value }
    }

    /// `value` without the arm of an earlier branch that cannot have run if this point is reached.
    ///
    /// Paths that the guest joins and parts again leave stale registers on the way that is not taken.
    #[inline]
    pub fn narrowed<'b>(&'b self, value: Node<'b>) -> Node<'b> {
        if !matches!(self.function()[value.value].op, Op::Phi) || value.kind() == Type::Bool {
            return value;
        }
        let Inst { kind, args: [condition, yes, no, branch], .. } = self.function()[value.value];
        let taken = self.function().truth(condition);
        match taken {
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
        if yes == no && self.function().is_available(yes.value) {
            return yes;
        }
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
        self.core.borrow_mut().open_loop();
    }

    /// Begins a loop of at most `turns` that stands for copies of its body. Hosts are told not to unroll it.
    pub fn begin_rolled_loop(&self, turns: u32) {
        let (turns, core) = (self.word(turns).value, &mut *self.core.borrow_mut());
        let start = core.open_loop();
        core.function.complete(start, 1, turns);
    }

    pub fn is_in_loop(&self) -> bool {
        self.core.borrow().innermost_loop().is_some()
    }

    /// A variable of the innermost loop. Its next value is set by [`Self::carry`].
    pub fn loop_phi<'b>(&'b self, first: Node<'b>, uniform: bool) -> Node<'b> {
        self.add(Op::LoopPhi(uniform), first.kind(), &[first.value])
    }

    pub fn carry(&self, phi: Node<'_>, next: Node<'_>) {
        self.core.borrow_mut().function.complete(phi.value, 1, next.value);
    }

    pub fn end_loop(&self, again: Node<'_>) {
        self.core.borrow_mut().close_loop(again.value);
    }
}
