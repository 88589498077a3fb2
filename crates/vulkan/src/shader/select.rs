//! Bringing a stage up to date with the registers and with memory, by as little work as will do.

use std::sync::Arc;

use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_recompiler::{Bindings, Code, Stale};

use super::reader::Reader;
use super::{Known, Module, Program, Resident, Shaders, Stage};
use crate::memory::range;
use crate::surface::Surfaces;
use crate::{Context, Error, Result, Watch};

impl Shaders {
    /// Makes `slot` the variant of `program` that fits the descriptors which it has now, with its plan evaluated.
    #[inline(always)]
    pub fn select<'a>(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        registers: &Registers,
        program: Program,
        slot: &'a mut Option<Stage>,
    ) -> Result<&'a mut Stage> {
        // A stage whose module has ceased to fit stays, for the sake of its vectors.
        if slot.as_ref().is_none_or(|stage| stage.evaluated.is_some_and(|(own, _)| own != program)) {
            self.exchange(program, slot);
        }
        let now = surfaces.stamp(context);
        let fits = match slot {
            Some(stage) if context.fast_paths && stage.evaluated.is_some() => {
                let is_older = !stage.is_evaluated_at(now);
                let stale = stage.module.inputs.update(registers, is_older, &mut stage.bindings);
                stale.is_nothing() && !is_older
                    || self.follow((context, surfaces), registers, stale, stage)?
            }
            _ => false,
        };
        match (fits, slot) {
            (true, Some(stage)) => {
                stage.begin_work();
                Ok(stage)
            }
            (_, slot) => {
                let stage = Stage::load(slot, |bindings| {
                    self.evaluate((context, surfaces), registers, program, bindings)
                })?;
                stage.evaluated = Some((program, now));
                Ok(stage)
            }
        }
    }

    /// Leaves the stage of `slot` with its program, for when that comes again.
    #[inline]
    pub fn park(&mut self, slot: &mut Option<Stage>) {
        match slot.as_ref().and_then(|stage| stage.evaluated?.0.0.checked_sub(self.first)) {
            Some(own) => self.programs[own].parked = slot.take(),
            None => *slot = None,
        }
    }

    fn exchange(&mut self, program: Program, slot: &mut Option<Stage>) {
        self.park(slot);
        std::mem::swap(slot, &mut self.programs[program.0 - self.first].parked);
    }

    /// Runs the stale steps of a stage's plan. Returns whether its module still fits.
    pub fn follow(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        registers: &Registers,
        stale: Stale,
        stage: &mut Stage,
    ) -> Result<bool> {
        let Some((program, _)) = stage.evaluated else { return Ok(false) };
        let (known, now) = (&mut self.programs[program.0 - self.first], surfaces.stamp(context));
        let is_older = !stage.is_evaluated_at(now);
        stage.evaluated = None;
        if is_older {
            known.drop_changed(context);
            if !known.variants.iter().any(|variant| Arc::ptr_eq(&variant.module, &stage.module)) {
                return Ok(false);
            }
        }
        let (module, place) = (&*stage.module, (registers, known.shader.address));
        let mut reader = Reader::new(context, surfaces, &mut self.tables);
        let changed =
            module.inputs.follow((&module.translation.plan, stale), place, &mut reader, &mut stage.bindings);
        reader.check()?;
        let Some(changed) = changed else { return Ok(false) };
        stage.has_new_buffers |= changed.has_buffers();
        if changed.has_descriptors() {
            stage.found.moment = None;
        }
        stage.evaluated = Some((program, now));
        Ok(true)
    }

    /// Evaluates the plans of the variants in full until one fits, and makes one if none does.
    #[inline(never)]
    fn evaluate(
        &mut self,
        (context, surfaces): (&mut Context, &mut Surfaces),
        registers: &Registers,
        program: Program,
        bindings: &mut Bindings,
    ) -> Result<&Arc<Module>> {
        let known = &mut self.programs[program.0 - self.first];
        known.drop_changed(context);
        let Known { shader, variants, .. } = known;
        let mut reader = Reader::new(context, surfaces, &mut self.tables);
        let mut fits = |module: &Module, reader: &mut Reader<'_>| {
            module.translation.plan.evaluate(registers, shader.address, reader, bindings)
        };
        match variants.iter().position(|variant| fits(&variant.module, &mut reader)) {
            Some(index) => variants[..=index].rotate_right(1),
            None => {
                reader.check()?;
                let module = self.library.module(shader, registers, &mut reader)?;
                if !fits(&module, &mut reader) {
                    return Err(Error::unsupported(
                        "the CPU changed a descriptor while its shader was translated",
                    ));
                }
                let code =
                    module.translation.code.iter().map(|code| watch(reader.context, shader.address, code));
                variants.insert(0, Resident { code: code.collect(), module });
            }
        }
        reader.check()?;
        Ok(&variants[0].module)
    }
}

impl Known {
    fn drop_changed(&mut self, context: &Context) {
        self.variants.retain_mut(|variant| !variant.code.iter_mut().any(|code| context.changed(code)));
    }
}

fn watch(context: &Context, shader: GuestAddress, code: &Code) -> Watch {
    context.watch(range(shader + code.offset.cast_unsigned(), size_of_val(&code.words[..]) as u64))
}
