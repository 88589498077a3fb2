//! The back end as the command processor and a frontend see it.

use std::time::Duration;

use puck_command_processor::{Backend, Barrier, Counter, Deferred, Dispatch, Draw, Marker, Origin};
use puck_hardware::registers::Registers;
use puck_hardware::surface::Surface;
use puck_hardware::{Guest, GuestAddress};
use puck_memory::{AddressSpace, HostMemory};

use crate::dispatch::Compute;
use crate::draw::Graphics;
use crate::executor::Executor;
use crate::recorder::Labels;
use crate::report::{self, Tallies};
use crate::{DeviceInfo, Error, Options, Report, Result, Ticket};

/// One guest GPU on one host device.
///
/// Work is recorded as it comes, and the GPU is waited for only when a packet or a plan reads what it is
/// still writing. Call [`begin_submission`](Self::begin_submission), run the command processor on this,
/// [`flush`](Self::flush), and [`wait`](Self::wait): results and fences reach guest memory in the last.
pub struct Vulkan {
    // First, because dropping it waits for the GPU.
    pub(crate) executor: Executor,
    pub(crate) graphics: Graphics,
    compute: Compute,
    labels: Option<Labels>,
    draws: u64,
    dispatches: u64,
    skipped: Tallies,
    faults: Tallies,
}

impl Vulkan {
    /// Opens a device. Only the global data share is mapped.
    pub fn new(guest: Guest, options: &Options) -> Result<Self> {
        let executor = Executor::new(guest, options)?;
        let mut vulkan = Self {
            labels: Labels::new(&executor.context.device),
            executor,
            graphics: Graphics::default(),
            compute: Compute::default(),
            draws: 0,
            dispatches: 0,
            skipped: Tallies::default(),
            faults: Tallies::default(),
        };
        vulkan.graphics.timers = options.time_draws.then(Vec::new);
        vulkan.compute.timers = options.timestamps.then(Vec::new);
        vulkan.map(GuestAddress::ON_CHIP, HostMemory::zeroed(GuestAddress::ON_CHIP_SIZE)?)?;
        Ok(vulkan)
    }

    /// What the host device is.
    pub fn info(&self) -> &DeviceInfo {
        &self.executor.context.device.info
    }

    /// Makes later work see whatever the CPU has written to guest memory.
    pub fn begin_submission(&mut self) {
        self.executor.context.memory.cpu_turn();
        self.executor.shaders.trim(&self.executor.context.memory.space);
        self.executor.renew_pipelines();
        self.graphics.begin_submission(&self.executor);
        self.compute.forget();
    }

    /// Comes instead when a submission goes on after a hook, which may have written descriptors and constants.
    pub fn resume_submission(&mut self) {
        self.executor.context.memory.doubt_plans();
    }

    /// How long the CPU has waited for the GPU, and taken to recycle its command buffers.
    pub fn waited(&self) -> Duration {
        self.executor.context.recorder.waited
    }

    /// Hands all work so far to the GPU.
    pub fn flush(&mut self) -> Result<Ticket> {
        self.close_labels()?;
        let ticket = self.executor.with_room(Executor::flush)?;
        self.executor.begin_work()?;
        Ok(ticket)
    }

    /// Waits for flushed work, and returns whether its results and fences are now in guest memory.
    pub fn wait(&mut self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        let is_done = self.executor.wait(ticket, timeout)?;
        self.executor.context.recorder.tidy();
        let memory = &mut self.executor.context.memory;
        for address in memory.faults.drain(..) {
            let cause = match memory.read_only.overlaps(&(address.get()..address.get() + 1)) {
                _ if address == GuestAddress::new(u64::MAX) => {
                    "a shader chose an image or sampler descriptor that is in no table, or is unusable".into()
                }
                true => format!("a shader wrote {address}, which is read-only"),
                false => format!("a shader accessed {address}, which is not mapped"),
            };
            self.faults.add(cause, |cause| tracing::warn!("[gpu] guest fault: {cause}"));
        }
        if let Some(hang) = self.executor.context.watchdog.take() {
            self.faults.add(format_args!("{hang}"), |cause| tracing::warn!("[gpu] guest fault: {cause}"));
        }
        if let Some(cause) = self.executor.surfaces.take_refusal() {
            self.skipped.add(cause, |cause| tracing::warn!("[gpu] skipped clear: {cause}"));
        }
        for cause in self.executor.late.take_refusals(&self.executor.context.device) {
            self.skipped.add(cause, |cause| tracing::warn!("[gpu] skipped indirect work: {cause}"));
        }
        Ok(is_done)
    }

