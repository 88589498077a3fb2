//! Draws: from the registers to targets, state and stages.

mod output;
mod repeat;
mod stipple;

use puck_command_processor::Draw;
use puck_hardware::registers::{Dirty, Registers};
use puck_recompiler::{Assist, Linkage, Primitive, Shader};

pub(crate) use output::{HostDraw, Output};

use crate::assembly::primitive;
use crate::executor::Executor;
use crate::geometry::Geometry;
use crate::shader::{Program, Stage};
use crate::state::{self, Setting, Targets};
use crate::timer::Timer;
use crate::{Error, Result};

const COMPUTE: Dirty = Dirty::COMPUTE_SHADER.union(Dirty::USER_DATA_COMPUTE);
const GEOMETRY_DATA: Dirty = Dirty::USER_DATA_VS.union(Dirty::USER_DATA_GS).union(Dirty::USER_DATA_HS);

/// The groups that the state of a pixel shader, and whether there is one, follow from.
const PIXEL_STATE: Dirty = Dirty::PIXEL_SHADER
    .union(Dirty::COLOR_TARGETS)
    .union(Dirty::BLEND)
    .union(Dirty::RASTER)
    .union(Dirty::MULTISAMPLE);

/// The groups that the state of the stage before the rasteriser follows from.
const VERTEX_STATE: Dirty = Dirty::VERTEX_SHADER.union(Dirty::RASTER);

/// What is kept from one draw to the next.
#[derive(Default)]
pub(crate) struct Graphics {
    /// Nothing if the last draw was refused, or the registers may be others.
    last: Option<Last>,
    /// Whether the last draw had late registers.
    was_late: bool,
    pub vertex: Option<Stage>,
    pub pixel: Option<Stage>,
    pub output: Output,
    geometry: Geometry,
    /// If draws are timed, the timestamps before and after each.
    pub timers: Option<Vec<Timer>>,
}

/// What the stages of the last draw were chosen for.
#[derive(Clone, Copy, PartialEq)]
struct Last {
    primitive: Primitive,
    pixel: Option<Program>,
    vertex: Program,
    /// The pixel module, and what the vertex module does for the rasteriser.
    linkage: (Option<u64>, Assist),
    epoch: u64,
}

impl Graphics {
    /// Forgets what was derived from the registers and from memory.
    pub fn forget(&mut self) {
        self.last = None;
        self.output.pipeline = None;
    }

    pub fn draw(&mut self, executor: &mut Executor, registers: &mut Registers, draw: &Draw) -> Result<()> {
        if executor.surfaces.special_draw(&mut executor.context, registers)? {
            return Ok(());
        }
        self.update(executor, registers)?;
        let (Some(vertex), Some(last)) = (&mut self.vertex, self.last) else { return Ok(()) };
        if let Some(timers) = &mut self.timers {
            timers.push(Timer::new(&executor.context)?);
        }
        let timer = self.timers.as_ref().and_then(|timers| timers.last());
        timer.map_or(Ok(()), |timer| timer.start(&mut executor.context))?;
        let stages = (vertex, self.pixel.as_mut(), &mut self.output);
        let result = self.geometry.draw(executor, registers, (draw, last.vertex), stages);
        timer.map_or(Ok(()), |timer| timer.stop(&mut executor.context)).and(result)?;
        executor.surfaces.finish_draw(&mut executor.context, registers)
    }

    /// Binds the targets, and makes the last stages and the state ready for a draw.
    #[inline]
    pub fn update(&mut self, executor: &mut Executor, registers: &mut Registers) -> Result<()> {
        if self.repeat(executor, registers)? { Ok(()) } else { self.update_state(executor, registers) }
    }

    fn update_state(&mut self, executor: &mut Executor, registers: &mut Registers) -> Result<()> {
        executor.surfaces.forget_targets();
        let (last, primitive) = (self.last.take(), primitive(registers)?);
        let last = last.filter(|last| last.primitive == primitive);
        let targets = Targets::new(&mut executor.context, &mut executor.surfaces, registers)?;
        let dirty = registers.take_dirty(!COMPUTE) | if last.is_some() { Dirty::NONE } else { !COMPUTE };
        self.last = Some(self.prepare(executor, registers, (primitive, targets), last, dirty)?);
        Ok(())
    }

    /// Brings the stages and the state up to date. A plan is evaluated only if what it reads may have changed.
    #[inline]
    fn prepare(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (primitive, targets): (Primitive, Targets),
        last: Option<Last>,
        dirty: Dirty,
    ) -> Result<Last> {
        let rasterised = primitive.rasterised(registers);
        let expands = match last {
            Some(last) if !dirty.intersects(state::EXPANSION) => last.linkage.1.expands,
            _ => state::expands(registers, rasterised, &executor.context.device.enabled),
        };
        let last = last.filter(|last| last.linkage.1.expands == expands);
        let epoch = executor.context.epoch();
        let is_stale = |others: Dirty| !others.contains(dirty) || last.is_none_or(|last| last.epoch != epoch);
        let pixel = match last {
            Some(last) if !dirty.intersects(PIXEL_STATE | Dirty::VERTEX_SHADER) => last.pixel,
            _ => state::pixel_shader(registers, rasterised, expands)
                .map(|shader| executor.shaders.program(shader)),
        };
        match pixel {
            Some(program) if is_stale(GEOMETRY_DATA) => {
                _ = executor.select(registers, program, &mut self.pixel)?
            }
            Some(_) => {}
            None => self.pixel = None,
        }
        let translation = self.pixel.as_ref().map(Stage::translation);
        let outputs = translation.map_or(0, |translation| translation.color_outputs);
        self.output.update(
            executor,
            registers,
            dirty,
            &Setting { targets, primitive: rasterised, expands, outputs },
        )?;

        let linkage = (self.pixel.as_ref().map(|stage| stage.module.id), self.output.assist());
        let kept = last.filter(|last| last.linkage == linkage && !dirty.intersects(VERTEX_STATE));
        let vertex = match kept {
            Some(last) => last.vertex,
            None => {
                let varyings = translation.map_or(&[][..], |translation| &translation.varyings);
                let linkage = Linkage { primitive, varyings, assist: linkage.1 };
                executor.shaders.program(Shader::geometry(registers, &linkage).map_err(Error::unsupported)?)
            }
        };
        if kept.is_none() || is_stale(Dirty::USER_DATA_PS) {
            executor.select(registers, vertex, &mut self.vertex)?;
        }
        Ok(Last { primitive, pixel, vertex, linkage, epoch })
    }
}
