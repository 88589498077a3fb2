//! The fixed-function registers as Vulkan state. What Vulkan cannot do the same way is refused by name.

mod blend;
mod convert;
mod depth;
mod describe;
mod dynamic;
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
use puck_hardware::registers::{DbShaderControl, PaClClipCntl, Registers};
use puck_recompiler::{Assist, Primitive};
use puck_validator::DrawState;

pub(crate) use blend::write_mask;
pub(crate) use describe::{TargetUses, target_uses};
pub(crate) use dynamic::Sent;
pub use expansion::pixel_shader;
pub(crate) use expansion::{expands, stipple_continues};
pub(crate) use multisample::MultisampleStorage;
pub(crate) use scissor::{Rectangle, scissor};
pub(crate) use targets::Targets;
pub(crate) use viewport::Axis;

use crate::{Error, Result};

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

/// The state of a draw.
#[derive(Default)]
pub(crate) struct Fixed {
    pub baked: Baked,
    setting: Option<Setting>,
    viewports: viewport::Viewports,
    raster: raster::Raster,
    depth: depth::DepthStencil,
    blend_constants: [f32; 4],
}

impl Fixed {
    pub fn new(registers: &Registers, setting: &Setting, enabled: &Enabled) -> Result<Self> {
        let Setting { ref targets, primitive, expands, outputs } = *setting;
        unsupported::check(registers)?;
        let viewports = viewport::Viewports::new(registers, targets.extent, enabled)?;
        let raster = raster::Raster::new(registers, setting, enabled)?;
        let blend = blend::Blend::new(registers, targets, outputs)?;
        let depth = depth::DepthStencil::new(registers, targets)?;
        let multisample = multisample::Multisample::new(registers, primitive, targets, enabled)?;
        let baked = Baked {
            topology: crate::assembly::list_topology(if expands { Primitive::Triangle } else { primitive }),
            formats: targets.formats(),
            blend,
            modes: raster.modes.beside(&multisample),
            clipping: viewports.clipping,
            multisample,
        };
        let blend_constants = blend::constants(registers, targets);
        let this = Self { baked, setting: Some(*setting), viewports, raster, depth, blend_constants };
        this.requirements(targets).check(enabled).map_err(|refusal| Error::invalid(&refusal, registers))?;
        Ok(this)
    }

    /// Follows viewports, scissors and the blend colour, if those leave the rest as it is. Returns whether so.
    pub fn move_window(&mut self, registers: &Registers, enabled: &Enabled) -> bool {
        let Some(Setting { targets, expands, .. }) = &self.setting else { return false };
        // Without targets, the scissor is the area.
        let has_targets = targets.colors.iter().chain([&targets.depth]).any(Option::is_some);
        let rest = |it: &viewport::Viewports| (it.clipping, it.assist(*expands));
        match viewport::Viewports::new(registers, targets.extent, enabled) {
            Ok(viewports) if has_targets && rest(&viewports) == rest(&self.viewports) => {
                (self.viewports, self.blend_constants) = (viewports, blend::constants(registers, targets));
                true
            }
            _ => false,
        }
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
