//! Which form of the exporting stage suits a draw. The one that was prepared is the best for a small draw.

use puck_features::Enabled;
use puck_hardware::registers::{PaClClipCntl, Registers, VgtShaderStagesEn};
use puck_recompiler::{Kind, Shader, Translation};

use super::streamout::{is_rasterised, streams_out};
use crate::assembly::{Source, Vertices};
use crate::executor::Executor;
use crate::shader::{Program, Stage};

/// From this many primitives or patches on, the vertices and the commands that are saved pay for the dealing.
const FEWEST_SHARING: u64 = 64;
const FEWEST_PATCHES: u64 = 16;

/// Without indices only commands are saved, which this many primitives make no use of.
const MOST_UNINDEXED: u64 = 4096;

/// Compute work ends the render pass, which costs about as much as this many workgroups of a mesh shader. Past
/// that it is no slower, and on a GPU that runs graphics on only some of its cores it is many times faster.
const MOST_MESHES: u64 = 16;

/// Without a geometry shader, programs hardly ever store. Their compute work runs ahead of the pass, for the
/// cost of one more command.
const MOST_MESHES_AHEAD: u64 = 2;

/// The most primitives of a vertex shader that only streams out, before compute work is better.
const MOST_STREAMED: u64 = 1 << 14;

/// From this many primitives on, a host with narrow subgroups gains more from full waves than they take to compile.
const FEWEST_LONG: u64 = 1 << 13;

/// What the choice depends on besides the registers and the shader.
pub(crate) struct Demand {
    /// Of each instance.
    pub primitives: u32,
    pub instances: u32,
    pub has_indices: bool,
    pub counts_statistics: bool,
    pub fast_paths: bool,
}

impl Demand {
    #[inline]
    pub(super) fn new(
        executor: &Executor,
        registers: &Registers,
        (vertices, instances): (&Vertices, u32),
    ) -> Self {
        Self {
            primitives: vertices.primitives,
            instances,
            has_indices: !matches!(vertices.source, Source::Counting),
            counts_statistics: executor.queries.counts_statistics(registers),
            fast_paths: executor.context.fast_paths,
        }
    }

    /// Whether the form that shares vertices is better than `translation`, if there is one.
    #[inline]
    pub(super) fn is_for_sharing(&self, registers: &Registers, translation: &Translation) -> bool {
        let all = u64::from(self.primitives) * u64::from(self.instances);
        let is_worth_it = match registers.get::<VgtShaderStagesEn>().hs_en() {
            true => all >= FEWEST_PATCHES,
            false => all >= FEWEST_SHARING && (self.has_indices || all < MOST_UNINDEXED),
        };
        is_worth_it
            && self.fast_paths
            && !matches!(translation.kind, Kind::Vertex)
            && translation.batches.is_none()
    }
}

/// The form that suits the instances of `vertices` better than `stage` does, if there is one.
pub(super) fn variant(
    executor: &Executor,
    registers: &Registers,
    (stage, program): (&Stage, Program),
    (vertices, instances): (&Vertices, u32),
) -> Option<Shader> {
    let (shader, translation) = (executor.shaders.shader(program), stage.translation());
    if executor.late.record.is_some() {
        return shader.with_late_size();
    }
    let demand = Demand::new(executor, registers, (vertices, instances));
    better_form((registers, &executor.context.device.enabled), (shader, translation), &demand)
}

/// The same for a draw whose size the CPU knows.
pub(crate) fn better_form(
    (registers, enabled): (&Registers, &Enabled),
    (shader, translation): (&Shader, &Translation),
    demand: &Demand,
) -> Option<Shader> {
    let groups = |each: u32| u64::from(demand.primitives.div_ceil(each)) * u64::from(demand.instances);
    // The host runs neither a mesh shader nor a vertex shader without drawing.
    let is_hidden = !is_rasterised(registers, 0);
    let is_compute = match translation.kind {
        // Vulkan counts no clipped primitives for a mesh shader.
        Kind::Mesh { primitives, parts } => {
            let is_ahead = demand.fast_paths && !registers.get::<VgtShaderStagesEn>().gs_en();
            let most = if is_ahead { MOST_MESHES_AHEAD } else { MOST_MESHES };
            let is_large = groups(primitives).saturating_mul(parts.into()) > most;
            is_hidden || is_large || demand.counts_statistics
        }
        Kind::Vertex if streams_out(translation) => {
            is_hidden || registers.get::<PaClClipCntl>().dx_rasterization_kill() && groups(1) > MOST_STREAMED
        }
        _ => false,
    };
    let sharing =
        demand.is_for_sharing(registers, translation).then(|| shader.sharing_vertices(registers)).flatten();
    let has_workgroups = is_compute || matches!(translation.kind, Kind::Workgroups(_));
    let is_long = demand.fast_paths && has_workgroups && groups(1) >= FEWEST_LONG;
    sharing
        .or_else(|| is_long.then(|| shader.as_long_compute(enabled)).flatten())
        .or_else(|| is_compute.then(|| shader.as_compute()).flatten())
}
