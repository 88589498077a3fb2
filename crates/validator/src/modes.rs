//! The table of execution modes. What has no row is refused.

use puck_features::{Enabled, Feature, Stage};
use rspirv::dr::Operand;
use rspirv::spirv::{ExecutionMode, Op};

use crate::capabilities::{ANY_STAGE, FRAGMENT, MESH, VERTEX, WORKGROUPS};
use crate::module::Module;
use crate::{Limit, Refusal, Subject};

/// What a mode's operands are.
#[derive(Clone, Copy)]
enum Operands {
    None,
    WorkgroupSize,
    MeshOutputs,
    /// A float's width, which needs the first feature for 16, the second for 32 and the third for 64.
    FloatWidth([Feature; 3]),
}

#[rustfmt::skip]
const MODES: &[(ExecutionMode, &[Stage], Operands)] = {
    use {ExecutionMode as M, Feature as F, Operands::FloatWidth};
    &[
        (M::OriginUpperLeft, FRAGMENT, Operands::None),
        (M::EarlyFragmentTests, FRAGMENT, Operands::None),
        (M::DepthReplacing, FRAGMENT, Operands::None),
        (M::DepthLess, FRAGMENT, Operands::None),
        (M::DepthGreater, FRAGMENT, Operands::None),
        (M::StencilRefReplacingEXT, FRAGMENT, Operands::None),
        (M::Xfb, VERTEX, Operands::None),
        (M::OutputVertices, MESH, Operands::MeshOutputs),
        (M::OutputPrimitivesEXT, MESH, Operands::MeshOutputs),
        (M::OutputPoints, MESH, Operands::None),
        (M::OutputLinesEXT, MESH, Operands::None),
        (M::OutputTrianglesEXT, MESH, Operands::None),
        (M::LocalSize, WORKGROUPS, Operands::WorkgroupSize),
        (M::LocalSizeId, WORKGROUPS, Operands::WorkgroupSize),
        (M::SignedZeroInfNanPreserve, ANY_STAGE, FloatWidth([F::ShaderSignedZeroInfNanPreserveFloat16,
            F::ShaderSignedZeroInfNanPreserveFloat32, F::ShaderSignedZeroInfNanPreserveFloat64])),
        (M::DenormPreserve, ANY_STAGE, FloatWidth([F::ShaderDenormPreserveFloat16,
            F::ShaderDenormPreserveFloat32, F::ShaderDenormPreserveFloat64])),
        (M::DenormFlushToZero, ANY_STAGE, FloatWidth([F::ShaderDenormFlushToZeroFloat16,
            F::ShaderDenormFlushToZeroFloat32, F::ShaderDenormFlushToZeroFloat64])),
        (M::RoundingModeRTE, ANY_STAGE, FloatWidth([F::ShaderRoundingModeRteFloat16,
            F::ShaderRoundingModeRteFloat32, F::ShaderRoundingModeRteFloat64])),
        (M::RoundingModeRTZ, ANY_STAGE, FloatWidth([F::ShaderRoundingModeRtzFloat16,
            F::ShaderRoundingModeRtzFloat32, F::ShaderRoundingModeRtzFloat64])),
    ]
};

/// Checks each execution mode of `module` by itself, and lists them.
pub(crate) fn read(module: &Module<'_>, enabled: &Enabled) -> Result<Vec<ExecutionMode>, Refusal> {
    let declared = module.declared([Op::ExecutionMode, Op::ExecutionModeId]);
    declared
        .map(|operands| match operands {
            [_, Operand::ExecutionMode(mode), operands @ ..] => {
                let values: Vec<_> = operands.iter().map_while(|operand| module.value(operand)).collect();
                check(*mode, &values, module.stage, enabled).map(|()| *mode)
            }
            _ => Err(Refusal::malformed("an execution mode is cut short")),
        })
        .collect()
}

fn check(mode: ExecutionMode, values: &[u32], stage: Stage, enabled: &Enabled) -> Result<(), Refusal> {
    let subject = Subject::Mode(mode);
    let &(_, stages, operands) =
        MODES.iter().find(|row| row.0 == mode).ok_or(Refusal::NotInTable { subject })?;
    if !stages.contains(&stage) {
        return Err(Refusal::WrongStage { subject, stage });
    }
    match (operands, values) {
        (Operands::None, []) => Ok(()),
        (Operands::MeshOutputs, &[count @ 1..=u32::MAX]) => Limit::MeshOutputs.check(count, enabled),
        (Operands::FloatWidth([feature, _, _]), [16])
        | (Operands::FloatWidth([_, feature, _]), [32])
        | (Operands::FloatWidth([_, _, feature]), [64]) => subject.needs(feature, enabled),
        (Operands::WorkgroupSize, &[x, y, z]) if !values.contains(&0) => {
            Limit::check_each(
                [Limit::GroupWidth, Limit::GroupHeight, Limit::GroupDepth],
                [x, y, z],
                enabled,
            )?;
            let limit = if stage == Stage::Mesh { Limit::MeshInvocations } else { Limit::Invocations };
            limit.check(x.saturating_mul(y).saturating_mul(z), enabled)
        }
        _ => Err(Refusal::malformed(format_args!("{subject} has the operands {values:?}"))),
    }
}
