//! Floats of any width, held as `f64`, and their rounding.

use libm::{ilogb, scalbn};

/// The widths of a binary floating-point format's fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub exponent: u32,
    pub fraction: u32,
}

/// The directions, in the order of the MODE register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Up,
    Down,
    TowardZero,
}

/// A result before rounding: `(value + a little with the sign of error) * 2^scale`.
#[derive(Clone, Copy)]
pub struct Unrounded {
    pub value: f64,
    pub error: f64,
    pub scale: i32,
}

impl From<f64> for Unrounded {
    fn from(value: f64) -> Self {
        Self { value, error: 0.0, scale: 0 }
    }
}

impl Unrounded {
    /// `a * b + c`. The error is Boldo and Muller's.
    pub fn fused(a: f64, b: f64, c: f64, rounding: Rounding) -> Self {
        let (value, product) = (a.mul_add(b, c), a * b);
        let (low, lowest) = exact_sum(c, a.mul_add(b, -product));
        let (high, rest) = exact_sum(product, low);
        let (value, error) = match value {
            _ if value.is_infinite() && [a, b, c].iter().all(|x| x.is_finite()) => (value, -value),
            // An exact cancellation is negative only when rounding down.
            0.0 if rounding == Rounding::Down => (-(-a).mul_add(b, -c), 0.0),
            _ => (value, high - value + rest + lowest),
        };
        Self { value, error, scale: 0 }
    }
}

/// Knuth's sum, with what its rounding lost.
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

impl Format {
    pub const HALF: Self = Self { exponent: 5, fraction: 10 };
    pub const SINGLE: Self = Self { exponent: 8, fraction: 23 };
    pub const DOUBLE: Self = Self { exponent: 11, fraction: 52 };

    /// The format of a width. Those of 10 and 11 bits have no sign.
    pub fn of(bits: u32) -> Self {
        match bits {
            64 => Self::DOUBLE,
            16 => Self::HALF,
            10 | 11 => Self { exponent: 5, fraction: bits - 5 },
            _ => Self::SINGLE,
        }
    }

    pub fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    pub fn largest(self) -> f64 {
        scalbn(2.0 - self.epsilon(), self.bias())
    }

    pub fn epsilon(self) -> f64 {
        scalbn(1.0, -(self.fraction as i32))
    }

    pub fn is_denormal(self, value: f64) -> bool {
        value != 0.0 && self.biased_exponent(value) == 0
    }

    pub fn flush(self, value: f64) -> f64 {
        if self.is_denormal(value) { 0f64.copysign(value) } else { value }
    }

    /// The exponent field of a value.
    pub fn biased_exponent(self, value: f64) -> i32 {
        let exponent = if value.is_nan() { i32::MAX } else { ilogb(value) };
        exponent.saturating_add(self.bias()).clamp(0, 2 * self.bias() + 1)
    }

    pub fn decode(self, bits: i128) -> f64 {
        let fraction = (bits & ((1 << self.fraction) - 1)) as f64;
        let lowest = -self.bias() - self.fraction as i32;
        let magnitude = match (bits >> self.fraction) as i32 & (2 * self.bias() + 1) {
            0 => scalbn(fraction, lowest + 1),
            exponent if exponent <= 2 * self.bias() => {
                scalbn(fraction + 1.0 / self.epsilon(), lowest + exponent)
            }
            _ if fraction == 0.0 => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits >> (self.exponent + self.fraction) & 1 != 0 { -magnitude } else { magnitude }
    }

    /// The bits of a value that the format can hold.
    pub fn encode(self, value: f64) -> i128 {
        let exponent = self.biased_exponent(value);
        let fraction = match value {
            _ if value.is_nan() => 1 << (self.fraction - 1),
            _ if value.is_infinite() => 0,
            _ => scalbn(value.abs(), self.bias() + self.fraction as i32 - exponent.max(1)) as i128,
        };
        let sign = i128::from(value.is_sign_negative() && !value.is_nan());
        (sign << self.exponent | i128::from(exponent)) << self.fraction
            | fraction & ((1 << self.fraction) - 1)
    }

    pub fn round(self, number: impl Into<Unrounded>, rounding: Rounding) -> f64 {
        let Unrounded { value, error, scale } = number.into();
        let rounding = match rounding {
            Rounding::TowardZero if value < 0.0 => Rounding::Up,
            Rounding::TowardZero => Rounding::Down,
            other => other,
        };
        let value = match rounding {
            Rounding::Up if error > 0.0 => value.next_up(),
            Rounding::Down if error < 0.0 => value.next_down(),
            _ => value,
        };
        if value == 0.0 || !value.is_finite() {
            return value;
        }
        // Counts in units of the last place. Anything below a quarter of one rounds like a quarter.
        let unit = (ilogb(value) + scale).max(1 - self.bias()) - self.fraction as i32;
        let count = scalbn(value, (scale - unit).max(-2 - ilogb(value)));
        let tie = count.fract().abs() == 0.5;
        let count = match rounding {
            Rounding::Nearest if !tie || error == 0.0 || error.is_nan() => count.round_ties_even(),
            Rounding::Nearest if error > 0.0 => count.ceil(),
            Rounding::Up => count.ceil(),
            _ => count.floor(),
        };
        match (scalbn(count, unit), rounding) {
            (result, _) if result.abs() <= self.largest() => result,
            (..0.0, Rounding::Up) | (0.0.., Rounding::Down) => self.largest().copysign(value),
            _ => f64::INFINITY.copysign(value),
        }
    }
}

/// The MODE register. It has one set of fields for singles, and one for halves and doubles.
#[derive(Clone, Copy)]
pub struct Mode {
    pub bits: u32,
    /// See [`Dispatch::fuses`](crate::Dispatch::fuses).
    pub fuses: bool,
}

impl Mode {
    fn fields(self, format: Format) -> u32 {
        if format == Format::SINGLE { self.bits } else { self.bits >> 2 }
    }

