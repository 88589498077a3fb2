//! Reading a capture, one block at a time. Opening it verifies all checksums, which is quick, and then all steps.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use puck_hardware::Guest;

use super::framing::{Block, CAPTURE, Chain, read_up_to};
use super::records::Fields;
use crate::{Cause, InputError, Position, Step};

pub(crate) struct Capture {
    pub file: PathBuf,
    pub guest: Guest,
    /// Where the last whole block ends, if the end mark is missing.
    pub cut: Option<u64>,
    /// The number of steps.
    pub length: u64,
}

struct Reader<'a> {
    path: &'a Path,
    file: BufReader<File>,
    chain: Chain,
    records: Vec<u8>,
    consumed: usize,
    steps: u64,
}

impl Capture {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let (mut reader, guest) = Reader::open(path)?;
        let cut = loop {
            let offset = reader.chain.offset;
            match reader.block()? {
                Block::Steps(..) => {}
                Block::End => break None,
                Block::Cut => break Some(offset),
            }
        };
        let capture = Self { file: path.to_owned(), guest, cut, length: 0 };
        let length = capture.steps().try_fold(0, |count, step| step.map(|_| count + 1))?;
        Ok(Self { length, ..capture })
    }

    pub fn steps(&self) -> impl Iterator<Item = Result<(Position, Step), InputError>> {
        let mut state = Some(Reader::open(&self.file).map(|(reader, _)| reader));
        std::iter::from_fn(move || {
            let next = state.take()?.and_then(|mut reader| {
                let step = reader.step()?;
                state = Some(Ok(reader));
                Ok(step)
            });
            next.transpose()
        })
    }
}

/// Stops one byte past `size`. Memory grows with what really comes out, not with what the block claims.
pub(super) fn decompress(stored: &[u8], size: usize) -> Result<Vec<u8>, Cause> {
    let records = read_up_to(&mut zstd::Decoder::with_buffer(stored)?, size as u64 + 1);
    let malformed = Cause::Malformed("the block does not decompress to the size that it states");
    records.ok().filter(|records| records.len() == size).ok_or(malformed)
}

impl<'a> Reader<'a> {
    fn open(path: &'a Path) -> Result<(Self, Guest), InputError> {
        let open = || {
            if !path.metadata()?.is_file() {
                return Err(Cause::NotACapture);
            }
            let (mut file, mut chain) = (BufReader::new(File::open(path)?), Chain::default());
            let guest = chain.read_header(&mut file, CAPTURE)?;
            Ok((Self { path, file, chain, records: Vec::new(), consumed: 0, steps: 0 }, guest))
        };
        open().map_err(|cause| InputError::new(path, Position::File, cause))
    }

    fn block(&mut self) -> Result<Block, InputError> {
        let position = Position::Block(self.chain.offset);
        self.chain.read_block(&mut self.file).map_err(|cause| InputError::new(self.path, position, cause))
    }

    fn step(&mut self) -> Result<Option<(Position, Step)>, InputError> {
        while self.consumed == self.records.len() {
            let position = Position::Block(self.chain.offset);
            let Block::Steps(stored, size) = self.block()? else { return Ok(None) };
            self.records =
                decompress(&stored, size).map_err(|cause| InputError::new(self.path, position, cause))?;
            self.consumed = 0;
        }
        self.steps += 1;
        let position = Position::Step(self.steps);
        let mut fields = Fields(&self.records[self.consumed..]);
        let step = fields.step().map_err(|cause| InputError::new(self.path, position, cause))?;
        self.consumed = self.records.len() - fields.0.len();
        Ok(Some((position, step)))
    }
}
