//! Many small draws of workgroup programs, whose compute work runs ahead of one render pass.

use puck_hardware::registers::*;
use puck_tests::{Machine, Shape, TexelFormat, Vertex, rectangle};

use crate::primitive_shaders::USE_LDS;

/// A draw has this many instances, of a workgroup each.
const INSTANCES: u32 = 70;

fn cell(column: u32, row: u32, value: u32) -> [Vertex; 6] {
    rectangle(column..column + 1, row..row + 1).map(|vertex| vertex.value(value as f32))
}

fn workgroups(machine: &mut Machine) {
    machine.flat_pixel_shader().vertices_through(&cell(0, 0, 0), USE_LDS);
    machine.set(VgtGsOnchipCntl(0).with_es_verts_per_subgrp(6).with_gs_prims_per_subgrp(2));
    machine.set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(4).with_es_vgpr_comp_cnt(3).with_lds_size(1));
    machine.instances(INSTANCES);
}

#[test]
fn each_draw_keeps_its_own_exports_and_its_place() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    workgroups(&mut machine);
    // The second round draws over half of the first.
    for (at, value) in (0..16).map(|at| (at, 1 + at % 8)).chain((4..12).map(|at| (at, 9))) {
        let vertices = machine.buffer(&cell(at % 8, at / 8, value));
        let descriptor = vertices.records(size_of::<Vertex>() as u32, TexelFormat::RGBA32_FLOAT);
        machine.user_data(UserData::Gs, &descriptor).draw(6);
    }
    assert_eq!(machine.run().waits, 0);
    assert!(machine.picture(&target).starts_with("12349999 99995678 ........"));
}

#[test]
fn a_draw_sees_what_was_written_before_it_and_not_after() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    workgroups(&mut machine);
    let vertices = machine.buffer(&cell(0, 0, 0));
    machine.user_data(UserData::Gs, &vertices.records(size_of::<Vertex>() as u32, TexelFormat::RGBA32_FLOAT));
    for column in 0..4 {
        let next = machine.buffer(&cell(column, 0, 1 + column));
        machine.barrier().copy(vertices.address, next.address, next.size).barrier().draw(6).draw(6);
    }
    machine.run();
    assert!(machine.picture(&target).starts_with("1234.... ........"));
}
