//! Finds the values that are the same in all four pixels of a quad, which need no exchange.
//!
//! A quad is from one primitive, so its flat inputs are. So is a material's number, and with it the loop in
//! which a shader goes through the descriptors that its lanes want.

use super::Live;
use crate::ir::{Function, Input, Inst, Interpolation, Op, Space};

/// Each round carries a difference round at least one more loop.
const MAX_ROUNDS: usize = 8;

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
