//! The algebra of integers and floats, which every such operation goes through as it is built.

use super::core::{Core, by_operation};
use super::{Alu, Inst, Op, Type, Value};

impl Core {
    /// An operation on two integers.
    #[inline(never)]
    pub fn integers(&mut self, op: Alu, kind: Type, a: Value, b: Value) -> Value {
        match (self.function.constant(a), self.function.constant(b)) {
            (_, Some(k)) => self.by_constant(op, kind, a, k),
            (Some(k), _) if op.is_commutative() => self.by_constant(op, kind, b, k),
            (left, _) => {
                by_operation!(op in [Alu::Add, Alu::And, Alu::Less, Alu::Pair] => self.by_value(op, kind, (a, left), b))
            }
        }
    }

    #[inline(always)]
    fn by_value(&mut self, op: Alu, kind: Type, (a, left): (Value, Option<u64>), b: Value) -> Value {
        if let Some(simpler) = self.simplify_integers(op, kind, (a, left), b) {
            return self.resolved(simpler);
        }
        let (a, b) = if op.is_commutative() && a > b { (b, a) } else { (a, b) };
        self.intern_alu(op, kind, a, b, Value::NONE)
    }

    /// The same with a constant as the second, which the function gets only if it is needed.
    #[inline]
    pub fn by_constant(&mut self, op: Alu, kind: Type, a: Value, k: u64) -> Value {
        use Alu::*;
        by_operation!(op in [Add, And, Shl, Shr, Equal, Less, Pair] => self.with_constant(op, kind, a, k))
    }

    #[inline(always)]
    fn with_constant(&mut self, op: Alu, kind: Type, a: Value, k: u64) -> Value {
        let first = &self.function[a];
        let (operands, k) =
            if first.kind == Type::U64 { (Type::U64, k) } else { (Type::U32, k & 0xffff_ffff) };
        let simpler = match first.op {
            Op::Constant(bits) => match op.evaluate(operands, [bits, k, 0]) {
                Some(result) => return self.constant(kind, result),
                None => None,
            },
            _ if op == Alu::Pair => None,
            ref inner => {
                let is_choice = matches!(inner, Op::Alu(Alu::Select));
                let choice = is_choice.then(|| self.distribute(op, kind, a, [None, Some(k)])).flatten();
                if choice.is_some() { choice } else { self.simplify_by_constant(op, kind, a, k) }
            }
        };
        if let Some(simpler) = simpler {
            return self.resolved(simpler);
        }
        let is_shift = matches!(op, Alu::Shl | Alu::Shr | Alu::SignedShr);
        let b = self.constant(if is_shift { Type::U32 } else { operands }, k);
        let compares = op.is_comparison() && operands == Type::U32;
        if compares && let Some(decided) = self.simplify_comparison(op, a, b) {
            return decided;
        }
        self.intern_alu(op, kind, a, b, Value::NONE)
    }

    /// An operation on floats, or on one integer.
    #[inline(never)]
    pub fn arithmetic(&mut self, op: Alu, kind: Type, [mut a, mut b, c]: [Value; 3]) -> Value {
        let rank = |value| (self.function.constant(value).is_some(), value);
        if op.is_commutative() && rank(a) > rank(b) {
            (a, b) = (b, a);
        }
        match self.simplify_arithmetic(op, kind, [a, b, c]) {
            Some(simpler) => self.resolved(simpler),
            None => self.intern_alu(op, kind, a, b, c),
        }
    }

