//! Packets that hold the queue until a value changes.

use puck_hardware::GuestAddress;

use super::{Execution, Flow, Outcome, dword_address, qword, unsupported};
use crate::fields::{CondWrite, Rewind, Semaphore, WaitControl};
use crate::{Backend, Comparison, Condition, Place};

fn place(memory: bool, low: u32, high: u32) -> Place {
    if memory { Place::Memory(dword_address(low, high)) } else { Place::Register(low) }
}

/// What follows a wait may have been written while the queue waited.
fn wait_for(condition: Condition) -> Flow {
    if condition.holds() { Flow::Refetch } else { Flow::Wait(condition) }
}

impl<B: Backend> Execution<'_, B> {
    /// Reads the dword, or the qword if `wide`, that a condition is about.
    pub(super) fn observe(
        &mut self,
        place: Place,
        wide: bool,
        comparison: Comparison,
        reference: u64,
        mask: u64,
    ) -> Outcome<B, Condition> {
        let value = match place {
            _ if comparison == Comparison::Always => 0,
            Place::Memory(address) => self.poll(address, wide)?,
            Place::Register(register) => self.read_registers(register, wide)?,
        };
        Ok(Condition { place, value, mask, comparison, reference })
    }

    fn poll(&mut self, address: GuestAddress, wide: bool) -> Outcome<B, u64> {
        let mut value = [0; 8];
        let bytes = &mut value[..if wide { 8 } else { 4 }];
        self.checked(address, bytes.len() as u64, |backend| backend.poll(address, bytes))?;
        Ok(u64::from_le_bytes(value))
    }

    pub(crate) fn wait_reg_mem(&mut self, [control, low, high, reference, mask]: [u32; 5]) -> Outcome<B> {
        self.wait([control, low, high], false, reference.into(), mask.into())
    }

    pub(crate) fn wait_reg_mem_64(&mut self, body: [u32; 7]) -> Outcome<B> {
        let [control, low, high, reference_low, reference_high, mask_low, mask_high] = body;
        self.wait(
            [control, low, high],
            true,
            qword(reference_low, reference_high),
            qword(mask_low, mask_high),
        )
    }

    fn wait(&mut self, [control, low, high]: [u32; 3], wide: bool, reference: u64, mask: u64) -> Outcome<B> {
        /// Writes one register and waits for another to acknowledge: a handshake with a block that Puck
        /// lacks.
        const WRITE_THEN_WAIT: u32 = 1;
        let control = WaitControl(control);
        if !control.memory() && control.operation() == WRITE_THEN_WAIT {
            self.write_register(low, reference as u32);
            return Ok(Flow::Next);
        }
        let comparison = Comparison::from_code(control.function())?;
        self.observe(place(control.memory(), low, high), wide, comparison, reference, mask).map(wait_for)
    }

    pub(crate) fn cond_write(&mut self, body: [u32; 8]) -> Outcome<B> {
        let [control, low, high, reference, mask, target_low, target_high, value] = body;
        let control = CondWrite(control);
        let (polled, comparison) =
            (place(control.poll_memory(), low, high), Comparison::from_code(control.function())?);
        if self.observe(polled, false, comparison, reference.into(), mask.into())?.holds() {
            match place(control.write_memory(), target_low, target_high) {
                Place::Memory(address) => self.write(address, &[value])?,
                Place::Register(register) => self.write_register(register, value),
            }
        }
        Ok(Flow::Refetch)
    }

    pub(crate) fn mem_semaphore(&mut self, [low, high, control]: [u32; 3]) -> Outcome<B> {
        const SIGNAL: u32 = 6;
        const WAIT: u32 = 7;
        let (control, address) = (Semaphore(control), dword_address(low, high));
        let count = self.observe(Place::Memory(address), true, Comparison::NotEqual, 0, u64::MAX)?;
        let value = match control.select() {
            SIGNAL if control.write_one() => 1,
            SIGNAL => count.value.wrapping_add(1),
            WAIT if count.holds() => count.value - 1,
            WAIT => return Ok(Flow::Wait(count)),
            select => return unsupported("sem_sel", select),
        };
        self.write_number(address, value, true)?;
        Ok(Flow::Refetch)
    }

    /// Waits until someone sets the valid bit in the packet itself, having written the packets after it.
    pub(crate) fn rewind(&mut self, [_]: [u32; 1]) -> Outcome<B> {
        let valid = Rewind::default().with_valid(true).0.into();
        self.observe(Place::Memory(self.origin.address + 4), false, Comparison::Equal, valid, valid)
            .map(wait_for)
    }

    /// The hardware's fetch engine runs ahead of its execution engine. Here only fetching does.
    pub(crate) fn pfp_sync_me(&mut self, []: [u32; 0]) -> Outcome<B> {
        Ok(Flow::Refetch)
    }
}
