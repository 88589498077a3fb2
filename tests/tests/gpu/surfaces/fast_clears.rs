//! Clears that only write compression metadata.

use puck_features::Feature;
use puck_gpu::Config;
use puck_hardware::Guest;
use puck_hardware::registers::*;
use puck_hardware::surface::{Keys, Surface};
use puck_hardware::tiling::Metadata;
use puck_tests::{Buffer, Image, Machine, SIZE, Shape, Texel, TexelFormat, config, rectangle};

use super::{compressed, guests, load};

const BYTES: Shape = Shape { format: TexelFormat::RGBA8_UNORM, ..Shape::COLOR };
const ELIMINATE_FAST_CLEAR: u32 = 2;
const RED: u32 = 0xff00_00ff;

/// One block of any kind of metadata, with every key "expanded".
fn keys(machine: &mut Machine) -> Buffer {
    machine.buffer(&[u32::MAX; 0x4000])
}

fn info() -> CbColorInfo {
    CbColorInfo(0).with_format(BYTES.format.color)
}

fn target_with_dcc(machine: &mut Machine, shape: Shape) -> (Image, Buffer) {
    let (target, dcc) = (machine.color_target(shape), keys(machine));
    let layout = CbColorAttrib3(0).with_resource_type(1).with_color_sw_mode(shape.swizzle);
    machine.set(info().with_dcc_enable(true)).set(layout.with_dcc_pipe_aligned(true));
    machine.set_base::<CbColorDccBase, CbColorDccBaseExt>(0, dcc.address);
    machine.flat_pixel_shader();
    (target, dcc)
}

#[test]
fn a_cleared_target_is_sampled_before_it_is_bound_again() {
    let codes =
        [(0x00, [0.0; 4]), (0x40, [0.0, 0.0, 0.0, 1.0]), (0x80, [1.0, 1.0, 1.0, 0.0]), (0xc0, [1.0; 4])];
    for mut machine in guests() {
        let (target, dcc) = target_with_dcc(&mut machine, BYTES);
        let found = codes.map(|(code, _)| {
            machine.draw_vertices(&rectangle(0..SIZE, 0..SIZE).map(|vertex| vertex.value(0.5))).barrier();
            machine.fill(dcc.address, dcc.size, code * 0x0101_0101);
            load(&mut machine, compressed(target.descriptor(), dcc.address), [SIZE, SIZE])
        });
        machine.run();
        for (found, (code, color)) in found.into_iter().zip(codes) {
            assert_eq!(machine.read::<[f32; 4]>(found), [color; 64], "code {code:#x}");
        }
    }
}

#[test]
fn a_compute_shader_clears_through_cmask() {
    for mut machine in guests() {
        let (target, cmask) = (machine.color_target(BYTES), keys(&mut machine));
        machine.set(info().with_fast_clear(true)).set(CbColorClearWord0(RED));
        machine.set_base::<CbColorCmask, CbColorCmaskBaseExt>(0, cmask.address);
        machine.flat_pixel_shader().cover().barrier();
        let zero = "
            v_lshl_add_u32 v0, s4, 6, v0
            v_lshlrev_b32 v0, 2, v0
            buffer_store_dword v1, v0, s[0:3], 0 offen";
        machine.compute_shader([64, 1, 1], &cmask.raw(), zero).dispatch([32, 1, 1]).barrier();
        // The second draw must not clear the first away.
        machine.draw_vertices(&rectangle(0..1, 0..SIZE)).draw_vertices(&rectangle(1..2, 0..SIZE)).run();
        machine.expect(&target, |Texel { x, .. }| if x < 2 { u32::MAX } else { RED });
    }
}

#[test]
fn each_key_clears_its_own_tile() {
    let without = [Feature::ConditionalRendering].into_iter().collect();
    let unconditional = (Machine::with(Config { without, ..config(Guest::Navi21) }), true);
    for (mut machine, is_loaded) in
        [false, true].into_iter().flat_map(|it| guests().zip([it; 2])).chain([unconditional])
    {
        let shape = Shape { width: 100, height: 70, ..BYTES };
        let (target, dcc) = target_with_dcc(&mut machine, shape);
        machine.paint(&target, |at| at.x + at.y * 1000);
        let surface = Surface::plane(target.memory.address, shape.swizzle, 4, shape.width, shape.height);
        let kind = Metadata::Dcc { pipe_aligned: true };
        let layout = surface.metadata(machine.guest, Keys { kind, address: dcc.address }).unwrap();
        let equation = layout.keys.equation.unwrap();
        machine.set(CbColorClearWord0(RED)).set(CbColorControl(0).with_mode(ELIMINATE_FAST_CLEAR));
        if is_loaded {
            machine.cover().run();
        }
        // The clear register, and the tile's first pixel.
        for (x, y, key) in [(96, 64, 0x20), (40, 16, 0x10)] {
            machine.gpu.write(dcc.address + u64::from(equation.place([x, y, 0, 0])), &[key]).unwrap();
        }
        machine.cover().run();
        machine.expect(&target, |Texel { x, y, .. }| match (x / 8, y / 8) {
            (12, 8) => RED,
            (5, 2) => 16_040,
            _ => x + y * 1000,
        });
        machine.fill(dcc.address, dcc.size, 0x1010_1010);
        machine.cover().run();
        machine.expect(&target, |Texel { x, y, .. }| match (x / 8, y / 8) {
            (12, 8) => RED,
            (x, y) => 8 * x + y * 8000,
        });
    }
}

