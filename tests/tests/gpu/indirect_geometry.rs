//! Workgroups, mesh dispatches and streamout whose arguments are written by shaders.

use puck_command_processor::{IndexType, Opcode};
use puck_features::Feature;
use puck_gpu::{Config, Guest};
use puck_hardware::registers::*;
use puck_tests::{Buffer, Image, Machine, Shape, Topology, config};

use crate::gpu_driven::{by_shader, columns_through, index_buffer, multi_draw};
use crate::primitive_shaders::USE_LDS;
use crate::streamout::{VALID, sample, stream_ids, with_gaps};

const AUTO_INDEX: u32 = 2;

/// Runs `test` on the host as it is, and without mesh shaders. Only with them must the CPU not wait.
fn with_and_without_meshes(test: impl Fn(&mut Machine)) {
    for without in [&[][..], &[Feature::MeshShader]] {
        let mut machine = Machine::without(without);
        let has_meshes = without.is_empty() && machine.host_has(Feature::MeshShader);
        test(&mut machine);
        assert_eq!(machine.gpu.report().waits == 0, has_meshes);
        if !has_meshes {
            break;
        }
    }
}

fn workgroup_columns(machine: &mut Machine, source: &str) -> Image {
    let target = columns_through(machine, &format!("{source}{USE_LDS}"));
    machine.set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(12).with_es_vgpr_comp_cnt(3).with_lds_size(1));
    machine.set(VgtGsOnchipCntl(0).with_es_verts_per_subgrp(9).with_gs_prims_per_subgrp(3));
    target
}

#[test]
fn workgroups_take_their_indices_and_instances_from_a_shader() {
    with_and_without_meshes(|machine| {
        let target = workgroup_columns(machine, "");
        let indices = machine.buffer(&(0..48).chain([19, 2]).collect::<Vec<u16>>());
        // The third draw's last index is past the end, and so is vertex 0. The fourth is not counted.
        let table = by_shader(machine, &[31, 2, 6, 0, 0, 6, 1, 0, 42, 2, 3, 1, 48, 24, 3, 48, 8, 0, 0, 0]);
        let count = by_shader(machine, &[3]);
        index_buffer(machine, indices, IndexType::U16, 50);
        multi_draw(machine, Opcode::DrawIndexIndirectMulti, table, [4, 20], Some(count));
        machine.expect_rows(&target, &[".11111", ".11111", ".......2", "....33"]);
    });
}

#[test]
fn the_last_of_many_indirect_workgroups_wins() {
    const INSTANCES: u32 = 2 * 4096 + 5;
    with_and_without_meshes(|machine| {
        // This takes the instance's move back.
        let target = workgroup_columns(machine, "v_fmac_f32 v11, 0xbe800000, v8\nv_mov_b32 v14, v8");
        let table = by_shader(machine, &[6, INSTANCES, 0, 0]);
        multi_draw(machine, Opcode::DrawIndirectMulti, table, [1, 16], None);
        machine.run();
        assert_eq!(machine.read::<f32>(target.memory)[0], (INSTANCES - 1) as f32);
    });
}

