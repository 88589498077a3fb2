//! Pixel shaders that look at their wave. The hardware packs pixels into waves as it likes, so each result
//! here is the same for every packing.

use puck_features::Feature;
use puck_hardware::registers::*;
use puck_tests::{Machine, SIZE, Shape, TexelFormat, Vertex};

/// Gives a pixel's column in v2 and its row in v3.
const PLACE: &str = "v_lshrrev_b32 v3, 16, v2\nv_and_b32 v2, 0xffff, v2";
const FIXED_POSITION: SpiPsInputEna = SpiPsInputEna(1 << 15);

fn machines() -> impl Iterator<Item = Machine> {
    Machine::variants().chain([Machine::without(&[Feature::Subgroups])])
}

/// Whether [`draw`] covers a pixel. Its edges cut through quads.
fn is_covered(x: u32, y: u32) -> bool {
    x > 0 && y > 0 && x + y < 10
}

/// `SAVED` and `OTHER` stand for the registers of two masks.
fn draw(machine: &mut Machine, user_data: &[u32], source: &str) {
    let source = format!("{PLACE}\n{source}\nexp mrt0 v4, v4, v4, v4 done vm");
    let [saved, other] = if machine.wave_size == 64 { ["s[12:13]", "s[14:15]"] } else { ["s12", "s14"] };
    let source = source.replace("SAVED", saved).replace("OTHER", other);
    machine.pixel_shader(FIXED_POSITION, user_data, &source);
    machine.set(SpiShaderPgmRsrc2Ps(0).with_user_sgpr(user_data.len() as u32).with_extra_lds_size(2));
    machine.draw_vertices(&[Vertex::at(1.0, 1.0), Vertex::at(9.25, 1.0), Vertex::at(1.0, 9.25)]).run();
}

/// Compares the v4 of each covered pixel with `expected(x, y)`.
#[track_caller]
fn check(source: &str, expected: impl Fn(u32, u32) -> u32) {
    for mut machine in machines() {
        let target = machine.color_target(Shape { format: TexelFormat::R32_UINT, ..Shape::COLOR });
        draw(&mut machine, &[], source);
        machine.expect(&target, |at| if is_covered(at.x, at.y) { expected(at.x, at.y) } else { 0 });
    }
}

const LANE: &str = "v_mbcnt_lo_u32_b32 v5, -1, 0\nv_mbcnt_hi_u32_b32 v5, -1, v5";

#[test]
fn a_pixel_finds_its_own_bit_of_a_ballot_by_its_lane_id() {
    let source = format!(
        "{LANE}
         s_mov_b64 s[10:11], 0
         v_cmp_lt_u32 VCC, v2, v3
         s_mov_b32 s10, vcc_lo
         s_cmp_eq_u32 exec_hi, 0
         s_cselect_b32 s11, 0, vcc_hi
         v_lshrrev_b64 v[6:7], v5, s[10:11]
         v_and_or_b32 v4, v6, 1, 2"
    );
    check(&source, |x, y| 2 + u32::from(x < y));
}

#[test]
fn votes_on_what_all_pixels_share_are_unanimous() {
    check(
        "v_cmp_gt_u32 VCC, 99, v2
         s_xor_MASK VCC, VCC, EXEC
         s_cselect_b32 s10, 0, 1
         v_cmp_eq_u32 VCC, 0, v3
         s_cbranch_vccz none
         s_or_b32 s10, s10, 2
         none: v_or_b32 v4, 4, s10",
        |_, _| 5,
    );
}

#[test]
fn a_waterfall_loop_serves_each_pixel_once() {
    check(
        "s_mov_MASK SAVED, EXEC
         v_mov_b32 v4, 0
         again: v_readfirstlane_b32 s10, v2
         v_cmp_eq_u32 VCC, s10, v2
         s_and_saveexec_MASK OTHER, VCC
         s_mul_i32 s10, s10, s10
         v_add3_u32 v4, v4, s10, v3
         s_xor_MASK EXEC, EXEC, OTHER
         s_cbranch_execnz again
         s_mov_MASK EXEC, SAVED",
        |x, y| x * x + y,
    );
}

