//! Ends an invocation's loops once they have taken too many turns between them, and reports that.

use rspirv::spirv::{self, LoopControl, StorageClass, Word};

use super::memory::REPORT;
use super::{Global, Writer};
use crate::ir::{Function, Type, Value};
use crate::passes::{Live, open_ended_loops};
use crate::plan::Planner;
use crate::{Hang, Supplied};

/// After this many turns an invocation looks whether another has hung, and if so gives up too. Without that,
/// each of millions would run to the limit.
const LOOK_EVERY: u32 = 1 << 16;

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
}

impl Watchdog {
    pub fn new(function: &Function, live: &Live, limit: u32, planner: &mut Planner<'_>) -> Self {
        let loops = open_ended_loops(function, live, UNWATCHED_TURNS.min(limit));
        if loops.is_empty() {
            return Self::default();
        }
        let cell = planner.reserve(Supplied::Hang.words());
        Self { loops, cell, program: planner.program_address() }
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
            let limit = self.word(self.target.loop_limit.min(i32::MAX as u32));
            self.set_turns_left(limit);
        }
    }

    /// Counts a turn of the loop `start`, and returns the condition for another.
    pub(super) fn count_turn(&mut self, start: Value, again: Word) -> Word {
        let is_guests = self.function.rolled_turns(start).is_none();
        if !is_guests || !self.counts_turns() || self.watchdog.loops.binary_search(&start).is_err() {
            return again;
        }
        let left = self.with_turns_left(spirv::Op::ISub, Type::U32, 1);
        self.set_turns_left(left);
        if self.target.loop_limit > LOOK_EVERY {
            let (zero, phase) =
                (self.word(0), self.with_turns_left(spirv::Op::BitwiseAnd, Type::U32, LOOK_EVERY - 1));
            let is_due = self.compute(spirv::Op::IEqual, Type::Bool, &[phase, zero]);
            self.rarely(is_due, |this| {
                let cell = this.wide_parameter(this.watchdog.cell);
                let found = this.load_at(REPORT, Type::U32, cell);
                let own = this.hang_mark(Hang::Endless);
                let has_hung = this.compute(spirv::Op::IEqual, Type::Bool, &[found, own]);
                let left = this.compute(spirv::Op::Select, Type::U32, &[has_hung, zero, left]);
                this.set_turns_left(left);
            });
        }
        let has_turns = self.with_turns_left(spirv::Op::SGreaterThan, Type::Bool, 0);
        self.compute(spirv::Op::LogicalAnd, Type::Bool, &[again, has_turns])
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
            self.report_if(is_spent, Hang::Endless);
        }
    }

    /// Whether the host has no turns left, and so ends a loop of four early. Its compiler may take one out of the loop.
    fn probe_host(&mut self) -> Word {
        let [one, three, four] = [1, 3, 4].map(|count| self.word(count));
        // The cell is aligned, so this is four, but the host's compiler cannot tell.
        let address = self.parameter(self.watchdog.cell);
        let zero = self.compute(spirv::Op::BitwiseAnd, Type::U32, &[address, one]);
        let wanted = self.compute(spirv::Op::IAdd, Type::U32, &[zero, four]);
        let ([header, merge, turns], before) = ([(); 3].map(|()| self.builder.id()), self.block);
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
