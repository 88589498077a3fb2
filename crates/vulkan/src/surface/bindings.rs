//! Bindings: requests that have been worked out, and what keeps their images current from one piece of work to the next.

use std::ops::Range;

use ash::vk;
use puck_hardware::format::Number;
use smallvec::SmallVec;

use super::cache::Found;
use super::need::Need;
use super::request::Request;
use super::{Attachment, Surfaces};
use crate::memory::EVERYTHING;
use crate::{Context, Result};

/// The list of bindings starts again at this length, since a guest may never repeat a descriptor.
const MOST_BINDINGS: usize = 1 << 14;

/// The state of guest memory and of the cache during one piece of work.
#[derive(Clone, Copy)]
pub struct Moment {
    pub(super) state: (u64, u64),
    pub(super) work: u64,
}

/// A request, worked out.
pub struct Binding {
    pub need: Need,
    pub found: Found,
    pub attachment: Attachment,
    /// The memory that its contents depend on.
    sources: SmallVec<[Range<u64>; 2]>,
    /// The guest memory's epoch and the cache's count of changes at which it was last current.
    pub current: Option<(u64, u64)>,
    /// The cache's count of changes at which it was last dirty.
    pub soiled: Option<u64>,
}

impl Surfaces {
    /// The present, for [`Self::still_current`].
    #[inline]
    pub fn moment(&self, ctx: &Context) -> Moment {
        Moment { state: (ctx.epoch(), self.cache.dirty.changes), work: self.cache.now }
    }

    /// Whether the views that were asked for at `then`, to be read, need nothing done. The work in hand may
    /// then use them without asking again.
    #[inline]
    pub fn still_current(&mut self, ctx: &Context, then: Moment) -> bool {
        let is_current = self.moment(ctx).state == then.state;
        if is_current {
            self.cache.held_since = Some(self.with_held(then).work);
        }
        is_current
    }

    /// `then`, for views among which are some that the work in hand has used without asking again.
    pub fn with_held(&self, then: Moment) -> Moment {
        Moment { work: self.cache.held_since.map_or(then.work, |since| since.min(then.work)), ..then }
    }

    /// Comes when the work in hand has all of its images, and before it is recorded. Keeps their write-backs
    /// from undoing what it stores through buffers (`is_stored`) or `anywhere` through the page table.
    #[inline]
    pub fn share(
        &mut self,
        ctx: &mut Context,
        anywhere: bool,
        is_stored: impl Fn(&Range<u64>) -> bool,
    ) -> Result<()> {
        if anywhere {
            self.cache.flush_plain(ctx, &EVERYTHING)?;
        }
        for binding in self.written.iter().map(|&slot| &self.bindings[slot]) {
            if binding.soiled != Some(self.cache.dirty.changes) {
                self.cache.share(ctx, binding.found, &binding.need, &|range| anywhere || is_stored(range))?;
            }
        }
        Ok(())
    }

    /// Ends the work in hand, once it has all of its images and buffers: what it writes becomes dirty.
    #[inline]
    pub fn commit(&mut self) {
        for slot in self.written.drain(..) {
            let binding = &mut self.bindings[slot];
            if binding.soiled != Some(self.cache.dirty.changes) {
                self.cache.soil(binding.found, &binding.need);
                binding.soiled = Some(self.cache.dirty.changes);
            }
        }
        self.cache.now += 1;
        self.cache.held_since = None;
        let stale = || self.bindings.iter().filter(|binding| !self.cache.stands(binding.found)).count();
        if self.bindings.len() >= MOST_BINDINGS || self.sweep.is_due(self.bindings.len(), stale) {
            self.bindings.clear();
            self.slots.clear();
            (self.targets, self.restarts) = (None, self.restarts + 1);
        }
    }

    /// Ends the work in hand, which was refused and writes nothing.
    pub fn abandon(&mut self) {
        self.written.clear();
        self.commit();
    }

