//! Every sampling instruction and every sampler state, against the model.

use half::f16;
use puck_hardware::descriptor::ImageKind::{self, *};
use puck_hardware::descriptor::{Field, ImageDescriptor as I, SamplerDescriptor as S};
use puck_isa::{Class, Op, Sample};
use puck_tests::{Machine, TexelFormat};

use super::model::{Model, Request, noise};
use super::{Probe, Stage, Texture, assert_near, bits, each_lane, in_waves_of, reds, run, sampler, with};

const SIDE: u32 = 16;
const LESS: u32 = 1;
const WHITE: u32 = 2;
const OFFSETS: [i32; 3] = [3, -2, 1];

/// Filters everything, and keeps every level of detail a quarter away from a tie.
const TRILINEAR: [(Field, u32); 6] = [
    (S::XY_MAG_FILTER, 1),
    (S::XY_MIN_FILTER, 1),
    (S::MIP_FILTER, 2),
    (S::LOD_BIAS, 0x40),
    (S::DEPTH_COMPARE_FUNC, LESS),
    (S::BORDER_COLOR_TYPE, WHITE),
];

fn noisy(machine: &mut Machine, kind: ImageKind) -> Texture {
    let size = [
        SIDE,
        if kind.axes() > 1 { SIDE } else { 1 },
        if kind == D3 {
            SIDE
        } else if kind.has_layers() {
            3
        } else {
            1
        },
    ];
    Texture::new(machine, (kind, TexelFormat::R32_FLOAT), (size, 3), |level, place| {
        noise(level, place).to_bits()
    })
}

/// One instruction on one texture.
#[derive(Clone)]
struct Case<'a> {
    op: Op,
    texture: &'a Texture,
    image: [u32; 8],
    sampler: [u32; 4],
    /// The shader has the offsets as a constant.
    known_offsets: bool,
    /// The address has 16-bit values.
    short: bool,
}

/// Floats as the dwords of an address.
fn packed(values: &[f32], short: bool) -> Vec<u32> {
    let half = |value: &f32| u32::from(f16::from_f32(*value).to_bits());
    match short {
        true => values.chunks(2).map(|pair| half(&pair[0]) | pair.get(1).map_or(0, half) << 16).collect(),
        false => values.iter().map(|value| value.to_bits()).collect(),
    }
}

impl<'a> Case<'a> {
    fn new(op: Op, texture: &'a Texture, fields: &[(Field, u32)]) -> Self {
        let sampler = with(sampler(&TRILINEAR), fields);
        Self { op, texture, image: texture.descriptor, sampler, known_offsets: false, short: false }
    }

    fn flags(&self) -> Sample {
        if let Class::Sample(sample) = self.op.class() {
            sample
        } else {
            Sample { gather: true, ..Sample::default() }
        }
    }

