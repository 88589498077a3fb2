//! Instructions to text, spelled as llvm-mc spells them.

mod memory;
mod scalar;
mod vector;

use std::fmt::{Display, Formatter, Result};

use crate::operand::INVERSE_TWO_PI;
use crate::{Detail, Instruction, Operand, Special, Type, Types};

impl Instruction {
    /// The assembly text. The wave size decides how lane masks are named.
    pub fn display(&self, wave64: bool) -> impl Display + use<> {
        Text { instruction: *self, wave64 }
    }
}

struct Text {
    instruction: Instruction,
    wave64: bool,
}

impl Display for Text {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let instruction = &self.instruction;
        f.write_str(instruction.op.name())?;
        let mut printer =
            Printer { f, instruction, types: instruction.types(), wave64: self.wave64, separator: " " };
        match &instruction.detail {
            Detail::Scalar { immediate } => printer.scalar(*immediate),
            Detail::Vector(fields) => printer.vector(fields),
            Detail::Interpolate(fields) => printer.interpolate(fields),
            Detail::ScalarMemory(fields) => printer.scalar_memory(fields),
            Detail::Buffer(fields) => printer.buffer(fields),
            Detail::Flat(fields) => printer.flat(fields),
            Detail::Lds(fields) => printer.lds(fields),
            Detail::Image(fields) => printer.image(fields),
            Detail::Export(fields) => printer.export(fields),
        }
    }
}

struct Printer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    instruction: &'a Instruction,
    types: Types,
    wave64: bool,
    separator: &'static str,
}

impl Printer<'_, '_> {
    /// Appends to the list of operands.
    fn item(&mut self, text: impl Display) -> Result {
        write!(self.f, "{}{text}", std::mem::replace(&mut self.separator, ", "))
    }

    fn named(&self, operand: Operand, kind: Type) -> Named {
        Named { operand, kind, dwords: kind.dwords(self.wave64) }
    }

    /// Appends an operand, if there is one.
    fn operand(&mut self, operand: Operand, kind: Type) -> Result {
        if operand == Operand::None { Ok(()) } else { self.item(self.named(operand, kind)) }
    }

    fn dst(&mut self) -> Result {
        self.operand(self.instruction.dst, self.types.dst)
    }

    fn src(&mut self, index: usize) -> Result {
        self.operand(self.instruction.src[index], self.types.src[index])
    }

    fn src_or_off(&mut self, index: usize) -> Result {
        self.item(self.named(self.instruction.src[index], self.types.src[index]))
    }

    /// Appends the names of the flags that are set.
    fn flags(&mut self, flags: &[(bool, &str)]) -> Result {
        flags.iter().filter(|(set, _)| *set).try_for_each(|(_, name)| write!(self.f, " {name}"))
    }

    /// Appends `name:value`, unless the value is zero.
    fn value(&mut self, name: &str, value: impl Into<i32>) -> Result {
        match value.into() {
            0 => Ok(()),
            value => write!(self.f, " {name}:{value}"),
        }
    }
}

struct Named {
    operand: Operand,
    kind: Type,
    dwords: u8,
}

impl Display for Named {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let mut range = |prefix: &str, first: u8| match self.dwords {
            ..=1 => write!(f, "{prefix}{first}"),
            count => write!(f, "{prefix}[{first}:{}]", u32::from(first) + u32::from(count) - 1),
        };
        match self.operand {
            Operand::None => f.write_str("off"),
            Operand::Vgpr(first) => range("v", first),
            Operand::Sgpr(first @ ..106) => range("s", first),
            Operand::Sgpr(first @ 108..124) => range("ttmp", first - 108),
            Operand::Sgpr(number) => f.write_str(match (number, self.dwords > 1) {
                (106, true) => "vcc",
                (106, false) => "vcc_lo",
                (107, _) => "vcc_hi",
                (124, _) => "m0",
                (125, _) => "null",
                (126, true) => "exec",
                (126, false) => "exec_lo",
                _ => "exec_hi",
            }),
            Operand::Integer(value) => write!(f, "{value}"),
            Operand::Float(INVERSE_TWO_PI) if self.kind.bits() == 64 => f.write_str("0.15915494309189532"),
            Operand::Float(value) => write!(f, "{value:?}"),
            Operand::Literal(value) => write!(f, "{value:#x}"),
            Operand::Special(special) => f.write_str(match special {
                Special::SharedBase => "src_shared_base",
                Special::SharedLimit => "src_shared_limit",
                Special::PrivateBase => "src_private_base",
                Special::PrivateLimit => "src_private_limit",
                Special::PopsExitingWaveId => "src_pops_exiting_wave_id",
                Special::Vccz => "src_vccz",
                Special::Execz => "src_execz",
                Special::Scc => "src_scc",
                Special::LdsDirect => "src_lds_direct",
            }),
        }
    }
}

/// Items with a separator between them.
fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
