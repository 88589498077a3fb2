//! The list of instructions, and what is known of each.

use std::ops::Index;

use super::{Alu, Known, Op, Type};

/// An instruction, and the value that it yields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(super) u32);

impl Value {
    /// An absent operand.
    pub const NONE: Self = Self(0);
    /// Every function starts with these constants, so they need no search.
    pub(super) const FALSE: Self = Self(1);
    pub(super) const TRUE: Self = Self(2);
    pub(super) const ZERO: Self = Self(3);

    pub(super) fn of_truth(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }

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
    /// The last instruction whose newest operand this is.
    pub(super) last_user: Value,
    /// The instruction before this one that has the same newest operand, or the leaf that has the same hash.
    pub(super) earlier: Value,
    /// All lanes of a wave hold the same value.
    pub uniform: bool,
    /// The CPU can compute the value before the shader runs.
    pub planned: bool,
    /// The value is a ballot, or made from one by bitwise operations.
    pub from_lanes: bool,
    pub(super) marks: u8,
    pub known: Known,
}

impl Info {
    /// The constant that a `Bool` is known to equal in the arm that is being built, or none.
    pub(super) const FACT: u8 = 3;
    /// A vote is going to be replaced by its condition.
    pub(super) const OWN: u8 = 4;
    /// The arm that the value was made in has ended.
    pub(super) const CLOSED: u8 = 8;

    pub(super) fn of_constant(bits: u64, kind: Type) -> Self {
        let marks = if kind == Type::Bool { Value::of_truth(bits != 0).0 as u8 } else { 0 };
        Self { uniform: true, planned: true, known: Known::exactly(bits, kind), marks, ..Self::default() }
    }

    pub(super) fn fact(&self) -> Value {
        Value((self.marks & Self::FACT).into())
    }
}

#[derive(Debug)]
pub struct Function {
    /// Each fills one cache line.
    pub(super) entries: Vec<(Inst, Info)>,
    /// The instructions that must run even if nothing uses them.
    pub effects: Vec<Value>,
}

impl Function {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        let leaf = |op, kind| Inst { op, kind, args: [Value::NONE; 4] };
        let constant = |bits, kind| (leaf(Op::Constant(bits), kind), Info::of_constant(bits, kind));
        let absent = (leaf(Op::None, Type::Void), Info::of_constant(0, Type::Void));
        let mut entries = Vec::with_capacity(capacity);
        entries.extend([absent, constant(0, Type::Bool), constant(1, Type::Bool), constant(0, Type::U32)]);
        Self { entries, effects: Vec::with_capacity(64) }
    }

    /// Lets reasoning about conditions look through a vote.
    pub fn take_as_own(&mut self, vote: Value) {
        self.info_mut(vote).marks |= Info::OWN;
    }

    pub(super) fn info_mut(&mut self, value: Value) -> &mut Info {
        &mut self.entries[value.index()].1
    }

    /// Sets an operand that comes later than its instruction.
    pub(super) fn complete(&mut self, value: Value, place: usize, operand: Value) {
        self.entries[value.index()].0.args[place] = operand;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (1..self.entries.len() as u32).map(Value)
    }

    pub fn info(&self, value: Value) -> &Info {
        &self.entries[value.index()].1
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operands of `value`, if `op` yields it.
    pub fn operands(&self, value: Value, op: Alu) -> Option<[Value; 4]> {
        matches!(self[value].op, Op::Alu(found) if found == op).then(|| self[value].args)
    }

    /// The condition and both choices of a `Select` or a `Phi`.
    pub fn choice(&self, value: Value) -> Option<[Value; 3]> {
        let Inst { op, args: [condition, yes, no, _], .. } = self[value];
        matches!(op, Op::Alu(Alu::Select) | Op::Phi).then_some([condition, yes, no])
    }

    /// Whether the instruction that is built next may use `value`.
    pub fn is_available(&self, value: Value) -> bool {
        self.info(value).marks & Info::CLOSED == 0
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.entries[value.index()].0
    }
}
