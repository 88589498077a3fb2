//! All cached images, and the rule that keeps them coherent.
//!
//! Images never exchange contents directly. Before a range is read or written in any way, every other image
//! that is dirty there is written back; a clean image notices that write as it notices the guest's.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::dirty::{Dirty, DirtyRegions};
use super::entry::{Entry, Purpose};
use super::image::Shape;
use super::need::{Need, PlaneNeed};
use super::passes::Passes;
use super::rows::Rows;
use super::tiler::Region;
use crate::memory::intervals::Intervals;
use crate::memory::ranges::intersection;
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

#[derive(Default)]
pub struct Cache {
    entries: FxHashMap<Id, Entry>,
    /// The entries with a plane at each address.
    by_address: FxHashMap<u64, SmallVec<[Id; 2]>>,
    /// The memory of each plane of each entry.
    extents: Intervals,
    pub dirty: DirtyRegions,
    /// The dirty regions up to this number may stay so past a fence.
    withheld: u64,
    pub passes: Passes,
    made: u64,
    /// Counts the times that an entry came or went.
    pub turnover: u64,
    /// The device memory of all entries.
    pub bytes: u64,
    /// How many entries were dropped for lack of room.
    pub evicted: u64,
    /// Counts draws and dispatches.
    pub now: u64,
    /// The work in hand may use every entry that was used at this count or later, without having bound it.
    pub held_since: Option<u64>,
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
        self.turnover += 1;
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
        entry.ranges().for_each(|range| self.extents.insert(&range, id.0));
        self.bytes += entry.image.bytes;
        self.entries.insert(id, entry);
        Ok(Found { id, plane: 0, rivals: 0 })
    }

    /// The memory that what `need` shows can depend on.
    pub fn sources(&self, found: Found, need: &Need) -> SmallVec<[Range<u64>; 2]> {
        let entry = &self.entries[&found.id];
        let slices = entry.planes[found.plane].key.surface.slices;
        let keys = need.planes.iter().flat_map(|plane| plane.clears.iter().flatten());
        entry.ranges().chain(keys.map(|clear| clear.whole(slices))).collect()
    }

    /// Makes the parts that `need` uses show what the guest would see there.
    pub fn refresh(&mut self, ctx: &mut Context, found: Found, need: &Need, writes: bool) -> Result<()> {
        let purpose = Purpose { expands: need.expands, writes };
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
                if need.expands {
                    self.keep_before_keys(ctx, found.id, (plane, &region), wanted)?;
                }
                let Some(entry) = self.entries.get_mut(&found.id) else { continue };
                let runs = entry.refresh(
                    ctx,
                    &mut self.passes,
                    (plane, &region),
                    wanted.clears_of(&region),
                    purpose,
                )?;
                keyed.extend(runs.into_iter().map(|run| (plane, run)));
            }
            self.settle_keys(ctx, found, need, &keyed)?;
        }
        Ok(())
    }

    /// Filling in fast clears writes the image too. Where the CPU may write beside them, a baseline comes first.
    fn keep_before_keys(
        &mut self,
        ctx: &mut Context,
        id: Id,
        (plane, region): (usize, &Region),
        need: &PlaneNeed,
    ) -> Result<()> {
        let Some(entry) = self.entries.get_mut(&id) else { return Ok(()) };
        let range = entry.planes[plane].range(region);
        if !entry.awaits_keys(ctx, plane, region, need) || ctx.memory.exclude_cpu(&range) {
            return Ok(());
        }
        ctx.memory.check_writable(&range)?;
        let purpose = Purpose { expands: true, writes: true };
        entry.refresh(ctx, &mut self.passes, (plane, region), [None; 3], purpose)?;
        self.soil_with_baseline(ctx, id, plane, region)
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
            let range = entry.planes[plane].range(&region);
            let is_stored = ctx.memory.aliases.twins(&range).iter().chain([&range]).any(is_stored);
            if is_stored || ctx.memory.is_written_anywhere() || !ctx.memory.exclude_cpu(&range) {
                self.flush_plain(ctx, &range)?;
                self.soil_with_baseline(ctx, found.id, plane, &region)?;
            }
        }
        Ok(())
    }

    fn soil_with_baseline(&mut self, ctx: &mut Context, id: Id, plane: usize, region: &Region) -> Result<()> {
        let first = self.dirty.changes + 1;
        self.soil_region(id, plane, region);
        let Some(entry) = self.entries.get_mut(&id) else { return Ok(()) };
        for (_, dirty) in self.dirty.by_number.range_mut(first..) {
            dirty.baseline = Some(entry.baseline(ctx, &mut self.passes, plane, &dirty.region)?);
        }
        Ok(())
    }

    /// One slice of a plane as its image has it, in the guest's format.
    pub fn read(&mut self, ctx: &mut Context, id: Id, plane: usize, level: u32, slice: u32) -> Result<Rows> {
        let entry = self.entries.get_mut(&id).expect("whatever names an entry is dropped with it");
        let region = Region { level, slices: slice..slice + 1 };
        self.passes.staging.begin(ctx);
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
            self.dirty.insert(Dirty { id, plane, region, range, baseline: None });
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
            if self.dirty.addresses.overlaps(view) {
                self.write_back(ctx, &self.dirty.within(view), &chosen)?;
            }
        }
        Ok(())
    }

    /// Ends a submission: writes back the dirty regions that the CPU may look at unannounced.
    pub fn flush_visible(&mut self, ctx: &mut Context) -> Result<()> {
        let new: Vec<u64> =
            self.dirty.by_number.range(self.withheld + 1..).map(|(&number, _)| number).collect();
        self.write_back(ctx, &new, |ctx, dirty| !ctx.memory.withhold(&dirty.range))?;
        self.withheld = self.dirty.changes;
        self.passes.staging.age(ctx);
        Ok(())
    }

    fn write_back(
        &mut self,
        ctx: &mut Context,
        numbers: &[u64],
        chosen: impl Fn(&Context, &Dirty) -> bool,
    ) -> Result<()> {
        for &number in numbers {
            let dirty = self.dirty.by_number.get(&number).filter(|dirty| chosen(ctx, dirty));
            let Some(Dirty { id, plane, region, baseline, .. }) = dirty else { continue };
            let entry = self.entries.get_mut(id).expect("an entry is clean before it is dropped");
            let written = entry.write_back(ctx, &mut self.passes, *plane, region, baseline.as_ref());
            // With more room it can be tried again. A refusal would only repeat itself.
            if !matches!(written, Err(Error::OutOfMemory)) {
                self.clean(ctx, number);
            }
            written?;
        }
        Ok(())
    }

    fn clean(&mut self, ctx: &mut Context, number: u64) {
        if let Some(baseline) = self.dirty.remove(number).and_then(|dirty| dirty.baseline) {
            self.passes.staging.give_back(ctx, baseline.bytes);
        }
    }

    /// The dirty regions of an entry, in order.
    fn dirty_in(&self, id: Id) -> Vec<u64> {
        let ranges = self.entries.get(&id).into_iter().flat_map(Entry::ranges);
        let mut numbers: Vec<u64> = ranges.flat_map(|range| self.dirty.within(&range)).collect();
        numbers.retain(|number| self.dirty.by_number[number].id == id);
        numbers.sort_unstable();
        numbers
    }

    /// The entries that have memory in `range`, oldest first.
    fn within(&self, range: &Range<u64>) -> Vec<Id> {
        let mut numbers: Vec<u64> = self.extents.overlapping(range).map(|(_, number)| number).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().map(Id).collect()
    }

    /// Drops the entries that lie wholly in `range`, and what was written to them.
    pub fn discard(&mut self, ctx: &mut Context, range: &Range<u64>) -> Result<()> {
        for id in self.within(range) {
            if self.entries[&id].ranges().all(|own| intersection(&own, range) == own) {
                self.dirty_in(id).into_iter().for_each(|number| self.clean(ctx, number));
                self.remove(ctx, id)?;
            }
        }
        Ok(())
    }

    /// Drops the entries that have memory in `range`.
    pub fn forget(&mut self, ctx: &mut Context, range: &Range<u64>) -> Result<()> {
        self.within(range).into_iter().try_for_each(|id| self.remove(ctx, id))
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

    /// Frees the staging buffers, or else drops the clean entries, or else a dirty one. Returns whether there was any.
    pub fn evict_some(&mut self, ctx: &mut Context) -> Result<bool> {
        if self.passes.staging.free(ctx) {
            return Ok(true);
        }
        let mut dirty = self.dirty.by_number.values().map(|dirty| dirty.id);
        let soiled: FxHashSet<Id> = dirty.clone().collect();
        let mut ids: Vec<Id> = self.entries.keys().copied().filter(|id| !soiled.contains(id)).collect();
        ids.extend(dirty.next().filter(|_| ids.is_empty()));
        ids.iter().try_for_each(|&id| self.remove(ctx, id))?;
        self.evicted += ids.len() as u64;
        Ok(!ids.is_empty())
    }

    fn remove(&mut self, ctx: &mut Context, id: Id) -> Result<()> {
        self.write_back(ctx, &self.dirty_in(id), |_, _| true)?;
        let Some(entry) = self.entries.remove(&id) else { return Ok(()) };
        for address in entry.planes.iter().map(|plane| plane.key.surface.address.get()) {
            let others = self.by_address.remove(&address).into_iter().flatten().filter(|&other| other != id);
            self.by_address
                .extend(Some((address, others.collect::<SmallVec<_>>())).filter(|(_, ids)| !ids.is_empty()));
        }
        entry.ranges().for_each(|range| self.extents.remove(&range, id.0));
        self.bytes -= entry.image.bytes;
        self.dirty.changes += 1;
        self.turnover += 1;
        ctx.recorder.discard(entry.image);
        Ok(())
    }
}
