//! Exports. They are kept in variables until the stage turns them into its outputs.

use puck_hardware::format::{Format, Number};
use puck_isa::{Export, Instruction, Operand};

use super::memory::Element;
use super::variables::Variable;
use super::{Lifter, Result, Role, wrong_stage};
use crate::ir::Node;

pub(super) const DEPTH: u8 = 8;
pub(super) const POSITION: u8 = 12;
pub(super) const PRIMITIVE: u8 = 20;
pub(super) const PARAMETER: u8 = 32;

/// Values of SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT.
mod format {
    pub const ZERO: u8 = 0;
    pub const R32: u8 = 1;
    pub const GR32: u8 = 2;
    pub const AR32: u8 = 3;
    pub const FP16: u8 = 4;
    pub const UNORM16: u8 = 5;
    pub const SNORM16: u8 = 6;
    pub const UINT16: u8 = 7;
    pub const SINT16: u8 = 8;
    pub const ABGR32: u8 = 9;
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn export(&mut self, instruction: &Instruction, fields: Export) -> Result<()> {
        let target = fields.target % 64;
        let given = instruction.src.map(|operand| (operand != Operand::None).then(|| self.dword(operand)));
        let channels = match self.program.role {
            Role::Compute(_) | Role::Hull(_) | Role::Emitter(_) => return Err(wrong_stage(instruction)),
            Role::Pixel(pixel) => {
                if fields.valid_mask {
                    self.variables.set(Variable::VALID, self.exec());
                }
                match pixel.targets.get(usize::from(target)) {
                    Some(Some(color)) => self.decode_export(
                        given,
                        color.format,
                        matches!(color.number, Number::Unorm | Number::Snorm),
                    ),
                    None if target == DEPTH => self.decode_export(given, pixel.depth_format, false),
                    _ => return Ok(()),
                }
            }
            _ if fields.compressed => self.decode_export(given, format::FP16, false),
            _ => given,
        };
        for (channel, value) in channels.into_iter().enumerate() {
            if let Some(value) = value {
                self.exported[usize::from(target)] |= 1 << channel;
                self.assign_where(self.exec(), Variable::export(target, channel), value);
            }
        }
        Ok(())
    }

    /// The channels that an export's dwords hold. If they are `rounded_again` to fixed point, halves
    /// that the shader just made keep their full precision.
    fn decode_export(
        &self,
        [x, y, z, w]: [Option<Node<'b>>; 4],
        code: u8,
        rounded_again: bool,
    ) -> [Option<Node<'b>>; 4] {
        let number = match code {
            format::R32 => return [x, None, None, None],
            format::GR32 => return [x, y, None, None],
            format::AR32 => return [x, None, None, y.or(w)],
            format::ABGR32 => return [x, y, z, w],
            format::FP16 => Number::Float,
            format::UNORM16 => Number::Unorm,
            format::SNORM16 => Number::Snorm,
            format::UINT16 => Number::Uint,
            format::SINT16 => Number::Sint,
            format::ZERO | 10.. => return [None; 4],
        };
        let element = Element::of_format(self.b, Format::plain([16, 16, 0, 0], number));
        let [low, high] = [x, y].map(|dword| {
            let dword = dword?;
            let exact = self.halves.get(&dword.value).filter(|_| rounded_again && number == Number::Float);
            let [first, second, ..] = element.unpack([dword.bits(); 4]);
            Some(exact.copied().unwrap_or([first, second]))
        });
        [low.map(|pair| pair[0]), low.map(|pair| pair[1]), high.map(|pair| pair[0]), high.map(|pair| pair[1])]
    }

    /// What was exported to one channel, as the lanes in `lanes` have it.
    pub(super) fn exported(&self, target: u8, channel: usize, lanes: Node<'b>) -> Option<Node<'b>> {
        let written = self.exported[usize::from(target)] >> channel & 1 != 0;
        written.then(|| self.variables.get(Variable::export(target, channel)).given(lanes, true))
    }
}
