//! Getting shaders compiled before they are needed.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use puck_gpu::{Input, PipelineCounts, ReplayError};

use crate::arguments::{given, text};
use crate::gpu::on;
use crate::result::{Failure, call};
use crate::{PuckConfig, PuckGpu, PuckResult};

/// How the pipelines that draws and dispatches used came about. All but the first vary from run to run.
#[repr(C)]
pub struct PuckPipelineCounters {
    /// An earlier run had compiled them with this driver, and left them in the cache.
    pub from_cache: u64,
    /// Another thread had begun to build them before their first use.
    pub ahead: u64,
    /// They were linked from libraries.
    pub linked: u64,
    /// They were linked, and an optimised one has taken their place.
    pub optimised: u64,
}

/// Runs a capture or a scene on a GPU of its own, so that the cache of `config` has its translations and pipelines.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_warm_cache(config: Option<&PuckConfig>, path: *const c_char) -> PuckResult {
    call(|| {
        // SAFETY: the caller's pointers are valid or null.
        let (config, path) = unsafe { (given(config, "config")?.convert()?, text(path, "path")?) };
        let input = Input::open(given(path, "path")?.as_ref()).map_err(Failure::argument)?;
        puck_gpu::warm_cache(config, &input).map(drop).map_err(|error| match &error {
            ReplayError::Step { error: cause, .. } => Failure::new(Failure::from(cause.clone()).0, &error),
            ReplayError::Input(_) => Failure::argument(error),
        })
    })
}

/// Waits until nothing is left to compile in the background, and the cache is written.
#[unsafe(no_mangle)]
pub extern "C" fn puck_finish_compiling(gpu: Option<&PuckGpu>) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.finish_compiling()?))
}

/// The counters of pipelines so far.
#[unsafe(no_mangle)]
pub extern "C" fn puck_pipeline_counters(
    gpu: Option<&PuckGpu>,
    counters: Option<&mut MaybeUninit<PuckPipelineCounters>>,
) -> PuckResult {
    on(gpu, |gpu| {
        let PipelineCounts { from_cache, ahead, linked, optimised, .. } = gpu.report().pipelines;
        given(counters, "counters")?.write(PuckPipelineCounters { from_cache, ahead, linked, optimised });
        Ok(())
    })
}
