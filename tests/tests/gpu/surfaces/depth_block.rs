//! Stencil operations, depth bounds, and copies from the depth block to the colour block.

use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, Texel, TexelFormat, rectangle};

use super::{for_each_texel, guests, load};

const EQUAL: u32 = 2;
const ALWAYS: u32 = 7;

#[test]
fn stencil_operations_take_any_operand_that_a_write_mask_can_express() {
    const TESTED: u8 = 0x35;
    const OPERAND: u8 = 0x5c;
    let operations: [fn(u8) -> u8; 16] = [
        |old| old,
        |_| 0,
        |_| 0xff,
        |_| TESTED,
        |_| OPERAND,
        |old| old.saturating_add(OPERAND),
        |old| old.saturating_sub(OPERAND),
        |old| !old,
        |old| old.wrapping_add(OPERAND),
        |old| old.wrapping_sub(OPERAND),
        |old| old & OPERAND,
        |old| old | OPERAND,
        |old| old ^ OPERAND,
        |old| !(old & OPERAND),
        |old| !(old | OPERAND),
        |old| !(old ^ OPERAND),
    ];
    let mut machine = Machine::new();
    let size = |shape| Shape { width: 16, height: 16, ..shape };
    machine.depth_target(size(Shape::DEPTH), 1.0);
    let stencil = machine.stencil_target(size(Shape::STENCIL));
    let values = DbStencilrefmask(0).with_stenciltestval(TESTED.into()).with_stencilopval(OPERAND.into());
    machine.flat_pixel_shader().set(values.with_stencilmask(0xff).with_stencilwritemask(0xff));
    let old = |at: Texel| (at.x + 16 * at.y) as u8;
    let unconditional = [0, 1, 2, 3, 4, 7, 10, 11, 12, 15].map(|code| (ALWAYS, code));
    for (function, code) in (0..16).map(|code| (EQUAL, code)).chain(unconditional) {
        machine.paint(&stencil, old);
        machine.set(DbDepthControl(0).with_stencil_enable(true).with_stencilfunc(function));
        machine.set(DbStencilControl(0).with_stencilzpass(code));
        machine.cover().run();
        let passes = |at| function == ALWAYS || old(at) == TESTED;
        machine.expect(&stencil, |at| if passes(at) { operations[code as usize](old(at)) } else { old(at) });
    }
    machine.set(DbStencilControl(0).with_stencilzpass(5));
    assert!(machine.cover().run_unchecked().skipped[0].reason.contains("a stencil operation"));
}

#[test]
fn depth_bounds_test_the_stored_depth() {
    let mut machine = Machine::new();
    let (target, depth) = (machine.color_target(Shape::COLOR), machine.depth_target(Shape::DEPTH, 0.0));
    machine.paint(&depth, |at| at.x as f32 / 8.0);
    machine.set(DbDepthBoundsMin(0).with_value(0.25)).set(DbDepthBoundsMax(0).with_value(0.5));
    machine.flat_pixel_shader().set(DbDepthControl(0).with_depth_bounds_enable(true));
    let refusals = machine.cover().run_unchecked().skipped;
    assert!(refusals.iter().all(|refusal| refusal.reason.contains("needs depthBounds")), "{refusals:?}");
    let row = if refusals.is_empty() { "..111..." } else { "........" };
    assert_eq!(machine.picture(&target), [row; 8].join(" "));
}

#[test]
fn one_sample_of_depth_or_stencil_is_copied_to_a_colour_target() {
    for mut machine in guests() {
        let depth = machine.depth_target(Shape { samples: 4, ..Shape::DEPTH }, 0.0);
        let stencil = machine.stencil_target(Shape { samples: 4, ..Shape::STENCIL });
        machine.paint(&depth, |at| (at.x + 8 * at.sample) as f32 / 32.0);
        machine.paint(&stencil, |at| (at.y + 50 * at.sample) as u8);
        machine.flat_pixel_shader().vertices(&rectangle(2..5, 0..SIZE));
        let is_drawn = |at: Texel| (2..5).contains(&at.x);

        let depths = machine.color_target(Shape { format: TexelFormat::R32_FLOAT, ..Shape::COLOR });
        machine.set(DbRenderControl(0).with_depth_copy(true).with_copy_sample(2)).draw(6);
        // Stencil is green, which this swap stores.
        let format = TexelFormat::R8_UINT;
        let stencils = machine.color_target(Shape { format, ..Shape::COLOR });
        machine.set(
            CbColorInfo(0).with_format(format.color).with_number_type(format.number_type).with_comp_swap(1),
        );
        machine.set(DbRenderControl(0).with_stencil_copy(true).with_copy_sample(3)).draw(6);
        machine.run();
        machine.expect(&depths, |at| if is_drawn(at) { (at.x + 16) as f32 / 32.0 } else { 0.0 });
        machine.expect(&stencils, |at| if is_drawn(at) { at.y as u8 + 150 } else { 0 });
    }
}

