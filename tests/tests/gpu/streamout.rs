//! Legacy streamout: what the front end tells the vertex shader, and what it counts.

use puck_command_processor::Opcode;
use puck_hardware::registers::*;
use puck_tests::{Buffer, Machine, Topology};

const SAMPLE_STREAMOUTSTATS: u32 = 0x320;

/// Stores 100 times the instance plus the vertex id in the first dword of each two-dword record.
const STORE_IDS: &str = "
    s_bfe_u32 s7, s4, 0x70010
    v_mbcnt_lo_u32_b32 v4, -1, 0
    v_mbcnt_hi_u32_b32 v4, -1, v4
    v_cmpx_gt_u32 s7, v4
    v_add_nc_u32 v4, s5, v4
    v_lshl_add_u32 v4, v4, 1, s6
    v_lshlrev_b32 v4, 2, v4
    v_mad_u32_u24 v0, v3, 100, v0
    buffer_store_dword v0, v4, s[0:3], 0 offen";

/// Streams into a buffer of `dwords` that starts as nines, with the rasteriser off.
fn stream_into(machine: &mut Machine, dwords: u32) -> Buffer {
    let buffer = machine.buffer(&vec![9u32; dwords as usize]);
    let program = machine.program(STORE_IDS);
    let stages = VgtShaderStagesEn(0).with_vs_w32_en(machine.wave_size == 32);
    machine
        .set_base::<SpiShaderPgmLoVs, SpiShaderPgmHiVs>(0, program)
        .set(stages)
        .set(SpiShaderPgmRsrc1Vs(0).with_vgprs(3).with_vgpr_comp_cnt(3))
        .set(SpiShaderPgmRsrc2Vs(0).with_user_sgpr(4).with_so_en(true).with_so_base2_en(true))
        .user_data(UserData::Vs, &buffer.raw())
        .set(PaClClipCntl(0).with_dx_rasterization_kill(true))
        .set(VgtStrmoutConfig(0).with_streamout_0_en(true))
        .set(VgtStrmoutBufferConfig(1 << 2))
        .set_at(2, VgtStrmoutBufferSize(dwords))
        .set_at(2, VgtStrmoutVtxStride(2));
    buffer
}

#[test]
fn strips_are_streamed_in_order_until_the_buffer_is_full() {
    for mut machine in Machine::variants() {
        let buffer = stream_into(&mut machine, 2 * 3 * 201 + 5);
        let counts = machine.buffer(&[0u64; 2]);
        let [low, high] = counts.pointer();
        machine.topology(Topology::TriangleStrip).draw(3).instances(3).draw(92);
        machine.packet(Opcode::EventWrite, &[SAMPLE_STREAMOUTSTATS, low, high]);
        machine.run();

        let triangle =
            |instance: u32, i: u32| [i, i + 1 + i % 2, i + 2 - i % 2].map(|id| 100 * instance + id);
        let long_draw = (0..3).flat_map(|instance| (0..90).map(move |i| triangle(instance, i)));
        let ids = [triangle(0, 0)].into_iter().chain(long_draw).take(201).flatten();
        let expected: Vec<u32> = ids.flat_map(|id| [id, 9]).chain([9; 5]).collect();
        assert_eq!(machine.read::<u32>(buffer), expected);
        assert_eq!(machine.read::<u64>(counts), [271 | 1 << 63, 201 | 1 << 63]);
    }
}
