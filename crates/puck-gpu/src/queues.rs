//! The guest's queues: each runs its submissions in order, and they take turns.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use puck_command_processor::{Backend, CommandBuffer, Event, Processor, Progress, Queue, Stall};
use puck_hardware::Guest;

use crate::Error;

/// Every queue that was used. A submission carries a `T`, which comes back when its last packet has run.
pub(crate) struct Queues<T> {
    guest: Guest,
    lanes: BTreeMap<Queue, Lane<T>>,
    finished: Vec<T>,
}

struct Lane<T> {
    processor: Processor,
    running: Option<T>,
    waiting: VecDeque<(Vec<CommandBuffer>, T)>,
    /// The wait that the running submission is in, and since when.
    stall: Option<(Stall, Instant)>,
}

/// What came of giving each queue a turn.
pub(crate) struct Round {
    /// Whether any packet ran or submission ended; if so, another round may get further.
    pub advanced: bool,
    pub events: Vec<(Queue, Event)>,
}

impl<T> Queues<T> {
    pub fn new(guest: Guest) -> Self {
        Self { guest, lanes: BTreeMap::new(), finished: Vec::new() }
    }

    fn lane(&mut self, queue: Queue) -> &mut Lane<T> {
        self.lanes.entry(queue).or_insert_with(|| Lane {
            processor: Processor::new(self.guest, queue),
            running: None,
            waiting: VecDeque::new(),
            stall: None,
        })
    }

    pub fn submit(&mut self, queue: Queue, buffers: Vec<CommandBuffer>, token: T) {
        self.lane(queue).waiting.push_back((buffers, token));
    }

    pub fn has_work(&self) -> bool {
        self.lanes.values().any(|lane| lane.running.is_some() || !lane.waiting.is_empty())
    }

    /// Runs the first submission of each queue until it ends or has to wait.
    pub fn run<B: Backend>(&mut self, backend: &mut B) -> Result<Round, B::Error> {
        let mut round = Round { advanced: false, events: Vec::new() };
        for (&queue, lane) in &mut self.lanes {
            round.advanced |= lane.run(backend)?;
            if lane.stall.is_none() {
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

    /// Each queue's state, and the commands that it has yet to run.
    pub fn save(&self) -> impl Iterator<Item = (Queue, Vec<(u32, u32)>, Vec<CommandBuffer>)> {
        self.lanes.iter().map(|(&queue, lane)| {
            let mut commands = lane.processor.remaining();
            commands.extend(lane.waiting.iter().flat_map(|(buffers, _)| buffers));
            (queue, lane.processor.saved_state(), commands)
        })
    }

    pub fn restore(&mut self, queue: Queue, state: &[(u32, u32)]) -> Result<(), Error> {
        self.lane(queue).processor.restore_state(state).map_err(|key| Error::UnknownState { queue, key })
    }
}

impl<T> Lane<T> {
    /// Returns whether the queue got any further.
    fn run<B: Backend>(&mut self, backend: &mut B) -> Result<bool, B::Error> {
        if self.running.is_none() {
            let Some((buffers, token)) = self.waiting.pop_front() else { return Ok(false) };
            buffers.into_iter().for_each(|buffer| self.processor.submit(buffer));
            self.running = Some(token);
        }
        match self.processor.run(backend)? {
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
