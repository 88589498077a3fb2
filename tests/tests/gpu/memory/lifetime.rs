//! Mappings that change under the GPU.

use std::sync::Arc;

use puck_command_processor::{Commands, Queue};
use puck_gpu::{Config, HostMemory};
use puck_hardware::Guest;
use puck_tests::Machine;

use super::cooperation::{paint, peek, target};
use super::{Backing, add, chase, dwords, machines};

#[test]
fn memory_that_is_unmapped_in_flight_gets_its_writes_and_is_let_go() {
    for (mut machine, is_visible) in machines().zip([true, false, true]) {
        let address = target(&mut machine).memory.address;
        machine.gpu.map(address, 0x4000).unwrap();
        paint(&mut machine, 2.0).run();
        let mut commands = Commands::default();
        (0..200).for_each(|_| _ = commands.draw(6));
        let placed = machine.buffer(commands.words());
        for round in 1..=4 {
            let memory = HostMemory::zeroed(0x4000).unwrap();
            machine.gpu.unmap(address, 0x4000).unwrap();
            machine.gpu.map_host(address, memory.clone().with_cpu_visible(is_visible)).unwrap();
            let fence = machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]);
            while machine.gpu.report().draws <= 200 * round {
                std::thread::yield_now();
            }
            machine.gpu.unmap(address, 0x4000).unwrap();
            assert_eq!((peek(&memory), Arc::strong_count(memory.owner())), (2f32.to_bits(), 1));
            fence.wait().unwrap();
        }
        machine.run();
    }
}

#[test]
fn a_range_that_is_mapped_anew_is_not_the_old_one() {
    for mut machine in machines() {
        let [source, result] = [7u32, 9].map(|value| machine.buffer(&[value]));
        chase(&mut machine, result, source).run();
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

/// Budgets that never evict, on a device that has `memory_limit` bytes.
fn cramped(backing: Backing, memory_limit: u64) -> Machine {
    let (image_budget, mirror_budget, memory_limit) = (Some(u64::MAX), Some(u64::MAX), Some(memory_limit));
    Machine::with(Config { image_budget, mirror_budget, memory_limit, ..backing.config(Guest::Navi21) })
}

#[test]
fn a_full_device_evicts_and_goes_on() {
    for backing in Backing::ALL {
        let mut machine = cramped(backing, 1 << 20);
        machine.flat_pixel_shader();
        let images = [1f32, 2.0, 3.0].repeat(8).into_iter().map(|value| {
            let image = machine.color_target(dwords(27, 128, 128));
            paint(&mut machine, value).barrier();
            (image, value)
        });
        let images: Vec<_> = images.collect();
        assert!(machine.run().images_evicted > 0);
        for (image, value) in images {
            assert_eq!(machine.read::<f32>(image.memory), [value; 128 * 128]);
        }
    }
}

#[test]
fn a_buffer_with_no_room_on_the_device_stays_in_place_or_is_an_error() {
    let [mut promoted, mut mirrored] =
        [Backing::Promoted, Backing::Mirrored].map(|backing| cramped(backing, 0x8000));
    let buffer = promoted.buffer(&[1u32]);
    add(&mut promoted, buffer, 2).run();
    assert_eq!(promoted.read::<u32>(buffer), [3]);

    let mut commands = Commands::default();
    commands.fill(mirrored.allocate(0x1_0000), 0x1_0000, 1);
    let placed = mirrored.buffer(commands.words());
    let error = mirrored.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]).wait().unwrap_err();
    assert!(error.to_string().contains("out of host or device memory"), "{error}");
}
