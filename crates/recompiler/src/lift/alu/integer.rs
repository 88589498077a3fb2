//! What the integer instructions compute. 16-bit sources arrive widened to 32 bits.

use puck_isa::Op;

use super::bytes;
use crate::ir::{Alu, Node, Type};
use crate::lift::either;

pub(super) fn add_with_carry<'b>(a: Node<'b>, b: Node<'b>, carry: Node<'b>) -> (Node<'b>, Node<'b>) {
    let partial = a + b;
    let sum = partial + carry.as_bit();
    (sum, partial.less(a) | sum.less(partial))
}

pub(super) fn subtract_with_borrow<'b>(a: Node<'b>, b: Node<'b>, borrow: Node<'b>) -> (Node<'b>, Node<'b>) {
    (a - b - borrow.as_bit(), a.less(b) | borrow & a.equals(b))
}

/// A bit field of any width, from none to more than the value has.
pub(super) fn extract<'b>(value: Node<'b>, offset: Node<'b>, width: Node<'b>, signed: bool) -> Node<'b> {
    let within = width.less(value.kind().bits());
    if signed {
        let field = || either(within, || value.signed_field(offset, width), || value.signed_shr(offset));
        either(width.is_nonzero(), field, || value.like(0))
    } else {
        either(within, || value.field(offset, width), || value >> offset)
    }
}

pub(super) fn count_ones(value: Node<'_>) -> Node<'_> {
    match value.kind() {
        Type::U64 => count_ones(value.low()) + count_ones(value.high()),
        _ => value.unary(Alu::CountOnes),
    }
}

/// All ones for zero.
pub(super) fn trailing_zeros(value: Node<'_>) -> Node<'_> {
    match value.kind() {
        Type::U64 => trailing_zeros(value.low()).min(trailing_zeros(value.high()) | 32),
        _ => value.unary(Alu::LowestBit),
    }
}

/// All ones for zero.
pub(super) fn leading_zeros(value: Node<'_>) -> Node<'_> {
    match value.kind() {
        Type::U64 => leading_zeros(value.high()).min(leading_zeros(value.low()) | 32),
        _ => value.is_nonzero().select(value.unary(Alu::HighestBit) ^ 31, u32::MAX),
    }
}

pub(super) fn leading_sign_bits(value: Node<'_>) -> Node<'_> {
    leading_zeros(value ^ value.signed_shr(value.kind().bits() - 1))
}

fn sign_extend(value: Node<'_>) -> Node<'_> {
    value.pair(value.signed_shr(31))
}

fn median<'b>(min: Alu, max: Alu, [a, b, c]: [Node<'b>; 3]) -> Node<'b> {
    a.binary(min, b).binary(max, a.binary(max, b).binary(min, c))
}

pub(super) fn evaluate<'b>(op: Op, sources: [Node<'b>; 3]) -> Option<Node<'b>> {
    use Alu::{Max, Min, SignedMax, SignedMin};
    use Op::*;
    let [a, b, c] = sources;
    let (u24, i24) = (|value: Node<'b>| value & 0xff_ffff, |value: Node<'b>| value.signed_field(0, 24));
    Some(match op {
        v_add_nc_u32 | v_add_nc_i32 | v_add_nc_u16 | v_add_nc_i16 | v_pk_add_u16 | v_pk_add_i16 => a + b,
        v_sub_nc_u32 | v_sub_nc_i32 | v_sub_nc_u16 | v_sub_nc_i16 | v_pk_sub_u16 | v_pk_sub_i16 => a - b,
        v_subrev_nc_u32 => b - a,
        v_add3_u32 => a + b + c,
        v_mul_lo_u32 | v_mul_lo_i32 | v_mul_lo_u16 | v_pk_mul_lo_u16 => a * b,
        v_mul_hi_u32 => a.binary(Alu::MulHigh, b),
        v_mul_hi_i32 => a.binary(Alu::SignedMulHigh, b),
        v_mul_u32_u24 => u24(a) * u24(b),
        v_mul_i32_i24 => i24(a) * i24(b),
        v_mul_hi_u32_u24 => u24(a).binary(Alu::MulHigh, u24(b)),
        v_mul_hi_i32_i24 => i24(a).binary(Alu::SignedMulHigh, i24(b)),
        v_mad_u32_u24 => u24(a) * u24(b) + c,
        v_mad_i32_i24 => i24(a) * i24(b) + c,
        v_mad_u16 | v_mad_i16 | v_mad_u32_u16 | v_mad_i32_i16 | v_pk_mad_u16 | v_pk_mad_i16 => a * b + c,
        v_min_u32 | v_min_u16 | v_pk_min_u16 => a.min(b),
        v_max_u32 | v_max_u16 | v_pk_max_u16 => a.max(b),
        v_min_i32 | v_min_i16 | v_pk_min_i16 => a.binary(SignedMin, b),
        v_max_i32 | v_max_i16 | v_pk_max_i16 => a.binary(SignedMax, b),
        v_min3_u32 | v_min3_u16 => a.min(b).min(c),
        v_max3_u32 | v_max3_u16 => a.max(b).max(c),
        v_min3_i32 | v_min3_i16 => a.binary(SignedMin, b).binary(SignedMin, c),
        v_max3_i32 | v_max3_i16 => a.binary(SignedMax, b).binary(SignedMax, c),
        v_med3_u32 | v_med3_u16 => median(Min, Max, sources),
        v_med3_i32 | v_med3_i16 => median(SignedMin, SignedMax, sources),
        v_dot2_u32_u16 | v_dot2_i32_i16 => a * b + c,
        v_not_b32 => !a,
        v_and_b32 => a & b,
        v_or_b32 => a | b,
        v_xor_b32 => a ^ b,
        v_xnor_b32 => !(a ^ b),
        v_or3_b32 => a | b | c,
        v_xor3_b32 => a ^ b ^ c,
        v_and_or_b32 => a & b | c,
        v_xad_u32 => (a ^ b) + c,
        v_lshlrev_b32 | v_lshlrev_b64 => b << a,
        v_lshrrev_b32 | v_lshrrev_b64 => b >> a,
        v_ashrrev_i32 | v_ashrrev_i64 => b.signed_shr(a),
        v_lshlrev_b16 | v_pk_lshlrev_b16 => b << (a & 15),
        v_lshrrev_b16 | v_pk_lshrrev_b16 => b >> (a & 15),
        v_ashrrev_i16 | v_pk_ashrrev_i16 => b.signed_shr(a & 15),
        v_lshl_add_u32 => (a << b) + c,
        v_lshl_or_b32 => a << b | c,
        v_add_lshl_u32 => (a + b) << c,
        v_alignbit_b32 => b.funnel(a, c),
        v_alignbyte_b32 => b.funnel(a, c << 3),
        v_bfe_u32 => extract(a, b, c & 31, false),
        v_bfe_i32 => extract(a, b, c & 31, true),
        v_bfi_b32 => a & b | !a & c,
        v_bfm_b32 => ((a.like(1) << a) - 1) << b,
        v_bfrev_b32 => a.unary(Alu::ReverseBits),
        v_bcnt_u32_b32 => count_ones(a) + b,
        v_ffbl_b32 => trailing_zeros(a),
        v_ffbh_u32 => leading_zeros(a),
        v_ffbh_i32 => leading_sign_bits(a),
        _ => return bytes::evaluate(op, sources),
    })
}

