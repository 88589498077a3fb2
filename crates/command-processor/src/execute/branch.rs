//! Packets that choose which packets run.

use super::{Body, Execution, Flow, Outcome, dword_address, qword};
use crate::fields::{BranchControl, BufferControl, ExecCount};
use crate::{Backend, CommandBuffer, Comparison, Condition, Place};

fn command_buffer(low: u32, high: u32, control: u32) -> CommandBuffer {
    CommandBuffer { address: dword_address(low, high), dwords: BufferControl(control).dwords() }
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
}
