//! The hull stage. It writes control points to the guest's off-chip ring, and factors to its factor ring, from
//! which a shader tessellates.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::Statistic;
use puck_hardware::Generation;
use puck_hardware::registers::*;
use puck_recompiler::{Kind, Primitive, Supplied};

use super::input::{Batch, Intake, Part};
use super::passes::{MOST_MAKERS, Made, Next, Passes};
use super::reused::Reused;
use crate::assembly::Vertices;
use crate::executor::Executor;
use crate::memory::range;
use crate::shader::Stage;
use crate::{Error, Helper, Location, Result, Span};

static TESSELLATE: Helper = Helper { spirv: spirv!("tessellate.comp") };

const MOST_SEGMENTS: f32 = 64.0;

/// The bytes of a point at [`Supplied::Vertices`].
const POINT_BYTES: u32 = 16;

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

/// What the tessellator makes.
pub(crate) fn tessellated_primitive(registers: &Registers) -> Result<Primitive> {
    const LINES: u32 = 0;
    let param = registers.get::<VgtTfParam>();
    match (param.kind(), param.partitioning(), param.topology()) {
        (..=2, ..=3, 0) => Ok(Primitive::Point),
        (LINES, ..=3, 1) => Ok(Primitive::Line),
        (1..=2, ..=3, 2..=3) => Ok(Primitive::Triangle),
        _ => Err(Error::unsupported(format_args!("VGT_TF_PARAM {:#x} names no tessellation", param.0))),
    }
}

/// The state of the tessellator.
#[derive(Clone, Copy)]
struct Tessellator {
    domain: u32,
    spacing: u32,
    topology: u32,
    highest: f32,
}

impl Tessellator {
    fn new(registers: &Registers) -> Self {
        let (param, highest) = (registers.get::<VgtTfParam>(), registers.get::<VgtHosMaxTessLevel>().value());
        let highest = if highest >= 1.0 { highest.min(MOST_SEGMENTS) } else { 1.0 };
        Self { domain: param.kind(), spacing: param.partitioning(), topology: param.topology(), highest }
    }

    /// The dwords that a patch has in the factor ring.
    fn factors(&self) -> u32 {
        2 * self.domain + 2
    }

    /// No patch makes more primitives than this. Odd and even spacing may add a segment, and an inner level of 1
    /// may count as 3.
    fn most_primitives(&self) -> u32 {
        const POWER_OF_TWO: u32 = 1;
        let whole = self.highest.ceil() as u32;
        let segments = if self.spacing == POWER_OF_TWO { whole.next_power_of_two() } else { whole + 1 };
        let segments = segments.clamp(3, MOST_SEGMENTS as u32);
        match self.domain {
            0 => segments * (segments + 1),
            1 => 3 * segments * segments / 2,
            _ => 2 * segments * segments,
        }
    }
}

/// The push constants of tessellate.comp.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Patches {
    ring: u64,
    spacing: u32,
    topology: u32,
    highest: f32,
    first: u32,
    count: u32,
    instance_groups: u32,
}

/// What is kept from one draw to the next.
#[derive(Default)]
pub(super) struct Hull {
    factors: Reused,
    passes: Passes,
}

impl Hull {
    /// Runs `stage` on the instances of a list of patches, and hands on the primitives that they make.
    pub fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (stage, vertices, instances): (&mut Stage, &Vertices, u32),
        mut next: Next<'_>,
    ) -> Result<()> {
        let Kind::Hull { patches } = stage.translation().kind else { return Ok(()) };
        let (tessellator, each) = (Tessellator::new(registers), tessellated_primitive(registers)?.vertices());
        let (blocks, block_bytes) = offchip_blocks(registers);
        let group_factors = patches * tessellator.factors();
        let most = blocks.min(registers.get::<VgtTfRingSize>().size() / group_factors).min(MOST_MAKERS);
        if most == 0 {
            return Err(Error::unsupported("the tessellation factor ring is too small for one workgroup"));
        }
        for part in Part::all(vertices, instances, Intake::new(stage, patches, 1, most.into()))? {
            let batch = Batch::Listed(part);
            batch.acquire(executor, registers, &mut [Some(stage)])?;
            stage.supply(|wanted| {
                let Supplied::RingStride(ring) = wanted else { return None };
                Some([block_bytes, 4 * group_factors][usize::from(ring)].into())
            });
            batch.dispatch(executor, stage, 1)?;
            executor.barrier();
            executor.queries.count(registers, Statistic::HullInvocations, part.primitives().into());
            let (ring, source) = self.factors(executor, registers, part.groups() * group_factors)?;
            let constants = Patches {
                ring: ring.address,
                spacing: tessellator.spacing,
                topology: tessellator.topology,
                highest: tessellator.highest,
                first: part.first,
                count: part.count,
                instance_groups: part.size[0],
            };
            let made = Made {
                helper: &TESSELLATE,
                constants: bytes_of(&constants),
                variant: tessellator.domain,
                source,
                makers: part.groups(),
                elements: patches,
                most: (tessellator.most_primitives() * part.count.min(patches)).div_ceil(patches),
                each,
                vertex_bytes: POINT_BYTES,
                offchip: block_bytes,
                counted: [
                    (Statistic::DomainInvocations, each),
                    (Statistic::GeometryInvocations, super::geometry_invocations(registers)),
                ],
            };
            self.passes.run(executor, registers, &made, &mut next)?;
        }
        Ok(())
    }

    /// Where the next step can read the start of the factor ring, and where it is to keep a copy.
    fn factors(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        dwords: u32,
    ) -> Result<(Span, Span)> {
        let (ring, size) = (registers.base::<VgtTfMemoryBase, VgtTfMemoryBaseHi>(0), 4 * u64::from(dwords));
        let kept = self.factors.reserve(&mut executor.context, size, Location::Device)?.span();
        executor.surfaces.flush(&mut executor.context, range(ring, size))?;
        Ok((executor.context.readable(range(ring, size))?, kept))
    }
}
