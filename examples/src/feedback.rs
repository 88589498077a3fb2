//! Transform feedback into four parts of one buffer.

use anyhow::Result;
use ash::{ext, vk};

use crate::{Buffer, Gpu, Pass, Pipeline};

/// Four buffers that draws add to, and their counters.
pub struct Feedback {
    functions: ext::transform_feedback::Device,
    target: vk::Buffer,
    quarter: u64,
    counters: Buffer,
    /// How many of those are used.
    kept: u32,
}

impl Gpu {
    /// Starts to capture into the quarters of `target`.
    pub fn feedback(&self, target: &Buffer) -> Result<Feedback> {
        let functions = ext::transform_feedback::Device::new(&self.instance, &self.device);
        Ok(Feedback {
            functions,
            target: target.raw,
            quarter: target.size as u64 / 4,
            counters: self.buffer(&[0; 16])?,
            kept: 4,
        })
    }
}

impl Feedback {
    /// The same without counters, so that each draw starts at the buffers' starts.
    #[must_use]
    pub fn without_counters(self) -> Self {
        Self { kept: 0, ..self }
    }

    /// Captures a draw, from where the last pass left off. Without a count, it has a vertex for each 16 bytes
    /// that the first buffer holds.
    pub fn draw(&self, pass: Pass<'_>, pipeline: Pipeline, constants: [f32; 4], vertices: Option<u32>) {
        let (Gpu { device, commands, .. }, calls) = (pass.gpu, self.functions.fp());
        let quarter = self.quarter;
        let (targets, offsets, sizes) = ([self.target; 4], [0, 1, 2, 3].map(|at| at * quarter), [quarter; 4]);
        let (counters, places) = ([self.counters.raw; 4], [0, 4, 8, 12]);
        pass.gpu.use_pipeline(vk::PipelineBindPoint::GRAPHICS, pipeline, constants);
        // SAFETY: the pass is open with a pipeline bound, and each list has four entries within its buffer.
        unsafe {
            let bind = calls.cmd_bind_transform_feedback_buffers_ext;
            bind(*commands, 0, 4, targets.as_ptr(), offsets.as_ptr(), sizes.as_ptr());
            (calls.cmd_begin_transform_feedback_ext)(
                *commands,
                0,
                self.kept,
                counters.as_ptr(),
                places.as_ptr(),
            );
            match vertices {
                Some(vertices) => device.cmd_draw(*commands, vertices, 1, 0, 0),
                None => {
                    (calls.cmd_draw_indirect_byte_count_ext)(*commands, 1, 0, self.counters.raw, 0, 0, 16)
                }
            }
            (calls.cmd_end_transform_feedback_ext)(
                *commands,
                0,
                self.kept,
                counters.as_ptr(),
                places.as_ptr(),
            );
        }
    }
}
