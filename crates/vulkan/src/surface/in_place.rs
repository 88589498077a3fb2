//! Filling in fast clears where the image lies.
//!
//! Shaders write most keys, so only the GPU knows them. It looks through them, and conditional rendering then runs
//! one of: a clear of the host's to one of the values that a key can stand for, a pass over the tiles, or nothing.
//! On a real GPU, colour always takes the pass over the tiles: its stores can be ten times as fast as a clear.

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use puck_features::Feature;
use puck_hardware::tiling::Metadata;

use super::fast_clear::{BY_TILES, FastClear, Survey};
use super::formats;
use super::image::{Image, ViewKey};
use super::passes::Passes;
use super::plane::Plane;
use super::programs::{Program, STAGES};
use super::rows::Size;
use super::tiler::Region;
use crate::{Context, DeviceKind, Result};

/// The pixels of a row that a workgroup of `clear_color.comp` takes.
const GROUP_WIDTH: u32 = 64;

/// Whether [`Passes::clear_in_place`] can do for a plane what [`FastClear::apply`] does for its rows.
pub fn can_clear(ctx: &Context, (plane, image): (&Plane, &Image), clear: &FastClear) -> bool {
    let (key, has) = (&plane.key, |feature| ctx.device.enabled.has(feature));
    let suits = if key.aspect == Aspect::COLOR {
        has(Feature::ShaderStorageImageWriteWithoutFormat)
            && image.shape.samples == 1
            && image.usage.contains(Usage::COLOR_ATTACHMENT | Usage::STORAGE)
            && !matches!(clear.keys.kind, Metadata::Fmask { .. })
    } else {
        // A clear takes depths from 0 to 1 only, and may flush a denormal one.
        let is_plain = |depth: f32| depth.to_bits() == 0 || (f32::MIN_POSITIVE..=1.0).contains(&depth);
        has(Feature::ConditionalRendering)
            && clear.keys.kind == Metadata::Htile
            && clear.depths(key.depth).into_iter().all(is_plain)
    };
    let is_bare = key.conversion.is_none() && image.shape.kind == vk::ImageType::TYPE_2D;
    suits && is_bare && ctx.fast_paths
}

impl Passes {
    /// Fills the cleared tiles of a region of the image.
    pub fn clear_in_place(
        &mut self,
        ctx: &mut Context,
        (plane, image): (&Plane, &mut Image),
        region: &Region,
        clear: &FastClear,
    ) -> Result<()> {
        let (format, level) = (image.shape.format, region.level - plane.key.first_level);
        let is_color = plane.key.aspect == Aspect::COLOR;
        let chooses = ctx.device.enabled.has(Feature::ConditionalRendering)
            && (!is_color || ctx.device.info.kind == DeviceKind::Cpu);
        for slice in region.slices.clone() {
            let own = Region { level: region.level, slices: slice..slice + 1 };
            let size = plane.size(image, &own);
            let Some(survey) = clear.survey(ctx, &plane.key, &own, size)? else { continue };
            let layer = ViewKey::layer(format, Usage::SAMPLED, formats::aspects(format), slice);
            let layer = ViewKey { levels: [level, 1], ..layer };
            if chooses {
                survey.run(ctx)?;
                self.clear_layer(ctx, (image, layer), (plane.key.aspect, size), &survey)?;
            }
            if is_color {
                self.clear_tiles(ctx, (image, layer), (size, chooses), &survey)?;
            }
        }
        Ok(())
    }

    /// Records the host's clears, and for depth or stencil the pass over the tiles.
    fn clear_layer(
        &mut self,
        ctx: &mut Context,
        (image, layer): (&mut Image, ViewKey),
        (aspect, size): (Aspect, Size),
        survey: &Survey,
    ) -> Result<()> {
        let (pass, format) = (image.pass(&ctx.device, layer, aspect, size.extent)?, layer.format);
        let commands = if aspect == Aspect::COLOR {
            Self::open(ctx, &pass)?
        } else {
            let program =
                Program::ClearDepth { aspect, format, samples: size.samples, stencil: survey.stencil };
            let (commands, layout) = self.begin(ctx, program, &pass)?;
            let (device, faces) = (&ctx.device, vk::StencilFaceFlags::FRONT_AND_BACK);
            // SAFETY: the command buffer is recording inside a pass, with a pipeline of this layout.
            unsafe {
                device.raw.cmd_set_stencil_write_mask(commands, faces, 0xff);
                device.raw.cmd_push_constants(
                    commands,
                    layout,
                    STAGES,
                    0,
                    bytemuck::bytes_of(&survey.placement),
                );
                device.unless(commands, survey.skip(BY_TILES), || device.raw.cmd_draw(commands, 3, 1, 0, 0));
            }
            commands
        };
        let (device, areas) =
            (&ctx.device, [vk::ClearRect::default().rect(pass.extent.into()).layer_count(1)]);
        for &(index, value) in &survey.values {
            let clears = [vk::ClearAttachment::default().aspect_mask(aspect).clear_value(value)];
            // SAFETY: the command buffer is recording inside a pass that has this aspect and this area.
            unsafe {
                let clear = || device.raw.cmd_clear_attachments(commands, &clears, &areas);
                device.unless(commands, survey.skip(index), clear);
            }
        }
        Ok(())
    }

    /// A tile of colour may stand for its first pixel, which a draw could not read.
    fn clear_tiles(
        &mut self,
        ctx: &mut Context,
        (image, layer): (&mut Image, ViewKey),
        (Size { extent: [width, height], .. }, is_chosen): (Size, bool),
        survey: &Survey,
    ) -> Result<()> {
        let view = image.view(&ctx.device, ViewKey { usage: Usage::SAMPLED | Usage::STORAGE, ..layer })?;
        let push = bytemuck::bytes_of(&survey.placement);
        let (commands, device) =
            (self.bind_compute(ctx, Program::ClearColor, &[view; 2], push)?, &ctx.device);
        let [x, y] = [width.div_ceil(GROUP_WIDTH), height.div_ceil(survey.piece_height)];
        // SAFETY: the command buffer is recording outside a pass, and all that the pipeline uses is bound.
        unsafe {
            let dispatch = || device.raw.cmd_dispatch(commands, x, y, 1);
            if is_chosen { device.unless(commands, survey.skip(BY_TILES), dispatch) } else { dispatch() }
        }
        Ok(())
    }
}
