//! Rounding in a direction. Hosts round to nearest, so the result is made from that and the sign of its error.

use puck_isa::{Op, Type as GuestType};

use super::denormals::resize;
use super::float::is_finite;
use crate::ir::{self, Alu, Node, Type};
use crate::lift::variables::Variable;
use crate::lift::{Lifter, either};

/// The rounding directions other than to nearest, as the MODE register numbers them.
const UP: u32 = 1;
const DOWN: u32 = 2;
const TOWARD_ZERO: u32 = 3;

/// What the product of two doubles loses by rounding. Dekker's way needs no fused multiply-add.
fn product_error<'b>(x: Node<'b>, y: Node<'b>) -> Node<'b> {
    let [(x_high, x_low), (y_high, y_low)] = [x, y].map(|factor| {
        let high = (factor.bits() >> 27 << 27).float();
        (high, factor - high)
    });
    x_high * y_high - x * y + x_high * y_low + x_low * y_high + x_low * y_low
}

/// What is left of `x * y + z` when `nearest` is taken from it, or at least its sign. The terms are
/// `doubles`, or else have an exact product as doubles.
fn residual<'b>(terms: [Node<'b>; 3], nearest: Node<'b>, doubles: bool) -> Node<'b> {
    let ([x, y, z], nearest) = (terms.map(|term| resize(term, Type::F64)), resize(nearest, Type::F64));
    let product = x * y;
    // Knuth's sum, with what its rounding lost.
    let sum = product + z;
    let part = sum - product;
    let left = (sum - nearest) + ((product - (sum - part)) + (z - part));
    if !doubles {
        return left;
    }
    let overflowed = is_finite(x) & is_finite(y) & is_finite(z) & !is_finite(nearest);
    overflowed.select(-nearest, left + product_error(x, y))
}

/// Makes the last bit odd where `nearest`, a double, is not all of `x * y + z`. Rounding it again to a single
/// then gives what rounding once would.
pub(super) fn to_odd<'b>(nearest: Node<'b>, terms: [Node<'b>; 3]) -> Node<'b> {
    let (bits, error) = (nearest.bits(), residual(terms, nearest, false));
    let inward = (bits ^ error.bits()).high().bit(31);
    let odd = inward.select(bits - 1, bits) | 1;
    error.compare(Alu::FloatLessGreater, 0.0).select(odd.float(), nearest)
}

impl<'b> Lifter<'b, '_> {
    /// A step in a direction must start beside the exact result, where a host that rounds the product of a
    /// multiply-add is not.
    pub(super) fn fused(
        &self,
        op: Op,
        kind: GuestType,
        result: Node<'b>,
        sources: [Node<'b>; 3],
    ) -> Node<'b> {
        let corrected = || {
            if result.op() != ir::Op::Alu(Alu::Fma) || op.name().contains("dot") {
                return result;
            }
            let error = residual(sources, result, kind == GuestType::F64);
            let sum = resize(resize(result, Type::F64) + error, result.kind());
            (is_finite(error) & !error.equals(0.0)).select(sum, result)
        };
        either(self.mode(Variable::ROUNDING, kind).equals(0), || result, corrected)
    }

    /// Turns the float of type `kind` that is nearest to `x * y + z` into the one that the mode asks for. It
    /// is given, and returned, as `stored`. `terms` yields its value too.
    pub(super) fn directed(
        &self,
        kind: GuestType,
        stored: Node<'b>,
        terms: impl FnOnce() -> Option<(Node<'b>, [Node<'b>; 3])>,
    ) -> Node<'b> {
        let rounding = self.mode(Variable::ROUNDING, kind);
        let step = || {
            let Some((nearest, terms)) = terms() else { return stored };
            let (bits, error) = (stored.bits(), residual(terms, nearest, kind == GuestType::F64));
            let negative = bits.bit(kind.bits() - 1);
            let goes = |direction, inward: Node<'b>| {
                rounding.equals(direction) | rounding.equals(TOWARD_ZERO) & inward
            };
            let (up, down) =
                (goes(UP, negative) & error.greater(0.0), goes(DOWN, !negative) & error.less(0.0));
            (up | down).select((up ^ negative).select(bits + 1, bits - 1), bits).cast(stored.kind())
        };
        either(rounding.equals(0), || stored, step)
    }
}
