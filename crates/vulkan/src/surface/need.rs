//! What a target or a texture needs: an image, some parts of it kept current, and a view.

use std::ops::Range;

use ash::vk::{self, FormatFeatureFlags2 as Can, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use puck_features::Feature;
use puck_hardware::descriptor::{ImageDescriptor, ImageKind, select};
use puck_hardware::format::{Format, Number, Packing};
use puck_hardware::samples::SampleOrder;
use puck_hardware::surface::{ColorTarget, DepthTarget, View};
use puck_recompiler::{ImageAccess, ImagePurpose, ImageUse};
use smallvec::{SmallVec, smallvec};

use super::decode;
use super::fast_clear::{FastClear, depth_element};
use super::formats::{self, HostFormat, Order, RGBA};
use super::image::{Shape, ViewKey};
use super::plane::PlaneKey;
use super::tiler::Region;
use crate::{Context, Error, Result};

/// One plane of a [`Need`].
pub struct PlaneNeed {
    pub key: PlaneKey,
    /// DCC or HTILE, then CMASK, then FMASK.
    pub clears: [Option<FastClear>; 3],
}

impl PlaneNeed {
    /// The metadata that has keys for a region.
    pub fn clears_of(&self, region: &Region) -> [Option<&FastClear>; 3] {
        self.clears.each_ref().map(|clear| clear.as_ref().filter(|clear| clear.range(region).is_some()))
    }
}

pub struct Need {
    /// The image to create if no cached one will do.
    pub shape: Shape,
    pub planes: SmallVec<[PlaneNeed; 1]>,
    /// The depth or stencil aspect that holds the same texels, so that any image with it will do.
    pub sampled_as: Option<(Aspect, Option<Format>)>,
    /// The guest's levels.
    pub levels: Range<u32>,
    /// The slices, as far as each level has them.
    pub slices: Range<u32>,
    /// Whether metadata keys are set to "expanded", as they must be before a write.
    pub expands: bool,
    /// Whether what was drawn must first go through guest memory, to be rounded to the guest's format.
    pub rounds: bool,
    pub view: ViewKey,
    /// The view's component for each of the guest's channels.
    pub order: Order,
    /// The number type of the guest's format.
    pub number: Number,
}

/// The image type and the view type of a shader's image.
pub fn types(ctx: &Context, kind: ImageKind) -> Result<(vk::ImageType, vk::ImageViewType)> {
    use vk::{ImageType as I, ImageViewType as V};
    Ok(match kind {
        ImageKind::D1 => (I::TYPE_1D, V::TYPE_1D),
        ImageKind::D1Array => (I::TYPE_1D, V::TYPE_1D_ARRAY),
        ImageKind::D2 | ImageKind::D2Msaa => (I::TYPE_2D, V::TYPE_2D),
        ImageKind::D2Array | ImageKind::D2MsaaArray => (I::TYPE_2D, V::TYPE_2D_ARRAY),
        ImageKind::D3 => (I::TYPE_3D, V::TYPE_3D),
        ImageKind::Cube if ctx.device.enabled.has(Feature::ImageCubeArray) => (I::TYPE_2D, V::CUBE_ARRAY),
        ImageKind::Cube => {
            return Err(Error::unsupported("a cube map needs imageCubeArray, which is not enabled"));
        }
    })
}

/// The layers that a view of this kind shows, out of those that the descriptor names.
pub fn layers(kind: ImageKind, named: &Range<u32>) -> Range<u32> {
    let count = match kind {
        ImageKind::D1 | ImageKind::D2 | ImageKind::D2Msaa | ImageKind::D3 => 1,
        ImageKind::Cube => (named.end - named.start).next_multiple_of(6),
        ImageKind::D1Array | ImageKind::D2Array | ImageKind::D2MsaaArray => named.end - named.start,
    };
    named.start..named.start + count
}

fn swizzle(dst_sel: [u32; 4], format: Format, order: Order) -> [vk::ComponentSwizzle; 4] {
    use vk::ComponentSwizzle as S;
    let channels = match format.packing {
        Packing::Subsampled { .. } => 3,
        _ => decode::unpacked(format).unwrap_or(format).channels(),
    };
    dst_sel.map(|selector| {
        match selector.checked_sub(select::X).map(|channel| format.sampled_channel(channel as usize)) {
            Some(channel) if channel < channels => [S::R, S::G, S::B, S::A][usize::from(order[channel])],
            _ if selector == select::ONE || selector == select::W => S::ONE,
            _ => S::ZERO,
        }
    })
}

fn plane(view: &View, aspect: Aspect, host: &HostFormat) -> PlaneKey {
    let depth = (aspect == Aspect::DEPTH).then_some(view.format);
    let conversion = host.conversion.filter(|_| aspect != Aspect::STENCIL);
    PlaneKey {
        surface: view.surface,
        aspect,
        depth,
        conversion,
        block: view.format.block(),
        first_level: 0,
        order: SampleOrder::default(),
    }
}

impl Need {
    /// The part that `view` shows, in an image of `kind`, through a view of all its layers.
    fn new(
        view: &View,
        kind: vk::ImageType,
        host: &HostFormat,
        usage: Usage,
        planes: SmallVec<[PlaneNeed; 1]>,
    ) -> Self {
        let surface = &view.surface;
        let extent = [view.extent[0], if kind == vk::ImageType::TYPE_1D { 1 } else { view.extent[1] }];
        let (slices, samples) = (surface.slices, surface.samples);
        let mut shape = Shape { kind, format: host.image, extent, slices, levels: 1, samples };
        // The guest may go on halving a single texel. Such a level is an image of its own.
        let first_level = if view.levels.start < shape.most_levels() { 0 } else { view.levels.start };
        let [width, height, slices] = shape.level(first_level);
        shape = Shape { extent: [width, height], slices, ..shape };
        shape.levels = (surface.levels - first_level).min(shape.most_levels());
        let levels = view.levels.start..view.levels.end.min(first_level + shape.levels);
        let key = ViewKey {
            kind: vk::ImageViewType::TYPE_2D_ARRAY,
            levels: [levels.start - first_level, levels.end - levels.start],
            layers: [view.slices.start, view.slices.end - view.slices.start],
            ..ViewKey::layer(host.view, usage, formats::aspects(host.view), 0)
        };
        let slices = view.slices.clone();
        let mut need = Self {
            shape,
            planes,
            sampled_as: None,
            levels,
            slices,
            expands: usage != Usage::SAMPLED,
            rounds: false,
            view: key,
            order: host.order,
            number: view.format.number,
        };
        need.planes.iter_mut().for_each(|plane| plane.key.first_level = first_level);
        need
    }

    /// The same with the samples in another order. Shaders' images keep the guest's, so they are then others.
    pub fn in_order(mut self, order: SampleOrder) -> Self {
        self.planes.iter_mut().for_each(|plane| plane.key.order = order);
        self
    }

    pub fn color(ctx: &Context, target: &ColorTarget, blends: bool) -> Result<Self> {
        let view = &target.view;
        let can = if blends { Can::COLOR_ATTACHMENT_BLEND } else { Can::COLOR_ATTACHMENT };
        let host = HostFormat::color(&ctx.device, view.format, Some(target.outputs), can)?;
        let clear = |keys: Option<_>| {
            keys.map(|keys| FastClear::new(ctx, view, keys, Some(target.clear))).transpose()
        };
        let clears = [clear(view.keys)?, clear(target.cmask)?, clear(target.fmask)?];
        let planes = smallvec![PlaneNeed { key: plane(view, Aspect::COLOR, &host), clears }];
        let kind = if view.surface.volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D };
        let need = Self::new(view, kind, &host, Usage::COLOR_ATTACHMENT, planes);
        Ok(Self { rounds: blends && need.planes[0].key.is_too_precise(), ..need })
    }

    /// `None` if neither plane is bound.
    pub fn depth(ctx: &Context, target: &DepthTarget) -> Result<Option<Self>> {
        let Some(first) = target.depth.as_ref().or(target.stencil.as_ref()) else { return Ok(None) };
        let host = HostFormat::depth(
            &ctx.device,
            target.depth.as_ref().map(|view| view.format),
            target.stencil.is_some(),
        )?;
        let depth = target
            .depth
            .as_ref()
            .map(|view| (view, Aspect::DEPTH, depth_element(view.format, f32::from_bits(target.clear[0]))));
        let stencil = target.stencil.as_ref().map(|view| (view, Aspect::STENCIL, [target.clear[1], 0, 0, 0]));
        let planes = depth.into_iter().chain(stencil).map(|(view, aspect, value)| {
            let clear = view.keys.map(|keys| FastClear::new(ctx, view, keys, Some(value))).transpose()?;
            Ok(PlaneNeed { key: plane(view, aspect, &host), clears: [clear, None, None] })
        });
        let planes = planes.collect::<Result<_>>()?;
        Ok(Some(Self::new(first, vk::ImageType::TYPE_2D, &host, Usage::DEPTH_STENCIL_ATTACHMENT, planes)))
    }

    pub fn image(
        ctx: &Context,
        mut view: View,
        descriptor: &ImageDescriptor,
        usage: &ImageUse,
    ) -> Result<Self> {
        if usage.kind.is_multisampled() != (view.surface.samples > 1) {
            let (kind, samples) = (usage.kind, view.surface.samples);
            return Err(Error::unsupported(format_args!("a {kind:?} image has {samples} samples")));
        }
        if descriptor.corner_samples() {
            return Err(Error::unsupported("an image that is sampled at its corners"));
        }
        if usage.kind == ImageKind::Cube && view.extent[0] != view.extent[1] {
            return Err(Error::unsupported("the faces of a cube map are not square"));
        }
        let (kind, view_kind) = types(ctx, usage.kind)?;
        view.slices = if usage.kind == ImageKind::D3 { 0..1 } else { layers(usage.kind, &view.slices) };
        view.surface.slices = view.surface.slices.max(view.slices.end);
        let sampled = matches!(usage.access, ImageAccess::Sampled { .. });
        let host = host_format(ctx, view.format, usage.access, kind)?;
        let aspect = formats::aspects(host.view);
        let clear = view.keys.map(|keys| FastClear::new(ctx, &view, keys, None)).transpose()?;
        let planes = smallvec![PlaneNeed { key: plane(&view, aspect, &host), clears: [clear, None, None] }];
        let mut need =
            Self::new(&view, kind, &host, if sampled { Usage::SAMPLED } else { Usage::STORAGE }, planes);
        need.view.kind = view_kind;
        need.rounds = need.planes[0].key.is_too_precise();
        if usage.kind == ImageKind::D3 {
            need.slices = 0..need.shape.slices;
        }
        if sampled {
            if usage.access == (ImageAccess::Sampled { compare: false }) {
                need.view.swizzle = swizzle(descriptor.dst_sel(), view.format, host.order);
            }
            let stencil =
                (view.format == Format::plain([8, 0, 0, 0], Number::Uint)).then_some((Aspect::STENCIL, None));
            need.sampled_as = (formats::is_depth(view.format)
                && (aspect == Aspect::DEPTH
                    || host.conversion.is_none() && depth_will_do(ctx, view.format, usage)))
            .then_some((Aspect::DEPTH, Some(view.format)))
            .or(stencil);
        } else {
            need.levels.end = need.levels.start + 1;
            need.view.levels[1] = 1;
            if usage.purpose == ImagePurpose::WideAtomics {
                need.view.format = vk::Format::R64_UINT;
            }
        }
        Ok(need)
    }
}

