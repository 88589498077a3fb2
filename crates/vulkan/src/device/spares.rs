//! Buffers that are kept for a while, since a long one takes a driver milliseconds to make.

use std::sync::Arc;

use super::{Buffer, Device, Location};
use crate::Result;

/// Spare buffers are freed past this many, past this many bytes, and after this many submissions.
const MOST_SPARE: usize = 32;
const MOST_SPARE_BYTES: u64 = 192 << 20;
const LONGEST_REST: u64 = 64;

/// A buffer that is too long by twice its use, and by this much, is left for another.
const SLACK: u64 = 64 << 10;

/// Buffers of one location.
#[derive(Default)]
pub(crate) struct Spares {
    /// Each with the time of its last use, oldest first.
    spare: Vec<(u64, Buffer)>,
    submissions: u64,
}

impl Spares {
    pub fn is_empty(&self) -> bool {
        self.spare.is_empty()
    }

    /// Whether any has at least `size` bytes.
    pub fn has(&self, size: u64) -> bool {
        self.spare.iter().any(|(_, buffer)| buffer.size >= size)
    }

    /// A buffer of at least `size` bytes.
    pub fn take(&mut self, device: &Arc<Device>, size: u64, location: Location) -> Result<Buffer> {
        let fitting =
            self.spare.iter().enumerate().filter(|(_, it)| (size..=2 * size + SLACK).contains(&it.1.size));
        match fitting.min_by_key(|(_, it)| it.1.size) {
            Some((index, _)) => Ok(self.spare.remove(index).1),
            None => Buffer::new(device, size, location),
        }
    }

    /// Keeps `buffer`, and yields those that must go for it.
    pub fn give_back(&mut self, buffer: Buffer) -> impl Iterator<Item = Buffer> {
        self.spare.push((self.submissions, buffer));
        let mut bytes = 0;
        let newest = self.spare.iter().rev().take(MOST_SPARE).take_while(|(_, buffer)| {
            bytes += buffer.size;
            bytes <= MOST_SPARE_BYTES
        });
        let surplus = self.spare.len() - newest.count();
        self.give_up(surplus)
    }

    /// Ends a submission, and yields those that have not been used for long.
    pub fn age(&mut self) -> impl Iterator<Item = Buffer> {
        self.submissions += 1;
        self.give_up(self.spare.partition_point(|(used, _)| used + LONGEST_REST < self.submissions))
    }

    fn give_up(&mut self, count: usize) -> impl Iterator<Item = Buffer> {
        self.spare.drain(..count).map(|(_, buffer)| buffer)
    }
}
