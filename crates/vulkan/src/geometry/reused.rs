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

    /// Waits until the GPU is done with what the buffer held, and puts `bytes` there.
    pub fn upload(&mut self, context: &mut Context, bytes: &[u8]) -> Result<Span> {
        context.drain()?;
        let buffer = self.reserve(context, bytes.len() as u64, Location::Upload)?;
        buffer.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
        Ok(buffer.span())
    }
}
