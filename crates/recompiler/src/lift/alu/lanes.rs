//! Instructions that move data between lanes.

use puck_isa::{DppControl, Extension, Instruction, Op, Operand, Vector};

use crate::ir::{self, Alu, Node, Type};
use crate::lift::{Lifter, Result, pick};

/// The lane that each lane reads.
#[derive(Clone, Copy)]
enum Route<'b> {
    Quad([u8; 4]),
    Lane(Node<'b>),
}

impl<'b> Route<'b> {
    fn read(self, value: Node<'b>) -> Node<'b> {
        match self {
            Self::Quad(pattern) => value.bits().apply(ir::Op::QuadSwizzle(pattern), Type::U32),
            Self::Lane(lane) => value.bits().apply_with(ir::Op::Shuffle, Type::U32, lane),
        }
    }
}

impl<'b> Lifter<'b, '_> {
    /// Lifts an instruction that does not simply compute each active lane's result, if it is one.
    pub(super) fn across_lanes(
        &mut self,
        instruction: &Instruction,
        modifiers: &Vector,
    ) -> Option<Result<()>> {
        use Op::*;
        let (dst, [first, second, third, _]) = (instruction.dst, instruction.src);
        let chosen_lane = || self.word(second, 0) & (self.program.state.wave_size() - 1);
        match instruction.op {
            v_readfirstlane_b32 => {
                let active = self.word(first, 0);
                let value = if active.is_uniform() { active } else { self.dword_of_any_lane(first).bits() };
                self.write(dst, value.apply_with(ir::Op::ReadFirst, Type::U32, self.exec()));
            }
            v_readlane_b32 => self.write(dst, Route::Lane(chosen_lane()).read(self.dword_of_any_lane(first))),
            v_writelane_b32 => {
                self.write_where(self.lane_index().equals(chosen_lane()), dst, self.word(first, 0))
            }
            v_permlane16_b32 | v_permlanex16_b32 => {
                let lane = self.lane_index();
                let selectors = pick(lane >> 3 & 1, &[self.word(second, 0), self.word(third, 0)]);
                let row = lane & !15 ^ if instruction.op == v_permlanex16_b32 { 16 } else { 0 };
                let route = Route::Lane(row | selectors.field(lane << 2, 4));
                let (fetch_inactive, zero_invalid) = (modifiers.op_sel & 1 != 0, modifiers.op_sel & 2 != 0);
                let (value, lanes) =
                    self.routed(first, route, self.b.truth(true), fetch_inactive, zero_invalid);
                self.write_where(lanes, dst, value);
            }
            v_swap_b32 => {
                let (one, other) = (self.dword(first), self.dword(dst));
                self.write(dst, one);
                self.write(first, other);
            }
            v_movreld_b32 | v_movrels_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 | v_swaprel_b32 => {
                return Some(self.move_relative(instruction));
            }
            _ => return None,
        }
        Some(Ok(()))
    }

    /// What each lane reads by `route`, and the lanes that then write. A source is invalid if it is
    /// not `in_range`, or if it is inactive and `fetch_inactive` is not set.
    fn routed(
        &self,
        source: Operand,
        route: Route<'b>,
        in_range: Node<'b>,
        fetch_inactive: bool,
        zero_invalid: bool,
    ) -> (Node<'b>, Node<'b>) {
        let exec = self.exec();
        let whole_quads = matches!(route, Route::Quad(_)) && exec.op() == ir::Op::QuadAny;
        let (value, valid) = match fetch_inactive {
            true => (route.read(self.dword_of_any_lane(source)), in_range),
            false if whole_quads => (route.read(self.dword(source)), in_range),
            false => (route.read(self.dword(source)), in_range & route.read(exec.as_bit()).is_nonzero()),
        };
        if zero_invalid { (valid.select(value, 0), exec) } else { (value, exec & valid) }
    }

