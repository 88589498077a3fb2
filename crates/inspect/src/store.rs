//! Pixels and long texts, compressed in chunks so that a reader inflates only what it needs.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde::{Deserialize, Serialize};

use crate::Damaged;

/// A chunk is closed at this size.
const CHUNK_BYTES: usize = 1 << 20;
/// No chunk is larger: that of the largest picture in rows of one byte comes to less.
const LARGEST_CHUNK: u64 = 1 << 30;

/// Some bytes in a [`Store`]: their chunk, and their start and length once it is inflated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blob(usize, usize, usize);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Store {
    /// Each is a zlib stream.
    pub chunks: Vec<Vec<u8>>,
    open: Vec<u8>,
    #[serde(skip)]
    compressed: usize,
}

impl Store {
    pub fn put(&mut self, bytes: &[u8]) -> Blob {
        let blob = Blob(self.chunks.len(), self.open.len(), bytes.len());
        self.open.extend_from_slice(bytes);
        if self.open.len() >= CHUNK_BYTES {
            self.close();
        }
        blob
    }

    /// Ends the open chunk. Blobs can be read only after that.
    pub fn close(&mut self) {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(2));
        let chunk = encoder.write_all(&std::mem::take(&mut self.open)).and_then(|()| encoder.finish());
        self.chunks.push(chunk.expect("a vector takes any write"));
        self.compressed += self.chunks[self.chunks.len() - 1].len();
    }

    /// The bytes of the chunks that were closed.
    pub fn size(&self) -> usize {
        self.compressed
    }
}

/// Reads a store, and keeps the last chunk.
pub(crate) struct Reader<'a> {
    store: &'a Store,
    inflated: Option<(usize, Vec<u8>)>,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, inflated: None }
    }

    pub fn get(&mut self, Blob(chunk, start, length): Blob) -> Result<&[u8], Damaged> {
        let bytes = match self.inflated.take().filter(|(last, _)| *last == chunk) {
            Some((_, bytes)) => bytes,
            None => {
                let (mut bytes, stored) =
                    (Vec::new(), self.store.chunks.get(chunk).ok_or(Damaged("a chunk is missing"))?);
                let inflated = ZlibDecoder::new(&stored[..]).take(LARGEST_CHUNK).read_to_end(&mut bytes);
                inflated.map(|_| bytes).map_err(|_| Damaged("a chunk does not inflate"))?
            }
        };
        let (_, bytes) = self.inflated.insert((chunk, bytes));
        bytes.get(start..start.saturating_add(length)).ok_or(Damaged("a chunk is too short"))
    }
}
