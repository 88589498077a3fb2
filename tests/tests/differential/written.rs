//! Programs written by hand, for what the generators do not reach.

use fastrand::Rng;
use puck_interpreter::Dispatch;

use crate::rig::{Rig, SETTINGS, Setting};

/// Runs `source` with a thread's four inputs in `v[4:7]`, and compares what it leaves there.
/// `s4` to `s6` are the workgroup's ids. The inputs are ordinary numbers as singles and as halves.
pub fn check(setting: Setting, dispatch: Dispatch, source: &str) {
    let (mut rig, mut rng) = (Rig::new(setting), Rng::with_seed(1));
    let ([width, height, depth], threads) = (dispatch.groups, dispatch.threads[0]);
    let inputs: Vec<_> =
        (0..4 * threads * width * height * depth).map(|_| rng.u32(..) & 0x87ff_bfff | 0x4000_0000).collect();
    let data = rig.buffer(&inputs);
    let code = rig.assemble(&format!(
        "v_mov_b32 v1, s6
         v_mad_u32_u24 v1, v1, {height}, s5
         v_mad_u32_u24 v1, v1, {width}, s4
         v_mad_u32_u24 v1, v1, {threads}, v0
         v_lshlrev_b32 v1, 4, v1
         buffer_load_dwordx4 v[4:7], v1, s[0:3], 0 offen
         s_waitcnt 0
         {}
         s_waitcnt 0
         buffer_store_dwordx4 v[4:7], v1, s[0:3], 0 offen",
        source.replace(';', "\n")
    ));
    let ran = rig.run(&code, Dispatch { user_data: data.raw().into(), group_ids: [true; 3], ..dispatch });
    assert_eq!(ran.and_then(|()| rig.compare(data, 4)), Ok(()), "{source}");
}

#[test]
fn lds_beyond_the_hosts_shared_memory_spills() {
    let dispatch =
        Dispatch { lds_bytes: 1 << 16, groups: [30, 7, 3], threads: [40, 1, 1], ..Dispatch::default() };
    let mirror = "v_lshlrev_b32 v2, 10, v0; ds_write_b64 v2, v[4:5] offset:25592; s_waitcnt 0; s_barrier
                  v_sub_nc_u32 v2, 39 * 1024, v2; ds_read_b64 v[6:7], v2 offset:25592";
    check(SETTINGS[1], dispatch, mirror);
}

#[test]
fn a_zero_that_is_chosen_beside_a_unit_keeps_its_sign() {
    let choose = "v_cmp_lt_u32 VCC, v4, v5; v_cndmask_b32 v4, 0, -1.0, VCC; v_cndmask_b32 v5, -1.0, 0, VCC
                  v_cndmask_b32 v6, 0x80000000, 1.0, VCC";
    check(SETTINGS[0], Dispatch { threads: [32, 1, 1], ..Dispatch::default() }, choose);
}

#[test]
fn a_comparison_that_the_sign_decides_is_false_for_nan() {
    let half_are_nan = "v_cmp_lt_u32 VCC, v4, v5; v_cndmask_b32 v8, 0x7fc00000, v6, VCC; v_mov_b32 v7, 0
                        v_mul_f32 v9, v8, v8; v_sqrt_f32 v10, v8";
    let mut source = half_are_nan.to_owned();
    for value in ["|v8|", "v9", "v10", "-|v8|", "-v9"] {
        for (condition, bound) in
            [("gt", -1.0), ("ge", 0.0), ("nge", -0.5), ("lt", 1.0), ("le", 0.0), ("gt", 0.0)]
        {
            source += &format!(
                "; v_cmp_{condition}_f32_e64 VCC, {value}, {bound:?}; v_add_co_ci_u32 v7, VCC, v7, v7, VCC"
            );
        }
    }
    check(SETTINGS[0], Dispatch { threads: [32, 1, 1], ..Dispatch::default() }, &source);
}

#[test]
fn an_ordered_count_follows_the_order_of_launch() {
    let count = "s_mov_b32 m0, s4; ds_ordered_count v5, v4 offset:772 gds";
    check(SETTINGS[0], Dispatch { groups: [9, 2, 1], ..Dispatch::default() }, count);
    let several = "s_mov_b32 m0, 0x100000; ds_ordered_count v5, v4 offset:0x1004 gds
                   ds_ordered_count v6, v7 offset:0x8308 gds";
    check(SETTINGS[1], Dispatch { groups: [5, 1, 1], threads: [88, 1, 1], ..Dispatch::default() }, several);
}

#[test]
fn a_subvector_loop_runs_each_half_that_has_lanes() {
    let halves =
        "s_lshl_b64 exec, 0xffffff, s4; s_lshl_b64 exec, exec, s4; s_lshl_b64 exec, exec, s4; s_mov_b32 s9, 0
                  s_subvector_loop_begin s8, end; body: s_add_u32 s9, s9, 1; v_mov_b32 v4, s9
                  s_subvector_loop_end s8, body; end: v_mov_b32 v5, s9; s_mov_b64 exec, -1";
    check(SETTINGS[0], Dispatch { groups: [23, 1, 1], ..Dispatch::default() }, halves);
}

