//! Whatever the recompiler emits for a feature set, the validator accepts for that set.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Mutex;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, TestRng, TestRunner};
use puck_features::{Enabled, Feature, Limits, Stage, Subgroups, Supported};
use puck_hardware::registers::*;
use puck_hardware::{Guest, GuestAddress};
use puck_recompiler::{Kind, Linkage, Options, Primitive, Refusal, Shader, Translation, translate};
use puck_tests::{NGG_PROLOGUE, assemble};
use puck_validator::check_stages;

const CASES: u32 = 192;
/// The programs lie at this address and at its double.
const CODE: u64 = 0x1_0000;

/// A buffer for s[20:23], a 64x64 image of 32-bit floats for s[24:31], and a sampler for s[32:35].
const USER_DATA: [u32; 16] = [
    0x10_0000,
    0,
    0x1000,
    0x3101_6fac,
    0x2000,
    0xc160_0000,
    0x800f_c00f,
    0x91b0_0fac,
    0,
    0,
    0,
    0,
    0,
    0,
    0,
    0,
];

/// Each piece works on v20, and may use v[21:25] and s[36:39].
const PIECES: &[&str] = &[
    "v_fma_f32 v20, v20, v20, 1.0",
    "v_cvt_f64_f32 v[22:23], v20\nv_mul_f64 v[22:23], v[22:23], v[22:23]\nv_cvt_f32_f64 v20, v[22:23]",
    "v_add_f16 v20, v20, v20\nv_pk_mul_f16 v20, v20, v20",
    "v_mul_lo_u16 v20, v20, v20\nv_mad_u64_u32 v[20:21], s[36:37], v20, v20, 1",
    "buffer_load_dword v20, v20, s[20:23], 0 offen",
    "buffer_load_ubyte v20, v20, s[20:23], 0 offen",
    "buffer_store_short v20, v20, s[20:23], 0 offen",
    "buffer_atomic_add v20, off, s[20:23], 0 glc",
    "buffer_atomic_umax_x2 v[20:21], off, s[20:23], 0 glc",
    "global_load_dword v20, v[20:21], off",
    "global_store_byte v[20:21], v20, off",
    "ds_write_b32 v20, v20\nds_read_b32 v20, v20 offset:4",
    "ds_add_rtn_u64 v[20:21], v20, v[20:21]",
    "image_load v20, v[20:21], s[24:31] dmask:1 dim:SQ_RSRC_IMG_2D",
    "image_store v20, v[20:21], s[24:31] dmask:1 dim:SQ_RSRC_IMG_2D",
    "image_sample v20, v[20:21], s[24:31], s[32:35] dmask:1 dim:SQ_RSRC_IMG_2D",
    "image_sample_cl v20, v[20:22], s[24:31], s[32:35] dmask:1 dim:SQ_RSRC_IMG_2D",
    "v_mov_b32 v22, 0x1f20\nimage_sample_lz_o v20, [v22, v20, v21], s[24:31], s[32:35] dmask:1 dim:SQ_RSRC_IMG_2D",
    "image_gather4_lz_o v[20:23], v[20:22], s[24:31], s[32:35] dmask:1 dim:SQ_RSRC_IMG_2D",
    "v_readfirstlane_b32 s36, v20\nv_add_f32 v20, s36, v20",
    "v_cmp_lt_f32 VCC, 0, v20\ns_bcnt1_i32_MASK s36, VCC\nv_add_nc_u32 v20, s36, v20",
    "v_add_f32_dpp v20, v20, v20 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf",
    "ds_bpermute_b32 v20, v20, v20",
    "v_cmp_lt_f32 VCC, 0, v20\ns_cbranch_vccz skip\nv_sqrt_f32 v20, v20\nskip:",
    "s_mov_MASK s[36:37], EXEC
     again:
     buffer_load_dword v20, v20, s[20:23], 0 offen
     v_cmpx_ne_u32 0, v20
     s_cbranch_execnz again
     s_mov_MASK EXEC, s[36:37]",
];

const PIXEL_EXPORTS: &[&str] = &[
    "v_cmpx_lt_f32 0, v20",
    "v_interp_p1_f32 v20, v0, attr0.x\nv_interp_p2_f32 v20, v1, attr0.x",
    "v_interp_mov_f32 v21, p10, attr1.y\nv_add_f32 v20, v20, v21",
    "exp mrtz v20, v20, v20, off",
    "exp mrt1 v20, v20, v20, v20",
];

const VERTEX_EXPORTS: &[&str] = &[
    "exp pos1 v20, v20, v20, v20",
    "exp pos2 v20, v20, v20, v20",
    "exp param0 v20, v20, v20, v20",
    "exp param1 v20, off, v20, off",
];

/// Guest memory that holds two programs, and in which every buffer is contiguous.
struct Programs([Vec<u32>; 2]);

