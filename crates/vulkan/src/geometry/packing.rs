//! Takes the absent and culled primitives out of what workgroups have exported.
//!
//! A workgroup has room for the most that it may export, and the host's front end pays for each place in that.

use bytemuck::{Pod, Zeroable, bytes_of};

use super::reused::Reused;
use crate::{Context, Helper, Location, Result, Span};

static PACK_PRIMITIVES: Helper = Helper { spirv: spirv!("pack_primitives.comp") };

/// From this many primitives on, those that are saved pay for two more dispatches.
pub(super) const FEWEST_PACKED: u32 = 1 << 15;

/// The primitives of a workgroup of that shader.
const CHUNK: u32 = 1024;

const COMMAND_BYTES: u64 = 20;

/// Its push constants.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Packing {
    source: u64,
    target: u64,
    counts: u64,
    command: u64,
    primitives: u32,
    each: u32,
    drawn: [u32; 2],
}

/// Packs `primitives` that have `each` indices at `source`, and are drawn with `drawn` host vertices. Returns the
/// indices that are left, and the indirect command that draws them.
pub(super) fn pack(
    context: &mut Context,
    buffer: &mut Reused,
    (source, primitives): (Span, u32),
    (each, drawn): (u32, u32),
) -> Result<(Span, Span)> {
    let (chunks, index_bytes) = (primitives.div_ceil(CHUNK), 4 * u64::from(primitives * each));
    let size = index_bytes + COMMAND_BYTES + 4 * u64::from(chunks);
    let target = buffer.reserve(context, size, Location::Device)?.span();
    let command = target.at(index_bytes);
    let packing = Packing {
        source: source.address,
        target: target.address,
        counts: command.address + COMMAND_BYTES,
        command: command.address,
        primitives,
        each,
        drawn: [drawn, 0],
    };
    for moves in [0, 1] {
        context.run(&PACK_PRIMITIVES, &[moves], bytes_of(&packing), [chunks, 1, 1])?;
    }
    Ok((target, command))
}
