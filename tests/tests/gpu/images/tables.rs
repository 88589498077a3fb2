//! Descriptors that a shader chooses as it runs.

use puck_features::Feature;
use puck_gpu::Config;
use puck_hardware::Guest;
use puck_hardware::descriptor::{ImageDescriptor as I, ImageKind, SamplerDescriptor as S};
use puck_hardware::registers::{SpiPsInputEna, UserData};
use puck_tests::{Buffer, Machine, Shape, TexelFormat, config};

use super::{Probe, Stage, Texture, bits, each_lane, in_waves_of, launch, reds, run, sampler, with};

const LOAD: &str = "image_load v24, [v30, v30], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D";
const SAMPLE: &str = "image_sample_lz v24, v[10:11], s[12:19], s[20:23] dmask:1 dim:SQ_RSRC_IMG_2D";

/// A machine with descriptor indexing if the device has it, and one with neither that nor fast paths.
fn machines() -> [Machine; 2] {
    let without = vec![Feature::ShaderSampledImageArrayNonUniformIndexing];
    [
        Machine::new(),
        in_waves_of(32, Machine::with(Config { without, fast_paths: false, ..config(Guest::Ps5) })),
    ]
}

/// Runs `body` once for each value that lanes have in v8, with that in s24 and those lanes on.
fn for_each_index(body: &str) -> String {
    format!(
        "s_mov_MASK WAITING, EXEC
        s_mov_MASK ALL, EXEC
    1:  v_readfirstlane_b32 s24, v8
        v_cmpx_eq_u32 s24, v8
        {body}
        s_andn2_MASK WAITING, WAITING, EXEC
        s_mov_MASK EXEC, WAITING
        s_cbranch_execnz 1b
        s_mov_MASK EXEC, ALL"
    )
}

/// A probe that has the descriptor of the buffer `table` in s[28:31], and so its address in s[28:29].
fn probe(machine: &Machine, table: Buffer, code: &str, inputs: impl Fn(usize) -> Vec<u32>) -> Probe {
    let [waiting, all] = if machine.wave_size == 64 { ["s[32:33]", "s[34:35]"] } else { ["s32", "s34"] };
    let code = code.replace("WAITING", waiting).replace("ALL", all);
    Probe::new(
        format!("s_mov_b64 s[28:29], s[20:21]\ns_mov_b64 s[30:31], s[22:23]\n{code}"),
        [0; 8],
        table.raw(),
        inputs,
    )
}

/// Loads through the descriptor at each lane's index, with no bound in the code.
fn load_by_index() -> String {
    for_each_index(&format!("s_lshl_b32 s25, s24, 5\ns_load_dwordx8 s[12:19], s[28:29], s25\n{LOAD}"))
}

/// Descriptors of textures that hold 1, 2 and so on.
fn numbered(machine: &mut Machine, count: u32) -> Vec<[u32; 8]> {
    (1..=count).map(|value| Texture::plain(machine, value as f32).descriptor).collect()
}

#[test]
fn each_lane_reads_the_image_at_its_own_index_whatever_its_kind() {
    for mut machine in machines() {
        let mut descriptors = numbered(&mut machine, 3);
        let integers =
            Texture::new(&mut machine, (ImageKind::D2, TexelFormat::R8_UINT), ([1; 3], 1), |_, _| 77);
        let layers = Texture::new(
            &mut machine,
            (ImageKind::D2Array, TexelFormat::R32_FLOAT),
            ([1, 1, 2], 1),
            |_, _| 88,
        );
        // A stale descriptor of unmapped memory, and other data, do no harm while nothing uses them.
        let stale = with(descriptors[0], &[(I::BASE_ADDRESS_HI, 0x77)]);
        descriptors.extend([integers.descriptor, layers.descriptor, [0; 8], stale, [u32::MAX; 8]]);
        let table = machine.buffer(&descriptors);
        let probe = probe(&machine, table, &load_by_index(), |lane| vec![lane as u32 % 6]);
        let expected = [bits([1.0, 2.0, 3.0]), vec![77, 88, 0]].concat();
        let found = run(&mut machine, Stage::Pixel, &[probe]).remove(0);
        assert_eq!(each_lane(|lane| found[lane][0]), each_lane(|lane| expected[lane % 6]));
    }
}

