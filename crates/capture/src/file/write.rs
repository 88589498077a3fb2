//! Writing a capture.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use puck_hardware::Guest;
use zstd::bulk::Compressor;

use super::framing::{CAPTURE, Chain, FULL_BLOCK_BYTES, Kind};
use super::records::Records;
use crate::step::check_limit;
use crate::{MAX_STEP_BYTES, Step};

/// Gathers records into compressed blocks.
pub(super) struct Blocks<W> {
    writer: W,
    chain: Chain,
    records: Records,
    compressor: Compressor<'static>,
}

impl<W: Write> Blocks<W> {
    pub fn new(mut writer: W, kind: Kind, guest: Guest) -> io::Result<Self> {
        let compressor = Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
        let mut chain = Chain::default();
        chain.write_header(&mut writer, kind, guest)?;
        Ok(Self { writer, chain, records: Records::default(), compressor })
    }

    pub fn add(&mut self, record: impl FnOnce(&mut Records)) -> io::Result<()> {
        record(&mut self.records);
        if self.records.0.len() >= FULL_BLOCK_BYTES { self.end_block() } else { Ok(()) }
    }

    fn end_block(&mut self) -> io::Result<()> {
        let records = &mut self.records.0;
        if !records.is_empty() {
            self.chain.write_block(&mut self.writer, &self.compressor.compress(records)?, records.len())?;
            records.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_block()?;
        self.chain.write_block(&mut self.writer, &[], 0)?;
        self.writer.flush()
    }
}

/// Writes a capture file. Whatever was flushed replays, even if [`finish`](Self::finish) is never called.
pub struct CaptureWriter(Blocks<File>);

impl CaptureWriter {
    /// Creates or replaces the capture at `path`.
    pub fn create(path: &Path, guest: Guest) -> io::Result<Self> {
        Blocks::new(File::create(path)?, CAPTURE, guest).map(Self)
    }

    /// Appends a step. One that a reader would refuse is refused here.
    pub fn write(&mut self, step: &Step) -> io::Result<()> {
        let size = step.data().map_or(0, |data| data.len() as u64);
        check_limit("a step's data", size, MAX_STEP_BYTES)
            .and_then(|()| step.check(size))
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
        self.0.add(|records| records.step(step))
    }

    /// Hands the steps so far to the operating system, so that they outlive a crash of this process.
    pub fn flush(&mut self) -> io::Result<()> {
        self.0.end_block()
    }

    /// Marks the capture as complete.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()
    }
}
