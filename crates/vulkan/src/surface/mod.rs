//! Images as cached views of guest memory.
//!
//! Target registers and descriptors go in; Vulkan views and samplers come out, showing what the hardware
//! would find in those bytes. This module knows nothing of guest shaders, pipelines or packets.

mod baseline;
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
mod residency;
mod rows;
mod sampler;
mod special;
mod speed;
mod staging;
mod targets;
#[cfg(test)]
mod tests;
mod tiler;

use std::ops::Range;

use ash::vk;
use puck_features::Enabled;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor};
use puck_hardware::format::{Number, Packing};
use puck_hardware::registers::{DbZInfo, Registers};
use puck_hardware::samples::SampleOrder;
use puck_hardware::surface::{ColorTarget, DepthTarget, Surface, View};
use puck_recompiler::{ImagePurpose, ImageUse, SamplerUse};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::blank::Blank;
use self::cache::{Cache, Found};
use self::constants::Constants;
pub use self::frame::FrameImage;
pub use self::native::NativeTransfers;
use self::need::Need;
pub use self::programs::SET_STENCIL;
use self::sampler::{Border, Samplers};
pub use self::speed::TilingRig;
pub use self::targets::{Marks, Stamp, TargetList};
use crate::memory::EVERYTHING;
use crate::memory::ranges::RangeSet;
use crate::{Context, Error, Result};

/// The list of bindings starts again at this length, since a guest may never repeat a descriptor.
const MOST_BINDINGS: usize = 1 << 14;

/// It also does once many images have gone for its length, and more than this many.
const FEW_BINDINGS: usize = 64;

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

/// The state of guest memory and of the cache during one piece of work.
#[derive(Clone, Copy)]
pub struct Moment {
    state: (u64, u64),
    work: u64,
}

/// What the guest binds.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Request {
    /// With whether it is blended into.
    Color(ColorTarget, SampleOrder, bool),
    Depth(DepthTarget, SampleOrder),
    Image(ImageDescriptor, ImageUse),
}

/// A request, worked out.
struct Binding {
    need: Need,
    found: Found,
    attachment: Attachment,
    /// The memory that its contents depend on.
    sources: SmallVec<[Range<u64>; 2]>,
    /// The guest memory's epoch and the cache's count of changes at which it was last current.
    current: Option<(u64, u64)>,
    /// The cache's count of changes at which it was last dirty.
    soiled: Option<u64>,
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
    /// How often the list of bindings has started again.
    restarts: u64,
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

    /// The present, for [`Self::still_current`].
    #[inline]
    pub fn moment(&self, ctx: &Context) -> Moment {
        Moment { state: (ctx.epoch(), self.cache.dirty.changes), work: self.cache.now }
    }

