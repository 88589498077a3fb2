//! What hosts' compilers need of a module.

use rspirv::dr::{Instruction, load_words};
use rspirv::spirv::Op;

use crate::case::Case;

pub fn body(case: &mut Case) -> Vec<Instruction> {
    load_words(case.translate().unwrap().spirv).unwrap().functions[0].all_inst_iter().cloned().collect()
}

#[test]
fn on_the_general_path_neighbouring_loads_share_their_code() {
    let accesses = |loads: u32| {
        let load = |at| format!("buffer_load_format_x v{0}, v0, s[0:3], 0 idxen offset:{0}\n", 4 + at);
        let add = |at| format!("v_add_nc_u32 v1, v1, v{}\n", 4 + at);
        let source: String = (0..loads).map(load).chain((0..loads).map(add)).collect();
        let mut case = Case::new(&format!("{source}global_store_dword v0, v1, s[4:5]"));
        case.options.fast_paths = false;
        body(&mut case).iter().filter(|it| it.class.opcode == Op::ConvertUToPtr).count()
    };
    assert_eq!(accesses(16), accesses(2));
}

/// Such a loop is left from its header, so its body does not dominate what follows.
#[test]
fn nothing_uses_the_body_of_a_loop_that_loses_values() {
    let mut case = Case::new(
        "v_mov_b32 v1, v0
        again: v_mul_lo_u32 v1, v1, v0
        v_and_b32 v2, 60, v1
        v_add_nc_u32 v2, 64, v2
        v_add_f32 v3, 1.0, v3
        v_cmp_gt_f32 vcc, s2, v3
        s_cbranch_vccnz again
        ds_write_b32 v2, v0",
    );
    case.options.enabled.limits.loops_lose_values = true;
    let body = body(&mut case);
    let start = body.iter().position(|it| it.class.opcode == Op::LoopMerge).unwrap();
    assert_eq!(body[start + 1].class.opcode, Op::BranchConditional);
    let end = body.iter().position(|it| it.result_id == body[start].operands[0].id_ref_any()).unwrap();
    let inside: Vec<_> = body[start..end].iter().filter_map(|it| it.result_id).collect();
    let mut used = body[end..].iter().flat_map(|it| &it.operands).filter_map(|it| it.id_ref_any());
    assert_eq!(used.find(|id| inside.contains(id)), None);
}

/// NVIDIA's compiler unrolls only such loops.
#[test]
fn a_loop_that_tests_first_is_left_by_a_break() {
    let body = body(&mut Case::new(
        "again: s_cmp_lt_u32 s20, 40
        s_cbranch_scc0 done
        v_mad_u32_u24 v1, v1, v1, v0
        s_add_u32 s20, s20, 1
        s_branch again
        done: ds_write_b32 v9, v1",
    ));
    let count = |op| body.iter().filter(|it| it.class.opcode == op).count();
    assert_eq!([Op::LoopMerge, Op::BranchConditional, Op::Phi].map(count), [1, 1, 2]);
}

/// NVIDIA's compiler crashes on that.
#[test]
fn no_loop_carries_a_condition_from_before_it() {
    let body = body(&mut Case::new(
        "v_cmp_lt_u32 s[20:21], 5, v0
        v_cmp_lt_u32 vcc, 9, v0
        again: v_cndmask_b32 v1, v1, v0, vcc
        v_mul_lo_u32 v1, v1, v1
        s_mov_b64 vcc, s[20:21]
        s_sub_u32 s4, s4, 1
        s_cbranch_scc0 again
        global_store_dword v0, v1, s[0:1]",
    ));
    let place = |id| body.iter().position(|it| it.result_id == Some(id));
    let header = body.iter().position(|it| it.class.opcode == Op::LoopMerge).unwrap();
    let phis = body[..header].iter().filter(|it| it.class.opcode == Op::Phi);
    let carried: Vec<_> = phis.map(|phi| place(phi.operands[2].unwrap_id_ref())).collect();
    assert!(carried.len() == 3 && carried.iter().all(|&place| place > Some(header)), "{carried:?}");
}
