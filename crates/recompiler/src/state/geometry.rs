//! The state of the stages that make vertices and primitives.

use puck_hardware::registers::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::group::THREAD_LIMIT;
use super::{Group, Shader, Stage, stage_state};
use crate::{Cause, Refusal, Varying};

/// A primitive as the front end or the rasteriser sees it, once strips and fans are taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Primitive {
    /// One vertex.
    Point,
    /// Two vertices.
    Line,
    /// Three vertices.
    Triangle,
    /// Three corners of a rectangle; the fourth follows from them.
    Rectangle,
    /// A line between two neighbours.
    LineAdjacency,
    /// A triangle with a neighbour across each edge.
    TriangleAdjacency,
}

impl Primitive {
    /// How many vertices the guest gives for one.
    pub const fn vertices(self) -> u32 {
        match self {
            Self::Point => 1,
            Self::Line => 2,
            Self::Triangle | Self::Rectangle => 3,
            Self::LineAdjacency => 4,
            Self::TriangleAdjacency => 6,
        }
    }

    /// Whether the rasteriser draws `self` as points, by nature or by the polygon mode of a side that shows.
    pub fn becomes_points(self, registers: &Registers) -> bool {
        let modes = registers.get::<PaSuScModeCntl>();
        let shown =
            if modes.cull_front() { modes.polymode_back_ptype() } else { modes.polymode_front_ptype() };
        self == Self::Point || self == Self::Triangle && modes.poly_mode() != 0 && shown == 0
    }

    /// What reaches the rasteriser when the draw supplies `self`.
    pub fn rasterised(self, registers: &Registers) -> Self {
        if registers.get::<VgtShaderStagesEn>().gs_en() {
            return match registers.get::<VgtGsOutPrimType>().outprim_type() {
                0 => Self::Point,
                1 => Self::Line,
                2 => Self::Triangle,
                _ => Self::Rectangle,
            };
        }
        match self {
            Self::LineAdjacency => Self::Line,
            Self::TriangleAdjacency => Self::Triangle,
            _ => self,
        }
    }
}

/// What the host's pipeline around a geometry stage looks like.
#[derive(Clone, Copy, Debug)]
pub struct Linkage<'a> {
    /// What the draw supplies.
    pub primitive: Primitive,
    /// The pixel shader's [`Translation::varyings`](crate::Translation::varyings).
    pub varyings: &'a [Varying],
    /// Apply [`Supplied::PositionScale`](crate::Supplied::PositionScale) and its offset.
    pub remap_position: bool,
}

/// What a vertex or primitive shader is given, and which of its exports count.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Geometry {
    pub(crate) group: Group,
    pub(crate) front: Front,
    /// The most vertices that a workgroup exports, and the most primitives.
    pub(crate) exports: [u32; 2],
    pub(crate) outputs: Outputs,
}

/// The hardware stage that exports vertices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Front {
    Ngg {
        /// The primitive arrives ready to export.
        passthrough: bool,
    },
    Legacy(Legacy),
}

/// The legacy vertex stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Legacy {
    /// SPI_SHADER_PGM_RSRC2_VS, which says what follows the user data.
    pub inputs: u32,
    /// Some stream goes to buffers.
    pub streams: bool,
}

impl Geometry {
    /// Whether a vertex may be all that the program needs to know of.
    pub(crate) fn may_be_plain(&self) -> bool {
        let streams = matches!(self.front, Front::Legacy(Legacy { streams: true, .. }));
        self.group.invocations.is_none() && !self.group.tessellated && !streams
    }

    /// The threads of a workgroup, in whole waves. Each has room for a vertex record.
    pub(crate) fn threads(&self) -> u32 {
        self.group.threads().max(self.exports[0]).next_multiple_of(self.group.wave_size)
    }

    /// The same stage with so few primitives in a workgroup that, if one allows it, their threads are
    /// fewer than `lanes`.
    pub(crate) fn narrowed(&self, lanes: u32) -> Self {
        let most = self.group.primitives;
        let primitives = ((lanes - 1) / (self.group.threads() / most)).clamp(1, most);
        let exports = self.exports.map(|all| all / most * primitives);
        Self { group: Group { primitives, ..self.group }, exports, ..self.clone() }
    }

