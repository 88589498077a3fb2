//! Comparisons, scalar and vector.

use puck_isa::{Condition, Type as GuestType};

use super::range::Range;
use crate::ir::{Alu, Node};

/// Compares two numbers of type `kind`, which are already widened to 32 bits or more.
pub(super) fn compare<'b>(condition: Condition, kind: GuestType, a: Node<'b>, b: Node<'b>) -> Node<'b> {
    use Condition::*;
    let float = kind.is_float();
    let by_sign = |a, b, or_equal| float.then(|| less_by_sign(a, b, or_equal)).flatten();
    let less = |a: Node<'b>, b| match kind.is_signed() {
        true => a.signed_less(b),
        false => by_sign(a, b, false).unwrap_or_else(|| a.less(b)),
    };
    let at_most = |a: Node<'b>, b| match float {
        true => by_sign(a, b, true).unwrap_or_else(|| a.compare(Alu::FloatLessEqual, b)),
        false => !less(b, a),
    };

    match condition {
        False | Class => a.builder.truth(false),
        True => a.builder.truth(true),
        Less => less(a, b),
        Equal => a.equals(b),
        LessEqual => at_most(a, b),
        Greater => less(b, a),
        GreaterEqual => at_most(b, a),
        LessGreater => a.compare(Alu::FloatLessGreater, b),
        Ordered => !(a.is_nan() | b.is_nan()),
        Unordered => a.is_nan() | b.is_nan(),
        NotLess => !less(a, b),
        NotEqual => !a.equals(b),
        NotLessEqual => !at_most(a, b),
        NotGreater => !less(b, a),
        NotGreaterEqual => !at_most(b, a),
        NotLessGreater => !a.compare(Alu::FloatLessGreater, b),
    }
}

/// Whether `a` is less than `b`, if one is a constant and the sign of the other makes it so for every number. NVIDIA's
/// driver takes such a comparison for true even of NaN.
fn less_by_sign<'b>(a: Node<'b>, b: Node<'b>, or_equal: bool) -> Option<Node<'b>> {
    let clears_zero = |bound: Node<'b>, side: f32| {
        let bits = bound.constant().filter(|_| bound.kind().bits() == 32);
        bits.map(|bits| side * f32::from_bits(bits as u32))
            .is_some_and(|distance| distance >= f32::MIN_POSITIVE || or_equal && distance == 0.0)
    };
    if clears_zero(a, -1.0) && Range::of(b).low >= 0.0 {
        return Some(!b.is_nan());
    }
    (clears_zero(b, 1.0) && Range::of(a).high <= 0.0).then(|| !a.is_nan())
}

/// Whether `condition` holds between equal numbers.
pub(super) fn holds_if_equal(condition: Condition) -> bool {
    use Condition::*;
    matches!(
        condition,
        True | Equal | LessEqual | GreaterEqual | Ordered | NotLess | NotGreater | NotLessGreater
    )
}

/// Whether the bit of `classes` for the class of a float, given as its bits, is set.
pub(super) fn is_in_class<'b>(bits: Node<'b>, kind: GuestType, classes: Node<'b>) -> Node<'b> {
    let b = bits.builder;
    let (width, fraction) = (kind.bits(), super::float::fraction_bits(kind));
    let constant = |value: u64| b.constant(bits.kind(), value);
    let magnitudes = (1u64 << (width - 1)) - 1;
    let infinity = magnitudes >> fraction << fraction;
    let (magnitude, negative) = (bits & constant(magnitudes), bits.bit(width - 1));
    // Bits 6 to 9 are zero, denormal, normal and infinite; the negative classes mirror them.
    let starts = [1, 1 << fraction, infinity].map(|start| (!magnitude.less(constant(start))).as_bit());
    let rank = starts[0] + starts[1] + starts[2];
    let number = negative.select(b.word(5) - rank, rank + 6);
    let quiet = bits.bit(fraction - 1).as_bit();
    classes.bit(magnitude.greater(constant(infinity)).select(quiet, number))
}