#[test]
fn a_table_without_any_image_reads_as_zeros() {
    for mut machine in machines() {
        let table = machine.buffer(&[[0u32; 8]; 2]);
        let code = format!("v_mov_b32 v24, 7\n{}", load_by_index());
        let probe = probe(&machine, table, &code, |lane| vec![lane as u32 % 2]);
        let found = run(&mut machine, Stage::Pixel, &[probe]).remove(0);
        assert_eq!(each_lane(|lane| found[lane][0]), each_lane(|_| 0));
    }
}

#[test]
fn images_and_samplers_are_chosen_apart() {
    const BORDER: u32 = 6;
    const HALF_BORDER: u32 = 4;
    for mut machine in machines() {
        let images = numbered(&mut machine, 2);
        let white = |mode| sampler(&[(S::CLAMP_X, mode), (S::XY_MAG_FILTER, 1), (S::BORDER_COLOR_TYPE, 2)]);
        let samplers = [sampler(&[]), sampler(&[(S::CLAMP_X, BORDER)]), white(BORDER), white(HALF_BORDER)];
        let table = machine.buffer(&[images.concat(), samplers.concat()].concat());
        let body = format!(
            "s_lshr_b32 s25, s24, 2
            s_min_u32 s25, s25, 1
            s_mul_i32 s25, s25, 32
            s_load_dwordx8 s[12:19], s[28:29], s25
            s_and_b32 s25, s24, 3
            s_lshl_b32 s25, s25, 4
            s_add_u32 s26, s28, s25
            s_addc_u32 s27, s29, 0
            s_load_dwordx4 s[20:23], s[26:27], 64
            {SAMPLE}"
        );
        let probe = probe(&machine, table, &for_each_index(&body), |lane| {
            [vec![lane as u32, 0], bits([-1.25, 0.5])].concat()
        });
        let expected = [[1.0, 0.0, 1.0, 1.0], [2.0, 0.0, 1.0, 1.5]];
        assert_eq!(
            reds(&mut machine, Stage::Pixel, probe),
            each_lane(|lane| expected[(lane / 4).min(1)][lane % 4])
        );
    }
}

#[test]
fn a_descriptor_may_be_loaded_by_lanes_selected_masked_or_behind_pointers() {
    let mut machine = Machine::new();
    let descriptors = numbered(&mut machine, 4);
    let table = machine.buffer(&descriptors);
    let blocks = descriptors.iter().map(|descriptor| machine.buffer(&[[0; 8], *descriptor]).pointer());
    let pointers = Vec::from_iter(blocks);
    let pointers = machine.buffer(&pointers);
    let first_lanes: String =
        (0..8).map(|at| format!("v_readfirstlane_b32 s{}, v{}\n", 12 + at, 12 + at)).collect();
    let ways = [
        (table, "s_lshl_b32 s25, s24, 5\ns_buffer_load_dwordx8 s[12:19], s[28:31], s25\ns_bitset0_b32 s18, 21".into()),
        (
            table,
            format!(
                "v_lshlrev_b32 v9, 5, v8
                global_load_dwordx4 v[12:15], v9, s[28:29]
                global_load_dwordx4 v[16:19], v9, s[28:29] offset:16
                {first_lanes}"
            ),
        ),
        (
            table,
            "s_load_dwordx8 s[12:19], s[28:29], 0
            s_cmp_eq_u32 s24, 0
            s_cbranch_scc1 2f
            s_mul_i32 s25, s24, 32
            s_load_dwordx8 s[12:19], s[28:29], s25
        2:"
            .into(),
        ),
        (pointers, "s_lshl_b32 s25, s24, 3\ns_load_dwordx2 s[26:27], s[28:29], s25\ns_load_dwordx8 s[12:19], s[26:27], 32".into()),
    ];
    for (table, way) in ways {
        let probe =
            probe(&machine, table, &for_each_index(&format!("{way}\n{LOAD}")), |lane| vec![lane as u32 % 4]);
        assert_eq!(reds(&mut machine, Stage::Pixel, probe), each_lane(|lane| (lane % 4 + 1) as f32), "{way}");
    }
}

