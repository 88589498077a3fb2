//! Scenes and captures: what a frontend did to the GPU, as a list of [`Step`]s.
//!
//! In: a scene folder or a capture file, both untrusted, through [`Input`]. Out: checked steps, and
//! the same steps as files again through [`SceneWriter`] and [`CaptureWriter`]. A [`SavedState`] is
//! stored as a capture is.
//!
//! This crate does not know what the packets in a command buffer mean, nor Vulkan.

mod compare;
mod error;
mod file;
mod input;
mod number;
mod scene;
mod step;

pub use compare::{Element, Mismatch, Tolerance};
pub use error::{Cause, InputError, Place, Position};
pub use file::{Backing, CaptureWriter, Saved, SavedMapping, SavedState, StateError, StateWriter};
pub use input::Input;
pub use number::{NumberError, parse_address, parse_number};
pub use scene::SceneWriter;
pub use step::{Expected, MAX_MAPPING_BYTES, MAX_STEP_BYTES, PixelFormat, Range, Scanout, Step, StepError};
