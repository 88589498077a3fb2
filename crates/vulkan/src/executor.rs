//! What draws, dispatches and transfers have in common: keeping images, buffers and fences coherent.

use std::ops::Range;
use std::time::Duration;

use puck_hardware::Guest;
use puck_hardware::registers::Registers;
use puck_recompiler::Stale;

use crate::late::Late;
use crate::memory::ranges::intersection;
use crate::memory::{self, EVERYTHING, Use};
use crate::pipeline::Pipelines;
use crate::query::Queries;
use crate::shader::{Program, Shaders, Stage};
use crate::surface::{Marks, Stamp, Surfaces};
use crate::{Context, Error, Options, Result, Span, Ticket};

/// A batch is sent off at this many commands, so that the GPU works while the CPU records.
pub(crate) const BATCH_LENGTH: u32 = 4096;

/// The CPU runs ahead of the GPU by at most this many batches, which bounds what they hold on to.
const BATCHES_IN_FLIGHT: usize = 16;

/// The GPU is waited for when unfinished work holds this many bytes of scratch memory and uploads.
const MOST_TRANSIENT_BYTES: u64 = 512 << 20;

/// The caches of images, shaders and pipelines, over one context.
pub(crate) struct Executor {
    // First, because dropping it waits for the GPU.
    pub context: Context,
    pub surfaces: Surfaces,
    pub shaders: Shaders,
    pub pipelines: Pipelines,
    pub queries: Queries,
    pub late: Late,
    /// Whether a barrier has passed since every dirty image was last written back.
    images_due: bool,
}

impl Executor {
    pub fn new(guest: Guest, options: &Options) -> Result<Self> {
        let context = Context::new(guest, options)?;
        let shaders = Shaders::new(&context);
        context.compiler.preload();
        Ok(Self {
            late: Late::new(&context.device),
            context,
            surfaces: Surfaces::new(options.image_budget),
            shaders,
            pipelines: Pipelines::default(),
            queries: Queries::default(),
            images_due: false,
        })
    }

    /// Comes before each piece of guest work. What the last one was given to upload into may be reused.
    #[inline]
    pub fn begin_work(&mut self) -> Result<()> {
        let Context { memory, recorder, .. } = &mut self.context;
        recorder.tidy();
        if recorder.length() >= BATCH_LENGTH {
            let ticket = memory.submit(recorder)?;
            // The batches that have run by now give their upload memory to the next.
            memory.wait(recorder, ticket, Duration::ZERO)?;
        }
        if let Some(oldest) = recorder.excess(BATCHES_IN_FLIGHT) {
            memory.wait(recorder, oldest, Duration::MAX)?;
        }
        if recorder.transient.bytes > MOST_TRANSIENT_BYTES {
            memory.drain(recorder)?;
            recorder.tidy();
        }
        memory.begin_work(recorder)
    }

