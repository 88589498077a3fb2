//! Implied operands, register sets and refusals.

use puck_assembler::assemble;
use puck_isa::{DecodeError, Instruction, LONGEST, Operand, RegisterSet, Type, decode};

fn one(source: &str, wave64: bool) -> Instruction {
    decode(&assemble(source, wave64)).unwrap()
}

fn names(set: RegisterSet) -> String {
    let scalar = set.sgprs().map(|number| format!("s{number}"));
    let vector = set.vgprs().map(|number| format!("v{number}"));
    scalar.chain(vector).chain(set.scc.then(|| "scc".into())).collect::<Vec<_>>().join(" ")
}

#[test]
fn register_sets_include_what_is_implied() {
    let cases = [
        ("s_addc_u32 s0, s1, 4", true, "s1 scc", "s0 scc"),
        ("s_cmovk_i32 s3, 9", true, "s3 scc", "s3"),
        ("s_and_saveexec_b64 s[2:3], vcc", true, "s106 s107 s126 s127", "s2 s3 s126 s127 scc"),
        ("s_cbranch_vccz 1", false, "s106", ""),
        ("s_mov_b64 null, s[4:5]", true, "s4 s5", ""),
        ("v_cmpx_eq_u32 s1, v2", false, "s1 s126 v2", "s126"),
        ("v_add_co_ci_u32 v1, vcc, v2, v3, vcc", true, "s106 s107 s126 s127 v2 v3", "s106 s107 v1"),
        ("v_fmac_f32 v1, v2, v3", false, "s126 v1 v2 v3", "v1"),
        ("v_add_f16 v1, v2, v3", false, "s126 v1 v2 v3", "v1"),
        ("v_mov_b32 v1, v2 row_shr:1", false, "s126 v1 v2", "v1"),
        ("v_swap_b32 v1, v2", false, "s126 v1 v2", "v1 v2"),
        ("v_movrels_b32 v1, v254", false, "s124 s126 v254 v255", "v1"),
        ("v_div_fmas_f32 v0, v1, v2, v3", false, "s106 s126 v1 v2 v3", "v0"),
        ("global_load_dwordx3 v[127:129], v0, s[2:3]", false, "s2 s3 s126 v0", "v127 v128 v129"),
        ("buffer_atomic_cmpswap v[1:2], off, s[4:7], 0 glc", false, "s4 s5 s6 s7 s126 v1 v2", "v1"),
        ("image_load v[0:1], [v9, v4], s[0:7] dmask:5 dim:2D r128", false, "s0 s1 s2 s3 s126 v4 v9", "v0 v1"),
        ("exp mrt0 v1, v1, off, off compr", false, "s126 v1", ""),
    ];
    for (source, wave64, reads, writes) in cases {
        let instruction = one(source, wave64);
        assert_eq!(names(instruction.reads(wave64)), reads, "{source}");
        assert_eq!(names(instruction.writes(wave64)), writes, "{source}");
    }
}

#[test]
fn constants_take_the_operands_format() {
    assert_eq!(Operand::Float(-2.0).constant(Type::F16), Some(0xc000));
    assert_eq!(Operand::Float(1.0).constant(Type::U64), Some(0x3ff0 << 48));
    assert_eq!(Operand::Integer(-1).constant(Type::F32), Some(0xffff_ffff));
    assert_eq!(Operand::Literal(0x4008_0000).constant(Type::F64), Some(3f64.to_bits()));
    assert_eq!(one("s_cmpk_lt_i32 s0, 0x8000", true).src[1], Operand::Literal(0xffff_8000));
    assert_eq!(one("s_cmpk_lt_u32 s0, 0x8000", true).src[1], Operand::Literal(0x8000));
}

#[test]
fn a_branch_counts_from_the_next_instruction() {
    assert_eq!(one("again: s_cbranch_scc1 again", true).branch_target(0x100), Some(0x100));
    assert_eq!(one("s_call_b64 s[0:1], 2", true).branch_target(0x100), Some(0x10c));
    assert_eq!(one("s_nop 2", true).branch_target(0x100), None);
}

#[test]
fn unused_fields_are_ignored() {
    let mut words = assemble("v_mbcnt_lo_u32_b32 v0, -1, 0", true);
    let clean = decode(&words);
    words[1] |= 255 << 18;
    assert_eq!(decode(&words), clean);
}

#[test]
fn refusals_name_the_cause() {
    let words = assemble("v_fma_f32 v0, v1, v2, 0x12345678", true);
    assert_eq!(decode(&words[..2]), Err(DecodeError::Truncated));
    assert_eq!(decode(&[0xffff_ffff]).unwrap_err().to_string(), "unknown instruction 0xffffffff");
    let past_the_end = decode(&[0xdc38_8000, 0xfe7d_0000]).unwrap_err();
    assert_eq!(past_the_end.to_string(), "instruction 0xdc388000 has the invalid first register 0xfe");
}

#[test]
fn any_dwords_decode_or_are_refused() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..100_000 {
        let words: [u32; LONGEST] = std::array::from_fn(|_| rng.u32(..));
        let Ok(instruction) = decode(&words) else { continue };
        let (length, wave64) = (usize::from(instruction.dwords), rng.bool());
        assert_eq!(decode(&words[..length]), Ok(instruction));
        assert_eq!(decode(&words[..length - 1]), Err(DecodeError::Truncated));
        assert!(instruction.display(wave64).to_string().starts_with(instruction.op.name()));
        assert_eq!((instruction.reads(wave64) | instruction.writes(wave64)).scalar >> 125 & 1, 0);
    }
}
