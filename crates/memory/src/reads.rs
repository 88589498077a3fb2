//! A record of which pages are read.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use puck_hardware::GuestAddress;

use crate::PAGE_SIZE;

/// The pages of an address space that have been read since [`AddressSpace::log_reads`](crate::AddressSpace::log_reads).
#[derive(Clone, Debug, Default)]
pub struct ReadLog(Arc<Mutex<BTreeSet<u64>>>);

impl ReadLog {
    /// Their numbers.
    pub fn pages(&self) -> BTreeSet<u64> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    #[cold]
    pub(crate) fn add(&self, address: GuestAddress, size: u64) {
        let pages = address.get() / PAGE_SIZE..(address.get() + size).div_ceil(PAGE_SIZE);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(pages);
    }
}
