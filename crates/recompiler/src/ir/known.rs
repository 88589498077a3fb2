//! The bits of an integer that are the same in every run.

use super::{Alu, Inst, Op, Type};

/// What is known of a `U32`, or of the low half of a `U64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Known {
    pub zeros: u32,
    pub ones: u32,
}

/// What a sum of multiples of `a` and `b` is a multiple of.
pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Known {
    pub fn at_most(limit: u32) -> Self {
        Self { zeros: !u32::MAX.unbounded_shr(limit.leading_zeros()), ones: 0 }
    }

    /// A multiple of two to the power of `bits`.
    pub fn aligned(bits: u32) -> Self {
        Self { zeros: !u32::MAX.unbounded_shl(bits), ones: 0 }
    }

    pub fn max(self) -> u32 {
        !self.zeros
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    pub fn exact(self) -> Option<u32> {
        (self.zeros | self.ones == u32::MAX).then_some(self.ones)
    }

    /// Whether `value` is possible in the bits of `mask`.
    pub fn allows(self, value: u32, mask: u32) -> bool {
        (value & self.zeros | !value & self.ones) & mask == 0
    }

    /// What is known if both are.
    pub fn and(self, other: Self) -> Self {
        Self { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    fn either(self, other: Self) -> Self {
        Self { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    fn bounded(limit: Option<u32>) -> Self {
        limit.map_or(Self::default(), Self::at_most)
    }

    pub(super) fn exactly(bits: u64, kind: Type) -> Self {
        if matches!(kind, Type::U32 | Type::U64) {
            Self { zeros: !bits as u32, ones: bits as u32 }
        } else {
            Self::default()
        }
    }

    /// What follows for an instruction from what is known of its operands.
    #[inline(always)]
    pub(super) fn of(inst: &Inst, [a, b, c]: [Self; 3]) -> Self {
        if !matches!(inst.kind, Type::U32 | Type::U64) {
            return Self::default();
        }
        let narrow = inst.kind == Type::U32;
        let op = match inst.op {
            Op::Phi => return b.either(c),
            Op::Twin => return b,
            Op::Shuffle | Op::QuadSwizzle(_) | Op::ReadFirst => return a,
            Op::Load(access) if access.bytes < 4 => return Self::at_most((1 << (8 * access.bytes)) - 1),
            Op::Alu(op) => op,
            _ => return Self::default(),
        };
        let low = || a.trailing_zeros().min(b.trailing_zeros());
        match (op, b.exact().filter(|&amount| amount < 32)) {
            (Alu::Add | Alu::Or | Alu::Xor, _) if a.max() & b.max() == 0 => {
                Self { zeros: a.zeros & b.zeros, ones: a.ones | b.ones }
            }
            (Alu::And, _) => Self { zeros: a.zeros | b.zeros, ones: a.ones & b.ones },
            (Alu::Or, _) => Self { zeros: a.zeros & b.zeros, ones: a.ones | b.ones },
            (Alu::Xor, _) => {
                Self { zeros: a.zeros & b.zeros | a.ones & b.ones, ones: a.zeros & b.ones | a.ones & b.zeros }
            }
            (Alu::Not, _) => Self { zeros: a.ones, ones: a.zeros },
            (Alu::Add, _) => Self::aligned(low()).and(Self::bounded(a.max().checked_add(b.max()))),
            (Alu::Sub, _) => Self::aligned(low()),
            (Alu::Mul, _) => Self::aligned(a.trailing_zeros() + b.trailing_zeros())
                .and(Self::bounded(a.max().checked_mul(b.max()))),
            (Alu::Shl, Some(by)) => Self { zeros: !(a.max() << by), ones: a.ones << by },
            (Alu::Shl, None) if narrow && a.ones == u32::MAX => {
                Self { zeros: 0, ones: u32::MAX.unbounded_shl(b.max()) }
            }
            (Alu::Shl, None) => Self::aligned(a.trailing_zeros()),
            (Alu::Shr, Some(by)) if narrow => Self { zeros: !(a.max() >> by), ones: a.ones >> by },
            (Alu::Shr, None) if narrow => Self::at_most(a.max()),
            (Alu::Div, _) if narrow => Self::at_most(a.max() / b.ones.max(1)),
            (Alu::Min, _) if narrow => a.either(b).and(Self::at_most(a.max().min(b.max()))),
            (Alu::Max | Alu::SignedMin | Alu::SignedMax, _) => a.either(b),
            (Alu::CountOnes, _) => Self::at_most(32),
            (Alu::Select, _) => b.either(c),
            (Alu::Pair | Alu::Low, _) => a,
            _ => Self::default(),
        }
    }
}
