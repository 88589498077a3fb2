//! Seeded random work on overlapping buffers and images, against a plain array of bytes.

use puck_gpu::{Config, HostMemory};
use puck_hardware::Guest;
use puck_tests::{Buffer, Image, Machine, SIZE, rectangle};

use super::cpu::{Cooperation, Cpu};
use super::{BASE, Backing, add, chase, copy_constant, dwords, part};

/// Pieces of host memory that are mapped one after another, so that ranges span them.
const PIECES: [usize; 4] = [0x1000, 0x3_1000, 0xf000, 0x1_1000];
const TOTAL: usize = 0x5_2000;
/// The last two pieces are mapped again, this much further on.
const AGAIN: usize = 0x10_0000;
const FIRST_SHARED: usize = PIECES[0] + PIECES[1];

/// The offset, swizzle mode, width and height of each image.
const IMAGES: [(usize, u32, u32, u32); 11] = [
    (0, 27, 16, 16),
    (0, 24, 32, 8),
    (0xe00, 0, 24, 16),
    (0x1000, 5, 40, 16),
    (0x1_0000, 27, 136, 8),
    (0x2_0000, 25, 16, 32),
    (0x3_1800, 0, 16, 16),
    (0x3_2000, 5, 32, 8),
    (0x3_2000 + AGAIN, 0, 16, 16),
    (0x4_0000, 27, 40, 40),
    (0x4_0800 + AGAIN, 0, 64, 16),
];

/// The longest run of bytes that a step takes.
const LONGEST: usize = 0x1010;

struct Model<'a> {
    machine: &'a mut Machine,
    cpu: Cpu,
    mappings: Vec<(Buffer, HostMemory)>,
    images: Vec<Image>,
    bytes: Vec<u8>,
    random: fastrand::Rng,
}

/// Where an address is in the array.
fn index(address: puck_hardware::GuestAddress) -> usize {
    (address.get() - BASE) as usize % AGAIN
}

fn indices(run: Buffer) -> std::ops::Range<usize> {
    index(run.address)..index(run.address) + run.size as usize
}

impl<'a> Model<'a> {
    fn new(machine: &'a mut Machine, cooperation: Cooperation, seed: u64) -> Self {
        let (mut cpu, mut mappings, mut at) = (Cpu::new(cooperation), Vec::new(), 0);
        for size in PIECES {
            let memory = HostMemory::zeroed(size as u64).unwrap();
            let places = [at].into_iter().chain((at >= FIRST_SHARED).then_some(at + AGAIN));
            mappings.extend(places.map(|place| (part(place, size), memory.clone())));
            at += size;
        }
        for (Buffer { address, .. }, memory) in &mappings {
            machine.gpu.map_host_zeroed(*address, cpu.adopt(*address, memory)).unwrap();
        }
        let mut bytes: Vec<u8> = (0..TOTAL as u32 / 4).flat_map(u32::to_le_bytes).collect();
        // Every other seed starts with pages that were never written.
        let blank = if seed % 2 == 1 { FIRST_SHARED } else { 0 };
        bytes[..blank].fill(0);
        cpu.write(&machine.gpu, part(blank, 0).address, &bytes[blank..]);
        let image = |(at, swizzle, width, height)| {
            machine.image_at(part(at, 0).address, dwords(swizzle, width, height))
        };
        let images = IMAGES.map(image).to_vec();
        Self { machine, cpu, mappings, images, bytes, random: fastrand::Rng::with_seed(seed) }
    }

    fn any_image(&mut self) -> Image {
        self.images[self.random.usize(..self.images.len())].clone()
    }

    /// Bytes that start at a texel of some image. Most are near a corner, so that steps meet each other.
    fn any_run(&mut self, size: usize) -> Buffer {
        let image = self.any_image();
        let [width, height] =
            if self.random.bool() { [4, 2] } else { [image.shape.width, image.shape.height] };
        let address = image.address_of(self.random.u32(..width), self.random.u32(..height));
        Buffer { address, size: size as u32 }
    }

    fn change(&mut self, run: Buffer, change: impl Fn(u32) -> u32) {
        for dword in self.bytes[indices(run)].chunks_exact_mut(4) {
            let value = change(bytemuck::pod_read_unaligned(dword));
            dword.copy_from_slice(&value.to_le_bytes());
        }
    }

    #[track_caller]
    fn check(&mut self, run: Buffer) {
        self.machine.run();
        let found = self.cpu.read(&self.machine.gpu, run.address, run.size as usize);
        let wrong =
            found.iter().zip(&self.bytes[indices(run)]).position(|(found, expected)| found != expected);
        assert_eq!(wrong.map(|at| run.address + at as u64), None, "the first wrong byte");
    }

    fn draw(&mut self, value: u32) {
        let (image, rows) = (self.any_image(), self.random.u32(..SIZE));
        let vertices = rectangle(0..SIZE, rows..SIZE).map(|vertex| vertex.value(f32::from_bits(value)));
        self.machine.bind_color(0, &image).draw_vertices(&vertices);
        for y in rows * image.shape.height / SIZE..image.shape.height {
            for x in 0..image.shape.width {
                self.change(Buffer { address: image.address_of(x, y), size: 4 }, |_| value);
            }
        }
    }

