//! Evaluates, for each lane, the values that depend on nothing but its place in the wave.
//!
//! The routes of shuffles and the masks around them are such values. Within one slot most turn out constant.

use super::Live;
use crate::ir::{Function, Inst, Op, Type, Value};

/// A `U32` or a `Bool` for each lane of a wave.
pub(super) type Table = [u32; 64];

/// The most values whose lanes are followed, which bounds the memory. Later ones keep their general form.
pub(super) const MAX_FOLLOWED: usize = 1 << 16;

pub(super) struct LaneTables<'f> {
    function: &'f Function,
    size: usize,
    /// For each value, one more than the place of its table, or zero.
    places: Vec<u32>,
    tables: Vec<Table>,
}

impl<'f> LaneTables<'f> {
    /// For waves of `size` lanes.
    pub fn find(function: &'f Function, live: &Live, size: u32) -> Self {
        let mut this =
            Self { function, size: size as usize, places: vec![0; function.len()], tables: Vec::new() };
        for value in live.iter() {
            if let Some(table) = this.evaluate(value)
                && this.tables.len() < MAX_FOLLOWED
            {
                this.tables.push(table);
                this.places[value.index()] = this.tables.len() as u32;
            }
        }
        this
    }

    /// The table of a value that is not a constant.
    pub fn computed(&self, value: Value) -> Option<&Table> {
        self.tables.get(self.places[value.index()].checked_sub(1)? as usize)
    }

    /// An absent operand is zero.
    pub fn of(&self, value: Value) -> Option<Table> {
        match self.function[value] {
            Inst { op: Op::Constant(bits), kind: Type::U32 | Type::Bool, .. } => Some([bits as u32; 64]),
            Inst { op: Op::None, .. } => Some([0; 64]),
            _ => self.computed(value).copied(),
        }
    }

    /// The lane that each lane reads, if `value` is a shuffle by a known route.
    pub fn route(&self, value: Value) -> Option<Table> {
        match self.function[value].op {
            Op::Shuffle => Some(self.of(self.function[value].args[1])?.map(|lane| lane % self.size as u32)),
            Op::QuadSwizzle(pattern) => {
                Some(std::array::from_fn(|lane| lane as u32 & !3 | u32::from(pattern[lane & 3])))
            }
            _ => None,
        }
    }

    fn evaluate(&self, value: Value) -> Option<Table> {
        let Inst { op, kind, args } = self.function[value];
        let is_known = |&operand: &Value| {
            self.places[operand.index()] != 0
                || matches!(self.function[operand].op, Op::Constant(_) | Op::None)
        };
        if !matches!(kind, Type::U32 | Type::Bool)
            || matches!(op, Op::Constant(_))
            || !args.iter().all(is_known)
        {
            return None;
        }
        let operand = |at: usize| self.of(args[at]);
        Some(match op {
            Op::LaneIndex => std::array::from_fn(|lane| (lane % self.size) as u32),
            Op::Alu(op) => {
                let (operands, mut table) = ([operand(0)?, operand(1)?, operand(2)?], [0; 64]);
                for (lane, result) in table.iter_mut().enumerate().take(self.size) {
                    let bits = [0, 1, 2].map(|at| operands[at][lane].into());
                    *result = op.evaluate(self.function[args[0]].kind, bits)? as u32;
                }
                table
            }
            Op::LaneBit => {
                let halves = [operand(0)?, operand(1)?];
                std::array::from_fn(|lane| halves[lane / 32][lane] >> (lane % 32) & 1)
            }
            Op::Ballot(half) => {
                let lanes = &operand(0)?[32 * usize::from(half)..][..32];
                [lanes.iter().rev().fold(0, |bits, bit| bits << 1 | bit); 64]
            }
            Op::Shuffle | Op::QuadSwizzle(_) => {
                let source = operand(0)?;
                self.route(value)?.map(|lane| source[lane as usize])
            }
            _ => return None,
        })
    }
}
