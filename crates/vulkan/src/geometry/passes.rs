//! From a stage that makes primitives to the stage that takes them, on the GPU.
//!
//! Only the GPU knows how many there are. So the CPU records as many passes as the most that there can be would
//! fill, each with indirect commands, and those that turn out empty do nothing. The passes go through one buffer
//! in order.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::Statistic;
use puck_hardware::registers::Registers;

use super::filling::Filling;
use super::input::{BATCH_BYTES, Batch, Intake};
use super::reused::Reused;
use crate::executor::Executor;
use crate::{Context, Helper, Location, Result, Span, helper};

static PLAN_PASSES: Helper = Helper { spirv: spirv!("plan_passes.comp") };

/// The most workgroups of a stage that makes primitives in one batch, as plan_passes.comp has room for.
pub(super) const MOST_MAKERS: u32 = 1024;

/// The most passes that are recorded without knowing which are empty. They take some milliseconds, and so does
/// a wait for the count, which leaves the GPU without work.
const MOST_PASSES: u32 = 256;

/// One dispatch lists at most this many primitives.
const MOST_PRIMITIVES: u64 = 1 << 22;

/// The steps of make_primitives.glsl.
const COUNT: u32 = 0;
const LIST: u32 = 1;
const SHARE: u32 = 2;

/// The bytes of an entry of [`puck_recompiler::Supplied::Groups`].
pub(super) const GROUP_BYTES: u64 = 16;
const MAKER_BYTES: u64 = 16;
const START_BYTES: u64 = 8;

/// The records of the passes, and a counter that stands in for those which are off.
const PLANNED_BYTES: u64 = MOST_PASSES as u64 * Pass::BYTES + SPARE_BYTES;
const SPARE_BYTES: u64 = 16;

/// As many primitives as the next stage takes at once.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    /// What plan_passes.comp wrote for it.
    record: Span,
    /// See [`puck_recompiler::Supplied::Corners`]. For a vertex shader these are its indices, which start their
    /// buffer, since lavapipe 22.3 ignores their offset in an indirect draw.
    pub corners: Span,
    /// See [`puck_recompiler::Supplied::Vertices`].
    pub vertices: Span,
    /// See [`puck_recompiler::Supplied::Groups`].
    pub table: Span,
    /// The most workgroups that it has, and the primitives of each.
    pub groups: u32,
    pub per_group: u32,
    /// Whether it has exactly so many.
    is_known: bool,
}

impl Pass {
    const BYTES: u64 = 80;
    const ALL_GROUPS: u64 = 12;

    /// The next stage's indirect dispatch, if it needs one.
    pub fn dispatch(&self) -> Option<Span> {
        (!self.is_known).then(|| self.record.at(16))
    }

    /// The dword that counts its primitives, with a 1 behind it.
    pub fn primitives(&self) -> Span {
        self.record.at(56)
    }

    /// The indirect draw, with or without indices, of as many vertices as [`Intake::drawn`] says.
    pub fn draw(&self) -> Span {
        self.record.at(32)
    }
}

/// The stage that takes the primitives.
pub(super) struct Next<'a> {
    pub intake: Intake,
    pub run: &'a mut dyn FnMut(&mut Executor, Batch<'_>) -> Result<()>,
}

/// What the workgroups of one dispatch have made.
pub(super) struct Made<'a> {
    /// A shader that includes make_primitives.glsl, with its own constants.
    pub helper: &'static Helper,
    pub constants: &'a [u8],
    /// Its specialisation constant behind the step.
    pub variant: u32,
    /// What that shader reads.
    pub source: Span,
    /// The workgroups, and the patches or threads of each.
    pub makers: u32,
    pub elements: u32,
    /// The most primitives of one element, the vertices of each, and the bytes of each of those.
    pub most: u32,
    pub each: u32,
    pub vertex_bytes: u32,
    /// The bytes of the off-chip ring that each workgroup has.
    pub offchip: u32,
    /// What each primitive adds to two statistics.
    pub counted: [(Statistic, u32); 2],
}

/// The push constants of make_primitives.glsl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Making {
    source: u64,
    makers: u64,
    pass: u64,
    vertices: u64,
    corners: u64,
    groups: u64,
    maker_count: u32,
    elements: u32,
    padding: u32,
    per_group: u32,
    each: u32,
    group_vertices: u32,
    offchip: u32,
    unused: u32,
}

/// The push constants of plan_passes.comp.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Plan {
    makers: u64,
    passes: u64,
    counters: [u64; 2],
    amounts: [u32; 2],
    maker_count: u32,
    elements: u32,
    padding: u32,
    first_pass: u32,
    pass_count: u32,
    per_group: u32,
    per_pass: u32,
    parts: u32,
    drawn: u32,
    shares: u32,
}

impl Plan {
    fn run(&self, context: &mut Context) -> Result<()> {
        context.run(&PLAN_PASSES, &[], bytes_of(self), [1; 3])
    }
}

/// The buffers of the passes behind one stage.
#[derive(Default)]
pub(super) struct Passes {
    plans: Reused,
    primitives: Reused,
    count: Reused,
}

