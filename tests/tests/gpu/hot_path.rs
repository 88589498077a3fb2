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

#[test]
fn each_draw_sees_its_own_user_data_whether_that_is_a_value_or_a_pointer() {
    const ONE: u32 = 1;
    let mut machine = Machine::new();
    let (target, table) = (machine.color_target(Shape::COLOR), machine.buffer(&[100f32, 200.0, 400.0]));
    let add = CbBlendControl(0).with_enable(true).with_color_srcblend(ONE).with_color_destblend(ONE);
    let source = "s_load_dword s0, s[0:1], 0
                  s_waitcnt lgkmcnt(0)
                  v_mov_b32 v4, s2
                  v_add_f32 v4, s0, v4
                  exp mrt0 v4, v4, v4, v4 done vm";
    let [low, high] = table.pointer();
    machine.pixel_shader(SpiPsInputEna(0), &[low, high, 0], source).set(add);
    machine.cover();
    for (entry, value) in [(0, 1f32), (0, 2.0), (1, 2.0), (1, 4.0), (2, 8.0), (2, 8.0)] {
        machine.user_data(UserData::Ps, &[low + 4 * entry, high, value.to_bits()]).draw(6);
    }
    // The same pointer, to another value.
    machine
        .write(table.address + 8, &[800f32.to_bits()])
        .user_data(UserData::Ps, &[low + 8, high, 0])
        .draw(6);
    machine.run();
    machine.expect(&target, |_| [100f32 + 101.0 + 102.0 + 202.0 + 204.0 + 408.0 + 408.0 + 800.0; 4]);
}
