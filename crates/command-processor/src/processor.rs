//! One queue's processor: the loop that fetches packets and follows where they lead.

use std::collections::VecDeque;
use std::fmt;

use puck_hardware::registers::{Dirty, Registers};
use puck_hardware::{Guest, GuestAddress};
use serde::{Deserialize, Serialize};

use crate::execute::{Body, Execution, Flow, State, Stop};
use crate::stream::{Stack, Window};
use crate::{Backend, Cause, CommandBuffer, Fault, Fetched, Header, Hooked, Opcode, Origin, Stall, limits};

/// A hardware queue. Each has its own registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Queue {
    /// The queue that can draw.
    Graphics,
    /// One of the asynchronous compute queues.
    Compute(u8),
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Graphics => f.write_str("graphics"),
            Self::Compute(0) => f.write_str("compute"),
            Self::Compute(index) => write!(f, "compute {index}"),
        }
    }
}

/// Something for the frontend. Interrupts and flips are due once the work before them is done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A packet could not be executed.
    Fault(Fault),
    /// RELEASE_MEM raised an interrupt.
    Interrupt {
        /// The packet's context id.
        context: u32,
    },
    /// The console's stream asked for a buffer to be displayed.
    Flip(Flip),
}

/// A request to display one of the buffers that the title registered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flip {
    /// The buffer's number.
    pub buffer: u32,
    /// The title's own value, which the display hands back.
    pub argument: u64,
    /// The label that the flip set. The display clears it when the buffer may be drawn to again.
    pub label: GuestAddress,
}

/// Why [`Processor::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Progress {
    /// Everything that was submitted has run.
    Idle,
    /// A packet waits. The next run looks again.
    Blocked(Stall),
    /// The next packet, which lies here, is the frontend's. [`Processor::replace`] gets past it.
    Hooked(CommandBuffer),
}

/// The command processor of one queue.
#[derive(Clone)]
pub struct Processor {
    /// The opcodes at which a run stops.
    pub hooked: Hooked,
    state: State,
    pending: VecDeque<CommandBuffer>,
    stack: Stack,
    faults: u32,
    window: Window,
}

impl Processor {
    /// Some hundred draws, which take a fraction of a millisecond.
    pub const PACKETS_BETWEEN: u32 = 1024;

    /// An idle queue in its reset state.
    pub fn new(guest: Guest, queue: Queue) -> Self {
        let state = State::new(guest, queue);
        Self {
            hooked: Hooked::default(),
            state,
            pending: VecDeque::new(),
            stack: Stack::default(),
            faults: 0,
            window: Window::default(),
        }
    }

    /// The queue's registers.
    pub fn registers(&self) -> &Registers {
        &self.state.registers
    }

    /// Goes on from other registers, such as those of another processor.
    pub fn set_registers(&mut self, registers: Registers) {
        self.state.registers = registers;
    }

    /// Waits for the registers that only the back end knows. Do so before saving the state.
    pub fn settle<B: Backend>(&mut self, backend: &mut B) -> Result<(), B::Error> {
        self.state.settle(backend)
    }

    /// The registers and other state that differ from reset, as (key, value) pairs whose meaning never
    /// changes. A register's key is its dword address in the register aperture.
    pub fn saved_state(&self) -> Vec<(u32, u32)> {
        self.state.save()
    }

    /// Resets the queue's state and applies a saved one. Fails with the first key that means nothing.
    pub fn restore_state(&mut self, pairs: &[(u32, u32)]) -> Result<(), u32> {
        let mut state = State::new(self.registers().guest(), self.state.queue);
        state.restore(pairs)?;
        state.budget = self.state.budget;
        state.events.append(&mut self.state.events);
        self.state = state;
        Ok(())
    }

    /// The commands that have yet to run. Submitting them in this order continues a blocked queue elsewhere.
    pub fn remaining(&self) -> Vec<CommandBuffer> {
        self.stack.remaining().chain(self.pending.iter().copied()).collect()
    }

    /// Queues a command buffer behind those that have yet to finish.
    pub fn submit(&mut self, buffer: CommandBuffer) {
        self.pending.push_back(buffer);
    }

    /// The faults, interrupts and flips since the last call, in order.
    pub fn take_events(&mut self) -> impl Iterator<Item = Event> {
        self.state.events.drain(..)
    }

