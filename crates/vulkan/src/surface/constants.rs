//! Images that stand for no guest memory: what null descriptors read.

use std::collections::hash_map::Entry;

use ash::vk::{self, ImageUsageFlags as Usage};
use puck_hardware::format::Number;
use puck_recompiler::{ImageAccess, ImageUse};
use rustc_hash::FxHashMap;

use super::image::{Image, Shape, ViewKey};
use super::{formats, need};
use crate::{Context, Result};

#[derive(Default)]
pub struct Constants {
    /// By shape and usage, so that a store cannot reach one that is sampled.
    images: FxHashMap<(Shape, Usage), Image>,
}

impl Constants {
    /// One texel of zeros.
    pub fn null(&mut self, ctx: &mut Context, usage: &ImageUse) -> Result<vk::ImageView> {
        use vk::ComponentSwizzle as S;
        let (kind, view_kind) = need::types(ctx, usage.kind)?;
        let slices = need::layers(usage.kind, &(0..1)).end;
        let (format, view_format) = match (usage.access, usage.number) {
            (ImageAccess::Sampled { compare: true }, _) => (vk::Format::D16_UNORM, vk::Format::D16_UNORM),
            (ImageAccess::Storage { bytes }, _) => (formats::raw(bytes.into()), formats::raw(bytes.into())),
            (_, Number::Uint) => (formats::raw(4), vk::Format::R32_UINT),
            (_, Number::Sint) => (formats::raw(4), vk::Format::R32_SINT),
            _ => (formats::raw(4), vk::Format::R32_SFLOAT),
        };
        // Every device has four samples.
        let shape = Shape {
            kind,
            format,
            extent: [1, 1],
            slices,
            levels: 1,
            samples: if usage.kind.is_multisampled() { 4 } else { 1 },
        };
        let (used, swizzle) = match usage.access {
            ImageAccess::Sampled { .. } => (Usage::SAMPLED, [S::R, S::ZERO, S::ZERO, S::ZERO]),
            ImageAccess::Storage { .. } => (Usage::STORAGE, Default::default()),
        };
        let image = match self.images.entry((shape, used)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let image = new.insert(Image::new(ctx, shape)?);
                image.zero(ctx)?;
                image
            }
        };
        let view = ViewKey {
            kind: view_kind,
            swizzle,
            layers: [0, slices],
            ..ViewKey::layer(view_format, used, formats::aspects(format), 0)
        };
        image.view(&ctx.device, view)
    }
}
