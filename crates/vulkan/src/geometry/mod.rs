//! The geometry front end: from a draw's vertices, through the guest's stages, to host draws.
//!
//! The hull stage and the legacy geometry stage, where a draw has them, each make a new list of primitives
//! for the next stage.

mod emitter;
mod exporter;
mod filling;
mod gather;
mod hull;
mod input;
mod packing;
mod passes;
mod repeat;
mod reused;
mod sharing;
mod streamout;
mod variant;

use puck_command_processor::{Draw, Statistic};
use puck_hardware::registers::{Registers, VgtGsInstanceCnt, VgtShaderStagesEn};
use puck_recompiler::{Kind, Primitive, Refusal, Shader};

pub(crate) use exporter::only_exports;
pub(crate) use hull::tessellated_primitive;
pub(crate) use reused::Reused;
pub(crate) use streamout::is_rasterised;
pub(crate) use variant::{Demand, better_form};

use crate::assembly::{self, Assembler, Reader, Vertices};
use crate::draw::Output;
use crate::executor::Executor;
use crate::query::Queries;
use crate::shader::{Program, Stage};
use crate::{Error, Result};
use exporter::Exporter;
use input::{Batch, Part};
use passes::Next;
use streamout::Streams;
use variant::variant;

/// What is kept from one draw to the next.
#[derive(Default)]
pub(crate) struct Geometry {
    assembler: Assembler,
    exporter: exporter::Kept,
    upstream: Upstream,
    /// The exporting stage in another form than the one that was prepared.
    variant: Option<Stage>,
    sharing: Option<repeat::SharingForm>,
}

/// The stages before the one that exports.
#[derive(Default)]
struct Upstream {
    hull: (Option<Stage>, hull::Hull),
    emitter: (Option<Stage>, emitter::Emitter),
}

impl Geometry {
    /// Draws with the last stages and the state behind them, which have been prepared. `program` is that of
    /// `stage`.
    #[inline]
    pub fn draw(
        &mut self,
        executor: &mut Executor,
        registers: &mut Registers,
        (draw, program): (&Draw, Program),
        (stage, pixel, output): (&mut Stage, Option<&mut Stage>, &mut Output),
    ) -> Result<()> {
        let (stages, supplied) = (registers.get::<VgtShaderStagesEn>(), assembly::primitive(registers)?);
        let primitive = supplied.rasterised(registers);
        let streams = Streams::new(executor, registers, primitive)?;
        let is_plain = matches!(stage.translation().kind, Kind::Vertex) && !stages.hs_en() && !stages.gs_en();
        let reader = match is_plain && !stage.translation().fetches_indices {
            true => {
                Reader::Host { counted: streams.is_some() || executor.queries.counts_statistics(registers) }
            }
            false => Reader::Module,
        };
        let vertices = self.assembler.assemble(executor, registers, draw, reader)?;
        if executor.queries.counts_statistics(registers) {
            count_input(&mut executor.queries, registers, draw, &vertices);
        }
        let mut exporter = Exporter { stage, pixel, output, kept: &mut self.exporter, streams, primitive };
        let record = executor.late.record;
        if vertices.primitives == 0 && record.is_none() {
            executor.surfaces.abandon();
            return Ok(());
        } else if is_plain && streams.is_none() && record.is_none() {
            return exporter.draw_plain(executor, registers, &vertices, draw.instances);
        }
        let shader = variant(executor, registers, (exporter.stage, program), (&vertices, draw.instances));
        if let Some(stage) = select(executor, registers, Ok(shader), &mut self.variant)? {
            exporter.stage = stage;
        }
        let drawn = if let Some(record) = record {
            executor.surfaces.abandon();
            exporter.run(executor, registers, Batch::Late(&vertices, record), 0)
        } else if is_plain && exporter.stage.translation().kind == Kind::Vertex {
            exporter.draw_plain(executor, registers, &vertices, draw.instances)
        } else {
            self.upstream.run(executor, registers, (&vertices, draw.instances, supplied), &mut exporter)
        };
        if let (Ok(()), Some(streams)) = (&drawn, exporter.streams) {
            streams.finish(&mut executor.queries, registers);
        }
        drawn
    }
}

/// Loads a stage that the draw may have.
fn select<'a>(
    executor: &mut Executor,
    registers: &Registers,
    shader: Result<Option<Shader>, Refusal>,
    slot: &'a mut Option<Stage>,
) -> Result<Option<&'a mut Stage>> {
    let program = shader.map_err(Error::unsupported)?.map(|shader| executor.shaders.program(shader));
    program.map(|program| executor.select(registers, program, slot)).transpose()
}

impl Upstream {
    /// Takes the instances of a list through all stages, batch by batch. `supplied` is what the stage behind
    /// the hull stage is given.
    fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (vertices, instances, supplied): (&Vertices, u32, Primitive),
        exporter: &mut Exporter<'_>,
    ) -> Result<()> {
        let hull = select(executor, registers, Shader::hull(registers), &mut self.hull.0)?;
        let mut emitter =
            select(executor, registers, Shader::emitter(registers, supplied), &mut self.emitter.0)?;
        let intake = match &emitter {
            Some(stage) => emitter::intake(registers, stage)?,
            None => exporter.begin(executor, registers)?,
        };
        // The exporter binds the targets again for each of its draws.
        executor.surfaces.abandon();
        let run = &mut |executor: &mut Executor, batch: Batch<'_>| match emitter.as_deref_mut() {
            Some(stage) => self.emitter.1.run(executor, registers, (stage, batch), exporter),
            None => exporter.run(executor, registers, batch, 0),
        };
        match hull {
            Some(stage) => {
                self.hull.1.run(executor, registers, (stage, vertices, instances), Next { intake, run })
            }
            None => Part::all(vertices, instances, intake)?
                .try_for_each(|part| run(executor, Batch::Listed(part))),
        }
    }
}

/// The hardware may shade a shared vertex once or many times, so any count between those is right.
fn count_input(queries: &mut Queries, registers: &Registers, draw: &Draw, vertices: &Vertices) {
    let [indices, primitives] =
        [draw.count, vertices.primitives].map(|each| u64::from(each) * u64::from(draw.instances));
    queries.count(registers, Statistic::InputVertices, indices);
    queries.count(registers, Statistic::VertexInvocations, indices);
    queries.count(registers, Statistic::InputPrimitives, primitives);
    if !registers.get::<VgtShaderStagesEn>().hs_en() {
        let invocations = primitives.wrapping_mul(geometry_invocations(registers).into());
        queries.count(registers, Statistic::GeometryInvocations, invocations);
    }
}

/// How often a geometry shader runs for each primitive.
fn geometry_invocations(registers: &Registers) -> u32 {
    u32::from(registers.get::<VgtShaderStagesEn>().gs_en())
        * registers.get::<VgtGsInstanceCnt>().invocations()
}
