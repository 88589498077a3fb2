//! Writing a capture.

use std::fs::File;
use std::io;
use std::path::Path;

use puck_hardware::Guest;
use zstd::bulk::Compressor;

use super::framing::{Chain, FULL_BLOCK_BYTES};
use super::records::Records;
use crate::step::check_limit;
use crate::{MAX_STEP_BYTES, Step};

/// Writes a capture file. Whatever was flushed replays, even if [`finish`](Self::finish) is never called.
pub struct CaptureWriter {
    file: File,
    chain: Chain,
    records: Records,
    compressor: Compressor<'static>,
}

impl CaptureWriter {
    /// Creates or replaces the capture at `path`.
    pub fn create(path: &Path, guest: Guest) -> io::Result<Self> {
        let compressor = Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
        let mut file = File::create(path)?;
        let mut chain = Chain::default();
        chain.write_header(&mut file, guest)?;
        Ok(Self { file, chain, records: Records::default(), compressor })
    }

    /// Appends a step. One that a reader would refuse is refused here.
    pub fn write(&mut self, step: &Step) -> io::Result<()> {
        let size = step.data().map_or(0, |data| data.len() as u64);
        check_limit("a step's data", size, MAX_STEP_BYTES)
            .and_then(|()| step.check(size))
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        self.records.step(step);
        if self.records.0.len() >= FULL_BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Hands the steps so far to the operating system, so that they outlive a crash of this process.
    pub fn flush(&mut self) -> io::Result<()> {
        let records = &mut self.records.0;
        if !records.is_empty() {
            self.chain.write_block(&mut self.file, &self.compressor.compress(records)?, records.len())?;
            records.clear();
        }
        Ok(())
    }

    /// Marks the capture as complete.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.chain.write_block(&mut self.file, &[], 0)
    }
}
