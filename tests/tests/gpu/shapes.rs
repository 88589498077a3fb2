//! Points, lines and outlines, on hosts that can draw them and on hosts that cannot.

use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Image, Machine, Shape, Topology, Vertex, rectangle};

const POINTS: u32 = 0;
const LINES: u32 = 1;
const FILLED: u32 = 2;
const LINE_LOOP: u32 = 18;
const QUAD_STRIP: u32 = 20;
const POLYGON: u32 = 21;

/// The host as it is, and one that draws nothing but triangles and the thinnest points and lines.
fn hosts() -> [Machine; 2] {
    let lacking = [Feature::LargePoints, Feature::WideLines, Feature::FillModeNonSolid];
    [Machine::new(), Machine::without(&lacking)]
}

/// Binds a new target, and makes points and lines `pixels` wide.
fn start(machine: &mut Machine, pixels: u32) -> Image {
    let size = PaSuPointSize(0).with_width(8 * pixels).with_height(8 * pixels);
    machine.flat_pixel_shader().set(size).set(PaSuLineCntl(0).with_width(8 * pixels));
    machine.color_target(Shape::COLOR)
}

/// Vertices at the centres of these pixels, whose values count from 1.
fn centres(pixels: &[(u8, u8)]) -> Vec<Vertex> {
    let vertex = |(&(x, y), value): (&(u8, u8), u8)| {
        Vertex::at(f32::from(x) + 0.5, f32::from(y) + 0.5).value(value.into())
    };
    pixels.iter().zip(1..).map(vertex).collect()
}

fn modes(front: u32, back: u32) -> PaSuScModeCntl {
    PaSuScModeCntl(0)
        .with_face(true)
        .with_poly_mode(1)
        .with_polymode_front_ptype(front)
        .with_polymode_back_ptype(back)
}

#[test]
fn a_point_has_the_width_and_the_height_of_its_register() {
    for mut machine in hosts() {
        let target = start(&mut machine, 3);
        machine.topology(Topology::Points).draw_vertices(&centres(&[(1, 1)]));
        machine.set(PaSuPointSize(0).with_width(24).with_height(8));
        machine.draw_vertices(&centres(&[(6, 1)])).expect_rows(&target, &["111", "111..111", "111"]);
    }
}

#[test]
fn an_exported_point_size_may_pass_the_hosts_limit() {
    for mut machine in Machine::variants() {
        let target = start(&mut machine, 1);
        let control = PaClVsOutCntl(0).with_use_vtx_point_size(true).with_vs_out_misc_vec_ena(true);
        machine
            .topology(Topology::Points)
            .set(control)
            .set(PaSuPointMinmax(0).with_min_size(16).with_max_size(48_000));
        // The first is cut to 6,000 pixels, and the second grows to 2.
        let points = [
            Vertex::at(3.0 - 3000.0, 2.0 - 3000.0).color([1.0, 9000.0, 0.0, 0.0]),
            Vertex::at(6.0, 2.0).color([2.0, 0.5, 0.0, 0.0]),
        ];
        machine.vertices_through(&points, "exp pos1 v15, off, off, off").draw(2);
        machine.expect_rows(&target, &["111", "111..22", ".....22"]);
    }
}

#[test]
fn a_sprite_has_coordinates_from_either_corner() {
    let source = "v_interp_p1_f32 v4, v0, attr0.x
                  v_interp_p2_f32 v4, v1, attr0.x
                  v_interp_p1_f32 v5, v0, attr0.y
                  v_interp_p2_f32 v5, v1, attr0.y
                  exp mrt0 v4, v5, v4, v5 done vm";
    for (mut machine, is_flipped) in hosts().into_iter().chain(hosts()).zip([false, false, true, true]) {
        let target = start(&mut machine, 8);
        let sprite = SpiInterpControl0(0).with_pnt_sprite_ena(true).with_pnt_sprite_top_1(is_flipped);
        machine.pixel_shader(SpiPsInputEna(0), &[], source).set(SpiPsInputCntl(0).with_pt_sprite_tex(true));
        machine.topology(Topology::Points).set(sprite.with_pnt_sprite_ovrd_x(2).with_pnt_sprite_ovrd_y(3));
        machine.draw_vertices(&[Vertex::at(4.0, 4.0)]).run();
        machine.expect_near(&target, |at| {
            [at.x, if is_flipped { 7 - at.y } else { at.y }].map(|pixel| (pixel as f32 + 0.5) / 8.0)
        });
    }
}

