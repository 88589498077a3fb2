//! The formats and modes of the colour block.

use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, Texel, TexelFormat, rectangle};

use super::guests;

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
fn a_resolve_averages_the_samples_inside_the_scissor() {
    const RESOLVE: u32 = 3;
    let shape = Shape { format: TexelFormat::R32_FLOAT, ..Shape::COLOR };
    for mut machine in guests() {
        let resolved = machine.image(shape);
        machine.bind_color(1, &resolved);
        let source = machine.color_target(Shape { samples: 4, ..shape });
        machine.paint(&source, |at| (at.x + 2 * at.sample) as f32);
        machine
            .set(CbColorControl(0).with_mode(RESOLVE))
            .set(PaScScreenScissorBr(0).with_br_x(SIZE as i32).with_br_y(3));
        machine.flat_pixel_shader().cover().run();
        machine.expect(&resolved, |Texel { x, y, .. }| if y < 3 { x as f32 + 3.0 } else { 0.0 });
    }
}
