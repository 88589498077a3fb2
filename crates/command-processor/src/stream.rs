//! The position in a command buffer and in those that it calls, and fetching from there.

use puck_hardware::GuestAddress;
use serde::{Deserialize, Serialize};

use crate::execute::Stop;
use crate::{Backend, Cause, limits};

/// How far ahead commands are fetched. The hardware fetches ahead too, so a guest that rewrites its
/// commands must already say so.
const PREFETCH_DWORDS: u32 = 512;

/// Commands in guest memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandBuffer {
    /// The address of the first packet.
    pub address: GuestAddress,
    /// The length.
    pub dwords: u32,
}

/// One level of nesting.
#[derive(Clone, Debug)]
struct Frame {
    /// What has yet to run.
    rest: CommandBuffer,
    /// The buffer that was called, before any chaining.
    called: CommandBuffer,
    /// A buffer chained to earlier, for Brent's cycle detection, and the count of branches at the time.
    mark: (CommandBuffer, u64),
    chains: u64,
    laps: u32,
}

/// The command buffer being run, and the indirect buffers that are open within it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stack {
    frames: Vec<Frame>,
    /// How many packets have chosen what runs next by reading memory.
    branches: u64,
}

impl Stack {
    /// What is left of the innermost buffer that has packets left.
    #[inline]
    pub fn current(&mut self) -> Option<CommandBuffer> {
        while self.frames.last()?.rest.dwords == 0 {
            self.frames.pop();
        }
        self.frames.last().map(|frame| frame.rest)
    }

    #[inline]
    pub fn advance(&mut self, dwords: u32) {
        if let Some(Frame { rest, .. }) = self.frames.last_mut() {
            rest.address = rest.address + 4 * u64::from(dwords);
            rest.dwords = rest.dwords.saturating_sub(dwords);
        }
    }

    /// What is left of each open buffer, innermost first.
    pub fn remaining(&self) -> impl Iterator<Item = CommandBuffer> {
        self.frames.iter().rev().map(|frame| frame.rest).filter(|rest| rest.dwords != 0)
    }

    pub fn note_branch(&mut self) {
        self.branches = self.branches.wrapping_add(1);
    }

    pub fn call(&mut self, buffer: CommandBuffer) -> Result<(), Cause> {
        if self.frames.len() >= limits::NESTING {
            let recursive = self.frames.iter().any(|frame| frame.called == buffer);
            return Err(if recursive { Cause::Loop(buffer.address) } else { Cause::TooDeep });
        }
        self.frames.push(Frame {
            rest: buffer,
            called: buffer,
            mark: (buffer, self.branches),
            chains: 0,
            laps: 0,
        });
        Ok(())
    }

    /// Replaces the innermost buffer. A lap of chains with no branch in it can never end.
    pub fn chain(&mut self, buffer: CommandBuffer) -> Result<(), Cause> {
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        let (marked, branches) = frame.mark;
        frame.chains = frame.chains.wrapping_add(1);
        if buffer == marked {
            frame.laps = frame.laps.saturating_add(1);
            if branches == self.branches || frame.laps > limits::LAPS {
                return Err(Cause::Loop(buffer.address));
            }
        }
        if buffer == marked || frame.chains.is_power_of_two() {
            frame.mark = (buffer, self.branches);
        }
        frame.rest = buffer;
        Ok(())
    }

    pub fn clear(&mut self) {
        self.frames.clear();
    }
}

/// Commands that were fetched ahead.
#[derive(Clone, Debug, Default)]
pub(crate) struct Window {
    address: GuestAddress,
    words: Vec<u32>,
}

impl Window {
    /// Makes the next fetch read memory again.
    pub fn discard(&mut self) {
        self.words.clear();
    }

    /// As much of the start of `rest` as has been fetched.
    #[inline]
    pub fn fetched(&self, rest: CommandBuffer) -> &[u32] {
        let offset = rest.address.get().wrapping_sub(self.address.get());
        let words = self.words.get((offset / 4) as usize..).filter(|_| offset.is_multiple_of(4));
        words.map_or(&[], |words| &words[..words.len().min(rest.dwords as usize)])
    }

    /// The first `dwords` of `rest`.
    #[inline]
    pub fn fetch<B: Backend>(
        &mut self,
        backend: &mut B,
        rest: CommandBuffer,
        dwords: u32,
    ) -> Result<&[u32], Stop<B::Error>> {
        let offset = rest.address.get().wrapping_sub(self.address.get());
        let mut first = offset / 4;
        if !offset.is_multiple_of(4) || first + u64::from(dwords) > self.words.len() as u64 {
            self.refill(backend, rest, dwords)?;
            first = 0;
        }
        Ok(&self.words[first as usize..][..dwords as usize])
    }

    fn refill<B: Backend>(
        &mut self,
        backend: &mut B,
        rest: CommandBuffer,
        dwords: u32,
    ) -> Result<(), Stop<B::Error>> {
        self.discard();
        backend.memory().check(rest.address, 4 * u64::from(dwords))?;
        let wanted = rest.dwords.min(PREFETCH_DWORDS).max(dwords);
        let mapped = backend.memory().mapped_size(rest.address, 4 * u64::from(wanted));
        self.address = rest.address;
        self.words.resize(mapped as usize / 4, 0);
        backend.read(rest.address, bytemuck::cast_slice_mut(&mut self.words)).map_err(Stop::Backend)
    }
}
