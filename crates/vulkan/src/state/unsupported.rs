//! Modes of the rasteriser that Puck cannot draw on any host.

use puck_hardware::Guest;
use puck_hardware::registers::{DbShaderControl, GeStereoCntl, PaClVsOutCntl, PaScFsrEnable, Registers};

use super::refuse;
use crate::Result;

pub(super) fn check(registers: &Registers) -> Result<()> {
    let is_scaled = registers.guest() == Guest::Ps5 && registers.get::<PaScFsrEnable>().0 != 0;
    let modes = [
        (is_scaled, "flexible scale rasterisation"),
        (registers.get::<PaClVsOutCntl>().use_vtx_kill_flag(), "a vertex's kill flag"),
        (registers.get::<PaClVsOutCntl>().use_vtx_line_width(), "a line width for each vertex"),
        (registers.get::<GeStereoCntl>().en_stereo(), "stereo rendering"),
        (registers.get::<DbShaderControl>().primitive_ordered_pixel_shader(), "primitive-ordered shading"),
    ];
    modes.into_iter().find(|&(is_on, _)| is_on).map_or(Ok(()), |(_, mode)| refuse(mode))
}
