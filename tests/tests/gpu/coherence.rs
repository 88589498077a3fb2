//! The CPU, packets, shaders and images see one memory, wherever the device keeps it.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use puck_command_processor::{Commands, Comparison, Queue};
use puck_features::Feature;
use puck_gpu::{Config, HostMemory};
use puck_hardware::{Guest, GuestAddress};
use puck_tests::{Buffer, Machine, Shape, config};

/// Machines that reach guest memory in place, through device copies of what shaders use, and only by copies.
fn machines() -> impl Iterator<Item = Machine> {
    let modes = [(false, None), (true, None), (false, Some(Feature::ExternalMemoryHost))];
    modes.into_iter().map(|(promote, without)| {
        println!("promotion: {promote}, without: {without:?}");
        let without = without.into_iter().collect();
        Machine::with(Config { promote: Some(promote), without, ..config(Guest::Navi21) })
    })
}

/// Adds s4 to each dword of the buffer in s[0:3].
const ADD: &str = "
    v_lshl_add_u32 v0, s5, 6, v0
    v_lshlrev_b32 v0, 2, v0
    buffer_load_dword v1, v0, s[0:3], 0 offen
    s_waitcnt vmcnt(0)
    v_add_nc_u32 v1, s4, v1
    buffer_store_dword v1, v0, s[0:3], 0 offen";

/// Copies the dword at s[0:1] to s[2:3], through the page table: each of two threads works out both
/// addresses, adding a zero that no plan can know.
const CHASE: &str = "
    v_mul_lo_u32 v1, v0, v0
    v_sub_nc_u32 v0, v1, v0
    v_add_nc_u32 v2, s0, v0
    v_mov_b32 v3, s1
    v_add_nc_u32 v4, s2, v0
    v_mov_b32 v5, s3
    global_load_dword v1, v[2:3], off
    s_waitcnt vmcnt(0)
    global_store_dword v[4:5], v1, off";

/// Copies the constant at s[4:5] to the start of the buffer in s[0:3].
const CONSTANT: &str = "
    s_load_dword s4, s[4:5], 0
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v1, s4
    buffer_store_dword v1, off, s[0:3], 0";

/// Mappings that follow one another, so that ranges span them.
const MAPPINGS: [usize; 3] = [0x1000, 0x21000, 0x2000];
const TOTAL: usize = 0x24000;
const BASE: u64 = 0x7_3ffe_0000;

/// Places are offsets from `BASE`, and multiples of four but for copies.
#[derive(Clone, Copy, Debug)]
enum Step {
    Cpu { at: usize, value: u32 },
    Write { at: usize, value: u32 },
    Fill { at: usize, size: usize, value: u32 },
    Copy { to: usize, from: usize, size: usize },
    Add { at: usize, size: usize, value: u32 },
    Chase { to: usize, from: usize },
    Constant { to: usize, from: usize },
}

/// Most steps fall near one of the mappings' ends, so that they meet each other.
fn step() -> impl Strategy<Value = Step> {
    let spots = prop::sample::select(vec![0xff0, 0xfff0, 0x1_fff0, 0x2_1ff0]);
    let place = (spots, 0..8usize).prop_map(|(spot, dword)| spot + 4 * dword);
    let size = prop::sample::select(vec![4, 8, 12, 64, 0x1010]);
    (0..7, place.clone(), place, size, any::<u32>(), 0..4usize).prop_map(
        |(kind, at, from, size, value, skew)| match kind {
            0 => Step::Cpu { at, value },
            1 => Step::Write { at, value },
            2 => Step::Fill { at, size, value },
            3 => Step::Copy { to: at + skew, from, size: size - 1 },
            4 => Step::Add { at, size, value },
            5 => Step::Chase { to: at, from },
            _ => Step::Constant { to: at, from },
        },
    )
}

