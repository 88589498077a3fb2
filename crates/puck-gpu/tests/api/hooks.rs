use std::sync::Mutex;

use puck_hardware::registers::{ComputeUserData, Register, UserData};
use tempfile::NamedTempFile;

use super::*;

/// A packet of the frontend's own, with one dword.
pub fn private(value: u32) -> [u32; 2] {
    [0xc000_f000, value]
}

/// Copies the first register of compute user data to `target`.
pub fn store_register(commands: &mut Commands, target: GuestAddress) -> &mut Commands {
    const REGISTER_TO_MEMORY: u32 = 5 << 8;
    let register = ComputeUserData::ROW.offset.absolute();
    commands.packet(Opcode::CopyData, &[REGISTER_TO_MEMORY, register, 0, target.get() as u32, 0])
}

/// Makes a private packet set that register.
fn hook_register(gpu: &Gpu) {
    gpu.hook(0xf0, |packet, commands| _ = commands.user_data(UserData::Compute, &packet.words[1..])).unwrap();
}

#[test]
fn a_hooks_commands_run_in_the_packets_place_in_a_replay_too() {
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    hook_register(&gpu);
    let mut commands = Commands::default();
    store_register(store_register(commands.raw(&private(7)), DATA).raw(&private(8)), DATA + 4);
    submit(&gpu, Queue::Graphics, 0, &commands).wait().unwrap();
    assert_eq!([cpu_word(&cpu, DATA), cpu_word(&cpu, DATA + 4)], [7, 8]);

    gpu.start_capture(file.path(), CaptureOptions::default()).unwrap();
    store_register(store_register(commands.raw(&private(9)), DATA + 8).raw(&private(10)), DATA + 12);
    submit(&gpu, Queue::Compute(2), 1, &commands).wait().unwrap();
    gpu.stop_capture().unwrap();
    assert_clean(&gpu);
    let replayed = captures::replay(file.path()).0;
    assert_eq!([0, 4, 8, 12].map(|offset| word(&replayed, DATA + offset)), [7, 8, 9, 10]);
    assert!(survey(&Input::open(file.path()).unwrap(), |_, _, _| ()).unwrap().is_clean());
}

#[test]
fn a_hook_takes_known_packets_until_it_is_removed_and_may_use_the_gpu() {
    let (gpu, seen) = (Arc::new(start(config())), Arc::new(Mutex::new(Vec::new())));
    let (weak, log) = (Arc::downgrade(&gpu), seen.clone());
    let hook = move |packet: &Packet, commands: &mut Commands| {
        let gpu = weak.upgrade().unwrap();
        gpu.write(CODE + 0x8000, &packet.words[1].to_le_bytes()).unwrap();
        log.lock().unwrap().push((packet.clone(), matches!(gpu.wait_idle(), Err(Error::WaitInCallback))));
        commands.raw(&packet.words).copy(CODE + 0x8004, CODE + 0x8000, 4);
    };
    gpu.hook(Opcode::Nop as u8, hook).unwrap();
    // The console's libraries keep a kind of their own in the low bits of a NOP's header.
    let words = [0xc001_1044, 5, 6];
    submit(&gpu, Queue::Compute(55), 0, Commands::default().raw(&words)).wait().unwrap();
    gpu.unhook(Opcode::Nop as u8).unwrap();
    submit(&gpu, Queue::Graphics, 1, Commands::default().raw(&[0xc000_1044, 9])).wait().unwrap();
    let packet = Packet { queue: Queue::Compute(55), address: CODE, words: words.to_vec() };
    assert_eq!((&seen.lock().unwrap()[..], word(&gpu, CODE + 0x8004)), (&[(packet, true)][..], 5));
    assert_clean(&gpu);
}

