//! Watching the work on its way to the back end, for captures and for debuggers.

use std::ops::Range;

use puck_command_processor::{Backend, Barrier, Counter, Counts, Dispatch, Draw, Fetched, Marker};
use puck_hardware::registers::Registers;
use puck_hardware::{Guest, GuestAddress};
use puck_memory::AddressSpace;
use puck_vulkan::{Error, Result, Vulkan};

use crate::{Gpu, Work};

/// The size of each value that a counter writes.
pub(crate) const COUNTER_BYTES: u64 = 8;

/// How a packet writes memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    /// Data of its own, or a fence.
    Label,
    /// A timestamp or a query's count.
    Counter,
    /// A fill or a copy.
    Transfer,
}

/// Sees all that the queues do. The GPU is locked meanwhile, so an observer must not call it.
///
/// Under an observer the CPU resolves indirect arguments and predicates, so each draw arrives as a direct one.
pub trait Observer: Send {
    /// Whether it wants [`packet`](Self::packet) called.
    fn watches_packets(&self) -> bool {
        false
    }

    /// A packet is about to run. One that waits comes again at each look.
    fn packet(&mut self, _packet: Fetched<'_>) {}

    /// A region of the queue that has these `registers` opens or closes.
    fn marker(&mut self, _registers: &Registers, _marker: Marker<'_>) {}

    /// A packet is about to write `range`.
    fn store(&mut self, _vulkan: &mut Vulkan, _range: Range<u64>, _store: Store) -> Result<()> {
        Ok(())
    }

    /// Runs a draw or a dispatch.
    fn work(&mut self, vulkan: &mut Vulkan, registers: &mut Registers, work: Work) -> Result<()> {
        work.run(vulkan, registers)
    }

    /// The queues have had their turn, and the CPU may do anything next.
    fn pause(&mut self, _vulkan: &mut Vulkan) -> Result<()> {
        Ok(())
    }
}

impl Gpu {
    /// Shows `observer` all work from now on, except while a capture is being recorded.
    pub fn observe(&self, observer: impl Observer + 'static) -> Result<(), crate::Error> {
        self.engine().map(|mut engine| engine.observer = Some(Box::new(observer)))
    }
}

impl Work {
    /// Hands it to a back end.
    pub fn run<B: Backend>(&self, backend: &mut B, registers: &mut Registers) -> Result<(), B::Error> {
        match self {
            Self::Draw(draw) => backend.draw(registers, draw),
            Self::Dispatch(dispatch) => backend.dispatch(registers, dispatch),
        }
    }
}

/// The back end behind an observer.
pub(crate) struct Observed<'a> {
    pub backend: &'a mut Vulkan,
    pub observer: &'a mut dyn Observer,
}

impl Observed<'_> {
    fn work(&mut self, registers: &mut Registers, work: Work) -> Result<()> {
        // Work from before the observer came may have left registers that only the back end knows.
        self.backend.settle(registers)?;
        self.observer.work(self.backend, registers, work)
    }

    fn store(&mut self, address: GuestAddress, size: u64, store: Store) -> Result<()> {
        self.observer.store(self.backend, address.get()..address.get() + size, store)
    }
}

impl Backend for Observed<'_> {
    type Error = Error;

    fn memory(&self) -> &AddressSpace {
        self.backend.memory()
    }

    fn watches_packets(&self) -> bool {
        self.observer.watches_packets()
    }

    fn packet(&mut self, packet: Fetched<'_>) {
        self.observer.packet(packet);
    }

    fn draw(&mut self, registers: &mut Registers, draw: &Draw) -> Result<()> {
        self.work(registers, Work::Draw(*draw))
    }

    fn dispatch(&mut self, registers: &mut Registers, dispatch: &Dispatch) -> Result<()> {
        self.work(registers, Work::Dispatch(*dispatch))
    }

    fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.backend.read(address, bytes)
    }

    fn settle(&mut self, registers: &mut Registers) -> Result<()> {
        self.backend.settle(registers)
    }

    fn poll(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.backend.poll(address, bytes)
    }

    fn write(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        self.store(address, bytes.len() as u64, Store::Label)?;
        self.backend.write(address, bytes)
    }

    fn release(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        self.store(address, bytes.len() as u64, Store::Label)?;
        self.backend.release(address, bytes)
    }

    fn fill(&mut self, address: GuestAddress, size: u64, value: u32) -> Result<()> {
        self.store(address, size, Store::Transfer)?;
        self.backend.fill(address, size, value)
    }

    fn copy(&mut self, target: GuestAddress, source: GuestAddress, size: u64) -> Result<()> {
        self.store(target, size, Store::Transfer)?;
        self.backend.copy(target, source, size)
    }

    fn marker(&mut self, registers: &Registers, marker: Marker<'_>) {
        self.observer.marker(registers, marker);
        self.backend.marker(registers, marker);
    }

    fn barrier(&mut self, barrier: Barrier) -> Result<()> {
        self.backend.barrier(barrier)
    }

    fn sample(&mut self, guest: Guest, counter: Counter, address: GuestAddress) -> Result<()> {
        for (offset, _) in counter.layout(guest, &Counts::default()) {
            self.store(address + offset, COUNTER_BYTES, Store::Counter)?;
        }
        self.backend.sample(guest, counter, address)
    }
}
