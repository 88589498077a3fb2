//! The hull stage and the tessellator. The expected values follow from Vulkan's chapter "Tessellation".

use std::collections::{HashMap, HashSet};

use puck_gpu::{Config, Guest};
use puck_hardware::registers::*;
use puck_tests::{Buffer, Image, Machine, NGG_PROLOGUE, Shape, config};

use crate::primitive_shaders::USE_LDS;
use crate::streamout::{Outlet, WRITE_PLACE};

const LINES: u32 = 0;
const TRIANGLE: u32 = 1;
const QUAD: u32 = 2;
const EQUAL: u32 = 0;
const POWER_OF_TWO: u32 = 1;
const ODD: u32 = 2;
const EVEN: u32 = 3;
const POINTS: u32 = 0;
const SEGMENTS: u32 = 1;
const POSITIVE: u32 = 2;
const NEGATIVE: u32 = 3;

/// The patches of a hull workgroup, and the workgroups that the off-chip ring holds.
const PATCHES: u32 = 3;
const BLOCKS: u32 = 7;
const ONE: i64 = 1 << 16;

/// Copies each patch's levels to the factor ring. Its tag, 1000 for each instance plus its vertex id, goes
/// through LDS to the off-chip ring. s20 has the bytes of a patch's factors.
const HULL: &str = "
    v_mbcnt_lo_u32_b32 v9, -1, 0
    v_mbcnt_hi_u32_b32 v9, -1, v9
    s_and_b32 s0, s3, 0xff
    v_cmpx_gt_u32 s0, v9
    v_lshlrev_b32 v3, 2, v3
    v_mad_u32_u24 v5, v5, 1000, v2
    ds_write_b32 v3, v5
    s_waitcnt lgkmcnt(0)
    s_barrier
    v_and_b32 v1, 0xff, v1
    v_lshlrev_b32 v3, 2, v1
    ds_read_b32 v5, v3
    v_mul_u32_u24 v0, 24, v0
    v_mul_u32_u24 v1, s20, v1
    s_mov_b32 s0, 0
factor:
    buffer_load_dword v6, v0, s[8:11], s0 offen
    s_add_u32 s1, s0, s4
    s_waitcnt vmcnt(0) lgkmcnt(0)
    buffer_store_dword v6, v1, s[12:15], s1 offen
    s_add_u32 s0, s0, 4
    s_cmp_lt_u32 s0, s20
    s_cbranch_scc1 factor
    buffer_store_dword v5, v3, s[16:19], s2 offen";

/// Sets the hull stage for patches of one point with these levels, and returns the off-chip ring.
fn hull_stage(machine: &mut Machine, domain: u32, levels: &[[f32; 6]]) -> [u32; 4] {
    let (levels, factors) = (machine.buffer(levels), machine.buffer(&[0u32; 256]));
    let offchip = machine.buffer(&[0u8; BLOCKS as usize * (32 << 10)]).raw();
    let program = machine.program(HULL);
    let user_data = [&levels.raw()[..], &factors.raw(), &offchip, &[8 * domain + 8]].concat();
    machine
        .set_base::<SpiShaderPgmLoLs, SpiShaderPgmHiLs>(0, program)
        .set(SpiShaderPgmRsrc1Hs(0).with_vgprs(3))
        .set(SpiShaderPgmRsrc2Hs(0).with_user_sgpr(13).with_lds_size(1))
        .user_data(UserData::Hs, &user_data)
        .set(VgtLsHsConfig(0).with_num_patches(PATCHES).with_hs_num_input_cp(1).with_hs_num_output_cp(1))
        .set_base::<VgtTfMemoryBase, VgtTfMemoryBaseHi>(0, factors.address)
        .set(VgtTfRingSize(256))
        .set(VgtHsOffchipParam(BLOCKS - 1))
        .set(VgtHosMaxTessLevel(0).with_value(64.0));
    offchip
}

fn mode(domain: u32, spacing: u32, topology: u32) -> VgtTfParam {
    VgtTfParam(0).with_kind(domain).with_partitioning(spacing).with_topology(topology)
}

/// A vertex as the domain shader saw it: u and v in fixed point, its patch's id and its patch's tag.
type Point = ([i64; 2], u32, u32);

