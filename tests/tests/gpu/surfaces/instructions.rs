//! Image instructions and sampler state.

use puck_hardware::registers::*;
use puck_hardware::surface::Surface;
use puck_tests::{Machine, Shape, TexelFormat};

use super::{for_each_texel, guests, load};

const FLOATS: Shape = Shape { format: TexelFormat::R32_FLOAT, width: 4, height: 1, ..Shape::COLOR };
/// Five, six and five bits.
const PACKED: TexelFormat = TexelFormat { unified: 133, color: 16, number_type: 0 };
const BILINEAR: u32 = 1 << 20 | 1 << 22;
const WHITE_BORDER: u32 = 2 << 30;
const TABLE_BORDER: u32 = 3 << 30;

/// The four channels that `instruction` yields at each of `places`, which are in v8. v9 is 0.5.
fn sample(
    machine: &mut Machine,
    image: [u32; 8],
    sampler: [u32; 4],
    places: &[f32],
    instruction: &str,
) -> Vec<[f32; 4]> {
    let choose = |(index, place): (usize, &f32)| {
        format!(
            "v_cmp_eq_u32 VCC, {index}, v0\nv_mov_b32 v9, {:#x}\nv_cndmask_b32 v8, v8, v9, VCC\n",
            place.to_bits()
        )
    };
    let choices: String = places.iter().enumerate().map(choose).collect();
    let source =
        format!("{choices}v_mov_b32 v9, 0.5\n{instruction}, s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D");
    let found = for_each_texel(machine, [places.len() as u32, 1], &[&image[..], &sampler].concat(), &source);
    machine.run();
    machine.read(found)
}

#[test]
fn every_clamp_mode_filters_its_own_edge() {
    let mut machine = Machine::new();
    let image = machine.image(FLOATS);
    machine.paint(&image, |at| [3.0f32, 5.0, 7.0, 9.0][at.x as usize]);
    // The centres of texels -2 and 5, with a border of 1.
    let modes =
        [[7.0, 5.0], [5.0, 7.0], [3.0, 9.0], [5.0, 9.0], [2.0, 5.0], [5.0, 5.0], [1.0, 1.0], [5.0, 1.0]];
    for (mode, expected) in (0..).zip(modes) {
        let sampler = [mode, 0, BILINEAR, WHITE_BORDER];
        let found = sample(
            &mut machine,
            image.descriptor(),
            sampler,
            &[-0.375, 1.375],
            "image_sample_lz v[4:7], v[8:9]",
        );
        let is_near = found.iter().zip(expected).all(|(found, expected)| (found[0] - expected).abs() < 0.05);
        assert!(is_near, "mode {mode}: {found:?}");
    }
}

#[test]
fn a_border_from_the_table_follows_the_images_channel_order() {
    const BLUE_FIRST: u32 = 6 | 5 << 3 | 4 << 6 | 7 << 9;
    const BC_SWIZZLE_ZYXW: u32 = 4 << 25;
    const CLAMP_TO_BORDER: u32 = 6;
    let mut machine = Machine::new();
    let table = machine.buffer(&[[0.0f32; 4], [0.25, 0.5, 0.75, 1.0]]);
    machine.set_base::<TaCsBcBaseAddr, TaCsBcBaseAddrHi>(0, table.address);
    let mut image = machine.image(Shape::COLOR).descriptor();
    image[3] = image[3] & !0xfff | BLUE_FIRST | BC_SWIZZLE_ZYXW;
    let sampler = [CLAMP_TO_BORDER, 0, 0, TABLE_BORDER | 1];
    let found = sample(&mut machine, image, sampler, &[-1.0], "image_sample_lz v[4:7], v[8:9]");
    assert_eq!(found, [[0.25, 0.5, 0.75, 1.0]]);
}

/// The validation layer checks that the sampler names this format.
#[test]
fn a_border_from_the_table_suits_texels_of_five_six_and_five_bits() {
    const CLAMP_TO_BORDER: u32 = 6;
    let mut machine = Machine::new();
    let table = machine.buffer(&[1.0f32, 0.0, 1.0, 1.0]);
    machine.set_base::<TaCsBcBaseAddr, TaCsBcBaseAddrHi>(0, table.address);
    let image = machine.image(Shape { format: PACKED, ..FLOATS }).descriptor();
    let sampler = [CLAMP_TO_BORDER, 0, 0, TABLE_BORDER];
    let found = sample(&mut machine, image, sampler, &[-1.0], "image_sample_lz v[4:7], v[8:9]");
    assert_eq!(found, [[1.0, 0.0, 1.0, 1.0]]);
}

#[test]
fn a_comparison_goes_through_the_channel_selection() {
    const ZERO_ONE_X_X: u32 = 1 << 3 | 4 << 6 | 4 << 9;
    const LESS: u32 = 1 << 12;
    let mut machine = Machine::new();
    let depth = machine.image(Shape { swizzle: Shape::DEPTH.swizzle, ..FLOATS });
    machine.paint(&depth, |_| 0.5f32);
    let mut image = depth.descriptor();
    image[3] = image[3] & !0xfff | ZERO_ONE_X_X;
    let found =
        sample(&mut machine, image, [LESS, 0, 0, 0], &[0.25, 0.75], "image_sample_c_lz v[4:7], [v8, v9, v9]");
    assert_eq!(found, [[0.0, 1.0, 1.0, 1.0], [0.0, 1.0, 0.0, 0.0]]);
}

