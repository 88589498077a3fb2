//! Where the engine's work meets the capture: when it begins and ends, and what is recorded when.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use puck_capture::{CaptureWriter, Scanout, Step};
use puck_command_processor::{Backend, Queue};
use puck_memory::{Access, Mapping, Protection};

use super::{EVERYTHING, Engine};
use crate::backing::{chunks, used_blocks};
use crate::capture::Recorder;
use crate::queues::Job;
use crate::{CaptureOptions, Error, Frame};

pub(super) struct Capture {
    path: PathBuf,
    /// The frames still to skip, and then still to record.
    options: CaptureOptions,
    phase: Phase,
}

enum Phase {
    Waiting(Recorder),
    Recording(Recorder),
    Ended(std::io::Result<()>),
}

impl Capture {
    pub fn recorder(&mut self) -> Option<&mut Recorder> {
        match &mut self.phase {
            Phase::Recording(recorder) => Some(recorder),
            _ => None,
        }
    }

    fn take_phase(&mut self) -> Phase {
        std::mem::replace(&mut self.phase, Phase::Ended(Ok(())))
    }
}

impl Engine {
    pub fn start_capture(&mut self, path: &Path, options: CaptureOptions) -> Result<(), Error> {
        if self.capture.is_some() {
            return Err(Error::AlreadyCapturing);
        }
        let writer = CaptureWriter::create(path, self.guest)
            .map_err(|cause| Error::Capture { path: path.to_owned(), cause: Arc::new(cause) })?;
        let phase = Phase::Waiting(Recorder::new(writer, options.results));
        self.capture = Some(Capture { path: path.to_owned(), options, phase });
        if options.skip_frames == 0 { self.begin_recording() } else { Ok(()) }
    }

    pub fn stop_capture(&mut self) -> Result<(), Error> {
        self.end_recording()?;
        let Some(mut capture) = self.capture.take() else { return Ok(()) };
        match capture.take_phase() {
            Phase::Ended(Err(cause)) => {
                Err(Error::Capture { path: capture.path.clone(), cause: Arc::new(cause) })
            }
            _ => Ok(()),
        }
    }

    /// Records everything as it is now: memory, then each queue's state and unfinished commands.
    fn begin_recording(&mut self) -> Result<(), Error> {
        self.drain()?;
        if let Some(capture) = &mut self.capture {
            capture.phase = match capture.take_phase() {
                Phase::Waiting(recorder) => Phase::Recording(recorder),
                other => other,
            };
        }
        let mappings: Vec<_> = self.vulkan.memory().mappings(EVERYTHING).cloned().collect();
        mappings.iter().try_for_each(|mapping| self.record_mapping(mapping))?;
        self.record_cpu_writes()?;
        let queues = self.queues.save(&mut self.vulkan)?;
        let hooked: Vec<u8> = self.hooks.by_opcode.keys().copied().collect();
        self.record(|recorder| {
            hooked.into_iter().for_each(|opcode| recorder.step(&Step::Hook { opcode, hooked: true }));
            queues.iter().for_each(|(queue, state, _)| recorder.step(&Step::State(*queue, state.clone())));
            for (queue, _, jobs) in &queues {
                jobs.iter().for_each(|job| recorder.submit(*queue, job));
            }
        });
        Ok(())
    }

    /// Gives the back end the frontend's memory again, and closes the file.
    fn end_recording(&mut self) -> Result<(), Error> {
        let Some(capture) = &mut self.capture else { return Ok(()) };
        let was_recording = capture.recorder().is_some();
        if let Phase::Waiting(_) = capture.phase {
            tracing::warn!("[gpu] the capture is empty: its first frame was never reached");
        }
        capture.phase = Phase::Ended(match capture.take_phase() {
            Phase::Waiting(recorder) | Phase::Recording(recorder) => recorder.finish(),
            Phase::Ended(result) => result,
        });
        for Mapping { address, memory } in self.shared.mappings(EVERYTHING).filter(|_| was_recording) {
            self.vulkan.unmap(*address, memory.size())?;
            self.vulkan.map(*address, memory.clone())?;
        }
        Ok(())
    }

