//! The guest register that asked for what was refused.

use std::fmt;

use puck_hardware::registers::*;
use rspirv::spirv::{BuiltIn, ExecutionMode};

use crate::{Direction, Limit, Refusal, Subject};

impl Refusal {
    /// The refusal's wording, followed by the register that led to it, where one did.
    pub fn explain<'a>(&'a self, registers: &'a Registers) -> impl fmt::Display + 'a {
        Explained { refusal: self, registers }
    }

    fn row(&self) -> Option<&'static Row> {
        match self {
            Self::NotEnabled { subject, .. } | Self::Conflict { first: subject, .. } => subject.row(),
            Self::EarlyTests { .. } => Some(&DbShaderControl::ROW),
            Self::PastLimit { limit, .. } => limit.row(),
            Self::SampleCount { .. } => Some(&PaScAaConfig::ROW),
            _ => None,
        }
    }
}

struct Explained<'a> {
    refusal: &'a Refusal,
    registers: &'a Registers,
}

impl fmt::Display for Explained<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.refusal.fmt(f)?;
        match self.refusal.row() {
            Some(&Row { offset, .. }) => {
                write!(f, " (register {offset} = {:#010x})", self.registers.read(offset))
            }
            None => Ok(()),
        }
    }
}

impl Subject {
    fn row(self) -> Option<&'static Row> {
        use BuiltIn::{ClipDistance, CullDistance, Layer, SampleId, ViewportIndex};
        Some(match self {
            Self::BuiltIn(SampleId | Layer, Direction::Input) => &SpiPsInputEna::ROW,
            Self::BuiltIn(ClipDistance | CullDistance | Layer | ViewportIndex, Direction::Output)
            | Self::Viewports => &PaClVsOutCntl::ROW,
            Self::BuiltIn(BuiltIn::FragStencilRefEXT, _)
            | Self::Mode(ExecutionMode::DepthLess | ExecutionMode::DepthGreater) => &DbShaderControl::ROW,
            Self::DualSourceBlend => &CbBlendControl::ROW,
            Self::LogicOp => &CbColorControl::ROW,
            Self::IndependentBlend => &CbTargetMask::ROW,
            Self::NonSolidFill | Self::ProvokingVertexLast => &PaSuScModeCntl::ROW,
            Self::WideLines => &PaSuLineCntl::ROW,
            Self::DepthClamp => &DbRenderOverride::ROW,
            Self::DepthClip | Self::NegativeOneToOne => &PaClClipCntl::ROW,
            Self::DepthBounds => &DbDepthControl::ROW,
            Self::DepthBiasClamp => &PaSuPolyOffsetClamp::ROW,
            Self::SampleShading => &DbEqaa::ROW,
            _ => return None,
        })
    }
}

impl Limit {
    fn row(self) -> Option<&'static Row> {
        Some(match self {
            Self::GroupWidth => &ComputeNumThreadX::ROW,
            Self::GroupHeight => &ComputeNumThreadY::ROW,
            Self::GroupDepth => &ComputeNumThreadZ::ROW,
            Self::PointSize => &PaSuPointSize::ROW,
            Self::LineWidth => &PaSuLineCntl::ROW,
            Self::VertexOutputs => &SpiVsOutConfig::ROW,
            Self::FragmentInputs => &SpiPsInControl::ROW,
            Self::ClipDistances | Self::CullDistances | Self::Distances => &PaClVsOutCntl::ROW,
            Self::ColorTargets | Self::DualSourceTargets => &CbTargetMask::ROW,
            _ => return None,
        })
    }
}
