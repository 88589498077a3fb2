//! Arithmetic and logic instructions.

mod bytes;
mod compare;
mod convert;
mod denormals;
mod division;
mod float;
mod integer;
mod lanes;
mod mode;
mod range;
mod relative;
mod result;
mod rounding;
mod scalar;
mod vector;

pub(super) use convert::{pack_half, pack_half_toward_zero, to_integer, to_normalized, unpack_half};
pub(super) use denormals::keeps_denormals;
pub(super) use float::NO_FRACTION;
pub(super) use mode::mode_variables;
