//! What each packet does. The handlers are named in the packet table, and grouped here by what they act on.

mod atomic;
mod branch;
mod dispatch;
mod draw;
mod event;
mod indirect;
mod late;
mod predicate;
mod registers;
mod saved;
mod streamout;
mod task;
mod transfer;
mod wait;

use bytemuck::Pod;
use puck_hardware::registers::Registers;
use puck_hardware::{Guest, GuestAddress};
use puck_memory::AccessError;

use crate::{Backend, Cause, CommandBuffer, Condition, Counter, Event, Header, Marker, Origin, Queue};

/// What a queue remembers from one packet to the next.
#[derive(Clone)]
pub(crate) struct State {
    pub queue: Queue,
    pub registers: Registers,
    pub predicate: predicate::Outlook,
    /// The dwords that the submitted command buffer may still execute.
    pub budget: u32,
    pub events: Vec<Event>,
    loading: registers::Loading,
    bases: draw::Bases,
    pub tasks: task::Launched,
    /// The value in memory before the last ATOMIC_MEM.
    atomic_result: u64,
    /// The buffer and argument of a flip that was announced, and happens with the next interrupt.
    flip: Option<(u32, u64)>,
}

impl State {
    pub fn new(guest: Guest, queue: Queue) -> Self {
        let mut registers = Registers::new(guest);
        if let Queue::Compute(index) = queue {
            registers.owner = 1 + u16::from(index);
        }
        Self {
            queue,
            registers,
            predicate: predicate::Outlook::default(),
            budget: 0,
            events: Vec::new(),
            loading: registers::Loading::default(),
            bases: draw::Bases::default(),
            tasks: task::Launched::default(),
            atomic_result: 0,
            flip: None,
        }
    }

    #[inline]
    pub fn spend(&mut self, dwords: u32) -> Result<(), Cause> {
        self.budget = self.budget.checked_sub(dwords).ok_or(Cause::TooLong)?;
        Ok(())
    }
}

/// Where the queue goes after a packet.
pub(crate) enum Flow {
    Next,
    /// To the next packet, read anew: the commands may have been written since they were fetched.
    Refetch,
    /// Past this many dwords, chosen by a value in memory.
    Skip(u32),
    Enter {
        buffer: CommandBuffer,
        chain: bool,
        conditional: bool,
    },
    /// Nowhere. The packet has done a part of its work, and runs again for the next.
    Again,
    /// Nowhere. The packet runs again, so it must have had no effect.
    Wait(Condition),
}

/// Why a packet did not finish.
pub(crate) enum Stop<E> {
    Fault(Cause),
    Backend(E),
}

impl<E> From<Cause> for Stop<E> {
    fn from(cause: Cause) -> Self {
        Self::Fault(cause)
    }
}

impl<E> From<AccessError> for Stop<E> {
    fn from(error: AccessError) -> Self {
        Self::Fault(error.into())
    }
}

pub(crate) type Outcome<B, T = Flow> = Result<T, Stop<<B as Backend>::Error>>;

/// A handler's argument: the dwords that the packet always has, and perhaps those after them.
pub(crate) trait Body<'a>: Sized {
    fn split(body: &'a [u32]) -> Result<Self, Cause>;
}

impl<'a, const N: usize> Body<'a> for ([u32; N], &'a [u32]) {
    #[inline]
    fn split(body: &'a [u32]) -> Result<Self, Cause> {
        let (fixed, rest) =
            body.split_first_chunk().ok_or(Cause::ShortBody { needed: N, given: body.len() })?;
        Ok((*fixed, rest))
    }
}

impl<const N: usize> Body<'_> for [u32; N] {
    #[inline]
    fn split(body: &[u32]) -> Result<Self, Cause> {
        <(Self, &[u32])>::split(body).map(|(fixed, _)| fixed)
    }
}

fn qword(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The address in a packet's two dwords. Its low two bits are other fields, or reserved.
fn dword_address(low: u32, high: u32) -> GuestAddress {
    GuestAddress::from_dwords(low & !3, high)
}

fn unsupported<T, E>(field: &'static str, value: u32) -> Result<T, Stop<E>> {
    Err(Cause::UnsupportedValue { field, value }.into())
}

/// One packet being executed.
pub(crate) struct Execution<'a, B> {
    pub state: &'a mut State,
    pub backend: &'a mut B,
    pub origin: Origin,
    pub header: Header,
}

impl<B: Backend> Execution<'_, B> {
    /// For packets that only pad, prefetch or configure what Puck does not have.
    pub(crate) fn ignore(&mut self, []: [u32; 0]) -> Outcome<B> {
        Ok(Flow::Next)
    }

    pub(crate) fn nop(&mut self, ([], body): ([u32; 0], &[u32])) -> Outcome<B> {
        if let Some(marker) = Marker::of(self.header, body) {
            self.backend.marker(&self.state.registers, marker);
        }
        Ok(Flow::Next)
    }

    pub(crate) fn refuse(&mut self, []: [u32; 0]) -> Outcome<B> {
        Err(Cause::UnsupportedPacket.into())
    }

    /// Calls the back end for work on a range, once the range is known to be mapped.
    fn checked(
        &mut self,
        address: GuestAddress,
        size: u64,
        work: impl FnOnce(&mut B) -> Result<(), B::Error>,
    ) -> Outcome<B, ()> {
        self.backend.memory().check(address, size)?;
        work(self.backend).map_err(Stop::Backend)
    }

    fn read_into(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Outcome<B, ()> {
        self.checked(address, bytes.len() as u64, |backend| backend.read(address, bytes))
    }

    fn read<T: Pod>(&mut self, address: GuestAddress) -> Outcome<B, T> {
        let mut value = T::zeroed();
        self.read_into(address, bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    /// Reads a dword, or a qword if `wide`.
    fn read_number(&mut self, address: GuestAddress, wide: bool) -> Outcome<B, u64> {
        if wide { self.read(address) } else { self.read::<u32>(address).map(u64::from) }
    }

    fn write(&mut self, address: GuestAddress, words: &[u32]) -> Outcome<B, ()> {
        let bytes: &[u8] = bytemuck::cast_slice(words);
        self.checked(address, bytes.len() as u64, |backend| backend.write(address, bytes))
    }

    /// Writes a dword, or a qword if `wide`.
    fn write_number(&mut self, address: GuestAddress, value: u64, wide: bool) -> Outcome<B, ()> {
        self.write(address, &[value as u32, (value >> 32) as u32][..1 + usize::from(wide)])
    }

    fn copy(&mut self, target: GuestAddress, source: GuestAddress, size: u64) -> Outcome<B, ()> {
        self.backend.memory().check(source, size)?;
        self.checked(target, size, |backend| backend.copy(target, source, size))
    }

    fn sample(&mut self, counter: Counter, address: GuestAddress) -> Outcome<B, ()> {
        // The packets have no room for the low three bits.
        let (guest, address) = (self.state.registers.guest(), GuestAddress::new(address.get() & !7));
        self.checked(address, counter.size(guest), |backend| backend.sample(guest, counter, address))
    }
}
