use proptest::prelude::*;
use puck_command_processor::{CommandBuffer, Comparison, Opcode, limits};

use super::*;

#[track_caller]
fn faults_of(rig: &mut Rig, stream: &Commands) -> Vec<String> {
    assert_eq!(rig.start(stream), None);
    rig.faults()
}

#[test]
fn a_truncated_packet_ends_its_buffer_but_not_the_queue() {
    let mut rig = Rig::new();
    assert_eq!(
        faults_of(&mut rig, commands().draw(1).raw(&[0xc004_2700, 0])),
        [
            "truncated packet: it has 6 dwords, but its buffer ends after 2 [DRAW_INDEX_2 at 0x1000c, graphics queue]"
        ]
    );
    rig.run(commands().draw(2));
    assert_eq!(rig.drawn(), [1, 2]);
}

#[test]
fn a_bad_packet_of_known_length_is_skipped() {
    let cases: [(&[u32], &str); 6] = [
        (&[0xc000_ee00, 0], "unknown packet: opcode 0xee [packet"),
        (
            &[0xc000_2d00, 3],
            "truncated packet: its body needs 2 dwords, but its header gives 1 [DRAW_INDEX_AUTO",
        ),
        (&[0xc001_6900, 0x400, 1], "context register 0x400 does not exist [SET_CONTEXT_REG"),
        (&[0xc000_8100, 0], "unsupported packet [WRITE_CONST_RAM"),
        (&[0xc003_3700, 0x900, 0, 0, 0], "unsupported value 0x9 of dst_sel [WRITE_DATA"),
        (
            &[0xc003_3700, 0x500, 0xdead_0000, 0, 0],
            "address 0xdead0000 is not mapped (access of 4 bytes at 0xdead0000) [WRITE_DATA",
        ),
    ];
    for (words, message) in cases {
        let mut rig = Rig::new();
        assert_eq!(
            faults_of(&mut rig, commands().raw(words).draw(1)),
            [format!("{message} at 0x10000, graphics queue]")]
        );
        assert_eq!(rig.drawn(), [1]);
    }
}

#[test]
fn memory_that_is_not_commands_is_given_up_on() {
    let mut rig = Rig::new();
    assert_eq!(
        faults_of(&mut rig, commands().raw(&[0; 100])),
        ["unknown packet: header 0x00000000 is not of type 2 or 3 [packet at 0x10000, graphics queue]"]
    );
    let faults = faults_of(&mut rig, commands().raw(&[0xc000_ee00; 1000]));
    assert!(faults[limits::FAULTS as usize..][0].starts_with("the rest of the command buffer is dropped"));
    assert_eq!(faults.len(), limits::FAULTS as usize + 1);
}

#[test]
fn commands_run_up_to_the_first_unmapped_one() {
    let mut rig = Rig::new();
    let last = commands().draw(1).place(&rig.backend.memory, COMMANDS + 0xfff4).unwrap();
    let faults = faults_of(&mut rig, commands().call(CommandBuffer { dwords: 100, ..last }));
    assert_eq!(
        faults,
        ["address 0x20000 is not mapped (access of 4 bytes at 0x20000) [packet at 0x20000, graphics queue]"]
    );
    assert_eq!(rig.drawn(), [1]);
    assert!(faults_of(&mut rig, commands().copy(DATA, UNMAPPED, 4))[0].starts_with("address 0xdead0000"));
}

#[test]
fn loops_of_indirect_buffers_are_found() {
    let mut rig = Rig::new();
    let link = |index: u64| CommandBuffer { address: DATA + 0x100 * index, dwords: 7 };
    for (from, to) in [(0, 1), (1, 2), (2, 3), (3, 1)] {
        commands().draw(1).chain(link(to)).place(&rig.backend.memory, link(from).address).unwrap();
    }
    assert!(
        faults_of(&mut rig, commands().call(link(0)))[0]
            .starts_with("loop of indirect buffers through 0x8001")
    );
    assert!(rig.drawn().len() < 10);

    let itself = CommandBuffer { address: COMMANDS, dwords: 4 };
    assert_eq!(
        faults_of(&mut rig, commands().call(itself)),
        ["loop of indirect buffers through 0x10000 [INDIRECT_BUFFER at 0x10000, graphics queue]"]
    );

    let mut spin = commands();
    spin.packet(Opcode::CondExec, &[LOW, HIGH, 0, 0]).chain(CommandBuffer { dwords: 9, ..itself });
    assert!(faults_of(&mut rig, &spin)[0].starts_with("loop of indirect buffers through 0x10000"));
}