impl puck_recompiler::Guest for Programs {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        let (index, offset) = ((address.get() / CODE) as usize, (address.get() % CODE / 4) as usize);
        let code = self.0.get(index.wrapping_sub(1)).and_then(|code| code.get(offset..)).unwrap_or_default();
        let count = code.len().min(words.len());
        words[..count].copy_from_slice(&code[..count]);
        count
    }

    fn contiguous(&mut self, _: GuestAddress, _: u64) -> bool {
        true
    }
}

/// Joins pieces, each of which is assembled only once.
fn program(first_sgpr: u32, inputs: &[u32], pieces: &[&[&str]], wave32: bool) -> Vec<u32> {
    type Assembled = HashMap<(String, bool), Vec<u32>>;
    static ASSEMBLED: Mutex<Option<Assembled>> = Mutex::new(None);
    let descriptors = (0..16).map(|n| format!("s_mov_b32 s{}, s{}\n", 20 + n, first_sgpr + n)).collect();
    let inputs = inputs.iter().map(|input| format!("v_xor_b32 v20, v20, v{input}"));
    let pieces = pieces.concat().into_iter().chain(["s_endpgm"]).map(String::from);
    let mut assembled = ASSEMBLED.lock().unwrap();
    let words = |source: String| {
        // A wave32 has a mask of one register.
        let build =
            || if wave32 { assemble(&source.replace("s[36:37]", "s36"), 32) } else { assemble(&source, 64) };
        assembled.get_or_insert_default().entry((source.clone(), wave32)).or_insert_with(build).clone()
    };
    [descriptors].into_iter().chain(inputs).chain(pieces).flat_map(words).collect()
}

prop_compose! {
    fn options()(
        draws in prop::collection::vec(0..100u32, Feature::ALL.len()),
        percent_missing in select(&[0, 15, 50, 100][..]),
        width in select(&[4, 8, 32, 64][..]),
        stages in select(&[Stage::Compute as u32, Stage::Compute as u32 | Stage::Fragment as u32, u32::MAX][..]),
        operations in select(&[0x1, 0x1b, 0xff, 0xff][..]),
        shared_kib in select(&[16, 32, 64][..]),
        (fast_paths, loops_lose_values) in any::<(bool, bool)>(),
    ) -> Options {
        let kept = Feature::ALL.iter().zip(draws).filter(|&(_, draw)| draw >= percent_missing);
        let features = kept.map(|(feature, _)| feature).chain(Feature::FLOOR).copied().collect();
        let limits = Limits { max_compute_shared_memory_size: shared_kib << 10, loops_lose_values, ..Limits::TYPICAL };
        let subgroup = Subgroups { stages, operations, ..Subgroups::everywhere(width) };
        Options { fast_paths, ..Options::new(Supported { features, limits, subgroup }.enable(&[]).unwrap()) }
    }
}

fn pieces() -> impl Strategy<Value = Vec<&'static str>> {
    prop::collection::vec(select(PIECES), 0..3)
}

fn registers(banks: &[UserData]) -> Registers {
    let mut registers = Registers::new(Guest::Navi21);
    for bank in banks {
        USER_DATA
            .iter()
            .enumerate()
            .for_each(|(index, &word)| registers.write(bank.row().element(index), word));
    }
    registers
}

/// Holds a module against the validator and `spirv-val`.
fn validate(translation: &Translation, enabled: &Enabled) -> Result<puck_validator::Shader, TestCaseError> {
    puck_tests::spirv_val(&translation.spirv).map_err(TestCaseError::fail)?;
    Ok(puck_validator::Shader::validate(&translation.spirv, enabled)?)
}

