//! Images that stand for no guest memory: what null descriptors and FMASK descriptors read.

use ash::vk::{self, ImageUsageFlags as Usage};
use puck_hardware::descriptor::ImageKind;
use puck_hardware::format::Number;
use puck_hardware::surface::View;
use puck_recompiler::{ImageAccess, ImageUse};
use rustc_hash::FxHashMap;

use super::image::{Image, Shape, ViewKey};
use super::{formats, need};
use crate::{Context, Result};

/// An FMASK element that gives each sample the fragment of its own number, which is how Puck stores them.
const IDENTITY: u32 = 0x7654_3210;
/// How many images are kept. FMASK needs one for each size.
const KEPT: usize = 64;

#[derive(Default)]
pub struct Constants {
    /// By shape, contents and usage, so that a store cannot reach one that is sampled.
    images: FxHashMap<(Shape, u32, Usage), Image>,
}

impl Constants {
    /// One texel of zeros.
    pub fn null(&mut self, ctx: &mut Context, usage: &ImageUse) -> Result<vk::ImageView> {
        self.view(ctx, usage, [1, 1], 1, 0)
    }

    pub fn fmask(&mut self, ctx: &mut Context, usage: &ImageUse, view: &View) -> Result<vk::ImageView> {
        self.view(ctx, usage, view.extent, view.slices.end - view.slices.start, IDENTITY)
    }

    fn view(
        &mut self,
        ctx: &mut Context,
        usage: &ImageUse,
        extent: [u32; 2],
        layers: u32,
        value: u32,
    ) -> Result<vk::ImageView> {
        use vk::ComponentSwizzle as S;
        let (kind, view_kind) = need::types(ctx, usage.kind)?;
        let slices = need::layers(usage.kind, &(0..layers)).end;
        let (format, view_format) = match (usage.access, usage.number) {
            (ImageAccess::Sampled { compare: true }, _) => (vk::Format::D16_UNORM, vk::Format::D16_UNORM),
            (ImageAccess::Storage { bytes }, _) => (formats::raw(bytes.into()), formats::raw(bytes.into())),
            (_, Number::Uint) => (formats::raw(4), vk::Format::R32_UINT),
            (_, Number::Sint) => (formats::raw(4), vk::Format::R32_SINT),
            _ => (formats::raw(4), vk::Format::R32_SFLOAT),
        };
        let extent = match usage.kind {
            ImageKind::D1 | ImageKind::D1Array => [extent[0], 1],
            ImageKind::Cube => [extent[0]; 2],
            _ => extent,
        };
        // Every device has four samples.
        let shape = Shape {
            kind,
            format,
            extent,
            slices,
            levels: 1,
            samples: if usage.kind.is_multisampled() { 4 } else { 1 },
        };
        let (used, swizzle) = match usage.access {
            ImageAccess::Sampled { .. } => (Usage::SAMPLED, [S::R, S::ZERO, S::ZERO, S::ZERO]),
            ImageAccess::Storage { .. } => (Usage::STORAGE, Default::default()),
        };
        let key = (shape, value, used);
        let image = match self.images.remove(&key) {
            Some(image) => image,
            None => {
                if self.images.len() >= KEPT {
                    ctx.defer(std::mem::take(&mut self.images));
                }
                let image = Image::new(ctx, shape)?;
                image.fill(ctx, value)?;
                image
            }
        };
        let view = ViewKey {
            kind: view_kind,
            swizzle,
            layers: [0, slices],
            ..ViewKey::layer(view_format, used, formats::aspects(format), 0)
        };
        self.images.entry(key).or_insert(image).view(&ctx.device, view)
    }
}
