//! Finds where a shader may rely on the lanes of a wave running in step.
//!
//! The guest needs no barrier between lanes of one wave: an instruction finishes for all of them
//! before the next starts. So any two accesses to shared memory that conflict, and have no barrier
//! between them, may be lanes talking to each other. In other memory a fence or a coherent access
//! shows that intent.

use super::Live;
use super::touches::{Keys, Kind, Touch, Touches};
use crate::ir::{Function, ImageOp, Inst, Op, Space, Type, Value};

/// What has happened since the lanes last waited for each other.
#[derive(Clone, Default)]
struct Unordered {
    shared: Touches,
    write: bool,
    fence: bool,
}

impl Unordered {
    fn extend(&mut self, other: &Self) {
        self.shared.extend(&other.shared);
        self.write |= other.write;
        self.fence |= other.fence;
    }
}

/// An instruction that bears on the order of accesses.
struct Step {
    value: Value,
    /// What it does to shared memory.
    touch: Option<Touch>,
    /// It writes memory that other waves can see.
    write: bool,
}

/// Follows the paths through a stretch of steps.
#[derive(Default)]
struct Walk {
    now: Unordered,
    /// For each open branch, the state of its other arm.
    others: Vec<Unordered>,
}

impl Walk {
    fn take(&mut self, op: Op, step: &Step) {
        let Self { now, others } = self;
        match op {
            Op::Barrier => *now = Unordered::default(),
            Op::If => others.push(now.clone()),
            Op::Else => others.last_mut().into_iter().for_each(|other| std::mem::swap(other, now)),
            Op::EndIf => others.pop().into_iter().for_each(|other| now.extend(&other)),
            _ => {
                step.touch.iter().for_each(|&touch| now.shared.add(touch));
                now.write |= step.write;
                now.fence |= op == Op::Fence;
            }
        }
    }
}

/// The accesses that the lanes must wait for each other before, in order, each with whether it is
/// to shared memory.
pub(super) fn meeting_points(function: &Function, live: &Live, keys: Keys<'_>) -> Vec<(Value, bool)> {
    let steps = steps(function, live, keys);
    let (mut walk, mut points) = (Walk::default(), Vec::new());
    if steps.iter().all(|step| step.touch.is_none() && !step.write) {
        return points;
    }
    for (at, step) in steps.iter().enumerate() {
        let (Inst { op, args, .. }, now) = (function[step.value], &mut walk.now);
        let coherent = match op {
            Op::Load(access) if matches!(access.space, Space::Guest | Space::Direct(_)) => {
                Some(access.coherent)
            }
            Op::Image(image) => Some(image.kind == ImageOp::Read { coherent: true }),
            _ => step.write.then_some(false),
        };
        if step.touch.as_ref().is_some_and(|touch| now.shared.conflict_with(touch)) {
            points.push((step.value, true));
            now.shared = Touches::default();
        } else if coherent.is_some_and(|coherent| now.write && (coherent || now.fence)) {
            points.push((step.value, false));
            (now.write, now.fence) = (false, false);
        } else if op == Op::Loop {
            // What a turn leaves unordered comes just before the next.
            let mut turn = Walk::default();
            let body = steps[at..].iter().take_while(|step| step.value < args[0]);
            body.for_each(|step| turn.take(function[step.value].op, step));
            now.extend(&turn.now);
        }
        walk.take(op, step);
    }
    points
}

/// Whether one of `points` lies deeper in loops than any loop that a vote ends. Meeting then counts for more than
/// what lanes lose by waiting for each other's turns.
pub(super) fn meets_most(function: &Function, live: &Live, points: &[(Value, bool)]) -> bool {
    let depth = |value: Value| {
        let around = std::iter::successors(Some(value), |&it| it.is_some().then(|| function.info(it).parent));
        around.filter(|&it| matches!(function[it].op, Op::Loop)).count()
    };
    let deepest = points.iter().map(|&(point, _)| depth(point)).max().unwrap_or(0);
    let parts = |value: Value| match function[value] {
        Inst { op: Op::EndLoop, args: [again, ..], .. } => {
            is_voted(function, again, 3) && depth(value) >= deepest
        }
        _ => false,
    };
    deepest > 0 && !live.iter().any(parts)
}

/// Whether a vote is among the conditions that `condition` is made of, as far as `depth` operations show.
fn is_voted(function: &Function, condition: Value, depth: u32) -> bool {
    let Inst { op, kind, args } = function[condition];
    let is_logic = depth > 0 && kind == Type::Bool && matches!(op, Op::Alu(_) | Op::Phi);
    op == Op::Any || is_logic && args[..3].iter().any(|&part| is_voted(function, part, depth - 1))
}

fn steps(function: &Function, live: &Live, keys: Keys<'_>) -> Vec<Step> {
    let is_shared_atomic = |&value: &Value| matches!(function[value].op, Op::Atomic(Space::Shared, _));
    let mut used = Vec::new();
    if function.effects.iter().any(is_shared_atomic) {
        used.extend(live.iter().flat_map(|user| function[user].args).filter(is_shared_atomic));
        used.sort_unstable();
    }
    let step = |value: Value| {
        let Inst { op, kind, args } = function[value];
        let (space, kind, bytes) = match op {
            Op::Load(access) => (access.space, Kind::Read, access.bytes.into()),
            Op::Store(access) => (access.space, Kind::Write, access.bytes.into()),
            Op::Atomic(space, _) if used.binary_search(&value).is_ok() => {
                (space, Kind::Write, kind.bits() / 8)
            }
            Op::Atomic(space, operation) => (space, Kind::of_blind(operation, kind), kind.bits() / 8),
            Op::Image(image) => return Some(Step { value, touch: None, write: image.kind.writes() }),
            Op::Barrier | Op::Fence | Op::If | Op::Else | Op::EndIf | Op::Loop => {
                return Some(Step { value, touch: None, write: false });
            }
            _ => return None,
        };
        let touch = (space == Space::Shared).then(|| Touch::new(function, kind, args[1], bytes, keys));
        let write = kind != Kind::Read && matches!(space, Space::Guest | Space::Direct(_));
        Some(Step { value, touch, write })
    };
    let mut steps = Vec::with_capacity(32);
    live.iter()
        .filter(|&value| !matches!(function[value].op, Op::Alu(_) | Op::Constant(_)))
        .for_each(|value| step(value).into_iter().for_each(|step| steps.push(step)));
    steps
}
