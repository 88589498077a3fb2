//! Scalar instructions, and the symbolic forms of their immediates.

use std::fmt::Result;

use super::{Printer, joined};
use crate::table::Traits;
use crate::{Class, Encoding, Op, Operand, Type};

impl Printer<'_, '_> {
    pub(super) fn scalar(&mut self, immediate: u16) -> Result {
        match self.instruction.op.encoding() {
            Encoding::Sopk => self.with_immediate(immediate),
            Encoding::Sopp => self.control(immediate),
            encoding => {
                self.dst()?;
                self.src(0)?;
                if encoding == Encoding::Sop1 { Ok(()) } else { self.src(1) }
            }
        }
    }

    fn with_immediate(&mut self, immediate: u16) -> Result {
        let op = self.instruction.op;
        match (op, self.instruction.dst) {
            (Op::s_version, _) => return self.item(immediate),
            (Op::s_setreg_b32 | Op::s_setreg_imm32_b32, _) => {
                self.item(hardware_register(immediate))?;
                return self.src(0);
            }
            (_, Operand::None) => self.src(0)?,
            _ => self.dst()?,
        }
        match op {
            Op::s_getreg_b32 => self.item(hardware_register(immediate)),
            _ if op.has(Traits::SHORT) || op.class() == Class::Hint => self.hex(immediate),
            _ => self.item(immediate),
        }
    }

    fn control(&mut self, immediate: u16) -> Result {
        use Op::*;
        match self.instruction.op {
            s_endpgm if immediate == 0 => Ok(()),
            s_wakeup
            | s_barrier
            | s_icache_inv
            | s_ttracedata
            | s_endpgm_saved
            | s_endpgm_ordered_ps_done
            | s_code_end
            | s_wait_idle => Ok(()),
            s_waitcnt => self.item(wait_counts(immediate)),
            s_sendmsg | s_sendmsghalt => self.item(message(immediate)),
            s_inst_prefetch | s_clause | s_waitcnt_depctr | s_round_mode | s_ttracedata_imm => {
                self.hex(immediate)
            }
            op if immediate <= 64 || op == s_endpgm || matches!(op.class(), Class::Branch(_)) => {
                self.item(immediate)
            }
            _ => self.hex(immediate),
        }
    }

    fn hex(&mut self, immediate: u16) -> Result {
        self.operand(Operand::Literal(immediate.into()), Type::B32)
    }
}

/// The counters that are waited for; all of them if none is.
fn wait_counts(bits: u16) -> String {
    let counters = [
        ("vmcnt", bits & 15 | bits >> 14 << 4, 63),
        ("expcnt", bits >> 4 & 7, 7),
        ("lgkmcnt", bits >> 8 & 63, 63),
    ];
    let none = counters.iter().all(|(_, count, most)| count == most);
    let shown = counters.iter().filter(|(_, count, most)| none || count != most);
    joined(shown.map(|(name, count, _)| format!("{name}({count})")), " ")
}

fn hardware_register(bits: u16) -> String {
    const NAMES: [&str; 26] = [
        "",
        "MODE",
        "STATUS",
        "TRAPSTS",
        "",
        "GPR_ALLOC",
        "LDS_ALLOC",
        "IB_STS",
        "",
        "",
        "",
        "",
        "",
        "",
        "",
        "SH_MEM_BASES",
        "TBA_LO",
        "TBA_HI",
        "TMA_LO",
        "TMA_HI",
        "FLAT_SCR_LO",
        "FLAT_SCR_HI",
        "XNACK_MASK",
        "HW_ID1",
        "HW_ID2",
        "POPS_PACKER",
    ];
    let name = match NAMES.get(usize::from(bits & 63)) {
        Some(name) if !name.is_empty() => format!("HW_REG_{name}"),
        _ => (bits & 63).to_string(),
    };
    match (bits >> 6 & 31, (bits >> 11) + 1) {
        (0, 32) => format!("hwreg({name})"),
        (offset, size) => format!("hwreg({name}, {offset}, {size})"),
    }
}

fn message(bits: u16) -> String {
    const PLAIN: [&str; 13] = [
        "",
        "INTERRUPT",
        "",
        "",
        "SAVEWAVE",
        "STALL_WAVE_GEN",
        "HALT_WAVES",
        "ORDERED_PS_DONE",
        "EARLY_PRIM_DEALLOC",
        "GS_ALLOC_REQ",
        "GET_DOORBELL",
        "GET_DDID",
        "",
    ];
    const GEOMETRY: [&str; 4] = ["NOP", "CUT", "EMIT", "EMIT_CUT"];
    let (id, operation, stream) = (usize::from(bits & 15), usize::from(bits >> 4 & 7), bits >> 8 & 3);
    match (id, operation, stream) {
        _ if bits & !0x37f != 0 => bits.to_string(),
        (3, 0, 0) => "sendmsg(MSG_GS_DONE, GS_OP_NOP)".into(),
        (2 | 3, 1..=3, _) => {
            format!("sendmsg(MSG_{}, GS_OP_{}, {stream})", ["GS", "GS_DONE"][id - 2], GEOMETRY[operation])
        }
        (..13, 0, 0) if !PLAIN[id].is_empty() => format!("sendmsg(MSG_{})", PLAIN[id]),
        _ => format!("sendmsg({id}, {operation}, {stream})"),
    }
}
