//! What the two halves of the stand-in amdgpu device say to each other.
//!
//! A [`Request`] goes in, with at most two file descriptors; a [`Reply`] or an error number comes out,
//! with at most one. This crate knows neither the kernel's structure layouts, which stay in the
//! preloaded library, nor Puck, which stays in the server.
//!
//! An open device is a connection to the server's socket, so `dup`, `fork` and `close` act on it as
//! they do on a device file. Each request brings a socket of its own for the answer. Threads and
//! processes can therefore share a connection with no lock, and one may block while the others go on.
#![cfg(target_os = "linux")]

mod message;
pub mod socket;

pub use message::*;

/// The environment variable that holds the name of the server's socket.
pub const SOCKET_VARIABLE: &str = "PUCK_AMDGPU_SOCKET";
/// The environment variable that holds the PCI device id, in decimal.
pub const DEVICE_VARIABLE: &str = "PUCK_AMDGPU_DEVICE";
/// The environment variable that is set when the server wants to hear of presented frames.
pub const FRAMES_VARIABLE: &str = "PUCK_AMDGPU_FRAMES";

/// Mesa's variable for choosing the OpenGL driver.
pub const GL_DRIVER_VARIABLE: &str = "MESA_LOADER_DRIVER_OVERRIDE";
/// The OpenGL driver of a process that has not connected to an X server.
pub const WINDOWLESS_GL_DRIVER: &str = "radeonsi";
