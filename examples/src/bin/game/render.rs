//! The commands of one frame.

use anyhow::Result;
use ash::vk::{self, AttachmentLoadOp, ImageLayout, PipelineBindPoint};
use puck_examples::{FRAMES_IN_FLIGHT, Gpu, Image};

use crate::Size;
use crate::bindings::{Bindings, COMMAND_BYTES};
use crate::pipelines::{POST, Pipelines};
use crate::targets::{G_BUFFER, SHADOWS, Target, Targets};
use crate::world::{self, BATCHES, Frame, Object};

/// The last quarter of the materials comes into use in this many steps, spread over the run.
const ARRIVALS: u32 = 10;

pub struct Game {
    size: Size,
    objects: Vec<Object>,
    targets: Targets,
    bindings: Bindings,
    pipelines: Pipelines,
}

impl Game {
    pub fn load(gpu: &Gpu, size: Size) -> Result<Self> {
        let (objects, targets) = (world::objects(&size), Targets::new(gpu, &size)?);
        let bindings = Bindings::new(gpu, &size, &objects, &targets)?;
        let pipelines = Pipelines::new(gpu, &size, bindings.layout, &targets)?;
        gpu.finish()?;
        Ok(Self { size, objects, targets, bindings, pipelines })
    }

    /// Makes the last frame ready to be copied.
    pub fn picture(&self, gpu: &Gpu) -> &Image {
        self.targets.change(gpu, &[Target::Picture], ImageLayout::GENERAL, true);
        &self.targets[Target::Picture]
    }

    /// The frame that last used this one's constants must have ended.
    pub fn record(&self, gpu: &Gpu, number: u32) {
        let Self { size, bindings, .. } = self;
        let (constants, sets) = &bindings.frames[number as usize % FRAMES_IN_FLIGHT];
        let frame = Frame::at(size, number);
        constants.write(bytemuck::bytes_of(&frame));
        // SAFETY: the command buffer is recording, and the sets are those of the layout.
        unsafe {
            for point in [PipelineBindPoint::GRAPHICS, PipelineBindPoint::COMPUTE] {
                gpu.device.cmd_bind_descriptor_sets(gpu.commands, point, bindings.layout, 0, sets, &[]);
            }
            gpu.device.cmd_bind_vertex_buffers(gpu.commands, 0, &[bindings.vertices.raw], &[0]);
            gpu.device.cmd_bind_index_buffer(gpu.commands, bindings.indices.raw, 0, vk::IndexType::UINT16);
        }
        let late = size.materials / 4;
        let arrivals = (number * (ARRIVALS + 1) / size.frames.saturating_sub(1).max(1)).min(ARRIVALS);
        let recorder = Recorder {
            gpu,
            game: self,
            frame,
            materials: size.materials - late + late * arrivals / ARRIVALS,
        };
        recorder.cull();
        (0..SHADOWS.len()).for_each(|cascade| recorder.shadow(cascade));
        self.targets.pass(gpu, &G_BUFFER, AttachmentLoadOp::CLEAR, || recorder.solids());
        recorder.light();
        recorder.cover(self.pipelines.glow, Target::Lit, true, [6, size.lights]);
        for (&pipeline, (_, _, to, blends)) in self.pipelines.post.iter().zip(POST) {
            recorder.cover(pipeline, to, blends, [3, 1]);
        }
    }
}

struct Recorder<'a> {
    gpu: &'a Gpu,
    game: &'a Game,
    frame: Frame,
    /// How many of the materials have come into use.
    materials: u32,
}

