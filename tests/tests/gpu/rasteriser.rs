//! The fixed-function state between the vertex shader and the targets.

use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Image, Machine, Shape, TexelFormat, Topology, Vertex, rectangle};

const ALWAYS: u32 = 7;
const EQUAL: u32 = 2;

/// Rows of the usual target from the top, with the rest empty.
fn rows(rows: &[&str]) -> String {
    let row = |index| format!("{:.<8}", rows.get(index).unwrap_or(&""));
    (0..8).map(row).collect::<Vec<_>>().join(" ")
}

fn start(mut machine: Machine) -> (Machine, Image) {
    let target = machine.color_target(Shape::COLOR);
    machine.flat_pixel_shader();
    (machine, target)
}

fn write_depth(machine: &mut Machine) -> Image {
    machine.set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(ALWAYS));
    machine.depth_target(Shape::DEPTH, 1.0)
}

/// Draws column `x` at a clip-space depth of `depths[x]`, and returns the top row of the depth target.
fn depths_stored(machine: &mut Machine, (scale, offset): (f32, f32), depths: &[f32]) -> Vec<f32> {
    let target = write_depth(machine);
    machine.set(PaClVportZscale(0).with_value(scale)).set(PaClVportZoffset(0).with_value(offset));
    for (&depth, x) in depths.iter().zip(0..) {
        machine.draw_vertices(&rectangle(x..x + 1, 0..1).map(|vertex| vertex.depth(depth)));
    }
    machine.run();
    machine.texels::<f32>(&target).into_iter().take(depths.len()).map(|(_, depth)| depth).collect()
}

#[test]
fn every_scissor_cuts_and_the_window_offset_moves_those_that_take_it() {
    let (mut machine, target) = start(Machine::new());
    machine
        .set(PaScScreenScissorTl(0).with_tl_x(1))
        .set(PaScWindowOffset(0).with_window_y_offset(1))
        .set(PaScWindowScissorTl(0))
        .set(PaScGenericScissorBr(0).with_br_x(8).with_br_y(3))
        .set(PaScModeCntl0(0).with_vport_scissor_enable(true))
        .set(PaScVportScissorBr(0).with_br_x(5).with_br_y(8));
    machine.cover().run();
    assert_eq!(machine.picture(&target), rows(&["", ".1111", ".1111"]));

    machine.set(PaScCliprectRule(0xcccc)).set_at(1, PaScCliprectBr(0).with_br_x(3).with_br_y(2));
    machine.draw_vertices(&rectangle(0..8, 0..8).map(|vertex| vertex.value(2.0))).run();
    assert_eq!(machine.picture(&target), rows(&["", ".2211", ".1111"]));
}

#[test]
fn a_viewport_may_mirror_either_axis() {
    let (mut machine, target) = start(Machine::new());
    machine.set(PaClVportXscale(0).with_value(-4.0));
    machine.draw_vertices(&rectangle(0..3, 0..1)).set(PaClVportXscale(0).with_value(4.0));
    machine.set(PaClVportYscale(0).with_value(-4.0));
    machine.draw_vertices(&rectangle(0..2, 6..7)).run();
    assert_eq!(machine.picture(&target), rows(&[".....111", "11"]));
}

#[test]
fn pixels_reach_past_the_viewport_as_far_as_the_guard_band() {
    let (mut machine, target) = start(Machine::new());
    machine.viewport(2, 2).set(PaClGbHorzClipAdj(0).with_value(3.0));
    machine.draw_vertices(&rectangle(0..32, 0..32)).run();
    assert_eq!(machine.picture(&target), rows(&["1111", "1111"]));
}

#[test]
fn positions_may_be_in_pixels_already() {
    let (mut machine, target) = start(Machine::new());
    machine.set(PaClVteCntl(0).with_vtx_xy_fmt(true).with_vtx_z_fmt(true));
    machine.set(PaClClipCntl(0).with_clip_disable(true));
    let corner = |x, y| Vertex { position: [x, y, 0.25, 1.0], color: [1.0; 4] };
    let depth = write_depth(&mut machine);
    machine.draw_vertices(&[corner(2.0, 0.0), corner(5.2, 0.0), corner(2.0, 3.2)]).run();
    assert_eq!(machine.picture(&target), rows(&["..111", "..11", "..1"]));
    assert_eq!(machine.texels::<f32>(&depth)[2].1, 0.25);
}

