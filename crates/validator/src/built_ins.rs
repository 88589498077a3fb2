//! The table of built-in variables. What has no row is refused.

use puck_features::{Enabled, Stage};
use rspirv::spirv::{BuiltIn, Capability};

use crate::capabilities::{self, ANY_STAGE, BEFORE_RASTERISER, FRAGMENT, MESH, VERTEX, WORKGROUPS};
use crate::module::Module;
use crate::types::Type;
use crate::{Direction, Refusal, Subject};

type Spellings = &'static [&'static str];
type Row = (BuiltIn, Direction, &'static [Stage], Spellings, Option<Capability>);

const INT: Spellings = &["int", "uint"];
const INT3: Spellings = &["ivec3", "uvec3"];
const INT4: Spellings = &["ivec4", "uvec4"];
/// One word holds the 16 samples that the guest can have.
const MASK: Spellings = &["int[1]", "uint[1]"];
const FLOATS: Spellings = &["float[N]"];

#[rustfmt::skip]
const BUILT_INS: &[Row] = {
    use Direction::{Input, Output};
    use {BuiltIn as B, Capability as C};
    &[
        (B::VertexIndex, Input, VERTEX, INT, None),
        (B::InstanceIndex, Input, VERTEX, INT, None),
        (B::BaseVertex, Input, VERTEX, INT, Some(C::DrawParameters)),
        (B::BaseInstance, Input, VERTEX, INT, Some(C::DrawParameters)),
        (B::DrawIndex, Input, VERTEX, INT, Some(C::DrawParameters)),
        (B::Position, Output, BEFORE_RASTERISER, &["vec4"], None),
        (B::PointSize, Output, BEFORE_RASTERISER, &["float"], None),
        (B::ClipDistance, Output, BEFORE_RASTERISER, FLOATS, Some(C::ClipDistance)),
        (B::CullDistance, Output, BEFORE_RASTERISER, FLOATS, Some(C::CullDistance)),
        (B::Layer, Output, VERTEX, INT, Some(C::ShaderLayer)),
        (B::ViewportIndex, Output, VERTEX, INT, Some(C::ShaderViewportIndex)),
        (B::PrimitivePointIndicesEXT, Output, MESH, INT, Some(C::MeshShadingEXT)),
        (B::PrimitiveLineIndicesEXT, Output, MESH, &["ivec2", "uvec2"], Some(C::MeshShadingEXT)),
        (B::PrimitiveTriangleIndicesEXT, Output, MESH, INT3, Some(C::MeshShadingEXT)),
        (B::CullPrimitiveEXT, Output, MESH, &["bool"], Some(C::MeshShadingEXT)),

        (B::FragCoord, Input, FRAGMENT, &["vec4"], None),
        (B::FrontFacing, Input, FRAGMENT, &["bool"], None),
        (B::HelperInvocation, Input, FRAGMENT, &["bool"], None),
        (B::PointCoord, Input, FRAGMENT, &["vec2"], None),
        (B::SampleMask, Input, FRAGMENT, MASK, None),
        (B::SampleId, Input, FRAGMENT, INT, Some(C::SampleRateShading)),
        (B::SamplePosition, Input, FRAGMENT, &["vec2"], Some(C::SampleRateShading)),
        (B::Layer, Input, FRAGMENT, INT, Some(C::Geometry)),
        (B::PrimitiveId, Input, FRAGMENT, INT, Some(C::Geometry)),
        (B::ViewportIndex, Input, FRAGMENT, INT, Some(C::MultiViewport)),
        (B::ClipDistance, Input, FRAGMENT, FLOATS, Some(C::ClipDistance)),
        (B::CullDistance, Input, FRAGMENT, FLOATS, Some(C::CullDistance)),
        (B::BaryCoordKHR, Input, FRAGMENT, &["vec3"], Some(C::FragmentBarycentricKHR)),
        (B::BaryCoordNoPerspKHR, Input, FRAGMENT, &["vec3"], Some(C::FragmentBarycentricKHR)),
        (B::FragDepth, Output, FRAGMENT, &["float"], None),
        (B::SampleMask, Output, FRAGMENT, MASK, None),
        (B::FragStencilRefEXT, Output, FRAGMENT, INT, Some(C::StencilExportEXT)),

        (B::NumWorkgroups, Input, WORKGROUPS, INT3, None),
        (B::WorkgroupId, Input, WORKGROUPS, INT3, None),
        (B::LocalInvocationId, Input, WORKGROUPS, INT3, None),
        (B::GlobalInvocationId, Input, WORKGROUPS, INT3, None),
        (B::LocalInvocationIndex, Input, WORKGROUPS, INT, None),
        (B::NumSubgroups, Input, WORKGROUPS, INT, Some(C::GroupNonUniform)),
        (B::SubgroupId, Input, WORKGROUPS, INT, Some(C::GroupNonUniform)),

        (B::SubgroupSize, Input, ANY_STAGE, INT, Some(C::GroupNonUniform)),
        (B::SubgroupLocalInvocationId, Input, ANY_STAGE, INT, Some(C::GroupNonUniform)),
        (B::SubgroupEqMask, Input, ANY_STAGE, INT4, Some(C::GroupNonUniformBallot)),
        (B::SubgroupGeMask, Input, ANY_STAGE, INT4, Some(C::GroupNonUniformBallot)),
        (B::SubgroupGtMask, Input, ANY_STAGE, INT4, Some(C::GroupNonUniformBallot)),
        (B::SubgroupLeMask, Input, ANY_STAGE, INT4, Some(C::GroupNonUniformBallot)),
        (B::SubgroupLtMask, Input, ANY_STAGE, INT4, Some(C::GroupNonUniformBallot)),
    ]
};

/// A built-in that a module declares.
pub(crate) struct Declared<'a> {
    pub built_in: BuiltIn,
    pub direction: Direction,
    pub of_type: &'a Type,
    pub is_member: bool,
}

impl Declared<'_> {
    /// Checks the declaration, and says whether it takes effect. A block may list a member without the
    /// capability for it, which the module then cannot touch.
    pub fn check(&self, module: &Module<'_>, enabled: &Enabled) -> Result<bool, Refusal> {
        let subject = Subject::BuiltIn(self.built_in, self.direction);
        let stage = module.stage;
        let row = BUILT_INS.iter().find(|row| (row.0, row.1) == (self.built_in, self.direction));
        let &(_, _, stages, expected, capability) = row.ok_or(Refusal::NotInTable { subject })?;
        if !stages.contains(&stage) {
            return Err(Refusal::WrongStage { subject, stage });
        }
        if !expected.iter().any(|spelling| is_spelled(self.of_type, spelling)) {
            return Err(Refusal::WrongType { subject, expected, found: self.of_type.to_string() });
        }
        let Some(capability) = capability else { return Ok(true) };
        if capabilities::is_declared(module, capability) {
            capabilities::check(capability, subject, stage, enabled).map(|()| true)
        } else if self.is_member {
            Ok(false)
        } else {
            Err(Refusal::Undeclared { subject, missing: Subject::Capability(capability) })
        }
    }
}

fn is_spelled(of_type: &Type, spelling: &str) -> bool {
    match (of_type, spelling.strip_suffix("[N]")) {
        (Type::Array(element, Some(_)), Some(spelling)) => is_spelled(element, spelling),
        _ => of_type.to_string() == spelling,
    }
}
