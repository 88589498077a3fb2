//! NGG programs that are not pass-through, and draws that the GPU sets up.

use puck_command_processor::{IndexType, Opcode};
use puck_hardware::registers::*;
use puck_tests::{Machine, Shape, Topology, Vertex, rectangle};

/// Makes the program that is set run as a whole workgroup, whatever the fast paths could prove of it.
const USE_LDS: &str = "
    v_lshlrev_b32 v20, 2, v9
    ds_write_b32 v20, v14
    s_waitcnt lgkmcnt(0)
    ds_read_b32 v14, v20
    s_waitcnt lgkmcnt(0)
";

/// Sets a program that goes through LDS, in workgroups of one wave with this many triangles.
fn workgroup_program(machine: &mut Machine, vertices: &[Vertex], triangles: u32, source: &str) {
    let group =
        VgtGsOnchipCntl(0).with_es_verts_per_subgrp(3 * triangles).with_gs_prims_per_subgrp(triangles);
    let resources = SpiShaderPgmRsrc2Gs(0).with_user_sgpr(4).with_es_vgpr_comp_cnt(3).with_lds_size(1);
    machine
        .flat_pixel_shader()
        .vertices_through(vertices, &format!("{source}{USE_LDS}"))
        .set(group)
        .set(resources);
}

#[test]
fn a_workgroup_program_takes_restarted_strips() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        let strip = |x: f32, value| {
            [(x, 0.0), (x + 2.0, 0.0), (x, 1.0), (x + 2.0, 1.0)].map(|(x, y)| Vertex::at(x, y).value(value))
        };
        workgroup_program(&mut machine, &[strip(0.0, 1.0), strip(5.0, 2.0)].concat(), 3, "");
        let indices = machine.buffer(&[0u16, 1, 2, 3, 0xffff, 4, 5, 6, 7]);
        machine
            .topology(Topology::TriangleStrip)
            .set(GeMultiPrimIbResetEn(1))
            .set(VgtMultiPrimIbResetIndx(u32::MAX));
        machine.draw_indexed(indices.address, IndexType::U16, 9);
        machine.run();
        assert!(machine.picture(&target).starts_with("11...22. ........"));
    }
}

#[test]
fn the_last_instance_wins_across_batches() {
    const INSTANCES: u32 = 40_000;
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    workgroup_program(&mut machine, &rectangle(0..1, 0..1), 1, "v_cvt_f32_u32 v14, v8");
    machine.instances(INSTANCES).draw(6);
    machine.run();
    assert_eq!(machine.read::<f32>(target.memory)[0], (INSTANCES - 1) as f32);
}

#[test]
fn a_compute_shader_writes_the_arguments_of_a_draw() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    let arguments = machine.buffer(&[0u32, 1, 0, 0]);
    let write_count = "
        v_mov_b32 v1, 6
        buffer_store_dword v1, off, s[0:3], 0";
    machine.compute_shader([1; 3], &arguments.raw(), write_count).dispatch([1; 3]).barrier();
    machine.flat_pixel_shader().vertices(&[rectangle(1..3, 0..1), rectangle(5..6, 0..1)].concat());
    let [low, high] = arguments.pointer();
    machine.packet(Opcode::SetBase, &[1, low, high]).packet(Opcode::DrawIndirect, &[0, 0x280, 0x280, 2]);
    machine.run();
    assert!(machine.picture(&target).starts_with(".11..... ........"));
}

#[test]
fn an_outline_is_refused_only_if_the_program_may_hide_an_edge() {
    const LINES: u32 = 1;
    let mut machine = Machine::new();
    machine.color_target(Shape::COLOR);
    let outlined = PaSuScModeCntl(0).with_poly_mode(1).with_polymode_front_ptype(LINES);
    machine.flat_pixel_shader().set(outlined.with_polymode_back_ptype(LINES));
    machine.set(PaClNggCntl(0).with_index_buf_edge_flag_ena(true));
    assert_eq!(machine.cover().run().draws, 1);

    let hide_first_edge = "
        v_and_b32 v0, 0xfffffdff, v0
        exp prim v0, off, off, off done";
    machine.vertices_through(&rectangle(0..4, 0..4), hide_first_edge).draw(6);
    assert!(machine.run_unchecked().skipped[0].reason.starts_with("hiding edges by their flags"));
}
