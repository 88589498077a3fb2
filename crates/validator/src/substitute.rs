//! Whether a module can run where another was meant to.

use rspirv::dr::Operand;
use rspirv::spirv::{ExecutionMode, Op};

use crate::Refusal;
use crate::module::Module;
use crate::resources::of_module;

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
    let given: Vec<_> = of_module(&original).collect();
    match of_module(&substitute).find(|resource| !given.contains(resource)) {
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
