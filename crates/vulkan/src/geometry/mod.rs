//! The geometry front end: from a draw's vertices, through the guest's stages, to host draws.
//!
//! The hull stage and the legacy geometry stage, where a draw has them, each make a new list of primitives
//! for the next stage. How much they make is known only once they have run, so the CPU waits for them.

mod emitter;
mod exporter;
mod hull;
mod input;
mod reused;
mod streamout;
mod tessellator;

use puck_command_processor::{Draw, Statistic};
use puck_hardware::registers::{Registers, VgtGsInstanceCnt, VgtShaderStagesEn};
use puck_recompiler::{Kind, Primitive, Refusal, Shader};

pub(crate) use reused::Reused;
pub(crate) use tessellator::tessellated_primitive;

use crate::assembly::{self, Assembler, Reader, Vertices};
use crate::draw::Output;
use crate::executor::Executor;
use crate::query::Queries;
use crate::shader::Stage;
use crate::state::Targets;
use crate::{Error, Result, Span};
use exporter::Exporter;
use input::{Input, List};
use streamout::Streams;

/// What is kept from one draw to the next.
#[derive(Default)]
pub(crate) struct Geometry {
    assembler: Assembler,
    exporter: exporter::Kept,
    upstream: Upstream,
}

/// The stages before the one that exports.
#[derive(Default)]
struct Upstream {
    hull: (Option<Stage>, hull::Hull),
    emitter: (Option<Stage>, emitter::Emitter),
}

fn listed(vertices: &Vertices, placed: Option<Span>, draw: &Draw) -> Input<'static> {
    let Vertices { count, offset, id_shift, .. } = *vertices;
    let list = List { indices: vertices.indices(placed), count, offset, id_shift };
    Input::Listed { list, each: vertices.each, instances: draw.instances }
}

impl Geometry {
    /// Draws with the last stages and the state behind them, which have been prepared.
    #[inline]
    pub fn draw(
        &mut self,
        executor: &mut Executor,
        registers: &mut Registers,
        draw: &Draw,
        (stage, pixel, output): (&mut Stage, Option<&mut Stage>, &mut Output),
    ) -> Result<()> {
        let (stages, supplied) = (registers.get::<VgtShaderStagesEn>(), assembly::primitive(registers)?);
        let primitive = supplied.rasterised(registers);
        let streams = Streams::new(registers, primitive);
        let reader = match stage.translation().kind {
            _ if stages.hs_en() || stages.gs_en() && !stages.primgen_en() => Reader::Upstream,
            Kind::Vertex if !stage.translation().fetches_indices => {
                Reader::Host { counted: streams.is_some() || executor.queries.counts_statistics(registers) }
            }
            _ => Reader::Module,
        };
        let vertices = self.assembler.assemble(executor, registers, draw, reader)?;
        if executor.queries.counts_statistics(registers) {
            count_input(&mut executor.queries, registers, draw, &vertices);
        }
        let mut exporter = Exporter { stage, pixel, output, kept: &mut self.exporter, streams, primitive };
        if vertices.primitives == 0 {
            executor.surfaces.abandon();
        } else if reader == Reader::Upstream {
            self.upstream.run(
                executor,
                registers,
                (listed(&vertices, None, draw), supplied),
                &mut exporter,
            )?;
        } else {
            let stages = &mut [Some(&mut *exporter.stage), exporter.pixel.as_deref_mut()];
            let input = listed(&vertices, executor.acquire(registers, stages, vertices.range())?, draw);
            exporter.run(executor, registers, (input, 0), Some((vertices.host, vertices.primitives)))?;
        }
        if let Some(streams) = exporter.streams {
            streams.finish(registers, &mut executor.queries);
        }
        Ok(())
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
    fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (input, supplied): (Input<'_>, Primitive),
        exporter: &mut Exporter<'_>,
    ) -> Result<()> {
        let hull = select(executor, registers, Shader::hull(registers), &mut self.hull.0)?;
        let mut emitter =
            select(executor, registers, Shader::emitter(registers, supplied), &mut self.emitter.0)?;
        let primitives = match &emitter.as_deref().unwrap_or(exporter.stage).translation().kind {
            Kind::Emitter { primitives, .. } => *primitives,
            Kind::Workgroups(workgroups) => workgroups.primitives,
            _ => 1,
        };
        let output = exporter.primitive;
        let mut export = |executor: &mut Executor, input: Input<'_>, stream| {
            // The stages before may have had the targets written back.
            Targets::new(&mut executor.context, &mut executor.surfaces, registers)?;
            executor.acquire(
                registers,
                &mut [Some(&mut *exporter.stage), exporter.pixel.as_deref_mut()],
                None,
            )?;
            exporter.run(executor, registers, (input, stream), None)
        };
        let mut run = |executor: &mut Executor, input: Input<'_>| {
            if let Input::Tessellated { shares, .. } = input {
                let primitives = shares.iter().map(|share| u64::from(share.count)).sum();
                count_invocations(&mut executor.queries, registers, primitives);
            }
            match emitter.as_deref_mut() {
                Some(stage) => self.emitter.1.run(executor, registers, (stage, input, output), &mut export),
                None => export(executor, input, 0),
            }
        };
        match hull {
            Some(stage) => {
                self.hull.1.run(executor, registers, (stage, input), hull::Next { primitives, run: &mut run })
            }
            None => run(executor, input),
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
        count_invocations(queries, registers, primitives);
    }
}

/// Counts the runs of the geometry shader, if there is one, on `primitives`.
fn count_invocations(queries: &mut Queries, registers: &Registers, primitives: u64) {
    if registers.get::<VgtShaderStagesEn>().gs_en() {
        let each = registers.get::<VgtGsInstanceCnt>().invocations();
        queries.count(registers, Statistic::GeometryInvocations, primitives.wrapping_mul(each.into()));
    }
}
