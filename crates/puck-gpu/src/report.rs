//! What the GPU did, refused and found wrong.

use std::ops::AddAssign;

use puck_command_processor::Fault;
use serde::Serialize;

/// A stream of garbage has a new fault in every packet; past this many, they share one tally.
const MAX_FAULT_TALLIES: usize = 256;

/// Counters since the [`Gpu`](crate::Gpu) was made. Reports add up with `+=`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Command buffers submitted.
    pub submissions: u64,
    /// Draws that ran.
    pub draws: u64,
    /// Dispatches that ran.
    pub dispatches: u64,
    /// Frames presented.
    pub frames: u64,
    /// Shaders translated; those found in the cache do not count.
    pub shaders_compiled: u64,
    /// Host pipelines created.
    pub pipelines_created: u64,
    /// How those came about.
    pub pipelines: crate::PipelineCounts,
    /// The times that recording had to wait for the host GPU.
    pub waits: u64,
    /// The host's render passes.
    pub passes: u64,
    /// Cached images dropped for lack of room.
    pub images_evicted: u64,
    /// Copies of guest memory dropped for lack of room.
    pub mirrors_evicted: u64,
    /// Work that Puck refused, since it could not have done it right.
    pub skipped: Vec<Tally>,
    /// What the guest did wrong.
    pub faults: Vec<Tally>,
    /// What the Khronos validation layer said, if [`Config::validation`](crate::Config::validation) is on.
    pub validation_messages: Vec<String>,
}

/// A cause, and how often it occurred.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The cause in words.
    pub reason: String,
    /// How many times.
    pub count: u64,
}

impl Report {
    /// Whether everything ran, with no fault and no validation message.
    pub fn is_clean(&self) -> bool {
        self.skipped.is_empty() && self.faults.is_empty() && self.validation_messages.is_empty()
    }

    /// Counts a packet's fault, and logs it the first time.
    pub(crate) fn add_fault(&mut self, fault: &Fault) {
        let mut reason = fault.to_string();
        let known = self.faults.len();
        if known >= MAX_FAULT_TALLIES && self.faults.iter().all(|tally| tally.reason != reason) {
            reason = "further faults, too many to list".to_owned();
        }
        add(&mut self.faults, Tally { reason, count: 1 });
        if let Some(new) = self.faults.get(known) {
            tracing::warn!("[gpu] fault: {}", new.reason);
        }
    }
}

/// Adds to the tally of `more.reason`, or starts it.
fn add(tallies: &mut Vec<Tally>, more: Tally) {
    match tallies.iter_mut().find(|tally| tally.reason == more.reason) {
        Some(tally) => tally.count += more.count,
        None => tallies.push(more),
    }
}

impl AddAssign for Report {
    fn add_assign(&mut self, other: Self) {
        self.submissions += other.submissions;
        self.draws += other.draws;
        self.dispatches += other.dispatches;
        self.frames += other.frames;
        self.shaders_compiled += other.shaders_compiled;
        self.pipelines_created += other.pipelines_created;
        self.pipelines += other.pipelines;
        self.waits += other.waits;
        self.passes += other.passes;
        self.images_evicted += other.images_evicted;
        self.mirrors_evicted += other.mirrors_evicted;
        other.skipped.into_iter().for_each(|tally| add(&mut self.skipped, tally));
        other.faults.into_iter().for_each(|tally| add(&mut self.faults, tally));
        self.validation_messages.extend(other.validation_messages);
    }
}