#[test]
fn a_packed_texel_is_stored_and_loaded_back() {
    for mut machine in guests() {
        let image = machine.image(Shape { format: PACKED, ..FLOATS });
        let source = "
            v_mov_b32 v8, 1.0
            v_mov_b32 v9, 0
            v_mov_b32 v10, 2.0
            image_store v[8:10], v[0:1], s[0:7] dmask:7 dim:SQ_RSRC_IMG_2D
            image_load v[4:7], v[0:1], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D";
        let found = for_each_texel(&mut machine, [1, 1], &image.descriptor(), source);
        machine.run();
        assert_eq!(machine.read::<f32>(found), [1.0, 0.0, 1.0, 1.0]);
        machine.expect(&image, |at| if at.x == 0 { 0xf81fu16 } else { 0 });
    }
}

#[test]
fn each_lane_stores_to_its_own_mip_level() {
    for mut machine in guests() {
        let image = machine.image(Shape { format: TexelFormat::R32_UINT, ..Shape::COLOR });
        let mut descriptor = image.descriptor();
        (descriptor[3], descriptor[5]) = (descriptor[3] | 2 << 16, 2 << 4);
        let source = "
            v_add_nc_u32 v3, 10, v0
            image_store_mip v3, [v1, v1, v0], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D";
        machine.compute_shader([4, 1, 1], &descriptor, source).dispatch([1, 1, 1]).run();
        let plane = Surface::plane(
            image.memory.address,
            image.shape.swizzle,
            4,
            image.shape.width,
            image.shape.height,
        );
        let layout = Surface { levels: 3, ..plane }.layout(machine.guest).unwrap();
        let dwords = machine.read::<u32>(image.memory);
        let first = |level| dwords[(layout.address(level, [0; 4]) - layout.base) as usize / 4];
        assert_eq!([0, 1, 2].map(first), [10, 11, 12]);
        assert_eq!(dwords.iter().sum::<u32>(), 33, "there is no level 3");
    }
}

#[test]
fn a_sampler_forces_or_skips_the_srgb_curve() {
    const SRGB: TexelFormat = TexelFormat { unified: 130, ..TexelFormat::RGBA8_UNORM };
    let mut machine = Machine::new();
    for (format, sampler, expected) in
        [(SRGB, 0, 0.0331), (SRGB, 1 << 31, 0.2), (TexelFormat::RGBA8_UNORM, 1 << 20, 0.0331)]
    {
        let image = machine.image(Shape { format, ..FLOATS });
        machine.paint(&image, |_| [51u8; 4]);
        let [red, _, _, alpha] = sample(
            &mut machine,
            image.descriptor(),
            [sampler, 0, 0, 0],
            &[0.5],
            "image_sample_lz v[4:7], v[8:9]",
        )[0];
        assert!((red - expected).abs() < 1e-3 && (alpha - 0.2).abs() < 1e-3, "{sampler:#x}: {red}, {alpha}");
    }
}

#[test]
fn an_images_own_clamp_holds_back_its_finest_levels() {
    const NEAREST_LEVEL: u32 = 1 << 26;
    const EVERY_LEVEL: u32 = 0xf00 << 12;
    let mut machine = Machine::new();
    let image = machine.image(Shape { swizzle: 0, ..FLOATS });
    // A linear level is one row of 64 texels here, and the smallest comes first.
    let levels = [[2.0f32; 64], [1.0; 64], [0.0; 64]];
    machine.gpu.write(image.memory.address, bytemuck::cast_slice(&levels)).unwrap();
    let mut descriptor = image.descriptor();
    (descriptor[1], descriptor[3], descriptor[5]) =
        (descriptor[1] | 0x100 << 8, descriptor[3] | 2 << 16, 2 << 4);
    let found = sample(
        &mut machine,
        descriptor,
        [0, EVERY_LEVEL, NEAREST_LEVEL, 0],
        &[0.0, 2.0],
        "image_sample_l v[4:7], [v9, v9, v8]",
    );
    assert_eq!([found[0][0], found[1][0]], [1.0, 2.0]);
}

#[test]
fn descriptors_that_no_hardware_has_are_refused() {
    let mut machine = Machine::new();
    let valid = machine.image(FLOATS).descriptor();
    let changes =
        [(3, 31 << 20, "swizzle mode 31"), (3, 14 << 28 | 9 << 16, "512 samples"), (6, 1 << 21, "metadata")];
    for (word, bits, reason) in changes {
        let mut descriptor = valid;
        descriptor[3] &= if bits >> 28 == 0 { !(31 << 20) } else { !(15 << 28) };
        descriptor[word] |= bits;
        load(&mut machine, descriptor, [1, 1]);
        let report = machine.run_unchecked();
        assert!(
            report.skipped.iter().any(|skipped| skipped.reason.contains(reason)),
            "{reason}: {report:#?}"
        );
    }
}
