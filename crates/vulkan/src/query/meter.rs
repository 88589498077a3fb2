//! A pool of host queries, and their running totals in device memory.

use ash::vk;
use bytemuck::{Pod, Zeroable};

use crate::{Buffer, Context, Device, Helper, Location, Owned, Result};

static SUM_COUNTERS: Helper = Helper { spirv: spirv!("sum_counters.comp") };
static UNWRAP_TIMESTAMPS: Helper = Helper { spirv: spirv!("unwrap_timestamps.comp") };

const QUERIES: u32 = 256;

/// Stores `constant + factor * (the sum of some qwords)`. The addresses are the device's.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sum {
    pub target: u64,
    pub constant: u64,
    pub first_term: u64,
    pub terms: u32,
    pub stride: u32,
    /// With 32 bits after the point.
    pub factor: u64,
}

impl Sum {
    pub const ONE: u64 = 1 << 32;

    /// Evaluates the sums in order, after all earlier work.
    pub fn run(context: &mut Context, sums: &[Self]) -> Result<()> {
        // Lavapipe 26 loads the first term even if there is none.
        let readable =
            |&sum: &Self| if sum.terms == 0 { Self { first_term: sum.target, ..sum } } else { sum };
        let sums: Vec<_> = sums.iter().map(readable).collect();
        let push = [context.upload(bytemuck::cast_slice(&sums))?.address, sums.len() as u64];
        context.run(&SUM_COUNTERS, &[], bytemuck::bytes_of(&push), [1; 3])
    }
}

/// Queries of one type. Each yields a row of qwords.
pub(super) struct Meter {
    pool: Owned<vk::QueryPool>,
    /// A row of totals, then room for the row of each query.
    rows: Buffer,
    columns: u32,
    /// The queries that have been used since the last were freed, and those that are free but not reset.
    used: u32,
    stale: u32,
    /// How many bits a result has. Only a clock may have fewer than 64, and then it wraps.
    valid_bits: u32,
}

/// Makes the `count` timestamps behind `rows` count on from the qword there, which becomes the last of them.
fn unwrap_timestamps(context: &mut Context, rows: u64, valid_bits: u32, count: u32) -> Result<()> {
    let push = [rows, (1 << valid_bits) - 1, count.into()];
    context.run(&UNWRAP_TIMESTAMPS, &[], bytemuck::bytes_of(&push), [1; 3])
}

fn timestamp_bits(device: &Device) -> u32 {
    // SAFETY: the physical device belongs to the instance.
    let families = unsafe { device.instance.get_physical_device_queue_family_properties(device.physical) };
    families[device.queue_family as usize].timestamp_valid_bits
}

impl Meter {
    pub fn new(
        context: &mut Context,
        kind: vk::QueryType,
        statistics: vk::QueryPipelineStatisticFlags,
    ) -> Result<Self> {
        let columns = statistics.as_raw().count_ones().max(1);
        let size = u64::from(8 * columns * (1 + QUERIES));
        let rows = Buffer::new(&context.device, size, Location::Device)?;
        let info = vk::QueryPoolCreateInfo::default().query_type(kind).query_count(QUERIES);
        let device = &context.device;
        // SAFETY: the create info is valid, and the context waits for the GPU before a meter is dropped.
        let pool =
            unsafe { device.own(device.raw.create_query_pool(&info.pipeline_statistics(statistics), None)?) };
        context.recorder.fill(rows.span(), size, 0)?;
        let valid_bits = if kind == vk::QueryType::TIMESTAMP { timestamp_bits(&context.device) } else { 64 };
        Ok(Self { pool, rows, columns, used: 0, stale: QUERIES, valid_bits })
    }

    pub fn is_full(&self) -> bool {
        self.used == QUERIES
    }

    /// Resets the queries that have been freed, which ends the pass.
    ///
    /// That waits for their next use. Validation layers such as 1.3.239 forget a reset once its batch has run,
    /// if an earlier command buffer of that batch used the query.
    #[inline]
    pub fn prepare(&mut self, context: &mut Context) -> Result<()> {
        if self.stale > 0 {
            let commands = context.recorder.outside_pass()?;
            // SAFETY: the command buffer is recording outside a pass. A reset follows earlier commands on its queries.
            unsafe { context.device.raw.cmd_reset_query_pool(commands, *self.pool, 0, self.stale) };
            self.stale = 0;
        }
        Ok(())
    }

    /// A query that is ready for use. The meter must have been prepared, and not be full.
    pub fn take(&mut self) -> (vk::QueryPool, u32) {
        self.used += 1;
        (*self.pool, self.used - 1)
    }

    /// The device address of a qword. Row 0 has the totals.
    pub fn cell(&self, row: u32, column: u32) -> u64 {
        self.rows.span().address + u64::from(8 * (row * self.columns + column))
    }

    /// Copies the used queries to the rows from 1 on, evaluates `sums`, and frees the queries.
    pub fn evaluate(&mut self, context: &mut Context, sums: &[Sum]) -> Result<()> {
        let (commands, device) = (context.commands()?, &context.device.raw);
        let (pool, used, stride) = (*self.pool, self.used, u64::from(8 * self.columns));
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the command buffer is recording outside a pass, so every used query has ended.
        unsafe {
            device.cmd_copy_query_pool_results(commands, pool, 0, used, self.rows.raw, stride, stride, flags)
        };
        if self.valid_bits < 64 {
            unwrap_timestamps(context, self.cell(0, 0), self.valid_bits, used)?;
        }
        Sum::run(context, sums)?;
        (self.used, self.stale) = (0, self.stale.max(used));
        Ok(())
    }

    /// Adds the used queries to the totals, and frees them.
    pub fn total_up(&mut self, context: &mut Context) -> Result<()> {
        if self.used == 0 {
            return Ok(());
        }
        let (terms, stride) = (1 + self.used, 8 * self.columns);
        let total = |column| {
            let target = self.cell(0, column);
            Sum { target, constant: 0, first_term: target, terms, stride, factor: Sum::ONE }
        };
        self.evaluate(context, &(0..self.columns).map(total).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_of_36_bits_counts_on_where_it_wraps() {
        const TURN: u64 = 1 << 36;
        let mut context = Context::new(Default::default(), &Default::default()).unwrap();
        let mut rows = Buffer::new(&context.device, 40, Location::Readback).unwrap();
        rows.bytes_mut().copy_from_slice(bytemuck::bytes_of(&[TURN + 5, TURN - 1, 3, 3, 2]));
        unwrap_timestamps(&mut context, rows.span().address, 36, 4).unwrap();
        context.drain().unwrap();
        let found: [u64; 5] = bytemuck::pod_read_unaligned(rows.bytes_mut());
        assert_eq!(found, [3 * TURN + 2, 2 * TURN - 1, 2 * TURN + 3, 2 * TURN + 3, 3 * TURN + 2]);
    }
}
