//! The instructions that the interpreter has no model of: ray intersections and clocks.

use puck_tests::Machine;

const MISSED: u32 = u32::MAX;

/// What a ray along +z from (0.25, 0.5, -1), of length 10, makes of each pointer into `nodes`.
/// The instruction's other form, with a pointer of 64 bits and directions as halves, must agree.
fn intersect(nodes: &[u32], flags: [u32; 2], pointers: &[u32]) -> Vec<[u32; 4]> {
    let wide = "v_mov_b32 v16, v4
                v_mov_b32 v17, 0
                v_cvt_pkrtz_f16_f32 v9, v9, v10
                v_cvt_pkrtz_f16_f32 v10, v11, v12
                v_cvt_pkrtz_f16_f32 v11, v13, v14
                image_bvh64_intersect_ray v[4:7], [v16, v17, v5, v6, v7, v8, v9, v10, v11], s[0:3] a16";
    let [plain, wide] = ["image_bvh_intersect_ray v[4:7], v[4:14], s[0:3]", wide]
        .map(|instruction| intersect_with(instruction, nodes, flags, pointers));
    assert_eq!(plain, wide);
    plain
}

fn intersect_with(instruction: &str, nodes: &[u32], flags: [u32; 2], pointers: &[u32]) -> Vec<[u32; 4]> {
    let mut machine = Machine::new();
    let base = machine.buffer(nodes).address.get() >> 8;
    let descriptor =
        [base as u32, (base >> 32) as u32 | flags[0], nodes.len() as u32 / 16 - 1, 8 << 28 | flags[1]];
    let results = machine.buffer(&pointers.iter().map(|&pointer| [pointer; 4]).collect::<Vec<_>>());
    let ray = [10.0, 0.25, 0.5, -1.0, 0.0, 0.0, 1.0, f32::INFINITY, f32::INFINITY, 1.0];
    let moves: String =
        (5..).zip(ray).map(|(at, value)| format!("v_mov_b32 v{at}, {}\n", value.to_bits())).collect();
    let source = format!(
        "{moves}v_lshlrev_b32 v1, 4, v0
         buffer_load_dword v4, v1, s[4:7], 0 offen
         {instruction}
         buffer_store_dwordx4 v[4:7], v1, s[4:7], 0 offen"
    );
    machine.compute_shader([pointers.len() as u32, 1, 1], &[descriptor, results.raw()].concat(), &source);
    machine.dispatch([1, 1, 1]).run();
    machine.read(results)
}

#[test]
fn a_ray_meets_the_boxes_in_its_way() {
    let [far, aside, near, beyond]: [[f32; 6]; 4] = [
        [0., 0., 5., 1., 1., 6.],
        [2., 0., 0., 3., 1., 1.],
        [0., 0., -2., 1., 1., 0.],
        [0., 0., 20., 1., 1., 21.],
    ];
    let bounds: [f32; 24] = bytemuck::cast([far, aside, near, beyond]);
    let (children, halves) = ([10, 11, 12, 13], bounds.map(|bound| half::f16::from_f32(bound).to_bits()));
    let nodes = [
        &children[..],
        &bounds.map(f32::to_bits),
        &[0; 4],
        &children,
        &bytemuck::cast::<_, [u32; 12]>(halves),
    ]
    .concat();
    // Full boxes, half boxes, a node of the guest's own, and one past the end.
    let pointers = [5, 2 << 3 | 4, 6, 3 << 3 | 4];
    let (in_place, sorted) = ([10, MISSED, 12, MISSED], [12, 10, MISSED, MISSED]);
    assert_eq!(intersect(&nodes, [0, 0], &pointers), [in_place, in_place, [MISSED; 4], [MISSED; 4]]);
    assert_eq!(intersect(&nodes, [1 << 31, 0], &pointers[..2]), [sorted; 2]);
}

#[test]
fn a_ray_meets_a_triangle_at_a_distance_and_a_place() {
    // The first triangle of the node lies across the ray, and the second beside it.
    let vertices: [f32; 15] = [0., 0., 2., 1., 0., 2., 0., 2., 2., 1., 2., 2., 0., 0., 0.];
    let id = 0x0909;
    let node = [&vertices.map(f32::to_bits)[..], &[id]].concat();
    let results = intersect(&node, [0, 1 << 24], &[0, 1]);
    let [hit, miss] = [0, 1].map(|at| results[at].map(f32::from_bits));
    assert_eq!([0, 2, 3].map(|at| hit[at] / hit[1]), [3.0, 0.25, 0.25]);
    assert!(hit[1] < 0.0, "the ray goes the way that the triangle's normal does");
    assert_eq!(miss[0] / miss[1], f32::INFINITY);
    let results = intersect(&node, [0, 0], &[0, 1]);
    assert_eq!([&results[0][2..], &results[1][2..]], [[id, 1], [id, 0]]);
}

#[test]
fn a_clock_gives_a_wave_one_reading_and_moves_on() {
    let mut machine = Machine::new();
    let readings = [(); 2].map(|()| {
        let result = machine.buffer(&[0u64; 64]);
        let source = "s_memrealtime s[8:9]
                      v_mov_b32 v2, s8
                      v_mov_b32 v3, s9
                      v_lshlrev_b32 v1, 3, v0
                      buffer_store_dwordx2 v[2:3], v1, s[0:3], 0 offen";
        machine.compute_shader([64, 1, 1], &result.raw(), source);
        machine.dispatch([1, 1, 1]).run();
        machine.read::<u64>(result)
    });
    assert!(readings.iter().all(|wave| wave.iter().all(|&time| time == wave[0])));
    assert!(readings[0][0] < readings[1][0]);
}
