//! Buffers and images, and copies between them. Images stay in the general layout.

use anyhow::{Context, Result};
use ash::vk;

use crate::Gpu;

/// A buffer.
pub struct Buffer {
    /// The handle.
    pub raw: vk::Buffer,
    /// Null if the CPU cannot reach it.
    pointer: *mut u8,
    pub(crate) size: usize,
}

impl Buffer {
    /// Its contents, once [`Gpu::finish`] has returned.
    pub fn bytes(&self) -> Vec<u8> {
        assert!(!self.pointer.is_null(), "the CPU cannot read a device buffer");
        // SAFETY: the memory stays mapped, and the GPU works only inside `finish`.
        unsafe { std::slice::from_raw_parts(self.pointer, self.size) }.to_vec()
    }

    /// Overwrites its start. No unfinished work may use it.
    pub fn write(&self, bytes: &[u8]) {
        assert!(!self.pointer.is_null() && bytes.len() <= self.size, "the CPU cannot write that");
        // SAFETY: the memory stays mapped, and has room.
        unsafe { self.pointer.copy_from(bytes.as_ptr(), bytes.len()) };
    }
}

/// A two-dimensional image and a view of all of it.
#[derive(Clone, Copy)]
pub struct Image {
    pub(crate) raw: vk::Image,
    /// The view.
    pub view: vk::ImageView,
    pub(crate) format: vk::Format,
    pub(crate) extent: vk::Extent2D,
    pub(crate) samples: vk::SampleCountFlags,
    levels: u32,
}

impl Image {
    pub(crate) fn is_depth(&self) -> bool {
        self.format == vk::Format::D32_SFLOAT
    }

    fn aspect(&self) -> vk::ImageAspectFlags {
        if self.is_depth() { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR }
    }

    fn level(&self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default().aspect_mask(self.aspect()).mip_level(level).layer_count(1)
    }

    fn whole(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.aspect())
            .level_count(self.levels)
            .layer_count(1)
    }

    fn corners(&self, level: u32) -> [vk::Offset3D; 2] {
        let [x, y] = [self.extent.width, self.extent.height].map(|size| (size >> level).max(1) as i32);
        [vk::Offset3D::default(), vk::Offset3D { x, y, z: 1 }]
    }

    fn region(&self) -> [vk::BufferImageCopy; 1] {
        [vk::BufferImageCopy::default().image_subresource(self.level(0)).image_extent(self.extent.into())]
    }

    /// An image of one level and one sample, with no view.
    pub(crate) fn plain(raw: vk::Image, format: vk::Format, extent: vk::Extent2D) -> Self {
        Self {
            raw,
            view: vk::ImageView::null(),
            format,
            extent,
            samples: vk::SampleCountFlags::TYPE_1,
            levels: 1,
        }
    }
}

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

