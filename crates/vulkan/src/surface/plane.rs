//! One guest surface as an aspect of an image, and the steps that carry its elements either way.

use std::ops::Range;

use ash::vk;
use puck_hardware::format::Format;
use puck_hardware::samples::SampleOrder;
use puck_hardware::surface::{Layout, Surface};

use super::convert::Conversion;
use super::image::Image;
use super::passes::Passes;
use super::rows::{Rows, Size, narrow};
use super::tiler::{Blocks, Region};
use crate::{Context, Error, Result, Span};

/// What an aspect of an image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlaneKey {
    pub surface: Surface,
    pub aspect: vk::ImageAspectFlags,
    /// The guest's format, if the aspect is depth. Colour images are shared by all formats of a size.
    pub depth: Option<Format>,
    pub conversion: Option<Conversion>,
    /// The width and height of an element in texels.
    pub block: [u32; 2],
    /// The guest's level that is the image's level 0.
    pub first_level: u32,
    /// The image's sample for each of the guest's.
    pub order: SampleOrder,
}

impl PlaneKey {
    /// Whether a draw can leave more in the image than the guest's format keeps.
    pub fn is_too_precise(&self) -> bool {
        self.aspect == vk::ImageAspectFlags::COLOR && self.conversion.is_some_and(|it| it.is_wider())
    }
}

pub struct Plane {
    pub key: PlaneKey,
    pub layout: Layout,
}

impl Plane {
    pub fn new(ctx: &Context, key: PlaneKey) -> Result<Self> {
        Ok(Self { key, layout: key.surface.layout(ctx.guest).map_err(Error::unsupported)? })
    }

    pub fn range(&self, region: &Region) -> Range<u64> {
        self.layout.range(region.level, region.slices.clone())
    }

    /// The guest memory that a region takes, without the other levels between its slabs.
    pub fn bytes(&self, region: &Region) -> u64 {
        let slabs = region.slices.len().div_ceil(1 << self.layout.slab_depth());
        slabs as u64 * self.layout.levels[region.level as usize].size
    }

    pub fn size(&self, image: &Image, region: &Region) -> Size {
        let [width, height, _] = image.shape.level(region.level - self.key.first_level);
        let extent = [width.div_ceil(self.key.block[0]), height.div_ceil(self.key.block[1])];
        Size { extent, slices: region.slices.len() as u32, samples: self.key.surface.samples }
    }

    /// A linear surface is rows already.
    pub fn linear_rows(&self, region: &Region, size: Size, span: Span) -> Result<Rows> {
        let element_bytes = self.key.surface.element_bytes;
        let row_bytes = self.layout.levels[region.level as usize].pitch * element_bytes;
        if !row_bytes.is_multiple_of(4) {
            return Err(Error::unsupported("the rows of a linear surface are no whole number of dwords"));
        }
        Ok(Rows { span, size, element_bytes, row_bytes, plane_bytes: narrow(self.layout.stride)? })
    }

    /// The region as guest memory has it.
    pub fn read_guest(
        &self,
        ctx: &mut Context,
        passes: &mut Passes,
        region: &Region,
        size: Size,
    ) -> Result<Rows> {
        // The other levels lie between one slab and the next, and are read in their turn.
        let is_whole = self.layout.levels.len() == 1 || size.slices <= 1 << self.layout.slab_depth();
        let place = if is_whole { Context::readable_once } else { Context::readable };
        let span = place(ctx, self.range(region))?;
        let Some(equation) = &self.layout.equation else { return self.linear_rows(region, size, span) };
        let rows =
            Rows::packed(size, self.key.surface.element_bytes, |bytes| passes.staging.lend(ctx, bytes))?;
        Blocks { layout: &self.layout, equation, region, span }.copy_to(ctx, &rows)?;
        Ok(rows)
    }

    /// Loads the region by a clear, if guest memory is known to have zeros there. Returns whether so.
    pub fn load_zeros(
        &self,
        ctx: &mut Context,
        passes: &mut Passes,
        image: &Image,
        region: &Region,
    ) -> Result<bool> {
        let is_bare = self.key.conversion.is_none() && self.key.block == [1; 2] && !image.shape.is_volume();
        if !is_bare || !ctx.memory.is_zero(&self.range(region)) {
            return Ok(false);
        }
        passes.staging.reserve(ctx, self.bytes(region))?;
        let part = vk::ImageSubresourceRange {
            aspect_mask: self.key.aspect,
            base_mip_level: region.level - self.key.first_level,
            level_count: 1,
            base_array_layer: region.slices.start,
            layer_count: region.slices.len() as u32,
        };
        image.zero_part(ctx, part).map(|()| true)
    }

