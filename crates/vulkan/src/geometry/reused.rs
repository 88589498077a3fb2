//! A buffer that one batch after another goes through.

use crate::{Buffer, Context, Location, Result, Span};

/// Grows to the largest size asked for.
#[derive(Default)]
pub(crate) struct Reused(Option<Buffer>);

impl Reused {
    /// The buffer, with at least `size` bytes. Always give the same `location`.
    pub fn reserve(&mut self, context: &mut Context, size: u64, location: Location) -> Result<&mut Buffer> {
        if let Some(small) = self.0.take_if(|buffer| buffer.size < size) {
            context.defer(small);
        }
        match &mut self.0 {
            Some(buffer) => Ok(buffer),
            empty => Ok(empty.insert(Buffer::new(&context.device, size.next_power_of_two(), location)?)),
        }
    }
}

/// Device memory for what runs ahead of a render pass, where each draw needs a place of its own.
#[derive(Default)]
pub(super) struct Arena {
    buffer: Reused,
    used: u64,
}

impl Arena {
    /// It grows to this many bytes. When it is full, the pass ends.
    pub const BYTES: u64 = 32 << 20;

    /// Whether that many more bytes fit beside the last.
    #[inline]
    pub fn has_room(&self, size: u64) -> bool {
        self.buffer.0.as_ref().is_some_and(|buffer| self.used + size <= buffer.size)
    }

    /// A place for the next work ahead of the pass.
    pub fn take(&mut self, context: &mut Context, size: u64) -> Result<Span> {
        let start = if context.recorder.is_ahead_open() { self.used } else { 0 };
        let end = start + size.next_multiple_of(16);
        let room = self.buffer.0.as_ref().map_or(0, |buffer| buffer.size);
        if end > room {
            context.recorder.barrier();
            let span =
                self.buffer.reserve(context, (2 * end).min(Self::BYTES).max(size), Location::Device)?.span();
            self.used = end - start;
            return Ok(span);
        }
        self.used = end;
        Ok(self.buffer.reserve(context, end, Location::Device)?.span().at(start))
    }
}