/// Tessellates, and returns the vertices of all primitives in order.
fn tessellate(machine: &mut Machine, mode: VgtTfParam, levels: &[[f32; 6]], instances: u32) -> Vec<Point> {
    let offchip = hull_stage(machine, mode.kind(), levels);
    let source = format!(
        "v_lshlrev_b32 v2, 2, v2
        buffer_load_dword v2, v2, s[4:7], s11 offen
        s_waitcnt vmcnt(0)
        {WRITE_PLACE}
        v_lshl_add_u32 v4, v4, 2, s10
        v_lshlrev_b32 v4, 2, v4
        buffer_store_dwordx4 v[0:3], v4, s[0:3], 0 offen"
    );
    let outlet = Outlet::new(machine, 0, 4, 3 * 8192 * levels.len().min(20) as u32);
    let inputs = SpiShaderPgmRsrc2Vs(0).with_so_base0_en(true).with_oc_lds_en(true);
    let stages = VgtShaderStagesEn(0).with_hs_en(true).with_hs_w32_en(machine.wave_size == 32);
    crate::streamout::vertex_stage(
        machine,
        (stages, inputs),
        &[outlet.memory.raw(), offchip].concat(),
        &source,
    );
    machine.set(VgtStrmoutConfig(1)).set(VgtStrmoutBufferConfig(1)).set(mode);
    machine.instances(instances).draw(levels.len() as u32);
    let filled = outlet.pause(machine);
    assert_eq!(machine.run().waits, 0);
    let fixed = |bits| (f64::from(f32::from_bits(bits)) * ONE as f64) as i64;
    let written = Buffer { size: machine.read::<u32>(filled)[0], ..outlet.memory };
    machine
        .read::<[u32; 4]>(written)
        .into_iter()
        .map(|[u, v, tag, id]| ([fixed(u), fixed(v)], id, tag))
        .collect()
}

fn of_patch(points: &[Point], id: usize) -> Vec<[i64; 2]> {
    points.iter().filter(|point| point.1 as usize == id).map(|point| point.0).collect()
}

fn segments(level: f32, spacing: u32) -> usize {
    let whole = level.clamp(1.0, 64.0).ceil() as usize;
    match spacing {
        EQUAL => whole,
        POWER_OF_TWO => whole.next_power_of_two(),
        ODD => (whole | 1).min(63),
        _ => whole.next_multiple_of(2),
    }
}

/// How many vertices lie on the border of a patch, and how many inside it.
fn vertices(domain: u32, spacing: u32, levels: &[f32; 6]) -> (usize, usize) {
    let (outer, inner) = levels[..2 * domain as usize + 2].split_at(domain as usize + 2);
    let border = outer.iter().map(|&level| segments(level, spacing)).sum();
    if outer.iter().chain(inner).all(|&level| segments(level, spacing) == 1) {
        return (border, 0);
    }
    let [u, v] = [inner[0], inner[inner.len() - 1]].map(|level| segments(level.max(1.001), spacing));
    let rings = (1..=u / 2).map(|ring| (3 * (u - 2 * ring)).max(1));
    (border, if domain == QUAD { (u - 1) * (v - 1) } else { rings.sum() })
}

fn varied_levels() -> Vec<[f32; 6]> {
    let levels = [1.0, 0.5, 1.001, 2.0, 2.001, 3.5, 6.0, 7.0, 9.9, 3.0];
    let varied =
        (0..24).map(|seed| std::array::from_fn(|at| levels[(seed * (at + 1) + seed / 10 * at) % 10]));
    varied.chain([[62.1, 100.0, 1.0, 2.0, 3.0, 1.0], [1.0, 2.0, 3.0, 63.5, 4.0, 64.0]]).collect()
}

/// Checks that triangles with one winding cover the domain, and returns how many edges only one of them has.
fn border_of_tiling(corners: &[[i64; 2]], sign: i64, twice_the_area: i64) -> usize {
    let (mut sum, mut edges) = (0, HashMap::new());
    for &[a, b, c] in corners.as_chunks().0 {
        let twice = sign * ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));
        assert!(twice >= 0, "{a:?} {b:?} {c:?}");
        sum += twice;
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *edges.entry((from.min(to), from.max(to))).or_insert(0) += if from < to { 1 } else { -1 };
        }
    }
    assert_eq!(sum, twice_the_area);
    edges.values().filter(|&&uses| uses != 0).count()
}

