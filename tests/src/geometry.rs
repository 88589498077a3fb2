//! Vertices, and the state that turns them into pixels.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use puck_features::Feature;
use puck_hardware::registers::*;

use crate::{Machine, TexelFormat};

/// The width and height of the usual target, in which [`Vertex::at`] counts pixels.
pub const SIZE: u32 = 8;

const FETCH_VERTEX: &str = "
    buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen
    buffer_load_dwordx4 v[14:17], v5, s[8:11], 0 idxen offset:16
    s_waitcnt vmcnt(0)
";

const EXPORT_VERTEX: &str = "
    exp pos0 v10, v11, v12, v13 done
    exp param0 v14, v15, v16, v17
";

/// The values of VGT_PRIMITIVE_TYPE that tests draw.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Topology {
    Points = 1,
    Lines = 2,
    Triangles = 4,
    TriangleFan = 5,
    TriangleStrip = 6,
    Rectangles = 17,
    Quads = 19,
}

/// What [`Machine::vertices`] draws from.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// In clip space.
    pub position: [f32; 4],
    /// Exported as parameter 0.
    pub color: [f32; 4],
}

impl Vertex {
    /// A white vertex at a depth of 0.5, `x` pixels from the left and `y` from the top of the usual target.
    pub fn at(x: f32, y: f32) -> Self {
        let clip = |pixels: f32| pixels * 2.0 / SIZE as f32 - 1.0;
        Self { position: [clip(x), clip(y), 0.5, 1.0], color: [1.0; 4] }
    }

    /// The same with another depth.
    #[must_use]
    pub fn depth(mut self, depth: f32) -> Self {
        self.position[2] = depth * self.position[3];
        self
    }

    /// The same with another colour.
    #[must_use]
    pub fn color(self, color: [f32; 4]) -> Self {
        Self { color, ..self }
    }

    /// The same with `value` in all four channels.
    #[must_use]
    pub fn value(self, value: f32) -> Self {
        self.color([value; 4])
    }
}

/// Two clockwise triangles that cover the pixels in `x` and `y`.
pub fn rectangle(x: Range<u32>, y: Range<u32>) -> [Vertex; 6] {
    let [left, right, top, bottom] = [x.start, x.end, y.start, y.end].map(|edge| edge as f32);
    let corners = [(left, top), (right, top), (left, bottom), (right, top), (right, bottom), (left, bottom)];
    corners.map(|(x, y)| Vertex::at(x, y))
}

impl Machine {
    /// What a driver sets once: triangle lists, Direct3D's clip space, and colour writes on.
    pub(crate) fn set_default_state(&mut self) {
        const FOUR_COMPONENTS: u32 = 4;
        const NORMAL: u32 = 1;
        const COPY: u32 = 0xcc;
        let transform = PaClVteCntl(0).with_vport_x_scale_ena(true).with_vport_x_offset_ena(true);
        let transform = transform.with_vport_y_scale_ena(true).with_vport_y_offset_ena(true);
        let transform = transform.with_vport_z_scale_ena(true).with_vport_z_offset_ena(true);
        let group = VgtGsOnchipCntl(0).with_es_verts_per_subgrp(128).with_gs_prims_per_subgrp(128);
        self.topology(Topology::Triangles)
            .set(transform.with_vtx_w0_fmt(true))
            .set(PaClClipCntl(0).with_dx_clip_space_def(true))
            .set(PaSuScModeCntl(0))
            .set(CbColorControl(0).with_mode(NORMAL).with_rop3(COPY))
            .set(CbBlendControl(0))
            .set(CbShaderMask(0))
            .set(SpiShaderIdxFormat(1))
            .set(SpiShaderPosFormat(0).with_pos0_export_format(FOUR_COMPONENTS))
            .set(VgtEsgsRingItemsize(1))
            .set(GeMaxOutputPerSubgroup(128))
            .set(group.with_gs_inst_prims_in_subgrp(128));
    }

    /// Whether the host could enable `feature`.
    pub fn host_has(&self, feature: Feature) -> bool {
        let device = puck_gpu::devices().unwrap().into_iter().find(|it| it.name == self.gpu.device_name());
        device.unwrap().supported.features.has(feature)
    }

    /// Sets how vertices make primitives.
    pub fn topology(&mut self, topology: Topology) -> &mut Self {
        let output = match topology {
            Topology::Points => 0,
            Topology::Lines => 1,
            Topology::Rectangles => 3,
            _ => 2,
        };
        self.set(VgtPrimitiveType(topology as u32)).set(VgtGsOutPrimType(output));
        self
    }

    /// Maps clip space onto the pixels from the origin to `width` and `height`.
    pub fn viewport(&mut self, width: u32, height: u32) -> &mut Self {
        let [x, y] = [width, height].map(|pixels| pixels as f32 / 2.0);
        self.set(PaClVportXscale(0).with_value(x))
            .set(PaClVportXoffset(0).with_value(x))
            .set(PaClVportYscale(0).with_value(y))
            .set(PaClVportYoffset(0).with_value(y))
            .set(PaClVportZscale(0).with_value(1.0));
        self
    }

    /// Sets a vertex shader that fetches from `vertices`.
    pub fn vertices(&mut self, vertices: &[Vertex]) -> &mut Self {
        self.vertices_through(vertices, "")
    }

    /// The same, with `source` run on each vertex: its position is v10 to v13, and its colour v14 to v17.
    pub fn vertices_through(&mut self, vertices: &[Vertex], source: &str) -> &mut Self {
        let descriptor = self.buffer(vertices).records(size_of::<Vertex>() as u32, TexelFormat::RGBA32_FLOAT);
        self.vertex_shader(&descriptor, &format!("{FETCH_VERTEX}{source}{EXPORT_VERTEX}"))
    }

    /// The same as a legacy vertex shader. The vertex's id is v0, and its primitive's is v2.
    pub fn legacy_vertices_through(&mut self, vertices: &[Vertex], source: &str) -> &mut Self {
        let descriptor = self.buffer(vertices).records(size_of::<Vertex>() as u32, TexelFormat::RGBA32_FLOAT);
        let fetch = FETCH_VERTEX.replace("v5, s[8:11]", "v0, s[0:3]");
        let (address, is_narrow) =
            (self.program(&format!("{fetch}{source}{EXPORT_VERTEX}")), self.wave_size == 32);
        self.set_base::<SpiShaderPgmLoVs, SpiShaderPgmHiVs>(0, address)
            .set(VgtShaderStagesEn(0).with_vs_w32_en(is_narrow))
            .set(SpiShaderPgmRsrc1Vs(0).with_vgprs(7).with_vgpr_comp_cnt(3))
            .set(SpiShaderPgmRsrc2Vs(0).with_user_sgpr(4))
            .user_data(UserData::Vs, &descriptor);
        self
    }

    /// Draws `vertices` in order.
    pub fn draw_vertices(&mut self, vertices: &[Vertex]) -> &mut Self {
        self.vertices(vertices).draw(vertices.len() as u32);
        self
    }

    /// Draws over the whole viewport, at a depth of 0.5.
    pub fn cover(&mut self) -> &mut Self {
        self.draw_vertices(&rectangle(0..SIZE, 0..SIZE))
    }
}
