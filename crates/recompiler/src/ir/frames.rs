//! The branches and loops that are open while a function is built, and what their conditions imply.

use super::core::Core;
use super::function::Info;
use super::{Alu, Inst, Known, Op, Type, Value};

/// How many choices [`Core::given`] looks through.
const MAX_PEELED: usize = 8;

/// How many of its answers are remembered.
const REMEMBERED: usize = 16;

pub(super) struct Frames {
    innermost: Frame,
    outer: Vec<Frame>,
    /// The conditions that have a fact, oldest first.
    facts: Vec<Value>,
    /// The words that a fact bounds, with what was known of each before, if such bounds are kept.
    pub bounded: Option<Vec<(Value, Known)>>,
    /// Recent answers under the present facts, by a hash of their questions.
    decided: [Option<(Question, Option<bool>)>; REMEMBERED],
}

/// A condition, a premise, and whether that holds.
type Question = (Value, Value, bool);

#[derive(Clone, Copy, Default)]
struct Frame {
    /// The `If` or the `Loop`.
    parent: Value,
    /// The `If` or the `Else`.
    arm: Value,
    /// How many facts there were, and how many bounded words before the arm.
    facts: usize,
    bounded: usize,
}

impl Frames {
    pub fn new() -> Self {
        let (outer, facts) = (Vec::with_capacity(16), Vec::with_capacity(32));
        Self { innermost: Frame::default(), outer, facts, bounded: None, decided: [None; REMEMBERED] }
    }

    pub fn parent(&self) -> Value {
        self.innermost.parent
    }

    fn open(&mut self, parent: Value, arm: Value) {
        let bounded = self.bounded.as_ref().map_or(0, Vec::len);
        let frame = Frame { parent, arm, facts: self.facts.len(), bounded };
        self.outer.push(std::mem::replace(&mut self.innermost, frame));
    }

    fn close(&mut self) -> Frame {
        std::mem::replace(&mut self.innermost, self.outer.pop().expect("a branch or a loop is open"))
    }
}

impl Core {
    /// Records what follows from `condition` being `holds`, until the arm ends.
    fn assume(&mut self, condition: Value, holds: bool) {
        let mut next = self.frames.facts.len();
        self.note(condition, holds);
        while let Some(&value) = self.frames.facts.get(next) {
            next += 1;
            let holds = self.function.truth(value) == Some(true);
            let &Inst { ref op, args: [a, b, c, _], .. } = &self.function[value];
            let is_opposite = |arm| self.function.truth(arm) == Some(!holds);
            let [first, second] = match (op, holds) {
                (Op::Alu(Alu::Not), _) => [(a, !holds); 2],
                (Op::Alu(Alu::And), true) | (Op::Alu(Alu::Or), false) => [(a, holds), (b, holds)],
                (Op::Alu(Alu::Select) | Op::Phi, _) if is_opposite(c) => [(a, true), (b, holds)],
                (Op::Alu(Alu::Select) | Op::Phi, _) if is_opposite(b) => [(a, false), (c, holds)],
                (Op::Alu(Alu::Less), _) => {
                    if holds {
                        self.bound(a, b, 1)
                    } else {
                        self.bound(b, a, 0)
                    };
                    continue;
                }
                _ => continue,
            };
            self.note(second.0, second.1);
            self.note(first.0, first.1);
        }
    }

    /// Records that `value` is at most `end` less `gap`, until the arm ends.
    fn bound(&mut self, value: Value, end: Value, gap: u32) {
        let (most, Inst { op, kind, .. }) = (self.function.info(end).known.max(), self.function[value]);
        if let Some(bounded) = &mut self.frames.bounded
            && kind == Type::U32
            && !matches!(op, Op::Constant(_))
        {
            let known = &mut self.function.info_mut(value).known;
            bounded.push((value, *known));
            known.zeros |= Known::at_most(most.saturating_sub(gap)).zeros & !known.ones;
        }
    }

    #[inline]
    fn note(&mut self, condition: Value, holds: bool) {
        let info = self.function.info_mut(condition);
        if !info.fact().is_some() {
            info.marks |= Value::of_truth(holds).0 as u8;
            self.frames.facts.push(condition);
        }
    }

    pub fn marker(&mut self, op: Op, argument: Value) -> Value {
        let args = [argument, Value::NONE, Value::NONE, Value::NONE];
        let info = Info { uniform: self.function.info(argument).uniform, ..Info::default() };
        self.push(Inst { op, kind: Type::Void, args }, info)
    }

    pub fn open_arm(&mut self, branch: Value, arm: Value) {
        self.frames.open(branch, arm);
        self.assume(self.function[branch].args[0], arm == branch);
    }

    /// Ends an arm with `marker`, which becomes operand `place` of its `If`. Returns both.
    pub fn close_arm(&mut self, marker: Op, place: usize) -> (Value, Value) {
        let frame = self.frames.close();
        let mut at = frame.arm.index() + 1;
        while let Some((inst, info)) = self.function.entries.get_mut(at) {
            // A leaf belongs to no arm, and those of an inner branch are closed already.
            info.marks |= if info.parent.is_some() { Info::CLOSED } else { 0 };
            at = if matches!(inst.op, Op::If) { inst.args[2].index() } else { at + 1 };
        }
        for &value in &self.frames.facts[frame.facts..] {
            self.function.info_mut(value).marks &= !Info::FACT;
        }
        self.frames.facts.truncate(frame.facts);
        if let Some(bounded) = self.frames.bounded.as_mut().filter(|all| all.len() > frame.bounded) {
            let restore = |(value, known)| self.function.info_mut(value).known = known;
            bounded.drain(frame.bounded..).rev().for_each(restore);
        }
        self.frames.decided = [None; REMEMBERED];
        let marker = self.marker(marker, Value::NONE);
        self.function.complete(frame.parent, place, marker);
        (frame.parent, marker)
    }

    pub fn open_loop(&mut self) -> Value {
        let start = self.marker(Op::Loop, Value::NONE);
        self.frames.open(start, Value::NONE);
        start
    }

    pub fn innermost_loop(&self) -> Option<Value> {
        let frames = self.frames.outer.iter().chain([&self.frames.innermost]);
        frames.map(|frame| frame.parent).rfind(|&parent| matches!(self.function[parent].op, Op::Loop))
    }

    pub fn close_loop(&mut self, again: Value) {
        let end = self.marker(Op::EndLoop, again);
        self.function.complete(self.frames.close().parent, 0, end);
    }

    /// See [`Builder::given`](super::Builder::given).
    #[inline(never)]
    pub fn given(&mut self, mut value: Value, premise: Value, holds: bool) -> Value {
        for _ in 0..MAX_PEELED {
            let Some([condition, yes, no]) = self.function.choice(value) else { break };
            let answer = match premise {
                _ if condition == premise => Some(holds),
                Value::FALSE | Value::TRUE => self.function.truth(condition),
                _ => self.decide((condition, premise, holds)),
            };
            match answer.map(|answer| if answer { yes } else { no }) {
                Some(chosen) if self.function.is_available(chosen) => value = chosen,
                _ => break,
            }
        }
        value
    }

    #[inline(never)]
    fn decide(&mut self, question @ (condition, premise, holds): Question) -> Option<bool> {
        let place = (2 * condition.index() + 6 * premise.index() + usize::from(holds)) % REMEMBERED;
        let remembered = &mut self.frames.decided[place];
        remembered.take_if(|(asked, _)| *asked != question);
        remembered.get_or_insert_with(|| (question, self.function.decide(condition, &[(premise, holds)]))).1
    }
}
