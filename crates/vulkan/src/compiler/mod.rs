//! Translating and compiling, on any thread.
//!
//! Each module and pipeline is made once, by the first thread that wants it. Recording never waits for a job to be
//! taken: it does the work itself, unless another thread is already at it. So the jobs only ever save it time.

mod foresight;
mod guess;
mod scout;
mod workers;

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use puck_features::Feature;

pub(crate) use foresight::Foresight;
pub(crate) use workers::Task;
pub use workers::{STACK_BYTES, Workers};

use crate::cache::Cache;
use crate::pipeline::{Recipe, Slots};
use crate::shader::{LayoutTable, Library};
use crate::{Device, Options, Result};

const MOST_THREADS: usize = 16;

/// A crash loses the pipelines of this last stretch of time.
const SAVE_DELAY: Duration = Duration::from_secs(1);
/// A large cache is saved less often: the pause is this many times as long as the last save took.
const SAVE_PAUSE: u32 = 20;

/// What the threads of one GPU share.
pub(crate) struct Compiler {
    pub device: Arc<Device>,
    pub cache: Arc<Cache>,
    pub layouts: Arc<LayoutTable>,
    pub library: Arc<Library>,
    pub slots: Slots,
    pub workers: Arc<Workers>,
    /// Whether a pipeline is first linked from libraries.
    pub links: bool,
    /// The most pipelines that are kept.
    pub limit: usize,
    guessed: guess::Guessed,
    will_save: AtomicBool,
    save_nanoseconds: AtomicU64,
}

impl Compiler {
    pub fn new(device: &Arc<Device>, cache: &Arc<Cache>, options: &Options) -> Result<Arc<Self>> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
        let threads = options.compiling.threads.unwrap_or_else(cores);
        // What is timed must be the final code.
        let gains = !device.compiler.is_lazy && !options.time_draws;
        let can_link = device.enabled.has(Feature::GraphicsPipelineLibrary) && device.compiler.links_well;
        let layouts = Arc::new(LayoutTable::new(device)?);
        Ok(Arc::new(Self {
            device: Arc::clone(device),
            cache: Arc::clone(cache),
            library: Arc::new(Library::new(device, cache, &layouts, options)?),
            layouts,
            slots: Slots::default(),
            workers: Workers::new(threads),
            links: can_link && threads > 0 && options.compiling.link.unwrap_or(gains),
            limit: options.compiling.pipeline_limit,
            guessed: guess::Guessed::default(),
            will_save: AtomicBool::new(false),
            save_nanoseconds: AtomicU64::new(0),
        }))
    }

    /// Has a thread run `job` soon.
    pub fn post(self: &Arc<Self>, task: Task, job: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let compiler = Arc::clone(self);
        self.workers.post(task, Duration::ZERO, move || job(&compiler));
    }

    /// Starts to build the pipelines that earlier runs used.
    pub fn preload(self: &Arc<Self>) {
        // A debug name has the address of a shader, which only its draw tells.
        if self.device.names.is_some() {
            return;
        }
        for index in 0..self.cache.listed.len().min(self.limit) {
            self.post(Task::Listed, move |compiler| _ = compiler.build_listed(&compiler.cache.listed[index]));
        }
    }

    fn build_listed(self: &Arc<Self>, recipe: &Recipe) -> Option<()> {
        let slot = match *recipe {
            Recipe::Compute(module) => self.slots.compute(&self.library.by_id(module)?),
            Recipe::Graphics { vertex, pixel, ref state } => {
                let pixel = pixel.map_or(Some(None), |pixel| self.library.by_id(pixel).map(Some))?;
                self.slots.graphics(&self.library.by_id(vertex)?, pixel.as_ref(), state)
            }
        };
        slot.build_ahead(self);
        Some(())
    }

    /// Has the cache written before long, with whatever else is new by then.
    pub fn save_soon(self: &Arc<Self>) {
        if !self.cache.is_on_disk() || self.will_save.swap(true, Relaxed) {
            return;
        }
        let (compiler, last) = (Arc::clone(self), Duration::from_nanos(self.save_nanoseconds.load(Relaxed)));
        self.workers.post(Task::Saving, SAVE_DELAY.max(last * SAVE_PAUSE), move || {
            compiler.will_save.store(false, Relaxed);
            let start = Instant::now();
            compiler.cache.save();
            compiler.save_nanoseconds.store(start.elapsed().as_nanos() as u64, Relaxed);
        });
    }

    /// Drops the pipelines and the modules that only these tables hold.
    pub fn forget_unused(&self) {
        self.slots.forget_unused();
        self.library.forget_unused();
        self.guessed.clear();
    }
}
