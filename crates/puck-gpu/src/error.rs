//! Why a call failed.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use puck_capture::{StateError, StepError};
use puck_command_processor::Queue;
use puck_hardware::{Guest, GuestAddress};
use puck_memory::{AccessError, MapError};

/// Why a call failed. What the guest's commands do wrong is no error: it goes to the [`Report`](crate::Report).
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host GPU cannot be opened, or failed. After a lost device, drop the `Gpu` and make another.
    #[error(transparent)]
    Device(puck_vulkan::Error),
    /// A range cannot be mapped or unmapped.
    #[error(transparent)]
    Map(#[from] MapError),
    /// Mapping more would pass [`MAX_MAPPED_BYTES`](crate::MAX_MAPPED_BYTES).
    #[error("mapping {0:#x} more bytes passes the limit of {limit} GiB mapped at once", limit = crate::MAX_MAPPED_BYTES >> 30)]
    TooMuchMapped(u64),
    /// A cache was to be warmed, and the settings name none.
    #[error("the settings name no cache folder")]
    NoCache,
    /// A cache was to be warmed, and cannot be written.
    #[error("cannot write to the cache {}: {cause}", path.display())]
    Cache {
        /// Its folder.
        path: PathBuf,
        /// What the system said.
        cause: Arc<io::Error>,
    },
    /// The CPU's access reaches an unmapped address. Nothing of it was done.
    #[error(transparent)]
    Unmapped(#[from] AccessError),
    /// No display could show the surface.
    #[error(transparent)]
    Scanout(#[from] StepError),
    /// Saved state has a key that names nothing.
    #[error("the state of the {queue} queue has the unknown key {key:#x}")]
    UnknownState {
        /// The queue.
        queue: Queue,
        /// The key.
        key: u32,
    },
    /// A saved state has a total of a counter that does not exist.
    #[error("the saved state has the unknown counter {0:#x}")]
    UnknownCounter(u32),
    /// The capture could not be written. What reached the file still replays.
    #[error("cannot write the capture {}: {cause}", path.display())]
    Capture {
        /// The capture file.
        path: PathBuf,
        /// What the operating system said.
        cause: Arc<io::Error>,
    },
    /// A capture was started while another had not been stopped.
    #[error("a capture is already running")]
    AlreadyCapturing,
    /// The state could not be written.
    #[error("cannot write the saved state: {0}")]
    Save(Arc<io::Error>),
    /// The bytes are no saved state, or a damaged one.
    #[error(transparent)]
    State(#[from] StateError),
    /// The state was saved from another kind of GPU.
    #[error("the saved state is of a {saved} GPU, and this is a {own}")]
    OtherGuest {
        /// The state's guest.
        saved: Guest,
        /// This GPU's.
        own: Guest,
    },
    /// The state had the frontend's memory in a range where this GPU has none.
    #[error("the saved state needs the frontend's memory in the {size:#x} bytes at {address}: map it first")]
    HostMemoryMissing {
        /// The start of the range.
        address: GuestAddress,
        /// Its size in bytes.
        size: u64,
    },
    /// The submission was unfinished when a saved state took its place.
    #[error("the submission was dropped when a saved state was restored")]
    Replaced,
    /// A step replaces a packet, and the queue has stopped at none.
    #[error("the {0} queue is not at a hooked packet")]
    NothingToReplace(Queue),
    /// An image was asked of a device that the frontend has no handle to.
    #[error("frames come as Vulkan images only on a shared device")]
    NotShared,
    /// A callback waited for the GPU, which cannot go on until the callback returns.
    #[error("this callback cannot wait for the GPU")]
    WaitInCallback,
    /// The GPU's thread could not start, panicked, or was shut down with the work unfinished.
    #[error("the GPU has stopped")]
    Stopped,
}

impl From<puck_vulkan::Error> for Error {
    fn from(error: puck_vulkan::Error) -> Self {
        match error {
            puck_vulkan::Error::Map(error) => Self::Map(error),
            puck_vulkan::Error::Access(error) => Self::Unmapped(error),
            error => Self::Device(error),
        }
    }
}
