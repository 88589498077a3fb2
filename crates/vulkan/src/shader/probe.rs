//! Guest memory as a debugger's translations read it.

use puck_recompiler::Guest;

use super::Shaders;
use super::reader::Reader;
use crate::surface::Surfaces;
use crate::{Context, Result};

impl Shaders {
    pub fn with_guest<R>(
        &mut self,
        context: &mut Context,
        surfaces: &mut Surfaces,
        look: impl FnOnce(&mut dyn Guest) -> R,
    ) -> Result<R> {
        let mut reader = Reader::new(context, surfaces, &mut self.tables);
        let seen = look(&mut reader);
        reader.check().map(|()| seen)
    }
}