    fn simplify_arithmetic(&mut self, op: Alu, kind: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
        if kind.is_float()
            && let Some(simple) = self.simplify_zero(op, kind, [a, b, c])
        {
            return Some(simple);
        }
        let inner = &self.function[a];
        let bits = |value: Value| if value.is_some() { self.function.constant(value) } else { Some(0) };
        if let Op::Constant(first) = inner.op
            && let (Some(second), Some(third)) = (bits(b), bits(c))
        {
            return op.evaluate(inner.kind, [first, second, third]).map(|result| self.constant(kind, result));
        }
        match (op, &inner.op) {
            (Alu::Bitcast | Alu::Not | Alu::Negate, &Op::Alu(same)) if same == op => Some(inner.args[0]),
            (Alu::Low, Op::Alu(Alu::Pair)) => Some(inner.args[0]),
            (Alu::High, Op::Alu(Alu::Pair)) => Some(inner.args[1]),
            (Alu::FloatAdd, _) if self.function.constant(b) == Some(0) => Some(self.plus_zero(a, b)),
            (Alu::FloatSub, Op::Constant(0)) => {
                let negated = self.alu(Alu::Negate, kind, &[b]);
                Some(self.plus_zero(negated, a))
            }
            _ => None,
        }
    }

    /// llvmpipe takes a product with a constant zero to be zero, even if the other factor is infinite or NaN.
    fn simplify_zero(&mut self, op: Alu, kind: Type, [a, b, c]: [Value; 3]) -> Option<Value> {
        if matches!(op, Alu::UnpackHalf | Alu::Resize | Alu::FromUnsigned) {
            return (self.function.constant(a)? == 0).then(|| self.constant(kind, 0));
        }
        let factors = matches!(op, Alu::FloatMul | Alu::Fma).then_some([(a, b), (b, a)])?;
        let magnitude = kind.ones() >> 1;
        let zero =
            |(other, factor)| Some((other, self.function.constant(factor).filter(|it| it & magnitude == 0)?));
        let (other, zero) = zero(factors[0]).or_else(|| zero(factors[1]))?;
        let product = self.times_zero(kind, other, zero);
        Some(if op == Alu::Fma { self.alu(Alu::FloatAdd, kind, &[product, c]) } else { product })
    }

    #[cold]
    fn times_zero(&mut self, kind: Type, other: Value, zero: u64) -> Value {
        let magnitude = kind.ones() >> 1;
        let (integer, infinity) = match kind {
            Type::F64 => (Type::U64, f64::INFINITY.to_bits()),
            _ => (Type::U32, f32::INFINITY.to_bits().into()),
        };
        let bits = self.alu(Alu::Bitcast, integer, &[other]);
        let [size, sign] =
            [magnitude, magnitude + 1].map(|mask| self.by_constant(Alu::And, integer, bits, mask));
        let [infinity, nan] = [infinity, magnitude].map(|bits| self.constant(integer, bits));
        let choice = [
            self.alu(Alu::Less, Type::Bool, &[size, infinity]),
            self.by_constant(Alu::Xor, integer, sign, zero),
            nan,
        ];
        let product = self.alu(Alu::Select, integer, &choice);
        self.alu(Alu::Bitcast, kind, &[product])
    }

    /// Adding +0 turns -0 into +0 and does nothing else. llvmpipe drops such an addition.
    #[cold]
    fn plus_zero(&mut self, value: Value, zero: Value) -> Value {
        let is_zero = self.alu(Alu::FloatEqual, Type::Bool, &[value, zero]);
        self.alu(Alu::Select, self.function[value].kind, &[is_zero, zero, value])
    }

    /// `left` is what `a` is, if that is a constant. `b` is none.
    #[inline(always)]
    fn simplify_integers(
        &mut self,
        op: Alu,
        kind: Type,
        (a, left): (Value, Option<u64>),
        b: Value,
    ) -> Option<Value> {
        match op {
            Alu::Pair => {
                let whole = self.function.operands(a, Alu::Low)?;
                (self.function.operands(b, Alu::High)? == whole).then_some(whole[0])
            }
            Alu::And | Alu::Or | Alu::Min | Alu::Max | Alu::SignedMin | Alu::SignedMax if a == b => Some(a),
            Alu::Sub | Alu::Xor | Alu::Less | Alu::SignedLess if a == b => Some(self.constant(kind, 0)),
            Alu::Equal if a == b => Some(Value::TRUE),
            _ => {
                let compares = op.is_comparison() && self.function[a].kind == Type::U32;
                let choice = left.and_then(|_| self.distribute(op, kind, b, [left, None]));
                if choice.is_none() && compares { self.simplify_comparison(op, a, b) } else { choice }
            }
        }
    }

