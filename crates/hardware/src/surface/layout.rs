//! Mip chains, slices and blocks.
//!
//! Memory holds one slab after another. A slab is as many slices as a block is deep, with the whole mip chain
//! of those slices, smallest level first. The smallest levels share one block, the mip tail.

use std::ops::Range;

use super::{Keys, LINEAR, Surface, SurfaceError};
use crate::tiling::{Element, Equation, Metadata, Mixing, Order, Swizzle};
use crate::{Guest, GuestAddress};

const MAX_EXTENT: u32 = 16384;
const MAX_LEVELS: u32 = 16;

/// One mip level inside a slab.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    /// Bytes from the start of the slab.
    pub offset: u64,
    /// The size in bytes of the blocks that hold it.
    pub size: u64,
    /// Blocks in a row; for a linear surface, elements.
    pub pitch: u32,
    /// The position of its first element in the mip tail.
    pub origin: [u32; 2],
}

/// Where the elements of a surface are, or the keys of its metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The place inside a block; `None` for a linear surface.
    pub equation: Option<Equation>,
    /// The address of the first slab.
    pub base: u64,
    /// XORed into every byte offset inside a block.
    pub xor: u32,
    /// Bytes from one slab to the next.
    pub stride: u64,
    /// The mip levels, largest first.
    pub levels: Vec<Level>,
    first_in_tail: u32,
    element_bytes: u32,
}

/// The layout of a surface's compression metadata.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetadataLayout {
    /// Its equation counts keys rather than bytes.
    pub keys: Layout,
    /// Log2 of the width and height of the pixels that a key stands for.
    pub tile: [u32; 2],
}

impl Surface {
    /// Lays the surface out as `guest` does.
    pub fn layout(&self, guest: Guest) -> Result<Layout, SurfaceError> {
        let sized = [self.width, self.height, self.slices].iter().all(|size| (1..=MAX_EXTENT).contains(size))
            && (1..=MAX_LEVELS).contains(&self.levels)
            && [1, 2, 4, 8].contains(&self.samples)
            && (self.samples == 1 || self.levels == 1);
        if !sized {
            return Err(SurfaceError::Size(*self));
        }
        let layout = match self.mode {
            LINEAR if self.samples == 1 && (1..=16).contains(&self.element_bytes) => self.linear()?,
            _ => self.tiled(guest)?,
        };
        layout.checked(self.slices)
    }

    /// Lays out the surface's metadata. The levels after the first of the mip tail have none.
    pub fn metadata(&self, guest: Guest, keys: Keys) -> Result<MetadataLayout, SurfaceError> {
        if let Metadata::Fmask { mode, .. } = keys.kind {
            return self.fmask(guest, keys, mode.into());
        }
        let pixels = self.layout(guest)?;
        let for_targets = self.swizzle(guest).ok().filter(|(swizzle, _)| swizzle.is_for_targets());
        let (_, element) = for_targets.ok_or(SurfaceError::Metadata(self.mode))?;
        let equation = keys.kind.equation(element);
        let block_bytes = 1 << (equation.bits + keys.kind.key_bits() - 3);
        let mut layout = self.chain(equation, block_bytes, pixels.first_in_tail);
        layout.levels.iter_mut().zip(&pixels.levels).for_each(|(level, pixels)| level.origin = pixels.origin);
        layout.levels.truncate(pixels.first_in_tail as usize + 1);
        layout.split_address(keys.address, block_bytes);
        Ok(MetadataLayout { keys: layout.checked(self.slices)?, tile: keys.kind.tile(element) })
    }

    fn fmask(&self, guest: Guest, keys: Keys, mode: u32) -> Result<MetadataLayout, SurfaceError> {
        let shift = keys.kind.key_bits() - 3;
        let surface = Self { address: keys.address, mode, element_bytes: 1 << shift, samples: 1, ..*self };
        let mut layout = surface.layout(guest)?;
        let equation = layout.equation.as_mut().ok_or(SurfaceError::Metadata(mode))?;
        equation.flips.as_flattened_mut().iter_mut().for_each(|flip| *flip >>= shift);
        equation.bits -= shift;
        Ok(MetadataLayout { keys: layout, tile: [0, 0] })
    }