    /// Makes the image of a request current, and returns its binding. `None` if it names no guest memory.
    pub(super) fn bind(
        &mut self,
        ctx: &mut Context,
        request: Request,
        writes: bool,
    ) -> Result<Option<usize>> {
        let (known, is_target) = (self.slots.get(&request).copied(), !matches!(request, Request::Image(..)));
        let slot = match known.filter(|&slot| self.cache.stands(self.bindings[slot].found)) {
            Some(slot) => slot,
            None => match self.resolve_request(ctx, request)? {
                Some(slot) => slot,
                None => return Ok(None),
            },
        };
        if let Some(targets) = self.targets.as_mut().filter(|all| is_target && !all.contains(&(slot, writes)))
        {
            targets.push((slot, writes));
        }
        if let Some(sources) = &mut self.sources {
            self.bindings[slot].sources.iter().for_each(|range| sources.insert(range.clone()));
        }
        self.refresh(ctx, slot, writes).map(|()| Some(slot))
    }

    #[inline]
    pub(super) fn refresh(&mut self, ctx: &mut Context, slot: usize, writes: bool) -> Result<()> {
        let binding = &mut self.bindings[slot];
        self.cache.entry(binding.found.id).used = self.cache.now;
        if writes && binding.soiled != Some(self.cache.dirty.changes) {
            self.cache.prepare_write(ctx, binding.found, &binding.need)?;
        }
        if binding.current != Some((ctx.epoch(), self.cache.dirty.changes)) {
            let is_unchanged = |(epoch, changes)| {
                let is_same = |range| {
                    ctx.memory.is_unchanged(range, epoch) && self.cache.dirty.is_unchanged(range, changes)
                };
                binding.sources.iter().all(is_same)
            };
            if !binding.current.is_some_and(is_unchanged) {
                self.cache.refresh(ctx, binding.found, &binding.need, writes)?;
            }
            binding.current = Some((ctx.epoch(), self.cache.dirty.changes));
        }
        self.written.extend(writes.then_some(slot));
        Ok(())
    }

    fn resolve_request(&mut self, ctx: &mut Context, request: Request) -> Result<Option<usize>> {
        let Some(mut need) = request.need(ctx)? else { return Ok(None) };
        let found = self.cache.find(&need).map_or_else(|| self.create(ctx, &need), Ok)?;
        let entry = self.cache.entry(found.id);
        let (shape, aspect) = (entry.image.shape, entry.planes[found.plane].key.aspect);
        if need.sampled_as.is_some_and(|sampled_as| sampled_as.0 == aspect) {
            (need.view.format, need.view.aspects) = (shape.format, aspect);
        }
        let [width, height, _] = shape.level(need.view.levels[0]);
        let has = |aspect| need.planes.iter().any(|plane| plane.key.aspect == aspect);
        let attachment = Attachment {
            view: entry.image.view(&ctx.device, need.view)?,
            format: need.view.format,
            samples: shape.samples,
            width,
            height,
            layers: need.view.layers[1],
            channels: request.channels(),
            signed_as_float: need.planes[0]
                .key
                .conversion
                .is_some_and(|it| (it.guest.number, it.host.number) == (Number::Snorm, Number::Float)),
            has_depth: has(vk::ImageAspectFlags::DEPTH),
            has_stencil: has(vk::ImageAspectFlags::STENCIL),
        };
        let sources = self.cache.sources(found, &need);
        self.slots.insert(request, self.bindings.len());
        self.bindings.push(Binding { need, found, attachment, sources, current: None, soiled: None });
        Ok(Some(self.bindings.len() - 1))
    }

    pub(super) fn create(&mut self, ctx: &mut Context, need: &Need) -> Result<Found> {
        let found = self.cache.create(ctx, need)?;
        let budget = self.budget.unwrap_or(ctx.device.local_memory / 2);
        if self.cache.bytes > budget {
            // Making more room than is needed spares the next images the search.
            self.cache.shrink(ctx, budget / 8 * 7)?;
        }
        Ok(found)
    }
}