#[test]
fn a_replacement_may_wait_and_call_commands_that_are_hooked_in_turn() {
    let gpu = start(config());
    let cpu = share(&gpu);
    hook_register(&gpu);
    let mut inner = Commands::default();
    gpu.write(CODE + 0x8000, inner.raw(&private(3)).bytes()).unwrap();
    let outer = move |_: &Packet, commands: &mut Commands| {
        commands.call(inner.at(CODE + 0x8000)).wait(DATA, Comparison::Equal, 1);
        store_register(commands, DATA + 4);
    };
    gpu.hook(0xf1, outer).unwrap();
    let fence =
        submit(&gpu, Queue::Graphics, 0, Commands::default().write(DATA + 8, &[2]).raw(&[0xc000_f100, 0]));
    assert_eq!((gpu.wait_idle().unwrap().len(), cpu_word(&cpu, DATA + 8)), (1, 2));
    cpu.write(DATA, &1u32.to_le_bytes()).unwrap();
    fence.wait().unwrap();
    assert_eq!(cpu_word(&cpu, DATA + 4), 3);
    assert_clean(&gpu);
}

#[test]
fn too_long_a_replacement_is_a_fault_and_the_stream_goes_on() {
    let gpu = start(config());
    gpu.hook(0xf0, |packet, commands| _ = commands.raw(&vec![0x8000_0000; packet.words[1] as usize]))
        .unwrap();
    let mut commands = Commands::default();
    commands.raw(&private(0x4000)).raw(&private(0x4001)).raw(&private(0)).write(CODE + 0x8000, &[1]);
    submit(&gpu, Queue::Graphics, 0, &commands).wait().unwrap();
    let faults = gpu.report().faults;
    assert!(
        matches!(&faults[..], [fault] if fault.reason.contains("limit of 64 KiB [packet at 0x100008")),
        "{faults:?}"
    );
    assert_eq!(word(&gpu, CODE + 0x8000), 1);
}

#[test]
fn a_reset_comes_between_the_submissions_around_it_in_a_replay_too() {
    let (gpu, file) = (start(config()), NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    cpu.fill(DATA + 4, 8, 99).unwrap();
    let mut first = Commands::default();
    store_register(first.user_data(UserData::Compute, &[7]).wait(DATA, Comparison::Equal, 1), DATA + 4);
    submit(&gpu, Queue::Graphics, 0, &first);
    gpu.reset_queue(Queue::Graphics);
    let fence = submit(&gpu, Queue::Graphics, 1, store_register(&mut Commands::default(), DATA + 8));
    gpu.start_capture(file.path(), CaptureOptions::default()).unwrap();
    cpu.write(DATA, &1u32.to_le_bytes()).unwrap();
    fence.wait().unwrap();
    gpu.stop_capture().unwrap();
    for gpu in [gpu, captures::replay(file.path()).0] {
        assert_eq!([word(&gpu, DATA + 4), word(&gpu, DATA + 8)], [7, 0]);
    }
}

#[test]
fn a_listener_hears_every_event_in_order_and_may_present() {
    const INTERRUPT: u32 = 1 << 24;
    let (gpu, heard) = (Arc::new(start(config())), Arc::new(Mutex::new(Vec::new())));
    share(&gpu);
    let (own, log) = (gpu.clone(), heard.clone());
    let listener =
        gpu.on_event(move |event| log.lock().unwrap().push((event, own.present(&row(1)).unwrap().rgba)));
    let mut commands = Commands::default();
    commands.fill(DATA, 4, 0x0403_0201);
    (1..=3).for_each(|context| {
        _ = commands.packet(Opcode::ReleaseMem, &[0x528, INTERRUPT, 0, 0, 0, 0, context])
    });
    submit(&gpu, Queue::Graphics, 0, &commands).wait().unwrap();
    drop(listener.unwrap());
    let expected =
        [1, 2, 3].map(|context| (Event::Interrupt { queue: Queue::Graphics, context }, vec![1, 2, 3, 4]));
    assert_eq!((&heard.lock().unwrap()[..], Arc::strong_count(&gpu)), (&expected[..], 1));
}
