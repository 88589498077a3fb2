//! Buffers that stand for the program's own memory, which cannot be mapped into another process.
//!
//! The GPU works on a copy. Around each job, every byte that one side has changed goes to the other.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::buffer::Buffer;

const CHUNK_BYTES: usize = 1 << 16;

pub struct Pinned {
    /// The program's `/proc/self/mem`.
    program: File,
    address: u64,
    copy: File,
    /// The bytes as both sides had them after the last exchange.
    agreed: Mutex<Vec<u8>>,
}

impl Pinned {
    /// Fills `buffer`, which is new, from `address` in `program`.
    pub fn new(program: File, address: u64, buffer: &Buffer) -> io::Result<Arc<Self>> {
        address.checked_add(buffer.info.size).ok_or(io::ErrorKind::InvalidInput)?;
        let mut agreed = Vec::new();
        agreed.try_reserve_exact(buffer.info.size as usize)?;
        agreed.resize(buffer.info.size as usize, 0);
        let pinned = Self { program, address, copy: buffer.file()?.into(), agreed: Mutex::new(agreed) };
        pinned.exchange().map(|()| Arc::new(pinned))
    }

    /// Fails if the program has unmapped the memory, or has ended.
    pub fn exchange(&self) -> io::Result<()> {
        let mut agreed = self.agreed.lock();
        let mut bytes = vec![0; CHUNK_BYTES];
        for (offset, agreed) in (0..).step_by(CHUNK_BYTES).zip(agreed.chunks_mut(CHUNK_BYTES)) {
            let (program, copy) = ((&self.program, self.address + offset), (&self.copy, offset));
            for (from, to) in [(program, copy), (copy, program)] {
                let bytes = &mut bytes[..agreed.len()];
                from.0.read_exact_at(bytes, from.1)?;
                pass_changes(bytes, agreed, to)?;
            }
        }
        Ok(())
    }
}

/// Writes only the bytes that differ, since the other side may be writing those between them.
fn pass_changes(bytes: &[u8], agreed: &mut [u8], (file, offset): (&File, u64)) -> io::Result<()> {
    if bytes == agreed {
        return Ok(());
    }
    let find = |from, differs| (from..bytes.len()).find(|&at| (bytes[at] != agreed[at]) == differs);
    let mut end = 0;
    while let Some(start) = find(end, true) {
        end = find(start, false).unwrap_or(bytes.len());
        file.write_all_at(&bytes[start..end], offset + start as u64)?;
    }
    agreed.copy_from_slice(bytes);
    Ok(())
}
