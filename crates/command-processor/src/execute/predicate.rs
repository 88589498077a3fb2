//! Predication, and the other packet that reads a query's result.

use puck_hardware::GuestAddress;
use puck_hardware::registers::{CpPredNotVisible, Register, Registers};

use super::{Execution, Flow, Outcome, dword_address, unsupported};
use crate::counter::{SAMPLES_STRIDE, VALID};
use crate::fields::Predication;
use crate::{Backend, Deferred, Opcode, Predicate, Test};

/// Whether packets with the predicate bit run.
#[derive(Clone)]
pub(crate) struct Outlook {
    /// False if they are known not to.
    pub passes: bool,
    /// Whether any query so far had visible samples, or overflowed.
    pub any: bool,
    /// The [`Predicate::sense`] of a test that the back end makes. CP_PRED_NOT_VISIBLE then has the answer.
    pub late: Option<bool>,
}

impl Default for Outlook {
    fn default() -> Self {
        Self { passes: true, any: false, late: None }
    }
}

impl Outlook {
    fn known(any: bool, sense: bool) -> Self {
        Self { passes: any == sense, any, late: None }
    }

    /// Takes the back end's answer, if it has come.
    pub(super) fn adopt(&mut self, registers: &mut Registers) {
        if let Some(sense) = self.late.filter(|_| !registers.is_late(CpPredNotVisible::ROW.offset)) {
            *self = Self::known(sense != registers.get::<CpPredNotVisible>().not_visible(), sense);
            registers.set(CpPredNotVisible(0));
        }
    }
}

/// The growth of a counter, or `None` if either end of the query has not been written.
fn growth(begin: u64, end: u64) -> Option<u64> {
    (begin & end & VALID != 0).then(|| end.wrapping_sub(begin))
}

impl<B: Backend> Execution<'_, B> {
    /// Whether the packet has the predicate bit, and only the back end knows if it runs.
    #[inline]
    pub(crate) fn is_conditional(&self) -> bool {
        self.header.predicate() && self.state.predicate.late.is_some()
    }

    /// Executes such a packet. Draws and dispatches can leave the question to the back end.
    #[cold]
    pub(crate) fn execute_conditional(&mut self, body: &[u32]) -> Outcome<B> {
        use Opcode::*;
        self.state.predicate.adopt(&mut self.state.registers);
        let asks = matches!(
            self.origin.packet,
            DrawIndexAuto
                | DrawIndex2
                | DrawIndexOffset2
                | DrawIndirect
                | DrawIndexIndirect
                | DrawIndirectMulti
                | DrawIndexIndirectMulti
                | DispatchMeshIndirectMulti
                | DispatchDirect
                | DispatchIndirect
        );
        if !asks && self.is_conditional() {
            self.settle()?;
        }
        if self.state.predicate.passes { self.execute(body) } else { Ok(Flow::Next) }
    }

    pub(crate) fn set_predication(&mut self, [control, low, high]: [u32; 3]) -> Outcome<B> {
        let (control, address) = (Predication(control), dword_address(low, high));
        let test = match control.operation() {
            0 => {
                self.set_outlook(Outlook::default());
                return Ok(Flow::Next);
            }
            1 => Test::Samples,
            2 => Test::Overflow,
            3 => Test::Qword,
            4 => Test::Dword,
            operation => return unsupported("pred_op", operation),
        };
        // For streamout, "visible" means that no buffer overflowed.
        let sense = control.draw_if_visible() != (test == Test::Overflow);
        if !self.defer_test(Predicate { test, address, sense, earlier: None }, control.accumulate())? {
            if control.accumulate() && self.state.predicate.late.is_some() {
                self.settle()?;
            }
            let any = self.finds(test, address)? || control.accumulate() && self.state.predicate.any;
            self.set_outlook(Outlook::known(any, sense));
        }
        Ok(Flow::Next)
    }

    fn set_outlook(&mut self, outlook: Outlook) {
        self.state.predicate = outlook;
        self.state.registers.set(CpPredNotVisible(0));
    }

    /// Leaves a test to the back end if it would have to wait. Returns whether it did.
    fn defer_test(&mut self, mut predicate: Predicate, accumulate: bool) -> Outcome<B, bool> {
        let size = predicate.test.size(self.state.registers.guest().profile().render_backends);
        let Outlook { any, late, .. } = self.state.predicate;
        predicate.earlier = late.filter(|_| accumulate);
        let is_decided = accumulate && any && late.is_none();
        let waits = predicate.earlier.is_some() || self.backend.is_pending(predicate.address, size);
        let is_deferred = waits
            && !is_decided
            && self.is_mapped(predicate.address, size)
            && self.defer(&Deferred::Predicate(predicate))?;
        if is_deferred {
            self.state.predicate = Outlook { late: Some(predicate.sense), ..Outlook::default() };
        }
        Ok(is_deferred)
    }

    fn finds(&mut self, test: Test, address: GuestAddress) -> Outcome<B, bool> {
        Ok(match test {
            Test::Samples => self.samples_passed(address)? != 0,
            Test::Overflow => {
                let [needed_before, written_before, needed, written]: [u64; 4] = self.read(address)?;
                growth(needed_before, needed) != growth(written_before, written)
            }
            Test::Qword | Test::Dword => self.read_number(address, test == Test::Qword)? != 0,
        })
    }

    /// Adds an occlusion query's result to a qword.
    pub(crate) fn occlusion_query(&mut self, [low, high, sum_low, sum_high]: [u32; 4]) -> Outcome<B> {
        let address = dword_address(sum_low, sum_high);
        let sum = self.samples_passed(dword_address(low, high))?.wrapping_add(self.read(address)?);
        self.write_number(address, sum, true)?;
        Ok(Flow::Next)
    }

    /// The result of the occlusion query at `address`, over all render back ends.
    fn samples_passed(&mut self, address: GuestAddress) -> Outcome<B, u64> {
        let backends = self.state.registers.guest().profile().render_backends;
        (0..u64::from(backends)).try_fold(0u64, |sum, index| {
            let [begin, end]: [u64; 2] = self.read(address + index * SAMPLES_STRIDE)?;
            Ok(sum.wrapping_add(growth(begin, end).unwrap_or(0)))
        })
    }
}
