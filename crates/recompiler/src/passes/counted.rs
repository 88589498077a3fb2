//! Finds the loops that are sure to end soon, and so need no watchdog.

use rustc_hash::FxHashMap;

use super::Live;
use crate::ir::{Alu, Function, Inst, Op, Type, Value};
use crate::plan::Planner;

/// The most turns that a loop's counter is followed through.
const MAX_FOLLOWED: u32 = 1024;

/// A translation is specialised on a count's being no more than one of these.
const SMALL_COUNTS: [u32; 2] = [127, MAX_FOLLOWED - 1];

/// The loops, in order, that are not proved to take at most `budget` turns between them.
pub(crate) fn open_ended_loops(
    function: &Function,
    live: &Live,
    mut budget: u32,
    planner: &mut Planner<'_>,
) -> Vec<Value> {
    let mut spend =
        |turns: Option<u32>| turns.and_then(|turns| budget.checked_sub(turns)).map(|left| budget = left);
    let loops = total_turns(function, live, |word, limits| planner.confine(word, limits)).into_iter();
    loops.filter_map(|(start, turns)| spend(turns).is_none().then_some(start)).collect()
}

/// Each loop in order, with the most turns that it takes in a run of the shader, if that is known.
/// `most` may tell the first of some limits that a word of the parameter block never exceeds.
pub(super) fn total_turns(
    function: &Function,
    live: &Live,
    mut most: impl FnMut(u32, [u32; 2]) -> Option<u32>,
) -> Vec<(Value, Option<u32>)> {
    let (mut markers, mut bounds) = (smallvec::SmallVec::<[Value; 16]>::new(), FxHashMap::default());
    for value in live.iter() {
        let found = match function[value].op {
            Op::Alu(
                compare @ (Alu::Equal | Alu::Less | Alu::SignedLess | Alu::FloatLess | Alu::FloatLessEqual),
            ) if !markers.is_empty() => Counter::find(function, value, compare),
            Op::Loop | Op::EndLoop => {
                markers.push(value);
                None
            }
            _ => None,
        };
        let Some(counter) = found else { continue };
        let Some(turns) = counter.turns(function, &mut most) else { continue };
        bounds.entry(counter.start).and_modify(|least: &mut u32| *least = turns.min(*least)).or_insert(turns);
    }
    let (mut around, mut found) = (Vec::<Option<u32>>::new(), Vec::new());
    for value in markers {
        match function[value].op {
            Op::Loop => {
                let own = function.rolled_turns(value).or(bounds.get(&value).copied());
                let entries = around.last().copied().unwrap_or(Some(1));
                let turns = entries.zip(own).and_then(|(entries, own)| entries.checked_mul(own));
                around.push(turns);
                found.push((value, turns));
            }
            _ => _ = around.pop(),
        }
    }
    found
}

/// A variable of a loop that takes the same step in each turn, and is compared to end the loop.
struct Counter {
    start: Value,
    first: Value,
    step: Step,
    /// What is done to it before it is compared.
    ahead: Step,
    compare: Alu,
    /// Which operand of the comparison it is, and the other one.
    side: usize,
    end: Value,
    /// What the comparison yields while the loop goes on.
    goes_on: bool,
}

impl Counter {
    fn find(function: &Function, test: Value, compare: Alu) -> Option<Self> {
        let operand = |at: usize| uncast(function, function[test].args[at]);
        let side = usize::from(matches!(function[operand(0)].op, Op::Constant(_) | Op::Parameter(_)));
        let (counter, ahead) = stepped(function, operand(side)).unwrap_or((operand(side), (Alu::Add, 0)));
        let Inst { op: Op::LoopPhi(_), kind: Type::U32 | Type::F32, args: [first, next, ..] } =
            function[counter]
        else {
            return None;
        };
        let start = function.info(counter).parent;
        let again = [(function[function[start].args[0]].args[0], true)];
        let goes_on = function.decide(test, &again)?;
        let chosen = |&value: &Value| {
            let [condition, yes, no] = function.choice(value)?;
            Some(uncast(function, if function.decide(condition, &again)? { yes } else { no }))
        };
        let next = std::iter::successors(Some(uncast(function, next)), chosen).take(8).last()?;
        let (_, step) = stepped(function, next).filter(|&(from, _)| from == counter)?;
        Some(Self { start, first, step, ahead, compare, side, end: operand(1 - side), goes_on })
    }

