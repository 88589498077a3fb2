//! What a draw costs the host.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::mpsc;

use puck_command_processor::{Commands, Comparison, IndexType, Queue};
use puck_gpu::Config;
use puck_hardware::Guest;
use puck_hardware::registers::*;
use puck_tests::{Buffer, Image, Machine, SIZE, Shape, TexelFormat, config, rectangle};

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller vouches for it.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller vouches for it.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs `draws` draws, each made by `draw`, and returns all allocations of the GPU's thread so far.
fn allocations_after(machine: &mut Machine, draws: u32, draw: impl Fn(&mut Commands, u32)) -> u64 {
    // The wait keeps the submission from finishing before the callback, which runs on that thread, is set.
    let label = machine.buffer(&[0u32]);
    let mut commands = Commands::default();
    (0..draws).for_each(|index| draw(&mut commands, index));
    commands.wait(label.address, Comparison::Equal, 1);
    let placed = machine.buffer(commands.words());
    let (sender, receiver) = mpsc::sync_channel(1);
    let fence = machine.gpu.submit(Queue::Graphics, &[commands.at(placed.address)]);
    fence.on_complete(move |_| sender.send(ALLOCATIONS.get()).unwrap());
    machine.gpu.write(label.address, &1u32.to_le_bytes()).unwrap();
    receiver.recv().unwrap()
}

const ONE: u32 = 1;
const EXPORT: &str = "exp mrt0 v4, v4, v4, v4 done vm";

/// Samples with the descriptors that s[0:1] points to.
const SAMPLE: &str = "s_load_dwordx8 s[4:11], s[0:1], 0
    s_load_dwordx4 s[12:15], s[0:1], 32
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v5, 0.5
    image_sample_lz v4, [v5, v5], s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_2D
    s_waitcnt vmcnt(0)
    exp mrt0 v4, v4, v4, v4 done vm";

/// A machine whose draws add up in a target, so that each of them counts.
fn adding() -> (Machine, Image) {
    adding_on(Machine::new())
}

fn adding_on(mut machine: Machine) -> (Machine, Image) {
    let target = machine.color_target(Shape::COLOR);
    machine.vertices(&rectangle(0..SIZE, 0..SIZE));
    machine.set(CbBlendControl(0).with_enable(true).with_color_srcblend(ONE).with_color_destblend(ONE));
    (machine, target)
}

/// A table with the descriptors of an image and of a point sampler.
fn material(machine: &mut Machine, image: &Image) -> Buffer {
    machine.buffer(&[&image.descriptor()[..], &[0; 4]].concat())
}

/// Checks that warm draws allocate nothing, and that draw n has added `value(n)` to the target.
#[track_caller]
fn check_warm(
    (mut machine, target): (Machine, Image),
    draw: impl Fn(&mut Commands, u32),
    value: fn(u32) -> u32,
) {
    const DRAWS: u32 = 400;
    machine.run();
    let [_, warm, measured] = [(); 3].map(|()| allocations_after(&mut machine, DRAWS, &draw));
    // A submission allocates a little, however long it is. A draw that allocated would add one for each.
    assert!((1..u64::from(DRAWS) / 4).contains(&(measured - warm)), "{} allocations", measured - warm);
    machine.run();
    machine.expect(&target, |_| [3.0 * (0..DRAWS).map(value).sum::<u32>() as f32; 4]);
}

#[test]
fn a_draw_that_changes_user_data_allocates_nothing() {
    let (mut machine, target) = adding();
    machine.pixel_shader(
        SpiPsInputEna(0),
        &[0],
        &format!(
            "v_mov_b32 v4, s0
{EXPORT}"
        ),
    );
    let draw =
        |commands: &mut Commands, n| _ = commands.user_data(UserData::Ps, &[(n as f32).to_bits()]).draw(6);
    check_warm((machine, target), draw, |n| n);
}

#[test]
fn a_draw_that_changes_textures_allocates_nothing() {
    let (mut machine, target) = adding();
    let tables = [1f32, 2.0, 3.0].map(|value| {
        let image = machine.image(Shape::COLOR);
        machine.paint(&image, |_| [value; 4]);
        material(&mut machine, &image).pointer()
    });
    machine.pixel_shader(SpiPsInputEna(0), &tables[0], SAMPLE);
    let draw =
        |commands: &mut Commands, n| _ = commands.user_data(UserData::Ps, &tables[n as usize % 3]).draw(6);
    check_warm((machine, target), draw, |n| 1 + n % 3);
}

#[test]
fn a_draw_that_changes_shaders_and_state_allocates_nothing() {
    let (mut machine, target) = adding();
    let programs = [1, 2, 4].map(|value| {
        machine.program(&format!(
            "v_mov_b32 v4, {value}.0
{EXPORT}"
        ))
    });
    machine.pixel_shader(SpiPsInputEna(0), &[], EXPORT);
    // Every other draw is culled, and every fifth is outside a scissor that no other draw has.
    let draw = |commands: &mut Commands, n: u32| {
        let is_culled = n % 2 == 1;
        let left = if n.is_multiple_of(5) { SIZE + n } else { 0 };
        commands
            .set_base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0, programs[n as usize % 3])
            .set(PaSuScModeCntl(0).with_cull_front(is_culled).with_cull_back(is_culled))
            .set(PaScGenericScissorTl(0).with_tl_x(left))
            .draw(6);
    };
    check_warm((machine, target), draw, |n| if n % 2 == 1 || n.is_multiple_of(5) { 0 } else { 1 << (n % 3) });
}

#[test]
fn a_draw_that_changes_buffers_and_indices_allocates_nothing() {
    for promote in [false, true].map(Some) {
        change_buffers_and_indices(adding_on(Machine::with(Config { promote, ..config(Guest::Navi21) })));
    }
}