    #[inline]
    fn simplify_comparison(&mut self, op: Alu, a: Value, b: Value) -> Option<Value> {
        let (left, right) = (self.function.info(a).known, self.function.info(b).known);
        let truth = match op {
            Alu::Equal if left.ones & right.zeros | left.zeros & right.ones != 0 => false,
            Alu::SignedLess if (left.max() | right.max()) >> 31 == 0 => {
                return Some(self.integers(Alu::Less, Type::Bool, a, b));
            }
            Alu::Less if left.max() < right.ones => true,
            Alu::Less if left.ones != 0 && left.ones >= self.most(b) || right.max() == 0 => false,
            _ => return None,
        };
        Some(Value::of_truth(truth))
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

    /// Applies an operation to both constants of a `choice`, which turns a flag that was kept as a
    /// number back into its condition. The choice is the operand that `constants` lacks.
    #[inline(never)]
    fn distribute(
        &mut self,
        op: Alu,
        kind: Type,
        choice: Value,
        constants: [Option<u64>; 2],
    ) -> Option<Value> {
        let [condition, yes, no, _] = self.function.operands(choice, Alu::Select)?;
        let operands = if kind == Type::Bool { self.function[choice].kind } else { kind };
        let result = |arm| {
            let own = self.function.constant(arm)?;
            op.evaluate(operands, [constants[0].unwrap_or(own), constants[1].unwrap_or(own), 0])
        };
        let (yes, no) = (result(yes)?, result(no)?);
        if (kind, yes, no) == (Type::Bool, 1, 0) {
            return Some(condition);
        }
        let (yes, no) = (self.constant(kind, yes), self.constant(kind, no));
        Some(self.alu(Alu::Select, kind, &[condition, yes, no]))
    }

    #[inline(always)]
    fn simplify_by_constant(&mut self, op: Alu, kind: Type, a: Value, k: u64) -> Option<Value> {
        let (&Inst { op: ref inner, args: [x, y, ..], .. }, known) =
            (&self.function[a], self.function.info(a).known);
        let inner_k = || self.function.constant(y);
        let max = if kind == Type::U32 { known.max().into() } else { u64::MAX };
        let (op, operand, k) = match (op, inner) {
            (Alu::Add | Alu::Or | Alu::Xor | Alu::Shl | Alu::Shr | Alu::SignedShr, _) if k == 0 => {
                return Some(a);
            }
            (Alu::And | Alu::Mul, _) if k == 0 => return Some(self.constant(kind, 0)),
            (Alu::And, _) if max & !k == 0 => return Some(a),
            (Alu::Min, _) if max <= k => return Some(a),
            (Alu::Sub, _) => (Alu::Add, a, k.wrapping_neg()),
            (Alu::Mul, _) if k.is_power_of_two() => (Alu::Shl, a, k.ilog2().into()),
            (Alu::Div, _) if k.is_power_of_two() => (Alu::Shr, a, k.ilog2().into()),
            (Alu::SignedShr, _) if max >> (kind.bits() - 1) == 0 => (Alu::Shr, a, k),
            (Alu::Add | Alu::And | Alu::Or | Alu::Xor, &Op::Alu(same)) if same == op => {
                (op, x, op.evaluate(kind, [inner_k()?, k, 0])?)
            }
            (Alu::Shr, Op::Alu(Alu::Shl)) if inner_k() == Some(k) => (Alu::And, x, kind.ones() >> k),
            (Alu::And | Alu::Shr, Op::Alu(Alu::Or)) if kind == Type::U32 => {
                let wanted = if op == Alu::And { k as u32 } else { u32::MAX << k };
                (op, self.sole_contributor(a, wanted)?, k)
            }
            (Alu::And, Op::Alu(Alu::Shr)) if kind == Type::U32 => {
                let by = inner_k()?;
                let field = self.sole_contributor(x, (k as u32) << by)?;
                (op, self.by_constant(Alu::Shr, kind, field, by), k)
            }
            _ => return None,
        };
        Some(self.by_constant(op, kind, operand, k))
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
}
