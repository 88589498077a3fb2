//! Packets by name and operand.

use puck_command_processor::{Header, Marker, Opcode};
use puck_hardware::registers::Space;
use serde::Serialize;

use super::registers::Register;
use crate::frame::Packet;

/// A packet in words.
#[derive(Serialize)]
pub(crate) struct Decoded {
    pub address: String,
    pub queue: String,
    pub name: String,
    pub skipped: bool,
    pub marker: Option<String>,
    pub operands: Vec<Operand>,
    /// The registers that it sets.
    pub registers: Vec<Register>,
    /// The dwords of its body that have no name.
    pub rest: Vec<u32>,
}

#[derive(Serialize)]
pub(crate) struct Operand {
    pub name: &'static str,
    pub value: u64,
}

/// The names of a packet's first operands. One with a `+` takes two dwords.
fn operand_names(opcode: Opcode) -> &'static str {
    use Opcode::*;
    match opcode {
        AcquireMem => "coher_cntl +size_256b +base_256b poll_interval gcr_cntl",
        AtomicMem => "control +address +source +compare loop_interval",
        ClearState | PreambleCntl | FrameControl => "command",
        CondExec => "+address control dwords",
        CondWrite => "control +poll_address reference mask +write_address data",
        ContextControl => "load shadow",
        ContextRegRmw => "register mask data",
        CopyData => "control +source +target",
        DispatchDirect => "x y z initiator",
        DmaData => "control +source +target command",
        DrawIndex2 => "max_size +address count initiator",
        DrawIndexAuto => "count initiator",
        DrawIndexOffset2 => "max_size first count initiator",
        DrawIndirect | DrawIndexIndirect => "offset base_vertex_register base_instance_register initiator",
        DrawIndirectMulti | DrawIndexIndirectMulti => {
            "offset base_vertex_register base_instance_register control count +count_address stride initiator"
        }
        EventWrite | SetBase | SetPredication | WriteData => "control +address",
        IndexBase | LoadContextReg | LoadShReg | LoadUconfigReg => "+address",
        IndexBufferSize | NumInstances => "count",
        IndexType => "type",
        IndirectBuffer | MemSemaphore => "+address control",
        LoadContextRegIndex | LoadShRegIndex | LoadUconfigRegIndex => "+address register count",
        OcclusionQuery => "+address +sum_address",
        RegRmw => "control and or",
        ReleaseMem => "event control +address +data context",
        StrmoutBufferUpdate => "control +target +source",
        WaitRegMem => "control +address reference mask poll_interval",
        WaitRegMem64 => "control +address +reference +mask poll_interval",
        _ => "",
    }
}

/// The space of the registers that follow the first dword of a packet, if they do.
fn space_set_by(opcode: Opcode) -> Option<Space> {
    match opcode {
        Opcode::SetContextReg | Opcode::SetContextRegIndex => Some(Space::Context),
        Opcode::SetShReg | Opcode::SetShRegIndex => Some(Space::Sh),
        Opcode::SetUconfigReg | Opcode::SetUconfigRegIndex => Some(Space::Uconfig),
        _ => None,
    }
}

impl Decoded {
    pub fn new(packet: &Packet) -> Self {
        let (&header, body) = packet.words.split_first().unwrap_or((&0, &[]));
        let header = Header(header);
        let opcode = if header.kind() == 3 { Opcode::from_code(header.opcode()) } else { Some(Opcode::Nop) };
        let mut decoded = Self {
            address: packet.address.to_string(),
            queue: packet.queue.to_string(),
            name: opcode
                .map_or_else(|| format!("opcode {:#04x}", header.opcode()), |it| it.name().to_owned()),
            skipped: packet.is_skipped,
            marker: None,
            operands: Vec::new(),
            registers: Vec::new(),
            rest: Vec::new(),
        };
        match (Marker::of(header, body), opcode.and_then(space_set_by), body) {
            (Some(Marker::Push(name)), _, [_, ..]) => {
                (decoded.name, decoded.marker) =
                    ("NOP push marker".into(), Some(String::from_utf8_lossy(name).into()));
            }
            (Some(Marker::Pop), _, [_, ..]) => decoded.name = "NOP pop marker".into(),
            (_, Some(space), [select, values @ ..]) => {
                let registers = values.iter().zip(space.base() + (select & 0xffff)..);
                decoded.registers =
                    registers.map(|(&value, address)| Register::new(address, None, value)).collect();
            }
            _ => decoded.name_operands(opcode.map_or("", operand_names), body),
        }
        decoded
    }

    fn name_operands(&mut self, names: &'static str, mut body: &[u32]) {
        for name in names.split_whitespace() {
            let Some((words, rest)) = body.split_at_checked(1 + usize::from(name.starts_with('+'))) else {
                break;
            };
            let value = words.iter().rfold(0, |high, &word| high << 32 | u64::from(word));
            self.operands.push(Operand { name: name.trim_start_matches('+'), value });
            body = rest;
        }
        self.rest = body.to_vec();
    }

    /// All but its address and its name, with a line for each register.
    pub fn lines(&self) -> Vec<String> {
        const MOST_SHOWN: usize = 16;
        if !self.registers.is_empty() && !self.skipped {
            return self.registers.iter().map(Register::to_string).collect();
        }
        let mut parts: Vec<String> =
            self.skipped.then(|| "(predicated off)".to_owned()).into_iter().collect();
        parts.extend(self.marker.iter().map(|name| format!("\"{name}\"")));
        parts.extend(self.registers.iter().map(|register| register.name.clone()));
        parts.extend(self.operands.iter().map(|Operand { name, value }| match value {
            0..0x1000 => format!("{name}={value}"),
            _ => format!("{name}={value:#x}"),
        }));
        parts.extend(self.rest.iter().take(MOST_SHOWN).map(|word| format!("{word:08x}")));
        parts.extend(
            (self.rest.len() > MOST_SHOWN).then(|| format!("and {} more", self.rest.len() - MOST_SHOWN)),
        );
        vec![parts.join(" ")]
    }
}
