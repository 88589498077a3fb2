//! Counters, refusals and faults.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use puck_gpu::Tally;

use crate::arguments::{c_string, given};
use crate::gpu::on;
use crate::{PuckGpu, PuckResult};

/// Counters since the GPU was created.
#[repr(C)]
pub struct PuckCounters {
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
    /// The times that recording had to wait for the host GPU.
    pub waits: u64,
    /// Cached images dropped for lack of room.
    pub images_evicted: u64,
    /// Copies of guest memory dropped for lack of room.
    pub mirrors_evicted: u64,
    /// Pieces of work that Puck refused.
    pub skipped: u64,
    /// Things that the guest did wrong.
    pub faults: u64,
    /// Messages of the validation layer.
    pub validation_messages: u64,
}

/// What kind of thing went wrong.
pub type PuckProblem = u32;
/// Puck refused work, since it could not have done it right.
pub const PUCK_PROBLEM_SKIPPED: PuckProblem = 0;
/// The guest did something wrong.
pub const PUCK_PROBLEM_FAULT: PuckProblem = 1;
/// The validation layer complained.
pub const PUCK_PROBLEM_VALIDATION: PuckProblem = 2;

/// The counters so far, with those of every submission whose fence is complete.
#[unsafe(no_mangle)]
pub extern "C" fn puck_counters(
    gpu: Option<&PuckGpu>,
    counters: Option<&mut MaybeUninit<PuckCounters>>,
) -> PuckResult {
    on(gpu, |gpu| {
        let (report, total) =
            (gpu.report(), |tallies: &[Tally]| tallies.iter().map(|tally| tally.count).sum());
        given(counters, "counters")?.write(PuckCounters {
            submissions: report.submissions,
            draws: report.draws,
            dispatches: report.dispatches,
            frames: report.frames,
            shaders_compiled: report.shaders_compiled,
            pipelines_created: report.pipelines_created,
            waits: report.waits,
            images_evicted: report.images_evicted,
            mirrors_evicted: report.mirrors_evicted,
            skipped: total(&report.skipped),
            faults: total(&report.faults),
            validation_messages: report.validation_messages.len() as u64,
        });
        Ok(())
    })
}

/// How long the GPU's thread has taken so far to turn packets into host commands, without its waits.
#[unsafe(no_mangle)]
pub extern "C" fn puck_recording_time(
    gpu: Option<&PuckGpu>,
    nanoseconds: Option<&mut MaybeUninit<u64>>,
) -> PuckResult {
    on(gpu, |gpu| {
        given(nanoseconds, "nanoseconds")?.write(gpu.recording_time().as_nanos() as u64);
        Ok(())
    })
}

/// Calls `each` with every cause of a refusal, a fault or a validation message so far, and how often it came.
#[unsafe(no_mangle)]
pub extern "C" fn puck_list_problems(
    gpu: Option<&PuckGpu>,
    each: Option<extern "C" fn(user: *mut c_void, kind: PuckProblem, reason: *const c_char, count: u64)>,
    user: *mut c_void,
) -> PuckResult {
    on(gpu, |gpu| {
        let (each, report) = (given(each, "each")?, gpu.report());
        let messages =
            report.validation_messages.into_iter().map(|reason| Tally { reason, count: 1 }).collect();
        for (kind, tallies) in [
            (PUCK_PROBLEM_SKIPPED, report.skipped),
            (PUCK_PROBLEM_FAULT, report.faults),
            (PUCK_PROBLEM_VALIDATION, messages),
        ] {
            tallies.iter().for_each(|tally| each(user, kind, c_string(&tally.reason).as_ptr(), tally.count));
        }
        Ok(())
    })
}
