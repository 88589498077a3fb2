//! Turning a run into capture steps.

mod packet_log;
mod shadow;

use std::io;
use std::ops::Range;

use puck_capture::{CaptureWriter, Expected, MAX_MAPPING_BYTES, MAX_STEP_BYTES, Scanout, Step, Tolerance};
use puck_command_processor::Queue;
use puck_hardware::GuestAddress;
use puck_memory::{AddressSpace, Mapping};

use self::packet_log::PacketLog;
use self::shadow::Shadow;
pub(crate) use self::shadow::changed_blocks;
use crate::backing::twins;
use crate::queues::Job;
use crate::{Error, Frame};

/// Results this close together are one expectation, so that outliers are a share of the whole picture.
const RESULT_GAP: u64 = 64 << 10;

/// The capture file, or its first error. That is kept for the end, so that the guest is not disturbed.
struct File(io::Result<CaptureWriter>);

impl File {
    fn with(&mut self, work: impl FnOnce(&mut CaptureWriter) -> io::Result<()>) {
        if let Ok(Err(error)) = self.0.as_mut().map(work) {
            self.0 = Err(error);
        }
    }

    fn step(&mut self, step: &Step) {
        self.with(|writer| writer.write(step));
    }
}

/// The capture being recorded.
pub(crate) struct Recorder {
    file: File,
    results: bool,
    /// The mappings so far that the CPU does not use directly. The shadow has the others.
    unshared: AddressSpace,
    pub shadow: Shadow,
    pub log: PacketLog,
}

impl Recorder {
    pub fn new(writer: CaptureWriter, results: bool) -> Self {
        Self {
            file: File(Ok(writer)),
            results,
            unshared: AddressSpace::default(),
            shadow: Shadow::default(),
            log: PacketLog::default(),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.0?.finish()
    }

    pub fn step(&mut self, step: &Step) {
        self.file.step(step);
    }

    /// Records a mapping, and returns those of its ranges whose memory is mapped nowhere else.
    pub fn map(&mut self, mapping: &Mapping, shared: bool) -> Result<Vec<puck_capture::Range>, Error> {
        let space = if shared { &self.shadow.cpu } else { &self.unshared };
        let ranges = twins(mapping, space.mappings(0..GuestAddress::LIMIT));
        match shared {
            true => self.shadow.add(mapping, &ranges)?,
            false => self.unshared.map(mapping.address, mapping.memory.clone())?,
        }
        // Every GPU starts with the global data share mapped.
        for &(whole, twin) in ranges.iter().filter(|(range, _)| range.address != GuestAddress::ON_CHIP) {
            for start in (0..whole.size).step_by(MAX_MAPPING_BYTES as usize) {
                let size = MAX_MAPPING_BYTES.min(whole.size - start);
                let range = puck_capture::Range { address: whole.address + start, size };
                self.step(&twin.map_or(Step::Map(range), |twin| Step::Alias { range, source: twin + start }));
            }
            if !mapping.memory.protection().gpu_writes {
                self.step(&Step::Protect { range: whole, writable: false });
            }
        }
        Ok(ranges.into_iter().filter(|(_, twin)| twin.is_none()).map(|(range, _)| range).collect())
    }

    pub fn unmap(&mut self, address: GuestAddress, size: u64) -> Result<(), Error> {
        self.step(&Step::Unmap(puck_capture::Range { address, size }));
        self.log.forget(address.get()..address.get() + size);
        self.unshared.unmap(address, size)?;
        self.shadow.remove(address, size)
    }

    /// Records a write that the frontend made through the API, to the memory that the back end has.
    pub fn write(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<(), Error> {
        for (start, part) in (0..).step_by(MAX_STEP_BYTES as usize).zip(bytes.chunks(MAX_STEP_BYTES as usize))
        {
            self.step(&Step::Write { address: address + start, bytes: part.to_vec() });
        }
        self.shadow.publish(address.get()..address.get() + bytes.len() as u64)
    }

    /// The submissions reach the file before they run, so that a crash in them can be replayed.
    pub fn submit(&mut self, queue: Queue, job: &Job) {
        match job {
            Job::Run(buffers) => buffers.iter().for_each(|&buffer| self.step(&Step::Submit(queue, buffer))),
            Job::Reset => self.step(&Step::Reset(queue)),
        }
        self.file.with(CaptureWriter::flush);
    }

    pub fn frame(&mut self, scanout: &Scanout, frame: &Frame) {
        let pixels =
            self.results.then(|| Expected { bytes: frame.rgba.clone(), tolerance: Tolerance::ACROSS_GPUS });
        self.step(&Step::Present(*scanout, pixels));
        self.file.with(CaptureWriter::flush);
    }

    /// Records bytes that the frontend read, unless they hold a counter: those differ from run to run.
    pub fn result(&mut self, address: GuestAddress, bytes: &[u8], tolerance: Tolerance) {
        if self.results && !self.log.has_counter(address.get()..address.get() + bytes.len() as u64) {
            for (start, part) in
                (0..).step_by(MAX_STEP_BYTES as usize).zip(bytes.chunks(MAX_STEP_BYTES as usize))
            {
                self.step(&Step::Expect(address + start, Expected { bytes: part.to_vec(), tolerance }));
            }
        }
    }

    /// Records what the CPU has changed in shared memory, and lets the GPU see it. Returns whether there was any.
    pub fn pull(&mut self, range: Range<u64>) -> Result<bool, Error> {
        let mut changed = false;
        self.shadow.pull(range, |address, bytes| {
            changed = true;
            self.file.step(&Step::Write { address, bytes: bytes.to_vec() });
        })?;
        Ok(changed)
    }

    /// Lets the CPU see what the GPU has changed in shared memory, and records that as its results.
    pub fn push(&mut self) -> Result<(), Error> {
        let mut results: Vec<Range<u64>> = Vec::new();
        let labels = self.log.take_labels();
        self.shadow.push(&labels, |run| match results.last_mut() {
            _ if !self.results => {}
            Some(last) if self.joins(last, &run) => last.end = run.end,
            _ => results.push(run),
        })?;
        for range in results {
            let bytes = self.shadow.read(range.clone())?;
            self.result(GuestAddress::new(range.start), &bytes, Tolerance::ACROSS_GPUS);
        }
        Ok(())
    }

    fn joins(&self, result: &Range<u64>, next: &Range<u64>) -> bool {
        let gap = result.end..next.start;
        next.start - result.end <= RESULT_GAP
            && next.end - result.start <= MAX_STEP_BYTES
            && !self.log.has_counter(gap.clone())
            && self.shadow.is_one_mapping(result.end - 1..next.start + 1)
    }
}
