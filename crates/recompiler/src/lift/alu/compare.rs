//! Comparisons, scalar and vector.

use puck_isa::{Condition, Type as GuestType};

use crate::ir::{Alu, Node};

/// Compares two numbers of type `kind`, which are already widened to 32 bits or more.
pub(super) fn compare<'b>(condition: Condition, kind: GuestType, a: Node<'b>, b: Node<'b>) -> Node<'b> {
    use Condition::*;
    let float = kind.is_float();
    let less = |a: Node<'b>, b| if kind.is_signed() { a.signed_less(b) } else { a.less(b) };
    let at_most = |a: Node<'b>, b| if float { a.compare(Alu::FloatLessEqual, b) } else { !less(b, a) };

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
