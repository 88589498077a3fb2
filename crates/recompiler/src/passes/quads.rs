//! Finds the values that are the same in all four pixels of a quad, which need no exchange.
//!
//! A quad is from one primitive, so its flat inputs are. So is a material's number, and with it the loop in
//! which a shader goes through the descriptors that its lanes want.

use super::Live;
use super::gather::votes_before;
use crate::ir::{Alu, Function, Input, Inst, Interpolation, Op, Space, Value};

/// Each round carries a difference round at least one more loop.
const MAX_ROUNDS: usize = 8;

/// Whether `value` is the mask of the quads that have a pixel, which is all of a wave that is one quad.
pub(super) fn is_whole_quad(function: &Function, value: Value) -> bool {
    function[value].op == Op::QuadAny && function[function[value].args[0]].op == Op::Started
}

/// Whether the end of a loop may depend on which pixels are helpers.
pub(super) fn loops_tell_helpers(function: &Function, live: &Live) -> bool {
    let ends = live.iter().filter(|&value| matches!(function[value].op, Op::EndLoop));
    let causes = Live::behind(function, ends, |value| is_whole_quad(function, value));
    causes.iter().any(|value| matches!(function[value].op, Op::Started | Op::Load(_)))
}

/// Whether some vote needs an exchange, and a quad would be together wherever it must be if its pixels took such votes
/// on their own. `differs` is from [`differences`].
pub(super) fn may_part(function: &Function, live: &Live, differs: &[bool], loads_alike: bool) -> bool {
    let is_open = |value: &Value| {
        let Inst { op, args, .. } = function[*value];
        op == Op::Any && differs.get(args[0].index()) != Some(&false)
    };
    let needs_quad = |value: &Value| match function[*value].op {
        Op::Image(image) => image.kind.needs_quad(),
        Op::QuadAny => !is_whole_quad(function, *value),
        Op::Load(_) => !loads_alike,
        op => matches!(op, Op::QuadSwizzle(_)),
    };
    let needs_wave = |value| matches!(function[value].op, Op::Ballot(_) | Op::ReadFirst | Op::Shuffle);
    live.values.iter().any(is_open)
        && !live.iter().any(needs_wave)
        && votes_before(function, live.iter().filter(needs_quad))
            .is_some_and(|votes| !votes.iter().any(is_open))
}

/// For each value, whether the pixels may differ in it, unless that takes too long to tell. `loads_alike` says
/// that helpers load what the other pixels do.
pub(super) fn differences(function: &Function, live: &Live, loads_alike: bool) -> Option<Vec<bool>> {
    let mut differs = vec![false; function.len()];
    for _ in 0..MAX_ROUNDS {
        for value in live.iter().filter(|&value| !function.info(value).uniform) {
            let Inst { op, args, .. } = function[value];
            let by = |count: usize| args[..count].iter().any(|operand| differs[operand.index()]);
            differs[value.index()] = match op {
                Op::Input(Input::Varying { interpolation, .. }) => {
                    matches!(interpolation, Interpolation::Weighted(_))
                }
                Op::Input(Input::FrontFacing | Input::Layer) | Op::QuadAny => false,
                Op::Alu(Alu::Select) if is_whole_quad(function, args[0]) => differs[args[1].index()],
                Op::Alu(_) | Op::Phi | Op::LoopPhi(_) | Op::Component(_) => by(3),
                Op::Load(access) if loads_alike && !access.coherent => {
                    matches!(access.space, Space::Private(_)) || by(2)
                }
                _ => true,
            };
        }
        let is_behind = |value| {
            let Inst { op, args: [_, next, ..], .. } = function[value];
            op == Op::LoopPhi(false) && differs[next.index()] && !differs[value.index()]
        };
        if !live.iter().any(is_behind) {
            return Some(differs);
        }
    }
    None
}
