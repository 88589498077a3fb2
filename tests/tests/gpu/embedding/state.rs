//! What draws leave behind outside guest memory is saved too.

use std::time::{Duration, Instant};

use puck_gpu::{Access, Gpu, Protection, SaveOptions};
use puck_hardware::registers::*;

use super::*;

/// Carries on in a new GPU.
fn move_on(machine: &mut Machine) {
    let mut state = Vec::new();
    machine.run();
    machine.gpu.save_state(&mut state, SaveOptions::default()).unwrap();
    machine.gpu = Gpu::new(config(machine.guest)).unwrap();
    assert!(machine.gpu.restore_state(&state).unwrap().is_empty());
}

#[test]
fn registers_and_a_target_that_only_an_image_holds_carry_over() {
    let mut machine = Machine::new();
    let target = draw(&mut machine, SCREEN, [1.0, 0.0, 0.0, 0.0]);
    machine
        .gpu
        .protect(target.memory.address, 0x1_0000, Protection { cpu: Access::None, ..Default::default() })
        .unwrap();
    move_on(&mut machine);
    machine.draw_vertices(&rectangle(2..5, 0..8)).run();
    machine.expect(&target, |texel| [0xff, 0xff, u32::MAX, u32::MAX, u32::MAX, 0, 0, 0][texel.x as usize]);
}

#[test]
fn an_open_query_goes_on_counting() {
    let mut machine = Machine::new();
    let query = machine.buffer(&[0u64; 32]);
    machine
        .set(DbCountControl(0).with_perfect_zpass_counts(true).with_zpass_enable(1))
        .count_samples(query.address);
    move_on(&mut machine);
    draw(&mut machine, SCREEN, [1.0; 4]);
    move_on(&mut machine);
    machine.draw_vertices(&rectangle(0..1, 0..5)).count_samples(query.address + 8);
    machine.run();
    assert_eq!(machine.read::<u64>(query).chunks(2).map(|pair| pair[1] - pair[0]).sum::<u64>(), 3 * 8 + 5);
}

#[test]
fn the_clock_stands_still_between_saving_and_restoring() {
    const CLOCK_TO_MEMORY: u32 = 9 | 5 << 8 | 1 << 16;
    let (mut machine, mut state) = (Machine::new(), Vec::new());
    let stamp = machine.buffer(&[0u64]);
    let now = |machine: &mut Machine| {
        machine
            .packet(puck_gpu::Opcode::CopyData, &[&[CLOCK_TO_MEMORY, 0, 0], &stamp.pointer()[..]].concat());
        machine.run();
        Duration::from_nanos(10 * machine.read::<u64>(stamp)[0])
    };
    now(&mut machine);
    let start = Instant::now();
    let saved = now(&mut machine);
    machine.gpu.save_state(&mut state, SaveOptions::default()).unwrap();
    let pause = Duration::from_millis(200);
    std::thread::sleep(pause);
    machine.gpu.restore_state(&state).unwrap();
    let restored = now(&mut machine);
    assert!((saved..saved + start.elapsed() - pause).contains(&restored), "{saved:?}, then {restored:?}");
}
