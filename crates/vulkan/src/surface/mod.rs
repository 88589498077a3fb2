//! Images as cached views of guest memory.
//!
//! Target registers and descriptors go in; Vulkan views and samplers come out, showing what the hardware
//! would find in those bytes. This module knows nothing of guest shaders, pipelines or packets.

mod baseline;
mod bindings;
mod blank;
mod bptc;
mod cache;
mod constants;
mod convert;
mod decode;
mod dirty;
mod entry;
mod fast_clear;
mod foreseen;
mod formats;
mod frame;
mod image;
mod in_place;
mod native;
mod need;
mod passes;
mod plane;
pub mod probe;
mod programs;
mod request;
mod residency;
mod rows;
mod sampler;
mod sources;
mod special;
mod speed;
mod staging;
mod targets;
#[cfg(test)]
mod tests;
mod tiler;

use std::ops::Range;

use ash::vk;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_hardware::registers::Registers;
use puck_hardware::surface::{ColorTarget, DepthTarget, Surface, View};
use puck_recompiler::{ImagePurpose, ImageUse, SamplerUse};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::bindings::Binding;
pub use self::bindings::Moment;
pub(crate) use self::blank::Blank;
use self::cache::Cache;
use self::constants::Constants;
pub use self::frame::FrameImage;
pub use self::native::NativeTransfers;
pub use self::programs::SET_STENCIL;
pub use self::request::sample_order;
use self::request::{Request, depth_order};
use self::sampler::{Border, Samplers};
pub use self::sources::Sources;
pub use self::speed::TilingRig;
pub use self::targets::{Marks, Stamp, TargetList};
use crate::memory::ranges::RangeSet;
use crate::sweep::Sweep;
use crate::{Context, Error, Result};

/// A view to draw to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attachment {
    pub view: vk::ImageView,
    pub format: vk::Format,
    pub samples: u32,
    pub width: u32,
    pub height: u32,
    pub layers: u32,
    /// The components that the guest's format has, with red as bit 0. Others must not be written.
    pub channels: u8,
    /// The guest's format is signed fixed point, and the host's is a float one that clamps nothing.
    pub signed_as_float: bool,
    pub has_depth: bool,
    pub has_stencil: bool,
}

/// The images and samplers of a guest.
#[derive(Default)]
pub struct Surfaces {
    cache: Cache,
    bindings: Vec<Binding>,
    slots: FxHashMap<Request, usize>,
    /// The bindings that the work in hand writes.
    written: Vec<usize>,
    /// While they are listed, the bindings of a draw's targets, and whether each is written.
    targets: Option<SmallVec<[(usize, bool); 10]>>,
    /// While they are noted, the addresses that the requested images depend on.
    sources: Option<RangeSet>,
    /// How often the list of bindings has started again.
    restarts: u64,
    sweep: Sweep,
    constants: Constants,
    residency: residency::Residency,
    samplers: Samplers,
    /// The stencil image in which the last resolve or copy marked what it covers.
    mask: Option<(image::Image, Attachment)>,
    budget: Option<u64>,
}

impl Surfaces {
    /// Images are dropped to stay within `budget` bytes, or else half of the device's largest heap.
    pub fn new(budget: Option<u64>) -> Self {
        Self { budget, ..Self::default() }
    }

    /// Colour target `index`, which the work in hand writes.
    pub fn color_target(
        &mut self,
        ctx: &mut Context,
        registers: &Registers,
        index: usize,
        blends: bool,
    ) -> Result<Option<Attachment>> {
        Ok(self.bind_color(ctx, registers, index, blends, true)?.map(|slot| self.bindings[slot].attachment))
    }

    fn bind_color(
        &mut self,
        ctx: &mut Context,
        registers: &Registers,
        index: usize,
        blends: bool,
        writes: bool,
    ) -> Result<Option<usize>> {
        let Some(target) = ColorTarget::new(registers, index).map_err(Error::unsupported)? else {
            return Ok(None);
        };
        let order = sample_order(registers, target.view.surface.samples, &ctx.device.enabled);
        self.bind(ctx, Request::Color(target, order, blends), writes)
    }

    /// The depth and stencil target.
    pub fn depth_target(
        &mut self,
        ctx: &mut Context,
        registers: &Registers,
        writes: bool,
    ) -> Result<Option<Attachment>> {
        Ok(self
            .bind(ctx, Request::depth(ctx, registers, writes)?, writes)?
            .map(|slot| self.bindings[slot].attachment))
    }

