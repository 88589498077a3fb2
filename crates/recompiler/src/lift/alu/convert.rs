//! Conversions between number formats.

use puck_isa::Op;

use super::float::round_even;
use super::integer::saturate_short;
use super::range::Range;
use crate::ir::{Alu, Node, Type};

/// The largest finite half.
const HALF_MAX: f64 = 65504.0;

/// An `F32` as the nearest half, in the low bits of a `U32`.
pub(in crate::lift) fn pack_half(value: Node<'_>) -> Node<'_> {
    // A sum with 2^13 times the value's power of two keeps as many of its bits as a half does.
    let size = value.unary(Alu::Abs);
    let magnet = (size.bits() & 0x7f80_0000).float().max(2f64.powi(-14)).min(HALF_MAX) * 2f64.powi(13);
    let rounded = size + magnet - magnet;
    let rounded = rounded.greater(HALF_MAX).select(size.like(f64::INFINITY), rounded);
    pack_by_host(rounded, size.like(0.0)) | value.bits() >> 16 & 0x8000
}

pub(in crate::lift) fn pack_half_toward_zero(value: Node<'_>) -> Node<'_> {
    pack_toward_zero(value, value.like(0.0))
}

/// Two `F32` as halves. It is exact if halves can hold them, and else either neighbour.
fn pack_by_host<'b>(low: Node<'b>, high: Node<'b>) -> Node<'b> {
    low.apply_with(crate::ir::Op::Alu(Alu::PackHalves), Type::U32, high)
}

/// The half in the low bits of a `U32` as an `F32`.
pub(in crate::lift) fn unpack_half(bits: Node<'_>) -> Node<'_> {
    bits.convert(Alu::UnpackHalf, Type::F32)
}

/// Two `F32` as the nearest halves toward zero. Where the host has rounded away from zero, that is one step back.
fn pack_toward_zero<'b>(low: Node<'b>, high: Node<'b>) -> Node<'b> {
    let near = pack_by_host(low, high);
    // The mask also keeps a host's compiler from taking the two conversions for none.
    let sizes = near & 0x7fff_7fff;
    let step = |value: Node<'b>, at: u32| match value.constant() {
        Some(0) => near.like(0),
        _ => unpack_half(sizes >> at).greater(value.unary(Alu::Abs)).select(near.like(1 << at), 0),
    };
    near - step(low, 0) - step(high, 16)
}

/// Truncates a float to a 32-bit integer. What is out of range saturates, and NaN is zero.
pub(in crate::lift) fn to_integer(value: Node<'_>, signed: bool) -> Node<'_> {
    let (op, lowest, end, largest) = match signed {
        true => (Alu::ToSigned, -(2f64.powi(31)), 2f64.powi(31), 0x7fff_ffff),
        false => (Alu::ToUnsigned, 0.0, 2f64.powi(32), u32::MAX),
    };
    let Range { low, high, may_be_nan, .. } = Range::of(value);
    let mut result =
        if may_be_nan || f64::from(low) < lowest { value.max(lowest) } else { value }.convert(op, Type::U32);
    if f64::from(high) >= end {
        result = value.like(end).compare(Alu::FloatLessEqual, value).select(result.like(largest), result);
    }
    if signed && may_be_nan { value.is_nan().select(result.like(0), result) } else { result }
}

/// Rounds a float in 0..1, or in -1..1, to an integer up to `largest`, which is an `F32`.
pub(in crate::lift) fn to_normalized<'b>(value: Node<'b>, largest: Node<'b>, signed: bool) -> Node<'b> {
    let clamped = value.max(if signed { -1.0 } else { 0.0 }).min(1.0);
    let clamped = if signed { value.is_nan().select(value.like(0.0), clamped) } else { clamped };
    round_even(clamped * largest).convert(Alu::ToSigned, Type::U32)
}

pub(super) fn evaluate<'b>(op: Op, [a, b, c]: [Node<'b>; 3]) -> Option<Node<'b>> {
    use Op::*;
    let pack = |convert: &dyn Fn(Node<'b>) -> Node<'b>| convert(a) & 0xffff | convert(b) << 16;
    let signed_short = |value| saturate_short(value, true);
    let unorm = |value: Node<'b>| to_normalized(value, value.like(65535.0), false);
    let snorm = |value: Node<'b>| to_normalized(value, value.like(32767.0), true);
    let byte = |at: u32| a.field(8 * at, 8).convert(Alu::FromUnsigned, Type::F32);
    Some(match op {
        v_cvt_f32_u32 | v_cvt_f16_u16 => a.convert(Alu::FromUnsigned, Type::F32),
        v_cvt_f32_i32 | v_cvt_f16_i16 => a.convert(Alu::FromSigned, Type::F32),
        v_cvt_f64_u32 => a.convert(Alu::FromUnsigned, Type::F64),
        v_cvt_f64_i32 => a.convert(Alu::FromSigned, Type::F64),
        v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_f32_f64 | v_cvt_f64_f32 => a,
        v_cvt_u32_f32 | v_cvt_u32_f64 => to_integer(a, false),
        v_cvt_i32_f32 | v_cvt_i32_f64 => to_integer(a, true),
        v_cvt_u16_f16 => to_integer(a, false).min(0xffff),
        v_cvt_i16_f16 => signed_short(to_integer(a, true)),
        v_cvt_flr_i32_f32 => to_integer(a.unary(Alu::Floor), true),
        v_cvt_rpi_i32_f32 => {
            let floor = a.unary(Alu::Floor);
            to_integer(floor, true)
                + (!(a - floor).less(0.5) & a.unary(Alu::Abs).less(2f64.powi(23))).as_bit()
        }
        v_cvt_off_f32_i4 => a.signed_field(0, 4).convert(Alu::FromSigned, Type::F32) * 0.0625,
        v_cvt_f32_ubyte0 => byte(0),
        v_cvt_f32_ubyte1 => byte(1),
        v_cvt_f32_ubyte2 => byte(2),
        v_cvt_f32_ubyte3 => byte(3),
        v_cvt_pk_u8_f32 => {
            c & !(c.like(0xff) << (b << 3)) | to_integer(round_even(a), false).min(0xff) << (b << 3)
        }
        v_cvt_norm_u16_f16 => unorm(a),
        v_cvt_norm_i16_f16 => snorm(a),
        v_cvt_pknorm_u16_f32 | v_cvt_pknorm_u16_f16 => pack(&unorm),
        v_cvt_pknorm_i16_f32 | v_cvt_pknorm_i16_f16 => pack(&snorm),
        v_cvt_pk_u16_u32 => pack(&|value| value.min(0xffff)),
        v_cvt_pk_i16_i32 => pack(&signed_short),
        v_cvt_pkrtz_f16_f32 => pack_toward_zero(a, b),
        v_pack_b32_f16 => pack_by_host(a, b),
        _ => return None,
    })
}
