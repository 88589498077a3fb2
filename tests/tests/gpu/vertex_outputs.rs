//! What a vertex says besides its position: distances, its viewport and its layer.

use puck_hardware::registers::*;
use puck_tests::{Machine, Shape, Vertex, rectangle};

/// The first row, with depth from -1 at its left end to 3 at its right.
fn ramp() -> [Vertex; 6] {
    rectangle(0..8, 0..1).map(|vertex| vertex.depth(1.0 + 2.0 * vertex.position[0]))
}

#[test]
fn clip_distances_cut_and_cull_distances_drop_whole_primitives() {
    // Distance 1 is 1/2 - x, and distance 6 is the colour's green.
    let source = "v_sub_f32 v1, 0.5, v10\nexp pos1 v10, v1, v10, v10\nexp pos2 v10, v10, v15, v10";
    let control = PaClVsOutCntl(0).with_vs_out_ccdist0_vec_ena(true).with_vs_out_ccdist1_vec_ena(true);
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        let culled = rectangle(0..8, 1..2).map(|vertex| vertex.color([1.0, -1.0, 0.0, 0.0]));
        let kept = rectangle(0..8, 2..3).map(|vertex| vertex.color([1.0, vertex.position[0], 0.0, 0.0]));
        machine.flat_pixel_shader().vertices_through(&[rectangle(0..8, 0..1), culled, kept].concat(), source);
        machine.set(control.with_clip_dist_ena_1(true).with_cull_dist_ena_6(true)).draw(18);
        machine.expect_rows(&target, &["111111", "", "111111"]);
    }
}

#[test]
fn user_planes_clip_or_only_cull() {
    let mut machine = Machine::new();
    // Plane 0 is not enabled, and plane 5 keeps x <= -1/2.
    machine.set(PaClUcpW(0).with_value(-1.0));
    machine.set_at(5, PaClUcpX(0).with_value(-1.0)).set_at(5, PaClUcpW(0).with_value(-0.5));
    machine.flat_pixel_shader().vertices(&[rectangle(0..4, 0..1), rectangle(3..8, 1..2)].concat());
    for (only_culls, row) in [(false, "11"), (true, "1111")] {
        let target = machine.color_target(Shape::COLOR);
        let control = PaClClipCntl(0).with_dx_clip_space_def(true).with_ucp_ena_5(true);
        machine.set(control.with_ucp_cull_only_ena(only_culls)).draw(12);
        machine.expect_rows(&target, &[row]);
    }
}

#[test]
fn the_near_and_far_planes_clip_by_themselves_in_both_conventions() {
    let mut machine = Machine::new();
    machine.flat_pixel_shader().vertices(&ramp().map(|vertex| vertex.depth(vertex.position[2] - 1.0)));
    for (from_zero, [near, far], row) in [
        (true, [true, true], "....11"),
        (true, [true, false], "....1111"),
        (true, [false, true], "111111"),
        (false, [true, true], "..1111"),
        (false, [true, false], "..111111"),
    ] {
        let target = machine.color_target(Shape::COLOR);
        let control = PaClClipCntl(0).with_zclip_near_disable(!near).with_zclip_far_disable(!far);
        machine.set(PaClVportZscale(0).with_value(0.5)).set(PaClVportZoffset(0).with_value(0.5));
        machine.set(control.with_dx_clip_space_def(from_zero)).draw(6);
        machine.expect_rows(&target, &[row]);
    }
}

#[test]
fn depth_is_clamped_to_less_than_it_is_clipped_to() {
    let mut machine = Machine::new();
    let depth = machine.depth_target(Shape::DEPTH, 0.0);
    machine.set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(7));
    machine.set(PaScVportZmax(0).with_value(0.5));
    machine.draw_vertices(&ramp()).run();
    machine.expect_near(&depth, |at| match (at.x, at.y) {
        (2, 0) => [0.25],
        (3, 0) => [0.5],
        _ => [0.0],
    });
}

#[test]
fn each_of_sixteen_viewports_has_its_own_transform_and_scissor() {
    let source = "v_cvt_u32_f32 v1, v15\nv_lshlrev_b32 v1, 16, v1\nexp pos1 off, off, v1, off";
    // The left half of clip space, once for each viewport.
    let half = |index: u8| {
        rectangle(0..4, 0..8).map(|vertex| vertex.color([f32::from(index % 8 + 1), index.into(), 0.0, 0.0]))
    };
    let vertices: Vec<_> = (0..16).flat_map(half).collect();
    for (mut machine, mirrors) in Machine::variants().zip([false, true, true]) {
        let target = machine.color_target(Shape::COLOR);
        for index in 0..16 {
            // Each has 2 by 2 pixels. Vulkan has no viewport that mirrors x.
            let ([x, y], is_mirrored) = ([index as u32 % 4 * 2, index as u32 / 4 * 2], mirrors && index == 5);
            machine
                .set_at(index, PaClVportXscale(0).with_value(if is_mirrored { -1.0 } else { 1.0 }))
                .set_at(index, PaClVportYscale(0).with_value(1.0))
                .set_at(index, PaClVportZscale(0).with_value(1.0))
                .set_at(index, PaClVportXoffset(0).with_value(x as f32 + 1.0))
                .set_at(index, PaClVportYoffset(0).with_value(y as f32 + 1.0))
                .set_at(index, PaScVportScissorBr(0).with_br_x(8).with_br_y(y + 1));
        }
        machine.set(PaClVsOutCntl(0).with_use_vtx_viewport_indx(true).with_vs_out_misc_vec_ena(true));
        machine.set(PaScModeCntl0(0).with_vport_scissor_enable(true));
        machine.flat_pixel_shader().vertices_through(&vertices, source).draw(96);
        let second = if mirrors { "5..67.8" } else { "5.6.7.8" };
        machine.expect_rows(&target, &["1.2.3.4", "", second, "", "1.2.3.4", "", "5.6.7.8"]);
    }
}

#[test]
fn a_primitive_goes_to_its_layer_even_if_it_is_expanded() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape { layers: 3, ..Shape::COLOR });
    let source = "v_cvt_u32_f32 v1, v14\nexp pos1 off, off, v1, off";
    machine.set(PaClVsOutCntl(0).with_use_vtx_render_target_indx(true).with_vs_out_misc_vec_ena(true));
    machine
        .flat_pixel_shader()
        .vertices_through(&rectangle(0..8, 0..1).map(|it| it.value(2.0)), source)
        .draw(6);
    machine.topology(puck_tests::Topology::Points).set(PaSuPointSize(0).with_width(64).with_height(8));
    machine.vertices_through(&[Vertex::at(4.0, 0.5)], source).draw(1);
    machine.run();
    machine.expect(&target, |at| if at.y == 0 { at.layer as f32 } else { 0.0 });
}
