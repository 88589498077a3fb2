//! The registers of one wave.

use puck_isa::{Instruction, Operand, Special, Type};

use crate::float::Mode;
use crate::{Cause, Result, extend};

/// The high dword of a flat address in LDS.
pub const SHARED_APERTURE: u64 = 0x2000_0000;
/// The high dword of a flat address in scratch.
pub const PRIVATE_APERTURE: u64 = 0x1000_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

pub struct Wave {
    pub state: State,
    /// The next instruction.
    pub pc: u64,
    pub wave64: bool,
    pub scc: bool,
    pub mode: Mode,
    pub flat_scratch: [u32; 2],
    pub sgprs: [u32; 128],
    vgprs: Vec<[u32; 64]>,
}

impl Wave {
    pub fn new(pc: u64, wave64: bool, mode: Mode) -> Self {
        let (sgprs, vgprs) = ([0; 128], vec![[0; 64]; 256]);
        Self { state: State::Running, pc, wave64, scc: false, mode, flat_scratch: [0; 2], sgprs, vgprs }
    }

    pub fn size(&self) -> usize {
        if self.wave64 { 64 } else { 32 }
    }

    fn mask(&self, register: Operand) -> u64 {
        self.registers(register, Type::Mask.dwords(self.wave64), 0) as u64
    }

    pub fn exec(&self) -> u64 {
        self.mask(Operand::EXEC)
    }

    pub fn vcc(&self) -> u64 {
        self.mask(Operand::VCC)
    }

    pub fn m0(&self) -> u32 {
        self.dword(Operand::M0, 0, 0)
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.exec() >> lane & 1 != 0
    }

    /// The lanes in EXEC, lowest first.
    pub fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.exec();
        (0..64).filter(move |lane| exec >> lane & 1 != 0)
    }

    /// The register `index` places after `first`, or zero if there is none.
    pub fn dword(&self, first: Operand, index: usize, lane: usize) -> u32 {
        match first {
            Operand::NULL => None,
            Operand::Sgpr(first) => self.sgprs.get(usize::from(first) + index).copied(),
            Operand::Vgpr(first) => self.vgprs.get(usize::from(first) + index).map(|lanes| lanes[lane]),
            _ => None,
        }
        .unwrap_or(0)
    }

    pub fn registers(&self, first: Operand, dwords: u8, lane: usize) -> i128 {
        (0..dwords.into())
            .fold(0, |value, index| value | i128::from(self.dword(first, index, lane)) << (32 * index))
    }

    /// The bits of an operand: all of each register that it has a part in.
    pub fn read(&self, operand: Operand, kind: Type, lane: usize) -> Result<i128> {
        let Operand::Special(special) = operand else {
            let registers = || self.registers(operand, kind.dwords(self.wave64), lane);
            return Ok(operand.constant(kind).map_or_else(registers, i128::from));
        };
        let value = match special {
            Special::Vccz => (self.vcc() == 0).into(),
            Special::Execz => (self.exec() == 0).into(),
            Special::Scc => self.scc.into(),
            Special::SharedBase => SHARED_APERTURE << 32,
            Special::SharedLimit => SHARED_APERTURE << 32 | 0xffff_ffff,
            Special::PrivateBase => PRIVATE_APERTURE << 32,
            Special::PrivateLimit => PRIVATE_APERTURE << 32 | 0xffff_ffff,
            Special::PopsExitingWaveId | Special::LdsDirect => return Err(Cause::Operand(special)),
        };
        Ok(extend(value.into(), 32 * u32::from(kind.dwords(self.wave64)), false))
    }

    /// A source as the number that its type makes of it.
    pub fn source(&self, instruction: &Instruction, index: usize, lane: usize) -> Result<i128> {
        let kind = instruction.types().src[index];
        Ok(extend(self.read(instruction.src[index], kind, lane)?, kind.bits(), kind.is_signed()))
    }

    pub fn write(&mut self, first: Operand, dwords: u8, lane: usize, value: i128) {
        self.write_dwords(
            first,
            lane,
            &[0, 32, 64, 96].map(|shift| (value >> shift) as u32)[..dwords.into()],
        );
    }

    pub fn write_dwords(&mut self, first: Operand, lane: usize, values: &[u32]) {
        for (index, &value) in values.iter().enumerate() {
            let register = match first {
                Operand::NULL => None,
                Operand::Sgpr(first) => self.sgprs.get_mut(usize::from(first) + index),
                Operand::Vgpr(first) => {
                    self.vgprs.get_mut(usize::from(first) + index).map(|lanes| &mut lanes[lane])
                }
                _ => None,
            };
            if let Some(register) = register {
                *register = value;
            }
        }
    }

    /// Replaces `bits` of a register, from bit `offset` up.
    pub fn write_part(&mut self, register: Operand, lane: usize, offset: u32, bits: u32, value: i128) {
        let field = ((1 << bits) - 1) << offset;
        let old = self.registers(register, 1, lane);
        self.write(register, 1, lane, old & !field | value << offset & field);
    }

    /// The source and the result of a relative move, with M0 added to those that are indexed.
    /// A source past the last register is register 0, and such a result is dropped.
    pub fn relative(&self, instruction: &Instruction) -> (Operand, Operand) {
        use puck_isa::Op::*;
        let m0 = self.m0();
        let (from, to) = match instruction.op {
            s_movrels_b32 | s_movrels_b64 | v_movrels_b32 => (m0, 0),
            s_movreld_b32 | s_movreld_b64 | v_movreld_b32 => (0, m0),
            v_movrelsd_b32 => (m0, m0),
            s_movrelsd_2_b32 | v_movrelsd_2_b32 | v_swaprel_b32 => (m0 & 0x3ff, m0 >> 16 & 0x3ff),
            _ => (0, 0),
        };
        let moved = |operand, by: u32| match (operand, u8::try_from(by)) {
            (_, Ok(0)) => Some(operand),
            (Operand::Vgpr(first), Ok(by)) => first.checked_add(by).map(Operand::Vgpr),
            (Operand::Sgpr(first), Ok(by)) => {
                first.checked_add(by).filter(|sum| *sum < 106).map(Operand::Sgpr)
            }
            _ => None,
        };
        let zero =
            if let Operand::Vgpr(_) = instruction.src[0] { Operand::Vgpr(0) } else { Operand::Sgpr(0) };
        (moved(instruction.src[0], from).unwrap_or(zero), moved(instruction.dst, to).unwrap_or(Operand::NULL))
    }
}
