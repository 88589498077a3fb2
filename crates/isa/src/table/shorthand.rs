//! The words that rows are written in.

pub(super) use crate::Atomic::*;
pub(super) use crate::Condition::{
    Equal, False, Greater, GreaterEqual, Less, LessEqual, LessGreater, NotEqual, NotGreater, NotGreaterEqual,
    NotLess, NotLessEqual, NotLessGreater, Ordered, True, Unordered,
};
pub(super) use crate::D16::*;
pub(super) use crate::Type::{
    B16, B32, B64, F16, F32, F64, I16, I32, I64, Mask, PackedF16, PackedI16, PackedU16, U16, U32, U64,
};
use crate::{Atomic, Class, Condition, D16, ExecUse, Logic, Sample, Texel, Type, When};

pub(super) const NO: Type = Type::None;
pub(super) const X4: Type = Type::Dwords(4);
pub(super) const X8: Type = Type::Dwords(8);

/// The row fills in the type, and whether EXEC is written.
pub(super) const fn compare(condition: Condition) -> Class {
    Class::Compare { condition, kind: NO, writes_exec: false }
}

pub(super) const fn logic(operation: Logic) -> Class {
    Class::Logic { operation, exec: ExecUse::None }
}

pub(super) const fn save_exec(operation: Logic) -> Class {
    Class::Logic { operation, exec: ExecUse::Save }
}

pub(super) const fn write_exec(operation: Logic) -> Class {
    Class::Logic { operation, exec: ExecUse::Write }
}

pub(super) const fn branch(when: When) -> Class {
    Class::Branch(when)
}

pub(super) const fn load(bytes: u8) -> Class {
    load_half(bytes, No)
}

pub(super) const fn load_half(bytes: u8, d16: D16) -> Class {
    Class::Load { bytes, signed: false, d16 }
}

pub(super) const fn load_signed(bytes: u8) -> Class {
    load_signed_half(bytes, No)
}

pub(super) const fn load_signed_half(bytes: u8, d16: D16) -> Class {
    Class::Load { bytes, signed: true, d16 }
}

pub(super) const fn store(bytes: u8) -> Class {
    store_half(bytes, No)
}

pub(super) const fn store_half(bytes: u8, d16: D16) -> Class {
    Class::Store { bytes, d16 }
}

pub(super) const fn load_format(components: u8, d16: D16) -> Class {
    Class::LoadFormat { components, d16 }
}

pub(super) const fn store_format(components: u8, d16: D16) -> Class {
    Class::StoreFormat { components, d16 }
}

pub(super) const fn atomic(operation: Atomic, bytes: u8) -> Class {
    Class::Atomic { operation, wide: bytes == 8, returns: false }
}

pub(super) const fn returning(operation: Atomic, bytes: u8) -> Class {
    Class::Atomic { operation, wide: bytes == 8, returns: true }
}

pub(super) const fn atomic_from_lds(operation: Atomic, bytes: u8) -> Class {
    Class::AtomicFromLds { operation, wide: bytes == 8 }
}

pub(super) const fn pair(bytes: u8, elements: u16) -> Class {
    Class::Pair { bytes, stride: bytes as u16 * elements }
}

pub(super) const MIP: u8 = 1;
pub(super) const PCK: u8 = 2;
pub(super) const SGN: u8 = 4;

const fn texel(flags: u8) -> Texel {
    Texel { mip: flags & MIP != 0, packed: flags & PCK != 0, signed: flags & SGN != 0 }
}

pub(super) const fn image_load(flags: u8) -> Class {
    Class::ImageLoad(texel(flags))
}

pub(super) const fn image_store(flags: u8) -> Class {
    Class::ImageStore(texel(flags))
}

pub(super) const GATHER: u16 = 1;
pub(super) const COMPARE: u16 = 1 << 1;
pub(super) const OFFSET: u16 = 1 << 2;
pub(super) const BIAS: u16 = 1 << 3;
pub(super) const LOD: u16 = 1 << 4;
pub(super) const LOD_ZERO: u16 = 1 << 5;
pub(super) const GRADIENTS: u16 = 1 << 6;
pub(super) const G16: u16 = 1 << 7;
pub(super) const CLAMP: u16 = 1 << 8;

pub(super) const fn sample(flags: u16) -> Class {
    Class::Sample(Sample {
        gather: flags & GATHER != 0,
        compare: flags & COMPARE != 0,
        offset: flags & OFFSET != 0,
        bias: flags & BIAS != 0,
        lod: flags & LOD != 0,
        lod_zero: flags & LOD_ZERO != 0,
        gradients: flags & GRADIENTS != 0,
        g16: flags & G16 != 0,
        clamp: flags & CLAMP != 0,
    })
}