#[test]
fn a_quad_is_together_for_each_exchange_although_its_pixels_branch_apart() {
    let in_quads = |body: &str| {
        format!(
            "s_mov_MASK SAVED, EXEC
             s_wqm_MASK EXEC, EXEC
             s_mov_MASK OTHER, EXEC
             v_and_b32 v2, 0xffff, v2
             v_mov_b32 v4, 0
             v_mov_b32 v5, 0
             {body}
             s_mov_MASK EXEC, SAVED"
        )
    };
    let swap = "quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf fi:1";
    let after_a_loop = format!(
        "again: v_cmpx_lt_u32 v5, v2
         s_cbranch_execz done
         v_add_nc_u32 v5, 1, v5
         v_add_nc_u32 v4, v4, v5
         s_branch again
         done: s_mov_MASK EXEC, OTHER
         v_mov_b32_dpp v4, v4 {swap}"
    );
    check(&in_quads(&after_a_loop), |x, _| (0..=x ^ 1).sum());
    let in_a_branch =
        format!("v_cmpx_lt_u32 2, v2\ns_cbranch_execz done\nv_mov_b32_dpp v4, v2 {swap}\ndone:");
    check(&in_quads(&in_a_branch), |x, _| if x > 2 { x ^ 1 } else { 0 });
}

#[test]
fn each_pixel_of_a_quad_reads_the_one_that_a_swizzle_names() {
    let patterns = [[1, 1, 1, 1], [2, 2, 2, 2], [0, 0, 2, 2], [2, 3, 2, 3], [3, 2, 1, 0], [3, 0, 1, 1]];
    let read = |pattern| {
        format!(
            "v_mov_b32_dpp v6, v5 quad_perm:{pattern:?} row_mask:0xf bank_mask:0xf fi:1\nv_lshl_or_b32 v4, v4, 2, v6\n"
        )
    };
    let source = format!(
        "s_mov_MASK SAVED, EXEC
         s_wqm_MASK EXEC, EXEC
         v_lshrrev_b32 v5, 16, v2
         v_or_b32 v5, v5, v3
         v_and_b32 v5, 1, v5
         v_and_b32 v6, 1, v2
         v_lshl_or_b32 v5, v5, 1, v6
         s_mov_MASK EXEC, SAVED
         v_mov_b32 v4, 1
         {}",
        patterns.map(read).concat()
    );
    check(&source, |x, y| {
        patterns.iter().fold(1, |all, pattern| all << 2 | pattern[(x % 2 + y % 2 * 2) as usize])
    });
}

#[test]
fn vcc_and_exec_hold_plain_data_in_a_pixel_wave() {
    check(
        "s_mov_b64 s[12:13], exec
         s_mov_b64 vcc, 0x12345678
         s_mov_b32 exec_lo, 0x00ff0000
         s_mov_b32 exec_hi, 5
         s_xor_b64 s[10:11], vcc, exec
         s_mov_b64 exec, s[12:13]
         v_add3_u32 v4, s10, s11, v2",
        |x, _| 0x12cb_567d + x,
    );
}

