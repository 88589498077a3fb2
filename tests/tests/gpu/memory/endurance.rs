//! A long run in which textures, targets, shaders and mappings come and go holds no more at its end.

use puck_command_processor::Queue;
use puck_gpu::HostMemory;
use puck_hardware::GuestAddress;
use puck_hardware::registers::*;
use puck_tests::{Buffer, Machine, assemble};

use super::{BASE, Backing, alone, dwords, on_lavapipe};

/// A frame's memory stays mapped for this many frames.
const LIFE: u32 = 6;

/// A frame's memory: a texture, a target, a shader and commands. No two frames have the same addresses.
const PART: u64 = 0x1_0000;
const STEP: u64 = 0x800_0000;

/// Stands for the number that a frame's shader adds.
const ADDEND: u32 = 0x1234_5678;

/// Adds up a texel, a dword that it finds through the page table, and its own number.
const SOURCE: &str = "
    v_mul_lo_u32 v2, v0, v0
    v_sub_nc_u32 v2, v2, v0
    v_mov_b32 v0, v2
    image_load v4, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
    v_add_nc_u32 v2, s12, v2
    v_mov_b32 v3, s13
    global_load_dword v5, v[2:3], off
    s_waitcnt vmcnt(0)
    v_add3_u32 v4, v4, v5, 0x12345678
    buffer_store_dword v4, off, s[8:11], 0
    s_endpgm";

/// What the process holds, each with its name and the growth that is only noise.
fn holdings(machine: &Machine) -> [(&'static str, u64, u64); 7] {
    let (report, text) =
        (machine.gpu.memory_report().unwrap(), |file| std::fs::read_to_string(file).unwrap());
    let count = |folder| std::fs::read_dir(folder).unwrap().count() as u64;
    let resident: u64 = text("/proc/self/statm").split(' ').nth(1).unwrap().parse().unwrap();
    // SAFETY: it has no conditions.
    let heap = unsafe { libc::mallinfo2() };
    [
        ("Vulkan objects", report.objects, 4),
        ("KiB of buffers and images", report.allocated >> 10, 256),
        ("file descriptors", count("/proc/self/fd"), 0),
        // Compiling threads come and go, and one that has ended may still be listed.
        ("threads", count("/proc/self/task"), 4),
        ("mappings", text("/proc/self/maps").lines().count() as u64, 16),
        ("KiB of heap", (heap.uordblks + heap.hblkhd) as u64 >> 10, 2 << 10),
        ("resident pages", resident, 2 << 10),
    ]
}

fn memory_of(frame: u32) -> GuestAddress {
    GuestAddress::new(BASE + STEP * u64::from(frame))
}

fn run_frame(machine: &mut Machine, frame: u32, (code, addend): (&[u32], u32), seen: Buffer) {
    let [texture, target, shader, stream] = [0, 1, 2, 3].map(|part| memory_of(frame) + PART * part);
    let memory = HostMemory::zeroed(4 * PART).unwrap().with_cpu_visible(frame.is_multiple_of(2));
    machine.gpu.map_host(texture, memory).unwrap();
    let code: Vec<u32> = code.iter().map(|&word| if word == ADDEND { addend } else { word }).collect();
    machine.gpu.write(shader, bytemuck::cast_slice(&code)).unwrap();
    machine.gpu.write(texture, &frame.to_le_bytes()).unwrap();
    // Lavapipe 26 keeps code for every size of image that it has seen, so the sizes repeat.
    let shape = dwords(27, 8 + frame % 10 * 5, 8 + frame % 7 * 5);
    let [texture, target] = [texture, target].map(|address| machine.image_at(address, shape));
    machine.bind_color(0, &target).draw(6).barrier().set_base::<ComputePgmLo, ComputePgmHi>(0, shader);
    let data = [&texture.descriptor()[..], &seen.raw(), &target.memory.pointer()].concat();
    machine.user_data(UserData::Compute, &data).dispatch([1; 3], 64).release(stream + PART / 2, frame);
    let commands = std::mem::take(&mut **machine);
    machine.gpu.write(stream, commands.bytes()).unwrap();
    machine.gpu.submit(Queue::Graphics, &[commands.at(stream)]).wait().unwrap();
    assert_eq!(machine.read::<u32>(seen), [frame + 1f32.to_bits() + addend]);
    if let Some(old) = frame.checked_sub(LIFE) {
        machine.gpu.unmap(memory_of(old), 4 * PART).unwrap();
    }
}

/// Compares the most that is held in the second half of a run with the most in its first.
fn run(frames: u32, shader_of: impl Fn(u32) -> u32) {
    let mut config = on_lavapipe(Backing::Promoted);
    config.compiling.pipeline_limit = 64;
    let mut machine = Machine::with(config);
    let (seen, code) = (machine.buffer(&[0u32]), assemble(SOURCE, 64));
    machine.color_target(dwords(27, 8, 8));
    machine.flat_pixel_shader().cover().compute_shader([2, 1, 1], &[0; 14], "").run();
    let mut most = [[0; 7]; 2];
    for frame in 0..frames {
        run_frame(&mut machine, frame, (&code, 1000 + shader_of(frame)), seen);
        if frame % 7 == 0 {
            let half = &mut most[(2 * frame / frames) as usize];
            half.iter_mut().zip(holdings(&machine)).for_each(|(most, (_, now, _))| *most = now.max(*most));
        }
    }
    let rows = || holdings(&machine).into_iter().zip(most[0].into_iter().zip(most[1]));
    rows().for_each(|((name, ..), (first, second))| println!("{name}: {first}, then {second}"));
    rows()
        .for_each(|((name, _, noise), (first, second))| assert!(second <= first + noise, "the {name} grow"));
    assert!(machine.gpu.report().is_clean(), "{:#?}", machine.gpu.report());
}

#[test]
fn four_hundred_frames_with_a_few_shaders_at_ever_new_addresses() {
    alone(|| run(400, |frame| frame % 5));
}

#[test]
#[ignore = "takes minutes"]
fn ten_thousand_frames_with_ever_new_shaders() {
    alone(|| run(10_000, |frame| frame / 8));
}