fn apply(step: Step, memory: &mut [u8]) {
    let mut change = |at: usize, size: usize, change: &dyn Fn(u32) -> u32| {
        for dword in memory[at..at + size].chunks_exact_mut(4) {
            let value = change(bytemuck::pod_read_unaligned(dword));
            dword.copy_from_slice(&value.to_le_bytes());
        }
    };
    match step {
        Step::Cpu { at, value } | Step::Write { at, value } => change(at, 4, &|_| value),
        Step::Fill { at, size, value } => change(at, size, &|_| value),
        Step::Add { at, size, value } => change(at, size, &|old| old.wrapping_add(value)),
        Step::Copy { to, from, size } => memory.copy_within(from..from + size, to),
        Step::Chase { to, from } | Step::Constant { to, from } => memory.copy_within(from..from + 4, to),
    }
}

fn part(at: usize, size: usize) -> Buffer {
    Buffer { address: GuestAddress::new(BASE + at as u64), size: size as u32 }
}

fn perform(step: Step, machine: &mut Machine) {
    let address = |at| part(at, 0).address;
    match step {
        Step::Cpu { at, value } => {
            machine.run();
            machine.gpu.write(address(at), &value.to_le_bytes()).unwrap();
        }
        Step::Write { at, value } => _ = machine.write(address(at), &[value]),
        Step::Fill { at, size, value } => _ = machine.fill(address(at), size as u32, value),
        Step::Copy { to, from, size } => _ = machine.copy(address(to), address(from), size as u32),
        Step::Add { at, size, value } => {
            let data = [&part(at, size).raw()[..], &[value]].concat();
            machine.compute_shader([64, 1, 1], &data, ADD).dispatch([size.div_ceil(256) as u32, 1, 1]);
        }
        Step::Chase { to, from } => {
            let data = [part(from, 4).pointer(), part(to, 4).pointer()].concat();
            machine.compute_shader([2, 1, 1], &data, CHASE).dispatch([1, 1, 1]);
        }
        Step::Constant { to, from } => {
            let data = [&part(to, 4).raw()[..], &part(from, 4).pointer()].concat();
            machine.compute_shader([1, 1, 1], &data, CONSTANT).dispatch([1, 1, 1]);
        }
    }
    machine.barrier();
}

#[test]
fn any_mix_of_accesses_matches_a_byte_array() {
    let mut runner = TestRunner::deterministic();
    for mut machine in machines() {
        let mut model = vec![0; TOTAL];
        MAPPINGS.iter().fold(0, |at, size| {
            machine.gpu.map(part(at, 0).address, *size as u64).unwrap();
            at + size
        });
        for _ in 0..8 {
            let steps = prop::collection::vec(step(), 12).new_tree(&mut runner).unwrap().current();
            for &step in &steps {
                apply(step, &mut model);
                perform(step, &mut machine);
            }
            machine.run();
            let found = machine.read::<u8>(part(0, TOTAL));
            let difference = found.iter().zip(&model).position(|(found, expected)| found != expected);
            assert_eq!(difference, None, "after {steps:#x?}");
        }
    }
}

#[test]
fn work_after_a_wait_sees_what_the_cpu_wrote_before_the_label() {
    for mut machine in machines() {
        let [data, label] = [5u32, 0].map(|value| machine.buffer(&[value]));
        machine.compute_shader([64, 1, 1], &[&data.raw()[..], &[1]].concat(), ADD).dispatch([1, 1, 1]).run();
        let mut commands = Commands::default();
        commands.dispatch([1, 1, 1], 64).wait(label.address, Comparison::Equal, 1).dispatch([1, 1, 1], 64);
        let placed = machine.buffer(commands.words());
        machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]);
        assert_eq!(machine.gpu.wait_idle().unwrap().len(), 1);
        assert_eq!(machine.read::<u32>(data), [7]);
        machine.gpu.write(data.address, &100u32.to_le_bytes()).unwrap();
        machine.gpu.write(label.address, &1u32.to_le_bytes()).unwrap();
        machine.run();
        assert_eq!(machine.read::<u32>(data), [101]);
    }
}

