//! Deals lists of primitives to workgroups so that they share vertices, as the hardware's front end does.

use bytemuck::{Pod, Zeroable, bytes_of};

use crate::{Context, Helper, Result, Span};

static SHARE_VERTICES: Helper = Helper { spirv: spirv!("share_vertices.comp") };

/// The threads in a workgroup of the shaders that deal, which have one for each primitive of a run.
pub(super) const LONGEST_RUN: u32 = 128;

/// What share_vertices.comp is told of one draw.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Head {
    /// It must be readable even if the vertices count up.
    pub indices: u64,
    /// The indirect dispatch that the draw's workgroups join, and the entries of that.
    pub dispatch: u64,
    pub groups: u64,
    /// The primitives and the runs of the draws before it.
    pub earlier: u32,
    pub first_run: u32,
    pub index_bytes: u32,
    pub index_offset: u32,
    pub instance_primitives: u32,
    pub run: u32,
    pub most_vertices: u32,
    pub instances: u32,
    pub padding: [u32; 2],
}

/// Its push constants.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Sharing {
    pub table: u64,
    pub runs: u64,
    pub vertices: u64,
    pub corners: u64,
    pub each: u64,
}

impl Sharing {
    /// Records the work, with a workgroup for each run.
    pub fn run(&self, context: &mut Context, dispatch: Span) -> Result<()> {
        context.run_indirect(&SHARE_VERTICES, &[], bytes_of(self), dispatch)
    }
}

/// The most workgroups that take `primitives` of `each` vertices, if none may have more than `shared_vertices`.
#[inline]
pub(super) fn spread(primitives: u32, each: u32, shared_vertices: Option<u32>) -> u32 {
    shared_vertices.map_or(1, |most| primitives.div_ceil(most / each))
}
