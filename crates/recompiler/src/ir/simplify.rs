//! The algebra that every instruction goes through as it is built.

use super::core::Core;
use super::logic::{Tables, logical_operands};
use super::{Alu, Host, Inst, Op, Type, Value};

impl Core {
    /// A simpler value that equals `inst`, which may itself be put in its canonical form.
    pub(super) fn simplify(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, ..] = inst.args;
        let uniform = self.function.info(a).uniform;
        match inst.op {
            Op::Alu(op) => self.simplify_alu(op, inst),
            Op::Phi => self.simplify_phi(inst),
            Op::Component(at) => {
                let whole = self.function[a];
                (whole.op == Op::Vector).then_some(whole.args[usize::from(at) & 3])
            }
            Op::Vector => {
                let whole = self.function[a].args[0];
                let in_place = |(at, &part): (usize, &Value)| {
                    let part = self.function[part];
                    part.op == Op::None || (part.op, part.args[0]) == (Op::Component(at as u8), whole)
                };
                let same = self.function[whole].kind == inst.kind;
                (same && inst.args.iter().enumerate().all(in_place)).then_some(whole)
            }
            Op::Any | Op::QuadAny | Op::Shuffle | Op::QuadSwizzle(_) | Op::ReadFirst if uniform => Some(a),
            Op::Any => self.simplify_any(a),
            Op::QuadAny => (self.function[a].op == Op::QuadAny).then_some(a),
            Op::Ballot(_) => {
                let truth = self.function.truth(a)?;
                Some(self.constant(Type::U32, 0u64.wrapping_sub(truth.into())))
            }
            Op::Host(Host::Any | Host::Shuffle | Host::QuadSwap(_)) => self.function.constant(a).map(|_| a),
            Op::Host(Host::Ballot) if self.function.constant(a) == Some(0) => {
                let zero = self.constant(Type::U32, 0);
                Some(self.add(Op::Vector, inst.kind, &[zero; 4]))
            }
            Op::Kill => (self.function.constant(a) == Some(0)).then_some(Value::NONE),
            Op::Require => (self.function.constant(a) == Some(1)).then_some(Value::NONE),
            Op::LaneBit => self.simplify_lane_bit(a, b),
            Op::Shuffle => self.simplify_shuffle(a, b),
            _ => None,
        }
    }

    fn simplify_any(&mut self, condition: Value) -> Option<Value> {
        let Inst { op, args: [a, b, ..], .. } = self.function[condition];
        match op {
            Op::Started => Some(self.constant(Type::Bool, 1)),
            Op::QuadAny => Some(self.add(Op::Any, Type::Bool, &[a])),
            Op::Alu(Alu::And) => {
                let (common, rest) =
                    [(a, b), (b, a)].into_iter().find(|pair| self.function.info(pair.0).uniform)?;
                // One level only: a long chain of such conditions must not recurse.
                if self.function[rest].op == op
                    && self.function[rest].args.iter().take(2).any(|&arg| self.function.info(arg).uniform)
                {
                    return None;
                }
                let any = self.add(Op::Any, Type::Bool, &[rest]);
                Some(self.alu(Alu::And, Type::Bool, &[common, any]))
            }
            _ => None,
        }
    }

    fn simplify_lane_bit(&mut self, low: Value, high: Value) -> Option<Value> {
        let (first, second) = (self.function[low], self.function[high]);
        match first.op {
            Op::Constant(bits @ (0 | 0xffff_ffff)) if high == low || !high.is_some() => {
                Some(self.constant(Type::Bool, bits))
            }
            Op::Ballot(0) if !high.is_some() || (second.op, second.args) == (Op::Ballot(1), first.args) => {
                Some(first.args[0])
            }
            _ => None,
        }
    }

    /// Looks for the write of one lane that a read of one lane finds: a spilled scalar.
    fn simplify_shuffle(&mut self, mut value: Value, lane: Value) -> Option<Value> {
        let wanted = self.function.constant(lane)?;
        for _ in 0..64 {
            let [condition, written, rest, _] = self.function.operands(value, Alu::Select)?;
            let [index, place, ..] = self.function.operands(condition, Alu::Equal)?;
            if self.function[index].op != Op::LaneIndex || !self.function.info(written).uniform {
                return None;
            }
            if self.function.constant(place)? == wanted {
                return Some(written);
            }
            value = rest;
        }
        None
    }

    fn simplify_phi(&mut self, inst: &Inst) -> Option<Value> {
        let [condition, yes, no, _] = inst.args;
        if self.function.is_available(yes) && self.function.is_available(no) {
            return Some(self.alu(Alu::Select, inst.kind, &[condition, yes, no]));
        }
        (inst.kind == Type::Bool).then(|| self.simplify_logic(inst))?
    }

    /// The answer of [`Self::simplify_logic`] where it needs no table.
    fn simplify_plain_logic(&mut self, inst: &Inst) -> Option<Option<Value>> {
        let [a, b, c, _] = inst.args;
        let is_input = |value| logical_operands(&self.function[value]).is_empty();
        Some(match (inst.op, self.function.constant(b), self.function.constant(c)) {
            (Op::Alu(Alu::Not), ..) => self.function.operands(a, Alu::Not).map(|inner| inner[0]),
            (Op::Alu(Alu::And), Some(0), _) | (Op::Alu(Alu::Or), Some(1), _) => Some(b),
            (Op::Alu(Alu::And), Some(1), _) | (Op::Alu(Alu::Or | Alu::Xor), Some(0), _) => Some(a),
            (Op::Alu(Alu::Select), Some(1), Some(0)) => Some(a),
            (Op::Alu(Alu::Select), Some(0), Some(1)) => Some(self.alu(Alu::Not, Type::Bool, &[a])),
            (Op::Alu(Alu::Select), ..) if b == c => Some(b),
            (Op::Alu(Alu::And | Alu::Or), None, _)
                if a != b && (self.copying || is_input(a) && is_input(b)) =>
            {
                None
            }
            _ => return None,
        })
    }

    fn simplify_logic(&mut self, inst: &Inst) -> Option<Value> {
        if let Some(simple) = self.simplify_plain_logic(inst) {
            return simple;
        }
        let tables = Tables::new(&self.function, logical_operands(inst));
        let table = tables.combine(inst);
        let (same, opposite) = (tables.find(table), tables.find(!table));
        if table == 0 || table == u64::MAX {
            return Some(self.constant(Type::Bool, table));
        }
        same.or_else(|| {
            let opposite = opposite.filter(|_| inst.op != Op::Alu(Alu::Not))?;
            Some(self.alu(Alu::Not, Type::Bool, &[opposite]))
        })
    }

    fn simplify_alu(&mut self, op: Alu, inst: &mut Inst) -> Option<Value> {
        if op.is_commutative() {
            let rank = |value| (self.function.constant(value).is_some(), value);
            if rank(inst.args[0]) > rank(inst.args[1]) {
                inst.args.swap(0, 1);
            }
        }
        let [a, b, c, _] = inst.args;
        let operands = self.function[a].kind;
        if inst.kind.is_float()
            && let Some(simple) = self.simplify_zero(op, inst)
        {
            return Some(simple);
        }
        let bits = |value: Value| if value.is_some() { self.function.constant(value) } else { Some(0) };
        if let (Some(a), Some(b), Some(c)) = (bits(a), bits(b), bits(c)) {
            return op.evaluate(operands, [a, b, c]).map(|result| self.constant(inst.kind, result));
        }
        let inner = self.function[a];
        match op {
            Alu::Select if inst.kind != Type::Bool => self.simplify_select(inst),
            _ if operands == Type::Bool => self.simplify_logic(inst),
            Alu::Bitcast | Alu::Not | Alu::Negate if inner.op == inst.op => Some(inner.args[0]),
            Alu::Low if inner.op == Op::Alu(Alu::Pair) => Some(inner.args[0]),
            Alu::High if inner.op == Op::Alu(Alu::Pair) => Some(inner.args[1]),
            Alu::Pair => {
                let whole = self.function.operands(a, Alu::Low)?;
                (self.function.operands(b, Alu::High)? == whole).then_some(whole[0])
            }
            Alu::FloatAdd if self.function.constant(b) == Some(0) => Some(self.plus_zero(a, b)),
            Alu::FloatSub if self.function.constant(a) == Some(0) => {
                let negated = self.alu(Alu::Negate, inst.kind, &[b]);
                Some(self.plus_zero(negated, a))
            }
            _ if operands.is_float() => None,
            Alu::And | Alu::Or | Alu::Min | Alu::Max | Alu::SignedMin | Alu::SignedMax if a == b => Some(a),
            Alu::Sub | Alu::Xor | Alu::Less | Alu::SignedLess if a == b => Some(self.constant(inst.kind, 0)),
            Alu::Equal if a == b => Some(self.constant(Type::Bool, 1)),
            Alu::Equal | Alu::Less | Alu::SignedLess if operands == Type::U32 => {
                self.distribute(op, inst).or_else(|| self.simplify_comparison(op, a, b))
            }
            _ => self.distribute(op, inst).or_else(|| self.simplify_by_constant(op, inst)),
        }
    }

    /// llvmpipe takes a product with a constant zero to be zero, even if the other factor is infinite or NaN.
    fn simplify_zero(&mut self, op: Alu, inst: &Inst) -> Option<Value> {
        let ([a, b, c, _], kind) = (inst.args, inst.kind);
        if matches!(op, Alu::UnpackHalf | Alu::Resize | Alu::FromUnsigned) {
            return (self.function.constant(a)? == 0).then(|| self.constant(kind, 0));
        }
        let factors = matches!(op, Alu::FloatMul | Alu::Fma).then_some([(a, b), (b, a)])?;
        let magnitude = kind.ones() >> 1;
        let zero =
            |(other, factor)| Some((other, self.function.constant(factor).filter(|it| it & magnitude == 0)?));
        let (other, zero) = factors.into_iter().find_map(zero)?;
        let (integer, infinity) = match kind {
            Type::F64 => (Type::U64, f64::INFINITY.to_bits()),
            _ => (Type::U32, f32::INFINITY.to_bits().into()),
        };
        let bits = self.alu(Alu::Bitcast, integer, &[other]);
        let [size, sign] = [magnitude, magnitude + 1].map(|mask| self.with_constant(Alu::And, bits, mask));
        let [infinity, nan] = [infinity, magnitude].map(|bits| self.constant(integer, bits));
        let choice = [
            self.alu(Alu::Less, Type::Bool, &[size, infinity]),
            self.with_constant(Alu::Xor, sign, zero),
            nan,
        ];
        let product = self.alu(Alu::Select, integer, &choice);
        let product = self.alu(Alu::Bitcast, kind, &[product]);
        Some(if op == Alu::Fma { self.alu(Alu::FloatAdd, kind, &[product, c]) } else { product })
    }

    /// Adding +0 turns -0 into +0 and does nothing else. llvmpipe drops such an addition.
    fn plus_zero(&mut self, value: Value, zero: Value) -> Value {
        let is_zero = self.alu(Alu::FloatEqual, Type::Bool, &[value, zero]);
        self.alu(Alu::Select, self.function[value].kind, &[is_zero, zero, value])
    }

    fn simplify_select(&mut self, inst: &mut Inst) -> Option<Value> {
        let [mut condition, mut yes, mut no, _] = inst.args;
        if let Some(truth) = self.function.truth(condition) {
            return Some(if truth { yes } else { no });
        }
        if let Some([opposite, ..]) = self.function.operands(condition, Alu::Not) {
            (condition, yes, no) = (opposite, no, yes);
        }
        let arm = |value, at: usize| match self.function.operands(value, Alu::Select) {
            Some(inner) if inner[0] == condition => inner[at],
            _ => value,
        };
        inst.args = [condition, arm(yes, 1), arm(no, 2), Value::NONE];
        (inst.args[1] == inst.args[2]).then_some(inst.args[1])
    }

    fn simplify_comparison(&mut self, op: Alu, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.function.info(a).known, self.function.info(b).known);
        let truth = match op {
            Alu::Equal if left.ones & right.zeros | left.zeros & right.ones != 0 => false,
            Alu::SignedLess if (left.max() | right.max()) >> 31 == 0 => {
                return Some(self.alu(Alu::Less, Type::Bool, &[a, b]));
            }
            Alu::Less if left.max() < right.ones => true,
            Alu::Less if left.ones != 0 && left.ones >= self.most(b) || right.max() == 0 => false,
            _ => return None,
        };
        Some(self.constant(Type::Bool, truth.into()))
    }

    /// What a `U32` never exceeds. Known bits round that up to ones, which a clamped count times three passes.
    fn most(&self, value: Value) -> u32 {
        let Inst { op, args: [a, b, ..], .. } = self.function[value];
        let by_bits = self.function.info(value).known.max();
        let clamp = |value| self.function.constant(self.function.operands(value, Alu::Min)?[1]);
        let closer = match op {
            Op::Alu(Alu::Mul) => clamp(a).zip(self.function.constant(b)).map(|(most, factor)| most * factor),
            _ => clamp(value),
        };
        closer.map_or(by_bits, |closer| closer.min(by_bits.into()) as u32)
    }

    /// Applies an operation to both constants of a choice, which turns a flag that was kept as a
    /// number back into its condition.
    fn distribute(&mut self, op: Alu, inst: &Inst) -> Option<Value> {
        let at = usize::from(self.function.constant(inst.args[0]).is_some());
        let other = self.function.constant(inst.args[1 - at])?;
        let [condition, yes, no, _] = self.function.operands(inst.args[at], Alu::Select)?;
        let operands = self.function[inst.args[0]].kind;
        let result = |arm| {
            let mut bits = [other, other, 0];
            bits[at] = self.function.constant(arm)?;
            op.evaluate(operands, bits)
        };
        let (yes, no) = (result(yes)?, result(no)?);
        if (inst.kind, yes, no) == (Type::Bool, 1, 0) {
            return Some(condition);
        }
        let (yes, no) = (self.constant(inst.kind, yes), self.constant(inst.kind, no));
        Some(self.alu(Alu::Select, inst.kind, &[condition, yes, no]))
    }

    fn simplify_by_constant(&mut self, op: Alu, inst: &Inst) -> Option<Value> {
        let (a, kind) = (inst.args[0], inst.kind);
        let k = self.function.constant(inst.args[1])?;
        let Inst { op: inner, args: [x, y, ..], .. } = self.function[a];
        let inner_k = self.function.constant(y);
        let max = if kind == Type::U32 { self.function.info(a).known.max().into() } else { u64::MAX };
        match (op, inner, inner_k) {
            (Alu::Add | Alu::Or | Alu::Xor | Alu::Shl | Alu::Shr | Alu::SignedShr, ..) if k == 0 => Some(a),
            (Alu::And | Alu::Mul, ..) if k == 0 => Some(inst.args[1]),
            (Alu::And, ..) if max & !k == 0 => Some(a),
            (Alu::Min, ..) if max <= k => Some(a),
            (Alu::Sub, ..) => Some(self.with_constant(Alu::Add, a, k.wrapping_neg())),
            (Alu::Mul, ..) if k.is_power_of_two() => Some(self.with_constant(Alu::Shl, a, k.ilog2().into())),
            (Alu::Div, ..) if k.is_power_of_two() => Some(self.with_constant(Alu::Shr, a, k.ilog2().into())),
            (Alu::SignedShr, ..) if max >> (kind.bits() - 1) == 0 => Some(self.with_constant(Alu::Shr, a, k)),
            (Alu::Add | Alu::And | Alu::Or | Alu::Xor, Op::Alu(same), Some(first)) if same == op => {
                Some(self.with_constant(op, x, op.evaluate(kind, [first, k, 0])?))
            }
            (Alu::Shr, Op::Alu(Alu::Shl), Some(by)) if by == k => {
                Some(self.with_constant(Alu::And, x, kind.ones() >> k))
            }
            (Alu::And | Alu::Shr, Op::Alu(Alu::Or), _) if kind == Type::U32 => {
                let wanted = if op == Alu::And { k as u32 } else { u32::MAX << k };
                let field = self.sole_contributor(a, wanted)?;
                Some(self.with_constant(op, field, k))
            }
            (Alu::And, Op::Alu(Alu::Shr), Some(by)) if kind == Type::U32 => {
                let field = self.sole_contributor(x, (k as u32) << by)?;
                let shifted = self.with_constant(Alu::Shr, field, by);
                Some(self.with_constant(Alu::And, shifted, k))
            }
            _ => None,
        }
    }

    /// The one field of a packed word that can set the `wanted` bits.
    fn sole_contributor(&self, packed: Value, wanted: u32) -> Option<Value> {
        let step = |&value: &Value| {
            let [a, b, ..] = self.function.operands(value, Alu::Or)?;
            let silent = |part| self.function.info(part).known.max() & wanted == 0;
            if silent(a) { Some(b) } else { silent(b).then_some(a) }
        };
        std::iter::successors(step(&packed), step).take(32).last()
    }

    fn with_constant(&mut self, op: Alu, value: Value, bits: u64) -> Value {
        let kind = self.function[value].kind;
        let constant = self.constant(if matches!(op, Alu::Shl | Alu::Shr) { Type::U32 } else { kind }, bits);
        self.alu(op, kind, &[value, constant])
    }
}
