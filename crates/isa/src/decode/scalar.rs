//! SOP2, SOPK, SOP1, SOPC and SOPP.

use super::{Decoder, Result, instruction};
use crate::table::Traits;
use crate::{Detail, Encoding, Instruction, Op, Operand, Type};

const NONE: Operand = Operand::None;

impl Decoder<'_> {
    pub(super) fn scalar(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = match word.field(23, 7) {
            0x7f => return self.scalar_short(self.op(Encoding::Sopp, word.field(16, 7))?),
            0x7e => self.op(Encoding::Sopc, word.field(16, 7))?,
            0x7d => self.op(Encoding::Sop1, word.field(8, 8))?,
            number @ 0x60.. => return self.scalar_short(self.op(Encoding::Sopk, number - 0x60)?),
            number => self.op(Encoding::Sop2, number)?,
        };
        let kinds = op.types().src;
        let first = self.source(word.field(0, 8), kinds[0], Some(1))?;
        let second = match op.encoding() {
            Encoding::Sop1 => Operand::EXEC,
            _ => self.source(word.field(8, 8), kinds[1], Some(1))?,
        };
        Ok(instruction(op, word.sgpr(16), [first, second, NONE, NONE], Detail::Scalar { immediate: 0 }))
    }

    fn scalar_short(&mut self, op: Op) -> Result<Instruction> {
        let (register, immediate) = (self.first.sgpr(16), self.first.0 as u16);
        let kinds = op.types().src;
        let mut src = [register, NONE, NONE, NONE];
        if op.has(Traits::SHORT) {
            let value = if kinds[0].is_signed() { immediate as i16 as u32 } else { immediate.into() };
            src[usize::from(kinds[1] != Type::None)] = Operand::Literal(value);
        } else if op.has(Traits::LITERAL) {
            src[0] = Operand::Literal(self.word(1)?.0);
        }
        Ok(instruction(op, register, src, Detail::Scalar { immediate }))
    }
}
