//! The parts of the guest's counters that Puck's own shaders count.

use puck_command_processor::{Counter, Statistic};
use puck_hardware::registers::Registers;

use super::Queries;
use super::meter::Sum;
use crate::{Buffer, Context, Location, Result};

/// The qwords of the four streams come first, and then those of the pipeline statistics.
const STREAM_QWORDS: usize = 8;
const BYTES: u64 = 8 * (STREAM_QWORDS as u64 + Statistic::ComputeInvocations as u64 + 1);

/// A qword for each that a sample writes.
#[derive(Default)]
pub(super) struct Tallies(Option<Buffer>);

impl Tallies {
    fn address(&mut self, context: &mut Context, qword: usize) -> Result<u64> {
        let buffer = match &mut self.0 {
            Some(buffer) => buffer,
            empty => {
                let buffer = empty.insert(Buffer::new(&context.device, BYTES, Location::Device)?);
                context.recorder.fill(buffer.span(), BYTES, 0)?;
                buffer
            }
        };
        Ok(buffer.span().address + 8 * qword as u64)
    }

    /// Makes them the terms of the sums that sample `counter`.
    pub fn add_to(&self, counter: Counter, sums: &mut [Sum]) {
        let (buffer, first) = match (&self.0, counter) {
            (Some(buffer), Counter::Streamout(stream)) => (buffer, 2 * stream),
            (Some(buffer), Counter::Pipeline) => (buffer, STREAM_QWORDS),
            _ => return,
        };
        for (sum, qword) in sums.iter_mut().zip(first as u64..) {
            *sum = Sum { first_term: buffer.span().address + 8 * qword, terms: 1, factor: Sum::ONE, ..*sum };
        }
    }
}

impl Queries {
    /// The device address of a qword that adds to a statistic which the host does not count, if these registers
    /// count any.
    pub fn device_statistic(
        &mut self,
        context: &mut Context,
        registers: &Registers,
        statistic: Statistic,
    ) -> Result<Option<u64>> {
        let qword = STREAM_QWORDS + statistic as usize;
        self.counts_statistics(registers).then(|| self.tallies.address(context, qword)).transpose()
    }

    /// The device address of two qwords that add to the primitives which a stream needed and has written.
    pub fn device_streamed(&mut self, context: &mut Context, stream: usize) -> Result<u64> {
        self.tallies.address(context, 2 * stream)
    }
}
