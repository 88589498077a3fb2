//! The steps that scenes and captures are both made of.

use puck_command_processor::{CommandBuffer, Queue};
use puck_hardware::GuestAddress;
use serde::Deserialize;

use crate::Tolerance;

/// The most bytes that one step carries: an 8K frame fits.
pub const MAX_STEP_BYTES: u64 = 128 << 20;
/// The largest single mapping: twice the memory of any guest.
pub const MAX_MAPPING_BYTES: u64 = 32 << 30;
/// The longest side of a frame, which is the longest that a colour target can have.
const MAX_FRAME_SIDE: u32 = 16384;

/// One thing that the frontend did to the GPU, or a result that it saw.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Maps zeroed memory.
    Map(Range),
    /// Removes a mapping.
    Unmap(Range),
    /// A CPU write.
    Write {
        /// Where the first byte goes.
        address: GuestAddress,
        /// What is written.
        bytes: Vec<u8>,
    },
    /// Queues a command buffer.
    Submit(Queue, CommandBuffer),
    /// Shows a frame, which may come with the RGBA pixels that it should have.
    Present(Scanout, Option<Expected>),
    /// Compares memory with the bytes that it should hold.
    Expect(GuestAddress, Expected),
    /// Gives a queue the state that earlier command buffers left, as (key, value) pairs.
    State(Queue, Vec<(u32, u32)>),
    /// Lets the GPU write a range, or not.
    Protect {
        /// The pages.
        range: Range,
        /// Whether its writes take effect.
        writable: bool,
    },
    /// Maps memory a second time.
    Alias {
        /// Where it appears.
        range: Range,
        /// Where it is already.
        source: GuestAddress,
    },
    /// Makes queues stop at the packets of an opcode until a [`Step::Replace`], or ends that.
    Hook {
        /// The opcode.
        opcode: u8,
        /// Whether they stop from now on.
        hooked: bool,
    },
    /// Lets a queue go on, with these commands in place of the packet that it stopped at.
    Replace(Queue, CommandBuffer),
    /// Resets a queue's state, behind the command buffers that it has been given.
    Reset(Queue),
}

/// A range of guest addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    /// The first byte.
    pub address: GuestAddress,
    /// The length in bytes.
    pub size: u64,
}

/// A surface that the display shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scanout {
    /// The surface's first byte.
    pub address: GuestAddress,
    /// The width in pixels.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
    /// The order of a pixel's bytes.
    pub format: PixelFormat,
    /// The hardware's swizzle mode number; 0 is linear.
    pub swizzle: u8,
    /// Pixels from one row of a linear surface to the next; `None` when rows are `width` apart.
    pub pitch: Option<u32>,
}

/// The order of a displayed pixel's four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PixelFormat {
    /// Red first.
    Rgba8,
    /// Blue first.
    Bgra8,
}

/// Bytes that a replay should produce, and how closely.
#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    /// The reference.
    pub bytes: Vec<u8>,
    /// How far the replay may stray from it.
    pub tolerance: Tolerance,
}

/// Why a step makes no sense, whatever the GPU's state.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum StepError {
    #[error("the size {size:#x} is over the limit of {} MiB for {what}", limit >> 20)]
    TooLarge { what: &'static str, size: u64, limit: u64 },
    #[error("{size:#x} bytes at {address} run past the end of the 48-bit address space")]
    PastAddressSpace { address: GuestAddress, size: u64 },
    #[error("a frame of {width}x{height} pixels is not possible: each side is 1 to {MAX_FRAME_SIDE}")]
    FrameSize { width: u32, height: u32 },
    #[error("the pitch {pitch} must be at least the width {width}, and only a linear frame has one")]
    Pitch { pitch: u32, width: u32 },
    #[error("swizzle mode {0} does not exist: modes are 0 to 31")]
    Swizzle(u8),
    #[error("the expected frame has {found} bytes where the frame has {needed}")]
    FrameBytes { found: u64, needed: u64 },
    #[error("nothing is expected: the reference is empty")]
    EmptyExpectation,
    #[error("{size} bytes are not a whole number of {element}-byte elements")]
    PartialElement { size: u64, element: usize },
    #[error("the tolerance {0} is not a number from 0 up")]
    Tolerance(f64),
    #[error("outliers is a share from 0 to 1, not {0}")]
    Outliers(f64),
}

pub(crate) fn check_limit(what: &'static str, size: u64, limit: u64) -> Result<(), StepError> {
    if size > limit { Err(StepError::TooLarge { what, size, limit }) } else { Ok(()) }
}

impl Range {
    fn check(self, what: &'static str, limit: u64) -> Result<(), StepError> {
        let Self { address, size } = self;
        check_limit(what, size, limit)?;
        if size > GuestAddress::LIMIT - address.get() {
            return Err(StepError::PastAddressSpace { address, size });
        }
        Ok(())
    }
}

impl Scanout {
    /// The size of the frame as tightly packed pixels.
    pub fn frame_bytes(&self) -> u64 {
        (u64::from(self.width) * u64::from(self.height)).saturating_mul(4)
    }

    /// Checks that a display could show this surface.
    pub fn check(&self) -> Result<(), StepError> {
        let Self { width, height, swizzle, .. } = *self;
        if ![width, height].iter().all(|side| (1..=MAX_FRAME_SIDE).contains(side)) {
            return Err(StepError::FrameSize { width, height });
        }
        if swizzle > 31 {
            return Err(StepError::Swizzle(swizzle));
        }
        let pitch = self.pitch.unwrap_or(width);
        if pitch < width || (self.pitch.is_some() && swizzle != 0) {
            return Err(StepError::Pitch { pitch, width });
        }
        let size = u64::from(pitch) * u64::from(height) * 4;
        Range { address: self.address, size }.check("a frame", MAX_STEP_BYTES)
    }
}

impl Step {
    /// The bytes that the step carries.
    pub(crate) fn data(&self) -> Option<&[u8]> {
        match self {
            Self::Write { bytes, .. } => Some(bytes),
            Self::Present(_, Some(expected)) | Self::Expect(_, expected) => Some(&expected.bytes),
            _ => None,
        }
    }

    pub(crate) fn data_mut(&mut self) -> Option<&mut Vec<u8>> {
        match self {
            Self::Write { bytes, .. } => Some(bytes),
            Self::Present(_, Some(expected)) | Self::Expect(_, expected) => Some(&mut expected.bytes),
            _ => None,
        }
    }

    /// Checks the step as it will be with `size` bytes of data, so that they need not be read first.
    pub(crate) fn check(&self, size: u64) -> Result<(), StepError> {
        match self {
            Self::Map(range) | Self::Alias { range, .. } => range.check("a mapping", MAX_MAPPING_BYTES),
            Self::Unmap(range) | Self::Protect { range, .. } => range.check("a range", GuestAddress::LIMIT),
            &Self::Write { address, .. } => Range { address, size }.check("a write", MAX_MAPPING_BYTES),
            Self::Submit(..) | Self::State(..) | Self::Hook { .. } | Self::Replace(..) | Self::Reset(_) => {
                Ok(())
            }
            Self::Present(scanout, None) => scanout.check(),
            Self::Present(scanout, Some(expected)) => {
                scanout.check()?;
                if size != scanout.frame_bytes() {
                    return Err(StepError::FrameBytes { found: size, needed: scanout.frame_bytes() });
                }
                expected.tolerance.check(size)
            }
            Self::Expect(address, expected) => {
                Range { address: *address, size }.check("an expectation", MAX_STEP_BYTES)?;
                expected.tolerance.check(size)
            }
        }
    }
}
