//! The guest's stencil operations as Vulkan's, which are fewer and have one reference for testing and storing.

use ash::vk;
use puck_features::{Enabled, Feature};
use puck_hardware::registers::*;
use puck_recompiler::STENCIL_AS_COLOR;

use super::{convert, refuse};
use crate::{Error, Result};

/// The operation that stores STENCILTESTVAL.
const REPLACE_TEST: u32 = 3;

/// Each of Vulkan's operations, with the guest's operation and operand that do the same. `None` is the reference.
const HOST_OPERATIONS: [(vk::StencilOp, u32, Option<u8>); 8] = [
    (vk::StencilOp::KEEP, 0, None),
    (vk::StencilOp::ZERO, 1, None),
    (vk::StencilOp::REPLACE, convert::REPLACE_OP, None),
    (vk::StencilOp::INCREMENT_AND_CLAMP, 5, Some(1)),
    (vk::StencilOp::DECREMENT_AND_CLAMP, 6, Some(1)),
    (vk::StencilOp::INVERT, 7, None),
    (vk::StencilOp::INCREMENT_AND_WRAP, 8, Some(1)),
    (vk::StencilOp::DECREMENT_AND_WRAP, 9, Some(1)),
];

/// The stencil state of one side, in the guest's terms.
#[derive(Clone, Copy)]
pub(super) struct Face {
    function: u32,
    /// When the stencil test fails, when both tests pass, and when the depth test fails.
    operations: [u32; 3],
    test: u32,
    operand: u32,
    compare_mask: u32,
    write_mask: u32,
}