#[test]
fn every_rounding_direction_is_honoured() {
    let arithmetic = "v_add_f16 v6, v4, v5; v_cvt_f16_f32 v7, v7; v_add_f32 v8, v4, v5; v_cvt_f32_i32 v4, v4
                      v_mul_f32 v5, v8, v5";
    check(SETTINGS[1], Dispatch { mode: 0x1cf, ..Dispatch::default() }, arithmetic);
    let by_group = Dispatch { groups: [16, 1, 1], ..Dispatch::default() };
    check(SETTINGS[1], by_group.clone(), &format!("s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s4; {arithmetic}"));
    let doubles =
        "s_round_mode 8; v_cvt_f64_f32 v[6:7], v6; v_add_f64 v[4:5], v[4:5], v[6:7]; v_cvt_f32_f64 v6, v[4:5]
                   s_getreg_b32 s8, hwreg(HW_REG_MODE, 2, 7); v_mov_b32 v7, s8";
    check(SETTINGS[1], by_group, doubles);
}

#[test]
fn halves_lose_their_denormals_when_the_mode_says_so() {
    let small =
        "s_lshl_b32 s8, s4, 2; s_setreg_b32 hwreg(HW_REG_MODE, 4, 4), s8; v_and_b32 v4, 0x87ff87ff, v4
                 v_add_f16 v5, v4, 0x200; v_pk_mul_f16 v6, v4, 0x38003800; v_add_f16 v7, |v7|, |v7| mul:2";
    check(SETTINGS[1], Dispatch { groups: [4, 1, 1], ..Dispatch::default() }, small);
}

#[test]
fn ordinary_code_takes_a_denormal_single_for_zero_wherever_that_shows() {
    let tiny = "v_and_b32 v8, 0x807fffff, v4; v_cmp_lt_f32 VCC, 0, v8; v_cndmask_b32 v4, 0, 1, VCC
                v_floor_f32 v5, v8; v_cvt_i32_f32 v5, v5; v_frexp_exp_i32_f32 v6, v8
                v_rcp_f32 v7, |v8|";
    check(SETTINGS[1], Dispatch::default(), tiny);
}

#[test]
fn a_division_keeps_denormals_only_between_its_changes_of_mode() {
    let divide = "v_and_b32 v8, 0x81ffffff, v4; v_or_b32 v8, 0x800000, v8; s_mov_b32 s8, 2
                  again: s_denorm_mode 15; v_mul_f32 v9, 0x3c000000, v8; v_mul_f32 v5, v9, v6
                  v_add_f32 v7, v9, v9; s_denorm_mode 12; v_cmp_neq_f32 VCC, 0, v9; v_cndmask_b32 v4, 0, 1, VCC
                  s_sub_u32 s8, s8, 1; s_cbranch_scc0 again";
    check(SETTINGS[1], Dispatch::default(), divide);
}

#[test]
fn memory_is_loaded_straight_into_lds_and_read_from_there() {
    let direct = "s_mov_b32 m0, 16; buffer_load_sbyte v1, s[0:3], 0 offen offset:4 lds; s_waitcnt 0; s_barrier
                  v_lshlrev_b32 v2, 2, v0; ds_read_b32 v5, v2 offset:20; s_mov_b32 m0, 0x50016; v_mov_b32 v6, lds_direct";
    check(SETTINGS[0], Dispatch { lds_bytes: 512, ..Dispatch::default() }, direct);
    let formatted = direct.replace("buffer_load_sbyte", "buffer_load_format_x");
    check(SETTINGS[0], Dispatch { lds_bytes: 512, ..Dispatch::default() }, &formatted);
}

#[test]
fn a_lane_keeps_what_it_loaded_in_its_last_turn_of_a_loop() {
    let early = "s_mov_MASK s8, EXEC; v_and_b32 v2, 3, v4
                 again: v_lshl_add_u32 v3, v2, 2, v1; buffer_load_dword v5, v3, s[0:3], 0 offen; s_waitcnt 0
                 v_add_nc_u32 v2, -1, v2; v_cmpx_lt_i32 0, v2; s_cbranch_execnz again; s_mov_MASK EXEC, s8";
    check(SETTINGS[1], Dispatch::default(), early);
}

#[test]
fn a_loop_over_the_values_of_the_first_lanes_serves_each_lane_once() {
    // Most lanes take part, then only the last ones of a wave64, and then none.
    for (setting, skipped) in SETTINGS.into_iter().flat_map(|setting| [3, 37, 64].map(|lane| (setting, lane)))
    {
        let [all, rest] = if setting.wave64 { ["s[8:9]", "s[10:11]"] } else { ["s8", "s10"] };
        let waterfall = format!(
            "s_mov_MASK {all}, EXEC; v_and_b32 v2, 3, v4; v_cmpx_le_u32 {skipped}, v0; s_mov_b32 s13, 0
             again: v_readfirstlane_b32 s12, v2; v_cmp_eq_u32 VCC, s12, v2; s_and_saveexec_MASK {rest}, VCC
             s_cbranch_execz none; s_lshl2_add_u32 s13, s13, s12; v_add_nc_u32 v5, s13, v5
             none: s_xor_MASK EXEC, EXEC, {rest}; s_cbranch_execnz again
             s_mov_MASK EXEC, {all}; v_mov_b32 v6, s12"
        );
        check(setting, Dispatch::default(), &waterfall);
    }
}

#[test]
fn waves_may_pass_different_numbers_of_fences() {
    let fenced = "v_readfirstlane_b32 s8, v0; s_lshr_b32 s8, s8, 4
                  again: buffer_atomic_add v5, v1, s[0:3], 0 offen glc; s_waitcnt 0; s_waitcnt_vscnt null, 0
                  s_sub_u32 s8, s8, 1; s_cbranch_scc0 again";
    check(SETTINGS[1], Dispatch::default(), fenced);
}
