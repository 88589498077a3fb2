//! Programs that a fast path's analysis accepts, each beside the nearest ones that it must not.

use puck_interpreter::Dispatch;

use crate::rig::SETTINGS;
use crate::written::check;

/// Leaves `op` over each row of 16 lanes in all of them.
fn over_rows(op: &str, v: &str) -> String {
    let routes = ["quad_perm:[1,0,3,2]", "quad_perm:[2,3,0,1]", "row_half_mirror", "row_mirror"];
    routes.map(|route| format!("{op} {v}, {v}, {v} {route};")).concat()
}

fn reduction(op: &str, v: &str) -> String {
    format!(
        "{} v_permlanex16_b32 v8, {v}, 0, 0; {op} {v}, {v}, v8
         v_readlane_b32 s8, {v}, 0; v_readlane_b32 s9, {v}, 63; v_mov_b32 {v}, s9; {op} {v}, s8, {v};",
        over_rows(op, v)
    )
}

fn inclusive_scan(op: &str, v: &str) -> String {
    format!(
        "{} s_mov_b32 exec_lo, 0xffff0000; s_mov_b32 exec_hi, 0xffff0000
         v_permlanex16_b32 v8, {v}, -1, -1 op_sel:[1,0]; {op} {v}, {v}, v8
         s_bfm_b64 exec, 32, 32; v_readlane_b32 s8, {v}, 31; {op} {v}, s8, {v}; s_mov_b64 exec, -1;",
        [1, 2, 4, 8].map(|by| format!("{op} {v}, {v}, {v} row_shr:{by};")).concat()
    )
}

/// The first lane starts with `first`.
fn exclusive_scan(op: &str, v: &str, first: &str) -> String {
    format!(
        "v_mov_b32 v9, {first}; v_mov_b32 v9, {v} row_shr:1
         s_mov_b32 exec_lo, 0x10000; s_mov_b32 exec_hi, 0x10000; v_permlanex16_b32 v9, {v}, -1, -1 op_sel:[1,0]
         s_mov_b64 exec, -1; v_readlane_b32 s8, {v}, 31; v_writelane_b32 v9, s8, 32
         {} v_mov_b32 {v}, v9;",
        inclusive_scan(op, "v9")
    )
}

fn two_waves() -> Dispatch {
    Dispatch { threads: [128, 1, 1], lds_bytes: 2048, ..Dispatch::default() }
}

/// The inputs all have the same top bits, which would hide a wrong sign.
const SCRAMBLE: &str =
    "v_mul_lo_u32 v4, v4, v5; v_mul_lo_u32 v5, v5, v6; v_mul_lo_u32 v6, v6, v7; v_bfrev_b32 v7, v7;";

#[test]
fn reductions_and_scans_are_the_hosts() {
    let programs = [
        [
            reduction("v_add_nc_u32", "v4"),
            reduction("v_min_i32", "v5"),
            over_rows("v_xor_b32", "v6"),
            inclusive_scan("v_max_u32", "v7"),
        ],
        [
            exclusive_scan("v_add_nc_u32", "v4", "0"),
            exclusive_scan("v_min_u32", "v5", "-1"),
            exclusive_scan("v_max_i32", "v6", "0x80000000"),
            inclusive_scan("v_and_b32", "v7"),
        ],
    ];
    for parts in programs {
        check(SETTINGS[0], two_waves(), &format!("{SCRAMBLE}{}", parts.concat()));
    }
}

#[test]
fn what_only_resembles_a_reduction_is_left_as_it_is() {
    let parts = [
        // A lane counts twice, the first lane has no identity, the operations differ, and some lanes are off.
        format!("v_add_nc_u32 v4, v4, v4 row_mirror; {}", reduction("v_add_nc_u32", "v4")),
        exclusive_scan("v_add_nc_u32", "v5", "1"),
        reduction("v_max_u32", "v6").replacen("v_max_u32", "v_min_u32", 1),
        format!("s_mov_b32 exec_lo, 0xfffffdff; {} s_mov_b64 exec, -1", over_rows("v_add_nc_u32", "v7")),
    ];
    check(SETTINGS[0], Dispatch::default(), &format!("{SCRAMBLE}{}", parts.concat()));
}