    /// What a lane asks for, and its address. The quads lie at both edges, inside and outside.
    fn request(&self, lane: usize) -> (Request, Vec<u32>) {
        let (flags, kind, quad) = (self.flags(), self.texture.kind, lane / 4);
        let texel = if S(self.sampler).force_unnormalized() { 1.0 } else { 1.0 / SIDE as f32 };
        let implied = [0.0, 1.0, -1.0, 0.0][quad];
        let step = f32::exp2(implied) * texel;
        let corner = [
            [-0.6875, 15.3125, 3.3125],
            [14.3125, -1.6875, 7.3125],
            [5.3125, 9.3125, -0.6875],
            [-6.6875, 19.3125, 15.3125],
        ][quad];
        let mut place = [0, 1, 2]
            .map(|axis| corner[axis] * texel + step * (lane >> axis & 1 & usize::from(axis < 2)) as f32);
        let count = kind.axes() + usize::from(kind.has_layers());
        place[kind.axes()..].fill(quad as f32 + 0.75);
        let (bias, given, lowest) =
            ([1.0, -1.0, 2.0, 0.0][quad], [0.5, 1.5, -1.0, 1.0][quad], [0.75, 0.0, 1.375, 0.0][quad]);
        let request = Request {
            place,
            level: if flags.lod {
                given
            } else if flags.lod_zero {
                0.0
            } else {
                implied + if flags.bias { bias } else { 0.0 }
            },
            lowest_level: if flags.clamp { lowest } else { 0.0 },
            offsets: if flags.offset { OFFSETS } else { [0; 3] },
            reference: flags.compare.then_some(0.4995),
        };
        let mut address = Vec::from_iter(flags.offset.then_some(packed_offsets()));
        address.extend(packed(&Vec::from_iter(flags.bias.then_some(bias)), self.short));
        address.extend(request.reference.map(f32::to_bits));
        for along in (0..2).filter(|_| flags.gradients) {
            address.extend(packed(
                &Vec::from_iter((0..kind.axes()).map(|axis| if axis == along { step } else { 0.0 })),
                flags.g16,
            ));
        }
        let last = flags.lod.then_some(given).or(flags.clamp.then_some(lowest));
        address.extend(packed(&Vec::from_iter(place[..count].iter().copied().chain(last)), self.short));
        (request, address)
    }

    fn probe(&self) -> Probe {
        let (flags, last) = (self.flags(), 7 + self.request(0).1.len());
        let dim = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY"][self.texture.kind as usize];
        let constant =
            if self.known_offsets { format!("v_mov_b32 v8, {}\n", packed_offsets()) } else { String::new() };
        let (result, a16) =
            (if flags.gather { "v[24:27]" } else { "v24" }, if self.short { "a16" } else { "" });
        let code = format!(
            "{constant}{} {result}, v[8:{last}], s[12:19], s[20:23] dmask:1 dim:SQ_RSRC_IMG_{dim} {a16}",
            self.op
        );
        Probe::new(code, self.image, self.sampler, |lane| self.request(lane).1)
    }

    fn expected(&self, lane: usize) -> Vec<f32> {
        let (model, request) = (
            Model { texture: self.texture, image: I(self.image), sampler: S(self.sampler) },
            self.request(lane).0,
        );
        match self.flags().gather {
            true => model.gather(&request, self.op == Op::image_gather4h).into(),
            false => vec![model.sample(&request)],
        }
    }
}

fn packed_offsets() -> u32 {
    OFFSETS.iter().rev().fold(0, |bits, &offset| bits << 8 | offset as u32 & 0x3f)
}

