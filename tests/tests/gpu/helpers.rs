//! What helper pixels compute from memory.

use puck_hardware::registers::SpiPsInputEna;
use puck_tests::{Machine, Shape, Vertex};

#[test]
fn a_lone_pixel_sees_what_its_helpers_load() {
    for mut machine in Machine::variants() {
        let target = machine.color_target(Shape::COLOR);
        let table = machine.buffer(&[1f32, 2.0, 4.0, 8.0, 100.0]);
        // Each lane adds the last entry to the one for its place in the quad, and then the quad is summed.
        let source = "s_mov_MASK VCC, EXEC
            s_wqm_MASK EXEC, EXEC
            v_cvt_u32_f32 v2, v2
            v_cvt_u32_f32 v3, v3
            v_lshl_add_u32 v2, v3, 1, v2
            v_lshlrev_b32 v2, 2, v2
            buffer_load_dword v2, v2, s[0:3], 0 offen
            s_buffer_load_dword s8, s[0:3], 16
            s_waitcnt 0
            v_add_f32 v2, s8, v2
            v_add_f32_dpp v3, v2, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf
            v_add_f32_dpp v2, v3, v3 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf
            s_mov_MASK EXEC, VCC
            exp mrt0 v2, v2, v2, v2 done vm";
        let position = SpiPsInputEna(0).with_pos_x_float_ena(true).with_pos_y_float_ena(true);
        machine.pixel_shader(position, &table.raw(), source);
        machine.draw_vertices(&[Vertex::at(0.0, 0.0), Vertex::at(1.25, 0.0), Vertex::at(0.0, 1.25)]).run();
        machine.expect(&target, |at| [if (at.x, at.y) == (0, 0) { 415f32 } else { 0.0 }; 4]);
    }
}
