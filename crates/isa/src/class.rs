//! What the opcodes of a family have in common, so that users need not match on each.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use crate::Type;

/// The family of an opcode, with the parameters that tell its members apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// An opcode that stands alone.
    Other,
    /// Waits, cache control and scheduling: no register or memory value changes.
    Hint,
    /// Serves a debugger or the trap handler.
    Debug,
    /// Compares `src[0]` with `src[1]`, into SCC (scalar) or `dst` (vector).
    Compare {
        /// The test.
        condition: Condition,
        /// The type of `src[0]`.
        kind: Type,
        /// `dst` is EXEC.
        writes_exec: bool,
    },
    /// A scalar bitwise operation, which sets SCC if its result is not zero.
    Logic {
        /// The operation.
        operation: Logic,
        /// Unless this is `None`, `src[1]` is EXEC and the result goes to EXEC.
        exec: ExecUse,
    },
    /// A branch to [`Instruction::branch_target`](crate::Instruction::branch_target).
    Branch(When),
    /// Puts the next address in `dst`, and jumps to the branch target or else to `src[0]`.
    Call,
    /// Jumps to `src[0]`.
    Jump,
    /// Ends the wave.
    End,
    /// Reads memory.
    Load {
        /// How much: 1, 2, or a multiple of 4.
        bytes: u8,
        /// Extends the sign of a byte or short.
        signed: bool,
        /// The half of `dst` that is written, if the other is kept.
        d16: D16,
    },
    /// Writes memory.
    Store {
        /// How much: 1, 2, or a multiple of 4.
        bytes: u8,
        /// `High` if the data starts at bit 16.
        d16: D16,
    },
    /// Reads a buffer element through its format.
    LoadFormat {
        /// How many channels, from x.
        components: u8,
        /// Whether channels are 16 bits, packed in pairs, and the half that the first is in.
        d16: D16,
    },
    /// Writes a buffer element through its format.
    StoreFormat {
        /// How many channels, from x.
        components: u8,
        /// Whether channels are 16 bits, packed in pairs, and the half that the first is in.
        d16: D16,
    },
    /// Changes memory in one step.
    Atomic {
        /// The change.
        operation: Atomic,
        /// The value has 64 bits. For images, `dmask` says so instead.
        wide: bool,
        /// The opcode always returns the old value, as LDS's `rtn` forms do. Others do with `glc`.
        returns: bool,
    },
    /// An LDS atomic whose data is a second LDS location: `ds_*_src2_*`.
    AtomicFromLds {
        /// The change.
        operation: Atomic,
        /// The value has 64 bits.
        wide: bool,
    },
    /// Accesses two LDS elements, at `offset0 * stride` and `offset1 * stride`. It reads them into
    /// `dst` if there is one, and then writes `src[1]` and `src[2]` if there are any.
    Pair {
        /// The size of an element: 4 or 8.
        bytes: u8,
        /// The bytes that one unit of offset stands for.
        stride: u16,
    },
    /// Reads a texel without a sampler.
    ImageLoad(Texel),
    /// Writes a texel.
    ImageStore(Texel),
    /// Reads an image through a sampler.
    Sample(Sample),
}

/// The test of a comparison. Those that start with `Not` hold when a side is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Never.
    False,
    /// `<`.
    Less,
    /// `==`.
    Equal,
    /// `<=`.
    LessEqual,
    /// `>`.
    Greater,
    /// `<` or `>`. Only for floats.
    LessGreater,
    /// `>=`.
    GreaterEqual,
    /// Neither side is NaN.
    Ordered,
    /// A side is NaN.
    Unordered,
    /// Not `>=`.
    NotGreaterEqual,
    /// Neither `<` nor `>`.
    NotLessGreater,
    /// Not `>`.
    NotGreater,
    /// Not `<=`.
    NotLessEqual,
    /// Not `==`, for floats and integers.
    NotEqual,
    /// Not `<`.
    NotLess,
    /// Always.
    True,
    /// The bit of `src[1]` for the float class of `src[0]` is set.
    Class,
}

