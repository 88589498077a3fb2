//! Options that several commands share.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use puck_gpu::{CaptureOptions, Compiling, Config, Feature, Gpu, Guest, Replacement, ReplacementError};

/// Which host features and paths shaders and draws may use.
#[derive(clap::Args)]
#[command(next_help_heading = "Host options")]
pub struct PathOptions {
    /// Leave features disabled, by their Vulkan names (geometryShader), or `subgroups`
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',')]
    pub without: Vec<Feature>,
    /// Take only the general paths
    #[arg(long)]
    pub no_fast_paths: bool,
}

/// Which host GPU runs the work, and how.
#[derive(clap::Args)]
#[command(next_help_heading = "Host options")]
pub struct DeviceOptions {
    /// The host GPU, by a part of its name in `puck devices`
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Keep translations and pipelines in this folder between runs
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The size past which the cache loses what was used longest ago
    #[arg(long, value_name = "MIB", default_value_t = Compiling::default().cache_limit >> 20)]
    cache_limit: u64,
    /// Whose pipelines in the cache are built at the start [default for run: the program and its arguments]
    #[arg(long, value_name = "NAME")]
    title: Option<String>,
    /// The most threads that compile ahead of the draws [default: one for each core, up to 16]
    #[arg(long, value_name = "N")]
    compile_threads: Option<usize>,
    /// Whether pipelines are linked from libraries first [default: true, except on lavapipe]
    #[arg(long, value_name = "BOOL")]
    link_pipelines: Option<bool>,
    /// Run SPIR-V or guest machine code in place of a shader, named as by `puck recompile`; repeatable
    #[arg(long, value_name = "[NAME=]FILE", value_parser = replacement)]
    replace_shader: Vec<Replacement>,
    /// Run under the Khronos validation layer, and count its messages as failures
    #[arg(long)]
    validate: bool,
    /// Give Vulkan objects and commands debug names, even if no debugger announces itself
    #[arg(long)]
    debug_names: bool,
    /// End a shader, and report it as hung, once its loops have taken this many turns
    #[arg(long, value_name = "TURNS", default_value_t = puck_recompiler::Options::LOOP_LIMIT)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i32::MAX.into()))]
    loop_limit: u32,
    /// Refuse a draw with more vertices than this, or a dispatch with more threads
    #[arg(long, value_name = "COUNT", default_value_t = puck_vulkan::Options::default().work_limit)]
    work_limit: u64,
    #[command(flatten)]
    paths: PathOptions,
}

fn replacement(text: &str) -> Result<Replacement, ReplacementError> {
    match text.split_once('=') {
        Some((name, file)) if !Path::new(text).exists() => Replacement::open(Some(name), file.as_ref()),
        _ => Replacement::open(None, text.as_ref()),
    }
}

impl DeviceOptions {
    /// The library's settings for these options.
    pub fn config(&self, guest: Guest) -> Config {
        Config {
            device: self.device.clone(),
            without: self.paths.without.clone(),
            fast_paths: !self.paths.no_fast_paths,
            loop_limit: self.loop_limit,
            work_limit: self.work_limit,
            cache: self.cache.clone(),
            compiling: Compiling {
                title: self.title.clone(),
                cache_limit: self.cache_limit.saturating_mul(1 << 20),
                threads: self.compile_threads,
                link: self.link_pipelines,
                replacements: self.replace_shader.clone(),
                ..Compiling::default()
            },
            validation: self.validate,
            debug_names: self.debug_names,
            ..Config::new(guest)
        }
    }
}

/// Whether and what to capture.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Capture options")]
pub struct CaptureArgs {
    /// Record the GPU's work in this file, for `puck replay`
    #[arg(long, value_name = "FILE")]
    pub capture: Option<PathBuf>,
    /// Start the capture at this frame; the first is 0
    #[arg(long, value_name = "FRAME", default_value_t = 0, requires = "capture")]
    capture_from: u64,
    /// End the capture after this many frames
    #[arg(long, value_name = "COUNT", requires = "capture")]
    capture_frames: Option<NonZeroU64>,
    /// Leave out the frames and read-back results that a replay checks itself against
    #[arg(long, requires = "capture")]
    capture_no_results: bool,
}

impl CaptureArgs {
    /// Starts the capture, if one was asked for. [`Gpu::stop_capture`] ends it.
    pub fn start(&self, gpu: &Gpu) -> Result<()> {
        let Some(path) = &self.capture else { return Ok(()) };
        let options = CaptureOptions {
            results: !self.capture_no_results,
            skip_frames: self.capture_from,
            frames: self.capture_frames,
        };
        gpu.start_capture(path, options).context("cannot start the capture")
    }
}