    /// Has `listener` called with each batch that ends, as soon as its results and fences are in guest memory. That
    /// may be in the middle of any call that waits for the GPU.
    pub fn listen(&mut self, listener: impl FnMut(Ticket) + Send + 'static) {
        self.executor.context.memory.listener = Some(Box::new(listener));
    }

    /// Flushes, and waits for all of it.
    pub fn finish(&mut self) -> Result<()> {
        let ticket = self.flush()?;
        self.wait(ticket, Duration::MAX).map(drop)
    }

    /// The rows of a surface of 32-bit pixels, as all work so far leaves it.
    pub fn read_pixels(
        &mut self,
        address: GuestAddress,
        width: u32,
        height: u32,
        swizzle: u32,
    ) -> Result<Vec<u8>> {
        let executor = &mut self.executor;
        executor.begin_work()?;
        executor.barrier();
        executor
            .surfaces
            .read_pixels(&mut executor.context, &Surface::plane(address, swizzle, 4, width, height))
    }

    /// Lends `show` the image of a surface of 32-bit pixels, with all work so far submitted to the queue.
    /// Later work follows whatever `show` submits there.
    pub fn lend_frame<R>(
        &mut self,
        surface: Surface,
        blue_first: bool,
        show: impl FnOnce(&crate::FrameImage) -> R,
    ) -> Result<R> {
        let executor = &mut self.executor;
        executor.begin_work()?;
        executor.barrier();
        let frame = executor.surfaces.frame(&mut executor.context, surface, blue_first)?;
        // Each of these records a barrier. The second also opens a batch, which the image now outlives.
        executor.context.commands()?;
        executor.flush()?;
        executor.context.commands()?;
        Ok(show(&frame))
    }

    /// Waits for the totals of the guest's counters, as the pairs that [`Totals`](crate::Totals) reads.
    pub fn save_counters(&mut self) -> Result<Vec<(u32, u64)>> {
        self.executor.queries.save(&mut self.executor.context)
    }

    /// Makes the guest's counters go on from `totals`.
    pub fn restore_counters(&mut self, totals: &crate::Totals) -> Result<()> {
        self.finish()?;
        self.executor.queries.restore(&mut self.executor.context, totals)
    }

    /// With [`Options::timestamps`], waits and returns the GPU time of each dispatch since the last call.
    pub fn take_dispatch_times(&mut self) -> Result<Vec<Duration>> {
        self.finish()?;
        self.compute.take_times(&self.executor.context)
    }

    /// With [`Options::time_draws`], the same for each draw.
    pub fn take_draw_times(&mut self) -> Result<Vec<Duration>> {
        self.finish()?;
        let timers = self.graphics.timers.iter_mut().flat_map(|timers| timers.drain(..));
        timers.map(|timer| timer.elapsed(&self.executor.context)).collect()
    }

    /// What has been done and refused so far.
    pub fn report(&self) -> Report {
        Report {
            draws: self.draws,
            dispatches: self.dispatches,
            shaders_compiled: self.executor.shaders.translated(),
            pipelines_created: self.executor.pipelines.count(),
            pipelines: self.executor.pipelines.counts,
            passes: self.executor.context.recorder.passes,
            waits: self.executor.context.memory.waits,
            images_evicted: self.executor.surfaces.evicted(),
            mirrors_evicted: self.executor.context.memory.evicted,
            skipped: self.skipped.counts.clone(),
            faults: self.faults.counts.clone(),
            validation_messages: self.executor.context.device.instance.messages(),
        }
    }

    #[inline]
    fn label(&mut self, registers: &Registers, origin: Origin) -> Result<()> {
        let recorder = &mut self.executor.context.recorder;
        self.labels.as_mut().map_or(Ok(()), |labels| labels.work(recorder, registers.owner, origin))
    }

    /// The frontend may use the queue next, and its work is in none of the guest's regions.
    fn close_labels(&mut self) -> Result<()> {
        self.labels.as_mut().map_or(Ok(()), |labels| labels.close(&mut self.executor.context.recorder, 0))
    }

