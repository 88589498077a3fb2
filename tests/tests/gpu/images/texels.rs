//! Loads, stores, atomics and size queries, and the descriptor faults of other emulators.

use half::f16;
use puck_features::Feature;
use puck_hardware::descriptor::{ImageDescriptor as I, ImageKind, select};
use puck_hardware::registers::*;
use puck_tests::{Image, Machine, Shape, TexelFormat};

use super::{LANES, Probe, Stage, Texture, assert_near, bits, each_lane, launch, run, with};

const PLANE: &str = "dim:SQ_RSRC_IMG_2D";

fn format(unified: u32) -> TexelFormat {
    TexelFormat { unified, ..TexelFormat::R32_UINT }
}

/// What each atomic leaves, from the old value, its operands, and the sign bit of their size.
type Operation = fn(u64, [u64; 2], u64) -> u64;

fn real(bits: u64, sign: u64) -> f64 {
    if sign == 1 << 63 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
}

const ATOMICS: [(&str, Operation); 16] = [
    ("swap", |_, [a, _], _| a),
    ("cmpswap", |old, [a, b], _| if old == b { a } else { old }),
    ("add", |old, [a, _], _| old.wrapping_add(a)),
    ("sub", |old, [a, _], _| old.wrapping_sub(a)),
    ("smin", |old, [a, _], sign| (old ^ sign).min(a ^ sign) ^ sign),
    ("umin", |old, [a, _], _| old.min(a)),
    ("smax", |old, [a, _], sign| (old ^ sign).max(a ^ sign) ^ sign),
    ("umax", |old, [a, _], _| old.max(a)),
    ("and", |old, [a, _], _| old & a),
    ("or", |old, [a, _], _| old | a),
    ("xor", |old, [a, _], _| old ^ a),
    ("inc", |old, [a, _], _| if old >= a { 0 } else { old + 1 }),
    ("dec", |old, [a, _], _| if old == 0 || old > a { a } else { old - 1 }),
    ("fcmpswap", |old, [a, b], sign| if real(old, sign) == real(b, sign) { a } else { old }),
    ("fmin", |old, [a, _], sign| if real(a, sign) < real(old, sign) { a } else { old }),
    ("fmax", |old, [a, _], sign| if real(a, sign) > real(old, sign) { a } else { old }),
];

/// Runs each atomic on a row of its own, in which each lane has a texel of `dwords`.
fn check_atomics(machine: &mut Machine, dwords: usize) {
    let (sign, shift) = (1 << (32 * dwords - 1), 64 - 32 * dwords);
    let values = [0x3ff0_0001_8000_0001u64, 0xbff0_0002_ffff_ffff, 0x4010_0003_0000_0002, 0]
        .map(|value| value >> shift);
    let (old, operands) =
        (|lane: usize| values[lane % 4], |lane: usize| [values[lane / 4], values[lane % 2]]);
    let shape =
        Shape { format: format([20, 62][dwords - 1]), width: LANES as u32, height: 16, ..Shape::COLOR };
    let image = machine.image(shape);
    match dwords {
        1 => machine.paint(&image, |at| old(at.x as usize) as u32),
        _ => machine.paint(&image, |at| old(at.x as usize)),
    }
    let probe = |(row, (name, _)): (u32, &(&str, Operation))| {
        let count = if name.contains("cmp") { 2 * dwords } else { dwords };
        let code = format!(
            "image_atomic_{name} v[10:{}], v[8:9], s[12:19] dmask:{} {PLANE} glc\nv_mov_b32 v24, v10\nv_mov_b32 v25, v11",
            9 + count,
            (1 << count) - 1
        );
        let halves = |value: u64| [value as u32, (value >> 32) as u32].into_iter().take(dwords);
        Probe::new(code, image.descriptor(), [0; 4], |lane| {
            [lane as u32, row].into_iter().chain(operands(lane).into_iter().flat_map(halves)).collect()
        })
    };
    let results = run(machine, Stage::Pixel, &Vec::from_iter((0..).zip(&ATOMICS).map(probe)));
    let narrowed = |value: u64| value << shift >> shift;
    for (at, left) in machine.texels::<u64>(&image) {
        let ((name, operation), lane) = (ATOMICS[at.y as usize], at.x as usize);
        let [low, high, ..] = results[at.y as usize][lane].map(u64::from);
        let expected = [old(lane), operation(old(lane), operands(lane), sign)];
        assert_eq!([high << 32 | low, left].map(narrowed), expected.map(narrowed), "{name} in lane {lane}");
    }
}

