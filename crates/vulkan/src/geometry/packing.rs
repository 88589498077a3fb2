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

/// Of Vulkan's indirect command for a draw with indices.
pub(super) const COMMAND_BYTES: u64 = 20;

/// How much there is to pack. The GPU reads it, so it may change until the work is submitted.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sizes {
    primitives: u32,
    dispatches: [[u32; 3]; 2],
}

impl Sizes {
    /// For a list that is drawn in this many stretches.
    #[inline]
    pub fn new(primitives: u32, stretches: u32) -> Self {
        let chunks = primitives.div_ceil(CHUNK);
        Self { primitives, dispatches: [[chunks, 1, 1], [chunks + stretches, 1, 1]] }
    }
}

/// Part of a list that has a command of its own. It ends where the next begins.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stretch {
    pub first: u32,
    /// The host vertices that are drawn for a primitive.
    pub drawn: u32,
}

/// The shader's push constants.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Packing {
    pub source: u64,
    pub target: u64,
    /// Room for [`count_bytes`].
    pub counts: u64,
    pub commands: u64,
    pub sizes: u64,
    pub stretches: u64,
    /// The indices of a primitive.
    pub each: u64,
}

/// The scratch memory that packing takes.
pub(super) fn count_bytes(primitives: u32) -> u64 {
    4 * u64::from(primitives.div_ceil(CHUNK))
}

impl Packing {
    /// Records the work. `sizes` is the place that it has the address of.
    pub fn run(&self, context: &mut Context, sizes: Span) -> Result<()> {
        (0..2).try_for_each(|moves| {
            context.run_indirect(
                &PACK_PRIMITIVES,
                &[moves],
                bytes_of(self),
                sizes.at(4 + 12 * u64::from(moves)),
            )
        })
    }
}

/// Packs `primitives` that have `each` indices at `source`, and are drawn with `drawn` host vertices. Returns the
/// indices that are left, and the indirect command that draws them.
pub(super) fn pack(
    context: &mut Context,
    buffer: &mut Reused,
    (source, primitives): (Span, u32),
    (each, drawn): (u32, u32),
) -> Result<(Span, Span)> {
    let index_bytes = 4 * u64::from(primitives * each);
    let size = index_bytes + COMMAND_BYTES + count_bytes(primitives);
    let target = buffer.reserve(context, size, Location::Device)?.span();
    let (command, sizes) = (target.at(index_bytes), context.upload(bytes_of(&Sizes::new(primitives, 1)))?);
    let packing = Packing {
        source: source.address,
        target: target.address,
        counts: command.address + COMMAND_BYTES,
        commands: command.address,
        sizes: sizes.address,
        stretches: context.upload(bytes_of(&Stretch { first: 0, drawn }))?.address,
        each: each.into(),
    };
    packing.run(context, sizes).map(|()| (target, command))
}
