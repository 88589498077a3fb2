//! Capabilities and the features that they rest on, global variables, and decorations.

use puck_features::Feature;
use rspirv::dr::{self, InsertPoint, Operand};
use rspirv::spirv::{self, Capability, Decoration, StorageClass, Word};

use super::types::Shape;
use super::{Global, Result, Writer};
use crate::Cause;

impl Writer<'_> {
    pub(super) fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            self.builder.capability(capability);
            match capability {
                Capability::StencilExportEXT => self.builder.extension("SPV_EXT_shader_stencil_export"),
                Capability::Int64ImageEXT => self.builder.extension("SPV_EXT_shader_image_int64"),
                Capability::ShaderClockKHR => self.builder.extension("SPV_KHR_shader_clock"),
                Capability::FragmentBarycentricKHR => {
                    self.builder.extension("SPV_KHR_fragment_shader_barycentric")
                }
                _ => {}
            }
        }
    }

    pub(super) fn need(&self, what: &'static str, feature: Feature) -> Result<()> {
        if self.target.enabled.has(feature) {
            Ok(())
        } else {
            Err(Cause::NeedsFeature { what, feature, register: None })
        }
    }

    /// Declares a capability that `what` uses and that rests on `feature`.
    pub(super) fn require(
        &mut self,
        what: &'static str,
        feature: Feature,
        capability: Capability,
    ) -> Result<()> {
        self.capability(capability);
        self.need(what, feature)
    }

    pub(super) fn decorate(&mut self, target: Word, decoration: Decoration, value: Option<u32>) {
        self.builder.decorate(target, decoration, value.map(Operand::LiteralBit32));
    }

    /// Declares a variable of the entry point's interface.
    pub(super) fn variable(&mut self, class: StorageClass, contents: Word) -> Word {
        let (pointer, variable) = (self.shape(Shape::Pointer(class, contents)), self.builder.id());
        let declaration = dr::Instruction::new(
            spirv::Op::Variable,
            Some(pointer),
            Some(variable),
            vec![Operand::StorageClass(class)],
        );
        self.builder.insert_types_global_values(InsertPoint::End, declaration);
        self.interface.push(variable);
        variable
    }

    /// The variable for `key`, which `declare` makes the first time.
    pub(super) fn global(&mut self, key: Global, declare: impl FnOnce(&mut Self) -> Word) -> Word {
        if let Some(&variable) = self.globals.get(&key) {
            return variable;
        }
        let variable = declare(self);
        self.globals.insert(key, variable);
        variable
    }

    pub(super) fn bind(&mut self, variable: Word, set: u32, binding: u32) {
        self.decorate(variable, Decoration::DescriptorSet, Some(set));
        self.decorate(variable, Decoration::Binding, Some(binding));
    }
}
