//! Every format that a descriptor can name.

use puck_command_processor::IndexType;
use puck_features::Feature;
use puck_hardware::format::{Format, Number, Packing};
use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, TexelFormat, Topology, Vertex, rectangle};

use super::load;

fn texture(unified: u32, width: u32, height: u32) -> Shape {
    Shape {
        format: TexelFormat { unified, ..TexelFormat::R32_UINT },
        width,
        height,
        swizzle: 0,
        ..Shape::COLOR
    }
}

fn noise(count: u32) -> Vec<u32> {
    let step = |state: u64| state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
    std::iter::successors(Some(step(9)), |&state| Some(step(state)))
        .map(|it| (it >> 32) as u32)
        .take(count as usize)
        .collect()
}

/// The texels of a linear image over `words`, as a shader loads them.
fn loaded(machine: &mut Machine, shape: Shape, words: &[u32]) -> Vec<[u32; 4]> {
    let memory = machine.buffer(words);
    let found =
        load(machine, machine.image_at(memory.address, shape).descriptor(), [shape.width, shape.height]);
    machine.run();
    machine.read(found)
}

/// A channel by the definitions of its number type.
fn value(format: Format, element: u128, channel: usize) -> f64 {
    let width = i32::from(format.bits[channel]);
    let bits = (element >> format.first_bit(channel)) as u64 & ((1 << width) - 1);
    let (unsigned, signed) = (bits as f64, ((bits << (64 - width)) as i64 >> (64 - width)) as f64);
    let unit = unsigned / (2f64.powi(width) - 1.0);
    match format.number {
        _ if format.packing == Packing::SharedExponent => {
            unsigned * 2f64.powi((element as u32 >> 27) as i32 - 24)
        }
        Number::Srgb if channel < 3 && unit > 0.04045 => ((unit + 0.055) / 1.055).powf(2.4),
        Number::Srgb if channel < 3 => unit / 12.92,
        Number::Unorm | Number::Srgb => unit,
        Number::Snorm => (signed / (2f64.powi(width - 1) - 1.0)).max(-1.0),
        Number::Uint | Number::Uscaled => unsigned,
        Number::Sint | Number::Sscaled => signed,
        Number::Float if width == 32 => f32::from_bits(bits as u32).into(),
        Number::Float if width == 8 => unsigned,
        Number::Float => {
            let fraction = width.min(15) - 5;
            let (exponent, mantissa) = ((bits >> fraction & 31) as i32, unsigned % 2f64.powi(fraction));
            let size = mantissa / 2f64.powi(fraction) + f64::from(exponent > 0);
            let size = if exponent == 31 { f64::NAN } else { size * 2f64.powi(exponent.max(1) - 15) };
            if bits >> 15 == 0 { size } else { -size }
        }
    }
}

#[test]
fn every_plain_format_loads_the_values_of_its_channels() {
    let (mut machine, words) = (Machine::new(), noise(256));
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    for (code, format) in (0..256).filter_map(|code| Some((code, Format::from_code(code)?))) {
        let channels = match format.packing {
            Packing::SharedExponent => 3,
            // The last 24 bits beside a depth and a stencil are unused.
            Packing::Channels if format.bits[2] == 24 => 2,
            Packing::Channels => format.channels(),
            _ => continue,
        };
        let found = loaded(&mut machine, texture(code, 16, 1), &words);
        for (texel, element) in found.into_iter().zip(bytes.chunks(format.bytes() as usize)) {
            let element = element.iter().rev().fold(0, |element, &byte| element << 8 | u128::from(byte));
            for (channel, &bits) in texel[..channels].iter().enumerate() {
                let expected = value(format, element, channel);
                let found = match format.number {
                    Number::Uint => f64::from(bits),
                    Number::Sint => f64::from(bits.cast_signed()),
                    _ => f64::from(f32::from_bits(bits)),
                };
                // Vulkan asks of the sRGB curve only that it can be undone in eight bits.
                let slack = match format.number {
                    Number::Srgb => 0.5 / 255.0 + expected / 255.0,
                    Number::Unorm | Number::Snorm => 0.51 * 0.5f64.powi(format.bits[channel].into()),
                    _ => f64::from(f32::MIN_POSITIVE),
                };
                assert!(
                    !expected.is_finite() || (found - expected).abs() <= slack,
                    "{format:?}: {found}, not {expected}"
                );
            }
        }
    }
}

