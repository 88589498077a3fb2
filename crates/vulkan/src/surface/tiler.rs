//! Moving elements between the guest's blocks and plain rows, by the equation that the CPU uses too.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use puck_hardware::surface::Layout;
use puck_hardware::tiling::{COORDINATE_BITS, Equation};

use super::rows::{GROUP, Rows, narrow};
use crate::{Context, Helper, Result, Span};

static TILE: Helper = Helper { spirv: spirv!("tile.comp") };

/// An invocation moves `1 << CHUNK` bytes.
const CHUNK: u32 = 4;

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

    /// The flip of each bit of a byte's number within 16 bytes of a row.
    fn flips_along_row(&self, rows: &Rows) -> [u16; CHUNK as usize] {
        let element = rows.element_bytes.ilog2() as usize;
        std::array::from_fn(|bit| bit.checked_sub(element).map_or(1 << bit, |x| self.equation.flips[0][x]))
    }

    /// How many bytes follow each other in both blocks and rows.
    fn run(&self, rows: &Rows) -> u32 {
        1 << self
            .flips_along_row(rows)
            .iter()
            .enumerate()
            .take_while(|&(bit, &flip)| flip == 1 << bit)
            .count()
    }

    pub fn copy_to(&self, ctx: &mut Context, rows: &Rows) -> Result<()> {
        let mut placement = self.placement(rows, self.equation.bits)?;
        placement.extra = bytemuck::cast(self.flips_along_row(rows));
        let size = rows.size;
        let groups = [
            (rows.row_bytes >> CHUNK).div_ceil(GROUP),
            size.extent[1].div_ceil(GROUP),
            size.slices * size.samples,
        ];
        ctx.run(&TILE, &[0, self.run(rows)], bytemuck::bytes_of(&placement), groups)
    }

    pub fn copy_from(&self, ctx: &mut Context, rows: &Rows) -> Result<()> {
        // Each of the lowest address bits is one coordinate bit. Those of an element's bytes are none.
        let mut steps = [0u16; CHUNK as usize];
        let mut counts = [rows.size.extent[0], rows.size.extent[1], rows.size.slices, rows.size.samples];
        for (axis, flips) in self.equation.flips.iter().enumerate() {
            for (bit, &flip) in
                flips.iter().enumerate().rev().filter(|(_, flip)| (1..1 << CHUNK).contains(*flip))
            {
                steps[flip.ilog2() as usize] = 1 << (4 * axis + bit);
                counts[axis] = counts[axis].next_multiple_of(2 << bit) / 2;
            }
        }
        let mut placement = self.placement(rows, self.equation.bits)?;
        placement.extra = bytemuck::cast(steps);
        let groups = [counts[0].div_ceil(GROUP), counts[1].div_ceil(GROUP), counts[2] * counts[3]];
        ctx.run(&TILE, &[1, self.run(rows)], bytemuck::bytes_of(&placement), groups)
    }
}
