//! Images that say which texels of a partially resident texture are not mapped.
//!
//! A shader reads one with the texture's own coordinates and filter, so it learns of exactly the texels that
//! it touched.

use std::ops::Range;

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::ImageKind;
use puck_hardware::surface::{Layout, View};
use rustc_hash::FxHashMap;

use super::image::{Image, Shape, ViewKey};
use super::need;
use crate::{Context, Error, Result};

/// How many images are kept. Each has a byte for every texel.
const KEPT: usize = 16;

/// The bytes of a linear surface's row that count as one tile.
const LINEAR_TILE: u32 = 256;

/// The ranges that were mapped when an image was made, and the image.
type Marks = (Vec<Range<u64>>, Image);

#[derive(Default)]
pub struct Residency {
    images: FxHashMap<(View, ImageKind), Marks>,
}

impl Residency {
    /// A view of `kind` that is one where `view` is not mapped, and zero elsewhere. `None` if all of it is.
    pub fn view(
        &mut self,
        ctx: &mut Context,
        mut view: View,
        kind: ImageKind,
    ) -> Result<Option<vk::ImageView>> {
        view.slices = if kind == ImageKind::D3 { 0..1 } else { need::layers(kind, &view.slices) };
        view.surface.slices = view.surface.slices.max(view.slices.end);
        let layout = view.surface.layout(ctx.guest).map_err(Error::unsupported)?;
        let (whole, space) = (layout.whole(view.surface.slices), &ctx.memory.space);
        if space.mapped_size(GuestAddress::new(whole.start), whole.end - whole.start)
            == whole.end - whole.start
        {
            return Ok(None);
        }
        let mapped: Vec<_> = space.mappings(whole).map(|mapping| mapping.range()).collect();
        let (image_type, view_type) = need::types(ctx, kind)?;
        let key = (view, kind);
        let image = match self.images.remove(&key) {
            Some((before, image)) if before == mapped => image,
            stale => {
                ctx.defer(stale);
                if self.images.len() >= KEPT {
                    ctx.defer(std::mem::take(&mut self.images));
                }
                mark(ctx, &key.0, &layout, image_type)?
            }
        };
        let Shape { format, levels, slices, .. } = image.shape;
        let layers = [0, if kind == ImageKind::D3 { 1 } else { slices }];
        let whole = ViewKey {
            kind: view_type,
            levels: [0, levels],
            layers,
            ..ViewKey::layer(format, Usage::SAMPLED, Aspect::COLOR, 0)
        };
        self.images.entry(key).or_insert((mapped, image)).1.view(&ctx.device, whole).map(Some)
    }
}

/// An image of the levels and layers in `view`, with its unmapped tiles marked.
fn mark(ctx: &mut Context, view: &View, layout: &Layout, kind: vk::ImageType) -> Result<Image> {
    let slices = if kind == vk::ImageType::TYPE_3D { view.surface.slices } else { view.slices.len() as u32 };
    let mut shape =
        Shape { kind, format: vk::Format::R8_UNORM, extent: view.extent, slices, levels: 1, samples: 1 };
    let [width, height, slices] = shape.level(view.levels.start);
    shape = Shape { extent: [width, height], slices, ..shape };
    shape.levels = shape.most_levels().min(view.levels.len() as u32);
    let elements = layout.equation.map_or([(LINEAR_TILE / view.surface.element_bytes).max(1), 1, 1], |it| {
        it.block.map(|bits| 1 << bits)
    });
    let [across, down] = view.format.block();
    let tile = [elements[0] * across, elements[1] * down, elements[2]];
    let ones = ctx.upload(&vec![u8::MAX; tile.iter().product::<u32>() as usize])?;
    let mut regions = Vec::new();
    for level in 0..shape.levels {
        let size = shape.level(level);
        let starts = |axis: usize| (0..size[axis]).step_by(tile[axis] as usize);
        for [x, y, z] in
            starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])))
        {
            let address =
                layout.address(view.levels.start + level, [x / across, y / down, view.slices.start + z, 0]);
            if ctx.memory.space.mapped_size(GuestAddress::new(address), 1) == 0 {
                let extent = [0, 1, 2].map(|axis| tile[axis].min(size[axis] - [x, y, z][axis]));
                regions.push(region(&shape, level, [x, y, z], extent).buffer_offset(ones.offset));
            }
        }
    }
    let image = Image::new(ctx, shape)?;
    image.zero(ctx)?;
    if !regions.is_empty() {
        let commands = ctx.commands()?;
        // SAFETY: the command buffer is recording outside a pass. The regions lie in the image, and none has more
        // texels than the buffer has bytes.
        unsafe {
            ctx.device.raw.cmd_copy_buffer_to_image(
                commands,
                ones.buffer,
                *image.raw,
                vk::ImageLayout::GENERAL,
                &regions,
            )
        };
    }
    Ok(image)
}

fn region(
    shape: &Shape,
    level: u32,
    [x, y, z]: [u32; 3],
    [width, height, slices]: [u32; 3],
) -> vk::BufferImageCopy {
    let ((z, depth), (base_array_layer, layer_count)) =
        if shape.is_volume() { ((z, slices), (0, 1)) } else { ((0, 1), (z, slices)) };
    let layers = vk::ImageSubresourceLayers {
        aspect_mask: Aspect::COLOR,
        mip_level: level,
        base_array_layer,
        layer_count,
    };
    vk::BufferImageCopy::default()
        .image_subresource(layers)
        .image_offset(vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 })
        .image_extent(vk::Extent3D { width, height, depth })
}