#[test]
fn every_spacing_and_winding_tiles_triangles_and_quads() {
    let (mut machine, levels) = (Machine::new(), varied_levels());
    for (domain, spacing) in
        [TRIANGLE, QUAD].into_iter().flat_map(|domain| (0..4).map(move |it| (domain, it)))
    {
        let [points, positive, negative] = [POINTS, POSITIVE, NEGATIVE]
            .map(|topology| tessellate(&mut machine, mode(domain, spacing, topology), &levels, 1));
        for (id, levels) in levels.iter().enumerate() {
            println!("domain {domain}, spacing {spacing}, {levels:?}");
            let ((border, inside), points) = (vertices(domain, spacing, levels), of_patch(&points, id));
            assert_eq!(points.len(), border + inside);
            for (corners, sign) in [(of_patch(&positive, id), 1), (of_patch(&negative, id), -1)] {
                assert_eq!(corners.len() / 3, border + 2 * inside - 2);
                assert_eq!(border_of_tiling(&corners, sign, i64::from(domain) * ONE * ONE), border);
                assert_eq!(HashSet::<_>::from_iter(&corners), HashSet::from_iter(&points));
            }
        }
    }
}

#[test]
fn each_outer_level_cuts_its_own_edge() {
    let mut machine = Machine::new();
    let mut cuts = |domain, is_on: [fn([i64; 2]) -> bool; 4]| {
        let points =
            tessellate(&mut machine, mode(domain, EQUAL, POINTS), &[[2.0, 3.0, 4.0, 5.0, 6.0, 7.0]], 1);
        is_on.map(|is_on| points.iter().filter(|point| is_on(point.0)).count())
    };
    assert_eq!(cuts(QUAD, [|p| p[0] == 0, |p| p[1] == 0, |p| p[0] == ONE, |p| p[1] == ONE]), [3, 4, 5, 6]);
    assert_eq!(
        cuts(TRIANGLE, [|p| p[0] == 0, |p| p[1] == 0, |p| p[0] + p[1] == ONE, |_| true]),
        [3, 4, 5, 21]
    );
}

#[test]
fn lines_are_cut_as_the_spacing_says() {
    let mut machine = Machine::new();
    let cases: [(_, _, &[i64]); 5] = [
        (EQUAL, 3.2, &[0, 4, 8, 12, 16]),
        (POWER_OF_TWO, 4.5, &[0, 2, 4, 6, 8, 10, 12, 14, 16]),
        (EVEN, 3.2, &[0, 5, 8, 11, 16]),
        (ODD, 4.0, &[0, 4, 6, 10, 12, 16]),
        (ODD, 1.0, &[0, 16]),
    ];
    for (spacing, level, cuts) in cases {
        let mut sixteenths = |topology| {
            let points =
                tessellate(&mut machine, mode(LINES, spacing, topology), &[[level, 1.5, 0., 0., 0., 0.]], 1);
            points.into_iter().map(|point| point.0.map(|at| (16 * at + ONE / 2) / ONE)).collect::<Vec<_>>()
        };
        let on_both = |us: Vec<i64>| [0, 8].map(|v| us.iter().map(|&u| [u, v]).collect::<Vec<_>>()).concat();
        assert_eq!(sixteenths(POINTS), on_both(cuts.to_vec()));
        assert_eq!(sixteenths(SEGMENTS), on_both(cuts.windows(2).flatten().copied().collect()));
    }
}

#[test]
fn patches_keep_their_order_their_ids_and_their_outputs() {
    let dropping = [0.0, -1.0, f32::NAN];
    let level = |id: usize| if id % 5 == 2 { dropping[id / 5 % 3] } else { 1.0 };
    let levels: Vec<_> = (0..50).map(|id| [1.0, 1.0, level(id), f32::NAN, 0.0, 0.0]).collect();
    for mut machine in Machine::variants() {
        let points = tessellate(&mut machine, mode(TRIANGLE, EQUAL, POSITIVE), &levels, 2);
        let kept = |instance: u32| {
            (0..50).filter(|id| id % 5 != 2).flat_map(move |id| [(id, 1000 * instance + id); 3])
        };
        assert!(points.iter().map(|point| (point.1, point.2)).eq((0..2).flat_map(kept)), "{points:?}");
    }
}

