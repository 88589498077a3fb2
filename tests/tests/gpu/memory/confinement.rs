//! No access of the guest's reaches the host's memory around its mapping.
//!
//! Each case runs twice: with canaries on both sides, and with pages there that end the process when touched.

use std::ptr::NonNull;
use std::sync::Arc;

use puck_command_processor::{IndexType, Opcode};
use puck_gpu::{Config, HostMemory};
use puck_hardware::descriptor::BufferDescriptor as Descriptor;
use puck_hardware::registers::*;
use puck_tests::{Buffer, Machine, Shape, TexelFormat};

use super::{Backing, alone, dwords, on_lavapipe, part};

/// The size of the mapping, and of the canaries on each side.
const BYTES: usize = 0x1_0000;

/// No 32-bit offset leads past this.
const MOAT: usize = 5 << 30;

const CANARY: u8 = 0xc5;

/// Offsets and indices at and around every edge.
const EDGES: [u32; 32] = [
    0,
    1,
    2,
    3,
    4,
    5,
    7,
    8,
    13,
    15,
    16,
    31,
    44,
    48,
    49,
    56,
    60,
    61,
    63,
    64,
    0xfff,
    0x1000,
    0xfffc,
    0xffff,
    0x1_0000,
    0x1000_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_0000,
    0xffff_fff0,
    0xffff_fffc,
    0xffff_ffff,
];

struct Pen {
    machine: Machine,
    /// The first byte of the mapping, on the host.
    start: *mut u8,
    edges: Buffer,
    /// Where shaders leave what they have loaded.
    seen: Buffer,
}

impl Pen {
    fn new(config: Config) -> Self {
        let mut machine = Machine::with(config);
        let mut pages =
            memmap2::MmapOptions::new().len(2 * MOAT + BYTES).no_reserve_swap().map_anon().unwrap();
        pages[MOAT - BYTES..MOAT + 2 * BYTES].fill(CANARY);
        pages[MOAT..MOAT + BYTES].fill(0);
        let start = pages[MOAT..].as_mut_ptr();
        // SAFETY: the bytes lie within the owner, and no reference to them is left.
        let memory = unsafe { HostMemory::new(NonNull::new(start).unwrap(), BYTES as u64, Arc::new(pages)) };
        machine.gpu.map_host(part(0, 0).address, memory).unwrap();
        let (edges, seen) = (machine.buffer(&EDGES), machine.buffer(&[0u32; 4 * 1024]));
        Self { machine, start, edges, seen }
    }

    /// Forbids any access that is further from the mapping than `distance`.
    fn close_in(&self, distance: usize) {
        for first in [self.start.wrapping_sub(MOAT), self.start.wrapping_add(BYTES + distance)] {
            // SAFETY: the pages are the pen's own, and are not the mapping.
            assert_eq!(unsafe { libc::mprotect(first.cast(), MOAT - distance, libc::PROT_NONE) }, 0);
        }
    }

    /// Runs `source` for each two edges in v10 and v11, with `data` in s[0:7]. It may load to v[20:23].
    fn shader(&mut self, data: &[u32], source: &str) -> &mut Machine {
        let source = format!(
            "v_lshlrev_b32 v3, 2, v0
             v_lshlrev_b32 v4, 2, v1
             buffer_load_dword v10, v3, s[8:11], 0 offen
             buffer_load_dword v11, v4, s[8:11], 0 offen
             v_mov_b32 v12, -1
             v_mov_b32 v13, -1
             v_mov_b32 v14, -1
             v_mov_b32 v15, -1
             s_waitcnt vmcnt(0)
             {source}
             s_waitcnt vmcnt(0) lgkmcnt(0)
             v_lshl_add_u32 v3, v1, 5, v0
             v_lshlrev_b32 v3, 4, v3
             buffer_store_dwordx4 v[20:23], v3, s[12:15], 0 offen"
        );
        let data = [data, &[0; 8][data.len()..], &self.edges.raw(), &self.seen.raw()].concat();
        self.machine.compute_shader([32, 32, 1], &data, &source)
    }

    /// Runs the stream, which may fault and be refused.
    fn run(&mut self) {
        self.machine.run_unchecked();
        assert!(!self.machine.read::<u8>(self.seen).contains(&CANARY), "a shader has read a canary");
    }

