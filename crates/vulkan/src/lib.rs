//! Executes guest GPU work on a Vulkan device.
//!
//! In: mappings of guest memory, and the draws, dispatches, copies and fences of the command processor.
//! Out: their effects on guest memory, and a count of what had to be refused. This is the only crate that
//! knows Vulkan. It must not know packet encodings, queues, threads or files of commands.

mod cache;
mod context;
mod device;
mod error;
mod helper;
mod memory;
mod options;
mod recorder;

pub use context::Context;
pub use device::{
    Buffer, Destroy, Device, DeviceInfo, DeviceKind, Instance, Location, Memory, Owned, Span, devices,
};
pub use error::{Error, Result};
pub use helper::Helper;
pub use memory::Watch;
pub use options::Options;
pub use recorder::Ticket;
