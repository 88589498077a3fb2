//! What a builder does with each instruction: fold it, find it again or append it, and analyse it.

use super::frames::Frames;
use super::function::Info;
use super::leaves::Leaves;
use super::{Alu, Function, Input, Inst, Known, Op, Type, Value};

/// How many users of a value are searched for an instruction that is already there.
const MAX_SEARCHED: usize = 8;

pub(super) struct Core {
    pub function: Function,
    /// The conditions that are built were simplified before, and relate to each other as they did.
    pub copying: bool,
    /// Instructions with operands are found among the users of their newest one instead.
    pub leaves: Leaves,
    pub frames: Frames,
}

/// `args`, and absent ones after them.
#[inline(always)]
pub(super) fn padded(args: &[Value]) -> [Value; 4] {
    match *args {
        [] => [Value::NONE; 4],
        [a] => [a, Value::NONE, Value::NONE, Value::NONE],
        [a, b] => [a, b, Value::NONE, Value::NONE],
        [a, b, c] => [a, b, c, Value::NONE],
        [a, b, c, d, ..] => [a, b, c, d],
    }
}

/// Runs `work` as a function of its own.
#[inline(never)]
pub(super) fn apart(work: impl FnOnce() -> Value) -> Value {
    work()
}

/// Evaluates `$work`, which is compiled once more for each of the commonest values of `$op`. Every test of the
/// operation then folds away, which saves a third of its cost.
macro_rules! by_operation {
    ($op:ident in [$($common:path),*] => $work:expr) => {
        match $op {
            $($common => $crate::ir::core::apart(move || {
                let $op = $common;
                $work
            }),)*
            _ => $crate::ir::core::apart(move || $work),
        }
    };
}
pub(super) use by_operation;

