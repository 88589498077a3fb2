//! Memory instructions other than those of images.
//!
//! Each family works out where its bytes are, as [`Piece`]s. Moving them to and from registers is
//! the same for all.

mod buffer;
mod flat;
mod format;
mod lds;
mod ray;
mod reach;
mod scalar;
mod streamed;
mod sync;
mod wave_lds;

use puck_hardware::descriptor::Field;
use puck_isa::{Class, D16, Detail, Instruction, Op, Operand};
use smallvec::SmallVec;

pub(super) use buffer::Buffer;
pub(super) use flat::{PRIVATE_APERTURE, SHARED_APERTURE};
pub(super) use format::{Element, select_channels, unselect_channels};
pub(super) use streamed::Streamed;

use super::operands::after;
use super::{Lifter, Result, unsupported};
use crate::ir::{self, Access, Atomic, Node, Space, Type};

/// Some of the bytes that an instruction moves, and where they are.
#[derive(Clone, Copy)]
struct Piece<'b> {
    access: Access,
    address: Node<'b>,
    /// How many of the bytes, from the first, this lane moves.
    valid: Node<'b>,
    /// The dword of the instruction's data that the piece starts at.
    first: usize,
}

/// Pieces may overlap if no lane has valid bytes in both.
type Pieces<'b> = SmallVec<[Piece<'b>; 2]>;

impl<'b> Piece<'b> {
    fn new(space: Space, address: Node<'b>, bytes: u8, valid: Node<'b>) -> Self {
        Self { access: Access { space, bytes, alignment: 1, coherent: false }, address, valid, first: 0 }
    }

    /// A piece that `lanes` move whole, and the others not at all.
    fn whole(space: Space, address: Node<'b>, bytes: u8, lanes: Node<'b>) -> Self {
        Self::new(space, address, bytes, lanes.select(address.builder.word(bytes.into()), 0))
    }

    fn dwords(&self) -> usize {
        usize::from(self.access.bytes).div_ceil(4)
    }
}

/// A field of a descriptor.
pub(super) fn field<'b>(descriptor: &[Node<'b>], field: Field) -> Node<'b> {
    if field.width == 32 {
        descriptor[field.word]
    } else {
        descriptor[field.word].field(field.low, field.width)
    }
}

/// Whether other waves can tell when the instruction happens.
pub(super) fn is_shared_access(instruction: &Instruction) -> bool {
    let coherent = match instruction.detail {
        Detail::ScalarMemory(fields) => fields.glc,
        Detail::Buffer(fields) => fields.glc,
        Detail::Flat(fields) => fields.glc,
        Detail::Image(fields) => fields.glc,
        _ => return false,
    };
    coherent || instruction.src[3] != Operand::None
}

