//! The four libraries that a graphics pipeline is linked from.
//!
//! Both shader libraries are made for the layout of the whole pipeline. That takes a few more of them than
//! independent sets would, but a linked pipeline and its optimised successor then share all that is bound.

use std::sync::Arc;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Subset};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::create::Target;
use crate::compiler::{Compiler, Task};
use crate::shader::{Module, ModuleId};
use crate::state::Baked;
use crate::{Owned, Result};

/// A library's subset of the state, its module and layout if it has a shader, and the state that it reads.
type Key = (Subset, Option<(ModuleId, vk::PipelineLayout)>, Baked);

#[derive(Default)]
pub(super) struct Parts(Mutex<FxHashMap<Key, Arc<Part>>>);

pub(super) struct Part {
    /// Locked while it is made.
    library: Mutex<Option<Owned<vk::Pipeline>>>,
    subset: Subset,
    shader: Option<(Arc<Module>, vk::PipelineLayout)>,
    state: Baked,
}

impl Parts {
    /// Links a pipeline, and returns it with what it must not outlive.
    pub fn link(
        &self,
        compiler: &Arc<Compiler>,
        [vertex, pixel]: [&Arc<Module>; 2],
        layout: vk::PipelineLayout,
        state: &Baked,
    ) -> Result<(Owned<vk::Pipeline>, Vec<Arc<Part>>)> {
        let (Baked { topology, formats, blend, modes, clipping, multisample }, rest) =
            (*state, Baked::default());
        // The two libraries that have the multisample state must have the same.
        let parts = [
            (Subset::VERTEX_INPUT_INTERFACE, None, Baked { topology, ..rest }),
            (Subset::FRAGMENT_OUTPUT_INTERFACE, None, Baked { formats, blend, multisample, ..rest }),
            (Subset::PRE_RASTERIZATION_SHADERS, Some(vertex), Baked { modes, clipping, ..rest }),
            (Subset::FRAGMENT_SHADER, Some(pixel), Baked { multisample, ..rest }),
        ]
        .map(|(subset, module, state)| self.get(subset, module.map(|module| (module, layout)), state));
        let [.., last] = &parts;
        if last.library.try_lock().is_some_and(|library| library.is_none()) {
            let last = Arc::clone(last);
            compiler.post(Task::Foreseen, move |compiler| last.build_ahead(compiler));
        }
        let libraries = parts.iter().map(|part| part.build(compiler)).collect::<Result<Vec<_>>>()?;
        // Linking takes less time than a look-up, and would only fill the driver's cache.
        let (cache, flags) = (vk::PipelineCache::null(), vk::PipelineCreateFlags::empty());
        Ok((Target { device: &compiler.device, cache, layout, flags }.link(&libraries)?, parts.into()))
    }

    fn get(
        &self,
        subset: Subset,
        shader: Option<(&Arc<Module>, vk::PipelineLayout)>,
        state: Baked,
    ) -> Arc<Part> {
        let key = (subset, shader.map(|(module, layout)| (module.provenance.id, layout)), state);
        let shader = shader.map(|(module, layout)| (Arc::clone(module), layout));
        let new = || Arc::new(Part { library: Mutex::default(), subset, shader, state });
        Arc::clone(self.0.lock().entry(key).or_insert_with(new))
    }

    pub fn forget_unused(&self) {
        self.0.lock().retain(|_, part| Arc::strong_count(part) > 1);
    }
}

impl Part {
    fn build_ahead(&self, compiler: &Compiler) {
        if let Some(mut library) = self.library.try_lock().filter(|library| library.is_none()) {
            *library = self.make(compiler).ok();
        }
    }

    fn build(&self, compiler: &Compiler) -> Result<vk::Pipeline> {
        match &mut *self.library.lock() {
            Some(library) => Ok(**library),
            empty => Ok(**empty.insert(self.make(compiler)?)),
        }
    }

    fn make(&self, compiler: &Compiler) -> Result<Owned<vk::Pipeline>> {
        let (module, layout) = self.shader.as_ref().map(|(module, layout)| (&**module, *layout)).unzip();
        let (cache, flags) = (compiler.cache.pipelines(), vk::PipelineCreateFlags::LIBRARY_KHR);
        let target = Target { device: &compiler.device, cache, layout: layout.unwrap_or_default(), flags };
        target.graphics(self.subset, module.into_iter(), &self.state)
    }
}
