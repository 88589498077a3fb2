//! The formats and modes of the colour block.

use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, Texel, TexelFormat, Vertex, rectangle};

#[test]
fn every_component_swap_stores_its_own_order() {
    const COLOR_8_8: TexelFormat = TexelFormat { unified: 14, color: 3, number_type: 0 };
    let color = [1.0, 2.0, 3.0, 4.0].map(|level| level / 255.0);
    let mut machine = Machine::new();
    let mut draw = |format: TexelFormat, swap: u32| {
        let target = machine.color_target(Shape { format, ..Shape::COLOR });
        machine.set(CbColorInfo(0).with_format(format.color).with_comp_swap(swap));
        machine
            .flat_pixel_shader()
            .draw_vertices(&rectangle(0..1, 0..1).map(|vertex| vertex.color(color)))
            .run();
        machine.read::<[u8; 4]>(target.memory)[0]
    };
    let swaps = [0, 1, 2, 3];
    let four = swaps.map(|swap| draw(TexelFormat::RGBA8_UNORM, swap));
    assert_eq!(four, [[1, 2, 3, 4], [3, 2, 1, 4], [4, 3, 2, 1], [4, 1, 2, 3]]);
    assert_eq!(
        swaps.map(|swap| draw(COLOR_8_8, swap)),
        [[1, 2, 0, 0], [1, 4, 0, 0], [2, 1, 0, 0], [4, 1, 0, 0]]
    );
}

#[test]
fn eight_targets_each_take_their_own_export() {
    let mut machine = Machine::new();
    let targets = [(); 8].map(|()| machine.image(Shape { format: TexelFormat::R32_UINT, ..Shape::COLOR }));
    let mut source = String::new();
    for (index, target) in targets.iter().enumerate() {
        machine.bind_color(index, target);
        source += &format!("v_mov_b32 v{0}, {0}\nexp mrt{index} v{0}, off, off, off\n", index + 2);
    }
    machine.set(SpiShaderColFormat(0x1111_1111)).set(CbShaderMask(0x1111_1111));
    machine.pixel_shader(SpiPsInputEna(0), &[], &format!("{} done vm", source.trim_end())).cover().run();
    (2u32..).zip(&targets).for_each(|(value, target)| machine.expect(target, |_| value));
}

#[test]
fn each_logic_operation_follows_its_truth_table() {
    let mut machine = Machine::new();
    let target = machine.color_target(Shape { format: TexelFormat::R8_UINT, width: 16, ..Shape::COLOR });
    // ROP3 numbers an operation by its result for these two.
    let (source, destination) = (0xcc, 0xaau8);
    machine.paint(&target, |_| destination);
    machine.pixel_shader(
        SpiPsInputEna(0),
        &[],
        &format!("v_mov_b32 v2, {source}\nexp mrt0 v2, v2, v2, v2 done vm"),
    );
    for table in 0..16 {
        machine.set(CbColorControl(0).with_mode(1).with_rop3(table * 0x11));
        machine.set(PaScScreenScissorTl(0).with_tl_x(table as i32));
        machine.set(PaScScreenScissorBr(0).with_br_x(table as i32 + 1).with_br_y(SIZE as i32));
        machine.cover();
    }
    machine.run();
    machine.expect(&target, |at| at.x as u8 * 0x11);
}

/// The expected values were measured on the console.
#[test]
fn a_gradient_is_rounded_to_the_nearest_level() {
    const SPAN: u32 = 200;
    let mut machine = Machine::new();
    let format = TexelFormat::RGBA8_UNORM;
    let target = machine.color_target(Shape { format, width: SPAN, height: 64, ..Shape::COLOR });
    machine.set(CbColorInfo(0).with_format(format.color).with_comp_swap(1));
    let channels = ["x", "y", "z", "w"].iter().zip(4..).map(|(name, register)| {
        format!(
            "v_interp_p1_f32 v{register}, v0, attr0.{name}\nv_interp_p2_f32 v{register}, v1, attr0.{name}\n"
        )
    });
    let source = channels.collect::<String>() + "exp mrt0 v4, v5, v6, v7 done vm";
    let ramp = |vertex: Vertex| vertex.value((vertex.position[0] + 1.0) / 2.0);
    machine
        .pixel_shader(SpiPsInputEna(0), &[], &source)
        .draw_vertices(&rectangle(0..SIZE, 0..SIZE).map(ramp))
        .run();
    machine.expect(&target, |Texel { x, .. }| [(((2 * x + 1) * 255 + SPAN) / (2 * SPAN)) as u8; 4]);
}

#[test]
fn a_partially_resident_target_keeps_what_is_drawn_to_its_mapped_blocks() {
    const BLOCK: u64 = 0x1_0000;
    let mut machine = Machine::new();
    // In 64KB_S_T each block of 128 by 128 texels is laid out alike, so it can be mapped on its own.
    let block =
        Shape { format: TexelFormat::R32_FLOAT, width: 128, height: 128, swizzle: 17, ..Shape::COLOR };
    let target = machine.color_target(Shape { width: 3 * 128, ..block });
    machine.gpu.unmap(target.memory.address + BLOCK, BLOCK).unwrap();
    let source = "v_fma_f32 v2, v3, 4.0, v2\nexp mrt0 v2, v2, v2, v2 done vm";
    machine.pixel_shader(SpiPsInputEna(0).with_pos_x_float_ena(true).with_pos_y_float_ena(true), &[], source);
    machine.cover().run();
    for column in [0, 2] {
        let mapped = machine.image_at(target.memory.address + u64::from(column) * BLOCK, block);
        machine.expect(&mapped, |at| (128 * column + at.x + 4 * at.y) as f32 + 2.5);
    }
}
