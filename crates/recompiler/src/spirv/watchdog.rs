//! Ends an invocation's loops once they have taken too many turns between them, and reports that.

use rspirv::spirv::{self, LoopControl, StorageClass, Word};

use super::memory::REPORT;
use super::{Global, Writer};
use crate::ir::{Function, Type, Value};
use crate::passes::{Live, open_ended_loops};
use crate::plan::Planner;
use crate::{Hang, Supplied};

/// The limit for invocations that start after their shader has been reported. Otherwise each of millions
/// would run to the full one.
const AFTER_A_HANG: u32 = 1 << 16;

/// The turns that may go to loops which are proved to end. It is less than any host allows.
const UNWATCHED_TURNS: u32 = 60_000;

/// What a module's watchdog needs.
#[derive(Default)]
pub(super) struct Watchdog {
    /// The loops whose turns count, in order.
    loops: Vec<Value>,
    /// The first parameter word of [`Supplied::Hang`], and the words of the shader's address.
    cell: u32,
    program: [u32; 2],
    /// The condition that the shader had hung before this invocation started.
    was_reported: Word,
}

impl Watchdog {
    pub fn new(function: &Function, live: &Live, limit: u32, planner: &mut Planner<'_>) -> Self {
        let loops = open_ended_loops(function, live, UNWATCHED_TURNS.min(limit), planner);
        if loops.is_empty() {
            return Self::default();
        }
        let cell = planner.reserve(Supplied::Hang.words());
        Self { loops, cell, program: planner.program_address(), was_reported: 0 }
    }

    /// What the back end must supply for it.
    pub fn supplied(&self) -> Option<(Supplied, u32)> {
        self.loops.first().map(|_| (Supplied::Hang, self.cell))
    }
}

impl Writer<'_> {
    /// Whether turns are counted. They need not be on a host that ends loops before the limit.
    fn counts_turns(&self) -> bool {
        self.target.enabled.limits.max_loop_turns.is_none_or(|most| self.target.loop_limit <= most)
    }

    /// The variable that holds how many turns are left, as a signed number.
    fn turns_left(&mut self) -> Word {
        self.global(Global::TurnsLeft, |this| {
            let word = this.type_of(Type::U32);
            this.variable(StorageClass::Private, word)
        })
    }

    fn set_turns_left(&mut self, turns: Word) {
        let variable = self.turns_left();
        self.instruct(spirv::Op::Store, &[variable, turns], &[]);
    }

    /// `op` of the turns that are left and a constant.
    fn with_turns_left(&mut self, op: spirv::Op, kind: Type, constant: u32) -> Word {
        let (variable, constant) = (self.turns_left(), self.word(constant));
        let left = self.compute(spirv::Op::Load, Type::U32, &[variable]);
        self.compute(op, kind, &[left, constant])
    }

    pub(super) fn start_watchdog(&mut self) {
        if !self.watchdog.loops.is_empty() && self.counts_turns() {
            let (cell, own) = (self.wide_parameter(self.watchdog.cell), self.hang_mark(Hang::Endless));
            let found = self.load_at(REPORT, Type::U32, cell);
            self.watchdog.was_reported = self.compute(spirv::Op::IEqual, Type::Bool, &[found, own]);
            let [short, full] =
                [AFTER_A_HANG, i32::MAX as u32].map(|most| self.word(self.target.loop_limit.min(most)));
            let limit =
                self.compute(spirv::Op::Select, Type::U32, &[self.watchdog.was_reported, short, full]);
            self.set_turns_left(limit);
        }
    }

    /// Counts a turn of the loop `start`, and returns the condition for another, if there is one.
    pub(super) fn count_turn(&mut self, start: Value, again: Option<Word>) -> Option<Word> {
        let is_guests = self.function.rolled_turns(start).is_none();
        if !is_guests || !self.counts_turns() || self.watchdog.loops.binary_search(&start).is_err() {
            return again;
        }
        let left = self.with_turns_left(spirv::Op::ISub, Type::U32, 1);
        self.set_turns_left(left);
        let zero = self.word(0);
        let has_turns = self.compute(spirv::Op::SGreaterThan, Type::Bool, &[left, zero]);
        Some(
            again.map_or(has_turns, |again| {
                self.compute(spirv::Op::LogicalAnd, Type::Bool, &[again, has_turns])
            }),
        )
    }

    /// Reports a loop that was ended early.
    pub(super) fn report_hang(&mut self) {
        if self.watchdog.loops.is_empty() || self.may_write().is_err() {
            return;
        }
        if self.target.enabled.limits.max_loop_turns.is_some() {
            let is_cut = self.probe_host();
            self.report_if(is_cut, Hang::CutShort);
        }
        if self.counts_turns() {
            let is_spent = self.with_turns_left(spirv::Op::SLessThanEqual, Type::Bool, 0);
            let is_first = self.compute(spirv::Op::LogicalNot, Type::Bool, &[self.watchdog.was_reported]);
            let is_news = self.compute(spirv::Op::LogicalAnd, Type::Bool, &[is_spent, is_first]);
            self.report_if(is_news, Hang::Endless);
        }
    }

    /// Whether the host has no turns left, and so ends a loop of four early. Its compiler may take one out of the loop.
    fn probe_host(&mut self) -> Word {
        let [one, three, four] = [1, 3, 4].map(|count| self.word(count));
        // The cell is aligned, so this is four, but the host's compiler cannot tell.
        let address = self.parameter(self.watchdog.cell);
        let zero = self.compute(spirv::Op::BitwiseAnd, Type::U32, &[address, one]);
        let wanted = self.compute(spirv::Op::IAdd, Type::U32, &[zero, four]);
        let ([header, merge, turns], before) = ([(); 3].map(|()| self.new_id()), self.block);
        self.jump(header, header);
        let earlier = self.compute(spirv::Op::Phi, Type::U32, &[zero, before, turns, header]);
        let kind = self.type_of(Type::U32);
        self.instruct(spirv::Op::IAdd, &[kind, turns, earlier, one], &[]);
        let again = self.compute(spirv::Op::ULessThan, Type::Bool, &[turns, wanted]);
        self.instruct(spirv::Op::LoopMerge, &[merge, header, LoopControl::NONE.bits()], &[]);
        self.instruct(spirv::Op::BranchConditional, &[again, header, merge], &[]);
        self.begin_block(merge);
        self.compute(spirv::Op::ULessThan, Type::Bool, &[turns, three])
    }

    fn report_if(&mut self, condition: Word, hang: Hang) {
        self.rarely(condition, |this| {
            let halves = [this.hang_mark(hang), this.parameter(this.watchdog.program[1])];
            let record = this.compute(spirv::Op::CompositeConstruct, Type::Words(2), &halves);
            let cell = this.wide_parameter(this.watchdog.cell);
            this.store_report(cell, record);
        });
    }

    /// The low half of a report.
    fn hang_mark(&mut self, hang: Hang) -> Word {
        let parts = [self.parameter(self.watchdog.program[0]), self.word(hang as u32)];
        self.compute(spirv::Op::BitwiseOr, Type::U32, &parts)
    }
}
