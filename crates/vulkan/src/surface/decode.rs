//! Unpacking elements that the host cannot sample: BC blocks, subsampled pairs and FMASK.

use bytemuck::{Pod, Zeroable};
use puck_hardware::format::{Format, Number, Packing};

use super::bptc::TABLES;
use super::rows::Rows;
use crate::{Context, Helper, Result};

static DECODE: Helper = Helper { spirv: spirv!("decode.comp") };

/// The kinds of `decode.comp` that follow BC1 to BC7.
const SUBSAMPLED: u32 = 8;
const FMASK: u32 = 9;

/// Each pair is of the guest's side and the host's.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Push {
    addresses: [u64; 2],
    tables: u64,
    row_bytes: [u32; 2],
    plane_bytes: [u32; 2],
    element_bytes: [u32; 2],
    extent: [u32; 2],
    variant: [u32; 2],
}

/// The plain format that holds the texels of `format`, if that has to be unpacked.
pub fn unpacked(format: Format) -> Option<Format> {
    match format.packing {
        Packing::Channels | Packing::SharedExponent => None,
        Packing::Block(4 | 5) => Some(Format::plain([16; 4], format.number)),
        Packing::Block(6) => Some(Format::plain([16; 4], Number::Float)),
        Packing::Block(_) | Packing::Subsampled { .. } => Some(Format::plain([8; 4], format.number)),
        Packing::Fmask { .. } => Some(Format::plain([32, 32, 0, 0], Number::Uint)),
    }
}

/// Unpacks elements of `format` to texels of its [`unpacked`] one.
pub fn run(ctx: &mut Context, format: Format, from: &Rows, to: &Rows) -> Result<()> {
    let (kind, variant) = match format.packing {
        Packing::Block(kind) => {
            (kind.into(), [matches!(format.number, Number::Snorm | Number::Sscaled).into(), 0])
        }
        Packing::Fmask { samples, fragments } => (FMASK, [samples.into(), fragments.into()]),
        packing => (SUBSAMPLED, [(packing == Packing::Subsampled { green_first: true }).into(), 0]),
    };
    let sides = [from, to];
    let push = Push {
        addresses: sides.map(|rows| rows.span.address),
        tables: if matches!(kind, 6 | 7) { ctx.upload(bytemuck::bytes_of(&*TABLES))?.address } else { 0 },
        row_bytes: sides.map(|rows| rows.row_bytes),
        plane_bytes: sides.map(|rows| rows.plane_bytes),
        element_bytes: sides.map(|rows| rows.element_bytes),
        extent: to.size.extent,
        variant,
    };
    ctx.run(&DECODE, &[kind], bytemuck::bytes_of(&push), to.groups_of_dwords())
}
