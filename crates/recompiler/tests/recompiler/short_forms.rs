//! That the analyses find what they are there for. The differential tests show that they find no more.

use puck_hardware::registers::*;
use puck_recompiler::{Bindings, Kind, Linkage, Primitive, Shader, Supplied, Translation, translate};
use rspirv::spirv::Op;

use crate::case::{CODE, Case};
use crate::modules::body;

const STORE: &str = "global_store_dword v0, v1, s[0:1]";

/// A shader whose v1 is stored, in memory that needs no page table.
fn case(source: &str) -> Case {
    let mut case = Case::new(&format!("{}\n{STORE}", source.replace(';', "\n")));
    case.memory.0.push((0x20_0000, vec![0; 1024]));
    case.user_data(&[0x20_0000, 0]);
    case
}

fn count(case: &mut Case, op: Op) -> usize {
    body(case).iter().filter(|it| it.class.opcode == op).count()
}

fn is_watched(translation: &Translation) -> bool {
    translation.supplied.iter().any(|&(what, _)| what == Supplied::Hang)
}

#[test]
fn the_shuffles_of_a_sum_become_one_reduction() {
    let steps = [1, 2, 4, 8].map(|across| format!("v_add_nc_u32 v1, v1, v1 row_xmask:{across};")).concat();
    let mut case = case(&format!(
        "v_mul_lo_u32 v1, v0, v0; {steps} v_permlanex16_b32 v2, v1, 0, 0; v_add_nc_u32 v1, v1, v2
         v_readlane_b32 s20, v1, 0; v_readlane_b32 s21, v1, 32; s_add_u32 s20, s20, s21; v_mov_b32 v1, s20"
    ));
    let counts =
        |case: &mut Case| [Op::GroupNonUniformIAdd, Op::GroupNonUniformShuffle].map(|op| count(case, op));
    assert_eq!(counts(&mut case), [1, 0]);
    case.options.fast_paths = false;
    assert_eq!(counts(&mut case), [0, 12]);
}

#[test]
fn lanes_do_not_meet_for_accesses_that_cannot_be_an_exchange() {
    let barriers = |source| count(&mut case(source), Op::ControlBarrier);
    let own = "v_lshlrev_b32 v2, 3, v0; ds_write_b64 v2, v[0:1]; ds_read_b32 v1, v2 offset:4";
    let apart = "v_and_b32 v2, 60, v0; ds_write_b32 v2, v0; ds_read_b32 v1, v2 offset:64";
    let counting = "v_and_b32 v2, 60, v0; ds_add_u32 v2, v0; ds_sub_u32 v2, v2";
    let strided =
        "v_mov_b32 v3, v0; again: v_lshlrev_b32 v2, 2, v3; ds_write_b32 v2, v0; v_add_nc_u32 v3, 128, v3
                   v_cmpx_gt_u32 s2, v3; s_cbranch_execnz again";
    assert_eq!([own, apart, counting, strided].map(barriers), [0; 4]);
    assert_eq!(barriers("v_and_b32 v2, 60, v0; ds_write_b32 v2, v0; ds_read_b32 v1, v2 offset:60"), 1);
}

#[test]
fn a_loop_that_a_float_counts_runs_per_lane() {
    let source = "again: v_cmp_ngt_f32 vcc, s2, v2; s_cbranch_vccnz done
                  v_add_nc_u32 v1, v1, v0; v_add_f32 v2, 1.0, v2; s_branch again; done:";
    assert_eq!(case(source).translate().unwrap().full_subgroups, None);
}

#[test]
fn a_loop_is_not_watched_while_its_count_is_small() {
    let mut case = case(
        "v_cvt_u32_f32 v2, s2; v_readfirstlane_b32 s21, v2; s_mov_b32 s20, 0
         again: v_mul_lo_u32 v1, v1, v0; s_add_u32 s20, s20, 1; s_cmp_lt_u32 s20, s21; s_cbranch_scc1 again",
    );
    let mut with_count = |count: f32| {
        let translation = case.user_data(&[0x20_0000, 0, count.to_bits()]).translate().unwrap();
        (is_watched(&translation), translation.plan)
    };
    let ((is_watched, plan), (is_long_watched, _)) = (with_count(20.0), with_count(1e6));
    assert!(!is_watched && is_long_watched);
    assert!(!plan.evaluate(&case.registers, CODE, &mut case.memory, &mut Bindings::default()));
}