impl Gpu {
    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        // SAFETY: the physical device belongs to the instance.
        let memory = unsafe { self.instance.get_physical_device_memory_properties(self.physical) };
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 != 0
                && memory.memory_types[index as usize].property_flags.contains(flags)
        };
        let index = (0..memory.memory_type_count).find(fits).context("no memory type fits")?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the type and the size come from the device.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    fn bound_buffer(&self, size: u64, flags: vk::MemoryPropertyFlags) -> Result<(Buffer, vk::DeviceMemory)> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let feedback = Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        let info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(usage | Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER | feedback);
        // SAFETY: the memory is new, and as large as the buffer needs.
        unsafe {
            let raw = self.device.create_buffer(&info, None)?;
            let memory = self.allocate(self.device.get_buffer_memory_requirements(raw), flags)?;
            self.device.bind_buffer_memory(raw, memory, 0)?;
            Ok((Buffer { raw, pointer: std::ptr::null_mut(), size: size as usize }, memory))
        }
    }

    /// Makes a buffer that holds `bytes`.
    pub fn buffer(&self, bytes: &[u8]) -> Result<Buffer> {
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (buffer, memory) = self.bound_buffer(bytes.len() as u64, visible)?;
        // SAFETY: the memory is new, and the CPU can see it.
        let pointer = unsafe { self.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) }?;
        let buffer = Buffer { pointer: pointer.cast(), ..buffer };
        buffer.write(bytes);
        Ok(buffer)
    }

    /// Makes a buffer in device memory, and records a copy of `bytes` into it.
    pub fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let (from, to) = (self.buffer(bytes)?, self.device_buffer(bytes.len() as u64)?);
        let region = [vk::BufferCopy::default().size(bytes.len() as u64)];
        // SAFETY: both buffers are that large, and no pass is open.
        unsafe { self.device.cmd_copy_buffer(self.commands, from.raw, to.raw, &region) };
        self.barrier();
        Ok(to)
    }

    /// Makes a buffer in device memory, for shaders to fill.
    pub fn device_buffer(&self, size: u64) -> Result<Buffer> {
        Ok(self.bound_buffer(size, vk::MemoryPropertyFlags::DEVICE_LOCAL)?.0)
    }

    /// Makes an image to draw to. `D32_SFLOAT` is the depth format.
    pub fn target(&self, format: vk::Format, [width, height]: [u32; 2], samples: u32) -> Result<Image> {
        let image = Image::plain(vk::Image::null(), format, vk::Extent2D { width, height });
        let usage = match image.is_depth() {
            true => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
            false => vk::ImageUsageFlags::COLOR_ATTACHMENT,
        };
        self.create(Image { samples: vk::SampleCountFlags::from_raw(samples), ..image }, usage)
    }

    /// Makes an image of one level and one sample, which can also be sampled and copied.
    pub fn image(
        &self,
        format: vk::Format,
        [width, height]: [u32; 2],
        usage: vk::ImageUsageFlags,
    ) -> Result<Image> {
        self.create(Image::plain(vk::Image::null(), format, vk::Extent2D { width, height }), usage)
    }

    /// Makes an RGBA8 image that shaders can also store to, with `levels` levels filtered down from `texels`.
    pub fn texture(&self, [width, height]: [u32; 2], levels: u32, texels: &Buffer) -> Result<Image> {
        let image =
            Image::plain(vk::Image::null(), vk::Format::R8G8B8A8_UNORM, vk::Extent2D { width, height });
        let image = self.create(Image { levels, ..image }, vk::ImageUsageFlags::STORAGE)?;
        assert!(texels.size as u32 >= 4 * width * height, "too few texels");
        // SAFETY: the buffer holds the whole level.
        unsafe {
            self.device.cmd_copy_buffer_to_image(
                self.commands,
                texels.raw,
                image.raw,
                GENERAL,
                &image.region(),
            )
        };
        self.barrier();
        (1..levels).for_each(|level| self.blit((&image, level - 1), (&image, level)));
        Ok(image)
    }

    fn create(&self, mut image: Image, usage: vk::ImageUsageFlags) -> Result<Image> {
        use vk::ImageUsageFlags as Usage;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(image.format)
            .extent(image.extent.into())
            .mip_levels(image.levels)
            .array_layers(1)
            .samples(image.samples)
            .usage(usage | Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let view =
            vk::ImageViewCreateInfo::default().view_type(vk::ImageViewType::TYPE_2D).format(image.format);
        // SAFETY: the memory is new, and is bound before the view is made.
        unsafe {
            image.raw = self.device.create_image(&info, None)?;
            let needs = self.device.get_image_memory_requirements(image.raw);
            self.device.bind_image_memory(
                image.raw,
                self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?,
                0,
            )?;
            image.view = self
                .device
                .create_image_view(&view.image(image.raw).subresource_range(image.whole()), None)?;
        }
        self.transition(&image, vk::ImageLayout::UNDEFINED, GENERAL);
        Ok(image)
    }

    /// Changes the layout of an image, after all earlier commands and before all later ones.
    pub fn transition(&self, image: &Image, from: vk::ImageLayout, to: vk::ImageLayout) {
        let barrier = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
            .old_layout(from)
            .new_layout(to)
            .image(image.raw)
            .subresource_range(image.whole())];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barrier);
        // SAFETY: the command buffer is recording, and no pass is open.
        unsafe { self.device.cmd_pipeline_barrier2(self.commands, &dependency) };
    }

    /// Scales one level of an image onto one level of another, or of the same.
    pub(crate) fn blit(&self, (from, from_level): (&Image, u32), (to, to_level): (&Image, u32)) {
        let region = [vk::ImageBlit::default()
            .src_subresource(from.level(from_level))
            .src_offsets(from.corners(from_level))
            .dst_subresource(to.level(to_level))
            .dst_offsets(to.corners(to_level))];
        // SAFETY: each region is one whole level.
        unsafe {
            self.device.cmd_blit_image(
                self.commands,
                from.raw,
                GENERAL,
                to.raw,
                GENERAL,
                &region,
                vk::Filter::LINEAR,
            )
        };
        self.barrier();
    }

    /// Records a copy of the first level of `image` into a new buffer.
    pub fn download(&self, image: &Image, texel_bytes: u32) -> Result<Buffer> {
        let buffer =
            self.buffer(&vec![0; (image.extent.width * image.extent.height * texel_bytes) as usize])?;
        // SAFETY: the buffer holds the whole level.
        unsafe {
            self.device.cmd_copy_image_to_buffer(
                self.commands,
                image.raw,
                GENERAL,
                buffer.raw,
                &image.region(),
            )
        };
        self.barrier();
        Ok(buffer)
    }
}
