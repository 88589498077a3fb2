//! One place for each pipeline, which the first thread to want it fills.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;
use puck_features::Feature;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::parts::{Part, Parts};
use super::{Pipeline, create};
use crate::compiler::Compiler;
use crate::shader::{Module, ModuleId};
use crate::state::Baked;
use crate::{Owned, Result};

/// All that a pipeline is made of, in terms that hold in any run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly all recipes are of the large kind")]
pub(crate) enum Recipe {
    Compute(ModuleId),
    Graphics { vertex: ModuleId, pixel: Option<ModuleId>, state: Baked },
}

/// The slots of all pipelines that any thread has wanted.
#[derive(Default)]
pub(crate) struct Slots {
    all: Mutex<FxHashMap<Recipe, Arc<Slot>>>,
    parts: Parts,
}

pub(crate) struct Slot {
    pub recipe: Recipe,
    /// Locked while it is made.
    built: Mutex<Option<Built>>,
    optimised: OnceLock<Owned<vk::Pipeline>>,
    is_ahead: AtomicBool,
    /// The compute, vertex or mesh module.
    first: Arc<Module>,
    pixel: Option<Arc<Module>>,
}

struct Built {
    pipeline: Owned<vk::Pipeline>,
    layout: vk::PipelineLayout,
    /// The libraries that it was linked from, if it was.
    parts: Vec<Arc<Part>>,
}

impl Slots {
    pub fn compute(&self, module: &Arc<Module>) -> Arc<Slot> {
        self.get(Recipe::Compute(module.provenance.id), module, None)
    }

    /// The validator must have accepted the modules together, and the state.
    pub fn graphics(&self, vertex: &Arc<Module>, pixel: Option<&Arc<Module>>, state: &Baked) -> Arc<Slot> {
        let id = |module: &Arc<Module>| module.provenance.id;
        self.get(Recipe::Graphics { vertex: id(vertex), pixel: pixel.map(id), state: *state }, vertex, pixel)
    }

    fn get(&self, recipe: Recipe, first: &Arc<Module>, pixel: Option<&Arc<Module>>) -> Arc<Slot> {
        let new = || Slot {
            recipe,
            built: Mutex::default(),
            optimised: OnceLock::new(),
            is_ahead: false.into(),
            first: Arc::clone(first),
            pixel: pixel.cloned(),
        };
        Arc::clone(self.all.lock().entry(recipe).or_insert_with(|| new().into()))
    }

    pub fn forget_unused(&self) {
        self.all.lock().retain(|_, slot| Arc::strong_count(slot) > 1);
        self.parts.forget_unused();
    }
}

impl Slot {
    fn modules(&self) -> impl Iterator<Item = &Module> {
        [&self.first].into_iter().chain(&self.pixel).map(Arc::as_ref)
    }

    pub fn is_replaced(&self) -> bool {
        self.modules().any(|module| module.provenance.is_replaced)
    }

    /// Whether a thread has begun to build it before it was needed.
    pub fn is_ahead(&self) -> bool {
        self.is_ahead.load(Relaxed)
    }

    /// Builds the pipeline unless another thread has begun to. A failure is left for its draw to meet.
    pub fn build_ahead(&self, compiler: &Arc<Compiler>) {
        if let Some(mut built) = self.built.try_lock().filter(|built| built.is_none()) {
            self.is_ahead.store(true, Relaxed);
            *built = self.make(compiler).ok();
        }
    }

    /// The pipeline, and whether it is a linked one.
    pub fn build(&self, compiler: &Arc<Compiler>) -> Result<(Pipeline, bool)> {
        let built = match &mut *self.built.lock() {
            Some(built) => built.handles(),
            empty => empty.insert(self.make(compiler)?).handles(),
        };
        Ok(self.optimised().map_or(built, |raw| (Pipeline { raw, ..built.0 }, false)))
    }

    pub fn optimised(&self) -> Option<vk::Pipeline> {
        self.optimised.get().map(|pipeline| **pipeline)
    }

    /// Compiles the stages together, for the layout of the linked pipeline.
    pub fn optimise(&self, compiler: &Compiler) -> Result<()> {
        let whole = self.whole(compiler, self.layout(compiler)?, vk::PipelineCreateFlags::empty())?;
        self.name(compiler, &whole, "");
        drop(self.optimised.set(whole));
        Ok(())
    }

    fn layout(&self, compiler: &Compiler) -> Result<vk::PipelineLayout> {
        compiler.layouts.pipeline(self.first.layout, self.pixel.as_ref().map(|pixel| pixel.layout))
    }

    fn make(&self, compiler: &Arc<Compiler>) -> Result<Built> {
        let layout = self.layout(compiler)?;
        let (pipeline, parts) = match self.shortcut(compiler, layout) {
            Some(made) => made,
            None => (self.whole(compiler, layout, vk::PipelineCreateFlags::empty())?, Vec::new()),
        };
        self.name(compiler, &pipeline, if parts.is_empty() { "" } else { " (linked)" });
        Ok(Built { pipeline, layout, parts })
    }

    /// The whole pipeline if the driver has it already, or else a linked one. A pipeline of one stage has nothing
    /// to link.
    fn shortcut(
        &self,
        compiler: &Arc<Compiler>,
        layout: vk::PipelineLayout,
    ) -> Option<(Owned<vk::Pipeline>, Vec<Arc<Part>>)> {
        let (Recipe::Graphics { state, .. }, Some(pixel)) = (&self.recipe, &self.pixel) else { return None };
        // The validation layer of Debian 12 loses sight of a mesh shader in a library.
        if !compiler.links || self.first.is_mesh() || self.is_replaced() {
            return None;
        }
        if compiler.device.enabled.has(Feature::PipelineCreationCacheControl)
            && let Ok(whole) =
                self.whole(compiler, layout, vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED)
        {
            return Some((whole, Vec::new()));
        }
        compiler.slots.parts.link(compiler, [&self.first, pixel], layout, state).ok()
    }

    fn whole(
        &self,
        compiler: &Compiler,
        layout: vk::PipelineLayout,
        flags: vk::PipelineCreateFlags,
    ) -> Result<Owned<vk::Pipeline>> {
        let cache = if self.is_replaced() { vk::PipelineCache::null() } else { compiler.cache.pipelines() };
        let target = create::Target { device: &compiler.device, cache, layout, flags };
        match &self.recipe {
            Recipe::Compute(_) => target.compute(&self.first),
            Recipe::Graphics { state, .. } => target.graphics(create::WHOLE, self.modules(), state),
        }
    }

    fn name(&self, compiler: &Compiler, pipeline: &vk::Pipeline, remark: &str) {
        let first = &self.first.provenance.name;
        match &self.pixel {
            Some(pixel) => {
                compiler.device.name(*pipeline, format_args!("{first} {}{remark}", pixel.provenance.name))
            }
            None => compiler.device.name(*pipeline, format_args!("{first}")),
        }
    }
}

impl Built {
    fn handles(&self) -> (Pipeline, bool) {
        (Pipeline { raw: *self.pipeline, layout: self.layout }, !self.parts.is_empty())
    }
}
