//! Everything behind the lock: the queues, the back end and the work in flight.

mod capturing;
mod display;
mod flight;
mod hooks;
mod memory;
mod state;

use std::ops::Range;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use puck_command_processor::{Event as PacketEvent, Queue, Stall};
use puck_hardware::{Guest, GuestAddress};
use puck_memory::AddressSpace;
use puck_vulkan::Vulkan;

use self::capturing::Capture;
use self::flight::{Batch, Flight};
use self::hooks::{Call, Hooks};
use crate::fence::Signal;
use crate::observer::{Observed, Observer};
use crate::queues::{Job, Queues};
use crate::{Config, Error, Event, Report, Tally};

/// A wait this long is announced: no frame takes so long, so the guest has probably hung.
const LONG_STALL: Duration = Duration::from_secs(5);
const EVERYTHING: Range<u64> = 0..GuestAddress::LIMIT;

pub(crate) struct Engine {
    guest: Guest,
    vulkan: Vulkan,
    queues: Queues<Signal>,
    /// The frontend's mappings that its CPU uses directly.
    shared: AddressSpace,
    mapped_bytes: u64,
    flight: Flight,
    /// Whether packets have run whose work the host GPU has not been given yet.
    unflushed: bool,
    /// Whether nothing but hooks has happened since packets last ran.
    pub undisturbed: bool,
    hooks: Hooks,
    due: Vec<Completion>,
    stall_limit: Option<Duration>,
    /// Stalls that began before this have been announced.
    announced: Instant,
    /// What is counted here; the back end counts the rest.
    report: Report,
    /// The time spent on running packets, without that of waiting for the host GPU.
    pub recording: Duration,
    capture: Option<Capture>,
    pub observer: Option<Box<dyn Observer>>,
    failure: Option<Error>,
}

/// A fence, and how it ends.
type Completion = (Signal, Result<(), Error>);

/// How far the work has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Activity {
    /// More packets may be able to run.
    Recording,
    /// The host GPU has all that can run.
    Running,
    /// The rest waits for a write from the CPU.
    Stalled,
    /// All is done.
    Idle,
}

impl Engine {
    pub fn new(config: &Config) -> Result<Self, Error> {
        let mut vulkan = Vulkan::new(config.guest, &config.vulkan_options())?;
        Ok(Self {
            guest: config.guest,
            flight: Flight::new(&mut vulkan),
            vulkan,
            queues: Queues::new(config.guest),
            shared: AddressSpace::default(),
            mapped_bytes: 0,
            unflushed: false,
            undisturbed: false,
            hooks: Hooks::default(),
            due: Vec::new(),
            stall_limit: config.stall_limit,
            announced: Instant::now(),
            report: Report::default(),
            recording: Duration::ZERO,
            capture: None,
            observer: None,
            failure: None,
        })
    }

    pub fn device_name(&self) -> String {
        self.vulkan.info().name.clone()
    }

    pub fn workers(&self) -> std::sync::Arc<puck_vulkan::Workers> {
        self.vulkan.workers()
    }

    pub fn health(&self) -> Result<(), Error> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Fails all unfinished submissions, and every later call.
    pub fn fail(&mut self, error: Error) {
        let error = self.failure.get_or_insert(error);
        let signals = self.flight.clear().into_iter().chain(self.queues.clear());
        self.due.extend(signals.map(|signal| (signal, Err(error.clone()))));
    }