#[test]
fn nesting_and_length_have_limits() {
    let mut rig = Rig::new();
    let nest = |rig: &Rig, depth, calls| {
        let innermost = commands().packet(Opcode::Nop, &[0; 4000]).place(&rig.backend.memory, DATA).unwrap();
        (1..=depth).fold(innermost, |inner, level| {
            let stream = commands().call(inner).words().repeat(calls);
            commands().raw(&stream).place(&rig.backend.memory, DATA + 0x4000 + 0x400 * level).unwrap()
        })
    };
    let deep = nest(&rig, 7, 1);
    assert!(faults_of(&mut rig, commands().call(deep))[0].starts_with("indirect buffers nest deeper"));
    let wide = nest(&rig, 6, 50);
    assert!(faults_of(&mut rig, commands().call(wide))[0].starts_with("the command buffer runs more than"));
    let endless = [0, 0, 0, 0, u32::MAX, 0, 0, 0, 2];
    assert!(faults_of(&mut rig, commands().packet(Opcode::DrawIndirectMulti, &endless))[0].contains("limit"));
}

#[test]
fn a_hopeless_wait_says_what_it_waited_for() {
    let mut rig = Rig::new();
    rig.put(0, &[2]);
    let stall = rig.start(commands().wait(DATA, Comparison::Equal, 1).draw(1)).unwrap();
    rig.processor.abandon(&stall);
    assert_eq!(
        rig.faults(),
        ["a wait that nothing can satisfy: address 0x800100020000 holds 0x2, and must hold a value == 0x1 \
          under mask 0xffffffff [WAIT_REG_MEM at 0x10000, graphics queue]"]
    );
    assert_eq!((rig.resume(), rig.drawn()), (None, vec![]));
}

#[test]
fn a_task_packet_that_was_given_up_takes_no_workgroups_from_the_next() {
    let mut rig = Rig::with(Guest::Navi21, Queue::Compute(0));
    let empty_ring = |entries| [0, 0, 0, 0, 0, 0, entries, LOW + 0x100, HIGH];
    let mut stream = commands();
    stream.packet(Opcode::DispatchTaskStateInit, &[LOW, HIGH]);
    stream.packet(Opcode::DispatchTaskmeshDirectAce, &[3, 1, 1, 1, 0x240]);
    rig.put(0, &empty_ring(2));
    let stall = rig.start(&stream).unwrap();
    rig.processor.abandon(&stall);
    assert_eq!(rig.faults().len(), 1);

    rig.put(0, &empty_ring(4));
    rig.run(&stream);
    let along_x = rig.backend.dispatches.iter().map(|dispatch| (dispatch.start[0], dispatch.groups[0]));
    assert_eq!(along_x.collect::<Vec<_>>(), [(0, 2), (0, 3)]);
}

#[test]
fn a_compute_queue_does_not_draw() {
    let mut rig = Rig::with(Guest::Navi10, Queue::Compute(0));
    assert_eq!(
        faults_of(&mut rig, commands().draw(3)),
        ["a compute queue cannot draw [DRAW_INDEX_AUTO at 0x10000, compute queue]"]
    );
}

proptest! {
    #[test]
    fn random_packets_leave_a_queue_that_works(packets in {
        let opcodes: Vec<_> = (0..256).filter_map(Opcode::from_code).collect();
        let word = prop_oneof![Just(LOW), Just(HIGH), Just(u32::MAX), 0..8u32, 0..0x800u32, any::<u32>()];
        prop::collection::vec((prop::sample::select(opcodes), prop::collection::vec(word, 1..15)), 1..60)
    }) {
        let mut rig = Rig::new();
        let mut stream = commands();
        for (opcode, body) in &packets {
            stream.packet(*opcode, body);
        }
        if let Some(stall) = rig.start(&stream) {
            rig.processor.abandon(&stall);
        }
        prop_assert_eq!(rig.start(commands().release(DATA, 0x600d)), None);
        prop_assert_eq!(rig.get(0), [0x600d]);
    }
}