    /// The first source of a DPP instruction, and the lanes that it writes.
    pub(super) fn data_parallel(
        &self,
        source: Operand,
        extension: Extension,
    ) -> Option<(Node<'b>, Node<'b>)> {
        let dpp = match extension {
            Extension::Dpp(dpp) => dpp,
            Extension::Dpp8 { lanes, fetch_inactive } => {
                let (lane, table) =
                    (self.lane_index(), lanes.iter().rev().fold(0, |all, &one| all << 4 | u32::from(one)));
                let route = Route::Lane(lane & !7 | self.b.word(table).field(lane << 2, 3));
                return Some(self.routed(source, route, self.b.truth(true), fetch_inactive, true));
            }
            _ => return None,
        };
        let lane = self.lane_index();
        let place = lane & 15;
        let in_row = |place: Node<'b>| Route::Lane(lane & !15 | place & 15);
        let always = self.b.truth(true);
        let (route, in_range) = match dpp.control {
            DppControl::QuadPermute(pattern) => (Route::Quad(pattern), always),
            DppControl::RowShiftLeft(by) => (in_row(place + u32::from(by)), (place + u32::from(by)).less(16)),
            DppControl::RowShiftRight(by) => (in_row(place - u32::from(by)), !place.less(u32::from(by))),
            DppControl::RowRotateRight(by) => (in_row(place - u32::from(by)), always),
            DppControl::RowMirror => (in_row(place ^ 15), always),
            DppControl::RowHalfMirror => (in_row(place ^ 7), always),
            DppControl::RowShare(shared) => (in_row(self.b.word(shared.into())), always),
            DppControl::RowXor(mask) => (in_row(place ^ u32::from(mask)), always),
        };
        let (value, lanes) = self.routed(source, route, in_range, dpp.fetch_inactive, dpp.bound_control);
        let enabled =
            |mask: u8, at: Node<'b>| if mask == 15 { always } else { self.b.word(mask.into()).bit(at & 3) };
        Some((value, lanes & enabled(dpp.row_mask, lane >> 4) & enabled(dpp.bank_mask, lane >> 2)))
    }

    /// Adds to `base` how many bits of one half of a mask belong to lanes below this one.
    pub(super) fn count_below(&self, op: Op, half: Node<'b>, base: Node<'b>) -> Node<'b> {
        let lane = self.lane_index();
        let full = half.constant() == Some(u32::MAX.into());
        let in_low_half = lane.min(32);
        let below = ((half.like(1) << lane) - 1) & half;
        match (op == Op::v_mbcnt_lo_u32_b32, full) {
            (true, true) => in_low_half + base,
            (false, true) if base == in_low_half => lane,
            (false, true) => lane - in_low_half + base,
            (true, false) => lane.less(32).select(below, half).unary(Alu::CountOnes) + base,
            (false, false) => lane.less(32).select(half.like(0), below).unary(Alu::CountOnes) + base,
        }
    }

    /// The LDS instructions that use its crossbar but not its memory. Inactive lanes read as zero.
    pub(in crate::lift) fn crossbar(&mut self, instruction: &Instruction, offset: u16) -> Option<()> {
        if !matches!(instruction.op, Op::ds_bpermute_b32 | Op::ds_permute_b32 | Op::ds_swizzle_b32) {
            return None;
        }
        let (lane, offset) = (self.lane_index(), u32::from(offset));
        let [first, second, ..] = instruction.src;
        // Each half of a wave64 has a crossbar of its own.
        let within_half = |other: Node<'b>| Route::Lane(lane & 32 | other & 31);
        let addressed = || (self.word(first, 0) + offset) >> 2;
        let (source, route) = match instruction.op {
            Op::ds_bpermute_b32 => (second, within_half(addressed())),
            Op::ds_permute_b32 => {
                // Where lanes collide, the highest wins.
                let (data, target) = (self.word(second, 0), self.exec().select(addressed() & 31, 32));
                let value = (0..32)
                    .map(|from| within_half(self.b.word(from)))
                    .fold(self.b.word(0), |so_far, from| {
                        from.read(target).equals(lane & 31).select(from.read(data), so_far)
                    });
                self.write(instruction.dst, value);
                return Some(());
            }
            _ if offset >= 0xe000 => {
                let mask = offset & 31;
                let reversed = ((lane & 31).unary(Alu::ReverseBits) >> 27) >> mask.count_ones();
                (first, within_half(reversed | lane & mask))
            }
            _ if offset >= 0xc000 => {
                let (mask, by) = (offset & 31, offset >> 5 & 31);
                let moved = if offset & 0x400 == 0 { lane + by } else { lane - by };
                (first, within_half(lane & mask | moved & !mask))
            }
            _ if offset >= 0x8000 => (first, Route::Quad([0, 2, 4, 6].map(|at| (offset >> at & 3) as u8))),
            _ => (first, within_half((lane & offset | offset >> 5) ^ offset >> 10)),
        };
        let (value, _) = self.routed(source, route, self.b.truth(true), false, true);
        self.write(instruction.dst, value);
        Some(())
    }
}
