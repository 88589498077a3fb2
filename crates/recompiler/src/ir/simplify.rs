//! The algebra of conditions, choices and wave operations, which each goes through as it is built.

use super::core::Core;
use super::logic::{Tables, logical_operands};
use super::{Alu, Host, Inst, Op, Type, Value};

impl Core {
    /// A simpler value that equals `inst`, which is neither a leaf nor arithmetic.
    #[inline(always)]
    pub(super) fn simplify(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, ..] = inst.args;
        let uniform = self.function.info(a).uniform;
        match inst.op {
            Op::Phi => self.simplify_phi(inst),
            Op::Component(at) => {
                let whole = self.function[a];
                matches!(whole.op, Op::Vector).then_some(whole.args[usize::from(at) & 3])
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
            Op::Host(Host::Any | Host::Shuffle | Host::QuadSwap(_) | Host::QuadBroadcast(_)) => {
                self.function.constant(a).map(|_| a)
            }
            Op::Host(Host::Ballot) if self.function.constant(a) == Some(0) => {
                let zero = self.constant(Type::U32, 0);
                Some(self.add_again(Op::Vector, inst.kind, &[zero; 4]))
            }
            Op::Kill => (self.function.constant(a) == Some(0)).then_some(Value::NONE),
            Op::Require => (self.function.constant(a) == Some(1)).then_some(Value::NONE),
            Op::LaneBit => self.simplify_lane_bit(a, b),
            Op::Shuffle => self.simplify_shuffle(a, b),
            _ => None,
        }
    }

    /// [`Self::add`], as a call.
    #[inline(never)]
    fn add_again(&mut self, op: Op, kind: Type, args: &[Value]) -> Value {
        self.add(op, kind, args)
    }

    #[inline(never)]
    fn simplify_any(&mut self, condition: Value) -> Option<Value> {
        let Inst { op, args: [a, ..], .. } = self.function[condition];
        match op {
            Op::Started => Some(self.constant(Type::Bool, 1)),
            Op::QuadAny => Some(self.add_again(Op::Any, Type::Bool, &[a])),
            _ => {
                // One level only: a long chain of such conditions must not recurse.
                let (common, rest) =
                    self.split_vote(condition).filter(|&(_, rest)| self.split_vote(rest).is_none())?;
                let any = self.add_again(Op::Any, Type::Bool, &[rest]);
                Some(self.alu(Alu::And, Type::Bool, &[common, any]))
            }
        }
    }

    /// A uniform condition and a part of `condition`, where a vote on the whole is the first and a vote on the second.
    fn split_vote(&self, condition: Value) -> Option<(Value, Value)> {
        let [a, b, ..] = self.function.operands(condition, Alu::And)?;
        let mut sides = [(a, b), (b, a)].into_iter();
        let by_first = sides.clone().find(|&(test, lanes)| self.is_like_first(test, lanes));
        by_first
            .map(|(_, lanes)| (Value::TRUE, lanes))
            .or_else(|| sides.find(|it| self.function.info(it.0).uniform))
    }

    /// Whether `test` compares an integer with that of the first of `lanes`, so that it holds in that lane.
    fn is_like_first(&self, test: Value, lanes: Value) -> bool {
        let Some([a, b, ..]) = self.function.operands(test, Alu::Equal) else { return false };
        [(a, b), (b, a)].into_iter().any(|(own, first)| {
            let Inst { op, kind, args } = self.function[first];
            op == Op::ReadFirst && kind == Type::U32 && args[..2] == [own, lanes]
        })
    }

    #[inline]
    fn simplify_lane_bit(&mut self, low: Value, high: Value) -> Option<Value> {
        let (first, second) = (&self.function[low], &self.function[high]);
        match first.op {
            Op::Constant(bits @ (0 | 0xffff_ffff)) if high == low || !high.is_some() => {
                Some(self.constant(Type::Bool, bits))
            }
            Op::Ballot(0)
                if !high.is_some() || matches!(second.op, Op::Ballot(1)) && second.args == first.args =>
            {
                Some(first.args[0])
            }
            _ => None,
        }
    }

    /// Looks for the write of one lane that a read of one lane finds: a spilled scalar.
    #[inline(never)]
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