impl Recorder<'_> {
    fn bind(&self, point: PipelineBindPoint, pipeline: vk::Pipeline) {
        // SAFETY: the command buffer is recording.
        unsafe { self.gpu.device.cmd_bind_pipeline(self.gpu.commands, point, pipeline) };
    }

    fn push(&self, constants: [u32; 4]) {
        let (Gpu { device, commands, .. }, bytes) = (self.gpu, bytemuck::bytes_of(&constants));
        // SAFETY: the layout has 16 bytes of constants for all stages.
        unsafe {
            device.cmd_push_constants(
                *commands,
                self.game.bindings.layout,
                vk::ShaderStageFlags::ALL,
                0,
                bytes,
            )
        };
    }

    fn dispatch(&self, pipeline: vk::Pipeline, [x, y]: [u32; 2]) {
        self.bind(PipelineBindPoint::COMPUTE, pipeline);
        // SAFETY: a compute pipeline and its resources are bound, and no pass is open.
        unsafe { self.gpu.device.cmd_dispatch(self.gpu.commands, x, y, 1) };
    }

    /// Draws the object if the view has it.
    fn draw(&self, view: usize, index: u32) {
        let (object, [indices, vertices]) = (&self.game.objects[index as usize], self.game.bindings.mesh);
        if self.frame.sees(view, object) {
            self.push([index, view as u32, 0, 0]);
            let first_vertex = (object.mesh * vertices) as i32;
            // SAFETY: a pass is open, a pipeline is bound, and the buffers hold the mesh.
            unsafe { self.gpu.device.cmd_draw_indexed(self.gpu.commands, indices, 1, 0, first_vertex, 0) };
        }
    }

    fn cull(&self) {
        let (gpu, Game { size, bindings, pipelines, .. }) = (self.gpu, self.game);
        gpu.barrier();
        // SAFETY: no pass is open.
        unsafe { gpu.device.cmd_fill_buffer(gpu.commands, bindings.counts.raw, 0, vk::WHOLE_SIZE, 0) };
        gpu.barrier();
        self.push([size.objects, size.props, bindings.mesh[0], bindings.mesh[1]]);
        self.dispatch(pipelines.cull, [size.props.div_ceil(64), 1]);
        gpu.barrier();
    }

    fn shadow(&self, cascade: usize) {
        self.game.targets.pass(self.gpu, &[SHADOWS[cascade]], AttachmentLoadOp::CLEAR, || {
            self.bind(PipelineBindPoint::GRAPHICS, self.game.pipelines.shadow);
            // The ground casts no shadow.
            (1..self.game.size.objects).for_each(|index| self.draw(1 + cascade, index));
        });
    }

    /// The CPU's objects, sorted by material, and then the batches of props that the GPU has culled.
    fn solids(&self) {
        let (Gpu { device, commands, .. }, Game { size, bindings, pipelines, .. }) = (self.gpu, self.game);
        for material in 0..self.materials {
            self.bind(PipelineBindPoint::GRAPHICS, pipelines.materials[material as usize]);
            (material..size.objects).step_by(self.materials as usize).for_each(|index| self.draw(0, index));
        }
        self.push([0; 4]);
        for batch in 0..BATCHES {
            self.bind(
                PipelineBindPoint::GRAPHICS,
                pipelines.materials[(batch * 7 % self.materials) as usize],
            );
            let (draws, counts, room) = (bindings.commands.raw, bindings.counts.raw, size.batch_room());
            let (first, count) = ((batch * room * COMMAND_BYTES).into(), (4 * batch).into());
            // SAFETY: a pass is open, a pipeline is bound, and the culling shader has filled both buffers.
            unsafe {
                device.cmd_draw_indexed_indirect_count(
                    *commands,
                    draws,
                    first,
                    counts,
                    count,
                    room,
                    COMMAND_BYTES,
                )
            };
        }
    }

    fn light(&self) {
        let Game { size, targets, pipelines, .. } = self.game;
        targets.change(self.gpu, &[Target::Lit], ImageLayout::GENERAL, false);
        self.dispatch(pipelines.light, size.pixels.map(|side| side.div_ceil(16)));
    }

    /// A pass of one draw, which either blends or replaces every pixel.
    fn cover(&self, pipeline: vk::Pipeline, target: Target, blends: bool, [vertices, instances]: [u32; 2]) {
        let load = if blends { AttachmentLoadOp::LOAD } else { AttachmentLoadOp::DONT_CARE };
        self.game.targets.pass(self.gpu, &[target], load, || {
            self.bind(PipelineBindPoint::GRAPHICS, pipeline);
            // SAFETY: a pass is open, and the pipeline fetches no vertex buffer.
            unsafe { self.gpu.device.cmd_draw(self.gpu.commands, vertices, instances, 0, 0) };
        });
    }
}
