//! Captures and saved states.

use std::ffi::{c_char, c_void};
use std::io;
use std::num::NonZeroU64;

use puck_gpu::{CaptureOptions, SaveOptions};

use crate::arguments::{array, given, text};
use crate::gpu::on;
use crate::submit::{fence_handle, queue_code};
use crate::{PuckFence, PuckGpu, PuckQueue, PuckResult};

/// What a capture holds. Zero is the default of every field.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct PuckCaptureOptions {
    /// How many frames are presented before recording begins.
    pub skip_frames: u64,
    /// After how many recorded frames the capture ends by itself. Zero is never.
    pub frames: u64,
    /// Whether the frames and results that a replay would check are left out.
    pub no_results: bool,
}

/// Starts recording to a capture file, at any point in a run. `options` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_start_capture(
    gpu: Option<&PuckGpu>,
    path: *const c_char,
    options: Option<&PuckCaptureOptions>,
) -> PuckResult {
    on(gpu, |gpu| {
        // SAFETY: the caller has a string there, or null.
        let path = given(unsafe { text(path, "path") }?, "path")?;
        let PuckCaptureOptions { skip_frames, frames, no_results } = options.copied().unwrap_or_default();
        Ok(gpu.start_capture(
            path.as_ref(),
            CaptureOptions { results: !no_results, skip_frames, frames: NonZeroU64::new(frames) },
        )?)
    })
}

/// Ends the capture, if there is one, and returns any error that it met.
#[unsafe(no_mangle)]
pub extern "C" fn puck_stop_capture(gpu: Option<&PuckGpu>) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.stop_capture()?))
}

struct Writer(extern "C" fn(*mut c_void, *const c_void, usize) -> bool, *mut c_void);

impl io::Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0(self.1, bytes.as_ptr().cast(), bytes.len());
        written.then_some(bytes.len()).ok_or_else(|| io::Error::other("the frontend's callback failed"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Waits for the work that can finish, and gives `write` the GPU's state, piece by piece. It returns false to
/// give up, and must not call this GPU. The guest's CPU should be paused.
///
/// Without `host_memory`, the frontend's CPU-visible memory is brought up to date but left out.
#[unsafe(no_mangle)]
pub extern "C" fn puck_save_state(
    gpu: Option<&PuckGpu>,
    host_memory: bool,
    write: Option<extern "C" fn(user: *mut c_void, bytes: *const c_void, size: usize) -> bool>,
    user: *mut c_void,
) -> PuckResult {
    on(gpu, |gpu| Ok(gpu.save_state(Writer(given(write, "write")?, user), SaveOptions { host_memory })?))
}

/// Replaces the GPU's state with a saved one of the same guest. A state that is refused changes nothing.
///
/// What was the frontend's memory must be mapped again first. The optional `resumed` gets a fence, to release,
/// for each submission that was unfinished when the state was saved.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn puck_restore_state(
    gpu: Option<&PuckGpu>,
    state: *const c_void,
    size: usize,
    resumed: Option<extern "C" fn(user: *mut c_void, queue: PuckQueue, fence: *mut PuckFence)>,
    user: *mut c_void,
) -> PuckResult {
    on(gpu, |gpu| {
        // SAFETY: the caller has `size` bytes.
        let fences = gpu.restore_state(unsafe { array(state.cast(), size, "state") }?)?;
        if let Some(resumed) = resumed {
            fences
                .into_iter()
                .for_each(|(queue, fence)| resumed(user, queue_code(queue), fence_handle(fence)));
        }
        Ok(())
    })
}
