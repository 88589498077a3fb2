//! Draws in which the colour or depth block works on its own surfaces, and no pixel shader counts.
//!
//! A resolve or a copy applies to what the draw covers. So the draw first marks that in a stencil mask.

use ash::vk::{self, ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
use puck_hardware::format::Number;
use puck_hardware::registers::{CbColorControl, CbTargetMask, DbRenderControl, Registers};

use super::formats::{self, HostFormat};
use super::image::{Image, Shape, ViewKey};
use super::passes::Masked;
use super::programs::{Program, Source};
use super::rows::{Rows, Size};
use super::{Attachment, Request, Surfaces};
use crate::{Context, Error, Result};

/// The MODE of CB_COLOR_CONTROL.
mod mode {
    pub const ELIMINATE_FAST_CLEAR: u32 = 2;
    pub const RESOLVE: u32 = 3;
    pub const DECOMPRESS: u32 = 4;
    pub const FMASK_DECOMPRESS: u32 = 5;
    pub const DCC_DECOMPRESS: u32 = 6;
}

/// The bindings of a resolve or a copy, and the area that they share.
struct Pair {
    from: usize,
    to: usize,
    extent: vk::Extent2D,
    layers: u32,
}

impl Surfaces {
    /// Starts what the draw asks of the colour and depth blocks themselves. True if nothing is left to draw.
    ///
    /// Binding a target fills in its fast clears, and nothing else is ever compressed. So that is all there
    /// is to decompressing.
    #[inline]
    pub fn special_draw(&mut self, ctx: &mut Context, registers: &Registers) -> Result<bool> {
        if Self::decompresses_depth(registers) {
            self.depth_target(ctx, registers, false)?;
        }
        let is_done = match registers.get::<CbColorControl>().mode() {
            _ if marks(registers) => {
                let pair = self.pair(ctx, registers, false)?;
                pair.map(|pair| self.clear_mask(ctx, &pair)).transpose()?.is_none()
            }
            mode::ELIMINATE_FAST_CLEAR | mode::DECOMPRESS | mode::FMASK_DECOMPRESS | mode::DCC_DECOMPRESS => {
                self.bind_color(ctx, registers, 0, false, false)?;
                true
            }
            _ => return Ok(false),
        };
        self.commit();
        Ok(is_done)
    }

    /// Whether the draw asks for the depth target's fast clears to be filled in.
    pub fn decompresses_depth(registers: &Registers) -> bool {
        let depth = registers.get::<DbRenderControl>();
        depth.depth_compress_disable() || depth.stencil_compress_disable() || depth.decompress_enable()
    }

    /// Whether the draw is one that this module makes, or gives its target.
    pub fn is_special(registers: &Registers) -> bool {
        marks(registers) || registers.get::<CbColorControl>().mode() >= mode::ELIMINATE_FAST_CLEAR
    }

    /// If the draw is a resolve or a copy, its only target, which it draws to with [`super::SET_STENCIL`].
    #[inline]
    pub fn mask_to_mark(&self, registers: &Registers) -> Option<Attachment> {
        self.mask.as_ref().filter(|_| marks(registers)).map(|&(_, attachment)| attachment)
    }

    /// Follows every draw, and resolves or copies what it has marked.
    #[inline]
    pub fn finish_draw(&mut self, ctx: &mut Context, registers: &Registers) -> Result<()> {
        if marks(registers) { self.finish_marked(ctx, registers) } else { Ok(()) }
    }

    #[cold]
    fn finish_marked(&mut self, ctx: &mut Context, registers: &Registers) -> Result<()> {
        let Some(pair) = self.pair(ctx, registers, true)? else { return Ok(()) };
        for layer in 0..pair.layers {
            if is_resolve(registers) {
                self.resolve(ctx, &pair, layer)?;
            } else {
                self.copy_depth(ctx, registers, &pair, layer)?;
            }
        }
        self.commit();
        Ok(())
    }

    /// A resolve goes from target 0 to target 1, and a copy from the depth target to target 0.
    fn pair(&mut self, ctx: &mut Context, registers: &Registers, writes: bool) -> Result<Option<Pair>> {
        let from = match is_resolve(registers) {
            true => self.bind_color(ctx, registers, 0, false, false)?,
            false => self.bind(ctx, Request::depth(ctx, registers, false)?, false)?,
        };
        let to = self.bind_color(ctx, registers, is_resolve(registers).into(), false, writes)?;
        let Some((from, to)) = from.zip(to) else { return Ok(None) };
        let [source, target] = [from, to].map(|slot| self.bindings[slot].attachment);
        let is_integer = |slot: usize| self.bindings[slot].need.number.is_integer();
        if is_resolve(registers)
            && (source.samples == 1 || target.samples > 1 || is_integer(from) != is_integer(to))
        {
            return Err(Error::unsupported(
                "a resolve needs a multisampled source and a plain target of its kind",
            ));
        }
        if !is_resolve(registers) && self.bindings[to].need.number == Number::Sint {
            return Err(Error::unsupported("copying depth or stencil to signed integers"));
        }
        let extent =
            vk::Extent2D { width: source.width.min(target.width), height: source.height.min(target.height) };
        Ok(Some(Pair { from, to, extent, layers: source.layers.min(target.layers) }))
    }

    fn clear_mask(&mut self, ctx: &mut Context, pair: &Pair) -> Result<()> {
        let (vk::Extent2D { width, height }, layers) = (pair.extent, pair.layers);
        let format = HostFormat::depth(&ctx.device, None, true)?.image;
        let samples = self.bindings[pair.to].attachment.samples;
        let shape = Shape {
            kind: vk::ImageType::TYPE_2D,
            format,
            extent: [width, height],
            slices: layers,
            levels: 1,
            samples,
        };
        let mut mask = match self.mask.take() {
            Some((mask, _)) if mask.shape == shape => mask,
            other => {
                ctx.defer(other);
                Image::new(ctx, shape)?
            }
        };
        let key =
            ViewKey { kind: vk::ImageViewType::TYPE_2D_ARRAY, layers: [0, layers], ..mask_layer(format, 0) };
        let view = mask.view(&ctx.device, key);
        let (mask, attachment) = self.mask.insert((mask, Attachment::default()));
        *attachment = Attachment {
            view: view?,
            format,
            samples,
            width,
            height,
            layers,
            has_stencil: true,
            ..*attachment
        };
        mask.zero(ctx)
    }

    /// A view of one layer of a binding, in its own format or as bits.
    fn layer_view(
        &mut self,
        ctx: &Context,
        slot: usize,
        layer: u32,
        usage: Usage,
        as_bits: bool,
    ) -> Result<(vk::ImageView, vk::Format)> {
        let binding = &self.bindings[slot];
        let (view, image) = (binding.need.view, &mut self.cache.entry(binding.found.id).image);
        let format = if as_bits { image.shape.format } else { view.format };
        let key = ViewKey {
            levels: view.levels,
            ..ViewKey::layer(format, usage, Aspect::COLOR, view.layers[0] + layer)
        };
        Ok((image.view(&ctx.device, key)?, format))
    }

    fn masked(
        &mut self,
        ctx: &Context,
        pair: &Pair,
        layer: u32,
        source: Source,
        channels: u8,
    ) -> Result<Masked> {
        let as_bits = source == Source::FirstSample;
        let (target, format) = self.layer_view(ctx, pair.to, layer, Usage::COLOR_ATTACHMENT, as_bits)?;
        let (mask, _) = self.mask.as_mut().expect("the draw has marked it");
        let Shape { samples, format: mask_format, .. } = mask.shape;
        Ok(Masked {
            program: Program::Masked { source, format, channels, samples, mask: mask_format },
            target,
            mask: mask.view(&ctx.device, mask_layer(mask_format, layer))?,
            extent: pair.extent,
        })
    }

    fn resolve(&mut self, ctx: &mut Context, pair: &Pair, layer: u32) -> Result<()> {
        let need = &self.bindings[pair.from].need;
        let (is_integer, samples) =
            (need.number.is_integer(), (need.shape.samples, need.planes[0].key.order));
        let (from, _) = self.layer_view(ctx, pair.from, layer, Usage::SAMPLED, is_integer)?;
        let to =
            self.masked(ctx, pair, layer, if is_integer { Source::FirstSample } else { Source::Mean }, 0xf)?;
        self.cache.passes.resolve(ctx, from, samples, &to)
    }

    /// The depth block gives the colour block one sample's depth as red, and its stencil as green.
    fn copy_depth(
        &mut self,
        ctx: &mut Context,
        registers: &Registers,
        pair: &Pair,
        layer: u32,
    ) -> Result<()> {
        let control = registers.get::<DbRenderControl>();
        let (number, target) = (self.bindings[pair.to].need.number, self.bindings[pair.to].attachment);
        let source = if number.is_integer() { Source::Integers } else { Source::Floats };
        let enabled = registers.get::<CbTargetMask>().target(0) as u8 & target.channels;
        for plane in 0..self.bindings[pair.from].need.planes.len() {
            let binding = &self.bindings[pair.from];
            let (channel, scale) = match binding.need.planes[plane].key.depth {
                Some(format) => (u8::from(control.depth_copy()), formats::element_of_one(format)),
                None => {
                    (u8::from(control.stencil_copy()) << 1, if number == Number::Unorm { 255.0 } else { 1.0 })
                }
            };
            if channel & enabled == 0 {
                continue;
            }
            let (level, slice) = (binding.need.levels.start, binding.need.slices.start + layer);
            let rows = self.cache.read(ctx, binding.found.id, plane, level, slice)?;
            let skipped = u64::from(control.copy_sample() % rows.size.samples) * u64::from(rows.plane_bytes);
            let sample = Rows { span: rows.span.at(skipped), size: Size { samples: 1, ..rows.size }, ..rows };
            let to = self.masked(ctx, pair, layer, source, channel)?;
            self.cache.passes.copy_rows(ctx, &sample, scale, &to)?;
        }
        Ok(())
    }
}

pub(super) fn marks(registers: &Registers) -> bool {
    let control = registers.get::<DbRenderControl>();
    is_resolve(registers) || control.depth_copy() || control.stencil_copy()
}

pub(super) fn is_resolve(registers: &Registers) -> bool {
    registers.get::<CbColorControl>().mode() == mode::RESOLVE
}

fn mask_layer(format: vk::Format, layer: u32) -> ViewKey {
    ViewKey::layer(format, Usage::DEPTH_STENCIL_ATTACHMENT, formats::aspects(format), layer)
}
