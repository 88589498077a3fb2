//! Where each element of a surface lies in guest memory.

mod layout;
#[cfg(test)]
mod reference;
mod source;
#[cfg(test)]
mod tests;

pub use layout::{Layout, Level, MetadataLayout};
pub use source::{ColorTarget, DepthTarget, Keys, View};

use crate::GuestAddress;

/// The SW_MODE of a surface whose rows follow each other.
pub const LINEAR: u32 = 0;

/// Everything that the placement of a surface's elements depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Surface {
    /// The base address. In the XOR modes, its bits below the block size are the pipe and bank XOR.
    pub address: GuestAddress,
    /// The SW_MODE.
    pub mode: u32,
    /// The size of an element: a texel, or a block of compressed texels.
    pub element_bytes: u32,
    /// The width of level 0 in elements.
    pub width: u32,
    /// The height of level 0 in elements.
    pub height: u32,
    /// The number of layers, or the depth of level 0 of a volume.
    pub slices: u32,
    /// Whether the slices are a third dimension rather than layers.
    pub volume: bool,
    /// The number of mip levels.
    pub levels: u32,
    /// The number of samples stored for a pixel.
    pub samples: u32,
    /// For a linear surface, the row pitch of level 0 in elements if it is not the usual one.
    pub pitch: Option<u32>,
}

impl Surface {
    /// A surface of one layer, one level and one sample.
    pub const fn plane(
        address: GuestAddress,
        mode: u32,
        element_bytes: u32,
        width: u32,
        height: u32,
    ) -> Self {
        Self {
            address,
            mode,
            element_bytes,
            width,
            height,
            slices: 1,
            volume: false,
            levels: 1,
            samples: 1,
            pitch: None,
        }
    }
}

/// A description that no surface of the hardware has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say what the fields are")]
pub enum SurfaceError {
    #[error(
        "swizzle mode {} does not exist for a {} of {}-byte elements with {} samples",
        .0.mode, if .0.volume { "volume" } else { "surface" }, .0.element_bytes, .0.samples
    )]
    Mode(Surface),
    #[error(
        "no surface has {}x{}x{} elements, {} levels and {} samples",
        .0.width, .0.height, .0.slices, .0.levels, .0.samples
    )]
    Size(Surface),
    #[error("a row pitch of {pitch} is less than the width of {width}")]
    Pitch { pitch: u32, width: u32 },
    #[error("the surface at {0} reaches past the end of the address space")]
    End(GuestAddress),
    #[error("{what} format {code} does not exist")]
    Format { what: &'static str, code: u32 },
    #[error("swizzle mode {0} has no compression metadata")]
    Metadata(u32),
    #[error("reading depth or stencil at {read} and writing it at {written} is not supported")]
    Apart { read: GuestAddress, written: GuestAddress },
}
