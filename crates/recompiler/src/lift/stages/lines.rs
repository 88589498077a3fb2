//! What the pixel shader of an expanded line does in the rasteriser's stead.

use puck_hardware::registers::{PaScAaConfig, PaScAaSampleLocsPixelX0Y0, PaScLineStipple};

use super::expand::NOT_STIPPLED;
use super::{register, register_field};
use crate::ir::{Alu, Builder, Input, Node, Type};

/// Whether the pixel is in a part of the pattern that is drawn.
pub(super) fn passes_stipple(b: &Builder) -> Node<'_> {
    let (distance, stipple) = (b.input(Input::Stipple, Type::F32), PaScLineStipple(0));
    let field = |mask| register_field(b, mask);
    let pixels = distance.max(0.0).min(1e9).convert(Alu::ToUnsigned, Type::U32);
    let bit = (pixels / (field(stipple.with_repeat_count(u32::MAX)) + 1)) & 15;
    let bit = bit ^ (field(stipple.with_pattern_bit_order(true)) * 15);
    field(stipple.with_line_pattern(u32::MAX)).bit(bit) | distance.less(NOT_STIPPLED / 2.0)
}

/// The samples that a smooth line covers. The scan converter tests more of them than the target has.
pub(super) fn smooth_coverage(b: &Builder) -> Node<'_> {
    let [along, across] = [0, 1].map(|axis| b.input(Input::PointCoord(axis), Type::F32));
    let [x, y, length, half] = [0, 1, 2, 3].map(|at| b.input(Input::Frame(at), Type::F32));
    let covers = |sample: u32| {
        let four = register::<PaScAaSampleLocsPixelX0Y0>(b, sample as usize / 4);
        let sixteenths =
            |shift| four.signed_field(sample % 4 * 8 + shift, 4).convert(Alu::FromSigned, Type::F32);
        let [right, down] = [0, 4].map(|shift| sixteenths(shift) * 0.0625);
        let (along, across) = (right.fma(x, down.fma(y, along)), down.fma(x, across - right * y));
        (!along.less(0.0) & along.less(length) & across.unary(Alu::Abs).less(half)).as_bit() << sample
    };
    let samples = b.word(1) << register_field(b, PaScAaConfig(0).with_msaa_num_samples(7)).min(4);
    (0..16).map(covers).fold(b.word(0), |mask, bit| mask | bit) & b.word(0).low_bits(samples)
}
