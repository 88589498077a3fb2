//! What C cannot reach: lanes, descriptors, modifiers and graphics arithmetic.

use puck_assembler::assemble;
use puck_interpreter::{Cause, Dispatch, Error};
use puck_isa::Op;

use crate::{CODE, INPUT, OUTPUT, run};

/// `v1` of each lane of a wave64. `v0` starts as the lane and `v1` as 99, and byte `n` of the
/// memory at `s[0:1]` is `n`.
fn try_lanes(source: &str) -> Result<Vec<u32>, Error> {
    let store = "s_mov_b64 exec, -1\nv_lshlrev_b32 v0, 2, v0\nglobal_store_dword v0, v1, s[4:5]\ns_endpgm";
    let code = assemble(&format!("v_mov_b32 v1, 99\n{}\n{store}", source.replace(';', "\n")), true);
    let user_data = [INPUT, 0, OUTPUT].iter().flat_map(|pair| [*pair as u32, (pair >> 32) as u32]).collect();
    let input: Vec<_> = (0..64).map(|word| 0x0302_0100 + word * 0x0404_0404).collect();
    run(Dispatch { user_data, lds_bytes: 512, step_limit: 1000, ..Dispatch::default() }, &code, &input)
}

fn check_lanes(source: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(try_lanes(source).unwrap(), (0..64).map(expected).collect::<Vec<_>>(), "{source}");
}

#[test]
fn lanes_read_each_other() {
    check_lanes("v_mov_b32 v1, v0 row_shr:3", |n| if n % 16 < 3 { 99 } else { n - 3 });
    check_lanes("v_mov_b32 v1, v0 row_shl:1 bound_ctrl:1", |n| if n % 16 == 15 { 0 } else { n + 1 });
    check_lanes(
        "v_mov_b32 v1, v0 row_mirror row_mask:2 bank_mask:1",
        |n| if n / 4 == 4 { 47 - n } else { 99 },
    );
    check_lanes("s_mov_b64 exec, 1; v_mov_b32 v1, v0 row_share:5", |_| 99);
    check_lanes("s_mov_b64 exec, 1; v_mov_b32 v1, v0 row_share:5 fi:1", |n| if n == 0 { 5 } else { 99 });
    check_lanes("v_mov_b32 v1, v0 dpp8:[7,6,5,4,3,2,1,0]", |n| n ^ 7);
    check_lanes("v_permlanex16_b32 v1, v0, -1, 0", |n| (n & 48 ^ 16) + if n % 16 < 8 { 15 } else { 0 });
    check_lanes("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,8)", |n| n ^ 8);
    check_lanes("v_lshlrev_b32 v2, 2, v0; ds_bpermute_b32 v1, v2, v0 offset:4", |n| n & 32 | (n + 1) & 31);
    check_lanes("v_lshlrev_b32 v2, 1, v0; ds_permute_b32 v1, v2, v0", |n| match n {
        ..16 => 2 * n + 1,
        48.. => 2 * n - 63,
        _ => 0,
    });
    check_lanes("s_mov_b32 m0, 8; ds_append v1; ds_append v1", |_| 64);
    check_lanes("s_mov_b64 exec, 6; v_cmp_le_u32 vcc, 0, v0; v_writelane_b32 v1, vcc_lo, 40", |n| match n {
        40 => 6,
        _ => 99,
    });
    check_lanes(
        "s_mov_b32 s9, 0; top: s_subvector_loop_begin s8, end; body: s_add_u32 s9, s9, 1; v_mov_b32 v1, s9
         s_subvector_loop_end s8, body; end:",
        |n| 1 + n / 32,
    );
}

