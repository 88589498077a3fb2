//! The server half of the stand-in amdgpu device: what the kernel driver does, done on Puck.
//!
//! Requests from the preloaded library go in. Mappings and command buffers come out, through the same
//! `puck-gpu` calls that an emulator makes. Requests are untrusted: a bad one gets the kernel's error
//! number. This crate knows nothing of packets, of Vulkan, or of which driver is calling.
//!
//! Each open of the device is an address space. It gets a [`Gpu`] of its own at its first submission,
//! since separate processes choose the same addresses, and hands it on when it is closed.
#![cfg(target_os = "linux")]

mod buffer;
mod fence;
mod file;
mod handles;
mod info;
mod mappings;
mod pinned;
mod pool;
mod scheduler;
mod server;
mod sync;
mod wait;

use anyhow::{Error, Result};
use puck_gpu::{Gpu, Scanout};

pub use info::Chip;
pub use server::Server;

/// What the owner of a [`Server`] provides. Calls come from several threads.
pub trait Host: Send + Sync + 'static {
    /// Makes GPU number `index`. Number 0 is asked for at once, so that it is ready when work comes.
    fn create_gpu(&self, index: usize) -> Result<Gpu>;

    /// Whether GPUs are told which buffers no process has mapped, and so need not watch them.
    fn cooperates(&self) -> bool {
        true
    }

    /// A submission to GPU number `index` is done. The program learns of it after this returns.
    fn completed(&self, index: usize, gpu: &Gpu);

    /// The program has sent a frame to a window, and waits until this returns.
    fn presented(&self, gpu: &Gpu, frame: &Scanout) -> Result<()>;

    /// A GPU could not be made or cannot go on. Its address space refuses further work.
    fn failed(&self, error: Error);
}
