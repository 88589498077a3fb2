//! Draws: from the registers to targets, state and stages.

mod again;
mod apart;
mod host;
mod output;
mod repeat;
mod setup;
mod stipple;

use puck_command_processor::Draw;
use puck_hardware::registers::{Dirty, Registers};

pub(crate) use host::{HostDraw, index_type};
pub(crate) use output::Output;

use crate::Result;
use crate::executor::Executor;
use crate::geometry::Geometry;
use crate::shader::Stage;
use crate::timer::Timer;
use setup::Setup;

const COMPUTE: Dirty = Dirty::COMPUTE_SHADER.union(Dirty::USER_DATA_COMPUTE);
const GEOMETRY_DATA: Dirty = Dirty::USER_DATA_VS.union(Dirty::USER_DATA_GS).union(Dirty::USER_DATA_HS);

/// What is kept from one draw to the next.
#[derive(Default)]
pub(crate) struct Graphics {
    /// Whether the last draw was a [repeat](Self::repeat), so that the stages lack only what is dirty.
    was_repeat: bool,
    /// Present if the next draw may be made [like it](Self::again).
    pattern: Option<again::Pattern>,
    pub vertex: Option<Stage>,
    pub pixel: Option<Stage>,
    pub output: Output,
    geometry: Geometry,
    /// If draws are timed, the timestamps before and after each.
    pub timers: Option<Vec<Timer>>,
}

impl Graphics {
    /// Forgets what holds for one submission only.
    pub fn begin_submission(&mut self, executor: &Executor) {
        (self.was_repeat, self.pattern) = (false, None);
        self.output.pipeline = None;
        self.output.setups.begin_submission(executor.shaders.generation());
    }

    /// Follows a barrier, after which images may have to be written back.
    pub fn forget_pattern(&mut self) {
        self.pattern = None;
    }

    /// Any draw.
    pub fn draw(&mut self, executor: &mut Executor, registers: &mut Registers, draw: &Draw) -> Result<()> {
        if executor.surfaces.special_draw(&mut executor.context, registers)? {
            return Ok(());
        }
        self.update(executor, registers)?;
        if self.is_drawn_apart() && self.draw_apart(executor, registers, draw)? {
            return Ok(());
        }
        let (Some(vertex), Some(program)) = (&mut self.vertex, self.output.setups.current().vertex) else {
            return Ok(());
        };
        if let Some(timers) = &mut self.timers {
            timers.push(Timer::new(&executor.context)?);
        }
        let timer = self.timers.as_ref().and_then(|timers| timers.last());
        timer.map_or(Ok(()), |timer| timer.start(&mut executor.context))?;
        let stages = (vertex, self.pixel.as_mut(), &mut self.output);
        let result = self.geometry.draw(executor, registers, (draw, program), stages);
        timer.map_or(Ok(()), |timer| timer.stop(&mut executor.context)).and(result)?;
        executor.surfaces.finish_draw(&mut executor.context, registers)
    }

    /// Binds the targets, and makes the last stages and the state ready for a draw.
    pub fn update(&mut self, executor: &mut Executor, registers: &mut Registers) -> Result<()> {
        (self.was_repeat, self.pattern) = (false, None);
        if !self.resume(executor, registers)? {
            let setup = Setup::new(executor, registers, &mut self.pixel)?;
            self.output.setups.add(executor, registers, setup);
        }
        executor.select_any(registers, self.output.setups.current().vertex, &mut self.vertex)
    }

    /// Binds the targets and selects the pixel stage of a known setup. Returns whether that still holds.
    fn resume(&mut self, executor: &mut Executor, registers: &Registers) -> Result<bool> {
        if !self.output.setups.find(executor, registers) {
            return Ok(false);
        }
        let setup = self.output.setups.current_mut();
        if !executor.surfaces.bind_targets_again(&mut executor.context, &setup.targets)? {
            return Ok(false);
        }
        executor.select_any(registers, setup.pixel, &mut self.pixel)?;
        Ok(setup.suits(self.pixel.as_ref()))
    }
}