fn add_by_index() -> String {
    for_each_index(
        "s_lshl_b32 s25, s24, 5
        s_load_dwordx8 s[12:19], s[28:29], s25
        image_atomic_add v9, [v30, v30], s[12:19] dmask:1 dim:SQ_RSRC_IMG_2D",
    )
}

#[test]
fn each_lane_writes_the_image_at_its_own_index() {
    let mut machine = in_waves_of(32, Machine::new());
    let counter =
        |start| Texture::new(&mut machine, (ImageKind::D2, TexelFormat::R32_UINT), ([1; 3], 1), |_, _| start);
    let counters = [100, 200, 300].map(counter);
    let table = machine.buffer(&counters.each_ref().map(|counter| counter.descriptor));
    let probe = probe(&machine, table, &add_by_index(), |lane| vec![lane as u32 % 2, lane as u32]);
    run(&mut machine, Stage::Compute, &[probe]);
    assert_eq!(counters.map(|counter| counter.read(&machine, 0, [0; 3])), [156, 264, 300]);
}

#[test]
fn a_descriptor_is_found_by_its_place_even_if_two_change_places() {
    let mut machine = Machine::new();
    let [one, two] = numbered(&mut machine, 2)[..] else { unreachable!() };
    let white = with(one, &[(I::FORMAT, 0), (I::SELECTORS, 0o1111)]);
    let record = |descriptor: [u32; 8]| [&[7; 4][..], &descriptor].concat();
    let table = machine.buffer(&[one, two, white, [0; 8]].map(record).concat());
    let body = format!("s_mul_i32 s25, s24, 48\ns_load_dwordx8 s[12:19], s[28:29], s25 offset:16\n{LOAD}");
    let by_place = probe(&machine, table, &for_each_index(&body), |lane| vec![lane as u32 % 4]);
    assert_eq!(reds(&mut machine, Stage::Pixel, by_place.clone())[..4], [1.0, 2.0, 1.0, 0.0]);
    machine.gpu.write(table.address, bytemuck::cast_slice(&[two, one].map(record).concat())).unwrap();
    assert_eq!(reds(&mut machine, Stage::Pixel, by_place)[..4], [2.0, 1.0, 1.0, 0.0]);

    let beyond = probe(&machine, table, &for_each_index(&body), |_| vec![1 << 20]);
    launch(&mut machine, Stage::Pixel, &[beyond]);
    assert!(format!("{:?}", machine.run_unchecked().faults).contains("descriptor that is in no table"));
}

#[test]
fn a_table_is_read_again_when_the_cpu_or_a_packet_writes_it() {
    let mut machine = Machine::new();
    let descriptors = numbered(&mut machine, 4);
    let (table, spare) = (machine.buffer(&descriptors[..2]), machine.buffer(&descriptors[3]));
    let probe = probe(&machine, table, &load_by_index(), |lane| vec![lane as u32 % 2]);
    assert_eq!(reds(&mut machine, Stage::Pixel, probe.clone())[..2], [1.0, 2.0]);
    machine.gpu.write(table.address, bytemuck::bytes_of(&descriptors[2])).unwrap();
    let before = launch(&mut machine, Stage::Pixel, std::slice::from_ref(&probe));
    machine.barrier().copy(table.address + 32, spare.address, 32);
    assert_eq!(reds(&mut machine, Stage::Pixel, probe)[..2], [3.0, 4.0]);
    assert_eq!(
        machine.read::<[f32; 5]>(before)[..2].iter().map(|row| row[0]).collect::<Vec<_>>(),
        [3.0, 2.0]
    );
}