#[test]
fn every_atomic_works_on_32_bits() {
    check_atomics(&mut Machine::new(), 1);
}

#[test]
fn every_atomic_works_on_64_bits_where_the_host_has_them() {
    let mut machine = Machine::new();
    if machine.host_has(Feature::ShaderImageInt64Atomics) {
        check_atomics(&mut machine, 2);
    }
    let mut machine = Machine::without(&[Feature::ShaderImageInt64Atomics]);
    let image = machine.image(Shape { format: format(62), ..Shape::COLOR }).descriptor();
    let code = format!("image_atomic_add v[10:11], v[8:9], s[12:19] dmask:3 {PLANE}");
    launch(&mut machine, Stage::Compute, &[Probe::new(code, image, [0; 4], |_| vec![0])]);
    let reason = &machine.run_unchecked().skipped[0].reason;
    assert!(reason.starts_with("a 64-bit atomic on an image needs shaderImageInt64Atomics"), "{reason}");
}

#[test]
fn a_load_at_a_level_sees_the_shaders_own_stores() {
    let mut machine = Machine::new();
    let texture =
        Texture::new(&mut machine, (ImageKind::D2, TexelFormat::R32_UINT), ([16, 16, 1], 3), |level, _| {
            10 * level
        });
    // The load comes first in the code, and goes through another copy of the descriptor.
    let code = format!(
        "s_load_dwordx8 s[24:31], s[8:9], 0
        s_bitset1_b32 s30, 0
        s_mov_b32 s32, 3
    1:  image_load_mip v24, v[8:10], s[24:31] dmask:1 {PLANE}
        v_add_nc_u32 v24, 1, v24
        image_store_mip v24, v[8:10], s[12:19] dmask:1 {PLANE}
        s_sub_u32 s32, s32, 1
        s_cmp_lg_u32 s32, 0
        s_cbranch_scc1 1b"
    );
    let place = |lane: usize| [lane % 4, 1, lane / 4].map(|value| value as u32);
    let found = run(
        &mut machine,
        Stage::Compute,
        &[Probe::new(code, texture.descriptor, [0; 4], |lane| place(lane).into())],
    );
    assert_eq!(each_lane(|lane| found[0][lane][0]), each_lane(|lane| [3, 13, 23, 1][lane / 4]));
    assert_eq!([0, 1, 2].map(|level| texture.read(&machine, level, [3, 1, 0])), [3, 13, 23]);
}

#[test]
fn data_is_float_signed_or_unsigned_and_may_have_16_bits() {
    let half = |value: f32| u32::from(f16::from_f32(value).to_bits());
    // Two 16-bit channels of each number type. The texel is 0x4000 and 0xc000.
    let cases = [
        (25, bits([16384.0, 49152.0]), half(16384.0) | half(49152.0) << 16),
        (27, vec![0x4000, 0xc000], 0xc000_4000),
        (28, vec![0x4000, 0xffff_c000], 0xc000_4000),
        (29, bits([2.0, -2.0]), 0xc000_4000),
    ];
    let mut machine = Machine::new();
    for (code, wide, narrow) in cases {
        let texel = |_, [x, ..]: [u32; 3]| if x == 0 { 0xc000_4000 } else { 0 };
        let texture = Texture::new(&mut machine, (ImageKind::D2, format(code)), ([2, 1, 1], 1), texel);
        let source = format!(
            "image_load v[24:25], v8, s[12:19] dmask:3 {PLANE} a16
            image_load v26, v8, s[12:19] dmask:3 {PLANE} a16 d16
            image_load_pck v27, v8, s[12:19] dmask:1 {PLANE} a16
            image_store v26, v9, s[12:19] dmask:3 {PLANE} a16 d16"
        );
        let found = run(
            &mut machine,
            Stage::Compute,
            &[Probe::new(source, texture.descriptor, [0; 4], |_| vec![0, 1])],
        );
        assert_eq!(found[0][0][..4], [wide[0], wide[1], narrow, 0xc000_4000], "format {code}");
        assert_eq!(texture.read(&machine, 0, [1, 0, 0]), 0xc000_4000, "format {code}");
    }
}

