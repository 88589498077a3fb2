//! All cached images, and the rule that keeps them coherent.
//!
//! Images never exchange contents directly. Before a range is read or written in any way, every other image
//! that is dirty there is written back; a clean image notices that write as it notices the guest's.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::baseline::Baseline;
use super::entry::Entry;
use super::image::Shape;
use super::need::{Need, PlaneNeed};
use super::passes::Passes;
use super::rows::Rows;
use super::tiler::Region;
use crate::memory::ranges::{RangeSet, intersection};
use crate::{Context, Error, Result};

/// How many images may start at one address. Drivers reuse memory for surfaces of ever new sizes.
const MOST_NEIGHBOURS: usize = 8;

/// Names an entry. No two ever have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(u64);

/// The entry that serves a need, and its plane that stands for the need's first.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub id: Id,
    pub plane: usize,
    /// The entry's count of rivals when it was chosen.
    rivals: u64,
}

/// A region that only an image has.
struct Dirty {
    id: Id,
    plane: usize,
    region: Region,
    range: Range<u64>,
    /// Present if something else may write the same addresses.
    baseline: Option<Baseline>,
}

#[derive(Default)]
pub struct Cache {
    entries: FxHashMap<Id, Entry>,
    /// The entries with a plane at each address.
    by_address: FxHashMap<u64, SmallVec<[Id; 2]>>,
    dirty: Vec<Dirty>,
    /// The addresses of the dirty regions.
    pub dirty_ranges: RangeSet,
    pub passes: Passes,
    made: u64,
    /// The device memory of all entries.
    pub bytes: u64,
    /// How many entries were dropped for lack of room.
    pub evicted: u64,
    /// Counts the times that a part became dirty or clean, or an entry went.
    pub changes: u64,
    /// Counts draws and dispatches.
    pub now: u64,
    /// The work in hand may use every entry that was used at this count or later, without having bound it.
    pub held_since: Option<u64>,
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    !intersection(a, b).is_empty()
}

impl Cache {
    pub fn entry(&mut self, id: Id) -> &mut Entry {
        self.entries.get_mut(&id).expect("whatever names an entry is dropped with it")
    }

    /// Whether the entry is still there, and no newer one might serve better.
    pub fn stands(&self, found: Found) -> bool {
        self.entries.get(&found.id).is_some_and(|entry| entry.rivals == found.rivals)
    }

    /// The entries that have a plane where `need` has one.
    fn neighbours(&self, need: &Need) -> impl Iterator<Item = Id> {
        let at = |plane: &PlaneNeed| self.by_address.get(&plane.key.surface.address.get());
        need.planes.iter().filter_map(at).flatten().copied()
    }

    /// Of the entries that can serve `need`, the one that was written last.
    pub fn find(&self, need: &Need) -> Option<Found> {
        let offers = self.neighbours(need).filter_map(|id| {
            let entry = &self.entries[&id];
            Some(Found { id, plane: entry.offers(need)?, rivals: entry.rivals })
        });
        offers.max_by_key(|found| (self.entries[&found.id].written, found.id.0))
    }

    pub fn create(&mut self, ctx: &mut Context, need: &Need) -> Result<Found> {
        let mut slices = need.shape.slices;
        // Depth registers do not say how many layers there are, so an array may be found one layer at a time.
        let shorter = self
            .neighbours(need)
            .map(|id| self.entries[&id].image.shape)
            .any(|have| have.slices > 1 && have.slices < slices && Shape { slices, ..have } == need.shape);
        if shorter && !need.shape.is_volume() && !need.planes[0].key.surface.volume {
            slices =
                slices.next_power_of_two().min(ctx.device.enabled.limits.max_image_array_layers).max(slices);
        }
        let neighbours: Vec<Id> = self.neighbours(need).collect();
        neighbours.iter().for_each(|&id| self.entry(id).rivals += 1);
        let surplus = (neighbours.len() + 1).saturating_sub(MOST_NEIGHBOURS);
        self.idle(neighbours).take(surplus).try_for_each(|id| self.remove(ctx, id))?;
        let entry = Entry::new(ctx, need, slices, self.now)?;
        self.made += 1;
        let id = Id(self.made);
        for plane in &entry.planes {
            self.by_address.entry(plane.key.surface.address.get()).or_default().push(id);
        }
        self.bytes += entry.image.bytes;
        self.entries.insert(id, entry);
        Ok(Found { id, plane: 0, rivals: 0 })
    }

    /// Makes the parts that `need` uses show what the guest would see there.
    pub fn refresh(&mut self, ctx: &mut Context, found: Found, need: &Need) -> Result<()> {
        for level in need.levels.clone() {
            let mut keyed = Vec::new();
            for (plane, wanted) in (found.plane..).zip(&need.planes) {
                let entry = self.entry(found.id);
                let region = entry.region(plane, level, &need.slices);
                let keys = wanted.clears.iter().flatten().filter_map(|clear| clear.range(&region));
                for range in keys.chain([entry.planes[plane].range(&region)]) {
                    self.flush_where(ctx, &range, |ctx, dirty| {
                        let is_overtaken = dirty.baseline.as_ref().is_some_and(|old| old.is_overtaken(ctx));
                        dirty.id != found.id || need.rounds || is_overtaken
                    })?;
                }
                let Some(entry) = self.entries.get_mut(&found.id) else { continue };
                let runs = entry.refresh(ctx, &mut self.passes, plane, &region, wanted, need.expands)?;
                keyed.extend(runs.into_iter().map(|run| (plane, run)));
            }
            self.settle_keys(ctx, found, need, &keyed)?;
        }
        Ok(())
    }

