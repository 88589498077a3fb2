//! How the back end is set up.

use std::path::PathBuf;

use puck_features::Feature;

/// The choices that a frontend has. The defaults are right for any guest.
#[derive(Clone, Debug)]
pub struct Options {
    /// Part of the name of the device to use, in any case. Without it, the fastest kind of device is taken.
    pub device: Option<String>,
    /// The frontend's device. With it, `device` has no effect, and `validation` only listens to its layers.
    pub shared: Option<crate::SharedDevice>,
    /// Features to leave disabled.
    pub without: Vec<Feature>,
    /// Whether shortcuts that are proven equal to the general paths may be taken.
    pub fast_paths: bool,
    /// A shader whose loops take this many turns between them is ended, and reported as hung.
    pub loop_limit: u32,
    /// A draw of more vertices than this, or a dispatch of more threads, is refused.
    pub work_limit: u64,
    /// The folder in which translations and pipelines persist.
    pub cache: Option<PathBuf>,
    /// Whether the Khronos validation layer runs, with its synchronisation checks.
    pub validation: bool,
    /// Whether Vulkan objects and commands get debug names even if no debugger announces itself.
    pub debug_names: bool,
    /// Whether the GPU time of every dispatch is measured.
    pub timestamps: bool,
    /// Whether the GPU time of every draw is measured. Each then has a render pass of its own.
    pub time_draws: bool,
    /// Whether buffers that shaders use are copied to device memory. By default they are on discrete GPUs.
    pub promote: Option<bool>,
    /// The bytes of device memory that images may take. By default, half of the largest heap.
    pub image_budget: Option<u64>,
    /// The bytes of device memory that copies of guest memory may take. By default, a third of that heap.
    pub mirror_budget: Option<u64>,
    /// The bytes of device memory that Puck may take in all. The default budgets are then shares of this.
    pub memory_limit: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: None,
            shared: None,
            without: Vec::new(),
            fast_paths: true,
            loop_limit: puck_recompiler::Options::LOOP_LIMIT,
            // The console needs several seconds for as many of the shortest shader.
            work_limit: 1 << 36,
            cache: None,
            validation: false,
            debug_names: false,
            timestamps: false,
            time_draws: false,
            promote: None,
            image_budget: None,
            mirror_budget: None,
            memory_limit: None,
        }
    }
}
