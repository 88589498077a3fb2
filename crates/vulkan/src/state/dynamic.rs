//! Setting dynamic state: each command only where its value differs from what the pass has.

use ash::vk;

use super::Fixed;
use super::depth::DepthStencil;
use super::raster::Raster;

/// The dynamic state that the open pass has.
#[derive(Default)]
pub(crate) struct Sent {
    viewports: Vec<vk::Viewport>,
    scissors: Vec<vk::Rect2D>,
    raster: Raster,
    depth: DepthStencil,
    blend_constants: [f32; 4],
}

/// Calls `send` with the value of `new`, unless `old` has the same.
#[inline]
fn changed<S, T: PartialEq>(old: Option<&S>, new: &S, value: impl Fn(&S) -> T, send: impl FnOnce(T)) {
    let new = value(new);
    if old.is_none_or(|old| value(old) != new) {
        send(new);
    }
}

impl Fixed {
    /// Sets what differs from `sent`, or `all` of it.
    ///
    /// # Safety
    /// `commands` is recording.
    pub unsafe fn record(
        &self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        sent: &mut Sent,
        all: bool,
    ) {
        let count = self.viewports.count;
        let (viewports, scissors) = (&self.viewports.viewports[..count], &self.viewports.scissors[..count]);
        let values = |it: &vk::Viewport| [it.x, it.y, it.width, it.height, it.min_depth, it.max_depth];
        // SAFETY: the caller vouches for it, and the validator has accepted this state.
        unsafe {
            if all || !sent.viewports.iter().map(values).eq(viewports.iter().map(values)) {
                viewports.clone_into(&mut sent.viewports);
                device.cmd_set_viewport_with_count(commands, viewports);
            }
            if all || sent.scissors != scissors {
                scissors.clone_into(&mut sent.scissors);
                device.cmd_set_scissor_with_count(commands, scissors);
            }
            if all || sent.blend_constants != self.blend_constants {
                device.cmd_set_blend_constants(commands, &self.blend_constants);
            }
            set_raster(device, commands, (!all).then_some(&sent.raster), &self.raster);
            set_depth(device, commands, (!all).then_some(&sent.depth), &self.depth);
        }
        (sent.raster, sent.depth, sent.blend_constants) = (self.raster, self.depth, self.blend_constants);
    }
}

unsafe fn set_raster(device: &ash::Device, commands: vk::CommandBuffer, old: Option<&Raster>, new: &Raster) {
    // SAFETY: as for `Fixed::record`.
    unsafe {
        changed(old, new, |it| it.discard, |on| device.cmd_set_rasterizer_discard_enable(commands, on));
        changed(old, new, |it| it.cull, |cull| device.cmd_set_cull_mode(commands, cull));
        changed(old, new, |it| it.front, |front| device.cmd_set_front_face(commands, front));
        changed(old, new, |it| it.line_width, |width| device.cmd_set_line_width(commands, width));
        changed(old, new, |it| it.bias.is_some(), |on| device.cmd_set_depth_bias_enable(commands, on));
        let bias = |it: &Raster| it.bias.unwrap_or_default();
        changed(old, new, bias, |it| device.cmd_set_depth_bias(commands, it.constant, it.clamp, it.slope));
    }
}

type Tests = DepthStencil;

unsafe fn set_depth(device: &ash::Device, commands: vk::CommandBuffer, old: Option<&Tests>, new: &Tests) {
    let compare = |it: &Tests| it.test.unwrap_or(vk::CompareOp::ALWAYS);
    let bounds = |it: &Tests| it.bounds.unwrap_or([0.0, 1.0]);
    // SAFETY: as for `Fixed::record`.
    unsafe {
        changed(old, new, |it| it.test.is_some(), |on| device.cmd_set_depth_test_enable(commands, on));
        changed(old, new, compare, |compare| device.cmd_set_depth_compare_op(commands, compare));
        changed(old, new, |it| it.write, |on| device.cmd_set_depth_write_enable(commands, on));
        changed(
            old,
            new,
            |it| it.bounds.is_some(),
            |on| device.cmd_set_depth_bounds_test_enable(commands, on),
        );
        changed(old, new, bounds, |[min, max]| device.cmd_set_depth_bounds(commands, min, max));
        changed(old, new, |it| it.stencil.is_some(), |on| device.cmd_set_stencil_test_enable(commands, on));
        if old.is_none_or(|old| old.stencil.is_some()) || new.stencil.is_some() {
            let (old, new) =
                (old.map(|old| old.stencil.unwrap_or_default()), new.stencil.unwrap_or_default());
            for (at, side) in
                [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK].into_iter().enumerate()
            {
                set_face(device, commands, side, old.as_ref().map(|old| &old[at]), &new[at]);
            }
        }
    }
}

unsafe fn set_face(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    side: vk::StencilFaceFlags,
    old: Option<&vk::StencilOpState>,
    new: &vk::StencilOpState,
) {
    let operations = |it: &vk::StencilOpState| (it.fail_op, it.pass_op, it.depth_fail_op, it.compare_op);
    // SAFETY: as for `Fixed::record`.
    unsafe {
        changed(old, new, operations, |it| device.cmd_set_stencil_op(commands, side, it.0, it.1, it.2, it.3));
        changed(
            old,
            new,
            |it| it.compare_mask,
            |mask| device.cmd_set_stencil_compare_mask(commands, side, mask),
        );
        changed(old, new, |it| it.write_mask, |mask| device.cmd_set_stencil_write_mask(commands, side, mask));
        changed(old, new, |it| it.reference, |value| device.cmd_set_stencil_reference(commands, side, value));
    }
}