/// How many bytes a plain load, store or atomic moves.
fn size(instruction: &Instruction) -> Result<u8> {
    match instruction.op.class() {
        Class::Load { bytes, .. } | Class::Store { bytes, .. } => Ok(bytes),
        Class::Atomic { wide, .. } => Ok(if wide { 8 } else { 4 }),
        _ => Err(unsupported(instruction)),
    }
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn hint(&mut self, instruction: &Instruction) {
        let orders = matches!(instruction.op, Op::s_waitcnt_vscnt | Op::buffer_gl0_inv | Op::buffer_gl1_inv);
        if orders && self.shares_memory {
            self.b.leaf(ir::Op::Fence, Type::Void);
        }
    }

    fn load(&self, pieces: &[Piece<'b>], coherent: bool) -> [Node<'b>; 4] {
        let mut dwords = [self.b.word(0); 4];
        for piece in pieces.iter().filter(|piece| piece.valid.constant() != Some(0)) {
            let count = piece.dwords();
            let kind = if count == 1 { Type::U32 } else { Type::Words(count as u8) };
            let loaded = piece.valid.apply_with(
                ir::Op::Load(Access { coherent, ..piece.access }),
                kind,
                piece.address,
            );
            for (at, dword) in dwords[piece.first..][..count].iter_mut().enumerate() {
                *dword = *dword | loaded.component(at);
            }
        }
        dwords
    }

    fn store(&self, pieces: &[Piece<'b>], dwords: &[Node<'b>], coherent: bool) {
        for piece in pieces.iter().filter(|piece| piece.valid.constant() != Some(0)) {
            piece.for_each_copy(|piece, read| {
                let data: SmallVec<[_; 4]> =
                    dwords[piece.first..][..piece.dwords()].iter().copied().map(read).collect();
                let op = ir::Op::Store(Access { coherent, ..piece.access });
                self.b.add(
                    op,
                    Type::Void,
                    &[piece.valid.value, piece.address.value, self.b.vector(&data).value],
                )
            });
        }
    }

    fn atomic(&self, pieces: &[Piece<'b>], operation: Atomic, [a, b]: [Node<'b>; 2]) -> Node<'b> {
        let bytes = a.kind().bits() / 8;
        let possible = pieces.iter().filter(|piece| piece.valid.equals(bytes).truth() != Some(false));
        possible.fold(a.like(0), |old, piece| {
            old | piece.for_each_copy(|piece, read| {
                let args = [piece.valid.equals(bytes), piece.address, read(a), read(b)].map(|arg| arg.value);
                self.b.add(ir::Op::Atomic(piece.access.space, operation), a.kind(), &args)
            })
        })
    }

    /// Lifts a plain load, store or atomic. `data` holds its first operand, and `second` its second
    /// unless that follows the first.
    fn transfer(
        &mut self,
        instruction: &Instruction,
        pieces: &[Piece<'b>],
        data: Operand,
        second: Option<Operand>,
        coherent: bool,
    ) {
        self.shares_memory |= is_shared_access(instruction);
        match instruction.op.class() {
            Class::Load { bytes, signed, d16 } => {
                let mut dwords = self.load(pieces, coherent);
                if signed {
                    dwords[0] = dwords[0].signed_field(0, 8 * u32::from(bytes));
                }
                self.write_data(instruction.dst, &dwords[..usize::from(bytes).div_ceil(4)], d16);
            }
            Class::Store { bytes, d16 } => {
                let dwords = self.read_data(data, usize::from(bytes).div_ceil(4), d16);
                self.store(pieces, &dwords, coherent);
            }
            Class::Atomic { operation, wide, .. } => {
                let value = |first| {
                    if wide { self.word(first, 0).pair(self.word(first, 1)) } else { self.word(first, 0) }
                };
                let second = second.unwrap_or(after(data, 1 + usize::from(wide)));
                let second = if operation.takes_two() { value(second) } else { self.b.none() };
                let old = self.atomic(pieces, operation, [value(data), second]);
                self.write(instruction.dst, old);
            }
            _ => {}
        }
    }

    /// Writes values to a run of registers: one each, or else their low halves side by side.
    pub(super) fn write_data(&mut self, first: Operand, values: &[Node<'b>], d16: D16) {
        for (at, &value) in values.iter().enumerate() {
            let half = at + usize::from(d16 == D16::High);
            let register = after(first, if d16 == D16::No { at } else { half / 2 });
            let whole =
                if d16 == D16::No { value } else { self.insert(register, value, 16 * (half as u32 % 2), 16) };
            self.write(register, whole);
        }
    }

    /// The reverse of [`Self::write_data`]. Values past `count` are zero.
    pub(super) fn read_data(&self, first: Operand, count: usize, d16: D16) -> [Node<'b>; 4] {
        std::array::from_fn(|at| match (d16, at + usize::from(d16 == D16::High)) {
            _ if at >= count => self.b.word(0),
            (D16::No, _) => self.word(first, at),
            (_, half) => self.word(first, half / 2).field(16 * (half as u32 % 2), 16),
        })
    }

    /// A piece of a space of `size` bytes. What does not fit in it is not moved.
    fn bounded(&self, space: Space, size: u32, offset: Node<'b>, bytes: u8, lanes: Node<'b>) -> Piece<'b> {
        let inside = offset.less((size + 1).saturating_sub(bytes.into()));
        Piece::whole(space, offset, bytes, lanes & inside)
    }

    fn private(&self, offset: Node<'b>, bytes: u8, lanes: Node<'b>) -> Piece<'b> {
        self.bounded(Space::Private(0), self.program.state.scratch_bytes_per_lane(), offset, bytes, lanes)
    }

    /// A planned value with its low bits known to be zero, as far as they are now and up to 16.
    fn aligned(&mut self, value: Node<'b>) -> Node<'b> {
        if !self.program.options.fast_paths || !value.is_planned() || value.constant().is_some() {
            return value;
        }
        let low = if value.kind() == Type::U64 { value.low() } else { value };
        let is_multiple = |size: &u32| match self.planner.peek(low) as u32 & (size - 1) {
            0 => self.planner.fix(low, (size - 1).into()) == 0,
            _ => self.planner.fix((low & (size - 1)).equals(0), 1) != 0,
        };
        match [16, 4].into_iter().find(is_multiple) {
            Some(size) => value & self.b.constant(value.kind(), !u64::from(size - 1)),
            None => value,
        }
    }
}
