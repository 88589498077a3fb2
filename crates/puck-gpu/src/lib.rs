//! A console GPU for emulator frontends, running on the host's Vulkan device.
//!
//! In: guest memory, and the command buffers in it. Out: results in that memory, fences, [`Event`]s,
//! [`Frame`]s and a [`Report`] of whatever was refused or wrong. This crate owns the thread, the queues
//! and capturing; it knows nothing of the guest's CPU, operating system or windows.
//!
//! ```
//! use puck_gpu::{Commands, Config, Gpu, Guest, GuestAddress, PixelFormat, Queue, Scanout};
//!
//! let gpu = Gpu::new(Config::new(Guest::Ps5))?;
//! let (code, screen) = (GuestAddress::new(0x10_0000), GuestAddress::new(0x11_0000));
//! gpu.map(code, 0x2_0000)?;
//!
//! // A guest brings its own packets. These fill 64x64 pixels with orange.
//! let mut commands = Commands::default();
//! commands.fill(screen, 64 * 64 * 4, 0xff00_80ff);
//! gpu.write(code, commands.bytes())?;
//! gpu.submit(Queue::Graphics, &[commands.at(code)]).wait()?;
//!
//! let format = PixelFormat::Rgba8;
//! let frame = gpu.present(&Scanout { address: screen, width: 64, height: 64, format, swizzle: 0, pitch: None })?;
//! assert_eq!(frame.rgba[..4], [255, 128, 0, 255]);
//! assert!(gpu.report().is_clean());
//! # Ok::<(), puck_gpu::Error>(())
//! ```

mod backing;
mod capture;
mod compiling;
mod config;
mod engine;
mod error;
mod fence;
mod gpu;
mod guard;
mod hooks;
mod listener;
mod observer;
mod queues;
mod replay;
mod report;
mod state;
mod survey;
pub mod trim;
mod worker;

pub use compiling::warm_cache;
pub use config::{CaptureOptions, Config};
pub use error::Error;
pub use fence::Fence;
pub use gpu::Gpu;
pub use hooks::Packet;
pub use listener::Listener;
pub use observer::{Observer, Store};
pub use puck_capture::{Element, Input, PixelFormat, Scanout, StateError, Tolerance};
pub use puck_command_processor::{CommandBuffer, Commands, Comparison, Flip, Opcode, Queue, Stall};
pub use puck_features::Feature;
pub use puck_hardware::{Guest, GuestAddress};
pub use puck_memory::{Access, HostMemory, PageGuard, Protection};
pub use puck_vulkan::{Compiling, PipelineCounts, Replacement, ReplacementError};
pub use puck_vulkan::{
    DeviceHandles, DeviceInfo, DeviceRequest, Error as DeviceError, FrameImage, MemoryReport, SharedDevice,
    ash, devices,
};
pub use replay::{Checked, Outcome, Reached, Replay, ReplayError};
pub use report::{Report, Tally};
pub use state::SaveOptions;
pub use survey::{Work, survey};

/// The most memory that one GPU maps at once: four times what any guest has.
pub const MAX_MAPPED_BYTES: u64 = 64 << 30;

/// What the display shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The width in pixels.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
    /// Four bytes a pixel, red first, in rows from the top with no padding.
    pub rgba: Vec<u8>,
}

/// Something that the guest's CPU or the frontend should hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A packet raised an interrupt.
    Interrupt {
        /// The queue that ran the packet.
        queue: Queue,
        /// The packet's context id.
        context: u32,
    },
    /// The guest asks for a buffer to be displayed.
    Flip(Flip),
    /// A queue has waited on memory for five seconds. [`Gpu::finish`] gives it up.
    Stalled(Stall),
}