    pub fn rounding(self, format: Format) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::TowardZero]
            [self.fields(format) as usize & 3]
    }

    pub fn input(self, format: Format, bits: i128) -> f64 {
        let value = format.decode(bits);
        if self.fields(format) & 0x10 == 0 { format.flush(value) } else { value }
    }

    pub fn flushes_results(self, format: Format) -> bool {
        self.fields(format) & 0x20 == 0
    }

    pub fn output(self, format: Format, number: impl Into<Unrounded>) -> f64 {
        let number = number.into();
        let mut value = format.round(number, self.rounding(format));
        if format == Format::HALF && self.bits & 1 << 23 != 0 && number.value.is_finite() {
            value = value.clamp(-format.largest(), format.largest());
        }
        if self.flushes_results(format) { format.flush(value) } else { value }
    }

    pub fn is_ieee(self) -> bool {
        self.bits & 0x200 != 0
    }

    pub fn clamps_nan_to_zero(self) -> bool {
        self.bits & 0x100 != 0
    }
}

/// The integer for a fraction of `unit`. The guides give no precision, and the APIs ask for a single's.
pub fn normalize(value: f64, unit: f64) -> i128 {
    ((value * unit) as f32).round_ties_even() as i128
}

/// The smaller value, or the one that is a number. Here -0 is below +0.
pub fn minimum(a: f64, b: f64) -> f64 {
    if b.is_nan() || a < b || a == b && a.is_sign_negative() { a } else { b }
}

pub fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singles_and_doubles_agree_with_the_cpu() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [a, b, c] = [(); 3].map(|()| f32::from_bits(rng.u32(..) & !0 << rng.u8(..24)));
            let [x, y, z] = [a, b, c].map(|value| Format::SINGLE.decode(value.to_bits().into()));
            let ours = Format::SINGLE.round(Unrounded::fused(x, y, z, Rounding::Nearest), Rounding::Nearest);
            let theirs = Some(a.mul_add(b, c)).filter(|value| !value.is_nan()).unwrap_or(f32::NAN);
            assert_eq!(Format::SINGLE.encode(ours), theirs.to_bits().into(), "{a:e} * {b:e} + {c:e}");
            let bits = rng.u64(..) & !(1 << 62);
            assert_eq!(Format::DOUBLE.decode(bits.into()).to_bits(), bits);
        }
    }

    #[test]
    fn directed_rounding_sees_what_a_double_loses() {
        let sum =
            |format: Format, c, rounding| format.round(Unrounded::fused(1.0, 1.0, c, rounding), rounding);
        assert_eq!(sum(Format::SINGLE, 1e-30, Rounding::Up), 1f32.next_up().into());
        assert_eq!(sum(Format::SINGLE, -1e-30, Rounding::TowardZero), 1f32.next_down().into());
        assert_eq!(sum(Format::DOUBLE, -1e-30, Rounding::Down), 1f64.next_down());
        assert_eq!(sum(Format::DOUBLE, -1e-30, Rounding::Up), 1.0);
        assert!(sum(Format::HALF, -1.0, Rounding::Down).is_sign_negative());
        assert_eq!(sum(Format::HALF, 1e6, Rounding::TowardZero), 65504.0);
    }
}