    pub(super) fn recorder(&mut self) -> Option<&mut Recorder> {
        self.capture.as_mut()?.recorder()
    }

    pub(super) fn record(&mut self, what: impl FnOnce(&mut Recorder)) {
        if let Some(recorder) = self.recorder() {
            what(recorder);
        }
    }

    pub(super) fn try_record(
        &mut self,
        what: impl FnOnce(&mut Recorder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.recorder().map_or(Ok(()), what)
    }

    /// Records a mapping with what it holds. The back end gets a private copy of a shared one.
    pub(super) fn record_mapping(&mut self, mapping: &Mapping) -> Result<(), Error> {
        let (address, size) = (mapping.address, mapping.memory.size());
        let shared = self.shared.check(address, size).is_ok();
        let Some(recorder) = self.capture.as_mut().and_then(Capture::recorder) else { return Ok(()) };
        self.vulkan.fetch(address, size)?;
        let fresh = recorder.map(mapping, shared)?;
        if shared {
            self.vulkan.unmap(address, size)?;
            let protection = Protection { cpu: Access::ReadWrite, ..mapping.memory.protection() };
            let mut copies = recorder.shadow.copies(mapping.range());
            return Ok(copies.try_for_each(|copy| {
                self.vulkan.map(copy.address, copy.memory.with_protection(protection))
            })?);
        }
        for (address, mut bytes) in fresh.into_iter().flat_map(chunks) {
            self.read(address, &mut bytes)?;
            for (address, bytes) in used_blocks(address, &bytes) {
                self.record(|recorder| recorder.step(&Step::Write { address, bytes }));
            }
        }
        Ok(())
    }

    pub(super) fn record_cpu_writes(&mut self) -> Result<(), Error> {
        // A look may pass some data before the CPU writes it, and then find the label that announces it.
        let looks = if self.queues.has_work() { 4 } else { 1 };
        for _ in 0..looks {
            if !self.recorder().map_or(Ok(false), |recorder| recorder.pull(EVERYTHING))? {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn record_cpu_writes_in(&mut self, range: Range<u64>) -> Result<(), Error> {
        self.try_record(|recorder| recorder.pull(range).map(drop))
    }

    pub(super) fn record_submission(&mut self, queue: Queue, job: &Job) -> Result<(), Error> {
        self.record_cpu_writes()?;
        self.record(|recorder| recorder.submit(queue, job));
        Ok(())
    }

    /// Runs what was just recorded to its end, as a replay does before its next step.
    pub(super) fn run_recorded(&mut self) -> Result<(), Error> {
        self.drain()?;
        self.try_record(Recorder::push)
    }

    /// Lets stalled queues see what the CPU has written since.
    pub(super) fn retry_recorded(&mut self) -> Result<(), Error> {
        if self.queues.has_work() {
            self.record_cpu_writes()?;
            self.run_recorded()?;
        }
        Ok(())
    }

    pub(super) fn record_frame(&mut self, scanout: &Scanout, frame: &Frame) -> Result<(), Error> {
        let Some(Capture { options, phase, .. }) = &mut self.capture else { return Ok(()) };
        match phase {
            Phase::Waiting(_) => {
                options.skip_frames -= 1;
                if options.skip_frames == 0 { self.begin_recording() } else { Ok(()) }
            }
            Phase::Recording(recorder) => {
                recorder.frame(scanout, frame);
                let Some(left) = options.frames else { return Ok(()) };
                options.frames = NonZeroU64::new(left.get() - 1);
                if options.frames.is_none() { self.end_recording() } else { Ok(()) }
            }
            Phase::Ended(_) => Ok(()),
        }
    }

    pub fn restore(&mut self, queue: Queue, state: Vec<(u32, u32)>) -> Result<(), Error> {
        self.queues.restore(queue, &state)?;
        self.record(|recorder| recorder.step(&Step::State(queue, state)));
        Ok(())
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if let Phase::Waiting(recorder) | Phase::Recording(recorder) = self.take_phase()
            && let Err(cause) = recorder.finish()
        {
            tracing::warn!("[gpu] cannot write the capture {}: {cause}", self.path.display());
        }
    }
}
