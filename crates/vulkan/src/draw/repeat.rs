//! The draw that needs nothing done but recording, as most do: its state is known, its targets are dirty
//! already, and it is one host draw of the guest's own indices.

use puck_command_processor::Draw;
use puck_hardware::registers::{Dirty, Registers};

use super::again::Pattern;
use super::{COMPUTE, GEOMETRY_DATA, Graphics, HostDraw};
use crate::Result;
use crate::assembly::{Reader, unlisted};
use crate::executor::Executor;
use crate::shader::Stage;

impl Graphics {
    /// Records such a draw and returns true. For any other, it has done nothing that may not be done again.
    #[inline]
    pub fn repeat(
        &mut self,
        executor: &mut Executor,
        registers: &mut Registers,
        draw: &Draw,
    ) -> Result<bool> {
        self.pattern = None;
        let follows_repeat = std::mem::take(&mut self.was_repeat);
        let is_observed = self.timers.is_some() || executor.queries.counts_statistics(registers);
        if is_observed || !registers.late().is_empty() || !self.output.setups.find(executor, registers) {
            return Ok(false);
        }
        let (setup, now) = (self.output.setups.current_mut(), executor.stamp());
        let Some(program) = setup.vertex.filter(|_| setup.is_plain) else { return Ok(false) };
        if !executor.surfaces.keep_targets(&executor.context, &mut setup.targets) {
            return Ok(false);
        }
        let dirty = registers.take_dirty(!COMPUTE) | if follows_repeat { Dirty::NONE } else { !COMPUTE };
        let Executor { context, surfaces, shaders, .. } = executor;
        let is_current = |stage: &Stage| stage.is_evaluated_at(now);
        let is_alike = GEOMETRY_DATA.contains(dirty) && self.pixel.as_ref().is_none_or(is_current);
        if !is_alike {
            match setup.pixel {
                Some(pixel) => _ = shaders.select((context, surfaces), registers, pixel, &mut self.pixel)?,
                None => shaders.park(&mut self.pixel),
            }
            if !setup.suits(self.pixel.as_ref()) {
                return Ok(false);
            }
        }
        let vertex = match &mut self.vertex {
            Some(stage) if Dirty::USER_DATA_PS.contains(dirty) && is_current(stage) => stage,
            // It only tells that the draw is not plain. The form that is gathered instead holds for any user data.
            Some(stage) if !stage.module.traits.is_plain && Dirty::USER_DATA.contains(dirty) => stage,
            slot => shaders.select((context, surfaces), registers, program, slot)?,
        };
        if !vertex.module.traits.is_plain {
            let stages = (&*vertex, self.pixel.as_mut(), &mut self.output);
            self.was_repeat =
                self.geometry.repeat(executor, registers, (draw, program, now), stages, is_alike)?;
            return Ok(self.was_repeat);
        }
        let vertices = unlisted(registers, draw, Reader::Host { counted: false })?;
        let Some(vertices) = vertices.filter(|it| it.primitives > 0) else {
            return Ok(false);
        };
        let placed =
            executor.acquire(registers, &mut [Some(vertex), self.pixel.as_mut()], vertices.range())?;
        // The targets may have been written back for a stage to read.
        if executor.stamp() != now {
            return Ok(false);
        }
        let host = HostDraw::of(&vertices, placed, draw.instances);
        self.output.draw(executor, registers, vertex, self.pixel.as_mut(), &host)?;
        self.was_repeat = true;
        let marks = self.output.setups.current().targets.marks;
        let is_simple = |stage: &Stage| stage.stays_off(marks) && !stage.module.traits.is_stippled;
        if is_simple(vertex) && self.pixel.as_ref().is_none_or(is_simple) {
            let (pass, indices) =
                (executor.context.recorder.passes, draw.indices.map(|indices| indices.kind));
            self.pattern = Some(Pattern { stamp: now, pass, indices, host });
        }
        Ok(true)
    }
}
