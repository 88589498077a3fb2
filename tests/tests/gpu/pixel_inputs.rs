//! What the hardware gives a pixel shader.

use puck_command_processor::IndexType;
use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, Vertex, rectangle};

pub const ANCILLARY: SpiPsInputEna = SpiPsInputEna(1 << 13);
pub const FOUR_SAMPLES: Shape = Shape { samples: 4, ..Shape::COLOR };

/// Exports one more than the sample's number.
pub const SAMPLE_ID: &str = "
    v_bfe_u32 v2, v2, 8, 4
    v_cvt_f32_u32 v2, v2
    v_add_f32 v2, 1.0, v2
    exp mrt0 v2, v2, v2, v2 done vm";

/// Exports one more than the layer's number.
pub const LAYER: &str = "
    v_bfe_u32 v2, v2, 16, 11
    v_cvt_f32_u32 v2, v2
    v_add_f32 v2, 1.0, v2
    exp mrt0 v2, v2, v2, v2 done vm";

pub fn shade_four_samples(machine: &mut Machine) {
    let samples = DbEqaa(0).with_max_anchor_samples(2).with_mask_export_num_samples(2);
    machine.set(samples.with_ps_iter_samples(2)).set(PaScModeCntl1(0).with_ps_iter_sample(true));
}

/// Covers each of `layers` layers with an instance of its own.
pub fn cover_layers(machine: &mut Machine, layers: u32) {
    let vertices = rectangle(0..SIZE, 0..SIZE);
    let descriptor = machine.buffer(&vertices).records(32, puck_tests::TexelFormat::RGBA32_FLOAT);
    machine
        .vertex_shader(
            &descriptor,
            "buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
             s_waitcnt vmcnt(0)
             exp pos0 v10, v11, v12, v13
             exp pos1 off, off, v8, off done",
        )
        .set(SpiShaderPosFormat(0).with_pos0_export_format(4).with_pos1_export_format(4))
        .set(PaClVsOutCntl(0).with_use_vtx_render_target_indx(true).with_vs_out_misc_vec_ena(true))
        .instances(layers)
        .draw(6);
}

#[test]
fn position_is_the_pixel_centre_with_depth_and_w() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        let xy = SpiPsInputEna(0).with_pos_x_float_ena(true).with_pos_y_float_ena(true);
        let position = xy.with_pos_z_float_ena(true).with_pos_w_float_ena(true);
        machine.pixel_shader(position, &[], "exp mrt0 v2, v3, v4, v5 done vm");
        // The hardware gives W itself, where Vulkan gives its reciprocal.
        let far = |vertex: Vertex| Vertex { position: vertex.position.map(|value| value * 4.0), ..vertex };
        machine.draw_vertices(&rectangle(0..SIZE, 0..SIZE).map(far)).run();
        machine.expect_near(&target, |at| [at.x as f32 + 0.5, at.y as f32 + 0.5, 0.5, 4.0]);
    }
}

#[test]
fn fixed_point_position_packs_x_and_y() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape { format: puck_tests::TexelFormat::R32_UINT, ..Shape::COLOR });
    machine.pixel_shader(
        SpiPsInputEna(0).with_pos_fixed_pt_ena(true),
        &[],
        "exp mrt0 v2, v2, v2, v2 done vm",
    );
    machine.cover().run();
    machine.expect(&target, |at| at.y << 16 | at.x);
}

#[test]
fn facing_follows_the_winding_and_the_face_bit() {
    for clockwise_is_front in [false, true] {
        let mut machine = Machine::new();
        let target = machine.color_target(Shape::COLOR);
        machine.set(PaSuScModeCntl(0).with_face(clockwise_is_front));
        machine.pixel_shader(
            SpiPsInputEna(0).with_front_face_ena(true),
            &[],
            "v_cmp_lt_f32 VCC, 0, v2
             v_cndmask_b32 v2, 2.0, 1.0, VCC
             exp mrt0 v2, v2, v2, v2 done vm",
        );
        let mut anticlockwise = rectangle(4..8, 0..SIZE);
        anticlockwise.reverse();
        machine.draw_vertices(&[rectangle(0..4, 0..SIZE), anticlockwise].concat()).run();
        machine.expect(&target, |at| if (at.x < 4) == clockwise_is_front { 1.0f32 } else { 2.0 });
    }
}

