//! Compute dispatches, and their GPU time.

use std::time::Duration;

use ash::vk;
use puck_command_processor::{Dispatch, Statistic};
use puck_hardware::GuestAddress;
use puck_hardware::registers::{ComputeDimX, ComputeDimY, ComputeDimZ, Dirty, Registers};
use puck_recompiler::{Shader, Supplied};

use crate::batches::batches;
use crate::executor::Executor;
use crate::shader::{Bound, Program, Sets, Stage};
use crate::timer::Timer;
use crate::{Context, Error, Result, Span};

/// What is kept from one dispatch to the next.
#[derive(Default)]
pub(crate) struct Compute {
    program: Option<(Program, [u32; 3])>,
    stage: Option<Stage>,
    /// If dispatches are timed, the timestamps before and after each.
    pub timers: Option<Vec<Timer>>,
}

impl Compute {
    /// Forgets what was derived from the registers.
    pub fn forget(&mut self) {
        self.program = None;
    }

    fn program(&mut self, executor: &mut Executor, registers: &mut Registers) -> Result<(Program, [u32; 3])> {
        if !registers.take_dirty(Dirty::COMPUTE_SHADER).is_empty() {
            self.forget();
        }
        match self.program {
            Some(known) => Ok(known),
            None => Ok(*self.program.insert(program(executor, registers)?)),
        }
    }

    /// Dispatches as many workgroups as guest memory says. Returns false if the CPU must know that number.
    pub fn dispatch_indirect(
        &mut self,
        executor: &mut Executor,
        registers: &mut Registers,
        address: GuestAddress,
    ) -> Result<bool> {
        let (program, _) = self.program(executor, registers)?;
        let stage = executor.select(registers, program, &mut self.stage)?;
        let needs_size =
            |&(wanted, _): &(_, _)| matches!(wanted, Supplied::GroupCount(_) | Supplied::ThreadEnd(_));
        let translation = stage.translation();
        if self.timers.is_some()
            || translation.batches.is_some()
            || translation.plan.reads_dispatch_size()
            || translation.supplied.iter().any(needs_size)
        {
            return Ok(false);
        }
        let arguments = executor.dispatch_arguments(address)?;
        executor.acquire(registers, &mut [Some(stage)], None)?;
        executor.dispatch_indirect(stage, arguments).map(|()| true)
    }

    pub fn dispatch(
        &mut self,
        executor: &mut Executor,
        registers: &mut Registers,
        dispatch: &Dispatch,
    ) -> Result<()> {
        let (program, threads) = self.program(executor, registers)?;
        let Dispatch { start, groups, partial, .. } = *dispatch;
        let ends = [0, 1, 2].map(|axis| start[axis].saturating_add(groups[axis]));
        puck_validator::check_dispatch(ends, &executor.context.device.enabled).map_err(Error::unsupported)?;
        executor.context.admit([groups, threads].as_flattened(), "threads")?;
        // A plan bounds workgroup ids by these, whichever packet the dispatch came from.
        for (offset, end) in
            [ComputeDimX::OFFSET, ComputeDimY::OFFSET, ComputeDimZ::OFFSET].into_iter().zip(ends)
        {
            if registers.read(offset) < end {
                registers.write(offset, end);
            }
        }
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
        timers.push(Timer::new(&executor.context)?);
        let timer = &timers[timers.len() - 1];
        timer.start(&mut executor.context)?;
        let result = executor.dispatch(stage, start, groups);
        timer.stop(&mut executor.context).and(result)
    }

    /// The GPU time of each timed dispatch since the last call. They must all have run.
    pub fn take_times(&mut self, context: &Context) -> Result<Vec<Duration>> {
        self.timers
            .iter_mut()
            .flat_map(|timers| timers.drain(..))
            .map(|timer| timer.elapsed(context))
            .collect()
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

/// The workgroups of a host dispatch.
#[derive(Clone, Copy)]
enum Size {
    Known {
        start: [u32; 3],
        groups: [u32; 3],
    },
    Indirect(Span),
    /// A row of them, ahead of the open render pass.
    Ahead(u32),
    AheadIndirect(Span),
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
                self.record_dispatch(stage, Size::Known { start, groups })?;
            }
        } else {
            self.record_dispatch(stage, Size::Known { start, groups })?;
        }
        self.commit([&*stage]);
        Ok(())
    }

    /// The same with Vulkan's indirect command, in one batch. The caller supplies what follows from the size.
    pub fn dispatch_indirect(&mut self, stage: &mut Stage, arguments: Span) -> Result<()> {
        self.record_dispatch(stage, Size::Indirect(arguments))?;
        self.commit([&*stage]);
        Ok(())
    }

    /// The same for a stage that only feeds the next draw. It leaves the render pass open.
    pub fn dispatch_ahead(&mut self, stage: &mut Stage, groups: u32) -> Result<()> {
        self.record_dispatch(stage, Size::Ahead(groups))?;
        self.commit([&*stage]);
        Ok(())
    }

    /// The same with Vulkan's indirect command. The caller commits each piece of work that it has.
    pub fn dispatch_ahead_indirect(&mut self, stage: &mut Stage, arguments: Span) -> Result<()> {
        self.record_dispatch(stage, Size::AheadIndirect(arguments))
    }

    fn record_dispatch(&mut self, stage: &mut Stage, size: Size) -> Result<()> {
        let Self { context, shaders, pipelines, late, .. } = self;
        let pipeline = pipelines.compute(context, &stage.module)?;
        if stage.writes_images() {
            context.recorder.barrier();
        }
        let point = vk::PipelineBindPoint::COMPUTE;
        let is_ahead = matches!(size, Size::Ahead(_) | Size::AheadIndirect(_));
        let recorder = &mut context.recorder;
        let commands = if is_ahead { recorder.ahead_of_pass(pipeline.raw) } else { recorder.outside_pass() }?;
        Sets { commands, point, layout: pipeline.layout }.bind(
            context,
            (&mut shaders.layouts, &mut Bound::default()),
            stage,
            None,
        )?;
        let device = &context.device.raw;
        // SAFETY: the command buffer is recording outside a pass, and all that the pipeline uses is bound.
        unsafe {
            if !is_ahead {
                device.cmd_bind_pipeline(commands, point, pipeline.raw);
            }
            late.gated(commands, point, || match size {
                Size::Known { start, groups: [x, y, z] } => {
                    device.cmd_dispatch_base(commands, start[0], start[1], start[2], x, y, z)
                }
                Size::Ahead(groups) => device.cmd_dispatch(commands, groups, 1, 1),
                Size::Indirect(at) | Size::AheadIndirect(at) => {
                    device.cmd_dispatch_indirect(commands, at.buffer, at.offset)
                }
            });
        }
        Ok(())
    }
}
