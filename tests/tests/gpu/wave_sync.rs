//! Waves that wait for each other at the global wave sync.

use puck_gpu::Config;
use puck_hardware::Guest;
use puck_tests::{Machine, config};

fn machine() -> Machine {
    Machine::with(Config { loop_limit: 1 << 22, ..config(Guest::Navi21) })
}

#[test]
fn a_semaphore_lets_as_many_waves_pass_as_an_earlier_dispatch_allowed() {
    let mut machine = machine();
    let passed = machine.buffer(&[0u32]);
    machine.compute_shader(
        [1, 1, 1],
        &[],
        "s_mov_b32 m0, 0x20000\nv_mov_b32 v1, 3\nds_gws_init v1 offset:5 gds",
    );
    machine.dispatch([1, 1, 1]).barrier();
    let take =
        "s_mov_b32 m0, 0\nds_gws_sema_p offset:7 gds\nv_mov_b32 v1, 1\nbuffer_atomic_add v1, off, s[0:3], 0";
    machine.compute_shader([1, 1, 1], &passed.raw(), take).dispatch([3, 1, 1]).run();
    assert_eq!(machine.read::<u32>(passed), [3]);
    let report = machine.dispatch([1, 1, 1]).run_unchecked();
    assert!(!report.is_clean(), "a fourth wave waits for ever");
}

/// A host need not run two workgroups at once. Then the wait must be reported.
#[test]
fn a_barrier_orders_the_stores_of_workgroups() {
    let mut machine = machine();
    let cells = machine.buffer(&[0u32; 4]);
    machine.compute_shader([1, 1, 1], &[], "s_mov_b32 m0, 0\nv_mov_b32 v1, 1\nds_gws_init v1 gds");
    machine.dispatch([1, 1, 1]).barrier();
    let exchange = "v_lshlrev_b32 v2, 2, s4
                    v_add_nc_u32 v3, 7, s4
                    buffer_store_dword v3, v2, s[0:3], 0 offen glc
                    s_waitcnt_vscnt null, 0
                    s_mov_b32 m0, 0
                    v_mov_b32 v1, 1
                    ds_gws_barrier v1 gds
                    v_xor_b32 v3, 4, v2
                    buffer_load_dword v3, v3, s[0:3], 0 offen glc dlc
                    s_waitcnt 0
                    buffer_store_dword v3, v2, s[0:3], 0 offen offset:8";
    let report =
        machine.compute_shader([1, 1, 1], &cells.raw(), exchange).dispatch([2, 1, 1]).run_unchecked();
    assert!(report.skipped.is_empty(), "{report:#?}");
    assert!(!report.is_clean() || machine.read::<u32>(cells) == [7, 8, 8, 7]);
}
