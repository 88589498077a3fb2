//! Replaying an input under an observer, which makes a [`Frame`] of each frame.

mod bindings;
mod contents;
mod gallery;
mod recorder;
mod results;
mod scan;
mod shaders;
mod texture;
mod troubles;

use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;
use puck_gpu::{Error, Gpu, Input, Reached, Replay, ReplayError, Report, Tally};

use self::recorder::{Recorder, Shared};
use crate::Frame;

/// What an [`Inspection`] keeps. The default is packets, registers, state and times, of every frame.
#[derive(Clone)]
pub struct Settings {
    /// The frames that are looked into. The others only run.
    pub frames: RangeInclusive<u64>,
    /// The compressed bytes of pictures that a frame may have. Past half of that, ever fewer draws are read.
    pub picture_bytes: usize,
    /// The draws of each frame whose pictures are read.
    pub pictured: RangeInclusive<usize>,
    /// Whether shaders are listed as assembly, IR and SPIR-V.
    pub listings: bool,
    /// Hears of each draw that has been looked into.
    pub on_draw: Arc<dyn Fn() + Send + Sync>,
}

impl Default for Settings {
    fn default() -> Self {
        let on_draw = Arc::new(|| ());
        Self { frames: 0..=u64::MAX, picture_bytes: 0, pictured: 0..=usize::MAX, listings: false, on_draw }
    }
}

/// A replay that yields the frames that its settings ask for.
pub struct Inspection<'a> {
    gpu: &'a Gpu,
    input: &'a Input,
    replay: Option<Replay<'a>>,
    recorder: Arc<Mutex<Recorder>>,
    frames: RangeInclusive<u64>,
    next: u64,
    report: Report,
}

impl<'a> Inspection<'a> {
    /// Prepares to run `input` on `gpu`, which should be new and made for the input's guest.
    pub fn new(gpu: &'a Gpu, input: &'a Input, settings: Settings) -> Result<Self, Error> {
        let frames = settings.frames.clone();
        let recorder = Arc::new(Mutex::new(Recorder::new(input.guest(), settings)));
        gpu.observe(Shared(Arc::clone(&recorder)))?;
        let checking = Arc::clone(&recorder);
        let replay = Replay::new(gpu, input).on_check(move |checked| checking.lock().check(&checked));
        Ok(Self { gpu, input, replay: Some(replay), recorder, frames, next: 0, report: Report::default() })
    }

    /// How many frames have run.
    pub fn frames_run(&self) -> u64 {
        self.next
    }

    /// Runs the next frame. There is none if nothing follows the last present.
    fn run(&mut self, mut replay: Replay<'a>) -> Result<Option<Frame>, ReplayError> {
        self.recorder.lock().begin(self.frames.contains(&self.next));
        let mut has_submitted = false;
        let presented = loop {
            match replay.advance()? {
                Some(Reached::Submission) => has_submitted = true,
                Some(Reached::Frame(scanout, pixels)) => break Some((scanout, pixels)),
                None => break None,
            }
        };
        match presented {
            Some(_) => self.replay = Some(replay),
            None => drop(replay.finish()?),
        }
        let (mut frame, last) =
            (self.recorder.lock().end(presented), std::mem::replace(&mut self.report, self.gpu.report()));
        let pairs = |tallies: &[Tally]| -> Vec<_> {
            tallies.iter().map(|it| (it.reason.clone(), it.count)).collect()
        };
        frame.refusals = troubles::refusals(&pairs(&last.skipped), &pairs(&self.report.skipped));
        frame.faults = troubles::since(&pairs(&last.faults), &pairs(&self.report.faults));
        frame
            .failures
            .extend(self.report.validation_messages.iter().skip(last.validation_messages.len()).cloned());
        (frame.number, frame.device, frame.guest) =
            (self.next, self.gpu.device_name().to_owned(), self.input.guest());
        let exists = self.replay.is_some() || has_submitted || self.next == 0 || !frame.is_clean();
        self.next += u64::from(exists);
        Ok(exists.then_some(frame))
    }
}

impl Iterator for Inspection<'_> {
    type Item = Result<Frame, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.next <= *self.frames.end() {
            let replay = self.replay.take()?;
            match self.run(replay).transpose()? {
                Ok(frame) if !self.frames.contains(&frame.number) => {}
                wanted => return Some(wanted),
            }
        }
        None
    }
}