pub(super) fn faces(registers: &Registers) -> [Face; 2] {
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

/// Whether the stencil value that the pixel shader exports must be drawn as a colour, since the host cannot take it.
/// That is exact for a draw that only stores it.
pub(super) fn is_drawn_as_color(registers: &Registers, enabled: &Enabled) -> Result<bool> {
    let (shader, control) = (registers.get::<DbShaderControl>(), registers.get::<DbDepthControl>());
    let exports = shader.stencil_test_val_export_enable() && !shader.depth_before_shader();
    if !exports || enabled.has(Feature::ShaderStencilExport) || !control.stencil_enable() {
        return Ok(false);
    }
    let is_tested = |face: &Face| face.tested_bits() != 0;
    let is_stored = |face: &Face| face.write_mask != 0 && face.operations.contains(&REPLACE_TEST);
    let faces = faces(registers);
    if !faces.iter().any(|face| is_tested(face) || is_stored(face)) {
        return Ok(false);
    }
    let depth_can_fail = control.z_enable() && control.zfunc() != convert::ALWAYS;
    let only_stores = |face: &Face| {
        let [_, pass, depth_fail] = face.operations;
        (face.function, pass, face.write_mask) == (convert::ALWAYS, REPLACE_TEST, 0xff)
            && (depth_fail == 0 || !depth_can_fail)
    };
    let has_room = !registers.at::<CbBlendControl>(0).is_dual_source()
        && super::write_mask(registers, STENCIL_AS_COLOR.into()) == 0;
    if faces.iter().all(only_stores) && has_room {
        return Ok(true);
    }
    Err(Error::unsupported(
        "testing or masking an exported stencil value needs VK_EXT_shader_stencil_export, which is not enabled",
    ))
}

impl Face {
    /// Whether it may change a stored value.
    pub fn writes(&self) -> bool {
        self.write_mask != 0 && self.operations != [0; 3]
    }

    /// Host state that does the same to every stored value.
    pub fn state(mut self, depth_can_fail: bool) -> Result<vk::StencilOpState> {
        if !depth_can_fail {
            self.operations[2] = 0;
        }
        self.translate()
            .or_else(|| self.search())
            .map_or_else(|| refuse("a stencil operation that no Vulkan operation and write mask equal"), Ok)
    }

    fn host(
        self,
        [fail_op, pass_op, depth_fail_op]: [vk::StencilOp; 3],
        reference: u32,
    ) -> vk::StencilOpState {
        let Self { compare_mask, write_mask, .. } = self;
        let compare_op = convert::compare(self.function);
        vk::StencilOpState {
            fail_op,
            pass_op,
            depth_fail_op,
            compare_op,
            compare_mask,
            write_mask,
            reference,
        }
    }

    /// The bits of the reference that the test depends on.
    fn tested_bits(self) -> u32 {
        if matches!(self.function, 0 | convert::ALWAYS) { 0 } else { self.compare_mask }
    }

    /// The usual case: Vulkan has each operation, and the values tested and stored agree where both count.
    fn translate(self) -> Option<vk::StencilOpState> {
        let (mut reference, mut fixed) = (self.test, self.tested_bits());
        let mut operation = |code| {
            let code = if self.write_mask == 0 { 0 } else { code };
            let (operation, stored) = convert::stencil_operation(code, self.test, self.operand)?;
            if let Some(stored) = stored {
                if (stored ^ reference) & fixed & self.write_mask != 0 {
                    return None;
                }
                reference = reference & !self.write_mask | stored & self.write_mask;
                fixed |= self.write_mask;
            }
            Some(operation)
        };
        let [fail, pass, depth_fail] = self.operations;
        let fail = if self.function == convert::ALWAYS { 0 } else { fail };
        let operations = [operation(fail)?, operation(pass)?, operation(depth_fail)?];
        Some(self.host(operations, reference))
    }

    /// Tries other operations on every value. A narrower write mask makes AND, OR and XOR of the plain ones, and
    /// after a test for equality, any operation is the inversion of some bits.
    fn search(self) -> Option<vk::StencilOpState> {
        let changed =
            (0..3).flat_map(|outcome| self.effects(outcome)).fold(0, |bits, (old, new)| bits | old ^ new);
        let fixed = self.tested_bits();
        let stored = (0..3).filter_map(|outcome| self.effects(outcome).next()).map(|(_, new)| u32::from(new));
        let mut candidates =
            stored.flat_map(|stored| [self.write_mask, changed.into()].map(|mask| (stored, mask)));
        candidates.find_map(|(stored, write_mask)| {
            let (host, reference) = (Self { write_mask, ..self }, self.test & fixed | stored & !fixed);
            let [fail, pass, depth_fail] = [0, 1, 2].map(|outcome| {
                HOST_OPERATIONS.into_iter().find(|&(_, code, operand)| {
                    let host = Self { operand: operand.map_or(reference, u32::from), ..host };
                    self.effects(outcome).all(|(old, new)| host.apply(code, old) == new)
                })
            });
            Some(host.host([fail?.0, pass?.0, depth_fail?.0], reference))
        })
    }

    /// The stored values that can meet one of the three operations, each with what it becomes.
    fn effects(self, outcome: usize) -> impl Iterator<Item = (u8, u8)> {
        // The function has a bit each for less, equal and greater.
        let passes = move |old: u8| {
            let order = (self.test & self.compare_mask).cmp(&(u32::from(old) & self.compare_mask));
            self.function >> (order as i32 + 1) & 1 != 0
        };
        let values = (0..=u8::MAX).filter(move |&old| passes(old) == (outcome != 0));
        values.map(move |old| (old, self.apply(self.operations[outcome], old)))
    }

    fn apply(self, code: u32, old: u8) -> u8 {
        let (operand, mask) = (self.operand as u8, self.write_mask as u8);
        let new = match code {
            0 => old,
            1 => 0,
            2 => u8::MAX,
            3 => self.test as u8,
            4 => operand,
            5 => old.saturating_add(operand),
            6 => old.saturating_sub(operand),
            7 => !old,
            8 => old.wrapping_add(operand),
            9 => old.wrapping_sub(operand),
            10 => old & operand,
            11 => old | operand,
            12 => old ^ operand,
            13 => !(old & operand),
            14 => !(old | operand),
            _ => !(old ^ operand),
        };
        old & !mask | new & mask
    }
}
