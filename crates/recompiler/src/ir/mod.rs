//! The intermediate representation: typed SSA for a wave, with structured control flow.
//!
//! A function is one list of instructions, in which `If`, `Else`, `EndIf`, `Loop` and `EndLoop`
//! bracket the rest. Nothing here knows which guest the code came from.

mod alu;
mod arithmetic;
mod builder;
mod core;
mod frames;
mod function;
mod known;
mod leaves;
mod logic;
mod node;
mod op;
mod print;
mod rolled;
mod simplify;

use serde::{Deserialize, Serialize};

pub use alu::Alu;
pub use builder::Builder;
pub use function::{Function, Inst, Value};
pub use known::{Known, gcd};
pub use node::Node;
pub use op::*;
pub use rolled::pick;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Void,
    Bool,
    U32,
    U64,
    F32,
    F64,
    /// A vector of `U32`.
    Words(u8),
    /// A vector of `F32`.
    Floats(u8),
}

impl Type {
    /// The width of a scalar.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::U64 | Self::F64 => 64,
            _ => 32,
        }
    }

    /// A scalar with every bit set.
    pub fn ones(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}