#[test]
fn a_loop_is_not_watched_while_a_float_soon_reaches_its_end() {
    let is_watched = |step: f32, end: f32| {
        let mut case = case(&format!(
            "again: v_cmp_le_f32 vcc, s2, v2; s_cbranch_vccnz done
             v_add_nc_u32 v1, v1, v0; v_add_f32 v2, {:#x}, v2; s_branch again; done:",
            step.to_bits()
        ));
        is_watched(&case.user_data(&[0x20_0000, 0, end.to_bits()]).translate().unwrap())
    };
    assert!(!is_watched(0.3, 20.0));
    for (step, end) in [(1.0, 1e9), (1.0, f32::NAN), (1e-9, 20.0), (-1.0, 20.0)] {
        assert!(is_watched(step, end), "{step} {end}");
    }
}

#[test]
fn a_loop_in_which_each_lane_strides_to_a_near_end_is_not_watched() {
    let is_watched = |first: &str| {
        let source = format!(
            "{first}; again: v_mad_u32_u24 v1, v1, v1, v2; v_add_nc_u32 v2, 128, v2
             v_cmpx_gt_i32 0x1000, v2; s_cbranch_execnz again; s_mov_b64 exec, -1"
        );
        is_watched(&case(&source).translate().unwrap())
    };
    assert_eq!(["v_mov_b32 v2, v0", "v_bfrev_b32 v2, v0"].map(is_watched), [false, true]);
}

#[test]
fn a_wave_does_not_vote_on_skipping_a_store() {
    let votes = |inside: &str| {
        let source = format!(
            "v_mov_b32_dpp v1, v0 row_mirror; v_cmpx_lt_u32 9, v1; s_cbranch_execz done
             ds_write_b32 v9, v1; {inside}; done: s_mov_b64 exec, -1; v_add_nc_u32 v1, s20, v1"
        );
        count(&mut case(&source), Op::GroupNonUniformAny)
    };
    assert_eq!(["", "s_mov_b32 s20, 1", "s_mov_b64 exec, -1; ds_add_u32 v9, v1"].map(votes), [0, 1, 1]);
}

#[test]
fn a_single_that_cannot_be_denormal_or_too_large_is_taken_as_it_is() {
    let selects = |source: &str| count(&mut case(&format!("v_mul_lo_u32 v1, v0, v0; {source}")), Op::Select);
    assert_eq!(selects("v_fma_f32 v1, v1, v1, 1.0; v_rsq_f32 v1, v1"), 0);
    assert_eq!(selects("v_mul_f32 v1, v1, v1 clamp; v_mul_f32 v1, 0x437f0000, v1; v_cvt_u32_f32 v1, v1"), 0);
    assert_eq!(selects("v_mul_f32 v1, v1, v1; v_rsq_f32 v1, v1"), 1);
}

#[test]
fn a_descriptor_at_an_index_is_found_without_the_page_table() {
    let reads_anywhere = |glc: &str| {
        let source = format!(
            "v_readfirstlane_b32 s20, v0; s_lshl_b32 s20, s20, 5; s_load_dwordx8 s[24:31], s[0:1], s20 {glc}
             image_load v1, [v0, v0], s[24:31] dmask:1 dim:SQ_RSRC_IMG_2D"
        );
        case(&source).translate().unwrap().reads_anywhere
    };
    assert_eq!(["", "glc"].map(reads_anywhere), [false, true]);
}

#[test]
fn a_quad_does_not_vote_on_a_branch_that_has_no_exchange() {
    let swaps = |inside: &str, after: &str| {
        let mut case = Case::new(&format!(
            "s_mov_b64 s[20:21], exec
            s_wqm_b64 exec, exec
            s_mov_b64 s[22:23], exec
            v_cmpx_lt_u32 2, v0
            s_cbranch_execz done
            v_mul_lo_u32 v0, v0, v0
            {inside}
            done: s_mov_b64 exec, s[22:23]
            {after}
            s_mov_b64 exec, s[20:21]
            exp mrt0 v0, v0, v0, v0 done vm"
        ));
        case.registers.set(SpiShaderPgmLoPs((CODE.get() >> 8) as u32));
        case.registers.set(SpiPsInputEna(1 << 15));
        case.registers.set(SpiPsInputAddr(1 << 15));
        case.registers.set(SpiShaderColFormat(9));
        case.registers.set(CbShaderMask(15));
        let shader = Shader::pixel(&case.registers, Primitive::Point);
        let words = translate(&shader, &case.registers, &mut case.memory, &case.options).unwrap().spirv;
        let module = rspirv::dr::load_words(words).unwrap();
        module.all_inst_iter().filter(|it| it.class.opcode == Op::GroupNonUniformQuadSwap).count()
    };
    // A vote takes two swaps.
    let exchange = "v_mov_b32_dpp v0, v0 quad_perm:[1,0,3,2] fi:1";
    assert_eq!(swaps(exchange, ""), swaps("", exchange) + 2);
}

#[test]
fn a_primitive_shader_is_a_vertex_shader_while_its_lds_is_switched_off() {
    let mut case = Case::new(
        "s_cmp_eq_u32 s8, 0
        s_cbranch_scc1 plain
        ds_write_b32 v5, v5
        ds_read_b32 v5, v5 offset:4
        plain: exp prim v0, off, off, off done
        exp pos0 v5, v5, v5, v5 done",
    );
    case.registers.set(SpiShaderPgmLoEs((CODE.get() >> 8) as u32));
    case.registers.set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(1).with_lds_size(1));
    case.registers.set(VgtShaderStagesEn(0).with_primgen_en(true).with_primgen_passthru_en(true));
    let linkage = Linkage { primitive: Primitive::Point, varyings: &[], assist: Default::default() };
    let shader = Shader::geometry(&case.registers, &linkage).unwrap();
    let off = translate(&shader, &case.registers, &mut case.memory, &case.options).unwrap();
    assert_eq!(off.kind, Kind::Vertex);

    case.registers.set_at(0, SpiShaderUserDataGs(1));
    assert!(!off.plan.evaluate(&case.registers, CODE, &mut case.memory, &mut Bindings::default()));
    let on = translate(&shader, &case.registers, &mut case.memory, &case.options).unwrap();
    assert_ne!(on.kind, Kind::Vertex);
}
