//! Host pipelines for guest shaders, as recording finds them: by a small key, with no lock.

mod create;
mod parts;
mod slot;

use std::ops::AddAssign;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use ash::vk;
use puck_hardware::registers::{DbShaderControl, Registers};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub(crate) use slot::{Recipe, Slots};

use crate::compiler::Task;
use crate::executor::Executor;
use crate::shader::Module;
use crate::state::Baked;
use crate::{Context, Error, Result};
use slot::Slot;

/// A pipeline and its layout. They stay valid until the next submission begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pipeline {
    pub raw: vk::Pipeline,
    pub layout: vk::PipelineLayout,
}

/// How the pipelines that draws and dispatches used came about. All but the first vary from run to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PipelineCounts {
    /// An earlier run had compiled them with this driver, and left them in the cache.
    pub from_cache: u64,
    /// Another thread had begun to build them before their first use.
    pub ahead: u64,
    /// They were linked from libraries.
    pub linked: u64,
    /// They were linked, and an optimised one has taken their place.
    pub optimised: u64,
}

impl AddAssign for PipelineCounts {
    fn add_assign(&mut self, other: Self) {
        self.from_cache += other.from_cache;
        self.ahead += other.ahead;
        self.linked += other.linked;
        self.optimised += other.optimised;
    }
}

/// Modules go by their ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Compute { module: u64 },
    Graphics { vertex: u64, pixel: Option<u64>, state: usize },
}

impl Key {
    pub fn graphics(vertex: &Module, pixel: Option<&Module>, state: usize) -> Self {
        Self::Graphics { vertex: vertex.id, pixel: pixel.map(|pixel| pixel.id), state }
    }
}

struct Entry {
    pipeline: Pipeline,
    /// The submission that used it last.
    used: u64,
    /// It is linked, and no optimised one has been asked for.
    is_provisional: bool,
    slot: Arc<Slot>,
}

/// The pipelines that have been used.
pub(crate) struct Pipelines {
    made: FxHashMap<Key, Entry>,
    /// A number for each distinct state, so that a change of shader alone hashes little. None is used twice.
    states: FxHashMap<Baked, usize>,
    numbered: usize,
    submission: u64,
    /// Carries the keys whose optimised pipeline is ready.
    optimised: (Sender<Key>, Receiver<Key>),
    created: u64,
    pub counts: PipelineCounts,
}

impl Default for Pipelines {
    fn default() -> Self {
        Self {
            made: FxHashMap::default(),
            states: FxHashMap::default(),
            numbered: 0,
            submission: 0,
            optimised: channel(),
            created: 0,
            counts: PipelineCounts::default(),
        }
    }
}

impl Pipelines {
    pub fn count(&self) -> u64 {
        self.created
    }

    /// The number that [`Self::graphics`] knows `state` by.
    pub fn number(&mut self, state: &Baked) -> usize {
        *self.states.entry(*state).or_insert_with(|| {
            self.numbered += 1;
            self.numbered
        })
    }

    pub fn compute(&mut self, context: &Context, module: &Arc<Module>) -> Result<Pipeline> {
        let key = Key::Compute { module: module.id };
        self.get(context, key)
            .map_or_else(|| self.add(context, key, context.compiler.slots.compute(module)), Ok)
    }

    #[inline]
    pub fn graphics(
        &mut self,
        context: &mut Context,
        registers: &Registers,
        (vertex, pixel): (&Arc<Module>, Option<&Arc<Module>>),
        (number, state): (usize, &Baked),
    ) -> Result<Pipeline> {
        let key = Key::graphics(vertex, pixel.map(Arc::as_ref), number);
        if let Some(pipeline) = self.get(context, key) {
            return Ok(pipeline);
        }
        check_stages(vertex, pixel.map(Arc::as_ref), registers)?;
        let slot = context.compiler.slots.graphics(vertex, pixel, state);
        if !slot.is_ahead() && !context.cache.has(&slot.recipe) {
            context.look_ahead(registers);
        }
        self.add(context, key, slot)
    }

