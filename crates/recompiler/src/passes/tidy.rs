//! Builds a function again for as long as that takes something out of a loop.

use super::Live;
use super::rebuild::{Rebuild, is_invariant, repeats};
use crate::Cause;
use crate::ir::{Builder, Function, Op};

/// One variable's being constant can show that another is, so it takes a few rounds.
const MAX_ROUNDS: usize = 4;

/// Returns the function and its live instructions.
pub(crate) fn tidy(mut function: Function) -> Result<(Function, Live), Cause> {
    let mut marks = Live::of(&function, |_| false);
    for _ in 0..MAX_ROUNDS {
        let gains = |value| match function[value].op {
            Op::LoopPhi(_) => is_invariant(&function, value, function.truth(function[value].args[0])),
            Op::Loop => !repeats(&function, value),
            _ => false,
        };
        if !marks.iter().any(gains) {
            break;
        }
        let builder = Builder::new(function.len());
        Rebuild::new(&function, &builder, 1).run(&marks, |_| false, |_| true, |_, _, _| None)?;
        function = builder.finish();
        marks = Live::of(&function, |_| false);
    }
    Ok((function, marks))
}