#[test]
fn helper_pixels_start_outside_exec() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        // Exports one more than the number of helpers in the quad.
        machine.pixel_shader(
            SpiPsInputEna(0),
            &[],
            "s_mov_MASK VCC, EXEC
             s_wqm_MASK EXEC, EXEC
             v_cndmask_b32 v2, 1.0, 0, VCC
             v_add_f32_dpp v3, v2, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf
             v_add_f32_dpp v2, v3, v3 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf
             s_mov_MASK EXEC, VCC
             v_add_f32 v2, 1.0, v2
             exp mrt0 v2, v2, v2, v2 done vm",
        );
        machine.draw_vertices(&[Vertex::at(0.0, 0.0), Vertex::at(5.25, 0.0), Vertex::at(0.0, 5.25)]).run();
        assert_eq!(
            machine.picture(&target),
            "11114... 1111.... 114..... 11...... 4....... ........ ........ ........"
        );
    }
}

#[test]
fn attributes_are_interpolated_with_perspective() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        machine.pixel_shader(
            SpiPsInputEna(0),
            &[],
            "v_interp_p1_f32 v2, v0, attr0.y
             v_interp_p2_f32 v2, v1, attr0.y
             exp mrt0 v2, v2, v2, v2 done vm",
        );
        // The value is 0 on the left, and 1 on the right, where W is 3.
        let vertices = rectangle(0..SIZE, 0..SIZE).map(|vertex| match vertex.position[0] > 0.0 {
            true => Vertex { position: vertex.position.map(|value| value * 3.0), ..vertex },
            false => vertex.value(0.0),
        });
        machine.draw_vertices(&vertices).run();
        machine.expect_near(&target, |at| {
            let across = (at.x as f32 + 0.5) / SIZE as f32;
            [across / 3.0 / (1.0 - across + across / 3.0)]
        });
    }
}

#[test]
fn an_attribute_that_nobody_exports_has_its_default() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    machine.flat_pixel_shader();
    for default in 0..4 {
        machine.set(SpiPsInputCntl(0).with_offset(0x20).with_default_val(default));
        machine.draw_vertices(&rectangle(2 * default..2 * default + 2, 0..SIZE));
    }
    machine.run();
    let defaults = [[0.0f32; 4], [0.0, 0.0, 0.0, 1.0], [1.0, 1.0, 1.0, 0.0], [1.0; 4]];
    machine.expect(&target, |at| defaults[at.x as usize / 2]);
}

#[test]
fn the_ancillary_register_holds_the_sample_id() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(FOUR_SAMPLES);
        shade_four_samples(&mut machine);
        machine.pixel_shader(ANCILLARY, &[], SAMPLE_ID).cover().run();
        machine.expect(&target, |at| at.sample as f32 + 1.0);
    }
}

#[test]
fn the_ancillary_register_holds_the_layer() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape { layers: 3, ..Shape::COLOR });
        machine.pixel_shader(ANCILLARY, &[], LAYER);
        cover_layers(&mut machine, 3);
        machine.run();
        machine.expect(&target, |at| at.layer as f32 + 1.0);
    }
}

#[test]
fn coverage_has_a_bit_for_each_covered_sample() {
    let mut machine = Machine::new();
    let target = machine.color_target(FOUR_SAMPLES);
    machine.pixel_shader(
        SpiPsInputEna(0).with_sample_coverage_ena(true),
        &[],
        "v_cvt_f32_u32 v2, v2
         exp mrt0 v2, v2, v2, v2 done vm",
    );
    machine.draw_vertices(&[Vertex::at(3.5, 0.0), Vertex::at(3.5, 8.0), Vertex::at(0.0, 4.0)]).run();
    // The upright edge halves column 3, in which samples 0 and 2 lie left of the centre.
    for (at, mask) in machine.texels::<f32>(&target).into_iter().filter(|(at, _)| at.y == 4 && at.x > 0) {
        let expected = match (at.x, at.sample) {
            (1 | 2, _) => 15.0,
            (3, 0 | 2) => 5.0,
            _ => 0.0,
        };
        assert_eq!(mask, expected, "at {at:?}");
    }
}

/// A triangle around the target, in which the second vertex's weight is x / 16 and the third's y / 16.
fn around() -> [Vertex; 3] {
    [Vertex::at(0.0, 0.0).value(1.0), Vertex::at(16.0, 0.0).value(3.0), Vertex::at(0.0, 16.0).value(7.0)]
}

