//! The guest's enumerations as Vulkan's. `None` is a value that has no equal there.

use ash::vk;

/// The value of CB_COLOR_CONTROL.MODE under which the colour block takes pixels from the shader.
pub(super) const COLOR_MODE_NORMAL: u32 = 1;

/// The comparison that always passes.
pub(super) const ALWAYS: u32 = 7;

/// The stencil operation that stores STENCILOPVAL.
pub(super) const REPLACE_OP: u32 = 4;

/// ZFUNC and STENCILFUNC count as Vulkan does.
pub(super) fn compare(function: u32) -> vk::CompareOp {
    vk::CompareOp::from_raw(function as i32)
}

pub(super) fn blend_factor(code: u32) -> Option<vk::BlendFactor> {
    use vk::BlendFactor as Factor;
    Some(match code {
        0 => Factor::ZERO,
        1 => Factor::ONE,
        2 => Factor::SRC_COLOR,
        3 => Factor::ONE_MINUS_SRC_COLOR,
        4 => Factor::SRC_ALPHA,
        5 => Factor::ONE_MINUS_SRC_ALPHA,
        6 => Factor::DST_ALPHA,
        7 => Factor::ONE_MINUS_DST_ALPHA,
        8 => Factor::DST_COLOR,
        9 => Factor::ONE_MINUS_DST_COLOR,
        10 => Factor::SRC_ALPHA_SATURATE,
        13 => Factor::CONSTANT_COLOR,
        14 => Factor::ONE_MINUS_CONSTANT_COLOR,
        15 => Factor::SRC1_COLOR,
        16 => Factor::ONE_MINUS_SRC1_COLOR,
        17 => Factor::SRC1_ALPHA,
        18 => Factor::ONE_MINUS_SRC1_ALPHA,
        19 => Factor::CONSTANT_ALPHA,
        20 => Factor::ONE_MINUS_CONSTANT_ALPHA,
        _ => return None,
    })
}

/// Two source factors, BOTH_SRC_ALPHA and BOTH_INV_SRC_ALPHA, set the destination's factor too.
pub(super) fn blend_factors(source: u32, destination: u32) -> Option<[vk::BlendFactor; 2]> {
    use vk::BlendFactor as Factor;
    Some(match source {
        11 => [Factor::SRC_ALPHA, Factor::ONE_MINUS_SRC_ALPHA],
        12 => [Factor::ONE_MINUS_SRC_ALPHA, Factor::SRC_ALPHA],
        _ => [blend_factor(source)?, blend_factor(destination)?],
    })
}

pub(super) fn blend_operation(function: u32) -> Option<vk::BlendOp> {
    use vk::BlendOp as Op;
    [Op::ADD, Op::SUBTRACT, Op::MIN, Op::MAX, Op::REVERSE_SUBTRACT].get(function as usize).copied()
}

/// ROP3 is a truth table over pattern, source and destination. There is no pattern, so its halves must agree.
/// Vulkan numbers its operations by the same table, read from the other end.
pub(super) fn logic_operation(rop3: u32) -> Option<vk::LogicOp> {
    (rop3 >> 4 == rop3 & 0xf).then(|| vk::LogicOp::from_raw((rop3.reverse_bits() >> 28) as i32))
}

/// A stencil operation, and the value that it needs as the reference if it stores one.
pub(super) fn stencil_operation(code: u32, test: u32, operand: u32) -> Option<(vk::StencilOp, Option<u32>)> {
    use vk::StencilOp as Op;
    Some(match (code, operand) {
        (0, _) | (5 | 6 | 8 | 9 | 11 | 12, 0) | (10, 0xff) => (Op::KEEP, None),
        (1, _) | (4 | 10, 0) | (14, 0xff) => (Op::ZERO, None),
        (2, _) | (11, 0xff) | (13, 0) => (Op::REPLACE, Some(0xff)),
        (3, _) => (Op::REPLACE, Some(test)),
        (4, _) => (Op::REPLACE, Some(operand)),
        (5, 1) => (Op::INCREMENT_AND_CLAMP, None),
        (6, 1) => (Op::DECREMENT_AND_CLAMP, None),
        (7, _) | (12 | 13, 0xff) | (14 | 15, 0) => (Op::INVERT, None),
        (8, 1) | (9, 0xff) => (Op::INCREMENT_AND_WRAP, None),
        (9, 1) | (8, 0xff) => (Op::DECREMENT_AND_WRAP, None),
        _ => return None,
    })
}

/// POLYMODE_FRONT_PTYPE and POLYMODE_BACK_PTYPE. Outlines are always expanded, so they never get here.
pub(super) fn polygon_mode(kind: u32) -> vk::PolygonMode {
    if kind == 0 { vk::PolygonMode::POINT } else { vk::PolygonMode::FILL }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raster_operations_have_the_meanings_that_windows_gives_them() {
        let named = [
            (0x00, vk::LogicOp::CLEAR),
            (0x11, vk::LogicOp::NOR),
            (0x44, vk::LogicOp::AND_REVERSE),
            (0x55, vk::LogicOp::INVERT),
            (0x66, vk::LogicOp::XOR),
            (0x88, vk::LogicOp::AND),
            (0xbb, vk::LogicOp::OR_INVERTED),
            (0xcc, vk::LogicOp::COPY),
            (0xee, vk::LogicOp::OR),
        ];
        for (rop3, operation) in named {
            assert_eq!(logic_operation(rop3), Some(operation));
        }
        assert_eq!(logic_operation(0xf0), None);
    }
}
