//! The API as a frontend uses it, on the default Vulkan device.

mod captures;
mod hooks;
mod queues;
mod state;

use std::sync::Arc;

use puck_gpu::*;
use puck_memory::AddressSpace;

const CODE: GuestAddress = GuestAddress::new(0x10_0000);
const DATA: GuestAddress = GuestAddress::new(0x20_0000);
const SIZE: u64 = 0x1_0000;

fn config() -> Config {
    Config { validation: true, ..Config::new(Guest::Navi21) }
}

/// A GPU with `CODE` mapped.
fn start(config: Config) -> Gpu {
    let gpu = Gpu::new(config).unwrap();
    gpu.map(CODE, SIZE).unwrap();
    gpu
}

/// Maps `DATA` as the frontend's own memory, and returns its CPU's way to it.
fn share(gpu: &Gpu) -> AddressSpace {
    let (memory, mut cpu) = (HostMemory::zeroed(SIZE).unwrap(), AddressSpace::default());
    cpu.map(DATA, memory.clone()).unwrap();
    gpu.map_host(DATA, memory).unwrap();
    cpu
}

/// Submits `commands` from their own `slot` of `CODE`.
fn submit(gpu: &Gpu, queue: Queue, slot: u64, commands: &Commands) -> Fence {
    let address = CODE + slot * 0x200;
    gpu.write(address, commands.bytes()).unwrap();
    gpu.submit(queue, &[commands.at(address)])
}

fn word(gpu: &Gpu, address: GuestAddress) -> u32 {
    let mut bytes = [0; 4];
    gpu.read(address, &mut bytes).unwrap();
    u32::from_le_bytes(bytes)
}

fn cpu_word(cpu: &AddressSpace, address: GuestAddress) -> u32 {
    let mut bytes = [0; 4];
    cpu.read(address, &mut bytes).unwrap();
    u32::from_le_bytes(bytes)
}

fn row(width: u32) -> Scanout {
    Scanout { address: DATA, width, height: 1, format: PixelFormat::Rgba8, swizzle: 0, pitch: None }
}

fn assert_clean(gpu: &Gpu) {
    let report = gpu.report();
    assert!(report.is_clean(), "{report:?}");
}

#[test]
fn bad_ranges_are_errors_and_change_nothing() {
    let gpu = start(config());
    assert!(matches!(gpu.map(CODE + 0x1000, 0x1000), Err(Error::Map(_))));
    assert!(matches!(gpu.map(DATA + 1, 0x1000), Err(Error::Map(_))));
    assert!(matches!(gpu.map(DATA, 1 << 40), Err(Error::TooMuchMapped(_))));
    assert!(matches!(gpu.write(CODE + (SIZE - 4), &[1; 8]), Err(Error::Unmapped(_))));
    assert!(matches!(gpu.present(&row(4)), Err(Error::Unmapped(_))));
    assert!(matches!(gpu.present(&row(0)), Err(Error::Scanout(_))));
    assert_eq!(word(&gpu, CODE + (SIZE - 4)), 0);
}

#[test]
fn a_frame_is_packed_rgba_whatever_its_pitch_and_format() {
    let gpu = start(config());
    gpu.write(CODE, &(0..20).collect::<Vec<u8>>()).unwrap();
    let scanout = Scanout {
        address: CODE,
        width: 2,
        height: 2,
        format: PixelFormat::Bgra8,
        swizzle: 0,
        pitch: Some(3),
    };
    assert_eq!(gpu.present(&scanout).unwrap().rgba, [2, 1, 0, 3, 6, 5, 4, 7, 14, 13, 12, 15, 18, 17, 16, 19]);
}

#[test]
fn memory_that_the_cpu_cannot_see_is_reached_through_the_api() {
    let gpu = start(Config { promote: Some(true), ..config() });
    gpu.map_host(DATA, HostMemory::zeroed(SIZE).unwrap().with_cpu_visible(false)).unwrap();
    gpu.write(DATA, &7u32.to_le_bytes()).unwrap();
    submit(&gpu, Queue::Graphics, 0, Commands::default().copy(DATA + 0x100, DATA, 4)).wait().unwrap();
    assert_eq!(word(&gpu, DATA + 0x100), 7);
    assert_clean(&gpu);
}

#[test]
fn unmapping_releases_the_frontends_memory() {
    let gpu = start(config());
    let memory = HostMemory::zeroed(SIZE).unwrap();
    let owner = Arc::downgrade(memory.owner());
    gpu.map_host(DATA, memory).unwrap();
    submit(&gpu, Queue::Graphics, 0, Commands::default().fill(DATA, SIZE as u32, 1)).wait().unwrap();
    gpu.unmap(DATA, SIZE).unwrap();
    submit(&gpu, Queue::Graphics, 0, Commands::default().fill(CODE + 0x1000, 4, 1)).wait().unwrap();
    assert_eq!(owner.strong_count(), 0);
}
