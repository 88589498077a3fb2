//! Executes guest GPU work on a Vulkan device.
//!
//! In: mappings of guest memory, and the draws, dispatches, copies and fences of the command processor.
//! Out: their effects on guest memory, and a count of what had to be refused. This is the only crate that
//! knows Vulkan. It must not know packet encodings, queues, threads or files of commands.

macro_rules! spirv {
    ($source:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/spirv/", $source, ".spv"))
    };
}

mod assembly;
mod batches;
mod cache;
mod compiler;
mod context;
mod device;
mod dispatch;
mod draw;
mod error;
mod executor;
mod geometry;
mod helper;
mod late;
mod memory;
mod native;
mod native_compile;
mod native_draws;
mod options;
mod pipeline;
mod probe;
mod query;
mod recorder;
mod report;
mod shader;
mod state;
mod surface;
mod sweep;
mod timer;
mod transfer;
mod vulkan;
mod watchdog;

pub use ash;
pub use assembly::primitive as draw_primitive;
pub use compiler::{STACK_BYTES, Workers};
pub use device::{Device, DeviceHandles, DeviceInfo, DeviceKind, DeviceRequest, SharedDevice, devices};
pub use error::{Error, Result};
pub use memory::{Guards, MemoryReport};
pub use native::NativeCompute;
pub use native_compile::CompileRig;
pub use native_draws::NativeDraws;
pub use options::{Compiling, Options};
pub use pipeline::PipelineCounts;
pub use probe::{Probe, Role, Source};
pub use query::Totals;
pub use recorder::Ticket;
pub use report::Report;
pub use shader::{Plain, Replacement, ReplacementError, each_shader};
pub use state::{assist, pixel_shader};
pub use surface::{FrameImage, NativeTransfers, TilingRig};
pub use vulkan::Vulkan;

use context::Context;
use device::{Buffer, Location, Memory, Owned, Span};
use helper::Helper;
use memory::Watch;