    /// The room that a level takes. Unlike the size that shaders see, it is rounded up.
    fn padded(&self, level: u32) -> [u32; 2] {
        [self.width, self.height].map(|size| size.div_ceil(1 << level))
    }

    fn linear(&self) -> Result<Layout, SurfaceError> {
        // Rows are whole multiples of 256 bytes.
        let alignment = 256 >> self.element_bytes.trailing_zeros();
        let mut levels = Vec::new();
        for level in 0..self.levels {
            let [width, height] = self.padded(level);
            let pitch = self.pitch.filter(|_| level == 0).unwrap_or(width.next_multiple_of(alignment));
            if pitch < width {
                return Err(SurfaceError::Pitch { pitch, width });
            }
            let size = u64::from(pitch) * u64::from(height) * u64::from(self.element_bytes);
            levels.push(Level { size, pitch, ..Level::default() });
        }
        Ok(self.stack(None, levels, self.levels))
    }

    fn swizzle(&self, guest: Guest) -> Result<(Swizzle, Element), SurfaceError> {
        let swizzle = Swizzle::new(self.mode, self.volume, self.samples > 1)
            .filter(|_| [1, 2, 4, 8, 16].contains(&self.element_bytes))
            .ok_or(SurfaceError::Mode(*self))?;
        let (bytes, samples) = (self.element_bytes.ilog2(), self.samples.ilog2());
        Ok((swizzle, Element { guest, bytes, samples, volume: self.volume }))
    }

    fn tiled(&self, guest: Guest) -> Result<Layout, SurfaceError> {
        let (swizzle, element) = self.swizzle(guest)?;
        let equation = swizzle.equation(element);
        let tail = Tail::new(swizzle, element);
        let fits = |level: &u32| {
            let [width, height] = self.padded(*level);
            width <= tail.extent[0]
                && height <= tail.extent[1]
                && self.levels - level <= tail.origins.len() as u32
        };
        let first_in_tail = (0..self.levels).find(fits).filter(|_| self.levels > 1).unwrap_or(self.levels);
        let mut layout = self.chain(equation, 1 << swizzle.size, first_in_tail);
        for (level, origin) in layout.levels[first_in_tail as usize..].iter_mut().zip(tail.origins) {
            level.origin = origin;
        }
        if swizzle.mixing != Mixing::None {
            layout.split_address(self.address, 1 << swizzle.size);
        }
        Ok(layout)
    }

    fn chain(&self, equation: Equation, block_bytes: u64, first_in_tail: u32) -> Layout {
        let level = |level| {
            let size = self.padded(level);
            let [pitch, rows] = [0, 1].map(|axis| size[axis].div_ceil(1 << equation.block[axis]));
            Level { size: u64::from(pitch * rows) * block_bytes, pitch, ..Level::default() }
        };
        self.stack(Some(equation), (0..self.levels).map(level).collect(), first_in_tail)
    }

    fn stack(&self, equation: Option<Equation>, mut levels: Vec<Level>, first_in_tail: u32) -> Layout {
        let (own, tail) = levels.split_at_mut(first_in_tail as usize);
        let mut stride = tail.first().map_or(0, |level| level.size);
        for level in own.iter_mut().rev() {
            level.offset = stride;
            stride += level.size;
        }
        let (base, element_bytes) = (self.address.get(), self.element_bytes);
        Layout { equation, base, xor: 0, stride, levels, first_in_tail, element_bytes }
    }
}

/// The block that the smallest levels share.
struct Tail {
    /// The largest level that it takes.
    extent: [u32; 2],
    /// The position of each level in it.
    origins: Vec<[u32; 2]>,
}

