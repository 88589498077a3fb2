//! The draw of a primitive shader that needs nothing done but [gathering](super::gather).

use puck_command_processor::Draw;
use puck_hardware::registers::Registers;
use puck_recompiler::Kind;

use super::exporter::{Exporter, only_exports};
use super::input::Part;
use super::{Demand, Geometry};
use crate::Result;
use crate::assembly::{Reader, unlisted};
use crate::draw::Output;
use crate::executor::Executor;
use crate::shader::{Program, Stage};
use crate::surface::Stamp;

/// The form of a program that shares vertices, if it has one under the state with this fingerprint.
#[derive(Clone, Copy)]
pub(super) struct SharingForm {
    of: (Program, u128),
    form: Option<Program>,
}

impl Geometry {
    /// Records such a draw and returns true. For any other, it has done nothing that may not be done again.
    ///
    /// The stages are current `now`, and the only ones. If the draw `is_alike`, it follows one whose state and
    /// pixel stage are the same.
    pub fn repeat(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (draw, program, now): (&Draw, Program, Stamp),
        (stage, mut pixel, output): (&Stage, Option<&mut Stage>, &mut Output),
        is_alike: bool,
    ) -> Result<bool> {
        let Some(vertices) = unlisted(registers, draw, Reader::Module)? else { return Ok(false) };
        let demand = Demand::new(executor, registers, (&vertices, draw.instances));
        if !demand.is_for_sharing(registers, stage.translation()) {
            return Ok(false);
        }
        let Some(form) = self.sharing_form(executor, registers, program) else { return Ok(false) };
        let stage = executor.select(registers, form, &mut self.variant)?;
        let placed =
            executor.acquire(registers, &mut [Some(stage), pixel.as_deref_mut()], vertices.range())?;
        let Kind::Workgroups(shape) = &stage.translation().kind else { return Ok(false) };
        // The targets may have been written back for a stage to read.
        if executor.stamp() != now || !only_exports(stage) {
            return Ok(false);
        }
        let is_alike = is_alike && pixel.as_deref().is_none_or(|stage| output.is_apart(stage));
        let (primitive, kept) = (shape.output, &mut self.exporter);
        let mut exporter = Exporter { stage, pixel, output, kept, streams: None, primitive };
        let Some(part) = Part::whole(&vertices, draw.instances, exporter.begin(executor, registers)?) else {
            return Ok(false);
        };
        exporter.gather(executor, registers, (part, placed), is_alike).map(|()| true)
    }

    fn sharing_form(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        program: Program,
    ) -> Option<Program> {
        let of = (program, registers.fingerprints().pipeline);
        self.sharing.take_if(|known| known.of != of);
        let find = || {
            let shader = executor.shaders.shader(program).sharing_vertices(registers);
            SharingForm { of, form: shader.map(|shader| executor.shaders.program(shader)) }
        };
        self.sharing.get_or_insert_with(find).form
    }
}
