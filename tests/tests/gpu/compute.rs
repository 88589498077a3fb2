//! Dispatches, and how shaders reach memory.

use puck_command_processor::Opcode;
use puck_features::Feature;
use puck_hardware::registers::ComputeDispatchInitiator;
use puck_tests::{Machine, Shape, TexelFormat};

#[test]
fn threads_and_workgroups_know_their_ids() {
    for mut machine in Machine::variants() {
        let result = machine.buffer(&[[0u32; 4]; 2 * 3 * 8]);
        // A workgroup is 4 by 2 threads, and there are 2 by 3 of them.
        machine.compute_shader(
            [4, 2, 1],
            &result.records(16, TexelFormat::R32_UINT),
            "v_mov_b32 v2, s4
             v_mov_b32 v3, s5
             v_lshl_add_u32 v4, v3, 1, v2
             v_lshl_add_u32 v4, v4, 1, v1
             v_lshl_add_u32 v4, v4, 2, v0
             buffer_store_dwordx4 v[0:3], v4, s[0:3], 0 idxen",
        );
        machine.dispatch([2, 3, 1]).run();
        let expected: Vec<_> = (0..48).map(|n| [n % 4, n / 4 % 2, n / 8 % 2, n / 16]).collect();
        assert_eq!(machine.read::<[u32; 4]>(result), expected);
    }
}

#[test]
fn accesses_past_a_descriptor_read_zero_and_write_nothing() {
    for mut machine in Machine::variants() {
        let memory = machine.buffer(&[1u32, 2, 3, 4, 5, 6]);
        let result = machine.buffer(&[9u32; 6]);
        let four_dwords = puck_tests::Buffer { size: 16, ..memory };
        machine.compute_shader(
            [6, 1, 1],
            &[four_dwords.raw(), result.raw()].concat(),
            "v_lshlrev_b32 v1, 2, v0
             buffer_load_dword v2, v1, s[0:3], 0 offen
             s_waitcnt vmcnt(0)
             buffer_store_dword v2, v1, s[4:7], 0 offen
             buffer_store_dword v1, v1, s[0:3], 0 offen",
        );
        machine.dispatch([1, 1, 1]).run();
        assert_eq!(machine.read::<u32>(result), [1, 2, 3, 4, 0, 0]);
        assert_eq!(machine.read::<u32>(memory), [0, 4, 8, 12, 5, 6]);
    }
}

#[test]
fn a_descriptor_is_reached_through_nested_tables() {
    for mut machine in Machine::variants() {
        let result = machine.buffer(&[0u32]);
        let inner = machine.buffer(&[[0; 4], result.raw()]);
        let outer = machine.buffer(&[[0; 2], inner.pointer()]);
        machine.compute_shader(
            [1, 1, 1],
            &outer.pointer(),
            "s_load_dwordx2 s[0:1], s[0:1], 8
             s_waitcnt lgkmcnt(0)
             s_load_dwordx4 s[0:3], s[0:1], 16
             s_waitcnt lgkmcnt(0)
             v_mov_b32 v1, 42
             buffer_store_dword v1, off, s[0:3], 0",
        );
        machine.dispatch([1, 1, 1]).run();
        assert_eq!(machine.read::<u32>(result), [42]);
    }
}

#[test]
fn a_descriptor_that_a_shader_wrote_is_the_one_used() {
    for mut machine in Machine::variants() {
        let [stale, fresh] = [0, 1].map(|_| machine.buffer(&[0u32]));
        let table = machine.buffer(&stale.raw());
        let user = "s_load_dwordx4 s[0:3], s[0:1], 0
                    s_waitcnt lgkmcnt(0)
                    v_mov_b32 v1, 1
                    buffer_atomic_add v1, off, s[0:3], 0";
        machine.compute_shader([1, 1, 1], &table.pointer(), user).dispatch([1, 1, 1]).barrier();
        let writer = "v_mov_b32 v1, s2
                      global_store_dword v0, v1, s[0:1]";
        let [low, high] = table.pointer();
        machine.compute_shader([1, 1, 1], &[low, high, fresh.raw()[0]], writer).dispatch([1, 1, 1]).barrier();
        machine.compute_shader([1, 1, 1], &table.pointer(), user).dispatch([2, 1, 1]).run();
        assert_eq!([machine.read::<u32>(stale), machine.read(fresh)], [[1], [2]]);
    }
}

