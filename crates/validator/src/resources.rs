//! What a pipeline must be made to give a module.

use std::fmt;

use puck_features::Stage;
use rspirv::spirv::{Decoration, StorageClass};

use crate::Refusal;
use crate::module::{Module, Variable};
use crate::types::Type;

/// One thing that a module takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A vertex attribute, at this location.
    Attribute(u32),
    /// This many bytes of push constants.
    PushConstants(u64),
    /// The descriptors of one binding.
    #[allow(missing_docs, reason = "the names say it")]
    Binding { set: u32, binding: u32, kind: Descriptor, count: u32 },
}

/// A kind of descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the wording says what each is")]
pub enum Descriptor {
    #[error("a uniform block of {0} bytes")]
    UniformBlock(u64),
    #[error("a storage buffer")]
    StorageBuffer,
    #[error("a sampler")]
    Sampler,
    #[error("a sampled image")]
    SampledImage,
    #[error("a storage image")]
    StorageImage,
    #[error("a combined image and sampler")]
    CombinedImageSampler,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(location) => write!(f, "a vertex attribute at location {location}"),
            Self::PushConstants(bytes) => write!(f, "{bytes} bytes of push constants"),
            Self::Binding { set, binding, kind, count: 1 } => {
                write!(f, "{kind} at set {set}, binding {binding}")
            }
            Self::Binding { set, binding, kind, count } => {
                write!(f, "{count} times {kind} at set {set}, binding {binding}")
            }
        }
    }
}

/// A module's stage, and all that it takes.
pub fn resources(words: &[u32]) -> Result<(Stage, Vec<Resource>), Refusal> {
    Module::read(words).map(|module| (module.stage, of_module(&module).collect()))
}

pub(crate) fn of_module<'a>(module: &'a Module<'_>) -> impl Iterator<Item = Resource> + 'a {
    module.variables.iter().filter_map(|Variable { id, class, pointee }| {
        let number = |decoration| module.number((*id, None), decoration);
        let (element, count) = match pointee.as_ref() {
            Type::Array(element, length) => (element.as_ref(), length.unwrap_or(0)),
            single => (single, 1),
        };
        let kind = match (class, element) {
            (StorageClass::Input, _) if module.stage == Stage::Vertex => {
                return number(Decoration::Location).map(Resource::Attribute);
            }
            (StorageClass::PushConstant, _) => return Some(Resource::PushConstants(pointee.size())),
            // Before SPIR-V 1.3, a storage buffer is a uniform one with this decoration.
            (StorageClass::Uniform, &Type::Struct(id, ..))
                if module.is_decorated((id, None), Decoration::BufferBlock) =>
            {
                Descriptor::StorageBuffer
            }
            (StorageClass::Uniform, _) => Descriptor::UniformBlock(element.size()),
            (StorageClass::StorageBuffer, _) => Descriptor::StorageBuffer,
            (StorageClass::UniformConstant, Type::Sampler) => Descriptor::Sampler,
            (StorageClass::UniformConstant, Type::SampledImage) => Descriptor::SampledImage,
            (StorageClass::UniformConstant, Type::StorageImage) => Descriptor::StorageImage,
            (StorageClass::UniformConstant, _) => Descriptor::CombinedImageSampler,
            _ => return None,
        };
        let [set, binding] =
            [Decoration::DescriptorSet, Decoration::Binding].map(|it| number(it).unwrap_or(0));
        Some(Resource::Binding { set, binding, kind, count })
    })
}
