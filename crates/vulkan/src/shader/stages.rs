//! Which shaders a draw or a dispatch runs, for tools that have no device.

use std::ops::Deref;

use puck_features::Enabled;
use puck_hardware::registers::Registers;
use puck_recompiler::{Linkage, Shader, Translation};

use crate::state::{assist, pixel_shader};
use crate::{Error, Result};

/// Shows `visit` each shader of a draw, or else of a dispatch. It returns the translation, if it has one: a vertex
/// shader's outputs are laid out for the pixel shader that it is drawn with.
pub fn each_shader<T: Deref<Target = Translation>>(
    registers: &Registers,
    is_draw: bool,
    enabled: &Enabled,
    mut visit: impl FnMut(Shader) -> Option<T>,
) -> Result<()> {
    if !is_draw {
        visit(Shader::compute(registers).map_err(Error::unsupported)?);
        return Ok(());
    }
    let primitive = crate::assembly::primitive(registers)?;
    for shader in [Shader::hull(registers), Shader::emitter(registers, primitive)] {
        shader.map_err(Error::unsupported)?.and_then(&mut visit);
    }
    let rasterised = primitive.rasterised(registers);
    let assist = assist(registers, rasterised, enabled);
    let pixel = pixel_shader(registers, rasterised, assist.expands).and_then(&mut visit);
    let varyings = pixel.as_ref().map_or(&[][..], |pixel| &pixel.varyings);
    visit(Shader::geometry(registers, &Linkage { primitive, varyings, assist }).map_err(Error::unsupported)?);
    Ok(())
}
