//! Scalar ALU instructions.

use puck_isa::{Class, ExecUse, Instruction, Op, Operand, When};

use super::compare::compare;
use super::integer;
use crate::ir::{self, Alu, Node, Type};
use crate::lift::operands::Mask;
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result, unsupported};

/// The message that emits a vertex or ends a strip.
const GEOMETRY_MESSAGE: u16 = 2;

/// The messages that only pace the hardware: GS_DONE, ORDERED_PS_DONE, EARLY_PRIM_DEALLOC and GS_ALLOC_REQ.
const PACING_MESSAGES: [u16; 4] = [3, 7, 8, 9];

/// Sets the lowest bit of each group of four that has a bit set, and clears the others.
fn quads(bits: Node<'_>) -> Node<'_> {
    let pairs = bits | bits >> 1;
    (pairs | pairs >> 2) & bits.builder.constant(bits.kind(), 0x1111_1111_1111_1111)
}

/// The result, and what SCC becomes, of an instruction that is a function of its sources.
fn arithmetic<'b>(
    op: Op,
    a: Node<'b>,
    b: Node<'b>,
    scc: impl Fn() -> Node<'b>,
) -> Option<(Node<'b>, Option<Node<'b>>)> {
    use Op::*;
    let plain = |result| Some((result, None));
    let tested = |result: Node<'b>| Some((result, Some(result.is_nonzero())));
    let flagged = |(result, flag)| Some((result, Some(flag)));
    let chosen = |first: Node<'b>| flagged((first.select(a, b), first));
    let no_carry = a.builder.truth(false);
    let shifted_sum = |by: u32| {
        let (sum, carry) = integer::add_with_carry(a << by, b, no_carry);
        flagged((sum, carry | (a >> (32 - by)).is_nonzero()))
    };
    match op {
        s_mov_b32 | s_mov_b64 | s_movk_i32 => plain(a),
        s_cselect_b32 | s_cselect_b64 => plain(scc().select(a, b)),
        s_add_u32 => flagged(integer::add_with_carry(a, b, no_carry)),
        s_addc_u32 => flagged(integer::add_with_carry(a, b, scc())),
        s_sub_u32 => flagged(integer::subtract_with_borrow(a, b, no_carry)),
        s_subb_u32 => flagged(integer::subtract_with_borrow(a, b, scc())),
        s_add_i32 | s_addk_i32 => flagged((a + b, (!(a ^ b) & (a ^ (a + b))).signed_less(0))),
        s_sub_i32 => flagged((a - b, ((a ^ b) & (a ^ (a - b))).signed_less(0))),
        s_min_i32 => chosen(a.signed_less(b)),
        s_min_u32 => flagged((a.min(b), a.less(b))),
        s_max_i32 => chosen(b.signed_less(a)),
        s_max_u32 => chosen(b.less(a)),
        s_mul_i32 | s_mulk_i32 => plain(a * b),
        s_mul_hi_u32 => plain(a.binary(Alu::MulHigh, b)),
        s_mul_hi_i32 => plain(a.binary(Alu::SignedMulHigh, b)),
        s_abs_i32 => tested(a.binary(Alu::SignedMax, -a)),
        s_absdiff_i32 => tested((a - b).binary(Alu::SignedMax, b - a)),
        s_lshl1_add_u32 => shifted_sum(1),
        s_lshl2_add_u32 => shifted_sum(2),
        s_lshl3_add_u32 => shifted_sum(3),
        s_lshl4_add_u32 => shifted_sum(4),
        s_not_b32 | s_not_b64 => tested(!a),
        s_lshl_b32 | s_lshl_b64 => tested(a << b),
        s_lshr_b32 | s_lshr_b64 => tested(a >> b),
        s_ashr_i32 | s_ashr_i64 => tested(a.signed_shr(b)),
        s_bfm_b32 => plain(a.low_bits(a) << b),
        s_bfm_b64 => plain(a.pair(0).low_bits(a) << b),
        s_bfe_u32 | s_bfe_u64 | s_bfe_i32 | s_bfe_i64 => {
            tested(integer::extract(a, b, b.field(16, 7), op.types().dst.is_signed()))
        }
        s_pack_ll_b32_b16 => plain(a & 0xffff | b << 16),
        s_pack_lh_b32_b16 => plain(a & 0xffff | b & 0xffff_0000),
        s_pack_hh_b32_b16 => plain(a >> 16 | b & 0xffff_0000),
        s_sext_i32_i8 => plain(a.signed_field(0, 8)),
        s_sext_i32_i16 => plain(a.signed_field(0, 16)),
        s_brev_b32 => plain(a.unary(Alu::ReverseBits)),
        s_brev_b64 => plain(a.high().unary(Alu::ReverseBits).pair(a.low().unary(Alu::ReverseBits))),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => tested(integer::count_ones(!a)),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => tested(integer::count_ones(a)),
        s_ff0_i32_b32 | s_ff0_i32_b64 => plain(integer::trailing_zeros(!a)),
        s_ff1_i32_b32 | s_ff1_i32_b64 => plain(integer::trailing_zeros(a)),
        s_flbit_i32_b32 | s_flbit_i32_b64 => plain(integer::leading_zeros(a)),
        s_flbit_i32 | s_flbit_i32_i64 => plain(integer::leading_sign_bits(a)),
        s_wqm_b32 | s_wqm_b64 => tested(quads(a) * 15),
        s_quadmask_b32 | s_quadmask_b64 => {
            let spread = quads(a);
            let quad = |at: u32| (spread >> (4 * at) & 1) << at;
            tested((1..a.kind().bits() / 4).fold(quad(0), |mask, at| mask | quad(at)))
        }
        s_bitreplicate_b64_b32 => {
            let doubled = |half: Node<'b>| {
                let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
                steps.into_iter().fold(half, |bits, (by, keep): (u32, u32)| (bits | bits << by) & keep) * 3
            };
            plain(doubled(a & 0xffff).pair(doubled(a >> 16)))
        }
        s_bitcmp0_b32 | s_bitcmp0_b64 => flagged((a, !a.bit(b))),
        s_bitcmp1_b32 | s_bitcmp1_b64 => flagged((a, a.bit(b))),
        _ => None,
    }
}

