//! Sets of coordinate bits, and the bookkeeping that keeps an equation one-to-one.

use super::{COORDINATE_BITS, Equation};

/// The XOR of some coordinate bits: 16 flags each for x, y, slice and sample.
pub type Terms = u64;

pub const X: Terms = 1;
pub const Y: Terms = 1 << 16;
pub const Z: Terms = 1 << 32;
pub const S: Terms = 1 << 48;

pub const fn x(bit: u32) -> Terms {
    X << bit
}

pub const fn y(bit: u32) -> Terms {
    Y << bit
}

pub fn axis(name: char) -> Terms {
    match name {
        'x' => X,
        'y' => Y,
        _ => Z,
    }
}

/// The lowest `count` bits of an axis.
pub const fn lowest(axis: Terms, count: u32) -> Terms {
    ((1 << count) - 1) * axis
}

/// The bits of x and y, coarser and coarser.
pub fn morton() -> impl DoubleEndedIterator<Item = Terms> {
    (0..COORDINATE_BITS as u32).flat_map(|bit| [x(bit), y(bit)])
}

/// The coordinate bits of a block that no address bit accounts for yet.
pub struct Pool {
    /// The bits that vary inside the block.
    inside: Terms,
    /// A basis of the address bits so far, over GF(2). None contains the lowest term of an earlier one.
    taken: Vec<Terms>,
}

impl Pool {
    pub fn new(block: [u32; 3], samples: u32) -> Self {
        let inside = lowest(X, block[0]) | lowest(Y, block[1]) | lowest(Z, block[2]) | lowest(S, samples);
        Self { inside, taken: Vec::new() }
    }

    /// Accounts for an address bit. False if, inside the block, it follows from the earlier ones.
    pub fn take(&mut self, terms: Terms) -> bool {
        let reduce = |rest: Terms, &known: &Terms| {
            if rest >> known.trailing_zeros() & 1 != 0 { rest ^ known } else { rest }
        };
        let rest = self.taken.iter().fold(terms & self.inside, reduce);
        if rest != 0 {
            self.taken.push(rest);
        }
        rest != 0
    }

    /// Takes the lowest free bit of an axis, other than those `reserved`.
    pub fn take_next(&mut self, axis: Terms, reserved: Terms) -> Option<Terms> {
        (0..16).map(|bit| axis << bit).find(|&bit| bit & reserved == 0 && self.take(bit))
    }

    /// Takes a bit for each letter, where the axis has one left.
    pub fn take_axes(&mut self, axes: impl IntoIterator<Item = char>, reserved: Terms) -> Vec<Terms> {
        axes.into_iter().filter_map(|name| self.take_next(axis(name), reserved)).collect()
    }
}

impl Equation {
    /// The equation whose address bits, from bit 0 up, are `rows`.
    pub(super) fn from_rows(rows: &[Terms], block: [u32; 3]) -> Self {
        let flip = |term: usize| rows.iter().rev().fold(0, |flip, row| flip << 1 | (row >> term & 1) as u16);
        let flips = std::array::from_fn(|axis| std::array::from_fn(|bit| flip(axis * 16 + bit)));
        Self { flips, block, bits: rows.len() as u32 }
    }
}
