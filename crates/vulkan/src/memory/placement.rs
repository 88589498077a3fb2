//! Where on the device a range of guest memory is.

use std::ops::Range;

use puck_hardware::GuestAddress;

use super::page_table::{PageTable, READ_ONLY};
use super::ranges::{intersection, round_out};
use super::shares::is_long;
use super::{EVERYTHING, GuestMemory, MIRROR_UNIT, PAGE, mapped, offsets};
use crate::recorder::{Recorder, Transient};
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
    /// Read in one pass, by a copy.
    Once,
    /// Written by a copy.
    Written,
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

    /// Places a range that the next step reads, and that is not likely to be read again. Where that would take
    /// a new mirror, a copy that lasts for the work in hand will do. On a GPU with memory of its own, a
    /// short copy also costs far less than a new import.
    pub fn place_briefly(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<Span> {
        let is_worth_import =
            !self.promote || range.end - range.start > Transient::SHARED || self.imports.overlaps(range);
        if self.mirrors.overlaps(range)
            || self.aliases.overlaps(range)
            || is_worth_import && self.imported(recorder, range).is_some()
        {
            return self.place(recorder, range, Use::Once);
        }
        self.await_writes(recorder, range)?;
        self.traffic.uploaded += range.end - range.start;
        recorder.transient.upload_with((range.end - range.start) as usize, |bytes| {
            if self.space.read(GuestAddress::new(range.start), bytes).is_err() {
                bytes.fill(0);
                for piece in mapped(&self.space, range) {
                    // It is mapped.
                    let _ = self
                        .space
                        .read(GuestAddress::new(piece.start), &mut bytes[offsets(&piece, range.start)]);
                }
            }
        })
    }

    /// Whether a range is better off in device memory. What the GPU writes where the CPU neither watches
    /// nor awaits it can stay there.
    #[inline]
    fn promotes(&self, range: &Range<u64>, usage: Use) -> bool {
        self.promote
            && match usage {
                Use::Paged | Use::Once => false,
                Use::Written if self.is_fetching => false,
                _ if self.cpu.unread.covers(range) => range.end - range.start <= LONGEST_UNREAD_PROMOTION,
                Use::Written => false,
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
            self.mirrors.doubt(range);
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
        if is_long(pages) {
            self.mirrors.compare_long_runs(&self.space, &self.cpu, pages);
        }
        while let Some(stale) = self.mirrors.first_stale(&self.space, &self.cpu, pages) {
            self.await_writes(recorder, &stale)?;
            self.traffic.uploaded += stale.end - stale.start;
            for (part, zero) in self.writes.zeros.parts(&stale) {
                self.mirrors.load(recorder, zero.is_none().then_some(&self.space), part)?;
            }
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
        // Mirrors of the same bytes make each other stale.
        if !self.mirrors.are_current || self.aliases.overlaps(&EVERYTHING) {
            self.refresh_mirrors(recorder)?;
        }
        self.mirrors.all_used = Some(self.mirrors.now);
        let table = self.page_table(recorder)?;
        Ok((table.root(), table.fault_pointer()))
    }

    /// The address of the word in which shaders report a fault.
    pub fn fault_word(&mut self, recorder: &mut Recorder) -> Result<u64> {
        Ok(self.page_table(recorder)?.fault_pointer())
    }

    fn refresh_mirrors(&mut self, recorder: &mut Recorder) -> Result<()> {
        // A wait on the way may make held writes, which takes this back.
        self.mirrors.are_current = true;
        let mut rest = EVERYTHING;
        loop {
            let Some((mirror, _)) = self.mirrors.within(&rest).next() else { return Ok(()) };
            let refreshed = self.reconcile(recorder, &mirror).and_then(|()| self.refresh(recorder, &mirror));
            refreshed.inspect_err(|_| self.mirrors.are_current = false)?;
            rest.start = mirror.end;
        }
    }

    /// Brings the page table's entries for `range` up to date.
    fn enter(&mut self, recorder: &mut Recorder, range: &Range<u64>) -> Result<()> {
        if let Some(table) = &mut self.page_table {
            table.prune(recorder, &self.space, range)?;
        }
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