impl<'b> Lifter<'b, '_> {
    pub(in crate::lift) fn scalar_alu(&mut self, instruction: &Instruction, immediate: u16) -> Result<()> {
        use Op::*;
        let (op, dst, types) = (instruction.op, instruction.dst, instruction.op.types());
        let only_steers = matches!(op.class(), Class::Branch(_) | Class::End)
            && !matches!(op.class(), Class::Branch(When::Subvector));
        if only_steers
            || (self.is_mask(types.dst) || self.is_mask(types.src[0])) && self.mask_operation(instruction)
        {
            return Ok(());
        }
        let source = |at: usize| self.read(instruction.src[at], types.src[at]).bits();
        let (a, b) = (source(0), source(1));
        let old = || self.read(dst, types.dst);
        let (result, scc) = match (op, op.class()) {
            (_, Class::Branch(When::Subvector)) => (self.subvector_loop(op, a), None),
            (_, Class::Compare { condition, kind, .. }) => (a, Some(compare(condition, kind, a, b))),
            (_, Class::Logic { operation, exec }) => {
                let result = operation.apply(a, b);
                if exec != ExecUse::None {
                    self.write(Operand::EXEC, result);
                }
                (if exec == ExecUse::Save { b } else { result }, Some(result.is_nonzero()))
            }
            (s_cmov_b32 | s_cmov_b64 | s_cmovk_i32, _) => (self.scc().select(a, old()), None),
            (s_bitset0_b32 | s_bitset0_b64, _) => (old() & !(old().like(1) << a), None),
            (s_bitset1_b32 | s_bitset1_b64, _) => (old() | old().like(1) << a, None),
            (s_getpc_b64, _) => (self.next_address(), None),
            (s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64 | s_movrelsd_2_b32, _) => {
                return self.move_relative(instruction);
            }
            (s_barrier, _) => {
                // Elsewhere a wave is a workgroup of its own.
                if self.program.role.threads().is_some() {
                    self.b.leaf(ir::Op::Barrier, Type::Void);
                }
                return Ok(());
            }
            (s_sendmsg, _) if immediate & 15 == GEOMETRY_MESSAGE => {
                return self.geometry_message(instruction, immediate);
            }
            (s_sendmsg, _) if PACING_MESSAGES.contains(&(immediate & 15)) => return Ok(()),
            (s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32 | s_round_mode | s_denorm_mode, _) => {
                return self.hardware_register(instruction, immediate);
            }
            _ => arithmetic(op, a, b, || self.scc()).ok_or_else(|| unsupported(instruction))?,
        };
        self.write(dst, result);
        if let Some(scc) = scc {
            self.set_scc(scc);
        }
        Ok(())
    }

    /// Runs a loop for the low half of EXEC and then for the high. Yields the half that is put by.
    fn subvector_loop(&mut self, op: Op, saved: Node<'b>) -> Node<'b> {
        let [low, high] = self.words(Operand::EXEC);
        let (exec, saved, taken) = if op == Op::s_subvector_loop_begin {
            let (skipped, none) = (low.equals(0), (low | high).equals(0));
            (low.pair(skipped.select(high, 0)), none.select(saved, skipped.select(low, high)), none)
        } else {
            let (done, again) = (high.is_nonzero(), high.equals(0) & saved.is_nonzero());
            let exec = done.select(saved, again.select(high, low)).pair(again.select(saved, high));
            (exec, again.select(low, saved), again)
        };
        self.write(Operand::EXEC, exec);
        self.variables.set(Variable::TAKEN, taken);
        saved
    }

    /// Lifts an instruction that keeps lanes apart in both views, if it is one.
    fn mask_operation(&mut self, instruction: &Instruction) -> bool {
        use Op::*;
        let [first, second, ..] = instruction.src;
        let op = instruction.op;
        let choose = |yes: Node<'b>, no: Node<'b>| self.scc().select(yes, no);
        let (result, sets_scc) = match (op, op.class()) {
            (s_mov_b32 | s_mov_b64, _) => (self.mask(first), false),
            (s_cselect_b32 | s_cselect_b64, _) => {
                (self.mask(first).combine(self.mask(second), choose), false)
            }
            (s_cmov_b32 | s_cmov_b64, _) => {
                (self.mask(first).combine(self.mask(instruction.dst), choose), false)
            }
            (s_not_b32 | s_not_b64, _) => (self.mask(first).combine(self.mask(first), |bits, _| !bits), true),
            (s_wqm_b32 | s_wqm_b64, _) if self.holds_lanes(first) => {
                (self.ballot(self.mask(first).lane.apply(ir::Op::QuadAny, Type::Bool)), true)
            }
            (_, Class::Logic { operation, exec }) => {
                let old = self.mask(second);
                let result = self.mask(first).combine(old, |a, b| operation.apply(a, b));
                self.vote_into_scc(result);
                self.write_mask(instruction.dst, if exec == ExecUse::Save { old } else { result });
                if exec != ExecUse::None {
                    self.write_mask(Operand::EXEC, result);
                }
                return true;
            }
            (_, Class::Compare { condition, .. }) => return self.compare_masks(condition, first, second),
            _ => return false,
        };
        if sets_scc {
            self.vote_into_scc(result);
        }
        self.write_mask(instruction.dst, result);
        true
    }

    fn vote_into_scc(&mut self, mask: Mask<'b>) {
        let any = self.test(mask);
        self.set_scc(any);
    }

    /// Whether two masks are equal is a vote on their difference.
    fn compare_masks(&mut self, condition: puck_isa::Condition, first: Operand, second: Operand) -> bool {
        use puck_isa::Condition::{Equal, NotEqual};
        if !matches!(condition, Equal | NotEqual) || !(self.holds_lanes(first) || self.holds_lanes(second)) {
            return false;
        }
        let differ = self.vote(self.mask(first).lane ^ self.mask(second).lane);
        self.set_scc(if condition == Equal { !differ } else { differ });
        true
    }
}
