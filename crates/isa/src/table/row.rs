//! What the table says of one opcode.

use super::shorthand::{NO, X4, X8};
use crate::{Atomic, Class, D16, Type, Types};

/// A layout of an instruction's bits, with its own opcode numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    /// Scalar, two sources.
    Sop2,
    /// Scalar, with a 16-bit immediate.
    Sopk,
    /// Scalar, one source.
    Sop1,
    /// Scalar comparison.
    Sopc,
    /// Program control.
    Sopp,
    /// Vector, two sources.
    Vop2,
    /// Vector, one source.
    Vop1,
    /// Vector comparison.
    Vopc,
    /// Vector, up to three sources with modifiers.
    Vop3,
    /// Vector, packed.
    Vop3p,
    /// Parameter interpolation.
    Vintrp,
    /// Scalar memory.
    Smem,
    /// Untyped buffer.
    Mubuf,
    /// Typed buffer.
    Mtbuf,
    /// Flat address.
    Flat,
    /// Global address.
    Global,
    /// Scratch address.
    Scratch,
    /// Data share.
    Ds,
    /// Image.
    Mimg,
    /// Export.
    Exp,
}

impl Encoding {
    pub(super) const COUNT: usize = Self::Exp as usize + 1;
}

bitflags::bitflags! {
    /// What an opcode does with its operands, and with state that is not among them.
    #[derive(Clone, Copy)]
    pub(crate) struct Traits: u32 {
        /// Writes SCC.
        const SCC = 1;
        /// Reads SCC.
        const SCC_IN = 1 << 1;
        /// Writes EXEC.
        const EXEC = 1 << 2;
        /// Reads EXEC, though it is scalar.
        const EXEC_IN = 1 << 3;
        /// Reads VCC.
        const VCC_IN = 1 << 4;
        /// Reads M0.
        const M0 = 1 << 5;
        /// Keeps part of `dst`.
        const MERGES = 1 << 6;
        /// `src[2]` is `dst`.
        const ACCUMULATES = 1 << 7;
        /// The last source is the 16-bit immediate.
        const SHORT = 1 << 8;
        /// The last source is the dword that follows.
        const LITERAL = 1 << 9;
        /// `src[1]` is the dword that follows.
        const LITERAL_FACTOR = 1 << 10;
        /// `dst` is a scalar register, though the instruction is a vector one.
        const SCALAR_DST = 1 << 11;
        /// M0 offsets the number of `src[0]`.
        const INDEX_SRC = 1 << 12;
        /// M0 offsets the number of `dst`.
        const INDEX_DST = 1 << 13;
        /// Exchanges `dst` and `src[0]`.
        const SWAPS = 1 << 14;
        /// Reads a pixel shader input.
        const INTERPOLATES = 1 << 15;
        /// Each source is a half or a single, as `op_sel_hi` says.
        const MIXES = 1 << 16;
        /// A scalar access through a buffer descriptor.
        const DESCRIPTOR = 1 << 17;
    }
}

pub(crate) struct Row {
    pub encoding: Encoding,
    pub number: u16,
    pub name: &'static str,
    pub types: Types,
    pub traits: Traits,
    pub class: Class,
}

impl Row {
    pub(super) const fn new(encoding: Encoding, number: u16, name: &'static str) -> Self {
        let types = Types { dst: NO, sdst: NO, src: [NO; 4] };
        Self { encoding, number, name, types, traits: Traits::empty(), class: Class::Other }
    }

    pub(super) const fn types(mut self, results: &[Type], sources: &[Type]) -> Self {
        self.types.dst = results[0];
        if let [_, sdst] = results {
            self.types.sdst = *sdst;
        }
        self.types.src.split_at_mut(sources.len()).0.copy_from_slice(sources);
        self
    }

    pub(super) const fn with(mut self, traits: Traits) -> Self {
        self.traits = self.traits.union(traits);
        self
    }

    pub(super) const fn class(mut self, class: Class) -> Self {
        self.class = class;
        match class {
            Class::Compare { condition, .. } => {
                let writes_exec = self.traits.contains(Traits::EXEC);
                self.class = Class::Compare { condition, kind: self.types.src[0], writes_exec };
                self
            }
            Class::Load { bytes, .. } => self.access(Type::untyped(bytes.div_ceil(4)), NO),
            Class::Store { bytes, .. } => self.access(NO, Type::untyped(bytes.div_ceil(4))),
            Class::LoadFormat { components, d16 } => self.access(channels(components, d16), NO),
            Class::StoreFormat { components, d16 } => self.access(NO, channels(components, d16)),
            Class::Atomic { operation, wide, returns } => self.atomic(operation, 1 + wide as u8, returns),
            Class::AtomicFromLds { .. } => self.access(NO, NO),
            Class::ImageLoad(_) => self.access(X4, NO),
            Class::ImageStore(_) => self.access(NO, X4),
            Class::Sample(_) => self.types(&[X4], &[Type::B32, X8, X4]),
            _ => self,
        }
    }

    const fn atomic(self, operation: Atomic, size: u8, returns: bool) -> Self {
        let value = Type::untyped(size);
        let two = operation.takes_two();
        if matches!(self.encoding, Encoding::Ds) {
            self.types(&[if returns { value } else { NO }], &[Type::U32, value, if two { value } else { NO }])
        } else {
            self.access(value, Type::untyped(size << two as u8))
        }
    }

    /// Gives a memory access the address operands of its encoding.
    const fn access(self, dst: Type, data: Type) -> Self {
        use Type::{B32, B64, U32};
        let sources = match self.encoding {
            Encoding::Smem if self.traits.contains(Traits::DESCRIPTOR) => [X4, U32, NO, data],
            Encoding::Smem => [B64, U32, NO, data],
            Encoding::Mubuf | Encoding::Mtbuf => [B32, X4, U32, data],
            Encoding::Flat => [B64, NO, NO, data],
            Encoding::Global => [B64, B64, NO, data],
            Encoding::Scratch => [B32, B32, NO, data],
            Encoding::Mimg => [B32, X8, NO, data],
            _ => [U32, data, NO, NO],
        };
        self.types(&[dst], &sources)
    }
}

const fn channels(count: u8, d16: D16) -> Type {
    Type::untyped(if matches!(d16, D16::No) { count } else { count.div_ceil(2) })
}
