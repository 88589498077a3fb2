//! SMEM, MUBUF, MTBUF, FLAT, DS and EXP.

use super::{Decoder, Result, instruction, only_if};
use crate::{
    Buffer, Class, Detail, Encoding, Export, Flat, Instruction, Lds, Op, Operand, ScalarMemory, Segment,
};

const NONE: Operand = Operand::None;

/// Whether an access that has a result in the table delivers it to a register.
pub(super) fn delivers(op: Op, glc: bool) -> bool {
    glc || !matches!(op.class(), Class::Atomic { .. })
}

/// Whether an opcode heeds the bit that sends its result to LDS.
fn loads_one_dword(op: Op) -> bool {
    matches!(op.class(), Class::Load { bytes: ..=4, .. } | Class::LoadFormat { components: 1, .. })
}

impl Decoder<'_> {
    pub(super) fn scalar_memory(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = self.op(Encoding::Smem, word.field(18, 8))?;
        let second = self.word(1)?;
        let fields = ScalarMemory { offset: second.signed(21), glc: word.bit(16), dlc: word.bit(14) };
        let (data, base) = (word.sgpr(6), Operand::Sgpr(word.small(0, 6) * 2));
        let dst = only_if(delivers(op, fields.glc), data);
        let probe_mode = Operand::Integer(word.small(6, 7) as i8);
        Ok(instruction(op, dst, [base, second.sgpr(25), probe_mode, data], Detail::ScalarMemory(fields)))
    }

    pub(super) fn buffer(&mut self, typed: bool) -> Result<Instruction> {
        let (word, second) = (self.first, self.word(1)?);
        let op = if typed {
            self.op(Encoding::Mtbuf, word.field(16, 3) | second.field(21, 1) << 3)?
        } else {
            self.op(Encoding::Mubuf, word.field(18, 8))?
        };
        let fields = Buffer {
            offset: word.field(0, 12) as u16,
            offen: word.bit(12),
            idxen: word.bit(13),
            glc: word.bit(14),
            dlc: word.bit(15),
            slc: second.bit(22),
            lds: !typed && word.bit(16) && loads_one_dword(op),
            tfe: second.bit(23) && matches!(op.class(), Class::Load { .. } | Class::LoadFormat { .. }),
            format: typed.then_some(word.small(19, 7)),
        };
        let src = [
            only_if(fields.offen || fields.idxen, second.vgpr(0)),
            Operand::Sgpr(second.small(16, 5) * 4),
            self.source(second.field(24, 8), op.types().src[2], None)?,
            second.vgpr(8),
        ];
        let dst = only_if(delivers(op, fields.glc) && !fields.lds, second.vgpr(8));
        Ok(instruction(op, dst, src, Detail::Buffer(fields)))
    }

    pub(super) fn flat(&mut self) -> Result<Instruction> {
        let word = self.first;
        let (encoding, segment, offset) = match word.field(14, 2) {
            0 => (Encoding::Flat, Segment::Flat, word.field(0, 11) as i32),
            1 => (Encoding::Scratch, Segment::Scratch, word.signed(12)),
            2 => (Encoding::Global, Segment::Global, word.signed(12)),
            other => return Err(self.invalid("segment", other)),
        };
        let op = self.op(encoding, word.field(18, 7))?;
        let second = self.word(1)?;
        let lds = word.bit(13) && loads_one_dword(op);
        let fields = Flat { segment, offset, dlc: word.bit(12), lds, glc: word.bit(16), slc: word.bit(17) };
        // NULL and EXEC_HI both mean no scalar address. Scratch has a vector one only with NULL.
        let scalar = second.sgpr(16);
        let src = [
            only_if(segment != Segment::Scratch || scalar == Operand::NULL, second.vgpr(0)),
            only_if(!matches!(scalar, Operand::NULL | Operand::Sgpr(127)), scalar),
            NONE,
            second.vgpr(8),
        ];
        let dst = only_if(delivers(op, fields.glc) && !lds, second.vgpr(24));
        Ok(instruction(op, dst, src, Detail::Flat(fields)))
    }

    pub(super) fn lds(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = self.op(Encoding::Ds, word.field(18, 8))?;
        let second = self.word(1)?;
        let fields = Lds { offset0: word.small(0, 8), offset1: word.small(8, 8), gds: word.bit(17) };
        let src = [second.vgpr(0), second.vgpr(8), second.vgpr(16), NONE];
        Ok(instruction(op, second.vgpr(24), src, Detail::Lds(fields)))
    }

    pub(super) fn export(&mut self) -> Result<Instruction> {
        let (word, second) = (self.first, self.word(1)?);
        let fields = Export {
            enable: word.small(0, 4),
            target: word.small(4, 6),
            compressed: word.bit(10),
            done: word.bit(11),
            valid_mask: word.bit(12),
        };
        let channels = if fields.compressed { [0b0011, 0b1100, 0, 0] } else { [1, 2, 4, 8] };
        let src = [0, 1, 2, 3].map(|i| only_if(fields.enable & channels[i] != 0, second.vgpr(8 * i as u32)));
        Ok(instruction(Op::exp, NONE, src, Detail::Export(fields)))
    }
}
