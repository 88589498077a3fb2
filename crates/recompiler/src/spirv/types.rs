//! Types and constants, each declared once.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, StorageClass, Word};

use super::Writer;
use crate::ir::Type;

/// How memory behind a device address is treated.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sharing {
    Coherent,
    ReadOnly,
}

/// A type other than the IR's scalars.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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

impl Writer<'_> {
    pub(super) fn type_of(&mut self, kind: Type) -> Word {
        let known = self.scalars[index(kind)];
        let declared = match kind {
            Type::Words(count) | Type::Floats(count) => {
                let part = self.type_of(if kind == Type::Words(count) { Type::U32 } else { Type::F32 });
                return self.shape(Shape::Vector(part, count));
            }
            _ if known != 0 => return known,
            Type::Void => self.builder.type_void(),
            Type::Bool => self.builder.type_bool(),
            Type::U32 => self.builder.type_int(32, 0),
            Type::U64 => {
                self.capability(Capability::Int64);
                self.builder.type_int(64, 0)
            }
            Type::F32 | Type::F64 => self.builder.type_float(kind.bits(), None),
        };
        self.scalars[index(kind)] = declared;
        declared
    }

    pub(super) fn shape(&mut self, shape: Shape) -> Word {
        if let Some(&known) = self.types.get(&shape) {
            return known;
        }
        // Given an id, the builder does not search for an equal type.
        let id = Some(self.builder.id());
        let declared = match shape {
            Shape::Signed => self.builder.type_int_id(id, 32, 1),
            Shape::Narrow(bits) => self.builder.type_int_id(id, bits, 0),
            Shape::Vector(part, count) => self.builder.type_vector_id(id, part, count.into()),
            Shape::Array(part, count) => {
                let length = self.length(count);
                self.builder.type_array_id(id, part, length)
            }
            Shape::Pointer(class, pointee) => self.builder.type_pointer(id, class, pointee),
            Shape::Pair(part) => self.builder.type_struct_id(id, [part, part]),
            Shape::Cell(contents, sharing) => {
                let decorations: &[Decoration] = match sharing {
                    Sharing::Coherent => &[Decoration::Coherent, Decoration::Volatile],
                    Sharing::ReadOnly => &[Decoration::NonWritable],
                };
                let cell = self.block_type(contents);
                decorations
                    .iter()
                    .for_each(|&decoration| self.builder.member_decorate(cell, 0, decoration, []));
                cell
            }
        };
        self.types.insert(shape, declared);
        declared
    }

    /// A new block with one member.
    pub(super) fn block_type(&mut self, member: Word) -> Word {
        let id = self.builder.id();
        self.builder.type_struct_id(Some(id), [member]);
        self.decorate(id, Decoration::Block, None);
        self.builder.member_decorate(id, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        id
    }

    /// The signed type with as many parts as a `U32` or a vector of them.
    pub(super) fn signed(&mut self, kind: Type) -> Word {
        let scalar = self.shape(Shape::Signed);
        if let Type::Words(count) = kind { self.shape(Shape::Vector(scalar, count)) } else { scalar }
    }

    /// The length of an array type.
    pub(super) fn length(&mut self, count: u32) -> Word {
        let kind = self.type_of(Type::U32);
        self.builder.constant_bit32(kind, count)
    }

    pub(super) fn word(&mut self, value: u32) -> Word {
        if let Some(&known) = self.words.get(&value) {
            return known;
        }
        let declared = self.literal(Type::U32, value);
        self.words.insert(value, declared);
        declared
    }

    pub(super) fn constant(&mut self, kind: Type, bits: u64) -> Word {
        let id = self.type_of(kind);
        match kind {
            Type::Bool if bits == 0 => self.builder.constant_false(id),
            Type::Bool => self.builder.constant_true(id),
            Type::U32 => self.word(bits as u32),
            Type::F32 => self.literal(kind, bits as u32),
            _ => self.builder.constant_bit64(id, bits),
        }
    }
}
