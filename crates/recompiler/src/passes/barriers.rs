//! Takes barriers out of the branches that some waves skip.
//!
//! The hardware starts no hull wave without work, and its barrier does not wait for a wave that has ended. So
//! compilers leave a barrier in code that an empty wave jumps over. A host workgroup always has all its waves, and
//! Vulkan needs each to reach every barrier. `if (c) { a; barrier; b }` becomes `if (c) a; barrier; if (c) b`.

use super::Live;
use super::rebuild::Rebuild;
use crate::Cause;
use crate::ir::{Builder, Function, Input, Op, Value};

/// Returns the function and its live instructions.
pub(crate) fn unnest_barriers((function, live): (Function, Live)) -> Result<(Function, Live), Cause> {
    let is_nested = |&at: &Value| function[at].op == Op::Barrier && function.info(at).parent.is_some();
    let nested: Vec<_> = function.effects.iter().copied().filter(is_nested).collect();
    let skipped = if nested.is_empty() { Vec::new() } else { skipped(&function, &live, &nested) };
    if skipped.is_empty() {
        return Ok((function, live));
    }
    let builder = Builder::new(2 * function.len());
    let mut rebuild = Rebuild::new(&function, &builder, 1);
    // A phi is computed where its branch ends, and so belongs before the next barrier.
    let place = |&value: &Value| match function[value].op {
        Op::Phi => function[function[value].args[3]].args[2],
        _ => value,
    };
    let mut order = live.values.clone();
    order.sort_by_key(|value| (!function[*value].op.is_leaf(), place(value)));
    let mut done = 0;
    for (barrier, outermost) in skipped.into_iter().map(Some).chain([None]).map(Option::unzip) {
        let end = order.iter().position(|&value| Some(value) == barrier).unwrap_or(order.len());
        rebuild.run(&Live { values: order[done..end].to_vec() }, |_| false, |_| true, |_, _, _| None)?;
        if let Some((barrier, outermost)) = barrier.zip(outermost) {
            rebuild.outside(outermost, barrier, order.split_at(end));
        }
        done = end + 1;
    }
    drop(rebuild);
    let function = builder.finish();
    let live = Live::of(&function, |_| false);
    Ok((function, live))
}

/// Those of the `nested` barriers that a wave may skip, each with the outermost branch that lets it.
///
/// One in a loop stays, since the waves need not take the same turns. So does one that a wave may meet in the
/// other arm.
fn skipped(function: &Function, live: &Live, nested: &[Value]) -> Vec<(Value, Value)> {
    let mut differs = vec![false; function.len()];
    for value in live.iter() {
        differs[value.index()] = match function[value].op {
            Op::Constant(_) | Op::Parameter(_) | Op::Supplied(_) | Op::Input(Input::GroupId(_)) => false,
            Op::Alu(_) | Op::Phi | Op::If => function[value].args.iter().any(|arg| differs[arg.index()]),
            _ => true,
        };
    }
    let is_one_sided = |branch: Value| {
        let [_, middle, end, _] = function[branch].args;
        let has_barrier = |from, to| nested.iter().any(|at| (from..to).contains(at));
        function[branch].op == Op::If && has_barrier(branch, middle) != has_barrier(middle, end)
    };
    let outermost = |&barrier: &Value| {
        let parent = |&value: &Value| Some(function.info(value).parent).filter(|parent| parent.is_some());
        let around: Vec<_> = std::iter::successors(parent(&barrier), parent).collect();
        let last = around.iter().rposition(|branch| differs[branch.index()])?;
        around[..=last].iter().all(|&branch| is_one_sided(branch)).then_some((barrier, around[last]))
    };
    nested.iter().filter_map(outermost).collect()
}
