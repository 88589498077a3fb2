//! Where samples lie, how they are numbered, and how they are resolved.

use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Image, Machine, SIZE, Shape, Texel, TexelFormat, Vertex, rectangle};

use super::{alias, for_each_texel, guests, load};

const FLOATS: Shape = Shape { format: TexelFormat::R32_FLOAT, ..Shape::COLOR };
const FOUR: Shape = Shape { samples: 4, ..FLOATS };
const RESOLVE: u32 = 3;

/// The standard positions of two, four and eight samples, in another order than Vulkan's.
const SHUFFLED: [&[[i32; 2]]; 3] = [
    &[[-4, -4], [4, 4]],
    &[[2, 6], [-2, -6], [6, -2], [-6, 2]],
    &[[-3, -5], [5, 1], [-1, 3], [7, -7], [-7, -1], [3, 7], [-5, 5], [1, -3]],
];

fn place_samples(machine: &mut Machine, positions: &[[i32; 2]]) {
    for (index, four) in positions.chunks(4).enumerate() {
        let word = four.as_flattened().iter().rev().fold(0, |word, &at| word << 4 | at as u32 & 15);
        machine
            .set_at(index, PaScAaSampleLocsPixelX0Y0(word))
            .set_at(index, PaScAaSampleLocsPixelX1Y0(word))
            .set_at(index, PaScAaSampleLocsPixelX0Y1(word))
            .set_at(index, PaScAaSampleLocsPixelX1Y1(word));
    }
}

/// A machine that may tell its host where samples lie, and one that may not.
fn hosts() -> [Machine; 2] {
    [Machine::new(), Machine::without(&[Feature::SampleLocations])]
}

/// Runs the stream. False if its draws were refused for the `lack` of something that Vulkan makes optional.
fn runs_unless(machine: &mut Machine, lack: &str) -> bool {
    let refused = machine.gpu.report().skipped;
    let report = machine.run_unchecked();
    let new: Vec<_> = report.skipped.iter().filter(|skipped| !refused.contains(skipped)).collect();
    assert!(new.iter().all(|skipped| skipped.reason.contains(lack)), "{new:#?}");
    new.is_empty()
}

/// Covers the first column up to a little past its centre, and the second down to there, and checks each sample.
fn check_positions(machine: &mut Machine, positions: &[[i32; 2]], lack: &str) -> bool {
    let target = machine.color_target(Shape { samples: positions.len() as u32, ..FLOATS });
    place_samples(machine, positions);
    let edge = 0.5 + 1.0 / 32.0;
    let triangles = [(edge, -99.0), (edge, 99.0), (-9.0, 0.0), (1.0, edge), (99.0, edge), (1.0, -99.0)];
    machine.flat_pixel_shader().draw_vertices(&triangles.map(|(x, y)| Vertex::at(x, y)));
    let ran = runs_unless(machine, lack);
    machine.expect(&target, |Texel { x, y, sample, .. }| {
        let [right, down] = positions[sample as usize];
        f32::from(ran && if x == 0 { right <= 0 } else { y == 0 && down <= 0 })
    });
    ran
}

#[test]
fn the_standard_positions_keep_the_guests_order() {
    for mut machine in hosts() {
        for positions in SHUFFLED {
            let ran = check_positions(&mut machine, positions, "SampleCounts");
            assert!(ran || positions.len() != 4, "every device has four samples");
        }
    }
}

#[test]
fn other_positions_need_a_host_that_can_be_told_them() {
    let positions = [[-8, 7], [7, -8], [3, 3], [-1, -1]];
    let ran = hosts().map(|mut machine| check_positions(&mut machine, &positions, "VK_EXT_sample_locations"));
    assert!(!ran[1]);
}

#[test]
fn without_multisampling_the_centre_decides_for_all_samples() {
    let mut machine = Machine::new();
    let target = machine.color_target(FOUR);
    let triangle = [(0.6, -99.0), (0.6, 99.0), (-9.0, 0.0)].map(|(x, y)| Vertex::at(x, y));
    machine.flat_pixel_shader().set(PaScAaConfig(0));
    machine.draw_vertices(&triangle);
    let ran = runs_unless(&mut machine, "VK_EXT_sample_locations");
    machine.expect(&target, |at| f32::from(ran && at.x == 0));
}

#[test]
fn shaders_and_masks_number_samples_as_the_guest_does() {
    for mut machine in hosts() {
        let target = machine.color_target(FOUR);
        place_samples(&mut machine, SHUFFLED[1]);
        machine.set(PaScModeCntl1(0).with_ps_iter_sample(true)).set(DbEqaa(0).with_ps_iter_samples(2));
        machine.set(PaScAaMaskX0Y0X1Y0(0xe_000e)).set(PaScAaMaskX0Y1X1Y1(0xe_000e));
        machine.set(DbShaderControl(0).with_mask_export_enable(true)).set(SpiShaderZFormat(9));
        // Ten times the coverage, plus the sample's id. The exported mask leaves out sample 2.
        let source = "v_bfe_u32 v2, v2, 8, 4
                      v_lshlrev_b32 v4, v2, 1
                      v_and_b32 v3, v3, v4
                      v_mad_u32_u24 v2, v3, 10, v2
                      v_cvt_f32_u32 v2, v2
                      v_mov_b32 v3, 11
                      exp mrtz off, off, v3, off
                      exp mrt0 v2, v2, v2, v2 done vm";
        let inputs = SpiPsInputEna(0).with_ancillary_ena(true).with_sample_coverage_ena(true);
        machine.pixel_shader(inputs, &[], source).cover();
        let fetch = "v_mov_b32 v2, v0
                     image_load v4, v[0:2], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D_MSAA";
        let found = for_each_texel(&mut machine, [4, 1], &target.descriptor(), fetch);
        machine.run();
        let expected = [0.0f32, 21.0, 0.0, 83.0];
        machine.expect(&target, |at| expected[at.sample as usize]);
        assert!(machine.read::<[f32; 4]>(found).iter().map(|texel| texel[0]).eq(expected));
    }
}

