//! Lets the whole workgroup wait where only a wave must, so that a shader can still run per lane.
//!
//! That needs every invocation to get there. It does if the branches around the place depend on
//! nothing but values of the whole workgroup, and on votes that only skip code: those can pass.

use super::Live;
use crate::ir::{Function, Input, Op, Value};

/// The votes, in order, that must always pass for all invocations to reach all of `points`, if any do.
pub(super) fn votes_to_pass(
    function: &Function,
    live: &Live,
    points: &[(Value, bool)],
) -> Option<Vec<Value>> {
    if points.is_empty() {
        return Some(Vec::new());
    }
    let parent = |value: Value| Some(function.info(value).parent).filter(|parent| parent.is_some());
    let (mut seen, mut votes) = (vec![false; function.len()], Vec::new());
    let mut pending = Vec::with_capacity(64);
    pending.extend(points.iter().filter_map(|&(point, _)| parent(point)));
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        match inst.op {
            Op::Constant(_)
            | Op::Register(_)
            | Op::ProgramAddress
            | Op::Supplied(_)
            | Op::Input(Input::GroupId(_)) => {}
            Op::None | Op::Else | Op::EndIf => {}
            _ if function.info(value).planned || std::mem::replace(&mut seen[value.index()], true) => {}
            Op::Any => votes.push(value),
            Op::Alu(_) | Op::Phi | Op::LoopPhi(_) | Op::If | Op::Loop | Op::EndLoop => {
                pending.extend(inst.args.into_iter().chain(parent(value)));
            }
            _ => return None,
        }
    }
    // A vote that decides whether a loop goes on cannot always pass. And a lane that is taken where it
    // has no work must find nothing there that runs without it: no loop, and no scalar load.
    let mut swayed = vec![false; function.len()];
    votes.iter().for_each(|vote| swayed[vote.index()] = true);
    let first =
        votes.iter().min().map_or(live.values.len(), |&vote| live.values.partition_point(|&it| it < vote));
    for value in live.iter().skip(first) {
        let (inst, info) = (&function[value], function.info(value));
        let inside = swayed[info.parent.index()];
        let follows = match inst.op {
            Op::If => inside || swayed[inst.args[0].index()],
            Op::Alu(_) | Op::Phi | Op::EndLoop => {
                info.uniform && inst.args.iter().any(|arg| swayed[arg.index()])
            }
            _ => false,
        };
        swayed[value.index()] |= follows;
        let runs_alone = match inst.op {
            Op::Loop => true,
            Op::Load(access) => info.uniform && access.space != crate::ir::Space::Shared,
            _ => false,
        };
        if inside && runs_alone || follows && inst.op == Op::EndLoop {
            return None;
        }
    }
    votes.sort_unstable();
    Some(votes)
}
