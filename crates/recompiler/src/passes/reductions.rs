//! Proves that a sequence of shuffles computes a reduction or a scan.
//!
//! For each lane it follows the set of lanes whose values that lane has combined. Only integer operations
//! qualify, since only they give the same in any order.

use rustc_hash::FxHashMap;

use super::Live;
use super::lane_tables::{LaneTables, MAX_FOLLOWED, Table};
use crate::ir::{Alu, Function, Inst, Op, Span, Type, Value};

/// The identity of an operation that can be regrouped, and whether a value may be combined with itself.
fn algebra(op: Alu) -> Option<(u32, bool)> {
    Some(match op {
        Alu::Add | Alu::Xor => (0, false),
        Alu::Or | Alu::Max => (0, true),
        Alu::And | Alu::Min => (u32::MAX, true),
        Alu::SignedMin => (i32::MAX as u32, true),
        Alu::SignedMax => (i32::MIN as u32, true),
        _ => return None,
    })
}

/// Each lane's value as the combination of `base` over a set of lanes.
#[derive(Clone)]
pub(super) struct Combination {
    pub base: Value,
    /// None while no set has more than one lane.
    pub op: Option<Alu>,
    /// What a lane with an empty set holds.
    filler: Option<u32>,
    /// None for a lane that holds something else.
    sets: [Option<u64>; 64],
}

/// What the lanes of one slot combine: all of some slots, and a part of their own.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// The lanes of the whole slots.
    pub whole: u64,
    /// Never [`Span::All`].
    pub scan: Option<Span>,
}

/// Both, unless they differ.
fn unify<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<Option<T>> {
    match (a, b) {
        (Some(a), Some(b)) => (a == b).then_some(Some(a)),
        (a, b) => Some(a.or(b)),
    }
}

impl Combination {
    fn plain(base: Value) -> Self {
        Self { base, op: None, filler: None, sets: std::array::from_fn(|lane| Some(1 << lane)) }
    }

    /// Joins two with one base, lane by lane, as a step of `op` or as a choice.
    fn join(
        &self,
        other: &Self,
        op: Option<Alu>,
        each: impl Fn(usize, Option<u64>, Option<u64>) -> Option<u64>,
    ) -> Option<Self> {
        let (op, filler) = (unify(unify(self.op, other.op)?, op)?, unify(self.filler, other.filler)?);
        let filler = unify(filler, op.and_then(algebra).map(|(identity, _)| identity))?;
        let sets = std::array::from_fn(|lane| each(lane, self.sets[lane], other.sets[lane]));
        Some(Self { base: self.base, op, filler, sets })
    }

    /// That of the `width` lanes from `first`, if they have one and it combines anything.
    pub fn form(&self, first: u32, width: u32) -> Option<Form> {
        let (sets, slot) = (&self.sets[first as usize..][..width as usize], u64::MAX >> (64 - width));
        let is_whole =
            |lanes: u64| (0..64).step_by(width as usize).all(|at| [0, slot].contains(&(lanes >> at & slot)));
        let before = |lane: u32| ((1 << lane) - 1) << first;
        let fits = |form: &Form| {
            let part = |lane| match form.scan {
                Some(Span::Inclusive) => before(lane) | 1 << (first + lane),
                Some(_) => before(lane),
                None => 0,
            };
            is_whole(form.whole)
                && (0..width).zip(sets).all(|(lane, &set)| set == Some(form.whole | part(lane)))
        };
        let (all, others) = (sets[0]?, sets[0]? & !(slot << first));
        let scans = [Span::Inclusive, Span::Exclusive].map(|span| Form { whole: others, scan: Some(span) });
        Some(Form { whole: all, scan: None }).filter(|_| all != 0).into_iter().chain(scans).find(fits)
    }
}

pub(super) struct Reductions(FxHashMap<Value, Box<Combination>>);

impl Reductions {
    pub fn find(function: &Function, live: &Live, tables: &LaneTables<'_>) -> Self {
        let mut this = Self(FxHashMap::default());
        for value in live.iter().filter(|&value| function[value].kind == Type::U32) {
            if let Some(found) = this.follow(function, tables, value)
                && this.0.len() < MAX_FOLLOWED
            {
                this.0.insert(value, Box::new(found));
            }
        }
        this
    }

    pub fn get(&self, value: Value) -> Option<&Combination> {
        self.0.get(&value).map(|found| &**found)
    }

    fn follow(&self, function: &Function, tables: &LaneTables<'_>, value: Value) -> Option<Combination> {
        let Inst { op, args: [a, b, c, _], .. } = function[value];
        let both = |a: Value, b: Value| {
            let base = self.get(a.max(b)).or(self.get(a.min(b)))?.base;
            Some([a, b].map(|operand| self.over(function, operand, base)))
        };
        match op {
            Op::Shuffle | Op::QuadSwizzle(_) => {
                let route: Table = tables.route(value)?;
                let source = self.get(a).cloned().unwrap_or_else(|| Combination::plain(a));
                Some(Combination { sets: route.map(|lane| source.sets[lane as usize]), ..source })
            }
            Op::Alu(Alu::Select) => {
                let (chosen, [yes, no]) = (tables.computed(a)?, both(b, c)?);
                yes.join(&no, None, |lane, yes, no| if chosen[lane] != 0 { yes } else { no })
            }
            Op::Alu(op) => {
                let ((_, may_overlap), [left, right]) = (algebra(op)?, both(a, b)?);
                left.join(&right, Some(op), |_, left, right| {
                    (may_overlap || left? & right? == 0).then_some(left? | right?)
                })
            }
            _ => None,
        }
    }

    /// `value` in terms of `base`.
    fn over(&self, function: &Function, value: Value, base: Value) -> Combination {
        match self.get(value) {
            _ if value == base => Combination::plain(base),
            Some(found) if found.base == base => found.clone(),
            _ => {
                let filler = function.constant(value).map(|bits| bits as u32);
                Combination { base, op: None, filler, sets: [filler.map(|_| 0); 64] }
            }
        }
    }
}
