//! Finds the instructions that a function's effects depend on.

use crate::ir::{Function, Op, Value};

/// The instructions that must run.
pub(crate) struct Live {
    /// In order.
    pub values: Vec<Value>,
}

impl Live {
    /// The operands of an instruction that is `given` are not needed for it.
    pub fn of(function: &Function, given: impl Fn(Value) -> bool) -> Self {
        Self::behind(function, function.effects.iter().copied(), given)
    }

    /// The same for other `roots` than the function's effects.
    pub fn behind(
        function: &Function,
        roots: impl Iterator<Item = Value>,
        given: impl Fn(Value) -> bool,
    ) -> Self {
        let mut marks = vec![false; function.len()];
        let mut values = Vec::with_capacity(function.len());
        values.extend(roots);
        values.iter().chain([&Value::NONE]).for_each(|value: &Value| marks[value.index()] = true);
        let mut next = 0;
        while let Some(&value) = values.get(next) {
            next += 1;
            let inst = &function[value];
            let operands = match inst.op {
                op if op.is_leaf() || given(value) => continue,
                Op::Twin => &inst.args[..1],
                _ => &inst.args[..],
            };
            let mut need = |needed: Value| {
                if !std::mem::replace(&mut marks[needed.index()], true) {
                    values.push(needed);
                }
            };
            operands.iter().copied().for_each(&mut need);
            need(function.info(value).parent);
        }
        values.clear();
        values.extend(
            function.values().zip(&marks[1..]).filter_map(|(value, &marked)| marked.then_some(value)),
        );
        Self { values }
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> + Clone {
        self.values.iter().copied()
    }
}
