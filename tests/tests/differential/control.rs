//! The instructions that compute nothing: branches, calls, waits, hints and hardware registers.

use puck_interpreter::Dispatch;
use puck_isa::{Class, Op, When};

use crate::rig::SETTINGS;
use crate::written::check;

/// Programs that leave a trace of each instruction in `v[4:7]`. `s4` is the workgroup's number.
const PROGRAMS: [&str; 5] = [
    "s_call_b64 s[8:9], twice; s_getpc_b64 s[10:11]; here: s_add_u32 s10, s10, twice-here; s_addc_u32 s11, s11, 0
     s_swappc_b64 s[8:9], s[10:11]; s_branch end
     twice: v_lshl_add_u32 v4, v4, 1, s8; s_setpc_b64 s[8:9]; end: v_mov_b32 v5, s10",
    "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), 0x2f6; s_getreg_b32 s8, hwreg(HW_REG_MODE); s_round_mode 9
     s_denorm_mode 6; s_setreg_b32 hwreg(HW_REG_MODE, 8, 1), s4; s_getreg_b32 s9, hwreg(HW_REG_MODE, 1, 9)
     v_mov_b32 v4, s8; v_mov_b32 v5, s9; v_max_f32 v6, -1, -1 clamp; v_cmp_class_f32 VCC, v6, 3
     v_cndmask_b32 v6, 0, 1, VCC; s_bitcmp1_b32 s4, 1; s_getreg_b32 s8, hwreg(HW_REG_STATUS); v_mov_b32 v7, s8",
    "v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v4; s_waitcnt 0; s_barrier; v_xor_b32 v2, 252, v2; ds_read_b32 v5, v2
     s_sendmsg sendmsg(MSG_GS_DONE, GS_OP_NOP)",
    "v_lshlrev_b32 v2, 2, v0; s_cmp_eq_u32 s4, 1; s_cbranch_scc0 next; s_endpgm
     next: s_cmp_eq_u32 s4, 2; s_cbranch_scc0 last; s_endpgm_ordered_ps_done; last: v_not_b32 v4, v4",
    // A count that is too low would leave a wave waiting, which is reported.
    "v_readfirstlane_b32 s8, v1; s_lshl_b32 m0, s8, 7; v_mov_b32 v2, 1; v_mov_b32 v3, 0
     ds_gws_init v2 offset:3 gds; ds_gws_sema_v offset:3 gds; ds_gws_sema_br v2 offset:3 gds
     ds_gws_sema_release_all offset:3 gds; ds_gws_sema_p offset:3 gds; ds_gws_sema_p offset:3 gds
     ds_gws_sema_p offset:3 gds; ds_gws_barrier v2 offset:3 gds; ds_gws_sema_p offset:3 gds; v_not_b32 v4, v4",
];

/// Those that `written` compares.
const WRITTEN: [Op; 3] = [Op::ds_ordered_count, Op::s_subvector_loop_begin, Op::s_subvector_loop_end];

fn is_plain_branch(op: Op) -> bool {
    matches!(op.class(), Class::Branch(when) if when != When::Subvector)
}

pub fn covers(op: Op) -> bool {
    let is_named = |program: &&str| program.split([' ', ';', '\n']).any(|word| word == op.name());
    let is_special = op.name().contains("reg_") || op.name().contains("gws") || op.name().starts_with("s_");
    op.class() == Class::Hint
        || is_plain_branch(op)
        || WRITTEN.contains(&op)
        || is_special && PROGRAMS.iter().any(is_named)
}

fn four_groups() -> Dispatch {
    Dispatch { groups: [4, 1, 1], lds_bytes: 512, ..Dispatch::default() }
}

#[test]
fn calls_hardware_registers_barriers_ends_and_semaphores() {
    PROGRAMS.iter().for_each(|program| check(SETTINGS[1], four_groups(), program));
}

#[test]
fn each_branch_goes_by_its_condition() {
    let branch = |op: &Op| {
        format!(
            "s_mov_MASK s8, EXEC; v_cmp_gt_u32 VCC, s4, v0; s_bitcmp1_b32 s4, 1; s_cselect_MASK EXEC, s8, 0
             s_bitcmp1_b32 s4, 0; {op} over_{op}; s_add_u32 s10, s10, 1
             over_{op}: s_lshl_b32 s10, s10, 1; s_mov_MASK EXEC, s8\n"
        )
    };
    let branches: String = Op::ALL.iter().filter(|&&op| is_plain_branch(op)).map(branch).collect();
    check(SETTINGS[1], four_groups(), &format!("s_mov_b32 s10, 0; {branches} v_mov_b32 v4, s10"));
}

#[test]
fn a_hint_changes_no_register() {
    let is_hint = |name: &str| Op::ALL.iter().any(|op| op.name() == name && op.class() == Class::Hint);
    let listed = ["gfx1013", "gfx1030"].into_iter().flat_map(puck_assembler::instruction_set);
    let words = listed.filter(|listed| is_hint(listed.mnemonic())).flat_map(|listed| listed.words);
    let hints: String = words.map(|word| format!(".long {word}\n")).collect();
    check(
        SETTINGS[0],
        four_groups(),
        &format!("s_bitcmp1_b32 s4, 0; {hints} s_addc_u32 s8, s4, 0; v_mov_b32 v7, s8"),
    );
}

/// Three functions, and the address of the first in `s[10:11]`. Each is 16 bytes long.
const FUNCTIONS: &str = "s_getpc_b64 s[10:11]; s_branch start
    first: v_add_nc_u32 v4, 7, v4; s_nop 0; s_nop 0; s_setpc_b64 s[8:9]
    second: v_xor_b32 v4, v5, v4; s_nop 0; s_nop 0; s_setpc_b64 s[8:9]
    third: v_not_b32 v4, v4; s_nop 0; s_nop 0; s_setpc_b64 s[8:9]
    start: s_add_u32 s10, s10, 4; s_addc_u32 s11, s11, 0";

#[test]
fn a_call_may_choose_its_target_at_run_time() {
    let by_condition = "s_add_u32 s12, s10, 32; s_addc_u32 s13, s11, 0; s_bitcmp1_b32 s4, 0
                        s_cselect_b64 s[8:9], s[10:11], s[12:13]; s_swappc_b64 s[8:9], s[8:9]";
    let by_branch = "s_mov_b64 s[12:13], s[10:11]; s_cmp_eq_u32 s4, 2; s_cbranch_scc0 call
                     s_add_u32 s12, s10, 16; s_addc_u32 s13, s11, 0; call: s_swappc_b64 s[8:9], s[12:13]";
    // Each lane has a target of its own, which it finds in a table.
    let by_table = "s_branch go; table: .long 32, 0, 16; go: s_mov_MASK s16, EXEC; v_and_b32 v2, 3, v6
        again: v_readfirstlane_b32 s12, v2; v_cmp_eq_u32 VCC, s12, v2; s_and_saveexec_MASK s17, VCC
        s_min_u32 s12, s12, 2; s_lshl_b32 s12, s12, 2; s_add_u32 s12, s12, table-first
        s_load_dword s12, s[10:11], s12; s_waitcnt 0; s_add_u32 s12, s10, s12; s_addc_u32 s13, s11, 0
        s_swappc_b64 s[8:9], s[12:13]; s_xor_MASK EXEC, EXEC, s17; s_cbranch_execnz again; s_mov_MASK EXEC, s16";
    for setting in [SETTINGS[1], SETTINGS[3]] {
        check(setting, four_groups(), &[FUNCTIONS, by_condition, by_branch, by_table].join(";"));
    }
}
