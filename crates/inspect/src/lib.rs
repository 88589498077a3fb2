//! Looks inside the frames of a scene or a capture, and compares them.
//!
//! An [`Inspection`] replays an input one draw at a time, and yields a [`Frame`] of plain data for each
//! presented frame. All else works on frames and needs no GPU: [`text`], [`json`], the [`page`], the
//! [`trace`] file and [`diff`].

mod decode;
pub mod diff;
mod escape;
mod frame;
pub mod json;
pub mod listing;
pub mod page;
mod pixels;
mod record;
mod store;
mod texel;
pub mod text;
pub mod trace;

use std::ops::RangeInclusive;

pub use escape::Escaped;
pub use frame::Frame;
pub use record::{Inspection, Settings};

/// What a listing has besides its draws and what changed at each.
#[derive(Clone, Debug)]
pub struct Selection {
    /// The draws to list.
    pub draws: RangeInclusive<usize>,
    /// Whether the packets before each are listed.
    pub packets: bool,
    /// Whether each comes with its resources, its decoded state and all its registers.
    pub state: bool,
}

/// Stored pixels or text do not decode, which only a damaged trace file can cause.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the trace is damaged: {0}")]
pub struct Damaged(&'static str);