impl Tail {
    fn new(swizzle: Swizzle, element: Element) -> Self {
        let block = swizzle.block(element, swizzle.size);
        let micro = swizzle.block(element, 8);
        // Seen from the front, the block is a grid of micro blocks, numbered with y and x alternating.
        let cell_bits = block[0] - micro[0] + block[1] - micro[1];
        let origin = |cell: u32| {
            let every_other =
                |first: u32| (0..4u32).map(|bit| (cell >> (first + 2 * bit) & 1) << bit).sum::<u32>();
            [every_other(1) << micro[0], every_other(0) << micro[1]]
        };
        // Each level takes the upper half of what is left, until the last ones take a cell each.
        let halves = (3..cell_bits).rev().map(|bit| 1 << bit);
        let singles = (0..(cell_bits * 2).saturating_sub(1).min(7)).rev();
        let mut extent = [block[0], block[1]];
        extent[cell_bits as usize % 2] -= 1;
        if swizzle.order == Order::Depth && element.bytes < 2 && element.guest != Guest::Navi10 {
            // Depth and stencil share their HTILE, so small elements enter the tail when 32-bit ones would.
            extent = [6, 7];
        }
        Self { extent: extent.map(|bits| 1 << bits), origins: halves.chain(singles).map(origin).collect() }
    }
}

impl Layout {
    fn split_address(&mut self, address: GuestAddress, block_bytes: u64) {
        self.xor = (address.get() % block_bytes) as u32;
        self.base = address.get() - u64::from(self.xor);
    }

    fn checked(self, slices: u32) -> Result<Self, SurfaceError> {
        match self.whole(slices).end <= 1 << 48 {
            true => Ok(self),
            false => Err(SurfaceError::End(GuestAddress::new(self.base))),
        }
    }

    /// Log2 of the slices in a slab.
    pub fn slab_depth(&self) -> u32 {
        self.equation.map_or(0, |equation| equation.block[2])
    }

    /// The addresses of every level of the first `slices` slices.
    pub fn whole(&self, slices: u32) -> Range<u64> {
        self.base..self.base + u64::from(slices.div_ceil(1 << self.slab_depth())) * self.stride
    }

    /// The addresses from the first to the last block of a level's `slices`, which must not be empty.
    pub fn range(&self, level: u32, slices: Range<u32>) -> Range<u64> {
        let level = &self.levels[level as usize];
        let slab =
            |slice: u32| self.base + u64::from(slice >> self.slab_depth()) * self.stride + level.offset;
        slab(slices.start)..slab(slices.end - 1) + level.size
    }

    /// The address of the element at x, y, slice and sample.
    pub fn address(&self, level: u32, [x, y, slice, sample]: [u32; 4]) -> u64 {
        let start = self.range(level, slice..slice + 1).start;
        let Level { pitch, origin, .. } = self.levels[level as usize];
        let Some(equation) = &self.equation else {
            return start + (u64::from(y) * u64::from(pitch) + u64::from(x)) * u64::from(self.element_bytes);
        };
        let (x, y) = (x + origin[0], y + origin[1]);
        let block = u64::from((y >> equation.block[1]) * pitch + (x >> equation.block[0]));
        start + (block << equation.bits) + u64::from(equation.place([x, y, slice, sample]) ^ self.xor)
    }

    /// Fills `rows`, tightly packed, from the first slice of level 0. `bytes` holds the guest's `self.range(0, 0..1)`.
    pub fn detile(&self, bytes: &[u8], width: u32, rows: &mut [u8]) {
        let first = self.range(0, 0..1).start;
        let offset = |x, y| (self.address(0, [x, y, 0, 0]) - first) as usize;
        // Block numbers add; places inside a block combine by XOR, which would count the first's twice.
        let inside = self.equation.map_or(0, |equation| (1 << equation.bits) - 1);
        let columns: Vec<usize> = (0..width).map(|x| offset(x, 0) ^ offset(0, 0) & inside).collect();
        let size = self.element_bytes as usize;
        for (y, elements) in (0..).zip(rows.chunks_exact_mut(width as usize * size)) {
            let row = offset(0, y);
            for (column, element) in columns.iter().zip(elements.chunks_exact_mut(size)) {
                let at = (row ^ column & inside) + (column & !inside);
                element.copy_from_slice(&bytes[at..at + size]);
            }
        }
    }
}
