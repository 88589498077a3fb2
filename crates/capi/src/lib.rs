//! The C API: `puck-gpu` for frontends in C, C++ and whatever else can call C.
//!
//! C's pointers and numbers go in and are checked; result codes come out, and no panic does. There is no GPU
//! logic here. `include/puck.h` is generated from these files, with their comments.
#![allow(
    clippy::missing_safety_doc,
    reason = "the header opens with the one rule: pointers are valid or null"
)]

mod arguments;
mod cache;
mod device;
mod events;
mod frames;
mod gpu;
mod hooks;
mod log;
mod memory;
mod report;
mod result;
mod state;
mod submit;

pub use cache::*;
pub use device::*;
pub use events::*;
pub use frames::*;
pub use gpu::*;
pub use hooks::*;
pub use log::*;
pub use memory::*;
pub use report::*;
pub use result::*;
pub use state::*;
pub use submit::*;