fn check(machine: &mut Machine, stage: Stage, cases: &[Case<'_>]) {
    let probes: Vec<_> = cases.iter().map(Case::probe).collect();
    for ((case, probe), results) in cases.iter().zip(&probes).zip(run(machine, stage, &probes)) {
        for (lane, row) in results.iter().enumerate() {
            let (expected, found) = (case.expected(lane), row.map(f32::from_bits));
            let what = format!("lane {lane} of `{}` with {:x?}", probe.code, case.sampler);
            assert_near(&found[..expected.len()], &expected, &what);
        }
    }
}

#[test]
fn every_sampling_instruction_matches_the_model() {
    let mut machine = Machine::new();
    let texture = noisy(&mut machine, D2);
    let samples = |op: &&Op| matches!(op.class(), Class::Sample(_)) || **op == Op::image_gather4h;
    let mut cases: Vec<_> = Op::ALL.iter().filter(samples).map(|&op| Case::new(op, &texture, &[])).collect();
    assert_eq!(cases.len(), 81);
    // Half of the offsets are constants, which the host applies.
    let with_offsets = cases.iter_mut().filter(|case| case.flags().offset);
    with_offsets.enumerate().for_each(|(at, case)| case.known_offsets = at.count_ones() % 2 == 0);
    check(&mut machine, Stage::Pixel, &cases);
}

#[test]
fn a_compute_shader_takes_its_level_from_quads_of_lanes() {
    let mut machine = in_waves_of(32, Machine::new());
    let texture = noisy(&mut machine, D2);
    check(&mut machine, Stage::Compute, &[Case::new(Op::image_sample_b, &texture, &[])]);
}

#[test]
fn every_clamp_mode_holds_in_each_level_and_for_gathers() {
    let mut machine = Machine::new();
    let texture = noisy(&mut machine, D2);
    let of_mode = |mode| {
        let clamps = [(S::CLAMP_X, mode), (S::CLAMP_Y, mode)];
        let ops = [Op::image_sample, Op::image_gather4_lz, Op::image_sample_l_o].into_iter();
        ops.take(if mode & 6 == 4 { 3 } else { 2 }).map(move |op| (op, clamps))
    };
    let cases: Vec<_> =
        (1..8).flat_map(of_mode).map(|(op, clamps)| Case::new(op, &texture, &clamps)).collect();
    check(&mut machine, Stage::Pixel, &cases);
}

#[test]
fn filters_biases_and_clamps_of_the_level_match_the_model() {
    let mut machine = Machine::new();
    let texture = noisy(&mut machine, D2);
    let states: [&[(Field, u32)]; 7] = [
        &[(S::XY_MAG_FILTER, 0), (S::MIP_FILTER, 1)],
        &[(S::XY_MIN_FILTER, 0), (S::MIP_FILTER, 0)],
        &[(S::LOD_BIAS, 0x3f40)],
        &[(S::MIN_LOD, 0xc0), (S::MAX_LOD, 0x160)],
        &[(S::FILTER_MODE, 1), (S::MIP_FILTER, 1)],
        &[(S::FILTER_MODE, 2), (S::MIP_FILTER, 1)],
        &[(S::FORCE_UNNORMALIZED, 1), (S::MIP_FILTER, 0), (S::CLAMP_X, 2), (S::CLAMP_Y, 6)],
    ];
    // The host does the first, and offsets that are not constants make the module choose the levels.
    let both = |fields| [Op::image_sample, Op::image_sample_o].map(|op| Case::new(op, &texture, fields));
    let mut cases: Vec<_> = states.into_iter().flat_map(both).collect();
    for fields in [[(I::BASE_LEVEL, 1)], [(I::MIN_LOD, 0x140)]] {
        let image = with(texture.descriptor, &fields);
        cases.extend(
            [Op::image_sample_l, Op::image_gather4_l]
                .map(|op| Case { image, ..Case::new(op, &texture, &[]) }),
        );
    }
    check(&mut machine, Stage::Pixel, &cases);
}

#[test]
fn rows_layers_and_volumes_are_sampled() {
    let mut machine = Machine::new();
    let [row, rows, planes, volume] = [D1, D1Array, D2Array, D3].map(|kind| noisy(&mut machine, kind));
    let mut cases = Vec::from(
        [&row, &rows, &planes, &volume].map(|texture| Case::new(Op::image_sample_d_o, texture, &[])),
    );
    cases.extend([
        Case::new(Op::image_gather4_l, &planes, &[]),
        Case::new(Op::image_sample_l, &volume, &[(S::Z_FILTER, 1)]),
        Case::new(
            Op::image_sample_l,
            &volume,
            &[(S::Z_FILTER, 2), (S::XY_MAG_FILTER, 0), (S::XY_MIN_FILTER, 0)],
        ),
    ]);
    check(&mut machine, Stage::Pixel, &cases);
}

#[test]
fn an_address_may_have_16_bit_values() {
    let mut machine = Machine::new();
    let texture = noisy(&mut machine, D2Array);
    let ops = [Op::image_sample_l, Op::image_sample_c_b, Op::image_sample_d_cl_g16, Op::image_gather4_lz];
    check(&mut machine, Stage::Pixel, &ops.map(|op| Case { short: true, ..Case::new(op, &texture, &[]) }));
}

const AT_LEVEL_0: &str = "image_sample_lz v24, v[8:9], s[12:19], s[20:23] dmask:1 dim:SQ_RSRC_IMG_2D";

#[test]
fn an_unnormalised_coordinate_on_an_edge_takes_the_texel_that_starts_there() {
    let mut machine = Machine::new();
    // Few of the quotients by 41 give their dividend back.
    let texture = Texture::new(&mut machine, (D2, TexelFormat::R32_FLOAT), ([41, 1, 1], 1), |_, [x, ..]| {
        (x as f32).to_bits()
    });
    let counts_texels = sampler(&[(S::FORCE_UNNORMALIZED, 1)]);
    let probe = Probe::new(AT_LEVEL_0, texture.descriptor, counts_texels, |lane| bits([lane as f32, 0.0]));
    assert_eq!(reds(&mut machine, Stage::Compute, probe), each_lane(|lane| lane as f32));
}

#[test]
fn a_packed_gather_returns_the_bits_of_a_row() {
    const RG8_UNORM: TexelFormat = TexelFormat { unified: 14, ..TexelFormat::R8_UINT };
    let mut machine = Machine::new();
    let texture = Texture::new(&mut machine, (D2, RG8_UNORM), ([SIDE, 1, 1], 1), |_, [x, ..]| 0x8000 + x);
    // LLVM lacks these. Each is `image_gather4h v[24:27], v[8:9], s[12:19], s[20:23]` with a later opcode.
    let probe = |(opcode, mask): (u32, u32)| {
        let code = format!(".long {:#x}, 0xa31808", 0xf000_0008 | opcode << 18 | mask << 8);
        Probe::new(code, texture.descriptor, sampler(&[]), |_| bits([6.0 / SIDE as f32, 0.5]))
    };
    let found = run(&mut machine, Stage::Pixel, &[(0x62, 3), (0x63, 15)].map(probe));
    assert_eq!(found[0][0][..3], [0x8005_8004, 0x8007_8006, 0]);
    assert_eq!(found[1][0][..4], [0x8003_8002, 0x8005_8004, 0x8007_8006, 0x8009_8008]);
}

#[test]
fn anisotropy_keeps_the_level_of_the_shorter_side() {
    let mut machine = Machine::new();
    // Stripes along the longer side, which every level but the first has lost.
    let stripes = |level, [_, y, _]: [u32; 3]| if level == 0 { (y / 4 % 2) as f32 } else { 0.5 }.to_bits();
    let texture = Texture::new(&mut machine, (D2, TexelFormat::R32_FLOAT), ([SIDE, SIDE, 1], 3), stripes);
    let code = "image_sample_d v24, v[8:13], s[12:19], s[20:23] dmask:1 dim:SQ_RSRC_IMG_2D";
    let address = |lane: usize| {
        bits([4.0, 0.0, 0.0, 0.5, 8.0, (2 + lane / 4 * 4) as f32].map(|texels| texels / SIDE as f32))
    };
    for (filter, ratio) in [(1, 0), (3, 4)] {
        let fields = [
            (S::XY_MAG_FILTER, filter),
            (S::XY_MIN_FILTER, filter),
            (S::MIP_FILTER, 2),
            (S::MAX_ANISO_RATIO, ratio),
        ];
        let found =
            reds(&mut machine, Stage::Pixel, Probe::new(code, texture.descriptor, sampler(&fields), address));
        let expected = each_lane(|lane| if ratio == 0 { 0.5 } else { (lane / 4 % 2) as f32 });
        assert_near(&found, &expected, &format!("ratio {ratio}"));
    }
}

#[test]
fn the_level_of_detail_is_reported_and_warned_of() {
    for (stage, wave_size) in [(Stage::Pixel, 64), (Stage::Compute, 32)] {
        let mut machine = in_waves_of(wave_size, Machine::new());
        let texture = noisy(&mut machine, D2);
        let case = Case::new(Op::image_sample, &texture, &[(S::MAX_LOD, 0x100)]);
        let code = "image_get_lod v[24:25], v[8:9], s[12:19], s[20:23] dmask:3 dim:SQ_RSRC_IMG_2D
            image_sample v[26:27], v[8:9], s[12:19], s[20:23] dmask:1 dim:SQ_RSRC_IMG_2D tfe lwe";
        let probe =
            Probe { code: code.into(), image: with(case.image, &[(I::MIN_LOD_WARN, 0x100)]), ..case.probe() };
        for (lane, row) in run(&mut machine, stage, &[probe])[0].iter().enumerate() {
            let free = case.request(lane).0.level + 0.25;
            assert_near(
                &[row[0], row[1]].map(f32::from_bits),
                &[free.clamp(0.0, 1.0), free],
                &format!("{stage:?}"),
            );
            assert_eq!(row[3] != 0, free < 1.0, "{stage:?}, lane {lane}");
        }
    }
}

#[test]
fn the_status_says_whether_a_texel_that_was_touched_is_not_resident() {
    const TILE: u32 = 128;
    let mut machine = Machine::new();
    let texture = Texture::new(&mut machine, (D2, TexelFormat::R32_FLOAT), ([2 * TILE, 2, 1], 1), |_, _| {
        1f32.to_bits()
    });
    // The lanes go in half texels across the edge between the two tiles.
    let place = |lane: usize| TILE as f32 - 3.75 + lane as f32 / 2.0;
    let address = |lane| [bits([place(lane) / (2 * TILE) as f32, 0.5]), vec![place(lane) as u32, 0]].concat();
    let probes = [
        ("image_sample_lz v[24:25], v[8:9], s[12:19], s[20:23]", 0.5),
        ("image_gather4_lz v[24:28], v[8:9], s[12:19], s[20:23]", 0.5),
        ("image_load v[24:25], v[10:11], s[12:19]", 0.0),
    ];
    let probe = |(code, _)| {
        Probe::new(
            format!("{code} dmask:1 dim:SQ_RSRC_IMG_2D tfe"),
            texture.descriptor,
            sampler(&TRILINEAR),
            address,
        )
    };
    let second_tile = texture.memory.address + texture.offset(0, [TILE, 0, 0]) as u64;
    for is_mapped in [true, false] {
        for ((code, reach), rows) in
            probes.into_iter().zip(run(&mut machine, Stage::Pixel, &probes.map(probe)))
        {
            let status = rows.iter().map(|row| row[if code.contains("gather") { 4 } else { 1 }] != 0);
            assert_eq!(
                Vec::from_iter(status),
                each_lane(|lane| !is_mapped && place(lane) + reach > TILE as f32),
                "{code}"
            );
            assert_eq!([rows[0][0], rows[15][0]].map(f32::from_bits), [1.0, f32::from(is_mapped)], "{code}");
        }
        if is_mapped {
            machine.gpu.unmap(second_tile, 1 << 16).unwrap();
        }
    }
}

#[test]
fn point_sampling_rounds_to_a_256th_of_a_texel_unless_told_to_truncate() {
    let mut machine = Machine::new();
    let texture =
        Texture::new(&mut machine, (D2, TexelFormat::R32_FLOAT), ([SIDE, SIDE, 1], 2), |_, [x, ..]| {
            (x as f32).to_bits()
        });
    // Each lane is this many 1024ths of a texel short of texel 3 of the second level.
    let address = |lane: usize| bits([(3.0 - (2 * lane + 1) as f32 / 1024.0) / 8.0, 0.3, 1.0]);
    for truncates in [0, 1] {
        let sampler = sampler(&[(S::MIP_FILTER, 1), (S::TRUNC_COORD, truncates)]);
        let code = "image_sample_l v24, v[8:10], s[12:19], s[20:23] dmask:1 dim:SQ_RSRC_IMG_2D";
        let found =
            reds(&mut machine, Stage::Compute, Probe::new(code, texture.descriptor, sampler, address));
        assert_eq!(found, each_lane(|lane| if lane == 0 && truncates == 0 { 3.0 } else { 2.0 }));
    }
}