#[test]
fn missing_channels_repeat_the_ones_that_a_format_has() {
    let mut machine = Machine::new();
    let (mut probes, mut expected) = (Vec::new(), Vec::new());
    for (code, channels) in [(5, [7; 4]), (18, [7, 9, 7, 9])] {
        let texture = Texture::new(&mut machine, (ImageKind::D2, format(code)), ([1; 3], 1), |_, _| 0x0907);
        for glc in ["", "glc"] {
            let source = format!("image_load v[24:27], v[8:9], s[12:19] dmask:15 {PLANE} {glc}");
            probes.push(Probe::new(source, texture.descriptor, [0; 4], |_| vec![0]));
            expected.push(channels);
        }
    }
    // Without a format, only the selectors that are constants read anything.
    probes.push(Probe {
        image: with([0; 8], &[(I::KIND, 8), (I::SELECTORS, select::ONE << 9 | select::X)]),
        ..probes[0].clone()
    });
    expected.push([0, 0, 0, 1f32.to_bits()]);
    let found = run(&mut machine, Stage::Compute, &probes);
    assert_eq!(Vec::from_iter(found.iter().map(|rows| &rows[0][..4])), expected);
}

#[test]
fn the_srgb_curve_is_on_the_first_three_stored_channels() {
    const RGBA8_SRGB: u32 = 130;
    const REVERSED: u32 = select::W | select::Z << 3 | select::Y << 6 | select::X << 9;
    let mut machine = Machine::new();
    let texture =
        Texture::new(&mut machine, (ImageKind::D2, format(RGBA8_SRGB)), ([1; 3], 1), |_, _| 0x3333_3333);
    let code = format!("image_load v[24:27], v[8:9], s[12:19] dmask:15 {PLANE}");
    let probe = Probe::new(code, with(texture.descriptor, &[(I::SELECTORS, REVERSED)]), [0; 4], |_| vec![0]);
    let found = run(&mut machine, Stage::Compute, &[probe])[0][0].map(f32::from_bits);
    assert_near(&found[..4], &[0.2, 0.0331, 0.0331, 0.0331], "reversed channels");
}

#[test]
fn a_size_query_counts_from_the_first_level_and_layer_of_the_view() {
    let mut machine = Machine::new();
    let texture =
        Texture::new(&mut machine, (ImageKind::D2Array, TexelFormat::R8_UINT), ([40, 6, 5], 5), |_, _| 0);
    let image = with(texture.descriptor, &[(I::BASE_LEVEL, 1), (I::BASE_ARRAY, 2)]);
    let code = "image_get_resinfo v[24:27], v8, s[12:19] dmask:15 dim:SQ_RSRC_IMG_2D_ARRAY";
    let found =
        run(&mut machine, Stage::Compute, &[Probe::new(code, image, [0; 4], |lane| vec![lane as u32])])
            .remove(0);
    assert_eq!(
        [&found[0][..4], &found[1][..4], &found[2][..4]],
        [[20, 3, 3, 4], [10, 1, 3, 4], [5, 1, 3, 4]]
    );
}

/// A target of four samples, in which a draw has left one more than each sample's number plus ten times its x.
fn drawn_samples(machine: &mut Machine) -> Image {
    let target = machine.color_target(Shape { format: TexelFormat::R32_FLOAT, samples: 4, ..Shape::COLOR });
    let source = "v_bfe_u32 v3, v3, 8, 4
        v_cvt_u32_f32 v2, v2
        v_mad_u32_u24 v2, v2, 10, v3
        v_add_nc_u32 v2, 1, v2
        v_cvt_f32_u32 v2, v2
        exp mrt0 v2, v2, v2, v2 done vm";
    machine.pixel_shader(crate::pixel_inputs::ANCILLARY.with_pos_x_float_ena(true), &[], source);
    crate::pixel_inputs::shade_four_samples(machine);
    machine.cover();
    target
}

