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
    /// How shaders are compiled and cached.
    pub compiling: Compiling,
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

/// How shaders are compiled and cached.
#[derive(Clone, Debug)]
pub struct Compiling {
    /// What the guest program is called. Programs that share a cache each build only their own pipelines at the start.
    pub title: Option<String>,
    /// The bytes that the cache's folder may take. By default 1 GiB.
    pub cache_limit: u64,
    /// The most pipelines that are kept in memory. By default 32,768.
    pub pipeline_limit: usize,
    /// The most threads that compile in the background. By default one for each core, up to 16. With none, each
    /// draw compiles what it needs.
    pub threads: Option<usize>,
    /// Whether pipelines are linked from libraries first, if the device can. By default, unless its driver
    /// compiles nothing before the first draw.
    pub link: Option<bool>,
    /// Files that stand in for guest shaders.
    pub replacements: Vec<crate::Replacement>,
}

impl Default for Compiling {
    fn default() -> Self {
        let (cache_limit, pipeline_limit) = (1 << 30, 1 << 15);
        Self { title: None, cache_limit, pipeline_limit, threads: None, link: None, replacements: Vec::new() }
    }
}

impl Options {
    /// What translations for `device` may use.
    pub fn translation(&self, device: &crate::Device) -> puck_recompiler::Options {
        let Self { fast_paths, loop_limit, .. } = *self;
        puck_recompiler::Options { fast_paths, loop_limit, ..puck_recompiler::Options::new(device.enabled) }
    }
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
            compiling: Compiling::default(),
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
