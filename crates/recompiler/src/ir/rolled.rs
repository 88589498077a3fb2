//! Loops that stand for copies of their body, because those would take a host too long to compile.

use super::{Builder, Function, Node, Type, Value};

/// The entry of `choices` at `index`, or the last if there is none.
pub fn pick<'b>(index: Node<'b>, choices: &[Node<'b>]) -> Node<'b> {
    let last = choices.len() - 1;
    if let Some(index) = index.constant() {
        return choices[last.min(index as usize)];
    }
    (0..last).rev().fold(choices[last], |rest, at| index.equals(at as u32).select(choices[at], rest))
}

impl Function {
    /// The most turns of the loop that begins at `start`, if it is a rolled one.
    pub fn rolled_turns(&self, start: Value) -> Option<u32> {
        self.constant(self[start].args[1]).map(|turns| turns as u32)
    }
}

impl Builder {
    /// In the innermost loop, what `value` was in the last turn for which `keeps` held, or else zero.
    pub fn kept<'b>(&'b self, keeps: Node<'b>, value: Node<'b>) -> Node<'b> {
        if value.kind() == Type::Void || value.constant() == Some(0) {
            return value;
        }
        let earlier = self.loop_phi(value.like(0), false);
        let now = keeps.select(value, earlier);
        self.carry(earlier, now);
        now
    }

    /// Builds `body` once, in a loop over `rows`, and returns the integers that it makes of each.
    pub fn in_turns<'b, const N: usize, E>(
        &'b self,
        rows: &[[Node<'b>; N]],
        body: impl FnOnce([Node<'b>; N]) -> Result<[Node<'b>; 4], E>,
    ) -> Result<Vec<[Node<'b>; 4]>, E> {
        if let [row] = rows {
            return Ok(vec![body(*row)?]);
        }
        let count = rows.len() as u32;
        self.begin_rolled_loop(count);
        let turn = self.loop_phi(self.word(0), true);
        let column = |at: usize| pick(turn, &rows.iter().map(|row| row[at]).collect::<Vec<_>>());
        let made = body(std::array::from_fn(column))?;
        let earlier = (0..count - 1).map(|row| made.map(|value| self.kept(turn.equals(row), value)));
        let results = earlier.chain([made]).collect();
        self.carry(turn, turn + 1);
        self.end_loop((turn + 1).less(count));
        Ok(results)
    }
}
