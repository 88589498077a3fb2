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
mod stage;
mod stages;
mod tables;

use std::sync::Arc;

use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_recompiler::{Bindings, Code, Shader};
use rustc_hash::FxHashMap;

pub(crate) use layout_table::LayoutTable;
pub(crate) use layouts::Layouts;
pub(crate) use library::{Library, Source};
pub(crate) use module::{Module, ModuleId};
pub use plain::Plain;
pub use replacements::{Replacement, ReplacementError};
pub(crate) use stage::{Sets, Stage};
pub(crate) use stages::draw_shaders;
pub use stages::each_shader;

use crate::memory::range;
use crate::surface::Surfaces;
use crate::{Context, Error, Result, Watch};
use reader::Reader;

/// Past this many, all are forgotten. They come back from the library without being translated.
const MAX_PROGRAMS: usize = 1 << 16;

/// A module, and the code at one address that it is known to match.
struct Resident {
    module: Arc<Module>,
    code: Vec<Watch>,
}

/// Names a shader's address and state until [`Shaders::trim`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Program(usize);

/// The shaders that the guest has used.
pub(crate) struct Shaders {
    by_shader: FxHashMap<Shader, Program>,
    /// Each with its variants, the last one used first.
    programs: Vec<(Shader, Vec<Resident>)>,
    library: Arc<Library>,
    tables: tables::Tables,
    pub layouts: Layouts,
}

impl Shaders {
    pub fn new(context: &Context) -> Self {
        Self {
            by_shader: FxHashMap::default(),
            programs: Vec::new(),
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
            self.programs.push((shader.clone(), Vec::new()));
            Program(self.programs.len() - 1)
        })
    }

    pub fn shader(&self, program: Program) -> &Shader {
        &self.programs[program.0].0
    }

    /// The same program, made to load whatever of its user data is late.
    pub fn with_late_user_data(&mut self, program: Program, registers: &Registers) -> Program {
        self.programs[program.0]
            .0
            .with_late_user_data(registers)
            .map_or(program, |shader| self.program(shader))
    }

    /// Keeps the table bounded. No [`Program`] from before may be used afterwards.
    pub fn trim(&mut self) {
        if self.programs.len() > MAX_PROGRAMS {
            self.forget();
        }
    }

    /// Lets go of all modules. No [`Program`] from before may be used afterwards.
    pub fn forget(&mut self) {
        self.by_shader.clear();
        self.programs.clear();
    }

    /// The variant of `program` that fits the descriptors which it has now, with its plan evaluated.
    #[inline]
    pub fn select(
        &mut self,
        context: &mut Context,
        surfaces: &mut Surfaces,
        registers: &Registers,
        program: Program,
        bindings: &mut Bindings,
    ) -> Result<&Arc<Module>> {
        let (shader, variants) = &mut self.programs[program.0];
        variants.retain_mut(|variant| !variant.code.iter_mut().any(|code| context.changed(code)));
        let mut reader = Reader::new(context, surfaces, &mut self.tables);
        let mut fits = |module: &Module, reader: &mut Reader<'_>| {
            module.translation.plan.evaluate(registers, shader.address, reader, bindings)
        };
        match variants.iter().position(|variant| fits(&variant.module, &mut reader)) {
            Some(index) => variants[..=index].rotate_right(1),
            None => {
                reader.check()?;
                let module = self.library.module(shader, registers, &mut reader)?;
                if !fits(&module, &mut reader) {
                    return Err(Error::unsupported(
                        "the CPU changed a descriptor while its shader was translated",
                    ));
                }
                let code =
                    module.translation.code.iter().map(|code| watch(reader.context, shader.address, code));
                variants.insert(0, Resident { code: code.collect(), module });
            }
        }
        reader.check()?;
        Ok(&variants[0].module)
    }
}

fn watch(context: &Context, shader: GuestAddress, code: &Code) -> Watch {
    context.watch(range(shader + code.offset.cast_unsigned(), size_of_val(&code.words[..]) as u64))
}