    /// Counts a refusal and goes on; passes on a failure of the device. Returns whether the work was done.
    #[inline(always)]
    fn went_through(
        &mut self,
        result: Result<()>,
        work: &str,
        place: impl FnOnce() -> String,
    ) -> Result<bool> {
        match result {
            Ok(()) => Ok(true),
            Err(cause @ (Error::Unsupported(_) | Error::Access(_))) => {
                self.executor.surfaces.abandon();
                self.skipped
                    .add(cause, |cause| tracing::warn!("[gpu] skipped {work}: {cause} [{}]", place()));
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    #[inline(never)]
    fn draw_again(&mut self, registers: &mut Registers, draw: &Draw) -> bool {
        let is_done = self.labels.is_none()
            && self.executor.context.admits(&[draw.count, draw.instances])
            && self.graphics.again(&mut self.executor, registers, draw);
        self.draws += u64::from(is_done);
        is_done
    }

    #[inline(never)]
    fn draw_anew(&mut self, registers: &mut Registers, draw: &Draw) -> Result<()> {
        self.executor.begin_work()?;
        self.label(registers, draw.origin)?;
        let result = self.executor.with_room(|executor| {
            executor.context.admit(&[draw.count, draw.instances], "vertices")?;
            executor.retrying(registers, |executor, registers| {
                let is_done = self.graphics.repeat(executor, registers, draw)?;
                if is_done { Ok(()) } else { self.graphics.draw(executor, registers, draw) }
            })
        });
        let Origin { packet, .. } = draw.origin;
        let place = || format!("{packet}, {}", report::draw_place(registers));
        self.draws += u64::from(self.went_through(result, "draw", place)?);
        Ok(())
    }

    fn transfer(
        &mut self,
        work: &str,
        target: GuestAddress,
        run: impl FnMut(&mut Executor) -> Result<()>,
    ) -> Result<()> {
        let result = self.executor.begin_work().and_then(|()| self.executor.with_room(run));
        self.went_through(result, work, || format!("to {target}")).map(drop)
    }
}

impl Backend for Vulkan {
    type Error = Error;

    fn memory(&self) -> &AddressSpace {
        &self.executor.context.memory.space
    }

    #[inline]
    fn draw(&mut self, registers: &mut Registers, draw: &Draw) -> Result<()> {
        if self.draw_again(registers, draw) { Ok(()) } else { self.draw_anew(registers, draw) }
    }

    fn dispatch(&mut self, registers: &mut Registers, dispatch: &Dispatch) -> Result<()> {
        self.executor.begin_work()?;
        self.label(registers, dispatch.origin)?;
        let result = self.executor.with_room(|executor| {
            executor.retrying(registers, |executor, registers| {
                self.compute.dispatch(executor, registers, dispatch)
            })
        });
        let Origin { packet, .. } = dispatch.origin;
        let place = || format!("{packet}, {}", report::dispatch_place(registers));
        self.dispatches += u64::from(self.went_through(result, "dispatch", place)?);
        Ok(())
    }

    fn read(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.executor.with_room(|executor| executor.read(address, bytes))
    }

    fn is_pending(&self, address: GuestAddress, size: u64) -> bool {
        self.executor.context.is_pending(&crate::memory::range(address, size))
    }

    fn defer(&mut self, registers: &mut Registers, work: &Deferred) -> Result<bool> {
        self.executor.begin_work()?;
        work.origin().map_or(Ok(()), |origin| self.label(registers, origin))?;
        let is_taken = self.executor.defer((&mut self.graphics, &mut self.compute), registers, work)?;
        match work {
            Deferred::Draw(_) | Deferred::IndirectDraw(_) => self.draws += u64::from(is_taken),
            Deferred::Dispatch(_) | Deferred::IndirectDispatch { .. } => {
                self.dispatches += u64::from(is_taken)
            }
            Deferred::Move { .. } | Deferred::Predicate(_) => {}
        }
        Ok(is_taken)
    }

    fn settle(&mut self, registers: &mut Registers) -> Result<()> {
        self.executor.settle_registers(registers)
    }

    fn poll(&mut self, address: GuestAddress, bytes: &mut [u8]) -> Result<()> {
        self.executor.with_room(|executor| executor.poll(address, bytes))
    }

    fn write(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        self.transfer("write", address, |executor| executor.write(address, bytes))
    }

    fn release(&mut self, address: GuestAddress, bytes: &[u8]) -> Result<()> {
        self.executor.barrier();
        self.write(address, bytes)
    }

    fn fill(&mut self, address: GuestAddress, size: u64, value: u32) -> Result<()> {
        self.transfer("fill", address, |executor| executor.fill(address, size, value))
    }

    fn copy(&mut self, target: GuestAddress, source: GuestAddress, size: u64) -> Result<()> {
        self.transfer("copy", target, |executor| executor.copy(target, source, size))
    }

    fn sample(&mut self, guest: Guest, counter: Counter, address: GuestAddress) -> Result<()> {
        self.transfer("query", address, |Executor { context, surfaces, queries, .. }| {
            surfaces.flush(context, address.get()..address.get() + counter.size(guest))?;
            queries.sample(context, counter, address)
        })
    }

    fn marker(&mut self, registers: &Registers, marker: Marker<'_>) {
        if let Some(labels) = &mut self.labels {
            labels.mark(registers.owner, marker);
        }
    }

    fn barrier(&mut self, _: Barrier) -> Result<()> {
        self.executor.guest_barrier();
        self.graphics.forget_pattern();
        Ok(())
    }
}
