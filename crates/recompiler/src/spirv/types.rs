//! Types and constants, each declared once.

use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::Writer;
use crate::ir::Type;

/// How memory behind a device address is treated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sharing {
    Coherent,
    ReadOnly,
}

/// A type other than the IR's scalars.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Signed,
    /// An unsigned integer of 8 or 16 bits.
    Narrow(u32),
    Vector(Word, u8),
    Array(Word, u32),
    Pointer(StorageClass, Word),
    /// Two of a type.
    Pair(Word),
    /// A structure around one value, which is how a device address gets memory decorations.
    Cell(Word, Sharing),
    /// The type of a channel, and the other operands of its declaration.
    Image(Word, [u8; 6]),
    Sampler,
    SampledImage(Word),
}

/// The place of a scalar type among those that a writer keeps.
pub(super) fn index(kind: Type) -> usize {
    match kind {
        Type::Bool => 1,
        Type::U32 => 2,
        Type::U64 => 3,
        Type::F32 => 4,
        Type::F64 => 5,
        _ => 0,
    }
}

/// The constants below this are found without a search.
pub(super) const SMALL_WORDS: usize = 32;

impl Writer<'_> {
    #[inline]
    pub(super) fn type_of(&mut self, kind: Type) -> Word {
        match self.scalars[index(kind)] {
            0 => self.other_type(kind),
            known => known,
        }
    }

    #[inline(never)]
    fn other_type(&mut self, kind: Type) -> Word {
        let declared = match kind {
            Type::Words(count) | Type::Floats(count) => {
                let part = self.type_of(if kind == Type::Words(count) { Type::U32 } else { Type::F32 });
                return self.shape(Shape::Vector(part, count));
            }
            Type::Void => return self.void,
            Type::Bool => self.declare_type(Op::TypeBool, &[]),
            Type::U32 => self.declare_type(Op::TypeInt, &[32, 0]),
            Type::U64 => {
                self.capability(Capability::Int64);
                self.declare_type(Op::TypeInt, &[64, 0])
            }
            Type::F32 | Type::F64 => self.declare_type(Op::TypeFloat, &[kind.bits()]),
        };
        self.scalars[index(kind)] = declared;
        declared
    }

    /// A new type.
    pub(super) fn declare_type(&mut self, op: Op, operands: &[Word]) -> Word {
        let id = self.new_id();
        self.declarations.add(op, &[id], operands);
        id
    }

    /// A new constant or variable.
    #[inline]
    pub(super) fn declare(&mut self, op: Op, kind: Word, operands: &[Word]) -> Word {
        let id = self.new_id();
        self.declarations.add(op, &[kind, id], operands);
        id
    }

    #[inline(always)]
    pub(super) fn shape(&mut self, shape: Shape) -> Word {
        let known = self.types.iter().rev().find(|known| known.0 == shape).map(|known| known.1);
        known.unwrap_or_else(|| self.new_shape(shape))
    }

    #[inline(never)]
    fn new_shape(&mut self, shape: Shape) -> Word {
        let declared = match shape {
            Shape::Signed => self.declare_type(Op::TypeInt, &[32, 1]),
            Shape::Narrow(bits) => self.declare_type(Op::TypeInt, &[bits, 0]),
            Shape::Vector(part, count) => self.declare_type(Op::TypeVector, &[part, count.into()]),
            Shape::Array(part, count) => self.array_type(part, count),
            Shape::Pointer(class, pointee) => self.declare_type(Op::TypePointer, &[class as u32, pointee]),
            Shape::Pair(part) => self.declare_type(Op::TypeStruct, &[part, part]),
            Shape::Cell(contents, sharing) => {
                let decorations: &[Decoration] = match sharing {
                    Sharing::Coherent => &[Decoration::Coherent, Decoration::Volatile],
                    Sharing::ReadOnly => &[Decoration::NonWritable],
                };
                let cell = self.block_type(contents, 0);
                for &decoration in decorations {
                    self.decorations.add(Op::MemberDecorate, &[cell, 0, decoration as u32], &[]);
                }
                cell
            }
            Shape::Image(channel, operands) => {
                let id = self.new_id();
                self.declarations.add(Op::TypeImage, &[id, channel], &operands.map(Word::from));
                id
            }
            Shape::Sampler => self.declare_type(Op::TypeSampler, &[]),
            Shape::SampledImage(image) => self.declare_type(Op::TypeSampledImage, &[image]),
        };
        self.types.push((shape, declared));
        declared
    }

    /// A new array type.
    pub(super) fn array_type(&mut self, part: Word, count: u32) -> Word {
        let length = self.word(count);
        self.declare_type(Op::TypeArray, &[part, length])
    }

    /// A new block with one member.
    pub(super) fn block_type(&mut self, member: Word, offset: u32) -> Word {
        let id = self.declare_type(Op::TypeStruct, &[member]);
        self.decorate(id, Decoration::Block, None);
        self.decorations.add(Op::MemberDecorate, &[id, 0, Decoration::Offset as u32, offset], &[]);
        id
    }

    /// The signed type with as many parts as a `U32` or a vector of them.
    pub(super) fn signed(&mut self, kind: Type) -> Word {
        let scalar = self.shape(Shape::Signed);
        if let Type::Words(count) = kind { self.shape(Shape::Vector(scalar, count)) } else { scalar }
    }

    #[inline]
    pub(super) fn word(&mut self, value: u32) -> Word {
        match self.small_words.get(value as usize) {
            Some(&known @ 1..) => known,
            _ => self.other_word(value),
        }
    }

    #[inline(never)]
    fn other_word(&mut self, value: u32) -> Word {
        let (kind, next) = (self.type_of(Type::U32), self.last_id + 1);
        let known =
            self.small_words.get_mut(value as usize).unwrap_or_else(|| self.words.entry(value).or_default());
        if *known != 0 {
            return *known;
        }
        *known = next;
        self.declare(Op::Constant, kind, &[value])
    }

    pub(super) fn constant(&mut self, kind: Type, bits: u64) -> Word {
        let (id, low) = (self.type_of(kind), bits as u32);
        match kind {
            Type::Bool => self.declare(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, id, &[]),
            Type::U32 => self.word(low),
            Type::F32 => self.declare(Op::Constant, id, &[low]),
            _ => self.declare(Op::Constant, id, &[low, (bits >> 32) as u32]),
        }
    }
}
