//! Image instructions, sampler state, and the ways in which shaders get their descriptors.

mod cubes;
mod model;
mod sampling;
mod tables;
mod texels;

use puck_hardware::descriptor::{Field, ImageDescriptor, ImageKind, SamplerDescriptor};
use puck_hardware::format::Format;
use puck_hardware::registers::{PaScGenericScissorBr, SpiPsInputEna};
use puck_hardware::surface::{Layout, Surface};
use puck_tests::{Buffer, Machine, Shape, TexelFormat, Vertex};

/// How many lanes a probe has: four quads.
const LANES: usize = 16;

/// An image with any levels, of texels that have at most a dword.
#[derive(Clone)]
struct Texture {
    kind: ImageKind,
    size: [u32; 3],
    levels: u32,
    memory: Buffer,
    layout: Layout,
    descriptor: [u32; 8],
}

fn in_waves_of(wave_size: u32, mut machine: Machine) -> Machine {
    machine.wave_size = wave_size;
    machine
}

/// A descriptor with other values in some fields.
fn with<const N: usize>(mut words: [u32; N], fields: &[(Field, u32)]) -> [u32; N] {
    fields.iter().for_each(|&(place, value)| place.set(&mut words, value));
    words
}

/// A sampler that may use every level.
fn sampler(fields: &[(Field, u32)]) -> [u32; 4] {
    with(with([0; 4], &[(SamplerDescriptor::MAX_LOD, 0xfff)]), fields)
}

impl Texture {
    /// Maps a texture whose texels are what `texel` makes of their level and place.
    fn new(
        machine: &mut Machine,
        (kind, format): (ImageKind, TexelFormat),
        (size, levels): ([u32; 3], u32),
        texel: impl Fn(u32, [u32; 3]) -> u32,
    ) -> Self {
        const STANDARD_64_KIB: u32 = 9;
        let [width, height, slices] = size;
        let bytes = Format::from_code(format.unified).unwrap().bytes();
        let layout_at = |address, guest| {
            let plane = Surface::plane(address, STANDARD_64_KIB, bytes, width, height);
            Surface { slices, levels, volume: kind == ImageKind::D3, ..plane }.layout(guest).unwrap()
        };
        let length = layout_at(Default::default(), machine.guest).whole(slices).end;
        let memory = Buffer { address: machine.allocate(length), size: length as u32 };
        let plane = Shape { format, width, height, swizzle: STANDARD_64_KIB, ..Shape::COLOR };
        let fields = [
            (ImageDescriptor::KIND, 8 + kind as u32),
            (ImageDescriptor::DEPTH, slices - 1),
            (ImageDescriptor::LAST_LEVEL, levels - 1),
            (ImageDescriptor::MAX_MIP, levels - 1),
        ];
        let descriptor = with(machine.image_at(memory.address, plane).descriptor(), &fields);
        let texture =
            Self { kind, size, levels, memory, layout: layout_at(memory.address, machine.guest), descriptor };
        let mut contents = vec![0; length as usize];
        for level in 0..levels {
            let [width, height, slices] = texture.size_of(level);
            for place in
                (0..width * height * slices).map(|at| [at % width, at / width % height, at / width / height])
            {
                let value = texel(level, place).to_le_bytes();
                contents[texture.offset(level, place)..][..bytes as usize]
                    .copy_from_slice(&value[..bytes as usize]);
            }
        }
        machine.gpu.write(memory.address, &contents).unwrap();
        texture
    }

    /// A plane of two by two floats that are all `value`.
    fn plain(machine: &mut Machine, value: f32) -> Self {
        Self::new(machine, (ImageKind::D2, TexelFormat::R32_FLOAT), ([2, 2, 1], 1), |_, _| value.to_bits())
    }

    fn size_of(&self, level: u32) -> [u32; 3] {
        std::array::from_fn(|axis| {
            (self.size[axis] >> if axis < self.kind.axes() { level } else { 0 }).max(1)
        })
    }

    fn offset(&self, level: u32, [x, y, z]: [u32; 3]) -> usize {
        (self.layout.address(level, [x, y, z, 0]) - self.memory.address.get()) as usize
    }

    /// The dword that a texel holds now.
    fn read(&self, machine: &Machine, level: u32, place: [u32; 3]) -> u32 {
        machine.read(Buffer { address: self.memory.address + self.offset(level, place) as u64, size: 4 })[0]
    }
}

/// Some code, and what each lane gives it.
#[derive(Clone)]
struct Probe {
    /// It finds `image` in s[12:19], `sampler` in s[20:23] and the lane's inputs
    /// from v8 on. What it leaves in v24 to v28 is its result.
    code: String,
    image: [u32; 8],
    sampler: [u32; 4],
    inputs: Vec<Vec<u32>>,
}

