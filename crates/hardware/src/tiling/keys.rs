//! The place of a tile's key inside a block of compression metadata.
//!
//! A key lives in the same pipe as its pixels, so bits 8 to 11 of its byte address repeat theirs. The other
//! bits count tiles.

use super::bits::{Pool, Terms, X, Y, lowest, morton, x, y};
use super::pixels::{PIPE_ONLY, screen_pipes};
use super::{Element, Equation, Mixing, Order, Swizzle};

/// A kind of compression metadata: one key for each small tile of a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metadata {
    /// A byte for each 256 bytes of colour.
    Dcc {
        /// Whether keys lie in the pipe of their pixels. The display engine needs them not to.
        pipe_aligned: bool,
    },
    /// Four bits for each 8x8 pixels of colour.
    Cmask,
    /// A dword for each 8x8 pixels of depth and stencil.
    Htile,
    /// For each pixel of colour, the fragment that each of its samples shows. It is tiled like a surface.
    Fmask {
        /// Its SW_MODE.
        mode: u8,
        /// The samples of a pixel, each with room for a fragment of its own.
        samples: u8,
    },
}

impl Metadata {
    /// Log2 of the size of a key in bits.
    pub const fn key_bits(self) -> u32 {
        match self {
            Self::Cmask => 2,
            Self::Dcc { .. } | Self::Fmask { samples: ..8, .. } => 3,
            Self::Htile | Self::Fmask { .. } => 5,
        }
    }

    /// Log2 of the width and height of the pixels that a key stands for.
    pub(crate) fn tile(self, element: Element) -> [u32; 2] {
        match self {
            Self::Dcc { .. } => [(9 - element.bytes) / 2, (8 - element.bytes) / 2],
            Self::Cmask | Self::Htile => [3, 3],
            Self::Fmask { .. } => [0, 0],
        }
    }

    /// An equation that counts keys, not bytes.
    ///
    /// DCC has keys for the first two fragments of a multisampled surface. The equation finds the first's.
    pub(crate) fn equation(self, element: Element) -> Equation {
        let aligned = self != Self::Dcc { pipe_aligned: false };
        let size = if self == Self::Htile { 15 } else { 12 } + u32::from(aligned && element.rb_plus());
        let bits = size + 3 - self.key_bits();
        let fragments = if matches!(self, Self::Dcc { .. }) { element.samples.min(1) } else { 0 };
        let tile = self.tile(element);
        let pixels = bits - fragments + tile[0] + tile[1];
        let block = [pixels.div_ceil(2), pixels / 2, 0];

        let mut rows = vec![0; bits as usize];
        let mut pool = Pool::new(block, 0);
        let mut inside_tile = lowest(X, tile[0]) | lowest(Y, tile[1]);
        if aligned {
            for (bit, terms) in self.pipes(element, size) {
                rows[bit + 3 - self.key_bits() as usize] = terms;
                pool.take(terms);
            }
            if inside_tile & y(3) != 0 && !element.rb_plus() {
                // Here y3 picks a pipe, and y4 takes its place in the micro block.
                inside_tile ^= y(3) | y(4);
            }
        }
        let mut reserved = inside_tile;
        if aligned {
            reserved |= PIPE_ONLY | x(4) | if element.rb_plus() { y(4) } else { 0 };
        }
        for bit in morton().filter(|bit| bit & inside_tile != 0) {
            pool.take(bit);
        }
        let mut counting: Vec<Terms> =
            morton().filter(|&bit| bit & reserved == 0 && pool.take(bit)).collect();
        self.adjust(element, &mut counting);
        let open = rows.iter_mut().filter(|row| **row == 0).skip(fragments as usize);
        open.zip(counting).for_each(|(row, term)| *row = term);
        Equation::from_rows(&rows, block)
    }

    /// The pipe terms of the pixels, by bit of the key's byte address.
    fn pipes(self, element: Element, size: u32) -> impl Iterator<Item = (usize, Terms)> {
        let (order, bytes) =
            if matches!(self, Self::Dcc { .. }) { (Order::Render, element.bytes) } else { (Order::Depth, 0) };
        let element = Element { bytes, samples: 0, ..element };
        let pipes = screen_pipes(element.rb_plus());
        let mut rows = [0; 16];
        pipes.iter().for_each(|&(bit, terms)| rows[bit] = terms);
        let open_pipes: &[usize] = if bytes == 4 { &[15] } else { &[] };
        Swizzle { size: 16, order, mixing: Mixing::All }.mix_slices(element, open_pipes, &mut rows);
        // The packer bit is the block's highest, and takes no slice.
        pipes
            .iter()
            .map(move |&(bit, terms)| if bit == 15 { (size as usize - 1, terms) } else { (bit, rows[bit]) })
    }

    /// DCC counts micro blocks, so it follows the pixels where a pipe bit reaches into one.
    fn adjust(self, element: Element, counting: &mut Vec<Terms>) {
        match (self, element.rb_plus(), element.bytes) {
            (Self::Dcc { pipe_aligned: false }, false, 0) => {
                counting.splice(..2, [x(3) | y(3), x(4) | y(4)]);
            }
            (Self::Dcc { pipe_aligned: false }, false, 1) => counting[0] |= x(3),
            (Self::Dcc { pipe_aligned: true }, true, 4) => counting[1..7].rotate_left(1),
            _ => {}
        }
    }
}
