//! The guest's timestamps. One is taken at once, and stored when its bytes are needed or the submission ends.
//!
//! Storing takes a copy, a dispatch and their barriers, which would otherwise be part of what the guest measures.

use std::ops::Range;

use ash::vk;

use super::meter::{Meter, Sum};
use crate::memory::{EVERYTHING, Use};
use crate::{Context, Error, Result};

/// The host's timestamps, and the guest qwords that wait for them.
#[derive(Default)]
pub(crate) struct Timestamps {
    meter: Option<Meter>,
    owed: Vec<(Range<u64>, Sum)>,
}

impl Context {
    /// Takes a timestamp after all earlier work, and adds it to `sum` in the guest's ticks.
    fn take_timestamp(&mut self, sum: Sum) -> Result<Sum> {
        let factor = self.ticks_per_host_tick()?;
        if self.timestamps.meter.as_ref().is_some_and(Meter::is_full) {
            self.store_owed()?;
        }
        let mut meter = match self.timestamps.meter.take() {
            Some(meter) => meter,
            None => Meter::new(self, vk::QueryType::TIMESTAMP, vk::QueryPipelineStatisticFlags::empty())?,
        };
        let prepared = meter.prepare(self);
        let meter = self.timestamps.meter.insert(meter);
        prepared?;
        let (commands, (pool, index)) = (self.recorder.outside_pass()?, meter.take());
        let stage = vk::PipelineStageFlags2::ALL_COMMANDS;
        // SAFETY: the command buffer is recording, and the query was reset and is unused.
        unsafe { self.device.raw.cmd_write_timestamp2(commands, stage, pool, index) };
        Ok(Sum { first_term: meter.cell(1 + index, 0), terms: 1, factor, ..sum })
    }

    /// Has `sum` and the present time stored at `range`, before anything else uses those bytes.
    pub(super) fn owe_timestamp(&mut self, range: Range<u64>, sum: Sum) -> Result<()> {
        self.memory.check_writable(&range)?;
        let sum = self.take_timestamp(sum)?;
        self.memory.promise(range.clone());
        self.timestamps.owed.push((range, sum));
        if self.fast_paths { Ok(()) } else { self.store_owed() }
    }

    /// Stores the timestamps that are owed, if one belongs in `range`.
    #[inline]
    pub(crate) fn store_timestamps(&mut self, range: &Range<u64>) -> Result<()> {
        if self.memory.promised.overlaps(range) { self.store_owed() } else { Ok(()) }
    }

    #[inline(never)]
    fn store_owed(&mut self) -> Result<()> {
        let Self { memory, recorder, timestamps, .. } = self;
        // Placing one range may move another, so the places count only the second time.
        for (range, _) in &timestamps.owed {
            memory.write_held(recorder, range)?;
            memory.place(recorder, range, Use::Written)?;
        }
        let placed = |(range, sum): &(Range<u64>, Sum)| {
            Ok(Sum { target: memory.place_for_write(recorder, range.clone())?.address, ..*sum })
        };
        let sums = timestamps.owed.iter().map(placed).collect::<Result<Vec<_>>>()?;
        self.sum_timestamps(&sums)?;
        self.timestamps.owed.clear();
        self.memory.promised.clear();
        Ok(())
    }

    /// Stores `sum` and the present time at its own target.
    pub(super) fn store_timestamp_now(&mut self, sum: Sum) -> Result<()> {
        self.store_timestamps(&EVERYTHING)?;
        let sum = self.take_timestamp(sum)?;
        self.sum_timestamps(&[sum])
    }

    /// Evaluates sums of the timestamps so far, and frees their queries.
    fn sum_timestamps(&mut self, sums: &[Sum]) -> Result<()> {
        let Some(mut meter) = self.timestamps.meter.take() else { return Ok(()) };
        let result = meter.evaluate(self, sums);
        self.timestamps.meter = Some(meter);
        result
    }

    /// The guest clock's ticks in one of the host's, with 32 bits after the point.
    pub(super) fn ticks_per_host_tick(&self) -> Result<u64> {
        let limits = &self.device.properties.limits;
        if limits.timestamp_compute_and_graphics == vk::FALSE {
            return Err(Error::unsupported(
                "a timestamp needs timestampComputeAndGraphics, which the device lacks",
            ));
        }
        let ticks = f64::from(limits.timestamp_period) * 1e-9 * self.guest.profile().timestamp_hz as f64;
        Ok((ticks * Sum::ONE as f64).round() as u64)
    }
}