#[test]
fn a_depth_target_is_point_sampled_in_place() {
    let mut machine = Machine::new();
    let depth = machine.depth_target(Shape::DEPTH, 0.125);
    machine.set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(ALWAYS));
    machine.flat_pixel_shader().draw_vertices(&rectangle(0..1, 0..SIZE));
    let source = format!(
        "v_cvt_f32_u32 v2, v0
        v_add_f32 v2, 0.5, v2
        v_mul_f32 v2, {}, v2
        s_mov_b64 s[20:21], 0
        s_mov_b64 s[22:23], 0
        image_sample_lz v[4:7], [v2, v2], s[0:7], s[20:23] dmask:0xf dim:SQ_RSRC_IMG_2D",
        1.0 / SIZE as f32
    );
    let found = for_each_texel(&mut machine, [2, 1], &depth.descriptor(), &source);
    machine.run();
    assert_eq!(machine.gpu.memory_report().unwrap().written_back, 0);
    assert_eq!(machine.read::<[f32; 4]>(found).iter().map(|it| it[0]).collect::<Vec<_>>(), [0.5, 0.125]);
}

/// The stored values of 16 bits were measured on the console.
#[test]
fn fixed_point_depth_is_stored_and_sampled_to_the_nearest_step() {
    let mut machine = Machine::new();
    for (format, unified, top, stored) in
        [(1, 7, 0xffff, [0x4000, 0xbfff]), (2, 141, 0xff_ffff, [0x40_0000, 0xbf_ffff])]
    {
        let shape = Shape { format: TexelFormat { unified, ..TexelFormat::R32_FLOAT }, ..Shape::DEPTH };
        let depth = machine.depth_target(shape, 0.0);
        machine.set(DbZInfo(0).with_format(format).with_sw_mode(shape.swizzle));
        machine.set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(ALWAYS));
        for (x, z) in [(0, 0.25), (1, 0.75)] {
            machine
                .flat_pixel_shader()
                .draw_vertices(&rectangle(x..x + 1, 0..1).map(|vertex| vertex.depth(z)));
        }
        let found = load(&mut machine, depth.descriptor(), [2, 1]);
        machine.run();
        let steps = machine
            .read::<[f32; 4]>(found)
            .into_iter()
            .map(|it| (f64::from(it[0]) * f64::from(top)).round() as u32);
        assert_eq!(steps.collect::<Vec<_>>(), stored);
    }
}

#[test]
fn an_exported_stencil_value_is_stored_on_a_host_without_stencil_export() {
    const LESS: u32 = 1;
    const REPLACE_TEST: u32 = 3;
    let mut machine = Machine::without(&[Feature::ShaderStencilExport]);
    let (target, depth) = (machine.color_target(Shape::COLOR), machine.depth_target(Shape::DEPTH, 0.6));
    let stencil = machine.stencil_target(Shape::STENCIL);
    machine.paint(&stencil, |_| 9u8);
    let tests = DbDepthControl(0)
        .with_z_enable(true)
        .with_z_write_enable(true)
        .with_zfunc(LESS)
        .with_stencil_enable(true);
    machine.set(tests.with_stencilfunc(ALWAYS)).set(DbStencilControl(0).with_stencilzpass(REPLACE_TEST));
    machine.set(DbStencilrefmask(0).with_stencilmask(0xff).with_stencilwritemask(0xff));
    machine.set(DbShaderControl(0).with_stencil_test_val_export_enable(true)).set(SpiShaderZFormat(9));
    let source = "v_interp_mov_f32 v2, p0, attr0.x
                  v_cvt_u32_f32 v3, v2
                  exp mrtz off, v3, off, off
                  exp mrt0 v2, v2, v2, v2 done vm";
    machine.pixel_shader(SpiPsInputEna(0), &[], source).set(SpiPsInputCntl(0).with_flat_shade(true));
    let layers = [(0..4, 0.5, 1.0), (2..6, 0.25, 2.0), (1..8, 0.75, 3.0)];
    let layers = layers.map(|(x, z, value)| rectangle(x, 0..SIZE).map(|vertex| vertex.depth(z).value(value)));
    machine.draw_vertices(layers.as_flattened()).run();
    assert_eq!(machine.picture(&target), ["112222.."; 8].join(" "));
    machine.expect(&stencil, |at| [1u8, 2, 2, 9][at.x as usize / 2]);
    machine.expect(&depth, |at| [0.5f32, 0.25, 0.25, 0.6][at.x as usize / 2]);

    machine.set(tests.with_stencilfunc(EQUAL));
    assert!(machine.cover().run_unchecked().skipped[0].reason.contains(Feature::ShaderStencilExport.name()));
}
