//! The hull stage. It writes control points to the guest's off-chip ring, and factors to its factor ring.
//! The CPU reads the factors, and tessellates.

use puck_command_processor::Statistic;
use puck_hardware::Generation;
use puck_hardware::registers::*;
use puck_recompiler::{Kind, Supplied};

use super::input::{Batch, Input, Share};
use super::reused::Reused;
use super::tessellator::Tessellator;
use crate::executor::Executor;
use crate::shader::Stage;
use crate::{Error, Result};

/// Tessellated primitives go on to the next stage once they have this many points.
const BATCH_POINTS: usize = 1 << 19;

puck_hardware::bit_fields! {
    /// VGT_HS_OFFCHIP_PARAM before GFX10.3 widened its first field.
    #[allow(dead_code, reason = "nothing builds one")]
    struct NarrowOffchipParam { offchip_buffering: 0..=8, offchip_granularity: 9..=10 }
}

/// How many blocks the off-chip ring has, and the bytes of each. A workgroup takes one.
fn offchip_blocks(registers: &Registers) -> (u32, u32) {
    let (wide, narrow) =
        (registers.get::<VgtHsOffchipParam>(), NarrowOffchipParam(registers.get::<VgtHsOffchipParam>().0));
    let (last, granularity) = match registers.guest().profile().generation {
        Generation::Gfx10_1 => (narrow.offchip_buffering(), narrow.offchip_granularity()),
        Generation::Gfx10_3 => (wide.offchip_buffering(), wide.offchip_granularity()),
    };
    (last + 1, (32 << 10) >> granularity)
}

/// The stage behind the tessellator.
pub(super) struct Next<'a> {
    /// The primitives that one of its workgroups takes.
    pub primitives: u32,
    pub run: &'a mut dyn FnMut(&mut Executor, Input<'_>) -> Result<()>,
}

/// What is kept from one draw to the next.
#[derive(Default)]
pub(super) struct Hull {
    factors: Vec<f32>,
    /// The four dwords of each vertex of each primitive, and then the table of shares.
    points: Vec<[u32; 4]>,
    shares: Vec<Share>,
    buffer: Reused,
}

impl Hull {
    /// Runs `stage` on patches, and hands on the primitives that they make, batch by batch.
    pub fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (stage, input): (&mut Stage, Input<'_>),
        mut next: Next<'_>,
    ) -> Result<()> {
        let Kind::Hull { patches } = stage.translation().kind else { return Ok(()) };
        let mut tessellator = Tessellator::new(registers)?;
        let (blocks, block_bytes) = offchip_blocks(registers);
        let group_factors = patches * tessellator.factors();
        let most = blocks.min(registers.get::<VgtTfRingSize>().size() / group_factors);
        if most == 0 {
            return Err(Error::unsupported("the tessellation factor ring is too small for one workgroup"));
        }
        self.points.clear();
        self.shares.clear();
        for batch in input.batches(patches, most.into())?.1 {
            executor.acquire(registers, &mut [Some(stage)], None)?;
            batch.supply(stage);
            stage.supply(|wanted| match wanted {
                Supplied::RingStride(ring) => {
                    Some([block_bytes, 4 * group_factors][usize::from(ring)].into())
                }
                _ => None,
            });
            executor.context.recorder.barrier();
            executor.dispatch(stage, [0; 3], [batch.size[0], batch.size[1], 1])?;
            executor.barrier();
            executor.queries.count(registers, Statistic::HullInvocations, batch.primitives());
            self.factors.resize((batch.workgroups() * group_factors) as usize, 0.0);
            let ring = registers.base::<VgtTfMemoryBase, VgtTfMemoryBaseHi>(0);
            executor.read(ring, bytemuck::cast_slice_mut(&mut self.factors))?;

            for group in 0..batch.workgroups() {
                self.tessellate(&mut tessellator, &batch, group, patches);
                self.deal(tessellator.primitive().vertices(), next.primitives, group * block_bytes);
                if self.points.len() >= BATCH_POINTS || group + 1 == batch.workgroups() {
                    self.hand_on(executor, registers, &mut next)?;
                }
            }
        }
        Ok(())
    }

    /// Appends the primitives of the patches of one hull workgroup.
    fn tessellate(&mut self, tessellator: &mut Tessellator, batch: &Batch<'_>, group: u32, patches: u32) {
        let (each, first) = (tessellator.factors() as usize, group % batch.size[0] * patches);
        let factors = self.factors.chunks_exact(each).skip((group * patches) as usize);
        for (place, factors) in (0..patches.min(batch.count - first)).zip(factors) {
            let point = |[u, v]: [f32; 2]| [u.to_bits(), v.to_bits(), place, batch.first + first + place];
            self.points.extend(tessellator.tessellate(factors).map(point));
        }
    }

    /// Deals the new primitives to workgroups. Those of two hull workgroups never share one.
    fn deal(&mut self, each: u32, per_group: u32, offchip: u32) {
        let dealt = self.shares.last().map_or(0, |share| share.first + share.count);
        let made = self.points.len() as u32 / each;
        let share = |first| Share { first, count: per_group.min(made - first), offchip, padding: 0 };
        self.shares.extend((dealt..made).step_by(per_group as usize).map(share));
    }

    fn hand_on(&mut self, executor: &mut Executor, registers: &Registers, next: &mut Next<'_>) -> Result<()> {
        if self.shares.is_empty() {
            return Ok(());
        }
        executor.queries.count(registers, Statistic::DomainInvocations, self.points.len() as u64);
        let table = size_of_val(&self.points[..]) as u64;
        self.points.extend_from_slice(bytemuck::cast_slice(&self.shares));
        let points = self.buffer.upload(&mut executor.context, bytemuck::cast_slice(&self.points))?;
        (next.run)(executor, Input::Tessellated { points, table: points.at(table), shares: &self.shares })?;
        self.points.clear();
        self.shares.clear();
        Ok(())
    }
}
