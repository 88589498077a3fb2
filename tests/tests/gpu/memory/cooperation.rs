//! What guards and protections spare Puck, and what they forbid.

use puck_gpu::{Access, HostMemory, Protection};
use puck_tests::{Image, Machine, SIZE, rectangle};

use super::cpu::{Cooperation, Cpu};
use super::{add, chase, dwords, machines, part};

const READ_ONLY: Protection = Protection { cpu: Access::ReadWrite, gpu_writes: false };

/// A linear target at the start of the tests' own addresses.
pub fn target(machine: &mut Machine) -> Image {
    let image = machine.image_at(part(0, 0).address, dwords(0, 64, 64));
    machine.color_target(image.shape);
    machine.flat_pixel_shader().bind_color(0, &image);
    image
}

pub fn paint(machine: &mut Machine, value: f32) -> &mut Machine {
    machine.draw_vertices(&rectangle(0..SIZE, 0..SIZE).map(|vertex| vertex.value(value)))
}

/// The first dword of host memory, as it is.
pub fn peek(memory: &HostMemory) -> u32 {
    // SAFETY: the memory is aligned and alive, and the GPU is idle.
    unsafe { memory.pointer().cast().read_volatile() }
}

#[test]
fn a_guarded_target_is_written_back_only_when_the_cpu_looks() {
    for mut machine in machines() {
        let (mut cpu, memory) = (Cpu::new(Cooperation::Faults), HostMemory::zeroed(0x1_0000).unwrap());
        let address = target(&mut machine).memory.address;
        cpu.map(&machine.gpu, address, &memory);
        paint(&mut machine, 2.0).run();
        assert_eq!((peek(&memory), cpu.pages.allowed(address)), (0, Access::None));
        assert_eq!(cpu.read(&machine.gpu, address, 0x4000), 2f32.to_le_bytes().repeat(0x1000));
        assert_eq!((cpu.faults, cpu.pages.allowed(address)), (1, Access::Read), "one fault serves the image");

        let pages = cpu.pages.clone();
        drop(machine);
        assert_eq!(pages.allowed(address), Access::ReadWrite, "guards end with the GPU");
    }
}

#[test]
fn a_fault_is_pucks_only_in_guarded_memory_that_allows_the_access() {
    let (machine, mut cpu) = (Machine::new(), Cpu::new(Cooperation::Faults));
    let [guarded, readable, plain, unmapped] = [0, 1, 2, 3].map(|page| part(page * 0x1000, 0).address);
    cpu.map(&machine.gpu, guarded, &HostMemory::zeroed(0x2000).unwrap());
    machine.gpu.map_host(plain, HostMemory::zeroed(0x1000).unwrap()).unwrap();
    machine.gpu.protect(readable, 0x1000, Protection { cpu: Access::Read, gpu_writes: true }).unwrap();
    let is_pucks = |address| machine.gpu.forward_fault(address, 4, Access::ReadWrite).unwrap();
    assert_eq!([guarded, readable, plain, unmapped].map(is_pucks), [true, false, false, false]);
    assert!(machine.gpu.protect(plain, 0x2000, READ_ONLY).is_err());
    assert!(machine.gpu.protect(plain, 0x800, READ_ONLY).is_err());
}

#[test]
fn no_kind_of_write_reaches_read_only_pages() {
    for mut machine in machines() {
        let (locked, open, source) = (part(0, 0x1000), part(0x1000, 4), machine.buffer(&[5u32]));
        machine.gpu.map(locked.address, 0x1_0000).unwrap();
        machine.gpu.write(locked.address, &[9]).unwrap();
        chase(&mut machine, open, source).run();
        machine.gpu.protect(locked.address, 0x1000, READ_ONLY).unwrap();

        target(&mut machine);
        paint(&mut machine, 2.0).write(locked.address, &[1]).fill(locked.address, 64, 2);
        machine.copy(locked.address, open.address, 64).barrier();
        chase(&mut machine, locked, source).barrier();
        add(&mut machine, part(0xffc, 8), 1).barrier();
        chase(&mut machine, source, locked);
        let report = machine.run_unchecked();
        let causes = || report.skipped.iter().chain(&report.faults);
        assert!(causes().all(|cause| cause.reason.ends_with("is read-only")), "{report:#?}");
        assert_eq!((report.skipped[0].count, report.faults.is_empty()), (4, false));
        assert_eq!(machine.read::<u32>(part(0, 0x1004)), [&[9][..], &[0; 1023], &[6]].concat());
        assert_eq!(machine.read::<u32>(source), [9]);

        machine.gpu.protect(locked.address, 0x1000, Protection::default()).unwrap();
        chase(&mut machine, locked, open).run_unchecked();
        assert_eq!(machine.read::<u32>(locked)[0], 6);
    }
}

#[test]
fn a_discarded_target_is_not_written_back() {
    let (mut machine, memory) = (Machine::new(), HostMemory::zeroed(0x4000).unwrap());
    let address = target(&mut machine).memory.address;
    for (discarded, expected) in [(0x4000, 0), (0x3000, 2f32.to_bits())] {
        machine.gpu.map_host(address, memory.clone().with_cpu_visible(false)).unwrap();
        paint(&mut machine, 2.0).run();
        machine.gpu.discard(address + (0x4000 - discarded), discarded).unwrap();
        machine.gpu.unmap(address, 0x4000).unwrap();
        assert_eq!(peek(&memory), expected);
    }
}