/// Dispatches a mesh shader. Workgroup n of draw d covers the pixel in column n and row d, with the value that
/// s8 to s10, the size of its grid, make as x + 2y + z.
fn dispatch_meshes(machine: &mut Machine, table: Buffer, draws: u32, count: Buffer) -> Image {
    const COUNT_AND_DRAW_INDEX: u32 = 3 << 30;
    let source = "
        v_mbcnt_lo_u32_b32 v9, -1, 0
        v_mbcnt_hi_u32_b32 v9, -1, v9
        s_mov_b32 m0, 0x1003
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        v_cmpx_gt_u32 3, v9
        v_and_b32 v10, 1, v9
        v_lshrrev_b32 v11, 1, v9
        v_lshl_add_u32 v5, v5, 2, 0
        v_mad_u32_u24 v10, v10, 5, v5
        s_lshl_b32 s11, s11, 2
        v_mad_u32_u24 v11, v11, 5, s11
        v_cvt_f32_u32 v10, v10
        v_cvt_f32_u32 v11, v11
        v_fma_f32 v10, v10, 0x3d800000, -1.0
        v_fma_f32 v11, v11, 0x3d800000, -1.0
        v_mov_b32 v13, 1.0
        exp pos0 v10, v11, v13, v13 done
        s_lshl1_add_u32 s8, s9, s8
        s_add_u32 s8, s8, s10
        v_cvt_f32_u32 v14, s8
        exp param0 v14, v14, v14, v14
        v_cmpx_eq_u32 0, v9
        v_mov_b32 v12, 0x200400
        exp prim v12, off, off, off done";
    let (target, program) = (machine.color_target(Shape::COLOR), machine.program(source));
    machine.flat_pixel_shader().vertex_shader(&[0; 4], "").topology(Topology::Points);
    machine
        .set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, program)
        .set(VgtShaderStagesEn(0).with_primgen_en(true).with_gs_en(true).with_gs_fast_launch(1))
        .set(VgtGsOnchipCntl(0).with_es_verts_per_subgrp(1).with_gs_prims_per_subgrp(1))
        .set(VgtGsOutPrimType(2))
        .set(VgtGsMaxVertOut(3))
        .set(GeMaxOutputPerSubgroup(3))
        .set(GeNggSubgrpCntl(0).with_prim_amp_factor(1));
    let [size, draw] = [0, 3].map(|at| SpiShaderUserDataGs::ROW.element(at).index());
    let [low, high] = count.pointer();
    machine.packet(Opcode::SetBase, &[&[1], &table.pointer()[..]].concat());
    let body = [0, draw << 16 | size, COUNT_AND_DRAW_INDEX, draws, low, high, 12, AUTO_INDEX];
    machine.packet(Opcode::DispatchMeshIndirectMulti, &body);
    target
}

#[test]
fn a_mesh_dispatch_takes_its_grids_and_their_count_from_a_shader() {
    with_and_without_meshes(|machine| {
        let table = by_shader(machine, &[3, 2, 1, 5, 0, 1, 1, 1, 2, 8, 1, 1]);
        let count = by_shader(machine, &[3]);
        let target = dispatch_meshes(machine, table, 4, count);
        machine.expect_rows(&target, &["888888", "", "55"]);
    });
}

#[test]
fn a_mesh_dispatch_of_too_many_workgroups_is_refused() {
    with_and_without_meshes(|machine| {
        let (table, count) = (by_shader(machine, &[1 << 20, 1 << 20, 1, 1, 1, 1]), machine.buffer(&[2u32]));
        let target = dispatch_meshes(machine, table, 2, count);
        let report = machine.run_unchecked();
        assert!(
            matches!(&report.skipped[..], [it] if it.reason.contains("workgroups") && it.count == 1),
            "{report:?}"
        );
        assert!(machine.picture(&target).starts_with("........ 4....... ........"));
    });
}

#[test]
fn streamout_takes_its_size_from_a_shader_and_from_a_filled_size() {
    const MEMORY_TO_REGISTER: u32 = 1;
    const ROOM: u32 = 25;
    // Moving a buffer that is being written to device memory is a wait of its own.
    for fast_paths in [true, false] {
        let mut machine = Machine::with(Config { fast_paths, promote: Some(false), ..config(Guest::Navi21) });
        let table = by_shader(&mut machine, &[5, 2, 0, 0, 9, 0, 0, 0]);
        let outlet = stream_ids(&mut machine, ROOM);
        multi_draw(machine.topology(Topology::Lines), Opcode::DrawIndirectMulti, table, [2, 16], None);
        let paused = outlet.pause(&mut machine);
        outlet.resume(&mut machine, paused);
        let ([low, high], filled) = (paused.pointer(), VgtStrmoutDrawOpaqueBufferFilledSize::ROW);
        machine.packet(Opcode::CopyData, &[MEMORY_TO_REGISTER, low, high, filled.offset.absolute(), 0]);
        machine.set(VgtStrmoutDrawOpaqueOffset(16)).set(VgtStrmoutDrawOpaqueVertexStride(8)).instances(4);
        machine.packet(Opcode::DrawIndexAuto, &[0, VgtDrawInitiator(AUTO_INDEX).with_use_opaque(true).0]);
        let counts = sample(&mut machine, 0);
        assert_eq!(machine.run().waits == 0, fast_paths);

        let ids = |vertices: u32, instances: u32| {
            (0..instances).flat_map(move |it| (0..vertices).map(move |id| 100 * it + id))
        };
        let fitting = ids(4, 2).chain(ids(6, 4)).take(24);
        assert_eq!(machine.read::<u32>(outlet.memory), with_gaps(fitting, (0, 2), ROOM));
        assert_eq!(machine.read::<u64>(counts), [16 | VALID, 12 | VALID]);
    }
}