    /// Depth and stencil share their keys, so these are expanded only when both planes have read them.
    fn settle_keys(
        &mut self,
        ctx: &mut Context,
        found: Found,
        need: &Need,
        keyed: &[(usize, Region)],
    ) -> Result<()> {
        let has_stencil = need.planes.get(1).is_some_and(|stencil| stencil.clears[0].is_some());
        for (plane, run) in keyed.iter().filter(|_| need.expands) {
            ctx.memory.check_writable(&self.entry(found.id).planes[*plane].range(run))?;
            self.soil_region(found.id, *plane, run);
            for clear in need.planes[plane - found.plane].clears.iter().flatten() {
                clear.expand(ctx, run, has_stencil)?;
            }
        }
        for (_, run) in keyed {
            // A plane that had nothing to do must not take the expansion for a change.
            for (plane, wanted) in (found.plane..).zip(&need.planes) {
                self.entry(found.id).note_keys(ctx, plane, run, wanted, need.expands);
            }
        }
        Ok(())
    }

    /// Comes before the refresh of parts that are about to be written.
    pub fn prepare_write(&mut self, ctx: &mut Context, found: Found, need: &Need) -> Result<()> {
        let entry = self.entry(found.id);
        (found.plane..found.plane + need.planes.len()).try_for_each(|plane| {
            let range = entry.planes[plane].range(&entry.region(plane, need.levels.start, &need.slices));
            ctx.memory.prepare_image_write(&mut ctx.recorder, &range)
        })
    }

    /// Comes just before work that writes the parts that `need` uses. Those which it, earlier shaders or the
    /// CPU may write in another way too get a baseline.
    pub fn share(
        &mut self,
        ctx: &mut Context,
        found: Found,
        need: &Need,
        is_stored: &impl Fn(&Range<u64>) -> bool,
    ) -> Result<()> {
        for plane in found.plane..found.plane + need.planes.len() {
            let entry = self.entry(found.id);
            let region = entry.region(plane, need.levels.start, &need.slices);
            let (range, is_linear) =
                (entry.planes[plane].range(&region), entry.planes[plane].layout.equation.is_none());
            let is_stored = ctx.memory.aliases.twins(&range).iter().chain([&range]).any(is_stored);
            if !(is_stored
                || ctx.memory.is_written_anywhere()
                || is_linear && ctx.memory.is_cpu_writable(&range))
            {
                continue;
            }
            self.flush_plain(ctx, &range)?;
            let first = self.dirty.len();
            self.soil_region(found.id, plane, &region);
            let Some(entry) = self.entries.get_mut(&found.id) else { continue };
            for dirty in &mut self.dirty[first..] {
                dirty.baseline = Some(entry.baseline(ctx, &mut self.passes, plane, &dirty.region)?);
            }
        }
        Ok(())
    }

    /// One slice of a plane as its image has it, in the guest's format.
    pub fn read(&mut self, ctx: &mut Context, id: Id, plane: usize, level: u32, slice: u32) -> Result<Rows> {
        let entry = self.entries.get_mut(&id).expect("whatever names an entry is dropped with it");
        let region = Region { level, slices: slice..slice + 1 };
        entry.planes[plane].read_image(ctx, &mut self.passes, &mut entry.image, &region)
    }

    /// Notes that the parts that `need` uses are being written.
    pub fn soil(&mut self, found: Found, need: &Need) {
        for plane in found.plane..found.plane + need.planes.len() {
            let region = self.entry(found.id).region(plane, need.levels.start, &need.slices);
            self.soil_region(found.id, plane, &region);
        }
    }

    fn soil_region(&mut self, id: Id, plane: usize, region: &Region) {
        self.entry(id).written = self.now;
        for region in self.entry(id).soil(plane, region) {
            let range = self.entry(id).planes[plane].range(&region);
            self.dirty_ranges.insert(range.clone());
            self.dirty.push(Dirty { id, plane, region, range, baseline: None });
            self.changes += 1;
        }
    }

    /// Writes back the regions that are dirty at any address of the bytes of `range`.
    #[inline]
    pub fn flush(&mut self, ctx: &mut Context, range: &Range<u64>) -> Result<()> {
        self.flush_where(ctx, range, |_, _| true)
    }

    /// The same, but for those with a baseline.
    pub fn flush_plain(&mut self, ctx: &mut Context, range: &Range<u64>) -> Result<()> {
        self.flush_where(ctx, range, |_, dirty| dirty.baseline.is_none())
    }

