//! Hooks among draws and dispatches.

use puck_gpu::Opcode;

use super::*;

const PRIVATE: u32 = 0xc000_f000;
const PREDICATED: u32 = 1;

#[test]
fn a_hook_for_every_draw_costs_no_submission() {
    let frontend = Frontend::new(&[]);
    let mut machine = Machine::with(on(&frontend));
    machine.gpu.hook(0xf0, |packet, commands| _ = commands.draw(packet.words[1])).unwrap();
    let target = machine.color_target(SCREEN);
    machine.flat_pixel_shader().vertices(&rectangle(0..3, 0..8));
    (0..100).for_each(|_| _ = machine.raw(&[PRIVATE, 6]));
    assert_eq!((machine.run().draws, frontend.calls("vkQueueSubmit")), (100, 1));
    machine.expect(&target, |texel| if texel.x < 3 { u32::MAX } else { 0 });
}

#[test]
fn a_hooked_packet_obeys_a_predicate_that_a_shader_wrote() {
    const IF_DWORD: u32 = 0x4_0100;
    let mut machine = Machine::new();
    let (flags, marks) = (machine.buffer(&[9u32; 8]), machine.buffer(&[0u32; 2]));
    let mark = move |packet: &puck_gpu::Packet, commands: &mut puck_gpu::Commands| {
        commands.write(marks.address + 4 * u64::from(packet.words[1]), &[1]);
    };
    machine.gpu.hook(0xf0, mark).unwrap();
    let store_id = "v_lshlrev_b32 v1, 4, v0\nbuffer_store_dword v0, v1, s[0:3], 0 offen";
    machine.compute_shader([2, 1, 1], &flags.raw(), store_id).dispatch([1; 3]).barrier();
    let [low, high] = flags.pointer();
    for id in 0..2 {
        machine
            .packet(Opcode::SetPredication, &[IF_DWORD, low + 16 * id, high])
            .raw(&[PRIVATE | PREDICATED, id]);
    }
    machine.run();
    assert_eq!(machine.read::<u32>(marks), [0, 1]);
}
