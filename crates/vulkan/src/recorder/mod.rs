//! Command buffers: recording, barriers, render passes and submission. It knows nothing of the guest.

mod ahead;
mod early;
mod labels;
mod pass;
mod query;
mod transient;

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use smallvec::SmallVec;

pub(crate) use ahead::AheadNumber;
pub(crate) use labels::Labels;
pub(crate) use pass::Pass;
pub(crate) use query::Query;
pub(crate) use transient::Transient;

use crate::{Device, Owned, Result, Span};

/// Names a batch of submitted work. Later batches compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

/// Command buffers, and the fence that tells when they have run.
struct Batch {
    ticket: Ticket,
    /// The last of those that have been begun.
    commands: vk::CommandBuffer,
    buffers: Vec<vk::CommandBuffer>,
    begun: usize,
    early: early::Early,
    pool: Owned<vk::CommandPool>,
    fence: Owned<vk::Fence>,
}

impl Batch {
    fn new(device: &Arc<Device>) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
        // SAFETY: the create infos are valid, and the recorder waits for the GPU before it drops a batch.
        unsafe {
            let pool = device.own(device.raw.create_command_pool(&info, None)?);
            let fence = device.own(device.raw.create_fence(&Default::default(), None)?);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(*pool).command_buffer_count(2);
            let buffers = device.raw.allocate_command_buffers(&info)?;
            let (commands, early) = (buffers[0], early::Early::new(buffers[1]));
            Ok(Self {
                ticket: Ticket::default(),
                commands,
                buffers: vec![commands],
                begun: 0,
                early,
                pool,
                fence,
            })
        }
    }

    /// Begins a command buffer that runs after the others, which go on recording.
    fn begin_next(&mut self, device: &Device) -> Result<()> {
        let one = vk::CommandBufferAllocateInfo::default().command_pool(*self.pool).command_buffer_count(1);
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the command buffer is new or was reset with its pool.
        unsafe {
            if self.begun == self.buffers.len() {
                self.buffers.extend(device.raw.allocate_command_buffers(&one)?);
            }
            device.raw.begin_command_buffer(self.buffers[self.begun], &info)?;
        }
        (self.commands, self.begun) = (self.buffers[self.begun], self.begun + 1);
        Ok(())
    }
}

/// Records work in order and submits it in batches.
pub(crate) struct Recorder {
    pub device: Arc<Device>,
    pub transient: Transient,
    open: Option<Batch>,
    in_flight: VecDeque<Batch>,
    spare: Vec<Batch>,
    submitted: Ticket,
    completed: Ticket,
    pass: Option<Pass>,
    ahead: Option<ahead::Ahead>,
    /// The queries that are active in the pass, one of each type.
    queries: [Option<Query>; 2],
    /// Whether the next work has to wait for all earlier work.
    barrier_due: bool,
    /// Whether a draw of the pass stores or reads its targets, and whether the guest has put a barrier in it.
    is_entangled: bool,
    is_parted: bool,
    /// The time spent on waiting for batches and recycling them.
    pub waited: Duration,
    /// How many passes have begun.
    pub passes: u64,
    /// How many draws, dispatches and copies the open batch holds.
    length: u32,
    failure: Option<crate::Error>,
}

impl Recorder {
    pub fn new(device: &Arc<Device>) -> Self {
        Self {
            device: Arc::clone(device),
            transient: Transient::new(device),
            open: None,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            submitted: Ticket::default(),
            completed: Ticket::default(),
            pass: None,
            ahead: None,
            queries: [None; 2],
            barrier_due: false,
            is_entangled: false,
            is_parted: false,
            waited: Duration::ZERO,
            passes: 0,
            length: 0,
            failure: None,
        }
    }

    /// The batch that the next command will go into.
    pub fn next(&self) -> Ticket {
        Ticket(self.submitted.0 + 1)
    }

    /// The last batch that holds any work.
    pub fn latest(&self) -> Ticket {
        if self.open.is_some() { self.next() } else { self.submitted }
    }

    /// The last batch that is known to have run.
    pub fn completed(&self) -> Ticket {
        self.completed
    }

    pub fn length(&self) -> u32 {
        self.length
    }

    /// The first batch that is not known to have run, if more than `allowed` are under way.
    pub fn excess(&self, allowed: usize) -> Option<Ticket> {
        self.in_flight.front().filter(|_| self.in_flight.len() > allowed).map(|batch| batch.ticket)
    }