/// Runs `case`, which says what the recompiler made of an input. It must translate a fair share of them.
fn check<S: Strategy>(inputs: S, case: impl Fn(S::Value) -> Result<Result<(), Refusal>, TestCaseError>) {
    let config =
        Config { cases: CASES, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    let rng = TestRng::deterministic_rng(config.rng_algorithm);
    let translated = Cell::new(0);
    let outcome = TestRunner::new_with_rng(config, rng).run(&inputs, |input| {
        translated.set(translated.get() + u32::from(case(input)?.is_ok()));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(translated.get() >= CASES / 4, "only {} of {CASES} were translated", translated.get());
}

#[test]
fn compute_shaders() {
    let shapes = (select(&[1, 48, 256, 1024][..]), select(&[1, 64, 128][..]), any::<bool>());
    check((options(), pieces(), shapes), |(options, pieces, (threads, lds_blocks, wave32))| {
        let mut registers = registers(&[UserData::Compute]);
        registers.set(ComputePgmLo(CODE as u32 >> 8));
        registers.set(ComputePgmRsrc2(0).with_user_sgpr(16).with_lds_size(lds_blocks));
        registers.set(ComputeDispatchInitiator(0).with_cs_w32_en(wave32));
        registers.set(ComputeNumThreadX(threads));
        registers.set(ComputeNumThreadY(1));
        registers.set(ComputeNumThreadZ(1));
        let code = program(0, &[0], &[&pieces, &["buffer_store_dword v20, off, s[20:23], 0"]], wave32);
        let shader = Shader::compute(&registers)?;
        match translate(&shader, &registers, &mut Programs([code, Vec::new()]), &options) {
            Ok(translation) => validate(&translation, &options.enabled).map(|_| Ok(())),
            Err(refusal) => Ok(Err(refusal)),
        }
    });
}

/// The registers and programs of a draw.
#[derive(Debug)]
struct Draw {
    wave32: bool,
    primitive: Primitive,
    passthrough: bool,
    pixel_inputs: u16,
    depth_format: u32,
    depth_control: u16,
    vertex_outputs: u32,
    code: [Vec<u32>; 2],
}

prop_compose! {
    fn draws()(
        (wave32, passthrough) in any::<(bool, bool)>(),
        primitive in select(&[Primitive::Point, Primitive::Line, Primitive::Triangle, Primitive::Rectangle][..]),
        (pixel_inputs, depth_format, depth_control) in (any::<u16>(), 0..10u32, 0..0x6000u16),
        vertex_outputs in prop_oneof![Just(0), 0..1u32 << 24],
        used_inputs in prop::collection::vec(0..14u32, 0..4),
        pixel in (pieces(), subsequence(PIXEL_EXPORTS, 0..4)),
        vertex in (pieces(), subsequence(VERTEX_EXPORTS, 0..=4)),
    ) -> Draw {
        let code = [
            program(0, &used_inputs, &[&pixel.0, &pixel.1, &["exp mrt0 v20, v20, v20, v20 done vm"]], wave32),
            program(8, &[5], &[&[NGG_PROLOGUE], &vertex.0, &vertex.1, &["exp pos0 v20, v20, v20, v20 done"]], wave32),
        ];
        Draw { wave32, primitive, passthrough, pixel_inputs, depth_format, depth_control, vertex_outputs, code }
    }
}

impl Draw {
    fn registers(&self) -> Registers {
        let mut registers = registers(&[UserData::Ps, UserData::Gs]);
        registers.set(SpiShaderPgmLoPs(CODE as u32 >> 8));
        registers.set(SpiShaderPgmRsrc2Ps(0).with_user_sgpr(16));
        registers.set(SpiPsInputEna(self.pixel_inputs.into()));
        registers.set(SpiPsInputAddr(self.pixel_inputs.into()));
        registers.set(SpiPsInControl(0).with_num_interp(2).with_ps_w32_en(self.wave32));
        registers.set_at(1, SpiPsInputCntl(0).with_offset(1));
        registers.set(SpiShaderColFormat(0x99));
        registers.set(SpiShaderZFormat(self.depth_format));
        registers.set(DbShaderControl(self.depth_control.into()));
        registers.set(SpiShaderPgmLoEs((2 * CODE as u32) >> 8));
        registers.set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(16).with_lds_size(8));
        let stages = VgtShaderStagesEn(0).with_primgen_en(true).with_gs_w32_en(self.wave32);
        registers.set(stages.with_primgen_passthru_en(self.passthrough));
        registers.set(VgtGsOnchipCntl(0).with_es_verts_per_subgrp(128).with_gs_prims_per_subgrp(128));
        registers.set(PaClClipCntl(0));
        registers.set(PaClVsOutCntl(self.vertex_outputs));
        registers
    }

    fn translate(&self, options: &Options) -> Result<[Translation; 2], Refusal> {
        let (registers, mut memory) = (self.registers(), Programs(self.code.clone()));
        let pixel = translate(&Shader::pixel(&registers, self.primitive), &registers, &mut memory, options)?;
        let linkage =
            Linkage { primitive: self.primitive, varyings: &pixel.varyings, assist: Default::default() };
        let geometry = translate(&Shader::geometry(&registers, &linkage)?, &registers, &mut memory, options)?;
        Ok([geometry, pixel])
    }
}

#[test]
fn graphics_pipelines() {
    check((options(), draws()), |(options, draw)| {
        let [geometry, pixel] = match draw.translate(&options) {
            Ok(translations) => translations,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let mut vertex = validate(&geometry, &options.enabled)?;
        if let Kind::Workgroups(workgroups) = &geometry.kind {
            vertex = validate(&workgroups.pull, &options.enabled)?;
        }
        let tests_first = DbShaderControl(draw.depth_control.into()).depth_before_shader();
        check_stages(&vertex, Some(&validate(&pixel, &options.enabled)?), tests_first)?;
        Ok(Ok(()))
    });
}
