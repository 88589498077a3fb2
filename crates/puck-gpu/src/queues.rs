//! The guest's queues: each runs its submissions in order, and they take turns.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use puck_command_processor::{
    Backend, Cause, CommandBuffer, Event, Hooked, Processor, Progress, Queue, REPLACEMENT_BYTES, Stall,
};
use puck_hardware::{Guest, GuestAddress};

use crate::Error;

/// How many of a queue's waiting command buffers are looked ahead in. Every round lists them anew.
const MOST_UPCOMING: usize = 1024;

/// What a queue is given to do.
#[derive(Clone)]
pub(crate) enum Job {
    Run(Vec<CommandBuffer>),
    Reset,
}

/// A queue, its state, and what it has yet to do.
type SavedQueue = (Queue, Vec<(u32, u32)>, Vec<Job>);

/// Every queue that was used. A submission carries a `T`, which comes back when its last packet has run.
pub(crate) struct Queues<T> {
    guest: Guest,
    lanes: BTreeMap<Queue, Lane<T>>,
    finished: Vec<T>,
    hooked: Hooked,
}

struct Lane<T> {
    processor: Processor,
    running: Option<T>,
    waiting: VecDeque<(Job, T)>,
    /// The wait that the running submission is in, and since when.
    stall: Option<(Stall, Instant)>,
    /// The frontend's packet that it has stopped at.
    hooked: Option<CommandBuffer>,
}

/// What came of giving each queue a turn.
pub(crate) struct Round {
    /// Whether any packet ran or submission ended; if so, another round may get further.
    pub advanced: bool,
    pub events: Vec<(Queue, Event)>,
    /// The frontend's packets that queues came to.
    pub hooked: Vec<(Queue, CommandBuffer)>,
}

/// Where `buffer` ends, in bytes from the start of the queue's room for replacements.
fn end_in_room(queue: Queue, buffer: &CommandBuffer) -> Option<u64> {
    let start = buffer.address.get().checked_sub(queue.replacements().get())?;
    (start <= REPLACEMENT_BYTES).then(|| start + 4 * u64::from(buffer.dwords))
}

/// Whether commands that start in the queue's room for replacements end there too.
pub(crate) fn fits_room(queue: Queue, buffer: CommandBuffer) -> bool {
    end_in_room(queue, &buffer).is_none_or(|end| end <= REPLACEMENT_BYTES)
}

impl<T> Queues<T> {
    pub fn new(guest: Guest) -> Self {
        Self { guest, lanes: BTreeMap::new(), finished: Vec::new(), hooked: Hooked::default() }
    }

    /// Queues in their reset state, with the same hooks.
    pub fn emptied(&self) -> Self {
        Self { hooked: self.hooked, ..Self::new(self.guest) }
    }

    fn lane(&mut self, queue: Queue) -> &mut Lane<T> {
        self.lanes.entry(queue).or_insert_with(|| Lane {
            processor: Processor::new(self.guest, queue),
            running: None,
            waiting: VecDeque::new(),
            stall: None,
            hooked: None,
        })
    }

    pub fn submit(&mut self, queue: Queue, job: Job, token: T) {
        self.lane(queue).waiting.push_back((job, token));
    }

    pub fn hook(&mut self, opcode: u8, hooked: bool) {
        self.hooked.set(opcode, hooked);
    }

    /// The first address of the queue's room for replacements that no unfinished one reaches.
    pub fn free_room(&mut self, queue: Queue) -> GuestAddress {
        let used =
            self.lane(queue).processor.remaining().iter().filter_map(|open| end_in_room(queue, open)).max();
        queue.replacements() + used.unwrap_or(0).min(REPLACEMENT_BYTES)
    }

    /// Lets a queue go on, with `commands` in place of the packet that it stopped at.
    pub fn replace(&mut self, queue: Queue, commands: CommandBuffer) -> Result<(), Error> {
        let lane = self.lane(queue);
        let packet = lane.hooked.take().ok_or(Error::NothingToReplace(queue))?;
        lane.processor
            .replace(packet, fits_room(queue, commands).then_some(commands).ok_or(Cause::LongReplacement));
        Ok(())
    }

    /// Makes each queue that has stopped at a hooked packet look at it again.
    pub fn retry_hooked(&mut self) {
        self.lanes.values_mut().for_each(|lane| lane.hooked = None);
    }

    pub fn has_work(&self) -> bool {
        self.lanes.values().any(|lane| lane.running.is_some() || !lane.waiting.is_empty())
    }

