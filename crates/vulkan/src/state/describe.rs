//! The state of the last draw in words, from the values that Vulkan was given.

use std::fmt::Debug;

use ash::vk;
use puck_hardware::registers::Registers;

use super::{Fixed, blend, depth};

/// For each colour target that is used, whether it is written and whether blended into; and if the depth
/// target is used, whether it is written.
pub(crate) type TargetUses = ([Option<(bool, bool)>; 8], Option<bool>);

pub(crate) fn target_uses(registers: &Registers) -> TargetUses {
    let color =
        |index| (blend::write_mask(registers, index) != 0).then(|| (true, blend::blends(registers, index)));
    (std::array::from_fn(color), depth::depth_target_use(registers))
}

#[derive(Default)]
struct List(Vec<(String, String)>);

impl List {
    fn add(&mut self, group: &str, values: &[(&str, &dyn Debug)]) {
        self.0.extend(values.iter().map(|(name, value)| (format!("{group}.{name}"), format!("{value:?}"))));
    }
}

impl Fixed {
    /// Names are `group.item`.
    pub fn describe(&self) -> Vec<(String, String)> {
        let mut list = List::default();
        self.describe_colors(&mut list);
        self.describe_depth(&mut list);
        self.describe_raster(&mut list);
        list.0
    }

    fn describe_colors(&self, list: &mut List) {
        let baked = &self.baked;
        let targets = baked.blend.attachments().into_iter().zip(baked.formats.colors).zip(0..);
        for ((target, format), index) in targets.filter(|it| it.0.1 != vk::Format::UNDEFINED) {
            let (group, blends) = (format!("color {index}"), target.blend_enable != 0);
            let mask = target.color_write_mask.as_raw();
            list.add(
                &group,
                &[("format", &format), ("write mask", &format_args!("{mask:#x}")), ("blend", &blends)],
            );
            if blends {
                let equations: [(_, &dyn Debug); 7] = [
                    ("color source", &target.src_color_blend_factor),
                    ("color destination", &target.dst_color_blend_factor),
                    ("color operation", &target.color_blend_op),
                    ("alpha source", &target.src_alpha_blend_factor),
                    ("alpha destination", &target.dst_alpha_blend_factor),
                    ("alpha operation", &target.alpha_blend_op),
                    ("constant", &self.blend_constants),
                ];
                list.add(&group, &equations);
            }
            list.add(&group, &[("logic", &baked.blend.logic.unwrap_or(vk::LogicOp::COPY))]);
        }
    }

    fn describe_depth(&self, list: &mut List) {
        let depth::DepthStencil { test, write, bounds, stencil } = self.depth;
        list.add("depth", &[("test", &test.is_some())]);
        if let Some(compare) = test {
            list.add(
                "depth",
                &[("format", &self.baked.formats.depth), ("compare", &compare), ("write", &write)],
            );
        }
        if let Some(bounds) = bounds {
            list.add("depth", &[("bounds", &bounds)]);
        }
        for (group, face) in ["stencil front", "stencil back"].into_iter().zip(stencil.into_iter().flatten())
        {
            let values: [(_, &dyn Debug); 7] = [
                ("compare", &face.compare_op),
                ("fail", &face.fail_op),
                ("pass", &face.pass_op),
                ("depth fail", &face.depth_fail_op),
                ("reference", &face.reference),
                ("compare mask", &face.compare_mask),
                ("write mask", &face.write_mask),
            ];
            list.add(group, &values);
        }
    }

    fn describe_raster(&self, list: &mut List) {
        let (raster, baked) = (&self.raster, &self.baked);
        let culls = |side| raster.cull.contains(side);
        let values: [(_, &dyn Debug); 10] = [
            ("topology", &baked.topology),
            ("discard", &raster.discard),
            ("cull front", &culls(vk::CullModeFlags::FRONT)),
            ("cull back", &culls(vk::CullModeFlags::BACK)),
            ("front face", &raster.front),
            ("polygon mode", &baked.modes.polygon),
            ("last vertex provokes", &baked.modes.provoking_last),
            ("line width", &raster.line_width),
            ("samples", &baked.multisample.samples),
            ("alpha to coverage", &baked.multisample.alpha_to_coverage),
        ];
        list.add("raster", &values);
        if let Some(bias) = raster.bias {
            list.add("raster", &[("depth bias", &bias)]);
        }
        let (viewport, vk::Rect2D { offset, extent }) =
            (self.viewports.viewports[0], self.viewports.scissors[0]);
        let values: [(_, &dyn Debug); 7] = [
            ("count", &self.viewports.count),
            ("rectangle", &[viewport.x, viewport.y, viewport.width, viewport.height]),
            ("depth range", &[viewport.min_depth, viewport.max_depth]),
            ("scissor", &[offset.x, offset.y, extent.width.cast_signed(), extent.height.cast_signed()]),
            ("depth clip", &baked.clipping.clip_depth),
            ("depth clamp", &baked.clipping.clamp_depth),
            ("applied by the shader", &self.remap().is_some()),
        ];
        list.add("viewport", &values);
    }
}
