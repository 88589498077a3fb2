//! Counters, and the log of what was refused.

use std::fmt::Display;

use puck_hardware::registers::*;
use rustc_hash::FxHashMap;

/// Causes can hold addresses, so a broken stream has no end of them.
const MAX_CAUSES: usize = 1000;

/// What the back end has done so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// Draws that ran.
    pub draws: u64,
    /// Dispatches that ran.
    pub dispatches: u64,
    /// Shaders translated; those found in a cache do not count.
    pub shaders_compiled: u64,
    /// Host pipelines made for guest shaders.
    pub pipelines_created: u64,
    /// How those came about.
    pub pipelines: crate::PipelineCounts,
    /// The times that recording had to wait for the host GPU.
    pub waits: u64,
    /// Render passes begun.
    pub passes: u64,
    /// Cached images dropped for lack of room.
    pub images_evicted: u64,
    /// Copies of guest memory dropped for lack of room.
    pub mirrors_evicted: u64,
    /// Why work was refused, and how often.
    pub skipped: Vec<(String, u64)>,
    /// What shaders did wrong, and how often that was seen.
    pub faults: Vec<(String, u64)>,
    /// What the validation layer said.
    pub validation_messages: Vec<String>,
}

/// Causes in the order of their first occurrence, each with a count.
#[derive(Default)]
pub(crate) struct Tallies {
    pub counts: Vec<(String, u64)>,
    positions: FxHashMap<String, usize>,
}

impl Tallies {
    /// Counts a cause, and has `log` say it if it is new.
    pub fn add(&mut self, cause: impl Display, log: impl FnOnce(&str)) {
        let mut cause = cause.to_string();
        if self.counts.len() >= MAX_CAUSES && !self.positions.contains_key(&cause) {
            cause = format!("other causes than the first {MAX_CAUSES}");
        }
        let position = *self.positions.entry(cause).or_insert_with_key(|cause| {
            log(cause);
            self.counts.push((cause.clone(), 0));
            self.counts.len() - 1
        });
        self.counts[position].1 += 1;
    }
}

/// What tells a draw from its neighbours in the log.
pub(crate) fn draw_place(registers: &Registers) -> String {
    match (0..8).find(|&index| crate::state::write_mask(registers, index) != 0) {
        Some(index) => format!("color target {}", registers.base::<CbColorBase, CbColorBaseExt>(index)),
        None if registers.get::<DbZInfo>().format() != 0 => {
            format!("depth target {}", registers.base::<DbZWriteBase, DbZWriteBaseHi>(0))
        }
        None => "no target".to_owned(),
    }
}

pub(crate) fn dispatch_place(registers: &Registers) -> String {
    format!("shader {}", registers.base::<ComputePgmLo, ComputePgmHi>(0))
}
