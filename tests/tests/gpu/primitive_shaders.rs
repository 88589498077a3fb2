//! NGG programs that are not pass-through, and draws that the GPU sets up.

use puck_command_processor::{IndexType, Opcode};
use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Machine, NGG_PROLOGUE, Shape, TexelFormat, Topology, Vertex, rectangle};

/// Makes the program that is set run as a whole workgroup, whatever the fast paths could prove of it.
pub const USE_LDS: &str = "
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
fn a_large_draw_loses_its_culled_primitives_and_keeps_the_order_of_the_rest() {
    // Each triangle covers the pixel of its instance, modulo 64. It is culled unless 7 divides the instance.
    let source = "
        s_mov_b32 m0, 0x1003
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        v_mbcnt_lo_u32_b32 v9, -1, 0
        v_mbcnt_hi_u32_b32 v9, -1, v9
        v_cmpx_gt_u32 3, v9
        buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
        v_and_b32 v15, 7, v8
        v_bfe_u32 v16, v8, 3, 3
        v_cvt_f32_u32 v15, v15
        v_cvt_f32_u32 v16, v16
        v_cvt_f32_u32 v14, v8
        s_waitcnt vmcnt(0)
        v_fmac_f32 v10, 0x3e800000, v15
        v_fmac_f32 v11, 0x3e800000, v16
        exp pos0 v10, v11, v12, v13 done
        exp param0 v14, v14, v14, v14
        v_cmpx_eq_u32 0, v9
        v_mul_lo_u32 v15, 0xb6db6db7, v8
        v_cmp_lt_u32 VCC, 0x24924924, v15
        v_cndmask_b32 v15, 0, 1, VCC
        v_lshl_or_b32 v15, v15, 31, 0x200400
        exp prim v15, off, off, off done";
    const INSTANCES: u32 = 33_000;
    let mut machine = Machine::new();
    let (target, program) = (machine.color_target(Shape::COLOR), machine.program(source));
    workgroup_program(
        &mut machine,
        &[Vertex::at(0.0, 0.0), Vertex::at(1.25, 0.0), Vertex::at(0.0, 1.25)],
        1,
        "",
    );
    machine
        .set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, program)
        .set(VgtShaderStagesEn(0).with_primgen_en(true));
    machine.instances(INSTANCES).draw(3);
    assert_eq!(machine.run().waits, 0);
    let last = |pixel| (0..INSTANCES).rfind(|instance| instance % 64 == pixel && instance % 7 == 0).unwrap();
    machine.expect(&target, |at| [last(8 * at.y + at.x) as f32; 4]);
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

/// Keeps the ids whose third multiple has bit 2 set: a ballot, one atomic add for the wave, a broadcast and a
/// scatter. The count is the buffer's first dword.
const COMPACT: &str = "
    v_mul_u32_u24 v10, 3, v5
    v_and_b32 v10, 4, v10
    v_cmpx_ne_u32 0, v10
    s_cbranch_execz done
    s_mov_b64 s[20:21], 0
    s_mov_MASK VCC, EXEC
    s_mov_b32 s20, exec_lo
    HIGH_HALF
    s_bcnt1_i32_b64 s22, s[20:21]
    v_mbcnt_lo_u32_b32 v11, s20, 0
    v_mbcnt_hi_u32_b32 v11, s21, v11
    v_cmpx_eq_u32 0, v11
    v_mov_b32 v12, s22
    buffer_atomic_add v12, off, s[8:11], 0 glc
    s_waitcnt vmcnt(0)
    v_readfirstlane_b32 s22, v12
    s_mov_MASK EXEC, VCC
    v_add_lshl_u32 v11, s22, v11, 2
    buffer_store_dword v5, v11, s[8:11], 0 offen offset:4
done:";

