//! The MRTZ export in each format of SPI_SHADER_Z_FORMAT, and when the depth test runs.

use puck_hardware::registers::*;
use puck_tests::{Image, Machine, Shape, TexelFormat};

use crate::pixel_inputs::FOUR_SAMPLES;

pub const LESS: u32 = 1;
const GREATER: u32 = 4;
pub const ALWAYS: u32 = 7;
const EARLY_Z_THEN_LATE_Z: u32 = 1;

const ZERO: u32 = 0;
pub const R32: u32 = 1;
pub const GR32: u32 = 2;
pub const AR32: u32 = 3;
pub const FP16: u32 = 4;
pub const UNORM16: u32 = 5;
pub const SNORM16: u32 = 6;
pub const UINT16: u32 = 7;
pub const SINT16: u32 = 8;
pub const ABGR32: u32 = 9;

const WHITE: &str = "v_mov_b32 v7, 1.0
                     exp mrt0 v7, v7, v7, v7 done vm";

pub fn depth_test(function: u32) -> DbDepthControl {
    DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(function)
}

/// Covers the targets with a shader that has `words` in v2 and v3, and ends with `export` and then white.
fn cover_with_export(
    machine: &mut Machine,
    format: u32,
    control: DbShaderControl,
    words: [u32; 2],
    export: &str,
) {
    let source = format!("v_mov_b32 v2, s0\nv_mov_b32 v3, s1\nexp mrtz {export}\n{WHITE}");
    machine.set(SpiShaderZFormat(format)).set(control);
    machine.pixel_shader(SpiPsInputEna(0), &words, &source).cover();
}

#[track_caller]
fn assert_depth(format: u32, word: u32, export: &str, expected: f32) {
    let mut machine = Machine::new();
    machine.color_target(Shape::COLOR);
    let depth = machine.depth_target(Shape::DEPTH, 1.0);
    machine.set(depth_test(ALWAYS));
    cover_with_export(
        &mut machine,
        format,
        DbShaderControl(0).with_z_export_enable(format != ZERO),
        [word, 0],
        export,
    );
    machine.run();
    machine.expect_near(&depth, |_| [expected]);
}

#[track_caller]
fn assert_sample_mask(format: u32, export: &str) {
    let mut machine = Machine::new();
    let target = machine.color_target(FOUR_SAMPLES);
    cover_with_export(
        &mut machine,
        format,
        DbShaderControl(0).with_mask_export_enable(true),
        [0, 0b0110],
        export,
    );
    machine.run();
    machine.expect(&target, |at| if matches!(at.sample, 1 | 2) { 1.0f32 } else { 0.0 });
}

/// The export must give a stencil reference of 0x5a.
#[track_caller]
fn assert_stencil(format: u32, words: [u32; 2], export: &str) {
    const REPLACE_WITH_TEST_VALUE: u32 = 3;
    let mut machine = Machine::new();
    machine.color_target(Shape::COLOR);
    machine.depth_target(Shape::DEPTH, 1.0);
    let stencil = machine.stencil_target(Shape::STENCIL);
    machine
        .set(DbDepthControl(0).with_stencil_enable(true).with_stencilfunc(ALWAYS))
        .set(DbStencilControl(0).with_stencilzpass(REPLACE_WITH_TEST_VALUE))
        .set(DbStencilrefmask(0).with_stenciltestval(1).with_stencilwritemask(0xff));
    cover_with_export(
        &mut machine,
        format,
        DbShaderControl(0).with_stencil_test_val_export_enable(true),
        words,
        export,
    );
    machine.run();
    machine.expect(&stencil, |_| 0x5au8);
}

#[test]
fn a_stream_that_never_sets_the_format_keeps_the_rasterised_depth() {
    for mut machine in Machine::variants() {
        machine.color_target(Shape::COLOR);
        let depth = machine.depth_target(Shape::DEPTH, 1.0);
        machine.set(depth_test(LESS));
        machine.flat_pixel_shader().cover().run();
        machine.expect(&depth, |_| 0.5f32);
    }
}

#[test]
fn format_zero_exports_nothing() {
    assert_depth(ZERO, 0.25f32.to_bits(), "v2, off, off, off", 0.5);
}

#[test]
fn format_32_r() {
    assert_depth(R32, 0.25f32.to_bits(), "v2, off, off, off", 0.25);
}

#[test]
fn format_32_gr() {
    assert_depth(GR32, 0.25f32.to_bits(), "v2, v3, off, off", 0.25);
    assert_stencil(GR32, [0, 0x5a], "v2, v3, off, off");
}

#[test]
fn format_32_ar() {
    assert_depth(AR32, 0.25f32.to_bits(), "v2, v3, off, off", 0.25);
}

#[test]
fn format_fp16_abgr() {
    assert_depth(FP16, 0x3400, "v2, v2, v3, v3 compr", 0.25);
}

#[test]
fn format_unorm16_abgr() {
    assert_depth(UNORM16, 0x3333, "v2, v2, v3, v3 compr", 0.2);
}

#[test]
fn format_snorm16_abgr() {
    assert_depth(SNORM16, 0x1249, "v2, v2, v3, v3 compr", 1.0 / 7.0);
}

#[test]
fn format_uint16_abgr() {
    assert_sample_mask(UINT16, "off, off, v3, v3 compr");
    assert_stencil(UINT16, [0x5a << 16, 0], "v2, v2, off, off compr");
}

#[test]
fn format_sint16_abgr() {
    assert_sample_mask(SINT16, "off, off, v3, v3 compr");
}