#[test]
fn lanes_meet_wherever_their_lds_accesses_can_be_an_exchange() {
    let programs = [
        // Each lane's own record, and then a field that is in the next lane's.
        "v_mul_u32_u24 v2, 12, v0; ds_write_b64 v2, v[4:5]; ds_write_b32 v2, v6 offset:8; ds_read_b32 v4, v2 offset:4
         v_and_b32 v3, 63, v0; v_cmpx_gt_u32 63, v3; ds_read_b32 v7, v2 offset:12; s_mov_b64 exec, -1",
        // Atomics that commute, one that does not, and one whose old value is seen.
        "v_lshlrev_b32 v2, 2, v0; v_xor_b32 v3, 0xfc, v2; ds_write_b32 v2, v4; s_waitcnt 0; s_barrier
         ds_add_u32 v2, v5; ds_sub_u32 v3, v6; ds_xor_b32 v2, v7; ds_add_u32 v3, v4; ds_add_rtn_u32 v5, v2, v6
         s_waitcnt 0; s_barrier; ds_read_b32 v4, v2",
        // Each lane steps through an array, and comes to where another was.
        "v_lshlrev_b32 v2, 2, v0; v_mov_b32 v3, v0
         v_cmpx_gt_u32 64, v0; again: v_lshlrev_b32 v7, 2, v3; ds_write_b32 v7, v4; v_add_nc_u32 v3, 32, v3
         v_cmpx_gt_u32 128, v3; s_cbranch_execnz again; s_mov_b64 exec, -1; s_waitcnt 0; s_barrier; ds_read_b32 v5, v2",
        // What the end of one turn writes, after its barrier, the start of the next reads.
        "v_lshlrev_b32 v2, 2, v0; v_xor_b32 v3, 0xfc, v2; ds_write_b32 v2, v4; s_waitcnt 0; s_barrier; s_mov_b32 s8, 2
         again: ds_read_b32 v5, v3; s_waitcnt 0; s_barrier; v_add_nc_u32 v4, v4, v5; ds_write_b32 v2, v4
         s_sub_u32 s8, s8, 1; s_cbranch_scc0 again",
    ];
    programs.into_iter().for_each(|source| check(SETTINGS[0], two_waves(), source));
}

#[test]
fn a_float_that_counts_turns_may_differ_between_lanes() {
    let count = |start: &str, step: &str| {
        format!(
            "{start}; again: v_cmp_ngt_f32 vcc, 4.0, v2; s_cbranch_vccnz done
             v_add_nc_u32 v4, v4, v5; {step}; s_branch again; done: v_mov_b32 v6, v2"
        )
    };
    let (alike, add) = ("v_mov_b32 v2, 0", "v_add_f32 v2, 0.5, v2");
    let in_some = format!("{add}; v_cmpx_gt_u32 9, v0; {add}; s_mov_b64 exec, -1");
    let by_lane = "v_lshrrev_b32 v2, 5, v0; v_cvt_f32_u32 v2, v2";
    for (start, step) in [(alike, add), (by_lane, add), (alike, &in_some)] {
        check(SETTINGS[0], Dispatch::default(), &count(start, step));
    }
}

