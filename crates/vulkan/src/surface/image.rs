//! A Vulkan image and its views.

use std::sync::Arc;

use ash::vk::{self, ImageAspectFlags as Aspect, ImageCreateFlags as Create, ImageUsageFlags as Usage};
use puck_features::Feature;
use rustc_hash::FxHashMap;

use super::formats;
use crate::recorder::Pass;
use crate::{Context, Device, Error, Location, Memory, Owned, Result};

/// What an image is created with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub kind: vk::ImageType,
    pub format: vk::Format,
    /// The width and height in texels.
    pub extent: [u32; 2],
    /// Layers, or the depth of a 3D image.
    pub slices: u32,
    pub levels: u32,
    pub samples: u32,
}

/// What a view is created with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ViewKey {
    pub kind: vk::ImageViewType,
    pub format: vk::Format,
    pub usage: Usage,
    pub aspects: Aspect,
    pub swizzle: [vk::ComponentSwizzle; 4],
    /// The first level and how many.
    pub levels: [u32; 2],
    /// The first layer and how many.
    pub layers: [u32; 2],
}

impl ViewKey {
    /// A view of one layer of level 0.
    pub fn layer(format: vk::Format, usage: Usage, aspects: Aspect, layer: u32) -> Self {
        let swizzle = Default::default();
        Self {
            kind: vk::ImageViewType::TYPE_2D,
            format,
            usage,
            aspects,
            swizzle,
            levels: [0, 1],
            layers: [layer, 1],
        }
    }
}

/// An image in the layout GENERAL.
pub struct Image {
    views: FxHashMap<ViewKey, Owned<vk::ImageView>>,
    pub raw: Owned<vk::Image>,
    _memory: Memory,
    pub shape: Shape,
    /// The device memory that it takes.
    pub bytes: u64,
    pub usage: Usage,
}

impl Shape {
    pub fn is_volume(&self) -> bool {
        self.kind == vk::ImageType::TYPE_3D
    }

    /// The size of a level: texels, and layers or depth.
    pub fn level(&self, level: u32) -> [u32; 3] {
        let [width, height] = self.extent.map(|size| (size >> level).max(1));
        [width, height, if self.is_volume() { (self.slices >> level).max(1) } else { self.slices }]
    }

    /// How many levels Vulkan allows an image of this size.
    pub fn most_levels(&self) -> u32 {
        let depth = if self.is_volume() { self.slices } else { 1 };
        self.extent[0].max(self.extent[1]).max(depth).ilog2() + 1
    }

    fn usage(&self, device: &Device) -> Usage {
        use vk::FormatFeatureFlags2 as Can;
        let can = device.format_features(self.format);
        let storage = self.samples == 1 || device.enabled.has(Feature::ShaderStorageImageMultisample);
        let uses = [
            (can.contains(Can::COLOR_ATTACHMENT), Usage::COLOR_ATTACHMENT),
            (can.contains(Can::DEPTH_STENCIL_ATTACHMENT), Usage::DEPTH_STENCIL_ATTACHMENT),
            (can.contains(Can::STORAGE_IMAGE) && storage && self.is_color(), Usage::STORAGE),
        ];
        let always = Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED;
        uses.into_iter().filter(|row| row.0).fold(always, |usage, row| usage | row.1)
    }

    fn is_color(&self) -> bool {
        formats::aspects(self.format) == Aspect::COLOR
    }

    fn flags(&self, device: &Device, usage: Usage) -> Create {
        let square = self.kind == vk::ImageType::TYPE_2D && self.extent[0] == self.extent[1];
        let flags = [
            (self.is_color(), Create::MUTABLE_FORMAT),
            (
                formats::aspects(self.format).contains(Aspect::DEPTH)
                    && device.enabled.places_samples(self.samples),
                Create::SAMPLE_LOCATIONS_COMPATIBLE_DEPTH_EXT,
            ),
            (square && self.slices >= 6 && self.samples == 1, Create::CUBE_COMPATIBLE),
            (self.is_volume() && usage.contains(Usage::COLOR_ATTACHMENT), Create::TYPE_2D_ARRAY_COMPATIBLE),
        ];
        flags.into_iter().filter(|row| row.0).fold(Create::empty(), |flags, row| flags | row.1)
    }

    /// How to create it, if the device can.
    fn info(&self, device: &Device) -> Result<vk::ImageCreateInfo<'static>> {
        let (usage, [width, height]) = (self.usage(device), self.extent);
        let (depth, layers) = if self.is_volume() { (self.slices, 1) } else { (1, self.slices) };
        let (flags, samples) = (self.flags(device, usage), vk::SampleCountFlags::from_raw(self.samples));
        let (instance, tiling) = (&device.instance, vk::ImageTiling::OPTIMAL);
        // SAFETY: the physical device belongs to the instance.
        let limits = unsafe {
            instance.get_physical_device_image_format_properties(
                device.physical,
                self.format,
                self.kind,
                tiling,
                usage,
                flags,
            )
        };
        let limits = limits.unwrap_or_default();
        let most = limits.max_extent;
        let has_layers = layers <= limits.max_array_layers;
        if width > most.width || height > most.height || depth > most.depth || !has_layers {
            let Self { kind, format, slices, .. } = self;
            let limit = if has_layers { "maxImageDimension" } else { "maxImageArrayLayers" };
            return Err(Error::unsupported(format_args!(
                "the device has no {kind:?} image of {width}x{height}x{slices} {format:?} ({limit})"
            )));
        }
        if !limits.sample_counts.contains(samples) {
            return Err(Error::unsupported(format_args!(
                "the device has no images of {} samples (framebuffer*SampleCounts)",
                self.samples
            )));
        }
        Ok(vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(self.kind)
            .format(self.format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(self.levels)
            .array_layers(layers)
            .samples(samples)
            .usage(usage))
    }
}

