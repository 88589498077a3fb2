//! Global accesses whose reach a plan can tell, and which therefore need no page table.
//!
//! That saves more than a look-up: after a store through the page table, any cached image may be stale.

use puck_hardware::registers::{ComputeDimX, ComputeDimY, ComputeDimZ};

use super::Piece;
use crate::ir::{Alu, Input, Node, Op, Space, Type};
use crate::lift::stages::register;
use crate::lift::{Lifter, Role};

/// How many operations deep an offset is looked into.
const MAX_DEPTH: u32 = 6;

/// Bounds stay below this, so that nothing has wrapped or is negative.
const LIMIT: u64 = 1 << 31;

impl<'b> Lifter<'b, '_> {
    /// `bytes` at `offset` from the `U64` `base`, as part of a direct buffer if they can be.
    pub(super) fn within_reach(
        &mut self,
        base: Node<'b>,
        offset: Node<'b>,
        bytes: u8,
        written: bool,
    ) -> Option<Piece<'b>> {
        if !self.program.options.fast_paths || !base.is_planned() {
            return None;
        }
        let reach = self.upper_bound(offset, MAX_DEPTH)? + u32::from(bytes);
        let valid = self.exec().select(self.b.word(bytes.into()), 0);
        self.direct(base, reach, written, |space, slack| Piece::new(space, offset + slack, bytes, valid))
    }

    /// A piece of the `reach` bytes at `base`, both planned `U64`s, if those are contiguous. `piece` is
    /// given what to add to its offset.
    pub(super) fn direct(
        &mut self,
        base: Node<'b>,
        reach: Node<'b>,
        written: bool,
        piece: impl FnOnce(Space, Node<'b>) -> Piece<'b>,
    ) -> Option<Piece<'b>> {
        let (zeros, asked) = (base.known().trailing_zeros(), (base.value, reach.value, written));
        let slack = if zeros < 2 { base.low() & 3 } else { self.b.word(0) };
        let index = match self.last_direct {
            Some((last, index)) if last == asked => index,
            _ => {
                let dwords = self.b.constant(Type::U64, !3);
                let (start, reach) =
                    if zeros < 2 { (base & dwords, reach + slack.pair(0)) } else { (base, reach) };
                self.planner.buffer(start, (reach + 3) & dwords, written)?
            }
        };
        self.last_direct = Some((asked, index));
        let mut piece = piece(Space::Direct(index), slack);
        piece.access.alignment = 1 << zeros.clamp(2, 4);
        Some(piece)
    }

    /// A planned `U64` that `value` never exceeds.
    fn upper_bound(&mut self, value: Node<'b>, depth: u32) -> Option<Node<'b>> {
        let by_bits = u64::from(value.known().max());
        let by_bits = (by_bits < LIMIT).then(|| self.b.constant(Type::U64, by_bits));
        let by_parts = depth.checked_sub(1).and_then(|depth| self.bound_of_parts(value, depth));
        let limit = self.b.constant(Type::U64, LIMIT);
        by_parts.filter(|bound| self.planner.fix(bound.less(limit), 1) != 0).or(by_bits)
    }

    fn bound_of_parts(&mut self, value: Node<'b>, depth: u32) -> Option<Node<'b>> {
        if value.is_planned() {
            return Some(value.pair(0));
        }
        if let (Op::Input(Input::GroupId(axis)), Role::Compute(_)) = (value.op(), self.program.role) {
            let ends = [register::<ComputeDimX>, register::<ComputeDimY>, register::<ComputeDimZ>];
            return Some((ends[usize::from(axis)](self.b, 0).max(1) - 1).pair(0));
        }
        let mut operand = |at| self.upper_bound(value.argument(at), depth);
        match value.op() {
            Op::Alu(Alu::Add | Alu::Or) => Some(operand(0)? + operand(1)?),
            Op::Alu(Alu::Mul) => Some(operand(0)? * operand(1)?),
            Op::Alu(Alu::Shl) if value.argument(1).is_planned() => {
                Some(operand(0)? << (value.argument(1) & 31))
            }
            Op::Alu(Alu::SignedMin) => Some(operand(0)?.min(operand(1)?)),
            Op::Alu(Alu::Min | Alu::And) => [operand(0), operand(1)].into_iter().flatten().reduce(Node::min),
            _ => None,
        }
    }
}
