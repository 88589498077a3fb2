//! Mappings that change under the GPU.

use std::sync::Arc;

use puck_command_processor::{Commands, Queue};
use puck_gpu::HostMemory;

use super::cooperation::{paint, peek, target};
use super::{chase, machines};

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
