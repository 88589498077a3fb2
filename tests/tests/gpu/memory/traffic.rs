//! The bytes that a warm frame moves and compares.

use puck_gpu::{HostMemory, MemoryReport};
use puck_hardware::Guest;
use puck_memory::AddressSpace;
use puck_tests::{Buffer, Image, Machine};

use super::cooperation::paint;
use super::cpu::{Cooperation, Cpu};
use super::{Backing, dwords, machines, part};

const SURFACE: u64 = 256 << 10;

/// A texture, and a target after it.
fn surfaces(machine: &mut Machine, cpu: &mut Cpu) -> [Image; 2] {
    cpu.map(&machine.gpu, part(0, 0).address, &HostMemory::zeroed(2 * SURFACE).unwrap());
    bind(machine)
}

fn bind(machine: &mut Machine) -> [Image; 2] {
    let images = [0, SURFACE as usize].map(|at| machine.image_at(part(at, 0).address, dwords(27, 256, 256)));
    machine.shares_memory = false;
    machine.color_target(images[1].shape);
    machine.flat_pixel_shader().bind_color(0, &images[1]);
    images
}

/// Draws to the target, and loads the first texel of each image twice, with barriers between.
fn frame(machine: &mut Machine, images: &[Image; 2], seen: Buffer) -> MemoryReport {
    let source = "image_load v2, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
                  s_waitcnt vmcnt(0)
                  buffer_atomic_add v2, off, s[8:11], 0";
    for image in images.iter().chain(images) {
        paint(machine, f32::from_bits(1 << 24)).barrier();
        machine
            .compute_shader([1; 3], &[&image.descriptor()[..], &seen.raw()].concat(), source)
            .dispatch([1; 3])
            .barrier();
    }
    machine.run();
    machine.gpu.memory_report().unwrap()
}

#[test]
fn with_help_a_warm_frame_moves_no_surface_and_a_write_reloads_only_its_own() {
    for (mut machine, cooperation) in
        machines().zip([Cooperation::Faults, Cooperation::Hidden, Cooperation::Faults])
    {
        let mut cpu = Cpu::new(cooperation);
        let images = surfaces(&mut machine, &mut cpu);
        let seen = machine.buffer(&[0u32]);
        let [cold, warm] = [(); 2].map(|()| frame(&mut machine, &images, seen));
        assert_eq!([cold.loaded, warm.loaded, warm.written_back], [2 * SURFACE, 2 * SURFACE, 0]);
        assert!(warm.compared - cold.compared < SURFACE / 4, "{cold:?} {warm:?}");
        cpu.write(&machine.gpu, images[0].memory.address, &[1]);
        assert_eq!(frame(&mut machine, &images, seen).loaded, 3 * SURFACE);
        assert_eq!(machine.read::<u32>(seen), [(6 << 24) + 2]);
    }
}

#[test]
fn zeroed_memory_that_only_the_gpu_uses_is_never_read() {
    for mut machine in machines() {
        // The promise is broken on purpose, to show whether anything looks.
        let (memory, at) = (HostMemory::zeroed(2 * SURFACE).unwrap(), part(0, 0).address);
        let mut own = AddressSpace::default();
        own.map(at, memory.clone()).unwrap();
        own.fill(at, 2 * SURFACE, 7).unwrap();
        machine.gpu.map_host_zeroed(at, memory.with_cpu_visible(false)).unwrap();
        let (images, seen) = (bind(&mut machine), machine.buffer(&[0u32]));
        frame(&mut machine, &images, seen);
        assert_eq!(machine.read::<u32>(seen), [2 << 24]);
        machine.gpu.write(at, &5u32.to_le_bytes()).unwrap();
        frame(&mut machine, &images, seen);
        assert_eq!(machine.read::<u32>(seen), [(4 << 24) + 10]);
    }
}

#[test]
fn what_is_discarded_is_not_read_back() {
    let mut machine = Machine::with(Backing::Promoted.config(Guest::Navi21));
    let all = part(0, SURFACE as usize);
    machine.gpu.map(all.address, SURFACE).unwrap();
    machine.fill(all.address, all.size, 1);
    machine.run();
    machine.gpu.discard(all.address + 4096, SURFACE - 4096).unwrap();
    let before = machine.gpu.memory_report().unwrap().read_back;
    let (seen, copy) = (machine.read::<u32>(all), machine.buffer(&[9u32; SURFACE as usize / 4]));
    assert_eq!(
        (&seen[..1024], machine.gpu.memory_report().unwrap().read_back - before),
        (&[1; 1024][..], 4096)
    );
    // Whatever the rest holds, the GPU and the CPU agree on it.
    machine.copy(copy.address, all.address, all.size);
    machine.run();
    assert_eq!(machine.read::<u32>(copy), seen);
}

#[test]
fn without_help_a_frame_hashes_a_texture_once_and_moves_a_target_once_each_way() {
    for mut machine in machines().take(2) {
        let images = surfaces(&mut machine, &mut Cpu::new(Cooperation::None));
        let seen = machine.buffer(&[0u32]);
        let [cold, warm] = [(); 2].map(|()| frame(&mut machine, &images, seen));
        let each = |count: fn(MemoryReport) -> u64| (count(warm) - count(cold)) / SURFACE;
        assert_eq!([each(|it| it.compared), each(|it| it.loaded), each(|it| it.written_back)], [1; 3]);
    }
}
