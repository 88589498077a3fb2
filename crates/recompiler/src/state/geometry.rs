//! The state of the stages that make vertices and primitives.

use puck_features::{Enabled, Stage as HostStage};
use puck_hardware::registers::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::group::THREAD_LIMIT;
use super::{Group, Shader, Source, Stage, State, stage_state};
use crate::translate::WIDE_SUBGROUP;
use crate::{Cause, Refusal, Varying};

/// The most vertices of a workgroup whose primitives share them.
const MOST_SHARED: u32 = 128;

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
        let shown = !modes.cull_front() && modes.polymode_front_ptype() == 0
            || !modes.cull_back() && modes.polymode_back_ptype() == 0;
        self == Self::Point || self == Self::Triangle && modes.poly_mode() != 0 && shown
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
    /// What the module does in the rasteriser's stead.
    pub assist: Assist,
}

/// What the host's fixed functions cannot do as the guest's do, and a module therefore must.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assist {
    /// Apply [`Supplied::PositionScale`](crate::Supplied::PositionScale) and its offset.
    pub remaps_position: bool,
    /// Clip at the near plane, and at the far one.
    pub clips_depth: [bool; 2],
    /// Make filled triangles of every point, line and polygon, and cull and bias them. The pixel shader must be
    /// [`Shader::expanded`].
    pub expands: bool,
}

/// What a vertex or primitive shader is given, and which of its exports count.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Geometry {
    pub(crate) group: Group,
    pub(crate) front: Front,
    /// The most vertices that a workgroup exports, and the most primitives.
    pub(crate) exports: [u32; 2],
    /// The threads that are started, whatever the inputs and the exports need.
    least_threads: u32,
    /// It is for long draws, and so is not [narrowed](Self::narrowed) below a wave.
    fills_waves: bool,
    pub(crate) per_primitive: PerPrimitive,
    /// It is a vertex shader, if that is proven to be exact.
    plain: bool,
    /// Its workgroups are those of a mesh shader, if the host has one that they fit in.
    pub(crate) mesh: bool,
    pub(crate) outputs: Outputs,
}

/// What the thread of a primitive exports besides its corners.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct PerPrimitive {
    /// A bit for each such parameter.
    pub parameters: u32,
    /// A second dword, with the layer and the viewport.
    pub has_payload: bool,
    /// The flags that say which of a triangle's edges are outlined.
    pub has_edges: bool,
}

impl PerPrimitive {
    fn new(registers: &Registers, has_edges: bool) -> Self {
        let inputs = registers.get::<SpiPsInControl>();
        let own = (inputs.num_interp()..32).take(inputs.num_prim_interp() as usize);
        let bit = |input: u32| 1 << (registers.at::<SpiPsInputCntl>(input as usize).offset() % 32);
        Self {
            parameters: own.map(bit).fold(0, |all, one| all | one),
            has_payload: registers.get::<VgtDrawPayloadCntl>().en_prim_payload(),
            has_edges,
        }
    }

