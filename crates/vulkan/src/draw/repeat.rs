//! The draw that differs from the last one in user data only, as most do.

use puck_hardware::registers::{Dirty, Registers};

use super::{COMPUTE, GEOMETRY_DATA, Graphics};
use crate::Result;
use crate::executor::Executor;

impl Graphics {
    /// Brings the stages up to date and binds the same targets, if that is all it takes. Returns whether so.
    #[inline]
    pub(super) fn repeat(&mut self, executor: &mut Executor, registers: &mut Registers) -> Result<bool> {
        let dirty = registers.dirty() & !COMPUTE;
        // A module that loads late user data must be chosen anew, also in the draw after.
        let is_late = !registers.late().is_empty();
        let is_plain =
            !std::mem::replace(&mut self.was_late, is_late) && !is_late && executor.context.fast_paths;
        if !is_plain || !(GEOMETRY_DATA | Dirty::USER_DATA_PS).contains(dirty) {
            return Ok(false);
        }
        let Some(last) = self.last.take() else { return Ok(false) };
        if !executor.surfaces.bind_targets_again(&mut executor.context)?
            || last.epoch != executor.context.epoch()
        {
            self.last = Some(last);
            return Ok(false);
        }
        let stages = [
            (Dirty::USER_DATA_PS, last.pixel, &mut self.pixel),
            (GEOMETRY_DATA, Some(last.vertex), &mut self.vertex),
        ];
        for (_, program, slot) in stages.into_iter().filter(|(data, ..)| dirty.intersects(*data)) {
            let (Some(program), Some(stage)) = (program, slot.as_mut()) else { continue };
            let module = stage.module.id;
            if !stage.module.inputs.update(registers, &mut stage.bindings)
                && executor.select(registers, program, slot)?.module.id != module
            {
                // Another variant may need other state.
                self.last = Some(last);
                return Ok(false);
            }
        }
        registers.take_dirty(dirty);
        self.last = Some(last);
        Ok(true)
    }
}