impl Image {
    /// An image of undefined contents. It must be dropped through [`Context::defer`].
    pub fn new(ctx: &mut Context, shape: Shape) -> Result<Self> {
        let device = Arc::clone(&ctx.device);
        let info = shape.info(&device)?;
        // SAFETY: the device supports what `info` asks for, and the new image has no other owner.
        let (raw, requirements) = unsafe {
            let raw = device.own(device.raw.create_image(&info, None)?);
            let requirements = device.raw.get_image_memory_requirements(*raw);
            (raw, requirements)
        };
        let memory = device.allocate(requirements, Location::Device, false)?;
        // SAFETY: the memory meets the image's requirements.
        unsafe { device.raw.bind_image_memory(*raw, memory.raw(), memory.offset()) }?;
        let image = Self {
            views: FxHashMap::default(),
            raw,
            _memory: memory,
            shape,
            bytes: requirements.size,
            usage: info.usage,
        };
        let barriers = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
            .new_layout(vk::ImageLayout::GENERAL)
            .image(*image.raw)
            .subresource_range(image.everything())];
        let commands = ctx.commands()?;
        // SAFETY: the command buffer is recording outside a pass.
        unsafe {
            device.raw.cmd_pipeline_barrier2(
                commands,
                &vk::DependencyInfo::default().image_memory_barriers(&barriers),
            )
        };
        Ok(image)
    }

    fn everything(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(formats::aspects(self.shape.format))
            .level_count(vk::REMAINING_MIP_LEVELS)
            .layer_count(vk::REMAINING_ARRAY_LAYERS)
    }

    /// Sets every texel to zero.
    pub fn zero(&self, ctx: &mut Context) -> Result<()> {
        self.zero_part(ctx, self.everything())
    }

    /// The same for some levels and layers. The image is not of compressed blocks.
    pub fn zero_part(&self, ctx: &mut Context, part: vk::ImageSubresourceRange) -> Result<()> {
        let (commands, layout, ranges) = (ctx.commands()?, vk::ImageLayout::GENERAL, [part]);
        let (device, color) = (&ctx.device.raw, vk::ClearColorValue::default());
        // SAFETY: the command buffer is recording outside a pass.
        unsafe {
            match self.shape.is_color() {
                true => device.cmd_clear_color_image(commands, *self.raw, layout, &color, &ranges),
                false => device.cmd_clear_depth_stencil_image(
                    commands,
                    *self.raw,
                    layout,
                    &Default::default(),
                    &ranges,
                ),
            }
        }
        Ok(())
    }

    /// A pass that draws to one aspect of a layer, whatever usage its key names.
    pub fn pass(
        &mut self,
        device: &Arc<Device>,
        layer: ViewKey,
        aspect: Aspect,
        [width, height]: [u32; 2],
    ) -> Result<Pass> {
        let usage =
            if aspect == Aspect::COLOR { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT };
        let view = self.view(device, ViewKey { usage, ..layer })?;
        let mut pass = Pass { extent: vk::Extent2D { width, height }, layers: 1, ..Pass::default() };
        match aspect {
            Aspect::DEPTH => pass.depth = view,
            Aspect::STENCIL => pass.stencil = view,
            _ => (pass.colors[0], pass.color_count) = (view, 1),
        }
        Ok(pass)
    }

    /// A view that lives as long as the image.
    pub fn view(&mut self, device: &Arc<Device>, key: ViewKey) -> Result<vk::ImageView> {
        if let Some(view) = self.views.get(&key) {
            return Ok(**view);
        }
        if !self.usage.contains(key.usage) {
            return Err(Error::unsupported(format_args!(
                "the device has no {:?} images like {:?}",
                key.usage, self.shape
            )));
        }
        let mut usage = vk::ImageViewUsageCreateInfo::default().usage(key.usage);
        let [r, g, b, a] = key.swizzle;
        let info = vk::ImageViewCreateInfo::default()
            .image(*self.raw)
            .view_type(key.kind)
            .format(key.format)
            .components(vk::ComponentMapping { r, g, b, a })
            .subresource_range(vk::ImageSubresourceRange {
                aspect_mask: key.aspects,
                base_mip_level: key.levels[0],
                level_count: key.levels[1],
                base_array_layer: key.layers[0],
                layer_count: key.layers[1],
            })
            .push_next(&mut usage);
        // SAFETY: the range lies in the image, the format has its size, and the view is dropped with the image.
        let view = unsafe { device.own(device.raw.create_image_view(&info, None)?) };
        Ok(**self.views.entry(key).or_insert(view))
    }
}