#[test]
fn barycentrics_and_slopes_can_be_read_on_any_host() {
    for mut machine in Machine::variants().chain([Machine::without(&[Feature::FragmentShaderBarycentric])]) {
        let target = machine.color_target(Shape::COLOR);
        machine.pixel_shader(
            SpiPsInputEna(0),
            &[],
            "v_interp_mov_f32 v2, p10, attr0.x
             v_interp_mov_f32 v3, p20, attr0.x
             exp mrt0 v0, v1, v2, v3 done vm",
        );
        let [first, second, third] = around();
        let indices = machine.buffer(&[2u16, 0, 1]);
        machine.vertices(&[second, third, first]).draw_indexed(indices.address, IndexType::U16, 3);
        machine.run();
        machine.expect_near(&target, |at| [(at.x as f32 + 0.5) / 16.0, (at.y as f32 + 0.5) / 16.0, 2.0, 6.0]);
    }
}

#[test]
fn each_sample_has_barycentrics_of_its_own() {
    let mut machine = Machine::new();
    let target = machine.color_target(FOUR_SAMPLES);
    shade_four_samples(&mut machine);
    // The sample's pair comes first, and moves the centre's to v2 and v3.
    machine.pixel_shader(
        SpiPsInputEna(0).with_persp_sample_ena(true),
        &[],
        "exp mrt0 v0, v1, v0, v1 done vm",
    );
    machine.draw_vertices(&around()).run();
    machine.expect_near(&target, |at| {
        let [x, y] = [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]][at.sample as usize];
        [(at.x as f32 + x) / 16.0, (at.y as f32 + y) / 16.0]
    });
}

#[test]
fn the_pull_model_divides_by_w() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    machine.pixel_shader(
        SpiPsInputEna(0).with_persp_pull_model_ena(true),
        &[],
        "exp mrt0 v2, v3, v4, v4 done vm",
    );
    let far = |vertex: Vertex| Vertex { position: vertex.position.map(|value| value * 4.0), ..vertex };
    machine.draw_vertices(&around().map(far)).run();
    machine.expect_near(&target, |at| [(at.x as f32 + 0.5) / 64.0, (at.y as f32 + 0.5) / 64.0, 0.25]);
}

#[test]
fn no_wave_runs_with_helpers_alone() {
    let mut machine = Machine::new();
    machine.color_target(Shape::COLOR);
    let counter = machine.buffer(&[0u32]);
    // Like LLVM, this takes EXEC not to be zero. If it were, the first loop would use up the turns that
    // lavapipe gives to all loops together.
    machine.pixel_shader(
        SpiPsInputEna(0),
        &counter.raw(),
        "    s_mov_b32 s8, 0
             v_mov_b32 v2, 1
         first:
             buffer_atomic_add v2, off, s[0:3], 0
             s_cbranch_execz first
         second:
             buffer_atomic_add v2, off, s[0:3], 0
             s_add_u32 s8, s8, 1
             s_cmp_lt_u32 s8, 9
             s_cbranch_scc1 second",
    );
    machine.draw_vertices(&[Vertex::at(0.0, 0.0), Vertex::at(1.25, 0.0), Vertex::at(0.0, 1.25)]).run();
    assert_eq!(machine.read::<u32>(counter), [10]);
}

#[test]
fn each_half_of_a_channel_is_interpolated_by_itself() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    machine.pixel_shader(
        SpiPsInputEna(0),
        &[],
        "v_interp_p1ll_f16 v2, v0, attr0.x high
         v_interp_p2_f16 v2, v1, attr0.x, v2 high
         v_interp_mov_f32 v3, p0, attr0.x
         v_interp_p1lv_f16 v3, v0, attr0.x, v3
         v_interp_p2_f16 v3, v1, attr0.x, v3
         v_cvt_f32_f16 v2, v2
         v_cvt_f32_f16 v3, v3
         exp mrt0 v2, v3, v2, v3 done vm",
    );
    let in_pixels = |at: f32| u32::from(half::f16::from_f32((at + 1.0) * SIZE as f32 / 2.0).to_bits());
    let packed = |vertex: Vertex| {
        vertex.value(f32::from_bits(in_pixels(vertex.position[0]) << 16 | in_pixels(vertex.position[1])))
    };
    machine.draw_vertices(&rectangle(0..SIZE, 0..SIZE).map(packed)).run();
    machine.expect_near(&target, |at| [at.x, at.y, at.x, at.y].map(|it| it as f32 + 0.5));
}

/// A triangle with corners at (1, 1), (7.25, 1) and (1, 7.25), at which W is 1, 2 and 4.
fn slanted() -> [Vertex; 3] {
    [(1.0, 1.0, 1.0, 1.0), (7.25, 1.0, 2.0, 3.0), (1.0, 7.25, 4.0, 7.0)].map(|(x, y, w, value)| {
        let vertex = Vertex::at(x, y).color([value, 1.0, 0.0, 0.0]);
        Vertex { position: vertex.position.map(|value| value * w), ..vertex }
    })
}

