//! What streams recorded on a PS5 rely on.

use puck_command_processor::Opcode;
use puck_hardware::Guest;
use puck_hardware::registers::*;
use puck_tests::{Machine, Shape, config};

fn console() -> Machine {
    Machine::with(config(Guest::Ps5))
}

#[test]
fn padding_in_a_register_table_is_passed_over() {
    const PAIRS: u32 = 1 << 31;
    let mut machine = console();
    let target = machine.color_target(Shape::COLOR);
    let table = machine.buffer(&[u32::MAX, 7, 0x8000_03ff, 7, 0x8e, 0b0101]).address.get();
    machine.packet(Opcode::LoadContextRegIndex, &[table as u32, (table >> 32) as u32, PAIRS, 3]);
    machine.flat_pixel_shader().cover().run();
    machine.expect(&target, |_| [1.0f32, 0.0, 1.0, 0.0]);
}

#[test]
fn the_modes_that_cannot_be_drawn_are_refused_by_name() {
    let mut machine = console();
    let target = machine.color_target(Shape::COLOR);
    machine.flat_pixel_shader().set(PaScFsrEnable(1));
    machine.cover().set(PaScFsrEnable(0)).set(GeStereoCntl(0).with_en_stereo(true));
    machine.cover().set(GeStereoCntl(0)).set(DbShaderControl(0).with_primitive_ordered_pixel_shader(true));
    let report = machine.cover().run_unchecked();
    for mode in ["flexible scale", "stereo", "primitive-ordered"] {
        assert!(report.skipped.iter().any(|refusal| refusal.reason.contains(mode)), "{report:#?}");
    }
    machine.expect(&target, |_| [0.0f32; 4]);
}
