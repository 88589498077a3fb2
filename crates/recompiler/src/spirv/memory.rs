//! The parameter block, device, shared and private memory, atomics and barriers.

use puck_features::{Feature, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::{self, Capability, Decoration, MemoryAccess, MemorySemantics, Scope, StorageClass, Word};

use super::types::{Shape, Sharing};
use super::{Global, Result, Writer};
use crate::ir::{Access, Atomic, Host, Inst, Op, Space, Type};

/// The cell in which a module leaves a report.
pub(super) const REPORT: Access = Access { space: Space::Device, bytes: 8, alignment: 8, coherent: false };

fn aligned(bytes: u32) -> [Operand; 2] {
    [Operand::MemoryAccess(MemoryAccess::ALIGNED), Operand::LiteralBit32(bytes)]
}

impl Writer<'_> {
    pub(super) fn parameter(&mut self, word: u32) -> Word {
        let block = self.global(Global::Parameters, |this| {
            let (row, length, array) = (
                this.type_of(Type::Words(4)),
                this.length(this.parameter_words.div_ceil(4)),
                this.builder.id(),
            );
            this.builder.type_array_id(Some(array), row, length);
            this.decorate(array, Decoration::ArrayStride, Some(16));
            let contents = this.block_type(array);
            let variable = this.variable(StorageClass::Uniform, contents);
            this.bind(variable, 0, (this.target.stage == Stage::Fragment).into());
            variable
        });
        let (kind, indices) =
            (self.type_of(Type::U32), [0, word / 4, word % 4].map(|index| self.word(index)));
        let pointer = self.chain(StorageClass::Uniform, kind, block, &indices);
        self.compute(spirv::Op::Load, Type::U32, &[pointer])
    }

    /// The `U64` that starts at a parameter word.
    pub(super) fn wide_parameter(&mut self, word: u32) -> Word {
        let halves = [word, word + 1].map(|word| self.parameter(word));
        let halves = self.compute(spirv::Op::CompositeConstruct, Type::Words(2), &halves);
        self.compute(spirv::Op::Bitcast, Type::U64, &[halves])
    }

    fn device_pointer(&mut self, address: Word, contents: Word, sharing: Option<Sharing>) -> Word {
        const CLASS: StorageClass = StorageClass::PhysicalStorageBuffer;
        self.capability(Capability::PhysicalStorageBufferAddresses);
        let pointee = sharing.map_or(contents, |sharing| self.shape(Shape::Cell(contents, sharing)));
        let kind = self.shape(Shape::Pointer(CLASS, pointee));
        let pointer = self.emit(spirv::Op::ConvertUToPtr, kind, vec![Operand::IdRef(address)]);
        let member = self.word(0);
        if sharing.is_some() { self.chain(CLASS, contents, pointer, &[member]) } else { pointer }
    }

    /// A pointer to what is at `address`, and the memory operands of an access through it.
    fn pointer(&mut self, access: Access, address: Word, contents: Word) -> (Word, Option<[Operand; 2]>) {
        let (key, class, bytes) = match access.space {
            Space::Shared => (Global::Shared, StorageClass::Workgroup, self.target.shared_bytes),
            Space::Private(slot) => (Global::Private(slot), StorageClass::Private, self.target.private_bytes),
            _ => {
                let sharing = (access.coherent || self.fenced).then_some(Sharing::Coherent);
                return (
                    self.device_pointer(address, contents, sharing),
                    Some(aligned(access.alignment.into())),
                );
            }
        };
        let array = self.global(key, |this| {
            let array = this.shape(Shape::Array(contents, bytes / 4));
            this.variable(class, array)
        });
        let two = self.word(2);
        let index = self.compute(spirv::Op::ShiftRightLogical, Type::U32, &[address, two]);
        (self.chain(class, contents, array, &[index]), None)
    }

    pub(super) fn page_entry(&mut self, address: Word) -> Word {
        let kind = self.type_of(Type::U64);
        let pointer = self.device_pointer(address, kind, Some(Sharing::ReadOnly));
        self.emit(spirv::Op::Load, kind, [Operand::IdRef(pointer)].into_iter().chain(aligned(8)).collect())
    }

    pub(super) fn load_at(&mut self, access: Access, kind: Type, address: Word) -> Word {
        let kind = self.type_of(kind);
        let (pointer, memory) = self.pointer(access, address, kind);
        self.emit(
            spirv::Op::Load,
            kind,
            [Operand::IdRef(pointer)].into_iter().chain(memory.into_iter().flatten()).collect(),
        )
    }

    pub(super) fn store(&mut self, access: Access, inst: &Inst) -> Result<()> {
        let (mut data, mut kind) = (self.id(inst.args[2]), self.type_of(self.function[inst.args[2]].kind));
        if access.space == Space::Device {
            self.may_write()?;
        }
        if access.bytes < 4 {
            match access.bytes {
                1 => self.require(
                    "a store of one byte",
                    Feature::StorageBuffer8BitAccess,
                    Capability::StorageBuffer8BitAccess,
                )?,
                _ => self.require(
                    "a store of two bytes",
                    Feature::StorageBuffer16BitAccess,
                    Capability::StorageBuffer16BitAccess,
                )?,
            }
            kind = self.shape(Shape::Narrow(8 * u32::from(access.bytes)));
            data = self.emit(spirv::Op::UConvert, kind, vec![Operand::IdRef(data)]);
        }
        let (pointer, memory) = self.pointer(access, self.id(inst.args[1]), kind);
        self.statement(
            spirv::Op::Store,
            [pointer, data].map(Operand::IdRef).into_iter().chain(memory.into_iter().flatten()).collect(),
        );
        Ok(())
    }

    /// The mark tells the validator that no result of the guest's depends on this store.
    pub(super) fn store_report(&mut self, cell: Word, record: Word) {
        let kind = self.type_of(Type::Words(2));
        let (pointer, _) = self.pointer(REPORT, cell, kind);
        let marks = MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL;
        self.instruct(spirv::Op::Store, &[pointer, record, marks.bits(), REPORT.alignment.into()], &[]);
    }

    pub(super) fn may_write(&self) -> Result<()> {
        match self.target.stage {
            Stage::Compute => Ok(()),
            Stage::Fragment => self.need("a store in a pixel shader", Feature::FragmentStoresAndAtomics),
            _ => self.need("a store in a vertex shader", Feature::VertexPipelineStoresAndAtomics),
        }
    }

    pub(super) fn atomic(&mut self, space: Space, operation: Atomic, inst: &Inst) -> Result<Word> {
        if inst.kind == Type::U64 {
            self.require("a 64-bit atomic", Feature::ShaderBufferInt64Atomics, Capability::Int64Atomics)?;
        }
        self.may_write()?;
        let kind = self.type_of(inst.kind);
        let (pointer, _) = self.pointer(
            Access { space, bytes: 4, alignment: 4, coherent: false },
            self.id(inst.args[1]),
            kind,
        );
        let scope = if space == Space::Shared { Scope::Workgroup } else { Scope::Device };
        Ok(self.atomic_at(
            pointer,
            scope,
            operation,
            kind,
            [inst.args[2], inst.args[3]].map(|arg| self.id(arg)),
        ))
    }

    pub(super) fn atomic_at(
        &mut self,
        pointer: Word,
        scope: Scope,
        operation: Atomic,
        kind: Word,
        [a, b]: [Word; 2],
    ) -> Word {
        let op = match operation {
            Atomic::Swap => spirv::Op::AtomicExchange,
            Atomic::CompareSwap => spirv::Op::AtomicCompareExchange,
            Atomic::Add => spirv::Op::AtomicIAdd,
            Atomic::Sub => spirv::Op::AtomicISub,
            Atomic::SignedMin => spirv::Op::AtomicSMin,
            Atomic::UnsignedMin => spirv::Op::AtomicUMin,
            Atomic::SignedMax => spirv::Op::AtomicSMax,
            Atomic::UnsignedMax => spirv::Op::AtomicUMax,
            Atomic::And => spirv::Op::AtomicAnd,
            Atomic::Or => spirv::Op::AtomicOr,
            Atomic::Xor => spirv::Op::AtomicXor,
            other => unreachable!("{other:?} is lowered"),
        };
        let relaxed = Operand::IdMemorySemantics(self.word(0));
        let mut operands =
            vec![Operand::IdRef(pointer), Operand::IdScope(self.word(scope as u32)), relaxed.clone()];
        match operation {
            Atomic::CompareSwap => operands.extend([relaxed, Operand::IdRef(a), Operand::IdRef(b)]),
            _ => operands.push(Operand::IdRef(a)),
        }
        self.emit(op, kind, operands)
    }

    pub(super) fn barrier(&mut self, op: Op) {
        let device = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        // Lavapipe's subgroups run in step anyway, and version 26 takes a wait for one as a wait for all.
        let wave = (!self.target.enabled.limits.memory_barriers_block).then_some(Scope::Subgroup);
        let (waits, orders, memory) = match op {
            Op::Barrier => (Some(Scope::Workgroup), Scope::Workgroup, MemorySemantics::WORKGROUP_MEMORY),
            Op::Host(Host::Sync { shared: true }) => {
                (wave, Scope::Subgroup, MemorySemantics::WORKGROUP_MEMORY)
            }
            Op::Host(_) => (wave, Scope::Subgroup, device),
            // The other waves may never come here, and so must not be waited for.
            _ if self.target.enabled.limits.memory_barriers_block => (None, Scope::Subgroup, device),
            _ => (None, Scope::Device, device),
        };
        let mut operands: Vec<_> = waits
            .into_iter()
            .chain([orders])
            .map(|scope| Operand::IdScope(self.word(scope as u32)))
            .collect();
        operands
            .push(Operand::IdMemorySemantics(self.word((memory | MemorySemantics::ACQUIRE_RELEASE).bits())));
        self.statement(
            if waits.is_some() { spirv::Op::ControlBarrier } else { spirv::Op::MemoryBarrier },
            operands,
        );
    }
}
