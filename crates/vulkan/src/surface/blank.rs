//! A target that stands for no guest memory.

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};

use super::formats;
use super::image::{Image, Shape, ViewKey};
use crate::{Context, Result};

/// One pixel to draw to.
pub(crate) struct Blank {
    pub view: vk::ImageView,
    _image: Image,
}

impl Blank {
    pub fn new(ctx: &mut Context, format: vk::Format) -> Result<Self> {
        let is_color = formats::aspects(format) == Aspect::COLOR;
        Self::for_usage(
            ctx,
            format,
            if is_color { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT },
        )
    }

    pub fn for_usage(ctx: &mut Context, format: vk::Format, usage: Usage) -> Result<Self> {
        let shape =
            Shape { kind: vk::ImageType::TYPE_2D, format, extent: [1; 2], slices: 1, levels: 1, samples: 1 };
        let (mut image, aspects) = (Image::new(ctx, shape)?, formats::aspects(format));
        Ok(Self { view: image.view(&ctx.device, ViewKey::layer(format, usage, aspects, 0))?, _image: image })
    }
}