    /// Gives up on the wait that the last run returned: reports a fault, and drops all that was submitted.
    pub fn abandon(&mut self, stall: &Stall) {
        let Origin { packet, address } = stall.origin;
        self.report(address, Some(packet), Cause::Hopeless(stall.condition));
        self.stack.clear();
        self.pending.clear();
    }

    /// Goes past the `packet` that the last run returned, and runs `commands` first as if it had called them.
    pub fn replace(&mut self, packet: CommandBuffer, commands: Result<CommandBuffer, Cause>) {
        self.stack.advance(packet.dwords);
        let call = commands.map(|buffer| Flow::Enter { buffer, chain: false, conditional: false });
        if let Err(cause) = call.and_then(|call| self.follow(call, packet.dwords)) {
            self.recover(packet.address, None, cause);
        }
    }

    /// Runs packets until none is left or one has to wait. Faults become events; only the back end can fail.
    pub fn run<B: Backend>(&mut self, backend: &mut B) -> Result<Progress, B::Error> {
        self.run_with(backend, |_| Ok(()))
    }

    /// The same, with a call of `between` after every [`PACKETS_BETWEEN`](Self::PACKETS_BETWEEN) packets.
    pub fn run_with<B: Backend>(
        &mut self,
        backend: &mut B,
        mut between: impl FnMut(&mut B) -> Result<(), B::Error>,
    ) -> Result<Progress, B::Error> {
        // The back end may have served another queue since, and the CPU may have written commands.
        self.state.registers.mark_dirty(Dirty::all());
        self.window.discard();
        let (mut advanced, mut left) = (false, Self::PACKETS_BETWEEN);
        while let Some(rest) = self.next_commands() {
            let common = if backend.watches_packets() { 0 } else { self.run_common(backend, rest)? };
            match if common == 0 { self.step(backend, rest) } else { Ok(None) } {
                Ok(None) => {}
                Ok(Some(Progress::Blocked(stall))) => {
                    return Ok(Progress::Blocked(Stall { advanced, ..stall }));
                }
                Ok(Some(progress)) => return Ok(progress),
                Err(Stop::Fault(cause)) => {
                    self.report(rest.address, None, cause);
                    self.stack.clear();
                }
                Err(Stop::Backend(error)) => return Err(error),
            }
            advanced = true;
            left = left.saturating_sub(common.max(1));
            if left == 0 {
                left = Self::PACKETS_BETWEEN;
                between(backend)?;
            }
        }
        Ok(Progress::Idle)
    }

    #[inline]
    fn next_commands(&mut self) -> Option<CommandBuffer> {
        loop {
            if let Some(rest) = self.stack.current() {
                return Some(rest);
            }
            self.stack.call(self.pending.pop_front()?).ok()?;
            self.state.budget = limits::DWORDS;
            self.faults = 0;
        }
    }

    /// Runs the packets that most of a stream is made of, as far as they are fetched and simply lead to the next.
    /// Returns how many. One that faults has had no effect that matters, and is left to [`Self::step`].
    #[inline(never)]
    fn run_common<B: Backend>(&mut self, backend: &mut B, rest: CommandBuffer) -> Result<u32, B::Error> {
        let (mut words, mut dwords, mut packets) = (self.window.fetched(rest), 0, 0);
        while let [first, after @ ..] = words {
            let (header, address) = (Header(*first), rest.address + 4 * u64::from(dwords));
            let length = header.count() + 2;
            let Some((body, next)) = after.split_at_checked(length as usize - 1) else { break };
            let is_taken = self.hooked.takes(header.opcode() as u8, address);
            if header.kind() != 3 || header.predicate() || is_taken || self.state.budget < length {
                break;
            }
            macro_rules! common {
                ($($packet:ident => $handler:ident,)*) => {
                    match Opcode::from_code(header.opcode()) {
                        $(Some(Opcode::$packet) => {
                            let Ok(body) = Body::split(body) else { break };
                            let origin = Origin { packet: Opcode::$packet, address };
                            Execution { state: &mut self.state, backend, origin, header }.$handler(body)
                        })*
                        _ => break,
                    }
                };
            }
            match common! {
                SetShReg => set_reg,
                SetContextReg => set_reg,
                SetUconfigReg => set_reg,
                SetUconfigRegIndex => set_reg,
                NumInstances => num_instances,
                DrawIndexAuto => draw_index_auto,
                DrawIndex2 => draw_index_2,
                DrawIndexOffset2 => draw_index_offset_2,
            } {
                Ok(Flow::Next) => {}
                Err(Stop::Backend(error)) => return Err(error),
                _ => break,
            }
            self.state.budget = self.state.budget.saturating_sub(length);
            (words, dwords, packets) = (next, dwords + length, packets + 1);
        }
        self.stack.advance(dwords);
        Ok(packets)
    }

