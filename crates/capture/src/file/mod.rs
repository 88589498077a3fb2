//! Capture files: a header, then checksummed blocks of compressed steps. `docs/captures.md` has the layout.

mod framing;
mod read;
mod records;
mod state;
mod write;

pub(crate) use framing::CAPTURE;
pub(crate) use read::Capture;
pub use state::{Backing, Saved, SavedMapping, SavedState, StateError, StateWriter};
pub use write::CaptureWriter;
