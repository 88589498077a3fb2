//! Culling, polygon modes, depth bias and lines.

use ash::vk;
use puck_features::{Enabled, Feature};
use puck_hardware::registers::*;
use puck_recompiler::Primitive;

use super::expansion::becomes_lines;
use super::multisample::Multisample;
use super::{Setting, Targets, convert, refuse};
use crate::Result;

/// The part of this state that belongs to a pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Modes {
    #[serde(with = "super::raw")]
    pub polygon: vk::PolygonMode,
    pub provoking_last: bool,
    #[serde(with = "super::raw")]
    pub lines: vk::LineRasterizationModeEXT,
}

impl Modes {
    /// Vulkan forbids Bresenham lines where coverage or shading goes by the sample.
    pub fn beside(self, multisample: &Multisample) -> Self {
        let is_by_pixel = !multisample.alpha_to_coverage && multisample.invocations == 1;
        if is_by_pixel { self } else { Self { lines: vk::LineRasterizationModeEXT::DEFAULT, ..self } }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bias {
    pub constant: f32,
    pub slope: f32,
    pub clamp: f32,
}

/// How primitives become pixels.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Raster {
    pub modes: Modes,
    pub bias: Option<Bias>,
    pub line_width: f32,
    /// In whole pixels, if points are drawn and all have one size.
    pub point_size: u32,
    pub cull: vk::CullModeFlags,
    pub front: vk::FrontFace,
    pub discard: bool,
}

impl Raster {
    pub fn new(registers: &Registers, setting: &Setting, enabled: &Enabled) -> Result<Self> {
        let Setting { ref targets, primitive, expands, .. } = *setting;
        let conservative = registers.get::<PaScConservativeRasterizationCntl>();
        if conservative.over_rast_enable() || conservative.under_rast_enable() {
            return refuse("conservative rasterisation");
        }
        let control = registers.get::<PaSuScModeCntl>();
        let mut raster = Self {
            modes: Modes { provoking_last: control.provoking_vtx_last(), ..Modes::default() },
            line_width: 1.0,
            front: if control.face() { vk::FrontFace::CLOCKWISE } else { vk::FrontFace::COUNTER_CLOCKWISE },
            discard: registers.get::<PaClClipCntl>().dx_rasterization_kill(),
            ..Self::default()
        };
        if expands {
            return Ok(Self { modes: Modes::default(), ..raster });
        }
        match primitive {
            Primitive::Triangle => raster.polygons(registers, targets),
            Primitive::Line => {}
            // A point has one vertex, and all corners of a rectangle count alike.
            _ => raster.modes.provoking_last = false,
        }
        if becomes_lines(registers, primitive) {
            raster.lines(registers, targets, enabled);
        }
        if primitive.becomes_points(registers) && !registers.get::<PaClVsOutCntl>().use_vtx_point_size() {
            raster.point_size = registers.get::<PaSuPointSize>().height().div_ceil(8);
        }
        Ok(raster)
    }

    /// The guest has a mode and a bias for each side. They are alike if both sides show.
    fn polygons(&mut self, registers: &Registers, targets: &Targets) {
        let control = registers.get::<PaSuScModeCntl>();
        let side = |kind, is_biased: bool, slope: f32, offset: f32| {
            let mode =
                if control.poly_mode() == 0 { vk::PolygonMode::FILL } else { convert::polygon_mode(kind) };
            (
                mode,
                targets
                    .depth
                    .filter(|_| is_biased)
                    .map(|target| bias(registers, target.format, slope, offset)),
            )
        };
        let front = side(
            control.polymode_front_ptype(),
            control.poly_offset_front_enable(),
            registers.get::<PaSuPolyOffsetFrontScale>().value(),
            registers.get::<PaSuPolyOffsetFrontOffset>().value(),
        );
        let back = side(
            control.polymode_back_ptype(),
            control.poly_offset_back_enable(),
            registers.get::<PaSuPolyOffsetBackScale>().value(),
            registers.get::<PaSuPolyOffsetBackOffset>().value(),
        );
        (self.cull, (self.modes.polygon, self.bias)) = match (control.cull_front(), control.cull_back()) {
            (true, true) => (vk::CullModeFlags::FRONT_AND_BACK, (vk::PolygonMode::FILL, None)),
            (true, false) => (vk::CullModeFlags::FRONT, back),
            (false, true) => (vk::CullModeFlags::BACK, front),
            (false, false) => (vk::CullModeFlags::NONE, front),
        };
    }

    fn lines(&mut self, registers: &Registers, targets: &Targets, enabled: &Enabled) {
        // The register holds half the width, in sixteenths of a pixel.
        self.line_width = registers.get::<PaSuLineCntl>().width() as f32 / 8.0;
        let is_aliased = targets.samples == 1 && !registers.get::<PaScLineCntl>().perpendicular_endcap_ena();
        if is_aliased && enabled.has(Feature::BresenhamLines) {
            self.modes.lines = vk::LineRasterizationModeEXT::BRESENHAM;
        }
    }
}

/// The guest's slope counts in sixteenths, and its offset in steps that a register sets. Vulkan's steps follow
/// from the format: for a float, 2^-23 times the depth's power of two. Steps of the other kind are expanded.
fn bias(registers: &Registers, format: vk::Format, slope: f32, offset: f32) -> Bias {
    let steps = registers.get::<PaSuPolyOffsetDbFmtCntl>();
    let host_bits = match format {
        vk::Format::D16_UNORM | vk::Format::D16_UNORM_S8_UINT => 16,
        _ if steps.poly_offset_db_is_float_fmt() => 23,
        _ => 24,
    };
    Bias {
        constant: offset * 2f32.powi(host_bits + steps.poly_offset_neg_num_db_bits()),
        slope: slope / 16.0,
        clamp: registers.get::<PaSuPolyOffsetClamp>().value(),
    }
}
