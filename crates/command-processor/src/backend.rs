//! What the processor asks of whatever executes its work.

use std::time::SystemTime;

use puck_hardware::registers::Registers;
use puck_hardware::{Guest, GuestAddress};
use puck_memory::{AccessError, AddressSpace};

use crate::{Barrier, Counter, Counts, Deferred, Dispatch, Draw, Marker, Queue};

/// A packet as the processor has read it.
#[derive(Clone, Copy, Debug)]
pub struct Fetched<'a> {
    /// The queue that it is on.
    pub queue: Queue,
    /// The address of its header.
    pub address: GuestAddress,
    /// Its header and its body.
    pub words: &'a [u32],
    /// Whether a predicate turns it off.
    pub is_skipped: bool,
}

/// Executes the work of a command stream.
///
/// Calls come in the stream's order, and each must see the effects of the packet-level work before it. The
/// processor has checked that the ranges which it passes are mapped; what a draw or a dispatch reaches, its
/// indices too, is not checked. Packets reach the global data share at [`GuestAddress::GDS`], which the
/// back end maps.
///
/// The provided methods act on [`memory`](Self::memory) at once. They suit a back end that runs no shaders;
/// one that queues work overrides them all.
pub trait Backend {
    /// A failure that ends the run, such as a lost device. Work that is merely refused is not one.
    type Error: From<AccessError>;

    /// The guest's mappings.
    fn memory(&self) -> &AddressSpace;

    /// Draws with the state in `registers`. Streamout advances the buffers' offset registers.
    fn draw(&mut self, registers: &mut Registers, draw: &Draw) -> Result<(), Self::Error>;

    /// Runs the compute shader in `registers`.
    fn dispatch(&mut self, registers: &mut Registers, dispatch: &Dispatch) -> Result<(), Self::Error>;

    /// Reads commands or their arguments, as they are once all earlier work is done.
    fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), Self::Error> {
        Ok(self.memory().read(address, bytes)?)
    }

    /// Whether queued work is still writing any of a range, so that [`read`](Self::read) would wait.
    fn is_pending(&self, _address: GuestAddress, _size: u64) -> bool {
        false
    }

    /// Queues work whose inputs are pending or [late](Registers::late). Returns false, having changed nothing
    /// that the guest can see, if the processor must wait for them.
    fn defer(&mut self, _registers: &mut Registers, _work: &Deferred) -> Result<bool, Self::Error> {
        Ok(false)
    }

    /// Waits for the values of the late registers, and writes them.
    fn settle(&mut self, _registers: &mut Registers) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Reads a label that the queue waits on. Work after a wait must see what the CPU wrote before the label.
    fn poll(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), Self::Error> {
        self.read(address, bytes)
    }

    /// Writes data from a packet.
    fn write(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<(), Self::Error> {
        Ok(self.memory().write(address, bytes)?)
    }

    /// Writes a fence: whoever sees these bytes must see the results of all earlier work.
    fn release(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<(), Self::Error> {
        self.write(address, bytes)
    }

    /// Repeats the dword `value` over `size` bytes.
    fn fill(&mut self, address: GuestAddress, size: u64, value: u32) -> Result<(), Self::Error> {
        Ok(self.memory().fill(address, size, value)?)
    }

    /// Copies `size` bytes, at any alignment.
    fn copy(&mut self, target: GuestAddress, source: GuestAddress, size: u64) -> Result<(), Self::Error> {
        Ok(self.memory().copy(target, source, size)?)
    }

    /// Whether it wants [`packet`](Self::packet) called.
    #[inline]
    fn watches_packets(&self) -> bool {
        false
    }

    /// Shows a packet that is about to run.
    fn packet(&mut self, _packet: Fetched<'_>) {}

    /// Opens or closes a named region of the queue that has these `registers`.
    fn marker(&mut self, _registers: &Registers, _marker: Marker<'_>) {}

    /// Orders later work after earlier work.
    fn barrier(&mut self, _barrier: Barrier) -> Result<(), Self::Error> {
        Ok(())
    }

    /// Writes a counter's value, as it is once all earlier work is done, in [`Counter::layout`].
    fn sample(&mut self, guest: Guest, counter: Counter, address: GuestAddress) -> Result<(), Self::Error> {
        let counts =
            Counts { clock: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), ..Counts::default() };
        let mut values = counter.layout(guest, &counts);
        values.try_for_each(|(offset, value)| self.release(address + offset, &value.to_le_bytes()))
    }
}

/// Memory alone is a back end that drops draws and dispatches.
impl Backend for AddressSpace {
    type Error = AccessError;

    fn memory(&self) -> &AddressSpace {
        self
    }

    fn draw(&mut self, _: &mut Registers, _: &Draw) -> Result<(), AccessError> {
        Ok(())
    }

    fn dispatch(&mut self, _: &mut Registers, _: &Dispatch) -> Result<(), AccessError> {
        Ok(())
    }
}