#[test]
fn opengl_clip_space_has_depth_from_minus_one() {
    for machine in [Machine::new(), Machine::without(&[Feature::DepthClipControl, Feature::DepthClipEnable])]
    {
        let (mut machine, _) = start(machine);
        machine.set(PaClClipCntl(0)).set(PaScVportZmax(0).with_value(0.5));
        assert_eq!(
            depths_stored(&mut machine, (0.25, 0.25), &[-1.5, -0.5, 0.5, 1.5]),
            [1.0, 0.125, 0.375, 1.0]
        );
    }
}

#[test]
fn without_depth_clipping_depth_is_clamped_to_its_own_range() {
    let (mut machine, _) = start(Machine::new());
    let control = PaClClipCntl(0).with_dx_clip_space_def(true);
    machine.set(control.with_zclip_near_disable(true).with_zclip_far_disable(true));
    machine.set(PaScVportZmin(0).with_value(0.25)).set(PaScVportZmax(0).with_value(0.75));
    assert_eq!(depths_stored(&mut machine, (1.0, 0.0), &[-1.0, 0.5, 2.0]), [0.25, 0.5, 0.75]);
}

#[test]
fn a_depth_clear_stores_the_clear_value() {
    let (mut machine, _) = start(Machine::new());
    machine.set(DbRenderControl(0).with_depth_clear_enable(true)).set(DbDepthClear(0).with_value(0.125));
    assert_eq!(depths_stored(&mut machine, (1.0, 0.0), &[0.5]), [0.125]);
}

#[test]
fn polygon_offset_counts_in_the_steps_that_its_format_register_sets() {
    let (mut machine, _) = start(Machine::new());
    let steps = PaSuPolyOffsetDbFmtCntl(0).with_poly_offset_db_is_float_fmt(true);
    machine
        .set(PaSuScModeCntl(0).with_poly_offset_back_enable(true).with_cull_front(true))
        .set(steps.with_poly_offset_neg_num_db_bits(-20))
        .set(PaSuPolyOffsetBackOffset(0).with_value(4096.0));
    // At a depth of 0.5, a step is 2^-1 times 2^-20.
    assert_eq!(depths_stored(&mut machine, (1.0, 0.0), &[0.5]), [0.5 + 1.0 / 512.0]);
}

#[test]
fn polygon_offset_in_fixed_steps_is_the_same_at_every_depth_of_a_float_target() {
    let (mut machine, _) = start(Machine::new());
    machine
        .set(PaSuScModeCntl(0).with_poly_offset_back_enable(true).with_cull_front(true))
        .set(PaSuPolyOffsetDbFmtCntl(0).with_poly_offset_neg_num_db_bits(-24))
        .set(PaSuPolyOffsetBackOffset(0).with_value(4096.0));
    let depths = [0.015625, 0.125, 0.75];
    assert_eq!(depths_stored(&mut machine, (1.0, 0.0), &depths), depths.map(|depth| depth + 1.0 / 4096.0));
}

#[test]
fn culling_follows_the_winding_that_counts_as_front() {
    let (mut machine, target) = start(Machine::new());
    let modes = [(false, true, false), (false, false, true), (true, true, false), (true, false, true)];
    for ((clockwise, front, back), x) in modes.into_iter().zip(0..) {
        machine.set(PaSuScModeCntl(0).with_face(clockwise).with_cull_front(front).with_cull_back(back));
        machine.draw_vertices(&rectangle(x..x + 1, 0..1));
    }
    machine.run();
    assert_eq!(machine.picture(&target), rows(&["1..1"]));
}

