//! The buffers through which elements pass on their way to and from images.
//!
//! Every step that uses one is ordered with all other work, so the next step may have it at once.

use crate::{Buffer, Context, Location, Result, Span};

/// Spare buffers are freed past this many, past this many bytes, and after this many submissions.
const MOST_SPARE: usize = 32;
const MOST_SPARE_BYTES: u64 = 192 << 20;
const LONGEST_REST: u64 = 64;

/// A buffer that is too long by twice its use, and by this much, is left for another.
const SLACK: u64 = 64 << 10;

#[derive(Default)]
pub struct Staging {
    /// Those of the transfer in hand.
    busy: Vec<Buffer>,
    /// Each with the time of its last use, oldest first.
    spare: Vec<(u64, Buffer)>,
    submissions: u64,
}

impl Staging {
    fn take(&mut self, ctx: &Context, size: u64) -> Result<Buffer> {
        let fitting =
            self.spare.iter().enumerate().filter(|(_, it)| (size..=2 * size + SLACK).contains(&it.1.size));
        match fitting.min_by_key(|(_, it)| it.1.size) {
            Some((index, _)) => Ok(self.spare.remove(index).1),
            None => Buffer::new(&ctx.device, size, Location::Device),
        }
    }

    pub fn give_back(&mut self, ctx: &mut Context, buffer: Buffer) {
        self.spare.push((self.submissions, buffer));
        let bytes = |spare: &[(u64, Buffer)]| spare.iter().map(|it| it.1.size).sum::<u64>();
        while self.spare.len() > MOST_SPARE || bytes(&self.spare) > MOST_SPARE_BYTES {
            ctx.recorder.discard(self.spare.remove(0));
        }
    }

    /// Begins a transfer, and ends the last.
    pub fn begin(&mut self, ctx: &mut Context) {
        while let Some(buffer) = self.busy.pop() {
            self.give_back(ctx, buffer);
        }
    }

    /// Room for the transfer in hand.
    pub fn lend(&mut self, ctx: &Context, size: u64) -> Result<Span> {
        let buffer = self.take(ctx, size)?;
        let span = buffer.span();
        self.busy.push(buffer);
        Ok(span)
    }

    /// Takes what was lent at `span` out of the transfer, until it is [given back](Self::give_back).
    pub fn keep(&mut self, span: Span) -> Option<Buffer> {
        let index = self.busy.iter().position(|buffer| buffer.span() == span)?;
        Some(self.busy.swap_remove(index))
    }

    /// Ends a submission, and frees what has not been used for long.
    pub fn age(&mut self, ctx: &mut Context) {
        self.begin(ctx);
        self.submissions += 1;
        let old = self.spare.partition_point(|(used, _)| used + LONGEST_REST < self.submissions);
        self.spare.drain(..old).for_each(|old| ctx.recorder.discard(old));
    }

    /// Frees all buffers, between two transfers. Returns whether there was any.
    pub fn free(&mut self, ctx: &mut Context) -> bool {
        let had_some = !self.busy.is_empty() || !self.spare.is_empty();
        ctx.recorder.discard((std::mem::take(&mut self.busy), std::mem::take(&mut self.spare)));
        had_some
    }
}