#[test]
fn alpha_becomes_that_share_of_the_samples() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape { samples: 4, ..Shape::COLOR });
    machine.flat_pixel_shader().set(DbAlphaToMask(0).with_alpha_to_mask_enable(true));
    for (x, alpha) in [(0, 0.0), (2, 0.5), (4, 1.0)] {
        machine
            .draw_vertices(&rectangle(x..x + 2, 0..SIZE).map(|vertex| vertex.color([1.0, 0.0, 0.0, alpha])));
    }
    machine.run();
    let texels = machine.texels::<f32>(&target);
    let covered = |pair| texels.iter().filter(|(at, red)| at.x / 2 == pair && *red == 1.0).count();
    assert_eq!([0, 1, 2].map(covered), [0, 32, 64]);
}

/// Resolves target 0 through `vertices` into a new image.
fn resolve(machine: &mut Machine, source: &Image, vertices: &[Vertex]) -> Image {
    let resolved = machine.image(Shape { samples: 1, ..source.shape });
    machine.bind_color(1, &resolved).bind_color(0, source).set(CbColorControl(0).with_mode(RESOLVE));
    place_samples(machine, SHUFFLED[1]);
    machine.flat_pixel_shader().draw_vertices(vertices).run();
    resolved
}

#[test]
fn a_resolve_averages_what_is_drawn_inside_the_scissor() {
    for mut machine in guests() {
        let source = machine.color_target(FOUR);
        machine.paint(&source, |at| (at.x + 2 * at.sample) as f32);
        machine.set(PaScScreenScissorBr(0).with_br_x(SIZE as i32).with_br_y(3));
        let resolved =
            resolve(&mut machine, &source, &[rectangle(1..3, 1..SIZE), rectangle(5..6, 1..5)].concat());
        let is_drawn = |x, y| [1, 2, 5].contains(&x) && (1..3).contains(&y);
        machine.expect(&resolved, |Texel { x, y, .. }| if is_drawn(x, y) { x as f32 + 3.0 } else { 0.0 });
    }
}

#[test]
fn a_resolve_of_integers_takes_the_first_sample() {
    for mut machine in hosts() {
        let source = machine.color_target(Shape { format: TexelFormat::R32_UINT, ..FOUR });
        machine.paint(&source, |at| at.x + 100 * at.sample);
        let resolved = resolve(&mut machine, &source, &rectangle(0..SIZE, 0..SIZE));
        machine.expect(&resolved, |at| at.x);
    }
}

#[test]
fn fmask_and_cmask_say_which_fragment_a_sample_shows() {
    const FMASK_DECOMPRESS: u32 = 5;
    const FMASK: Shape =
        Shape { format: TexelFormat { unified: 161, ..TexelFormat::R8_UINT }, ..Shape::STENCIL };
    for (mut machine, format) in guests().zip([TexelFormat::R8_UINT, TexelFormat::R32_UINT]) {
        let (target, fmask) = (machine.color_target(Shape { format, ..FOUR }), machine.image(Shape::STENCIL));
        let cmask = machine.buffer(&[u32::MAX; 0x1000]);
        let info = CbColorInfo(0).with_format(format.color).with_number_type(format.number_type);
        let layout = CbColorAttrib3(0).with_resource_type(1).with_color_sw_mode(FOUR.swizzle);
        machine.set(info.with_compression(true)).set(layout.with_fmask_sw_mode(FMASK.swizzle));
        machine.set_base::<CbColorFmask, CbColorFmaskBaseExt>(0, fmask.memory.address);
        machine.set_base::<CbColorCmask, CbColorCmaskBaseExt>(0, cmask.address);
        machine.flat_pixel_shader().set(CbColorControl(0).with_mode(FMASK_DECOMPRESS));
        let fragment = |at: Texel, fragment: u32| (at.x + 10 * fragment) as u8;
        machine.paint(&target, |at| fragment(at, at.sample));
        let key = |at: Texel| (37 * (at.x + SIZE * at.y)) as u8;
        machine.paint(&fmask, key);

        machine.cover();
        let expanded = alias(&machine, &fmask, 0, FMASK).descriptor();
        let expanded = load(&mut machine, expanded, [1, 1]);
        machine.run();
        let shown = |at: Texel, sample: u32| fragment(at, u32::from(key(at)) >> (2 * sample) & 3);
        machine.expect(&target, |at| shown(at, at.sample));
        assert_eq!(machine.read::<u32>(expanded)[0], 0x3210);

        // Every tile has one fragment, and is not cleared.
        machine.fill(cmask.address, cmask.size, 0xcccc_cccc);
        machine.cover().run();
        machine.expect(&target, |at| shown(at, 0));
    }
}