/// Each covered pixel's number, if `source` leaves a place of its own in v6 for each.
#[track_caller]
fn check_append(source: &str) {
    let expected: Vec<u32> = (0..SIZE * SIZE).filter(|at| is_covered(at % SIZE, at / SIZE)).collect();
    for mut machine in machines() {
        machine.color_target(Shape::COLOR);
        let [counter, list] = [1, SIZE * SIZE].map(|dwords| machine.buffer(&vec![0u32; dwords as usize]));
        let (high, width) =
            if machine.wave_size == 64 { ("exec_hi", "b64 s12, exec") } else { ("0", "b32 s12, exec_lo") };
        // The quad operation brings helpers into the wave.
        let source = format!(
            "v_mov_b32_dpp v4, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
             v_mbcnt_lo_u32_b32 v5, exec_lo, 0
             v_mbcnt_hi_u32_b32 v5, {high}, v5
             s_bcnt1_i32_{width}
             {source}
             v_add_nc_u32 v6, v6, v5
             v_lshl_add_u32 v7, v3, 3, v2
             buffer_store_dword v7, v6, s[4:7], 0 idxen"
        );
        draw(&mut machine, &[counter.raw(), list.records(4, TexelFormat::R32_UINT)].concat(), &source);
        let mut found = machine.read::<u32>(list)[..expected.len()].to_vec();
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}

#[test]
fn pixels_append_with_one_atomic_and_a_broadcast() {
    check_append(
        "v_cmp_eq_u32 VCC, 0, v5
         s_and_saveexec_MASK OTHER, VCC
         v_mov_b32 v6, s12
         buffer_atomic_add v6, off, s[0:3], 0 glc
         s_waitcnt vmcnt(0)
         s_mov_MASK EXEC, OTHER
         v_readfirstlane_b32 s12, v6
         v_mov_b32 v6, s12",
    );
}

#[test]
fn pixels_append_through_the_global_data_share() {
    check_append("s_mov_b32 m0, 0x100\nds_append v6 offset:8 gds\ns_waitcnt 0");
}

#[test]
fn the_pixels_of_a_quad_exchange_values_through_lds() {
    let source = format!(
        "s_mov_MASK SAVED, EXEC
         s_wqm_MASK EXEC, EXEC
         {PLACE_AGAIN}
         {LANE}
         v_lshlrev_b32 v5, 3, v5
         ds_write_b64 v5, v[2:3] offset:512
         v_xor_b32 v6, 24, v5
         ds_read_b64 v[6:7], v6 offset:512
         v_and_b32 v5, -32, v5
         v_mov_b32 v8, 0
         ds_write_b32 v5, v8
         s_mov_MASK EXEC, SAVED
         v_mov_b32 v8, 1
         ds_add_u32 v5, v8
         ds_read_b32 v8, v5
         s_waitcnt 0
         v_lshl_add_u32 v4, v7, 4, v6
         v_lshl_add_u32 v4, v8, 8, v4"
    );
    let in_quad =
        |x: u32, y: u32| (0..4).filter(|at| is_covered(x & !1 | at & 1, y & !1 | at >> 1)).count() as u32;
    check(&source, |x, y| in_quad(x, y) << 8 | (y ^ 1) << 4 | x ^ 1);
}

/// Does for the helpers what [`PLACE`] has done for the others, whose mask is `SAVED`.
const PLACE_AGAIN: &str = "s_mov_MASK OTHER, EXEC
    s_andn2_MASK EXEC, EXEC, SAVED
    v_lshrrev_b32 v3, 16, v2
    v_and_b32 v2, 0xffff, v2
    s_mov_MASK EXEC, OTHER";

#[test]
fn a_pixel_shader_keeps_denormals_if_its_mode_does() {
    check(
        "s_denorm_mode 15
         v_mul_f32 v4, 4.0, v2
         v_add_f32 v4, v4, v3",
        |x, y| (4.0 * f32::from_bits(x) + f32::from_bits(y)).to_bits(),
    );
}

#[test]
fn a_whole_wave_reduction_meets_what_idle_lanes_were_given() {
    // Every other lane adds 1000 to its row's sum, so the sum tells how many of the row's lanes have pixels.
    check(
        &format!(
            "s_mov_MASK SAVED, EXEC
             s_not_MASK EXEC, EXEC
             v_mov_b32 v4, 1000
             s_not_MASK EXEC, EXEC
             v_mov_b32 v4, 1
             s_mov_MASK EXEC, -1
             v_add_nc_u32_dpp v4, v4, v4 row_xmask:1 row_mask:0xf bank_mask:0xf
             v_add_nc_u32_dpp v4, v4, v4 row_xmask:2 row_mask:0xf bank_mask:0xf
             v_add_nc_u32_dpp v4, v4, v4 row_ror:4 row_mask:0xf bank_mask:0xf
             v_add_nc_u32_dpp v4, v4, v4 row_ror:8 row_mask:0xf bank_mask:0xf
             s_mov_MASK EXEC, SAVED
             {LANE}
             v_and_b32 v5, -16, v5
             v_lshrrev_b64 v[6:7], v5, s[12:13]
             v_and_b32 v6, 0xffff, v6
             v_bcnt_u32_b32 v6, v6, 0
             v_mad_u32_u24 v4, v6, 999, v4"
        ),
        |_, _| 16_000,
    );
}

#[test]
fn a_killed_pixel_still_serves_its_quad() {
    check(
        &format!(
            "s_mov_MASK SAVED, EXEC
             s_wqm_MASK EXEC, EXEC
             {PLACE_AGAIN}
             v_and_b32 v5, 1, v2
             v_cmp_eq_u32 VCC, 1, v5
             s_andn2_MASK SAVED, SAVED, VCC
             s_wqm_MASK EXEC, SAVED
             v_mul_u32_u24 v5, 3, v2
             v_mov_b32_dpp v4, v5 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf
             s_mov_MASK EXEC, SAVED"
        ),
        |x, _| if x % 2 == 0 { 3 * (x + 1) } else { 0 },
    );
}

#[test]
fn a_vote_is_the_quads_even_if_its_pixels_differ_only_in_a_later_turn() {
    let source = "s_mov_MASK SAVED, EXEC
        s_wqm_MASK EXEC, EXEC
        v_mov_b32 v4, 0
        v_mov_b32 v5, 0
        v_mov_b32 v6, 0
    again:
        v_cmp_eq_u32 VCC, 1, v5
        s_cbranch_vccnz done
        v_add_nc_u32 v4, 1, v4
        v_mov_b32 v5, v6
        v_and_b32 v6, 1, v2
        s_branch again
    done:
        v_add_nc_u32 v4, v4, v4 quad_perm:[1,0,3,2]
        s_mov_MASK EXEC, SAVED";
    check(source, |_, _| 4);
}
