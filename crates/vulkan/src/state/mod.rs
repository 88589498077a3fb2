//! The fixed-function registers as Vulkan state. What Vulkan cannot do the same way is refused by name.

mod blend;
mod convert;
mod depth;
mod describe;
mod expansion;
mod multisample;
mod raster;
mod raw;
mod scissor;
mod stencil;
mod targets;
mod unsupported;
mod viewport;

use ash::vk;
use puck_features::Enabled;
use puck_hardware::registers::{DbShaderControl, Dirty, PaClClipCntl, Registers};
use puck_recompiler::{Assist, Primitive};
use puck_validator::DrawState;

pub(crate) use blend::write_mask;
pub(crate) use describe::{TargetUses, target_uses};
pub use expansion::pixel_shader;
pub(crate) use expansion::{expands, stipple_continues};
pub(crate) use multisample::MultisampleStorage;
pub(crate) use scissor::{Rectangle, scissor};
pub(crate) use targets::Targets;
pub(crate) use viewport::Axis;

use crate::{Error, Result};

const VIEWPORTS: Dirty =
    Dirty::VIEWPORT.union(Dirty::SCISSOR).union(Dirty::RASTER).union(Dirty::DEPTH_TARGET);
const RASTER: Dirty = Dirty::RASTER.union(Dirty::ASSEMBLY).union(Dirty::VERTEX_SHADER);
/// The groups that [`expands`] follows from.
pub(crate) const EXPANSION: Dirty = RASTER
    .union(Dirty::MULTISAMPLE)
    .union(Dirty::PIXEL_SHADER)
    .union(Dirty::BLEND)
    .union(Dirty::COLOR_TARGETS);
const DEPTH: Dirty = Dirty::DEPTH_STENCIL.union(Dirty::DEPTH_TARGET);

/// The groups of registers that this state follows from.
pub(crate) const GROUPS: Dirty = VIEWPORTS
    .union(RASTER)
    .union(Dirty::BLEND)
    .union(Dirty::BLEND_CONSTANTS)
    .union(Dirty::DEPTH_STENCIL)
    .union(Dirty::MULTISAMPLE);

/// The state that Vulkan 1.3 lets commands set.
pub(crate) const DYNAMIC: &[vk::DynamicState] = &[
    vk::DynamicState::VIEWPORT_WITH_COUNT,
    vk::DynamicState::SCISSOR_WITH_COUNT,
    vk::DynamicState::PRIMITIVE_TOPOLOGY,
    vk::DynamicState::PRIMITIVE_RESTART_ENABLE,
    vk::DynamicState::RASTERIZER_DISCARD_ENABLE,
    vk::DynamicState::CULL_MODE,
    vk::DynamicState::FRONT_FACE,
    vk::DynamicState::DEPTH_BIAS_ENABLE,
    vk::DynamicState::DEPTH_BIAS,
    vk::DynamicState::LINE_WIDTH,
    vk::DynamicState::DEPTH_TEST_ENABLE,
    vk::DynamicState::DEPTH_COMPARE_OP,
    vk::DynamicState::DEPTH_WRITE_ENABLE,
    vk::DynamicState::DEPTH_BOUNDS_TEST_ENABLE,
    vk::DynamicState::DEPTH_BOUNDS,
    vk::DynamicState::STENCIL_TEST_ENABLE,
    vk::DynamicState::STENCIL_OP,
    vk::DynamicState::STENCIL_COMPARE_MASK,
    vk::DynamicState::STENCIL_WRITE_MASK,
    vk::DynamicState::STENCIL_REFERENCE,
    vk::DynamicState::BLEND_CONSTANTS,
];

/// The rest of the state, which a pipeline must be made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Baked {
    /// The list topology of the same class as the draw's.
    #[serde(with = "raw")]
    pub topology: vk::PrimitiveTopology,
    pub formats: targets::Formats,
    pub blend: blend::Blend,
    pub modes: raster::Modes,
    pub clipping: viewport::Clipping,
    pub multisample: multisample::Multisample,
}

/// What the state depends on besides its registers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Setting {
    pub targets: Targets,
    /// What reaches the rasteriser.
    pub primitive: Primitive,
    /// It has been made into filled triangles.
    pub expands: bool,
    /// A bit for each colour target that the pixel shader writes.
    pub outputs: u8,
}

/// The state of the last draw.
#[derive(Default)]
pub(crate) struct Fixed {
    pub baked: Baked,
    setting: Option<Setting>,
    viewports: viewport::Viewports,
    raster: raster::Raster,
    depth: depth::DepthStencil,
    blend_constants: [f32; 4],
    /// The groups that have changed since they were last recorded.
    unrecorded: Dirty,
}

impl Fixed {
    /// Follows the registers of the `dirty` groups. Returns whether anything may have changed.
    #[inline]
    pub fn update(
        &mut self,
        registers: &Registers,
        dirty: Dirty,
        setting: &Setting,
        enabled: &Enabled,
    ) -> Result<bool> {
        let dirty = if self.setting.as_ref() == Some(setting) { dirty & GROUPS } else { GROUPS };
        if !dirty.is_empty() {
            self.setting = None;
            self.derive(registers, dirty, setting, enabled)?;
            self.requirements(&setting.targets)
                .check(enabled)
                .map_err(|refusal| Error::invalid(&refusal, registers))?;
            self.setting = Some(*setting);
            self.unrecorded |= dirty;
        }
        Ok(!dirty.is_empty())
    }

