//! Indirect draws whose module reads the guest's list itself: a mesh shader, or a vertex shader that needs whole
//! primitives.
//!
//! Neither keeps anything in memory, so one host command serves a draw of any size. Compute work does, and the CPU
//! must know how many batches it takes.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::{Draw, IndirectDraw};
use puck_hardware::registers::Registers;
use puck_recompiler::{Kind, Translation};

use super::arguments::{Packet, Recipe, Records, has_streams};
use super::oversized::Excess;
use crate::draw::Graphics;
use crate::executor::Executor;
use crate::{Helper, Result, assembly, geometry};

pub(super) static RECIPE: Recipe =
    Recipe { helper: Helper { spirv: spirv!("module_arguments.comp") }, record };

/// Every draw that streams out ends the render pass. Past this many, waiting for the count costs less.
const MOST_STREAMING: u32 = 64;

/// The own constants of module_arguments.comp.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Taking {
    oversized: u64,
    each: u32,
    per_group: u32,
    parts: u32,
    drawn: u32,
}

impl Taking {
    fn new(translation: &Translation, each: u32) -> Option<Self> {
        match translation.kind {
            Kind::Mesh { primitives, parts } => {
                Some(Self { each, per_group: primitives, parts, ..Self::default() })
            }
            Kind::Vertex => Some(Self { each, drawn: translation.host_vertices, ..Self::default() }),
            _ => None,
        }
    }
}

/// The draw of all the indices that the packet's draws may take.
pub(super) fn whole(draw: &IndirectDraw) -> Draw {
    let count = draw.indices.map_or(0, |indices| indices.available);
    Draw { origin: draw.origin, count, instances: 1, indices: draw.indices }
}

fn record(
    executor: &mut Executor,
    graphics: &mut Graphics,
    registers: &mut Registers,
    (draw, request): Packet<'_>,
) -> Result<bool> {
    let whole = whole(draw);
    let are_many = has_streams(registers) && draw.table.is_some_and(|table| table.draws > MOST_STREAMING);
    let taking = assembly::listed_vertices(registers, &whole)?
        .filter(|_| geometry::is_rasterised(registers, 0) && !are_many)
        .and_then(|each| Taking::new(graphics.vertex.as_ref()?.translation(), each));
    let Some(taking) = taking else { return Ok(false) };
    let oversized = executor.late.oversized.address(&executor.context.device, Excess::Meshes)?;
    let records = Records::reserve(executor, draw)?;
    request.run(executor, (draw, records), bytes_of(&Taking { oversized, ..taking }))?;
    let result = records.each().try_for_each(|record| {
        record.forget(registers);
        executor.late.record = Some(record);
        graphics.draw(executor, registers, &whole)
    });
    records.first.forget(registers);
    result.map(|()| true)
}
