//! What the floating-point instructions compute. Halves arrive widened to `F32`.

use std::f64::consts::TAU;

use puck_isa::{Op, Type as GuestType};

use super::division;
use crate::ir::{self, Alu, Node, Type};

/// The inline constant that compilers scale an angle by before `v_sin` and `v_cos`.
const INVERSE_TAU: f32 = 0.159_154_94;

/// Adding this to a single rounds its fraction away, at a quarter of what a rounding instruction costs a GPU.
pub(in crate::lift) const NO_FRACTION: f64 = 1.5 * (1 << 23) as f64;

/// The widths of a float's fraction and exponent.
fn shape(kind: Type) -> (u32, u32) {
    if kind == Type::F64 { (52, 11) } else { (23, 8) }
}

pub(super) fn fraction_bits(kind: GuestType) -> u32 {
    match kind {
        GuestType::F16 => 10,
        GuestType::F64 => 52,
        _ => 23,
    }
}

pub(super) fn bias(kind: Type) -> u32 {
    (1 << (shape(kind).1 - 1)) - 1
}

pub(super) fn exponent_field(value: Node<'_>) -> Node<'_> {
    let (fraction, width) = shape(value.kind());
    if width == 8 { value.bits() } else { value.bits().high() }.field(fraction % 32, width)
}

/// Asks the bits, since a host's compiler may take a comparison with infinity to be decided.
pub(super) fn is_finite(value: Node<'_>) -> Node<'_> {
    exponent_field(value).less(2 * bias(value.kind()) + 1)
}

/// With a NaN among them, it is the least of the others.
fn median(mut sources: [Node<'_>; 3]) -> Node<'_> {
    let is_bound =
        |value: &Node<'_>| value.constant().is_some_and(|bits| !f32::from_bits(bits as u32).is_nan());
    sources.sort_by_key(is_bound);
    let [a, b, c] = sources;
    let clamped = a.max(b.min(c)).min(b.max(c));
    if is_bound(&b) { clamped } else { (b.is_nan() | c.is_nan()).select(a.min(b).min(c), clamped) }
}

/// Zero times anything is zero, as in Direct3D 9.
fn legacy_factors<'b>(a: Node<'b>, b: Node<'b>) -> [Node<'b>; 2] {
    let zero = a.equals(0.0) | b.equals(0.0);
    [a, b].map(|factor| zero.select(factor.like(0.0), factor))
}

/// The guest's angles are in turns. Hosts are accurate only within half a turn of zero.
fn radians(turns: Node<'_>) -> Node<'_> {
    let scaled =
        turns.op() == ir::Op::Alu(Alu::FloatMul) && turns.argument(1) == turns.builder.float(INVERSE_TAU);
    if scaled { turns.argument(0) } else { (turns - (turns + NO_FRACTION - NO_FRACTION)) * TAU }
}

/// Stays below one in a float of `digits` binary digits.
fn fract(value: Node<'_>, digits: i32) -> Node<'_> {
    let below_one = value.like(1.0 - 2f64.powi(-digits));
    let fraction = value - value.unary(Alu::Floor);
    // Written so that NaN passes through.
    below_one.less(fraction).select(below_one, fraction)
}

/// A double is rounded down or up, as in [`round_even`].
fn truncate(value: Node<'_>) -> Node<'_> {
    match value.kind() {
        Type::F64 => value.less(0.0).select(value.unary(Alu::Ceil), value.unary(Alu::Floor)),
        _ => value.unary(Alu::Trunc),
    }
}

/// On an x86 CPU without AVX-512, lavapipe rounds a double rightly only down and up. Its other two ways leave
/// anything above 2^24 as it is, and take ties toward zero.
pub(super) fn round_even(value: Node<'_>) -> Node<'_> {
    if value.kind() != Type::F64 {
        return value.unary(Alu::RoundEven);
    }
    let below = value.unary(Alu::Floor);
    let (rest, half) = (value - below, below * 0.5);
    let is_odd = half.unary(Alu::Floor).less(half);
    (rest.greater(0.5) | rest.equals(0.5) & is_odd).select(value.unary(Alu::Ceil), below)
}

/// Multiplies by a power of two, in steps that no exponent overflows.
pub(super) fn scale<'b>(value: Node<'b>, exponent: Node<'b>) -> Node<'b> {
    let (fraction, width) = shape(value.kind());
    let bias = bias(value.kind());
    let (mut result, mut left) = (value, exponent);
    let steps = [(); 3].map(|()| {
        let step = left.binary(Alu::SignedMax, 1u32.wrapping_sub(bias)).binary(Alu::SignedMin, bias);
        left = left - step;
        step
    });
    // The longest step comes last, so that a denormal result is rounded once.
    for step in steps.into_iter().rev() {
        let biased = if width == 8 { step + bias } else { (step + bias).pair(0) };
        if step.constant() != Some(0) {
            result = result * (biased << fraction).float();
        }
    }
    result
}

/// The fraction in 0.5..1 and the exponent. Zero, infinity and NaN are their own fraction.
fn split(value: Node<'_>) -> (Node<'_>, Node<'_>) {
    let (fraction, width) = shape(value.kind());
    let (all, half) = ((1 << width) - 1, (1 << (width - 1)) - 2);
    let tiny = exponent_field(value).equals(0);
    let normal = tiny.select(value * 2f64.powi(64), value);
    let exponent = exponent_field(normal);
    let special = exponent.equals(0) | exponent.equals(all);
    let bits = normal.bits();
    let mantissa = bits & !(bits.like(all) << fraction) | bits.like(half) << fraction;
    let power = exponent - tiny.select(exponent.like(half + 64), half);
    (special.select(value, mantissa.float()), special.select(power.like(0), power))
}

/// The face, its two coordinates and twice the major axis of a direction.
fn cube([x, y, z]: [Node<'_>; 3]) -> [Node<'_>; 4] {
    let [ax, ay, az] = [x, y, z].map(|axis| axis.unary(Alu::Abs));
    let is_z = ax.compare(Alu::FloatLessEqual, az) & ay.compare(Alu::FloatLessEqual, az);
    let is_y = ax.compare(Alu::FloatLessEqual, ay);
    let by_axis = |on_x, on_y, on_z| is_z.select(on_z, is_y.select(on_y, on_x));
    let major = by_axis(x, y, z);
    let negative = major.less(0.0);
    let face = by_axis(x.like(0.0), x.like(2.0), x.like(4.0)) + negative.select(x.like(1.0), 0.0);
    let s = by_axis(negative.select(z, -z), x, negative.select(-x, x));
    let t = by_axis(-y, negative.select(-z, z), -y);
    [face, s, t, major * 2.0]
}

pub(super) fn evaluate<'b>(op: Op, sources: [Node<'b>; 3]) -> Option<Node<'b>> {
    use Op::*;
    let [a, b, c] = sources;
    Some(match op {
        v_add_f32 | v_add_f16 | v_add_f64 | v_pk_add_f16 => a + b,
        v_sub_f32 | v_sub_f16 => a - b,
        v_subrev_f32 | v_subrev_f16 => b - a,
        v_mul_f32 | v_mul_f16 | v_mul_f64 | v_pk_mul_f16 => a * b,
        v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 => a * b + c,
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_fma_f64 => a.fma(b, c),
        v_fma_f16 | v_fmac_f16 | v_fmamk_f16 | v_fmaak_f16 | v_pk_fma_f16 | v_pk_fmac_f16 => a.fma(b, c),
        v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 | v_dot2_f32_f16 | v_dot2c_f32_f16 => a.fma(b, c),
        v_mullit_f32 => {
            let (lowest, [x, y]) = (f64::from(f32::MIN), legacy_factors(a, b));
            (b.greater(lowest) & c.greater(0.0)).select(x * y, lowest)
        }
        v_div_fixup_f32 | v_div_fixup_f16 | v_div_fixup_f64 => division::fix_up(op, sources),
        v_trig_preop_f64 => division::two_over_pi(a, b),
        v_mul_legacy_f32 | v_mad_legacy_f32 | v_mac_legacy_f32 | v_fma_legacy_f32 | v_fmac_legacy_f32 => {
            let [a, b] = legacy_factors(a, b);
            match op {
                v_mul_legacy_f32 => a * b,
                v_mad_legacy_f32 | v_mac_legacy_f32 => a * b + c,
                _ => a.fma(b, c),
            }
        }
        v_min_f32 | v_min_f16 | v_min_f64 | v_pk_min_f16 => a.min(b),
        v_max_f32 | v_max_f16 | v_max_f64 | v_pk_max_f16 => a.max(b),
        v_min3_f32 | v_min3_f16 => a.min(b).min(c),
        v_max3_f32 | v_max3_f16 => a.max(b).max(c),
        v_med3_f32 | v_med3_f16 => median(sources),
        v_floor_f32 | v_floor_f16 | v_floor_f64 => a.unary(Alu::Floor),
        v_ceil_f32 | v_ceil_f16 | v_ceil_f64 => a.unary(Alu::Ceil),
        v_trunc_f32 | v_trunc_f16 | v_trunc_f64 => truncate(a),
        v_rndne_f32 | v_rndne_f16 | v_rndne_f64 => round_even(a),
        v_fract_f16 => fract(a, 11),
        v_fract_f32 => fract(a, 24),
        v_fract_f64 => fract(a, 53),
        v_rcp_f32 | v_rcp_iflag_f32 | v_rcp_f16 | v_rcp_f64 => a.like(1.0) / a,
        v_rsq_f32 | v_rsq_f16 | v_rsq_f64 => a.unary(Alu::InverseSqrt),
        v_sqrt_f32 | v_sqrt_f16 | v_sqrt_f64 => a.unary(Alu::Sqrt),
        // A half that overflows must be told from a true infinity.
        v_exp_f16 => is_finite(a).select(a.min(64.0), a).unary(Alu::Exp2),
        v_ldexp_f16 => scale(a, b.binary(Alu::SignedMax, 64u32.wrapping_neg()).binary(Alu::SignedMin, 64)),
        v_exp_f32 => a.unary(Alu::Exp2),
        v_log_f32 | v_log_f16 => a.unary(Alu::Log2),
        v_sin_f32 | v_sin_f16 => radians(a).unary(Alu::Sin),
        v_cos_f32 | v_cos_f16 => radians(a).unary(Alu::Cos),
        v_ldexp_f32 | v_ldexp_f64 => scale(a, b),
        v_frexp_mant_f32 | v_frexp_mant_f16 | v_frexp_mant_f64 => split(a).0,
        v_frexp_exp_i32_f32 | v_frexp_exp_i16_f16 | v_frexp_exp_i32_f64 => split(a).1,
        v_cubeid_f32 => cube(sources)[0],
        v_cubesc_f32 => cube(sources)[1],
        v_cubetc_f32 => cube(sources)[2],
        v_cubema_f32 => cube(sources)[3],
        _ => return None,
    })
}

/// A value as `x * y + z`.
pub(super) fn alone(value: Node<'_>) -> [Node<'_>; 3] {
    [value, value.like(1.0), value.like(0.0)]
}

/// The exact result of an operation that rounds by the mode, as `x * y + z`.
pub(super) fn exact<'b>(op: Op, [a, b, c]: [Node<'b>; 3]) -> Option<[Node<'b>; 3]> {
    let name = op.name().trim_start_matches("v_").trim_start_matches("pk_");
    let sum = |a: Node<'b>, b| [a, a.like(1.0), b];
    Some(match (name.split('_').next()?, op.types().src[0]) {
        ("add", _) => sum(a, b),
        ("sub", _) => sum(a, -b),
        ("subrev", _) => sum(b, -a),
        ("mul", _) => [a, b, a.like(0.0)],
        ("fma" | "fmac" | "fmamk" | "fmaak" | "mad" | "mac" | "madmk" | "madak", _) => [a, b, c],
        ("cvt", from) if from.is_float() => alone(a),
        ("cvt", from) if matches!(op, Op::v_cvt_f32_i32 | Op::v_cvt_f32_u32) || from.bits() == 16 => {
            alone(a.convert(if from.is_signed() { Alu::FromSigned } else { Alu::FromUnsigned }, Type::F64))
        }
        _ => return None,
    })
}
