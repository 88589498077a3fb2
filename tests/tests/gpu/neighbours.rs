//! Accesses that follow each other, which the general path makes in one loop.

use puck_tests::Machine;

#[test]
fn unaligned_neighbours_cross_pages_and_may_use_each_others_results() {
    for mut machine in Machine::variants() {
        let bytes: Vec<u8> = (0..8192u32).map(|at| (at % 251) as u8).collect();
        let (source, result) = (machine.buffer(&bytes), machine.buffer(&[0u8; 8192]));
        let program = "v_mul_u32_u24 v1, 25, v0
            v_add_nc_u32 v1, 4001, v1
            buffer_load_dwordx2 v[2:3], v1, s[0:3], 0 offen
            buffer_load_dwordx2 v[4:5], v1, s[0:3], 0 offen offset:101
            buffer_load_ubyte v8, v1, s[0:3], 0 offen
            s_waitcnt vmcnt(0)
            buffer_load_ubyte v6, v8, s[0:3], 0 offen offset:3
            buffer_load_ubyte v7, v1, s[0:3], 0 offen offset:7
            s_waitcnt vmcnt(0)
            buffer_store_dwordx4 v[2:5], v1, s[4:7], 0 offen
            buffer_store_dwordx2 v[6:7], v1, s[4:7], 0 offen offset:16";
        machine
            .compute_shader([8, 1, 1], &[source.raw(), result.raw()].concat(), program)
            .dispatch([1; 3])
            .run();
        let mut expected = vec![0; 8192];
        for at in (4001..).step_by(25).take(8) {
            expected[at..][..8].copy_from_slice(&bytes[at..][..8]);
            expected[at + 8..][..8].copy_from_slice(&bytes[at + 101..][..8]);
            (expected[at + 16], expected[at + 20]) = (bytes[usize::from(bytes[at]) + 3], bytes[at + 7]);
        }
        assert_eq!(machine.read::<u8>(result)[4000..4202], expected[4000..4202]);
    }
}
