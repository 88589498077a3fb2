//! The command processor, over a back end that runs nothing.

use std::hint::black_box;

use anyhow::Result;
use puck_capture::{Input, Step};
use puck_command_processor::{
    Backend, CommandBuffer, Deferred, Dispatch, Draw, Event, Header, Processor, Progress, Queue,
};
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_memory::{AccessError, AddressSpace};

use super::sections;

const MEMORY_BYTES: u64 = 64 << 10;
/// A stream may legally run for a second, which would starve the fuzzer. The back end fails after this many calls.
const MOST_CALLS: u32 = 2000;
/// The longest seed, in dwords.
const PIECE: usize = 48;

struct Hollow {
    memory: AddressSpace,
    calls: u32,
    /// Each bit answers one question, in turn.
    answers: u32,
}

impl Hollow {
    fn count(&mut self) -> Result<(), AccessError> {
        self.calls += 1;
        self.answers = self.answers.rotate_right(1);
        if self.calls < MOST_CALLS { Ok(()) } else { self.memory.check(MEMORY_BYTES.into(), 1) }
    }
}

impl Backend for Hollow {
    type Error = AccessError;

    fn memory(&self) -> &AddressSpace {
        &self.memory
    }

    fn draw(&mut self, _: &mut Registers, draw: &Draw) -> Result<(), AccessError> {
        assert!(draw.count > 0 && draw.instances > 0, "{draw:?}");
        assert!(draw.indices.is_none_or(|indices| indices.available <= draw.count), "{draw:?}");
        self.count()
    }

    fn dispatch(&mut self, _: &mut Registers, dispatch: &Dispatch) -> Result<(), AccessError> {
        assert!(!dispatch.groups.contains(&0), "{dispatch:?}");
        self.count()
    }

    fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<(), AccessError> {
        self.memory.read(address, bytes).expect("the processor checks what it reads");
        self.count()
    }

    fn is_pending(&self, _: GuestAddress, _: u64) -> bool {
        self.answers & 1 != 0
    }

    fn defer(&mut self, _: &mut Registers, _: &Deferred) -> Result<bool, AccessError> {
        self.count().map(|()| self.answers & 2 != 0)
    }
}

/// The first section is a guest, a queue and the back end's answers, the second commands, and the third saved state.
pub fn run(bytes: &[u8]) {
    let words = sections::words(bytes);
    let mut parts = sections::split(&words);
    let (Some(&[guest, queue, answers]), Some(commands)) = (parts.next(), parts.next()) else { return };
    let guest = sections::guest(guest);
    let queue = if queue & 1 == 0 { Queue::Graphics } else { Queue::Compute((queue >> 1) as u8) };
    let mut processor = Processor::new(guest, queue);
    if let Some(state) = parts.next() {
        let pairs: Vec<_> = state.as_chunks().0.iter().map(|&[key, value]| (key & 0x3_ffff, value)).collect();
        black_box(processor.restore_state(&pairs).ok());
        let (saved, mut other) = (processor.saved_state(), Processor::new(guest, queue));
        assert_eq!(other.restore_state(&saved).map(|()| other.saved_state()), Ok(saved));
    }

    let (start, mut memory) = (GuestAddress::new(0), AddressSpace::default());
    memory.map_zeroed(start, MEMORY_BYTES).unwrap();
    memory.map_zeroed(GuestAddress::ON_CHIP, GuestAddress::ON_CHIP_SIZE).unwrap();
    if memory.write(start, bytemuck::cast_slice(commands)).is_err() {
        return;
    }
    processor.submit(CommandBuffer { address: start, dwords: commands.len() as u32 });
    if let Ok(Progress::Blocked(stall)) = processor.run(&mut Hollow { memory, calls: 0, answers }) {
        black_box(stall.to_string());
        processor.abandon(&stall);
    }
    for event in processor.take_events() {
        if let Event::Fault(fault) = event {
            black_box(fault.to_string());
        }
    }
}

/// Runs of whole packets, from each submitted command buffer.
pub fn seeds(input: &Input) -> Result<Vec<Vec<u8>>> {
    let (mut memory, mut seeds) = (AddressSpace::default(), Vec::new());
    let head = vec![sections::guest_word(input.guest()), 0, 0];
    for step in input.steps() {
        match step?.1 {
            Step::Map(range) => memory.map_zeroed(range.address, range.size)?,
            Step::Unmap(range) => memory.unmap(range.address, range.size)?,
            Step::Write { address, bytes } => memory.write(address, &bytes).unwrap_or_default(),
            Step::Submit(_, buffer) => {
                let mut words = vec![0u32; buffer.dwords as usize];
                memory.read(buffer.address, bytemuck::cast_slice_mut(&mut words)).unwrap_or_default();
                let state = vec![0xa000, 1];
                seeds.extend(pieces(&words).map(|piece| sections::join(&[head.clone(), piece.to_vec()])));
                seeds.push(sections::join(&[head.clone(), Vec::new(), state]));
            }
            _ => {}
        }
    }
    Ok(seeds)
}

fn pieces(mut words: &[u32]) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let mut length = 0;
        while length < PIECE.min(words.len()) {
            length += Header(words[length]).dwords().ok()? as usize;
        }
        words.split_off(..length).filter(|piece| !piece.is_empty())
    })
}