    /// Copies 8x8 texels, by way of a buffer so that the two images may overlap.
    fn copy_texels(&mut self) {
        const PLACE: &str = "v_lshl_add_u32 v2, v1, 3, v0\nv_lshlrev_b32 v2, 2, v2";
        const LOAD: &str = "
            image_load v3, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
            buffer_store_dword v3, v2, s[8:11], 0 offen";
        const STORE: &str = "
            buffer_load_dword v3, v2, s[8:11], 0 offen
            image_store v3, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D";
        let (from, to, between) = (self.any_image(), self.any_image(), self.machine.buffer(&[0u32; 64]));
        for (image, source) in [(&from, LOAD), (&to, STORE)] {
            let data = [&image.descriptor()[..], &between.raw()].concat();
            self.machine
                .compute_shader([8, 8, 1], &data, &format!("{PLACE}{source}"))
                .dispatch([1, 1, 1])
                .barrier();
        }
        let before = self.bytes.clone();
        for (x, y) in (0..64).map(|at| (at % 8, at / 8)) {
            let [from, to] = [&from, &to].map(|image| index(image.address_of(x, y)));
            self.bytes[to..][..4].copy_from_slice(&before[from..][..4]);
        }
    }

    /// Unmaps a piece and maps it again. Its bytes stay, since the frontend holds on to them.
    fn remap(&mut self) {
        self.machine.run();
        let (place, memory) = &self.mappings[self.random.usize(..self.mappings.len())];
        self.cpu.unmap(&self.machine.gpu, place.address, memory.size());
        self.cpu.map(&self.machine.gpu, place.address, memory);
    }

    fn step(&mut self) {
        // As a float it is normal, so that interpolation keeps its bits.
        let value = 0x4000_0000 | self.random.u32(..1 << 20);
        let size = [4, 8, 12, 256, LONGEST][self.random.usize(..5)];
        let (to, from, kind) = (self.any_run(size), self.any_run(size), self.random.u32(..20));
        println!("step {kind}: {size} bytes at {} from {}", to.address, from.address);
        let mut copied = 0;
        match kind {
            0 | 1 => {
                self.machine.run();
                self.change(to, |_| value);
                self.cpu.write(&self.machine.gpu, to.address, &self.bytes[indices(to)]);
            }
            2 | 3 => self.check(to),
            4 => {
                self.machine.write(to.address, &[value]);
                self.change(Buffer { size: 4, ..to }, |_| value);
            }
            5 => {
                self.machine.fill(to.address, to.size, value);
                self.change(to, |_| value);
            }
            6 | 7 => {
                let skew = self.random.usize(..4);
                self.machine.copy(to.address + skew as u64, from.address, from.size);
                self.bytes.copy_within(indices(from), index(to.address) + skew);
            }
            8 | 9 => {
                add(self.machine, to, value);
                self.change(to, |old| old.wrapping_add(value));
            }
            10 | 11 => {
                [chase, copy_constant][kind as usize - 10](self.machine, to, from);
                copied = 4;
            }
            12 => self.remap(),
            13..=15 => self.copy_texels(),
            _ => self.draw(value),
        }
        self.bytes.copy_within(indices(Buffer { size: copied, ..from }), index(to.address));
        self.machine.barrier();
    }

    fn finish(mut self) {
        self.check(part(0, TOTAL));
        self.check(part(FIRST_SHARED + AGAIN, TOTAL - FIRST_SHARED));
        assert_eq!(self.cpu.faults > 0, self.cpu.cooperation == Cooperation::Faults);
        for (place, memory) in &self.mappings {
            self.cpu.unmap(&self.machine.gpu, place.address, memory.size());
        }
    }
}

/// Runs `steps` with each kind of cooperation. Under a tight budget, each must have evicted.
fn interleave(backing: Backing, is_tight: bool, seed: u64, steps: u32) {
    let guest = [Guest::Navi21, Guest::Navi10, Guest::Ps5][seed as usize % 3];
    let (image_budget, mirror_budget) = (is_tight.then_some(4096), is_tight.then_some(0x2_0000));
    let mut machine = Machine::with(Config { image_budget, mirror_budget, ..backing.config(guest) });
    machine.color_target(dwords(27, 8, 8));
    machine.flat_pixel_shader();
    let kinds = [Cooperation::None, Cooperation::Faults, Cooperation::Protection, Cooperation::Hidden];
    for (cooperation, seed) in kinds.into_iter().zip(4 * seed..) {
        let before = machine.gpu.report();
        let mut model = Model::new(&mut machine, cooperation, seed);
        (0..steps).for_each(|_| model.step());
        model.finish();
        let after = machine.gpu.report();
        assert_eq!(after.images_evicted > before.images_evicted, is_tight);
        if !matches!(backing, Backing::Imported) {
            assert_eq!(after.mirrors_evicted > before.mirrors_evicted, is_tight);
        }
    }
}

const STEPS: u32 = 50;

#[test]
fn imported_memory_matches_a_byte_array() {
    interleave(Backing::Imported, false, 0, STEPS);
}

#[test]
fn promoted_memory_matches_a_byte_array() {
    interleave(Backing::Promoted, false, 1, STEPS);
}

#[test]
fn mirrored_memory_matches_a_byte_array() {
    interleave(Backing::Mirrored, false, 2, STEPS);
}

#[test]
fn eviction_loses_no_write() {
    Backing::ALL.into_iter().zip(3..).for_each(|(backing, seed)| interleave(backing, true, seed, STEPS));
}

#[test]
#[ignore = "takes minutes"]
fn many_seeds_match_a_byte_array() {
    for seed in 6..24 {
        interleave(Backing::ALL[seed as usize / 3 % 3], seed % 2 == 1, seed, 300);
    }
}
