//! The shaders that carry elements, against the CPU's equations.

use ash::vk::{FormatFeatureFlags2 as Can, ImageAspectFlags as Aspect};
use puck_hardware::Guest;
use puck_hardware::format::{Format, Number};
use puck_hardware::surface::LINEAR;

use super::formats::{self, HostFormat};
use super::image::{Image, Shape};
use super::passes::Passes;
use super::plane::{Plane, PlaneKey};
use super::rows::Size;
use super::tiler::{Blocks, Region};
use super::*;
use crate::Options;

const FROM: u64 = 0x1_0000_0000;
const TO: u64 = 0x2_0000_0000;
const PADDING: u8 = 0x5a;

struct Bench {
    passes: Passes,
    ctx: Context,
}

impl Bench {
    fn new(guest: Guest) -> Self {
        let device = Some(std::env::var("PUCK_TEST_DEVICE").unwrap_or_else(|_| "llvmpipe".into()));
        let validation = std::env::var_os("PUCK_TEST_NO_LAYER").is_none();
        let mut ctx =
            Context::new(guest, &Options { device, validation, cache: None, ..Options::default() }).unwrap();
        for address in [FROM, TO] {
            ctx.memory.space.map_zeroed(GuestAddress::new(address), 4 << 20).unwrap();
        }
        Self { passes: Passes::default(), ctx }
    }

    /// Loads `bytes` into an image as `from`, writes it back as `to`, and returns the memory of `to`. With an undefined
    /// format, they go from rows straight back to blocks.
    fn carry(&mut self, bytes: &[u8], format: vk::Format, from: PlaneKey, to: PlaneKey) -> Vec<u8> {
        let Self { passes, ctx } = self;
        let Surface { width, height, slices, levels, samples, volume, .. } = from.surface;
        let [from, to] = [from, to].map(|key| Plane::new(ctx, key).unwrap());
        let mut result = vec![PADDING; (to.layout.whole(slices).end - TO) as usize];
        ctx.memory.space.write(GuestAddress::new(FROM), bytes).unwrap();
        ctx.memory.space.write(GuestAddress::new(TO), &result).unwrap();
        ctx.memory.cpu_turn();
        let kind = if volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D };
        let shape = Shape { kind, format, extent: [width, height], slices, levels, samples };
        let mut image = (format != vk::Format::UNDEFINED).then(|| Image::new(ctx, shape).unwrap());
        for level in 0..levels {
            let [width, height, slices] = shape.level(level);
            let region = Region { level, slices: 0..slices };
            let rows = from
                .read_guest(ctx, passes, &region, Size { extent: [width, height], slices, samples })
                .unwrap();
            if let Some(image) = &mut image {
                from.write_image(ctx, passes, image, &region, &rows).unwrap();
                to.write_guest(ctx, passes, image, &region).unwrap();
            } else {
                let (equation, span) =
                    (&to.layout.equation.unwrap(), ctx.writable(to.range(&region)).unwrap());
                Blocks { layout: &to.layout, equation, region: &region, span }.copy_from(ctx, &rows).unwrap();
            }
        }
        ctx.drain().unwrap();
        ctx.read(GuestAddress::new(TO), &mut result).unwrap();
        assert_eq!(ctx.device.instance.messages(), [""; 0]);
        result
    }

    /// Every element must arrive where the CPU would put it, and nothing else may change.
    fn retile(&mut self, surface: Surface, modes: [u32; 2], format: vk::Format, aspect: Aspect) {
        // The low bits are the pipe XOR, or an offset in the modes that have none.
        let from = Surface { address: GuestAddress::new(FROM + 0x300), mode: modes[0], ..surface };
        let to = Surface { address: GuestAddress::new(TO + 0x500), mode: modes[1], ..surface };
        let [source, target] = [from, to].map(|surface| surface.layout(self.ctx.guest).unwrap());
        // As floats, these are between 0 and 1.
        let words = (source.whole(surface.slices).end - FROM) as u32 / 4;
        let noise: Vec<u32> =
            (0..words).map(|word| word.wrapping_mul(0x9e37_79b9) >> 4 | 0x2000_0000).collect();
        let noise: &[u8] = bytemuck::cast_slice(&noise);
        let found = self.carry(noise, format, key(from, aspect), key(to, aspect));

        let mut expected = vec![PADDING; found.len()];
        let size = surface.element_bytes as usize;
        for level in 0..surface.levels {
            let [width, height] = [surface.width, surface.height].map(|size| (size >> level).max(1));
            let slices = if surface.volume { (surface.slices >> level).max(1) } else { surface.slices };
            for index in 0..width * height * slices * surface.samples {
                let plane = index / width / height;
                let at = [index % width, index / width % height, plane % slices, plane / slices];
                let (from, to) = (source.address(level, at) - FROM, target.address(level, at) - TO);
                expected[to as usize..][..size].copy_from_slice(&noise[from as usize..][..size]);
            }
        }
        assert!(found == expected, "{from:?} to mode {} as {aspect:?} on {}", to.mode, self.ctx.guest);
    }
}

