//! What a draw costs the host.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::mpsc;

use puck_command_processor::{Commands, Comparison, Queue};
use puck_hardware::registers::*;
use puck_tests::{Machine, Shape};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller vouches for it.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches for it.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs `draws` draws that differ in user data, and returns all allocations of the GPU's thread so far.
fn allocations_after(machine: &mut Machine, draws: u32) -> u64 {
    // The wait keeps the submission from finishing before the callback, which runs on that thread, is set.
    let label = machine.buffer(&[0u32]);
    let mut commands = Commands::default();
    for draw in 0..draws {
        commands.user_data(UserData::Ps, &[(draw as f32).to_bits()]).draw(6);
    }
    commands.wait(label.address, Comparison::Equal, 1);
    let placed = machine.buffer(commands.words());
    let (sender, receiver) = mpsc::sync_channel(1);
    let fence = machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]);
    fence.on_complete(move |_| sender.send(ALLOCATIONS.get()).unwrap());
    machine.gpu.write(label.address, &1u32.to_le_bytes()).unwrap();
    receiver.recv().unwrap()
}

#[test]
fn a_draw_that_changes_user_data_allocates_nothing() {
    const DRAWS: u32 = 1000;
    let mut machine = Machine::new();
    let target = machine.color_target(Shape::COLOR);
    let source = "v_mov_b32 v4, s0\nexp mrt0 v4, v4, v4, v4 done vm";
    machine.pixel_shader(SpiPsInputEna(0), &[0], source).cover().run();
    let [warm, measured] = [(); 2].map(|()| allocations_after(&mut machine, DRAWS));
    // A submission allocates a little, however long it is.
    assert!((1..u64::from(DRAWS) / 10).contains(&(measured - warm)), "{} allocations", measured - warm);
    machine.run();
    machine.expect(&target, |_| [(DRAWS - 1) as f32; 4]);
}
