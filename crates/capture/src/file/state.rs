//! Saved state: a GPU at one moment, in the blocks that captures use. `docs/state.md` has the layout.

use std::io::{self, Write};

use puck_command_processor::{CommandBuffer, Queue};
use puck_hardware::{Guest, GuestAddress};
use puck_memory::{Access, Protection};

use super::framing::{Block, Chain, Kind};
use super::read::decompress;
use super::records::{Fields, Records, Table};
use super::write::Blocks;
use crate::{Cause, Range};

const STATE: Kind = Kind { magic: *b"PUCKSTAT", version: 1 };

const MAPPING: u32 = 0;
const CONTENTS: u32 = 1;
const REGISTERS: u32 = 2;
const SUBMISSION: u32 = 3;
const RESET: u32 = 4;
const COUNTERS: u32 = 5;

const ACCESSES: Table<Access> =
    Table { what: "access", rows: &[Access::None, Access::Read, Access::ReadWrite] };
const BACKINGS: Table<Backing> = Table {
    what: "backing",
    rows: &[Backing::Own, Backing::Alias, Backing::Frontend, Backing::FrontendSaves],
};

/// Whose memory a saved mapping had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    /// Puck's own.
    Own,
    /// That of an earlier mapping of Puck's own.
    Alias,
    /// The frontend's.
    Frontend,
    /// The frontend's, which saves its contents itself.
    FrontendSaves,
}

/// A mapping in a saved state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SavedMapping {
    /// Where it is.
    pub range: Range,
    /// Whose memory it has.
    pub backing: Backing,
    /// For an alias, where else that memory is.
    pub source: GuestAddress,
    /// What may be done to it.
    pub protection: Protection,
}

/// One part of a saved state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Saved {
    /// A mapping. What no [`Saved::Contents`] covers of it is zero.
    Mapping(SavedMapping),
    /// Bytes of memory.
    Contents(GuestAddress, Vec<u8>),
    /// A queue's state, as in [`Step::State`](crate::Step::State).
    Registers(Queue, Vec<(u32, u32)>),
    /// What is left of an unfinished submission.
    Submission(Queue, Vec<CommandBuffer>),
    /// A reset that waits behind a queue's submissions.
    Reset(Queue),
    /// The totals of the guest's counters, as (key, value) pairs.
    Counters(Vec<(u32, u64)>),
}

/// Why bytes are not a saved state that can be restored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum StateError {
    #[error("not a saved state: its first bytes are not PUCKSTAT")]
    NotAState,
    #[error("the saved state has format version {0}, and this Puck reads version {known}", known = STATE.version)]
    Version(u32),
    #[error("the saved state is cut short after byte {0}")]
    Cut(u64),
    #[error("the saved state is damaged in the block at byte {offset}: {cause}")]
    Damaged { offset: u64, cause: String },
}

impl StateError {
    fn new(offset: u64, cause: Cause) -> Self {
        let cause = match cause {
            Cause::NotACapture => return Self::NotAState,
            Cause::NoHeader => return Self::Cut(offset),
            Cause::Version { found, .. } => return Self::Version(found),
            Cause::Checksum(what) => format!("the checksum of {what} does not match"),
            Cause::Malformed(how) => how.to_owned(),
            Cause::UnknownCode { what, code } => format!("{what} {code} is unknown"),
            other => other.to_string(),
        };
        Self::Damaged { offset, cause }
    }
}

/// Writes a saved state.
pub struct StateWriter<W>(Blocks<W>);

impl<W: Write> StateWriter<W> {
    /// Writes the header.
    pub fn new(writer: W, guest: Guest) -> io::Result<Self> {
        Blocks::new(writer, STATE, guest).map(Self)
    }

    /// Appends a part.
    pub fn write(&mut self, saved: &Saved) -> io::Result<()> {
        self.0.add(|records| encode(records, saved))
    }

    /// Marks the state as complete.
    pub fn finish(self) -> io::Result<()> {
        self.0.finish()
    }
}

fn encode(records: &mut Records, saved: &Saved) {
    match saved {
        Saved::Mapping(SavedMapping { range, backing, source, protection }) => {
            records.u32(MAPPING).range(range).u32(BACKINGS.code(*backing)).address(*source);
            records.u32(ACCESSES.code(protection.cpu)).u32(protection.gpu_writes.into())
        }
        Saved::Contents(address, bytes) => records.u32(CONTENTS).address(*address).data(bytes),
        Saved::Registers(queue, pairs) => records.u32(REGISTERS).queue(*queue).pairs(pairs),
        Saved::Submission(queue, buffers) => buffers
            .iter()
            .fold(records.u32(SUBMISSION).queue(*queue).u32(buffers.len() as u32), Records::buffer),
        Saved::Reset(queue) => records.u32(RESET).queue(*queue),
        Saved::Counters(totals) => {
            records.u32(COUNTERS).u32(totals.len() as u32);
            totals.iter().fold(records, |records, &(key, total)| records.u32(key).u64(total))
        }
    };
}

fn decode(fields: &mut Fields<'_>) -> Result<Saved, Cause> {
    Ok(match fields.u32()? {
        MAPPING => Saved::Mapping(SavedMapping {
            range: fields.range()?,
            backing: BACKINGS.value(fields.u32()?)?,
            source: fields.address()?,
            protection: Protection { cpu: ACCESSES.value(fields.u32()?)?, gpu_writes: fields.flag()? },
        }),
        CONTENTS => Saved::Contents(fields.address()?, fields.data()?),
        REGISTERS => Saved::Registers(fields.queue()?, fields.pairs()?),
        SUBMISSION => Saved::Submission(fields.queue()?, fields.list(Fields::buffer)?),
        RESET => Saved::Reset(fields.queue()?),
        COUNTERS => Saved::Counters(fields.list(|fields| Ok((fields.u32()?, fields.u64()?)))?),
        code => return Err(Cause::UnknownCode { what: "record", code }),
    })
}

/// A saved state in memory, which is read one block at a time.
#[derive(Clone, Copy)]
pub struct SavedState<'a> {
    /// The GPU that it is the state of.
    pub guest: Guest,
    chain: Chain,
    blocks: &'a [u8],
}

impl<'a> SavedState<'a> {
    /// Reads the header.
    pub fn new(mut bytes: &'a [u8]) -> Result<Self, StateError> {
        let mut chain = Chain::default();
        let guest = chain.read_header(&mut bytes, STATE).map_err(|cause| StateError::new(0, cause))?;
        Ok(Self { guest, chain, blocks: bytes })
    }

    /// Shows `each` every part in order, up to the first damage or error.
    pub fn visit<E: From<StateError>>(
        mut self,
        mut each: impl FnMut(Saved) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            let offset = self.chain.offset;
            let damaged = |cause| StateError::new(offset, cause);
            let records = match self.chain.read_block(&mut self.blocks).map_err(damaged)? {
                Block::Steps(stored, size) => decompress(&stored, size).map_err(damaged)?,
                Block::End => return Ok(()),
                Block::Cut => return Err(StateError::Cut(offset).into()),
            };
            let mut fields = Fields(&records);
            while !fields.0.is_empty() {
                each(decode(&mut fields).map_err(damaged)?)?;
            }
        }
    }
}
