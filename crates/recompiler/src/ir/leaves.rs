//! The instructions without operands, each of which a function has once.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::core::Core;
use super::function::Info;
use super::{Inst, Op, Type, Value};

/// A hash table whose chains run through the function's own entries.
pub(super) struct Leaves {
    /// A power of two of them.
    chains: Vec<Value>,
    count: usize,
}

impl Leaves {
    pub fn new() -> Self {
        Self { chains: vec![Value::NONE; 128], count: 0 }
    }

    #[inline(always)]
    fn chain(&mut self, op: Op) -> &mut Value {
        let key = if let Op::Constant(bits) = op { bits } else { FxBuildHasher.hash_one(op) };
        let hash = (key ^ key >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
        let last = self.chains.len() - 1;
        &mut self.chains[hash as usize & last]
    }
}

impl Core {
    #[inline]
    pub fn constant(&mut self, kind: Type, bits: u64) -> Value {
        match kind {
            Type::Bool => Value::of_truth(bits & 1 != 0),
            Type::U32 if bits as u32 == 0 => Value::ZERO,
            _ => self.number(kind, bits & kind.ones()),
        }
    }

    #[inline(never)]
    fn number(&mut self, kind: Type, bits: u64) -> Value {
        let is_same = |found: &Inst| matches!(found.op, Op::Constant(same) if same == bits);
        self.find_leaf(Op::Constant(bits), kind, is_same).unwrap_or_else(|| self.new_number(kind, bits))
    }

    #[inline(never)]
    fn new_number(&mut self, kind: Type, bits: u64) -> Value {
        self.push_leaf(
            Inst { op: Op::Constant(bits), kind, args: [Value::NONE; 4] },
            Info::of_constant(bits, kind),
        )
    }

    #[inline(never)]
    pub fn leaf(&mut self, op: Op, kind: Type) -> Value {
        if let Op::Constant(bits) = op {
            return self.constant(kind, bits);
        }
        let inst = Inst { op, kind, args: [Value::NONE; 4] };
        match self.find_leaf(op, kind, |found| found.op == op) {
            Some(found) => self.settle(found),
            None => self.push_leaf(inst, self.analyse(&inst)),
        }
    }

    #[inline(always)]
    fn find_leaf(&mut self, op: Op, kind: Type, has_op: impl Fn(&Inst) -> bool) -> Option<Value> {
        let mut value = *self.leaves.chain(op);
        while value.is_some() {
            let (inst, info) = &self.function.entries[value.index()];
            if has_op(inst) && inst.kind == kind {
                return Some(value);
            }
            value = info.earlier;
        }
        None
    }

    #[inline(always)]
    fn push_leaf(&mut self, inst: Inst, info: Info) -> Value {
        self.leaves.count += 1;
        if self.leaves.count > self.leaves.chains.len() {
            self.spread_leaves();
        }
        let value = Value(self.function.len() as u32);
        let earlier = std::mem::replace(self.leaves.chain(inst.op), value);
        self.function.entries.push((inst, Info { earlier, ..info }));
        value
    }

    #[cold]
    fn spread_leaves(&mut self) {
        let longer = vec![Value::NONE; 8 * self.leaves.chains.len()];
        for mut value in std::mem::replace(&mut self.leaves.chains, longer) {
            while value.is_some() {
                let (inst, info) = &mut self.function.entries[value.index()];
                let earlier = std::mem::replace(self.leaves.chain(inst.op), value);
                value = std::mem::replace(&mut info.earlier, earlier);
            }
        }
    }
}