#[test]
fn samples_are_loaded_one_by_one_or_four_at_once() {
    let mut machine = Machine::new();
    let image = drawn_samples(&mut machine).descriptor();
    let code = "image_msaa_load v[24:27], [v8, v9, v30], s[12:19] dmask:15 dim:SQ_RSRC_IMG_2D_MSAA
        image_load v28, v[8:10], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D_MSAA";
    let found = run(
        &mut machine,
        Stage::Compute,
        &[Probe::new(code, image, [0; 4], |lane| vec![lane as u32 / 4, 3, lane as u32 % 4])],
    );
    let expected = each_lane(|lane| {
        [0, 1, 2, 3, lane % 4].map(|sample| ((lane / 4 * 10 + sample + 1) as f32).to_bits())
    });
    assert_eq!(found[0], expected);
}

#[test]
fn texels_outside_an_image_read_as_zero_and_keep_no_store_without_robust_access() {
    const PLACES: [[u32; 4]; 8] = [
        [3, 1, 1, 0],
        [1, 0, 1, 1],
        [4, 0, 0, 0],
        [0, 2, 0, 0],
        [0, 0, 2, 0],
        [2, 0, 0, 1],
        [0, 0, 0, 2],
        [u32::MAX, 1 << 30, 0, 0],
    ];
    let mut machine = Machine::without(&[Feature::RobustImageAccess]);
    let kind = (ImageKind::D2Array, TexelFormat::R32_UINT);
    let texture = Texture::new(&mut machine, kind, ([4, 2, 2], 2), |level, _| 7 + level);
    let code = "image_load_mip v24, v[8:11], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D_ARRAY
        v_mov_b32 v25, 1
        image_store_mip v25, v[8:11], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D_ARRAY
        v_add_nc_u32 v8, 4, v8
        image_atomic_add v25, v[8:10], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D_ARRAY glc";
    let place = |lane: usize| PLACES[lane.min(7)].into();
    let found = run(&mut machine, Stage::Compute, &[Probe::new(code, texture.descriptor, [0; 4], place)]);
    let expected = each_lane(|lane| [if lane < 2 { 7 + lane as u32 } else { 0 }, 0]);
    assert_eq!(each_lane(|lane| [found[0][lane][0], found[0][lane][1]]), expected);
    let texels = each_lane(|at| texture.read(&machine, 0, [at % 4, at / 4 % 2, at / 8].map(|it| it as u32)));
    assert_eq!(texels, each_lane(|at| if at == 15 { 1 } else { 7 }));

    let image = drawn_samples(&mut machine).descriptor();
    let code = "image_load v24, v[8:10], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D_MSAA";
    let probe = Probe::new(code, image, [0; 4], |lane| vec![0, 0, lane as u32]);
    let expected = each_lane(|lane| if lane < 4 { lane as f32 + 1.0 } else { 0.0 });
    assert_eq!(super::reds(&mut machine, Stage::Compute, probe), expected);
}

#[test]
fn user_data_outlives_its_pipeline_and_a_shader_needs_no_resources() {
    for mut machine in Machine::variants() {
        let textures = [3.0, 5.0].map(|value| Texture::plain(&mut machine, value));
        let inner = textures.map(|texture| machine.buffer(&[[0; 8], texture.descriptor]).pointer());
        let outer = machine.buffer(&inner);
        let through = |offset: u32| {
            format!(
                "s_load_dwordx2 s[4:5], s[0:1], {offset}
                s_load_dwordx8 s[8:15], s[4:5], 32
                v_mov_b32 v2, 0
                image_load v3, [v2, v2], s[8:15] dmask:1 {PLANE}
                exp mrt0 v3, v3, v3, v3 done vm"
            )
        };
        // Only the first draw sets the pointer. The second has no user data, and the third reads it again.
        let draws = [
            (&outer.pointer()[..], through(0)),
            (&[], "v_mov_b32 v3, 4.0\nexp mrt0 v3, v3, v3, v3 done vm".into()),
            (&[], through(8)),
        ];
        let mut targets = Vec::new();
        for (at, (user_data, source)) in draws.into_iter().enumerate() {
            targets.push(machine.color_target(Shape::COLOR));
            machine.pixel_shader(SpiPsInputEna(0), user_data, &source);
            machine.set(SpiShaderPgmRsrc2Ps(0).with_user_sgpr(if at == 1 { 0 } else { 2 }));
            machine.cover();
        }
        machine.run();
        targets
            .iter()
            .zip([3.0f32, 4.0, 5.0])
            .for_each(|(target, value)| machine.expect(target, |_| [value; 4]));
    }
}
