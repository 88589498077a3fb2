//! The instructions that treat a dword as a row of small integers.

use puck_isa::Op;

use crate::ir::{Alu, Node};
use crate::lift::{either, pick};

/// Adds up `term` of each pair of fields of `a` and `b`.
fn sum<'b>(
    a: Node<'b>,
    b: Node<'b>,
    bits: u32,
    signed: bool,
    term: impl Fn(Node<'b>, Node<'b>) -> Node<'b>,
) -> Node<'b> {
    let field = |of: Node<'b>, at| if signed { of.signed_field(at, bits) } else { of.field(at, bits) };
    (0..32).step_by(bits as usize).fold(a.like(0), |sum, at| sum + term(field(a, at), field(b, at)))
}

fn distance<'b>(a: Node<'b>, b: Node<'b>) -> Node<'b> {
    a.max(b) - a.min(b)
}

/// The sum of the distances between bytes. If `masked`, the zeros of `b` do not count.
pub(super) fn byte_distances<'b>(a: Node<'b>, b: Node<'b>, masked: bool) -> Node<'b> {
    sum(a, b, 8, false, |a, b| (b.is_nonzero() | a.builder.truth(!masked)).select(distance(a, b), 0))
}

/// What an instruction adds to its third source. It always fits in a dword.
pub(super) fn addend<'b>(op: Op, a: Node<'b>, b: Node<'b>) -> Option<Node<'b>> {
    use Op::*;
    let dot = |bits| sum(a, b, bits, op.types().dst.is_signed(), |a, b| a * b);
    Some(match op {
        v_dot4_u32_u8 | v_dot4_i32_i8 | v_dot4c_i32_i8 => dot(8),
        v_dot8_u32_u4 | v_dot8_i32_i4 => dot(4),
        v_sad_u8 | v_msad_u8 => byte_distances(a, b, op == v_msad_u8),
        v_sad_hi_u8 => byte_distances(a, b, false) << 16,
        v_sad_u16 => sum(a, b, 16, false, distance),
        v_sad_u32 => distance(a, b),
        _ => return None,
    })
}

/// Selectors 0 to 7 take a byte of `high:low`, 8 to 11 spread the sign of one of its halves, 12
/// is zero, and the rest are all ones.
fn permuted<'b>(high: Node<'b>, low: Node<'b>, selector: Node<'b>) -> Node<'b> {
    let plain = || pick(selector >> 2, &[low, high]).field(selector << 3, 8);
    let sign = || pick(selector >> 1 & 1, &[low, high]).signed_field((selector << 4) + 15, 1) & 0xff;
    let fixed = || selector.equals(12).select(low.like(0), 0xff);
    either(selector.less(8), plain, || either(selector.less(12), sign, fixed))
}

pub(super) fn evaluate<'b>(op: Op, [a, b, c]: [Node<'b>; 3]) -> Option<Node<'b>> {
    let bytes = |count: u32, byte: &dyn Fn(u32) -> Node<'b>| {
        (0..8 * count).step_by(8).fold(a.like(0), |all, at| all | byte(at) << at)
    };
    Some(match op {
        Op::v_perm_b32 => bytes(4, &|at| permuted(a, b, c.field(at, 8))),
        Op::v_lerp_u8 => bytes(4, &|at| (a.field(at, 8) + b.field(at, 8) + c.field(at, 1)) >> 1),
        Op::v_sat_pk_u8_i16 => bytes(2, &|at| a.signed_field(2 * at, 16).binary(Alu::SignedMax, 0).min(0xff)),
        _ => addend(op, a, b)? + c,
    })
}