#[test]
fn a_wide_line_grows_along_its_minor_axis() {
    for mut machine in hosts() {
        let target = start(&mut machine, 3);
        machine.topology(Topology::Lines).draw_vertices(&centres(&[(0, 1), (3, 1), (6, 4), (6, 6)]));
        machine.expect_rows(&target, &["111", "111", "111", "", ".....333", ".....333"]);

        let target = start(&mut machine, 4001);
        machine
            .draw_vertices(&[Vertex::at(0.5, -1999.5), Vertex::at(2.5, -1999.5)])
            .expect_rows(&target, &["11"]);
    }
}

#[test]
fn a_stipple_pattern_runs_on_through_a_strip_and_starts_anew_in_a_list() {
    for mut machine in Machine::variants() {
        let stipple = PaScLineStipple(0).with_line_pattern(0b1111_1111_0110_1101);
        let enable = PaScModeCntl0(0).with_line_stipple_enable(true);
        let target = start(&mut machine, 1);
        machine
            .topology(Topology::Lines)
            .set(enable)
            .set(stipple.with_repeat_count(1).with_auto_reset_cntl(1));
        machine.draw_vertices(&centres(&[(0, 0), (7, 0), (7, 0), (7, 5)]));
        machine.expect_rows(&target, &["11..1113", ".......3", "", "", ".......3"]);

        let target = start(&mut machine, 1);
        machine.set(VgtPrimitiveType(LINE_LOOP)).set(enable).set(stipple.with_auto_reset_cntl(2));
        machine.draw_vertices(&centres(&[(0, 0), (4, 0), (4, 2), (0, 2)]));
        machine.expect_rows(&target, &["1.11.", "4...2", "433.3"]);
    }
}

#[test]
fn a_stippled_line_without_a_pixel_shader_writes_depth_only_in_its_pattern() {
    for mut machine in Machine::variants() {
        const ALWAYS: u32 = 7;
        let depth = machine.depth_target(Shape::DEPTH, 0.0);
        machine.set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(ALWAYS));
        machine.topology(Topology::Lines).set(PaSuLineCntl(0).with_width(8));
        machine.set(PaScModeCntl0(0).with_line_stipple_enable(true));
        machine.set(PaScLineStipple(0).with_line_pattern(0b110_1101).with_auto_reset_cntl(1));
        let ends: Vec<_> = centres(&[(0, 1), (7, 1)]).into_iter().map(|end| end.depth(1.0)).collect();
        machine.draw_vertices(&ends).expect_rows(&depth, &["", "1.11.11"]);
    }
}

#[test]
fn a_smooth_line_tells_the_pixel_shader_which_samples_it_covers() {
    let mut machine = Machine::new();
    let target = start(&mut machine, 1);
    let source = "v_cvt_f32_u32 v2, v2\nexp mrt0 v2, v2, v2, v2 done vm";
    // The samples are in the top left, top right, bottom left and bottom right quarters of the pixel.
    machine.pixel_shader(SpiPsInputEna(0).with_sample_coverage_ena(true), &[], source);
    machine.set(PaScAaSampleLocsPixelX0Y0(0x444c_c4cc)).set(PaScAaConfig(0).with_msaa_num_samples(2));
    machine.set(PaScModeCntl0(0).with_msaa_enable(true)).set(DbEqaa(0).with_overrasterization_amount(2));
    machine.topology(Topology::Lines).draw_vertices(&[Vertex::at(3.4, 1.1), Vertex::at(0.6, 1.1)]).run();
    let rows = [[8.0f32, 12.0, 12.0, 4.0], [2.0, 3.0, 3.0, 1.0]];
    machine.expect(&target, |at| if at.x < 4 && at.y < 2 { rows[at.y as usize][at.x as usize] } else { 0.0 });
}

#[test]
fn an_outlined_polygon_shows_no_inner_edge() {
    let around = [(0, 0), (4, 0), (4, 3), (0, 3)];
    let shapes =
        [(Topology::Quads as u32, around), (POLYGON, around), (QUAD_STRIP, [(0, 0), (4, 0), (0, 3), (4, 3)])];
    for (mut machine, is_legacy) in Machine::variants().zip([false, true, false]) {
        machine.set(PaClNggCntl(0).with_index_buf_edge_flag_ena(true));
        for (topology, corners) in shapes {
            for (mode, rows) in
                [(LINES, ["11111", "1...1", "1...1", "11111"]), (POINTS, ["1...1", "", "", "1...1"])]
            {
                let target = start(&mut machine, 1);
                let set =
                    if is_legacy { Machine::legacy_vertices_through } else { Machine::vertices_through };
                set(&mut machine, &centres(&corners), "")
                    .set(VgtPrimitiveType(topology))
                    .set(modes(mode, mode))
                    .draw(4);
                machine.expect_rows(&target, &rows);
            }
        }
    }
}

