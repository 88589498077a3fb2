//! Writing back an image whose bytes something else may write meanwhile.
//!
//! An image is written back whole, which would undo those other writes. So its bytes are kept as they were
//! before it was drawn to, and only the ones that differ from that go to guest memory.

use std::ops::Range;

use super::image::Image;
use super::passes::Passes;
use super::plane::Plane;
use super::rows::Rows;
use super::tiler::{Blocks, Region};
use crate::{Buffer, Context, Helper, Result, Span};

static MERGE: Helper = Helper { spirv: spirv!("merge.comp") };

/// The bytes that one workgroup of the helper takes, and the most workgroups in a row.
const GROUP_BYTES: u64 = 256 * 4;
const ROW_GROUPS: u64 = 1 << 12;

/// A region of an image at one time. A tiled one is in rows, and a linear one as in guest memory, with zeros
/// in the gaps. The GPU must be done with it when it is dropped.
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
        let range = plane.range(region);
        let mut size = (range.end - range.start).next_multiple_of(4);
        let rows = plane.layout.equation.map(|_| {
            Rows::packed(plane.size(image, region), plane.key.surface.element_bytes, |bytes| {
                size = bytes;
                Ok(Span::default())
            })
        });
        let (rows, bytes) = (rows.transpose()?, passes.staging.take(ctx, size)?);
        let kept = match rows {
            Some(rows) => {
                plane.read_image_into(ctx, passes, image, region, &Rows { span: bytes.span(), ..rows })
            }
            None => copy_linear(ctx, passes, (plane, image), region, (bytes.span(), size)),
        };
        match kept {
            Ok(()) => Ok(Self { bytes, range, time: ctx.epoch() }),
            Err(error) => {
                ctx.defer(bytes);
                Err(error)
            }
        }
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
        let (before, range) = (self.bytes.span(), self.range.clone());
        if let Some(equation) = &plane.layout.equation {
            let rows = plane.read_image(ctx, passes, image, region)?;
            let blocks = Blocks { layout: &plane.layout, equation, region, span: ctx.writable(range)? };
            return blocks.copy_changes_from(ctx, &rows, before);
        }
        let size = (range.end - range.start).next_multiple_of(4);
        let after = passes.staging.lend(ctx, size)?;
        copy_linear(ctx, passes, (plane, image), region, (after, size))?;
        let push =
            [before.address, after.address, ctx.writable(range.start..range.start + size)?.address, size];
        let groups = size.div_ceil(GROUP_BYTES);
        let grid = [groups.min(ROW_GROUPS) as u32, groups.div_ceil(ROW_GROUPS) as u32, 1];
        ctx.run(&MERGE, &[], bytemuck::bytes_of(&push), grid)
    }
}

fn copy_linear(
    ctx: &mut Context,
    passes: &mut Passes,
    (plane, image): (&Plane, &mut Image),
    region: &Region,
    (to, size): (Span, u64),
) -> Result<()> {
    ctx.recorder.fill(to, size, 0)?;
    plane.write_guest(ctx, passes, image, region, |_, _| Ok(to))
}
