//! Reads of other lanes, and the moves that are not a function of one lane's sources.

use puck_isa::Op::*;
use puck_isa::{DppControl, Extension, Instruction, Vector};

use super::bit;
use crate::Result;
use crate::wave::Wave;

impl Wave {
    /// Runs the instruction, if it is one of those moves.
    pub(super) fn move_between_lanes(&mut self, instruction: &Instruction) -> Result<bool> {
        let dst = instruction.dst;
        let named_lane = |wave: &Self| wave.source(instruction, 1, 0).map(|lane| lane as usize % wave.size());
        let (from, to) = match instruction.op {
            v_readfirstlane_b32 => (self.active().next().unwrap_or(0), 0),
            v_readlane_b32 => (named_lane(self)?, 0),
            v_writelane_b32 => (0, named_lane(self)?),
            v_swap_b32 | v_swaprel_b32 => {
                for lane in self.active() {
                    let (old, new) = (self.registers(dst, 1, lane), self.source(instruction, 0, lane)?);
                    self.write(dst, 1, lane, new);
                    self.write(instruction.src[0], 1, lane, old);
                }
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.write(dst, 1, to, self.source(instruction, 0, from)?);
        Ok(true)
    }

    /// The bits of `src[0]` for an active lane, or `None` if the lane is to write nothing.
    pub(super) fn first_source(
        &self,
        instruction: &Instruction,
        fields: &Vector,
        lane: usize,
    ) -> Result<Option<i128>> {
        let (row, place) = (lane & !15, lane & 15);
        let (from, fetch_inactive, else_zero) = match (instruction.op, fields.extension) {
            (op @ (v_permlane16_b32 | v_permlanex16_b32), _) => {
                let selects = self.source(instruction, 2, 0)? << 32 | self.source(instruction, 1, 0)?;
                let row = if op == v_permlane16_b32 { row } else { row ^ 16 };
                (
                    Some(row + (selects >> (4 * place) & 15) as usize),
                    bit(fields.op_sel, 0),
                    bit(fields.op_sel, 1),
                )
            }
            (_, Extension::Dpp(dpp)) if !bit(dpp.row_mask, lane / 16) || !bit(dpp.bank_mask, place / 4) => {
                return Ok(None);
            }
            (_, Extension::Dpp(dpp)) => {
                (within_row(dpp.control, place).map(|from| row + from), dpp.fetch_inactive, dpp.bound_control)
            }
            (_, Extension::Dpp8 { lanes, fetch_inactive }) => {
                (Some(lane & !7 | usize::from(lanes[lane & 7])), fetch_inactive, true)
            }
            _ => (Some(lane), true, false),
        };
        match from.filter(|&from| fetch_inactive || self.is_active(from)) {
            Some(from) => self.read(instruction.src[0], instruction.op.types().src[0], from).map(Some),
            None => Ok(else_zero.then_some(0)),
        }
    }
}

fn within_row(control: DppControl, place: usize) -> Option<usize> {
    let place = place as u8;
    let from = match control {
        DppControl::QuadPermute(lanes) => place & !3 | lanes[usize::from(place & 3)],
        DppControl::RowShiftLeft(count) => place + count,
        DppControl::RowShiftRight(count) => place.wrapping_sub(count),
        DppControl::RowRotateRight(count) => place.wrapping_sub(count) % 16,
        DppControl::RowMirror => 15 - place,
        DppControl::RowHalfMirror => place ^ 7,
        DppControl::RowShare(lane) => lane,
        DppControl::RowXor(mask) => place ^ mask,
    };
    (from < 16).then_some(from.into())
}