fn key(surface: Surface, aspect: Aspect) -> PlaneKey {
    PlaneKey {
        surface,
        aspect,
        depth: None,
        conversion: None,
        block: [1, 1],
        first_level: 0,
        order: Default::default(),
    }
}

fn surface(element_bytes: u32, width: u32, height: u32) -> Surface {
    Surface::plane(GuestAddress::new(FROM), LINEAR, element_bytes, width, height)
}

#[test]
fn the_gpu_tiles_as_the_cpu_does() {
    for guest in [Guest::Navi10, Guest::Navi21] {
        let mut bench = Bench::new(guest);
        for bytes in [1, 2, 4, 8, 16] {
            let layers = Surface { slices: 2, levels: 4, ..surface(bytes, 300 / bytes + 1, 7) };
            for modes in [
                [LINEAR, 1],
                [2, 5],
                [6, 9],
                [10, 17],
                [18, 21],
                [22, 25],
                [26, 24],
                [24, 27],
                [27, LINEAR],
                [1, 2],
            ] {
                bench.retile(layers, modes, formats::raw(bytes), Aspect::COLOR);
            }
            let volume = Surface { slices: 19, levels: 3, volume: true, ..surface(bytes, 19, 5) };
            for modes in [LINEAR, 21, 17, 26, 27, LINEAR].windows(2) {
                bench.retile(volume, [modes[0], modes[1]], formats::raw(bytes), Aspect::COLOR);
            }
        }
        bench.retile(surface(4, 270, 135), [27, 24], formats::raw(4), Aspect::COLOR);
    }
}

#[test]
fn samples_keep_their_places() {
    let mut bench = Bench::new(Guest::Navi21);
    let depth = HostFormat::depth(&bench.ctx.device, Some(Format::plain([32, 0, 0, 0], Number::Float)), true);
    let depth = depth.unwrap().image;
    let colors = [1, 2, 4, 16].map(|bytes| (bytes, formats::raw(bytes), Aspect::COLOR));
    let others =
        [(4, depth, Aspect::DEPTH), (2, vk::Format::D16_UNORM, Aspect::DEPTH), (1, depth, Aspect::STENCIL)];
    for (bytes, format, aspect) in colors.into_iter().chain(others) {
        for modes in [[24, 27], [27, 24]] {
            bench.retile(Surface { slices: 2, samples: 4, ..surface(bytes, 37, 9) }, modes, format, aspect);
        }
    }
}

/// Vulkan does not promise images of two or eight samples, so these stay in rows.
#[test]
fn every_number_of_samples_is_tiled() {
    for (guest, modes) in [(Guest::Navi10, [24, 27]), (Guest::Navi21, [27, 24])] {
        let mut bench = Bench::new(guest);
        for (samples, bytes) in [(2, 1), (2, 4), (2, 16), (8, 1), (8, 2), (8, 4), (8, 8)] {
            let surface = Surface { slices: 2, samples, ..surface(bytes, 37, 9) };
            bench.retile(surface, modes, vk::Format::UNDEFINED, Aspect::COLOR);
        }
    }
}

