//! Knowing that many views are still current, without asking for each.

use std::ops::Range;

use super::{Moment, Surfaces};
use crate::memory::ranges::RangeSet;
use crate::{Context, Result};

/// What some views, which are only read, depend on.
pub struct Sources {
    addresses: RangeSet,
    /// When they were last found current, with the work that last asked for each.
    moment: Moment,
    turnover: u64,
}

impl Surfaces {
    /// Runs `ask`, and notes what the images that it asks for depend on.
    pub fn with_sources<T>(
        &mut self,
        ctx: &mut Context,
        ask: impl FnOnce(&mut Context, &mut Self) -> Result<T>,
    ) -> Result<(T, Sources)> {
        let (moment, turnover) = (self.moment(ctx), self.cache.turnover);
        self.sources = Some(RangeSet::default());
        let (answer, addresses) = (ask(ctx, self), self.sources.take().unwrap_or_default());
        Ok((answer?, Sources { addresses, moment, turnover }))
    }

    /// Adds to those the memory of an image that is not asked for, since none of it is mapped.
    pub fn add_source(&mut self, range: Range<u64>) {
        self.sources.iter_mut().for_each(|sources| sources.insert(range.clone()));
    }

    /// Like [`Self::still_current`], but true also if all that has happened was elsewhere. It does not outlast a
    /// turn of the CPU, which keeps the images' times of use close enough for eviction.
    pub fn are_untouched(&mut self, ctx: &Context, sources: &mut Sources) -> bool {
        let (now, Sources { addresses, moment, turnover }) = (self.moment(ctx).state, sources);
        if moment.state != now
            && ctx.fast_paths
            && *turnover == self.cache.turnover
            && ctx.memory.are_unchanged(addresses, moment.state.0)
            && self.cache.dirty.are_unchanged(addresses, moment.state.1)
        {
            moment.state = now;
        }
        self.still_current(ctx, *moment)
    }
}
