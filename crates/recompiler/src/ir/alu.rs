//! The operations that have no effect and depend on nothing but their operands.

use serde::{Deserialize, Serialize};

use super::Type;

/// Arithmetic, logic and conversion. Integer operations take `U32` or `U64`, float operations
/// `F32` or `F64`, and `And`, `Or`, `Xor` and `Not` take `Bool` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Alu {
    Add,
    Sub,
    Mul,
    /// The high half of an unsigned 32-bit product.
    MulHigh,
    SignedMulHigh,
    /// The divisor is never zero.
    Div,
    And,
    Or,
    Xor,
    Not,
    /// The amount of a shift is a `U32` below the width.
    Shl,
    Shr,
    SignedShr,
    Min,
    Max,
    SignedMin,
    SignedMax,
    CountOnes,
    ReverseBits,
    /// The index of a `U32`'s lowest set bit, or all ones if there is none.
    LowestBit,
    HighestBit,
    Equal,
    Less,
    SignedLess,
    Select,
    /// A `U64` from its low and high halves.
    Pair,
    Low,
    High,
    /// The same bits as the other type of that width.
    Bitcast,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    Fma,
    Negate,
    Abs,
    /// Returns the other operand if one is NaN.
    FloatMin,
    FloatMax,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    Sqrt,
    InverseSqrt,
    Exp2,
    Log2,
    /// In radians.
    Sin,
    Cos,
    /// Comparisons of floats are false if a side is NaN.
    FloatEqual,
    FloatLess,
    FloatLessEqual,
    FloatLessGreater,
    IsNan,
    FromUnsigned,
    FromSigned,
    /// Truncates a float, which must be in range unless it is planned. Then it saturates, and NaN is zero.
    ToUnsigned,
    ToSigned,
    /// Between `F32` and `F64`.
    Resize,
    /// Two `F32` as halves in a `U32`, rounded as the host likes.
    PackHalves,
    /// The low half of a `U32` as an `F32`.
    UnpackHalf,
}

impl Alu {
    /// Whether it compares integers.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::Less | Self::SignedLess)
    }

    pub fn is_commutative(self) -> bool {
        use Alu::*;
        matches!(self, Add | Mul | MulHigh | SignedMulHigh | And | Or | Xor | Equal | FloatAdd | FloatMul)
            || matches!(self, Min | Max | SignedMin | SignedMax)
    }

    /// The result for a first operand of type `kind`, unless it is up to the host's float unit.
    #[inline(always)]
    pub fn evaluate(self, kind: Type, [a, b, c]: [u64; 3]) -> Option<u64> {
        let unused = 64 - kind.bits();
        let signed = |value: u64| (value << unused) as i64 >> unused;
        let sign = 1 << (kind.bits() - 1);
        let float = || if kind == Type::F64 { f64::from_bits(a) } else { f32::from_bits(a as u32).into() };
        let value = match self {
            Self::Select => return Some(if a != 0 { b } else { c }),
            Self::Pair => return Some(b << 32 | a),
            Self::Low => a & 0xffff_ffff,
            Self::High => a >> 32,
            Self::Bitcast => a,
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHigh => a.wrapping_mul(b) >> 32,
            Self::SignedMulHigh => (signed(a).wrapping_mul(signed(b)) >> 32) as u64,
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Not => !a,
            Self::Shl => a.wrapping_shl(b as u32),
            Self::Shr => a.wrapping_shr(b as u32),
            Self::SignedShr => signed(a).wrapping_shr(b as u32) as u64,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::SignedMin => signed(a).min(signed(b)) as u64,
            Self::SignedMax => signed(a).max(signed(b)) as u64,
            Self::CountOnes => a.count_ones().into(),
            Self::ReverseBits => a.reverse_bits() >> unused,
            Self::LowestBit if a == 0 => u64::MAX,
            Self::LowestBit => a.trailing_zeros().into(),
            Self::HighestBit => a.checked_ilog2().map_or(u64::MAX, u64::from),
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
            Self::SignedLess => (signed(a) < signed(b)).into(),
            Self::ToUnsigned => (float() as u32).into(),
            Self::ToSigned => (float() as i32 as u32).into(),
            Self::Negate => a ^ sign,
            Self::Abs => a & !sign,
            _ => return None,
        };
        Some(value & kind.ones())
    }
}
