//! Recording a host draw, with as little state as will do.

use ash::{ext, vk};
use puck_hardware::registers::Registers;
use puck_recompiler::Supplied;

use super::host::{HostDraw, IndexBuffer};
use super::setup::Setups;
use super::stipple;
use crate::Result;
use crate::executor::{BATCH_LENGTH, Executor};
use crate::pipeline::{Key, Pipeline};
use crate::shader::{Bound, Sets, Stage};
use crate::state::{Fixed, Sent, Targets};

/// What the open pass has been given.
#[derive(Default)]
struct Given {
    pipeline: vk::Pipeline,
    /// The [count of changes](Setups::changes) of the setup whose dynamic state it has.
    setup: Option<u64>,
    assembly: Option<(vk::PrimitiveTopology, bool)>,
    indices: Option<IndexBuffer>,
    stages: Bound,
}

/// The rasteriser and all behind it: the state of the last draw, and what of it is bound.
#[derive(Default)]
pub(crate) struct Output {
    pub(super) setups: Setups,
    pub(super) pipeline: Option<(Key, Pipeline)>,
    given: Given,
    sent: Sent,
    meshes: Option<ext::mesh_shader::Device>,
}

impl Output {
    /// The state of the last draw.
    #[inline]
    pub fn fixed(&self) -> &Fixed {
        &self.setups.current().fixed
    }

    /// Whether a stage that has been acquired stores nothing, and reads none of the targets.
    #[inline]
    pub fn is_apart(&self, stage: &Stage) -> bool {
        stage.stays_off(self.setups.current().targets.marks)
    }

    /// Binds the targets of the draw in hand once more.
    pub fn bind_targets(&self, executor: &mut Executor, registers: &Registers) -> Result<()> {
        let Executor { context, surfaces, .. } = executor;
        if !surfaces.bind_targets_again(context, &self.setups.current().targets)? {
            Targets::new(context, surfaces, registers)?;
        }
        Ok(())
    }

    /// Gives a stage that makes positions the transform that the viewport cannot do.
    #[inline]
    fn supply_remap(&self, stage: &mut Stage) {
        let Some(axes) = self.fixed().remap() else { return };
        stage.supply(|wanted| match wanted {
            Supplied::PositionScale(at, axis) => {
                Some(axes[usize::from(at)][usize::from(axis)].scale.to_bits().into())
            }
            Supplied::PositionOffset(at, axis) => {
                Some(axes[usize::from(at)][usize::from(axis)].offset.to_bits().into())
            }
            _ => None,
        });
    }

    /// Records a draw of stages that have been acquired and supplied.
    #[inline]
    pub fn draw(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        vertex: &mut Stage,
        mut pixel: Option<&mut Stage>,
        draw: &HostDraw,
    ) -> Result<()> {
        if pixel.as_deref().is_some_and(|stage| stage.module.traits.is_stippled) {
            let segments = stipple::begin(&mut executor.context, vertex, draw)?;
            self.record(executor, registers, vertex, pixel.as_deref_mut(), draw)?;
            stipple::measure(&mut executor.context, registers, vertex, segments)?;
        }
        self.record(executor, registers, vertex, pixel, draw)
    }

    /// Records a draw with the pipeline and the state of the last, unless pass number `pass` cannot go on.
    #[inline(always)]
    pub(super) fn draw_again(
        &mut self,
        executor: &mut Executor,
        pass: u64,
        (vertex, pixel): (&mut Stage, Option<&mut Stage>),
        draw: &HostDraw,
    ) -> bool {
        let Executor { context, shaders, .. } = executor;
        let (Some((_, pipeline)), Some(commands)) =
            (&self.pipeline, context.recorder.continue_pass(pass, BATCH_LENGTH))
        else {
            return false;
        };
        let sets = Sets { commands, point: vk::PipelineBindPoint::GRAPHICS, layout: pipeline.layout };
        if sets.bind(context, (&mut shaders.layouts, &mut self.given.stages), vertex, pixel).is_err() {
            context.recorder.barrier();
            return false;
        }
        // SAFETY: all that the pipeline uses is bound, and the indices lie within their buffer.
        unsafe { draw.record(&context.device.raw, commands, &mut self.given.indices) };
        true
    }

