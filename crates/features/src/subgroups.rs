//! Shader stages, and what subgroups can do in them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A host shader stage. Its value is its bit in `VkShaderStageFlags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// A vertex shader.
    Vertex = 0x1,
    /// A fragment shader.
    Fragment = 0x10,
    /// A compute shader.
    Compute = 0x20,
    /// A mesh shader.
    Mesh = 0x80,
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
            Self::Mesh => "mesh",
        })
    }
}

/// A family of subgroup operations. Its value is its bit in `VkSubgroupFeatureFlags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubgroupOperation {
    /// Election, barriers and the subgroup built-ins.
    Basic = 0x1,
    /// All, any and all-equal.
    Vote = 0x2,
    /// Reductions and scans.
    Arithmetic = 0x4,
    /// Ballots and broadcasts.
    Ballot = 0x8,
    /// Reading another invocation by its index.
    Shuffle = 0x10,
    /// Reading another invocation by its distance.
    ShuffleRelative = 0x20,
    /// Reductions within clusters.
    Clustered = 0x40,
    /// Exchanges within a quad.
    Quad = 0x80,
}

/// The subgroup properties of a device, with the masks as Vulkan reports them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subgroups {
    /// `subgroupSize`
    pub size: u32,
    /// `minSubgroupSize`
    pub min_size: u32,
    /// `maxSubgroupSize`
    pub max_size: u32,
    /// `subgroupSupportedStages`
    pub stages: u32,
    /// `requiredSubgroupSizeStages`
    pub required_size_stages: u32,
    /// `subgroupSupportedOperations`
    pub operations: u32,
    /// `subgroupQuadOperationsInAllStages`
    pub quad_operations_in_all_stages: bool,
}

impl Subgroups {
    /// Subgroups of one width that do everything in every stage.
    pub const fn everywhere(size: u32) -> Self {
        let stages =
            Stage::Vertex as u32 | Stage::Fragment as u32 | Stage::Compute as u32 | Stage::Mesh as u32;
        Self {
            size,
            min_size: size,
            max_size: size,
            stages,
            required_size_stages: stages,
            operations: 0xff,
            quad_operations_in_all_stages: true,
        }
    }

    pub(crate) fn supports(&self, stage: Stage, operation: SubgroupOperation) -> bool {
        let has_quads =
            matches!(stage, Stage::Fragment | Stage::Compute) || self.quad_operations_in_all_stages;
        self.stages & stage as u32 != 0
            && self.operations & operation as u32 != 0
            && (operation != SubgroupOperation::Quad || has_quads)
    }
}