fn change_buffers_and_indices((mut machine, target): (Machine, Image)) {
    let values = machine.buffer(&[1f32, 2.0, 3.0, 4.0]);
    let descriptors = (0..4).map(|at| Buffer { address: values.address + 4 * at, size: 4 }.raw());
    let table = machine.buffer(&descriptors.collect::<Vec<_>>()).pointer();
    // The first list covers the target once, and the second not at all.
    let indices = machine.buffer(&[0u16, 1, 2, 3, 4, 5, 0, 0, 0, 0, 0, 0]);
    let source = "s_load_dwordx4 s[4:7], s[0:1], 0
                  s_waitcnt lgkmcnt(0)
                  v_cvt_u32_f32 v5, v0
                  v_lshrrev_b32 v5, 8, v5
                  buffer_load_dword v4, v5, s[4:7], 0 offen
                  s_waitcnt vmcnt(0)";
    machine.pixel_shader(
        SpiPsInputEna(0),
        &table,
        &format!(
            "{source}
{EXPORT}"
        ),
    );
    let draw = |commands: &mut Commands, n: u32| {
        commands.user_data(UserData::Ps, &[table[0] + 16 * (n % 4), table[1]]);
        commands.draw_indexed(indices.address + 12 * u64::from(n.is_multiple_of(3)), IndexType::U16, 6);
    };
    check_warm((machine, target), draw, |n| if n.is_multiple_of(3) { 0 } else { 1 + n % 4 });
}

#[test]
fn a_draw_that_changes_the_variant_of_its_shader_allocates_nothing() {
    let (mut machine, target) = adding();
    let values = machine.buffer(&[1f32.to_bits(), 2]);
    let second = Buffer { address: values.address + 4, size: 4 };
    const R8_USCALED: TexelFormat = TexelFormat { unified: 3, color: 1, number_type: 2 };
    let descriptors = [values.records(4, TexelFormat::R32_FLOAT), second.records(4, R8_USCALED)];
    let source = format!("buffer_load_format_x v4, off, s[0:3], 0\n s_waitcnt vmcnt(0)\n {EXPORT}");
    machine.pixel_shader(SpiPsInputEna(0), &descriptors[0], &source);
    let draw = |commands: &mut Commands, n: u32| {
        commands.user_data(UserData::Ps, &descriptors[n as usize % 2]).draw(6);
    };
    check_warm((machine, target), draw, |n| 1 + n % 2);
}

#[test]
fn a_barrier_between_draws_that_only_write_their_target_ends_no_pass() {
    let (mut machine, target) = adding();
    machine
        .pixel_shader(
            SpiPsInputEna(0),
            &[],
            &format!(
                "v_mov_b32 v4, 1.0
{EXPORT}"
            ),
        )
        .draw(6);
    let before = machine.run().passes;
    (0..20).for_each(|_| _ = machine.draw(6).barrier());
    let passes = machine.run().passes - before;
    assert!((1..=2).contains(&passes), "{passes} passes");
    machine.expect(&target, |_| [21f32; 4]);
}

#[test]
fn a_draw_that_reads_its_target_after_a_barrier_sees_the_draws_before() {
    let (mut machine, target) = adding();
    let table = material(&mut machine, &target).pointer();
    // Each pixel reads itself, and so is doubled.
    let doubling = "s_load_dwordx8 s[4:11], s[0:1], 0
                    v_cvt_u32_f32 v5, v2
                    v_cvt_u32_f32 v6, v3
                    s_waitcnt lgkmcnt(0)
                    image_load v4, v[5:6], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D
                    s_waitcnt vmcnt(0)";
    let programs = ["v_mov_b32 v4, 1.0", doubling].map(|it| {
        machine.program(&format!(
            "{it}
{EXPORT}"
        ))
    });
    let position = SpiPsInputEna(0).with_pos_x_float_ena(true).with_pos_y_float_ena(true);
    let before = machine.pixel_shader(position, &table, EXPORT).run().passes;
    for program in programs.repeat(4) {
        machine.set_base::<SpiShaderPgmLoPs, SpiShaderPgmHiPs>(0, program).draw(6).barrier();
    }
    assert!(machine.run().passes - before >= 8);
    machine.expect(&target, |_| [30f32; 4]);
}

#[test]
fn each_draw_sees_its_own_user_data_whether_that_is_a_value_or_a_pointer() {
    let mut machine = Machine::new();
    let (target, table) = (machine.color_target(Shape::COLOR), machine.buffer(&[100f32, 200.0, 400.0]));
    let add = CbBlendControl(0).with_enable(true).with_color_srcblend(ONE).with_color_destblend(ONE);
    let source = "s_load_dword s0, s[0:1], 0
                  s_waitcnt lgkmcnt(0)
                  v_mov_b32 v4, s2
                  v_add_f32 v4, s0, v4
                  exp mrt0 v4, v4, v4, v4 done vm";
    let [low, high] = table.pointer();
    machine.pixel_shader(SpiPsInputEna(0), &[low, high, 0], source).set(add);
    machine.cover();
    for (entry, value) in [(0, 1f32), (0, 2.0), (1, 2.0), (1, 4.0), (2, 8.0), (2, 8.0)] {
        machine.user_data(UserData::Ps, &[low + 4 * entry, high, value.to_bits()]).draw(6);
    }
    // The same pointer, to another value.
    machine
        .write(table.address + 8, &[800f32.to_bits()])
        .user_data(UserData::Ps, &[low + 8, high, 0])
        .draw(6);
    machine.run();
    machine.expect(&target, |_| [100f32 + 101.0 + 102.0 + 202.0 + 204.0 + 408.0 + 408.0 + 800.0; 4]);
}