#[test]
fn converted_formats_have_their_values_and_keep_their_bits() {
    let float = |values: [f32; 4]| bytemuck::cast::<_, [u8; 16]>(values).to_vec();
    let shared_exponent = Format::from_code(132).unwrap();
    let cases = [
        (Format::plain([8; 4], Number::Unorm), [3, 2, 1, 0], vec![1, 2, 3, 4], vec![4, 3, 2, 1]),
        (Format::plain([8, 0, 0, 0], Number::Unorm), [3, 0, 0, 0], vec![9], vec![0, 0, 0, 9]),
        (Format::plain([4, 4, 0, 0], Number::Unorm), [1, 0, 0, 0], vec![0x3c], vec![0x33, 0xcc, 0, 0xff]),
        (
            Format::plain([8, 8, 0, 0], Number::Sscaled),
            [2, 0, 0, 0],
            vec![0xfe, 5],
            float([5.0, 0.0, -2.0, 1.0]),
        ),
        (
            Format::plain([10, 11, 11, 0], Number::Float),
            [0, 1, 2, 0],
            vec![0xe0, 1, 0x10, 0x70],
            float([1.0, 2.0, 0.5, 1.0]),
        ),
        (shared_exponent, [2, 1, 0, 0], vec![0, 1, 1, 0x81], float([0.25, 0.5, 1.0, 1.0])),
    ];
    let mut bench = Bench::new(Guest::Navi21);
    for (format, order, element, host_element) in cases {
        let host = HostFormat::color(&bench.ctx.device, format, Some(order), Can::SAMPLED_IMAGE).unwrap();
        let at = |address, bytes: &[u8]| Surface {
            address: GuestAddress::new(address),
            ..surface(bytes.len() as u32, 5, 1)
        };
        let converted =
            |address| PlaneKey { conversion: host.conversion, ..key(at(address, &element), Aspect::COLOR) };
        let padded = |element: &[u8]| [element.repeat(5), vec![PADDING; 256 - 5 * element.len()]].concat();
        let raw = key(at(TO, &host_element), Aspect::COLOR);
        assert_eq!(
            bench.carry(&element.repeat(5), host.image, converted(FROM), raw),
            padded(&host_element),
            "{format:?}"
        );
        assert_eq!(
            bench.carry(&element.repeat(5), host.image, converted(FROM), converted(TO)),
            padded(&element),
            "{format:?}"
        );
    }
}

#[test]
fn the_committed_spirv_is_that_of_the_sources() {
    let mut check = std::process::Command::new("sha256sum");
    check
        .args(["--check", "--quiet", "sums"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../shaders"));
    assert!(check.status().unwrap().success(), "run shaders/build.sh");
}

#[test]
fn ever_new_samplers_stay_within_the_least_limit_of_any_device() {
    const LEAST_LIMIT: u64 = 4000;
    let (ctx, mut samplers) = (&mut Bench::new(Guest::Navi21).ctx, Samplers::default());
    let usage = SamplerUse { compare: false, integer: false, bordered: None, length: 1 };
    for bias in 0..5000 {
        let mut descriptor = SamplerDescriptor::default();
        SamplerDescriptor::LOD_BIAS.set(&mut descriptor.0, bias);
        ctx.recorder.open().unwrap();
        samplers.get(ctx, &descriptor, &usage, Border::default()).unwrap();
        assert!(ctx.device.objects.load(std::sync::atomic::Ordering::Relaxed) < LEAST_LIMIT, "at {bias}");
        ctx.recorder.tidy();
    }
    // One piece of work holds on to all of its own.
    let limit = ctx.device.properties.limits.max_sampler_allocation_count;
    let refusal = (0..=limit).find_map(|word| {
        samplers.get(ctx, &SamplerDescriptor([0, word, 0, 0]), &usage, Border::default()).err()
    });
    assert!(refusal.unwrap().to_string().contains("maxSamplerAllocationCount"));
}
