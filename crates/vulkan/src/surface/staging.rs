//! The buffers through which elements pass on their way to and from images.
//!
//! Every step that uses one is ordered with all other work, so the next step may have it at once.

use crate::device::Spares;
use crate::{Buffer, Context, Location, Result, Span};

#[derive(Default)]
pub struct Staging {
    /// Those of the transfer in hand.
    busy: Vec<Buffer>,
    spare: Spares,
}

impl Staging {
    pub fn give_back(&mut self, ctx: &mut Context, buffer: Buffer) {
        self.spare.give_back(buffer).for_each(|old| ctx.recorder.discard(old));
    }

    /// Begins a transfer, and ends the last.
    pub fn begin(&mut self, ctx: &mut Context) {
        while let Some(buffer) = self.busy.pop() {
            self.give_back(ctx, buffer);
        }
    }

    /// Room for the transfer in hand.
    pub fn lend(&mut self, ctx: &Context, size: u64) -> Result<Span> {
        let buffer = self.spare.take(&ctx.device, size, Location::Device)?;
        let span = buffer.span();
        self.busy.push(buffer);
        Ok(span)
    }

    /// Holds `size` bytes, so that a device which fills up with dirty images has room to write one back.
    pub fn reserve(&mut self, ctx: &Context, size: u64) -> Result<()> {
        if self.spare.has(size) { Ok(()) } else { self.lend(ctx, size).map(drop) }
    }

    /// Takes what was lent at `span` out of the transfer, until it is [given back](Self::give_back).
    pub fn keep(&mut self, span: Span) -> Option<Buffer> {
        let index = self.busy.iter().position(|buffer| buffer.span() == span)?;
        Some(self.busy.swap_remove(index))
    }

    /// Ends a submission, and frees what has not been used for long.
    pub fn age(&mut self, ctx: &mut Context) {
        self.begin(ctx);
        self.spare.age().for_each(|old| ctx.recorder.discard(old));
    }

    /// Frees all buffers, between two transfers. Returns whether there was any.
    pub fn free(&mut self, ctx: &mut Context) -> bool {
        let had_some = !self.busy.is_empty() || !self.spare.is_empty();
        ctx.recorder.discard((std::mem::take(&mut self.busy), std::mem::take(&mut self.spare)));
        had_some
    }
}