#[test]
fn format_32_abgr() {
    assert_depth(ABGR32, 0.25f32.to_bits(), "v2, v3, v3, v3", 0.25);
    assert_stencil(ABGR32, [0, 0x5a], "off, v3, off, off");
    assert_sample_mask(ABGR32, "off, off, v3, off");
}

#[test]
fn exported_depth_is_what_is_tested() {
    // The rasterised depth is 0.5. Each promise about the export is kept.
    for (promise, function, stored, first) in
        [(0, LESS, 0.25, 0.0), (1, LESS, 0.25, 0.0), (2, GREATER, 0.75, 0.5)]
    {
        let mut machine = Machine::new();
        let target = machine.color_target(Shape::COLOR);
        let depth = machine.depth_target(Shape::DEPTH, stored);
        let control = DbShaderControl(0).with_z_export_enable(true).with_conservative_z_export(promise);
        machine
            .set(depth_test(function))
            .set(SpiShaderZFormat(R32))
            .set(control.with_z_order(EARLY_Z_THEN_LATE_Z));
        let source = format!(
            "v_mul_f32 v2, 0x3d800000, v2\nv_add_f32 v2, s0, v2\nexp mrtz v2, off, off, off\n{WHITE}"
        );
        machine
            .pixel_shader(SpiPsInputEna(0).with_pos_x_float_ena(true), &[f32::to_bits(first)], &source)
            .cover()
            .run();
        let passes = |x| (x < 4) == (function == LESS);
        machine.expect(&target, |at| if passes(at.x) { 1.0f32 } else { 0.0 });
        machine.expect(&depth, |at| if passes(at.x) { first + (at.x as f32 + 0.5) / 16.0 } else { stored });
    }
}

/// Kills the left half of the target, and returns the colour and the depth image.
fn draw_with_kill(machine: &mut Machine, control: DbShaderControl) -> [Image; 2] {
    let images = [machine.color_target(Shape::COLOR), machine.depth_target(Shape::DEPTH, 1.0)];
    machine.set(depth_test(LESS)).set(control.with_kill_enable(true).with_z_order(EARLY_Z_THEN_LATE_Z));
    let source = format!("v_cmpx_lt_f32 4.0, v2\n{WHITE}");
    machine.pixel_shader(SpiPsInputEna(0).with_pos_x_float_ena(true), &[], &source).cover().run();
    images
}

#[test]
fn a_killed_pixel_writes_no_depth_even_in_early_z_order() {
    for mut machine in Machine::variants() {
        let [target, depth] = draw_with_kill(&mut machine, DbShaderControl(0));
        machine.expect(&target, |at| if at.x < 4 { 0.0f32 } else { 1.0 });
        machine.expect(&depth, |at| if at.x < 4 { 1.0f32 } else { 0.5 });
    }
}

#[test]
fn depth_before_shader_writes_the_depth_of_killed_pixels() {
    let mut machine = Machine::new();
    let [target, depth] = draw_with_kill(&mut machine, DbShaderControl(0).with_depth_before_shader(true));
    machine.expect(&target, |at| if at.x < 4 { 0.0f32 } else { 1.0 });
    machine.expect(&depth, |_| 0.5f32);
}

#[test]
fn hidden_pixels_store_unless_depth_comes_before_the_shader() {
    let late = DbShaderControl(0).with_exec_on_hier_fail(true).with_exec_on_noop(true);
    let early = late.with_depth_before_shader(true).with_z_order(EARLY_Z_THEN_LATE_Z);
    for (control, stored) in [(late, 1u32), (early, 0)] {
        let mut machine = Machine::new();
        machine.color_target(Shape::COLOR);
        machine.depth_target(Shape::DEPTH, 0.25);
        let marks = machine.image(Shape { format: TexelFormat::R32_UINT, ..Shape::COLOR });
        machine.set(depth_test(LESS)).set(control);
        let source = format!(
            "v_cvt_u32_f32 v2, v2
             v_cvt_u32_f32 v3, v3
             v_mov_b32 v4, 1
             image_store v4, v[2:3], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
             {WHITE}"
        );
        let position = SpiPsInputEna(0).with_pos_x_float_ena(true).with_pos_y_float_ena(true);
        machine.pixel_shader(position, &marks.descriptor(), &source).cover().run();
        machine.expect(&marks, |_| stored);
    }
}

#[test]
fn hidden_pixels_store_to_buffers_too() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    machine.depth_target(Shape::DEPTH, 0.25);
    let count = machine.buffer(&[0u32]);
    machine
        .set(depth_test(LESS))
        .set(DbShaderControl(0).with_exec_on_hier_fail(true).with_exec_on_noop(true));
    let source = format!("v_mov_b32 v4, 1\nbuffer_atomic_add v4, off, s[0:3], 0\n{WHITE}");
    machine.pixel_shader(SpiPsInputEna(0), &count.raw(), &source).cover().run();
    assert_eq!(machine.read::<u32>(count), [puck_tests::SIZE * puck_tests::SIZE]);
    machine.expect(&target, |_| 0.0f32);

    let marks = machine.buffer(&[0u32]);
    let source = format!("v_mov_b32 v4, 1\nbuffer_store_dword v4, off, s[0:3], 0\n{WHITE}");
    machine.pixel_shader(SpiPsInputEna(0), &marks.raw(), &source).cover().run();
    assert_eq!(machine.read::<u32>(marks), [1]);
}
