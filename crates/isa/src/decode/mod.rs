//! Machine code to instructions. As on the hardware, fields that an opcode does not use are ignored.

mod image;
mod memory;
mod scalar;
mod vector;

use crate::operand::INVERSE_TWO_PI;
use crate::{Detail, Encoding, Instruction, Op, Operand, Special, Type};

/// The most dwords that one instruction takes.
pub const LONGEST: usize = 5;

/// Why dwords are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The dwords end inside the instruction.
    #[error("the code ends inside an instruction")]
    Truncated,
    /// No encoding or opcode has these bits.
    #[error("unknown instruction {word:#010x}")]
    Unknown {
        /// The first dword.
        word: u32,
    },
    /// A field holds a value that has no meaning.
    #[error("instruction {word:#010x} has the invalid {field} {value:#x}")]
    Invalid {
        /// The first dword.
        word: u32,
        /// The field.
        field: &'static str,
        /// Its value.
        value: u32,
    },
}

type Result<T> = std::result::Result<T, DecodeError>;

/// Decodes the instruction that `words` starts with. Every register that it names exists.
pub fn decode(words: &[u32]) -> Result<Instruction> {
    let first = Word(*words.first().ok_or(DecodeError::Truncated)?);
    let mut decoder = Decoder { words, first, length: 1 };
    let mut instruction = match first.field(26, 6) {
        0x00..=0x1f => decoder.vector_short(),
        0x20..=0x2f => decoder.scalar(),
        0x32 => decoder.interpolate(),
        0x33 => decoder.vector_packed(),
        0x35 => decoder.vector_long(),
        0x36 => decoder.lds(),
        0x37 => decoder.flat(),
        0x38 => decoder.buffer(false),
        0x3a => decoder.buffer(true),
        0x3c => decoder.image(),
        0x3d => decoder.scalar_memory(),
        0x3e => decoder.export(),
        _ => Err(decoder.unknown()),
    }?;
    instruction.dwords = decoder.length;
    let is_narrow = matches!(instruction.detail, Detail::Scalar { .. } | Detail::Vector(_))
        && instruction.op != Op::v_mqsad_u32_u8;
    // Other arithmetic has at most two scalar registers an operand, and nothing has more than 16 scalar or 17 vector ones.
    let may_overrun = |operand: &Operand| match *operand {
        Operand::Sgpr(first) => first > if is_narrow { 126 } else { 112 },
        Operand::Vgpr(first) => first >= 240,
        _ => false,
    };
    if may_overrun(&instruction.dst)
        || may_overrun(&instruction.sdst)
        || instruction.src.iter().any(may_overrun)
    {
        decoder.check_ranges(&instruction)?;
    }
    Ok(instruction)
}

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn field(self, lowest: u32, bits: u32) -> u32 {
        self.0 >> lowest & ((1 << bits) - 1)
    }

    fn small(self, lowest: u32, bits: u32) -> u8 {
        self.field(lowest, bits) as u8
    }

    fn signed(self, bits: u32) -> i32 {
        (self.0 << (32 - bits)) as i32 >> (32 - bits)
    }

    fn bit(self, index: u32) -> bool {
        self.field(index, 1) != 0
    }

    fn vgpr(self, lowest: u32) -> Operand {
        Operand::Vgpr(self.small(lowest, 8))
    }

    fn sgpr(self, lowest: u32) -> Operand {
        Operand::Sgpr(self.small(lowest, 7))
    }
}

struct Decoder<'a> {
    words: &'a [u32],
    first: Word,
    length: u8,
}

impl Decoder<'_> {
    /// The dword at `index`, which thereby becomes part of the instruction.
    fn word(&mut self, index: u8) -> Result<Word> {
        self.length = self.length.max(index + 1);
        self.words.get(usize::from(index)).copied().map(Word).ok_or(DecodeError::Truncated)
    }

    fn unknown(&self) -> DecodeError {
        DecodeError::Unknown { word: self.first.0 }
    }

    fn invalid(&self, field: &'static str, value: u32) -> DecodeError {
        DecodeError::Invalid { word: self.first.0, field, value }
    }

    fn op(&self, encoding: Encoding, number: u32) -> Result<Op> {
        Op::find(encoding, number).ok_or_else(|| self.unknown())
    }

    /// A source by its 9-bit code. All literals of an instruction are the dword at `literal`.
    #[inline(always)]
    fn source(&mut self, code: u32, kind: Type, literal: Option<u8>) -> Result<Operand> {
        const FLOATS: [f32; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, INVERSE_TWO_PI];
        Ok(match (code, literal) {
            _ if kind == Type::None => Operand::None,
            (0..=127, _) => Operand::Sgpr(code as u8),
            (128..=192, _) => Operand::Integer((code - 128) as i8),
            (193..=208, _) => Operand::Integer((192 - code as i32) as i8),
            (235, _) => Operand::Special(Special::SharedBase),
            (236, _) => Operand::Special(Special::SharedLimit),
            (237, _) => Operand::Special(Special::PrivateBase),
            (238, _) => Operand::Special(Special::PrivateLimit),
            (239, _) => Operand::Special(Special::PopsExitingWaveId),
            (240..=248, _) => Operand::Float(FLOATS[code as usize - 240]),
            (251, _) => Operand::Special(Special::Vccz),
            (252, _) => Operand::Special(Special::Execz),
            (253, _) => Operand::Special(Special::Scc),
            (254, _) => Operand::Special(Special::LdsDirect),
            (255, Some(index)) => Operand::Literal(self.word(index)?.0),
            (256.., _) => Operand::Vgpr(code as u8),
            _ => return Err(self.invalid("operand", code)),
        })
    }

    /// Refuses an operand that runs past the last register. A mask is as narrow as in wave32.
    #[inline(never)]
    fn check_ranges(&self, instruction: &Instruction) -> Result<()> {
        let types = instruction.types();
        let results = [(instruction.dst, types.dst), (instruction.sdst, types.sdst)];
        for (operand, kind) in results.into_iter().chain(instruction.src.into_iter().zip(types.src)) {
            let (first, limit) = match operand {
                Operand::NULL => continue,
                Operand::Sgpr(first) => (u32::from(first), 128),
                Operand::Vgpr(first) => (u32::from(first), 256),
                _ => continue,
            };
            if first + u32::from(kind.dwords(false)) > limit {
                return Err(self.invalid("first register", first));
            }
        }
        Ok(())
    }
}

/// An instruction with those of the given operands that its opcode uses.
#[inline(always)]
fn instruction(op: Op, dst: Operand, mut src: [Operand; 4], detail: Detail) -> Instruction {
    let types = &op.row().types;
    for (operand, kind) in src.iter_mut().zip(types.src) {
        *operand = only_if(kind != Type::None, *operand);
    }
    Instruction {
        op,
        dwords: 0,
        dst: only_if(types.dst != Type::None, dst),
        sdst: Operand::None,
        src,
        detail,
    }
}

fn only_if(present: bool, operand: Operand) -> Operand {
    if present { operand } else { Operand::None }
}
