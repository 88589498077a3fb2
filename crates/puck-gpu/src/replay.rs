//! Running a scene or a capture on a [`Gpu`].

use puck_capture::{Expected, Input, InputError, Place, Position, Step};
use serde::Serialize;

use crate::{Error, Frame, Gpu};

/// A replay in progress. Take its frames one by one, or none, and then [`finish`](Self::finish) it.
pub struct Replay<'a> {
    gpu: &'a Gpu,
    input: &'a Input,
    steps: Box<dyn Iterator<Item = Result<(Position, Step), InputError>> + 'a>,
    outcome: Outcome,
}

/// How the input's expectations fared. Refusals and faults are in the GPU's [`Report`](crate::Report).
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcome {
    /// How many results and frames were compared.
    pub expectations: u64,
    /// How many of them matched.
    pub expectations_held: u64,
    /// Each that did not, and each frame that could not be shown, with its place and cause.
    pub failures: Vec<String>,
}

/// Why a replay cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// A step cannot be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A step cannot be carried out.
    #[error("{place}: {error}")]
    Step {
        /// The step.
        place: Place,
        /// What the GPU said.
        error: Error,
    },
}

impl<'a> Replay<'a> {
    /// Prepares to run `input` on `gpu`, which should be new and made for the input's guest.
    pub fn new(gpu: &'a Gpu, input: &'a Input) -> Self {
        Self { gpu, input, steps: input.steps(), outcome: Outcome::default() }
    }

    /// Runs up to the next presented frame, or to the end.
    pub fn next_frame(&mut self) -> Result<Option<Frame>, ReplayError> {
        while let Some(step) = self.steps.next() {
            let (position, step) = step?;
            let frame = self.run(position, step).map_err(|error| self.error(position, error))?;
            if frame.is_some() {
                return Ok(frame);
            }
        }
        Ok(None)
    }

    /// Runs the remaining steps and all their work. A queue that still waits by then is a fault.
    pub fn finish(mut self) -> Result<Outcome, ReplayError> {
        while self.next_frame()?.is_some() {}
        self.gpu.finish().map_err(|error| self.error(Position::File, error))?;
        Ok(self.outcome)
    }

    fn run(&mut self, position: Position, step: Step) -> Result<Option<Frame>, Error> {
        let gpu = self.gpu;
        if !matches!(step, Step::Submit(..)) {
            gpu.wait_idle()?;
        }
        match step {
            Step::Map(range) => gpu.map(range.address, range.size)?,
            Step::Unmap(range) => gpu.unmap(range.address, range.size)?,
            Step::Write { address, bytes } => gpu.write(address, &bytes)?,
            Step::Submit(queue, buffer) => drop(gpu.submit(queue, &[buffer])),
            Step::State(queue, state) => gpu.engine()?.restore(queue, state)?,
            Step::Expect(address, expected) => {
                let mut found = vec![0; expected.bytes.len()];
                gpu.read_within(address, &mut found, expected.tolerance)?;
                self.check(position, &format!("the memory at {address}"), &expected, &found);
            }
            Step::Present(scanout, expected) => match gpu.present(&scanout) {
                Ok(frame) => {
                    expected.inspect(|pixels| self.check(position, "the frame", pixels, &frame.rgba));
                    return Ok(Some(frame));
                }
                Err(Error::Device(puck_vulkan::Error::Unsupported(reason))) => {
                    self.fail(position, &format!("the frame cannot be shown: {reason}"));
                }
                Err(error) => return Err(error),
            },
        }
        Ok(None)
    }

    fn check(&mut self, position: Position, what: &str, expected: &Expected, found: &[u8]) {
        self.outcome.expectations += 1;
        match expected.compare(found) {
            Ok(()) => self.outcome.expectations_held += 1,
            Err(mismatch) => self.fail(position, &format!("{what} is not as expected: {mismatch}")),
        }
    }

    fn fail(&mut self, position: Position, cause: &str) {
        self.outcome.failures.push(format!("{}: {cause}", self.input.place(position)));
    }

    fn error(&self, position: Position, error: Error) -> ReplayError {
        ReplayError::Step { place: self.input.place(position), error }
    }
}
