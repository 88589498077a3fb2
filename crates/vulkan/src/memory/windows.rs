//! Where ranges that are only read were placed, for as long as nothing happens to guest memory.

use std::ops::Range;

use super::ranges::{RangeSet, intersection, round_out};
use super::{GuestMemory, MIRROR_UNIT};
use crate::Span;
use crate::recorder::Recorder;
use crate::surface::Stamp;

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
            let is_elsewhere = self.aliases.overlaps(part) || !is_mirrored && self.mirrors.overlaps(part);
            !is_elsewhere && !dirty.overlaps(part) && !self.is_held(part)
        };
        let choices = [round_out(range, MIRROR_UNIT), range.clone()].map(|part| intersection(&part, &whole));
        if let Some(part) = choices.into_iter().find(|part| !part.is_empty() && is_clear(part)) {
            let span = span.at(part.start - whole.start);
            self.windows.0[place_of(range)] = Some(Window { stamp, range: part, span });
        }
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
