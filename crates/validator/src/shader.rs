//! A module that passed, and the checks that take two of them.

use puck_features::{Enabled, Feature, Stage};
use rspirv::spirv::{BuiltIn, ExecutionMode, StorageClass};

use crate::body::{self, Effects};
use crate::interface::Interface;
use crate::module::Module;
use crate::types::Type;
use crate::{Direction, Limit, Refusal, Subject, capabilities, modes};

/// An output, and the mode without which its value is ignored.
const REPLACING: [(BuiltIn, ExecutionMode); 2] = [
    (BuiltIn::FragDepth, ExecutionMode::DepthReplacing),
    (BuiltIn::FragStencilRefEXT, ExecutionMode::StencilRefReplacingEXT),
];

/// What is known of a module that is legal on the enabled features.
#[derive(Clone, Debug)]
pub struct Shader {
    stage: Stage,
    inputs: Interface,
    outputs: Interface,
    modes: Vec<ExecutionMode>,
    effects: Effects,
}

impl Shader {
    /// Holds a module with one entry point against the enabled features and the device's limits.
    pub fn validate(words: &[u32], enabled: &Enabled) -> Result<Self, Refusal> {
        let module = Module::read(words)?;
        // Capabilities come late, so that a refusal names what one was declared for.
        let shader = Self {
            stage: module.stage,
            inputs: Interface::read(&module, Direction::Input, enabled)?,
            outputs: Interface::read(&module, Direction::Output, enabled)?,
            modes: modes::read(&module, enabled)?,
            effects: body::check(&module, enabled)?,
        };
        capabilities::check_all(&module, enabled)?;
        check_resources(&module, enabled)?;
        shader.check_modes()?;
        Ok(shader)
    }

    fn has(&self, mode: ExecutionMode) -> bool {
        self.modes.contains(&mode)
    }

    fn check_modes(&self) -> Result<(), Refusal> {
        use ExecutionMode::{DepthGreater, DepthLess, OriginUpperLeft};
        if self.stage == Stage::Fragment && !self.has(OriginUpperLeft) {
            return Err(Refusal::malformed("a fragment shader lacks OriginUpperLeft"));
        }
        if self.has(DepthLess) && self.has(DepthGreater) {
            return Err(Refusal::Conflict {
                first: Subject::Mode(DepthLess),
                second: Subject::Mode(DepthGreater),
            });
        }
        match REPLACING.into_iter().find(|&(output, mode)| self.outputs.has(output) && !self.has(mode)) {
            Some((output, mode)) => Err(Refusal::Undeclared {
                subject: Subject::BuiltIn(output, Direction::Output),
                missing: Subject::Mode(mode),
            }),
            None => Ok(()),
        }
    }

    /// Something in the shader that turns out differently when the depth and stencil tests run first.
    fn order_dependence(&self) -> Option<Subject> {
        let outputs = [BuiltIn::FragDepth, BuiltIn::FragStencilRefEXT, BuiltIn::SampleMask];
        let output = outputs.into_iter().find(|&output| self.outputs.has(output));
        output
            .map(|output| Subject::BuiltIn(output, Direction::Output))
            .or(self.effects.discards.then_some(Subject::Discard))
            .or(self.effects.stores_results.then_some(Subject::Store(self.stage)))
    }

    fn check_stage(&self, expected: Stage) -> Result<(), Refusal> {
        if self.stage == expected {
            Ok(())
        } else {
            Err(Refusal::MisplacedShader { expected, found: self.stage })
        }
    }
}

/// Checks that two shaders make a pipeline. `tests_before_shader` says that the guest itself runs the depth
/// and stencil tests first, whatever the shader does.
pub fn check_stages(
    vertex: &Shader,
    fragment: Option<&Shader>,
    tests_before_shader: bool,
) -> Result<(), Refusal> {
    vertex.check_stage(if vertex.stage == Stage::Mesh { Stage::Mesh } else { Stage::Vertex })?;
    let Some(fragment) = fragment else { return Ok(()) };
    fragment.check_stage(Stage::Fragment)?;
    fragment.inputs.check_fed_by(&vertex.outputs)?;
    match fragment.order_dependence() {
        Some(subject) if fragment.has(ExecutionMode::EarlyFragmentTests) && !tests_before_shader => {
            Err(Refusal::EarlyTests { subject })
        }
        _ => Ok(()),
    }
}

/// Holds descriptors, uniform blocks and shared memory to the device's limits.
fn check_resources(module: &Module<'_>, enabled: &Enabled) -> Result<(), Refusal> {
    let shared = if module.stage == Stage::Mesh { Limit::MeshSharedMemory } else { Limit::SharedMemory };
    let limits = [Limit::Samplers, Limit::SampledImages, Limit::StorageImages, shared];
    let mut totals = [0u64; 4];
    for variable in &module.variables {
        let (element, count) = match variable.pointee.as_ref() {
            Type::Array(element, Some(length)) => (element.as_ref(), u64::from(*length)),
            Type::Array(element, None) => {
                // A table that the shader indexes freely has entries that nobody filled.
                Subject::DescriptorTable.needs(Feature::DescriptorBindingPartiallyBound, enabled)?;
                (element.as_ref(), 0)
            }
            single => (single, 1),
        };
        let amounts = match (variable.class, element) {
            (StorageClass::Workgroup, _) => [0, 0, 0, variable.pointee.size()],
            (StorageClass::Uniform, _) => {
                Limit::UniformBlock.check(element.size(), enabled).map(|()| [0; 4])?
            }
            (_, Type::Sampler) => [count, 0, 0, 0],
            (_, Type::SampledImage) => [0, count, 0, 0],
            (_, Type::CombinedImageSampler) => [count, count, 0, 0],
            (_, Type::StorageImage) => [0, 0, count, 0],
            _ => [0; 4],
        };
        totals.iter_mut().zip(amounts).for_each(|(total, amount)| *total = total.saturating_add(amount));
    }
    limits.into_iter().zip(totals).try_for_each(|(limit, total)| limit.check(total, enabled))
}