#[test]
fn the_stencil_test_sees_what_stencil_operations_stored() {
    const REPLACE_OP: u32 = 4;
    const ADD_CLAMP: u32 = 5;
    let (mut machine, target) = start(Machine::new());
    machine.depth_target(Shape::DEPTH, 1.0);
    let stencil = machine.stencil_target(Shape::STENCIL);
    let control = DbDepthControl(0).with_stencil_enable(true);
    let values = DbStencilrefmask(0).with_stencilmask(0xff).with_stencilwritemask(0x0f);
    machine.set(CbTargetMask(0)).set(control.with_stencilfunc(ALWAYS));
    machine.set(DbStencilControl(0).with_stencilzpass(REPLACE_OP)).set(values.with_stencilopval(0x35));
    machine.draw_vertices(&rectangle(0..3, 0..1));
    machine.set(DbStencilControl(0).with_stencilzpass(ADD_CLAMP)).set(values.with_stencilopval(1));
    machine.draw_vertices(&rectangle(1..4, 0..1));
    machine.set(CbTargetMask(0xf)).set(control.with_stencilfunc(EQUAL));
    machine.set(DbStencilControl(0)).set(values.with_stenciltestval(6));
    machine.cover().run();
    assert_eq!(machine.picture(&target), rows(&[".11"]));
    machine.expect(&stencil, |at| if at.y == 0 { [5u8, 6, 6, 1, 0, 0, 0, 0][at.x as usize] } else { 0 });
}

#[test]
fn a_logic_operation_combines_bits() {
    const EXCLUSIVE_OR: u32 = 0x66;
    let mut machine = Machine::new();
    let target = machine.color_target(Shape { format: TexelFormat::RGBA8_UNORM, ..Shape::COLOR });
    machine.paint(&target, |_| 0x0f33_55f0u32);
    machine.flat_pixel_shader().set(CbColorControl(0).with_mode(1).with_rop3(EXCLUSIVE_OR));
    machine.draw_vertices(&rectangle(0..8, 0..8).map(|vertex| vertex.color([1.0, 1.0, 0.0, 1.0]))).run();
    machine.expect(&target, |_| 0xf033_aa0fu32);
}

#[test]
fn the_sample_mask_keeps_samples_from_being_written() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape { samples: 4, ..Shape::COLOR });
    machine.set(PaScAaMaskX0Y0X1Y0(0x0006_0006)).set(PaScAaMaskX0Y1X1Y1(0x0006_0006));
    machine.flat_pixel_shader().cover().run();
    machine.expect(&target, |at| [f32::from(matches!(at.sample, 1 | 2)); 4]);
}

#[test]
fn state_that_vulkan_cannot_match_is_refused_by_name() {
    type Change = fn(&mut Machine);
    let cases: [(Change, &str); 4] = [
        (|machine| _ = machine.set(PaScCliprectRule(0x5555)), "clip rectangle"),
        (|machine| _ = machine.set(PaClVsOutCntl(0).with_use_vtx_kill_flag(true)), "kill flag"),
        (|machine| _ = machine.set(PaClVsOutCntl(0).with_use_vtx_line_width(true)), "line width"),
        (|machine| _ = machine.set(CbBlendControl(0).with_enable(true).with_color_comb_fcn(2)), "minimum"),
    ];
    for (change, name) in cases {
        let (mut machine, target) = start(Machine::new());
        change(&mut machine);
        let report = machine.cover().cover().run_unchecked();
        let [refusal] = report.skipped.as_slice() else { panic!("{report:#?}") };
        assert!(refusal.reason.contains(name) && refusal.count == 2, "{refusal:?}");
        assert_eq!(machine.picture(&target), rows(&[]));
    }
}

#[test]
fn the_generated_parameter_follows_the_others_and_places_a_pixel_in_its_point() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    let source = "v_interp_p1_f32 v4, v0, attr1.z
                  v_interp_p2_f32 v4, v1, attr1.z
                  v_mul_f32 v4, 8.0, v4
                  exp mrt0 v4, v4, v4, v4 done vm";
    machine.pixel_shader(SpiPsInputEna(0), &[], source).topology(Topology::Points);
    machine.set(SpiPsInControl(0).with_num_interp(1).with_param_gen(true));
    machine.set(PaSuPointSize(0).with_width(32).with_height(32));
    machine.draw_vertices(&[Vertex::at(2.0, 2.0)]).run();
    assert_eq!(machine.picture(&target), rows(&["1357"; 4]));
}