#[test]
fn a_range_that_is_mapped_anew_is_not_the_old_one() {
    for mut machine in machines() {
        let [source, result] = [7u32, 9].map(|value| machine.buffer(&[value]));
        machine.compute_shader([2, 1, 1], &[source.pointer(), result.pointer()].concat(), CHASE);
        machine.dispatch([1, 1, 1]).run();
        assert_eq!(machine.read::<u32>(result), [7]);
        machine.gpu.unmap(source.address, 0x1000).unwrap();
        assert_eq!(machine.dispatch([1, 1, 1]).run_unchecked().faults.len(), 1);
        assert_eq!(machine.read::<u32>(result), [0]);
        machine.gpu.map(source.address, 0x1000).unwrap();
        machine.gpu.write(source.address, &8u32.to_le_bytes()).unwrap();
        machine.dispatch([1, 1, 1]).run_unchecked();
        assert_eq!(machine.read::<u32>(result), [8]);
    }
}

#[test]
fn a_target_and_its_bytes_follow_each_other() {
    for mut machine in machines() {
        let target = machine.color_target(Shape::COLOR);
        let [by_plan, by_pointer] = [0, 1].map(|_| machine.buffer(&[0f32]));
        machine.flat_pixel_shader().cover().barrier();
        let first = target.memory.pointer();
        machine
            .compute_shader([1, 1, 1], &[&by_plan.raw()[..], &first].concat(), CONSTANT)
            .dispatch([1, 1, 1]);
        machine.fill(target.memory.address, target.memory.size, 2f32.to_bits()).barrier();
        machine.draw_vertices(&puck_tests::rectangle(0..1, 0..1).map(|vertex| vertex.value(3.0))).barrier();
        machine
            .compute_shader([2, 1, 1], &[first, by_pointer.pointer()].concat(), CHASE)
            .dispatch([1, 1, 1])
            .run();
        assert_eq!([by_plan, by_pointer].map(|result| machine.read::<f32>(result)[0]), [1.0, 3.0]);
        machine.expect(&target, |at| [if at.x + at.y == 0 { 3f32 } else { 2.0 }; 4]);

        machine.paint(&target, |_| [4f32; 4]);
        machine.draw_vertices(&puck_tests::rectangle(0..1, 0..1)).run();
        machine.expect(&target, |at| [if at.x + at.y == 0 { 1f32 } else { 4.0 }; 4]);
    }
}

#[test]
fn memory_that_is_mapped_twice_is_one_memory() {
    for mut machine in machines().take(2) {
        let memory = HostMemory::zeroed(0x1000).unwrap();
        for view in [part(0, 4), part(0x10_0000, 4)] {
            machine.gpu.map_host(view.address, memory.clone()).unwrap();
            machine.compute_shader([64, 1, 1], &[&view.raw()[..], &[1]].concat(), ADD);
            machine.dispatch([1, 1, 1]).barrier();
        }
        machine.run();
        assert_eq!(machine.read::<u32>(part(0, 4)), [2]);
    }
}

#[test]
fn a_global_store_with_a_bounded_offset_is_written_back_to_its_last_byte() {
    // How RADV fills a buffer: the threads past the end repeat the last store.
    let fill = "v_lshl_add_u32 v0, s4, 6, v0
                v_lshlrev_b32 v0, 2, v0
                v_min_i32 v0, s2, v0
                v_mov_b32 v1, s3
                global_store_dword v0, v1, s[0:1] offset:4";
    for mut machine in machines() {
        let memory = machine.buffer(&[0u32; 200]);
        for (last, groups, value) in [(150, 3, 1), (150, 1, 2), (9, 3, 3)] {
            let data = [&memory.pointer()[..], &[4 * last, value]].concat();
            machine.compute_shader([64, 1, 1], &data, fill).dispatch([groups, 1, 1]).run();
        }
        let runs = [(0, 1), (3, 10), (2, 54), (1, 87), (0, 48)];
        let expected: Vec<u32> = runs.into_iter().flat_map(|(value, count)| vec![value; count]).collect();
        assert_eq!(machine.read::<u32>(memory), expected);
    }
}
