//! From vertices to covered pixels.

use puck_command_processor::IndexType;
use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, Topology, Vertex, rectangle};

/// Exports the interpolated red and green.
const SMOOTH: &str = "
    v_interp_p1_f32 v2, v0, attr0.x
    v_interp_p2_f32 v2, v1, attr0.x
    v_interp_p1_f32 v3, v0, attr0.y
    v_interp_p2_f32 v3, v1, attr0.y
    exp mrt0 v2, v3, v2, v3 done vm";

/// The corners of the pixels from (2, 1) up to (6, 3), clockwise from the top left.
fn corners() -> [Vertex; 4] {
    [(2.0, 1.0), (6.0, 1.0), (6.0, 3.0), (2.0, 3.0)].map(|(x, y)| Vertex::at(x, y).color([x, y, 0.0, 0.0]))
}

const CORNERS_FILLED: &str = "........ ..1111.. ..1111.. ........ ........ ........ ........ ........";

#[test]
fn three_corners_make_a_rectangle_without_geometry_shaders() {
    let [top_left, top_right, _, bottom_left] = corners();
    let machines = Machine::variants().chain([Machine::without(&[Feature::GeometryShader])]);
    for mut machine in machines {
        for vertices in [[top_left, top_right, bottom_left], [top_left, bottom_left, top_right]] {
            let target = machine.color_target(Shape::COLOR);
            machine.pixel_shader(SpiPsInputEna(0), &[], SMOOTH).topology(Topology::Rectangles);
            machine.draw_vertices(&vertices).run();
            machine.expect_near(&target, |at| match (at.x, at.y) {
                (2..6, 1..3) => [at.x as f32 + 0.5, at.y as f32 + 0.5],
                _ => [0.0; 2],
            });
        }
    }
}

#[test]
fn strips_fans_and_quads_fill_the_same_rectangle() {
    for mut machine in Machine::variants() {
        for (topology, order) in [
            (Topology::TriangleStrip, [0, 1, 3, 2]),
            (Topology::TriangleFan, [0, 1, 2, 3]),
            (Topology::Quads, [0, 1, 2, 3]),
        ] {
            let target = machine.color_target(Shape::COLOR);
            // Every triangle must keep the clockwise winding of the first.
            machine.flat_pixel_shader().topology(topology).set(PaSuScModeCntl(0).with_cull_front(true));
            machine.draw_vertices(&order.map(|corner| corners()[corner].value(1.0))).run();
            assert_eq!(machine.picture(&target), CORNERS_FILLED, "{topology:?}");
        }
    }
}

#[test]
fn indices_of_each_width_are_added_to_the_index_offset() {
    let indices = [0u8, 1, 2, 0, 2, 3];
    for mut machine in Machine::variants() {
        let vertices = [&[Vertex::at(0.0, 8.0); 5][..], &corners().map(|corner| corner.value(1.0))].concat();
        machine.flat_pixel_shader().vertices(&vertices).set(GeIndxOffset(5));
        for (kind, buffer) in [
            (IndexType::U8, machine.buffer(&indices)),
            (IndexType::U16, machine.buffer(&indices.map(u16::from))),
            (IndexType::U32, machine.buffer(&indices.map(u32::from))),
        ] {
            let target = machine.color_target(Shape::COLOR);
            machine.draw_indexed(buffer.address, kind, 6);
            machine.run();
            assert_eq!(machine.picture(&target), CORNERS_FILLED, "{kind:?}");
        }
    }
}

#[test]
fn any_index_can_restart_a_strip() {
    for mut machine in Machine::variants() {
        let strip =
            |y: f32| [(0.0, y), (8.0, y), (0.0, y + 1.0), (8.0, y + 1.0)].map(|(x, y)| Vertex::at(x, y));
        machine
            .flat_pixel_shader()
            .vertices(&[strip(1.0), strip(5.0)].concat())
            .topology(Topology::TriangleStrip);
        for restart in [0xffff, 9] {
            let target = machine.color_target(Shape::COLOR);
            let indices = machine.buffer(&[0u16, 1, 2, 3, restart, 4, 5, 6, 7]);
            machine
                .set(GeMultiPrimIbResetEn(0).with_reset_en(true))
                .set(VgtMultiPrimIbResetIndx(restart.into()))
                .draw_indexed(indices.address, IndexType::U16, 9);
            machine.run();
            machine.expect(&target, |at| if matches!(at.y, 1 | 5) { 1.0f32 } else { 0.0 });
        }
    }
}

#[test]
fn each_instance_has_its_id() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        // Instance n moves 2n pixels to the right, and has the value n + 1.
        let source = "v_cvt_f32_u32 v1, v8
                      v_fma_f32 v10, 0.5, v1, v10
                      v_add_f32 v14, 1.0, v1";
        machine.flat_pixel_shader().vertices_through(&rectangle(0..1, 0..SIZE), source).instances(3).draw(6);
        machine.run();
        assert_eq!(machine.picture(&target), ["1.2.3..."; 8].join(" "));
    }
}

#[test]
fn flat_attributes_come_from_the_provoking_vertex() {
    for mut machine in Machine::variants() {
        for (last, expected) in [(false, 1.0f32), (true, 3.0)] {
            let target = machine.color_target(Shape::COLOR);
            machine.flat_pixel_shader().set(PaSuScModeCntl(0).with_provoking_vtx_last(last));
            let vertices = [(0.0, 0.0, 1.0), (16.0, 0.0, 2.0), (0.0, 16.0, 3.0)];
            machine.draw_vertices(&vertices.map(|(x, y, value)| Vertex::at(x, y).value(value))).run();
            machine.expect(&target, |_| expected);
        }
    }
}

#[test]
fn culling_follows_the_face_bit() {
    let mut machine = Machine::new();
    let mut anticlockwise = rectangle(4..8, 0..SIZE);
    anticlockwise.reverse();
    machine.flat_pixel_shader().vertices(&[rectangle(0..4, 0..SIZE), anticlockwise].concat());
    let culling = |front, back| PaSuScModeCntl(0).with_cull_front(front).with_cull_back(back);
    for (mode, row) in [
        (culling(false, false), "11111111"),
        (culling(true, false), "1111...."),
        (culling(false, true), "....1111"),
        (culling(false, true).with_face(true), "1111...."),
        (culling(true, true), "........"),
    ] {
        let target = machine.color_target(Shape::COLOR);
        machine.set(mode).draw(12);
        machine.run();
        assert_eq!(machine.picture(&target), [row; 8].join(" "), "{mode:?}");
    }
}

#[test]
fn all_four_scissors_apply() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    machine
        .set(PaScScreenScissorTl(0).with_tl_x(1))
        .set(PaScWindowScissorTl(0).with_tl_y(2))
        .set(PaScGenericScissorBr(0).with_br_x(5).with_br_y(SIZE))
        .set(PaScVportScissorBr(0).with_br_x(SIZE).with_br_y(4))
        .set(PaScModeCntl0(0).with_vport_scissor_enable(true));
    machine.flat_pixel_shader().cover().run();
    assert_eq!(
        machine.picture(&target),
        "........ ........ .1111... .1111... ........ ........ ........ ........"
    );
}

#[test]
fn a_negative_viewport_scale_mirrors() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    machine.set(PaClVportXscale(0).with_value(-4.0)).set(PaClVportYscale(0).with_value(-4.0));
    machine.flat_pixel_shader().draw_vertices(&rectangle(0..3, 0..1)).run();
    assert_eq!(
        machine.picture(&target),
        "........ ........ ........ ........ ........ ........ ........ .....111"
    );
}