    #[inline]
    fn get(&mut self, context: &Context, key: Key) -> Option<Pipeline> {
        let entry = self.made.get_mut(&key)?;
        // A pipeline that only one submission uses is not worth compiling twice.
        if std::mem::replace(&mut entry.used, self.submission) != self.submission && entry.is_provisional {
            entry.optimise(context, key, self.optimised.0.clone());
        }
        Some(entry.pipeline)
    }

    #[cold]
    fn add(&mut self, context: &Context, key: Key, slot: Arc<Slot>) -> Result<Pipeline> {
        self.counts.ahead += u64::from(slot.is_ahead());
        let (pipeline, is_linked) = slot.build(&context.compiler)?;
        self.created += 1;
        self.counts.linked += u64::from(is_linked);
        if !slot.is_replaced() {
            self.counts.from_cache += u64::from(context.cache.has(&slot.recipe));
            if context.cache.list(&slot.recipe) {
                context.compiler.save_soon();
            }
        }
        self.made.insert(key, Entry { pipeline, used: self.submission, is_provisional: is_linked, slot });
        Ok(pipeline)
    }

    fn swap_in_optimised(&mut self) {
        for key in self.optimised.1.try_iter() {
            if let Some(entry) = self.made.get_mut(&key)
                && let Some(optimised) = entry.slot.optimised()
            {
                entry.pipeline.raw = optimised;
                self.counts.optimised += 1;
            }
        }
    }

    /// Keeps at most `count` pipelines, those used last, and the numbers of their states.
    fn keep(&mut self, count: usize) {
        let mut keys: Vec<_> = self.made.iter().map(|(&key, entry)| (entry.used, key)).collect();
        keys.sort_unstable_by_key(|&(used, _)| std::cmp::Reverse(used));
        keys.iter().skip(count).for_each(|(_, key)| drop(self.made.remove(key)));
        let state = |key: &Key| if let &Key::Graphics { state, .. } = key { Some(state) } else { None };
        let used: FxHashSet<_> = self.made.keys().filter_map(state).collect();
        self.states.retain(|_, number| used.contains(number));
    }
}

impl Entry {
    #[cold]
    fn optimise(&mut self, context: &Context, key: Key, ready: Sender<Key>) {
        self.is_provisional = false;
        let slot = Arc::downgrade(&self.slot);
        context.compiler.post(Task::Optimising, move |compiler| {
            // After a failure, the linked pipeline stays.
            if slot.upgrade().is_some_and(|slot| slot.optimise(compiler).is_ok()) {
                compiler.save_soon();
                let _ = ready.send(key);
            }
        });
    }
}

impl Executor {
    /// Comes before a submission, when nothing remembers a [`Pipeline`] or a program. Optimised pipelines take
    /// their places, and past the limit those that were used longest ago go, with their shaders.
    pub fn renew_pipelines(&mut self) {
        let Self { context, pipelines, shaders, .. } = self;
        pipelines.submission += 1;
        pipelines.swap_in_optimised();
        let limit = context.compiler.limit;
        let most = pipelines.made.len().max(pipelines.states.len()).max(context.compiler.library.size() / 2);
        // If the wait fails, so will the submission.
        if most > limit && context.drain().is_ok() {
            pipelines.keep(limit / 4 * 3);
            shaders.forget();
            context.compiler.forget_unused();
        }
    }
}

/// Checks that two modules make a pipeline for a draw with these registers.
pub(crate) fn check_stages(vertex: &Module, pixel: Option<&Module>, registers: &Registers) -> Result<()> {
    let tests_first = registers.get::<DbShaderControl>().depth_before_shader();
    puck_validator::check_stages(&vertex.checked, pixel.map(|pixel| &pixel.checked), tests_first)
        .map_err(|refusal| Error::invalid(&refusal, registers))
}
