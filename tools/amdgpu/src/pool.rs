//! The server's GPUs, each lent to one address space at a time.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex};
use puck_amdgpu_protocol::socket;
use puck_gpu::Gpu;

use crate::Host;

/// The most address spaces that may have work at one time.
const LIMIT: usize = 64;

/// A GPU that whoever needs it first creates.
pub struct Slot {
    pub index: usize,
    gpu: OnceLock<Option<Arc<Gpu>>>,
}

impl Slot {
    /// The GPU, unless it could not be made.
    pub fn gpu(&self, host: &dyn Host) -> Option<&Arc<Gpu>> {
        self.gpu
            .get_or_init(|| {
                host.create_gpu(self.index).map_err(|error| host.failed(error)).ok().map(Arc::new)
            })
            .as_ref()
    }
}

struct Entry {
    slot: Arc<Slot>,
    /// The connection of the address space that has the GPU.
    borrower: Option<Arc<OwnedFd>>,
}

#[derive(Default)]
pub struct Pool {
    entries: Mutex<Vec<Entry>>,
    returned: Condvar,
}

impl Pool {
    /// The slot that the first address space will get.
    pub fn first(&self) -> Arc<Slot> {
        let mut entries = self.entries.lock();
        if entries.is_empty() {
            add(&mut entries);
        }
        entries[0].slot.clone()
    }

    /// Lends a GPU, unless too many are out. One whose borrower has closed the device is waited for, so
    /// programs that run one after the other always share a GPU, its caches and its capture.
    pub fn lend(&self, borrower: &Arc<OwnedFd>) -> Option<Arc<Slot>> {
        let is_closed =
            |entry: &Entry| entry.borrower.as_ref().is_some_and(|file| socket::is_abandoned(file.as_fd()));
        let mut entries = self.entries.lock();
        self.returned.wait_while(&mut entries, |entries| entries.iter().any(is_closed));
        let index = entries.iter().position(|entry| entry.borrower.is_none()).unwrap_or(entries.len());
        if index == entries.len() && index < LIMIT {
            add(&mut entries);
        }
        let entry = entries.get_mut(index)?;
        entry.borrower = Some(borrower.clone());
        Some(entry.slot.clone())
    }

    pub fn take_back(&self, slot: &Slot) {
        self.entries.lock()[slot.index].borrower = None;
        self.returned.notify_all();
    }

    pub fn slots(&self) -> Vec<Arc<Slot>> {
        self.entries.lock().iter().map(|entry| entry.slot.clone()).collect()
    }
}

fn add(entries: &mut Vec<Entry>) {
    entries
        .push(Entry { slot: Arc::new(Slot { index: entries.len(), gpu: OnceLock::new() }), borrower: None });
}
