use puck_command_processor::{Comparison, Opcode};

use super::*;

const PREDICATED_DRAW: [u32; 3] = [0xc001_2d01, 1, 2];
const VALID: u32 = 1 << 31;

#[test]
fn a_call_returns_after_the_chain_that_it_starts() {
    let mut rig = Rig::new();
    let last = commands().draw(3).place(&rig.backend.memory, DATA).unwrap();
    let called = commands().draw(2).chain(last).draw(99).place(&rig.backend.memory, DATA + 0x100).unwrap();
    rig.run(commands().draw(1).call(called).call(last).draw(4));
    assert_eq!(rig.drawn(), [1, 2, 3, 3, 4]);
}

#[test]
fn padding_and_the_bodies_of_nops_do_not_run() {
    let mut rig = Rig::new();
    let stale = commands().draw(99).words().repeat(400);
    rig.run(commands().raw(&[0x8000_0000, 0xffff_1000]).packet(Opcode::Nop, &stale).draw(1));
    assert_eq!(rig.drawn(), [1]);
}

#[test]
fn a_stream_can_write_its_own_later_packets() {
    let mut rig = Rig::new();
    rig.run(commands().write(COMMANDS + 24, &[7]).draw(99));
    assert_eq!(rig.drawn(), [7]);
}

#[test]
fn a_wait_resumes_once_the_cpu_writes() {
    let mut rig = Rig::new();
    let stall = rig.start(commands().draw(1).wait(DATA, Comparison::GreaterEqual, 5).draw(2)).unwrap();
    assert!(stall.advanced);
    rig.put(0, &[4]);
    assert!(!rig.resume().unwrap().advanced);
    rig.put(0, &[5]);
    assert_eq!(rig.resume(), None);
    assert_eq!(rig.drawn(), [1, 2]);
}

#[test]
fn queues_wait_on_each_other() {
    let mut rig = Rig::new();
    let mut compute = Processor::new(Guest::Navi21, Queue::Compute(0));
    let mut stream = commands();
    stream.wait(DATA, Comparison::Equal, 1).packet(Opcode::MemSemaphore, &[LOW + 8, HIGH, 6 << 29]);
    compute.submit(stream.place(&rig.backend.memory, DATA + 0x100).unwrap());
    assert!(matches!(compute.run(&mut rig.backend), Ok(Progress::Blocked(_))));
    let wait = [LOW + 8, HIGH, 7 << 29];
    assert!(rig.start(commands().release(DATA, 1).packet(Opcode::MemSemaphore, &wait).draw(1)).is_some());
    assert_eq!(compute.run(&mut rig.backend), Ok(Progress::Idle));
    assert_eq!(rig.resume(), None);
    assert_eq!((rig.drawn(), rig.get(8)), (vec![1], [0]));
}

#[test]
fn the_64_bit_wait_sees_the_high_dword() {
    let mut rig = Rig::new();
    rig.put(0, &[0, 1]);
    assert!(rig.start(commands().raw(&[0xc007_9300, 0x0600_0113, LOW, HIGH, 0, 0, !0, !0, 0x40])).is_some());
    rig.put(0, &[0, 0]);
    assert_eq!(rig.resume(), None);
}

#[test]
fn rewind_waits_for_its_own_valid_bit() {
    let mut rig = Rig::new();
    assert!(rig.start(commands().packet(Opcode::Rewind, &[0]).draw(99)).is_some());
    commands().packet(Opcode::Rewind, &[VALID]).draw(1).place(&rig.backend.memory, COMMANDS).unwrap();
    assert_eq!((rig.resume(), rig.drawn()), (None, vec![1]));
}

#[test]
fn cond_exec_skips_dwords_when_memory_is_zero() {
    let mut rig = Rig::new();
    rig.put(4, &[1]);
    rig.run(commands().packet(Opcode::CondExec, &[LOW, HIGH, 0, 3]).draw(1).draw(2));
    rig.run(commands().packet(Opcode::CondExec, &[LOW + 4, HIGH, 0, 3]).draw(3));
    assert_eq!(rig.drawn(), [2, 3]);
}

#[test]
fn a_counted_loop_runs_to_its_end() {
    let mut rig = Rig::new();
    let mut stream = commands();
    stream.draw(1).packet(Opcode::AtomicMem, &[0x4f, LOW, HIGH, 1, 0, 0, 0, 0]);
    let (start, dwords) = (COMMANDS.get() as u32, 3 + 9 + 14 + 3);
    let while_less_than_5 = [0x101, LOW, HIGH, !0, 0, 5, 0, start, 0, dwords, 0, 0, 0];
    rig.run(stream.packet(Opcode::IndirectBuffer, &while_less_than_5).draw(2));
    assert_eq!(rig.drawn(), [1, 1, 1, 1, 1, 2]);
}

#[test]
fn predication_follows_each_kind_of_query() {
    let mut rig = Rig::new();
    let (boolean, hidden, visible, fits, overflows) = (0, 0x100, 0x200, 0x300, 0x400);
    rig.put(boolean, &[0, 1]);
    rig.put(hidden, &[5, VALID, 5, VALID, 0, VALID, 9, 0]);
    rig.put(visible + 15 * 16, &[5, VALID, 6, VALID]);
    rig.put(fits, &[1, VALID, 0, VALID, 4, VALID, 3, VALID]);
    rig.put(overflows, &[1, VALID, 0, VALID, 4, VALID, 2, VALID]);
    let cases: [(&[(u32, u64)], bool); 10] = [
        (&[(0x4_0100, boolean)], false),
        (&[(0x4_0000, boolean)], true),
        (&[(0x3_0100, boolean)], true),
        (&[(0x1_0100, hidden)], false),
        (&[(0x1_0100, visible), (0x8001_0100, hidden)], true),
        (&[(0x1_0100, visible), (0x1_0100, hidden)], false),
        (&[(0x1_0100, hidden), (0, 0)], true),
        (&[(0x2_0100, fits)], true),
        (&[(0x2_0100, overflows)], false),
        (&[(0x2_0000, overflows), (0x8002_0000, fits)], true),
    ];
    for (packets, draws) in cases {
        let mut stream = commands();
        for &(control, offset) in packets {
            stream.packet(Opcode::SetPredication, &[control, LOW + offset as u32, HIGH]);
        }
        rig.run(stream.raw(&PREDICATED_DRAW).draw(2));
        assert_eq!(rig.drawn(), if draws { vec![1, 2] } else { vec![2] }, "{packets:x?}");
    }
}