/// The weights of its second and third vertex at a place.
fn weights(x: f32, y: f32, perspective: bool) -> [f32; 2] {
    let [i, j] = [x, y].map(|at| (at - 1.0) / 6.25);
    let sum = 1.0 - i - j + i / 2.0 + j / 4.0;
    if perspective { [i / 2.0 / sum, j / 4.0 / sum] } else { [i, j] }
}

#[test]
fn every_barycentric_pair_interpolates_in_its_own_way() {
    const SAMPLES: [[f32; 2]; 4] = [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]];
    let none = SpiPsInputEna(0);
    // Each with its first register, whether it has perspective, and where it is taken if not at the centre.
    let pairs = [
        (none.with_persp_sample_ena(true), 0, true, Some(true)),
        (none, 0, true, None),
        (none.with_persp_centroid_ena(true), 2, true, Some(false)),
        (none.with_linear_sample_ena(true), 2, false, Some(true)),
        (none.with_linear_center_ena(true), 2, false, None),
        (none.with_linear_centroid_ena(true), 2, false, Some(false)),
    ];
    let mut machine = Machine::new();
    for (inputs, i, perspective, at_sample) in pairs {
        let target = machine.color_target(FOUR_SAMPLES);
        machine.set(PaScModeCntl1(0));
        if at_sample == Some(true) {
            shade_four_samples(&mut machine);
        }
        let j = i + 1;
        let source = format!(
            "v_interp_p1_f32 v4, v{i}, attr0.x
             v_interp_p2_f32 v4, v{j}, attr0.x
             v_interp_p1_f32 v5, v{i}, attr0.y
             v_interp_p2_f32 v5, v{j}, attr0.y
             exp mrt0 v{i}, v{j}, v4, v5 done vm"
        );
        machine.pixel_shader(inputs, &[], &source).draw_vertices(&slanted()).run();
        for (at, found) in machine.texels::<[f32; 4]>(&target).into_iter().filter(|it| it.1[2] != 0.0) {
            // Away from the centre, lavapipe 22.3 multiplies by the centre's W. The constant 1 shows by how much.
            let [i, j, value, _] = found.map(|it| if at_sample.is_some() { it / found[3] } else { it });
            assert!((1.0 + 2.0 * i + 6.0 * j - value).abs() < 1e-3, "{inputs:?} at {at:?}: {found:?}");
            let is_taken_at = |[x, y]: [f32; 2]| {
                let expected = weights(at.x as f32 + x, at.y as f32 + y, perspective);
                (i - expected[0]).abs() < 1e-3 && (j - expected[1]).abs() < 1e-3
            };
            let is_right = match at_sample {
                None => is_taken_at([0.5; 2]),
                Some(true) => is_taken_at(SAMPLES[at.sample as usize]),
                // Vulkan lets a centroid be anywhere within both the pixel and the triangle.
                Some(false) => {
                    i + j <= 1.0001
                        && (at.x + at.y >= 7 || SAMPLES.into_iter().chain([[0.5; 2]]).any(is_taken_at))
                }
            };
            assert!(is_right, "{inputs:?} at {at:?}: {found:?}");
        }
        assert_ne!(machine.texels::<f32>(&target)[4 * (3 * SIZE as usize + 3)].1, 0.0);
    }
}

#[test]
fn a_passed_through_attribute_gives_each_vertex_its_own_bits() {
    let bits = [0x7fc0_1234, 0x0000_0007, 0xc123_4567];
    let [first, second, third] = around();
    let vertices = [(first, 0), (second, 1), (third, 2)].map(|(it, at)| it.value(f32::from_bits(bits[at])));
    for mut machine in Machine::variants().chain([Machine::without(&[Feature::FragmentShaderBarycentric])]) {
        let target = machine.color_target(Shape::COLOR);
        let source = "v_interp_mov_f32 v2, p0, attr0.x
                      v_interp_mov_f32 v3, p10, attr0.x
                      v_interp_mov_f32 v4, p20, attr0.x
                      exp mrt0 v2, v3, v4, v4 done vm";
        machine.pixel_shader(SpiPsInputEna(0), &[], source);
        machine.set(SpiPsInputCntl(0).with_offset(0x20).with_flat_shade(true));
        machine.draw_vertices(&vertices).run();
        machine.expect(&target, |_| bits);
    }
}
