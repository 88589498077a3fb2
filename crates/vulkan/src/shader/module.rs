//! A translation as the device has it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use puck_hardware::registers::Registers;
use puck_recompiler::{Inputs, Kind, Translation};
use serde::{Deserialize, Serialize};

use super::LayoutTable;
use super::traits::Traits;
use crate::{Device, Error, Owned, Result};

static MODULES: AtomicU64 = AtomicU64::new(1);

/// What a module is called in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ModuleId {
    /// A hash of the guest's code and state.
    pub family: u128,
    /// A hash of the translation.
    pub variant: u64,
    /// It is the translation's [`Module::pull`].
    pub is_pull: bool,
}

/// Where a module comes from.
#[derive(Clone)]
pub(crate) struct Provenance {
    pub id: ModuleId,
    /// The stage and the address of the shader that it was first made for.
    pub name: String,
    /// The user has replaced it, so nothing made of it may be cached.
    pub is_replaced: bool,
}

/// A translation that the validator has accepted.
pub(crate) struct Module {
    /// Tells it from every other module.
    pub id: u64,
    pub translation: Translation,
    pub inputs: Inputs,
    pub traits: Traits,
    pub checked: puck_validator::Shader,
    pub handle: Owned<vk::ShaderModule>,
    pub stage: vk::ShaderStageFlags,
    /// The layout of its images and samplers.
    pub layout: vk::DescriptorSetLayout,
    /// The vertex module of [`Kind::Workgroups`].
    pub pull: Option<Arc<Module>>,
    pub provenance: Provenance,
}

/// Why there is no module.
#[derive(Clone)]
pub(super) enum Failure {
    Invalid(puck_validator::Refusal),
    Other(Error),
}

impl Failure {
    pub fn explain(self, registers: &Registers) -> Error {
        match self {
            Self::Invalid(refusal) => Error::invalid(&refusal, registers),
            Self::Other(error) => error,
        }
    }
}

impl Module {
    pub(super) fn new(
        device: &Arc<Device>,
        layouts: &LayoutTable,
        translation: &Translation,
        provenance: Provenance,
    ) -> Result<Arc<Self>, Failure> {
        let checked = puck_validator::Shader::validate(&translation.spirv, &device.enabled)
            .map_err(Failure::Invalid)?;
        let (stage, pull) = match &translation.kind {
            Kind::Compute | Kind::Hull { .. } | Kind::Emitter { .. } => (vk::ShaderStageFlags::COMPUTE, None),
            Kind::Vertex => (vk::ShaderStageFlags::VERTEX, None),
            Kind::Mesh { .. } => (vk::ShaderStageFlags::MESH_EXT, None),
            Kind::Pixel => (vk::ShaderStageFlags::FRAGMENT, None),
            Kind::Workgroups(workgroups) => {
                let (id, name) =
                    (ModuleId { is_pull: true, ..provenance.id }, format!("{}-pull", provenance.name));
                let pull =
                    Self::new(device, layouts, &workgroups.pull, Provenance { id, name, ..provenance })?;
                (vk::ShaderStageFlags::COMPUTE, Some(pull))
            }
        };
        let handle = device.shader_module(&translation.spirv).map_err(Failure::Other)?;
        device.name(*handle, format_args!("{}", provenance.name));
        Ok(Arc::new(Self {
            id: MODULES.fetch_add(1, Ordering::Relaxed),
            translation: Translation { spirv: Vec::new(), ..translation.clone() },
            inputs: Inputs::new(&translation.plan),
            traits: Traits::new(translation).map_err(Failure::Other)?,
            checked,
            handle,
            stage,
            layout: layouts.resources(stage, translation).map_err(Failure::Other)?,
            pull,
            provenance,
        }))
    }

    #[inline]
    pub fn is_mesh(&self) -> bool {
        matches!(self.translation.kind, Kind::Mesh { .. })
    }
}
