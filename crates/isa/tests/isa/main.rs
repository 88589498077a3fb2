//! The decoder and the printer, held against llvm-mc.

mod against_llvm;
mod operands;
