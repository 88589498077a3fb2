//! An ordinary program's uploads and readbacks: what Puck's are measured against.

use std::sync::Arc;

use ash::vk;
use puck_hardware::Guest;

use super::image::{Image, Shape};
use crate::{Buffer, Context, Location, Options, Result};

/// Two images of 32-bit texels, and buffers to reach them through. Each method submits, and waits.
pub struct NativeTransfers {
    // First, because dropping it waits for the GPU.
    ctx: Context,
    images: [Image; 2],
    upload: Buffer,
    readback: Buffer,
    between: Buffer,
}

/// Which way a copy goes.
#[derive(Clone, Copy)]
enum Towards {
    Image,
    Buffer,
}

impl NativeTransfers {
    /// Opens the device that `options` names. The second image has the first one's sides the other way round.
    pub fn new(options: &Options, [width, height]: [u32; 2]) -> Result<Self> {
        let mut ctx = Context::new(Guest::default(), options)?;
        let (device, size) = (Arc::clone(&ctx.device), 4 * u64::from(width) * u64::from(height));
        let buffer = |location| Buffer::new(&device, size, location);
        let (upload, readback, between) =
            (buffer(Location::Upload)?, buffer(Location::Readback)?, buffer(Location::Device)?);
        let (kind, format) = (vk::ImageType::TYPE_2D, vk::Format::R32_UINT);
        let mut image =
            |extent| Image::new(&mut ctx, Shape { kind, format, extent, slices: 1, levels: 1, samples: 1 });
        let images = [image([width, height])?, image([height, width])?];
        Ok(Self { ctx, images, upload, readback, between })
    }

    /// Copies all texels of the first image from the CPU.
    pub fn upload(&mut self, bytes: &[u8]) -> Result<()> {
        self.upload.bytes_mut().copy_from_slice(bytes);
        self.copy(0, self.upload.raw, Towards::Image)?;
        self.ctx.drain()
    }

    /// Copies all texels of an image to the CPU.
    pub fn read_back(&mut self, image: usize, bytes: &mut [u8]) -> Result<()> {
        self.copy(image, self.readback.raw, Towards::Buffer)?;
        self.ctx.drain()?;
        bytes.copy_from_slice(self.readback.bytes_mut());
        Ok(())
    }

    /// Gives the second image the bytes of the first.
    pub fn reinterpret(&mut self) -> Result<()> {
        self.copy(0, self.between.raw, Towards::Buffer)?;
        self.copy(1, self.between.raw, Towards::Image)?;
        self.ctx.drain()
    }

    /// Submits no more than a barrier.
    pub fn idle(&mut self) -> Result<()> {
        self.ctx.commands()?;
        self.ctx.drain()
    }

    fn copy(&mut self, image: usize, buffer: vk::Buffer, towards: Towards) -> Result<()> {
        let (image, commands) = (&self.images[image], self.ctx.commands()?);
        let ([width, height], device, layout) =
            (image.shape.extent, &self.ctx.device.raw, vk::ImageLayout::GENERAL);
        let layers =
            vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let all = [vk::BufferImageCopy::default().image_subresource(layers).image_extent(vk::Extent3D {
            width,
            height,
            depth: 1,
        })];
        // SAFETY: the command buffer is recording outside a pass, and each buffer is as long as an image.
        unsafe {
            match towards {
                Towards::Image => device.cmd_copy_buffer_to_image(commands, buffer, *image.raw, layout, &all),
                Towards::Buffer => {
                    device.cmd_copy_image_to_buffer(commands, *image.raw, layout, buffer, &all)
                }
            }
        }
        Ok(())
    }
}