    /// Runs the packet at the start of `rest`. A fault is returned only if the packet cannot be fetched.
    #[inline]
    fn step<B: Backend>(
        &mut self,
        backend: &mut B,
        rest: CommandBuffer,
    ) -> Result<Option<Progress>, Stop<B::Error>> {
        let header = Header(self.window.fetch(backend, rest, 1)?[0]);
        let dwords = header.dwords()?;
        if backend.watches_packets()
            && dwords <= rest.dwords
            && let Ok(words) = self.window.fetch(backend, rest, dwords)
        {
            let is_skipped = header.predicate() && !self.state.predicate.passes;
            backend.packet(Fetched { queue: self.state.queue, address: rest.address, words, is_skipped });
        }
        let packet = Opcode::from_code(header.opcode());
        let outcome = match packet {
            _ if dwords > rest.dwords => Err(Cause::Truncated { needed: dwords, left: rest.dwords }.into()),
            _ if dwords == 1 || header.predicate() && !self.state.predicate.passes => Ok(Flow::Next),
            _ if self.hooked.takes(header.opcode() as u8, rest.address) => {
                self.window.fetch(backend, rest, dwords)?;
                if header.predicate() {
                    self.state.settle(backend).map_err(Stop::Backend)?;
                }
                if !header.predicate() || self.state.predicate.passes {
                    return Ok(Some(Progress::Hooked(CommandBuffer { dwords, ..rest })));
                }
                Ok(Flow::Next)
            }
            None => Err(Cause::UnknownOpcode(header.opcode()).into()),
            Some(packet) => {
                let body = &self.window.fetch(backend, rest, dwords)?[1..];
                let origin = Origin { packet, address: rest.address };
                let mut execution = Execution { state: &mut self.state, backend, origin, header };
                let outcome = if execution.is_conditional() {
                    execution.execute_conditional(body)
                } else {
                    execution.execute(body)
                };
                if let Ok(Flow::Again) = outcome {
                    return Ok(None);
                } else if let Ok(Flow::Wait(condition)) = outcome {
                    let stall = Stall { queue: self.state.queue, origin, condition, advanced: false };
                    return Ok(Some(Progress::Blocked(stall)));
                }
                outcome
            }
        };
        self.stack.advance(dwords);
        match outcome.and_then(|flow| Ok(self.follow(flow, dwords)?)) {
            Ok(()) => {}
            Err(Stop::Fault(cause)) => self.recover(rest.address, packet, cause),
            Err(error) => return Err(error),
        }
        Ok(None)
    }

    #[inline]
    fn follow(&mut self, flow: Flow, dwords: u32) -> Result<(), Cause> {
        self.state.spend(dwords)?;
        match flow {
            Flow::Next | Flow::Again | Flow::Wait(_) => {}
            Flow::Refetch => self.window.discard(),
            Flow::Skip(dwords) => {
                self.stack.note_branch();
                self.stack.advance(dwords);
            }
            Flow::Enter { buffer, chain, conditional } => {
                self.window.discard();
                if conditional {
                    self.stack.note_branch();
                }
                if chain { self.stack.chain(buffer)? } else { self.stack.call(buffer)? }
            }
        }
        Ok(())
    }

    /// Goes on with the next packet where that is safe, so that the stream's fences are still written.
    #[cold]
    fn recover(&mut self, address: GuestAddress, packet: Option<Opcode>, cause: Cause) {
        if cause.ends_buffer() {
            self.stack.clear();
        }
        self.report(address, packet, cause);
        self.faults = self.faults.saturating_add(1);
        if self.faults >= limits::FAULTS {
            self.report(address, packet, Cause::TooManyFaults);
            self.stack.clear();
        }
    }

    fn report(&mut self, address: GuestAddress, packet: Option<Opcode>, cause: Cause) {
        // The packet will not run again, and the next one must not go on where it stopped.
        self.state.tasks = Default::default();
        self.state.events.push(Event::Fault(Fault { queue: self.state.queue, address, packet, cause }));
    }
}
