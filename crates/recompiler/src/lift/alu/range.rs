//! What is sure of a single's value, so that it need not be flushed or saturated.

use crate::ir::{Alu, Input, Node, Op};

/// How many operations one question looks at.
const MAX_VISITS: u32 = 12;

const LEAST_NORMAL: f32 = f32::MIN_POSITIVE;

/// A sum with a term of this size is zero or normal, even if the other term is an unrounded product.
const LARGE_TERM: f32 = 1e-18;

/// Each bound moves out by this share, which is more than any host's error.
const SLACK: f32 = 1.0 / 4096.0;

/// No host has a larger framebuffer.
const MAX_COORDINATE: f32 = 65536.0;

#[derive(Clone, Copy)]
pub(super) struct Range {
    /// The bounds of the values that are numbers.
    pub low: f32,
    pub high: f32,
    pub may_be_nan: bool,
    /// It is no denormal, even if the bounds allow one.
    coarse: bool,
}

impl Range {
    const ANY: Self = Self { low: f32::NEG_INFINITY, high: f32::INFINITY, may_be_nan: true, coarse: false };

    /// Nothing is known of a double.
    pub fn of(value: Node<'_>) -> Self {
        if value.kind().bits() == 32 { Self::within(value, &mut { MAX_VISITS }) } else { Self::ANY }
    }

    pub fn may_be_denormal(self) -> bool {
        !self.coarse && self.may_be_tiny()
    }

    /// Whether it may be a denormal or zero.
    pub fn may_be_tiny(self) -> bool {
        self.least_size() < LEAST_NORMAL
    }

    fn least_size(self) -> f32 {
        self.low.max(-self.high).max(0.0)
    }

    fn is_finite(self) -> bool {
        !self.may_be_nan && self.low.is_finite() && self.high.is_finite()
    }

    fn numbers(low: f32, high: f32) -> Self {
        Self { low, high, may_be_nan: false, coarse: true }
    }

    /// The rounded results of an operation. A host may flush any that is tiny.
    fn rounded(low: f32, high: f32, may_be_nan: bool) -> Self {
        let down = |bound: f32| match bound {
            _ if bound.is_nan() => f32::NEG_INFINITY,
            _ if bound < 0.0 => (bound * (1.0 + SLACK)).min(-LEAST_NORMAL),
            _ if bound < 2.0 * LEAST_NORMAL => 0.0,
            _ => bound.min(f32::MAX) * (1.0 - SLACK),
        };
        Self { low: down(low), high: -down(-high), may_be_nan, coarse: false }
    }

    fn within(value: Node<'_>, visits: &mut u32) -> Self {
        let op = match value.op() {
            Op::Constant(bits) => {
                let number = f32::from_bits(bits as u32);
                let is_plain = number.is_normal() || number == 0.0;
                return if is_plain { Self::numbers(number, number) } else { Self::ANY };
            }
            Op::Input(Input::FragCoord(0 | 1)) => return Self::numbers(0.0, MAX_COORDINATE),
            Op::Alu(op) if *visits > 0 => op,
            _ => return Self::ANY,
        };
        *visits -= 1;
        let mut operand = |at| Self::within(value.argument(at), visits);
        match op {
            Alu::Bitcast => operand(0),
            Alu::Select => operand(1).or(operand(2)),
            Alu::FromUnsigned => Self::numbers(0.0, value.argument(0).known().max() as f32),
            Alu::FromSigned => Self::numbers(i32::MIN as f32, i32::MAX as f32),
            Alu::Negate => operand(0).negated(),
            Alu::Abs => operand(0).size(),
            Alu::FloatMax => operand(0).max(operand(1)),
            Alu::FloatMin => operand(0).negated().max(operand(1).negated()).negated(),
            Alu::FloatAdd => operand(1).plus(operand(0)),
            Alu::FloatSub => operand(0).plus(operand(1).negated()),
            Alu::FloatMul => Self::product(value, visits),
            Alu::Fma => operand(2).plus_product(Self::product(value, visits)),
            Alu::Floor | Alu::Ceil | Alu::Trunc | Alu::RoundEven => {
                let Self { low, high, may_be_nan, .. } = operand(0);
                Self { may_be_nan, ..Self::numbers(low.floor(), high.ceil()) }
            }
            Alu::Sqrt => Self { low: 0.0, coarse: true, ..Self::ANY },
            _ => Self::ANY,
        }
    }

    /// Of the first two operands of `value`.
    fn product(value: Node<'_>, visits: &mut u32) -> Self {
        let [left, right] = [0, 1].map(|at| value.argument(at));
        if left == right {
            return Self { low: 0.0, ..Self::ANY };
        }
        let (a, b) = (Self::within(left, visits), Self::within(right, visits));
        if !a.is_finite() || !b.is_finite() {
            return Self::ANY;
        }
        let corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high];
        let [low, high] = [f32::min, f32::max].map(|pick| corners.into_iter().fold(corners[0], pick));
        // A product that has underflowed to zero here need not do so on the host.
        let is_signed = a.low < 0.0 || b.low < 0.0;
        let low = if is_signed && low == 0.0 { -LEAST_NORMAL } else { low };
        Self::rounded(low, if high == 0.0 { LEAST_NORMAL } else { high }, false)
    }

    fn plus(self, other: Self) -> Self {
        let coarse = self.least_size().max(other.least_size()) >= LARGE_TERM;
        Self { coarse, ..self.plus_product(other) }
    }

    fn plus_product(self, other: Self) -> Self {
        let may_be_nan = !self.is_finite() || !other.is_finite();
        let sum = Self::rounded(self.low + other.low, self.high + other.high, may_be_nan);
        Self { coarse: self.least_size() >= LARGE_TERM, ..sum }
    }

    fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    fn size(self) -> Self {
        Self { low: self.least_size(), high: self.high.max(-self.low), ..self }
    }

    fn or(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            may_be_nan: self.may_be_nan | other.may_be_nan,
            coarse: !self.may_be_denormal() && !other.may_be_denormal(),
        }
    }

    /// An operand that is NaN is passed over, and so bounds nothing.
    fn max(self, other: Self) -> Self {
        let floor = |one: Self| if one.may_be_nan { f32::NEG_INFINITY } else { one.low };
        let either = self.or(other);
        let low = either.low.max(floor(self)).max(floor(other));
        Self { low, may_be_nan: self.may_be_nan & other.may_be_nan, ..either }
    }
}