impl Passes {
    /// Hands `next` all that was made, in order.
    pub fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        made: &Made<'_>,
        next: &mut Next<'_>,
    ) -> Result<()> {
        let Intake { parts, shared_vertices, drawn, has_groups, is_direct, .. } = next.intake;
        let filling @ Filling { places: per_group, padding, .. } = Filling::new(next.intake, made.each);
        let mut groups = made.makers * (made.elements * (made.most + padding)).div_ceil(per_group);
        let mut pass = self.reserve(&mut executor.context, made, (next.intake, filling), groups)?;
        let (records, per_pass) = (pass.record, pass.groups);
        let makers = records.at(PLANNED_BYTES);
        let making = Making {
            source: made.source.address,
            makers: makers.address,
            pass: 0,
            vertices: pass.vertices.address,
            corners: pass.corners.address,
            groups: if has_groups { pass.table.address } else { 0 },
            maker_count: made.makers,
            elements: made.elements,
            padding,
            per_group,
            each: made.each,
            group_vertices: filling.vertices,
            offchip: made.offchip,
            unused: 0,
        };
        let push = |making: Making| helper::constants(bytes_of(&making), made.constants);
        executor.context.run(made.helper, &[COUNT, made.variant], &push(making), [made.makers, 1, 1])?;
        let (Executor { context, queries, .. }, spare) = (&mut *executor, makers.address - SPARE_BYTES);
        let [first, second] =
            made.counted.map(|(which, _)| queries.device_statistic(context, registers, which));
        let plan = Plan {
            makers: makers.address,
            passes: records.address,
            counters: [first?, second?].map(|counter| counter.unwrap_or(spare)),
            amounts: made.counted.map(|(_, amount)| amount),
            maker_count: made.makers,
            elements: made.elements,
            padding,
            first_pass: 0,
            pass_count: groups.div_ceil(per_pass).clamp(1, MOST_PASSES),
            per_group,
            per_pass,
            parts,
            drawn,
            shares: shared_vertices.is_some().into(),
        };
        plan.run(context)?;
        if is_direct || groups.div_ceil(per_pass) > MOST_PASSES {
            pass.is_known = true;
            groups = groups.min(self.read(context, records.at(Pass::ALL_GROUPS))?);
        }
        for index in 0..groups.div_ceil(per_pass) {
            if index != 0 && index % MOST_PASSES == 0 {
                Plan { first_pass: index, ..plan }.run(&mut executor.context)?;
            }
            pass.record = records.at(u64::from(index % MOST_PASSES) * Pass::BYTES);
            pass.groups = per_pass.min(groups - index * per_pass);
            let step = if shared_vertices.is_some() { SHARE } else { LIST };
            let push = push(Making { pass: pass.record.address, ..making });
            executor.context.run_indirect(made.helper, &[step, made.variant], &push, pass.record)?;
            (next.run)(executor, Batch::Made(pass))?;
        }
        Ok(())
    }

    /// The first and largest pass of at most `groups` workgroups.
    fn reserve(
        &mut self,
        context: &mut Context,
        made: &Made<'_>,
        (intake, filling): (Intake, Filling),
        groups: u32,
    ) -> Result<Pass> {
        let (Intake { shared_vertices, has_groups, .. }, primitives) = (intake, filling.places);
        let corners = shared_vertices.map_or(0, |_| if has_groups { 1 } else { made.each });
        // The bytes that a workgroup has of corners, of vertices and of the table.
        let entry = if has_groups { GROUP_BYTES as u32 } else { 0 };
        let parts = [primitives * corners * 4, filling.vertices * made.vertex_bytes, entry];
        let room = (BATCH_BYTES - 2 * GROUP_BYTES) / u64::from(parts.iter().sum::<u32>());
        let groups =
            room.min(MOST_PRIMITIVES / u64::from(primitives)).min(groups.min(intake.most).into()).max(1);
        let sizes = parts.map(|bytes| (groups * u64::from(bytes)).next_multiple_of(GROUP_BYTES));
        let plans =
            PLANNED_BYTES + u64::from(made.makers) * (MAKER_BYTES + START_BYTES * u64::from(made.elements));
        let record = self.plans.reserve(context, plans, Location::Device)?.span();
        let corners = self.primitives.reserve(context, sizes.iter().sum(), Location::Device)?.span();
        let (vertices, table) = (corners.at(sizes[0]), corners.at(sizes[0] + sizes[1]));
        Ok(Pass {
            record,
            corners,
            vertices,
            table,
            groups: groups as u32,
            per_group: primitives,
            is_known: false,
        })
    }

    /// Waits for a dword that the GPU writes.
    fn read(&mut self, context: &mut Context, from: Span) -> Result<u32> {
        let count = self.count.reserve(context, 4, Location::Readback)?;
        context.recorder.copy(from, count.span(), 4)?;
        context.drain().map(|()| bytemuck::pod_read_unaligned(&count.bytes_mut()[..4]))
    }
}
