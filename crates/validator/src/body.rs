//! One pass over the functions, for the needs that no declaration shows.

use puck_features::{Enabled, Feature, Stage};
use rspirv::spirv::{ImageOperands, MemoryAccess, Op, StorageClass, Word};
use rustc_hash::FxHashMap;

use crate::module::{Module, instructions};
use crate::types::Type;
use crate::{Limit, Refusal, Subject};

/// What a shader does besides writing its outputs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Effects {
    pub discards: bool,
    /// It writes to a buffer or an image.
    pub stores: bool,
    /// Some such write is more than a report to the host. Reports are marked `Nontemporal`.
    pub stores_results: bool,
}

/// Checks the instructions of `module`.
pub(crate) fn check(module: &Module<'_>, enabled: &Enabled) -> Result<Effects, Refusal> {
    let pointers = module.variables.iter().map(|variable| (variable.id, variable.class)).collect();
    let mut scan = Scan { module, enabled, pointers, effects: Effects::default() };
    for instruction in instructions(module.body) {
        let (op, words) = instruction?;
        scan.instruction(op.ok_or_else(|| Refusal::malformed("it has an unknown opcode"))?, &words[1..])?;
    }
    let stores = Subject::Store(module.stage);
    match module.stage {
        Stage::Vertex | Stage::Mesh if scan.effects.stores => {
            stores.needs(Feature::VertexPipelineStoresAndAtomics, enabled)?
        }
        Stage::Fragment if scan.effects.stores => stores.needs(Feature::FragmentStoresAndAtomics, enabled)?,
        _ => {}
    }
    Ok(scan.effects)
}

struct Scan<'a> {
    module: &'a Module<'a>,
    enabled: &'a Enabled,
    pointers: FxHashMap<Word, StorageClass>,
    effects: Effects,
}

impl Scan<'_> {
    fn instruction(&mut self, op: Op, operands: &[Word]) -> Result<(), Refusal> {
        let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
        match (op, operands) {
            (Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation, _) => {
                self.effects.discards = true
            }
            (Op::ImageWrite, _) => (self.effects.stores, self.effects.stores_results) = (true, true),
            (Op::Store, &[_, _, access, ..]) if access & MemoryAccess::NONTEMPORAL.bits() != 0 => {
                self.effects.stores = true
            }
            (Op::Store | Op::CopyMemory | Op::AtomicStore, &[pointer, ..]) => self.store(pointer),
            (Op::AtomicLoad, &[result, _, pointer, ..]) => return self.atomic(result, pointer),
            (_, &[result, _, pointer, ..]) if within(Op::AtomicExchange, Op::AtomicXor) => {
                self.store(pointer);
                return self.atomic(result, pointer);
            }
            (_, &[result, _, _, ..]) if within(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) => {
                return self.subgroup(op, result, operands.last());
            }
            (_, [_, _, _, _, rest @ ..]) if within(Op::ImageSampleImplicitLod, Op::ImageDrefGather) => {
                return self.texel_offsets(op, rest);
            }
            (_, &[result, id, ..]) if may_give_pointer(op) => {
                if let Some(&Type::Pointer(class, _)) = self.module.type_by_id(result) {
                    self.pointers.insert(id, class);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn store(&mut self, pointer: Word) {
        use StorageClass::{Function, Output, Private, Workgroup};
        if !matches!(self.pointers.get(&pointer), Some(Function | Output | Private | Workgroup)) {
            (self.effects.stores, self.effects.stores_results) = (true, true);
        }
    }

    fn bits(&self, type_id: Word) -> Option<u32> {
        self.module.type_by_id(type_id)?.bits()
    }

    fn atomic(&self, result: Word, pointer: Word) -> Result<(), Refusal> {
        if self.bits(result) != Some(64) {
            return Ok(());
        }
        let feature = match self.pointers.get(&pointer) {
            Some(StorageClass::Workgroup) => Feature::ShaderSharedInt64Atomics,
            Some(StorageClass::Image) => Feature::ShaderImageInt64Atomics,
            _ => Feature::ShaderBufferInt64Atomics,
        };
        Subject::WideAtomic.needs(feature, self.enabled)
    }

    fn subgroup(&self, op: Op, result: Word, last: Option<&Word>) -> Result<(), Refusal> {
        if self.bits(result) != Some(32) {
            Subject::SubgroupType.needs(Feature::ShaderSubgroupExtendedTypes, self.enabled)?;
        }
        let is_broadcast = matches!(op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast);
        if is_broadcast && last.is_some_and(|&lane| self.module.constant(lane).is_none()) {
            Subject::DynamicBroadcast.needs(Feature::SubgroupBroadcastDynamicId, self.enabled)?;
        }
        Ok(())
    }

    /// `rest` is what follows the coordinate of a sample, fetch or gather.
    fn texel_offsets(&self, op: Op, rest: &[Word]) -> Result<(), Refusal> {
        let limits = match op {
            Op::ImageGather | Op::ImageDrefGather => [Limit::LeastGatherOffset, Limit::GreatestGatherOffset],
            _ => [Limit::LeastOffset, Limit::GreatestOffset],
        };
        let offsets = constant_offset(op, rest).and_then(|id| self.module.constant(id)).unwrap_or_default();
        let check = |offset: &u32| {
            limits.iter().try_for_each(|limit| limit.check(offset.cast_signed(), self.enabled))
        };
        offsets.iter().try_for_each(check)
    }
}

fn may_give_pointer(op: Op) -> bool {
    matches!(
        op,
        Op::Variable
            | Op::FunctionParameter
            | Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::CopyObject
            | Op::ImageTexelPointer
    )
}

/// The id of an image instruction's `ConstOffset` operand.
fn constant_offset(op: Op, rest: &[Word]) -> Option<Word> {
    let has_reference_or_component = matches!(
        op,
        Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleProjDrefExplicitLod
            | Op::ImageGather
            | Op::ImageDrefGather
    );
    let (&mask, values) = rest.get(usize::from(has_reference_or_component)..)?.split_first()?;
    let mask = ImageOperands::from_bits_retain(mask);
    let earlier = [(ImageOperands::BIAS, 1), (ImageOperands::LOD, 1), (ImageOperands::GRAD, 2)];
    let index: usize = earlier.iter().filter(|(flag, _)| mask.contains(*flag)).map(|(_, words)| words).sum();
    values.get(index).copied().filter(|_| mask.contains(ImageOperands::CONST_OFFSET))
}