#[test]
fn a_shader_with_no_resources_runs() {
    let mut machine = Machine::new();
    assert_eq!(machine.compute_shader([64, 1, 1], &[], "").dispatch([1, 1, 1]).run().dispatches, 1);
}

#[test]
fn an_unmapped_address_reads_zero_and_is_reported() {
    let mut machine = Machine::new();
    let result = machine.buffer(&[9u32]);
    machine.compute_shader(
        [1, 1, 1],
        &result.raw(),
        "v_mov_b32 v2, 0x7000
         v_mov_b32 v3, 0x55
         global_load_dword v1, v[2:3], off
         s_waitcnt vmcnt(0)
         buffer_store_dword v1, off, s[0:3], 0",
    );
    let report = machine.dispatch([1, 1, 1]).run_unchecked();
    assert!(report.faults.iter().any(|fault| fault.reason.contains("0x5500007000")), "{report:#?}");
    assert_eq!(machine.read::<u32>(result), [0]);
}

#[test]
fn an_unknown_instruction_is_refused_with_its_address() {
    let mut machine = Machine::new();
    let report = machine
        .compute_shader([1, 1, 1], &[], "s_nop 0\n.long 0xffffffff")
        .dispatch([1, 1, 1])
        .run_unchecked();
    let [refusal] = report.skipped.as_slice() else { panic!("{report:#?}") };
    assert!(refusal.reason.contains("ffffffff") && refusal.reason.contains("0x1234000004"), "{refusal:?}");
}

