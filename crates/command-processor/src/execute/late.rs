//! Handing work with late inputs to the back end, and waiting for them where it declines.

use puck_hardware::GuestAddress;
use puck_hardware::registers::{Register, RegisterOffset, UserData, VgtStrmoutDrawOpaqueBufferFilledSize};

use super::{Execution, Outcome, State, Stop};
use crate::{Backend, Cell, Deferred};

/// Whether work can use a register that is late: shaders load user data themselves, and an opaque draw
/// is indirect.
pub(super) fn may_be_late(offset: RegisterOffset) -> bool {
    UserData::ALL.iter().any(|bank| bank.position(offset).is_some())
        || offset == VgtStrmoutDrawOpaqueBufferFilledSize::ROW.offset
}

impl State {
    /// Leaves nothing late.
    pub fn settle<B: Backend>(&mut self, backend: &mut B) -> Result<(), B::Error> {
        if !self.registers.late().is_empty() {
            backend.settle(&mut self.registers)?;
        }
        self.predicate.adopt(&mut self.registers);
        Ok(())
    }
}

impl<B: Backend> Execution<'_, B> {
    pub(super) fn settle(&mut self) -> Outcome<B, ()> {
        self.state.settle(self.backend).map_err(Stop::Backend)
    }

    /// The value of a register, which is waited for if it is late.
    #[inline]
    pub(super) fn settled(&mut self, offset: RegisterOffset) -> Outcome<B, u32> {
        if self.state.registers.is_late(offset) {
            self.settle()?;
        }
        Ok(self.state.registers.read(offset))
    }

    pub(super) fn is_mapped(&self, address: GuestAddress, size: u64) -> bool {
        self.backend.memory().check(address, size).is_ok()
    }

    pub(super) fn defer(&mut self, work: &Deferred) -> Outcome<B, bool> {
        self.backend.defer(&mut self.state.registers, work).map_err(Stop::Backend)
    }

    /// Returns whether the packet is done with: the back end took `work`, or the predicate failed. If not,
    /// nothing is late.
    #[cold]
    pub(super) fn offer(&mut self, work: Option<Deferred>) -> Outcome<B, bool> {
        if let Some(work) = work
            && self.defer(&work)?
        {
            return Ok(true);
        }
        self.settle()?;
        Ok(self.header.predicate() && !self.state.predicate.passes)
    }

    /// Whether a draw or a dispatch is left to be done the plain way, once its predicate is seen to.
    #[inline]
    pub(super) fn is_left(&mut self, work: Deferred) -> Outcome<B, bool> {
        if self.is_conditional() {
            return Ok(!self.offer(Some(work))?);
        }
        Ok(self.state.predicate.passes || !self.header.predicate())
    }

    /// Copies a dword, shifted left by `shift` or right by its negative. The back end does, if the source
    /// would have to be waited for.
    pub(super) fn move_dword(&mut self, target: Cell, source: Cell, shift: i32) -> Outcome<B, ()> {
        let is_late = match source {
            Cell::Memory(address) => self.is_mapped(address, 4) && self.backend.is_pending(address, 4),
            Cell::Register(offset) => self.state.registers.is_late(offset),
        };
        if let Cell::Memory(address) = target {
            self.backend.memory().check(address, 4)?;
        }
        if is_late && self.defer(&Deferred::Move { target, source, shift })? {
            return Ok(());
        }
        let value = match source {
            Cell::Memory(address) => self.read(address)?,
            Cell::Register(offset) => self.settled(offset)?,
        };
        let value = value << shift.max(0) >> -shift.min(0);
        match target {
            Cell::Memory(address) => self.write(address, &[value])?,
            Cell::Register(offset) => self.state.registers.write(offset, value),
        }
        Ok(())
    }

    /// Loads a few registers without waiting for their memory, if they can be late. Returns whether it did.
    pub(super) fn load_late(&mut self, first: u32, address: GuestAddress, dwords: u32) -> Outcome<B, bool> {
        /// More are rather a table of pointers, and shaders are faster where those are known.
        const MOST: u32 = 4;
        let targets = (0..dwords).map(|at| RegisterOffset::from_absolute(first.wrapping_add(at)));
        if dwords > MOST
            || !self.backend.is_pending(address, 4 * u64::from(dwords))
            || !targets.clone().all(|target| target.is_some_and(may_be_late))
        {
            return Ok(false);
        }
        for (at, target) in (0..).zip(targets.flatten()) {
            self.move_dword(Cell::Register(target), Cell::Memory(address + 4 * at), 0)?;
        }
        Ok(true)
    }
}