/// Whether a depth image can stand for a plain one. Vulkan does not promise to filter depth.
fn depth_will_do(ctx: &Context, format: Format, usage: &ImageUse) -> bool {
    let is_filtered = |stencil| {
        let host = HostFormat::depth(&ctx.device, Some(format), stencil);
        host.is_ok_and(|host| {
            ctx.device.format_features(host.view).contains(Can::SAMPLED_IMAGE_FILTER_LINEAR)
        })
    };
    usage.purpose != ImagePurpose::Filter || is_filtered(false) && is_filtered(true)
}

fn host_format(
    ctx: &Context,
    format: Format,
    access: ImageAccess,
    kind: vk::ImageType,
) -> Result<HostFormat> {
    let device = &ctx.device;
    match access {
        ImageAccess::Sampled { compare: true } => {
            if format.packing != Packing::Channels {
                return Err(Error::unsupported("comparing depth with a compressed texture"));
            }
            HostFormat::depth(device, Some(format), false)
        }
        ImageAccess::Sampled { .. } => {
            // Vulkan promises no BC images of one dimension.
            if let Some(host) = decode::unpacked(format).filter(|_| kind == vk::ImageType::TYPE_1D) {
                return HostFormat::unpacked(device, format, host, Can::SAMPLED_IMAGE);
            }
            let filtered = HostFormat::color(device, format, None, Can::SAMPLED_IMAGE_FILTER_LINEAR);
            filtered.or_else(|_| HostFormat::color(device, format, None, Can::SAMPLED_IMAGE))
        }
        ImageAccess::Storage { bytes } if u32::from(bytes) == format.bytes() => {
            let raw = formats::raw(bytes.into());
            Ok(HostFormat { view: raw, image: raw, order: RGBA, conversion: None })
        }
        ImageAccess::Storage { bytes } => {
            Err(Error::unsupported(format_args!("{format:?} is not of {bytes} bytes")))
        }
    }
}
