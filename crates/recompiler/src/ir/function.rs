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
    /// The last instruction whose newest operand this is, and the one before this among such.
    pub(super) last_user: Value,
    pub(super) earlier_user: Value,
    /// For an `If` or an `Else`, that its arm has ended.
    pub(super) closed: bool,
    /// All lanes of a wave hold the same value.
    pub uniform: bool,
    /// The CPU can compute the value before the shader runs.
    pub planned: bool,
    /// The value is a ballot, or made from one by bitwise operations.
    pub from_lanes: bool,
    /// For a vote, that it is going to be replaced by its condition.
    pub(super) own: bool,
    /// What a `Bool` is known to be in the arm that is being built.
    pub(super) fact: Option<bool>,
    pub known: Known,
}

#[derive(Debug)]
pub struct Function {
    pub(super) entries: Vec<(Inst, Info)>,
    /// The instructions that must run even if nothing uses them.
    pub effects: Vec<Value>,
}

impl Function {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        let mut entries = Vec::with_capacity(capacity);
        let absent = Inst { op: Op::None, kind: Type::Void, args: [Value::NONE; 4] };
        entries.push((absent, Info { uniform: true, planned: true, ..Info::default() }));
        Self { entries, effects: Vec::with_capacity(64) }
    }

    /// Lets reasoning about conditions look through a vote.
    pub fn take_as_own(&mut self, vote: Value) {
        self.info_mut(vote).own = true;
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
    pub(super) fn is_available(&self, value: Value) -> bool {
        !self.info(self.info(value).arm).closed
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.entries[value.index()].0
    }
}
