use puck_command_processor::Opcode;
use puck_hardware::registers::GeIndxOffset;

use super::*;

#[test]
fn dma_fills_and_copies_bytes() {
    let mut rig = Rig::new();
    let prefetch_of_nothing = [0x6020_0000, 0, 0, 0, 0, 0x8000_0220];
    rig.run(
        commands()
            .fill(DATA, 8, 0x4433_2211)
            .copy(DATA + 9, DATA + 1, 5)
            .packet(Opcode::DmaData, &prefetch_of_nothing),
    );
    assert_eq!(rig.get(0), [0x4433_2211, 0x4433_2211, 0x4433_2200, 0x2211]);
}

#[test]
fn copy_data_joins_immediates_registers_memory_and_the_data_share() {
    let mut rig = Rig::new();
    rig.run(
        commands()
            .packet(Opcode::CopyData, &[0x1_0305, 7, 8, 0x10, 0])
            .packet(Opcode::CopyData, &[0x0_0003, 0x14, 0, 0xc24a, 0])
            .packet(Opcode::CopyData, &[0x0_0500, 0xc24a, 0, LOW, HIGH])
            .packet(Opcode::ReleaseMem, &[0x630, 5 << 29, LOW + 8, HIGH, 0x2_0004, 0, 0]),
    );
    assert_eq!(rig.processor.registers().get::<GeIndxOffset>(), GeIndxOffset(8));
    assert_eq!(rig.get(0), [8, 0, 7, 8]);
}

#[test]
fn conditional_writes_compare_first() {
    let mut rig = Rig::new();
    rig.put(0, &[0x13]);
    let write_if_equal = |reference, offset| [0x113, LOW, HIGH, reference, 0xf, LOW + offset, HIGH, 9];
    rig.run(
        commands()
            .packet(Opcode::CondWrite, &write_if_equal(2, 4))
            .packet(Opcode::CondWrite, &write_if_equal(3, 8)),
    );
    assert_eq!(rig.get(4), [0, 9]);
}

#[test]
fn atomics_leave_the_new_value_and_return_the_old() {
    let old = [0xffff_fffe, 1];
    let cases = [
        (0x0f, [1, 1]),
        (0x2f, [1, 2]),
        (0x10, [0xffff_fffb, 1]),
        (0x11, [0xffff_fffe, 1]),
        (0x12, [3, 1]),
        (0x33, [0xffff_fffe, 1]),
        (0x08, [3, 1]),
        (0x28, [0xffff_fffe, 1]),
        (0x18, [0, 1]),
        (0x19, [3, 1]),
    ];
    let mut rig = Rig::new();
    for (operation, new) in cases {
        rig.put(0, &old);
        let atomic = [operation, LOW, HIGH, 3, 0, 0xffff_fffe, 0, 0];
        rig.run(
            commands()
                .packet(Opcode::AtomicMem, &atomic)
                .packet(Opcode::CopyData, &[0x506, 0, 0, LOW + 8, HIGH]),
        );
        assert_eq!((rig.get(0), rig.get(8)), (new, [old[0]]), "{operation:#x}");
    }
}

#[test]
fn a_sample_count_is_marked_valid_for_every_render_backend() {
    let mut rig = Rig::new();
    rig.run(commands().fill(DATA, 0x110, 7).count_samples(DATA + 8));
    assert_eq!(rig.get::<64>(0).as_slice(), [7, 7, 0, 1 << 31].repeat(16));
    assert_eq!(rig.get(0x100), [7; 4]);
}

#[test]
fn flushes_become_barriers() {
    let mut rig = Rig::new();
    rig.run(commands().barrier().packet(Opcode::AcquireMem, &[0, !0, 0xff, 0, 0, 10, 0x380]));
    let caches = |instructions| Barrier::Caches { instructions };
    assert_eq!(
        rig.backend.barriers,
        [Barrier::Targets, Barrier::Shaders, Barrier::Shaders, caches(true), caches(false)]
    );
}