/// The host's own decoders are the oracle. Those of BC1 to BC5 may be 3% off, which Direct3D allows.
#[test]
fn blocks_are_decoded_for_a_host_that_cannot_sample_them() {
    let (mut native, mut decoding) = (Machine::new(), Machine::without(&[Feature::TextureCompressionBc]));
    // The lowest bits are the mode of BC6H and BC7.
    let mut words = noise(4 * 256);
    words.iter_mut().step_by(4).zip(0..).for_each(|(word, block): (_, u32)| match block % 2 {
        0 => *word = (*word | 1) << (block / 2 % 8),
        _ => *word = *word & !31 | (block / 2 % 32),
    });
    for code in 169..=182 {
        let format = Format::from_code(code).unwrap();
        let slack = match (format.packing, format.number) {
            (Packing::Block(6), _) => 0.0,
            (Packing::Block(7), Number::Srgb) => 5e-3,
            (Packing::Block(7), _) => 1e-6,
            // The curve's slope is at most 2.3.
            (_, Number::Srgb) => 0.07,
            // Signed endpoints may be 2 apart.
            (_, Number::Snorm) => 0.06,
            _ => 0.03,
        };
        let shape = texture(code, 128, 32);
        let [expected, found] = [&mut native, &mut decoding].map(|machine| loaded(machine, shape, &words));
        for (at, (found, expected)) in found.as_flattened().iter().zip(expected.as_flattened()).enumerate() {
            let [found, expected] = [*found, *expected].map(f32::from_bits);
            assert!(
                (found - expected).abs() <= slack,
                "{format:?}, texel {}: {found}, not {expected}",
                at / 4
            );
        }
    }
}

#[test]
fn subsampled_pairs_share_red_and_blue() {
    let mut machine = Machine::new();
    for (code, expected) in [(149, [[1, 2, 3, 1], [1, 4, 3, 1]]), (153, [[2, 1, 4, 1], [2, 3, 4, 1]])] {
        assert_eq!(loaded(&mut machine, texture(code, 2, 1), &[0x0403_0201]), expected);
    }
}

#[test]
fn fmask_is_loaded_with_four_bits_for_each_sample() {
    let mut machine = Machine::new();
    // With four samples and two fragments, the code 2 means "unknown".
    for (code, bits, expected) in
        [(159, 0b01, 0x01), (161, 0x1b, 0x0123), (160, 0x24, 0x0810), (166, 0x1234_5670, 0x1234_5670)]
    {
        assert_eq!(loaded(&mut machine, texture(code, 1, 1), &[bits])[0][0], expected, "format {code}");
    }
}

/// Vulkan has no ARGB of four bits each in its core, and lets a host refuse to blend signed fixed point.
#[test]
fn a_converted_target_is_rounded_and_clamped_after_each_draw() {
    const ADD: CbBlendControl = CbBlendControl(0x4000_0101);
    let mut machine = Machine::new();
    let mut add = |format: TexelFormat, swap: u32, values: &[f32]| {
        let target = machine.color_target(Shape { format, ..Shape::COLOR });
        let info = CbColorInfo(0).with_format(format.color).with_number_type(format.number_type);
        machine.flat_pixel_shader().set(info.with_comp_swap(swap)).set(ADD);
        for &value in values {
            machine.draw_vertices(&rectangle(0..SIZE, 0..SIZE).map(|vertex| vertex.value(value)));
        }
        machine.run();
        machine.read::<[i8; 2]>(target.memory)[0]
    };
    let signed = TexelFormat { unified: 57, number_type: 1, ..TexelFormat::RGBA8_UNORM };
    assert_eq!(add(signed, 0, &[0.75, 0.75, -0.75]), [32; 2]);
    assert_eq!(add(signed, 0, &[-0.75, 3.0]), [32; 2]);
    let nibbles = TexelFormat { unified: 136, color: 19, number_type: 0 };
    assert_eq!(add(nibbles, 1, &[0.2, 0.02, 0.02, 0.02]), [0x33; 2]);
}

#[test]
fn a_signed_target_is_clamped_between_the_primitives_of_one_draw() {
    let mut machine = Machine::new();
    let format = TexelFormat { unified: 57, number_type: 1, ..TexelFormat::RGBA8_UNORM };
    let corners = [(-8.0, -8.0), (40.0, -8.0), (-8.0, 40.0)].map(|(x, y)| Vertex::at(x, y));
    let list = [0.75, 0.75, -0.75].map(|value| corners.map(|corner| corner.value(value))).concat();
    // Of a strip that goes round and round, every other triangle faces back. Each has its first vertex's value.
    let strip = [0.75, -1.0, 0.75, -1.0, -0.75, 0.0, 0.0].into_iter().zip(corners.iter().cycle());
    let strip: Vec<_> = strip.map(|(value, corner)| corner.value(value)).collect();
    let indices = machine.buffer(&[0u16, 1, 2, 3, 4, 5, 6, 7, 8]);
    for (topology, vertices, is_indexed) in [
        (Topology::Triangles, &list, false),
        (Topology::Triangles, &list, true),
        (Topology::TriangleStrip, &strip, false),
    ] {
        let target = machine.color_target(Shape { format, ..Shape::COLOR });
        machine.flat_pixel_shader().topology(topology).vertices(vertices);
        machine.set(CbBlendControl(0x4000_0101)).set(PaSuScModeCntl(0).with_face(true).with_cull_back(true));
        match is_indexed {
            true => machine.draw_indexed(indices.address, IndexType::U16, 9),
            false => machine.draw(vertices.len() as u32),
        };
        machine.run();
        machine.expect(&target, |_| [32i8; 4]);
    }
}
