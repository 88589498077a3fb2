//! Appends instructions to the sections of a module, as plain words.

use rspirv::spirv::{self, Decoration, StorageClass, Word};

use super::Writer;
use super::types::Shape;
use crate::ir::Type;

/// Instructions that follow each other in a module.
#[derive(Default)]
pub(super) struct Section(pub Vec<u32>);

impl Section {
    pub fn with_capacity(words: usize) -> Self {
        Self(Vec::with_capacity(words))
    }

    /// Appends an instruction with the operands `first`, and then `rest`.
    #[inline(always)]
    pub fn add(&mut self, op: spirv::Op, first: &[Word], rest: &[Word]) {
        let length = 1 + first.len() + rest.len();
        let (mut short, opening) = ([0; 8], (length as u32) << 16 | op as u32);
        if length > short.len() {
            return self.add_long(opening, first, rest);
        }
        // A copy of a fixed size takes two moves, and the vector's room is checked once.
        short[0] = opening;
        short[1..][..first.len()].copy_from_slice(first);
        short[1 + first.len()..length].copy_from_slice(rest);
        let end = self.0.len() + length;
        self.0.extend_from_slice(&short);
        self.0.truncate(end);
    }

    #[inline(never)]
    fn add_long(&mut self, opening: Word, first: &[Word], rest: &[Word]) {
        [&[opening], first, rest].into_iter().for_each(|words| self.0.extend_from_slice(words));
    }

    /// The same with a string between them.
    pub fn add_named(&mut self, op: spirv::Op, first: &[Word], name: &str, rest: &[Word]) {
        let mut words = smallvec::SmallVec::<[Word; 16]>::from_slice(first);
        words.resize(first.len() + name.len() / 4 + 1, 0);
        bytemuck::cast_slice_mut(&mut words[first.len()..])[..name.len()].copy_from_slice(name.as_bytes());
        self.add(op, &words, rest);
    }
}

impl Writer<'_> {
    pub(super) fn new_id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    /// Appends an instruction to the function.
    #[inline(always)]
    pub(super) fn instruct(&mut self, op: spirv::Op, first: &[Word], rest: &[Word]) {
        self.code.add(op, first, rest);
    }

    /// One with a result of type `kind`.
    #[inline(always)]
    pub(super) fn emit(&mut self, op: spirv::Op, kind: Word, operands: &[Word]) -> Word {
        let result = self.new_id();
        self.instruct(op, &[kind, result], operands);
        result
    }

    /// One whose result has a type of the IR.
    #[inline(always)]
    pub(super) fn compute(&mut self, op: spirv::Op, kind: Type, operands: &[Word]) -> Word {
        let kind = self.type_of(kind);
        self.emit(op, kind, operands)
    }

    pub(super) fn extract(&mut self, kind: Type, whole: Word, at: u32) -> Word {
        self.compute(spirv::Op::CompositeExtract, kind, &[whole, at])
    }

    /// Keeps the host from fusing a result, which the guest rounded, into the next.
    pub(super) fn rounded(&mut self, result: Word) -> Word {
        self.decorate(result, Decoration::NoContraction, None);
        result
    }

    /// A pointer to a part of a variable, of type `kind`.
    #[inline]
    pub(super) fn chain(&mut self, class: StorageClass, kind: Word, base: Word, indices: &[Word]) -> Word {
        let (pointer, result) = (self.shape(Shape::Pointer(class, kind)), self.new_id());
        self.instruct(spirv::Op::AccessChain, &[pointer, result, base], indices);
        result
    }
}
