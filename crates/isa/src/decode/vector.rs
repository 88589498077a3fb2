//! VOP1, VOP2, VOPC with their SDWA and DPP forms, VOP3, VOP3P and VINTRP.

use super::{Decoder, Result, Word, instruction, only_if};
use crate::table::Traits;
use crate::{
    Detail, Dpp, DppControl, Encoding, Extension, Instruction, Interpolate, Op, Operand, Sdwa, Select, Type,
    Unused, Vector,
};

const NONE: Operand = Operand::None;
const VGPR: u32 = 256;

// Codes of the first source that announce a second dword.
const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP: u32 = 250;

impl Decoder<'_> {
    pub(super) fn vector_short(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = match word.field(25, 6) {
            0x3f => self.op(Encoding::Vop1, word.field(9, 8))?,
            0x3e => self.op(Encoding::Vopc, word.field(17, 8))?,
            number => self.op(Encoding::Vop2, number)?,
        };
        let mut dst = if op.encoding() == Encoding::Vopc { Operand::VCC } else { word.vgpr(17) };
        let mut codes = [word.field(0, 9), VGPR + word.field(9, 8)];
        let extended = matches!(codes[0], DPP8 | DPP8_FETCH_INACTIVE | SDWA | DPP);
        if extended && !extensible(op) {
            return Err(self.invalid("operand", codes[0]));
        }
        let mut modifiers = match codes[0] {
            SDWA => self.sdwa(op, &mut dst, &mut codes)?,
            _ if extended => self.dpp(&mut codes[0])?,
            _ => Vector::default(),
        };
        if op == Op::v_pk_fmac_f16 {
            modifiers.op_sel_hi = 0b111;
        } else if op == Op::v_dot2c_f32_f16 {
            modifiers.op_sel_hi = 0b011;
            modifiers.neg_hi = modifiers.neg;
        }
        let (kinds, literal) = (op.types().src, (!extended).then_some(1));
        let first = self.source(codes[0], kinds[0], literal)?;
        let mut src = [first, self.source(codes[1], kinds[1], literal)?, Operand::VCC, NONE];
        if op.has(Traits::LITERAL | Traits::LITERAL_FACTOR) {
            src[2] = Operand::Literal(self.word(1)?.0);
        }
        if op.has(Traits::LITERAL_FACTOR) {
            src.swap(1, 2);
        }
        self.vector(op, [dst, Operand::VCC], src, modifiers)
    }

    fn sdwa(&mut self, op: Op, dst: &mut Operand, codes: &mut [u32; 2]) -> Result<Vector> {
        let word = self.word(1)?;
        let bank = |scalar| if word.bit(scalar) { 0 } else { VGPR };
        *codes = [word.field(0, 8) + bank(23), codes[1] - VGPR + bank(31)];
        let pair = |bit| word.small(bit, 1) | word.small(bit + 8, 1) << 1;
        let second = if op.encoding() == Encoding::Vop1 { Select::DWORD } else { self.select(word, 24)? };
        let src = [self.select(word, 16)?, second];
        let mut sdwa = Sdwa { src, sign_extend: pair(19), dst: Select::DWORD, unused: Unused::Pad };
        let mut modifiers = Vector { neg: pair(20), abs: pair(21), ..Vector::default() };
        if op.encoding() != Encoding::Vopc {
            sdwa.dst = self.select(word, 8)?;
            sdwa.unused = match word.field(11, 2) {
                0 => Unused::Pad,
                1 => Unused::SignExtend,
                2 => Unused::Preserve,
                other => return Err(self.invalid("dst_unused", other)),
            };
            (modifiers.clamp, modifiers.omod) = (word.bit(13), word.small(14, 2));
        } else if word.bit(15) {
            *dst = word.sgpr(8);
        }
        Ok(Vector { extension: Extension::Sdwa(sdwa), ..modifiers })
    }

    fn select(&self, word: Word, lowest: u32) -> Result<Select> {
        match word.small(lowest, 3) {
            byte @ 0..=3 => Ok(Select { offset: 8 * byte, bits: 8 }),
            half @ 4..=5 => Ok(Select { offset: 16 * (half - 4), bits: 16 }),
            6 => Ok(Select::DWORD),
            other => Err(self.invalid("SDWA selection", other.into())),
        }
    }

    fn dpp(&mut self, code: &mut u32) -> Result<Vector> {
        let word = self.word(1)?;
        let form = std::mem::replace(code, VGPR + word.field(0, 8));
        if form != DPP {
            let lanes = std::array::from_fn(|lane| word.small(8 + 3 * lane as u32, 3));
            let extension = Extension::Dpp8 { lanes, fetch_inactive: form == DPP8_FETCH_INACTIVE };
            return Ok(Vector { extension, ..Vector::default() });
        }
        let count = word.small(8, 4);
        let control = match word.field(8, 9) {
            0x000..=0x0ff => DppControl::QuadPermute([8, 10, 12, 14].map(|lowest| word.small(lowest, 2))),
            0x101..=0x10f => DppControl::RowShiftLeft(count),
            0x111..=0x11f => DppControl::RowShiftRight(count),
            0x121..=0x12f => DppControl::RowRotateRight(count),
            0x140 => DppControl::RowMirror,
            0x141 => DppControl::RowHalfMirror,
            0x150..=0x15f => DppControl::RowShare(count),
            0x160..=0x16f => DppControl::RowXor(count),
            other => return Err(self.invalid("DPP control", other)),
        };
        let dpp = Dpp {
            control,
            row_mask: word.small(28, 4),
            bank_mask: word.small(24, 4),
            bound_control: word.bit(19),
            fetch_inactive: word.bit(18),
        };
        let pair = |bit| word.small(bit, 1) | word.small(bit + 2, 1) << 1;
        Ok(Vector { neg: pair(20), abs: pair(21), extension: Extension::Dpp(dpp), ..Vector::default() })
    }

    pub(super) fn vector_long(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = match word.field(16, 10) {
            number @ 0x000..0x100 => self.op(Encoding::Vopc, number)?,
            number @ 0x100..0x140 => self.op(Encoding::Vop2, number - 0x100)?,
            number @ 0x180..0x200 => self.op(Encoding::Vop1, number - 0x180)?,
            number @ 0x200..0x204 => self.op(Encoding::Vintrp, number - 0x200)?,
            number => self.op(Encoding::Vop3, number)?,
        };
        if op.has(Traits::LITERAL | Traits::LITERAL_FACTOR)
            || matches!(op, Op::v_pk_fmac_f16 | Op::v_dot2c_f32_f16)
        {
            return Err(self.unknown());
        }
        let second = self.word(1)?;
        let (neg, omod) = (second.small(29, 3), second.small(27, 2));
        let mut modifiers = Vector { neg, omod, clamp: word.bit(15), long: true, ..Vector::default() };
        if op.types().sdst == Type::None {
            (modifiers.abs, modifiers.op_sel) = (word.small(8, 3), word.small(11, 4));
        }
        if op.has(Traits::INTERPOLATES) {
            return self.interpolate_long(op, second, modifiers);
        }
        let dst = if op.encoding() == Encoding::Vopc { word.sgpr(0) } else { word.vgpr(0) };
        let src = self.long_sources(op, second)?;
        self.vector(op, [dst, word.sgpr(8)], src, modifiers)
    }

    pub(super) fn vector_packed(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = self.op(Encoding::Vop3p, word.field(16, 7))?;
        let second = self.word(1)?;
        let mut modifiers = Vector {
            neg: second.small(29, 3),
            op_sel: word.small(11, 3),
            op_sel_hi: second.small(27, 2) | word.small(14, 1) << 2,
            clamp: word.bit(15),
            long: true,
            ..Vector::default()
        };
        *if op.has(Traits::MIXES) { &mut modifiers.abs } else { &mut modifiers.neg_hi } = word.small(8, 3);
        let src = self.long_sources(op, second)?;
        self.vector(op, [word.vgpr(0), NONE], src, modifiers)
    }

    fn long_sources(&mut self, op: Op, second: Word) -> Result<[Operand; 4]> {
        let mut src = [NONE, NONE, NONE, Operand::VCC];
        let encoded = if op.has(Traits::ACCUMULATES) { 2 } else { 3 };
        for (index, kind) in (0..encoded).zip(op.types().src) {
            src[index] = self.source(second.field(9 * index as u32, 9), kind, Some(2))?;
        }
        Ok(src)
    }

    /// Fills in the operands that an opcode implies in any encoding.
    #[inline(always)]
    fn vector(
        &self,
        op: Op,
        results: [Operand; 2],
        mut src: [Operand; 4],
        modifiers: Vector,
    ) -> Result<Instruction> {
        let types = op.types();
        let dst = match results[0] {
            _ if op.has(Traits::EXEC) => Operand::EXEC,
            Operand::Vgpr(number) if op.has(Traits::SCALAR_DST) => Operand::Sgpr(number & 127),
            dst => dst,
        };
        if op.has(Traits::ACCUMULATES) {
            src[2] = dst;
        }
        if let (Type::Mask, Operand::Vgpr(number)) = (types.src[2], src[2]) {
            return Err(self.invalid("lane mask", VGPR + u32::from(number)));
        }
        let sdst = only_if(types.sdst != Type::None, results[1]);
        Ok(Instruction { sdst, ..instruction(op, dst, src, Detail::Vector(modifiers)) })
    }

    pub(super) fn interpolate(&mut self) -> Result<Instruction> {
        let word = self.first;
        let op = self.op(Encoding::Vintrp, word.field(16, 2))?;
        let (attribute, channel) = (word.small(10, 6), word.small(8, 2));
        let fields = Interpolate { attribute, channel, high: false, modifiers: Vector::default() };
        self.interpolation(op, word.vgpr(18), VGPR + word.field(0, 8), NONE, fields)
    }

    fn interpolate_long(&mut self, op: Op, second: Word, mut modifiers: Vector) -> Result<Instruction> {
        // The attribute takes the first source's field, so the barycentric has the second's.
        for mask in [&mut modifiers.abs, &mut modifiers.neg] {
            *mask = *mask >> 1 & 1 | *mask & 4;
        }
        let (attribute, channel) = (second.small(0, 6), second.small(6, 2));
        let fields = Interpolate { attribute, channel, high: second.bit(8), modifiers };
        let kind = if op.has(Traits::ACCUMULATES) { Type::None } else { op.types().src[2] };
        let addend = self.source(second.field(18, 9), kind, None)?;
        self.interpolation(op, self.first.vgpr(0), second.field(9, 9), addend, fields)
    }

    fn interpolation(
        &mut self,
        op: Op,
        dst: Operand,
        code: u32,
        addend: Operand,
        fields: Interpolate,
    ) -> Result<Instruction> {
        let first = match (op, code % VGPR) {
            (Op::v_interp_mov_f32, vertex @ 0..=2) => Operand::Integer(vertex as i8),
            (Op::v_interp_mov_f32, other) => return Err(self.invalid("parameter", other)),
            _ => self.source(code, Type::F32, None)?,
        };
        let addend = if op.has(Traits::ACCUMULATES) { dst } else { addend };
        Ok(instruction(op, dst, [first, NONE, addend, NONE], Detail::Interpolate(fields)))
    }
}

/// Whether an opcode can have an SDWA or DPP dword.
fn extensible(op: Op) -> bool {
    let types = op.types();
    let wide = |kind: Type| kind != Type::Mask && kind.bits() > 32;
    !op.has(Traits::LITERAL | Traits::LITERAL_FACTOR | Traits::SCALAR_DST | Traits::SWAPS)
        && !wide(types.dst)
        && !wide(types.src[0])
}