    /// Makes all later work wait for all earlier work, and see its writes.
    pub fn barrier(&mut self) {
        self.barrier_due = true;
    }

    /// A barrier that is left out between draws which only write the targets of one pass: those are in order.
    pub fn part_draws(&mut self) {
        self.is_parted = true;
        self.barrier_due |= self.pass.is_none() || self.is_entangled || self.ahead.is_some();
    }

    /// Opens a batch, unless one is open.
    pub fn open(&mut self) -> Result<()> {
        self.commands().map(drop)
    }

    /// The command buffer for a step that follows all earlier work and precedes all later work.
    pub fn ordered(&mut self) -> Result<vk::CommandBuffer> {
        self.barrier();
        let commands = self.outside_pass()?;
        self.barrier();
        Ok(commands)
    }

    /// The command buffer for a step that may overlap whatever no barrier parts it from.
    pub fn outside_pass(&mut self) -> Result<vk::CommandBuffer> {
        let commands = self.commands()?;
        self.end_pass(commands);
        self.ahead = None;
        if std::mem::take(&mut self.barrier_due) {
            let access = vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE;
            self.record_barrier(commands, vk::PipelineStageFlags2::ALL_COMMANDS, access);
        }
        self.length += 1;
        Ok(commands)
    }

    /// The command buffer for a draw, and whether the pass is new, so that no state may be relied on.
    pub fn inside_pass(&mut self, pass: &Pass) -> Result<(vk::CommandBuffer, bool)> {
        self.barrier_due |= self.is_parted && self.pass.is_some();
        let inside = self.inside_pass_apart(pass);
        self.is_entangled = true;
        inside
    }

    /// The same for a draw that stores nothing, and reads none of its targets as a texture.
    #[inline]
    pub fn inside_pass_apart(&mut self, pass: &Pass) -> Result<(vk::CommandBuffer, bool)> {
        match &self.open {
            Some(batch) if !self.barrier_due && self.pass.as_ref() == Some(pass) => {
                self.length += 1;
                Ok((batch.commands, false))
            }
            _ => self.begin_pass(pass),
        }
    }

    /// The command buffer for one more such draw, if the pass that was counted as `number` can take it and the
    /// batch has fewer than `most` commands.
    #[inline]
    pub fn continue_pass(&mut self, number: u64, most: u32) -> Option<vk::CommandBuffer> {
        let goes_on = self.passes == number && self.pass.is_some() && !self.barrier_due && self.length < most;
        self.length += u32::from(goes_on);
        self.open.as_ref().filter(|_| goes_on).map(|batch| batch.commands)
    }

    fn begin_pass(&mut self, pass: &Pass) -> Result<(vk::CommandBuffer, bool)> {
        (self.is_entangled, self.is_parted, self.passes) = (false, false, self.passes + 1);
        // Work may go on ahead of this pass if nothing has come between the two.
        let ahead = self.ahead.filter(|_| !self.barrier_due && self.pass.is_none());
        self.barrier();
        let commands = self.outside_pass()?;
        self.ahead = ahead;
        pass.begin(&self.device, commands);
        self.pass = Some(*pass);
        Ok((commands, true))
    }

    /// Copies between places that do not overlap, in order with all other work.
    pub fn copy(&mut self, from: Span, to: Span, size: u64) -> Result<()> {
        let commands = self.ordered()?;
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        // SAFETY: the command buffer is recording outside a pass, and spans lie within their buffers.
        unsafe { self.device.raw.cmd_copy_buffer(commands, from.buffer, to.buffer, &[region]) };
        Ok(())
    }

    /// Fills whole dwords, in order with all other work.
    pub fn fill(&mut self, to: Span, size: u64, value: u32) -> Result<()> {
        let commands = self.ordered()?;
        // SAFETY: the command buffer is recording outside a pass, and the span lies within its buffer.
        unsafe { self.device.raw.cmd_fill_buffer(commands, to.buffer, to.offset, size, value) };
        Ok(())
    }

    /// Writes bytes of the CPU's, in order with all other work.
    pub fn write(&mut self, to: Span, bytes: &[u8]) -> Result<()> {
        let from = self.transient.upload(bytes)?;
        self.copy(from, to, bytes.len() as u64)
    }

