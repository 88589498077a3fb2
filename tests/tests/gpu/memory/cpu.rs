//! A frontend's CPU, which reaches its memory directly and checks a page table of its own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use puck_gpu::{Access, Gpu, HostMemory, PageGuard, Protection};
use puck_hardware::GuestAddress;

const PAGE: u64 = 4096;

/// What the frontend tells Puck of its CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cooperation {
    None,
    /// It forwards page faults.
    Faults,
    /// It protects memory from the CPU, and lifts that for each access.
    Protection,
    /// Its CPU cannot see the memory, so it asks Puck to read and write.
    Hidden,
}

/// What Puck lets the CPU do to each page, where it has said.
#[derive(Default)]
pub struct PageTable(Mutex<HashMap<u64, Access>>);

impl PageTable {
    pub fn allowed(&self, address: GuestAddress) -> Access {
        self.0.lock().unwrap().get(&(address.get() / PAGE)).copied().unwrap_or_default()
    }
}

impl PageGuard for PageTable {
    fn allow(&self, address: GuestAddress, size: u64, allowed: Access) {
        assert!((address.get() | size).is_multiple_of(PAGE));
        let pages = address.get() / PAGE..(address.get() + size) / PAGE;
        self.0.lock().unwrap().extend(pages.map(|page| (page, allowed)));
    }
}

pub struct Cpu {
    pub cooperation: Cooperation,
    /// The frontend's own view of what it has mapped.
    memory: puck_memory::AddressSpace,
    pub pages: Arc<PageTable>,
    pub faults: u32,
}

impl Cpu {
    pub fn new(cooperation: Cooperation) -> Self {
        println!("cooperation: {cooperation:?}");
        Self { cooperation, memory: Default::default(), pages: Arc::default(), faults: 0 }
    }

    pub fn map(&mut self, gpu: &Gpu, address: GuestAddress, memory: &HostMemory) {
        gpu.map_host(address, self.adopt(address, memory)).unwrap();
    }

    /// Maps `memory` for the CPU, and returns what Puck is to be given.
    pub fn adopt(&mut self, address: GuestAddress, memory: &HostMemory) -> HostMemory {
        self.memory.map(address, memory.clone()).unwrap();
        match self.cooperation {
            Cooperation::None => memory.clone(),
            Cooperation::Faults => memory.clone().with_guard(self.pages.clone()),
            Cooperation::Protection | Cooperation::Hidden => memory.clone().with_cpu_visible(false),
        }
    }

    pub fn unmap(&mut self, gpu: &Gpu, address: GuestAddress, size: u64) {
        gpu.unmap(address, size).unwrap();
        self.memory.unmap(address, size).unwrap();
        let mut pages = (0..size).step_by(PAGE as usize).map(|at| self.pages.allowed(address + at));
        assert!(pages.all(|allowed| allowed == Access::ReadWrite), "unmapped pages are still guarded");
    }

    pub fn read(&mut self, gpu: &Gpu, address: GuestAddress, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        match self.cooperation {
            Cooperation::Hidden => gpu.read(address, &mut bytes).unwrap(),
            _ => self
                .access(gpu, address, size, Access::Read, |memory| memory.read(address, &mut bytes).unwrap()),
        }
        bytes
    }

    pub fn write(&mut self, gpu: &Gpu, address: GuestAddress, bytes: &[u8]) {
        match self.cooperation {
            Cooperation::Hidden => gpu.write(address, bytes).unwrap(),
            _ => self.access(gpu, address, bytes.len(), Access::ReadWrite, |memory| {
                memory.write(address, bytes).unwrap()
            }),
        }
    }

    fn access(
        &mut self,
        gpu: &Gpu,
        address: GuestAddress,
        size: usize,
        access: Access,
        run: impl FnOnce(&puck_memory::AddressSpace),
    ) {
        let pages = address.get() / PAGE * PAGE..(address.get() + size as u64).next_multiple_of(PAGE);
        let protect = |cpu| {
            if self.cooperation == Cooperation::Protection {
                let protection = Protection { cpu, gpu_writes: true };
                gpu.protect(GuestAddress::new(pages.start), pages.end - pages.start, protection).unwrap();
            }
        };
        protect(access);
        for page in pages.clone().step_by(PAGE as usize).map(GuestAddress::new) {
            if self.pages.allowed(page) < access {
                self.faults += 1;
                assert!(gpu.forward_fault(page, 1, access).unwrap());
                assert!(self.pages.allowed(page) >= access, "the access would fault for ever");
            }
        }
        run(&self.memory);
        // Pages that were written stay readable, so that images lie across both protections.
        protect(if access == Access::Read { Access::None } else { Access::Read });
    }
}