    /// Runs `case` twice. It must write the mapping's last bytes, to show that it came that close.
    fn check(mut self, case: impl Fn(&mut Self)) {
        self.close_in(BYTES);
        case(&mut self);
        assert_ne!(self.machine.read::<u32>(part(BYTES - 4, 4)), [0]);
        for side in [self.start.wrapping_sub(BYTES), self.start.wrapping_add(BYTES)] {
            // SAFETY: the pages can be read, and the GPU is idle.
            let canaries = unsafe { std::slice::from_raw_parts(side, BYTES) };
            assert!(canaries.iter().all(|&byte| byte == CANARY), "a canary was overwritten");
        }
        self.close_in(0);
        case(&mut self);
    }
}

/// Runs a case in place, where the device has the host's own pointers: with fast paths, and without.
fn confined(case: impl Fn(&mut Pen)) {
    alone(|| {
        [true, false].into_iter().for_each(|fast_paths| {
            Pen::new(Config { fast_paths, ..on_lavapipe(Backing::Imported) }).check(&case)
        })
    });
}

#[test]
fn buffer_descriptors_of_every_rule() {
    const BY_LANE: &str = "
        buffer_load_dwordx4 v[20:23], v[10:11], s[0:3], 0 idxen offen
        buffer_store_dwordx2 v[12:13], v[10:11], s[0:3], 0 idxen offen
        buffer_atomic_or_x2 v[12:13], v[10:11], s[0:3], 0 idxen offen";
    const BY_RECORD: &str = "
        buffer_load_dwordx3 v[20:22], v10, s[0:3], s4 idxen offset:4
        buffer_store_short v12, v10, s[0:3], s4 idxen offset:14
        s_buffer_load_dwordx2 s[20:21], s[0:3], s4
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v23, s21";
    confined(|pen| {
        for (rule, source) in (0..4).flat_map(|rule| [(rule, BY_LANE), (rule, BY_RECORD)]) {
            // Buffers that end before the mapping does, with it and after it.
            for (records, shift) in [(2, 0), (3, 12), (4, 0), (5, 60), (u32::MAX / 16, u32::MAX - 3)] {
                let mut words = part(BYTES - 64, 0).records(16, TexelFormat::R32_UINT);
                Descriptor::OOB_SELECT.set(&mut words, rule);
                Descriptor::NUM_RECORDS.set(&mut words, if rule == 3 { 16 * records } else { records });
                pen.shader(&[&words[..], &[shift]].concat(), source).dispatch([1; 3]);
                pen.run();
            }
        }
        let mut swizzled = part(BYTES - 64, 64).records(16, TexelFormat::R32_UINT);
        Descriptor::SWIZZLE_ENABLE.set(&mut swizzled, 1);
        for words in [part(BYTES - 3, 3).raw(), part(BYTES - 19, 19).raw(), part(0, 0).raw(), swizzled] {
            pen.shader(&words, BY_LANE).dispatch([1; 3]);
            pen.run();
        }
    });
}

#[test]
fn pointers_with_bounded_and_unbounded_offsets() {
    const ACCESSES: &str = "
        global_load_dwordx4 v[20:23], v10, s[0:1] offset:-16
        global_store_dwordx3 v10, v[12:14], s[0:1]
        global_atomic_or v10, v12, s[0:1]";
    confined(|pen| {
        let host = pen.start.addr() + BYTES;
        for pointer in [
            part(BYTES - 64, 0).pointer(),
            part(BYTES - 76, 0).pointer(),
            part(4, 0).pointer(),
            [host as u32, (host >> 32) as u32],
        ] {
            for bound in ["", "v_and_b32 v10, 63, v10"] {
                pen.shader(&pointer, &format!("{bound}{ACCESSES}")).dispatch([1; 3]);
                pen.run();
            }
        }
    });
}

#[test]
fn workgroup_ids_of_a_dispatch_whose_size_a_shader_wrote() {
    confined(|pen| {
        let size = pen.machine.buffer(&[0u32, 1, 1]);
        super::add(&mut pen.machine, Buffer { size: 4, ..size }, 100).barrier();
        let source =
            "v_mov_b32 v0, s2\nv_lshlrev_b32 v0, 2, v0\nv_mov_b32 v1, 1\nglobal_store_dword v0, v1, s[0:1]";
        // The first leaves a size in the registers that fits.
        pen.machine.compute_shader([1; 3], &part(BYTES - 16, 0).pointer(), source).dispatch([4, 1, 1]);
        pen.machine.packet(Opcode::DispatchIndirect, &[&size.pointer()[..], &[0x5]].concat());
        pen.run();
    });
}

