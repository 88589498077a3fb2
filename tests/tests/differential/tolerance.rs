//! How far a host's float result may be from the interpreter's.

use half::f16;
use puck_isa::{Op, Type};

/// The four dwords of a result. A float result is in the first, or the first two.
pub type Record = [u32; 4];

#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    /// The type of the result. Only floats may differ at all.
    pub kind: Type,
    /// How many dwords hold such a result.
    pub dwords: usize,
    /// The error allowed, in units in the last place.
    pub ulps: f64,
    /// The error allowed however small the result is.
    pub absolute: f64,
    /// A single that should have been flushed on the way may not have been.
    pub flushes: bool,
}

impl Tolerance {
    /// Nothing for what IEEE 754 defines; else what Vulkan promises of the nearest operation.
    pub fn of(op: Op, keeps_singles: bool) -> Self {
        let (name, kind) = (op.name(), op.types().dst);
        let is = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let (ulps, absolute) = match () {
            () if is(&["sin", "cos"]) => (1.0, 1.0 / 2048.0),
            () if is(&["log"]) => (3.0, 1.0 / f64::from(1 << 21)),
            () if is(&["v_exp"]) && kind == Type::F32 => (259.0, 0.0),
            () if is(&["rcp", "rsq", "sqrt"]) && kind == Type::F64 => (3.0 * f64::from(1 << 29), 0.0),
            () if is(&["rcp", "rsq", "sqrt", "v_exp"]) => (3.0, 0.0),

            // It is rounded to a single first.
            () if is(&["fma"]) && is(&["f16"]) => (1.0, 0.0),
            () => (0.0, 0.0),
        };
        Self {
            kind,
            dwords: kind.dwords(false).into(),
            ulps,
            absolute,
            flushes: kind == Type::F32 && (!keeps_singles || ulps != 0.0),
        }
    }

    pub fn accepts(self, expected: Record, actual: Record) -> bool {
        let floats = if self.kind.is_float() { self.dwords } else { 0 };
        let (epsilon, smallest) = match self.kind {
            Type::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            Type::F64 => (f64::EPSILON, f64::MIN_POSITIVE),
            _ => (f16::EPSILON.to_f64(), f16::MIN_POSITIVE.to_f64()),
        };
        let close = |(ours, theirs): (f64, f64)| {
            let allowed = self.absolute + self.ulps * epsilon * ours.abs().max(smallest);
            // Vulkan leaves a NaN's payload and a zero's sign to the host.
            ours == theirs
                || ours.is_nan() && theirs.is_nan()
                || ours.is_finite() && (ours - theirs).abs() <= allowed
                || self.flushes && (ours - theirs).abs() <= 4.0 * smallest
        };
        expected[floats..] == actual[floats..]
            && self.values(&expected[..floats]).into_iter().zip(self.values(&actual[..floats])).all(close)
    }

    fn values(self, words: &[u32]) -> Vec<f64> {
        match self.kind {
            Type::F32 => words.iter().map(|&bits| f32::from_bits(bits).into()).collect(),
            Type::F64 => vec![bytemuck::pod_read_unaligned(bytemuck::cast_slice(words))],
            _ => bytemuck::cast_slice(words).iter().map(|&bits| f16::from_bits(bits).to_f64()).collect(),
        }
    }
}
