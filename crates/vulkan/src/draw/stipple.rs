//! Where in its pattern each stippled line starts.
//!
//! That depends on the lengths of all lines before it in its strip. So the draw is made twice: first it only
//! stores its lines, and a shader adds up their lengths.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_hardware::registers::{PaScLineStipple, Registers};
use puck_recompiler::Supplied;

use super::HostDraw;
use crate::shader::Stage;
use crate::state::stipple_continues;
use crate::{Context, Helper, Result};

static MEASURE_LINES: Helper = Helper { spirv: spirv!("measure_lines.comp") };

const SEGMENT_BYTES: u64 = 32;

/// The threads in a workgroup of that shader.
const THREADS: u32 = 128;

/// Its push constants. See [`Supplied::Segments`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Segments {
    address: u64,
    count: u32,
    /// The pixels after which the pattern repeats.
    period: f32,
}

fn supply(vertex: &mut Stage, segments: Segments, is_measuring: bool) {
    vertex.supply(|wanted| match wanted {
        Supplied::Segments => Some(segments.address),
        Supplied::Measuring => Some(is_measuring.into()),
        _ => None,
    });
}

/// Makes `vertex` ready for the first draw.
pub(super) fn begin(context: &mut Context, vertex: &mut Stage, draw: &HostDraw) -> Result<Segments> {
    let count = draw.count.div_ceil(6).max(1);
    let table = context.scratch(u64::from(count) * SEGMENT_BYTES)?;
    context.recorder.fill(table, u64::from(count) * SEGMENT_BYTES, 0)?;
    let segments = Segments { address: table.address, count, period: 0.0 };
    supply(vertex, segments, true);
    Ok(segments)
}

/// Makes it ready for the second.
pub(super) fn measure(
    context: &mut Context,
    registers: &Registers,
    vertex: &mut Stage,
    segments: Segments,
) -> Result<()> {
    supply(vertex, segments, false);
    let period = 16.0 * (registers.get::<PaScLineStipple>().repeat_count() + 1) as f32;
    let groups = if stipple_continues(registers) { segments.count.div_ceil(THREADS) } else { 0 };
    context.run(&MEASURE_LINES, &[], bytes_of(&Segments { period, ..segments }), [groups, 1, 1])
}
