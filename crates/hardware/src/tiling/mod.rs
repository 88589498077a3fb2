//! Swizzle modes, and the equations that place an element inside a block.
//!
//! Every address bit of a block is the XOR of some coordinate bits. Coordinates are written `x3`, `y4`, `z0`
//! and `s1` here: bit 3 of the column, bit 4 of the row, bit 0 of the slice, bit 1 of the sample.

mod bits;
mod keys;
mod pixels;
#[cfg(test)]
mod tests;

pub use keys::Metadata;

use crate::{Generation, Guest};

/// The order of elements inside the smallest block, of 256 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Depth,
    Standard,
    Display,
    Render,
}

/// Which coordinate bits are mixed into the address bits that pick a memory pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mixing {
    None,
    /// Those inside the block, so that blocks can be mapped one by one.
    Inside,
    All,
}

/// A tiled swizzle mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Swizzle {
    /// Log2 of the block's size in bytes.
    pub size: u32,
    pub order: Order,
    pub mixing: Mixing,
}

impl Swizzle {
    /// The mode with this SW_MODE, if GFX10 has it for such a surface.
    pub fn new(mode: u32, volume: bool, multisampled: bool) -> Option<Self> {
        let order = [Order::Depth, Order::Standard, Order::Display, Order::Render][mode as usize % 4];
        let (size, mixing) = match mode {
            1 | 2 => (8, Mixing::None),
            5 | 6 => (12, Mixing::None),
            9 | 10 => (16, Mixing::None),
            17 | 18 => (16, Mixing::Inside),
            21 | 22 => (12, Mixing::All),
            24..=27 => (16, Mixing::All),
            _ => return None,
        };
        let swizzle = Self { size, order, mixing };
        let exists = match (volume, multisampled) {
            (false, false) => true,
            (false, true) => swizzle.is_for_targets(),
            (true, false) => size > 8 && (order != Order::Display || mode == 26),
            (true, true) => false,
        };
        exists.then_some(swizzle)
    }

    /// Whether the pipes follow screen position, as the render back ends need. Such blocks are one slice deep.
    pub fn is_for_targets(self) -> bool {
        matches!(self.order, Order::Depth | Order::Render)
    }
}

/// What an equation depends on, besides the swizzle mode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Element {
    pub guest: Guest,
    /// Log2 of its size in bytes.
    pub bytes: u32,
    /// Log2 of the number of samples.
    pub samples: u32,
    pub volume: bool,
}

impl Element {
    /// Every guest has 16 pipes. GFX10.3 (RB+) also spreads the screen over its packers.
    fn rb_plus(&self) -> bool {
        self.guest.profile().generation == Generation::Gfx10_3
    }
}

/// How many bits of each coordinate an equation can depend on.
pub const COORDINATE_BITS: usize = 12;

/// Maps coordinates to a place inside their block. It is linear: the place of `a ^ b` is the XOR of theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Equation {
    /// For each bit of x, y, slice and sample, the address bits that it flips.
    pub flips: [[u16; COORDINATE_BITS]; 4],
    /// Log2 of the block's width, height and depth in elements.
    pub block: [u32; 3],
    /// How many address bits there are.
    pub bits: u32,
}

impl Equation {
    /// The place of the element at x, y, slice and sample.
    pub fn place(&self, at: [u32; 4]) -> u32 {
        let flips = self.flips.iter().zip(at).flat_map(|(flips, coordinate)| {
            flips.iter().enumerate().filter(move |(bit, _)| coordinate >> bit & 1 != 0).map(|(_, &flip)| flip)
        });
        flips.fold(0, |place, flip| place ^ u32::from(flip))
    }
}
