use puck_hardware::registers::UserData;

use super::hooks::store_register;
use super::*;

/// What [`busy`] saved when the format had version 1.
const VERSION_1: &[u8] = include_bytes!("version-1.state");
const LOCKED: GuestAddress = GuestAddress::new(0x30_0000);

fn saved(gpu: &Gpu, host_memory: bool) -> Vec<u8> {
    let mut state = Vec::new();
    gpu.save_state(&mut state, SaveOptions { host_memory }).unwrap();
    state
}

/// A GPU with something of everything: its memory, the frontend's, a read-only page, registers, a counter, a
/// stalled submission, a reset and a submission behind that.
fn busy() -> (Gpu, AddressSpace) {
    let gpu = start(config());
    let cpu = share(&gpu);
    cpu.write(DATA + 0x100, &5u32.to_le_bytes()).unwrap();
    gpu.map(LOCKED, 0x1000).unwrap();
    gpu.write(LOCKED, &6u32.to_le_bytes()).unwrap();
    gpu.protect(LOCKED, 0x1000, Protection { gpu_writes: false, ..Default::default() }).unwrap();
    let mut commands = Commands::default();
    commands
        .user_data(UserData::Compute, &[0xfeed])
        .count_samples(CODE + 0x8000)
        .write(GuestAddress::GDS, &[8]);
    store_register(commands.wait(DATA, Comparison::Equal, 1), DATA + 4).copy(DATA + 8, DATA + 0x100, 4);
    submit(&gpu, Queue::Graphics, 0, commands.copy(DATA + 12, GuestAddress::GDS, 4));
    gpu.reset_queue(Queue::Graphics);
    submit(
        &gpu,
        Queue::Graphics,
        1,
        store_register(&mut Commands::default(), DATA + 0x100).write(LOCKED, &[7]),
    );
    (gpu, cpu)
}

fn assert_carries_on(gpu: &Gpu, cpu: &AddressSpace, state: &[u8]) {
    let fences = gpu.restore_state(state).unwrap();
    assert!(matches!(fences[..], [(Queue::Graphics, _), (Queue::Graphics, _)]));
    assert_eq!(gpu.wait_idle().unwrap().len(), 1);
    cpu.write(DATA, &1u32.to_le_bytes()).unwrap();
    fences.iter().for_each(|(_, fence)| fence.wait().unwrap());
    assert_eq!([4, 8, 12, 0x100].map(|offset| cpu_word(cpu, DATA + offset)), [0xfeed, 5, 8, 0]);
    assert_eq!(word(gpu, LOCKED), 6);
}

#[test]
fn version_1_and_todays_state_restore_over_whatever_a_gpu_had() {
    let state = saved(&busy().0, true);
    for state in [&state[..], VERSION_1] {
        let gpu = start(config());
        let cpu = share(&gpu);
        cpu.fill(DATA, SIZE, 99).unwrap();
        gpu.map(LOCKED + 0x1000, 0x1000).unwrap();
        let replaced =
            submit(&gpu, Queue::Compute(0), 0, Commands::default().wait(DATA, Comparison::Equal, 1));
        assert_carries_on(&gpu, &cpu, state);
        assert!(matches!(replaced.wait(), Err(Error::Replaced)));
        assert!(gpu.check_mapped(LOCKED + 0x1000, 1).is_err() && cpu_word(&cpu, DATA + (SIZE - 4)) == 0);
    }
}

#[test]
fn a_gpu_goes_back_to_its_state_again_and_again() {
    let (gpu, cpu) = busy();
    let state = saved(&gpu, true);
    (0..3).for_each(|_| assert_carries_on(&gpu, &cpu, &state));
}

#[test]
fn the_frontend_may_save_its_memory_itself() {
    let (gpu, cpu) = busy();
    let (state, mut own) = (saved(&gpu, false), vec![0; SIZE as usize]);
    cpu.read(DATA, &mut own).unwrap();
    own[0x200] = 42;
    let other = start(config());
    let cpu = share(&other);
    cpu.write(DATA, &own).unwrap();
    assert_carries_on(&other, &cpu, &state);
    assert_eq!(cpu_word(&cpu, DATA + 0x200), 42);
}

#[test]
fn a_state_that_is_refused_changes_nothing() {
    let gpu = start(config());
    gpu.write(CODE, &[9; 4]).unwrap();
    let refusal =
        |gpu: &Gpu, state: &[u8]| gpu.restore_state(state).err().expect("it should be refused").to_string();
    assert!(refusal(&gpu, VERSION_1).contains("0x10000 bytes at 0x200000: map it first"));
    let cpu = share(&gpu);
    cpu.fill(DATA, SIZE, 99).unwrap();
    for at in 0..VERSION_1.len() {
        let mut flipped = VERSION_1.to_vec();
        flipped[at] ^= 0x10;
        let (damage, cut) = match at {
            0..8 => ("not a saved state", "not a saved state"),
            8..12 => ("format version", "cut short"),
            _ => ("is damaged", "cut short"),
        };
        assert!(
            refusal(&gpu, &flipped).contains(damage) && refusal(&gpu, &VERSION_1[..at]).contains(cut),
            "{at}"
        );
    }
    assert_eq!((word(&gpu, CODE), cpu_word(&cpu, DATA + 0x100)), (0x0909_0909, 99));
    let console = Gpu::new(Config::new(Guest::Ps5)).unwrap();
    assert_eq!(refusal(&console, VERSION_1), "the saved state is of a navi21 GPU, and this is a ps5");
}

#[test]
fn a_writer_that_fails_is_an_error_and_the_gpu_goes_on() {
    let (gpu, cpu) = busy();
    assert!(matches!(gpu.save_state(&mut [0; 30][..], SaveOptions::default()), Err(Error::Save(_))));
    cpu.write(DATA, &1u32.to_le_bytes()).unwrap();
    gpu.finish().unwrap();
    assert_eq!(cpu_word(&cpu, DATA + 4), 0xfeed);
}

#[test]
fn memory_that_is_mapped_twice_or_read_only_stays_so_in_a_capture_its_replay_and_that_state() {
    let (gpu, file) = (start(config()), tempfile::NamedTempFile::new().unwrap());
    let cpu = share(&gpu);
    let (twin, page) =
        (LOCKED + 0x1000, cpu.pieces(DATA.get() + 0x2000..DATA.get() + 0x3000).next().unwrap());
    gpu.map_host(twin, page.memory).unwrap();
    gpu.map(LOCKED, 0x1000).unwrap();
    gpu.start_capture(file.path(), CaptureOptions::default()).unwrap();
    gpu.protect(LOCKED, 0x1000, Protection { gpu_writes: false, ..Default::default() }).unwrap();
    let check = |gpu: &Gpu, value| {
        let mut commands = Commands::default();
        commands.fill(twin, 4, value).barrier().copy(DATA, DATA + 0x2000, 4).fill(LOCKED, 4, 1);
        submit(gpu, Queue::Graphics, 0, &commands).wait().unwrap();
        assert_eq!((word(gpu, DATA), word(gpu, LOCKED)), (value, 0));
    };
    check(&gpu, 1);
    gpu.stop_capture().unwrap();

    let (replayed, input) = (Gpu::new(config()).unwrap(), Input::open(file.path()).unwrap());
    assert_eq!(Replay::new(&replayed, &input).finish().unwrap().failures, [""; 0]);
    check(&replayed, 2);
    let restored = Gpu::new(config()).unwrap();
    restored.restore_state(&saved(&replayed, true)).unwrap();
    check(&restored, 3);
}
