//! Fixed-function state.

use puck_features::{Enabled, Feature};

use crate::{Limit, Refusal, Subject};

/// The state that the back end is about to give the host, as far as a device may be unable to take it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DrawState {
    /// A blend factor reads the second source.
    pub dual_source_blend: bool,
    /// A logic operation replaces blending.
    pub logic_op: bool,
    /// Blend state or write masks differ between targets.
    pub independent_blend: bool,
    /// Polygons are drawn as lines or points.
    pub non_solid_fill: bool,
    /// Lines are drawn, with a width other than 1.
    pub wide_lines: bool,
    /// Depth is clamped to the viewport's range.
    pub depth_clamp: bool,
    /// Depth is both clipped and clamped, or neither.
    pub depth_clip_apart_from_clamp: bool,
    /// Clip-space depth runs from -W to W.
    pub negative_one_to_one: bool,
    /// The depth bounds test is on.
    pub depth_bounds: bool,
    /// Depth bias is on and has a clamp other than 0.
    pub depth_bias_clamp: bool,
    /// Flat inputs come from a primitive's last vertex.
    pub provoking_vertex_last: bool,
    /// The fragment shader runs for more than one sample of a pixel.
    pub sample_shading: bool,
    /// The size of points, rounded up; 0 if there are none or each has its own.
    pub point_size: u32,
    /// The width of lines, rounded up.
    pub line_width: u32,
    /// The number of viewports.
    pub viewports: u32,
    /// One more than the index of the last color target.
    pub color_targets: u32,
    /// Samples in a pixel of the color targets, or 0 if there are none.
    pub color_samples: u32,
    /// Samples in a pixel of the depth target, or 0 if there is none.
    pub depth_samples: u32,
    /// The width of the area drawn to.
    pub width: u32,
    /// The height of the area drawn to.
    pub height: u32,
    /// The number of layers drawn to.
    pub layers: u32,
}

impl DrawState {
    /// Refuses state that needs a feature which was not enabled, or that lies past a limit.
    pub fn check(&self, enabled: &Enabled) -> Result<(), Refusal> {
        self.check_features(enabled)?;
        self.check_limits(enabled)?;
        self.check_samples(enabled)
    }

    fn check_features(&self, enabled: &Enabled) -> Result<(), Refusal> {
        let rows = [
            (self.dual_source_blend, Subject::DualSourceBlend, Feature::DualSrcBlend),
            (self.logic_op, Subject::LogicOp, Feature::LogicOp),
            (self.independent_blend, Subject::IndependentBlend, Feature::IndependentBlend),
            (self.non_solid_fill, Subject::NonSolidFill, Feature::FillModeNonSolid),
            (self.wide_lines, Subject::WideLines, Feature::WideLines),
            (self.depth_clamp, Subject::DepthClamp, Feature::DepthClamp),
            (self.depth_clip_apart_from_clamp, Subject::DepthClip, Feature::DepthClipEnable),
            (self.negative_one_to_one, Subject::NegativeOneToOne, Feature::DepthClipControl),
            (self.depth_bounds, Subject::DepthBounds, Feature::DepthBounds),
            (self.depth_bias_clamp, Subject::DepthBiasClamp, Feature::DepthBiasClamp),
            (self.provoking_vertex_last, Subject::ProvokingVertexLast, Feature::ProvokingVertexLast),
            (self.sample_shading, Subject::SampleShading, Feature::SampleRateShading),
            (self.viewports > 1, Subject::Viewports, Feature::MultiViewport),
        ];
        let mut in_use = rows.into_iter().filter(|&(is_used, ..)| is_used);
        in_use.try_for_each(|(_, subject, feature)| subject.needs(feature, enabled))
    }

    fn check_limits(&self, enabled: &Enabled) -> Result<(), Refusal> {
        let rows = [
            (Limit::Viewports, self.viewports),
            (Limit::PointSize, self.point_size),
            (Limit::LineWidth, self.line_width),
            (Limit::ColorTargets, self.color_targets),
            (Limit::DualSourceTargets, if self.dual_source_blend { self.color_targets } else { 0 }),
            (Limit::TargetWidth, self.width),
            (Limit::TargetHeight, self.height),
            (Limit::TargetLayers, self.layers),
        ];
        rows.into_iter().try_for_each(|(limit, value)| limit.check(value, enabled))
    }

    fn check_samples(&self, enabled: &Enabled) -> Result<(), Refusal> {
        let rows = [
            ("color", self.color_samples, enabled.limits.framebuffer_color_sample_counts),
            ("depth", self.depth_samples, enabled.limits.framebuffer_depth_sample_counts),
        ];
        match rows.into_iter().find(|&(_, samples, counts)| samples & !counts != 0) {
            Some((target, samples, _)) => Err(Refusal::SampleCount { target, samples }),
            None => Ok(()),
        }
    }
}

/// Refuses a dispatch of more workgroups than the device takes at once.
pub fn check_dispatch(groups: [u32; 3], enabled: &Enabled) -> Result<(), Refusal> {
    Limit::check_each([Limit::GroupsX, Limit::GroupsY, Limit::GroupsZ], groups, enabled)
}