    fn record(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        vertex: &mut Stage,
        mut pixel: Option<&mut Stage>,
        draw: &HostDraw,
    ) -> Result<()> {
        self.supply_remap(vertex);
        let pipeline = self.pipeline(executor, registers, vertex, pixel.as_deref())?;
        let Executor { context, shaders, queries, late, .. } = executor;
        queries.make_room(context)?;
        let setup = self.setups.current();
        let stays_off = |stage: &Stage| self.is_apart(stage);
        let (commands, is_new) = if stays_off(vertex) && pixel.as_deref().is_none_or(stays_off) {
            context.recorder.inside_pass_apart(&setup.pass)?
        } else {
            if vertex.writes_images() || pixel.as_deref().is_some_and(Stage::writes_images) {
                context.recorder.barrier();
            }
            context.recorder.inside_pass(&setup.pass)?
        };
        queries.measure(context, commands, registers);
        if is_new {
            self.given = Given::default();
        }
        let assembly = (!vertex.module.is_mesh()).then_some((draw.topology, draw.restart));
        // SAFETY: the command buffer is recording inside a pass that the state and the pipeline were made for.
        unsafe { self.bind(&context.device.raw, commands, pipeline.raw, assembly) };
        let point = vk::PipelineBindPoint::GRAPHICS;
        Sets { commands, point, layout: pipeline.layout }
            .bind(context, (&mut shaders.layouts, &mut self.given.stages), vertex, pixel.as_deref_mut())
            .inspect_err(|_| context.recorder.barrier())?;
        let device = &context.device.raw;
        // SAFETY: all that the pipeline uses is bound, and the indices lie within their buffer.
        unsafe {
            if assembly.is_some() {
                late.gated(commands, point, || draw.record(device, commands, &mut self.given.indices));
            } else {
                let load = || ext::mesh_shader::Device::new(&context.device.instance, device);
                late.gated(commands, point, || {
                    draw.record_meshes(self.meshes.get_or_insert_with(load), commands)
                });
            }
        }
        executor.commit([&*vertex].into_iter().chain(pixel.as_deref()));
        Ok(())
    }

    #[inline]
    fn pipeline(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        vertex: &Stage,
        pixel: Option<&Stage>,
    ) -> Result<Pipeline> {
        let (setup, vertex, pixel) =
            (self.setups.current(), &vertex.module, pixel.map(|stage| &stage.module));
        let key = Key::graphics(vertex, pixel.map(AsRef::as_ref), setup.state);
        if let Some((_, pipeline)) = self.pipeline.filter(|&(last, _)| last == key) {
            return Ok(pipeline);
        }
        let Executor { context, pipelines, .. } = executor;
        let state = (setup.state, &setup.fixed.baked);
        let pipeline = pipelines.graphics(context, registers, (vertex, pixel), state)?;
        self.pipeline = Some((key, pipeline));
        Ok(pipeline)
    }

    /// # Safety
    /// `commands` is recording.
    #[inline]
    unsafe fn bind(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        assembly: Option<(vk::PrimitiveTopology, bool)>,
    ) {
        let Self { given, setups, sent, .. } = self;
        // SAFETY: the caller vouches for it.
        unsafe {
            if std::mem::replace(&mut given.pipeline, pipeline) != pipeline {
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            }
            if std::mem::replace(&mut given.assembly, assembly) != assembly
                && let Some((topology, restart)) = assembly
            {
                device.cmd_set_primitive_topology(commands, topology);
                device.cmd_set_primitive_restart_enable(commands, restart);
            }
            let last = given.setup.replace(setups.changes);
            if last != given.setup {
                setups.current().fixed.record(device, commands, sent, last.is_none());
            }
        }
    }
}
