//! Reads a module's declarations.
//!
//! Only what precedes the first function goes through rspirv's parser, which allocates for each
//! instruction. Function bodies stay as words.

use std::rc::Rc;

use puck_features::Stage;
use rspirv::binary::{self, Consumer, ParseAction};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionModel, Op, StorageClass, Word};
use rustc_hash::FxHashMap;

use crate::Refusal;
use crate::types::{Scalar, Type, Vector};

const HEADER_WORDS: usize = 5;
/// Vulkan 1.3 takes SPIR-V up to this version.
const NEWEST_VERSION: (u8, u8) = (1, 6);
/// The `Sampled` operand of an image type that is used without a sampler.
const STORAGE_IMAGE: u32 = 2;

/// What a decoration is put on: an id, or a member of the structure with that id.
pub(crate) type Target = (Word, Option<u32>);

/// A variable declared outside any function.
pub(crate) struct Variable {
    pub id: Word,
    pub class: StorageClass,
    pub pointee: Rc<Type>,
}

pub(crate) struct Module<'a> {
    pub stage: Stage,
    preamble: Vec<Instruction>,
    pub capabilities: Vec<Capability>,
    pub variables: Vec<Variable>,
    /// The words of all functions.
    pub body: &'a [Word],
    types: FxHashMap<Word, Rc<Type>>,
    /// The low word of each component of each constant.
    constants: FxHashMap<Word, Vec<u32>>,
    decorations: FxHashMap<(Target, Decoration), Option<Operand>>,
}

/// Splits words into instructions, each with its opcode if rspirv knows it.
pub(crate) fn instructions(
    mut words: &[Word],
) -> impl Iterator<Item = Result<(Option<Op>, &[Word]), Refusal>> {
    std::iter::from_fn(move || {
        let first = *words.first()?;
        let split = words.split_at_checked((first >> 16) as usize).filter(|(head, _)| !head.is_empty());
        words = split.map_or(&[], |(_, rest)| rest);
        let instruction = split.map(|(head, _)| (Op::from_u32(first & 0xffff), head));
        Some(instruction.ok_or_else(|| Refusal::malformed("an instruction has a wrong word count")))
    })
}

impl<'a> Module<'a> {
    pub fn read(words: &'a [Word]) -> Result<Self, Refusal> {
        let (head, body) = words.split_at(declarations_length(words)?);
        let mut declarations = Declarations::default();
        binary::parse_words(head, &mut declarations).map_err(Refusal::malformed)?;
        if declarations.version > NEWEST_VERSION {
            return Err(Refusal::malformed("its version is newer than 1.6"));
        }
        let (globals, preamble): (Vec<_>, Vec<_>) =
            declarations.instructions.into_iter().partition(|instruction| {
                instruction.result_id.is_some() && instruction.class.opcode != Op::ExtInstImport
            });
        let mut module = Self {
            stage: stage(&preamble)?,
            capabilities: preamble.iter().filter_map(capability).collect(),
            decorations: preamble.iter().filter_map(decoration).collect(),
            preamble,
            body,
            variables: Vec::new(),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
        };
        globals.iter().try_for_each(|global| module.declare(global))?;
        Ok(module)
    }

    /// The operands of each instruction of the preamble that has one of two opcodes.
    pub fn declared(&self, opcodes: [Op; 2]) -> impl Iterator<Item = &[Operand]> {
        let matching =
            self.preamble.iter().filter(move |instruction| opcodes.contains(&instruction.class.opcode));
        matching.map(|instruction| instruction.operands.as_slice())
    }

    pub fn type_by_id(&self, id: Word) -> Option<&Type> {
        self.types.get(&id).map(Rc::as_ref)
    }

    pub fn constant(&self, id: Word) -> Option<&[u32]> {
        self.constants.get(&id).map(Vec::as_slice)
    }

    pub fn is_decorated(&self, target: Target, decoration: Decoration) -> bool {
        self.decorations.contains_key(&(target, decoration))
    }

    /// The first operand of a decoration.
    pub fn decoration(&self, target: Target, decoration: Decoration) -> Option<&Operand> {
        self.decorations.get(&(target, decoration))?.as_ref()
    }

    /// The number that a decoration gives.
    pub fn number(&self, target: Target, decoration: Decoration) -> Option<u32> {
        self.value(self.decoration(target, decoration)?)
    }

    /// The number that an operand gives, as a literal or by naming a constant.
    pub fn value(&self, operand: &Operand) -> Option<u32> {
        match *operand {
            Operand::LiteralBit32(value) => Some(value),
            Operand::LiteralBit64(value) => Some(value as u32),
            Operand::IdRef(id) => self.constant(id)?.first().copied(),
            _ => None,
        }
    }

    fn declare(&mut self, global: &Instruction) -> Result<(), Refusal> {
        let Some(id) = global.result_id else { return Ok(()) };
        let unreadable = || Refusal::malformed(format_args!("%{id} refers to something undeclared"));
        match global.class.opcode {
            Op::Variable => self.variables.push(self.variable(id, global).ok_or_else(unreadable)?),
            _ if global.result_type.is_some() => {
                let components = global.operands.iter().map(|operand| self.value(operand).unwrap_or(0));
                self.constants.insert(id, components.collect());
            }
            _ => {
                let declared = self.read_type(id, global).ok_or_else(unreadable)?;
                self.types.insert(id, Rc::new(declared));
            }
        }
        Ok(())
    }

