//! Image instructions that take a sampler.

use puck_features::Feature;
use puck_hardware::descriptor::{ImageDescriptor, ImageKind, SamplerDescriptor};
use puck_hardware::format::Format;
use puck_isa::{self as isa, Class, Instruction, Op, Sample};

use super::address::address_kind;
use super::gather::Footprint;
use super::level::Levels;
use super::request::{Level, Request};
use super::sampler::{self, ONE_LEVEL, Texture};
use super::{LEVEL_WARNING, NOT_RESIDENT, Outcome, gathered, nothing};
use crate::ir::{Alu, ImageOp, Node, Type};
use crate::lift::memory::select_channels;
use crate::lift::{Lifter, Result, Role, pick};
use crate::plan::{Needs, Sort};
use crate::{Cause, ImageAccess, ImagePurpose, SamplerUse};

type Channels<'b> = [Node<'b>; 4];

impl<'b> Lifter<'b, '_> {
    /// What the instruction yields, and the mask of the channels that it writes.
    pub(super) fn with_sampler(
        &mut self,
        instruction: &Instruction,
        fields: &isa::Image,
        image: [Node<'b>; 8],
    ) -> Result<(Outcome<'b>, u8)> {
        let op = instruction.op;
        let sample = if let Class::Sample(sample) = op.class() { sample } else { Sample::default() };
        let (address, gathers) =
            (address_kind(fields.dim), matches!(Footprint::of(op), Some(Footprint::Square | Footprint::Row)));
        let format = matches!(Footprint::of(op), Some(Footprint::PackedRow(_)));
        let needs = Needs {
            samples: true,
            format,
            compares: sample.compare,
            mipped: sample.offset,
            ..Needs::of(address)
        };
        let zero = self.b.word(0);
        let words = std::array::from_fn(|at| if at < 4 { self.word(instruction.src[2], at) } else { zero });
        let absent = |image: &[Node<'b>; 8]| nothing(image, fields, gathers.then(|| gathered(fields)));
        let outcome =
            self.by_class(words, Sort::Sampler(address), &|_| [zero; 5], &mut |this, sampler| {
                let needs = sampler::needs(&SamplerDescriptor::of(sampler.class), needs);
                this.with_view(image, needs, &absent, |this, view| {
                    let is_depth = view.kind != ImageKind::D3 && !view.format.number.is_integer();
                    if view.kind.is_multisampled() || sample.compare && !is_depth {
                        let what = "sampling a multisampled image, or comparing with a 3D or integer one";
                        return Err(Cause::Unsupported(what));
                    }
                    this.with_texture(op, fields, sample, Texture::new(view, sampler))
                })
            })?;
        Ok((outcome, if gathers { 15 } else { fields.dmask }))
    }

    fn with_texture(
        &mut self,
        op: Op,
        fields: &isa::Image,
        sample: Sample,
        texture: Texture<'b>,
    ) -> Result<Outcome<'b>> {
        let (view, footprint) = (texture.view, Footprint::of(op));
        let mut request = self.request(fields, sample, view.class().image_kind() == Some(ImageKind::Cube));
        if fields.unrm || SamplerDescriptor::of(texture.sampler.class).force_unnormalized() {
            request.normalize(&texture, footprint == Some(Footprint::Square));
        }
        request.lowest_level = request.lowest_level.into_iter().chain(texture.lowest_level).reduce(Node::max);
        // Only a plain float image can hold a depth outside 0 to 1.
        let is_float = || view.resource.field(ImageDescriptor::FORMAT).equals(Format::FLOAT_CODE);
        request.reference = request.reference.map(|depth| is_float().select(depth, depth.max(0.0).min(1.0)));
        let mut status = self.b.word(0);
        if op == Op::image_get_lod {
            let [used, free] = self.level_of_detail(texture, request)?;
            return Ok([used, free, status, status, status]);
        }
        let read = |this: &mut Self, texture, request| match footprint {
            Some(footprint) => this.gather(fields, Texture::gathered(texture), request, footprint),
            None => this.filter(texture, request),
        };
        let mut channels = read(self, texture, request)?;
        if sample.compare && footprint.is_none() {
            channels =
                select_channels(channels.map(Node::bits), self.selectors(view), self.b.float(1.0).bits());
        }
        if fields.tfe {
            request.reference = None;
            let marks = read(self, texture.residency(), request)?;
            let most =
                marks.into_iter().take(if footprint.is_some() { 4 } else { 1 }).fold(marks[0], Node::max);
            status = most.greater(0.0).select(status.like(NOT_RESIDENT), 0);
        }
        if fields.lwe {
            status = status | texture.warns(&request).select(status.like(LEVEL_WARNING), 0);
        }
        Ok(self.outcome(fields, view, channels, status))
    }

    fn is_pixel_shader(&self) -> bool {
        matches!(self.program.role, Role::Pixel(_))
    }

    /// The level of detail that is read, and the one before any clamp.
    fn level_of_detail(&mut self, texture: Texture<'b>, request: Request<'b>) -> Result<[Node<'b>; 2]> {
        if !self.is_pixel_shader() || request.lowest_level.is_some() || request.leaves_face().is_some() {
            return Ok([texture.used_level(&request), texture.free_level(&request)]);
        }
        let [used, free, ..] = self.on_host(ImageOp::Level, texture, &request)?;
        Ok([used, free])
    }

    /// Whether the host takes these offsets: small constants, and not on a cube.
    pub(super) fn host_offsets(&self, offsets: &[Node<'b>; 3], kind: ImageKind, gathers: bool) -> bool {
        let limits = &self.program.options.enabled.limits;
        let allowed = match gathers {
            true => limits.min_texel_gather_offset..=limits.max_texel_gather_offset as i32,
            false => limits.min_texel_offset..=limits.max_texel_offset as i32,
        };
        let is_allowed =
            |offset: &Node<'b>| offset.constant().is_some_and(|bits| allowed.contains(&(bits as i32)));
        kind != ImageKind::Cube && offsets[..kind.axes()].iter().all(is_allowed)
    }

    fn filter(&mut self, texture: Texture<'b>, mut request: Request<'b>) -> Result<Channels<'b>> {
        let shifts =
            request.offsets.is_some_and(|offsets| !self.host_offsets(&offsets, texture.view.kind, false));
        if shifts || texture.moves_coordinates() {
            // The level follows from the coordinates as they were given.
            request = request.with_gradients();
            let needs_size = request.offsets.is_some() || texture.wraps.iter().any(|wrap| wrap.needs_size());
            if needs_size && texture.is_mipped() {
                return self.filter_each_level(texture, request);
            }
            request = moved(&texture, request, self.b.word(0));
        } else if !self.is_pixel_shader() {
            request = request.with_gradients();
        }
        let Some(leaves_face) = request.leaves_face() else { return self.filter_clamped(texture, request) };
        // Across an edge of a cube, the host would take the differences between the wrong points.
        self.b.begin_if((self.exec() & leaves_face).any());
        let across = self.filter_clamped(texture, request.with_gradients())?;
        self.b.begin_else();
        let within = self.filter_clamped(texture, request)?;
        let branch = self.b.end_if();
        Ok(std::array::from_fn(|at| self.b.phi(branch, across[at], within[at])))
    }

    /// Samples at no finer a level than the request allows, whether or not the host has an operand for that.
    fn filter_clamped(&mut self, texture: Texture<'b>, mut request: Request<'b>) -> Result<Channels<'b>> {
        let op = if matches!(request.level, Level::Implied(_)) {
            ImageOp::SampleImplicit
        } else {
            ImageOp::SampleExplicit
        };
        let is_given = matches!(request.level, Level::Given(_));
        let host_clamps = !is_given && self.program.options.enabled.has(Feature::ShaderResourceMinLod);
        let Some(lowest) = request.lowest_level.take_if(|_| !host_clamps) else {
            return self.on_host(op, texture, &request);
        };
        let mut at_lowest = request;
        at_lowest.level = Level::Given(lowest - texture.bias());
        let is_clamped = texture.free_level(&request).less(lowest);
        let (clamped, free) = (
            self.on_host(ImageOp::SampleExplicit, texture, &at_lowest)?,
            self.on_host(op, texture, &request)?,
        );
        Ok(std::array::from_fn(|at| is_clamped.select(clamped[at], free[at])))
    }

    /// Filters two levels apart, for coordinates that differ between them.
    fn filter_each_level(&mut self, texture: Texture<'b>, request: Request<'b>) -> Result<Channels<'b>> {
        let Levels { both, weight, minified } = texture.levels(&request);
        let mut read = |level: Node<'b>| {
            let mut single = moved(&texture, request, level);
            // A quarter more is nearest to the same level, and keeps the filter for minification.
            let asked = minified.select(level.convert(Alu::FromUnsigned, Type::F32) + 0.25, 0.0);
            (single.level, single.lowest_level) = (Level::Given(asked), None);
            self.on_host(ImageOp::SampleExplicit, texture.with(&ONE_LEVEL), &single)
        };
        let finer = read(both[0])?;
        if finer[0].kind() != Type::F32 {
            return Ok(finer);
        }
        let (coarser, mode) = (read(both[1])?, texture.sampler.field(SamplerDescriptor::FILTER_MODE));
        Ok(std::array::from_fn(|at| {
            let (a, b) = (finer[at], coarser[at]);
            let blend = (b - a).fma(weight, a);
            let mixed = if request.reference.is_some() {
                blend
            } else {
                pick(mode, &[blend, a.min(b), a.max(b), blend])
            };
            weight.greater(0.0).select(mixed, a)
        }))
    }

    /// One instruction of the host's.
    pub(super) fn on_host(
        &mut self,
        op: ImageOp,
        texture: Texture<'b>,
        request: &Request<'b>,
    ) -> Result<Channels<'b>> {
        let Texture { view, purpose, .. } = texture;
        let compare = request.reference.is_some();
        let image = self.bind(view, ImageAccess::Sampled { compare }, purpose);
        let integer = view.format.number.is_integer() && purpose == ImagePurpose::Filter;
        let usage = SamplerUse {
            compare,
            integer,
            bordered: texture.has_border().then_some(image.binding),
            length: 1,
        };
        let sampler = self.bind_sampler(texture.sampler, usage);
        let (kind, last) = match op {
            ImageOp::Level => (Type::Floats(2), 1),
            ImageOp::SampleImplicit | ImageOp::SampleExplicit if compare => (Type::F32, 0),
            _ => (view.texel_type(purpose), 3),
        };
        let result = self.image_operation((op, kind), (image, Some(sampler)), request.operands(&texture))?;
        Ok([0, 1, 2, 3].map(|at: usize| result.component(at.min(last))))
    }
}

/// The request with its offsets and the sampler's missing modes applied, in texels of `level`.
fn moved<'b>(texture: &Texture<'b>, mut request: Request<'b>, level: Node<'b>) -> Request<'b> {
    let offsets = request.offsets.take();
    for (axis, size) in texture.extent(level).into_iter().enumerate() {
        let place = request.coordinates[axis];
        let shifted =
            offsets.map_or(place, |offsets| place + offsets[axis].convert(Alu::FromSigned, Type::F32) / size);
        request.coordinates[axis] = texture.wraps[axis].apply(shifted, size);
    }
    request
}
