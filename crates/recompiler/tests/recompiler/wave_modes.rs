//! Which compute shaders need a whole wave.

use puck_hardware::registers::*;
use puck_recompiler::{Linkage, Primitive, Shader, translate};

use crate::case::{CODE, Case};

/// Whether the shader, with its v1 stored at the end, runs as whole waves.
fn needs_wave(source: &str) -> bool {
    let mut case = Case::new(&format!("{source}\nglobal_store_dword v0, v1, s[0:1]"));
    case.translate().unwrap().full_subgroups.is_some()
}

#[test]
fn a_branch_that_only_skips_runs_per_lane() {
    assert!(!needs_wave(
        "v_cmp_lt_u32 vcc, 5, v0
        s_and_saveexec_b64 s[20:21], vcc
        s_cbranch_execz done
        s_add_u32 s22, s2, 1
        global_load_dword v1, v0, s[0:1]
        v_add_nc_u32 v1, s22, v1
        done: s_or_b64 exec, exec, s[20:21]"
    ));
}

#[test]
fn loops_that_lanes_leave_one_by_one_run_per_lane() {
    let accumulating_those_done = "s_mov_b64 s[20:21], 0
        again: v_add_nc_u32 v1, 3, v1
        v_cmp_gt_u32 vcc, v1, v0
        s_or_b64 s[20:21], vcc, s[20:21]
        s_andn2_b64 exec, exec, s[20:21]
        s_cbranch_execnz again
        s_or_b64 exec, exec, s[20:21]";
    let keeping_those_left = "s_mov_b64 s[20:21], exec
        s_mov_b32 s24, 0
        again: s_mov_b64 s[22:23], exec
        v_cmpx_gt_u32 s24, v0
        v_mov_b32 v1, s24
        s_andn2_b64 s[22:23], s[22:23], exec
        s_cbranch_scc0 done
        s_mov_b64 exec, s[22:23]
        s_add_u32 s24, s24, 3
        s_branch again
        done: s_mov_b64 exec, s[20:21]";
    assert!(!needs_wave(accumulating_those_done));
    assert!(!needs_wave(keeping_those_left));
}

#[test]
fn a_uniform_condition_in_vcc_runs_per_lane() {
    assert!(!needs_wave(
        "v_cmp_gt_f32 vcc, s2, v9
        s_and_b64 vcc, exec, vcc
        s_cbranch_vccz done
        global_load_dword v1, v0, s[0:1]
        done:"
    ));
}

#[test]
fn a_vote_that_is_used_needs_the_wave() {
    assert!(needs_wave(
        "v_cmp_eq_u32 vcc, 5, v0
        s_and_b64 s[20:21], vcc, exec
        s_cselect_b32 s22, 7, 9
        v_mov_b32 v1, s22"
    ));
    assert!(needs_wave(
        "v_cmp_eq_u32 vcc, 5, v0
        s_cbranch_vccz done
        v_mov_b32 v1, 1
        done:"
    ));
}

#[test]
fn a_scalar_that_outlives_a_skipped_branch_needs_the_wave() {
    assert!(needs_wave(
        "v_cmp_eq_u32 vcc, 5, v0
        s_and_saveexec_b64 s[20:21], vcc
        s_cbranch_execz done
        s_add_u32 s2, s2, 1
        done: s_mov_b64 exec, s[20:21]
        v_mov_b32 v1, s2"
    ));
}

#[test]
fn a_barrier_that_a_lane_would_skip_needs_the_wave() {
    assert!(needs_wave(
        "v_cmp_eq_u32 vcc, 5, v0
        s_and_saveexec_b64 s[20:21], vcc
        s_cbranch_execz done
        s_barrier
        done: s_mov_b64 exec, s[20:21]"
    ));
}

#[test]
fn lanes_that_meet_in_a_loop_of_their_own_need_the_wave() {
    let exchange = "ds_write_b32 v2, v1\nds_read_b32 v1, v2 offset:4";
    assert!(!needs_wave(&format!("v_lshlrev_b32 v2, 2, v0\n{exchange}")));
    assert!(needs_wave(&format!(
        "v_lshlrev_b32 v2, 2, v0
        again: {exchange}
        v_cmpx_gt_u32 v0, v1
        s_cbranch_execnz again
        s_mov_b64 exec, -1"
    )));
}

#[test]
fn without_fast_paths_every_shader_has_whole_waves() {
    let mut case = Case::new("global_store_dword v0, v0, s[0:1]");
    assert_eq!(case.translate().unwrap().full_subgroups, None);
    case.options.fast_paths = false;
    assert_eq!(case.translate().unwrap().full_subgroups, Some(32));
}

#[test]
fn a_geometry_shader_whose_vote_is_used_needs_the_wave() {
    let mut case = Case::new(
        "v_cmp_eq_u32 vcc, 5, v5
        s_cbranch_vccz done
        v_mov_b32 v1, 1
        done: exp pos0 v1, v1, v1, v1 done",
    );
    case.registers.set(SpiShaderPgmLoEs((CODE.get() >> 8) as u32));
    case.registers.set(VgtShaderStagesEn(0).with_primgen_en(true).with_gs_en(true));
    let linkage = Linkage { primitive: Primitive::Point, varyings: &[], assist: Default::default() };
    let shader = Shader::geometry(&case.registers, &linkage).unwrap();
    let translation = translate(&shader, &case.registers, &mut case.memory, &case.options).unwrap();
    assert_eq!(translation.full_subgroups, Some(32));
}
