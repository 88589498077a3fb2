//! Finds the instructions that a function's effects depend on.

use crate::ir::{Function, Op, Value};

/// Marks every instruction that must run. The operands of one that is `given` are not needed for it.
pub(crate) fn live(function: &Function, given: impl Fn(Value) -> bool) -> Vec<bool> {
    let mut live = vec![false; function.len()];
    let mut pending: Vec<Value> =
        function.values().filter(|&value| function[value].op.has_effect()).collect();
    pending.iter().for_each(|value| live[value.index()] = true);
    live[Value::NONE.index()] = true;
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        let operands = match inst.op {
            _ if given(value) => continue,
            Op::Twin => &inst.args[..1],
            _ => &inst.args[..],
        };
        for &needed in operands.iter().chain([&function.info(value).parent]) {
            if !std::mem::replace(&mut live[needed.index()], true) {
                pending.push(needed);
            }
        }
    }
    live
}
