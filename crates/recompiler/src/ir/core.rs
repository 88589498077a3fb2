//! What a builder does with each instruction: fold it, find it again or append it, and analyse it.

use rustc_hash::FxHashMap;

use super::function::Info;
use super::{Alu, Function, Input, Inst, Known, Op, Type, Value};

/// How many choices [`Core::given`] looks through.
const MAX_PEELED: usize = 8;

/// How many users of a value are searched for an instruction that is already there.
const MAX_SEARCHED: usize = 8;

pub(super) struct Core {
    pub function: Function,
    /// The conditions that are built were simplified before, and relate to each other as they did.
    pub copying: bool,
    /// The instructions without operands. Others are found among the users of their newest operand.
    leaves: FxHashMap<(Op, Type), Value>,
    /// Recent constants, by a hash of their bits: most operations are on those.
    constants: [Value; 256],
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
    pub fn new(capacity: usize) -> Self {
        Self {
            function: Function::with_capacity(capacity),
            copying: false,
            leaves: FxHashMap::with_capacity_and_hasher(100, Default::default()),
            constants: [Value::NONE; 256],
            frames: Vec::new(),
            facts: Vec::new(),
            decided: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn constant(&mut self, kind: Type, bits: u64) -> Value {
        let bits = bits & kind.ones();
        let place =
            (bits.wrapping_add(kind.bits().into()).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize;
        let recent = &self.function[self.constants[place]];
        if !matches!(recent.op, Op::Constant(same) if same == bits && recent.kind == kind) {
            self.constants[place] = self.leaf(Op::Constant(bits), kind);
        }
        self.constants[place]
    }

    #[inline(never)]
    fn leaf(&mut self, op: Op, kind: Type) -> Value {
        let next = Value(self.function.len() as u32);
        let value = *self.leaves.entry((op, kind)).or_insert(next);
        if value == next { self.push(Inst { op, kind, args: [Value::NONE; 4] }) } else { value }
    }

    /// An operation on two values of one type, with the commonest cases first.
    pub fn binary(&mut self, op: Alu, kind: Type, a: Value, b: Value) -> Value {
        let (left, operands) = (self.function.constant(a), self.function[a].kind);
        match (left, self.function.constant(b)) {
            (Some(x), Some(y)) => match op.evaluate(operands, [x, y, 0]) {
                Some(result) => self.constant(kind, result),
                None => self.alu(op, kind, &[a, b]),
            },
            (_, Some(0)) if matches!(op, Alu::Add | Alu::Or | Alu::Shl | Alu::Shr) => self.settle(a),
            (Some(0), _) if matches!(op, Alu::Add | Alu::Or) => self.settle(b),
            (_, Some(1)) if op == Alu::And && kind == Type::Bool => self.settle(a),
            (Some(1), _) if op == Alu::And && kind == Type::Bool => self.settle(b),
            _ => self.alu(op, kind, &[a, b]),
        }
    }

    pub fn alu(&mut self, op: Alu, kind: Type, args: &[Value]) -> Value {
        self.add(Op::Alu(op), kind, args)
    }

    pub fn add(&mut self, op: Op, kind: Type, args: &[Value]) -> Value {
        if op.is_leaf() {
            let leaf = self.leaf(op, kind);
            return self.settle(leaf);
        }
        let mut inst = Inst { op, kind, args: [Value::NONE; 4] };
        for (slot, &arg) in inst.args.iter_mut().zip(args) {
            *slot = self.settle(arg);
        }
        let value = match self.simplify(&mut inst) {
            Some(simpler) => simpler,
            None if op.is_repeatable() => self.intern(inst),
            None => self.push(inst),
        };
        match self.function.info(value).known.exact() {
            Some(bits) if kind == Type::U32 => self.constant(kind, bits.into()),
            _ => self.settle(value),
        }
    }

    /// Replaces a condition that has a fact by that.
    #[inline]
    fn settle(&mut self, value: Value) -> Value {
        self.function.info(value).fact.map_or(value, |fact| self.constant(Type::Bool, fact.into()))
    }

    fn intern(&mut self, inst: Inst) -> Value {
        let newest = inst.args.into_iter().max().unwrap_or_default();
        let last = self.function.info(newest).last_user;
        let mut user = last;
        for _ in 0..MAX_SEARCHED {
            let found = &self.function[user];
            if !user.is_some() {
                break;
            } else if found.args == inst.args && *found == inst && self.function.is_available(user) {
                return user;
            }
            user = self.function.info(user).earlier_user;
        }
        let value = self.push(inst);
        self.function.info_mut(value).earlier_user = last;
        self.function.info_mut(newest).last_user = value;
        value
    }

    fn push(&mut self, inst: Inst) -> Value {
        let value = Value(self.function.len() as u32);
        let info = match inst.op {
            Op::Constant(bits) => Info {
                uniform: true,
                planned: true,
                known: Known::exactly(bits, inst.kind),
                ..Info::default()
            },
            op if op.is_leaf() => self.analyse(&inst),
            op => {
                self.function.effects.extend(op.has_effect().then_some(value));
                let frame = self.frames.last().copied().unwrap_or_default();
                Info { parent: frame.parent, arm: frame.arm, ..self.analyse(&inst) }
            }
        };
        self.function.entries.push((inst, info));
        value
    }

    #[inline(always)]
    fn analyse(&self, inst: &Inst) -> Info {
        let last = if inst.op == Op::Phi { Value::NONE } else { inst.args[3] };
        let [a, b, c, d] =
            [inst.args[0], inst.args[1], inst.args[2], last].map(|arg| self.function.info(arg));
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

    /// Records what follows from `condition` being `holds`, until the arm ends.
    fn assume(&mut self, condition: Value, holds: bool) {
        let mut pending = smallvec::SmallVec::<[_; 8]>::from_slice(&[(condition, holds)]);
        while let Some((value, holds)) = pending.pop() {
            if self.function.truth(value).is_some() {
                continue;
            }
            self.function.info_mut(value).fact = Some(holds);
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

    pub fn marker(&mut self, op: Op, argument: Value) -> Value {
        self.push(Inst { op, kind: Type::Void, args: [argument, Value::NONE, Value::NONE, Value::NONE] })
    }

    pub fn open_arm(&mut self, branch: Value, arm: Value) {
        self.frames.push(Frame { parent: branch, arm, facts: self.facts.len() });
        self.assume(self.function[branch].args[0], arm == branch);
    }

    /// Ends an arm with `marker`, which becomes operand `place` of its `If`. Returns both.
    pub fn close_arm(&mut self, marker: Op, place: usize) -> (Value, Value) {
        let frame = self.frames.pop().expect("an arm is open");
        self.function.info_mut(frame.arm).closed = true;
        for value in self.facts.drain(frame.facts..) {
            self.function.info_mut(value).fact = None;
        }
        self.decided.clear();
        let marker = self.marker(marker, Value::NONE);
        self.function.complete(frame.parent, place, marker);
        (frame.parent, marker)
    }

    pub fn open_loop(&mut self) -> Value {
        let parent = self.marker(Op::Loop, Value::NONE);
        let outer = self.frames.last().copied().unwrap_or_default();
        self.frames.push(Frame { parent, ..outer });
        parent
    }

    pub fn innermost_loop(&self) -> Option<Value> {
        self.frames.iter().map(|frame| frame.parent).rfind(|&parent| self.function[parent].op == Op::Loop)
    }

    pub fn close_loop(&mut self, again: Value) {
        let end = self.marker(Op::EndLoop, again);
        let frame = self.frames.pop().expect("a loop is open");
        self.function.complete(frame.parent, 0, end);
    }

    /// See [`Builder::given`](super::Builder::given).
    pub fn given(&mut self, mut value: Value, premise: Value, holds: bool) -> Value {
        let Self { function, decided, .. } = self;
        for _ in 0..MAX_PEELED {
            let Some([condition, yes, no]) = function.choice(value) else { break };
            let decide = || function.decide(condition, &[(premise, holds)]);
            let answer = match condition == premise {
                true => Some(holds),
                false if function.constant(premise).is_some() => function.truth(condition),
                false => *decided.entry((condition, premise, holds)).or_insert_with(decide),
            };
            match answer.map(|answer| if answer { yes } else { no }) {
                Some(chosen) if function.is_available(chosen) => value = chosen,
                _ => break,
            }
        }
        value
    }
}
