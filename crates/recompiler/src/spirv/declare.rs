//! Capabilities and the features that they rest on, global variables, and decorations.

use puck_features::Feature;
use rspirv::spirv::{self, Capability, Decoration, ExecutionMode, StorageClass, Word};

use super::types::Shape;
use super::{Global, Result, Writer};
use crate::Cause;

impl Writer<'_> {
    pub(super) fn capability(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
            let extension = match capability {
                Capability::StencilExportEXT => "SPV_EXT_shader_stencil_export",
                Capability::Int64ImageEXT => "SPV_EXT_shader_image_int64",
                Capability::ShaderClockKHR => "SPV_KHR_shader_clock",
                Capability::FragmentBarycentricKHR => "SPV_KHR_fragment_shader_barycentric",
                Capability::MeshShadingEXT => "SPV_EXT_mesh_shader",
                _ => return,
            };
            self.extensions.add_named(spirv::Op::Extension, &[], extension, &[]);
        }
    }

    pub(super) fn execution_mode(&mut self, mode: ExecutionMode, operands: &[u32]) {
        self.modes.add(spirv::Op::ExecutionMode, &[self.main, mode as u32], operands);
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

    #[inline]
    pub(super) fn decorate(&mut self, target: Word, decoration: Decoration, value: Option<u32>) {
        self.decorations.add(spirv::Op::Decorate, &[target, decoration as u32], value.as_slice());
    }

    /// Declares a variable of the entry point's interface.
    pub(super) fn variable(&mut self, class: StorageClass, contents: Word) -> Word {
        let pointer = self.shape(Shape::Pointer(class, contents));
        let variable = self.declare(spirv::Op::Variable, pointer, &[class as u32]);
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
