//! Results that depend on the other lanes of a wave, on every way of running one.

use puck_features::Feature;
use puck_tests::Machine;

/// Runs `source` in 128 threads, and compares the v1 of each with `expected(thread, wave size)`.
fn check(source: &str, expected: impl Fn(u32, u32) -> u32) {
    for mut machine in Machine::variants().chain([Machine::without(&[Feature::Subgroups])]) {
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