    /// Whether the loop goes on only below its end, so that a lower end can only shorten it.
    fn rises(&self) -> bool {
        self.compare != Alu::Equal && self.goes_on == (self.side == 0)
    }

    /// The loop's most turns, if its end is a constant or a parameter. `most` is as for [`total_turns`].
    fn turns(&self, function: &Function, most: impl FnOnce(u32, [u32; 2]) -> Option<u32>) -> Option<u32> {
        let Self { step, ahead, .. } = *self;
        let end = |limits| match function[self.end].op {
            Op::Constant(end) => Some(end),
            Op::Parameter(word) if self.rises() => most(word, limits).map(u64::from),
            _ => None,
        };
        if !self.compare.is_comparison() {
            let is_plain = self.rises() && step.0 == Alu::FloatAdd && (ahead.1 == 0 || ahead == step);
            let first = function.constant(self.first).filter(|_| is_plain)?;
            let end = end(SMALL_COUNTS.map(|count| (count as f32).to_bits()))?;
            return float_turns([first, step.1, end].map(|bits| f32::from_bits(bits as u32)));
        }
        let highest = function.info(self.first).known.max().into();
        let cannot_wrap = |terms: &[u64]| terms.iter().all(|&term| term < 1 << 29);
        match (function.constant(self.first), step.0, ahead.0) {
            (_, Alu::FloatAdd, _) | (.., Alu::FloatAdd) => None,
            (Some(first), ..) => self.follow(first, end(SMALL_COUNTS)?),
            // Whatever is shifted for long enough becomes zero.
            (_, Alu::Shl | Alu::Shr, _) if step.1 != 0 => {
                Some(u32::BITS + self.follow(0, end(SMALL_COUNTS)?)?)
            }
            // Wherever a lane starts, it is done no later than from zero.
            (_, Alu::Add, Alu::Add) if self.rises() && cannot_wrap(&[highest, step.1, ahead.1]) => {
                self.follow(0, end(SMALL_COUNTS).filter(|&end| cannot_wrap(&[end]))?)
            }
            _ => None,
        }
    }

    /// The turns that an integer takes from `first`.
    fn follow(&self, first: u64, end: u64) -> Option<u32> {
        let apply = |(op, by): Step, value: u64| op.evaluate(Type::U32, [value, by, 0]);
        let ends = |value: u64| {
            let mut operands = [end, end, 0];
            operands[self.side] = apply(self.ahead, value).unwrap_or(value);
            self.compare.evaluate(Type::U32, operands) == Some((!self.goes_on).into())
        };
        let values = std::iter::successors(Some(first), |&value| apply(self.step, value));
        Some(values.take(MAX_FOLLOWED as usize).position(ends)? as u32 + 1)
    }
}

/// The most turns of a float that rises to its end, however the host rounds.
fn float_turns([first, step, end]: [f32; 3]) -> Option<u32> {
    // A sum is then off by less than a hundredth of the step.
    let is_coarse = step.is_normal() && [first, end].iter().all(|value| value.abs() < step * 65536.0);
    let steps = (end - first) / step;
    (is_coarse && steps <= MAX_FOLLOWED as f32).then(|| (steps * 1.01) as u32 + 3)
}

fn uncast(function: &Function, value: Value) -> Value {
    function.operands(value, Alu::Bitcast).map_or(value, |operands| operands[0])
}

/// An operation, and its second operand.
type Step = (Alu, u64);

/// What `value` is one step on from.
fn stepped(function: &Function, value: Value) -> Option<(Value, Step)> {
    let Inst {
        op: Op::Alu(op @ (Alu::Add | Alu::Shl | Alu::Shr | Alu::FloatAdd)), args: [from, by, ..], ..
    } = function[value]
    else {
        return None;
    };
    Some((uncast(function, from), (op, function.constant(by)?)))
}