    fn variable(&self, id: Word, global: &Instruction) -> Option<Variable> {
        let &Type::Pointer(class, pointee) = self.type_by_id(global.result_type?)? else { return None };
        Some(Variable { id, class, pointee: self.types.get(&pointee)?.clone() })
    }

    fn read_type(&self, id: Word, global: &Instruction) -> Option<Type> {
        let operands = global.operands.as_slice();
        let number = |index: usize| self.value(operands.get(index)?);
        let inner = || self.types.get(&operands.first()?.id_ref_any()?).cloned();
        let scalar = |scalar| Type::Vector(Vector { scalar, count: 1 });
        Some(match (global.class.opcode, operands) {
            (Op::TypeBool, _) => scalar(Scalar::Bool),
            (Op::TypeInt, _) if number(1)? == 0 => scalar(Scalar::Uint(number(0)?)),
            (Op::TypeInt, _) => scalar(Scalar::Int(number(0)?)),
            (Op::TypeFloat, _) => scalar(Scalar::Float(number(0)?)),
            (Op::TypeVector, _) => match *inner()? {
                Type::Vector(component) => Type::Vector(Vector { count: number(1)?, ..component }),
                _ => return None,
            },
            (Op::TypeMatrix | Op::TypeArray, _) => Type::Array(inner()?, Some(number(1)?)),
            (Op::TypeRuntimeArray, _) => Type::Array(inner()?, None),
            (Op::TypeStruct, _) => self.read_struct(id, operands),
            (Op::TypePointer, &[Operand::StorageClass(class), Operand::IdRef(to)]) => {
                Type::Pointer(class, to)
            }
            (Op::TypeSampler, _) => Type::Sampler,
            (Op::TypeSampledImage, _) => Type::CombinedImageSampler,
            (Op::TypeImage, _) if number(5)? == STORAGE_IMAGE => Type::StorageImage,
            (Op::TypeImage, _) => Type::SampledImage,
            _ => Type::Other,
        })
    }

    fn read_struct(&self, id: Word, operands: &[Operand]) -> Type {
        // Only a pointer may be named before it is declared.
        let forward = || Rc::new(Type::Pointer(StorageClass::PhysicalStorageBuffer, 0));
        let member = |operand: &Operand| self.types.get(&operand.id_ref_any()?).cloned();
        let members: Vec<_> =
            operands.iter().map(|operand| member(operand).unwrap_or_else(forward)).collect();
        let size = (0..).zip(&members).fold(0u64, |end, (index, member)| {
            let offset = self.number((id, Some(index)), Decoration::Offset).map_or(end, u64::from);
            end.max(offset.saturating_add(member.size()))
        });
        Type::Struct(id, members, size)
    }
}

/// rspirv's own loader does not take `OpExecutionModeId`.
#[derive(Default)]
struct Declarations {
    version: (u8, u8),
    instructions: Vec<Instruction>,
}

impl Consumer for Declarations {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.version = header.version();
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
        self.instructions.push(instruction);
        ParseAction::Continue
    }
}

fn declarations_length(words: &[Word]) -> Result<usize, Refusal> {
    let rest = words.get(HEADER_WORDS..).ok_or_else(|| Refusal::malformed("it has no header"))?;
    let mut length = HEADER_WORDS;
    for instruction in instructions(rest) {
        match instruction? {
            (Some(Op::Function), _) => break,
            (_, instruction) => length += instruction.len(),
        }
    }
    Ok(length)
}

fn stage(preamble: &[Instruction]) -> Result<Stage, Refusal> {
    let mut entries = preamble.iter().filter(|instruction| instruction.class.opcode == Op::EntryPoint);
    let (Some(entry), None) = (entries.next(), entries.next()) else {
        return Err(Refusal::malformed("it does not have exactly one entry point"));
    };
    match entry.operands.first() {
        Some(Operand::ExecutionModel(ExecutionModel::Vertex)) => Ok(Stage::Vertex),
        Some(Operand::ExecutionModel(ExecutionModel::Fragment)) => Ok(Stage::Fragment),
        Some(Operand::ExecutionModel(ExecutionModel::GLCompute)) => Ok(Stage::Compute),
        Some(Operand::ExecutionModel(ExecutionModel::MeshEXT)) => Ok(Stage::Mesh),
        _ => Err(Refusal::malformed("it is not a vertex, mesh, fragment or compute shader")),
    }
}

fn capability(instruction: &Instruction) -> Option<Capability> {
    match instruction.operands.first()? {
        Operand::Capability(capability) => Some(*capability),
        _ => None,
    }
}

fn decoration(annotation: &Instruction) -> Option<((Target, Decoration), Option<Operand>)> {
    use Operand::{Decoration, IdRef, LiteralBit32};
    let (target, decoration, rest) = match annotation.operands.as_slice() {
        [IdRef(id), Decoration(decoration), rest @ ..] => ((*id, None), decoration, rest),
        [IdRef(id), LiteralBit32(member), Decoration(decoration), rest @ ..] => {
            ((*id, Some(*member)), decoration, rest)
        }
        _ => return None,
    };
    Some(((target, *decoration), rest.first().cloned()))
}