    /// The depth plane if it is `used`, and apart from it the stencil plane as a colour target. Both are written.
    #[cold]
    pub fn depth_and_stencil_as_color(
        &mut self,
        ctx: &mut Context,
        registers: &Registers,
        used: bool,
    ) -> Result<[Option<Attachment>; 2]> {
        let target = DepthTarget::new(registers, true).map_err(Error::unsupported)?;
        // The planes share their keys, so fast clears are filled in while they are together.
        if target.depth.iter().chain(&target.stencil).any(|view| view.keys.is_some()) {
            self.depth_target(ctx, registers, false)?;
        }
        let order = depth_order(ctx, registers);
        let depth = target.depth.filter(|_| used).map(|view| View { keys: None, ..view });
        let depth = self.bind(
            ctx,
            Request::Depth(DepthTarget { depth, stencil: None, clear: target.clear }, order),
            true,
        )?;
        let stencil =
            target.stencil.map(|view| self.bind(ctx, Request::Color(view.into(), order, false), true));
        Ok([depth, stencil.transpose()?.flatten()]
            .map(|slot| slot.map(|slot| self.bindings[slot].attachment)))
    }

    /// A view for a shader that uses `descriptor` as `usage` says.
    pub fn image(
        &mut self,
        ctx: &mut Context,
        descriptor: &ImageDescriptor,
        usage: &ImageUse,
    ) -> Result<vk::ImageView> {
        let wants_texels = usage.purpose != ImagePurpose::Residency;
        if wants_texels
            && let Some(slot) = self.bind(ctx, Request::Image(*descriptor, *usage), usage.writes())?
        {
            return Ok(self.bindings[slot].attachment.view);
        }
        match View::of_descriptor(descriptor, ctx.guest).map_err(Error::unsupported)? {
            Some(view) if !wants_texels => self
                .residency
                .view(ctx, view, usage.kind)?
                .map_or_else(|| self.constants.null(ctx, usage), Ok),
            _ => self.constants.null(ctx, usage),
        }
    }

    /// A sampler whose border colour table is at `borders`. If it has a border, `image` is what it samples.
    pub fn sampler(
        &mut self,
        ctx: &mut Context,
        borders: GuestAddress,
        descriptor: &SamplerDescriptor,
        usage: &SamplerUse,
        image: Option<(&ImageDescriptor, &ImageUse)>,
    ) -> Result<vk::Sampler> {
        let mut border = Border::default();
        if let Some((image, image_use)) = image
            && let Some(slot) = self.bind(ctx, Request::Image(*image, *image_use), false)?
        {
            border = Border::new(ctx, borders, descriptor, image, &self.bindings[slot].need)?;
        }
        self.samplers.get(ctx, descriptor, usage, border)
    }

    /// Brings `range` up to date. It must precede every access that is not through an image.
    #[inline]
    pub fn flush(&mut self, ctx: &mut Context, range: Range<u64>) -> Result<()> {
        self.cache.flush(ctx, &range)
    }

    /// Brings whatever the CPU can see up to date.
    pub fn flush_visible(&mut self, ctx: &mut Context) -> Result<()> {
        self.cache.flush_visible(ctx)
    }

    /// The addresses whose newest bytes only images have.
    pub fn dirty(&self) -> &RangeSet {
        &self.cache.dirty.addresses
    }

    /// Drops the images that need no write-back, or else one that does. Returns whether there was any.
    pub fn evict_some(&mut self, ctx: &mut Context) -> Result<bool> {
        self.cache.evict_some(ctx)
    }

    /// What the GPU has found that it cannot do right, since the last call.
    pub fn take_refusal(&mut self) -> Option<&'static str> {
        self.cache.passes.mixed_keys.take()
    }

    /// How many pieces of work have ended.
    pub fn committed(&self) -> u64 {
        self.cache.now
    }

    /// How many images were dropped for lack of room.
    pub fn evicted(&self) -> u64 {
        self.cache.evicted
    }

    /// Drops the images that lie wholly in a range whose contents no longer matter.
    pub fn discard(&mut self, ctx: &mut Context, range: &Range<u64>) -> Result<()> {
        self.cache.discard(ctx, range)
    }

    /// Drops the images in a range that is about to be unmapped. Its memory may be mapped elsewhere too.
    pub fn unmap(&mut self, ctx: &mut Context, range: Range<u64>) -> Result<()> {
        self.written.clear();
        self.cache.forget(ctx, &range)
    }

    /// The rows of a surface of 32-bit pixels.
    pub fn read_pixels(&mut self, ctx: &mut Context, surface: &Surface) -> Result<Vec<u8>> {
        let layout = surface.layout(ctx.guest).map_err(Error::unsupported)?;
        let range = layout.range(0, 0..1);
        self.flush(ctx, range.clone())?;
        let zeros = |size: u64| bytemuck::try_zeroed_vec(size as usize).map_err(|()| Error::OutOfMemory);
        let mut bytes = zeros(range.end - range.start)?;
        ctx.read(GuestAddress::new(range.start), &mut bytes)?;
        let mut rows = zeros(4 * u64::from(surface.width) * u64::from(surface.height))?;
        layout.detile(&bytes, surface.width, &mut rows);
        Ok(rows)
    }
}