    /// Sends off what has been recorded.
    pub fn submit(&mut self) -> Result<Ticket> {
        self.transient.end_batch();
        // A batch that fails is gone, and what follows must not run without it.
        self.failure
            .clone()
            .map_or_else(|| self.submit_open(), Err)
            .inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn submit_open(&mut self) -> Result<Ticket> {
        let Some(mut batch) = self.open.take() else { return Ok(self.submitted) };
        self.end_pass(batch.commands);
        self.ahead = None;
        let own = &batch.buffers[..std::mem::take(&mut batch.begun)];
        self.record_barrier(batch.commands, vk::PipelineStageFlags2::HOST, vk::AccessFlags2::HOST_READ);
        let commands: SmallVec<[_; 2]> =
            self.record_early(&mut batch.early)?.into_iter().chain(own.iter().copied()).collect();
        let info = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the command buffers are recording, the fence is unsignalled, and the queue is locked.
        unsafe {
            own.iter().try_for_each(|&commands| self.device.raw.end_command_buffer(commands))?;
            self.device.raw.queue_submit(*self.device.queue.lock(), &[info], *batch.fence)?;
        }
        self.submitted = self.next();
        self.length = 0;
        batch.ticket = self.submitted;
        self.in_flight.push_back(batch);
        Ok(self.submitted)
    }

    /// Waits for the oldest batch if it is `until` or earlier, and says whether it has run.
    pub fn complete_one(&mut self, until: Ticket, timeout: Duration) -> Result<bool> {
        let start = Instant::now();
        let has_run = self.recycle_one(until, timeout);
        self.waited += start.elapsed();
        has_run
    }

    fn recycle_one(&mut self, until: Ticket, timeout: Duration) -> Result<bool> {
        let Some(batch) = self.in_flight.front().filter(|batch| batch.ticket <= until) else {
            return Ok(false);
        };
        let nanoseconds = u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX);
        // SAFETY: the batch was submitted with this fence, and is reset only once it has run.
        unsafe {
            match self.device.raw.wait_for_fences(&[*batch.fence], true, nanoseconds) {
                Err(vk::Result::TIMEOUT) => return Ok(false),
                result => result?,
            }
            // The fence comes last, so that the batch can be waited for again if this fails.
            self.device.raw.reset_command_pool(*batch.pool, Default::default())?;
            self.device.raw.reset_fences(&[*batch.fence])?;
        }
        self.completed = batch.ticket;
        self.spare.extend(self.in_flight.pop_front());
        Ok(true)
    }

    /// Between two pieces of guest work: what the last one let go of is freed once its commands have run.
    pub fn tidy(&mut self) {
        self.transient.tidy(self.latest(), self.completed);
    }

    /// Drops `value`, which no later command uses, once the commands so far have run.
    pub fn discard(&mut self, value: impl Any + Send) {
        self.transient.discard(self.latest(), value);
    }

    /// Waits until the device is idle or lost, after which anything may be dropped.
    pub fn quiesce(&self) {
        // SAFETY: the queue is locked.
        let _ = unsafe { self.device.raw.queue_wait_idle(*self.device.queue.lock()) };
    }

    fn commands(&mut self) -> Result<vk::CommandBuffer> {
        if let Some(batch) = &self.open {
            return Ok(batch.commands);
        }
        let mut batch = self.spare.pop().map_or_else(|| Batch::new(&self.device), Ok)?;
        batch.begin_next(&self.device)?;
        Ok(self.open.insert(batch).commands)
    }

    fn end_pass(&mut self, commands: vk::CommandBuffer) {
        if self.pass.take().is_some() {
            (0..self.queries.len()).for_each(|slot| self.close_query(slot, commands));
            // SAFETY: a pass is open in this command buffer.
            unsafe { self.device.raw.cmd_end_rendering(commands) };
            self.barrier();
        }
    }

    fn record_barrier(
        &self,
        commands: vk::CommandBuffer,
        stage: vk::PipelineStageFlags2,
        access: vk::AccessFlags2,
    ) {
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(stage)
            .dst_access_mask(access)];
        let info = vk::DependencyInfo::default().memory_barriers(&barriers);
        // SAFETY: the command buffer is recording outside a pass.
        unsafe { self.device.raw.cmd_pipeline_barrier2(commands, &info) };
    }
}
