//! The counters' totals as (key, value) pairs. Saved states hold these, so a key never changes its meaning.

use std::time::Duration;

use puck_command_processor::{Counter, Counts};

use super::Queries;
use super::meter::Sum;
use crate::{Buffer, Context, Error, Location, Result};

/// A key is 256 times a counter's place here, plus the place of a qword among those that sampling it writes.
const COUNTERS: [Counter; 7] = [
    Counter::Clock,
    Counter::Samples,
    Counter::Pipeline,
    Counter::Streamout(0),
    Counter::Streamout(1),
    Counter::Streamout(2),
    Counter::Streamout(3),
];

/// The totals of the counters that a guest has begun to use.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    counts: Counts,
    ticks: u64,
    started: Vec<Counter>,
}

impl Totals {
    /// Fails with the first key that means nothing.
    pub fn from_pairs(pairs: &[(u32, u64)]) -> Result<Self, u32> {
        let mut totals = Self::default();
        for &(key, value) in pairs {
            let (counter, counts) = (*COUNTERS.get(key as usize >> 8).ok_or(key)?, &mut totals.counts);
            *match (counter, key as usize & 0xff) {
                (Counter::Clock, 0) => &mut totals.ticks,
                (Counter::Samples, 0) => &mut counts.samples,
                (Counter::Pipeline, index) => counts.pipeline.get_mut(index).ok_or(key)?,
                (Counter::Streamout(stream), 0) => &mut counts.streams[stream].needed,
                (Counter::Streamout(stream), 1) => &mut counts.streams[stream].written,
                _ => return Err(key),
            } = value;
            totals.started.extend((!totals.started.contains(&counter)).then_some(counter));
        }
        Ok(totals)
    }
}

impl Queries {
    /// Waits for the qwords that sampling `counter` would write.
    fn total(&mut self, context: &mut Context, counter: Counter) -> Result<Vec<u64>> {
        let mut sums = self.sums(context, counter)?;
        // The first render back end has every sample.
        sums.truncate(if counter == Counter::Samples { 1 } else { sums.len() });
        let mut buffer = Buffer::new(&context.device, 8 * sums.len() as u64, Location::Readback)?;
        (0..).zip(&mut sums).for_each(|(index, sum)| sum.target = buffer.span().address + 8 * index);
        match counter {
            Counter::Clock => context.store_timestamp_now(sums[0])?,
            _ => Sum::run(context, &sums)?,
        }
        context.drain()?;
        Ok(bytemuck::pod_collect_to_vec(buffer.bytes_mut()))
    }

    pub fn save(&mut self, context: &mut Context) -> Result<Vec<(u32, u64)>> {
        let mut pairs = Vec::new();
        for (place, counter) in (0..).zip(COUNTERS) {
            let is_started = match counter {
                Counter::Clock => self.has_clock,
                Counter::Samples => self.samples.is_some(),
                Counter::Pipeline => self.statistics.is_some(),
                Counter::Streamout(_) => true,
            };
            if is_started {
                pairs.extend((place << 8..).zip(self.total(context, counter)?));
            }
        }
        Ok(pairs)
    }

    /// Counts on from `totals`. The device must be done with the old counters.
    pub fn restore(&mut self, context: &mut Context, totals: &Totals) -> Result<()> {
        *self = Self { counts: totals.counts, ..Self::default() };
        for &counter in totals.started.iter().filter(|counter| !matches!(counter, Counter::Streamout(_))) {
            match self.total(context, counter) {
                // The guest's next sample of it is refused for the same reason.
                Err(Error::Unsupported(_)) => {}
                Ok(now) if counter == Counter::Clock => {
                    let (ahead, rate) =
                        (totals.ticks.wrapping_sub(now[0]), context.guest.profile().timestamp_hz);
                    self.counts.clock =
                        Duration::new(ahead / rate, (ahead % rate * 1_000_000_000 / rate) as u32);
                }
                other => drop(other?),
            }
        }
        Ok(())
    }
}
