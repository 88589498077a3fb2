//! Finds where a shader may rely on the lanes of a wave running in step.
//!
//! The guest needs no barrier between lanes of one wave: an instruction finishes for all of them
//! before the next starts. So any two accesses to shared memory that conflict, and have no barrier
//! between them, may be lanes talking to each other. In other memory a fence or a coherent access
//! shows that intent.

use super::Live;
use super::footprint::Footprint;
use crate::ir::{Function, ImageOp, Op, Space, Value};

/// What has happened since the lanes last waited for each other.
#[derive(Clone, Copy, Default)]
struct Unordered {
    shared_read: Footprint,
    shared_write: Footprint,
    write: bool,
    fence: bool,
}

impl Unordered {
    fn or(self, other: Self) -> Self {
        Self {
            shared_read: self.shared_read.or(other.shared_read),
            shared_write: self.shared_write.or(other.shared_write),
            write: self.write | other.write,
            fence: self.fence | other.fence,
        }
    }

    /// What one instruction adds.
    fn of(function: &Function, value: Value) -> Self {
        let (op, address) = (function[value].op, function[value].args[1]);
        let space = match op {
            Op::Load(access) | Op::Store(access) => Some(access.space),
            Op::Atomic(space, _) => Some(space),
            _ => None,
        };
        let writes = matches!(op, Op::Store(_) | Op::Atomic(..))
            || matches!(op, Op::Image(image) if image.kind.writes());
        let shared = match op {
            _ if space != Some(Space::Shared) => Footprint::default(),
            Op::Load(access) | Op::Store(access) => Footprint::of(function, address, access.bytes.into()),
            _ => Footprint::of(function, address, function[value].kind.bits() / 8),
        };
        Self {
            shared_read: if writes { Footprint::default() } else { shared },
            shared_write: if writes { shared } else { Footprint::default() },
            write: writes && !matches!(space, Some(Space::Shared | Space::Private(_) | Space::Device)),
            fence: op == Op::Fence,
        }
    }
}

/// The accesses that the lanes must wait for each other before, in order, each with whether it is
/// to shared memory.
pub(super) fn meeting_points(function: &Function, live: &Live) -> Vec<(Value, bool)> {
    let is_relevant =
        |&value: &Value| !function[value].op.is_repeatable() || matches!(function[value].op, Op::Image(_));
    let relevant: Vec<Value> = live.iter().filter(is_relevant).collect();
    let (mut now, mut others, mut points) = (Unordered::default(), Vec::new(), Vec::new());
    for &value in &relevant {
        let (op, own) = (function[value].op, Unordered::of(function, value));
        let coherent = match op {
            Op::Load(access) if matches!(access.space, Space::Guest | Space::Direct(_)) => {
                Some(access.coherent)
            }
            Op::Image(image) => Some(image.kind == ImageOp::Read { coherent: true }),
            _ => own.write.then_some(false),
        };
        if own.shared_write.meets(now.shared_read)
            || own.shared_read.or(own.shared_write).meets(now.shared_write)
        {
            points.push((value, true));
            (now.shared_read, now.shared_write) = Default::default();
        } else if coherent.is_some_and(|coherent| now.write && (coherent || now.fence)) {
            points.push((value, false));
            (now.write, now.fence) = (false, false);
        }
        now = match op {
            Op::Barrier => Unordered::default(),
            Op::If => {
                others.push(now);
                now
            }
            Op::Else => others.last_mut().map_or(now, |other| std::mem::replace(other, now)),
            Op::EndIf => others.pop().map_or(now, |other| now.or(other)),
            // Any part of the body may have come just before its start.
            Op::Loop => {
                let body = &relevant[relevant.partition_point(|&other| other <= value)..];
                let body = body.iter().copied().take_while(|&other| other < function[value].args[0]);
                body.fold(now, |all, value| all.or(Unordered::of(function, value)))
            }
            _ => now.or(own),
        };
    }
    points
}