#[test]
fn more_triangles_than_one_pass_holds_come_in_order() {
    let points = tessellate(&mut Machine::new(), mode(QUAD, EQUAL, POSITIVE), &[[64.0; 6]; 20], 1);
    assert_eq!(points.len(), 20 * 8192 * 3);
    for (id, patch) in (0..).zip(points.chunks(8192 * 3)) {
        assert!(patch.iter().zip(&points).all(|(point, first)| *point == (first.0, id, id)), "patch {id}");
    }
}

/// Draws patches with an NGG domain shader, which runs `more` too. Patch n covers the left half of row n, in the
/// colour of its tag plus 1. Returns the target, and how often the domain shader will have run.
fn draw_rows(machine: &mut Machine, levels: &[[f32; 6]], more: &str) -> (Image, Buffer) {
    let place = format!(
        "v_lshlrev_b32 v7, 2, v7
        buffer_load_dword v14, v7, s[8:11], s4 offen
        v_mov_b32 v15, 1
        buffer_atomic_add v15, off, s[12:15], 0
        v_cvt_f32_u32 v8, v8
        v_add_f32 v6, v6, v8
        v_add_f32 v10, -1.0, v5
        v_fma_f32 v11, v6, 0.25, -1.0
        v_mov_b32 v13, 1.0
        s_waitcnt vmcnt(0)
        v_cvt_f32_u32 v14, v14
        v_add_f32 v14, 1.0, v14
        {more}
        exp pos0 v10, v11, v13, v13 done
        exp param0 v14, v14, v14, v14"
    );
    let (target, runs) = (machine.color_target(Shape::COLOR), machine.buffer(&[0u32]));
    let (offchip, is_narrow) = (hull_stage(machine, QUAD, levels), machine.wave_size == 32);
    let stages = VgtShaderStagesEn(0).with_hs_en(true).with_primgen_en(true).with_primgen_passthru_en(true);
    machine.flat_pixel_shader().vertex_shader(&[offchip, runs.raw()].concat(), &place);
    machine.set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(8).with_es_vgpr_comp_cnt(3).with_lds_size(1));
    machine.set(VgtGsOnchipCntl(0).with_es_verts_per_subgrp(32).with_gs_prims_per_subgrp(32));
    machine.set(stages.with_hs_w32_en(is_narrow).with_gs_w32_en(is_narrow)).set(mode(QUAD, ODD, NEGATIVE));
    (target, runs)
}

const ROWS: [&str; 8] = ["", "2222", "3333", "4444", "5555", "6666", "7777", "8888"];

fn growing_levels(patches: u8) -> Vec<[f32; 6]> {
    (0..patches).map(|id| [f32::from(id), 2.0, 3.0, 1.0, 4.0, f32::from(id)]).collect()
}

#[test]
fn a_primitive_shader_draws_the_domain() {
    for mut machine in Machine::variants() {
        let (target, _) = draw_rows(&mut machine, &growing_levels(8), "");
        machine.draw(8);
        machine.expect_rows(&target, &ROWS);
        assert_eq!(machine.gpu.report().waits, 0);
    }
}

#[test]
fn the_triangles_of_a_patch_share_their_vertices() {
    const COUNT: u8 = 20;
    let levels = growing_levels(COUNT);
    let counts = levels[1..].iter().map(|levels| vertices(QUAD, ODD, levels));
    let (points, corners) = counts.fold((0, 0), |(all, corners), (border, inside)| {
        (all + border + inside, corners + 3 * (border + 2 * inside - 2))
    });
    // As a vertex shader, and as workgroups.
    for more in ["", USE_LDS] {
        let mut machine = Machine::new();
        let (target, runs) = draw_rows(&mut machine, &levels, more);
        machine.draw(COUNT.into());
        machine.expect_rows(&target, &ROWS);
        let runs = machine.read::<u32>(runs)[0] as usize;
        assert!(
            (points..corners / 2).contains(&runs),
            "{runs} runs for {points} points and {corners} corners"
        );
    }
}

