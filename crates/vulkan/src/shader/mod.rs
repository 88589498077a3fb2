//! Guest shaders: found by address, invalidated by writes, and bound with their resources.

mod arrays;
mod layout_table;
mod layouts;
mod library;
mod module;
mod plain;
mod probe;
mod reader;
mod replacements;
mod resources;
mod select;
mod sets;
mod stage;
mod stages;
mod tables;
mod traits;

use std::sync::Arc;

use puck_hardware::registers::Registers;
use puck_memory::AddressSpace;
use puck_recompiler::Shader;
use rustc_hash::FxHashMap;

pub(crate) use layout_table::LayoutTable;
pub(crate) use layouts::Layouts;
pub(crate) use library::{Library, Source};
pub(crate) use module::{Module, ModuleId};
pub use plain::Plain;
pub use replacements::{Replacement, ReplacementError};
pub(crate) use sets::{Bound, Sets};
pub(crate) use stage::Stage;
pub(crate) use stages::draw_shaders;
pub use stages::each_shader;

use crate::sweep::Sweep;
use crate::{Context, Watch};

/// Past this many, all are forgotten. They come back from the library without being translated.
const MAX_PROGRAMS: usize = 1 << 16;

/// A module, and the code at one address that it is known to match.
struct Resident {
    module: Arc<Module>,
    code: Vec<Watch>,
}

/// A shader at one address, with one state.
struct Known {
    shader: Shader,
    /// The last one used comes first.
    variants: Vec<Resident>,
    /// Its stage as the last work left it, while no slot has that.
    parked: Option<Stage>,
}

/// Names a shader's address and state until [`Shaders::trim`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Program(usize);

/// The shaders that the guest has used.
pub(crate) struct Shaders {
    by_shader: FxHashMap<Shader, Program>,
    programs: Vec<Known>,
    /// The number of the first of them. None is used twice.
    first: usize,
    sweep: Sweep,
    library: Arc<Library>,
    tables: tables::Tables,
    pub resources: resources::Resources,
    pub layouts: Layouts,
}

impl Shaders {
    pub fn new(context: &Context) -> Self {
        Self {
            by_shader: FxHashMap::default(),
            programs: Vec::new(),
            first: 0,
            sweep: Sweep::default(),
            resources: resources::Resources::default(),
            library: Arc::clone(&context.compiler.library),
            tables: tables::Tables::default(),
            layouts: Layouts::new(context),
        }
    }

    /// How many translations were made, and not found in a cache.
    pub fn translated(&self) -> u64 {
        self.library.translated()
    }

    pub fn program(&mut self, shader: Shader) -> Program {
        *self.by_shader.entry(shader).or_insert_with_key(|shader| {
            self.programs.push(Known { shader: shader.clone(), variants: Vec::new(), parked: None });
            Program(self.first + self.programs.len() - 1)
        })
    }

    pub fn shader(&self, program: Program) -> &Shader {
        &self.programs[program.0 - self.first].shader
    }

    /// The same program, made to load whatever of its user data is late.
    pub fn with_late_user_data(&mut self, program: Program, registers: &Registers) -> Program {
        self.shader(program).with_late_user_data(registers).map_or(program, |shader| self.program(shader))
    }

    /// Forgets the programs if they are too many, or mostly unmapped. No [`Program`] from before may be used afterwards.
    pub fn trim(&mut self, space: &AddressSpace) {
        let is_gone = |known: &&Known| space.mapped_size(known.shader.address, 1) == 0;
        let (count, stale) = (self.programs.len(), || self.programs.iter().filter(is_gone).count());
        if count > MAX_PROGRAMS || self.sweep.is_due(count, stale) {
            self.forget();
        }
    }

    /// Lets go of all modules. No [`Program`] from before may be used afterwards.
    pub fn forget(&mut self) {
        self.first += self.programs.len();
        self.by_shader.clear();
        self.programs.clear();
    }

    /// Changes when the programs are forgotten.
    pub fn generation(&self) -> usize {
        self.first
    }
}
