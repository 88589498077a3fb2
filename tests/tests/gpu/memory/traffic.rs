//! The bytes that a warm frame moves and compares.

use puck_gpu::{HostMemory, MemoryReport};
use puck_tests::{Buffer, Image, Machine};

use super::cooperation::paint;
use super::cpu::{Cooperation, Cpu};
use super::{dwords, machines, part};

const SURFACE: u64 = 256 << 10;

/// A texture, and a target after it.
fn surfaces(machine: &mut Machine, cpu: &mut Cpu) -> [Image; 2] {
    cpu.map(&machine.gpu, part(0, 0).address, &HostMemory::zeroed(2 * SURFACE).unwrap());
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
fn without_help_a_frame_hashes_a_texture_once_and_moves_a_target_once_each_way() {
    for mut machine in machines().take(2) {
        let images = surfaces(&mut machine, &mut Cpu::new(Cooperation::None));
        let seen = machine.buffer(&[0u32]);
        let [cold, warm] = [(); 2].map(|()| frame(&mut machine, &images, seen));
        let each = |count: fn(MemoryReport) -> u64| (count(warm) - count(cold)) / SURFACE;
        assert_eq!([each(|it| it.compared), each(|it| it.loaded), each(|it| it.written_back)], [1; 3]);
    }
}
