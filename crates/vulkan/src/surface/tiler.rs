//! Moving elements between the guest's blocks and plain rows, by the equation that the CPU uses too.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use puck_hardware::surface::Layout;
use puck_hardware::tiling::{COORDINATE_BITS, Equation};
use smallvec::SmallVec;

use super::rows::{Rows, narrow};
use crate::{Context, Helper, Result, Span};

static TILE: Helper = Helper { spirv: spirv!("tile.comp") };

/// An invocation writes `1 << CHUNK` bytes at a time.
const CHUNK: usize = 4;
/// A workgroup moves `1 << BOX` bytes.
const BOX: usize = 13;
/// The smallest block has `1 << MICRO` bytes. Each of its address bits stands for one coordinate bit.
const MICRO: usize = 8;

/// Some slices of one level. The first starts a slab.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub level: u32,
    pub slices: Range<u32>,
}

/// The push constants of `placement.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Placement {
    blocks: u64,
    rows: u64,
    pub extra: u64,
    flips: [[u16; COORDINATE_BITS]; 2],
    slice_flips: [u16; 8],
    sample_flips: [u16; 4],
    extent: [u16; 2],
    origin: [u16; 2],
    slices: [u16; 2],
    pitch: u32,
    stride: u32,
    shifts: u32,
    pipe_xor: u32,
    row_bytes: u32,
}

#[derive(Clone, Copy)]
enum Direction {
    ToRows,
    ToBlocks,
    ChangesToBlocks(Span),
}

/// A region of a surface that is made of blocks, where the device can reach it.
pub struct Blocks<'a> {
    pub layout: &'a Layout,
    pub equation: &'a Equation,
    pub region: &'a Region,
    pub span: Span,
}

impl Blocks<'_> {
    /// Describes the blocks, each of `1 << block_size` bytes, and the rows that go with them.
    pub fn placement(&self, rows: &Rows, block_size: u32) -> Result<Placement> {
        let Self { layout, equation, region, .. } = self;
        let level = layout.levels[region.level as usize];
        let [width, height, depth] = equation.block;
        let shifts =
            [width, height, depth, block_size, rows.element_bytes.ilog2(), rows.size.samples.ilog2()];
        let halves = |pair: [u32; 2]| pair.map(|half| half as u16);
        Ok(Placement {
            blocks: self.span.address,
            rows: rows.span.address,
            extra: 0,
            flips: [equation.flips[0], equation.flips[1]],
            slice_flips: std::array::from_fn(|bit| equation.flips[2][bit]),
            sample_flips: std::array::from_fn(|bit| equation.flips[3][bit]),
            extent: halves(rows.size.extent),
            origin: halves(level.origin),
            slices: halves([region.slices.start, rows.size.slices]),
            pitch: level.pitch,
            stride: narrow(layout.stride >> 8)?,
            shifts: shifts.iter().rev().fold(0, |packed, shift| packed << 5 | shift),
            pipe_xor: layout.xor,
            row_bytes: rows.row_bytes,
        })
    }

    /// Detiles the blocks into `rows`.
    pub fn copy_to(&self, ctx: &mut Context, rows: &Rows) -> Result<()> {
        self.copy(ctx, rows, Direction::ToRows)
    }

    /// Tiles `rows` into the blocks.
    pub fn copy_from(&self, ctx: &mut Context, rows: &Rows) -> Result<()> {
        self.copy(ctx, rows, Direction::ToBlocks)
    }

    /// Tiles those elements of `rows` that differ from the ones at `before`.
    pub fn copy_changes_from(&self, ctx: &mut Context, rows: &Rows, before: Span) -> Result<()> {
        self.copy(ctx, rows, Direction::ChangesToBlocks(before))
    }

    fn copy(&self, ctx: &mut Context, rows: &Rows, direction: Direction) -> Result<()> {
        let (size, element) = (rows.size, rows.element_bytes.ilog2());
        let mut placement = self.placement(rows, self.equation.bits)?;
        let to_blocks;
        (to_blocks, placement.extra) = match direction {
            Direction::ToRows => (0, 0),
            Direction::ToBlocks => (1, 0),
            Direction::ChangesToBlocks(before) => (2, before.address),
        };
        let in_rows = std::array::from_fn(|bit| Bit::new(0, bit));
        let in_blocks = micro_order(self.equation, element as usize);
        let walk = if to_blocks != 0 { Walk::new(in_blocks, in_rows) } else { Walk::new(in_rows, in_blocks) };
        let run = 1 << (0..CHUNK).take_while(|&bit| in_rows[bit] == in_blocks[bit]).count();
        let [a, b, c, d] = walk.words();
        let counts = [size.extent[0] << element, size.extent[1], size.slices, size.samples];
        let [x, y, z, samples] = std::array::from_fn(|axis| counts[axis].div_ceil(1 << walk.extent(axis)));
        let constants = [to_blocks, run, element, a, b, c, d];
        ctx.run(&TILE, &constants, bytemuck::bytes_of(&placement), [x, y, z * samples])
    }
}

/// A bit of x, y, slice or sample, as `tile.comp` names it. x counts bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bit(u8);

impl Bit {
    fn new(axis: usize, bit: usize) -> Self {
        Self((axis << 4 | bit) as u8)
    }

    fn axis(self) -> usize {
        usize::from(self.0 >> 4)
    }

    /// The bits of its axis from the lowest up to itself.
    fn with_lower(self) -> impl Iterator<Item = Self> {
        (self.0 & 0xf0..=self.0).map(Self)
    }
}

/// The coordinate bit of each address bit of a micro block of `1 << element` byte elements.
fn micro_order(equation: &Equation, element: usize) -> [Bit; MICRO] {
    let mut order = std::array::from_fn(|bit| Bit::new(0, bit));
    for (axis, flips) in equation.flips.iter().enumerate() {
        for (bit, flip) in flips.iter().enumerate().rev() {
            if let Some(slot) = order.get_mut(flip.trailing_zeros() as usize) {
                *slot = Bit::new(axis, if axis == 0 { bit + element } else { bit });
            }
        }
    }
    order
}

/// The order in which a workgroup goes through its box: the coordinate bit of each bit of a byte's number.
struct Walk(SmallVec<[Bit; BOX]>);

impl Walk {
    /// Neighbouring invocations fill whole cache lines of the side that is written, and between them they use
    /// all of each line that they read.
    fn new(written: [Bit; MICRO], read: [Bit; MICRO]) -> Self {
        let mut bits = SmallVec::from_slice(&written[..CHUNK]);
        let lines = (6..=MICRO).flat_map(|count| written[..count].iter().chain(&read[..count])).copied();
        for bit in lines.chain([Bit::new(1, BOX)]).flat_map(Bit::with_lower) {
            if bits.len() < BOX && !bits.contains(&bit) {
                bits.push(bit);
            }
        }
        Self(bits)
    }

    /// Log2 of the box's size along an axis.
    fn extent(&self, axis: usize) -> usize {
        self.0.iter().filter(|bit| bit.axis() == axis).count()
    }

    fn words(&self) -> [u32; 4] {
        let bytes = std::array::from_fn::<u8, 16, _>(|index| self.0.get(index).map_or(0, |bit| bit.0));
        bytemuck::cast(bytes)
    }
}
