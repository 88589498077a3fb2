//! Keeps an access to a texel inside its image, on a host that does not.

use rspirv::spirv::{self, Capability, SelectionControl, Word};
use smallvec::SmallVec;

use super::{Result, Writer};
use crate::ir::{Inst, Type};
use crate::{ImageAccess, ImageUse};

impl Writer<'_> {
    /// Writes `access` to run only if the texel that `inst` names is in `image`. Otherwise its result is zero.
    pub(super) fn within_bounds(
        &mut self,
        (image, usage): (Word, ImageUse),
        inst: &Inst,
        access: impl FnOnce(&mut Self) -> Result<Word>,
    ) -> Result<Word> {
        let is_inside = self.is_inside(image, usage, inst);
        let ([inside, merge], before) = ([(); 2].map(|()| self.new_id()), self.block);
        self.instruct(spirv::Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()], &[]);
        self.branch(is_inside, inside, merge, inside);
        let result = access(self)?;
        self.jump(merge, merge);
        if inst.kind == Type::Void {
            return Ok(result);
        }
        let zero = self.null(inst.kind);
        Ok(self.compute(spirv::Op::Phi, inst.kind, &[result, inside, zero, before]))
    }

    fn is_inside(&mut self, image: Word, usage: ImageUse, inst: &Inst) -> Word {
        self.capability(Capability::ImageQuery);
        let [coordinates, level] = [1, 2].map(|at| self.function[inst.args[at]].args[0]);
        let (kind, sample) = (self.function[coordinates].kind, self.function[inst.args[3]].args[2]);
        // Each number, and what it must be less than.
        let mut pairs = SmallVec::<[[Word; 2]; 4]>::new();
        if usage.kind.is_multisampled() {
            pairs.push([self.id(sample), self.compute(spirv::Op::ImageQuerySamples, Type::U32, &[image])]);
        }
        let size = if usage.kind.is_multisampled() || matches!(usage.access, ImageAccess::Storage { .. }) {
            self.compute(spirv::Op::ImageQuerySize, kind, &[image])
        } else {
            let (level, first) = (self.id(level), self.word(0));
            let levels = self.compute(spirv::Op::ImageQueryLevels, Type::U32, &[image]);
            pairs.push([level, levels]);
            let exists = self.compute(spirv::Op::ULessThan, Type::Bool, &[level, levels]);
            let level = self.compute(spirv::Op::Select, Type::U32, &[exists, level, first]);
            self.compute(spirv::Op::ImageQuerySizeLod, kind, &[image, level])
        };
        let whole = [self.id(coordinates), size];
        match kind {
            Type::Words(count) => {
                pairs.extend((0..count).map(|at| whole.map(|it| self.extract(Type::U32, it, at.into()))))
            }
            _ => pairs.push(whole),
        }
        pairs.iter().fold(self.constant(Type::Bool, 1), |so_far, pair| {
            let is_less = self.compute(spirv::Op::ULessThan, Type::Bool, pair);
            self.compute(spirv::Op::LogicalAnd, Type::Bool, &[so_far, is_less])
        })
    }
}
