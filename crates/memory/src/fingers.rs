//! Searching a sorted list of ranges at no cost for its length, where the same pages are asked for again and again.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::PAGE_SIZE;

const BITS: u32 = 4;

/// Where the last searches ended, by a hash of their page. Each is checked before use, so the list may change freely.
#[derive(Debug, Default)]
pub(crate) struct Fingers([AtomicU32; 1 << BITS]);

impl Clone for Fingers {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Fingers {
    /// The place of the first item whose `end` is after `address`, in a list that is sorted by that.
    #[inline]
    pub fn first_after<T>(&self, sorted: &[T], address: u64, end: impl Fn(&T) -> u64) -> usize {
        let is_before = |item: &T| end(item) <= address;
        if sorted.len() <= 2 {
            return sorted.partition_point(is_before);
        }
        let finger =
            &self.0[((address / PAGE_SIZE).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize];
        let mut place = finger.load(Relaxed) as usize;
        let holds = |(before, rest): (&[T], &[T])| {
            before.last().is_none_or(is_before) && !rest.first().is_some_and(is_before)
        };
        if !sorted.split_at_checked(place).is_some_and(holds) {
            place = sorted.partition_point(is_before);
            finger.store(place as u32, Relaxed);
        }
        place
    }
}
