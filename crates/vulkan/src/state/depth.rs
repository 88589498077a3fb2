//! The depth, depth-bounds and stencil tests, all of them dynamic state.

use ash::vk;
use puck_hardware::registers::*;

use super::{Targets, convert, refuse};
use crate::Result;

/// The tests, as far as the target has the planes for them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DepthStencil {
    test: Option<vk::CompareOp>,
    write: bool,
    pub bounds: Option<[f32; 2]>,
    /// For front faces and back faces.
    stencil: Option<[vk::StencilOpState; 2]>,
}

/// Whether a draw uses the depth target at all, and if so whether it may write it.
pub(crate) fn depth_target_use(registers: &Registers) -> Option<bool> {
    let control = registers.get::<DbDepthControl>();
    let is_used = control.z_enable() || control.stencil_enable() || control.depth_bounds_enable();
    let writes_stencil =
        || faces(registers).iter().any(|face| face.write_mask != 0 && face.operations != [0; 3]);
    is_used.then(|| writes_depth(registers) || control.stencil_enable() && writes_stencil())
}

fn writes_depth(registers: &Registers) -> bool {
    let control = registers.get::<DbDepthControl>();
    control.z_enable() && control.z_write_enable() && !registers.get::<DbDepthView>().z_read_only()
}

impl DepthStencil {
    pub fn new(registers: &Registers, targets: &Targets) -> Result<Self> {
        let Some(target) = targets.depth else { return Ok(Self::default()) };
        let control = registers.get::<DbDepthControl>();
        if control.enable_color_writes_on_depth_fail() || control.disable_color_writes_on_depth_pass() {
            return refuse("writing color where the depth test fails, or not where it passes,");
        }
        let bounds =
            [registers.get::<DbDepthBoundsMin>().value(), registers.get::<DbDepthBoundsMax>().value()];
        let mut stencil = None;
        if control.stencil_enable() && target.has_stencil {
            let [front, back] = faces(registers);
            stencil = Some([front.state()?, back.state()?]);
        }
        Ok(Self {
            test: (control.z_enable() && target.has_depth).then(|| convert::compare(control.zfunc())),
            write: writes_depth(registers) && target.has_depth,
            bounds: (control.depth_bounds_enable() && target.has_depth).then(|| bounds.map(super::unit)),
            stencil,
        })
    }

    /// # Safety
    /// `commands` is recording, and the validator has accepted this state.
    pub unsafe fn record(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let [min, max] = self.bounds.unwrap_or([0.0, 1.0]);
        let sides = [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK];
        // SAFETY: the caller vouches for it.
        unsafe {
            device.cmd_set_depth_test_enable(commands, self.test.is_some());
            device.cmd_set_depth_compare_op(commands, self.test.unwrap_or(vk::CompareOp::ALWAYS));
            device.cmd_set_depth_write_enable(commands, self.write);
            device.cmd_set_depth_bounds_test_enable(commands, self.bounds.is_some());
            device.cmd_set_depth_bounds(commands, min, max);
            device.cmd_set_stencil_test_enable(commands, self.stencil.is_some());
            for (side, face) in sides.into_iter().zip(self.stencil.unwrap_or_default()) {
                device.cmd_set_stencil_op(
                    commands,
                    side,
                    face.fail_op,
                    face.pass_op,
                    face.depth_fail_op,
                    face.compare_op,
                );
                device.cmd_set_stencil_compare_mask(commands, side, face.compare_mask);
                device.cmd_set_stencil_write_mask(commands, side, face.write_mask);
                device.cmd_set_stencil_reference(commands, side, face.reference);
            }
        }
    }
}

/// The stencil state of one side, in the guest's terms.
#[derive(Clone, Copy)]
struct Face {
    function: u32,
    /// When the stencil test fails, when both tests pass, and when the depth test fails.
    operations: [u32; 3],
    test: u32,
    operand: u32,
    compare_mask: u32,
    write_mask: u32,
}

fn faces(registers: &Registers) -> [Face; 2] {
    let (control, operations) = (registers.get::<DbDepthControl>(), registers.get::<DbStencilControl>());
    let writable = if registers.get::<DbDepthView>().stencil_read_only() { 0 } else { 0xff };
    let values = registers.get::<DbStencilrefmask>();
    let front = Face {
        function: control.stencilfunc(),
        operations: [operations.stencilfail(), operations.stencilzpass(), operations.stencilzfail()],
        test: values.stenciltestval(),
        operand: values.stencilopval(),
        compare_mask: values.stencilmask(),
        write_mask: values.stencilwritemask() & writable,
    };
    let values = registers.get::<DbStencilrefmaskBf>();
    let back = Face {
        function: control.stencilfunc_bf(),
        operations: [operations.stencilfail_bf(), operations.stencilzpass_bf(), operations.stencilzfail_bf()],
        test: values.stenciltestval_bf(),
        operand: values.stencilopval_bf(),
        compare_mask: values.stencilmask_bf(),
        write_mask: values.stencilwritemask_bf() & writable,
    };
    if registers.get::<DbRenderControl>().stencil_clear_enable() {
        let operand = registers.get::<DbStencilClear>().clear();
        return [Face { function: convert::ALWAYS, operations: [convert::REPLACE_OP; 3], operand, ..front };
            2];
    }
    [front, if control.backface_enable() { back } else { front }]
}

impl Face {
    /// Vulkan has one reference for testing and for storing, so the guest's values must agree where both count.
    fn state(self) -> Result<vk::StencilOpState> {
        let compare_op = convert::compare(self.function);
        let is_constant = matches!(compare_op, vk::CompareOp::ALWAYS | vk::CompareOp::NEVER);
        let (mut reference, mut fixed) = (self.test, if is_constant { 0 } else { self.compare_mask });
        let mut operation = |code| {
            let code = if self.write_mask == 0 { 0 } else { code };
            let Some((operation, stored)) = convert::stencil_operation(code, self.test, self.operand) else {
                return refuse("a stencil operation that adds more than one or combines bits");
            };
            if let Some(stored) = stored {
                if (stored ^ reference) & fixed & self.write_mask != 0 {
                    return refuse("storing a stencil value other than the one tested");
                }
                reference = reference & !self.write_mask | stored & self.write_mask;
                fixed |= self.write_mask;
            }
            Ok(operation)
        };
        let [fail, pass, depth_fail] = self.operations;
        Ok(vk::StencilOpState {
            fail_op: operation(if compare_op == vk::CompareOp::ALWAYS { 0 } else { fail })?,
            pass_op: operation(pass)?,
            depth_fail_op: operation(depth_fail)?,
            compare_op,
            compare_mask: self.compare_mask,
            write_mask: self.write_mask,
            reference,
        })
    }
}
