//! Whether a module can run where another was meant to.

use puck_features::Stage;
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, ExecutionMode, Op, StorageClass};

use crate::Refusal;
use crate::module::{Module, Variable};
use crate::types::Type;

/// Checks that `substitute` is started as `original` is, and takes nothing that `original` is not given.
pub fn check_substitute(substitute: &[u32], original: &[u32]) -> Result<(), Refusal> {
    let (substitute, original) = (Module::read(substitute)?, Module::read(original)?);
    let unlike = |what: String| Err(Refusal::Unlike { what });
    if substitute.stage != original.stage {
        return Err(Refusal::MisplacedShader { expected: original.stage, found: substitute.stage });
    }
    if entry_name(&substitute) != entry_name(&original) {
        return unlike("the name of its entry point".to_owned());
    }
    if workgroup(&substitute) != workgroup(&original) {
        return unlike("the size of its workgroups".to_owned());
    }
    let given: Vec<_> = resources(&original).collect();
    match resources(&substitute).find(|resource| !given.contains(resource)) {
        Some(resource) => unlike(format!("that it takes {resource}")),
        None => Ok(()),
    }
}

fn entry_name<'a>(module: &'a Module<'_>) -> Option<&'a Operand> {
    module.declared([Op::EntryPoint; 2]).next()?.get(2)
}

fn workgroup(module: &Module<'_>) -> Option<Vec<Option<u32>>> {
    module.declared([Op::ExecutionMode, Op::ExecutionModeId]).find_map(|operands| match operands {
        [_, Operand::ExecutionMode(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId), size @ ..] => {
            Some(size.iter().map(|side| module.value(side)).collect())
        }
        _ => None,
    })
}

/// In words, each thing that a pipeline must be made to give the module.
fn resources<'a>(module: &'a Module<'_>) -> impl Iterator<Item = String> + 'a {
    module.variables.iter().filter_map(|Variable { id, class, pointee }| {
        let number = |decoration| module.number((*id, None), decoration);
        let place = || {
            let [set, binding] =
                [Decoration::DescriptorSet, Decoration::Binding].map(|it| number(it).unwrap_or(0));
            format!("at set {set}, binding {binding}")
        };
        match class {
            StorageClass::Input if module.stage == Stage::Vertex => number(Decoration::Location)
                .map(|location| format!("a vertex attribute at location {location}")),
            StorageClass::PushConstant => Some(format!("{} bytes of push constants", pointee.size())),
            StorageClass::Uniform => Some(format!("a uniform block of {} bytes {}", pointee.size(), place())),
            StorageClass::StorageBuffer => Some(format!("a storage buffer {}", place())),
            StorageClass::UniformConstant => Some(format!("{} {}", descriptor(pointee), place())),
            _ => None,
        }
    })
}

fn descriptor(of_type: &Type) -> String {
    match of_type {
        Type::Array(element, length) => format!("{} times {}", length.unwrap_or(0), descriptor(element)),
        Type::Sampler => "a sampler".to_owned(),
        Type::SampledImage => "a sampled image".to_owned(),
        Type::StorageImage => "a storage image".to_owned(),
        _ => "a combined image and sampler".to_owned(),
    }
}
