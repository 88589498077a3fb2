//! The helpers of a correctly rounded division, and of the reduction of a large angle.

use puck_isa::{Op, TWO_OVER_PI, Type as GuestType};

use super::float::{bias, exponent_field, is_finite, scale};
use crate::ir::{Alu, Node, Type};
use crate::lift::pick;

/// The format that `op` divides in. Its operands may be wider.
fn format(op: Op) -> Type {
    if op.types().dst == GuestType::F64 { Type::F64 } else { Type::F32 }
}

/// The exponent field that a value has in the format `kind`.
fn exponent_in(kind: Type, value: Node<'_>) -> Node<'_> {
    let (field, excess) = (exponent_field(value), bias(value.kind()) - bias(kind));
    if excess == 0 { field } else { (field.max(excess) - excess).min(2 * bias(kind) + 1) }
}

/// The power of two by which operands are moved out of the way of denormals.
fn step(kind: Type) -> i32 {
    if kind == Type::F64 { 128 } else { 64 }
}

/// `v_div_scale`: `this`, which is one of the other two, scaled so that no step of the division
/// leaves the normal range; and whether that scales the quotient.
pub(super) fn prescale<'b>(op: Op, [this, denominator, numerator]: [Node<'b>; 3]) -> (Node<'b>, Node<'b>) {
    let (kind, bias) = (format(op), bias(format(op)));
    let (huge, tiny) = if kind == Type::F64 { (768, 53) } else { (96, 23) };
    let (top, bottom) = (exponent_in(kind, numerator), exponent_in(kind, denominator));
    let (huge_quotient, tiny_quotient) = (!top.less(bottom + huge), (top + (bias - 2)).less(bottom));
    let tiny_reciprocal = bottom.greater(2 * bias - 2);
    let (is_bottom, is_top) = (this.equals(denominator), this.equals(numerator));
    let down = tiny_reciprocal & (is_bottom | !tiny_quotient);
    let up = !tiny_reciprocal & tiny_quotient.select(is_top, bottom.equals(0) | top.less(tiny + 1));
    let factor = |exponent| this.like(2f64.powi(exponent));
    let up = huge_quotient.select(is_bottom, up);
    let scaled = this * up.select(factor(step(kind)), down.select(factor(-step(kind)), 1.0));
    let zero = denominator.equals(0.0) | numerator.equals(0.0);
    (zero.select(this.like(f64::NAN), scaled), !zero & (huge_quotient | tiny_quotient))
}

/// `v_div_fmas`: the last step, which scales `sum`, the operands' multiply-add. The addend is the quotient so far, whose size tells which way
/// it was scaled.
pub(super) fn last_step<'b>(op: Op, [a, b, c]: [Node<'b>; 3], sum: Node<'b>, scaled: Node<'b>) -> Node<'b> {
    let kind = format(op);
    let factor = |exponent| a.like(2f64.powi(exponent));
    let (down, up) = (factor(-step(kind)), factor(step(kind)));
    let shrinks = scaled & c.unary(Alu::Abs).less(2.0);
    let back = shrinks.select(down, scaled.select(up, 1.0));
    // The hardware scales before it rounds. Beside a product that overflows, so small an addend is nothing.
    (shrinks & !is_finite(a * b) & is_finite(c)).select(a * down * b, sum * back)
}

/// `v_div_fixup`: the quotient with its sign, or what IEEE 754 prescribes for special operands.
pub(super) fn fix_up<'b>(op: Op, [quotient, denominator, numerator]: [Node<'b>; 3]) -> Node<'b> {
    let [size, bottom, top] = [quotient, denominator, numerator].map(|value| value.unary(Alu::Abs));
    let infinity = size.like(f64::INFINITY);
    let kind = format(op);
    let fraction = if kind == Type::F64 { 52 } else { 23 };
    let underflows = (exponent_in(kind, top) + (bias(kind) + fraction)).less(exponent_in(kind, bottom));
    let (infinite, zero) =
        (bottom.equals(0.0) | top.equals(infinity), top.equals(0.0) | bottom.equals(infinity));
    // The steps of a division that overflows end in a NaN.
    let size = (zero | underflows & !infinite)
        .select(size.like(0.0), (infinite | size.is_nan()).select(infinity, size));
    let negative = (denominator.bits() ^ numerator.bits()).signed_less(0);
    (infinite & zero | top.is_nan() | bottom.is_nan())
        .select(size.like(f64::NAN), negative.select(-size, size))
}

/// `v_trig_preop_f64`: 53 bits of 2/pi, from where they begin to matter to the angle.
pub(super) fn two_over_pi<'b>(angle: Node<'b>, segment: Node<'b>) -> Node<'b> {
    let (b, exponent) = (angle.builder, exponent_field(angle));
    let skipped = (segment & 31) * 53 + exponent.max(1077) - 1077;
    let table: Vec<_> = TWO_OVER_PI.into_iter().chain([0]).map(|bits| b.constant(Type::U64, bits)).collect();
    let [first, second] = [0, 1].map(|next| pick((skipped >> 6) + next, &table));
    let bits = (first << skipped | (second >> 1) >> !skipped) >> 11;
    let [high, low] = [bits.high(), bits.low()].map(|half| half.convert(Alu::FromUnsigned, Type::F64));
    scale(high * 2f64.powi(32) + low, exponent.less(1968).select(b.word(0), 128) - skipped - 53)
}
