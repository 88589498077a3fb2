//! Where ranges that are only read have their newest bytes, for as long as nothing happens to guest memory.

use std::ops::Range;

use super::ranges::{RangeSet, intersection, round_out};
use super::{GuestMemory, MIRROR_UNIT, PAGE};
use crate::recorder::Recorder;
use crate::surface::Stamp;
use crate::{Span, Ticket};

const BITS: u32 = 10;

/// Guest memory that is settled, current and in one piece on the device.
#[derive(Clone)]
struct Window {
    stamp: Stamp,
    range: Range<u64>,
    span: Span,
}

/// The last window for the ranges that start in each unit, as far as units do not share a place.
pub(super) struct Windows(Box<[Option<Window>]>);

impl Default for Windows {
    fn default() -> Self {
        Self(vec![None; 1 << BITS].into())
    }
}

/// Pages that were found to hold their newest bytes in guest memory, each by the low bits of its number.
#[derive(Default)]
pub(super) struct QuietPages([(Stamp, u64); 32]);

/// Fibonacci hashing, which spreads out buffers that are aligned alike.
#[inline]
fn place_of(range: &Range<u64>) -> usize {
    ((range.start / MIRROR_UNIT).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BITS)) as usize
}

impl GuestMemory {
    /// Where `range` can be read, if that is known at `stamp` with no further work.
    #[inline]
    pub fn window(&self, stamp: Stamp, range: &Range<u64>) -> Option<Span> {
        let window = self.windows.0[place_of(range)].as_ref()?;
        let holds = window.range.start <= range.start && range.end <= window.range.end && !range.is_empty();
        (window.stamp == stamp && holds).then(|| window.span.at(range.start - window.range.start))
    }

    /// Remembers a range that was settled and placed at `stamp`, and its surroundings if no `dirty` image or
    /// packet has bytes for them.
    pub fn open_window(&mut self, recorder: &Recorder, stamp: Stamp, range: &Range<u64>, dirty: &RangeSet) {
        let mirror = self.mirrors.within(range).next();
        let is_mirrored = mirror.is_some();
        let import = || {
            let (slice, span) = self.imports.at(&recorder.device, &self.space, range.start)?;
            Some((slice, span?))
        };
        let Some((whole, span)) = mirror.or_else(import) else { return };
        let is_clear = |part: &Range<u64>| {
            !self.is_elsewhere(part, dirty) && (is_mirrored || !self.mirrors.overlaps(part))
        };
        let choices = [round_out(range, MIRROR_UNIT), range.clone()].map(|part| intersection(&part, &whole));
        if let Some(part) = choices.into_iter().find(|part| !part.is_empty() && is_clear(part)) {
            let span = span.at(part.start - whole.start);
            self.windows.0[place_of(range)] = Some(Window { stamp, range: part, span });
        }
    }

    /// Whether the CPU finds the newest bytes of `range` in guest memory at `stamp`, as it does on all of its page.
    #[inline]
    pub fn is_quiet(
        &mut self,
        (stamp, completed): (Stamp, Ticket),
        range: &Range<u64>,
        dirty: &RangeSet,
    ) -> bool {
        let page = range.start / PAGE;
        let place = page as usize % self.quiet.0.len();
        if range.end > (page + 1) * PAGE {
            return false;
        }
        if self.quiet.0[place] != (stamp, page) {
            if self.is_stirred(&(page * PAGE..(page + 1) * PAGE), completed, dirty) {
                return false;
            }
            self.quiet.0[place] = (stamp, page);
        }
        true
    }

    #[inline(never)]
    fn is_stirred(&self, range: &Range<u64>, completed: Ticket, dirty: &RangeSet) -> bool {
        self.is_elsewhere(range, dirty) || self.is_pending(range, completed)
    }

    /// Whether a `dirty` image, a packet or another address may have newer bytes for `range`.
    fn is_elsewhere(&self, range: &Range<u64>, dirty: &RangeSet) -> bool {
        self.aliases.overlaps(range) || dirty.overlaps(range) || self.is_held(range)
    }

    /// Whether a shader has written anything since the last barrier.
    pub fn has_unordered_writes(&self) -> bool {
        self.writes.anywhere || self.writes.is_unordered(&super::EVERYTHING)
    }

    /// Has plans read their memory again.
    pub fn doubt_plans(&mut self) {
        self.writes.tick();
    }
}