    /// Runs `work`. If that runs out of memory before it has recorded a guest shader, it runs again with
    /// all images and mirrors evicted.
    #[inline]
    pub fn with_room<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let committed = self.surfaces.committed();
        match work(self) {
            // Copying the whole result would wait for every earlier store, those to upload memory too.
            Ok(done) => Ok(done),
            Err(Error::OutOfMemory) if self.surfaces.committed() == committed => {
                self.make_room()?;
                work(self)
            }
            failed => failed,
        }
    }

    /// A write-back takes memory itself, so each follows the freeing of all that went before.
    #[cold]
    fn make_room(&mut self) -> Result<()> {
        self.surfaces.abandon();
        loop {
            self.context.memory.free_device_memory(&mut self.context.recorder)?;
            if !self.surfaces.evict_some(&mut self.context)? {
                return Ok(());
            }
        }
    }

    pub fn barrier(&mut self) {
        self.context.memory.barrier(&mut self.context.recorder);
        self.images_due = true;
    }

    /// A barrier of the guest's. If no shader has stored anything since the last, nothing that is known of memory
    /// goes stale, and the pass may go on.
    pub fn guest_barrier(&mut self) {
        if !self.context.fast_paths || self.context.memory.has_unordered_writes() {
            return self.barrier();
        }
        self.context.recorder.part_draws();
        self.images_due = true;
    }

    /// The present.
    #[inline]
    pub fn stamp(&self) -> Stamp {
        self.surfaces.stamp(&self.context)
    }

    /// Sends off all work, with the write-backs and then the fences behind it.
    pub fn flush(&mut self) -> Result<Ticket> {
        self.context.store_timestamps(&EVERYTHING)?;
        self.surfaces.flush_visible(&mut self.context)?;
        self.images_due = true;
        self.context.memory.release(&mut self.context.recorder)
    }

    pub fn wait(&mut self, ticket: Ticket, timeout: Duration) -> Result<bool> {
        self.context.memory.wait(&mut self.context.recorder, ticket, timeout)
    }

    pub fn finish(&mut self) -> Result<()> {
        let ticket = self.flush()?;
        self.wait(ticket, Duration::MAX).map(drop)
    }

    /// Brings into guest memory what images and packets hold for `range`, so that the GPU can use its bytes.
    #[inline]
    pub fn settle(&mut self, range: Range<u64>) -> Result<()> {
        self.context.store_timestamps(&range)?;
        if self.context.memory.is_held(&range) {
            self.context.memory.waits += 1;
            self.finish()?;
        }
        self.surfaces.flush(&mut self.context, range)
    }

    /// Loads `stage` with the variant of `program` that fits the registers.
    #[inline]
    pub fn select<'a>(
        &mut self,
        registers: &Registers,
        program: Program,
        stage: &'a mut Option<Stage>,
    ) -> Result<&'a mut Stage> {
        let has_late = !registers.late().is_empty();
        let program = if has_late { self.shaders.with_late_user_data(program, registers) } else { program };
        let stage =
            self.shaders.select((&mut self.context, &mut self.surfaces), registers, program, stage)?;
        if has_late {
            self.late.supply(registers, stage);
        }
        Ok(stage)
    }

    /// The same for a stage that a draw may lack.
    pub fn select_any(
        &mut self,
        registers: &Registers,
        program: Option<Program>,
        stage: &mut Option<Stage>,
    ) -> Result<()> {
        match program {
            Some(program) => _ = self.select(registers, program, stage)?,
            None => self.shaders.park(stage),
        }
        Ok(())
    }

    /// Gives new user data to a stage that was acquired `now`, and acquires it again. Returns false if that takes
    /// another module, changes the stamp or fails, or if the stage then reads an image with `marks`.
    #[inline(always)]
    pub fn follow(&mut self, registers: &Registers, stage: &mut Stage, now: Stamp, marks: Marks) -> bool {
        let stale = stage.take_registers(registers);
        stale.is_nothing() || self.follow_plan(registers, (stage, stale), now) && stage.stays_off(marks)
    }

    #[inline(never)]
    fn follow_plan(
        &mut self,
        registers: &Registers,
        (stage, stale): (&mut Stage, Stale),
        now: Stamp,
    ) -> bool {
        let Self { context, surfaces, shaders, .. } = self;
        let is_found = matches!(shaders.follow((context, surfaces), registers, stale, stage), Ok(true))
            && shaders.resources.find((context, surfaces), registers, stage).is_ok();
        is_found && surfaces.stamp(context) == now && stage.place_again(&context.memory, now)
    }

    /// Makes current and places all that the stages use, and the range `extra`, whose place is returned.
    /// After this, record the work with nothing between that takes a guest range.
    #[inline(always)]
    pub fn acquire(
        &mut self,
        registers: &Registers,
        stages: &mut [Option<&mut Stage>],
        extra: Option<Range<u64>>,
    ) -> Result<Option<Span>> {
        for stage in stages.iter_mut().flatten() {
            self.shaders.resources.find((&mut self.context, &mut self.surfaces), registers, stage)?;
        }
        let (now, memory) = (self.stamp(), &self.context.memory);
        let mut are_placed = true;
        for stage in stages.iter_mut().flatten() {
            are_placed &= stage.place_again(memory, now) && !(self.images_due && stage.reaches_anywhere());
        }
        let span = extra.as_ref().map(|range| memory.window(now, range));
        if are_placed && !matches!(span, Some(None)) {
            self.surfaces.share(&mut self.context, false, |_| false)?;
            if self.stamp() == now {
                return Ok(span.flatten());
            }
        }
        self.place_and_remember(stages, extra)
    }

    #[inline(never)]
    fn place_and_remember(
        &mut self,
        stages: &mut [Option<&mut Stage>],
        extra: Option<Range<u64>>,
    ) -> Result<Option<Span>> {
        // With the batch open, whatever is let go of from here on outlives the stamp.
        self.context.recorder.open()?;
        let now = self.stamp();
        let span = self.place(stages, extra.clone())?;
        if self.context.fast_paths && self.stamp() == now {
            let Context { memory, recorder, .. } = &mut self.context;
            stages.iter_mut().flatten().for_each(|stage| stage.note_placed(now));
            let readers = stages.iter().flatten().filter(|stage| stage.only_reads());
            for range in readers.flat_map(|stage| stage.buffers()).chain(extra) {
                memory.open_window(recorder, now, &range, self.surfaces.dirty());
            }
        }
        Ok(span)
    }

    fn place(
        &mut self,
        stages: &mut [Option<&mut Stage>],
        extra: Option<Range<u64>>,
    ) -> Result<Option<Span>> {
        for stage in stages.iter_mut().flatten() {
            stage.buffers().try_for_each(|range| self.settle(range))?;
            if stage.reaches_anywhere() && (self.images_due || self.context.memory.is_held(&EVERYTHING)) {
                self.settle(EVERYTHING)?;
                self.images_due = false;
            }
        }
        extra.clone().map_or(Ok(()), |range| self.settle(range))?;
        let used = || stages.iter().flatten();
        let anywhere = used().any(|stage| stage.translation().writes_anywhere);
        self.surfaces.share(&mut self.context, anywhere, |range| {
            let mut stores = used().flat_map(|stage| &stage.bindings.buffers).filter(|buffer| buffer.written);
            stores.any(|store| !intersection(&memory::range(store.address, store.size), range).is_empty())
        })?;
        loop {
            let moves = self.context.memory.moves;
            stages.iter_mut().flatten().try_for_each(|stage| stage.place_buffers(&mut self.context))?;
            let Context { memory, recorder, .. } = &mut self.context;
            let span = extra.as_ref().map(|range| memory.place(recorder, range, Use::Hot)).transpose()?;
            if memory.moves == moves {
                return Ok(span);
            }
        }
    }

    /// Notes what the work just recorded with `stages` writes.
    #[inline]
    pub fn commit<'a>(&mut self, stages: impl IntoIterator<Item = &'a Stage>) {
        self.surfaces.commit();
        for stage in stages.into_iter().filter(|stage| !stage.only_reads()) {
            stage.note_writes(&mut self.context);
            // The guest orders its own accesses to one image. The host's rules want all of them ordered.
            if stage.writes_images() {
                self.context.recorder.barrier();
            }
        }
    }
}