    /// The commands that run next.
    pub fn upcoming(&self) -> impl Iterator<Item = (Queue, CommandBuffer)> {
        self.lanes.iter().flat_map(|(&queue, lane)| {
            let waiting = lane.waiting.iter().flat_map(|(job, _)| match job {
                Job::Run(buffers) => &buffers[..],
                Job::Reset => &[],
            });
            let waiting = waiting.take(MOST_UPCOMING).copied();
            lane.processor.remaining().into_iter().chain(waiting).map(move |buffer| (queue, buffer))
        })
    }

    /// Runs the first submission of each queue until it ends or has to wait, with calls of `between` in long ones.
    pub fn run<B: Backend>(
        &mut self,
        backend: &mut B,
        mut between: impl FnMut(&mut B) -> Result<(), B::Error>,
    ) -> Result<Round, B::Error> {
        let mut round = Round { advanced: false, events: Vec::new(), hooked: Vec::new() };
        for (&queue, lane) in self.lanes.iter_mut().filter(|(_, lane)| lane.hooked.is_none()) {
            lane.processor.hooked = self.hooked;
            round.advanced |= lane.run(backend, &mut between)?;
            round.hooked.extend(lane.hooked.map(|packet| (queue, packet)));
            if lane.stall.is_none() && lane.hooked.is_none() {
                self.finished.extend(lane.running.take());
            }
            round.events.extend(lane.processor.take_events().map(|event| (queue, event)));
        }
        Ok(round)
    }

    /// The queues that wait, each with the time at which it began to.
    pub fn stalls(&self) -> impl Iterator<Item = (Stall, Instant)> {
        self.lanes.values().filter_map(|lane| lane.stall)
    }

    /// Gives up the submissions that have waited for `limit`. The next round ends them, with a fault.
    pub fn abandon(&mut self, limit: Duration) {
        for lane in self.lanes.values_mut() {
            if let Some((stall, _)) = lane.stall.take_if(|(_, since)| since.elapsed() >= limit) {
                lane.processor.abandon(&stall);
            }
        }
    }

    pub fn has_finished(&self) -> bool {
        !self.finished.is_empty()
    }

    /// Removes the submissions whose last packet has run.
    pub fn take_finished(&mut self) -> Vec<T> {
        std::mem::take(&mut self.finished)
    }

    /// Removes every submission.
    pub fn clear(&mut self) -> Vec<T> {
        let mut tokens = self.take_finished();
        for lane in std::mem::take(&mut self.lanes).into_values() {
            tokens.extend(lane.running);
            tokens.extend(lane.waiting.into_iter().map(|(_, token)| token));
        }
        tokens
    }

    pub fn save<B: Backend>(&mut self, backend: &mut B) -> Result<Vec<SavedQueue>, B::Error> {
        let saved = self.lanes.iter_mut().map(|(&queue, lane)| {
            lane.processor.settle(backend)?;
            let running = lane.running.as_ref().map(|_| Job::Run(lane.processor.remaining()));
            let jobs = running.into_iter().chain(lane.waiting.iter().map(|(job, _)| job.clone()));
            Ok((queue, lane.processor.saved_state(), jobs.collect()))
        });
        saved.collect()
    }

    pub fn restore(&mut self, queue: Queue, state: &[(u32, u32)]) -> Result<(), Error> {
        self.lane(queue).processor.restore_state(state).map_err(|key| Error::UnknownState { queue, key })
    }
}

impl<T> Lane<T> {
    /// Returns whether the queue got any further.
    fn run<B: Backend>(
        &mut self,
        backend: &mut B,
        between: impl FnMut(&mut B) -> Result<(), B::Error>,
    ) -> Result<bool, B::Error> {
        if self.running.is_none() {
            let Some((job, token)) = self.waiting.pop_front() else { return Ok(false) };
            match job {
                Job::Run(buffers) => buffers.into_iter().for_each(|buffer| self.processor.submit(buffer)),
                Job::Reset => self.processor.restore_state(&[]).expect("an empty state has no unknown key"),
            }
            self.running = Some(token);
        }
        match self.processor.run_with(backend, between)? {
            Progress::Hooked(packet) => {
                (self.stall, self.hooked) = (None, Some(packet));
                Ok(true)
            }
            Progress::Idle => {
                self.stall = None;
                Ok(true)
            }
            Progress::Blocked(stall) => {
                let since =
                    self.stall.filter(|_| !stall.advanced).map_or_else(Instant::now, |(_, since)| since);
                self.stall = Some((stall, since));
                Ok(stall.advanced)
            }
        }
    }
}