/// A bitwise operation on `a = src[0]` and `b = src[1]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `!a & b`.
    AndN1,
    /// `a & !b`.
    AndN2,
    /// `!a | b`.
    OrN1,
    /// `a | !b`.
    OrN2,
    /// `!(a & b)`.
    Nand,
    /// `!(a | b)`.
    Nor,
    /// `!(a ^ b)`.
    Xnor,
}

impl Logic {
    /// Applies the operation to anything that has bits.
    pub fn apply<T>(self, a: T, b: T) -> T
    where
        T: BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T> + Not<Output = T>,
    {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::AndN1 => !a & b,
            Self::AndN2 => a & !b,
            Self::OrN1 => !a | b,
            Self::OrN2 => a | !b,
            Self::Nand => !(a & b),
            Self::Nor => !(a | b),
            Self::Xnor => !(a ^ b),
        }
    }
}

/// What `dst` receives from a bitwise operation that may write EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecUse {
    /// The result; EXEC takes no part.
    None,
    /// The old EXEC.
    Save,
    /// The new EXEC.
    Write,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// Always.
    Always,
    /// SCC is 0.
    Scc0,
    /// SCC is 1.
    Scc1,
    /// VCC is zero.
    Vccz,
    /// VCC is not zero.
    Vccnz,
    /// EXEC is zero.
    Execz,
    /// EXEC is not zero.
    Execnz,
    /// A debugger has asked for it.
    Debugging,
    /// `s_subvector_loop_begin` finds no lane, or `s_subvector_loop_end` has a half left to run.
    Subvector,
}

/// The use of half a register by a memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum D16 {
    /// Whole registers.
    No,
    /// From bit 0.
    Low,
    /// From bit 16.
    High,
}

/// The new value that an atomic makes of the old value `m` and its data `a` and `b`.
///
/// LDS has `a` in `src[1]` and `b` in `src[2]`. The others have `b` after `a` in `src[3]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// `a`.
    Swap,
    /// `a` if `m == b`.
    CompareSwap,
    /// `b` if `m == a`: the order of LDS.
    CompareStore,
    /// `m + a`.
    Add,
    /// `m - a`.
    Sub,
    /// `a - m`.
    ReverseSub,
    /// `m - a`, or 0 if that is negative.
    ClampedSub,
    /// The signed minimum.
    SignedMin,
    /// The unsigned minimum.
    UnsignedMin,
    /// The signed maximum.
    SignedMax,
    /// The unsigned maximum.
    UnsignedMax,
    /// `m & a`.
    And,
    /// `m | a`.
    Or,
    /// `m ^ a`.
    Xor,
    /// `m & !a | b`.
    MaskOr,
    /// 0 if `m >= a`, else `m + 1`.
    Increment,
    /// `a` if `m == 0` or `m > a`, else `m - 1`.
    Decrement,
    /// `m - a` if `m >= a`, else `m + b`.
    Wrap,
    /// `m + a` as floats.
    FloatAdd,
    /// The float minimum.
    FloatMin,
    /// The float maximum.
    FloatMax,
    /// `a` if `m == b` as floats.
    FloatCompareSwap,
    /// `b` if `m == a` as floats.
    FloatCompareStore,
}

impl Atomic {
    /// Whether there is a `b`.
    pub const fn takes_two(self) -> bool {
        use Atomic::*;
        matches!(self, CompareSwap | CompareStore | FloatCompareSwap | FloatCompareStore | MaskOr | Wrap)
    }
}

/// How an image load or store treats its texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Texel {
    /// The address ends with a mip level.
    pub mip: bool,
    /// The data is raw bits, with no format conversion.
    pub packed: bool,
    /// Raw bits are sign-extended.
    pub signed: bool,
}

/// What a sampling instruction takes. Its address holds, in this order and where present: offset,
/// bias, reference, gradients, coordinates, and the level or the clamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    /// Returns one channel of four texels.
    pub gather: bool,
    /// Compares with a reference value.
    pub compare: bool,
    /// Adds a texel offset.
    pub offset: bool,
    /// Adds a bias to the level.
    pub bias: bool,
    /// Takes the level from the address.
    pub lod: bool,
    /// Uses level 0.
    pub lod_zero: bool,
    /// Takes derivatives from the address.
    pub gradients: bool,
    /// The derivatives are 16 bits each.
    pub g16: bool,
    /// Takes a lowest level from the address.
    pub clamp: bool,
}
