//! Each refusal names its cause and its place.

use puck_hardware::registers::ComputeNumThreadY;

use crate::case::Case;

const NOP: u32 = 0xbf80_0000;

fn reason(mut case: Case) -> String {
    case.translate().unwrap_err().to_string()
}

#[test]
fn code_that_runs_off_its_mapping() {
    let reason = reason(Case::of_words(vec![NOP; 3]));
    assert_eq!(reason, "the shader runs into unmapped memory (shader code at 0x10000c)");
}

#[test]
fn a_word_that_is_no_instruction() {
    let reason = reason(Case::of_words(vec![NOP, u32::MAX]));
    assert_eq!(reason, "unknown instruction 0xffffffff (shader code at 0x100004)");
}

#[test]
fn a_trap() {
    assert_eq!(
        reason(Case::new("s_nop 0\ns_trap 2")),
        "the instruction s_trap is not supported (shader code at 0x100004)"
    );
}

#[test]
fn too_many_instructions() {
    assert!(
        reason(Case::of_words(vec![NOP; 300_000]))
            .starts_with("the shader has more than 200000 instructions")
    );
}

#[test]
fn too_many_images() {
    let load = "s_add_u32 s0, s0, 1\nimage_load v0, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D\n";
    let mut case = Case::new(&load.repeat(5000));
    case.user_data(&[0x2000, 22 << 20, 0, 9 << 28]);
    assert!(reason(case).starts_with("the shader has more than 4096 images and samplers"));
}

#[test]
fn a_subroutine_that_calls_itself() {
    assert!(
        reason(Case::new("again: s_call_b64 s[20:21], again"))
            .starts_with("the shader has more than 16 nested calls")
    );
}

#[test]
fn a_workgroup_that_no_hardware_starts() {
    let mut case = Case::new("");
    case.registers.set(ComputeNumThreadY(9));
    assert!(reason(case).starts_with("a workgroup of 128 by 9 by 1 threads"));
}
