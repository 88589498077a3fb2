//! Packets that choose which packets run.

use puck_hardware::GuestAddress;

use super::{Body, Execution, Flow, Outcome, dword_address, qword, unsupported};
use crate::counter::{SAMPLES_STRIDE, VALID};
use crate::fields::{BranchControl, BufferControl, ExecCount, Predication};
use crate::{Backend, CommandBuffer, Comparison, Condition, Place};

/// Whether packets with the predicate bit run.
#[derive(Clone)]
pub(crate) struct Predicate {
    pub passes: bool,
    /// Whether any query so far had visible samples, or overflowed.
    pub any: bool,
}

impl Default for Predicate {
    fn default() -> Self {
        Self { passes: true, any: false }
    }
}

fn command_buffer(low: u32, high: u32, control: u32) -> CommandBuffer {
    CommandBuffer { address: dword_address(low, high), dwords: BufferControl(control).dwords() }
}

/// The growth of a counter, or `None` if either end of the query has not been written.
fn growth(begin: u64, end: u64) -> Option<u64> {
    (begin & end & VALID != 0).then(|| end.wrapping_sub(begin))
}

impl<B: Backend> Execution<'_, B> {
    /// COND_INDIRECT_BUFFER shares this opcode, and is told apart by its length.
    pub(crate) fn indirect_buffer(&mut self, ([], body): ([u32; 0], &[u32])) -> Outcome<B> {
        if let Ok(conditional) = Body::split(body) {
            return self.cond_indirect_buffer(conditional);
        }
        let [low, high, control] = Body::split(body)?;
        let buffer = command_buffer(low, high, control);
        Ok(Flow::Enter {
            buffer,
            chain: BufferControl(control).chain(),
            conditional: self.header.predicate(),
        })
    }

    /// Chains to one of two buffers.
    fn cond_indirect_buffer(&mut self, body: [u32; 13]) -> Outcome<B> {
        const IF_THEN_ELSE: u32 = 2;
        let [control, low, high, mask_low, mask_high, reference_low, reference_high, buffers @ ..] = body;
        let (control, address) = (BranchControl(control), dword_address(low, high));
        let comparison = Comparison::from_code(control.function())?;
        let condition = Condition {
            place: Place::Memory(address),
            value: if comparison == Comparison::Always { 0 } else { self.read(address)? },
            mask: qword(mask_low, mask_high),
            comparison,
            reference: qword(reference_low, reference_high),
        };
        let buffer = match buffers {
            [low, high, size, ..] if condition.holds() => command_buffer(low, high, size),
            [.., low, high, size] if control.mode() == IF_THEN_ELSE => command_buffer(low, high, size),
            _ => return Ok(Flow::Skip(0)),
        };
        Ok(Flow::Enter { buffer, chain: true, conditional: true })
    }

    pub(crate) fn cond_exec(&mut self, [low, high, _, count]: [u32; 4]) -> Outcome<B> {
        let run = self.read::<u32>(dword_address(low, high))? != 0;
        Ok(Flow::Skip(if run { 0 } else { ExecCount(count).dwords() }))
    }

    pub(crate) fn set_predication(&mut self, [control, low, high]: [u32; 3]) -> Outcome<B> {
        const CLEAR: u32 = 0;
        const SAMPLES: u32 = 1;
        const STREAMOUT: u32 = 2;
        const QWORD: u32 = 3;
        const DWORD: u32 = 4;
        let (control, address) = (Predication(control), dword_address(low, high));
        let found = match control.operation() {
            CLEAR => {
                self.state.predicate = Predicate::default();
                return Ok(Flow::Next);
            }
            SAMPLES => self.samples_passed(address)? != 0,
            STREAMOUT => {
                let [needed_before, written_before, needed, written]: [u64; 4] = self.read(address)?;
                growth(needed_before, needed) != growth(written_before, written)
            }
            operation @ (QWORD | DWORD) => self.read_number(address, operation == QWORD)? != 0,
            operation => return unsupported("pred_op", operation),
        };
        let any = found || control.accumulate() && self.state.predicate.any;
        // For streamout, "visible" means that no buffer overflowed.
        let visible = any != (control.operation() == STREAMOUT);
        self.state.predicate = Predicate { passes: visible == control.draw_if_visible(), any };
        Ok(Flow::Next)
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
