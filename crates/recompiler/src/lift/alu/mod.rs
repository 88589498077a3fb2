//! Arithmetic and logic instructions.

mod bytes;
mod compare;
mod convert;
mod division;
mod float;
mod integer;
mod lanes;
mod mode;
mod relative;
mod scalar;
mod vector;

pub(super) use convert::{pack_half, pack_half_toward_zero, to_integer, to_normalized, unpack_half};
pub(super) use mode::mode_variables;
