//! Scalar arithmetic and program control.

use puck_isa::Op::*;
use puck_isa::{Class, ExecUse, Instruction, Logic, Op, Operand, When};

use crate::vector::holds;
use crate::wave::{State, Wave};
use crate::{Cause, Result, extend, first_bit, leading_run, signed, unsigned};

impl Wave {
    pub(crate) fn scalar(
        &mut self,
        instruction: &Instruction,
        immediate: u16,
        target: Option<u64>,
    ) -> Result {
        let (src, dst) = self.relative(instruction);
        let instruction = &Instruction {
            dst,
            src: [src, instruction.src[1], Operand::None, Operand::None],
            ..*instruction
        };
        let (op, dwords) = (instruction.op, instruction.op.types().dst.dwords(self.wave64));
        let (a, b) = (self.source(instruction, 0, 0)?, self.source(instruction, 1, 0)?);
        match (op.class(), op) {
            (Class::End, _) => self.state = State::Ended,
            (Class::Jump, _) => self.pc = a as u64,
            (Class::Call, _) => {
                self.write(dst, 2, 0, self.pc.into());
                self.pc = target.unwrap_or(a as u64);
            }
            (Class::Branch(when), _) => {
                let taken = self.is_taken(when, instruction);
                self.pc = target.filter(|_| taken).unwrap_or(self.pc);
            }
            (Class::Compare { condition, .. }, _) => self.scc = holds(condition, Some(a.cmp(&b))),
            (Class::Logic { operation, exec }, _) => {
                let result = unsigned(logic(operation, a, b), 32 * u32::from(dwords));
                self.write(dst, dwords, 0, if exec == ExecUse::Save { b } else { result });
                if exec != ExecUse::None {
                    self.write(Operand::EXEC, dwords, 0, result);
                }
                self.scc = result != 0;
            }
            (_, s_barrier) => self.state = State::AtBarrier,
            (_, s_getpc_b64) => self.write(dst, 2, 0, self.pc.into()),
            (_, s_round_mode) => self.mode.bits = self.mode.bits & !0xf | u32::from(immediate & 0xf),
            (_, s_denorm_mode) => self.mode.bits = self.mode.bits & !0xf0 | u32::from(immediate & 0xf) << 4,
            (_, s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32) => {
                self.hardware_register(dst, immediate, a)?
            }
            _ => {
                let old = self.registers(dst, dwords, 0);
                let (result, scc) = arithmetic(op, a, b, old, self.scc).ok_or(Cause::Instruction(op))?;
                self.write(dst, dwords, 0, result);
                self.scc = scc;
            }
        }
        Ok(())
    }

    fn is_taken(&mut self, when: When, instruction: &Instruction) -> bool {
        match when {
            When::Always => true,
            When::Scc0 => !self.scc,
            When::Scc1 => self.scc,
            When::Vccz => self.vcc() == 0,
            When::Vccnz => self.vcc() != 0,
            When::Execz => self.exec() == 0,
            When::Execnz => self.exec() != 0,
            When::Debugging => false,
            When::Subvector => self.subvector_loop(instruction),
        }
    }

    /// Runs a loop body for the low half of EXEC and then the high; the register holds the other.
    fn subvector_loop(&mut self, instruction: &Instruction) -> bool {
        let [low, high] = [0, 1].map(|half| self.dword(Operand::EXEC, half, 0));
        let saved = self.dword(instruction.dst, 0, 0);
        let (exec, saved, taken) = match instruction.op {
            s_subvector_loop_begin if low | high == 0 => return true,
            s_subvector_loop_begin if low == 0 => ([0, high], 0, false),
            s_subvector_loop_begin => ([low, 0], high, false),
            _ if high != 0 => ([saved, high], saved, false),
            _ if saved == 0 => return false,
            _ => ([0, saved], low, true),
        };
        self.write_dwords(Operand::EXEC, 0, &exec);
        self.write_dwords(instruction.dst, 0, &[saved]);
        taken
    }

    /// Reads a field into `dst` if there is one, and else sets it to `value`.
    fn hardware_register(&mut self, dst: Operand, selector: u16, value: i128) -> Result {
        let mut status = u32::from(self.scc)
            | u32::from(self.exec() == 0) << 9
            | u32::from(self.vcc() == 0) << 10
            | 1 << 16;
        let register = match selector & 63 {
            1 => &mut self.mode.bits,
            2 => &mut status,
            20 => &mut self.flat_scratch[0],
            21 => &mut self.flat_scratch[1],
            other => return Err(Cause::HardwareRegister(other)),
        };
        let (offset, size) = (selector >> 6 & 31, u32::from(selector >> 11) + 1);
        let (old, field) = (*register, (unsigned(-1, size) << offset) as u32);
        match dst {
            Operand::None => *register = old & !field | (value << offset) as u32 & field,
            _ => self.write_dwords(dst, 0, &[(old & field) >> offset]),
        }
        Ok(())
    }
}

