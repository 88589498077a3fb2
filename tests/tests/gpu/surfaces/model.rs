//! Random work on overlapping surfaces, against a plain array of dwords.

use puck_features::Feature;
use puck_gpu::Config;
use puck_hardware::Guest;
use puck_tests::{Buffer, Image, Machine, SIZE, Shape, TexelFormat, config, rectangle};

const DWORDS: u32 = 0xc000;
const STEPS: u32 = 80;

struct Model {
    machine: Machine,
    memory: Buffer,
    images: Vec<Image>,
    dwords: Vec<u32>,
    seed: u64,
}

impl Model {
    fn new(config: Config, seed: u64) -> Self {
        let mut machine = Machine::with(config);
        let dwords: Vec<u32> = (0..DWORDS).collect();
        let memory = machine.buffer(&dwords);
        let shape = |swizzle, width, height| Shape {
            format: TexelFormat::R32_UINT,
            swizzle,
            width,
            height,
            ..Shape::COLOR
        };
        let places = [
            (0, shape(27, 16, 16)),
            (0, shape(24, 32, 8)),
            (0x200, shape(0, 24, 16)),
            (0x1000, shape(5, 40, 16)),
            (0, shape(27, 136, 8)),
            (0x1_0000, shape(25, 16, 32)),
        ];
        let images = places.map(|(offset, shape)| machine.image_at(memory.address + offset, shape)).to_vec();
        machine.color_target(images[0].shape);
        machine.flat_pixel_shader();
        Self { machine, memory, images, dwords, seed }
    }

    fn random(&mut self, below: u32) -> u32 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.seed >> 33) as u32 % below
    }

    fn any_image(&mut self) -> Image {
        let index = self.random(self.images.len() as u32);
        self.images[index as usize].clone()
    }

    fn index(&self, image: &Image, x: u32, y: u32) -> usize {
        (image.address_of(x, y).get() - self.memory.address.get()) as usize / 4
    }

    /// 64 dwords that start in some image.
    fn any_run(&mut self) -> (Buffer, usize) {
        let image = self.any_image();
        let (x, y) = (self.random(image.shape.width), self.random(image.shape.height));
        let first = self.index(&image, x, y);
        (Buffer { address: self.memory.address + first as u64 * 4, size: 256 }, first)
    }

    fn check(&mut self) {
        self.machine.run();
        assert!(self.machine.read::<u32>(self.memory) == self.dwords, "before seed {}", self.seed);
    }

    fn draw(&mut self, value: u32) {
        let (image, rows) = (self.any_image(), self.random(SIZE));
        let vertices = rectangle(0..SIZE, rows..SIZE).map(|vertex| vertex.value(f32::from_bits(value)));
        self.machine.bind_color(0, &image).draw_vertices(&vertices);
        for (x, y) in (rows * image.shape.height / SIZE..image.shape.height)
            .flat_map(|y| (0..image.shape.width).map(move |x| (x, y)))
        {
            let at = self.index(&image, x, y);
            self.dwords[at] = value;
        }
    }

    /// Copies 8x8 texels, by way of a buffer so that the two images may overlap.
    fn copy_texels(&mut self) {
        let (from, to, between) = (self.any_image(), self.any_image(), self.machine.buffer(&[0u32; 64]));
        let place = "v_lshl_add_u32 v2, v1, 3, v0\nv_lshlrev_b32 v2, 2, v2";
        let steps = [
            (
                &from,
                "image_load v3, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D\nbuffer_store_dword v3, v2, s[8:11], 0 offen",
            ),
            (
                &to,
                "buffer_load_dword v3, v2, s[8:11], 0 offen\nimage_store v3, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D",
            ),
        ];
        for (image, source) in steps {
            let user_data = [&image.descriptor()[..], &between.raw()].concat();
            self.machine
                .compute_shader([8, 8, 1], &user_data, &format!("{place}\n{source}"))
                .dispatch([1, 1, 1])
                .barrier();
        }
        let before = self.dwords.clone();
        for (x, y) in (0..64).map(|at| (at % 8, at / 8)) {
            let (from, to) = (self.index(&from, x, y), self.index(&to, x, y));
            self.dwords[to] = before[from];
        }
    }

    fn step(&mut self) {
        // As a float it is normal, so that interpolation keeps its bits.
        let value = 0x4000_0000 | self.random(1 << 20);
        let ((run, first), (other, other_first)) = (self.any_run(), self.any_run());
        match self.random(9) {
            0 => {
                self.check();
                self.machine.gpu.write(run.address, bytemuck::cast_slice(&[value; 64])).unwrap();
                self.dwords[first..][..64].fill(value);
            }
            1 => {
                self.machine.fill(run.address, run.size, value);
                self.dwords[first..][..64].fill(value);
            }
            2 if first.abs_diff(other_first) >= 64 => {
                self.machine.copy(run.address, other.address, run.size);
                self.dwords.copy_within(other_first..other_first + 64, first);
            }
            3 => {
                let add = "
                    v_lshlrev_b32 v0, 2, v0
                    buffer_load_dword v1, v0, s[0:3], 0 offen
                    v_add_nc_u32 v1, 1, v1
                    buffer_store_dword v1, v0, s[0:3], 0 offen";
                self.machine.compute_shader([64, 1, 1], &run.raw(), add).dispatch([1, 1, 1]);
                self.dwords[first..][..64].iter_mut().for_each(|dword| *dword += 1);
            }
            4 | 5 => self.copy_texels(),
            _ => self.draw(value),
        }
        self.machine.barrier();
    }
}

fn interleave(config: Config, seed: u64) {
    let mut model = Model::new(config, seed);
    (0..STEPS).for_each(|_| model.step());
    model.check();
}

#[test]
fn imported_memory_is_coherent() {
    interleave(config(Guest::Navi21), 1);
}

#[test]
fn mirrored_memory_is_coherent() {
    interleave(Config { without: vec![Feature::ExternalMemoryHost], ..config(Guest::Navi10) }, 2);
}

#[test]
fn promoted_memory_is_coherent() {
    interleave(Config { promote: Some(true), ..config(Guest::Ps5) }, 3);
}

#[test]
fn eviction_loses_no_write() {
    interleave(Config { image_budget: Some(4096), ..config(Guest::Navi21) }, 4);
}