#[test]
fn a_vertexs_flag_hides_the_edge_or_the_point_that_it_starts() {
    let mut machine = Machine::new();
    let mut corners = centres(&[(0, 0), (4, 0), (4, 3), (0, 3)]);
    corners[1].color[1] = 0.0;
    machine.legacy_vertices_through(
        &corners,
        "v_min_f32 v1, 1.0, v15\nv_cvt_u32_f32 v1, v1\nexp pos1 off, v1, off, off",
    );
    machine
        .topology(Topology::Quads)
        .set(PaClVsOutCntl(0).with_use_vtx_edge_flag(true).with_vs_out_misc_vec_ena(true));
    for (mode, rows) in [(LINES, ["1111", "1", "1", "11111"]), (POINTS, ["1", "", "", "1...1"])] {
        let target = start(&mut machine, 1);
        machine.set(modes(mode, mode)).draw(4);
        machine.expect_rows(&target, &rows);
    }
}

#[test]
fn a_primitive_shader_chooses_the_edges_that_are_outlined() {
    let mut machine = Machine::new();
    let target = start(&mut machine, 1);
    machine.set(PaClNggCntl(0).with_index_buf_edge_flag_ena(true)).set(modes(LINES, LINES));
    machine.vertices_through(
        &centres(&[(0, 0), (4, 0), (0, 3)]),
        "v_and_b32 v0, 0xfff7ffff, v0\nexp prim v0, off, off, off done",
    );
    machine.draw(3);
    machine.expect_rows(&target, &["1111", "1", "1", "1"]);
}

#[test]
fn each_side_has_its_own_mode_and_keeps_its_facing() {
    // 1 for the front, and 3 for the back.
    let source = "v_sub_f32 v2, 2.0, v2\nexp mrt0 v2, v2, v2, v2 done vm";
    let triangles = [
        &[(0.0, 0.0), (4.0, 0.0), (0.0, 2.0)].map(|(x, y)| Vertex::at(x, y))[..],
        &centres(&[(5, 0), (5, 2), (7, 0)]),
    ]
    .concat();
    let mut machine = Machine::new();
    for (mode, rows) in [
        (modes(FILLED, POINTS), ["111..3.3", "1", ".....3"]),
        (modes(LINES, FILLED).with_face(false), ["333..111", "3....11", ".....1"]),
        (modes(FILLED, LINES).with_cull_front(true), [".....333", ".....33", ".....3"]),
    ] {
        let target = start(&mut machine, 1);
        machine.pixel_shader(SpiPsInputEna(0).with_front_face_ena(true), &[], source).set(mode);
        machine.set(PaClNggCntl(0).with_index_buf_edge_flag_ena(true));
        machine.draw_vertices(&triangles).expect_rows(&target, &rows);
    }
}

#[test]
fn each_side_has_its_own_depth_bias() {
    let mut machine = Machine::new();
    let depth = machine.depth_target(Shape::DEPTH, 1.0);
    let mut back = rectangle(4..8, 0..8);
    back.reverse();
    // Depth rises by 1/32 with each row.
    let sloped = |vertex: &Vertex| vertex.depth(0.375 + vertex.position[1] / 8.0);
    let vertices: Vec<_> = rectangle(0..4, 0..8).iter().chain(&back).map(sloped).collect();
    let control = PaSuScModeCntl(0).with_face(true).with_poly_offset_front_enable(true);
    machine
        .set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(7))
        .set(control.with_poly_offset_back_enable(true))
        .set(PaSuPolyOffsetDbFmtCntl(-8i8 as u8 as u32))
        .set(PaSuPolyOffsetFrontScale(0).with_value(32.0))
        .set(PaSuPolyOffsetBackOffset(0).with_value(-32.0));
    machine.draw_vertices(&vertices).run();
    machine.expect_near(&depth, |at| {
        [0.25 + (at.y as f32 + 0.5) / 32.0 + if at.x < 4 { 0.0625 } else { -0.125 }]
    });
}