/// The result and the carry of the instructions that have both.
pub(super) fn evaluate_with_carry<'b>(op: Op, [a, b, c]: [Node<'b>; 3]) -> Option<(Node<'b>, Node<'b>)> {
    use Op::*;
    let none = a.builder.truth(false);
    Some(match op {
        v_add_co_u32 => add_with_carry(a, b, none),
        v_add_co_ci_u32 => add_with_carry(a, b, c),
        v_sub_co_u32 => subtract_with_borrow(a, b, none),
        v_sub_co_ci_u32 => subtract_with_borrow(a, b, c),
        v_subrev_co_u32 => subtract_with_borrow(b, a, none),
        v_subrev_co_ci_u32 => subtract_with_borrow(b, a, c),
        v_mad_u64_u32 => {
            let sum = a.pair(0) * b.pair(0) + c;
            (sum, sum.less(c))
        }
        v_mad_i64_i32 => {
            let product = sign_extend(a) * sign_extend(b);
            let sum = product + c;
            // The carry is bit 64 of the exact sum.
            (sum, (product ^ c).signed_less(0) ^ sum.less(c))
        }
        _ => return None,
    })
}

/// What an instruction's wrapped `result` is under the clamp modifier, if it has no carry.
/// `more` is the product of the high halves of a two-term dot product, or else zero.
pub(super) fn saturate<'b>(
    op: Op,
    [a, b, c]: [Node<'b>; 3],
    more: [Node<'b>; 2],
    result: Node<'b>,
) -> Node<'b> {
    use Op::*;
    let signed = op.types().dst.is_signed();
    let wide = |value: Node<'b>| if signed { sign_extend(value) } else { value.pair(0) };
    let short = |value: Node<'b>| wide(if signed { value.signed_field(0, 24) } else { value & 0xff_ffff });
    let exact = match op {
        v_add_nc_u32 => return result.less(a).select(a.like(u32::MAX), result),
        v_sub_nc_u32 | v_sub_nc_u16 | v_pk_sub_u16 => return a.max(b) - b,
        v_subrev_nc_u32 => return a.max(b) - a,
        _ if op.types().dst.bits() == 16 || op.name().starts_with("v_pk") => {
            return saturate_short(result, signed);
        }
        v_add_nc_i32 => wide(a) + wide(b),
        v_sub_nc_i32 => wide(a) - wide(b),
        v_mul_u32_u24 | v_mul_i32_i24 => short(a) * short(b),
        v_mad_u32_u24 | v_mad_i32_i24 | v_mad_u32_u16 | v_mad_i32_i16 => short(a) * short(b) + wide(c),
        v_dot2_u32_u16 | v_dot2_i32_i16 => wide(a * b) + wide(more[0] * more[1]) + wide(c),
        _ => match bytes::addend(op, a, b) {
            Some(addend) => wide(addend) + wide(c),
            None => return result,
        },
    };
    let limit = if signed { exact.high().signed_shr(31) ^ 0x7fff_ffff } else { result.like(u32::MAX) };
    exact.equals(wide(result)).select(result, limit)
}

/// The nearest 16-bit integer.
pub(super) fn saturate_short(value: Node<'_>, signed: bool) -> Node<'_> {
    if signed {
        value.binary(Alu::SignedMax, 0xffff_8000).binary(Alu::SignedMin, 0x7fff)
    } else {
        value.min(0xffff)
    }
}

/// The same for an instruction with a carry.
pub(super) fn saturate_by_carry<'b>(op: Op, result: Node<'b>, carry: Node<'b>) -> Node<'b> {
    let ones = !result.like(0);
    match op {
        // This carry is the sign of the exact sum.
        Op::v_mad_i64_i32 => {
            (carry ^ result.signed_less(0)).select(carry.select(!(ones >> 1), ones >> 1), result)
        }
        _ if op.name().starts_with("v_sub") => carry.select(result.like(0), result),
        _ => carry.select(ones, result),
    }
}