#[test]
fn descriptors_bound_and_swizzle_addresses() {
    let load = |stride: u32, records: u32, last: u32, access: &str| {
        format!(
            "s_or_b32 s1, s1, {stride}<<16; s_mov_b32 s2, {records}; s_mov_b32 s3, {last}; buffer_load_{access}"
        )
    };
    let raw = load(0, 10, 3 << 28, "ubyte v1, v0, s[0:3], 2 offen offset:1");
    check_lanes(&raw, |n| if n < 7 { n + 3 } else { 0 });
    check_lanes(&load(3, 5, 1 << 28, "ubyte v1, v0, s[0:3], 0 idxen offset:7"), |n| {
        if n < 5 { 3 * n + 7 } else { 0 }
    });
    check_lanes(&load(3, 5, 0, "ubyte v1, v0, s[0:3], 0 idxen offset:3"), |_| 0);
    let swizzled = load(0x8008, 16, 1 << 23, "ubyte v1, off, s[0:3], 0 offset:5");
    check_lanes(&swizzled, |n| if n < 16 { n / 8 * 64 + 32 + n % 8 * 4 + 1 } else { 0 });
    let green_as_float = load(2, 64, 16 << 12 | 5, "format_x v1, v0, s[0:3], 0 idxen");
    check_lanes(&green_as_float, |n| ((2 * n + 1) as f32).to_bits());
}

#[test]
fn arithmetic_follows_the_guide() {
    let cases = [
        ("v_mul_legacy_f32 v1, 0, 0x7f800000", 0),
        ("v_mul_f32 v1, 1.0, 5", 0),
        ("v_add_f32 v1, 1.0, -|2.0| mul:4", 0xc080_0000),
        ("v_rcp_f32 v1, 0x7fc00000 clamp", 0),
        ("s_round_mode 1; v_add_f32 v1, 1.0, 0x800000", 0x3f80_0001),
        ("v_fract_f32 v1, 0x80800000", 0x3f7f_ffff),
        ("v_cvt_pkrtz_f16_f32 v1, 0x7f000000, -1.0", 0xbc00_7bff),
        ("v_cvt_pknorm_i16_f32 v1, -2.0, 0.5", 0x4000_8001),
        ("v_cubeid_f32 v1, 0.5, -2.0, 1.0", 3f32.to_bits()),
        ("v_cubetc_f32 v1, 0.5, -2.0, 1.0", (-1f32).to_bits()),
        ("v_med3_f32 v1, 4.0, 0x7fc00000, 2.0", 2f32.to_bits()),
        ("v_sin_f32 v1, 0x3e800000", 1f32.to_bits()),
        ("v_fma_mixhi_f16 v1, 2.0, 2.0, 1.0 op_sel_hi:[1,0,0]", 0x4500_0063),
        ("v_sub_nc_u16 v1, 1, 2 clamp", 0),
        ("v_mov_b32_sdwa v1, -2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_0", 0xffff_fe00),
        ("v_perm_b32 v1, -1, v1, 0x0c0d0a00", 0x00ff_ff63),
        ("v_msad_u8 v1, v1, 0x0500, 1", 6),
        ("v_lerp_u8 v1, v1, 2, 1", 51),
        ("v_trig_preop_f64 v[2:3], 1.0, 0; v_cvt_f32_f64 v1, v[2:3]", std::f32::consts::FRAC_2_PI.to_bits()),
        ("s_mov_b32 m0, 3; v_mov_b32 v5, 7; v_movrels_b32 v1, v2", 7),
        ("s_wqm_b32 s8, 0x10020; v_mov_b32 v1, s8", 0xf_00f0),
        ("s_absdiff_i32 s8, 0x80000000, 1; v_mov_b32 v1, s8", 0x7fff_ffff),
    ];
    for (source, expected) in cases {
        check_lanes(source, |_| expected);
    }
}

#[test]
fn a_wave_that_cannot_go_on_says_where_and_why() {
    let stopped = |cause| Err(Error { address: CODE + 8, cause });
    assert_eq!(try_lanes("again: s_branch again"), stopped(Cause::StepLimit));
    assert_eq!(try_lanes("s_load_dword s8, s[2:3], 16"), stopped(Cause::Unmapped(16)));
    assert_eq!(try_lanes("exp null off, off, off, off"), stopped(Cause::Instruction(Op::exp)));
}
