//! Whether two accesses to shared memory could be lanes of one wave talking to each other.

use smallvec::SmallVec;

use super::footprint::Footprint;
use crate::ir::{Alu, Atomic, Function, Inst, Op, Type, Value};

/// How far an address is followed through its sums and products.
const DEPTH: u32 = 4;

/// With more touches than this, further ones are not told apart by their records.
const MAX_TOUCHES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Read,
    Write,
    /// An atomic whose old value is not used, and which gives the same in any order among its like.
    Commutes(Atomic, Type),
}

impl Kind {
    /// That of an atomic whose old value is not used.
    pub fn of_blind(operation: Atomic, kind: Type) -> Self {
        use Atomic::*;
        match operation {
            Add | Sub => Self::Commutes(Add, kind),
            And | Or | Xor | SignedMin | SignedMax | UnsignedMin | UnsignedMax => {
                Self::Commutes(operation, kind)
            }
            _ => Self::Write,
        }
    }
}

/// The bytes from `start` to before `end`.
#[derive(Clone, Copy)]
struct Bytes {
    start: u64,
    end: u64,
}

impl Bytes {
    fn or(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// An array with a record for each lane. No lane ever has a `key` that another has had.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Records {
    key: Value,
    stride: u64,
}

/// One access, or several of one kind.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    kind: Kind,
    footprint: Footprint,
    bytes: Bytes,
    /// If each lane goes to its own record: the array, and what the lane with a key of zero touches.
    own: Option<(Records, Bytes)>,
}

impl Touch {
    pub fn new(function: &Function, kind: Kind, address: Value, size: u32, keys: Keys<'_>) -> Self {
        let [least, most] = bounds(function, address, DEPTH);
        let (scaled, offset) = with_constant(function, address, Alu::Add).unwrap_or((address, 0));
        let field = Bytes { start: offset, end: offset + u64::from(size) };
        let own = scaling(function, scaled).filter(|&(key, stride)| {
            let fits = stride * u64::from(function.info(key).known.max()) + field.end < 1 << 32;
            // Wrapping round keeps the low bits, in which the lanes differ.
            let may_wrap = stride.is_power_of_two() && stride * u64::from(keys.lanes) <= 1 << 32;
            fits && keys.differs(function, key) || may_wrap && keys.strides(function, key)
        });
        Self {
            kind,
            footprint: Footprint::of(function, address, size),
            bytes: Bytes { start: least, end: most + u64::from(size) },
            own: own.map(|(key, stride)| (Records { key, stride }, field)),
        }
    }

    fn records(&self) -> Option<Records> {
        self.own.map(|(records, _)| records)
    }

    /// What one lane touches by both, if both go to its record of the same array.
    fn shared_record(&self, other: &Self) -> Option<(Records, Bytes)> {
        let ((records, own), (others, theirs)) = self.own.zip(other.own)?;
        Some((records, own.or(theirs)))
            .filter(|(_, both)| records == others && both.end - both.start <= records.stride)
    }

    fn conflicts(&self, other: &Self) -> bool {
        (self.kind != other.kind || self.kind == Kind::Write)
            && self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end)
            && self.shared_record(other).is_none()
            && self.footprint.meets(other.footprint)
    }
}

/// The accesses since the lanes last waited for each other.
#[derive(Clone, Default)]
pub(super) struct Touches(SmallVec<[Touch; 3]>);

impl Touches {
    pub fn conflict_with(&self, touch: &Touch) -> bool {
        self.0.iter().any(|earlier| earlier.conflicts(touch))
    }

    pub fn add(&mut self, touch: Touch) {
        let is_full = self.0.len() >= MAX_TOUCHES;
        let is_alike = |other: &&mut Touch| {
            let is_plain = other.records().is_none() && touch.records().is_none();
            other.kind == touch.kind && (is_full || is_plain || other.shared_record(&touch).is_some())
        };
        match self.0.iter_mut().find(is_alike) {
            Some(other) => {
                other.own = other.shared_record(&touch);
                (other.footprint, other.bytes) =
                    (other.footprint.or(touch.footprint), other.bytes.or(touch.bytes));
            }
            None => self.0.push(touch),
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|&touch| self.add(touch));
    }
}

/// The first operand of `value` and its second, if `op` yields it from a constant one.
fn with_constant(function: &Function, value: Value, op: Alu) -> Option<(Value, u64)> {
    let [first, second, ..] = function.operands(value, op)?;
    Some((first, function.constant(second)?))
}

/// What `value` is a constant multiple of, and that constant.
fn scaling(function: &Function, value: Value) -> Option<(Value, u64)> {
    let shifted = || with_constant(function, value, Alu::Shl).map(|(first, by)| (first, 1 << by));
    with_constant(function, value, Alu::Mul).or_else(shifted)
}

/// Tells the values that differ between all lanes of a wave, in their lowest bits.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    /// Which leaves do.
    pub is_key: &'a dyn Fn(Op) -> bool,
    /// The size of a wave.
    pub lanes: u32,
}

impl Keys<'_> {
    /// Whether `value` is such a leaf, or one plus the wave's first place in its workgroup.
    fn differs(self, function: &Function, value: Value) -> bool {
        let Inst { op, args: [a, b, ..], .. } = function[value];
        let is_waves =
            |part| scaling(function, part).is_some_and(|(wave, _)| function[wave].op == Op::WaveIndex);
        let is_sum = |[lane, wave]: [Value; 2]| (self.is_key)(function[lane].op) && is_waves(wave);
        (self.is_key)(op) || op == Op::Alu(Alu::Add) && (is_sum([a, b]) || is_sum([b, a]))
    }

    /// Whether `value` is a loop's variable that starts as a key and steps by whole waves.
    fn strides(self, function: &Function, value: Value) -> bool {
        let Inst { op, args: [first, next, ..], .. } = function[value];
        matches!(op, Op::LoopPhi(_))
            && self.differs(function, first)
            && self.steps(function, next, value, DEPTH)
    }

    fn steps(self, function: &Function, value: Value, from: Value, depth: u32) -> bool {
        let inner = |value| depth > 0 && self.steps(function, value, from, depth - 1);
        let by_waves = |(base, step): (Value, u64)| step.is_multiple_of(self.lanes.into()) && inner(base);
        value == from
            || function.choice(value).is_some_and(|[_, yes, no]| inner(yes) && inner(no))
            || with_constant(function, value, Alu::Add).is_some_and(by_waves)
    }
}

/// The least and the most that a `U32` can be.
fn bounds(function: &Function, value: Value, depth: u32) -> [u64; 2] {
    let inner = |operand| bounds(function, operand, depth - 1);
    let followed = match function.operands(value, Alu::Add) {
        _ if depth == 0 => None,
        Some([a, b, ..]) => {
            let (a, b) = (inner(a), inner(b));
            Some([a[0] + b[0], a[1] + b[1]])
        }
        None => scaling(function, value).map(|(first, factor)| inner(first).map(|bound| bound * factor)),
    };
    let known = function.info(value).known;
    followed.filter(|&[_, most]| most < 1 << 32).unwrap_or([known.ones, known.max()].map(u64::from))
}
