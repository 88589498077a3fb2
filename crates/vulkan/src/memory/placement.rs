//! Where on the device a range of guest memory is.

use std::ops::Range;

use super::page_table::{PageTable, READ_ONLY};
use super::ranges::{intersection, round_out};
use super::{EVERYTHING, GuestMemory, MIRROR_UNIT, PAGE, mapped};
use crate::recorder::Recorder;
use crate::{Error, Result, Span};

/// A longer range stays in host memory: comparing it at every submission would cost more than it saves.
const LONGEST_PROMOTION: u64 = 256 << 20;

/// The same for a range that is never compared. Every device can allocate this much at once.
const LONGEST_UNREAD_PROMOTION: u64 = 1 << 30;

/// How a range is about to be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// Through the page table, which says nothing of what is used.
    Paged,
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
        let range = &self.aliases.redirect(&(range.start..range.end.max(range.start + 1)));
        self.reconcile(recorder, range)?;
        let first = self.mirrors.within(range).next();
        let (mirror, span) = match first {
            Some((mirror, span)) if intersection(&mirror, range) == *range => (mirror, span),
            Some(_) => self.mirror(recorder, range)?,
            None if self.promotes(range, usage) => match self.mirror(recorder, range) {
                Err(Error::OutOfMemory) => return self.imported(recorder, range).ok_or(Error::OutOfMemory),
                made => made?,
            },
            None => match self.imported(recorder, range) {
                Some(span) => return Ok(span),
                None => self.mirror(recorder, range)?,
            },
        };
        // One upload serves the draws that stream through the rest of the unit.
        self.refresh(recorder, &intersection(&round_out(range, MIRROR_UNIT), &mirror))?;
        Ok(span.at(range.start - mirror.start))
    }

    /// Whether a range is better off in device memory. One that the CPU neither watches nor awaits costs
    /// nothing there.
    #[inline]
    fn promotes(&self, range: &Range<u64>, usage: Use) -> bool {
        self.promote
            && match usage {
                Use::Paged => false,
                _ if self.cpu.unread.covers(range) => range.end - range.start <= LONGEST_UNREAD_PROMOTION,
                Use::Once => false,
                Use::Hot => range.end - range.start <= LONGEST_PROMOTION,
            }
    }

    #[inline]
    fn imported(&mut self, recorder: &Recorder, range: &Range<u64>) -> Option<Span> {
        let (slice, span) = self.imports.at(&recorder.device, &self.space, range.start)?;
        span.filter(|_| range.end <= slice.end).map(|span| span.at(range.start - slice.start))
    }

    /// Bytes with two addresses have two places on the device if a range that holds them spans mappings.
    /// Then the writes to one reach the other by way of guest memory.
    #[inline]
    fn reconcile(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        let is_rival = |twin: &Range<u64>| {
            self.mirrors.overlaps(twin) || self.imports.overlaps(twin) && self.mirrors.overlaps(range)
        };
        if self.aliases.twins(range).iter().any(is_rival) {
            self.await_writes(recorder, range)?;
            self.mirrors.unchanged.remove(&round_out(range, PAGE));
        }
        Ok(())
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
        self.note_move(whole.clone());
        Ok((whole, span))
    }

    /// Uploads what the CPU has changed of `pages`, which one mirror holds.
    #[inline]
    fn refresh(&mut self, recorder: &mut Recorder, pages: &Range<u64>) -> Result<()> {
        while let Some(stale) = self.mirrors.first_stale(&self.space, &self.cpu, pages) {
            self.await_writes(recorder, &stale)?;
            self.mirrors.load(recorder, &self.space, stale)?;
        }
        Ok(())
    }

    fn await_writes(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        if self.claim(range, recorder.completed()) { self.drain(recorder) } else { Ok(()) }
    }

    /// Places all of guest memory. Returns the addresses of the page table and of the fault word.
    pub fn place_everything(&mut self, recorder: &mut Recorder) -> Result<(u64, u64)> {
        while let Some((range, ())) = self.moved.pop() {
            self.enter(recorder, &range).inspect_err(|_| self.moved.insert(range))?;
        }
        let mut rest = EVERYTHING;
        loop {
            let Some((mirror, _)) = self.mirrors.within(&rest).next() else { break };
            self.reconcile(recorder, &mirror)?;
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
                let span = self.place(recorder, &pages, Use::Paged)?;
                let flags = if self.read_only.overlaps(&pages) { READ_ONLY } else { 0 };
                (pages, Some(span.address | flags))
            };
            rest.start = pages.end;
            self.page_table(recorder)?.set(recorder, pages, target)?;
        }
        Ok(())
    }

    /// As much of the start of `mapped`, which lies in one mapping, as has one run of device addresses.
    fn first_run(&mut self, recorder: &Recorder, mapped: Range<u64>) -> Range<u64> {
        let home = self.aliases.homes(&mapped).next().map_or(mapped.clone(), |(_, home)| home);
        let run = self.first_place(recorder, home);
        mapped.start..mapped.start + (run.end - run.start)
    }

    /// As much of the start of `mapped` as lies in one mirror or one imported slice.
    fn first_place(&mut self, recorder: &Recorder, mapped: Range<u64>) -> Range<u64> {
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
}
