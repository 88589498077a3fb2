//! Going through a scene or a capture with no GPU, for tools that look at its work.

use std::time::Duration;

use puck_capture::{Input, Position, Step};
use puck_command_processor::{Backend, Dispatch, Draw, Event};
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_memory::{AccessError, AddressSpace, Protection};

use crate::backing::show_again;
use crate::queues::{Job, Queues};
use crate::{Error, ReplayError, Report};

/// A draw or a dispatch.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// A draw.
    Draw(Draw),
    /// A dispatch.
    Dispatch(Dispatch),
}

/// Runs the packets of `input` and shows `visit` each draw and dispatch, with the state at that point.
///
/// No shader runs, so memory holds only what the CPU and packets wrote. The report has the packets' faults.
pub fn survey(
    input: &Input,
    visit: impl FnMut(Work, &Registers, &AddressSpace),
) -> Result<Report, ReplayError> {
    let backend = Visitor { memory: AddressSpace::default(), visit };
    let mut survey = Survey { backend, queues: Queues::new(input.guest()), report: Report::default() };
    let failed = |position, error| ReplayError::Step { place: input.place(position), error };
    survey.start().map_err(|error| failed(Position::File, error))?;
    for step in input.steps() {
        let (position, step) = step?;
        survey.step(step).map_err(|error| failed(position, error))?;
    }
    survey.finish().map_err(|error| failed(Position::File, error))
}

struct Survey<F> {
    backend: Visitor<F>,
    queues: Queues<()>,
    report: Report,
}

impl<F: FnMut(Work, &Registers, &AddressSpace)> Survey<F> {
    fn start(&mut self) -> Result<(), Error> {
        Ok(self.backend.memory.map_zeroed(GuestAddress::ON_CHIP, GuestAddress::ON_CHIP_SIZE)?)
    }

    fn step(&mut self, step: Step) -> Result<(), Error> {
        let memory = &mut self.backend.memory;
        match step {
            Step::Map(range) => memory.map_zeroed(range.address, range.size)?,
            Step::Unmap(range) => memory.unmap(range.address, range.size)?,
            Step::Write { address, bytes } => memory.write(address, &bytes)?,
            Step::Submit(queue, buffer) => self.queues.submit(queue, Job::Run(vec![buffer]), ()),
            Step::Reset(queue) => self.queues.submit(queue, Job::Reset, ()),
            Step::Alias { range, source } => {
                let pieces = show_again(memory, source, range)?;
                pieces.into_iter().try_for_each(|piece| memory.map(piece.address, piece.memory))?;
            }
            Step::Protect { range, writable } => {
                memory.protect(
                    range.address,
                    range.size,
                    Protection { gpu_writes: writable, ..Default::default() },
                )?;
            }
            Step::Hook { opcode, hooked } => self.queues.hook(opcode, hooked),
            Step::Replace(queue, buffer) => self.queues.replace(queue, buffer)?,
            Step::State(queue, state) => self.queues.restore(queue, &state)?,
            Step::Present(..) | Step::Expect(..) => {}
        }
        self.settle()
    }

    fn settle(&mut self) -> Result<(), Error> {
        loop {
            let round = self.queues.run(&mut self.backend, |_| Ok(()))?;
            for (_, event) in round.events {
                if let Event::Fault(fault) = event {
                    self.report.add_fault(&fault);
                }
            }
            if !round.advanced {
                return Ok(());
            }
        }
    }

    fn finish(mut self) -> Result<Report, Error> {
        (0..=u8::MAX).for_each(|opcode| self.queues.hook(opcode, false));
        self.queues.retry_hooked();
        while self.queues.has_work() {
            self.queues.abandon(Duration::ZERO);
            self.settle()?;
        }
        Ok(self.report)
    }
}

struct Visitor<F> {
    memory: AddressSpace,
    visit: F,
}

impl<F: FnMut(Work, &Registers, &AddressSpace)> Backend for Visitor<F> {
    type Error = AccessError;

    fn memory(&self) -> &AddressSpace {
        &self.memory
    }

    fn draw(&mut self, registers: &mut Registers, draw: &Draw) -> Result<(), AccessError> {
        (self.visit)(Work::Draw(*draw), registers, &self.memory);
        Ok(())
    }

    fn dispatch(&mut self, registers: &mut Registers, dispatch: &Dispatch) -> Result<(), AccessError> {
        (self.visit)(Work::Dispatch(*dispatch), registers, &self.memory);
        Ok(())
    }
}
