//! How far the stores of legacy streamout reach.
//!
//! The front end keeps them within their buffers, so drivers give them descriptors without bounds. Those would go
//! through the page table, after which any cached image may be stale.

use puck_hardware::registers::{VgtStrmoutBufferConfig, VgtStrmoutBufferSize, VgtStrmoutVtxStride};

use crate::ir::{Alu, Node, Op};
use crate::lift::Lifter;
use crate::lift::stages::{register, register_field_at};

/// How many operations deep an offset is looked into.
const MAX_DEPTH: u32 = 8;

/// What a wave was told. For each buffer of its stream, `offset + (first + count) * stride` is at most the size,
/// unless `count` is zero.
#[derive(Clone, Copy)]
pub(in crate::lift) struct Streamed<'b> {
    pub first: Node<'b>,
    pub count: Node<'b>,
    pub offsets: [Node<'b>; 4],
}

/// The factors of a sum of the four offsets, the first vertex, the lane's number, and 1.
type Factors = [u32; 7];

/// A sum of `terms` that `value` never exceeds in `lanes`. Wrapping and masking only make it less.
fn upper_bound<'b>(value: Node<'b>, lanes: Node<'b>, terms: &[Node<'b>; 6], depth: u32) -> Option<Factors> {
    let (value, mut factors) = (value.given(lanes, true), Factors::default());
    if let Some(constant) = value.constant() {
        factors[6] = constant.try_into().ok()?;
        return Some(factors);
    } else if let Some(at) = terms.iter().position(|&term| term == value) {
        factors[at] = 1;
        return Some(factors);
    }
    let operand = |at| upper_bound(value.argument(at), lanes, terms, depth.checked_sub(1)?);
    let constant = || u32::try_from(value.argument(1).constant()?).ok();
    let (left, scale, right) = match value.op() {
        Op::Alu(Alu::Add | Alu::Or) => (operand(0)?, 1, operand(1)?),
        Op::Alu(Alu::Mul) => (operand(0)?, constant()?, factors),
        Op::Alu(Alu::Shl) => (operand(0)?, 1u32.checked_shl(constant()?)?, factors),
        Op::Alu(Alu::And) => return operand(0),
        _ => return None,
    };
    for (factor, (left, right)) in factors.iter_mut().zip(left.into_iter().zip(right)) {
        *factor = left.checked_mul(scale)?.checked_add(right)?;
    }
    Some(factors)
}

impl<'b> Lifter<'b, '_> {
    /// If `lanes` store `bytes` at `position` within their own vertices of one buffer, the size of that as a planned
    /// `U64`.
    pub(super) fn streamed_reach(
        &mut self,
        position: Node<'b>,
        bytes: u8,
        lanes: Node<'b>,
    ) -> Option<Node<'b>> {
        let (Streamed { first, count, offsets: [o0, o1, o2, o3] }, b) = (self.streamed?, self.b);
        let lane = self.lane_index();
        if (lanes & !lane.less(count)).truth() != Some(false) {
            return None;
        }
        let [offsets @ .., by_first, by_lane, within] =
            upper_bound(position, lanes, &[o0, o1, o2, o3, first, lane], MAX_DEPTH)?;
        let buffer =
            (0..4).find(|&own| offsets == std::array::from_fn(|at| if at == own { 4 } else { 0 }))?;
        let vertex_bytes = by_first.max(by_lane).max(within.checked_add(bytes.into())?);
        let stride = register_field_at(b, buffer, VgtStrmoutVtxStride(0).with_stride(u32::MAX));
        let size = register::<VgtStrmoutBufferSize>(b, buffer);
        let has_buffer = |stream: u32| {
            let buffers = register::<VgtStrmoutBufferConfig>(b, 0).field(4 * stream, 4);
            buffers.equals(0) | buffers.bit(buffer as u32)
        };
        let fits = !(stride << 2).less(vertex_bytes) & size.less(1 << 29);
        let holds = (0..4).map(has_buffer).fold(fits, |all, one| all & one);
        (self.planner.fix(holds, 1) != 0).then(|| (size << 2).pair(0))
    }
}
