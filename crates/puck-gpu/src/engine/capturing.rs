//! Where the engine's work meets the capture: when it begins and ends, and what is recorded when.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use puck_capture::{CaptureWriter, Scanout, Step};
use puck_command_processor::{Backend, CommandBuffer, Queue};
use puck_hardware::GuestAddress;
use puck_memory::Mapping;

use super::Engine;
use crate::capture::Recorder;
use crate::{CaptureOptions, Error, Frame};

/// How much memory is read at a time for the first image of a mapping.
const SNAPSHOT_CHUNK: u64 = 1 << 20;
const EVERYTHING: Range<u64> = 0..GuestAddress::LIMIT;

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
        let queues: Vec<_> = self.queues.save().collect();
        self.record(|recorder| {
            queues.iter().for_each(|(queue, state, _)| recorder.step(&Step::State(*queue, state.clone())));
            queues.iter().for_each(|(queue, _, commands)| recorder.submit(*queue, commands));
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
        if self.recorder().is_some() {
            self.vulkan.fetch(address, size)?;
        }
        let Some(recorder) = self.recorder() else { return Ok(()) };
        // Every GPU starts with the global data share mapped.
        if address != GuestAddress::ON_CHIP {
            recorder.map(address, size);
        }
        if shared {
            let private = recorder.shadow.add(mapping)?;
            self.vulkan.unmap(address, size)?;
            return Ok(self.vulkan.map(address, private)?);
        }
        let mut chunk = vec![0; SNAPSHOT_CHUNK.min(size) as usize];
        for start in (0..size).step_by(SNAPSHOT_CHUNK as usize) {
            let bytes = &mut chunk[..SNAPSHOT_CHUNK.min(size - start) as usize];
            self.read(address + start, bytes)?;
            self.record(|recorder| recorder.contents(address + start, bytes));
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

    pub(super) fn record_submission(&mut self, queue: Queue, buffers: &[CommandBuffer]) -> Result<(), Error> {
        self.record_cpu_writes()?;
        self.record(|recorder| recorder.submit(queue, buffers));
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
