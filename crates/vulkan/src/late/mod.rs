//! Work whose inputs the GPU is still making: indirect arguments, predicates and late registers.
//!
//! Small shaders turn those inputs into the host's indirect commands, so the CPU need not wait for them.
//! Whatever cannot be done exactly so is declined, and the command processor then waits.

mod arguments;
mod dispatches;
mod draws;
mod modules;
mod oversized;
mod registers;

use std::sync::Arc;

use ash::vk;
use puck_command_processor::Deferred;
use puck_features::Feature;
use puck_hardware::registers::{CpPredNotVisible, Register, Registers};
use rustc_hash::FxHashMap;

pub(crate) use arguments::{Record, has_streams};

use crate::dispatch::Compute;
use crate::draw::Graphics;
use crate::executor::Executor;
use crate::geometry::Reused;
use crate::{Buffer, Device, Error, Result, Span};

/// What is kept on the device for such work.
#[derive(Default)]
pub(crate) struct Late {
    /// A dword for every register, by the queue that they belong to.
    files: FxHashMap<u16, Buffer>,
    /// The device, if it has conditional rendering.
    conditions: Option<Arc<Device>>,
    /// While it is set, work of this kind is skipped if the dword is not zero.
    gate: Option<(vk::PipelineBindPoint, Span)>,
    /// The indirect commands of the packet in hand.
    commands: Reused,
    /// While it is set, the draw in hand is the whole of its list, and this has its size and its registers.
    pub record: Option<Record>,
    widened: Reused,
    oversized: oversized::Oversized,
}

impl Late {
    pub fn new(device: &Arc<Device>) -> Self {
        let conditions = device.enabled.has(Feature::ConditionalRendering).then(|| Arc::clone(device));
        Self { conditions, ..Self::default() }
    }

    /// Has `record` add a guest's draw or dispatch, under its predicate if it has one.
    ///
    /// # Safety
    /// `commands` is recording.
    #[inline]
    pub unsafe fn gated(
        &self,
        commands: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        record: impl FnOnce(),
    ) {
        match (self.gate.filter(|gate| gate.0 == point), &self.conditions) {
            // SAFETY: the extension is enabled, and no condition is active.
            (Some((_, skip)), Some(device)) => unsafe { device.unless(commands, skip, record) },
            _ => record(),
        }
    }
}

impl Executor {
    /// Queues `work` and returns true, or declines it. What would be refused is declined, to be refused by name
    /// when it comes again.
    pub fn defer(
        &mut self,
        units: (&mut Graphics, &mut Compute),
        registers: &mut Registers,
        work: &Deferred,
    ) -> Result<bool> {
        let result = self.try_defer(units, registers, work);
        (self.late.gate, self.late.record) = (None, None);
        if !matches!(result, Ok(true)) {
            self.surfaces.abandon();
        }
        match result {
            Err(Error::Unsupported(_) | Error::Access(_)) => Ok(false),
            result => result,
        }
    }

    fn try_defer(
        &mut self,
        (graphics, compute): (&mut Graphics, &mut Compute),
        registers: &mut Registers,
        work: &Deferred,
    ) -> Result<bool> {
        use vk::PipelineBindPoint as Point;
        match *work {
            Deferred::Move { target, source, shift } => {
                self.move_dword(registers, target, source, shift).map(|()| true)
            }
            _ if !self.context.fast_paths => Ok(false),
            Deferred::Predicate(predicate) => self.test(registers, predicate).map(|()| true),
            // The CPU counts most of the statistics.
            _ if self.queries.counts_statistics(registers) => Ok(false),
            Deferred::Draw(draw) => {
                let fits = self.gate(registers, Point::GRAPHICS)?
                    && arguments::only_rasterises(self, graphics, registers)?;
                if fits { graphics.draw(self, registers, &draw).map(|()| true) } else { Ok(false) }
            }
            Deferred::Dispatch(dispatch) => {
                if self.gate(registers, Point::COMPUTE)? {
                    compute.dispatch(self, registers, &dispatch).map(|()| true)
                } else {
                    Ok(false)
                }
            }
            Deferred::IndirectDraw(draw) => arguments::indirect(self, graphics, registers, &draw),
            Deferred::IndirectDispatch { address, conditional, .. } => Ok((!conditional
                || self.gate(registers, Point::COMPUTE)?)
                && compute.dispatch_indirect(self, registers, address)?),
        }
    }

    /// Puts the work in hand under the predicate, if the host can.
    fn gate(&mut self, registers: &mut Registers, point: vk::PipelineBindPoint) -> Result<bool> {
        self.late.gate = Some((point, self.late_cell(registers, CpPredNotVisible::ROW.offset)?));
        Ok(self.late.conditions.is_some())
    }

    /// Does guest work. A shader that is refused with late user data may do once that is known.
    #[inline]
    pub fn retrying(
        &mut self,
        registers: &mut Registers,
        mut work: impl FnMut(&mut Self, &mut Registers) -> Result<()>,
    ) -> Result<()> {
        loop {
            match work(self, registers) {
                Ok(()) => return Ok(()),
                Err(Error::Unsupported(_)) if registers::has_late_user_data(registers) => {
                    self.surfaces.abandon();
                    self.settle_registers(registers)?;
                }
                failed => return failed,
            }
        }
    }
}
