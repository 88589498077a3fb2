//! From exports to memory: formats, masks, blending and the depth test.

use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, TexelFormat, rectangle};

use crate::depth_exports::{LESS, depth_test};

const SOURCE: [f32; 4] = [0.5, 0.25, 1.0, 0.75];
const DESTINATION: [f32; 4] = [0.25, 1.0, 0.5, 0.5];

const ONE: u32 = 1;
const SRC_ALPHA: u32 = 4;
const ONE_MINUS_SRC_ALPHA: u32 = 5;
const DST_COLOR: u32 = 8;
const CONSTANT_COLOR: u32 = 13;
const SRC1_COLOR: u32 = 15;

fn blend(source: u32, function: u32, destination: u32) -> CbBlendControl {
    let factors = CbBlendControl(0).with_color_srcblend(source).with_color_destblend(destination);
    factors.with_color_comb_fcn(function).with_enable(true)
}

#[test]
fn blending_combines_source_and_destination() {
    let mut machine = Machine::new();
    machine.flat_pixel_shader().vertices(&rectangle(0..SIZE, 0..SIZE).map(|vertex| vertex.color(SOURCE)));
    machine.set(CbBlendRed(0).with_value(0.5)).set(CbBlendAlpha(0).with_value(1.0));
    for (control, expected) in [
        (blend(SRC_ALPHA, 0, ONE_MINUS_SRC_ALPHA), [0.4375f32, 0.4375, 0.875, 0.6875]),
        (blend(ONE, 1, ONE), [0.25, -0.75, 0.5, 0.25]),
        (blend(ONE, 2, ONE), [0.25, 0.25, 0.5, 0.5]),
        (blend(ONE, 3, ONE), [0.5, 1.0, 1.0, 0.75]),
        (blend(ONE, 4, ONE), [-0.25, 0.75, -0.5, -0.25]),
        (blend(CONSTANT_COLOR, 0, 0), [0.25, 0.0, 0.0, 0.75]),
        (
            blend(DST_COLOR, 0, 0).with_separate_alpha_blend(true).with_alpha_destblend(ONE),
            [0.125, 0.25, 0.5, 0.5],
        ),
    ] {
        let target = machine.color_target(Shape::COLOR);
        machine.paint(&target, |_| DESTINATION);
        machine.set(control).draw(6);
        machine.run();
        machine.expect(&target, |_| expected);
    }
}

#[test]
fn the_second_export_is_the_second_blend_source() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape { format: TexelFormat::RGBA8_UNORM, ..Shape::COLOR });
    machine
        .set(blend(SRC1_COLOR, 0, 0))
        .set(SpiShaderColFormat(0x99))
        .set(CbShaderMask(0xff))
        .set(CbTargetMask(0xf));
    let source = "v_mov_b32 v2, 1.0
                  v_mov_b32 v3, 0
                  exp mrt0 v2, v2, v3, v2
                  exp mrt1 v2, v3, v2, v2 done vm";
    machine.pixel_shader(SpiPsInputEna(0), &[], source).cover().run();
    machine.expect(&target, |_| [255u8, 0, 0, 255]);
}

#[test]
fn each_target_has_its_own_export_format_and_mask() {
    const FP16: u32 = 4;
    const UINT16: u32 = 7;
    for mut machine in Machine::variants() {
        let [bytes, shorts] = [TexelFormat::RGBA8_UNORM, TexelFormat::RGBA16_UINT]
            .map(|format| machine.image(Shape { format, ..Shape::COLOR }));
        machine.paint(&bytes, |_| [7u8; 4]);
        machine
            .bind_color(0, &bytes)
            .bind_color(1, &shorts)
            .set(SpiShaderColFormat(0).with_col0_export_format(FP16).with_col1_export_format(UINT16))
            .set(CbShaderMask(0xff))
            .set(CbTargetMask(0).with_target0_enable(0b1011).with_target1_enable(0b1111));
        let source = "v_cvt_pkrtz_f16_f32 v2, 1.0, 0
                      v_mov_b32 v3, 0xfffe0001
                      v_mov_b32 v4, 0x80000300
                      exp mrt0 v2, v2, v2, v2 compr
                      exp mrt1 v3, v3, v4, v4 done compr vm";
        machine.pixel_shader(SpiPsInputEna(0), &[], source).cover().run();
        machine.expect(&bytes, |_| [255u8, 0, 7, 0]);
        machine.expect(&shorts, |_| [1u16, 0xfffe, 0x300, 0x8000]);
    }
}

#[test]
fn a_wave_whose_pixels_are_all_killed_ends_with_a_null_export() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        machine.set(DbShaderControl(0).with_kill_enable(true));
        machine.pixel_shader(
            SpiPsInputEna(0).with_pos_x_float_ena(true).with_pos_y_float_ena(true),
            &[],
            "v_cmp_lt_f32 VCC, v2, v3
             s_andn2_MASK EXEC, EXEC, VCC
             s_cbranch_scc0 killed
             v_mov_b32 v2, 1.0
             exp mrt0 v2, v2, v2, v2 done vm
             s_endpgm
         killed:
             exp null off, off, off, off done vm",
        );
        machine.cover().run();
        machine.expect(&target, |at| if at.x < at.y { 0.0f32 } else { 1.0 });
    }
}

#[test]
fn the_nearest_surface_wins() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        machine.depth_target(Shape::DEPTH, 0.8);
        machine.flat_pixel_shader().set(depth_test(LESS));
        for (columns, depth, value) in
            [(0..4, 0.5, 1.0), (2..6, 0.75, 2.0), (3..5, 0.25, 3.0), (0..8, 0.9, 4.0)]
        {
            machine
                .draw_vertices(&rectangle(columns, 0..SIZE).map(|vertex| vertex.depth(depth).value(value)));
        }
        machine.run();
        assert_eq!(machine.picture(&target), ["111332.."; 8].join(" "));
    }
}

#[test]
fn user_data_outlives_the_shader_that_it_was_set_for() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    let exporting = |register| format!("v_mov_b32 v2, {register}\nexp mrt0 v2, v2, v2, v2 done vm");
    machine.pixel_shader(SpiPsInputEna(0), &[1.0, 2.0].map(f32::to_bits), &exporting("s0"));
    machine.draw_vertices(&rectangle(0..4, 0..SIZE));
    let second = machine.program(&exporting("s1"));
    machine.set_base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0, second);
    machine.draw_vertices(&rectangle(4..8, 0..SIZE)).run();
    assert_eq!(machine.picture(&target), ["11112222"; 8].join(" "));
}