impl Core {
    pub fn new(capacity: usize) -> Self {
        let function = Function::with_capacity(capacity);
        Self { function, copying: false, leaves: Leaves::new(), frames: Frames::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, op: Op, kind: Type, args: &[Value]) -> Value {
        let (args @ [a, b, ..], none) = (padded(args), Value::NONE);
        match op {
            Op::Alu(op) => self.alu(op, kind, &args),
            _ if op.is_leaf() => self.leaf(op, kind),
            Op::Ballot(half) => {
                apart(move || self.other(Inst { op: Op::Ballot(half), kind, args: [a, none, none, none] }))
            }
            Op::Component(at) => {
                apart(move || self.other(Inst { op: Op::Component(at), kind, args: [a, none, none, none] }))
            }
            Op::LoopPhi(uniform) => {
                apart(move || self.other(Inst { op: Op::LoopPhi(uniform), kind, args: [a, b, none, none] }))
            }
            _ => by_operation!(op in [Op::Phi, Op::LaneBit, Op::Any] => self.other(Inst { op, kind, args })),
        }
    }

    #[inline(always)]
    pub fn alu(&mut self, op: Alu, kind: Type, args: &[Value]) -> Value {
        let [a, b, c, _] = padded(args);
        match self.function[a].kind {
            Type::Bool if kind == Type::Bool => self.logic(op, a, b, c),
            Type::Bool => self.select(kind, a, b, c),
            Type::U32 | Type::U64 if b.is_some() && !c.is_some() => self.integers(op, kind, a, b),
            _ => self.arithmetic(op, kind, [a, b, c]),
        }
    }

    /// Neither a leaf nor arithmetic.
    #[inline(always)]
    fn other(&mut self, mut inst: Inst) -> Value {
        let conditions = match inst.op {
            Op::Phi if inst.kind == Type::Bool => 3,
            Op::ReadFirst | Op::Mesh(_) => 3,
            _ => 1,
        };
        inst.args[..conditions].iter_mut().for_each(|arg| *arg = self.settle(*arg));
        match self.simplify(&inst) {
            Some(simpler) => self.resolved(simpler),
            None if inst.op.is_repeatable() => self.intern(inst),
            None => {
                let value = self.push(inst, self.analyse(&inst));
                if inst.op.has_effect() {
                    self.function.effects.push(value);
                }
                value
            }
        }
    }

    /// Replaces a condition that has a fact by that.
    #[inline]
    pub fn settle(&self, value: Value) -> Value {
        let fact = self.function.info(value).fact();
        if fact.is_some() { fact } else { value }
    }

    /// The same, and a word whose bits are all known by a constant.
    #[inline]
    pub fn resolved(&mut self, value: Value) -> Value {
        let (inst, info) = &self.function.entries[value.index()];
        match info.known.exact() {
            Some(bits) if inst.kind == Type::U32 && !matches!(inst.op, Op::Constant(_)) => {
                self.constant(Type::U32, bits.into())
            }
            _ => self.settle(value),
        }
    }

    /// An operation that is as simple as it gets.
    #[inline(always)]
    pub fn intern_alu(&mut self, op: Alu, kind: Type, a: Value, b: Value, c: Value) -> Value {
        self.intern(Inst { op: Op::Alu(op), kind, args: [a, b, c, Value::NONE] })
    }

    #[inline(always)]
    fn intern(&mut self, inst: Inst) -> Value {
        let [a, b, c, d] = inst.args;
        let newest = a.max(b).max(c.max(d));
        let last = self.function.info(newest).last_user;
        let (mut user, mut left) = (last, MAX_SEARCHED);
        while user.is_some() && left > 0 {
            let (found, info) = &self.function.entries[user.index()];
            if found.args == inst.args
                && found.op == inst.op
                && found.kind == inst.kind
                && self.function.is_available(user)
            {
                return self.resolved(user);
            }
            (user, left) = (info.earlier, left - 1);
        }
        let info = Info { earlier: last, ..self.analyse(&inst) };
        if let (Some(bits), Type::U32) = (info.known.exact(), inst.kind) {
            return self.constant(Type::U32, bits.into());
        }
        self.function.info_mut(newest).last_user = Value(self.function.len() as u32);
        self.push(inst, info)
    }

    /// Appends an instruction to the innermost branch or loop.
    #[inline(always)]
    pub fn push(&mut self, inst: Inst, info: Info) -> Value {
        let value = Value(self.function.len() as u32);
        self.function.entries.push((inst, Info { parent: self.frames.parent(), ..info }));
        value
    }

    #[inline(always)]
    pub fn analyse(&self, inst: &Inst) -> Info {
        let last = if matches!(inst.op, Op::Phi) { Value::NONE } else { inst.args[3] };
        let info = |value| self.function.info(value);
        let (a, b, c, d) = (info(inst.args[0]), info(inst.args[1]), info(inst.args[2]), info(last));
        let (uniform, planned) =
            (a.uniform & b.uniform & c.uniform & d.uniform, a.planned & b.planned & c.planned);
        let from_lanes = a.from_lanes | b.from_lanes | c.from_lanes;
        let (uniform, planned, from_lanes) = match inst.op {
            Op::Alu(Alu::And | Alu::Or | Alu::Xor | Alu::Not | Alu::Select) | Op::Phi => {
                (uniform, planned, from_lanes)
            }
            Op::Alu(op) => (uniform, planned && op.evaluate(Type::U32, [0; 3]).is_some(), false),
            Op::Register(_) | Op::ProgramAddress | Op::Fetch(_) | Op::Component(_) => {
                (uniform, planned, false)
            }
            Op::Twin => (uniform, b.planned, false),
            Op::Ballot(_) => (true, false, true),
            Op::Any | Op::ReadFirst | Op::Input(Input::GroupId(_)) => (true, false, false),
            Op::Shuffle => (b.uniform, false, false),
            Op::LoopPhi(uniform) => (uniform, false, from_lanes),
            Op::Load(access) => (uniform && !matches!(access.space, super::Space::Private(_)), false, false),
            Op::Input(_) | Op::LaneIndex | Op::ThreadId(_) | Op::Started | Op::LaneBit | Op::Host(_) => {
                (false, false, false)
            }
            Op::Store(_) | Op::Atomic(..) | Op::Image(_) | Op::Clock { .. } => (false, false, false),
            _ => (uniform, false, false),
        };
        Info {
            uniform,
            planned,
            from_lanes,
            known: Known::of(inst, [a.known, b.known, c.known]),
            ..Info::default()
        }
    }
}
