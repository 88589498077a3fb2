//! Every refusal, and its wording.

use std::fmt;

use puck_features::{Enabled, Feature, Stage, SubgroupOperation};
use rspirv::spirv::{BuiltIn, Capability, ExecutionMode};

use crate::{Direction, Limit};

/// What a module or a draw uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[allow(missing_docs, reason = "the wording says what each is")]
pub enum Subject {
    #[error("{0:?} {1}")]
    BuiltIn(BuiltIn, Direction),
    #[error("the {0:?} capability")]
    Capability(Capability),
    #[error("the {0:?} execution mode")]
    Mode(ExecutionMode),
    #[error("a store or atomic in a {0} shader")]
    Store(Stage),
    #[error("a 64-bit atomic")]
    WideAtomic,
    #[error("a subgroup operation on a type that is not 32 bits wide")]
    SubgroupType,
    #[error("a broadcast from a lane chosen at run time")]
    DynamicBroadcast,
    #[error("a descriptor array of unknown length")]
    DescriptorTable,
    #[error("discarding pixels")]
    Discard,
    #[error("dual-source blending")]
    DualSourceBlend,
    #[error("a logic operation")]
    LogicOp,
    #[error("blend state that differs between targets")]
    IndependentBlend,
    #[error("drawing polygons as lines or points")]
    NonSolidFill,
    #[error("a line width other than 1")]
    WideLines,
    #[error("depth clamping")]
    DepthClamp,
    #[error("depth clipping that is set apart from clamping")]
    DepthClip,
    #[error("a clip-space depth range of -1 to 1")]
    NegativeOneToOne,
    #[error("the depth bounds test")]
    DepthBounds,
    #[error("a clamp on depth bias")]
    DepthBiasClamp,
    #[error("a provoking last vertex")]
    ProvokingVertexLast,
    #[error("shading each sample")]
    SampleShading,
    #[error("more than one viewport")]
    Viewports,
}

impl Subject {
    /// Refuses this subject unless `feature` was enabled.
    pub(crate) fn needs(self, feature: Feature, enabled: &Enabled) -> Result<(), Refusal> {
        if enabled.has(feature) { Ok(()) } else { Err(Refusal::NotEnabled { subject: self, feature }) }
    }
}

/// Why a draw or dispatch cannot run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[allow(missing_docs, reason = "the wording says what each is")]
pub enum Refusal {
    #[error("{subject} needs {feature}, which is not enabled")]
    NotEnabled { subject: Subject, feature: Feature },
    #[error("{subject} needs {operation:?} subgroup operations, which the device lacks in {stage} shaders")]
    NoSubgroups { subject: Subject, operation: SubgroupOperation, stage: Stage },
    #[error("{subject} is not allowed in a {stage} shader")]
    WrongStage { subject: Subject, stage: Stage },
    #[error("{subject} is not one that Puck accepts")]
    NotInTable { subject: Subject },
    #[error("the SPIR-V extension {name:?} is not one that Puck accepts")]
    UnknownExtension { name: String },
    #[error("{subject} needs {missing}, which the module does not declare")]
    Undeclared { subject: Subject, missing: Subject },
    #[error("{first} cannot be combined with {second}")]
    Conflict { first: Subject, second: Subject },
    #[error("{subject} must be {}, not {found}", expected.join(" or "))]
    WrongType { subject: Subject, expected: &'static [&'static str], found: String },
    #[error("two {stage} {direction}s share location {location}, component {component}")]
    Overlap { stage: Stage, direction: Direction, location: u32, component: u32 },
    #[error(
        "the fragment shader reads {input} at location {location}, which the vertex shader does not write"
    )]
    Unwritten { location: u32, input: String },
    #[error(
        "the fragment shader reads {input} at location {location}, where the vertex shader writes {output}"
    )]
    Mismatch { location: u32, input: String, output: String },
    #[error("early fragment tests would change the result of {subject}")]
    EarlyTests { subject: Subject },
    #[error("{} is {value}, and the device's {} is {bound}", limit.quantity(), limit.name())]
    PastLimit { limit: Limit, value: i64, bound: i64 },
    #[error("the device has no {target} targets with {samples} samples")]
    SampleCount { target: &'static str, samples: u32 },
    #[error("a {found} shader is given where a {expected} shader belongs")]
    MisplacedShader { expected: Stage, found: Stage },
    #[error("the module differs from the translation in {what}")]
    Unlike { what: String },
    #[error("the SPIR-V is malformed: {cause}")]
    Malformed { cause: String },
}

impl Refusal {
    pub(crate) fn malformed(cause: impl fmt::Display) -> Self {
        Self::Malformed { cause: cause.to_string() }
    }
}