#[test]
fn survivors_are_compacted_into_a_buffer_with_and_without_subgroups() {
    const POINTS: u32 = 500;
    let survivors: Vec<u32> = (0..POINTS).filter(|id| (3 * id) & 4 != 0).collect();
    let mut narrow = Machine::without(&[Feature::Subgroups]);
    narrow.wave_size = 32;
    for mut machine in Machine::variants().chain([Machine::without(&[Feature::Subgroups]), narrow]) {
        let source =
            COMPACT.replace("HIGH_HALF", ["", "s_mov_b32 s21, exec_hi"][machine.wave_size as usize / 64]);
        // As a vertex shader, as a workgroup, and as a fast launch, whose waves are full.
        for launch in 0..3 {
            let buffer = machine.buffer(&[0u32; POINTS as usize]);
            machine.topology(Topology::Points).vertex_shader(&buffer.raw(), &source);
            let stages = VgtShaderStagesEn(0).with_primgen_en(true).with_gs_w32_en(machine.wave_size == 32);
            match launch {
                0 => {}
                1 => _ = machine.set(stages.with_gs_en(true)).set(VgtGsMaxVertOut(1)),
                _ => {
                    let group = VgtGsOnchipCntl(0).with_es_verts_per_subgrp(machine.wave_size);
                    let group = group.with_gs_prims_per_subgrp(machine.wave_size);
                    machine.vertex_shader(&buffer.raw(), &format!("v_add_nc_u32 v5, v5, v9\n{source}"));
                    machine.set(stages.with_gs_fast_launch(1)).set(group);
                }
            }
            machine.draw(POINTS);
            machine.run();
            let found = machine.read::<u32>(buffer);
            let (ids, rest) = found[1..].split_at(found[0] as usize);
            let mut ids = ids.to_vec();
            ids.sort_unstable();
            assert_eq!(ids, survivors, "launch {launch}");
            assert!(rest.iter().all(|&untouched| untouched == 0));
        }
    }
}

#[test]
fn a_large_draw_shares_vertices_and_keeps_its_order() {
    const ROWS: u32 = 40;
    const COLUMNS: u32 = 64;
    // Eight rows of cells cover the target, again and again. The vertices' values tell the rounds apart.
    let vertex = |id: u32| {
        let (round, row, column) = (id / (9 * 65), id / 65 % 9, id % 65);
        Vertex::at(column as f32 / 8.0, row as f32).value((1 + (round + row) % 9) as f32)
    };
    let vertices: Vec<_> = (0..ROWS / 8 * 9 * 65).map(vertex).collect();
    let cell = |cell: u32| {
        let first = (cell / COLUMNS / 8 * 9 + cell / COLUMNS % 8) * 65 + cell % COLUMNS;
        [first, first + 65, first + 66, first, first + 66, first + 1].map(|index| index as u16)
    };
    let mut indices: Vec<_> = (0..ROWS * COLUMNS).flat_map(cell).collect();
    // The first triangles share little, so they take several workgroups.
    (0..900).for_each(|at| indices[at] = (at * 7 % 2900) as u16);
    let mut machine = Machine::new();
    let (target, runs) = (machine.color_target(Shape::COLOR), machine.buffer(&[0u32]));
    let (list, stored) = (machine.buffer(&indices), machine.buffer(&vertices));
    let source = format!(
        "buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
        buffer_load_dword v14, v5, s[8:11], 0 idxen offset:16
        v_mov_b32 v15, 1
        buffer_atomic_add v15, off, s[12:15], 0
        s_waitcnt vmcnt(0)
        {USE_LDS}
        exp pos0 v10, v11, v12, v13 done
        exp param0 v14, v14, v14, v14"
    );
    let user_data = [stored.records(32, TexelFormat::RGBA32_FLOAT), runs.raw()].concat();
    machine.flat_pixel_shader().vertex_shader(&user_data, &source);
    machine.set(SpiShaderPgmRsrc2Gs(0).with_user_sgpr(8).with_es_vgpr_comp_cnt(3).with_lds_size(1));
    machine.set(VgtGsOnchipCntl(0).with_es_verts_per_subgrp(64).with_gs_prims_per_subgrp(64));
    machine.instances(2).draw_indexed(list.address, IndexType::U16, indices.len() as u32);
    assert_eq!(machine.run().waits, 0);
    assert_eq!(
        machine.picture(&target),
        "55555555 66666666 77777777 88888888 99999999 11111111 22222222 33333333"
    );
    assert!(machine.read::<u32>(runs)[0] < indices.len() as u32, "half of the vertices are saved");
}

