//! Compute dispatches, and their GPU time.

use std::time::Duration;

use ash::vk;
use puck_command_processor::{Dispatch, Statistic};
use puck_hardware::registers::{Dirty, Registers};
use puck_recompiler::{Shader, Supplied};

use crate::batches::batches;
use crate::executor::Executor;
use crate::shader::{Program, Sets, Stage};
use crate::{Context, Error, Owned, Result};

/// What is kept from one dispatch to the next.
#[derive(Default)]
pub(crate) struct Compute {
    program: Option<(Program, [u32; 3])>,
    stage: Option<Stage>,
    /// If dispatches are timed, the timestamps before and after each.
    pub timers: Option<Vec<Owned<vk::QueryPool>>>,
}

impl Compute {
    /// Forgets what was derived from the registers.
    pub fn forget(&mut self) {
        self.program = None;
    }

    pub fn dispatch(
        &mut self,
        executor: &mut Executor,
        registers: &mut Registers,
        dispatch: &Dispatch,
    ) -> Result<()> {
        if !registers.take_dirty(Dirty::COMPUTE_SHADER).is_empty() {
            self.forget();
        }
        let (program, threads) = match self.program {
            Some(known) => known,
            None => *self.program.insert(program(executor, registers)?),
        };
        let Dispatch { start, groups, partial, .. } = *dispatch;
        let ends = [0, 1, 2].map(|axis| start[axis].saturating_add(groups[axis]));
        puck_validator::check_dispatch(ends, &executor.context.device.enabled).map_err(Error::unsupported)?;
        if executor.queries.counts_statistics(registers) {
            let last = partial.unwrap_or(threads);
            let along =
                |axis: usize| u64::from(groups[axis] - 1) * u64::from(threads[axis]) + u64::from(last[axis]);
            executor.queries.count(
                registers,
                Statistic::ComputeInvocations,
                (0..3).map(along).fold(1, u64::wrapping_mul),
            );
        }
        let stage = executor.select(registers, program, &mut self.stage)?;
        stage.supply(|wanted| {
            let Supplied::ThreadEnd(axis) = wanted else { return None };
            let [end, full, last] =
                [ends, threads, partial.unwrap_or(threads)].map(|of| u64::from(of[axis as usize]));
            Some(((end - 1) * full + last).min(u32::MAX.into()))
        });
        executor.acquire(registers, &mut [Some(stage)], None)?;
        let Some(timers) = &mut self.timers else { return executor.dispatch(stage, start, groups) };
        let timer = start_timer(&mut executor.context, timers)?;
        let result = executor.dispatch(stage, start, groups);
        write_timestamp(&mut executor.context, timer, 1).and(result)
    }

    /// The GPU time of each timed dispatch since the last call. They must all have run.
    pub fn take_times(&mut self, context: &Context) -> Result<Vec<Duration>> {
        let period = f64::from(context.device.properties.limits.timestamp_period);
        let time = |timer: Owned<vk::QueryPool>| {
            let mut ticks = [0u64; 2];
            // SAFETY: the pool has two queries, of 64 bits each.
            unsafe {
                context.device.raw.get_query_pool_results(
                    *timer,
                    0,
                    &mut ticks,
                    vk::QueryResultFlags::TYPE_64,
                )
            }?;
            Ok(Duration::from_nanos((ticks[1].saturating_sub(ticks[0]) as f64 * period) as u64))
        };
        self.timers.iter_mut().flat_map(|timers| timers.drain(..)).map(time).collect()
    }
}

fn program(executor: &mut Executor, registers: &Registers) -> Result<(Program, [u32; 3])> {
    let shader = Shader::compute(registers).map_err(Error::unsupported)?;
    let threads = match &shader.state.stage {
        puck_recompiler::Stage::Compute(compute) => compute.threads,
        _ => [1; 3],
    };
    Ok((executor.shaders.program(shader), threads))
}

impl Executor {
    /// Records a dispatch of a stage that has been acquired and supplied.
    pub fn dispatch(&mut self, stage: &mut Stage, start: [u32; 3], groups: [u32; 3]) -> Result<()> {
        let limit = stage.module.translation.batches;
        let spill = limit.map_or(0, |limit| u64::from(limit.groups) * u64::from(limit.spill_bytes));
        let spill = if spill == 0 { 0 } else { self.context.scratch(spill)?.address };
        stage.supply(|wanted| match wanted {
            Supplied::GroupCount(axis) => Some(groups[usize::from(axis)].into()),
            Supplied::Spill => Some(spill),
            _ => None,
        });
        if let Some(limit) = limit {
            for [start, groups] in batches(start, groups, limit.groups) {
                self.context.recorder.barrier();
                self.record_dispatch(stage, start, groups)?;
            }
        } else {
            self.record_dispatch(stage, start, groups)?;
        }
        self.commit([&*stage]);
        Ok(())
    }

    fn record_dispatch(&mut self, stage: &mut Stage, start: [u32; 3], groups: [u32; 3]) -> Result<()> {
        let Self { context, shaders, pipelines, .. } = self;
        let pipeline = pipelines.compute(context, &mut shaders.layouts, &stage.module)?;
        if stage.writes_images() {
            context.recorder.barrier();
        }
        let (commands, point) = (context.recorder.outside_pass()?, vk::PipelineBindPoint::COMPUTE);
        Sets { commands, point, layout: pipeline.layout, are_bound: false }.bind(
            context,
            &mut shaders.layouts,
            stage,
            None,
        )?;
        let (device, [x, y, z]) = (&context.device.raw, groups);
        // SAFETY: the command buffer is recording outside a pass, and all that the pipeline uses is bound.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline.raw);
            device.cmd_dispatch_base(commands, start[0], start[1], start[2], x, y, z);
        }
        Ok(())
    }
}

fn start_timer(context: &mut Context, timers: &mut Vec<Owned<vk::QueryPool>>) -> Result<vk::QueryPool> {
    let commands = context.commands()?;
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
    // SAFETY: `info` is valid, the new pool has no other owner, and the command buffer is outside a pass.
    let timer = unsafe {
        let timer = context.device.own(context.device.raw.create_query_pool(&info, None)?);
        context.device.raw.cmd_reset_query_pool(commands, *timer, 0, 2);
        timer
    };
    let handle = *timer;
    timers.push(timer);
    write_timestamp(context, handle, 0).map(|()| handle)
}

/// The timestamp waits for all earlier commands by itself.
fn write_timestamp(context: &mut Context, timer: vk::QueryPool, query: u32) -> Result<()> {
    let commands = context.recorder.outside_pass()?;
    // SAFETY: the command buffer is recording, and the query has been reset.
    unsafe {
        context.device.raw.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, timer, query)
    };
    Ok(())
}
