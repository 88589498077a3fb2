//! Each export format, into a target of its kind.

use puck_hardware::registers::*;
use puck_tests::{Machine, Shape, TexelFormat};

use crate::depth_exports::{ABGR32, AR32, FP16, GR32, R32, SINT16, SNORM16, UINT16, UNORM16};

const RGBA32_UINT: TexelFormat = TexelFormat { unified: 75, color: 14, number_type: 4 };
const RGBA32_SINT: TexelFormat = TexelFormat { unified: 76, color: 14, number_type: 5 };
const RGBA8_UINT: TexelFormat = TexelFormat { unified: 60, color: 10, number_type: 4 };
const RGBA16_SINT: TexelFormat = TexelFormat { unified: 70, color: 12, number_type: 5 };

/// Exports the dwords of `data` in `format`, and returns a pixel's bytes. They start as 0x77.
fn export<T: bytemuck::Pod>(machine: &mut Machine, target: TexelFormat, format: u32, data: [u32; 4]) -> T {
    let (operands, channels) = match format {
        R32 => ("v2, off, off, off done", 0b0001),
        GR32 => ("v2, v3, off, off done", 0b0011),
        AR32 => ("v2, v3, off, off done", 0b1001),
        ABGR32 => ("v2, v3, v4, v5 done", 0b1111),
        _ => ("v2, v2, v3, v3 done compr", 0b1111),
    };
    let image = machine.color_target(Shape { format: target, ..Shape::COLOR });
    machine.paint(&image, |_| bytemuck::pod_read_unaligned::<T>(&[0x77; 16][..size_of::<T>()]));
    machine.set(SpiShaderColFormat(format)).set(CbShaderMask(channels)).set(CbTargetMask(channels));
    let moves: String = (0..4).map(|at| format!("v_mov_b32 v{}, s{at}\n", at + 2)).collect();
    machine.pixel_shader(SpiPsInputEna(0), &data, &format!("{moves}exp mrt0 {operands} vm")).cover().run();
    machine.texels(&image)[9].1
}

#[test]
fn dword_formats_fill_their_own_channels() {
    let (machine, old) = (&mut Machine::new(), 0x7777_7777);
    for (format, expected) in [
        (R32, [1, old, old, old]),
        (GR32, [1, 2, old, old]),
        (AR32, [1, old, old, 2]),
        (ABGR32, [1, 2, 3, !0]),
    ] {
        for target in [RGBA32_UINT, RGBA32_SINT] {
            assert_eq!(
                export::<[u32; 4]>(machine, target, format, [1, 2, 3, !0]),
                expected,
                "format {format}"
            );
        }
    }
}

#[test]
fn packed_floats_and_fractions_are_widened() {
    let machine = &mut Machine::new();
    for (format, data, expected) in [
        (FP16, [0xc100_3c00, 0x7bff_0001], [1.0, -2.5, 2f32.powi(-24), 65504.0]),
        (UNORM16, [0xffff_0000, 0x3333_0001], [0.0, 1.0, 1.0 / 65535.0, 0.2]),
        (SNORM16, [0x8000_7fff, 0x8001_0001], [1.0, -1.0, 1.0 / 32767.0, -1.0]),
    ] {
        let found: [f32; 4] = export(machine, TexelFormat::RGBA32_FLOAT, format, [data[0], data[1], 0, 0]);
        let is_near =
            |(found, expected): (&f32, f32)| (found - expected).abs() <= expected.abs() * f32::EPSILON;
        assert!(found.iter().zip(expected).all(is_near), "format {format}: {found:?}");
    }
}

#[test]
fn packed_integers_reach_integer_targets_of_each_width() {
    let (machine, data) = (&mut Machine::new(), [0xfffe_0001, 0x8000_00f3, 0, 0]);
    assert_eq!(export::<[u32; 4]>(machine, RGBA32_UINT, UINT16, data), [1, 0xfffe, 0xf3, 0x8000]);
    assert_eq!(export::<[i32; 4]>(machine, RGBA32_SINT, SINT16, data), [1, -2, 0xf3, -0x8000]);
    assert_eq!(export::<[i16; 4]>(machine, RGBA16_SINT, SINT16, data), [1, -2, 0xf3, -0x8000]);
    assert_eq!(
        export::<[u8; 4]>(machine, RGBA8_UINT, UINT16, [0xfe_0001, 0x80_00f3, 0, 0]),
        [1, 0xfe, 0xf3, 0x80]
    );
}