#[test]
fn draws_in_a_row_share_a_table_until_one_of_its_images_is_written() {
    // So small a budget drops every image that the work in hand is not known to use.
    let mut machine = Machine::with(Config { image_budget: Some(1), ..config(Guest::Navi21) });
    let textures = [1.0, 2.0].map(|value| Texture::plain(&mut machine, value));
    let (table, three) =
        (machine.buffer(&textures.each_ref().map(|texture| texture.descriptor)), machine.buffer(&[3f32]));
    let others = numbered(&mut machine, 2);
    let target = machine.color_target(Shape::COLOR);
    let source = format!(
        "v_cvt_u32_f32 v8, v2
        v_bfe_u32 v8, v8, 1, 1
        s_mov_b64 s[28:29], s[0:1]
        {}
        image_load v25, [v30, v30], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D
        exp mrt0 v24, v25, v30, v30 done vm",
        load_by_index().replace("WAITING", "s[32:33]").replace("ALL", "s[34:35]")
    );
    let user_data = |other: usize| [&table.raw()[..], &others[other]].concat();
    machine.pixel_shader(SpiPsInputEna(0).with_pos_x_float_ena(true), &user_data(0), &source);
    machine.cover().draw(6).draw(6).draw(6).user_data(UserData::Ps, &user_data(1)).draw(6);
    machine.run();
    machine.expect(&target, |at| [[1.0f32, 2.0][at.x as usize / 2 % 2], 2.0, 0.0, 0.0]);
    machine
        .draw(6)
        .draw(6)
        .draw(6)
        .barrier()
        .copy(textures[0].memory.address, three.address, 4)
        .barrier()
        .draw(6);
    machine.run();
    machine.expect(&target, |at| [[3.0f32, 2.0][at.x as usize / 2 % 2], 2.0, 0.0, 0.0]);
}

#[test]
fn a_table_shows_what_is_drawn_to_the_memory_of_its_image_in_another_format() {
    let mut machine = Machine::new();
    let linear = Shape { swizzle: 0, ..Shape::COLOR };
    let (drawn, results) = (machine.color_target(linear), [(); 3].map(|()| machine.image(Shape::COLOR)));
    let texture = machine.image_at(drawn.memory.address, Shape { format: TexelFormat::R32_FLOAT, ..linear });
    let table = machine.buffer(&[texture.descriptor()]);
    let load = load_by_index().replace("WAITING", "s[32:33]").replace("ALL", "s[34:35]");
    let source = format!(
        "v_cvt_u32_f32 v8, v2
        v_lshrrev_b32 v8, 16, v8
        s_mov_b64 s[28:29], s[0:1]
        {load}
        v_add_f32 v24, 1.0, v24
        exp mrt0 v24, v30, v30, v30 done vm"
    );
    let inputs = SpiPsInputEna(0).with_pos_x_float_ena(true);
    let constant = "v_mov_b32 v0, s0\nexp mrt0 v0, v0, v0, v0 done vm";
    // The second time, all images exist.
    for first in [10f32, 20.0] {
        for (result, step) in results.iter().zip([0.0, 1.0, 2.0]) {
            machine.bind_color(0, &drawn).pixel_shader(inputs, &[(first + step).to_bits()], constant);
            machine.cover().barrier();
            machine.bind_color(0, result).pixel_shader(inputs, &table.raw(), &source);
            machine.draw(6).draw(6).draw(6).barrier();
        }
        machine.run();
        for (result, step) in results.iter().zip([1.0, 2.0, 3.0]) {
            machine.expect(result, |_| [first + step, 0.0, 0.0, 0.0]);
        }
    }
}

#[test]
fn what_no_table_can_serve_is_reported_or_refused() {
    let mut machine = Machine::without(&[Feature::ShaderSampledImageArrayNonUniformIndexing]);
    let valid = numbered(&mut machine, 1)[0];
    let many: Vec<_> = (0..300).map(|height| with(valid, &[(I::LAST_ROW, height)])).collect();
    let computed =
        for_each_index(&format!("s_load_dwordx8 s[12:19], s[28:29], 0\ns_add_u32 s12, s12, s24\n{LOAD}"));
    let cases = [
        (
            &[valid, with(valid, &[(I::BASE_ADDRESS_HI, 0x77)])][..],
            load_by_index(),
            "descriptor that is in no table",
        ),
        (&many[..2], add_by_index(), "a table that a shader stores through has different images"),
        (&many, load_by_index(), "more than 256 descriptors to choose from without descriptor indexing"),
        (&[valid], computed, "an image descriptor is computed while the shader runs"),
    ];
    for (descriptors, code, reason) in cases {
        let table = machine.buffer(descriptors);
        let probe = probe(&machine, table, &code, |lane| vec![lane as u32 % 2]);
        launch(&mut machine, Stage::Pixel, &[probe]);
        let report = machine.run_unchecked();
        assert!(format!("{:?}{:?}", report.skipped, report.faults).contains(reason), "{reason}: {report:#?}");
    }
}
