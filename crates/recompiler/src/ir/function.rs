//! The list of instructions, and what is known of each.

use std::ops::Index;

use super::{Alu, Known, Op, Type};

/// An instruction, and the value that it yields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(super) u32);

impl Value {
    /// An absent operand.
    pub const NONE: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_some(self) -> bool {
        self != Self::NONE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub kind: Type,
    pub args: [Value; 4],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Info {
    /// The innermost `If` or `Loop` around the instruction.
    pub parent: Value,
    /// The `If` or `Else` that starts the innermost arm around it.
    pub(super) arm: Value,
    /// For an `If` or an `Else`, that its arm has ended.
    pub(super) closed: bool,
    /// All lanes of a wave hold the same value.
    pub uniform: bool,
    /// The CPU can compute the value before the shader runs.
    pub planned: bool,
    /// The value is a ballot, or made from one by bitwise operations.
    pub from_lanes: bool,
    /// What a `Bool` is known to be in the arm that is being built.
    pub(super) fact: Option<bool>,
    pub known: Known,
}

#[derive(Debug)]
pub struct Function {
    pub(super) insts: Vec<Inst>,
    pub(super) info: Vec<Info>,
}

impl Function {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        let mut function = Self { insts: Vec::with_capacity(capacity), info: Vec::with_capacity(capacity) };
        function.insts.push(Inst { op: Op::None, kind: Type::Void, args: [Value::NONE; 4] });
        function.info.push(Info { uniform: true, planned: true, ..Info::default() });
        function
    }

    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (1..self.insts.len() as u32).map(Value)
    }

    /// The instructions after `first` and before `last`.
    pub fn between(&self, first: Value, last: Value) -> impl Iterator<Item = Value> + use<> {
        (first.0 + 1..last.0).map(Value)
    }

    pub fn info(&self, value: Value) -> &Info {
        &self.info[value.index()]
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operands of `value`, if `op` yields it.
    pub fn operands(&self, value: Value, op: Alu) -> Option<[Value; 4]> {
        (self[value].op == Op::Alu(op)).then(|| self[value].args)
    }

    /// The condition and both choices of a `Select` or a `Phi`.
    pub fn choice(&self, value: Value) -> Option<[Value; 3]> {
        let Inst { op, args: [condition, yes, no, _], .. } = self[value];
        matches!(op, Op::Alu(Alu::Select) | Op::Phi).then_some([condition, yes, no])
    }

    /// Whether the instruction that is built next may use `value`.
    pub(super) fn is_available(&self, value: Value) -> bool {
        !self.info(self.info(value).arm).closed
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}