    #[inline]
    fn flush_where(
        &mut self,
        ctx: &mut Context,
        range: &Range<u64>,
        chosen: impl Fn(&Context, &Dirty) -> bool,
    ) -> Result<()> {
        for view in ctx.memory.aliases.twins(range).iter().chain([range]) {
            if self.dirty_ranges.overlaps(view) {
                self.write_back(ctx, |ctx, dirty| overlap(&dirty.range, view) && chosen(ctx, dirty))?;
            }
        }
        Ok(())
    }

    /// Writes back the dirty regions that the CPU may look at unannounced.
    pub fn flush_visible(&mut self, ctx: &mut Context) -> Result<()> {
        self.write_back(ctx, |ctx, dirty| !ctx.memory.withhold(&dirty.range))
    }

    fn write_back(&mut self, ctx: &mut Context, chosen: impl Fn(&Context, &Dirty) -> bool) -> Result<()> {
        let mut next = 0;
        while let Some(skipped) = self.dirty[next..].iter().position(|dirty| chosen(ctx, dirty)) {
            next += skipped;
            let Dirty { id, plane, region, baseline, .. } = &self.dirty[next];
            let entry = self.entries.get_mut(id).expect("an entry is clean before it is dropped");
            let written = entry.write_back(ctx, &mut self.passes, *plane, region, baseline.as_ref());
            // With more room it can be tried again. A refusal would only repeat itself.
            if !matches!(written, Err(Error::OutOfMemory)) {
                self.clean(ctx, next);
            }
            written?;
        }
        Ok(())
    }

    fn clean(&mut self, ctx: &mut Context, index: usize) {
        let taken = self.dirty.remove(index);
        self.dirty_ranges.remove(&taken.range);
        for other in self.dirty.iter().filter(|other| overlap(&other.range, &taken.range)) {
            self.dirty_ranges.insert(other.range.clone());
        }
        self.changes += 1;
        taken.baseline.into_iter().for_each(|baseline| ctx.recorder.discard(baseline));
    }

    /// Drops the entries that lie wholly in `range`, and what was written to them.
    pub fn discard(&mut self, ctx: &mut Context, range: &Range<u64>) -> Result<()> {
        let is_inside = |entry: &Entry| entry.ranges().all(|own| intersection(&own, range) == own);
        let inside = self.entries.iter().filter(|(_, entry)| is_inside(entry)).map(|(&id, _)| id);
        for id in inside.collect::<Vec<_>>() {
            while let Some(index) = self.dirty.iter().position(|dirty| dirty.id == id) {
                self.clean(ctx, index);
            }
            self.remove(ctx, id)?;
        }
        Ok(())
    }

    /// Drops the entries that have memory in `range`.
    pub fn forget(&mut self, ctx: &mut Context, range: &Range<u64>) -> Result<()> {
        let inside = self.entries.iter().filter(|(_, entry)| entry.ranges().any(|own| overlap(&own, range)));
        inside.map(|(&id, _)| id).collect::<Vec<_>>().into_iter().try_for_each(|id| self.remove(ctx, id))
    }

    /// Those of `ids` that the work in hand does not use, least recently used first.
    fn idle(&self, mut ids: Vec<Id>) -> impl Iterator<Item = Id> + use<> {
        ids.retain(|id| self.entries[id].used < self.held_since.unwrap_or(self.now));
        ids.sort_unstable_by_key(|id| (self.entries[id].used, id.0));
        ids.into_iter()
    }

    /// Drops idle entries until `bytes` are left.
    pub fn shrink(&mut self, ctx: &mut Context, bytes: u64) -> Result<()> {
        for id in self.idle(self.entries.keys().copied().collect()) {
            if self.bytes <= bytes {
                break;
            }
            self.remove(ctx, id)?;
            self.evicted += 1;
        }
        Ok(())
    }

    /// Drops the clean entries, or else a dirty one. Returns whether there was any.
    pub fn evict_some(&mut self, ctx: &mut Context) -> Result<bool> {
        let is_clean = |id: &Id| self.dirty.iter().all(|dirty| dirty.id != *id);
        let mut ids: Vec<Id> = self.entries.keys().copied().filter(is_clean).collect();
        ids.extend(self.dirty.first().map(|dirty| dirty.id).filter(|_| ids.is_empty()));
        ids.iter().try_for_each(|&id| self.remove(ctx, id))?;
        self.evicted += ids.len() as u64;
        Ok(!ids.is_empty())
    }

    fn remove(&mut self, ctx: &mut Context, id: Id) -> Result<()> {
        self.write_back(ctx, |_, dirty| dirty.id == id)?;
        let Some(entry) = self.entries.remove(&id) else { return Ok(()) };
        for address in entry.planes.iter().map(|plane| plane.key.surface.address.get()) {
            let others = self.by_address.remove(&address).into_iter().flatten().filter(|&other| other != id);
            self.by_address
                .extend(Some((address, others.collect::<SmallVec<_>>())).filter(|(_, ids)| !ids.is_empty()));
        }
        self.bytes -= entry.image.bytes;
        self.changes += 1;
        ctx.recorder.discard(entry.image);
        Ok(())
    }
}
