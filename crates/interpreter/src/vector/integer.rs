//! The vector operations on integers and bits.

use puck_isa::Op::*;

use super::Inputs;
use crate::{extend, first_bit, leading_run, saturate, unsigned};

impl Inputs {
    /// The exact result, if the operation is one of these.
    pub(super) fn integer(&self) -> Option<i128> {
        let [a, b, c, _] = self.integers;
        let (width, is_signed) = (self.result.bits(), self.result.is_signed());
        let part = |value: i128, bits: u32, index: u32| extend(value >> (bits * index), bits, is_signed);
        let place = |value: i128| value as u32 % width;
        let dot = |bits| (0..32 / bits).map(|i| part(a, bits, i) * part(b, bits, i)).sum::<i128>() + c;
        let lanes_below = (1 << self.lane) - 1;
        Some(match self.op {
            v_mov_b32 | v_movreld_b32 | v_movrels_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 => a,
            v_permlane16_b32 | v_permlanex16_b32 => a,
            v_cndmask_b32 => [a, b][c as usize],
            v_add_nc_u32 | v_add_nc_i32 | v_add_nc_u16 | v_add_nc_i16 | v_pk_add_i16 | v_pk_add_u16 => a + b,
            v_sub_nc_u32 | v_sub_nc_i32 | v_sub_nc_u16 | v_sub_nc_i16 | v_pk_sub_i16 | v_pk_sub_u16 => a - b,
            v_add_co_u32 | v_add_co_ci_u32 | v_add3_u32 => a + b + c,
            v_sub_co_u32 | v_sub_co_ci_u32 => a - b - c,
            v_subrev_nc_u32 | v_subrev_co_u32 | v_subrev_co_ci_u32 => b - a - c,
            v_mul_lo_u32 | v_mul_lo_i32 | v_mul_lo_u16 | v_pk_mul_lo_u16 => a * b,
            v_mul_hi_u32 | v_mul_hi_i32 => (a * b) >> 32,
            v_mad_u16 | v_mad_i16 | v_pk_mad_u16 | v_pk_mad_i16 | v_mad_u32_u16 | v_mad_i32_i16 => a * b + c,
            v_mad_u64_u32 | v_mad_i64_i32 => a * b + c,
            v_mul_u32_u24 | v_mul_i32_i24 | v_mad_u32_u24 | v_mad_i32_i24 => {
                part(a, 24, 0) * part(b, 24, 0) + c
            }
            v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => (part(a, 24, 0) * part(b, 24, 0)) >> 32,
            v_dot2_i32_i16 | v_dot2_u32_u16 => dot(16),
            v_dot4_i32_i8 | v_dot4_u32_u8 | v_dot4c_i32_i8 => dot(8),
            v_dot8_i32_i4 | v_dot8_u32_u4 => dot(4),
            v_min_i32 | v_min_u32 | v_min_i16 | v_min_u16 | v_pk_min_i16 | v_pk_min_u16 => a.min(b),
            v_max_i32 | v_max_u32 | v_max_i16 | v_max_u16 | v_pk_max_i16 | v_pk_max_u16 => a.max(b),
            v_min3_i32 | v_min3_u32 | v_min3_i16 | v_min3_u16 => a.min(b).min(c),
            v_max3_i32 | v_max3_u32 | v_max3_i16 | v_max3_u16 => a.max(b).max(c),
            v_med3_i32 | v_med3_u32 | v_med3_i16 | v_med3_u16 => c.clamp(a.min(b), a.max(b)),
            v_and_b32 => a & b,
            v_or_b32 | v_or3_b32 => a | b | c,
            v_xor_b32 | v_xor3_b32 => a ^ b ^ c,
            v_not_b32 | v_xnor_b32 => a ^ b ^ 0xffff_ffff,
            v_and_or_b32 => a & b | c,
            v_xad_u32 => (a ^ b) + c,
            v_bfi_b32 => a & b | !a & c,
            v_lshlrev_b16 | v_lshlrev_b32 | v_lshlrev_b64 | v_pk_lshlrev_b16 => {
                unsigned(b << place(a), width)
            }
            v_lshrrev_b16 | v_lshrrev_b32 | v_lshrrev_b64 | v_pk_lshrrev_b16 => b >> place(a),
            v_ashrrev_i16 | v_ashrrev_i32 | v_ashrrev_i64 | v_pk_ashrrev_i16 => b >> place(a),
            v_lshl_add_u32 => (a << place(b)) + c,
            v_lshl_or_b32 => a << place(b) | c,
            v_add_lshl_u32 => (a + b) << place(c),
            v_alignbit_b32 => (a << 32 | b) >> place(c),
            v_alignbyte_b32 => (a << 32 | b) >> place(8 * c),
            v_bfe_u32 | v_bfe_i32 => part(a >> place(b), place(c), 0),
            v_bfm_b32 => unsigned(-1, place(a)) << place(b),
            v_bfrev_b32 => (a as u32).reverse_bits().into(),
            v_ffbh_u32 | v_ffbh_i32 => part(leading_run(a, 32, a < 0), 32, 0),
            v_ffbl_b32 => unsigned(first_bit(32, |i| a >> i & 1 != 0), 32),
            v_bcnt_u32_b32 => b + i128::from(a.count_ones()),
            v_mbcnt_lo_u32_b32 => b + i128::from((a & lanes_below).count_ones()),
            v_mbcnt_hi_u32_b32 => b + i128::from((a << 32 & lanes_below).count_ones()),
            v_perm_b32 => pack(4, 8, |i| permuted_byte(a << 32 | b, part(c, 8, i))),
            v_lerp_u8 => pack(4, 8, |i| (part(a, 8, i) + part(b, 8, i) + (part(c, 8, i) & 1)) >> 1),
            v_sat_pk_u8_i16 => pack(2, 8, |i| extend(a >> (16 * i), 16, true).clamp(0, 255)),
            v_cvt_pk_u16_u32 | v_cvt_pk_i16_i32 => {
                pack(2, 16, |i| saturate([a, b][i as usize], 16, is_signed))
            }
            v_sad_u8 => differences(a, b, 8, false) + c,
            v_sad_hi_u8 => (differences(a, b, 8, false) << 16) + c,
            v_sad_u16 => differences(a, b, 16, false) + c,
            v_sad_u32 => differences(a, b, 32, false) + c,
            v_msad_u8 => differences(a, b, 8, true) + c,
            v_qsad_pk_u16_u8 | v_mqsad_pk_u16_u8 | v_mqsad_u32_u8 => pack(4, width / 4, |i| {
                let sum =
                    differences(a >> (8 * i), b, 8, self.op != v_qsad_pk_u16_u8) + part(c, width / 4, i);
                if self.clamp { saturate(sum, width / 4, false) } else { sum }
            }),
            _ => return None,
        })
    }
}

/// `count` fields of `bits` each, from the lowest up.
pub(super) fn pack(count: u32, bits: u32, field: impl Fn(u32) -> i128) -> i128 {
    (0..count).fold(0, |packed, index| packed | unsigned(field(index), bits) << (bits * index))
}

fn permuted_byte(bytes: i128, selector: i128) -> i128 {
    match selector {
        0..8 => bytes >> (8 * selector),
        8..12 => -(bytes >> (16 * (selector - 8) + 15) & 1),
        12 => 0,
        _ => 0xff,
    }
}

/// The sum of the distances between the fields of two dwords. `masked` skips the zeros of `b`.
fn differences(a: i128, b: i128, bits: u32, masked: bool) -> i128 {
    let fields =
        (0..32).step_by(bits as usize).map(|shift| [a, b].map(|value| unsigned(value >> shift, bits)));
    fields.filter(|[_, b]| !masked || *b != 0).map(|[a, b]| (a - b).abs()).sum()
}