impl Probe {
    fn new(
        code: impl Into<String>,
        image: [u32; 8],
        sampler: [u32; 4],
        inputs: impl Fn(usize) -> Vec<u32>,
    ) -> Self {
        Self { code: code.into(), image, sampler, inputs: (0..LANES).map(inputs).collect() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Pixel,
    Compute,
}

/// The five result dwords of each lane.
type Results = Vec<[u32; 5]>;

fn bits<const N: usize>(values: [f32; N]) -> Vec<u32> {
    values.map(f32::to_bits).into()
}

/// Adds a shader that runs `probes` to the stream. Returns where their results will be.
fn launch(machine: &mut Machine, stage: Stage, probes: &[Probe]) -> Buffer {
    let rows = probes.iter().flat_map(|probe| &probe.inputs);
    let rows: Vec<[u32; 12]> =
        rows.map(|row| std::array::from_fn(|at| row.get(at).copied().unwrap_or(0))).collect();
    let mut descriptors: Vec<_> =
        probes.iter().map(|probe| [&probe.image[..], &probe.sampler].concat()).collect();
    descriptors.dedup();
    let (inputs, table) = (machine.buffer(&rows), machine.buffer(&descriptors.concat()));
    let results = machine.buffer(&vec![[0u32; 5]; rows.len()]);
    let mut source = String::from(match stage {
        Stage::Compute => "",
        // The pixels of a quad are four lanes in a row.
        Stage::Pixel => {
            "v_cvt_u32_f32 v2, v2
            v_cvt_u32_f32 v3, v3
            v_and_b32 v0, 1, v2
            v_lshrrev_b32 v2, 1, v2
            v_lshl_or_b32 v0, v3, 1, v0
            v_lshl_or_b32 v0, v2, 2, v0\n"
        }
    });
    for (at, probe) in probes.iter().enumerate() {
        let row =
            descriptors.iter().position(|row| row[..8] == probe.image && row[8..] == probe.sampler).unwrap();
        let loads = (0..probe.inputs[0].len().div_ceil(4)).map(|part| {
            format!(
                "buffer_load_dwordx4 v[{}:{}], v2, s[0:3], 0 offen offset:{}\n",
                8 + 4 * part,
                11 + 4 * part,
                16 * part
            )
        });
        source += &format!(
            "s_load_dwordx8 s[12:19], s[8:9], {}
            s_load_dwordx4 s[20:23], s[8:9], {}
            v_add_nc_u32 v1, {}, v0
            v_mul_u32_u24 v2, 48, v1
            {}{}
            v_mul_u32_u24 v2, 20, v1
            buffer_store_dwordx4 v[24:27], v2, s[4:7], 0 offen
            buffer_store_dword v28, v2, s[4:7], 0 offen offset:16\n",
            48 * row,
            48 * row + 32,
            at * LANES,
            loads.collect::<String>(),
            probe.code
        );
    }
    let user_data = [&inputs.raw()[..], &results.raw(), &table.pointer()].concat();
    machine.barrier();
    if stage == Stage::Compute {
        machine.compute_shader([LANES as u32, 1, 1], &user_data, &source).dispatch([1; 3]);
        return results;
    }
    // The scissor leaves a corner of one triangle, so no quad is split.
    machine.color_target(Shape { width: 32, height: 32, ..Shape::COLOR });
    machine.set(PaScGenericScissorBr(0).with_br_x(8).with_br_y(2));
    let position = SpiPsInputEna(0).with_pos_x_float_ena(true).with_pos_y_float_ena(true);
    machine.pixel_shader(position, &user_data, &(source + "exp mrt0 v0, v0, v0, v0 done vm"));
    machine.draw_vertices(&[Vertex::at(0.0, 0.0), Vertex::at(8.0, 0.0), Vertex::at(0.0, 8.0)]);
    results
}

/// Runs `probes`, several to a shader, and returns the results of each.
fn run(machine: &mut Machine, stage: Stage, probes: &[Probe]) -> Vec<Results> {
    let places: Vec<_> = probes.chunks(12).map(|some| launch(machine, stage, some)).collect();
    machine.run();
    let rows: Results = places.into_iter().flat_map(|place| machine.read(place)).collect();
    rows.chunks(LANES).map(Vec::from).collect()
}

/// The first result dword of each lane of one probe, as a float.
fn reds(machine: &mut Machine, stage: Stage, probe: Probe) -> Vec<f32> {
    run(machine, stage, &[probe])[0].iter().map(|row| f32::from_bits(row[0])).collect()
}

fn each_lane<T>(value: impl Fn(usize) -> T) -> Vec<T> {
    (0..LANES).map(value).collect()
}

/// What filtering may lose: hosts keep eight bits of a weight.
const TOLERANCE: f32 = 0.02;

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], what: &str) {
    let is_near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < TOLERANCE);
    assert!(is_near && found.len() == expected.len(), "{what}: found {found:?}, expected {expected:?}");
}
