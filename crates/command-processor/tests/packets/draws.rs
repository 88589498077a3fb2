use puck_command_processor::{IndexType, Indices, Opcode};
use puck_hardware::registers::*;

use super::*;

#[test]
fn direct_draws_carry_their_indices_and_instances() {
    let mut rig = Rig::new();
    rig.run(
        commands()
            .draw(0)
            .instances(2)
            .draw_indexed(DATA + 1, IndexType::U8, 6)
            .packet(Opcode::IndexType, &[1])
            .packet(Opcode::IndexBase, &[LOW, HIGH])
            .packet(Opcode::DrawIndexOffset2, &[10, 7, 6, 0])
            .instances(0)
            .draw(3),
    );
    let draws: Vec<_> = rig.backend.draws.iter().map(|(draw, _)| (draw.instances, draw.indices)).collect();
    let bytes = Indices { address: DATA + 1, kind: IndexType::U8, available: 6 };
    let clipped = Indices { address: DATA + 28, kind: IndexType::U32, available: 3 };
    assert_eq!(draws, [(2, Some(bytes)), (2, Some(clipped))]);
}

#[test]
fn an_indirect_draw_puts_its_arguments_in_user_data() {
    let mut rig = Rig::new();
    rig.put(16, &[3, 2, 40, 50]);
    rig.run(
        commands()
            .packet(Opcode::SetBase, &[1, LOW, HIGH])
            .packet(Opcode::DrawIndirect, &[16, 0x8c, 0x8d, 2]),
    );
    let (draw, registers) = &rig.backend.draws[0];
    assert_eq!((draw.count, draw.instances, draw.indices), (3, 2, None));
    assert_eq!(registers.user_data(UserData::Gs)[..2], [40, 50]);
}

#[test]
fn a_multi_draw_stops_at_the_count_in_memory() {
    let mut rig = Rig::new();
    rig.put(0, &[3, 1, 0, 10, 11, 0, 6, 2, 4, 20, 21, 0, 9, 1, 0, 0, 0, 0]);
    rig.put(0x100, &[2]);
    rig.run(
        commands()
            .packet(Opcode::SetBase, &[1, LOW, HIGH])
            .packet(Opcode::IndexBase, &[LOW + 0x200, HIGH])
            .packet(Opcode::IndexBufferSize, &[100])
            .packet(
                Opcode::DrawIndexIndirectMulti,
                &[0, 0x8c, 0x8d, 0xc000_008e, 3, LOW + 0x100, HIGH, 24, 0],
            ),
    );
    let (draw, registers) = &rig.backend.draws[1];
    assert_eq!(draw.indices, Some(Indices { address: DATA + 0x208, kind: IndexType::U16, available: 6 }));
    assert_eq!(registers.user_data(UserData::Gs)[..3], [20, 21, 1]);
    assert_eq!(rig.drawn(), [3, 6]);
}

#[test]
fn a_mesh_dispatch_is_a_draw_of_one_vertex_for_each_workgroup() {
    let mut rig = Rig::new();
    rig.put(0, &[2, 3, 4, 0, 5, 0, 1, 0, 7, 1, 2, 0, 9, 9, 9]);
    rig.put(0x100, &[3]);
    let body = [0, 0x90_008d, 0xc000_0000, 4, LOW + 0x100, HIGH, 16, 2];
    rig.run(
        commands()
            .packet(Opcode::SetBase, &[1, LOW, HIGH])
            .instances(6)
            .packet(Opcode::DispatchMeshIndirectMulti, &body),
    );
    let (draw, registers) = &rig.backend.draws[1];
    assert_eq!((draw.instances, &registers.user_data(UserData::Gs)[1..5]), (1, &[7, 1, 2, 2][..]));
    assert_eq!(rig.drawn(), [24, 14]);
}

#[test]
fn streamout_offsets_are_saved_restored_and_drawn_from() {
    let mut rig = Rig::new();
    rig.run(
        commands()
            .packet(Opcode::StrmoutBufferUpdate, &[0x100, 0, 0, 24, 0])
            .packet(Opcode::EventWrite, &[0x1f])
            .packet(Opcode::WaitRegMem, &[3, 0xc03f, 0, 1, 1, 4])
            .packet(Opcode::StrmoutBufferUpdate, &[0x187, LOW, HIGH, 0, 0])
            .packet(Opcode::StrmoutBufferUpdate, &[0x284, 0, 0, LOW, HIGH])
            .packet(Opcode::CopyData, &[0x001, LOW, HIGH, 0xa2cb, 0])
            .set(VgtStrmoutDrawOpaqueVertexStride(16))
            .packet(Opcode::DrawIndexAuto, &[0, 0x42]),
    );
    assert_eq!(rig.get(0), [96]);
    assert_eq!(rig.processor.registers().at::<VgtStrmoutBufferOffset>(2), VgtStrmoutBufferOffset(24));
    assert_eq!(rig.drawn(), [6]);
}

#[test]
fn dispatch_dimensions_are_end_values_or_threads() {
    let mut rig = Rig::new();
    rig.run(
        commands()
            .set_range(ComputeStartX::OFFSET, &[2, 0, 0, 0x0003_0008, 0x0004_0004, 1])
            .dispatch([5, 2, 1], 64)
            .packet(Opcode::DispatchDirect, &[5, 2, 1, 0x01])
            .packet(Opcode::DispatchDirect, &[5, 2, 1, 0x07])
            .packet(Opcode::DispatchDirect, &[17, 8, 1, 0x25])
            .dispatch([5, 0, 1], 64),
    );
    let seen: Vec<_> = rig.backend.dispatches.iter().map(|it| (it.start, it.groups, it.partial)).collect();
    let expected = [
        ([0; 3], [5, 2, 1], None),
        ([2, 0, 0], [3, 2, 1], None),
        ([0; 3], [5, 2, 1], Some([3, 4, 1])),
        ([0; 3], [3, 2, 1], Some([1, 4, 1])),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn indirect_dispatches_have_a_form_for_each_queue() {
    let mut rig = Rig::new();
    rig.put(0, &[1, 2, 3, 4]);
    rig.run(
        commands()
            .raw(&[0xc002_1102, 1, LOW, HIGH])
            .packet(Opcode::SetBase, &[1, 0, 0])
            .packet(Opcode::DispatchIndirect, &[4, 1])
            .packet(Opcode::DispatchIndirect, &[LOW, HIGH, 1]),
    );
    assert_eq!(rig.backend.dispatches.iter().map(|it| it.groups).collect::<Vec<_>>(), [[2, 3, 4], [1, 2, 3]]);
}
