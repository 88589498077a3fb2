//! Which shaders a draw or a dispatch runs, for tools that have no device.

use std::ops::Deref;

use puck_features::Enabled;
use puck_hardware::registers::Registers;
use puck_recompiler::{Assist, Linkage, Shader, Translation};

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
    let rasterised = crate::assembly::primitive(registers)?.rasterised(registers);
    draw_shaders(registers, assist(registers, rasterised, enabled), visit)
}

/// The same for a draw whose `assist` is known.
pub(crate) fn draw_shaders<T: Deref<Target = Translation>>(
    registers: &Registers,
    assist: Assist,
    mut visit: impl FnMut(Shader) -> Option<T>,
) -> Result<()> {
    let primitive = crate::assembly::primitive(registers)?;
    for shader in [Shader::hull(registers), Shader::emitter(registers, primitive)] {
        shader.map_err(Error::unsupported)?.and_then(&mut visit);
    }
    let pixel = pixel_shader(registers, primitive.rasterised(registers), assist.expands).and_then(&mut visit);
    let varyings = pixel.as_ref().map_or(&[][..], |pixel| &pixel.varyings);
    visit(Shader::geometry(registers, &Linkage { primitive, varyings, assist }).map_err(Error::unsupported)?);
    Ok(())
}
