//! The image that a display would scan out, for a frontend on the same device.

use ash::vk;
use puck_hardware::descriptor::{ImageDescriptor, ImageKind, select};
use puck_hardware::format::{Format, Number};
use puck_hardware::surface::{Surface, View};
use puck_recompiler::{ImageAccess, ImagePurpose, ImageUse};

use super::Surfaces;
use super::need::Need;
use crate::{Context, Result};

/// A frame in Puck's own image: for a render target, the one that was drawn to.
///
/// The image has one level and one sample, and is in the layout GENERAL, where it must stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameImage {
    /// A 2D view to sample. It gives red, green, blue and alpha as stored, with no sRGB decoding.
    pub view: vk::ImageView,
    /// The image, as a source of copies. Its first layer has the guest's 32-bit pixels, and its format may
    /// be any of that size.
    pub image: vk::Image,
    /// The size in pixels.
    pub extent: vk::Extent2D,
}

impl Surfaces {
    /// Makes the image of a surface of 32-bit pixels current.
    pub fn frame(&mut self, ctx: &mut Context, surface: Surface, blue_first: bool) -> Result<FrameImage> {
        let Surface { width, height, .. } = surface;
        let (red, blue) = if blue_first { (select::Z, select::X) } else { (select::X, select::Z) };
        let mut descriptor = ImageDescriptor::default();
        let selectors = [red, select::Y, blue, select::W].iter().rfold(0, |rest, first| rest << 3 | first);
        ImageDescriptor::SELECTORS.set(&mut descriptor.0, selectors);
        let format = Format::plain([8; 4], Number::Unorm);
        let view = View::of_target(surface, format, 0, [0, 0]);
        let access = ImageAccess::Sampled { compare: false };
        let usage = ImageUse {
            kind: ImageKind::D2,
            number: Number::Float,
            access,
            purpose: ImagePurpose::Read,
            length: 1,
        };
        let need = Need::image(ctx, view, &descriptor, &usage)?;

        let found = self.cache.find(&need).map_or_else(|| self.create(ctx, &need), Ok)?;
        self.cache.entry(found.id).used = self.cache.now;
        self.cache.refresh(ctx, found, &need, false)?;
        self.commit();
        let image = &mut self.cache.entry(found.id).image;
        let view = image.view(&ctx.device, need.view)?;
        Ok(FrameImage { view, image: *image.raw, extent: vk::Extent2D { width, height } })
    }
}
