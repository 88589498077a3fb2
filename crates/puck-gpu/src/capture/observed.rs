//! Noting where packets write, on their way to the back end.

use std::collections::BTreeSet;
use std::ops::Range;

use puck_command_processor::{Backend, Barrier, Counter, Counts, Dispatch, Draw, Marker};
use puck_hardware::registers::Registers;
use puck_hardware::{Guest, GuestAddress};
use puck_memory::AddressSpace;

/// The size of each value that a counter writes.
const COUNTER_BYTES: u64 = 8;

#[derive(Default)]
pub(crate) struct PacketLog {
    /// What packets wrote since the last look, in order. The CPU may be polling any of it.
    labels: Vec<Range<u64>>,
    /// Where timestamps and query counts have been written.
    counters: BTreeSet<u64>,
}

impl PacketLog {
    pub fn take_labels(&mut self) -> Vec<Range<u64>> {
        std::mem::take(&mut self.labels)
    }

    pub fn has_counter(&self, range: Range<u64>) -> bool {
        self.counters.range(range.start.saturating_sub(COUNTER_BYTES - 1)..range.end).next().is_some()
    }

    pub fn forget(&mut self, range: Range<u64>) {
        self.counters.retain(|address| !range.contains(address));
    }

    fn label(&mut self, address: GuestAddress, size: u64) {
        self.labels.push(address.get()..address.get() + size);
    }
}

/// A back end, with a log of the packets' own writes.
pub(crate) struct Observed<'a, B> {
    pub backend: &'a mut B,
    pub log: &'a mut PacketLog,
}

impl<B: Backend> Backend for Observed<'_, B> {
    type Error = B::Error;

    fn memory(&self) -> &AddressSpace {
        self.backend.memory()
    }

    fn draw(&mut self, registers: &mut Registers, draw: &Draw) -> Result<(), B::Error> {
        self.backend.draw(registers, draw)
    }

    fn dispatch(&mut self, registers: &mut Registers, dispatch: &Dispatch) -> Result<(), B::Error> {
        self.backend.dispatch(registers, dispatch)
    }

    fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), B::Error> {
        self.backend.read(address, bytes)
    }

    fn settle(&mut self, registers: &mut Registers) -> Result<(), B::Error> {
        self.backend.settle(registers)
    }

    fn poll(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), B::Error> {
        self.backend.poll(address, bytes)
    }

    fn write(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<(), B::Error> {
        self.log.label(address, bytes.len() as u64);
        self.backend.write(address, bytes)
    }

    fn release(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<(), B::Error> {
        self.log.label(address, bytes.len() as u64);
        self.backend.release(address, bytes)
    }

    fn fill(&mut self, address: GuestAddress, size: u64, value: u32) -> Result<(), B::Error> {
        self.backend.fill(address, size, value)
    }

    fn copy(&mut self, target: GuestAddress, source: GuestAddress, size: u64) -> Result<(), B::Error> {
        self.backend.copy(target, source, size)
    }

    fn marker(&mut self, registers: &Registers, marker: Marker<'_>) {
        self.backend.marker(registers, marker);
    }

    fn barrier(&mut self, barrier: Barrier) -> Result<(), B::Error> {
        self.backend.barrier(barrier)
    }

    fn sample(&mut self, guest: Guest, counter: Counter, address: GuestAddress) -> Result<(), B::Error> {
        for (offset, _) in counter.layout(guest, &Counts::default()) {
            self.log.label(address + offset, COUNTER_BYTES);
            self.log.counters.insert((address + offset).get());
        }
        self.backend.sample(guest, counter, address)
    }
}
