//! The depth, depth-bounds and stencil tests, all of them dynamic state.

use ash::vk;
use puck_hardware::registers::*;

use super::stencil::{Face, faces};
use super::{Targets, convert, refuse};
use crate::Result;
use crate::surface::SET_STENCIL;

/// The tests, as far as the target has the planes for them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DepthStencil {
    pub test: Option<vk::CompareOp>,
    pub write: bool,
    pub bounds: Option<[f32; 2]>,
    /// For front faces and back faces.
    pub stencil: Option<[vk::StencilOpState; 2]>,
}

/// Whether a draw uses the depth target at all, and if so whether it may write it.
pub(crate) fn depth_target_use(registers: &Registers) -> Option<bool> {
    let control = registers.get::<DbDepthControl>();
    let is_used = control.z_enable() || control.stencil_enable() || control.depth_bounds_enable();
    let writes_stencil = || faces(registers).iter().any(Face::writes);
    is_used.then(|| writes_depth(registers) || control.stencil_enable() && writes_stencil())
}

fn writes_depth(registers: &Registers) -> bool {
    let control = registers.get::<DbDepthControl>();
    control.z_enable() && control.z_write_enable() && !registers.get::<DbDepthView>().z_read_only()
}

impl DepthStencil {
    pub fn new(registers: &Registers, targets: &Targets) -> Result<Self> {
        let Some(target) = targets.depth else { return Ok(Self::default()) };
        if targets.marks {
            return Ok(Self { stencil: Some([SET_STENCIL; 2]), ..Self::default() });
        }
        let control = registers.get::<DbDepthControl>();
        if control.enable_color_writes_on_depth_fail() || control.disable_color_writes_on_depth_pass() {
            return refuse("writing color where the depth test fails, or not where it passes,");
        }
        let bounds =
            [registers.get::<DbDepthBoundsMin>().value(), registers.get::<DbDepthBoundsMax>().value()];
        let mut stencil = None;
        if control.stencil_enable() && target.has_stencil {
            let [front, back] = faces(registers);
            let depth_can_fail = control.z_enable() && target.has_depth && control.zfunc() != convert::ALWAYS;
            stencil = Some([front.state(depth_can_fail)?, back.state(depth_can_fail)?]);
        }
        Ok(Self {
            test: (control.z_enable() && target.has_depth).then(|| convert::compare(control.zfunc())),
            write: writes_depth(registers) && target.has_depth,
            bounds: (control.depth_bounds_enable() && target.has_depth).then(|| bounds.map(super::unit)),
            stencil,
        })
    }
}