fn logic(operation: Logic, a: i128, b: i128) -> i128 {
    match operation {
        Logic::And => a & b,
        Logic::Or => a | b,
        Logic::Xor => a ^ b,
        Logic::AndN1 => !a & b,
        Logic::AndN2 => a & !b,
        Logic::OrN1 => !a | b,
        Logic::OrN2 => a | !b,
        Logic::Nand => !(a & b),
        Logic::Nor => !(a | b),
        Logic::Xnor => !(a ^ b),
    }
}

/// The result and the new SCC. `old` is the value that the result replaces.
fn arithmetic(op: Op, a: i128, b: i128, old: i128, scc: bool) -> Option<(i128, bool)> {
    let types = op.types();
    let (width, source_width) = (types.dst.bits(), types.src[0].bits());
    let overflow = |value| (value, value != extend(value, width, types.dst.is_signed()));
    let nonzero = |value| (value, unsigned(value, width) != 0);
    let plain = |value| (value, scc);
    let place = |value: i128| value as u32 % width.max(source_width);
    let gather =
        |count: u32, bit: &dyn Fn(u32) -> bool| (0..count).map(|i| i128::from(bit(i)) << i).sum::<i128>();
    Some(match op {
        s_add_u32 | s_add_i32 | s_addk_i32 => overflow(a + b),
        s_sub_u32 | s_sub_i32 => overflow(a - b),
        s_addc_u32 => overflow(a + b + i128::from(scc)),
        s_subb_u32 => overflow(a - b - i128::from(scc)),
        s_lshl1_add_u32 => overflow(2 * a + b),
        s_lshl2_add_u32 => overflow(4 * a + b),
        s_lshl3_add_u32 => overflow(8 * a + b),
        s_lshl4_add_u32 => overflow(16 * a + b),
        s_min_i32 | s_min_u32 => (a.min(b), a < b),
        s_max_i32 | s_max_u32 => (a.max(b), a > b),
        s_mul_i32 | s_mulk_i32 => plain(a * b),
        s_mul_hi_u32 | s_mul_hi_i32 => plain((a * b) >> 32),
        s_abs_i32 => nonzero(a.abs()),
        s_absdiff_i32 => nonzero(signed(a - b, 32).abs()),
        s_mov_b32 | s_mov_b64 | s_movk_i32 => plain(a),
        s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32 => plain(a),
        s_cmov_b32 | s_cmov_b64 | s_cmovk_i32 => plain(if scc { a } else { old }),
        s_cselect_b32 | s_cselect_b64 => plain(if scc { a } else { b }),
        s_not_b32 | s_not_b64 => nonzero(!a),
        s_lshl_b32 | s_lshl_b64 => nonzero(a << place(b)),
        s_lshr_b32 | s_lshr_b64 | s_ashr_i32 | s_ashr_i64 => nonzero(a >> place(b)),
        s_bfm_b32 | s_bfm_b64 => plain(unsigned(-1, place(a)) << place(b)),
        s_bfe_u32 | s_bfe_i32 | s_bfe_u64 | s_bfe_i64 => {
            nonzero(extend(a >> place(b), b as u32 >> 16 & 127, types.dst.is_signed()))
        }
        s_pack_ll_b32_b16 => plain(a & 0xffff | b << 16),
        s_pack_lh_b32_b16 => plain(a & 0xffff | b & !0xffff),
        s_pack_hh_b32_b16 => plain(a >> 16 | b & !0xffff),
        s_sext_i32_i8 => plain(signed(a, 8)),
        s_sext_i32_i16 => plain(signed(a, 16)),
        s_bitset0_b32 | s_bitset0_b64 => plain(old & !(1 << place(a))),
        s_bitset1_b32 | s_bitset1_b64 => plain(old | 1 << place(a)),
        s_bitcmp0_b32 | s_bitcmp0_b64 => (0, a >> place(b) & 1 == 0),
        s_bitcmp1_b32 | s_bitcmp1_b64 => (0, a >> place(b) & 1 == 1),
        s_wqm_b32 | s_wqm_b64 => nonzero(gather(width, &|i| a >> (i & !3) & 15 != 0)),
        s_quadmask_b32 | s_quadmask_b64 => nonzero(gather(width / 4, &|i| a >> (4 * i) & 15 != 0)),
        s_brev_b32 | s_brev_b64 => plain(gather(width, &|i| a >> (width - 1 - i) & 1 != 0)),
        s_bitreplicate_b64_b32 => plain(gather(64, &|i| a >> (i / 2) & 1 != 0)),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => nonzero((source_width - a.count_ones()).into()),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => nonzero(a.count_ones().into()),
        s_ff0_i32_b32 | s_ff0_i32_b64 => plain(first_bit(source_width, |i| a >> i & 1 == 0)),
        s_ff1_i32_b32 | s_ff1_i32_b64 => plain(first_bit(source_width, |i| a >> i & 1 == 1)),
        s_flbit_i32_b32 | s_flbit_i32_b64 | s_flbit_i32 | s_flbit_i32_i64 => {
            plain(leading_run(a, source_width, a < 0))
        }
        _ => return None,
    })
}