    fn derive(
        &mut self,
        registers: &Registers,
        dirty: Dirty,
        setting: &Setting,
        enabled: &Enabled,
    ) -> Result<()> {
        let Setting { ref targets, primitive, expands, outputs } = *setting;
        unsupported::check(registers)?;
        if dirty.intersects(VIEWPORTS) {
            self.viewports = viewport::Viewports::new(registers, targets.extent, enabled)?;
            self.baked.clipping = self.viewports.clipping;
        }
        if dirty.intersects(RASTER) {
            self.raster = raster::Raster::new(registers, setting, enabled)?;
        }
        if dirty.contains(Dirty::BLEND) {
            self.baked.blend = blend::Blend::new(registers, targets, outputs)?;
            self.baked.formats = targets.formats();
        }
        if dirty.intersects(DEPTH) {
            self.depth = depth::DepthStencil::new(registers, targets)?;
        }
        if dirty.intersects(Dirty::MULTISAMPLE | Dirty::DEPTH_STENCIL) {
            self.baked.multisample = multisample::Multisample::new(registers, primitive, targets, enabled)?;
        }
        self.baked.modes = self.raster.modes.beside(&self.baked.multisample);
        self.blend_constants = blend::constants(registers, targets);
        self.baked.topology =
            crate::assembly::list_topology(if expands { Primitive::Triangle } else { primitive });
        Ok(())
    }

    fn requirements(&self, targets: &Targets) -> DrawState {
        let Baked { formats, blend, modes, clipping, multisample, .. } = &self.baked;
        DrawState {
            dual_source_blend: blend.is_dual_source(),
            logic_op: blend.logic.is_some(),
            independent_blend: blend.is_independent(formats.color_count),
            non_solid_fill: modes.polygon != vk::PolygonMode::FILL,
            wide_lines: self.raster.line_width != 1.0,
            depth_clamp: clipping.clamp_depth,
            depth_clip_apart_from_clamp: clipping.clamp_depth == clipping.clip_depth,
            negative_one_to_one: clipping.negative_one_to_one,
            depth_bounds: self.depth.bounds.is_some(),
            depth_bias_clamp: self.raster.bias.is_some_and(|bias| bias.clamp != 0.0),
            provoking_vertex_last: modes.provoking_last,
            sample_shading: multisample.invocations > 1,
            point_size: self.raster.point_size,
            line_width: self.raster.line_width.ceil() as u32,
            viewports: self.viewports.count as u32,
            color_targets: formats.color_count as u32,
            color_samples: if formats.color_count > 0 || targets.depth.is_none() {
                targets.samples
            } else {
                0
            },
            depth_samples: targets.depth.map_or(0, |target| target.samples),
            width: targets.extent.width,
            height: targets.extent.height,
            layers: targets.layers,
        }
    }

    /// What the stage before the rasteriser must do in its stead.
    pub fn assist(&self) -> Assist {
        self.viewports.assist(self.setting.is_some_and(|setting| setting.expands))
    }

    /// For each viewport, what that stage must do to x, y and z of each position.
    pub fn remap(&self) -> Option<&[[Axis; 3]]> {
        self.viewports.remap()
    }

    /// Sets the dynamic state that has changed, or `all` of it.
    ///
    /// # Safety
    /// `commands` is recording, and the last update succeeded.
    #[inline]
    pub unsafe fn record(&mut self, device: &ash::Device, commands: vk::CommandBuffer, all: bool) {
        let groups = std::mem::take(&mut self.unrecorded) | if all { GROUPS } else { Dirty::NONE };
        // SAFETY: the caller vouches for it, and a successful update has asked the validator.
        unsafe {
            if groups.intersects(VIEWPORTS) {
                self.viewports.record(device, commands);
            }
            if groups.intersects(RASTER) {
                self.raster.record(device, commands);
            }
            if groups.intersects(DEPTH) {
                self.depth.record(device, commands);
            }
            if groups.contains(Dirty::BLEND_CONSTANTS) {
                device.cmd_set_blend_constants(commands, &self.blend_constants);
            }
        }
    }
}

/// Whether the hardware starts pixel shaders for a draw. It does not when nothing would come of them.
fn runs_pixel_shader(registers: &Registers) -> bool {
    let control = registers.get::<DbShaderControl>();
    let effects = [
        control.z_export_enable(),
        control.stencil_test_val_export_enable(),
        control.stencil_op_val_export_enable(),
        control.mask_export_enable(),
        control.kill_enable(),
        control.exec_on_noop(),
        control.exec_on_hier_fail(),
        multisample::alpha_to_coverage(registers),
    ];
    let has_effect = effects.contains(&true) || (0..8).any(|index| blend::write_mask(registers, index) != 0);
    has_effect && !registers.get::<PaClClipCntl>().dx_rasterization_kill()
}

/// What the stage that makes `primitive` for the rasteriser must do in its stead.
pub fn assist(registers: &Registers, primitive: Primitive, enabled: &Enabled) -> Assist {
    let viewports = viewport::Viewports::new(registers, vk::Rect2D::from(Rectangle::ALL).extent, enabled);
    viewports.unwrap_or_default().assist(expands(registers, primitive, enabled))
}

fn refuse<T>(what: &str) -> Result<T> {
    Err(Error::unsupported(format_args!("{what} is not supported")))
}

/// The nearest value from 0 to 1; NaN is 0.
fn unit(value: f32) -> f32 {
    if value >= 0.0 { value.min(1.0) } else { 0.0 }
}
