//! Builds a long piece of code once, in a loop over the slots, rather than once for each slot.

use super::rebuild::Rebuild;
use crate::ir::{Access, Node, Op, Space, Type, Value};

/// Whether `value` is an access whose copies would cost a host more to compile than a loop costs to
/// run. None inside another loop is: time counts for more there, and lavapipe limits the turns of all
/// loops together.
pub(super) fn is_worth_a_loop(rebuild: &Rebuild<'_>, value: Value) -> bool {
    let fewest_slots = match rebuild.old[value].op {
        Op::Load(Access { space, .. }) | Op::Store(Access { space, .. }) | Op::Atomic(space, _) => {
            match space {
                Space::Guest => 4,
                Space::Private(_) => return false,
                _ => 16,
            }
        }
        _ => return false,
    };
    rebuild.slots >= fewest_slots && !rebuild.old.info(value).uniform && !rebuild.is_in_loop()
}

/// What `build` makes of the operands of `value` in each slot.
pub(super) fn in_turns<'b>(
    rebuild: &Rebuild<'b>,
    value: Value,
    build: impl FnOnce([Node<'b>; 4]) -> Node<'b>,
) -> Vec<Node<'b>> {
    let (b, inst) = (rebuild.b, rebuild.old[value]);
    let count = if inst.kind == Type::Void { 0 } else { rebuild.slots - 1 };
    let zero = if count == 0 { b.none() } else { b.zero(inst.kind) };
    b.begin_loop();
    let turn = b.loop_phi(b.word(0), true);
    let mut results: Vec<_> = (0..count).map(|_| b.loop_phi(zero, false)).collect();
    let operand = |operand: Value| {
        let choose = |rest: Node<'b>, (own, slot): (Node<'b>, u32)| {
            if own == rest { rest } else { turn.equals(slot).select(own, rest) }
        };
        rebuild.each(operand).zip(0..).skip(1).fold(rebuild.get(operand, 0), choose)
    };
    // Each turn moves the results one place toward the first slot.
    results.push(build(inst.args.map(operand)));
    results.windows(2).for_each(|pair| b.carry(pair[0], pair[1]));
    b.carry(turn, turn + 1);
    b.end_loop((turn + 1).less(rebuild.slots as u32));
    results.resize(rebuild.slots, b.none());
    results
}
