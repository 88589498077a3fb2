//! Where on the device a range of guest memory is.

use std::ops::Range;

use super::page_table::PageTable;
use super::ranges::{intersection, round_out};
use super::{EVERYTHING, GuestMemory, PAGE, mapped};
use crate::recorder::Recorder;
use crate::{Result, Span};

/// A new mirror grows to a multiple of this where memory is mapped, so that small buffers share one.
const MIRROR_UNIT: u64 = 64 << 10;

/// A longer range stays in host memory: comparing it at every submission would cost more than it saves.
const LONGEST_PROMOTION: u64 = 256 << 20;

/// How a range is about to be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// In one pass, by a copy.
    Once,
    /// By a guest shader or as indices, which is worth a copy in device memory.
    Hot,
}

impl GuestMemory {
    /// Gives `range` one run of device addresses, with current contents. This may submit and wait, and may
    /// move ranges that were placed before.
    #[inline]
    pub fn place(&mut self, recorder: &mut Recorder, range: &Range<u64>, usage: Use) -> Result<Span> {
        let range = &(range.start..range.end.max(range.start + 1));
        let first = self.mirrors.within(range).next();
        let (mirror, span) = match first {
            Some((mirror, span)) if intersection(&mirror, range) == *range => (mirror, span),
            Some(_) => self.mirror(recorder, range)?,
            None => {
                let promote = self.promote
                    && usage == Use::Hot
                    && range.end - range.start <= LONGEST_PROMOTION
                    && !self.aliased.overlaps(range);
                if !promote
                    && let Some((slice, Some(span))) =
                        self.imports.at(&recorder.device, &self.space, range.start)
                    && range.end <= slice.end
                {
                    return Ok(span.at(range.start - slice.start));
                }
                self.mirror(recorder, range)?
            }
        };
        // One upload serves the draws that stream through the rest of the unit.
        self.refresh(recorder, &intersection(&round_out(range, MIRROR_UNIT), &mirror))?;
        Ok(span.at(range.start - mirror.start))
    }

    /// Makes one mirror that holds `range` and every mirror that it touches.
    #[cold]
    fn mirror(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<(Range<u64>, Span)> {
        let mut whole = round_out(range, PAGE);
        let unit = round_out(range, MIRROR_UNIT);
        for piece in mapped(&self.space, &unit).filter(|piece| !intersection(piece, range).is_empty()) {
            whole = whole.start.min(piece.start)..whole.end.max(piece.end);
        }
        for (mirror, _) in self.mirrors.within(&whole) {
            whole = whole.start.min(mirror.start)..whole.end.max(mirror.end);
        }
        self.await_writes(recorder, &whole)?;
        let span = self.mirrors.create(recorder, whole.clone())?;
        self.moved.insert(whole.clone());
        self.moves += 1;
        Ok((whole, span))
    }

    /// Uploads what the CPU has changed of `pages`, which one mirror holds.
    #[inline]
    fn refresh(&mut self, recorder: &mut Recorder, pages: &Range<u64>) -> Result<()> {
        while let Some(stale) = self.mirrors.first_stale(&self.space, pages) {
            self.await_writes(recorder, &stale)?;
            self.mirrors.load(recorder, &self.space, stale)?;
        }
        Ok(())
    }

    fn await_writes(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        if self.writes.under_way(range, recorder.completed()) { self.drain(recorder) } else { Ok(()) }
    }

    /// Places all of guest memory. Returns the addresses of the page table and of the fault word.
    pub fn place_everything(&mut self, recorder: &mut Recorder) -> Result<(u64, u64)> {
        while let Some((range, ())) = self.moved.pop() {
            self.enter(recorder, &range).inspect_err(|_| self.moved.insert(range))?;
        }
        let mut rest = EVERYTHING;
        loop {
            let Some((mirror, _)) = self.mirrors.within(&rest).next() else { break };
            self.refresh(recorder, &mirror)?;
            rest.start = mirror.end;
        }
        let table = self.page_table(recorder)?;
        Ok((table.root(), table.fault_pointer()))
    }

    /// Brings the page table's entries for `range` up to date.
    fn enter(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        let mut rest = range.clone();
        while !rest.is_empty() {
            let mapped = mapped(&self.space, &rest).next().unwrap_or(rest.end..rest.end);
            let (pages, target) = if mapped.start > rest.start {
                (rest.start..mapped.start, None)
            } else {
                let pages = self.first_run(recorder, mapped);
                let span = self.place(recorder, &pages, Use::Once)?;
                (pages, Some(span.address))
            };
            rest.start = pages.end;
            self.page_table(recorder)?.set(recorder, pages, target)?;
        }
        Ok(())
    }

    /// As much of the start of `mapped` as lies in one mirror or one imported slice.
    fn first_run(&mut self, recorder: &Recorder, mapped: Range<u64>) -> Range<u64> {
        let end = match self.mirrors.within(&mapped).next() {
            Some((mirror, _)) if mirror.start <= mapped.start => return intersection(&mirror, &mapped),
            Some((mirror, _)) => mirror.start,
            None => mapped.end,
        };
        let slice = self.imports.at(&recorder.device, &self.space, mapped.start);
        mapped.start..slice.map_or(end, |(slice, _)| slice.end.min(end))
    }

    fn page_table(&mut self, recorder: &mut Recorder) -> Result<&mut PageTable> {
        Ok(match &mut self.page_table {
            Some(table) => table,
            none => none.insert(PageTable::new(recorder)?),
        })
    }

    /// Whether the GPU may be using `range`, or owes it a write.
    pub fn is_placed(&self, range: &Range<u64>) -> bool {
        self.imports.overlaps(range)
            || self.mirrors.within(range).next().is_some()
            || self.held.overlaps(range)
    }

    /// Takes `range` off the device, because its mapping changes. If it is placed, the GPU must be idle.
    pub fn displace(&mut self, recorder: &mut Recorder, range: &Range<u64>) {
        self.imports.remove(range).for_each(|import| self.moved.insert(import));
        self.drop_mirrors(recorder, range);
        self.moved.insert(range.clone());
        self.writes.touch(range.clone());
    }

    /// Starts over with no mirrors if they have outgrown their share of device memory.
    pub fn evict(&mut self, recorder: &mut Recorder) -> Result<()> {
        if self.mirrors.size > recorder.device.local_memory / 2 {
            self.drain(recorder)?;
            self.drop_mirrors(recorder, &EVERYTHING);
        }
        Ok(())
    }

    fn drop_mirrors(&mut self, recorder: &mut Recorder, range: &Range<u64>) {
        self.mirrors.within(range).for_each(|(mirror, _)| self.moved.insert(mirror));
        self.mirrors.remove(recorder, range);
    }
}
