//! How the geometry front end deals primitives to workgroups.

use puck_hardware::registers::*;
use serde::{Deserialize, Serialize};

use super::{Primitive, lds_bytes, wave_size};

/// The most threads, vertices or primitives that a workgroup of the front end has.
pub(super) const THREAD_LIMIT: u32 = 256;

/// Where a workgroup's primitives come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Source {
    /// The draw's list.
    Listed,
    /// The same, but every thread is given the first vertex, and finds its work by itself.
    Launched,
    /// The tessellator.
    Tessellated,
    /// A legacy geometry shader.
    Emitted,
}

/// The input of one workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Group {
    pub input: Primitive,
    pub source: Source,
    pub primitives: u32,
    /// Set if each distinct vertex has one of at most this many threads. If not, each primitive has vertices of
    /// its own, which the hardware is free to do too.
    pub shared_vertices: Option<u32>,
    /// The size of the draw is at [`Supplied::Extent`](crate::Supplied::Extent).
    pub is_late: bool,
    /// The program holds a geometry shader, which runs this many times a primitive in each workgroup.
    pub invocations: Option<u32>,
    /// How many workgroups get the same primitives, each for other invocations.
    pub parts: u32,
    /// What a vertex's number in the workgroup is multiplied by in a primitive's inputs.
    pub vertex_stride: u32,
    pub lds_bytes: u32,
    pub wave_size: u32,
    /// Triangles are not filled, and the program says which of their edges are drawn.
    pub edge_flags: bool,
}

impl Group {
    /// A workgroup of the merged export and geometry stage, with at most `limit` threads.
    pub fn merged(registers: &Registers, input: Primitive, limit: u32) -> Self {
        let stages = registers.get::<VgtShaderStagesEn>();
        let limits = registers.get::<VgtGsOnchipCntl>();
        let instancing = registers.get::<VgtGsInstanceCnt>();
        let instances = if stages.gs_en() { instancing.invocations() } else { 1 };
        let apart = instancing.en_max_vert_out_per_gs_instance() && stages.primgen_en();
        let (invocations, parts) = if apart { (1, instances) } else { (instances, 1) };
        let by_vertices = limits.es_verts_per_subgrp().min(limit) / input.vertices();
        Self {
            input,
            source: if stages.hs_en() { Source::Tessellated } else { Source::Listed },
            primitives: by_vertices.min(limits.gs_prims_per_subgrp()).min(limit / invocations).max(1),
            shared_vertices: None,
            is_late: false,
            invocations: stages.gs_en().then_some(invocations),
            parts,
            vertex_stride: registers.get::<VgtEsgsRingItemsize>().itemsize(),
            lds_bytes: lds_bytes(registers.get::<SpiShaderPgmRsrc2Gs>().lds_size()),
            wave_size: wave_size(stages.primgen_en() && stages.gs_w32_en()),
            edge_flags: input == Primitive::Triangle
                && !stages.gs_en()
                && registers.get::<PaClNggCntl>().index_buf_edge_flag_ena()
                && registers.get::<PaSuScModeCntl>().poly_mode() != 0,
        }
    }

    /// One wave of the legacy vertex stage.
    pub fn wave(input: Primitive, source: Source, wave_size: u32) -> Self {
        let primitives = wave_size / input.vertices();
        Self {
            input,
            source,
            primitives,
            shared_vertices: None,
            is_late: false,
            invocations: None,
            parts: 1,
            vertex_stride: 1,
            lds_bytes: 0,
            wave_size,
            edge_flags: false,
        }
    }

    /// Whether Puck is free to give a workgroup fewer primitives.
    pub fn may_shrink(&self) -> bool {
        self.source != Source::Launched && self.shared_vertices.is_none()
    }

    /// Whether the workgroups of many draws share a dispatch.
    pub fn is_gathered(&self) -> bool {
        self.source == Source::Listed && self.shared_vertices.is_some()
    }

    /// The threads that the inputs need.
    pub fn threads(&self) -> u32 {
        match self.shared_vertices {
            Some(vertices) => vertices.max(self.primitives),
            None => self.primitives * self.input.vertices().max(self.invocations.unwrap_or(1)),
        }
    }
}
