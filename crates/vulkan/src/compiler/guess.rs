//! Translates and compiles for work that recording has yet to reach.
//!
//! Whatever comes of it is found by content and checked against the real work, like all else in the library.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use puck_command_processor::Draw;
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_memory::AddressSpace;
use puck_recompiler::{Guest, Kind, Shader, Stage, Translation};
use rustc_hash::{FxHashSet, FxHasher};

use super::Compiler;
use super::foresight::Sight;
use crate::geometry::{Demand, better_form};
use crate::pipeline::check_stages;
use crate::shader::{Module, Plain, Source, draw_shaders};
use crate::state::{self, Fixed, Setting, Targets};
use crate::{Device, Error, Result};

/// So much of a shader's code tells it from what was at its address before, nearly always.
const TELLING_DWORDS: usize = 256;

const MOST_REMEMBERED: usize = 1 << 16;

/// The signatures of the work that has been compiled for.
#[derive(Default)]
pub(super) struct Guessed(Mutex<FxHashSet<u64>>);

impl Guessed {
    pub fn has(&self, signature: u64) -> bool {
        self.0.lock().contains(&signature)
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    fn add(&self, signature: u64) {
        let mut all = self.0.lock();
        if all.len() >= MOST_REMEMBERED {
            all.clear();
        }
        all.insert(signature);
    }
}

/// A draw or a dispatch that will probably come.
pub(super) struct Guess {
    pub sight: Arc<Sight>,
    pub registers: Registers,
    /// Nothing for a dispatch.
    pub draw: Option<Draw>,
    pub signature: u64,
}

impl Guess {
    /// A hash that work with the same pipelines shares, if anything can be told of them.
    pub fn signature(
        device: &Device,
        space: &AddressSpace,
        registers: &Registers,
        draw: Option<&Draw>,
    ) -> Option<u64> {
        let mut hasher = FxHasher::default();
        let fixed = draw.map(|_| fixed(device, registers, u8::MAX)).transpose().ok()?;
        (fixed.as_ref().map(|fixed| &fixed.baked), draw.map(size_class)).hash(&mut hasher);
        let add = |shader: Shader| {
            let mut code = [0; TELLING_DWORDS];
            Plain(space).read(shader.address, &mut code);
            (shader, code).hash(&mut hasher);
            None
        };
        visit(registers, fixed.as_ref(), add).ok().map(|()| hasher.finish())
    }

    pub fn make(&self, compiler: &Arc<Compiler>) {
        if !self.sight.is_closed() && self.build(compiler).is_ok() {
            compiler.guessed.add(self.signature);
        }
    }

    fn build(&self, compiler: &Arc<Compiler>) -> Result<()> {
        let (mut vertex, mut pixel) = (None, None);
        for module in self.modules(compiler)? {
            match module.translation.kind {
                Kind::Pixel => pixel = Some(module),
                Kind::Vertex | Kind::Mesh { .. } => vertex = Some(module),
                _ => {
                    compiler.slots.compute(&module).build_ahead(compiler);
                    vertex = module.pull.clone();
                }
            }
        }
        if let Some(vertex) = vertex {
            check_stages(&vertex, pixel.as_deref(), &self.registers)?;
            let outputs = pixel.as_ref().map_or(0, |pixel| pixel.translation.color_outputs);
            let state = fixed(&compiler.device, &self.registers, outputs)?.baked;
            compiler.slots.graphics(&vertex, pixel.as_ref(), &state).build_ahead(compiler);
        }
        Ok(())
    }

    fn modules(&self, compiler: &Compiler) -> Result<Vec<Arc<Module>>> {
        let fixed = self.draw.map(|_| fixed(&compiler.device, &self.registers, u8::MAX)).transpose()?;
        let mut modules = Ok(Vec::new());
        visit(&self.registers, fixed.as_ref(), |shader| {
            let found = modules.as_mut().ok()?;
            match self.module(compiler, &shader) {
                Ok(module) => found.push(module),
                Err(error) => modules = Err(error),
            }
            modules.as_ref().ok()?.last().cloned().map(Translated)
        })?;
        modules
    }

    /// The module of `shader`, in the form that the draw will take.
    fn module(&self, compiler: &Compiler, shader: &Shader) -> Result<Arc<Module>> {
        let translate = |shader| compiler.library.module(shader, &self.registers, &mut &*self.sight);
        let module = translate(shader)?;
        let (Some(draw), Stage::Geometry(_)) = (&self.draw, &shader.state.stage) else { return Ok(module) };
        // What is no plain list is about a primitive for each vertex, and is given indices.
        let listed = crate::assembly::listed_vertices(&self.registers, draw)?;
        let demand = Demand {
            primitives: draw.count / listed.unwrap_or(1),
            instances: draw.instances,
            has_indices: draw.indices.is_some() || listed.is_none(),
            counts_statistics: false,
            fast_paths: compiler.library.options.fast_paths,
        };
        better_form(
            (&self.registers, &compiler.library.options.enabled),
            (shader, &module.translation),
            &demand,
        )
        .as_ref()
        .map_or(Ok(module), translate)
    }
}

/// Draws of one class mostly take the same form of their primitive shader.
pub(super) fn size_class(draw: &Draw) -> (u32, bool) {
    ((u64::from(draw.count) * u64::from(draw.instances) / 3).max(1).ilog2() / 2, draw.indices.is_some())
}

/// Shows `each` the shaders of a draw with the `fixed` state, or else of a dispatch.
fn visit(
    registers: &Registers,
    fixed: Option<&Fixed>,
    mut each: impl FnMut(Shader) -> Option<Translated>,
) -> Result<()> {
    match fixed {
        Some(fixed) => draw_shaders(registers, fixed.assist(), each),
        None => Shader::compute(registers).map(|shader| drop(each(shader))).map_err(Error::unsupported),
    }
}

/// The state of a draw whose pixel shader has `outputs`.
fn fixed(device: &Device, registers: &Registers, outputs: u8) -> Result<Fixed> {
    let primitive = crate::assembly::primitive(registers)?.rasterised(registers);
    let expands = state::expands(registers, primitive, &device.enabled);
    let setting = Setting { targets: Targets::foreseen(device, registers)?, primitive, expands, outputs };
    Fixed::new(registers, &setting, &device.enabled)
}

struct Translated(Arc<Module>);

impl Deref for Translated {
    type Target = Translation;

    fn deref(&self) -> &Translation {
        &self.0.translation
    }
}

/// The lock is taken for each access, so that closing the sight never waits for a translation.
impl Guest for &Sight {
    fn read(&mut self, address: GuestAddress, words: &mut [u32]) -> usize {
        Plain(&self.space.read()).read(address, words)
    }

    fn contiguous(&mut self, address: GuestAddress, size: u64) -> bool {
        Plain(&self.space.read()).contiguous(address, size)
    }

    fn writable(&mut self, address: GuestAddress, size: u64) -> bool {
        Plain(&self.space.read()).writable(address, size)
    }

    fn table_size(&mut self, address: GuestAddress, size: u64, end_is_unknown: bool) -> u64 {
        Plain(&self.space.read()).table_size(address, size, end_is_unknown)
    }
}

impl Source for &Sight {
    const IS_EXACT: bool = false;

    fn check(&mut self) -> Result<()> {
        if self.is_closed() { Err(Error::unsupported("guest memory has changed")) } else { Ok(()) }
    }
}
