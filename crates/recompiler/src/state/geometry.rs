//! The state of the stages that make vertices and primitives.

use puck_hardware::registers::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Shader, Stage, State, lds_bytes, scratch, user_sgprs};
use crate::{Cause, Refusal};

/// The most threads, vertices or primitives that an NGG workgroup has.
const NGG_LIMIT: u32 = 256;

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
    pub varyings: &'a [u8],
    /// Apply [`Supplied::PositionScale`](crate::Supplied::PositionScale) and its offset.
    pub remap_position: bool,
}

/// What a vertex or primitive shader is given, and which of its exports count.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Geometry {
    pub(crate) input: Primitive,
    /// `None` for a legacy vertex shader.
    pub(crate) ngg: Option<Ngg>,
    pub(crate) outputs: Outputs,
}

/// The shape of an NGG workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ngg {
    /// The primitive arrives ready to export.
    pub passthrough: bool,
    /// The program holds a geometry shader, which runs this many times a primitive.
    pub invocations: Option<u32>,
    /// The input primitives of a workgroup.
    pub primitives: u32,
    pub output_vertices: u32,
    pub output_primitives: u32,
    /// What a vertex's number in the workgroup is multiplied by in a primitive's inputs.
    pub vertex_stride: u32,
    pub lds_bytes: u32,
}

/// How exports become the host's vertex outputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Outputs {
    pub primitive: Primitive,
    /// The parameter at each location.
    pub varyings: SmallVec<[u8; 32]>,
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
    /// The vertex or primitive shader of a draw.
    pub fn geometry(registers: &Registers, linkage: &Linkage<'_>) -> Result<Self, Refusal> {
        let stages = registers.get::<VgtShaderStagesEn>();
        let address = if stages.primgen_en() {
            registers.base::<SpiShaderPgmLoEs, SpiShaderPgmHiEs>(0)
        } else {
            registers.base::<SpiShaderPgmLoVs, SpiShaderPgmHiVs>(0)
        };
        if let Some(stage) = unsupported_stage(registers) {
            return Err(Cause::Unsupported(stage).at(address));
        }
        let ngg = stages.primgen_en().then(|| Ngg::new(registers, linkage.primitive));
        let geometry = Geometry { input: linkage.primitive, ngg, outputs: Outputs::new(registers, linkage) };
        let scratch_size = registers.get::<SpiTmpringSize>().wavesize();
        macro_rules! state {
            ($first:ty, $second:ty, $wave32:expr) => {{
                let (first, second) = (registers.get::<$first>(), registers.get::<$second>());
                State {
                    wave64: !$wave32,
                    user_sgprs: user_sgprs(second.user_sgpr(), second.user_sgpr_msb()),
                    vgpr_blocks: first.vgprs() as u8,
                    float_mode: first.float_mode() as u8,
                    dx10_clamp: first.dx10_clamp(),
                    scratch: scratch(second.scratch_en(), scratch_size),
                    stage: Stage::Geometry(geometry),
                }
            }};
        }
        let state = match ngg {
            Some(_) => state!(SpiShaderPgmRsrc1Gs, SpiShaderPgmRsrc2Gs, stages.gs_w32_en()),
            None => state!(SpiShaderPgmRsrc1Vs, SpiShaderPgmRsrc2Vs, stages.vs_w32_en()),
        };
        Ok(Self { address, state })
    }
}

fn unsupported_stage(registers: &Registers) -> Option<&'static str> {
    let stages = registers.get::<VgtShaderStagesEn>();
    let streams = registers.get::<VgtStrmoutConfig>();
    let streamout = streams.streamout_0_en() && registers.get::<VgtStrmoutBufferConfig>().0 != 0;
    [
        (stages.hs_en(), "tessellation"),
        (stages.gs_en() && !stages.primgen_en(), "a legacy geometry shader"),
        (stages.gs_fast_launch() != 0, "a fast-launched primitive shader"),
        (streamout && !stages.primgen_en(), "legacy streamout"),
    ]
    .into_iter()
    .find_map(|(used, name)| used.then_some(name))
}

impl Ngg {
    fn new(registers: &Registers, input: Primitive) -> Self {
        let stages = registers.get::<VgtShaderStagesEn>();
        let limits = registers.get::<VgtGsOnchipCntl>();
        let instancing = registers.get::<VgtGsInstanceCnt>();
        let invocations = if instancing.enable() { instancing.cnt().max(1) } else { 1 };
        // No vertex is shared between primitives, which the hardware is free to do too.
        let by_vertices = limits.es_verts_per_subgrp().min(NGG_LIMIT) / input.vertices();
        let primitives = by_vertices.min(limits.gs_prims_per_subgrp()).min(NGG_LIMIT / invocations).max(1);
        let (output_vertices, output_primitives) = if stages.gs_en() {
            let each = registers.get::<VgtGsMaxVertOut>().max_vert_out();
            let most = (primitives * invocations * each).clamp(1, NGG_LIMIT);
            (most, most)
        } else {
            (primitives * input.vertices(), primitives)
        };
        Self {
            passthrough: stages.primgen_passthru_en(),
            invocations: stages.gs_en().then_some(invocations),
            primitives,
            output_vertices,
            output_primitives,
            vertex_stride: registers.get::<VgtEsgsRingItemsize>().itemsize(),
            lds_bytes: lds_bytes(registers.get::<SpiShaderPgmRsrc2Gs>().lds_size()),
        }
    }
}

impl Outputs {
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
        Self {
            primitive: linkage.primitive.rasterised(registers),
            varyings: linkage.varyings.into(),
            control: registers.get::<PaClVsOutCntl>().0,
            position_format: format.0,
            clip_planes: planes.iter().rev().fold(0, |mask, &enabled| mask << 1 | u8::from(enabled)),
            clipping: !clip.clip_disable(),
            remap_position: linkage.remap_position,
        }
    }
}
