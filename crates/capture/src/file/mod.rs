//! Capture files: a header, then checksummed blocks of compressed steps. `docs/captures.md` has the layout.

mod framing;
mod read;
mod records;
mod write;

pub(crate) use framing::MAGIC;
pub(crate) use read::Capture;
pub use write::CaptureWriter;
