//! A buffer that one batch after another goes through.

use crate::{Buffer, Context, Location, Result};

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