#[test]
fn the_first_half_of_a_hull_shader_jumps_to_the_second() {
    let (first, second) = HULL.split_once("s_barrier").unwrap();
    for mut machine in Machine::variants() {
        let (target, _) = draw_rows(&mut machine, &growing_levels(8), "");
        let halves = [format!("{first}s_setpc_b64 s[6:7]"), format!("s_barrier{second}")];
        let [first, second] = halves.map(|source| machine.program(&source));
        machine.set_base::<SpiShaderPgmLoLs, SpiShaderPgmHiLs>(0, first);
        machine.set_base::<SpiShaderPgmLoHs, SpiShaderPgmHiHs>(0, second).draw(8);
        machine.expect_rows(&target, &ROWS);
    }
}

#[test]
fn hull_waves_without_patches_may_jump_over_the_barrier() {
    let (start, rest) = HULL.split_once("v_lshlrev_b32 v3, 2, v3").unwrap();
    let jumps = ["s_cbranch_execz end", "s_cbranch_execnz go\ns_endpgm\ngo:", "s_cbranch_execz end"];
    for (mut machine, jump) in Machine::variants().zip(jumps) {
        let (target, _) = draw_rows(&mut machine, &growing_levels(8), "");
        let program = machine.program(&format!("{start}{jump}\nv_lshlrev_b32 v3, 2, v3{rest}\nend:"));
        machine.set_base::<SpiShaderPgmLoLs, SpiShaderPgmHiLs>(0, program).set(VgtTfRingSize(512));
        machine.set(VgtLsHsConfig(0).with_num_patches(80).with_hs_num_input_cp(1).with_hs_num_output_cp(1));
        machine.draw(8);
        machine.expect_rows(&target, &ROWS);
    }
}

/// Where points overlap, their order shows. Direct3D's reference tessellator has that of the hardware.
#[test]
fn the_corners_of_a_triangle_come_as_v_w_and_u() {
    let points = tessellate(&mut Machine::new(), mode(TRIANGLE, EQUAL, POINTS), &[[1.0; 6]], 1);
    assert_eq!(of_patch(&points, 0), [[0, ONE], [0, 0], [ONE, 0]]);
}

/// Draws each patch in a square of its own, and each triangle in the colour of its first vertex.
fn draw_squares(machine: &mut Machine, mode: VgtTfParam, levels: &[[f32; 6]], more: &str) -> Vec<[u32; 4]> {
    const SIDE: u32 = 256;
    draw_rows(machine, levels, "");
    hull_stage(machine, mode.kind(), levels);
    let place = format!(
        "v_and_b32 v10, 7, v8
        v_lshrrev_b32 v11, 3, v8
        v_cvt_f32_u32 v10, v10
        v_cvt_f32_u32 v11, v11
        v_add_f32 v10, v10, v5
        v_add_f32 v11, v11, v6
        v_fma_f32 v10, v10, 0.25, -1.0
        v_fma_f32 v11, v11, 0.25, -1.0
        v_mov_b32 v13, 1.0
        v_mov_b32 v14, v5
        {more}
        exp pos0 v10, v11, v13, v13 done
        exp param0 v14, v6, v13, v13"
    );
    let program = machine.program(&format!("{NGG_PROLOGUE}{place}"));
    let target = machine.color_target(Shape { width: SIDE, height: SIDE, ..Shape::COLOR });
    machine.viewport(SIDE, SIDE).set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, program);
    machine.set(mode).draw(levels.len() as u32);
    machine.run();
    machine.texels(&target).into_iter().map(|(_, texel)| texel).collect()
}

#[test]
fn triangles_that_share_vertices_are_those_that_do_not() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut level = || [1.0, 2.0, 3.0, 4.0, 5.0, 9.0, 20.0][random.usize(..7)];
    let levels: Vec<[f32; 6]> =
        (0..64).map(|id| [(); 6].map(|()| if id % 8 < 2 { 1.0 } else { level() })).collect();
    let mut machines =
        [true, false].map(|fast_paths| Machine::with(Config { fast_paths, ..config(Guest::Navi21) }));
    for domain in [TRIANGLE, QUAD] {
        let mode = mode(domain, EQUAL, POSITIVE);
        let apart = draw_squares(&mut machines[1], mode, &levels, "");
        assert!(apart.iter().filter(|texel| texel[3] != 0).count() > apart.len() / 3);
        // As a vertex shader, and as workgroups.
        for more in ["", USE_LDS] {
            assert!(draw_squares(&mut machines[0], mode, &levels, more) == apart, "domain {domain}, {more}");
        }
    }
}
