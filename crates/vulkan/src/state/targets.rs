//! The images that a draw renders to.

use ash::vk;
use puck_features::Enabled;
use puck_hardware::registers::{CbBlendControl, DbDepthControl, PaClVsOutCntl, Registers};
use puck_recompiler::STENCIL_AS_COLOR;

use super::{Rectangle, blend, depth, multisample, refuse, stencil};
use crate::recorder::Pass;
use crate::surface::{Attachment, Surfaces};
use crate::{Context, Device, Result};

/// The targets that a draw tests or writes, and the area that they all have.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Targets {
    pub colors: [Option<Attachment>; 8],
    pub depth: Option<Attachment>,
    pub extent: vk::Extent2D,
    pub layers: u32,
    pub samples: u32,
    /// The one target is a stencil mask of Puck's own, in which the draw marks what a resolve or a copy covers.
    pub marks: bool,
    /// An unused attachment follows the one colour target, which keeps the host off an inexact shortcut.
    pub padded: bool,
    /// The stencil plane is colour target [`STENCIL_AS_COLOR`].
    pub stencil_as_color: bool,
}

/// What a pipeline must know of the targets. An absent one is undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Formats {
    #[serde(with = "super::raw")]
    pub colors: [vk::Format; 8],
    pub color_count: usize,
    #[serde(with = "super::raw")]
    pub depth: vk::Format,
    #[serde(with = "super::raw")]
    pub stencil: vk::Format,
}

impl Targets {
    pub fn new(context: &mut Context, surfaces: &mut Surfaces, registers: &Registers) -> Result<Self> {
        if let Some(mask) = surfaces.mask_to_mark(registers) {
            return Ok(Self { marks: true, ..Self::of([None; 8], Some(mask), mask)? });
        }
        let mut colors = [None; 8];
        for index in (0..8).filter(|&index| blend::write_mask(registers, index) != 0) {
            colors[index] =
                surfaces.color_target(context, registers, index, blend::blends(registers, index))?;
        }
        let stencil_as_color = stencil::is_drawn_as_color(registers, &context.device.enabled)?;
        let depth = match depth::depth_target_use(registers) {
            Some(_) if stencil_as_color => {
                let control = registers.get::<DbDepthControl>();
                let used = control.z_enable() || control.depth_bounds_enable();
                let [depth, stencil] = surfaces.depth_and_stencil_as_color(context, registers, used)?;
                colors[usize::from(STENCIL_AS_COLOR)] = stencil;
                depth
            }
            Some(writes) => surfaces.depth_target(context, registers, writes)?,
            None => None,
        };
        Ok(Self { stencil_as_color, ..Self::arranged(&context.device.enabled, registers, colors, depth)? })
    }

    /// What the targets of an ordinary draw will be like. They have no views.
    pub fn foreseen(device: &Device, registers: &Registers) -> Result<Self> {
        if Surfaces::is_special(registers) || stencil::is_drawn_as_color(registers, &device.enabled)? {
            return refuse("foreseeing targets of Puck's own");
        }
        let mut colors = [None; 8];
        for index in (0..8).filter(|&index| blend::write_mask(registers, index) != 0) {
            colors[index] =
                Attachment::foreseen_color(device, registers, index, blend::blends(registers, index))?;
        }
        let depth = |writes| Attachment::foreseen_depth(device, registers, writes);
        let depth = depth::depth_target_use(registers).map_or(Ok(None), depth)?;
        Self::arranged(&device.enabled, registers, colors, depth)
    }

    fn arranged(
        enabled: &Enabled,
        registers: &Registers,
        colors: [Option<Attachment>; 8],
        depth: Option<Attachment>,
    ) -> Result<Self> {
        let Some(&first) = colors.iter().chain([&depth]).flatten().next() else {
            return Self::none(enabled, registers);
        };
        let padded = enabled.limits.lone_target_truncates
            && matches!(first.format, vk::Format::B8G8R8A8_UNORM | vk::Format::R8G8B8A8_UNORM)
            && colors[1..].iter().chain([&depth]).all(Option::is_none)
            && !registers.at::<CbBlendControl>(0).is_dual_source();
        Ok(Self { padded, ..Self::of(colors, depth, first)? })
    }

    fn of(colors: [Option<Attachment>; 8], depth: Option<Attachment>, first: Attachment) -> Result<Self> {
        let (mut width, mut height, mut layers) = (first.width, first.height, first.layers);
        for other in colors.iter().chain([&depth]).flatten() {
            if other.samples != first.samples {
                return refuse("drawing to targets with different numbers of samples");
            }
            (width, height, layers) =
                (width.min(other.width), height.min(other.height), layers.min(other.layers));
        }
        let extent = vk::Extent2D { width, height };
        Ok(Self {
            colors,
            depth,
            extent,
            layers,
            samples: first.samples,
            marks: false,
            padded: false,
            stencil_as_color: false,
        })
    }

    /// Without targets, only the scissors bound the area.
    fn none(enabled: &Enabled, registers: &Registers) -> Result<Self> {
        let limits = &enabled.limits;
        let outputs = registers.get::<PaClVsOutCntl>();
        let area =
            if outputs.use_vtx_viewport_indx() { Rectangle::ALL } else { super::scissor(registers, 0)? };
        let [width, height] = area.max.map(|end| end.max(1).cast_unsigned());
        Ok(Self {
            colors: [None; 8],
            depth: None,
            extent: vk::Extent2D {
                width: width.min(limits.max_framebuffer_width),
                height: height.min(limits.max_framebuffer_height),
            },
            layers: if outputs.use_vtx_render_target_indx() { limits.max_framebuffer_layers } else { 1 },
            samples: multisample::coverage_samples(registers),
            marks: false,
            padded: false,
            stencil_as_color: false,
        })
    }

    /// One value of each colour target, of the depth plane and of the stencil plane, and the colour count.
    fn each<T: Default>(&self, get: impl Fn(Attachment) -> T) -> ([T; 8], T, T, usize) {
        let value = |target: Option<Attachment>| target.map(&get).unwrap_or_default();
        (
            self.colors.map(value),
            value(self.depth.filter(|target| target.has_depth)),
            value(self.depth.filter(|target| target.has_stencil)),
            self.colors.iter().rposition(Option::is_some).map_or(0, |last| last + 1)
                + usize::from(self.padded),
        )
    }

    /// Whether the draw blends into signed fixed point that the host holds as floats.
    pub fn blends_unclamped(&self, registers: &Registers) -> bool {
        (0..8).any(|index| {
            self.colors[index].is_some_and(|it| it.signed_as_float) && blend::blends(registers, index)
        })
    }

    pub fn formats(&self) -> Formats {
        let (colors, depth, stencil, color_count) = self.each(|target| target.format);
        Formats { colors, color_count, depth, stencil }
    }

    pub fn pass(&self) -> Pass {
        let (colors, depth, stencil, color_count) = self.each(|target| target.view);
        Pass {
            colors,
            color_count,
            depth,
            stencil,
            extent: self.extent,
            layers: self.layers,
            samples: self.samples,
        }
    }
}