#[test]
fn scratch_and_shared_memory_that_is_spilled() {
    const SOURCE: &str = "
        ds_write_b64 v10, v[12:13]
        scratch_store_dwordx2 v11, v[12:13], off
        s_waitcnt vmcnt(0) lgkmcnt(0)
        s_barrier
        ds_read_b64 v[20:21], v10
        scratch_load_dwordx2 v[22:23], v11, off
        buffer_store_dword v12, off, s[0:3], 0";
    confined(|pen| {
        // The larger size is more than lavapipe has.
        for blocks in [1, 128] {
            let resources =
                ComputePgmRsrc2(0).with_tidig_comp_cnt(2).with_user_sgpr(16).with_scratch_en(true);
            pen.shader(&part(BYTES - 4, 4).raw(), SOURCE).set(resources.with_lds_size(blocks));
            pen.machine.set(ComputeTmpringSize(0).with_wavesize(4)).dispatch([3, 1, 1], 64);
            pen.run();
            for (thread, [shared, _, private, _]) in
                pen.machine.read::<[u32; 4]>(pen.seen).into_iter().enumerate()
            {
                assert!(
                    shared == 0 || EDGES[thread % 32] < 512 * blocks,
                    "thread {thread} read past the LDS"
                );
                assert!(private == 0 || EDGES[thread / 32] < 64, "thread {thread} read past its scratch");
            }
            assert!(pen.machine.read::<u32>(pen.seen)[..4].iter().all(|&dword| dword != 0));
        }
    });
}

#[test]
fn images_that_reach_past_the_mapping() {
    const SOURCE: &str = "
        image_load v20, v[10:11], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
        image_store v12, v[10:11], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D";
    confined(|pen| {
        for (at, shape) in [
            (0, dwords(27, 128, 128)),
            (0, dwords(27, 129, 300)),
            (BYTES - 0x100, dwords(0, 64, 64)),
            (BYTES - 0x300, dwords(22, 33, 70)),
        ] {
            let image = pen.machine.image_at(part(at, 0).address, shape);
            pen.shader(&image.descriptor(), SOURCE).dispatch([1; 3]).barrier();
            pen.machine.color_target(shape);
            pen.machine.flat_pixel_shader().bind_color(0, &image).cover();
            pen.run();
        }
    });
}

#[test]
fn indices_indirect_arguments_and_copies_that_reach_past_the_mapping() {
    confined(|pen| {
        let (machine, end) = (&mut pen.machine, |bytes: usize| part(BYTES - bytes, 0));
        machine.color_target(Shape::COLOR);
        machine.flat_pixel_shader().cover();
        machine.gpu.write(end(128).address, bytemuck::cast_slice(&EDGES)).unwrap();
        for kind in [IndexType::U8, IndexType::U16, IndexType::U32] {
            machine.draw_indexed(end(128).address, kind, 30).draw_indexed(end(12).address, kind, 3000);
        }
        // Arguments that a shader has written are read on the device.
        machine.gpu.write(part(0, 0).address, bytemuck::cast_slice(&[2999u32, 0, 29, 0, 0])).unwrap();
        [part(0, 8), part(BYTES - 8, 4)]
            .into_iter()
            .for_each(|buffer| _ = super::add(machine, buffer, 1).barrier());
        let location = SpiShaderUserDataGs::ROW.element(4).index();
        for (table, capacity) in [(part(0, 0), 32), (part(0, 0), 4000), (end(8), 32)] {
            machine
                .packet(Opcode::IndexBase, &end(128).pointer())
                .packet(Opcode::IndexBufferSize, &[capacity]);
            machine.packet(Opcode::SetBase, &[&[1], &table.pointer()[..]].concat());
            machine.packet(Opcode::DrawIndexIndirect, &[0, location, location + 1, 0]);
        }
        machine.packet(Opcode::DispatchIndirect, &[&end(8).pointer()[..], &[0x5]].concat());
        machine.copy(pen.seen.address, end(16).address, 64).fill(end(16).address, 64, 1);
        pen.run();
    });
}