#[test]
fn the_dcc_of_a_multisampled_target_is_cleared_by_whole_blocks_or_refused() {
    let mut machine = Machine::new();
    let (target, dcc) = target_with_dcc(&mut machine, Shape { samples: 4, ..BYTES });
    machine.set(CbColorClearWord0(RED)).set(CbColorControl(0).with_mode(ELIMINATE_FAST_CLEAR));
    machine.fill(dcc.address, dcc.size, 0x2020_2020);
    machine.cover().run();
    machine.expect(&target, |_| RED);
    machine.fill(dcc.address + 1024, 16, 0);
    let report = machine.cover().run_unchecked();
    assert!(
        matches!(&report.skipped[..], [it] if it.reason.contains("multisampled surface's DCC")),
        "{report:#?}"
    );
}

/// Depth at an eighth and stencil at zero, whose keys clear them to one and nine. Draws store their depth.
fn targets_with_htile(machine: &mut Machine, [width, height]: [u32; 2]) -> (Image, Image, Buffer) {
    const ALWAYS: u32 = 7;
    let depth = machine.depth_target(Shape { width, height, ..Shape::DEPTH }, 0.125);
    let (stencil, htile) = (machine.stencil_target(Shape { width, height, ..Shape::STENCIL }), keys(machine));
    machine.set(DbZInfo(0).with_format(3).with_sw_mode(Shape::DEPTH.swizzle).with_tile_surface_enable(true));
    machine.set_base::<DbHtileDataBase, DbHtileDataBaseHi>(0, htile.address);
    machine.set(DbDepthClear(0).with_value(1.0)).set(DbStencilClear(9));
    machine.set(DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(ALWAYS));
    machine.flat_pixel_shader();
    (depth, stencil, htile)
}

#[test]
fn each_key_of_htile_clears_its_own_tile_of_a_loaded_image() {
    let mut machine = Machine::new();
    let (depth, stencil, htile) = targets_with_htile(&mut machine, [30, 20]);
    let surface = Surface::plane(depth.memory.address, Shape::DEPTH.swizzle, 4, 30, 20);
    let layout = surface.metadata(machine.guest, Keys { kind: Metadata::Htile, address: htile.address });
    let equation = layout.unwrap().keys.equation.unwrap();
    machine.draw_vertices(&rectangle(0..0, 0..0)).barrier();
    // Depth alone, stencil alone, and both.
    for (x, y, key) in [(8, 0, 0xfffc_03f0), (16, 8, 0xffff_f0ff), (24, 16, 0xfffc_00f0)] {
        machine.write(htile.address + 4 * u64::from(equation.place([x, y, 0, 0])), &[key]);
    }
    machine.draw_vertices(&rectangle(0..0, 0..0)).run();
    assert!(machine.gpu.memory_report().unwrap().cleared > 0);
    machine.expect(&depth, |Texel { x, y, .. }| match (x / 8, y / 8) {
        (1, 0) | (3, 2) => 1f32,
        _ => 0.125,
    });
    machine.expect(
        &stencil,
        |Texel { x, y, .. }| if matches!((x / 8, y / 8), (2, 1) | (3, 2)) { 9u8 } else { 0 },
    );
}

#[test]
fn htile_clears_depth_and_stencil_apart() {
    for mut machine in guests() {
        let (depth, stencil, htile) = targets_with_htile(&mut machine, [SIZE; 2]);

        // ZMask is 0 with the depth range at 1, and SMem is not.
        machine.fill(htile.address, htile.size, 0xfffc_03f0);
        let sampled = load(&mut machine, compressed(depth.descriptor(), htile.address), [1, 1]);
        machine.draw_vertices(&rectangle(0..1, 0..SIZE)).run();
        assert_eq!(machine.read::<f32>(sampled)[0], 1.0);
        machine.expect(&stencil, |_| 0u8);

        machine.fill(htile.address, htile.size, 0xffff_f0ff);
        machine.draw_vertices(&rectangle(1..2, 0..SIZE)).run();
        machine.expect(&depth, |Texel { x, .. }| if x < 2 { 0.5f32 } else { 1.0 });
        machine.expect(&stencil, |_| 9u8);
    }
}
