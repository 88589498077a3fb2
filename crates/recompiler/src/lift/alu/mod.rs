//! Arithmetic and logic instructions.

mod compare;
mod convert;
mod float;
mod integer;
mod lanes;
mod relative;
mod scalar;
mod vector;

pub(super) use convert::{pack_half, to_integer, to_normalized, unpack_half};
