//! Late registers: those that were loaded from memory which queued work is still writing.
//!
//! Only the back end has such a value. What [`Registers::read`] returns for it is stale.

use super::{Dirty, RegisterOffset, Registers, UserData};

impl UserData {
    /// Every bank.
    pub const ALL: [Self; 5] = [Self::Ps, Self::Vs, Self::Gs, Self::Hs, Self::Compute];

    /// The place of a register in this bank, if it is one of the bank's.
    #[inline]
    pub fn position(self, offset: RegisterOffset) -> Option<usize> {
        offset.slot().checked_sub(self.row().offset.slot()).filter(|&at| at < self.row().count)
    }
}

impl Registers {
    /// The late registers.
    #[inline]
    pub fn late(&self) -> &[RegisterOffset] {
        &self.late
    }

    /// Whether only the back end knows this register.
    #[inline]
    pub fn is_late(&self, offset: RegisterOffset) -> bool {
        self.late.contains(&offset)
    }

    /// A bit for each late register of a bank.
    pub fn late_user_data(&self, bank: UserData) -> u32 {
        self.late.iter().filter_map(|&offset| bank.position(offset)).fold(0, |mask, at| mask | 1 << at)
    }

    /// Makes a register late until it is next written.
    pub fn mark_late(&mut self, offset: RegisterOffset) {
        if !self.is_late(offset) {
            self.late.push(offset);
        }
        self.dirty |= self.groups[offset.slot()] & Dirty::USER_DATA;
    }

    #[cold]
    pub(super) fn forget_late(&mut self, offset: RegisterOffset) {
        if let Some(at) = self.late.iter().position(|&late| late == offset) {
            self.late.swap_remove(at);
            self.dirty |= self.groups[offset.slot()];
        }
    }
}