    /// Copies the region from the image to guest memory.
    pub fn write_guest(
        &self,
        ctx: &mut Context,
        passes: &mut Passes,
        image: &mut Image,
        region: &Region,
    ) -> Result<()> {
        let Some(equation) = &self.layout.equation else {
            let span = ctx.writable(self.range(region))?;
            let rows = self.linear_rows(region, self.size(image, region), span)?;
            return self.read_image_into(ctx, passes, image, region, &rows);
        };
        let rows = self.read_image(ctx, passes, image, region)?;
        let span = ctx.writable(self.range(region))?;
        Blocks { layout: &self.layout, equation, region, span }.copy_from(ctx, &rows)
    }

    /// The region as the image has it, in the guest's format.
    pub fn read_image(
        &self,
        ctx: &mut Context,
        passes: &mut Passes,
        image: &mut Image,
        region: &Region,
    ) -> Result<Rows> {
        let rows = Rows::packed(self.size(image, region), self.key.surface.element_bytes, |bytes| {
            passes.staging.lend(ctx, bytes)
        })?;
        self.read_image_into(ctx, passes, image, region, &rows)?;
        Ok(rows)
    }

    fn read_image_into(
        &self,
        ctx: &mut Context,
        passes: &mut Passes,
        image: &mut Image,
        region: &Region,
        rows: &Rows,
    ) -> Result<()> {
        let host = self.host_rows(ctx, passes, image, region, rows)?;
        if rows.size.samples > 1 {
            for (slice, layer) in (0..).zip(region.slices.clone()) {
                passes.read_samples(ctx, image, &self.key, layer, &host.slice(slice))?;
            }
        } else {
            let (copies, commands) = (self.copies(image, region, &host), ctx.commands()?);
            let (device, layout) = (&ctx.device.raw, vk::ImageLayout::GENERAL);
            // SAFETY: the command buffer is recording outside a pass, and the copies lie in both.
            unsafe {
                device.cmd_copy_image_to_buffer(commands, *image.raw, layout, host.span.buffer, &copies)
            };
        }
        self.key.conversion.map_or(Ok(()), |conversion| conversion.to_guest(ctx, &host, rows))
    }

    /// Puts rows in the guest's format into the region of the image.
    pub fn write_image(
        &self,
        ctx: &mut Context,
        passes: &mut Passes,
        image: &mut Image,
        region: &Region,
        rows: &Rows,
    ) -> Result<()> {
        let host = self.host_rows(ctx, passes, image, region, rows)?;
        if let Some(conversion) = self.key.conversion {
            conversion.to_host(ctx, rows, &host)?;
        }
        if rows.size.samples > 1 {
            let mut layers = (0..).zip(region.slices.clone());
            return layers.try_for_each(|(slice, layer)| {
                passes.write_samples(ctx, image, &self.key, layer, &host.slice(slice))
            });
        }
        let (copies, commands) = (self.copies(image, region, &host), ctx.commands()?);
        let (device, layout) = (&ctx.device.raw, vk::ImageLayout::GENERAL);
        // SAFETY: the command buffer is recording outside a pass, and the copies lie in both.
        unsafe { device.cmd_copy_buffer_to_image(commands, host.span.buffer, *image.raw, layout, &copies) };
        Ok(())
    }

    /// Where the elements of `rows` are in the host's format.
    fn host_rows(
        &self,
        ctx: &Context,
        passes: &mut Passes,
        image: &Image,
        region: &Region,
        rows: &Rows,
    ) -> Result<Rows> {
        let Some(conversion) = self.key.conversion else { return Ok(*rows) };
        let [width, height, _] = image.shape.level(region.level - self.key.first_level);
        Rows::packed(Size { extent: [width, height], ..rows.size }, conversion.host.bytes(), |bytes| {
            passes.staging.lend(ctx, bytes)
        })
    }

    /// A copy for each slice, since the slices of a linear mip chain are no whole number of rows apart.
    fn copies(&self, image: &Image, region: &Region, rows: &Rows) -> Vec<vk::BufferImageCopy> {
        let mip_level = region.level - self.key.first_level;
        let [width, height, _] = image.shape.level(mip_level);
        let texels = if self.key.conversion.is_some() { 1 } else { self.key.block[0] };
        let copy = |(index, slice): (u32, u32)| {
            let (base_array_layer, z) = if image.shape.is_volume() { (0, slice as i32) } else { (slice, 0) };
            vk::BufferImageCopy {
                buffer_offset: rows.slice(index).span.offset,
                buffer_row_length: rows.row_bytes / rows.element_bytes * texels,
                buffer_image_height: 0,
                image_subresource: vk::ImageSubresourceLayers {
                    aspect_mask: self.key.aspect,
                    mip_level,
                    base_array_layer,
                    layer_count: 1,
                },
                image_offset: vk::Offset3D { x: 0, y: 0, z },
                image_extent: vk::Extent3D { width, height, depth: 1 },
            }
        };
        (0..).zip(region.slices.clone()).map(copy).collect()
    }
}
