//! Binding the targets of an earlier draw again, and knowing when that is not even needed.

use std::hash::BuildHasher;

use puck_hardware::descriptor::ImageDescriptor;
use puck_recompiler::ImageUse;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Moment, Request, Surfaces};
use crate::{Context, Result};

/// Stays the same for as long as guest memory and all its copies on the device do, and never past the end of
/// a batch. The default is that of no time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(u64);

/// A bit for each of some images. Different images may share one.
pub type Marks = u128;

/// The targets that a draw has bound.
#[derive(Default)]
pub struct TargetList {
    /// The bindings, and whether each is written.
    bindings: SmallVec<[(usize, bool); 10]>,
    /// The count of times that the list of bindings had started again, if they were in it.
    restarts: Option<u64>,
    pub marks: Marks,
    /// When they were last found current, and dirty where written.
    at_rest: Option<Moment>,
}

impl Surfaces {
    /// The present.
    #[inline]
    pub fn stamp(&self, ctx: &Context) -> Stamp {
        Stamp(1 + ctx.epoch() + ctx.memory.moves + self.cache.dirty.changes)
    }

    /// Runs `bind`, and lists the targets that it binds.
    pub fn listing_targets<T>(
        &mut self,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, TargetList)> {
        self.targets = Some(SmallVec::new());
        let (bound, listed) = (bind(self), self.targets.take());
        let (restarts, bindings) = (listed.is_some().then_some(self.restarts), listed.unwrap_or_default());
        let marks = bindings.iter().fold(0, |marks, &(slot, _)| marks | self.mark_of(slot));
        Ok((bound?, TargetList { bindings, restarts, marks, at_rest: None }))
    }

    /// The mark of the image that was just found for `descriptor`.
    pub fn mark(&self, descriptor: &ImageDescriptor, usage: &ImageUse) -> Marks {
        self.slots.get(&Request::Image(*descriptor, *usage)).map_or(0, |&slot| self.mark_of(slot))
    }

    fn mark_of(&self, slot: usize) -> Marks {
        1 << (FxBuildHasher.hash_one(self.bindings[slot].found.id) % u64::from(Marks::BITS))
    }

    fn stand(&self, list: &TargetList) -> bool {
        list.restarts == Some(self.restarts)
            && list.bindings.iter().all(|&(slot, _)| self.cache.stands(self.bindings[slot].found))
    }

    /// Binds targets for the work in hand, unless other images must stand for them by now.
    pub fn bind_targets_again(&mut self, ctx: &mut Context, list: &TargetList) -> Result<bool> {
        if !self.stand(list) {
            return Ok(false);
        }
        list.bindings.iter().try_for_each(|&(slot, writes)| self.refresh(ctx, slot, writes)).map(|()| true)
    }

    /// Whether binding the targets and drawing to them would change nothing here. The work in hand may then
    /// draw to them unbound, as long as the [`Stamp`] stays the same.
    #[inline]
    pub fn keep_targets(&mut self, ctx: &Context, list: &mut TargetList) -> bool {
        list.at_rest.is_some_and(|then| self.still_current(ctx, then)) || self.are_at_rest(ctx, list)
    }

    fn are_at_rest(&mut self, ctx: &Context, list: &mut TargetList) -> bool {
        let now = self.moment(ctx);
        let rests = |&(slot, writes): &(usize, bool)| {
            let binding = &self.bindings[slot];
            binding.current == Some(now.state) && (!writes || binding.soiled == Some(now.state.1))
        };
        let are_at_rest = self.stand(list) && list.bindings.iter().all(rests);
        if are_at_rest {
            for &(slot, _) in &list.bindings {
                self.cache.entry(self.bindings[slot].found.id).used = now.work;
            }
            list.at_rest = Some(now);
        }
        are_at_rest
    }
}
