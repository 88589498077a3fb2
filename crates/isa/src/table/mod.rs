//! The opcode table.

/// An operation, by LLVM's mnemonic.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Ends the wave.
    s_endpgm,
}
