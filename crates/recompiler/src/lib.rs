//! RDNA shaders to SPIR-V.
//!
//! Guest code, the register state around it and the host's enabled features go in. A SPIR-V module
//! comes out, with a [`Plan`] that finds its resources for each draw. This crate knows nothing of
//! Vulkan objects, packets or caches.

mod flow;
mod interface;
mod ir;
mod lift;
mod passes;
mod plan;
mod refusal;
mod spirv;
mod state;
mod translate;

use puck_features::Enabled;
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_isa::Instruction;
use serde::{Deserialize, Serialize};

pub use interface::*;
pub use plan::{Array, Bindings, DirectBuffer, Entries, Guest, Inputs, Plan, Stale, Table};
pub use refusal::{Cause, Refusal};
pub use state::{Assist, Compute, Emitter, Geometry, Hull, Linkage, Pixel, Primitive, Shader, Stage, State};

/// What a translation may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// What the device was created with.
    pub enabled: Enabled,
    /// Take the shorter ways that an analysis proves equal to the general one.
    pub fast_paths: bool,
    /// A shader whose loops take this many turns between them has hung.
    pub loop_limit: u32,
}

impl Options {
    /// A wave of the console needs seconds for this many turns of the shortest loop.
    pub const LOOP_LIMIT: u32 = 1 << 28;

    /// The defaults for a device.
    pub fn new(enabled: Enabled) -> Self {
        Self { enabled, fast_paths: true, loop_limit: Self::LOOP_LIMIT }
    }
}

/// Translates `shader` for the descriptors that `registers` and `guest` give it now.
pub fn translate(
    shader: &Shader,
    registers: &Registers,
    guest: &mut dyn Guest,
    options: &Options,
) -> Result<Translation, Refusal> {
    translate::Translator { shader, registers, options, listings: None }.run(guest)
}

/// Translates like [`translate`], and appends the text form of the IR, lifted and lowered, to `listings`.
pub fn translate_listing(
    shader: &Shader,
    registers: &Registers,
    guest: &mut dyn Guest,
    options: &Options,
    listings: &mut String,
) -> Result<Translation, Refusal> {
    translate::Translator { shader, registers, options, listings: Some(listings) }.run(guest)
}

/// Every instruction that control can reach by direct branches from `address`, in address order.
pub fn reachable(
    address: GuestAddress,
    guest: &mut dyn Guest,
) -> Result<Vec<(GuestAddress, Instruction)>, Refusal> {
    if address == Shader::NO_PROGRAM {
        return Ok(Vec::new());
    }
    let graph = flow::Graph::read(address, guest, &mut flow::Jumps::default())?;
    let mut found: Vec<_> =
        graph.instructions.iter().map(|at| (address + at.site.offset as u64, at.instruction)).collect();
    found.sort_by_key(|&(address, _)| address);
    found.dedup_by_key(|&mut (address, _)| address);
    Ok(found)
}

/// The colour output, of unsigned integers, that takes a pixel shader's stencil value on a host without stencil export.
pub const STENCIL_AS_COLOR: u8 = 7;
