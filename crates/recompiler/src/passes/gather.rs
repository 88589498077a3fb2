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
    let mut votes = votes_before(function, points.iter().map(|&(point, _)| point))?;
    if votes.is_empty() {
        return Some(votes);
    }
    // A vote that decides whether a loop goes on cannot always pass. And a lane that is taken where it
    // has no work must find nothing there that runs without it: no loop, and no scalar load.
    let mut swayed = vec![false; function.len()];
    votes.iter().for_each(|vote| swayed[vote.index()] = true);
    votes.sort_unstable();
    let first = live.values.partition_point(|&it| it < votes[0]);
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
    Some(votes)
}

/// The votes that decide whether `points` are reached, if nothing else does that a workgroup may differ in.
pub(super) fn votes_before(function: &Function, points: impl Iterator<Item = Value>) -> Option<Vec<Value>> {
    let parent = |value: Value| Some(function.info(value).parent).filter(|parent| parent.is_some());
    let mut pending: smallvec::SmallVec<[Value; 64]> = points.filter_map(parent).collect();
    let (mut seen, mut votes) =
        (vec![false; if pending.is_empty() { 0 } else { function.len() }], Vec::new());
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
    Some(votes)
}
