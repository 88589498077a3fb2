//! Writing back an image whose bytes something else may write meanwhile.
//!
//! An image is written back whole, which would undo those other writes. So its bytes are kept as they were
//! before it was drawn to, and only the ones that differ from that go to guest memory.

use std::ops::Range;

use crate::{Buffer, Context, Helper, Location, Result, Span};

static MERGE: Helper = Helper { spirv: spirv!("merge.comp") };

/// The bytes that one workgroup of the helper takes, and the most workgroups in a row.
const GROUP_BYTES: u64 = 256 * 4;
const ROW_GROUPS: u64 = 1 << 12;

/// The bytes of a region of an image at one time, laid out as in guest memory. The gaps are zero.
/// The GPU must be done with it when it is dropped.
pub struct Baseline {
    bytes: Buffer,
    range: Range<u64>,
    time: u64,
}

impl Baseline {
    /// Keeps what `store` puts at the place that it is given for `range`.
    pub fn new(
        ctx: &mut Context,
        range: Range<u64>,
        store: impl FnOnce(&mut Context, Span) -> Result<()>,
    ) -> Result<Self> {
        let bytes =
            Buffer::new(&ctx.device, (range.end - range.start).next_multiple_of(4), Location::Device)?;
        match ctx.recorder.fill(bytes.span(), bytes.size, 0).and_then(|()| store(ctx, bytes.span())) {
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

    /// Writes to guest memory the bytes that `store` now gives other values.
    pub fn merge(
        &self,
        ctx: &mut Context,
        store: impl FnOnce(&mut Context, Span) -> Result<()>,
    ) -> Result<()> {
        let (before, size, range) = (self.bytes.span(), self.bytes.size, self.range.clone());
        let after = ctx.scratch(size)?;
        ctx.recorder.fill(after, size, 0)?;
        store(ctx, after)?;
        let push =
            [before.address, after.address, ctx.writable(range.start..range.start + size)?.address, size];
        let groups = size.div_ceil(GROUP_BYTES);
        let grid = [groups.min(ROW_GROUPS) as u32, groups.div_ceil(ROW_GROUPS) as u32, 1];
        ctx.run(&MERGE, &[], bytemuck::bytes_of(&push), grid)
    }
}
