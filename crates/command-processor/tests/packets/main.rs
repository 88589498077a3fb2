//! Command streams against a back end that records its work.

mod allocation;
mod draws;
mod faults;
mod flow;
mod registers;
mod transfers;

use puck_command_processor::{
    Backend, Barrier, Commands, Dispatch, Draw, Event, Processor, Progress, Queue, Stall,
};
use puck_hardware::registers::Registers;
use puck_hardware::{Guest, GuestAddress};
use puck_memory::{AccessError, AddressSpace};

const COMMANDS: GuestAddress = GuestAddress::new(0x1_0000);
const DATA: GuestAddress = GuestAddress::new(0x8001_0002_0000);
const UNMAPPED: GuestAddress = GuestAddress::new(0xdead_0000);
const LOW: u32 = DATA.get() as u32;
/// Sign-extended, as drivers write it.
const HIGH: u32 = 0xffff_8001;

#[derive(Default)]
struct Recorder {
    memory: AddressSpace,
    draws: Vec<(Draw, Registers)>,
    dispatches: Vec<Dispatch>,
    barriers: Vec<Barrier>,
}

impl Backend for Recorder {
    type Error = AccessError;

    fn memory(&self) -> &AddressSpace {
        &self.memory
    }

    fn draw(&mut self, registers: &mut Registers, draw: &Draw) -> Result<(), AccessError> {
        self.draws.push((*draw, registers.clone()));
        Ok(())
    }

    fn dispatch(&mut self, _: &mut Registers, dispatch: &Dispatch) -> Result<(), AccessError> {
        self.dispatches.push(*dispatch);
        Ok(())
    }

    fn barrier(&mut self, barrier: Barrier) -> Result<(), AccessError> {
        self.barriers.push(barrier);
        Ok(())
    }
}

struct Rig {
    processor: Processor,
    backend: Recorder,
}

impl Rig {
    fn new() -> Self {
        Self::with(Guest::Navi21, Queue::Graphics)
    }

    fn with(guest: Guest, queue: Queue) -> Self {
        let mut backend = Recorder::default();
        for address in [COMMANDS, DATA, GuestAddress::GDS] {
            backend.memory.map_zeroed(address, 0x1_0000).unwrap();
        }
        Self { processor: Processor::new(guest, queue), backend }
    }

    fn put(&self, offset: u64, words: &[u32]) {
        self.backend.memory.write(DATA + offset, bytemuck::cast_slice(words)).unwrap();
    }

    fn get<const N: usize>(&self, offset: u64) -> [u32; N] {
        let mut words = [0; N];
        self.backend.memory.read(DATA + offset, bytemuck::cast_slice_mut(&mut words)).unwrap();
        words
    }

    fn start(&mut self, commands: &Commands) -> Option<Stall> {
        self.processor.submit(commands.place(&self.backend.memory, COMMANDS).unwrap());
        self.resume()
    }

    fn resume(&mut self) -> Option<Stall> {
        match self.processor.run(&mut self.backend).unwrap() {
            Progress::Hooked(packet) => panic!("nothing is hooked, yet {packet:?} is"),
            Progress::Idle => None,
            Progress::Blocked(stall) => Some(stall),
        }
    }

    /// Runs a stream that neither waits nor faults.
    #[track_caller]
    fn run(&mut self, commands: &Commands) {
        assert_eq!(self.start(commands), None);
        assert_eq!(self.faults(), [""; 0]);
    }

    fn faults(&mut self) -> Vec<String> {
        let message = |event| match event {
            Event::Fault(fault) => fault.to_string(),
            other => panic!("unexpected {other:?}"),
        };
        self.processor.take_events().map(message).collect()
    }

    /// The vertex count of each draw so far, which tests use as its name.
    fn drawn(&mut self) -> Vec<u32> {
        self.backend.draws.drain(..).map(|(draw, _)| draw.count).collect()
    }
}

fn commands() -> Commands {
    Commands::default()
}
