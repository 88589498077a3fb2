//! Tiling on its own, timed beside the device's copy of as many bytes.

use std::time::Duration;

use puck_hardware::Guest;
use puck_hardware::surface::{Layout, Surface};

use super::rows::{Rows, Size};
use super::tiler::{Blocks, Region};
use crate::timer::Timer;
use crate::{Buffer, Context, Error, Helper, Location, Options, Result, Span};

static COPY: Helper = Helper { spirv: spirv!("copy.comp") };

/// A row of workgroups of `copy.comp` moves 1 MiB.
const COPY_GROUPS: u32 = 256;

/// One tiled level in device memory, which is detiled to rows and tiled again to a second copy.
pub struct TilingRig {
    // First, because dropping it waits for the GPU.
    ctx: Context,
    timer: Timer,
    surface: Surface,
    layout: Layout,
    source: Buffer,
    rows: Buffer,
    target: Buffer,
}

impl TilingRig {
    /// Opens the device that `options` names, and uploads `bytes` as the blocks of `surface`'s first level.
    pub fn new(guest: Guest, options: &Options, surface: Surface, bytes: &[u8]) -> Result<Self> {
        let layout = surface.layout(guest).map_err(Error::unsupported)?;
        let (range, size) = (layout.range(0, 0..surface.slices), bytes.len() as u64);
        if range.end - range.start != size || !(surface.width * surface.element_bytes).is_multiple_of(16) {
            return Err(Error::unsupported(format_args!("{size} bytes are not the blocks of {surface:?}")));
        }
        super::rows::narrow(size)?;
        let ctx = Context::new(guest, options)?;
        let buffer = || Buffer::new(&ctx.device, size, Location::Device);
        let (source, rows, target, timer) = (buffer()?, buffer()?, buffer()?, Timer::new(&ctx)?);
        let mut rig = Self { ctx, timer, surface, layout, source, rows, target };
        rig.ctx.recorder.write(rig.source.span(), bytes)?;
        Ok(rig)
    }

    /// The GPU times of a copy, of detiling and of tiling. The copy is the faster of Vulkan's own, which may run on
    /// a slow engine, and a shader's.
    pub fn time(&mut self) -> Result<[Duration; 3]> {
        let Surface { width, height, slices, samples, element_bytes, .. } = self.surface;
        let Self { ctx, timer, layout, source, target, .. } = self;
        let equation =
            layout.equation.as_ref().ok_or_else(|| Error::unsupported("tiling a linear surface"))?;
        let region = Region { level: 0, slices: 0..slices };
        let blocks = |span: Span| Blocks { layout, equation, region: &region, span };
        let (size, row_bytes) = (Size { extent: [width, height], slices, samples }, width * element_bytes);
        let rows =
            Rows { span: self.rows.span(), size, element_bytes, row_bytes, plane_bytes: row_bytes * height };
        let mut time = |step: &dyn Fn(&mut Context) -> Result<()>| {
            timer.start(ctx)?;
            step(ctx)?;
            timer.stop(ctx)?;
            ctx.drain()?;
            ctx.recorder.tidy();
            timer.elapsed(ctx)
        };
        let (push, groups) = (
            [source.span().address, rows.span.address, source.size],
            [COPY_GROUPS, source.size.div_ceil(1 << 20) as u32, 1],
        );
        Ok([
            time(&|ctx| ctx.recorder.copy(source.span(), rows.span, source.size))?
                .min(time(&|ctx| ctx.run(&COPY, &[], bytemuck::bytes_of(&push), groups))?),
            time(&|ctx| blocks(source.span()).copy_to(ctx, &rows))?,
            time(&|ctx| blocks(target.span()).copy_from(ctx, &rows))?,
        ])
    }

    /// The rows, with each sample of each slice as a plane, and the blocks that were made of them.
    pub fn results(&mut self) -> Result<[Vec<u8>; 2]> {
        let mut read = |buffer: &Buffer| -> Result<_> {
            let mut staging = Buffer::new(&self.ctx.device, buffer.size, Location::Readback)?;
            self.ctx.recorder.copy(buffer.span(), staging.span(), buffer.size)?;
            self.ctx.drain()?;
            Ok(staging.bytes_mut().to_vec())
        };
        Ok([read(&self.rows)?, read(&self.target)?])
    }
}
