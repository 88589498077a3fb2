//! Running a scene or a capture on a [`Gpu`].

use puck_capture::{Expected, Input, InputError, Place, Position, Step};
use serde::Serialize;

use crate::{Error, Frame, Gpu, GuestAddress, Protection, Scanout};

/// A replay in progress. Take its frames one by one, or none, and then [`finish`](Self::finish) it.
pub struct Replay<'a> {
    gpu: &'a Gpu,
    input: &'a Input,
    steps: Box<dyn Iterator<Item = Result<(Position, Step), InputError>> + 'a>,
    outcome: Outcome,
    on_check: Box<dyn FnMut(Checked<'_>) + 'a>,
}

/// A result of the replay, beside what the input expects of it.
#[derive(Clone, Copy, Debug)]
pub struct Checked<'a> {
    /// Where it lies in guest memory.
    pub address: GuestAddress,
    /// For a frame, its surface. The bytes are then its RGBA pixels.
    pub scanout: Option<Scanout>,
    /// What it should be.
    pub expected: &'a Expected,
    /// What it is.
    pub found: &'a [u8],
    /// Its entry in [`Outcome::failures`], if it has one.
    pub failure: Option<&'a str>,
}

/// Where [`Replay::advance`] stopped.
#[derive(Clone, Debug)]
pub enum Reached {
    /// A command buffer was submitted.
    Submission,
    /// This surface was presented, with these pixels.
    Frame(Scanout, Frame),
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
        Self { gpu, input, steps: input.steps(), outcome: Outcome::default(), on_check: Box::new(|_| ()) }
    }

    /// Shows `on_check` each result that is compared.
    #[must_use]
    pub fn on_check(self, on_check: impl FnMut(Checked<'_>) + 'a) -> Self {
        Self { on_check: Box::new(on_check), ..self }
    }

    /// Leaves out all but the next `count` steps.
    #[must_use]
    pub fn only(self, count: usize) -> Self {
        Self { steps: Box::new(self.steps.take(count)), ..self }
    }

    /// Leaves out the next `count` steps.
    #[must_use]
    pub fn after(self, count: usize) -> Self {
        Self { steps: Box::new(self.steps.skip(count)), ..self }
    }

    /// Runs up to the next presented frame, or to the end.
    pub fn next_frame(&mut self) -> Result<Option<Frame>, ReplayError> {
        while let Some(reached) = self.advance()? {
            if let Reached::Frame(_, frame) = reached {
                return Ok(Some(frame));
            }
        }
        Ok(None)
    }

    /// Runs up to and including the next submission or frame, or to the end.
    pub fn advance(&mut self) -> Result<Option<Reached>, ReplayError> {
        while let Some(step) = self.steps.next() {
            let (position, step) = step?;
            let reached = self.run(position, step).map_err(|error| self.error(position, error))?;
            if reached.is_some() {
                return Ok(reached);
            }
        }
        Ok(None)
    }

    /// Passes over the steps up to and including `count` submissions, for a GPU that was restored to that
    /// point. Returns how many there were.
    pub fn skip(&mut self, count: u64) -> Result<u64, ReplayError> {
        let mut skipped = 0;
        while skipped < count
            && let Some(step) = self.steps.next()
        {
            match step? {
                (_, Step::Submit(..)) => skipped += 1,
                // Hooks are the frontend's, so no saved state has them.
                (position, hook @ Step::Hook { .. }) => {
                    self.run(position, hook).map_err(|error| self.error(position, error))?;
                }
                _ => {}
            }
        }
        Ok(skipped)
    }

    /// Leaves the remaining steps out, and tells how those so far fared.
    pub fn stop(self) -> Outcome {
        self.outcome
    }

    /// Runs the remaining steps and all their work. A queue that still waits by then is a fault.
    pub fn finish(mut self) -> Result<Outcome, ReplayError> {
        while self.advance()?.is_some() {}
        let unhooked = self.gpu.engine().map(|mut engine| engine.end_replayed_hooks());
        unhooked.and_then(|()| self.gpu.finish()).map_err(|error| self.error(Position::File, error))?;
        Ok(self.outcome)
    }

    fn run(&mut self, position: Position, step: Step) -> Result<Option<Reached>, Error> {
        let gpu = self.gpu;
        if !matches!(step, Step::Submit(..) | Step::Reset(_)) {
            gpu.wait_idle()?;
        }
        match step {
            Step::Map(range) => gpu.map(range.address, range.size)?,
            Step::Alias { range, source } => gpu.engine()?.map_alias(range, source)?,
            Step::Protect { range, writable } => {
                gpu.protect(
                    range.address,
                    range.size,
                    Protection { gpu_writes: writable, ..Default::default() },
                )?;
            }
            Step::Unmap(range) => gpu.unmap(range.address, range.size)?,
            Step::Write { address, bytes } => gpu.write(address, &bytes)?,
            Step::Submit(queue, buffer) => {
                gpu.submit(queue, &[buffer]);
                return Ok(Some(Reached::Submission));
            }
            Step::Reset(queue) => gpu.reset_queue(queue),
            Step::State(queue, state) => gpu.engine()?.restore(queue, state)?,
            Step::Hook { opcode, hooked } => gpu.set_hook(opcode, hooked, None)?,
            Step::Replace(queue, buffer) => gpu.engine()?.replace(queue, buffer)?,
            Step::Expect(address, expected) => {
                let mut found = vec![0; expected.bytes.len()];
                gpu.read_within(address, &mut found, expected.tolerance)?;
                self.check(position, (address, None), &expected, &found);
            }
            Step::Present(scanout, expected) => return self.present(position, scanout, expected),
        }
        Ok(None)
    }

    fn present(
        &mut self,
        position: Position,
        scanout: Scanout,
        expected: Option<Expected>,
    ) -> Result<Option<Reached>, Error> {
        match self.gpu.present(&scanout) {
            Ok(frame) => {
                expected.inspect(|pixels| {
                    self.check(position, (scanout.address, Some(scanout)), pixels, &frame.rgba)
                });
                Ok(Some(Reached::Frame(scanout, frame)))
            }
            Err(Error::Device(puck_vulkan::Error::Unsupported(reason))) => {
                self.fail(position, &format!("the frame cannot be shown: {reason}"));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn check(
        &mut self,
        position: Position,
        (address, scanout): (GuestAddress, Option<Scanout>),
        expected: &Expected,
        found: &[u8],
    ) {
        self.outcome.expectations += 1;
        let failure = match expected.compare(found) {
            Ok(()) => {
                self.outcome.expectations_held += 1;
                None
            }
            Err(mismatch) => {
                let what = scanout.map_or_else(|| format!("the memory at {address}"), |_| "the frame".into());
                self.fail(position, &format!("{what} is not as expected: {mismatch}"));
                self.outcome.failures.last().map(String::as_str)
            }
        };
        (self.on_check)(Checked { address, scanout, expected, found, failure });
    }

    fn fail(&mut self, position: Position, cause: &str) {
        self.outcome.failures.push(format!("{}: {cause}", self.input.place(position)));
    }

    fn error(&self, position: Position, error: Error) -> ReplayError {
        ReplayError::Step { place: self.input.place(position), error }
    }
}
