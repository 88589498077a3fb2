//! The guest's counters: occlusion, pipeline statistics and timestamps.
//!
//! The guest's counters run for ever, and a guest query is the difference of two samples. Host queries have a
//! beginning and an end, within one pass. So their results are added to totals on the device, which a sample
//! stores in guest memory; the CPU never waits. Nothing is measured before a counter's first sample.

mod meter;
mod saved;
mod tallies;
mod timestamps;

use ash::vk;
use puck_command_processor::{Counter, Counts, Statistic, StreamCounts};
use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_hardware::registers::{ComputePipelinestatEnable, DbCountControl, Registers};

use crate::recorder::Query;
use crate::{Context, Error, Result};
use meter::{Meter, Sum};
pub use saved::Totals;
use tallies::Tallies;
pub(crate) use timestamps::Timestamps;

/// What only the host can count, in the order of its results. The front end's counts are known on the CPU.
const HOST_STATISTICS: [(vk::QueryPipelineStatisticFlags, Statistic); 3] = [
    (vk::QueryPipelineStatisticFlags::CLIPPING_INVOCATIONS, Statistic::ClipperInvocations),
    (vk::QueryPipelineStatisticFlags::CLIPPING_PRIMITIVES, Statistic::ClipperPrimitives),
    (vk::QueryPipelineStatisticFlags::FRAGMENT_SHADER_INVOCATIONS, Statistic::PixelInvocations),
];

/// The state of the guest's counters.
#[derive(Default)]
pub(crate) struct Queries {
    counts: Counts,
    tallies: Tallies,
    samples: Option<Meter>,
    statistics: Option<Meter>,
    /// Whether the clock has been sampled.
    has_clock: bool,
}

fn counts_samples(registers: &Registers) -> bool {
    let control = registers.get::<DbCountControl>();
    control.zpass_enable() != 0 && !control.zpass_increment_disable()
}

impl Queries {
    /// Whether work with these registers adds to the pipeline statistics.
    #[inline]
    pub fn counts_statistics(&self, registers: &Registers) -> bool {
        self.statistics.is_some() && registers.get::<ComputePipelinestatEnable>().pipelinestat_enable()
    }

    /// Adds to a statistic that the CPU counts, if the registers say so.
    pub fn count(&mut self, registers: &Registers, statistic: Statistic, amount: u64) {
        if self.counts_statistics(registers) {
            let count = &mut self.counts.pipeline[statistic as usize];
            *count = count.wrapping_add(amount);
        }
    }

    /// Adds to the counts of a streamout stream.
    pub fn add_streamed(&mut self, stream: usize, more: StreamCounts) {
        let counts = &mut self.counts.streams[stream];
        counts.needed = counts.needed.wrapping_add(more.needed);
        counts.written = counts.written.wrapping_add(more.written);
    }

    /// Makes sure that [`Self::measure`] finds a free query. This may end the pass.
    #[inline]
    pub fn make_room(&mut self, context: &mut Context) -> Result<()> {
        for meter in [&mut self.samples, &mut self.statistics].into_iter().flatten() {
            if meter.is_full() {
                meter.total_up(context)?;
            }
            meter.prepare(context)?;
        }
        Ok(())
    }

    /// Inside a pass, opens or closes host queries so that the next draw counts as the registers say.
    #[inline]
    pub fn measure(&mut self, context: &mut Context, commands: vk::CommandBuffer, registers: &Registers) {
        let wanted = [counts_samples(registers), self.counts_statistics(registers)];
        let flags = [vk::QueryControlFlags::PRECISE, vk::QueryControlFlags::empty()];
        for (slot, meter) in [&mut self.samples, &mut self.statistics].into_iter().enumerate() {
            match meter {
                Some(meter) if wanted[slot] => context.recorder.open_query(slot, commands, || {
                    let (pool, index) = meter.take();
                    Query { pool, index, flags: flags[slot] }
                }),
                _ => context.recorder.close_query(slot, commands),
            }
        }
    }

    /// Stores a counter at `address`, after all earlier work. No image may be dirty there.
    pub fn sample(&mut self, context: &mut Context, counter: Counter, address: GuestAddress) -> Result<()> {
        let mut sums = self.sums(context, counter)?;
        let range = address.get()..address.get() + counter.size(context.guest);
        if counter == Counter::Clock {
            return context.owe_timestamp(range, sums[0]);
        }
        let span = context.writable(range)?;
        sums.iter_mut().for_each(|sum| sum.target += span.address);
        Sum::run(context, &sums)
    }

    /// The qwords of a counter after all earlier work. Their targets count from the start of a sample.
    /// The clock's lacks its timestamp.
    fn sums(&mut self, context: &mut Context, counter: Counter) -> Result<Vec<Sum>> {
        let layout = counter.layout(context.guest, &self.counts);
        let mut sums: Vec<_> =
            layout.map(|(target, constant)| Sum { target, constant, ..Sum::default() }).collect();
        self.tallies.add_to(counter, &mut sums);
        let mut add = |qword: usize, first_term| {
            sums[qword] = Sum { first_term, terms: 1, factor: Sum::ONE, ..sums[qword] }
        };
        let none = vk::QueryPipelineStatisticFlags::empty();
        match counter {
            Counter::Samples => {
                require(context, Feature::OcclusionQueryPrecise)?;
                let meter = started(&mut self.samples, context, vk::QueryType::OCCLUSION, none)?;
                meter.total_up(context)?;
                add(0, meter.cell(0, 0));
            }
            Counter::Pipeline => {
                require(context, Feature::PipelineStatisticsQuery)?;
                let flags = HOST_STATISTICS.iter().fold(none, |all, &(flag, _)| all | flag);
                let meter =
                    started(&mut self.statistics, context, vk::QueryType::PIPELINE_STATISTICS, flags)?;
                meter.total_up(context)?;
                for (column, (_, statistic)) in (0..).zip(HOST_STATISTICS) {
                    add(statistic as usize, meter.cell(0, column));
                }
            }
            Counter::Clock => {
                context.ticks_per_host_tick()?;
                self.has_clock = true;
            }
            Counter::Streamout(_) => {}
        }
        Ok(sums)
    }
}

fn started<'a>(
    meter: &'a mut Option<Meter>,
    context: &mut Context,
    kind: vk::QueryType,
    statistics: vk::QueryPipelineStatisticFlags,
) -> Result<&'a mut Meter> {
    match meter {
        Some(meter) => Ok(meter),
        None => Ok(meter.insert(Meter::new(context, kind, statistics)?)),
    }
}

fn require(context: &Context, feature: Feature) -> Result<()> {
    if context.device.enabled.has(feature) {
        return Ok(());
    }
    Err(Error::unsupported(format_args!("the query needs {feature}, which is not enabled")))
}
