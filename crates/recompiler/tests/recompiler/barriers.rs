//! Vulkan needs every invocation of a workgroup to reach each barrier.

use puck_hardware::registers::*;
use puck_recompiler::{Shader, translate};
use rspirv::dr::{Operand, load_words};
use rspirv::spirv::Op;

use crate::case::{CODE, Case};

/// How many branches are around each barrier of a hull shader with two waves.
fn depths(source: &str) -> Vec<usize> {
    let Case { mut registers, mut memory, options } = Case::new(&source.replace(';', "\n"));
    registers.set(VgtShaderStagesEn(0).with_hs_en(true));
    registers.set(SpiShaderPgmLoLs((CODE.get() >> 8) as u32));
    registers.set(SpiShaderPgmRsrc2Hs(0).with_user_sgpr(3).with_lds_size(2));
    registers.set(VgtLsHsConfig(0).with_num_patches(100));
    let shader = Shader::hull(&registers).unwrap().unwrap();
    let module = load_words(translate(&shader, &registers, &mut memory, &options).unwrap().spirv).unwrap();
    let (mut merges, mut depths) = (Vec::new(), Vec::new());
    for instruction in module.functions[0].all_inst_iter() {
        match instruction.class.opcode {
            Op::SelectionMerge => merges.push(instruction.operands[0].clone()),
            Op::Label => {
                merges.retain(|merge| Some(merge) != instruction.result_id.map(Operand::IdRef).as_ref())
            }
            Op::ControlBarrier => depths.push(merges.len()),
            _ => {}
        }
    }
    depths
}

#[test]
fn an_empty_hull_wave_reaches_the_barriers_that_it_would_jump_over() {
    let start = "v_mbcnt_lo_u32_b32 v9, -1, 0; s_and_b32 s0, s3, 0xff; v_cmpx_gt_u32 s0, v9";
    let work = "global_load_dword v1, v3, s[8:9]; s_barrier; global_store_dword v3, v1, s[8:9]";
    assert_eq!(depths(&format!("{start}; s_cbranch_execz end; {work}; {work}; end:")), [0, 0]);
    assert_eq!(depths(&format!("{start}; s_cbranch_execnz go; s_endpgm; go: {work}")), [0]);
    // All waves agree on a branch by user data, so the barrier stays in it.
    let switch = "s_cmp_eq_u32 s10, 0; s_cbranch_scc1 end";
    assert_eq!(depths(&format!("{switch}; {start}; s_cbranch_execz end; {work}; end:")), [1]);
}
