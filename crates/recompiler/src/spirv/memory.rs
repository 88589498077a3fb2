//! The parameter block, device, shared and private memory, atomics and barriers.

use puck_features::{Feature, Stage};
use rspirv::spirv::{self, Capability, Decoration, MemoryAccess, MemorySemantics, Scope, StorageClass, Word};

use super::types::{Shape, Sharing};
use super::{Global, Result, Writer};
use crate::ir::{Access, Alu, Atomic, Host, Inst, Op, Space, Type, Value};

/// The cell in which a module leaves a report.
pub(super) const REPORT: Access = Access { space: Space::Device, bytes: 8, alignment: 8, coherent: false };

pub(super) fn aligned(bytes: u32) -> [Word; 2] {
    [MemoryAccess::ALIGNED.bits(), bytes]
}

impl Writer<'_> {
    pub(super) fn parameter(&mut self, word: u32) -> Word {
        if let Some(&row) = self.gathered_rows.get(word as usize / 4) {
            return self.extract(Type::U32, row, word % 4);
        }
        let words = if self.target.is_gathered { super::gathered::ROOT_WORDS } else { self.parameter_words };
        let pushed_at = crate::interface::pushed_at(self.target.stage, words);
        let class = if pushed_at.is_some() { StorageClass::PushConstant } else { StorageClass::Uniform };
        let block = self.global(Global::Parameters, |this| {
            let row = this.type_of(Type::Words(4));
            let array = this.array_type(row, words.div_ceil(4));
            this.decorate(array, Decoration::ArrayStride, Some(16));
            let contents = this.block_type(array, pushed_at.unwrap_or(0));
            let variable = this.variable(class, contents);
            if pushed_at.is_none() {
                this.bind(variable, 0, (this.target.stage == Stage::Fragment).into());
            }
            variable
        });
        let (kind, indices) =
            (self.type_of(Type::U32), [self.word(0), self.word(word / 4), self.word(word % 4)]);
        let pointer = self.chain(class, kind, block, &indices);
        self.compute(spirv::Op::Load, Type::U32, &[pointer])
    }

    /// The `U64` that starts at a parameter word.
    pub(super) fn wide_parameter(&mut self, word: u32) -> Word {
        let halves = [word, word + 1].map(|word| self.parameter(word));
        let halves = self.compute(spirv::Op::CompositeConstruct, Type::Words(2), &halves);
        self.compute(spirv::Op::Bitcast, Type::U64, &[halves])
    }

    pub(super) fn device_pointer(&mut self, address: Word, contents: Word, sharing: Option<Sharing>) -> Word {
        const CLASS: StorageClass = StorageClass::PhysicalStorageBuffer;
        self.capability(Capability::PhysicalStorageBufferAddresses);
        let pointee = sharing.map_or(contents, |sharing| self.shape(Shape::Cell(contents, sharing)));
        let kind = self.shape(Shape::Pointer(CLASS, pointee));
        let pointer = self.emit(spirv::Op::ConvertUToPtr, kind, &[address]);
        let member = sharing.map(|_| self.word(0));
        member.map_or(pointer, |member| self.chain(CLASS, contents, pointer, &[member]))
    }

    /// A device address, or the number of a dword of shared or private memory. A constant offset is added last,
    /// where a host can make it a part of the access.
    pub(super) fn place(&mut self, space: Space, address: Value) -> Word {
        if space == Space::Device {
            return self.id(address);
        }
        let split = self.function.operands(address, Alu::Add).and_then(|[base, offset, ..]| {
            let offset = self.function.constant(offset)? as u32;
            self.function.info(base).known.max().checked_add(offset)?;
            (offset.is_multiple_of(4) && !self.is_from_ended_loop(address)).then_some((base, offset / 4))
        });
        let ((base, offset), two) = (split.unwrap_or((address, 0)), self.word(2));
        let index = self.compute(spirv::Op::ShiftRightLogical, Type::U32, &[self.id(base), two]);
        if offset == 0 {
            return index;
        }
        let offset = self.word(offset);
        self.compute(spirv::Op::IAdd, Type::U32, &[index, offset])
    }

    /// A pointer to what is at a [place](Self::place), and the memory operands of an access through it.
    fn pointer(&mut self, access: Access, place: Word, contents: Word) -> (Word, Option<[Word; 2]>) {
        let (key, class, bytes) = match access.space {
            Space::Shared => (Global::Shared, StorageClass::Workgroup, self.target.shared_bytes),
            Space::Private(slot) => (Global::Private(slot), StorageClass::Private, self.target.private_bytes),
            _ => {
                let sharing = (access.coherent || self.fenced).then_some(Sharing::Coherent);
                return (
                    self.device_pointer(place, contents, sharing),
                    Some(aligned(access.alignment.into())),
                );
            }
        };
        let array = self.global(key, |this| {
            let array = this.shape(Shape::Array(contents, bytes / 4));
            this.variable(class, array)
        });
        (self.chain(class, contents, array, &[place]), None)
    }

    pub(super) fn page_entry(&mut self, address: Word) -> Word {
        let kind = self.type_of(Type::U64);
        let pointer = self.device_pointer(address, kind, Some(Sharing::ReadOnly));
        self.load_from(pointer, kind, Some(aligned(8)))
    }

    pub(super) fn load_at(&mut self, access: Access, kind: Type, place: Word) -> Word {
        let kind = self.type_of(kind);
        let (pointer, memory) = self.pointer(access, place, kind);
        self.load_from(pointer, kind, memory)
    }

    pub(super) fn load_from(&mut self, pointer: Word, kind: Word, memory: Option<[Word; 2]>) -> Word {
        let result = self.new_id();
        self.instruct(spirv::Op::Load, &[kind, result, pointer], memory.as_slice().as_flattened());
        result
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
            data = self.emit(spirv::Op::UConvert, kind, &[data]);
        }
        let place = self.place(access.space, inst.args[1]);
        let (pointer, memory) = self.pointer(access, place, kind);
        self.instruct(spirv::Op::Store, &[pointer, data], memory.as_slice().as_flattened());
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
        let place = self.place(space, inst.args[1]);
        let (pointer, _) =
            self.pointer(Access { space, bytes: 4, alignment: 4, coherent: false }, place, kind);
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
        let (relaxed, scope) = (self.word(0), self.word(scope as u32));
        match operation {
            Atomic::CompareSwap => self.emit(op, kind, &[pointer, scope, relaxed, relaxed, a, b]),
            _ => self.emit(op, kind, &[pointer, scope, relaxed, a]),
        }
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
        let waits = waits.map(|scope| self.word(scope as u32));
        let rest = [self.word(orders as u32), self.word((memory | MemorySemantics::ACQUIRE_RELEASE).bits())];
        let op = if waits.is_some() { spirv::Op::ControlBarrier } else { spirv::Op::MemoryBarrier };
        self.instruct(op, waits.as_slice(), &rest);
    }
}
