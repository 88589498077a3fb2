use puck_command_processor::{Comparison, Flip, Opcode};
use puck_hardware::registers::*;

use super::*;

#[test]
fn each_space_is_set_and_clear_state_resets_the_context() {
    let mut rig = Rig::new();
    rig.run(
        commands()
            .raw(&[0xc002_6900, 0x8e, 0xf, 0x3])
            .raw(&[0xc001_9b00, 0x3000_0008, 0x1234])
            .raw(&[0xc001_7a00, 0x1000_0242, 0x11])
            .draw(3)
            .packet(Opcode::ClearState, &[0])
            .draw(3),
    );
    let state = |registers: &Registers| {
        let shader = registers.get::<SpiShaderPgmLoPs>().0;
        (registers.get::<CbShaderMask>().0, shader, registers.get::<VgtPrimitiveType>().prim_type())
    };
    assert_eq!(state(&rig.backend.draws[0].1), (3, 0x1234, 0x11));
    assert_eq!(state(&rig.backend.draws[1].1), (u32::MAX, 0x1234, 0x11));
}

#[test]
fn clear_state_pushes_and_pops() {
    let mut rig = Rig::new();
    rig.run(commands().set(DbDepthControl(6)).packet(Opcode::ClearState, &[3]));
    assert_eq!(rig.processor.registers().get::<DbDepthControl>(), DbDepthControl(0));
    rig.run(commands().packet(Opcode::ClearState, &[2]));
    assert_eq!(rig.processor.registers().get::<DbDepthControl>(), DbDepthControl(6));
}

#[test]
fn read_modify_write_keeps_the_other_bits() {
    let mut rig = Rig::new();
    rig.run(
        commands()
            .set(DbDepthControl(0xff))
            .packet(Opcode::ContextRegRmw, &[0x200, 0x0f0, 0xf30])
            .set(GeIndxOffset(0xff))
            .packet(Opcode::RegRmw, &[0xc24a, 0x0f, 0x100]),
    );
    assert_eq!(rig.processor.registers().get::<DbDepthControl>(), DbDepthControl(0x3f));
    assert_eq!(rig.processor.registers().get::<GeIndxOffset>(), GeIndxOffset(0x10f));
}

#[test]
fn loads_read_an_image_of_the_space_and_sets_are_shadowed_there() {
    let mut rig = Rig::new();
    rig.put(4 * 0x8e, &[1, 2]);
    rig.put(4 * 0x200, &[3]);
    let load = [LOW, HIGH, 0x8e, 2, 0x200, 1];
    rig.run(
        commands().packet(Opcode::ContextControl, &[1 << 31, 1 << 31]).packet(Opcode::LoadContextReg, &load),
    );
    assert_eq!(rig.processor.registers().get::<DbDepthControl>(), DbDepthControl(0));

    let enable = [0x8000_0002, 0x8000_0002];
    rig.run(
        commands()
            .packet(Opcode::ContextControl, &enable)
            .packet(Opcode::LoadContextReg, &load)
            .set(DbEqaa(9)),
    );
    assert_eq!(rig.processor.registers().get::<CbShaderMask>(), CbShaderMask(2));
    assert_eq!(rig.processor.registers().get::<DbDepthControl>(), DbDepthControl(3));
    assert_eq!(rig.get(4 * 0x200), [3, 9]);
}

#[test]
fn register_tables_are_read_when_the_packet_runs() {
    let mut rig = Rig::with(Guest::Ps5, Queue::Graphics);
    let mut long_table = [0x8e, 1].repeat(200);
    long_table.extend([0x31b, 5]);
    rig.put(0x100, &long_table);
    rig.run(
        commands()
            .write(DATA, &[0x242, 4, 0xc8, 0x77, 7, 8])
            .raw(&[0xc003_9f00, LOW + 0x100, HIGH, 0x8000_0000, 201])
            .raw(&[0xc003_6400, LOW, HIGH, 0x8000_0000, 1])
            .raw(&[0xc003_6300, LOW + 8, HIGH, 0x8000_0000, 1])
            .packet(Opcode::LoadShRegIndex, &[LOW + 16, HIGH, 0x241, 2]),
    );
    let registers = rig.processor.registers();
    assert_eq!((registers.get(), registers.get()), (CbTargetMask(1), CbColorView(5)));
    assert_eq!((registers.get(), registers.get()), (VgtPrimitiveType(4), SpiShaderPgmLoEs(0x77)));
    assert_eq!(registers.user_data(UserData::Compute)[..4], [0, 7, 8, 0]);
}

#[test]
fn the_consoles_flip_sequence_is_a_flip_and_a_plain_interrupt_is_not() {
    let mut rig = Rig::with(Guest::Ps5, Queue::Graphics);
    let release = [0xc006_4900, 0x0620_0504, 0x4201_0000, LOW, HIGH, 1, 0, 0x0800_0101];
    let mut stream = commands();
    stream.raw(&[0xc002_7904, 0x342, 0xc701_0109, 0]).raw(&[0xc004_3704, 0x0601_0000, 0xc343, 0, 0x55, 1]);
    assert_eq!(rig.start(stream.raw(&release).raw(&release)), None);
    let flip = Flip { buffer: 1, argument: 0x1_0000_0055, label: DATA };
    let events: Vec<_> = rig.processor.take_events().collect();
    assert_eq!(events, [Event::Flip(flip), Event::Interrupt { context: 0x0800_0101 }]);
    assert_eq!(rig.get(0), [1, 0]);
}

#[test]
fn a_blocked_queue_is_saved_and_goes_on_elsewhere() {
    let mut rig = Rig::new();
    let called =
        commands().wait(DATA, Comparison::Equal, 1).draw(3).place(&rig.backend.memory, DATA + 0x100).unwrap();
    let mut stream = commands();
    stream.set(DbDepthControl(6)).packet(Opcode::IndexBase, &[LOW, HIGH]).call(called);
    assert!(rig.start(stream.packet(Opcode::DrawIndexOffset2, &[9, 0, 6, 0])).is_some());

    let (state, remaining) = (rig.processor.saved_state(), rig.processor.remaining());
    assert_eq!(state, [(0xa200, 6), (0x1_0011, LOW), (0x1_0012, 0x8001)]);
    rig.processor = Processor::new(Guest::Navi21, Queue::Graphics);
    assert_eq!(rig.processor.restore_state(&[(0x1_0fff, 1)]), Err(0x1_0fff));
    rig.processor.restore_state(&state).unwrap();
    remaining.into_iter().for_each(|buffer| rig.processor.submit(buffer));
    rig.put(0, &[1]);
    assert_eq!(rig.resume(), None);
    let (draw, registers) = &rig.backend.draws[1];
    assert_eq!((draw.indices.unwrap().address, registers.get()), (DATA, DbDepthControl(6)));
}