#[test]
fn what_lifting_leaves_out_is_there_when_it_is_read() {
    let programs = [
        // The bits of a mask: at once, after a join, and only in a loop's next turn.
        "v_cmp_lt_u32 s[8:9], v4, v5; v_mov_b32 v6, s9",
        "s_mov_b64 s[8:9], 5; s_bitcmp1_b32 s3, 0; s_cbranch_scc0 skip; v_cmp_lt_u32 s[8:9], v4, v5; skip: v_mov_b32 v6, s8",
        "s_mov_b64 s[8:9], 5; s_mov_b32 s10, 2
         again: v_add_nc_u32 v6, s9, v6; v_cmp_lt_u32 s[8:9], v4, v6; s_sub_u32 s10, s10, 1; s_cbranch_scc0 again",
        // A mask that becomes data in a loop, and SCC from the turn before.
        "v_cmp_lt_u32 s[8:9], v4, v5; s_mov_b32 s10, 2
         again: v_cndmask_b32 v6, v6, v7, s[8:9]; v_add_nc_u32 v7, v6, v7; s_mul_i32 s8, s10, 77; s_mov_b32 s9, s8
         s_sub_u32 s10, s10, 1; s_cbranch_scc0 again",
        "s_mov_b32 s10, 2; s_cmp_eq_u32 s10, 2
         again: s_cselect_b32 s8, 3, 7; v_mul_lo_u32 v6, s8, v6; s_sub_u32 s10, s10, 1; s_cbranch_scc0 again",
    ];
    programs
        .into_iter()
        .for_each(|source| check(SETTINGS[0], Dispatch::default(), &format!("{SCRAMBLE}{source}")));
}

#[test]
fn a_comparison_bounds_its_operand_only_within_the_arm() {
    let source = "s_mov_b32 s8, 0
        again: s_cmp_lt_u32 s8, 4; s_cbranch_scc0 large; s_and_b32 s9, s8, 7; v_lshl_add_u32 v4, v4, 3, s9
        large: s_cmp_gt_u32 s8, 4; s_cbranch_scc1 larger; s_and_b32 s9, s8, 3; v_lshl_add_u32 v5, v5, 3, s9
        larger: s_and_b32 s9, s8, 3; v_lshl_add_u32 v6, v6, 3, s9; s_add_u32 s8, s8, 1; s_cmp_lt_u32 s8, 9
        s_cbranch_scc1 again";
    check(SETTINGS[0], Dispatch::default(), source);
}

#[test]
fn conversions_saturate_unless_the_range_is_known() {
    let programs = [
        // Clamped, clamped but scaled too far, bounded on one side, and NaN through a sum.
        "v_mul_f32 v8, v4, v5 clamp; v_mul_f32 v4, 0x437f0000, v8; v_cvt_u32_f32 v4, v4
         v_mul_f32 v5, 0x4f800000, v8; v_cvt_u32_f32 v5, v5; v_min_f32 v6, 1.0, v6; v_mul_f32 v6, 0x50000000, v6
         v_cvt_i32_f32 v6, v6; v_or_b32 v7, 0x7fc00000, v7; v_add_f32 v7, 1.0, v7; v_cvt_i32_f32 v7, v7",
        // The plan converts these. s3 is a small positive float.
        "s_or_b32 s8, s3, 0x4f800000; v_cvt_u32_f32 v4, s8; v_cvt_i32_f32 v5, -s8
         s_or_b32 s8, s3, 0x7fc00000; v_cvt_i32_f32 v6, s8; s_or_b32 s8, s2, 0x45000000; v_cvt_u32_f32 v7, s8",
    ];
    programs.into_iter().for_each(|source| check(SETTINGS[0], Dispatch::default(), source));
}

#[test]
fn denormals_compare_as_zero_and_come_out_of_products() {
    let tiny = "v_and_b32 v8, 0x80ffffff, v4; v_and_b32 v9, 0x80ffffff, v5
                v_cmp_le_f32 vcc, v8, v9; v_cndmask_b32 v4, 0, 1, vcc; v_cmp_lg_f32 vcc, v8, v9
                v_cndmask_b32 v5, 0, 1, vcc; v_cmp_nlt_f32 vcc, v8, 0; v_cndmask_b32 v6, 0, 1, vcc
                v_cvt_f32_ubyte0 v7, v7; v_add_f32 v7, 1.0, v7; v_mul_f32 v7, 0x80800000, v7
                v_mul_f32 v7, 0x3c000000, v7; v_floor_f32 v7, v7; v_cvt_i32_f32 v7, v7";
    check(SETTINGS[0], Dispatch::default(), tiny);
}
