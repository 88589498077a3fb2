//! From a stage that makes primitives to the stage that takes them, on the GPU.
//!
//! Only the GPU knows how many there are. So the CPU records as many passes as the most that there can be would
//! fill, each with indirect commands, and those that turn out empty do nothing. The passes go through one buffer
//! in order.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::Statistic;
use puck_hardware::registers::Registers;

use super::input::{BATCH_BYTES, Batch, Intake};
use super::reused::Reused;
use crate::executor::Executor;
use crate::{Context, Helper, Location, Result, Span};

static PLAN_PASSES: Helper = Helper { spirv: spirv!("plan_passes.comp") };

/// The most workgroups of a stage that makes primitives in one batch. Each adds up all before it.
pub(super) const MOST_MAKERS: u32 = 1024;

/// The most passes that are recorded without knowing which are empty. Past that, one wait for the count costs
/// less.
const MOST_PASSES: u32 = 1024;

/// One dispatch lists at most this many primitives.
const MOST_PRIMITIVES: u64 = 1 << 21;

/// The threads in a workgroup of plan_passes.comp.
const THREADS: u32 = 64;

/// The bytes of an entry of [`puck_recompiler::Supplied::Groups`].
pub(super) const GROUP_BYTES: u64 = 16;
const MAKER_BYTES: u64 = 12;

/// The records of the passes, and a counter that stands in for those which are off.
const PLANNED_BYTES: u64 = MOST_PASSES as u64 * Pass::BYTES + SPARE_BYTES;
const SPARE_BYTES: u64 = 8;

/// As many primitives as the next stage takes at once.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    /// What plan_passes.comp wrote for it.
    record: Span,
    /// See [`puck_recompiler::Supplied::Vertices`].
    pub vertices: Span,
    /// See [`puck_recompiler::Supplied::Groups`].
    pub table: Span,
    /// The most workgroups that it has.
    pub groups: u32,
    /// Whether it has exactly so many.
    is_known: bool,
}

impl Pass {
    const BYTES: u64 = 64;
    const ALL_GROUPS: u64 = 12;

    /// The next stage's indirect dispatch, if it needs one.
    pub fn dispatch(&self) -> Option<Span> {
        (!self.is_known).then(|| self.record.at(16))
    }

    /// The dword that counts its primitives.
    pub fn primitives(&self) -> Span {
        self.record.at(28)
    }

    /// The indirect draw, with or without indices, of [`Intake::drawn`] vertices for each workgroup.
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
    /// What that shader reads.
    pub source: Span,
    /// The workgroups, and the patches or threads of each.
    pub makers: u32,
    pub elements: u32,
    /// The most primitives of one element, and the bytes of the vertices of each.
    pub most: u32,
    pub primitive_bytes: u32,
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
    starts: u64,
    pass: u64,
    vertices: u64,
    groups: u64,
    maker_count: u32,
    elements: u32,
    per_group: u32,
    offchip: u32,
}

impl Making {
    fn with(&self, constants: &[u8]) -> smallvec::SmallVec<[u8; 128]> {
        bytes_of(self).iter().chain(constants).copied().collect()
    }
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
    first_pass: u32,
    pass_count: u32,
    per_group: u32,
    per_pass: u32,
    parts: u32,
    drawn: [u32; 2],
}

impl Plan {
    fn run(&self, context: &mut Context) -> Result<()> {
        let groups = self.maker_count.max(self.pass_count).div_ceil(THREADS);
        context.run(&PLAN_PASSES, &[], bytes_of(self), [groups, 1, 1])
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
        let Intake { primitives: per_group, parts, drawn, has_groups, is_direct, .. } = next.intake;
        let mut groups = made.makers * (made.elements * made.most).div_ceil(per_group);
        let mut pass = self.reserve(&mut executor.context, made, next.intake, groups)?;
        let (records, per_pass) = (pass.record, pass.groups);
        let makers = records.at(PLANNED_BYTES);
        let making = Making {
            source: made.source.address,
            makers: makers.address,
            starts: makers.address + u64::from(made.makers) * MAKER_BYTES,
            pass: 0,
            vertices: pass.vertices.address,
            groups: if has_groups { pass.table.address } else { 0 },
            maker_count: made.makers,
            elements: made.elements,
            per_group,
            offchip: made.offchip,
        };
        executor.context.run(made.helper, &[0], &making.with(made.constants), [made.makers, 1, 1])?;
        let (Executor { context, queries, .. }, spare) = (&mut *executor, makers.address - SPARE_BYTES);
        let [first, second] =
            made.counted.map(|(which, _)| queries.device_statistic(context, registers, which));
        let plan = Plan {
            makers: makers.address,
            passes: records.address,
            counters: [first?, second?].map(|counter| counter.unwrap_or(spare)),
            amounts: made.counted.map(|(_, amount)| amount),
            maker_count: made.makers,
            first_pass: 0,
            pass_count: groups.div_ceil(per_pass).clamp(1, MOST_PASSES),
            per_group,
            per_pass,
            parts,
            drawn: [drawn, 0],
        };
        plan.run(context)?;
        pass.is_known = is_direct || groups.div_ceil(per_pass) > MOST_PASSES;
        if pass.is_known {
            groups = groups.min(self.read(context, records.at(Pass::ALL_GROUPS))?);
        }
        for index in 0..groups.div_ceil(per_pass) {
            if index != 0 && index % MOST_PASSES == 0 {
                Plan { first_pass: index, ..plan }.run(&mut executor.context)?;
            }
            pass.record = records.at(u64::from(index % MOST_PASSES) * Pass::BYTES);
            pass.groups = per_pass.min(groups - index * per_pass);
            let push = Making { pass: pass.record.address, ..making }.with(made.constants);
            executor.context.run_indirect(made.helper, &[1], &push, pass.record)?;
            (next.run)(executor, Batch::Made(pass))?;
        }
        Ok(())
    }

    /// The first and largest pass of at most `groups` workgroups.
    fn reserve(
        &mut self,
        context: &mut Context,
        made: &Made<'_>,
        intake: Intake,
        groups: u32,
    ) -> Result<Pass> {
        let vertex_bytes = u64::from(intake.primitives * made.primitive_bytes);
        let group_bytes = vertex_bytes + if intake.has_groups { GROUP_BYTES } else { 0 };
        let room =
            ((BATCH_BYTES - GROUP_BYTES) / group_bytes).min(MOST_PRIMITIVES / u64::from(intake.primitives));
        let groups = room.min(groups.min(intake.most).into()).max(1);
        let plans = PLANNED_BYTES + u64::from(made.makers) * (MAKER_BYTES + 4 * u64::from(made.elements));
        let record = self.plans.reserve(context, plans, Location::Device)?.span();
        let vertices =
            self.primitives.reserve(context, groups * group_bytes + GROUP_BYTES, Location::Device)?.span();
        let table = vertices.at((groups * vertex_bytes).next_multiple_of(GROUP_BYTES));
        Ok(Pass { record, vertices, table, groups: groups as u32, is_known: false })
    }

    /// Waits for a dword that the GPU writes.
    fn read(&mut self, context: &mut Context, from: Span) -> Result<u32> {
        let count = self.count.reserve(context, 4, Location::Readback)?;
        context.recorder.copy(from, count.span(), 4)?;
        context.drain().map(|()| bytemuck::pod_read_unaligned(&count.bytes_mut()[..4]))
    }
}
