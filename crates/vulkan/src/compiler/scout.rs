//! Runs submitted packets for their registers alone, and hands each new kind of work to another thread.
//!
//! It writes nothing and passes every wait, so it may see what recording never will. That only wastes work.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use puck_command_processor::{Backend, CommandBuffer, Dispatch, Draw, Header, Processor, Progress, Queue};
use puck_hardware::GuestAddress;
use puck_hardware::registers::{Dirty, Registers};
use puck_memory::{AccessError, AddressSpace};
use rustc_hash::FxHashSet;

use super::foresight::Sight;
use super::guess::{Guess, size_class};
use super::{Compiler, Task};

/// Each guess holds a copy of the registers.
const MOST_GUESSES: usize = 2048;

const COMPUTE: Dirty = Dirty::COMPUTE_SHADER.union(Dirty::USER_DATA_COMPUTE);
const USER_DATA: Dirty =
    Dirty::USER_DATA_PS.union(Dirty::USER_DATA_VS).union(Dirty::USER_DATA_GS).union(Dirty::USER_DATA_HS);

struct Scout<'a> {
    compiler: &'a Arc<Compiler>,
    sight: &'a Arc<Sight>,
    space: &'a AddressSpace,
    seen: FxHashSet<u64>,
    /// The sizes of the draws since the state last changed.
    sizes: FxHashSet<(u32, bool)>,
}

/// There is no use in going on.
struct Halt;

impl From<AccessError> for Halt {
    fn from(_: AccessError) -> Self {
        Self
    }
}

/// Goes through `upcoming`. Recording is somewhere in there, with `registers`: they hold whatever earlier
/// submissions set, and the packets up to that point set the rest once more.
pub(super) fn run(
    compiler: &Arc<Compiler>,
    sight: &Arc<Sight>,
    upcoming: &[(Queue, CommandBuffer)],
    registers: &Registers,
) {
    let mut processors = BTreeMap::new();
    for &(queue, buffer) in upcoming {
        let new = || Processor::new(registers.guest(), queue);
        processors.entry(queue).or_insert_with(new).submit(buffer);
    }
    let space = sight.space.read();
    let mut scout =
        Scout { compiler, sight, space: &space, seen: FxHashSet::default(), sizes: FxHashSet::default() };
    let _ = processors.into_values().try_for_each(|mut processor| {
        if processor.registers().owner == registers.owner {
            processor.set_registers(registers.clone());
        }
        scout.follow(&mut processor)
    });
    sight.is_cut.store(scout.seen.len() >= MOST_GUESSES, Relaxed);
}

impl Scout<'_> {
    fn follow(&mut self, processor: &mut Processor) -> Result<(), Halt> {
        while let Progress::Blocked(stall) = processor.run(self)? {
            let (address, mut header) = (stall.origin.address, [0; 4]);
            self.read(address, &mut header)?;
            let dwords = Header(u32::from_le_bytes(header)).dwords().map_err(|_| Halt)?;
            processor.replace(CommandBuffer { address, dwords }, Ok(CommandBuffer::default()));
            processor.take_events().for_each(drop);
        }
        Ok(())
    }

    fn go_on(&self) -> Result<(), Halt> {
        if self.sight.is_closed() || self.seen.len() >= MOST_GUESSES { Err(Halt) } else { Ok(()) }
    }

    fn guess(&mut self, registers: &Registers, draw: Option<&Draw>) -> Result<(), Halt> {
        if let Some(signature) = Guess::signature(&self.compiler.device, self.space, registers, draw)
            && !self.compiler.guessed.has(signature)
            && self.seen.insert(signature)
        {
            let guess = Guess {
                sight: Arc::clone(self.sight),
                registers: registers.clone(),
                draw: draw.copied(),
                signature,
            };
            self.compiler.post(Task::Foreseen, move |compiler| guess.make(compiler));
        }
        self.go_on()
    }
}

impl Backend for Scout<'_> {
    type Error = Halt;

    fn memory(&self) -> &AddressSpace {
        self.space
    }

    fn draw(&mut self, registers: &mut Registers, draw: &Draw) -> Result<(), Halt> {
        if !USER_DATA.contains(registers.take_dirty(!COMPUTE)) {
            self.sizes.clear();
        }
        if self.sizes.insert(size_class(draw)) { self.guess(registers, Some(draw)) } else { self.go_on() }
    }

    fn dispatch(&mut self, registers: &mut Registers, _: &Dispatch) -> Result<(), Halt> {
        let changed = registers.take_dirty(Dirty::COMPUTE_SHADER);
        if changed.is_empty() { self.go_on() } else { self.guess(registers, None) }
    }

    fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), Halt> {
        self.go_on().and_then(|()| Ok(self.space.read(address, bytes)?))
    }

    fn write(&mut self, _: GuestAddress, _: &[u8]) -> Result<(), Halt> {
        Ok(())
    }

    fn fill(&mut self, _: GuestAddress, _: u64, _: u32) -> Result<(), Halt> {
        Ok(())
    }

    fn copy(&mut self, _: GuestAddress, _: GuestAddress, _: u64) -> Result<(), Halt> {
        Ok(())
    }
}
