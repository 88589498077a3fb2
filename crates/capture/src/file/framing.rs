//! The file header and the block headers of a capture.

use std::io::{self, Read, Write};

use puck_hardware::Guest;
use xxhash_rust::xxh3::xxh3_64_with_seed as checksum;

use super::records::{Fields, Table};
use crate::step::check_limit;
use crate::{Cause, MAX_STEP_BYTES};

/// What a file is, and the newest version of its format.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub magic: [u8; 8],
    pub version: u32,
}

pub(crate) const CAPTURE: Kind = Kind { magic: *b"PUCKCAPT", version: 2 };
const GUESTS: Table<Guest> = Table { what: "guest", rows: &[Guest::Ps5, Guest::Navi10, Guest::Navi21] };
/// The file header and a block's header are both 16 bytes and their checksum.
const HEADER_BYTES: u64 = 24;
/// A writer ends a block once it has this many bytes of steps.
pub(super) const FULL_BLOCK_BYTES: usize = 1 << 20;
/// Room for a nearly full block, the largest step, and what compression may add.
const MAX_BLOCK_BYTES: u64 = MAX_STEP_BYTES + (4 << 20);

/// The position in a capture, and the last header's checksum. Each checksum is seeded with the one
/// before it, so a block that was dropped, moved or taken from another capture does not pass.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    pub offset: u64,
    seed: u64,
}

pub(super) enum Block {
    /// Compressed steps, and their size once decompressed.
    Steps(Vec<u8>, usize),
    /// The mark that a finished capture ends with.
    End,
    /// The file stops before a whole block.
    Cut,
}

/// Reads up to `size` bytes. Memory grows with what the file really has, not with what it claims.
pub(super) fn read_up_to(reader: &mut impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Chain {
    fn advance(&mut self, fields: &[u8]) -> [u8; 8] {
        self.seed = checksum(fields, self.seed);
        self.offset += HEADER_BYTES;
        self.seed.to_le_bytes()
    }

    fn verify(&mut self, header: &[u8], what: &'static str) -> Result<(), Cause> {
        let (fields, sum) = header.split_at(16);
        if self.advance(fields) == sum { Ok(()) } else { Err(Cause::Checksum(what)) }
    }

    pub fn write_header(&mut self, writer: &mut impl Write, kind: Kind, guest: Guest) -> io::Result<()> {
        let fields =
            [&kind.magic[..], &kind.version.to_le_bytes(), &GUESTS.code(guest).to_le_bytes()].concat();
        writer.write_all(&[&fields[..], &self.advance(&fields)].concat())
    }

    pub fn read_header(&mut self, reader: &mut impl Read, kind: Kind) -> Result<Guest, Cause> {
        let header = read_up_to(reader, HEADER_BYTES)?;
        let mut fields = Fields(header.strip_prefix(&kind.magic).ok_or(Cause::NotACapture)?);
        if header.len() as u64 != HEADER_BYTES {
            return Err(Cause::NoHeader);
        }
        // Another version may checksum differently, so this comes first.
        let version = fields.u32()?;
        if !(1..=kind.version).contains(&version) {
            return Err(Cause::Version { found: version, known: kind.version });
        }
        self.verify(&header, "the file header")?;
        GUESTS.value(fields.u32()?)
    }

    /// Writes a block; an empty one is the end mark.
    pub fn write_block(&mut self, writer: &mut impl Write, stored: &[u8], size: usize) -> io::Result<()> {
        let sizes = [stored.len(), size].map(|size| (size as u32).to_le_bytes()).concat();
        let fields = [&sizes[..], &checksum(stored, 0).to_le_bytes()].concat();
        writer.write_all(&[&fields[..], &self.advance(&fields), stored].concat())?;
        self.offset += stored.len() as u64;
        Ok(())
    }

    pub fn read_block(&mut self, reader: &mut impl Read) -> Result<Block, Cause> {
        let header = read_up_to(reader, HEADER_BYTES)?;
        if header.len() as u64 != HEADER_BYTES {
            return Ok(Block::Cut);
        }
        self.verify(&header, "the block's header")?;
        let mut fields = Fields(&header);
        let (stored_size, size, sum) = (u64::from(fields.u32()?), fields.u32()?, fields.u64()?);
        check_limit("a block", stored_size.max(size.into()), MAX_BLOCK_BYTES)?;
        let stored = read_up_to(reader, stored_size)?;
        if stored.len() as u64 != stored_size {
            return Ok(Block::Cut);
        }
        if checksum(&stored, 0) != sum {
            return Err(Cause::Checksum("the block's data"));
        }
        self.offset += stored_size;
        if !stored.is_empty() {
            Ok(Block::Steps(stored, size as usize))
        } else if read_up_to(reader, 1)?.is_empty() {
            Ok(Block::End)
        } else {
            Err(Cause::Malformed("bytes follow the end mark"))
        }
    }
}
