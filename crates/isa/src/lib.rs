//! RDNA instruction decoding and disassembly.
//!
//! Dwords of machine code go in; [`Instruction`]s and their text come out. The instruction set is
//! the union of gfx1010, gfx1013 and gfx1030, and each opcode is one row of one table. This crate
//! knows nothing of guest memory, of pipeline state or of what an instruction computes.

mod class;
mod decode;
mod effects;
mod instruction;
mod operand;
mod print;
mod table;

pub use class::*;
pub use decode::{DecodeError, LONGEST, decode};
pub use effects::RegisterSet;
pub use instruction::*;
pub use operand::{Operand, Special, TWO_OVER_PI, Type, Types};
pub use table::{Encoding, Op};
