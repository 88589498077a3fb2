//! Looking ahead. The stream is held at a wait, so that the other threads get there first.

use std::sync::Arc;

use puck_command_processor::{Comparison, Queue};
use puck_gpu::{HostMemory, Replacement};
use puck_tests::{Buffer, TexelFormat, Topology, assemble};

use super::*;

/// A stream whose first draw is new, and which then waits for the label.
fn held(threads: Option<usize>) -> (Sum, Buffer) {
    let mut sum = Sum::with(Compiling { threads, ..Compiling::default() });
    let label = sum.machine.buffer(&[0u32]);
    sum.add(&[1]).machine.wait(label.address, Comparison::Equal, 1);
    (sum, label)
}

/// Submits, and returns the report once nothing but the wait is left.
fn run_to_wait(machine: &mut Machine) -> Report {
    let commands = std::mem::take(&mut **machine);
    let placed = machine.buffer(commands.words());
    machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]);
    rest(machine)
}

fn rest(machine: &Machine) -> Report {
    assert_eq!(machine.gpu.wait_idle().unwrap().len(), 1);
    machine.gpu.finish_compiling().unwrap();
    machine.gpu.report()
}

fn release(sum: &mut Sum, label: Buffer) -> Report {
    sum.machine.gpu.write(label.address, &1u32.to_le_bytes()).unwrap();
    sum.check()
}

#[test]
fn draws_and_dispatches_further_on_find_their_pipelines_built() {
    for (threads, expected) in [(None, 5), (Some(0), 0)] {
        let (mut sum, label) = held(threads);
        let (machine, result) = (&mut sum.add(&[2, 3]).machine, [0u32]);
        let result = machine.buffer(&result);
        let store = "v_mov_b32 v1, 7\nbuffer_store_dword v1, off, s[0:3], 0";
        machine.compute_shader([1, 1, 1], &result.raw(), store).dispatch([1, 1, 1]);
        // The same shaders, for other formats and then for other primitives.
        machine.color_target(Shape { format: TexelFormat::RGBA8_UNORM, ..Shape::COLOR });
        machine.draw(6);
        machine.topology(Topology::Lines).draw(6);

        let before = run_to_wait(machine);
        let after = release(&mut sum, label);
        assert_eq!((before.pipelines_created, after.pipelines_created), (1, 6));
        assert_eq!(after.pipelines.ahead - before.pipelines.ahead, expected);
        assert_eq!(sum.machine.read::<u32>(result), [7]);
    }
}

#[test]
fn looking_ahead_goes_on_behind_more_guesses_than_are_made_at_once() {
    let (mut sum, label) = held(None);
    let add = |sum: &mut Sum, value| {
        let address = sum.machine.program(&shader(value));
        sum.add_from(address, value);
    };
    // Each address is another guess, but all except the last have one pipeline.
    [1; 2100].into_iter().chain([2]).for_each(|value| add(&mut sum, value));
    let second = sum.machine.buffer(&[0u32]);
    sum.machine.wait(second.address, Comparison::Equal, 1);
    [3, 4].into_iter().for_each(|value| add(&mut sum, value));
    run_to_wait(&mut sum.machine);
    sum.machine.gpu.write(label.address, &1u32.to_le_bytes()).unwrap();

    let before = rest(&sum.machine);
    let after = release(&mut sum, second);
    assert_eq!((before.pipelines_created, after.pipelines.ahead - before.pipelines.ahead), (3, 2));
}

#[test]
fn a_wrong_guess_is_neither_run_nor_counted() {
    let (mut sum, label) = held(None);
    let code = |source: &str| assemble(&format!("{source}\ns_endpgm"), 64);
    let guessed =
        [code(&shader(100)), code("s_trap 1\ns_sendmsghalt sendmsg(MSG_INTERRUPT)"), vec![u32::MAX; 8]];
    let places = guessed.map(|words| sum.machine.buffer(&words).address);
    places.into_iter().for_each(|address| sum.add_from(address, 2));
    let before = run_to_wait(&mut sum.machine);
    for address in places {
        sum.machine.gpu.write(address, bytemuck::cast_slice(&code(&shader(2)))).unwrap();
    }
    assert_eq!(release(&mut sum, label).shaders_compiled, before.shaders_compiled + 1);
}

#[test]
fn a_replacement_serves_its_own_address_and_not_the_same_code_elsewhere() {
    let place = |sum: &mut Sum| sum.add(&[1]).machine.program(&shader(2));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytemuck::cast_slice(&assemble(&format!("{}\ns_endpgm", shader(100)), 64)))
        .unwrap();
    // Every machine allocates alike.
    let name = format!("pixel-{:x}", place(&mut Sum::with(Compiling::default())).get());
    let replacements = vec![Replacement::open(Some(&name), file.path()).unwrap()];
    let mut sum = Sum::with(Compiling { replacements, ..Compiling::default() });
    let (replaced, other) = (place(&mut sum), sum.machine.program(&shader(2)));
    for (address, value) in [(other, 2), (replaced, 100), (other, 2)] {
        sum.add_from(address, value);
    }
    sum.check();
}

#[test]
fn looking_ahead_keeps_no_unmapped_memory_alive() {
    let (mut sum, label) = held(None);
    let (address, memory) = (GuestAddress::new(0x10_0000), HostMemory::zeroed(0x1000).unwrap());
    let owner = Arc::downgrade(memory.owner());
    sum.machine.gpu.map_host(address, memory).unwrap();
    run_to_wait(&mut sum.add(&[2]).machine);
    sum.machine.gpu.unmap(address, 0x1000).unwrap();
    assert_eq!(owner.strong_count(), 0);
    release(&mut sum, label);
}
