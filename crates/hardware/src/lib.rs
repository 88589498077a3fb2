//! RDNA registers, descriptors, formats and tiling as typed tables.
//!
//! Raw dwords go in; named fields, sizes and addresses come out. This crate reads no guest memory, and knows
//! nothing of packets, shaders or Vulkan.

mod address;
pub mod bits;
pub mod descriptor;
pub mod format;
mod guest;
pub mod registers;
pub mod samples;
pub mod surface;
pub mod tiling;

pub use address::GuestAddress;
pub use guest::{Generation, Guest, Profile, UnknownGuest};
