//! A plain model of RDNA compute waves, as an oracle for the recompiler.
//!
//! A [`Dispatch`] and a [`Memory`] that holds its code go in; the changed memory comes out. Each
//! instruction does to 32 or 64 lanes what the ISA guide says, with no analysis beforehand. This
//! crate must know nothing of the recompiler, so that the two cannot share a mistake.
//!
//! Where the hardware approximates (reciprocals, roots, logarithms, sines), the model rounds the
//! true value. Every NaN that arithmetic makes is the default quiet one. It has no images,
//! interpolation or exports.

mod dispatch;
mod float;
mod memory;
mod scalar;
mod vector;
mod wave;

pub use dispatch::Dispatch;
pub use memory::Memory;
use puck_isa::{DecodeError, Op, Special};

/// Why a dispatch stopped, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}, at {address:#x}")]
pub struct Error {
    /// The instruction.
    pub address: u64,
    /// What went wrong.
    pub cause: Cause,
}

/// What can stop a wave.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The code is not an instruction.
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// The instruction needs hardware that the model does not have.
    #[error("{0} is not modelled")]
    Instruction(Op),
    /// So does the operand.
    #[error("the operand {0:?} is not modelled")]
    Operand(Special),
    /// So does the register of `s_getreg_b32` or `s_setreg_b32`.
    #[error("hardware register {0} is not modelled")]
    HardwareRegister(u16),
    /// An access missed the mapped memory.
    #[error("address {0:#x} is not mapped")]
    Unmapped(u64),
    /// Waves run one after another, so none can wait for a later one.
    #[error("a wave waits at the global wave sync")]
    Waits,
    /// The waves used up [`Dispatch::step_limit`].
    #[error("the dispatch ran past its limit of instructions")]
    StepLimit,
}

type Result<T = ()> = std::result::Result<T, Cause>;

/// The low `bits` of a value.
fn unsigned(value: i128, bits: u32) -> i128 {
    value & !(-1i128).unbounded_shl(bits)
}

/// The low `bits` of a value, with their sign extended.
fn signed(value: i128, bits: u32) -> i128 {
    value.unbounded_shl(128 - bits).unbounded_shr(128 - bits)
}

/// The number that the low `bits` of a value stand for.
fn extend(value: i128, bits: u32, is_signed: bool) -> i128 {
    if is_signed { signed(value, bits) } else { unsigned(value, bits) }
}

/// The nearest number that `bits` can hold.
fn saturate(value: i128, bits: u32, is_signed: bool) -> i128 {
    let lowest = if is_signed { -1 << (bits - 1) } else { 0 };
    value.clamp(lowest, lowest + (1 << bits) - 1)
}

/// The first of `bits` positions that passes the test, or -1.
fn first_bit(bits: u32, test: impl Fn(u32) -> bool) -> i128 {
    (0..bits).find(|&bit| test(bit)).map_or(-1, i128::from)
}

/// How many bits from the top equal `leading`, or -1 if all do.
fn leading_run(value: i128, bits: u32, leading: bool) -> i128 {
    first_bit(bits, |bit| (value >> (bits - 1 - bit) & 1 != 0) != leading)
}
