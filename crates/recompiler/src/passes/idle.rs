//! Whether the lanes that a wave starts without stay out of its results.

use super::Live;
use crate::ir::{Alu, Function, Op, Value};

/// Whether no idle lane votes or writes memory. `busy` lanes, if that is known, come first.
pub(super) fn stay_idle(function: &Function, live: &Live, busy: Option<u32>) -> bool {
    let values = || live.iter();
    let observed = |value: &Value| match function[*value].op {
        Op::Any | Op::Ballot(_) | Op::Store(_) | Op::Atomic(..) => true,
        Op::Image(image) => image.kind.writes(),
        _ => false,
    };
    if !values().any(|value| observed(&value)) {
        return true;
    }
    // Whether each value is other than zero in all idle lanes, or in none. A loop's variables are
    // taken to keep their first answer until one is seen not to.
    let mut answers: Vec<Option<bool>> = vec![None; function.len()];
    let mut changing = vec![false; function.len()];
    for _ in 0..16 {
        for value in values() {
            answers[value.index()] =
                answer(function, value, &answers, busy).filter(|_| !changing[value.index()]);
        }
        let mut settled = true;
        for phi in values().filter(|&value| matches!(function[value].op, Op::LoopPhi(_))) {
            if answers[phi.index()].is_some()
                && answers[phi.index()] != answers[function[phi].args[1].index()]
            {
                (changing[phi.index()], settled) = (true, false);
            }
        }
        if settled {
            return values()
                .filter(observed)
                .all(|value| answers[function[value].args[0].index()] == Some(false));
        }
    }
    false
}

fn answer(function: &Function, value: Value, answers: &[Option<bool>], busy: Option<u32>) -> Option<bool> {
    let inst = &function[value];
    let [a, b, c, _] = inst.args.map(|arg| answers[arg.index()]);
    let is_lane = |at: usize| function[inst.args[at]].op == Op::LaneIndex;
    let below = |at: usize, slack: u32| Some(function.constant(inst.args[at])? < u64::from(busy? + slack));
    let logical = inst.kind == crate::ir::Type::Bool;
    match inst.op {
        Op::Constant(bits) => Some(bits != 0),
        Op::Started => Some(false),
        Op::LoopPhi(_) | Op::QuadAny => a,
        Op::LaneBit => {
            let high = if inst.args[1].is_some() { function.constant(inst.args[1])? } else { 0 };
            ((high << 32 | function.constant(inst.args[0])?) >> busy? == 0).then_some(false)
        }
        Op::Alu(Alu::Less) if is_lane(0) => below(1, 1)?.then_some(false),
        Op::Alu(Alu::Less) if is_lane(1) => below(0, 0)?.then_some(true),
        Op::Alu(Alu::Equal) if is_lane(0) => below(1, 0)?.then_some(false),
        Op::Alu(Alu::And) if a == Some(false) || b == Some(false) => Some(false),
        Op::Alu(Alu::Or) if a == Some(true) || b == Some(true) => Some(true),
        Op::Alu(Alu::Not) if logical => Some(!a?),
        Op::Alu(Alu::And) if logical => Some(a? & b?),
        Op::Alu(Alu::Or) => Some(a? | b?),
        Op::Alu(Alu::Xor) if logical => Some(a? ^ b?),
        Op::Alu(Alu::Equal) if function.constant(inst.args[1]).is_some() && a == Some(false) => {
            b.map(|nonzero| !nonzero)
        }
        Op::Alu(Alu::Select) | Op::Phi => match a {
            Some(true) => b,
            Some(false) => c,
            None => b.filter(|_| b == c),
        },
        _ => None,
    }
}
