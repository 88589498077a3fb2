//! The same bytes seen in several ways.

use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, Texel, TexelFormat, rectangle};

use super::{alias, for_each_texel, guests, load};

const FLOATS: Shape = Shape { format: TexelFormat::R32_FLOAT, ..Shape::COLOR };

#[test]
fn blocks_stored_as_integers_are_sampled_as_bc3() {
    const BLOCKS: TexelFormat = TexelFormat { unified: 75, color: 14, number_type: 4 };
    const BC3: TexelFormat = TexelFormat { unified: 173, ..BLOCKS };
    for mut machine in guests() {
        let blocks = machine.image(Shape { format: BLOCKS, width: 2, height: 2, swizzle: 5, ..Shape::COLOR });
        // Every index is 0, so a block is its first alpha and its first colour: red for x = 1, else black.
        let store = "
            v_mul_u32_u24 v4, 0xff, v1
            v_mov_b32 v5, 0
            v_mul_u32_u24 v6, 0xf800, v0
            v_mov_b32 v7, 0
            image_store v[4:7], v[0:1], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D";
        for_each_texel(&mut machine, [2, 2], &blocks.descriptor(), store);
        let texture = alias(&machine, &blocks, 0, Shape { format: BC3, swizzle: 5, ..Shape::COLOR });
        let found = load(&mut machine, texture.descriptor(), [SIZE, SIZE]);
        machine.run();
        let expected = (0..SIZE * SIZE).map(|at| [(at % SIZE / 4) as f32, 0.0, 0.0, (at / SIZE / 4) as f32]);
        assert_eq!(machine.read::<[f32; 4]>(found), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_single_sample_descriptor_sees_the_bytes_of_a_multisampled_target() {
    for mut machine in guests() {
        let shape = Shape { samples: 4, swizzle: 24, ..FLOATS };
        let target = machine.color_target(shape);
        machine.paint(&target, |at| at.sample as f32);
        machine.flat_pixel_shader().draw_vertices(&rectangle(0..1, 0..SIZE).map(|vertex| vertex.value(9.0)));
        let plain = alias(&machine, &target, 0, Shape { samples: 1, ..shape });
        let found = load(&mut machine, plain.descriptor(), [4, 1]);
        machine.run();
        // In Z order, the four samples of a pixel lie where two by two pixels would.
        let firsts: Vec<f32> = machine.read::<[f32; 4]>(found).iter().map(|texel| texel[0]).collect();
        assert_eq!(firsts, [9.0, 9.0, 0.0, 1.0]);
    }
}

#[test]
fn a_texture_inside_a_larger_target_sees_each_draw() {
    for mut machine in guests() {
        // Without pipe mixing, the second block of 128x128 pixels is a surface of its own.
        let target = machine.color_target(Shape { width: 256, height: 128, swizzle: 9, ..FLOATS });
        let inside = alias(&machine, &target, 0x1_0000, Shape { swizzle: 9, ..FLOATS });
        let found = [3.0, 5.0].map(|value| {
            machine
                .flat_pixel_shader()
                .draw_vertices(&rectangle(4..SIZE, 0..SIZE).map(|vertex| vertex.value(value)));
            load(&mut machine, inside.descriptor(), [1, 1])
        });
        machine.run();
        assert_eq!(found.map(|found| machine.read::<f32>(found)[0]), [3.0, 5.0]);
    }
}

#[test]
fn depth_memory_is_reused_as_colour_and_back() {
    const LESS: u32 = 1;
    let test = DbDepthControl(0).with_z_enable(true).with_z_write_enable(true).with_zfunc(LESS);
    for mut machine in guests() {
        let depth = machine.depth_target(Shape::DEPTH, 1.0);
        machine.flat_pixel_shader().set(test);
        machine.draw_vertices(&rectangle(0..4, 0..SIZE).map(|vertex| vertex.depth(0.25))).barrier();

        machine.color_target(Shape::DEPTH);
        machine.bind_color(0, &depth).set(DbDepthControl(0));
        machine.draw_vertices(&rectangle(2..6, 0..SIZE).map(|vertex| vertex.value(0.75))).barrier();

        machine.set(CbShaderMask(0)).set(test);
        machine.cover().run();
        machine.expect(&depth, |Texel { x, .. }| if x < 2 { 0.25f32 } else { 0.5 });
    }
}

#[test]
fn memory_that_is_reused_for_many_sizes_keeps_every_write() {
    let mut machine = Machine::new();
    let row = Shape { swizzle: 0, width: 20, height: 1, ..FLOATS };
    let whole = machine.color_target(row);
    machine.flat_pixel_shader();
    for width in (1..=row.width).rev() {
        let target = alias(&machine, &whole, 0, Shape { width, ..row });
        let vertices = rectangle(0..SIZE, 0..SIZE).map(|vertex| vertex.value(width as f32));
        machine.bind_color(0, &target).draw_vertices(&vertices).barrier();
    }
    machine.run();
    machine.expect(&whole, |at| at.x as f32 + 1.0);
}

#[test]
fn a_texture_follows_the_cpu_and_packets() {
    let mut machine = Machine::new();
    let texture = machine.image(Shape { format: TexelFormat::R32_UINT, ..Shape::COLOR });
    let first = load(&mut machine, texture.descriptor(), [1, 1]);
    machine.run();
    machine.paint(&texture, |_| 7u32);
    let second = load(&mut machine, texture.descriptor(), [1, 1]);
    machine.write(texture.memory.address, &[8]);
    let third = load(&mut machine, texture.descriptor(), [1, 1]);
    machine.run();
    assert_eq!([first, second, third].map(|found| machine.read::<u32>(found)[0]), [0, 7, 8]);
}