#[test]
fn a_fast_launch_makes_primitives_with_attributes_of_their_own() {
    // Workgroup n has two triangles in row n, with the values n + 1 and n + 2. If n is even, the first is culled.
    let source = "
        v_mbcnt_lo_u32_b32 v9, -1, 0
        v_mbcnt_hi_u32_b32 v9, -1, v9
        s_mov_b32 m0, 0x2004
        s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
        v_cmpx_gt_u32 4, v9
        v_and_b32 v10, 1, v9
        v_lshrrev_b32 v11, 1, v9
        v_add_nc_u32 v11, v11, v5
        v_cvt_f32_u32 v10, v10
        v_cvt_f32_u32 v11, v11
        v_fma_f32 v10, v10, 2.0, -1.0
        v_fma_f32 v11, v11, 0x3e800000, -1.0
        v_mov_b32 v13, 1.0
        exp pos0 v10, v11, v13, v13 done
        v_cmpx_gt_u32 2, v9
        v_mul_u32_u24 v12, 0x100401, v9
        v_add_nc_u32 v12, 0x200400, v12
        v_or_b32 v15, v5, v9
        v_not_b32 v15, v15
        v_lshl_or_b32 v12, v15, 31, v12
        exp prim v12, off, off, off done
        v_add3_u32 v14, v5, v9, 1
        v_cvt_f32_u32 v14, v14
        exp param0 v14, v14, v14, v14";
    for mut machine in Machine::variants() {
        let (target, program) = (machine.color_target(Shape::COLOR), machine.program(source));
        let is_narrow = machine.wave_size == 32;
        let stages = VgtShaderStagesEn(0).with_primgen_en(true).with_gs_en(true).with_gs_fast_launch(1);
        machine.flat_pixel_shader().vertex_shader(&[], "").topology(Topology::Points);
        machine
            .set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, program)
            .set(stages.with_gs_w32_en(is_narrow))
            .set(VgtGsOnchipCntl(0).with_es_verts_per_subgrp(1).with_gs_prims_per_subgrp(1))
            .set(VgtGsOutPrimType(2))
            .set(VgtGsMaxVertOut(4))
            .set(GeMaxOutputPerSubgroup(4))
            .set(GeNggSubgrpCntl(0).with_prim_amp_factor(2))
            .set(SpiPsInControl(0).with_num_prim_interp(1).with_ps_w32_en(is_narrow))
            .set(SpiPsInputCntl(0))
            .draw(3);
        machine.run();
        assert!(machine.picture(&target).starts_with("....2222 22223333 ....4444 ........"));
    }
}

#[test]
fn the_first_half_of_a_merged_shader_jumps_to_the_second() {
    let fetch = "
        buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
        buffer_load_dwordx4 v[14:17], v5, s[8:11], 0 idxen offset:16
        s_waitcnt vmcnt(0)
        s_setpc_b64 s[6:7]";
    let export = "
        exp pos0 v10, v11, v12, v13 done
        exp param0 v14, v15, v16, v17";
    for mut machine in Machine::variants() {
        let (target, first) =
            (machine.color_target(Shape::COLOR), machine.program(&format!("{NGG_PROLOGUE}{fetch}")));
        for (row, change) in [(0, ""), (1, "v_add_f32 v14, 1.0, v14")] {
            let second = machine.program(&format!("{change}{export}"));
            machine.flat_pixel_shader().vertices(&rectangle(1..4, row..row + 1));
            machine.set_base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0, first);
            machine.set_base::<SpiShaderPgmLoGs, SpiShaderPgmHiGs>(0, second).draw(6);
        }
        machine.run();
        assert!(machine.picture(&target).starts_with(".111.... .222.... ........"));
    }
}
