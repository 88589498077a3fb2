//! Finds the branches that skip a little code when no lane of a whole wave wants it. The vote costs more than that code.

use super::Live;
use crate::ir::{Function, Inst, Op, Space, Value};

/// The most instructions in such a branch.
const LONGEST: usize = 24;

/// Those branches, in order. Each may be entered whatever the vote.
pub(super) fn short_skips(function: &Function, live: &Live) -> Vec<Value> {
    let mut found = Vec::new();
    for (at, value) in live.iter().enumerate() {
        match function[value] {
            Inst { op: Op::If, .. } if is_short_skip(function, value, &live.values[at + 1..]) => {
                found.push(value)
            }
            Inst { op: Op::Phi, args: [.., branch], .. } => {
                found.binary_search(&branch).into_iter().for_each(|place| _ = found.remove(place));
            }
            _ => {}
        }
    }
    found
}

/// Whether `branch`, which `rest` follows, is on a vote, and does nothing in a lane that voted no.
fn is_short_skip(function: &Function, branch: Value, rest: &[Value]) -> bool {
    let [vote, second, end, _] = function[branch].args;
    let Inst { op: Op::Any, args: [wanted, ..], .. } = function[vote] else { return false };
    let Some(length) = rest.iter().take(LONGEST).position(|&value| value == second) else { return false };
    let is_off = |condition| function.decide(condition, &[(wanted, false)]) == Some(false);
    let is_harmless = |&value: &Value| match function[value] {
        Inst { op: Op::Store(_), args: [bytes, ..], .. } => function
            .choice(bytes)
            .is_some_and(|[condition, _, no]| function.constant(no) == Some(0) && is_off(condition)),
        Inst { op: Op::Atomic(..), args: [condition, ..], .. } => is_off(condition),
        Inst { op: Op::Load(access), .. } => access.space == Space::Shared,
        Inst { op, .. } => op.is_leaf() || matches!(op, Op::Alu(_) | Op::Vector | Op::Component(_)),
    };
    rest[length + 1] == end && rest[..length].iter().all(is_harmless)
}