    fn ngg(registers: &Registers, linkage: &Linkage<'_>) -> Self {
        let mut group = Group::merged(registers, linkage.primitive, THREAD_LIMIT);
        let exports = match group.invocations {
            Some(invocations) => {
                let each =
                    (invocations * registers.get::<VgtGsMaxVertOut>().max_vert_out()).clamp(1, THREAD_LIMIT);
                group.primitives = group.primitives.min(THREAD_LIMIT / each);
                [group.primitives * each; 2]
            }
            None => [group.threads(), group.primitives],
        };
        let front = Front::Ngg { passthrough: registers.get::<VgtShaderStagesEn>().primgen_passthru_en() };
        Self { group, front, exports, outputs: Outputs::new(registers, linkage) }
    }

    /// Behind a geometry shader, this stage copies the vertices of the primitives that were emitted.
    fn legacy(registers: &Registers, linkage: &Linkage<'_>) -> Self {
        let (stages, outputs) = (registers.get::<VgtShaderStagesEn>(), Outputs::new(registers, linkage));
        let wave_size = super::wave_size(stages.vs_w32_en());
        let group = Group::wave(outputs.primitive, stages.hs_en() && !stages.gs_en(), wave_size);
        let inputs = registers.get::<SpiShaderPgmRsrc2Vs>();
        let streams = inputs.so_en()
            && (0..4).any(|stream| registers.stream_buffers(stream).is_some_and(|mask| mask != 0));
        let front = Front::Legacy(Legacy { inputs: inputs.0, streams });
        Self { group, front, exports: [group.threads(), group.primitives], outputs }
    }
}

/// How exports become the host's vertex outputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Outputs {
    pub primitive: Primitive,
    /// Points are drawn, perhaps as the corners of polygons.
    pub points: bool,
    /// What goes to each location.
    pub varyings: SmallVec<[Varying; 32]>,
    /// PA_CL_VS_OUT_CNTL.
    pub control: u32,
    /// PA_CL_VTE_CNTL, but for the viewport's own fields.
    pub position_format: u32,
    /// The user planes that the position is clipped against.
    pub clip_planes: u8,
    pub clipping: bool,
    pub remap_position: bool,
}

impl Shader {
    /// The shader that exports a draw's vertices: a primitive shader or a legacy vertex shader.
    pub fn geometry(registers: &Registers, linkage: &Linkage<'_>) -> Result<Self, Refusal> {
        let stages = registers.get::<VgtShaderStagesEn>();
        if !stages.primgen_en() {
            let stage = Stage::Geometry(Geometry::legacy(registers, linkage));
            let state =
                stage_state!(registers, SpiShaderPgmRsrc1Vs, SpiShaderPgmRsrc2Vs, stages.vs_w32_en(), stage);
            return Ok(Self { address: registers.base::<SpiShaderPgmLoVs, SpiShaderPgmHiVs>(0), state });
        }
        let address = registers.base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0);
        if stages.gs_fast_launch() != 0 {
            return Err(Cause::Unsupported("a fast-launched primitive shader").at(address));
        }
        let stage = Stage::Geometry(Geometry::ngg(registers, linkage));
        let state =
            stage_state!(registers, SpiShaderPgmRsrc1Gs, SpiShaderPgmRsrc2Gs, stages.gs_w32_en(), stage);
        Ok(Self { address, state })
    }
}

impl Outputs {
    /// Whether a host vertex must know its place in its primitive.
    pub fn needs_primitives(&self) -> bool {
        self.primitive == Primitive::Rectangle
            || self.varyings.iter().any(|varying| !matches!(varying, Varying::Parameter(_)))
    }

    fn new(registers: &Registers, linkage: &Linkage<'_>) -> Self {
        let clip = registers.get::<PaClClipCntl>();
        let viewport = registers.get::<PaClVteCntl>();
        let planes = [
            clip.ucp_ena_0(),
            clip.ucp_ena_1(),
            clip.ucp_ena_2(),
            clip.ucp_ena_3(),
            clip.ucp_ena_4(),
            clip.ucp_ena_5(),
        ];
        let format = PaClVteCntl(0)
            .with_vtx_xy_fmt(viewport.vtx_xy_fmt())
            .with_vtx_z_fmt(viewport.vtx_z_fmt())
            .with_vtx_w0_fmt(viewport.vtx_w0_fmt());
        let primitive = linkage.primitive.rasterised(registers);
        Self {
            primitive,
            points: primitive.becomes_points(registers),
            varyings: linkage.varyings.into(),
            control: registers.get::<PaClVsOutCntl>().0,
            position_format: format.0,
            clip_planes: planes.iter().rev().fold(0, |mask, &enabled| mask << 1 | u8::from(enabled)),
            clipping: !clip.clip_disable(),
            remap_position: linkage.remap_position,
        }
    }
}
