//! RDNA shaders to SPIR-V.
//!
//! Guest code, the register state around it and the host's enabled features go in. A SPIR-V module
//! comes out, with a [`Plan`] that finds its resources for each draw. This crate knows nothing of
//! Vulkan objects, packets or caches.
#![allow(dead_code, unused_imports)]

mod interface;
mod ir;
mod plan;
mod refusal;
mod state;

use puck_features::Enabled;
use puck_hardware::registers::Registers;
use serde::{Deserialize, Serialize};

pub use interface::*;
pub use plan::{Bindings, DirectBuffer, Guest, Plan};
pub use refusal::{Cause, Refusal};
pub use state::{Compute, Geometry, Linkage, Pixel, Primitive, Shader, Stage, State};

/// What a translation may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Options {
    /// What the device was created with.
    pub enabled: Enabled,
    /// Take the shorter ways that an analysis proves equal to the general one.
    pub fast_paths: bool,
}

/// Translates `shader` for the descriptors that `registers` and `guest` give it now.
pub fn translate(
    shader: &Shader,
    _registers: &Registers,
    _guest: &mut dyn Guest,
    _options: &Options,
) -> Result<Translation, Refusal> {
    Err(Cause::Unsupported("translation").at(shader.address))
}

/// Every instruction that control can reach by direct branches from `address`, in address order.
pub fn reachable(
    address: puck_hardware::GuestAddress,
    _guest: &mut dyn Guest,
) -> Result<Vec<(puck_hardware::GuestAddress, puck_isa::Instruction)>, Refusal> {
    Err(Cause::Unsupported("translation").at(address))
}
