//! Waves that wait for each other: the global wave sync, and ordered counts.
//!
//! A wait is a loop around an atomic. As on the guest, it ends only if the wave that it waits for gets to run.
//! If it does not, the watchdog reports the loop.

use puck_hardware::GuestAddress;
use puck_isa::{Instruction, Lds, Op, Operand};

use super::lds::Chip;
use crate::Cause;
use crate::ir::{self, Atomic, Node, Type};
use crate::lift::{Lifter, Result, Role, wrong_stage};

/// Each has two dwords: its counter, and how often its waiting waves were all released.
const RESOURCES: u32 = 64;
const COUNTER_BITS: u32 = 12;
/// The offset of the dword that says which wave of the workgroup may count in order.
const TURN: u32 = 8 * RESOURCES;

/// The bits of an ordered count's second offset.
const WAVE_DONE: u8 = 1 << 1;
const SWAP: u8 = 1 << 4;
const MORE_DWORDS: u8 = 6;

impl<'b> Lifter<'b, '_> {
    fn sync_memory(&mut self) -> Chip {
        self.chip(GuestAddress::ON_CHIP, GuestAddress::ON_CHIP_SIZE - GuestAddress::GDS_SIZE)
    }

    /// One atomic for the whole wave, whose old value all lanes get.
    fn once(&self, memory: Chip, offset: Node<'b>, operation: Atomic, operands: [Node<'b>; 2]) -> Node<'b> {
        let first = self.lane_index().equals(0);
        let old = self.atomic(&[self.on_chip(memory, offset, 4, first)], operation, operands);
        old.apply_with(ir::Op::ReadFirst, Type::U32, first)
    }

    fn wait_until(&self, condition: impl FnOnce() -> Node<'b>) {
        self.b.begin_loop();
        self.b.end_loop(!condition());
        self.b.leaf(ir::Op::Fence, Type::Void);
    }

    fn of_first_lane(&self, operand: Operand) -> Node<'b> {
        self.dword_of_any_lane(operand).bits().apply_with(ir::Op::ReadFirst, Type::U32, self.exec())
    }

    pub(super) fn wave_sync(&mut self, instruction: &Instruction, fields: Lds) -> Result<()> {
        // Elsewhere no program can know how many waves there are.
        self.program.role.threads().ok_or_else(|| wrong_stage(instruction))?;
        self.shares_memory = true;
        let (b, memory) = (self.b, self.sync_memory());
        let resource = (self.word(Operand::M0, 0) >> 16) + u32::from(fields.offset());
        let counter = (resource & (RESOURCES - 1)) << 3;
        let (data, one) = (self.of_first_lane(instruction.src[0]).field(0, COUNTER_BITS), b.word(1));
        let count = |operation, operand| self.once(memory, counter, operation, [operand, data]);
        let releases = |more: Node<'b>| self.once(memory, counter + 4, Atomic::Add, [more, b.none()]);
        b.leaf(ir::Op::Fence, Type::Void);
        match instruction.op {
            Op::ds_gws_init => _ = self.once(memory, counter, Atomic::Swap, [data, b.none()]),
            Op::ds_gws_sema_v => _ = self.once(memory, counter, Atomic::Add, [one, b.none()]),
            Op::ds_gws_sema_br => _ = self.once(memory, counter, Atomic::Add, [data, b.none()]),
            Op::ds_gws_sema_release_all => _ = releases(one),
            Op::ds_gws_sema_p => {
                let before = releases(b.word(0));
                self.wait_until(|| {
                    count(Atomic::ClampedSub, one).is_nonzero() | !releases(b.word(0)).equals(before)
                });
            }
            _ => {
                // The wave that finds the counter at zero is the last, and sets it for the next barrier.
                let before = releases(b.word(0));
                releases(count(Atomic::Wrap, one).equals(0).as_bit());
                self.wait_until(|| !releases(b.word(0)).equals(before));
            }
        }
        Ok(())
    }

    /// Adds to counters in the GDS, or swaps them, in the order that waves were launched in.
    ///
    /// Workgroups then run one at a time. In a compute shader each wave has a place in the order, and waits
    /// until the one before it is done. In the geometry stages a whole workgroup has one.
    pub(super) fn count_in_order(&mut self, gds: Chip, instruction: &Instruction, fields: Lds) -> Result<()> {
        self.program.role.threads().ok_or_else(|| wrong_stage(instruction))?;
        let takes_turns = match self.program.role {
            Role::Compute(compute) if compute.partial && self.waves() > 1 => {
                return Err(Cause::Unsupported("an ordered count in partial workgroups of several waves"));
            }
            role => matches!(role, Role::Compute(_)) && self.waves() > 1,
        };
        self.findings.ordered = true;
        let (b, wave, turns) = (self.b, self.wave_index(), takes_turns.then(|| self.sync_memory()));
        if let Some(memory) = turns {
            let turn = || self.once(memory, b.word(TURN), Atomic::Add, [b.word(0), b.none()]);
            self.wait_until(|| turn().equals(wave) | wave.equals(0));
        }
        self.count(gds, instruction, fields);
        if let Some(memory) = turns.filter(|_| fields.offset1 & WAVE_DONE != 0) {
            let next = (wave + 1).less(self.waves()).select(wave + 1, 0);
            b.leaf(ir::Op::Fence, Type::Void);
            self.once(memory, b.word(TURN), Atomic::Swap, [next, b.none()]);
        }
        Ok(())
    }

    /// One counter takes the first active lane's value. Of several, each belongs to the lane with its number.
    fn count(&mut self, gds: Chip, instruction: &Instruction, fields: Lds) {
        let operation = if fields.offset1 & SWAP == 0 { Atomic::Add } else { Atomic::Swap };
        let first = (self.word(Operand::M0, 0) >> 16) + u32::from(fields.offset0 & !3);
        let (lane, source, none) = (self.lane_index(), instruction.src[0], self.b.none());
        let old = match u32::from(fields.offset1 >> MORE_DWORDS) {
            0 => {
                let piece = self.on_chip(gds, first, 4, lane.equals(0) & self.exec().any());
                let old = self.atomic(&[piece], operation, [self.of_first_lane(source), none]);
                old.apply_with(ir::Op::ReadFirst, Type::U32, lane.equals(0))
            }
            more => {
                let piece = self.on_chip(gds, first + (lane << 2), 4, self.exec() & lane.less(more + 1));
                self.atomic(&[piece], operation, [self.word(source, 0), none])
            }
        };
        self.write(instruction.dst, old);
    }
}
