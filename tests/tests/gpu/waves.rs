//! Results that depend on the other lanes of a wave, on every way of running one.

use puck_features::Feature;
use puck_tests::Machine;

/// Runs `source` in 128 threads, and compares the v1 of each with `expected(thread, wave size)`.
fn check(source: &str, expected: impl Fn(u32, u32) -> u32) {
    let alone = |wave_size| {
        let mut machine = Machine::without(&[Feature::Subgroups]);
        machine.wave_size = wave_size;
        machine
    };
    for mut machine in Machine::variants().chain([32, 64].into_iter().map(alone)) {
        let result = machine.buffer(&[0u32; 128]);
        let program =
            format!("v_lshlrev_b32 v9, 2, v0\n{source}\nbuffer_store_dword v1, v9, s[0:3], 0 offen");
        machine.compute_shader([128, 1, 1], &result.raw(), &program).dispatch([1, 1, 1]).run();
        let wanted: Vec<_> = (0..128).map(|thread| expected(thread, machine.wave_size)).collect();
        assert_eq!(machine.read::<u32>(result), wanted);
    }
}

#[test]
fn a_skipped_branch_changes_a_scalar_for_the_whole_wave() {
    check(
        "s_mov_b32 s10, 7
        v_cmp_eq_u32 VCC, 70, v0
        s_mov_MASK EXEC, VCC
        s_cbranch_execz done
        s_mov_b32 s10, 9
        done: s_mov_MASK EXEC, -1
        v_mov_b32 v1, s10",
        |thread, size| if thread / size == 70 / size { 9 } else { 7 },
    );
}

#[test]
fn a_scalar_counts_the_turns_of_the_slowest_lane() {
    check(
        "s_mov_b32 s10, 0
        again: s_add_u32 s10, s10, 1
        v_cmpx_le_u32 s10, v0
        s_cbranch_execnz again
        s_mov_MASK EXEC, -1
        v_mov_b32 v1, s10",
        |thread, size| thread / size * size + size,
    );
}

#[test]
fn lanes_read_each_others_lds_without_a_barrier() {
    check(
        "ds_write_b32 v9, v0
        v_xor_b32 v2, 124, v9
        ds_read_b32 v1, v2
        ds_write_b32 v9, v1
        v_xor_b32 v2, 4, v9
        ds_read_b32 v1, v2",
        |thread, _| thread ^ 31 ^ 1,
    );
}

#[test]
fn some_lanes_read_before_others_write() {
    check(
        "ds_write_b32 v9, v0
        v_cmpx_gt_u32 31, v0
        s_cbranch_execz done
        ds_read_b32 v2, v9 offset:4
        ds_write_b32 v9, v2
        done: s_mov_MASK EXEC, -1
        ds_read_b32 v1, v9",
        |thread, _| thread + u32::from(thread < 31),
    );
}

#[test]
fn vcc_and_exec_hold_plain_data() {
    check(
        "s_mov_b32 vcc_lo, 0x12345678
        s_lshr_b32 s10, vcc_lo, 4
        s_mov_b32 s11, exec_lo
        s_mov_b32 exec_lo, 0x00ff0000
        s_or_b32 s10, s10, exec_lo
        s_mov_b32 exec_lo, s11
        v_mov_b32 v1, s10",
        |_, _| 0x01ff_4567,
    );
}

#[test]
fn votes_and_ballots_see_the_active_lanes() {
    // Bit 0 is any, bit 1 all and bit 2 all equal. Above them is how many voters are below this lane.
    check(
        "s_mov_b64 vcc, 0
        v_cmp_lt_u32 VCC, 40, v0
        s_and_MASK VCC, VCC, EXEC
        s_cselect_b32 s10, 1, 0
        v_mbcnt_lo_u32_b32 v1, vcc_lo, 0
        v_mbcnt_hi_u32_b32 v1, vcc_hi, v1
        s_xor_MASK VCC, VCC, EXEC
        s_cselect_b32 s11, 0, 2
        v_lshrrev_b32 v2, 5, v0
        v_readfirstlane_b32 s12, v2
        v_cmp_ne_u32 VCC, s12, v2
        s_and_MASK VCC, VCC, EXEC
        s_cselect_b32 s12, 0, 4
        v_lshl_or_b32 v1, v1, 3, s10
        v_or3_b32 v1, v1, s11, s12",
        |thread, size| {
            let (first, votes) = (thread / size * size, |other: u32| other > 40);
            let below = (first..thread).filter(|&other| votes(other)).count() as u32;
            below << 3
                | u32::from(size == 32) << 2
                | u32::from(votes(first)) << 1
                | u32::from(votes(first + size - 1))
        },
    );
}

#[test]
fn shuffles_go_by_index_up_down_and_across() {
    check(
        "v_mul_u32_u24 v2, 28, v0
        ds_bpermute_b32 v1, v2, v0
        s_waitcnt 0
        v_mov_b32_dpp v3, v0 row_shr:3 row_mask:0xf bank_mask:0xf bound_ctrl:1
        v_mov_b32_dpp v4, v0 row_shl:2 row_mask:0xf bank_mask:0xf bound_ctrl:1
        v_mov_b32_dpp v5, v0 row_xmask:9 row_mask:0xf bank_mask:0xf
        v_lshl_or_b32 v1, v1, 8, v3
        v_lshl_or_b32 v1, v1, 8, v4
        v_lshl_or_b32 v1, v1, 8, v5",
        |thread, _| {
            let up = if thread % 16 >= 3 { thread - 3 } else { 0 };
            let down = if thread % 16 < 14 { thread + 2 } else { 0 };
            u32::from_be_bytes(
                [thread & !31 | (thread * 7) & 31, up, down, thread ^ 9].map(|lane| lane as u8),
            )
        },
    );
}

#[test]
fn whole_quad_mode_wakes_the_neighbours_for_a_derivative() {
    check(
        "v_and_b32 v2, 7, v0
        v_cmpx_eq_u32 1, v2
        s_wqm_MASK EXEC, EXEC
        v_mul_u32_u24 v2, v0, v0
        v_mov_b32_dpp v3, v2 quad_perm:[0,0,0,0] row_mask:0xf bank_mask:0xf
        v_sub_nc_u32_dpp v1, v2, v3 quad_perm:[2,2,2,2] row_mask:0xf bank_mask:0xf
        s_mov_MASK EXEC, -1",
        |thread, _| if thread % 8 < 4 { ((thread & !3) + 2).pow(2) - (thread & !3).pow(2) } else { 0 },
    );
}

#[test]
fn loops_nest_to_any_depth() {
    // Each loop goes round once more when the count reaches its own number.
    let heads: String = (0..20).map(|depth| format!("head{depth}: s_add_u32 s11, s11, 1\n")).collect();
    let tail = |depth| format!("s_cmp_eq_u32 s10, {}\ns_cbranch_scc1 head{depth}\n", 20 - depth);
    let tails: String = (0..20).rev().map(tail).collect();
    let source = format!("s_mov_b64 s[10:11], 0\n{heads}s_add_u32 s10, s10, 1\n{tails}v_mov_b32 v1, s11");
    check(&source, |_, _| 20 + (1..=20).sum::<u32>());
}
