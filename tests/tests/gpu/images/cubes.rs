//! Cube maps: their seams, and the level of detail across an edge.

use puck_hardware::descriptor::{ImageDescriptor, ImageKind, SamplerDescriptor as S};
use puck_tests::{Machine, TexelFormat};

use super::{Probe, Stage, Texture, assert_near, bits, each_lane, reds, run, sampler, with};

const SIDE: u32 = 8;

/// Projects the direction in v8 to v10, as compilers do, to v12 to v14. The cube's number is in v11.
const PROJECT: &str = "
    v_cubema_f32 v15, v8, v9, v10
    v_cubesc_f32 v12, v8, v9, v10
    v_cubetc_f32 v13, v8, v9, v10
    v_cubeid_f32 v14, v8, v9, v10
    v_rcp_f32 v15, |v15|
    v_fmaak_f32 v12, v12, v15, 0x3fc00000
    v_fmaak_f32 v13, v13, v15, 0x3fc00000
    v_fmac_f32 v14, 0x41000000, v11
";

fn cubes(machine: &mut Machine, texel: impl Fn(u32, u32) -> u32) -> Texture {
    let texel = |level, [_, _, face]: [u32; 3]| (texel(level, face) as f32).to_bits();
    let texture =
        Texture::new(machine, (ImageKind::Cube, TexelFormat::R32_FLOAT), ([SIDE, SIDE, 12], 4), texel);
    // It is enough to name the first face of the last cube.
    Texture { descriptor: with(texture.descriptor, &[(ImageDescriptor::DEPTH, 6)]), ..texture }
}

fn code(instruction: &str) -> String {
    format!("{PROJECT}{instruction}, s[12:19], s[20:23] dmask:1 dim:SQ_RSRC_IMG_CUBE")
}

#[test]
fn filtering_crosses_an_edge_unless_the_sampler_has_seams() {
    const CLAMP_TO_EDGE: u32 = 2;
    let mut machine = Machine::new();
    let texture = cubes(&mut machine, |_, face| face);
    // On +Z, which is face 4, a quarter of a texel from +X, which is face 0.
    let direction = |lane: usize| bits([1.0 - 0.5 / SIDE as f32, 0.125, 1.0, (lane % 2) as f32]);
    for (seams, expected) in [(0, [4.0, 0.0, 0.0, 4.0]), (1, [4.0; 4])] {
        let fields = [
            (S::XY_MAG_FILTER, 1),
            (S::CLAMP_X, CLAMP_TO_EDGE),
            (S::MIP_FILTER, 1),
            (S::DISABLE_CUBE_WRAP, seams),
        ];
        let codes = [
            "image_sample_lz v24, v[12:14]",
            "image_gather4_lz v[24:27], v[12:14]",
            "image_gather4_l v[24:27], [v12, v13, v14, v11]",
        ];
        let probes = codes.map(|instruction| {
            Probe::new(code(instruction), texture.descriptor, sampler(&fields), direction)
        });
        let results = run(&mut machine, Stage::Pixel, &probes);
        for (cube, first_face) in [0.0, 6.0].into_iter().enumerate() {
            let expected = expected.map(|face| face + first_face);
            let [filtered, gathered, by_texels] = [0, 1, 2].map(|at| results[at][cube].map(f32::from_bits));
            assert_near(&filtered[..1], &[0.75 * expected[0] + 0.25 * expected[1]], "filtered");
            assert_eq!([&gathered[..4], &by_texels[..4]], [expected; 2], "seams: {seams}");
        }
    }
}

#[test]
fn a_quad_on_several_faces_keeps_its_level() {
    let mut machine = Machine::new();
    let texture = cubes(&mut machine, |level, _| level);
    // Steps of half of the face -Y are four texels. In each quad, another pixel is the only one on that face.
    let along = |lane: usize, axis: usize| {
        (lane >> axis & 1) as f32 + if lane >> (2 + axis) & 1 == 0 { 0.5 } else { -1.5 }
    };
    let direction = |lane| bits([along(lane, 0), -1.0, along(lane, 1), 0.0]);
    for seams in [0, 1] {
        let sampler = sampler(&[(S::MIP_FILTER, 1), (S::DISABLE_CUBE_WRAP, seams)]);
        let probe = Probe::new(code("image_sample v24, v[12:14]"), texture.descriptor, sampler, direction);
        let found = reds(&mut machine, Stage::Pixel, probe.clone());
        assert_eq!([0, 5, 10, 15].map(|lane| found[lane]), [2.0; 4], "seams: {seams}");
        let within = |lane: usize| bits([(lane & 1) as f32 / 2.0, -1.0, (lane & 2) as f32 / 4.0, 0.0]);
        let found = reds(&mut machine, Stage::Pixel, Probe { inputs: each_lane(within), ..probe });
        assert_eq!(found, each_lane(|_| 1.0), "seams: {seams}");
    }
}
