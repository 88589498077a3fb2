//! Writing back an image whose bytes something else may write meanwhile.
//!
//! An image is written back whole, which would undo those other writes. So its bytes are kept as they were
//! before it was drawn to, and only the ones that differ from that go to guest memory.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::image::Image;
use super::passes::Passes;
use super::plane::Plane;
use super::tiler::{Blocks, Region};
use crate::{Buffer, Context, Helper, Result};

static MERGE: Helper = Helper { spirv: spirv!("merge.comp") };

/// The dwords that one workgroup of the helper takes, and the most workgroups in a row.
const GROUP_DWORDS: u32 = 64;
const ROW_GROUPS: u32 = 1 << 10;

/// The push constants of `merge.comp`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Merge {
    before: u64,
    after: u64,
    target: u64,
    row_bytes: [u32; 2],
    plane_bytes: [u32; 2],
    used_bytes: u32,
    height: u32,
    element_bytes: u32,
    unused: u32,
}

/// A region of an image at one time, in rows. The GPU must be done with it when it is dropped.
pub struct Baseline {
    pub bytes: Buffer,
    range: Range<u64>,
    time: u64,
}

impl Baseline {
    /// Keeps a region as it is now.
    pub fn new(
        ctx: &mut Context,
        passes: &mut Passes,
        (plane, image): (&Plane, &mut Image),
        region: &Region,
    ) -> Result<Self> {
        let rows = plane.read_image(ctx, passes, image, region)?;
        let bytes = passes.staging.keep(rows.span).expect("the rows have just been lent");
        Ok(Self { bytes, range: plane.range(region), time: ctx.epoch() })
    }

    /// Whether later work must see a write by something else than the image.
    pub fn is_overtaken(&self, ctx: &Context) -> bool {
        ctx.memory.written_since(&self.range, self.time)
    }

    /// Writes to guest memory what has changed in the region since.
    pub fn merge(
        &self,
        ctx: &mut Context,
        passes: &mut Passes,
        (plane, image): (&Plane, &mut Image),
        region: &Region,
    ) -> Result<()> {
        let (before, rows) = (self.bytes.span(), plane.read_image(ctx, passes, image, region)?);
        let span = ctx.writable(self.range.clone())?;
        if let Some(equation) = &plane.layout.equation {
            return Blocks { layout: &plane.layout, equation, region, span }
                .copy_changes_from(ctx, &rows, before);
        }
        let (target, [width, height]) = (plane.linear_rows(region, rows.size, span)?, rows.size.extent);
        let merge = Merge {
            before: before.address,
            after: rows.span.address,
            target: span.address,
            row_bytes: [rows.row_bytes, target.row_bytes],
            plane_bytes: [rows.plane_bytes, target.plane_bytes],
            used_bytes: width * rows.element_bytes,
            height,
            element_bytes: rows.element_bytes,
            unused: 0,
        };
        let groups = (merge.used_bytes.div_ceil(4) * height).div_ceil(GROUP_DWORDS);
        let grid = [groups.min(ROW_GROUPS), groups.div_ceil(ROW_GROUPS), rows.size.slices];
        ctx.run(&MERGE, &[], bytemuck::bytes_of(&merge), grid)
    }
}
