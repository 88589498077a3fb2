//! Draws in which the colour or depth block works on its own surfaces, and no pixel shader counts.

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use puck_hardware::registers::{CbColorControl, DbRenderControl, Registers};
use puck_hardware::surface::ColorTarget;

use super::image::ViewKey;
use super::passes::Resolve;
use super::{Request, Surfaces};
use crate::{Context, Error, Result};

/// The MODE of CB_COLOR_CONTROL.
mod mode {
    pub const ELIMINATE_FAST_CLEAR: u32 = 2;
    pub const RESOLVE: u32 = 3;
    pub const DECOMPRESS: u32 = 4;
    pub const FMASK_DECOMPRESS: u32 = 5;
    pub const DCC_DECOMPRESS: u32 = 6;
}

impl Surfaces {
    /// Does what the draw asks of the colour and depth blocks themselves. True if nothing is left to draw.
    ///
    /// Binding a target fills in its fast clears, and nothing else is ever compressed. So that is all there
    /// is to decompressing.
    pub fn special_draw(
        &mut self,
        ctx: &mut Context,
        registers: &Registers,
        scissor: impl FnOnce() -> Result<vk::Rect2D>,
    ) -> Result<bool> {
        let depth = registers.get::<DbRenderControl>();
        if depth.depth_copy() || depth.stencil_copy() {
            return Err(Error::unsupported("copying depth or stencil through the colour block"));
        }
        if depth.depth_compress_disable() || depth.stencil_compress_disable() || depth.decompress_enable() {
            self.depth_target(ctx, registers, false)?;
        }
        match registers.get::<CbColorControl>().mode() {
            mode::RESOLVE => self.resolve(ctx, registers, scissor()?)?,
            mode::ELIMINATE_FAST_CLEAR | mode::DECOMPRESS | mode::FMASK_DECOMPRESS | mode::DCC_DECOMPRESS => {
                if let Some(target) = ColorTarget::new(registers, 0).map_err(Error::unsupported)? {
                    self.bind(ctx, Request::Color(target, false), false)?;
                }
            }
            _ => return Ok(false),
        }
        self.commit();
        Ok(true)
    }

    /// Resolves target 0 into target 1.
    fn resolve(&mut self, ctx: &mut Context, registers: &Registers, scissor: vk::Rect2D) -> Result<()> {
        let targets = [0, 1].map(|index| ColorTarget::new(registers, index).map_err(Error::unsupported));
        let [Some(source), Some(target)] = [targets[0].clone()?, targets[1].clone()?] else { return Ok(()) };
        let integer = source.view.format.number.is_integer();
        if source.view.surface.samples == 1
            || target.view.surface.samples > 1
            || integer != target.view.format.number.is_integer()
        {
            return Err(Error::unsupported(
                "a resolve needs a multisampled source and a plain target of its kind",
            ));
        }
        let Some(from) = self.bind(ctx, Request::Color(source, false), false)? else { return Ok(()) };
        let Some(to) = self.bind(ctx, Request::Color(target, false), true)? else { return Ok(()) };
        let [from_size, to_size] = [from, to].map(|slot| self.bindings[slot].attachment);
        let fit = |first: i32, length: u32, most: u32| length.min(most.saturating_sub(first as u32));
        let width = fit(scissor.offset.x, scissor.extent.width, from_size.width.min(to_size.width));
        let height = fit(scissor.offset.y, scissor.extent.height, from_size.height.min(to_size.height));
        if width == 0 || height == 0 {
            return Ok(());
        }
        let mut first_layer = |slot: usize, usage| -> Result<_> {
            let binding = &self.bindings[slot];
            let (view, image) = (binding.need.view, &mut self.cache.entry(binding.found.id).image);
            let format = if integer { image.shape.format } else { view.format };
            let key = ViewKey {
                levels: view.levels,
                ..ViewKey::layer(format, usage, Aspect::COLOR, view.layers[0])
            };
            Ok((image.view(&ctx.device, key)?, format))
        };
        let ((from, _), (to, format)) =
            (first_layer(from, Usage::SAMPLED)?, first_layer(to, Usage::COLOR_ATTACHMENT)?);
        let area = vk::Rect2D { offset: scissor.offset, extent: vk::Extent2D { width, height } };
        self.cache
            .passes
            .resolve(ctx, &Resolve { from, samples: from_size.samples, to, format, integer, area })
    }
}