#[test]
fn a_wave64_appends_with_one_atomic_and_a_broadcast() {
    for mut machine in [Machine::new(), Machine::without(&[Feature::Subgroups])] {
        let [counter, list] = [1, 256].map(|dwords| machine.buffer(&vec![0u32; dwords]));
        // Appends each thread's number that has bit 0 or bit 2 set.
        machine.compute_shader(
            [128, 1, 1],
            &[counter.raw(), list.records(4, TexelFormat::R32_UINT)].concat(),
            "v_lshl_add_u32 v0, s8, 7, v0
             v_and_b32 v1, 5, v0
             v_cmpx_ne_u32 0, v1
             v_mbcnt_lo_u32_b32 v1, exec_lo, 0
             v_mbcnt_hi_u32_b32 v1, exec_hi, v1
             s_bcnt1_i32_b64 s12, exec
             v_cmp_eq_u32 vcc, 0, v1
             s_and_saveexec_b64 s[14:15], vcc
             v_mov_b32 v2, s12
             buffer_atomic_add v2, off, s[0:3], 0 glc
             s_waitcnt vmcnt(0)
             s_mov_b64 exec, s[14:15]
             v_readfirstlane_b32 s12, v2
             v_add_nc_u32 v1, s12, v1
             buffer_store_dword v0, v1, s[4:7], 0 idxen",
        );
        machine.dispatch([2, 1, 1]).run();
        let expected: Vec<u32> = (0..256).filter(|number| number & 5 != 0).collect();
        assert_eq!(machine.read::<u32>(counter), [expected.len() as u32]);
        let mut found = machine.read::<u32>(list)[..expected.len()].to_vec();
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}

#[test]
fn a_target_that_was_just_drawn_can_be_loaded_as_an_image() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        machine.flat_pixel_shader().draw_vertices(&puck_tests::rectangle(2..5, 0..1)).barrier();
        let result = machine.buffer(&[9.0f32; 8]);
        machine.compute_shader(
            [8, 1, 1],
            &[&target.descriptor()[..], &result.records(4, TexelFormat::R32_FLOAT)].concat(),
            "image_load v2, v[0:1], s[0:7] dmask:0x2 dim:SQ_RSRC_IMG_2D
             s_waitcnt vmcnt(0)
             buffer_store_dword v2, v0, s[8:11], 0 idxen",
        );
        machine.dispatch([1, 1, 1]).run();
        assert_eq!(machine.read::<f32>(result), [0.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    }
}

#[test]
fn adding_zero_clears_the_sign_of_zero_alone() {
    let mut machine = Machine::new();
    let values = [-0.0f32, 0.0, -2.0, f32::INFINITY];
    let memory = machine.buffer(&values.map(|value| [value; 2]));
    machine.compute_shader(
        [4, 1, 1],
        &memory.raw(),
        "v_lshlrev_b32 v1, 3, v0
         buffer_load_dwordx2 v[2:3], v1, s[0:3], 0 offen
         s_waitcnt vmcnt(0)
         v_add_f32 v2, 0, v2
         v_sub_f32 v3, 0, v3
         buffer_store_dwordx2 v[2:3], v1, s[0:3], 0 offen",
    );
    machine.dispatch([1, 1, 1]).run();
    assert_eq!(machine.read::<[u32; 2]>(memory), values.map(|x| [0.0 + x, 0.0 - x].map(f32::to_bits)));
}

#[test]
fn scaling_below_the_least_normal_single_gives_a_zero_of_its_sign() {
    let mut machine = Machine::new();
    let memory = machine.buffer(&[0.5f32, -0.5, 2.0]);
    machine.compute_shader(
        [3, 1, 1],
        &memory.raw(),
        "v_lshlrev_b32 v1, 2, v0
         buffer_load_dword v2, v1, s[0:3], 0 offen
         s_waitcnt vmcnt(0)
         v_ldexp_f32 v2, v2, -127
         buffer_store_dword v2, v1, s[0:3], 0 offen",
    );
    machine.dispatch([1, 1, 1]).run();
    assert_eq!(machine.read::<u32>(memory), [0.0, -0.0, f32::MIN_POSITIVE].map(f32::to_bits));
}

#[test]
fn partial_workgroups_run_each_of_their_threads_once() {
    const FULL: [u32; 3] = [32, 16, 2];
    // Each thread counts itself in a grid of 64 by 32 by 4.
    let source = "
        v_lshl_add_u32 v0, s4, 5, v0
        v_lshl_add_u32 v1, s5, 4, v1
        v_lshl_add_u32 v2, s6, 1, v2
        v_lshl_add_u32 v1, v2, 5, v1
        v_lshl_add_u32 v0, v1, 6, v0
        v_lshlrev_b32 v0, 2, v0
        v_mov_b32 v1, 1
        buffer_atomic_add v1, v0, s[0:3], 0 offen";
    let mut machine = Machine::new();
    let initiator = ComputeDispatchInitiator(0).with_compute_shader_en(true).with_use_thread_dimensions(true);
    let grid = machine.buffer(&[0u32; 64 * 32 * 4]);
    machine.compute_shader(FULL, &grid.raw(), source);
    let sizes: Vec<_> = (1..32).map(|last| [32 + last, 17 + last % 15, 3 + last % 2]).collect();
    for &[x, y, z] in &sizes {
        machine.packet(Opcode::DispatchDirect, &[x, y, z, initiator.0]);
    }
    machine.run();
    let count = |at: u32| {
        sizes.iter().filter(|&&[x, y, z]| at % 64 < x && at / 64 % 32 < y && at / 2048 < z).count() as u32
    };
    assert_eq!(machine.read::<u32>(grid), (0..64 * 32 * 4).map(count).collect::<Vec<_>>());
}