    /// Runs `work` unless the engine has failed, and fails it if `work` does.
    fn guarded<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R, Error>) -> Option<R> {
        self.health().and_then(|()| work(self)).map_err(|error| self.fail(error)).ok()
    }

    pub fn accept(&mut self, queue: Queue, job: Job, signal: Signal) {
        self.undisturbed = false;
        if let Job::Run(buffers) = &job {
            self.report.submissions += buffers.len() as u64;
        }
        self.guarded(|engine| engine.record_submission(queue, &job));
        self.queues.submit(queue, job, signal);
        if self.recorder().is_some() {
            self.guarded(Self::run_recorded);
        }
    }

    /// Gets the work a little further. If no packet can run, waits on the host GPU for up to `patience`.
    pub fn turn(&mut self, patience: Duration) -> Activity {
        self.watch_stalls();
        let busy = self.guarded(|engine| {
            if engine.recorder().is_some() {
                return engine.retry_recorded().map(|()| None);
            }
            let advanced = engine.run_queues()?;
            let in_flight = engine.flight.oldest().is_some();
            engine.retire(if advanced { Duration::ZERO } else { patience })?;
            Ok(advanced.then_some(Activity::Recording).or(in_flight.then_some(Activity::Running)))
        });
        match busy.flatten() {
            _ if !self.hooks.due.is_empty() => Activity::Recording,
            Some(activity) => activity,
            _ if self.queues.has_work() => Activity::Stalled,
            _ => Activity::Idle,
        }
    }

    /// Runs all that can finish, without letting go of the engine.
    fn drain(&mut self) -> Result<(), Error> {
        while self.run_queues()? || self.flight.oldest().is_some() {
            self.vulkan.finish()?;
            self.retire(Duration::ZERO)?;
        }
        Ok(())
    }

    /// Gives each queue a turn and hands what they recorded to the host GPU. Returns whether any advanced.
    fn run_queues(&mut self) -> Result<bool, Error> {
        if !self.queues.has_work() {
            return Ok(false);
        }
        let (start, waited) = (Instant::now(), self.vulkan.waited());
        if self.undisturbed {
            self.vulkan.resume_submission();
        } else {
            self.vulkan.begin_submission();
        }
        let log = self.capture.as_mut().and_then(Capture::recorder).map(|recorder| &mut recorder.log as _);
        self.vulkan.foresee(self.report.submissions, self.queues.upcoming());
        // A capture copies results to the frontend's memory only after the round.
        self.flight.set_prompt(log.is_none());
        let between = |vulkan: &mut Vulkan| self.flight.look(vulkan);
        let round = match log.or(self.observer.as_deref_mut()) {
            Some(observer) => {
                let round = self
                    .queues
                    .run(&mut Observed { backend: &mut self.vulkan, observer }, |it| between(it.backend));
                round.and_then(|round| observer.pause(&mut self.vulkan).map(|()| round))
            }
            None => self.queues.run(&mut self.vulkan, between),
        };
        self.flight.set_prompt(false);
        let round = round?;
        self.recording += start.elapsed().saturating_sub(self.vulkan.waited() - waited);
        round.hooked.into_iter().try_for_each(|(queue, packet)| self.prepare_call(queue, packet))?;
        let events: Vec<_> =
            round.events.into_iter().filter_map(|(queue, event)| self.sort(queue, event)).collect();
        // A stream may have a hook for every draw, so a hook alone neither ends a batch nor begins one.
        self.undisturbed = round.advanced && !self.hooks.due.is_empty() && self.recorder().is_none();
        let has_news = !events.is_empty() || self.queues.has_finished();
        let advanced = round.advanced || std::mem::take(&mut self.unflushed);
        self.unflushed = self.undisturbed && !has_news;
        if (advanced || has_news) && !self.unflushed {
            let ticket = self.vulkan.flush()?;
            self.flight.push(Batch { ticket, signals: self.queues.take_finished(), events });
        }
        Ok(advanced)
    }

    /// Counts a fault now; the other events wait for the work before them.
    fn sort(&mut self, queue: Queue, event: PacketEvent) -> Option<Event> {
        match event {
            PacketEvent::Interrupt { context } => Some(Event::Interrupt { queue, context }),
            PacketEvent::Flip(flip) => Some(Event::Flip(flip)),
            PacketEvent::Fault(fault) => {
                self.report.add_fault(&fault);
                None
            }
        }
    }

    fn retire(&mut self, patience: Duration) -> Result<(), Error> {
        Ok(self.flight.retire(&mut self.vulkan, &mut self.due, patience)?)
    }

    /// Sends the events that are due, and returns the fences and the calls of hooks that are.
    pub fn take_due(&mut self) -> (Vec<Completion>, Vec<Call>) {
        self.flight.send();
        (std::mem::take(&mut self.due), std::mem::take(&mut self.hooks.due))
    }

    fn watch_stalls(&mut self) {
        if let Some(limit) = self.stall_limit {
            self.abandon(limit);
        }
        let Some(long_ago) = Instant::now().checked_sub(LONG_STALL) else { return };
        for (stall, _) in self.queues.stalls().filter(|(_, since)| (self.announced..long_ago).contains(since))
        {
            tracing::warn!("[gpu] for {} s now, {stall}", LONG_STALL.as_secs());
            self.flight.tell(Event::Stalled(stall));
        }
        self.announced = self.announced.max(long_ago);
    }

    pub fn stalls(&self) -> Vec<Stall> {
        self.queues.stalls().map(|(stall, _)| stall).collect()
    }

    pub fn abandon(&mut self, limit: Duration) {
        self.queues.abandon(limit);
    }

    pub fn subscribe(&mut self) -> Receiver<Event> {
        self.flight.subscribe()
    }

    pub fn take_dispatch_times(&mut self) -> Result<Vec<Duration>, Error> {
        Ok(self.vulkan.take_dispatch_times()?)
    }

    pub fn take_draw_times(&mut self) -> Result<Vec<Duration>, Error> {
        Ok(self.vulkan.take_draw_times()?)
    }

    pub fn report(&self) -> Report {
        let counted = self.vulkan.report();
        let tallies =
            |causes: Vec<_>| causes.into_iter().map(|(reason, count)| Tally { reason, count }).collect();
        let mut report = self.report.clone();
        report += Report {
            draws: counted.draws,
            dispatches: counted.dispatches,
            shaders_compiled: counted.shaders_compiled,
            pipelines_created: counted.pipelines_created,
            pipelines: counted.pipelines,
            waits: counted.waits,
            passes: counted.passes,
            images_evicted: counted.images_evicted,
            mirrors_evicted: counted.mirrors_evicted,
            skipped: tallies(counted.skipped),
            faults: tallies(counted.faults),
            validation_messages: counted.validation_messages,
            ..Report::default()
        };
        report
    }
}