    #[inline]
    fn simplify_phi(&mut self, inst: &Inst) -> Option<Value> {
        let [condition, yes, no, _] = inst.args;
        if self.function.is_available(yes) && self.function.is_available(no) {
            return Some(match inst.kind {
                Type::Bool => self.logic(Alu::Select, condition, yes, no),
                kind => self.select(kind, condition, yes, no),
            });
        }
        (inst.kind == Type::Bool).then(|| self.simplify_by_tables(inst))?
    }

    /// An operation on conditions.
    #[inline(never)]
    pub fn logic(&mut self, op: Alu, a: Value, b: Value, c: Value) -> Value {
        let (mut a, mut b, c) = (self.settle(a), self.settle(b), self.settle(c));
        let is_constant = |value| value <= Value::TRUE;
        if op.is_commutative() && (is_constant(a), a) > (is_constant(b), b) {
            (a, b) = (b, a);
        }
        if let Some(rest) = self.taken_from(a, b).filter(|_| op == Alu::And) {
            let others = self.logic(Alu::Not, rest, Value::NONE, Value::NONE);
            return self.logic(Alu::And, a, others, Value::NONE);
        }
        let is_input = |value| logical_operands(&self.function[value]).is_empty();
        // An older condition cannot be made of a newer input.
        let is_new = |value| {
            let input = self.function.operands(value, Alu::Not).map_or(value, |inner| inner[0]);
            input > a && is_input(input)
        };
        let simpler = match (op, a, b, c) {
            (Alu::Not, Value::FALSE | Value::TRUE, ..) => return Value::of_truth(a == Value::FALSE),
            (Alu::Not, ..) => self.function.operands(a, Alu::Not).map(|inner| inner[0]),
            (Alu::And, _, Value::FALSE, _)
            | (Alu::Or, _, Value::TRUE, _)
            | (Alu::Select, Value::TRUE, ..) => return b,
            (Alu::And, _, Value::TRUE, _) | (Alu::Or | Alu::Xor, _, Value::FALSE, _) => return a,
            (Alu::Select, Value::FALSE, ..) => return c,
            (Alu::Select, _, Value::TRUE, Value::FALSE) => return a,
            (Alu::Select, _, Value::FALSE, Value::TRUE) => return self.alu(Alu::Not, Type::Bool, &[a]),
            (Alu::Select, ..) if b == c => return b,
            (Alu::And | Alu::Or, ..) if a != b && (self.copying || is_new(b)) => None,
            _ => self.simplify_by_tables(&Inst {
                op: Op::Alu(op),
                kind: Type::Bool,
                args: [a, b, c, Value::NONE],
            }),
        };
        match simpler {
            Some(simpler) => self.settle(simpler),
            None => self.intern_alu(op, Type::Bool, a, b, c),
        }
    }

    /// The input `x`, if `others` is `!(mask & x)`. That is how lanes leave a loop.
    #[inline]
    fn taken_from(&self, mask: Value, others: Value) -> Option<Value> {
        let [a, b, ..] = self.function.operands(self.function.operands(others, Alu::Not)?[0], Alu::And)?;
        let rest = if a == mask { b } else { (b == mask).then_some(a)? };
        let input = self.function.operands(rest, Alu::Not).map_or(rest, |inner| inner[0]);
        logical_operands(&self.function[input]).is_empty().then_some(rest)
    }

    #[inline(never)]
    fn simplify_by_tables(&mut self, inst: &Inst) -> Option<Value> {
        let tables = Tables::new(&self.function, logical_operands(inst));
        let table = tables.combine(inst);
        if table == 0 || table == u64::MAX {
            return Some(Value::of_truth(table != 0));
        }
        if let Some(same) = tables.find(table) {
            return Some(same);
        }
        let opposite = tables.find(!table)?;
        Some(self.alu(Alu::Not, Type::Bool, &[opposite]))
    }

    /// A choice between two values that are no conditions.
    #[inline(never)]
    pub fn select(&mut self, kind: Type, mut condition: Value, mut yes: Value, mut no: Value) -> Value {
        if let Some(truth) = self.function.truth(condition) {
            return self.resolved(if truth { yes } else { no });
        }
        if let Some([opposite, ..]) = self.function.operands(condition, Alu::Not) {
            (condition, yes, no) = (opposite, no, yes);
        }
        let arm = |value, at: usize| match self.function.operands(value, Alu::Select) {
            Some(inner) if inner[0] == condition => inner[at],
            _ => value,
        };
        let (yes, no) = (arm(yes, 1), arm(no, 2));
        if yes == no { self.resolved(yes) } else { self.intern_alu(Alu::Select, kind, condition, yes, no) }
    }
}