    /// Whether the views that were asked for at `then`, to be read, need nothing done. The work in hand may
    /// then use them without asking again.
    #[inline]
    pub fn still_current(&mut self, ctx: &Context, then: Moment) -> bool {
        let is_current = self.moment(ctx).state == then.state;
        if is_current {
            self.cache.held_since =
                Some(self.cache.held_since.map_or(then.work, |since| since.min(then.work)));
        }
        is_current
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

    /// Comes when the work in hand has all of its images, and before it is recorded. Keeps their write-backs
    /// from undoing what it stores through buffers (`is_stored`) or `anywhere` through the page table.
    #[inline]
    pub fn share(
        &mut self,
        ctx: &mut Context,
        anywhere: bool,
        is_stored: impl Fn(&Range<u64>) -> bool,
    ) -> Result<()> {
        if anywhere {
            self.cache.flush_plain(ctx, &EVERYTHING)?;
        }
        for binding in self.written.iter().map(|&slot| &self.bindings[slot]) {
            if binding.soiled != Some(self.cache.dirty.changes) {
                self.cache.share(ctx, binding.found, &binding.need, &|range| anywhere || is_stored(range))?;
            }
        }
        Ok(())
    }

    /// Ends the work in hand, once it has all of its images and buffers: what it writes becomes dirty.
    #[inline]
    pub fn commit(&mut self) {
        for slot in self.written.drain(..) {
            let binding = &mut self.bindings[slot];
            if binding.soiled != Some(self.cache.dirty.changes) {
                self.cache.soil(binding.found, &binding.need);
                binding.soiled = Some(self.cache.dirty.changes);
            }
        }
        self.cache.now += 1;
        self.cache.held_since = None;
        if self.bindings.len() >= MOST_BINDINGS
            || self.cache.dropped > FEW_BINDINGS.max(self.bindings.len() / 4)
        {
            self.cache.dropped = 0;
            self.bindings.clear();
            self.slots.clear();
            (self.targets, self.restarts) = (None, self.restarts + 1);
        }
    }

    /// Ends the work in hand, which was refused and writes nothing.
    pub fn abandon(&mut self) {
        self.written.clear();
        self.commit();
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

    /// Makes the image of a request current, and returns its binding. `None` if it names no guest memory.
    fn bind(&mut self, ctx: &mut Context, request: Request, writes: bool) -> Result<Option<usize>> {
        let (known, is_target) = (self.slots.get(&request).copied(), !matches!(request, Request::Image(..)));
        let slot = match known.filter(|&slot| self.cache.stands(self.bindings[slot].found)) {
            Some(slot) => slot,
            None => match self.resolve_request(ctx, request)? {
                Some(slot) => slot,
                None => return Ok(None),
            },
        };
        if let Some(targets) = self.targets.as_mut().filter(|all| is_target && !all.contains(&(slot, writes)))
        {
            targets.push((slot, writes));
        }
        self.refresh(ctx, slot, writes).map(|()| Some(slot))
    }

    #[inline]
    fn refresh(&mut self, ctx: &mut Context, slot: usize, writes: bool) -> Result<()> {
        let binding = &mut self.bindings[slot];
        self.cache.entry(binding.found.id).used = self.cache.now;
        if writes && binding.soiled != Some(self.cache.dirty.changes) {
            self.cache.prepare_write(ctx, binding.found, &binding.need)?;
        }
        if binding.current != Some((ctx.epoch(), self.cache.dirty.changes)) {
            let is_unchanged = |(epoch, changes)| {
                let is_same = |range| {
                    ctx.memory.is_unchanged(range, epoch) && self.cache.dirty.is_unchanged(range, changes)
                };
                binding.sources.iter().all(is_same)
            };
            if !binding.current.is_some_and(is_unchanged) {
                self.cache.refresh(ctx, binding.found, &binding.need, writes)?;
            }
            binding.current = Some((ctx.epoch(), self.cache.dirty.changes));
        }
        self.written.extend(writes.then_some(slot));
        Ok(())
    }

    fn resolve_request(&mut self, ctx: &mut Context, request: Request) -> Result<Option<usize>> {
        let Some(mut need) = request.need(ctx)? else { return Ok(None) };
        let found = self.cache.find(&need).map_or_else(|| self.create(ctx, &need), Ok)?;
        let entry = self.cache.entry(found.id);
        let (shape, aspect) = (entry.image.shape, entry.planes[found.plane].key.aspect);
        if need.sampled_as.is_some_and(|sampled_as| sampled_as.0 == aspect) {
            (need.view.format, need.view.aspects) = (shape.format, aspect);
        }
        let [width, height, _] = shape.level(need.view.levels[0]);
        let has = |aspect| need.planes.iter().any(|plane| plane.key.aspect == aspect);
        let attachment = Attachment {
            view: entry.image.view(&ctx.device, need.view)?,
            format: need.view.format,
            samples: shape.samples,
            width,
            height,
            layers: need.view.layers[1],
            channels: request.channels(),
            signed_as_float: need.planes[0]
                .key
                .conversion
                .is_some_and(|it| (it.guest.number, it.host.number) == (Number::Snorm, Number::Float)),
            has_depth: has(vk::ImageAspectFlags::DEPTH),
            has_stencil: has(vk::ImageAspectFlags::STENCIL),
        };
        let sources = self.cache.sources(found, &need);
        self.slots.insert(request, self.bindings.len());
        self.bindings.push(Binding { need, found, attachment, sources, current: None, soiled: None });
        Ok(Some(self.bindings.len() - 1))
    }

    fn create(&mut self, ctx: &mut Context, need: &Need) -> Result<Found> {
        let found = self.cache.create(ctx, need)?;
        let budget = self.budget.unwrap_or(ctx.device.local_memory / 2);
        if self.cache.bytes > budget {
            // Making more room than is needed spares the next images the search.
            self.cache.shrink(ctx, budget / 8 * 7)?;
        }
        Ok(found)
    }
}

/// Which of the host's samples stands for each of the guest's in a target. The host has the standard positions
/// in one order, unless it can be told others.
pub fn sample_order(registers: &Registers, samples: u32, enabled: &Enabled) -> SampleOrder {
    if enabled.places_samples(samples) {
        SampleOrder::default()
    } else {
        SampleOrder::new(registers, samples)
    }
}

fn depth_order(ctx: &Context, registers: &Registers) -> SampleOrder {
    sample_order(registers, 1 << registers.get::<DbZInfo>().num_samples(), &ctx.device.enabled)
}

impl Request {
    fn depth(ctx: &Context, registers: &Registers, writes: bool) -> Result<Self> {
        let target = DepthTarget::new(registers, writes).map_err(Error::unsupported)?;
        Ok(Self::Depth(target, depth_order(ctx, registers)))
    }

    fn need(&self, ctx: &Context) -> Result<Option<Need>> {
        match self {
            Self::Color(target, order, blends) => {
                Ok(Some(Need::color(ctx, target, *blends)?.in_order(*order)))
            }
            Self::Depth(target, order) => Ok(Need::depth(ctx, target)?.map(|need| need.in_order(*order))),
            Self::Image(descriptor, usage) => {
                let view = View::of_descriptor(descriptor, ctx.guest).map_err(Error::unsupported)?;
                view.map(|view| Need::image(ctx, view, descriptor, usage)).transpose()
            }
        }
    }

    fn channels(&self) -> u8 {
        let Self::Color(ColorTarget { view, outputs, .. }, ..) = self else { return 0 };
        let stored = if view.format.packing == Packing::SharedExponent { 3 } else { view.format.channels() };
        outputs[..stored].iter().fold(0, |mask, output| mask | 1 << output)
    }
}
