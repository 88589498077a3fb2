//! Appends instructions to the function's words.

use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::spirv::{self, Decoration, StorageClass, Word};

use super::Writer;
use super::types::Shape;
use crate::ir::Type;

/// The first word of an instruction that has `operands` more.
fn opening(op: spirv::Op, operands: usize) -> u32 {
    (operands as u32 + 1) << 16 | op as u32
}

impl Writer<'_> {
    /// Appends an instruction of plain words.
    pub(super) fn instruct(&mut self, op: spirv::Op, first: &[Word], rest: &[Word]) {
        self.code.push(opening(op, first.len() + rest.len()));
        self.code.extend(first.iter().chain(rest));
    }

    fn assemble(&mut self, op: spirv::Op, first: &[Word], operands: Vec<Operand>) {
        let start = self.code.len();
        self.instruct(op, first, &[]);
        operands.iter().for_each(|operand| operand.assemble_into(&mut self.code));
        self.code[start] = opening(op, self.code.len() - start - 1);
    }

    pub(super) fn statement(&mut self, op: spirv::Op, operands: Vec<Operand>) {
        self.assemble(op, &[], operands);
    }

    pub(super) fn emit(&mut self, op: spirv::Op, kind: Word, operands: Vec<Operand>) -> Word {
        let result = self.builder.id();
        self.assemble(op, &[kind, result], operands);
        result
    }

    /// An instruction whose operands are plain words.
    pub(super) fn compute(&mut self, op: spirv::Op, kind: Type, operands: &[Word]) -> Word {
        let (kind, result) = (self.type_of(kind), self.builder.id());
        self.instruct(op, &[kind, result], operands);
        result
    }

    pub(super) fn extract(&mut self, kind: Type, whole: Word, at: u32) -> Word {
        self.compute(spirv::Op::CompositeExtract, kind, &[whole, at])
    }

    /// Declares a constant of 32 bits, after all types and variables.
    pub(super) fn literal(&mut self, kind: Type, bits: u32) -> Word {
        let (kind, result) = (self.type_of(kind), self.builder.id());
        self.constants.extend([opening(spirv::Op::Constant, 3), kind, result, bits]);
        result
    }

    /// Keeps the host from fusing a result, which the guest rounded, into the next.
    pub(super) fn rounded(&mut self, result: Word) -> Word {
        self.decorated(result, Decoration::NoContraction)
    }

    pub(super) fn decorated(&mut self, result: Word, decoration: Decoration) -> Word {
        self.result_decorations.extend([opening(spirv::Op::Decorate, 2), result, decoration as u32]);
        result
    }

    /// A pointer to a part of a variable, of type `kind`.
    pub(super) fn chain(&mut self, class: StorageClass, kind: Word, base: Word, indices: &[Word]) -> Word {
        let (pointer, result) = (self.shape(Shape::Pointer(class, kind)), self.builder.id());
        self.instruct(spirv::Op::AccessChain, &[pointer, result, base], indices);
        result
    }
}
