//! Packets that move data between the packet, memory, registers and the global data share.

use puck_hardware::GuestAddress;

use super::{Execution, Flow, Outcome, dword_address, qword, unsupported};
use crate::fields::{CopyControl, DmaCommand, DmaControl, WriteControl, dma, select};
use crate::{Backend, Counter, Place};

/// The address of a byte of the global data share.
pub(super) fn gds(offset: u32) -> GuestAddress {
    GuestAddress::GDS + u64::from(offset) % GuestAddress::GDS_SIZE
}

/// The place that a `dst_sel` names. `src_sel` has the same codes, but for the immediate.
fn place(code: u32, low: u32, high: u32) -> Option<Place> {
    match code {
        select::REGISTER | select::PERFORMANCE_COUNTER => Some(Place::Register(low)),
        select::MEMORY_SYNC | select::L2 | select::TARGET_MEMORY => {
            Some(Place::Memory(dword_address(low, high)))
        }
        select::GDS => Some(Place::Memory(gds(low))),
        _ => None,
    }
}

impl<B: Backend> Execution<'_, B> {
    fn store(&mut self, target: Place, values: &[u32]) -> Outcome<B> {
        match target {
            Place::Memory(address) => self.write(address, values)?,
            Place::Register(first) => {
                (0..).zip(values).for_each(|(i, &value)| self.write_register(first.wrapping_add(i), value));
            }
        }
        Ok(Flow::Refetch)
    }

    pub(crate) fn write_data(&mut self, ([control, low, high], values): ([u32; 3], &[u32])) -> Outcome<B> {
        let control = WriteControl(control);
        let Some(target) = place(control.target(), low, high) else {
            return unsupported("dst_sel", control.target());
        };
        self.note_flip_argument(target, values);
        let last = values.len().saturating_sub(1);
        self.store(target, if control.one_address() { &values[last..] } else { values })
    }

    pub(crate) fn copy_data(
        &mut self,
        [control, low, high, target_low, target_high]: [u32; 5],
    ) -> Outcome<B> {
        let control = CopyControl(control);
        let dwords = 1 + usize::from(control.wide());
        let Some(target) = place(control.target(), target_low, target_high) else {
            return unsupported("dst_sel", control.target());
        };
        let value = match (control.source(), place(control.source(), low, high), target) {
            (select::SOURCE_IMMEDIATE, ..) => qword(low, high),
            (select::ATOMIC_RESULT, ..) => self.state.atomic_result,
            (select::GPU_CLOCK | select::SYSTEM_CLOCK, _, Place::Memory(address)) if control.wide() => {
                self.sample(Counter::Clock, address)?;
                return Ok(Flow::Next);
            }
            (_, Some(Place::Memory(source)), Place::Memory(target)) => {
                self.copy(target, source, 4 * dwords as u64)?;
                return Ok(Flow::Refetch);
            }
            (_, Some(Place::Memory(source)), Place::Register(first)) => {
                if self.load_late(first, source, dwords as u32)? {
                    return Ok(Flow::Next);
                }
                self.read_number(source, control.wide())?
            }
            (_, Some(Place::Register(first)), _) => self.read_registers(first, control.wide())?,
            (source, None, _) => return unsupported("src_sel", source),
        };
        self.store(target, &[value as u32, (value >> 32) as u32][..dwords])
    }

    pub(crate) fn dma_data(&mut self, body: [u32; 6]) -> Outcome<B> {
        let [control, source_low, source_high, target_low, target_high, command] = body;
        let (control, command) = (DmaControl(control), DmaCommand(command));
        let size = u64::from(command.bytes());
        // With no target it prefetches, and with no bytes it waits for earlier transfers.
        if control.target() == dma::TARGET_NOWHERE || size == 0 {
            return Ok(Flow::Next);
        }
        // The global data share steps its own address, so drivers call it a register that does not advance.
        let end = |code, low, high, special| match code {
            dma::GDS => Ok(gds(low)),
            _ if special => unsupported("the DMA command's address modes", command.0),
            _ => Ok(GuestAddress::from_dwords(low, high)),
        };
        let special = command.target_is_register() || command.target_fixed();
        let target = end(control.target(), target_low, target_high, special)?;
        if control.source() == dma::SOURCE_DATA {
            self.checked(target, size, |backend| backend.fill(target, size, source_low))?;
        } else {
            let special = command.source_is_register() || command.source_fixed();
            let source = end(control.source(), source_low, source_high, special)?;
            // A copy onto itself is the older way to prefetch.
            if source != target {
                self.copy(target, source, size)?;
            }
        }
        Ok(Flow::Refetch)
    }
}