    pub fn is_used(self) -> bool {
        self != Self::default()
    }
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
        // An expanded line or triangle would run the program dozens of times.
        let is_expanded = self.outputs.assist.expands && self.outputs.primitive != Primitive::Point;
        self.plain
            && self.group.invocations.is_none()
            && !is_expanded
            && self.group.may_shrink()
            && !self.per_primitive.is_used()
    }

    /// The threads of a workgroup, in whole waves.
    pub(crate) fn threads(&self) -> u32 {
        let exporting = self.exports[0].max(self.exports[1]);
        self.group.threads().max(exporting).max(self.least_threads).next_multiple_of(self.group.wave_size)
    }

    /// How many threads of a workgroup export a position or a parameter.
    pub(crate) fn records(&self) -> u32 {
        self.exports[0].max(if self.per_primitive.is_used() { self.exports[1] } else { 0 })
    }

    /// The same stage with so few primitives in a workgroup that, if one allows it, their threads are
    /// fewer than `lanes`. A program that moves vertices through its LDS, as one that culls does, may put them in
    /// any lane, so it would gain nothing.
    pub(crate) fn narrowed(&self, lanes: u32) -> Self {
        if self.moves_vertices() && lanes > 1 {
            return self.clone();
        }
        let narrow = (lanes - 1) / (self.group.threads() / self.group.primitives);
        let wave = if self.fills_waves { self.group.wave_size / self.threads_of_primitive() } else { 0 };
        self.with_primitives(narrow.max(wave))
    }

    fn moves_vertices(&self) -> bool {
        self.group.lds_bytes != 0 && self.group.invocations.is_none()
    }

    /// The threads that the inputs or the exported vertices of one primitive take.
    fn threads_of_primitive(&self) -> u32 {
        self.group.threads().max(self.exports[0]) / self.group.primitives
    }

    /// The same stage as a mesh shader, if nothing but its size can stand in the way. A mesh shader has no
    /// vertex that knows its primitive, and its pixel shader would have to know which inputs are whose.
    pub(crate) fn as_mesh(&self) -> Option<Self> {
        let control = PaClVsOutCntl(self.outputs.control);
        let is_aimed = control.use_vtx_render_target_indx() || control.use_vtx_viewport_indx();
        // Behind another stage the render pass has ended anyway, and only the GPU knows how large the draw is.
        let is_first = matches!(self.group.source, Source::Listed | Source::Launched);
        let needs_more =
            is_aimed || !is_first || self.per_primitive.is_used() || self.outputs.needs_primitives();
        let primitives = puck_features::mesh::INVOCATIONS / self.threads_of_primitive();
        (self.mesh && !needs_more).then(|| self.with_primitives(primitives))
    }

    /// The same stage as compute work.
    pub(crate) fn without_mesh(&self) -> Self {
        let outputs = Outputs { is_streamed: false, ..self.outputs.clone() };
        Self { plain: false, mesh: false, outputs, ..self.clone() }
    }

    /// The same stage with at most `primitives` in a workgroup, where Puck is free to choose.
    fn with_primitives(&self, primitives: u32) -> Self {
        if !self.group.may_shrink() {
            return self.clone();
        }
        let (most, primitives) = (self.group.primitives, primitives.clamp(1, self.group.primitives));
        let exports = self.exports.map(|all| all / most * primitives);
        Self { group: Group { primitives, ..self.group }, exports, ..self.clone() }
    }

    fn ngg(registers: &Registers, linkage: &Linkage<'_>) -> Self {
        let mut group = Group::merged(registers, linkage.primitive, THREAD_LIMIT);
        let exports = match group.invocations {
            Some(invocations) => {
                let vertices = invocations * registers.get::<VgtGsMaxVertOut>().max_vert_out();
                let each = vertices.max(registers.get::<GeNggSubgrpCntl>().prim_amp_factor());
                let each = each.clamp(1, THREAD_LIMIT);
                group.primitives = group.primitives.min(THREAD_LIMIT / each);
                [group.primitives * each; 2]
            }
            None => [group.threads(), group.primitives],
        };
        Self {
            group,
            front: Front::Ngg { passthrough: registers.get::<VgtShaderStagesEn>().primgen_passthru_en() },
            exports,
            least_threads: 0,
            fills_waves: false,
            plain: true,
            mesh: true,
            per_primitive: PerPrimitive::new(registers, group.edge_flags && linkage.assist.expands),
            outputs: Outputs::new(registers, linkage),
        }
    }

    /// A fast launch starts workgroups of exactly the size that the registers give.
    fn launched(mut self, registers: &Registers) -> Result<Self, Cause> {
        let (inputs, amplified) = (registers.get::<VgtGsOnchipCntl>(), registers.get::<GeNggSubgrpCntl>());
        let group =
            Group { source: Source::Launched, primitives: inputs.gs_prims_per_subgrp(), ..self.group };
        let is_list = inputs.es_verts_per_subgrp() == group.primitives * group.input.vertices();
        if registers.get::<VgtShaderStagesEn>().gs_fast_launch() != 1 || self.group.source != Source::Listed {
            return Err(Cause::Unsupported("a fast launch of patches, or in another mode than 1"));
        } else if !is_list || group.primitives == 0 {
            return Err(Cause::Unsupported("a fast launch of primitives that share vertices"));
        }
        (self.group, self.exports) = (group, [group.threads(), group.primitives]);
        self.least_threads = amplified.thds_per_subgrp();
        if group.invocations.is_some() {
            let vertices = registers.get::<GeMaxOutputPerSubgroup>().max_verts_per_subgroup();
            self.exports = [vertices, group.primitives * amplified.prim_amp_factor()].map(|most| most.max(1));
            let threads = group.primitives * registers.get::<VgtGsMaxVertOut>().max_vert_out();
            self.least_threads = self.least_threads.max(threads);
        }
        Cause::limit("threads in a fast launch", self.threads() as usize, THREAD_LIMIT).map(|()| self)
    }

    /// The same stage with vertices shared between primitives, if the hardware may share them and the order of
    /// the workgroups is of no account.
    fn sharing(&self, registers: &Registers) -> Option<Self> {
        let (inputs, each) = (registers.get::<VgtGsOnchipCntl>(), self.group.input.vertices());
        let vertices = inputs.es_verts_per_subgrp().min(MOST_SHARED);
        // These fit in one workgroup even if they are two strips.
        let primitives = inputs.gs_prims_per_subgrp().min(vertices.saturating_sub(2 * (each - 1)));
        let is_off = registers.get::<VgtReuseOff>().reuse_off()
            || registers.get::<VgtPrimitiveidEn>().ngg_disable_provok_reuse();
        let is_plain = self.group.may_shrink() && self.group.invocations.is_none();
        let group = Group { shared_vertices: Some(vertices), primitives, ..self.group };
        // Stipples are measured from the start of a draw, which a gathered one is not at.
        let is_off = is_off || group.is_gathered() && self.outputs.varyings.contains(&Varying::Stipple);
        (matches!(self.front, Front::Ngg { .. }) && is_plain && !is_off && primitives > self.group.primitives)
            .then(|| Self { group, exports: [vertices, primitives], ..self.without_mesh() })
    }

    /// Behind a geometry shader, this stage copies the vertices of the primitives that were emitted.
    fn legacy(registers: &Registers, linkage: &Linkage<'_>) -> Self {
        let (stages, outputs) = (registers.get::<VgtShaderStagesEn>(), Outputs::new(registers, linkage));
        let source = match (stages.gs_en(), stages.hs_en()) {
            (true, _) => Source::Emitted,
            (_, true) => Source::Tessellated,
            _ => Source::Listed,
        };
        let group = Group::wave(outputs.primitive, source, super::wave_size(stages.vs_w32_en()));
        let inputs = registers.get::<SpiShaderPgmRsrc2Vs>();
        let streams = inputs.so_en()
            && (0..4).any(|stream| registers.stream_buffers(stream).is_some_and(|mask| mask != 0));
        Self {
            group,
            front: Front::Legacy(Legacy { inputs: inputs.0, streams }),
            exports: [group.threads(), group.primitives],
            least_threads: 0,
            fills_waves: false,
            plain: !streams || source == Source::Listed,
            mesh: true,
            per_primitive: PerPrimitive {
                has_edges: linkage.assist.expands && outputs.primitive == Primitive::Triangle,
                ..PerPrimitive::default()
            },
            outputs: Outputs { is_streamed: streams, ..outputs },
        }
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
    /// Of PA_CL_CLIP_CNTL, the fields that say which planes clip, and where they are.
    pub clip_control: u32,
    pub clipping: bool,
    pub assist: Assist,
    /// The module streams out each vertex of each primitive, so none may be shared.
    pub is_streamed: bool,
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
        let mut geometry = Geometry::ngg(registers, linkage);
        if stages.gs_fast_launch() != 0 {
            geometry = geometry.launched(registers).map_err(|cause| cause.at(address))?;
        }
        let stage = Stage::Geometry(geometry);
        let state =
            stage_state!(registers, SpiShaderPgmRsrc1Gs, SpiShaderPgmRsrc2Gs, stages.gs_w32_en(), stage);
        Ok(Self { address, state })
    }

    /// The same primitive shader for a list that has been dealt so that its primitives share vertices, if they
    /// may. See [`Workgroups::shared_vertices`](crate::Workgroups::shared_vertices).
    pub fn sharing_vertices(&self, registers: &Registers) -> Option<Self> {
        self.with_geometry(|geometry| geometry.sharing(registers))
    }

    /// The same primitive or vertex shader, always as [compute work](crate::Kind::Workgroups).
    pub fn as_compute(&self) -> Option<Self> {
        self.with_geometry(|geometry| Some(geometry.without_mesh()))
    }

    /// The same for a long draw, on a host where that differs. With narrow subgroups a workgroup takes only a few
    /// primitives, which is quick to compile. This one fills a wave, which is quick to run.
    pub fn as_long_compute(&self, enabled: &Enabled) -> Option<Self> {
        let is_narrow = enabled.subgroups(HostStage::Compute).is_some_and(|width| width < WIDE_SUBGROUP);
        self.with_geometry(|geometry| {
            let gains = is_narrow && geometry.group.may_shrink() && !geometry.moves_vertices();
            gains.then(|| Geometry { fills_waves: true, ..geometry.without_mesh() })
        })
    }

    /// The same for a draw whose size only the GPU knows. See [`Supplied::Extent`](crate::Supplied::Extent).
    pub fn with_late_size(&self) -> Option<Self> {
        self.with_geometry(|it| Some(Geometry { group: Group { is_late: true, ..it.group }, ..it.clone() }))
    }

    fn with_geometry(&self, change: impl FnOnce(&Geometry) -> Option<Geometry>) -> Option<Self> {
        let Stage::Geometry(geometry) = &self.state.stage else { return None };
        let stage = Stage::Geometry(change(geometry)?);
        Some(Self { address: self.address, state: State { stage, ..self.state } })
    }
}

impl Outputs {
    /// The host's vertices for each primitive.
    pub fn host_vertices(&self) -> u32 {
        match (self.primitive, self.assist.expands) {
            (Primitive::Triangle, true) => 18,
            (Primitive::Rectangle, _) | (_, true) => 6,
            (primitive, false) => primitive.vertices(),
        }
    }

    /// Whether a host vertex must know its place in its primitive.
    pub fn needs_primitives(&self) -> bool {
        self.is_streamed
            || self.host_vertices() != self.primitive.vertices()
            || self.varyings.iter().any(|varying| !matches!(varying, Varying::Parameter(_)))
    }

    fn new(registers: &Registers, linkage: &Linkage<'_>) -> Self {
        let clip = registers.get::<PaClClipCntl>();
        let viewport = registers.get::<PaClVteCntl>();
        let planes = PaClClipCntl(0x3f)
            .with_ucp_cull_only_ena(true)
            .with_dx_clip_space_def(linkage.assist.clips_depth[0]);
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
            clip_control: clip.0 & planes.0,
            clipping: !clip.clip_disable(),
            assist: linkage.assist,
            is_streamed: false,
        }
    }
}
