//! Which writes each reader sees.

use std::sync::{Arc, Once, OnceLock};

use puck_command_processor::{Commands, Comparison, Queue};
use puck_gpu::{Access, HostMemory, PageGuard};
use puck_hardware::GuestAddress;
use puck_hardware::registers::*;
use puck_memory::AddressSpace;
use puck_tests::{Buffer, Machine, SIZE, Shape, TexelFormat, assemble, rectangle};

use super::cooperation::target;
use super::cpu::{Cooperation, Cpu, PageTable};
use super::{add, chase, copy_constant, dwords, machines, part};

#[test]
fn work_after_a_wait_sees_what_the_cpu_wrote_before_the_label() {
    for mut machine in machines() {
        let [data, label] = [5u32, 0].map(|value| machine.buffer(&[value]));
        add(&mut machine, data, 1).run();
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
fn a_target_and_its_bytes_follow_each_other() {
    for mut machine in machines() {
        let target = machine.color_target(Shape::COLOR);
        let [by_plan, by_pointer] = [0, 1].map(|_| machine.buffer(&[0f32]));
        machine.flat_pixel_shader().cover().barrier();
        copy_constant(&mut machine, by_plan, target.memory);
        machine.fill(target.memory.address, target.memory.size, 2f32.to_bits()).barrier();
        machine.draw_vertices(&rectangle(0..1, 0..1).map(|vertex| vertex.value(3.0))).barrier();
        chase(&mut machine, by_pointer, target.memory).run();
        assert_eq!([by_plan, by_pointer].map(|result| machine.read::<f32>(result)[0]), [1.0, 3.0]);
        machine.expect(&target, |at| [if at.x + at.y == 0 { 3f32 } else { 2.0 }; 4]);

        machine.paint(&target, |_| [4f32; 4]);
        machine.draw_vertices(&rectangle(0..1, 0..1)).run();
        machine.expect(&target, |at| [if at.x + at.y == 0 { 1f32 } else { 4.0 }; 4]);
    }
}

#[test]
fn a_draw_keeps_what_a_shader_wrote_beside_it_with_no_barrier_between() {
    for mut machine in machines() {
        let image = target(&mut machine);
        machine.gpu.map(image.memory.address, 0x4000).unwrap();
        let lower_half = rectangle(0..SIZE, SIZE / 2..SIZE).map(|vertex| vertex.value(2.0));
        machine.draw_vertices(&lower_half);
        add(&mut machine, part(0, 0x2000), 3f32.to_bits()).draw(6);
        machine.run();
        machine.expect(&image, |at| if at.y < 32 { 3f32 } else { 2.0 });
    }
}

#[test]
fn one_shader_writes_the_same_memory_as_an_image_and_as_bytes() {
    const IMAGE: &str =
        "v_mov_b32 v2, 7\nimage_store v2, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D\nv_mov_b32 v2, 9";
    const BY_BUFFER: &str = "buffer_store_dword v2, off, s[8:11], 0";
    const BY_POINTER: &str = "
        v_mul_lo_u32 v1, v0, v0
        v_sub_nc_u32 v0, v1, v0
        v_add_nc_u32 v4, s8, v0
        v_mov_b32 v5, s9
        global_store_dword v[4:5], v2, off";
    const READ: &str = "
        image_load v2, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
        v_lshlrev_b32 v0, 2, v0
        buffer_store_dword v2, v0, s[8:11], 0 offen";
    for mut machine in machines() {
        for store in [BY_BUFFER, BY_POINTER] {
            let (image, seen) = (machine.image(dwords(27, 8, 8)), machine.buffer(&[0u32; 4]));
            let last = Buffer { address: image.address_of(3, 0), size: 4 };
            let data = |buffer: Buffer| [&image.descriptor()[..], &buffer.raw()].concat();
            machine
                .compute_shader([2, 1, 1], &data(last), &format!("{IMAGE}\n{store}"))
                .dispatch([1, 1, 1])
                .barrier();
            machine.compute_shader([4, 1, 1], &data(seen), READ).dispatch([1, 1, 1]).run();
            assert_eq!(machine.read::<u32>(seen), [7, 7, 0, 9]);
            machine
                .expect(&image, |at| if at.y == 0 && at.x < 4 { [7u32, 7, 0, 9][at.x as usize] } else { 0 });
        }
    }
}

/// Plays a CPU that writes at one point of a stream: where Puck first asks for a guard.
struct WritesWhenAsked(AddressSpace, Once);

impl PageGuard for WritesWhenAsked {
    fn allow(&self, _: GuestAddress, _: u64, _: Access) {
        self.1.call_once(|| self.0.write(part(0, 0).address, &5f32.to_le_bytes()).unwrap());
    }
}

#[test]
fn the_cpu_may_write_other_pixels_of_a_target_while_it_is_drawn_to() {
    for (mut machine, swizzle, has_keys) in [(0, false), (27, false), (27, true)]
        .into_iter()
        .flat_map(|(swizzle, has_keys)| machines().map(move |machine| (machine, swizzle, has_keys)))
    {
        let (image, memory) = (
            machine.image_at(part(0, 0).address, dwords(swizzle, 64, 64)),
            HostMemory::zeroed(0x1_0000).unwrap(),
        );
        machine.color_target(image.shape);
        machine.flat_pixel_shader().bind_color(0, &image);
        if has_keys {
            let (keys, TexelFormat { color, number_type, .. }) =
                (machine.buffer(&[u32::MAX; 0x4000]), image.shape.format);
            machine
                .set(CbColorInfo(0).with_format(color).with_number_type(number_type).with_fast_clear(true));
            machine.set_base::<CbColorCmask, CbColorCmaskBaseExt>(0, keys.address);
        }
        let mut own = AddressSpace::default();
        own.map(image.memory.address, memory.clone()).unwrap();
        machine.gpu.map_host(image.memory.address, memory).unwrap();
        let (code, guard) = (part(0x10_0000, 0).address, Arc::new(WritesWhenAsked(own, Once::new())));
        machine.gpu.map_host(code, HostMemory::zeroed(0x1000).unwrap().with_guard(guard)).unwrap();
        machine.gpu.write(code, bytemuck::cast_slice(&assemble("s_endpgm", 64))).unwrap();

        let [counter, seen] = [0, 1].map(|_| machine.buffer(&[0u32]));
        machine.draw_vertices(&rectangle(0..SIZE, SIZE / 2..SIZE).map(|vertex| vertex.value(2.0)));
        // To copy what a shader wrote, Puck waits for the GPU, which has then loaded the target.
        add(&mut machine, counter, 1).barrier().copy(seen.address, counter.address, 4);
        machine.set_base::<ComputePgmLo, ComputePgmHi>(0, code);
        machine.dispatch([1, 1, 1]).run();
        machine.expect(&image, |at| {
            if at.y >= 32 {
                2f32
            } else if at.x + at.y == 0 {
                5.0
            } else {
                0.0
            }
        });
    }
}

/// Notes what the CPU may do to the tests' first page, where Puck first asks for a guard.
struct LooksWhenAsked(Arc<PageTable>, OnceLock<Access>);

impl PageGuard for LooksWhenAsked {
    fn allow(&self, _: GuestAddress, _: u64, _: Access) {
        self.1.get_or_init(|| self.0.allowed(part(0, 0).address));
    }
}

#[test]
fn the_cpu_faults_on_a_guarded_target_from_the_draw_on() {
    let (mut machine, mut cpu) = (Machine::new(), Cpu::new(Cooperation::Faults));
    let address = target(&mut machine).memory.address;
    cpu.map(&machine.gpu, address, &HostMemory::zeroed(0x4000).unwrap());
    let (code, guard) =
        (part(0x10_0000, 0).address, Arc::new(LooksWhenAsked(cpu.pages.clone(), OnceLock::new())));
    machine.gpu.map_host(code, HostMemory::zeroed(0x1000).unwrap().with_guard(guard.clone())).unwrap();
    machine.gpu.write(code, bytemuck::cast_slice(&assemble("s_endpgm", 64))).unwrap();
    machine.cover().compute_shader([1; 3], &[], "").set_base::<ComputePgmLo, ComputePgmHi>(0, code);
    machine.dispatch([1; 3]).run();
    assert_eq!(guard.1.get(), Some(&Access::None));
}

#[test]
fn atomics_through_two_addresses_of_one_dword_add_up() {
    let count = "v_mov_b32 v1, 1
                 buffer_atomic_add v1, off, s[0:3], 0
                 buffer_atomic_add v1, off, s[4:7], 0";
    for mut machine in machines() {
        let (memory, views) = (HostMemory::zeroed(0x1000).unwrap(), [part(0, 4), part(0x10_0000, 4)]);
        views.iter().for_each(|view| machine.gpu.map_host(view.address, memory.clone()).unwrap());
        machine
            .compute_shader([64, 1, 1], &views.map(|view| view.raw()).concat(), count)
            .dispatch([2, 1, 1])
            .run();
        assert_eq!(machine.read::<u32>(views[1]), [256]);
    }
}

#[test]
fn a_ring_that_is_mapped_twice_in_a_row_wraps_around() {
    for mut machine in machines() {
        let memory = HostMemory::zeroed(0x1000).unwrap();
        [0, 0x1000]
            .into_iter()
            .for_each(|at| machine.gpu.map_host(part(at, 0).address, memory.clone()).unwrap());
        add(&mut machine, part(0xff8, 16), 1).barrier();
        add(&mut machine, part(0, 4), 2).barrier();
        add(&mut machine, part(0xffc, 8), 4).run();
        assert_eq!(machine.read::<u32>(part(0xff8, 20)), [1, 5, 7, 1, 0]);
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

#[test]
fn a_merged_target_of_bytes_keeps_its_padding_and_the_pixels_beside_a_draw() {
    for (mut machine, swizzle) in machines().zip([0, 27, 0]) {
        let image = machine.color_target(Shape {
            format: TexelFormat::R8_UINT,
            swizzle,
            width: 7,
            layers: 2,
            ..Shape::COLOR
        });
        let mut expected = vec![9u8; image.memory.size as usize];
        machine.gpu.write(image.memory.address, &expected).unwrap();
        machine.flat_pixel_shader().viewport(SIZE, SIZE);
        machine.draw_vertices(&rectangle(1..7, 2..4).map(|vertex| vertex.value(f32::from_bits(5)))).run();
        for (x, y) in (1..7).flat_map(|x| [(x, 2), (x, 3)]) {
            expected[(image.address_of(x, y).get() - image.memory.address.get()) as usize] = 5;
        }
        assert!(machine.read::<u8>(image.memory) == expected);
    }
}
