//! Recording a host draw, with as little state as will do.

use ash::{ext, vk};
use puck_hardware::registers::{Dirty, Registers};
use puck_recompiler::{Assist, Supplied};

use super::stipple;
use crate::executor::Executor;
use crate::pipeline::{Key, Pipeline};
use crate::recorder::Pass;
use crate::shader::{Sets, Stage};
use crate::state::{Fixed, Setting};
use crate::{Result, Span};

/// A draw as Vulkan takes it. Instances count from zero. A mesh shader has only a count of workgroups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostDraw {
    /// Of the same class as the primitives that the state was prepared for.
    pub topology: vk::PrimitiveTopology,
    /// Whether an index of all ones starts a new strip.
    pub restart: bool,
    pub indices: Option<(Span, vk::IndexType)>,
    pub count: u32,
    pub instances: u32,
    /// The first vertex, or what is added to each index.
    pub first: u32,
    /// Vulkan's indirect command, which stands for the three numbers above.
    pub arguments: Option<Span>,
}

impl HostDraw {
    /// # Safety
    /// A mesh pipeline and all that it uses are bound.
    unsafe fn record_meshes(&self, device: &ext::mesh_shader::Device, commands: vk::CommandBuffer) {
        // SAFETY: the caller vouches for it.
        unsafe {
            match self.arguments {
                None => device.cmd_draw_mesh_tasks(commands, self.count, 1, 1),
                Some(at) => device.cmd_draw_mesh_tasks_indirect(commands, at.buffer, at.offset, 1, 0),
            }
        }
    }

    /// # Safety
    /// All that the pipeline uses is bound, and the indices lie within their buffer.
    #[inline]
    unsafe fn record(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let Self { count, instances, first, .. } = *self;
        // SAFETY: the caller vouches for it.
        unsafe {
            if let Some((span, kind)) = self.indices {
                device.cmd_bind_index_buffer(commands, span.buffer, span.offset, kind);
            }
            match (self.indices, self.arguments) {
                (None, None) => device.cmd_draw(commands, count, instances, first, 0),
                (Some(_), None) => {
                    device.cmd_draw_indexed(commands, count, instances, 0, first.cast_signed(), 0)
                }
                (None, Some(at)) => device.cmd_draw_indirect(commands, at.buffer, at.offset, 1, 0),
                (Some(_), Some(at)) => device.cmd_draw_indexed_indirect(commands, at.buffer, at.offset, 1, 0),
            }
        }
    }
}

/// The rasteriser and all behind it: the state of the last draw, and what of it is bound.
#[derive(Default)]
pub(crate) struct Output {
    pub fixed: Fixed,
    pass: Pass,
    /// The number of the baked state.
    state: usize,
    pub(super) pipeline: Option<(Key, Pipeline)>,
    /// What the open pass has bound.
    bound: Pipeline,
    assembly: Option<(vk::PrimitiveTopology, bool)>,
    meshes: Option<ext::mesh_shader::Device>,
}

impl Output {
    /// Follows the registers of the `dirty` groups.
    #[inline]
    pub(super) fn update(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        dirty: Dirty,
        setting: &Setting,
    ) -> Result<()> {
        if self.fixed.update(registers, dirty, setting, &executor.context.device.enabled)? {
            self.pass = setting.targets.pass();
            self.state = executor.pipelines.number(&self.fixed.baked);
        }
        Ok(())
    }

    pub(super) fn assist(&self) -> Assist {
        self.fixed.assist()
    }

    /// Gives a stage that makes positions the transform that the viewport cannot do.
    #[inline]
    fn supply_remap(&self, stage: &mut Stage) {
        let Some(axes) = self.fixed.remap() else { return };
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
        if pixel.as_deref().is_some_and(stipple::is_wanted) {
            let segments = stipple::begin(&mut executor.context, vertex, draw)?;
            self.record(executor, registers, vertex, pixel.as_deref_mut(), draw)?;
            stipple::measure(&mut executor.context, registers, vertex, segments)?;
        }
        self.record(executor, registers, vertex, pixel, draw)
    }

    #[inline]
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
        if vertex.writes_images() || pixel.as_deref().is_some_and(Stage::writes_images) {
            context.recorder.barrier();
        }
        let (commands, is_new) = context.recorder.inside_pass(&self.pass)?;
        queries.measure(context, commands, registers);
        let (point, are_bound) =
            (vk::PipelineBindPoint::GRAPHICS, !is_new && self.bound.layout == pipeline.layout);
        let assembly = (!vertex.module.is_mesh()).then_some((draw.topology, draw.restart));
        // SAFETY: the command buffer is recording inside a pass that the state and the pipeline were made for.
        unsafe { self.bind(&context.device.raw, commands, is_new, pipeline, assembly) };
        let sets = Sets { commands, point, layout: pipeline.layout, are_bound };
        sets.bind(context, &mut shaders.layouts, vertex, pixel.as_deref_mut())
            .inspect_err(|_| context.recorder.barrier())?;
        let device = &context.device.raw;
        // SAFETY: all that the pipeline uses is bound, and the indices lie within their buffer.
        unsafe {
            if assembly.is_some() {
                late.gated(commands, point, || draw.record(device, commands));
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
        let (vertex, pixel) = (&vertex.module, pixel.map(|stage| &stage.module));
        let key = Key::graphics(vertex, pixel.map(AsRef::as_ref), self.state);
        if let Some((_, pipeline)) = self.pipeline.filter(|&(last, _)| last == key) {
            return Ok(pipeline);
        }
        let Executor { context, pipelines, .. } = executor;
        let state = (self.state, &self.fixed.baked);
        let pipeline = pipelines.graphics(context, registers, (vertex, pixel), state)?;
        self.pipeline = Some((key, pipeline));
        Ok(pipeline)
    }

    /// # Safety
    /// `commands` is recording, and the last update succeeded.
    #[inline]
    unsafe fn bind(
        &mut self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        is_new: bool,
        pipeline: Pipeline,
        assembly: Option<(vk::PrimitiveTopology, bool)>,
    ) {
        // SAFETY: the caller vouches for it.
        unsafe {
            if std::mem::replace(&mut self.bound, pipeline) != pipeline || is_new {
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline.raw);
            }
            if (std::mem::replace(&mut self.assembly, assembly) != assembly || is_new)
                && let Some((topology, restart)) = assembly
            {
                device.cmd_set_primitive_topology(commands, topology);
                device.cmd_set_primitive_restart_enable(commands, restart);
            }
            self.fixed.record(device, commands, is_new);
        }
    }
}
