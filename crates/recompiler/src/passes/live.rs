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
        marks[Value::NONE.index()] = true;
        values.extend(roots.filter(|root| !std::mem::replace(&mut marks[root.index()], true)));
        let mut next = 0;
        while let Some(&value) = values.get(next) {
            next += 1;
            let inst = &function[value];
            let [a, b, c, d] = inst.args;
            if inst.op.is_leaf() || given(value) {
                continue;
            }
            let mut need = |needed: Value| {
                if !std::mem::replace(&mut marks[needed.index()], true) {
                    values.push(needed);
                }
            };
            need(a);
            need(function.info(value).parent);
            if !matches!(inst.op, Op::Twin) {
                need(b);
                if c.is_some() || d.is_some() {
                    need(c);
                    need(d);
                }
            }
        }
        values.push(Value::NONE);
        let mut count = 0;
        for (value, &is_marked) in function.values().zip(&marks[1..]) {
            values[count] = value;
            count += usize::from(is_marked);
        }
        values.truncate(count);
        Self { values }
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> + Clone {
        self.values.iter().copied()
    }
}
