//! The frontend's choices.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use puck_features::Feature;
use puck_hardware::Guest;

/// How a [`Gpu`](crate::Gpu) is set up. Start from [`Config::new`], whose settings are right for any guest.
#[derive(Clone, Debug)]
pub struct Config {
    /// The GPU to stand in for.
    pub guest: Guest,
    /// Part of the name of the host GPU, in any case. Without it, the fastest kind of device is taken.
    pub device: Option<String>,
    /// The frontend's device, to run on instead of one of Puck's own. `device` then does nothing, and
    /// `validation` only collects what the frontend's own layers say.
    pub shared_device: Option<crate::SharedDevice>,
    /// Host features to leave disabled.
    pub without: Vec<Feature>,
    /// Whether shortcuts that are proven equal to the general paths may be taken.
    pub fast_paths: bool,
    /// A shader whose loops take this many turns between them is ended, and reported as hung.
    pub loop_limit: u32,
    /// A draw of more vertices than this, or a dispatch of more threads, is refused.
    pub work_limit: u64,
    /// The folder in which translations and pipelines persist between runs.
    pub cache: Option<PathBuf>,
    /// How shaders are compiled and cached.
    pub compiling: crate::Compiling,
    /// Whether the Khronos validation layer runs, with its synchronisation checks.
    pub validation: bool,
    /// Whether Vulkan objects and commands get debug names even if no debugger announces itself.
    pub debug_names: bool,
    /// Whether buffers that shaders use are copied to device memory. By default they are on discrete GPUs.
    pub promote: Option<bool>,
    /// The bytes of device memory that cached images may take. By default, half of the largest heap.
    pub image_budget: Option<u64>,
    /// The bytes of device memory that copies of guest memory may take. By default, a third of that heap.
    pub mirror_budget: Option<u64>,
    /// The bytes of device memory that Puck may take in all. The default budgets are then shares of this.
    pub memory_limit: Option<u64>,
    /// Whether each dispatch's GPU time is measured, for [`Gpu::take_dispatch_times`](crate::Gpu::take_dispatch_times).
    pub time_dispatches: bool,
    /// Whether each draw's GPU time is measured, for [`Gpu::take_draw_times`](crate::Gpu::take_draw_times).
    pub time_draws: bool,
    /// How long a queue may wait on memory before its submission is dropped with a fault.
    ///
    /// By default it waits for ever, since the guest's CPU may only be paused; the frontend hears of it
    /// through [`Event::Stalled`](crate::Event::Stalled).
    pub stall_limit: Option<Duration>,
}

impl Config {
    /// The default settings for `guest`.
    pub fn new(guest: Guest) -> Self {
        Self {
            guest,
            device: None,
            shared_device: None,
            without: Vec::new(),
            fast_paths: true,
            loop_limit: puck_vulkan::Options::default().loop_limit,
            work_limit: puck_vulkan::Options::default().work_limit,
            cache: None,
            compiling: crate::Compiling::default(),
            validation: false,
            debug_names: false,
            promote: None,
            image_budget: None,
            mirror_budget: None,
            memory_limit: None,
            time_dispatches: false,
            time_draws: false,
            stall_limit: None,
        }
    }

    /// The part of these settings that the Vulkan back end takes.
    pub fn vulkan_options(&self) -> puck_vulkan::Options {
        puck_vulkan::Options {
            device: self.device.clone(),
            shared: self.shared_device.clone(),
            without: self.without.clone(),
            fast_paths: self.fast_paths,
            loop_limit: self.loop_limit,
            work_limit: self.work_limit,
            cache: self.cache.clone(),
            compiling: self.compiling.clone(),
            validation: self.validation,
            debug_names: self.debug_names,
            promote: self.promote,
            image_budget: self.image_budget,
            mirror_budget: self.mirror_budget,
            memory_limit: self.memory_limit,
            timestamps: self.time_dispatches,
            time_draws: self.time_draws,
        }
    }
}

/// What a capture holds.
#[derive(Clone, Copy, Debug)]
pub struct CaptureOptions {
    /// Whether frames and read-back results are kept, so that a replay checks itself. On by default.
    pub results: bool,
    /// How many frames are presented before recording begins.
    pub skip_frames: u64,
    /// After how many recorded frames the capture ends by itself.
    pub frames: Option<NonZeroU64>,
}

impl Default for CaptureOptions {
    fn default() -> Self {
        Self { results: true, skip_frames: 0, frames: None }
    }
}
