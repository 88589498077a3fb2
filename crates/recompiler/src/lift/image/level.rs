//! The level of detail, for what the host cannot do with its own.

use puck_hardware::descriptor::{ImageDescriptor, SamplerDescriptor as Sampler};

use super::request::{Level, Request};
use super::sampler::{Texture, in_levels};
use crate::ir::{Alu, Node, Type};
use crate::lift::alu::to_integer;

/// Less than the square of any gradient that matters, so that its logarithm is finite.
const LEAST_SQUARE: f64 = 1e-30;

/// The levels that a level of detail reads.
pub(super) struct Levels<'b> {
    /// The finer and the coarser, as integers.
    pub both: [Node<'b>; 2],
    /// The share of the coarser.
    pub weight: Node<'b>,
    /// Whether the filter for minification applies.
    pub minified: Node<'b>,
}

impl<'b> Texture<'b> {
    /// What the sampler adds to every level of detail.
    pub fn bias(&self) -> Node<'b> {
        in_levels(self.sampler.field(Sampler::LOD_BIAS).signed_field(0, Sampler::LOD_BIAS.width))
    }

    /// The level of detail with its biases, before any clamp.
    pub fn free_level(&self, request: &Request<'b>) -> Node<'b> {
        let gradients = match request.with_gradients().level {
            Level::Gradients(gradients) => gradients,
            Level::Given(level) => return level + self.bias(),
            Level::Implied(_) => unreachable!("an implied level has become gradients"),
        };
        let b = request.coordinates[0].builder;
        let extent = self.extent(b.word(0));
        let [across, down] = gradients.map(|gradient| {
            let texels = gradient.into_iter().zip(&extent).map(|(step, &size)| step * size);
            texels.fold(b.float(0.0), |sum, step| step.fma(step, sum)).max(LEAST_SQUARE).unary(Alu::Log2)
                * 0.5
        });
        // An anisotropic filter covers the longer side with several samples.
        let is_anisotropic = self.sampler.field(Sampler::XY_MIN_FILTER).bit(1);
        let ratio = is_anisotropic.select(self.sampler.field(Sampler::MAX_ANISO_RATIO), 0);
        (across.max(down) - ratio.convert(Alu::FromUnsigned, Type::F32)).max(across.min(down)) + self.bias()
    }

    /// A level of detail within the clamps of the sampler and of the request.
    fn clamped(&self, request: &Request<'b>, level: Node<'b>) -> Node<'b> {
        let [lowest, highest] =
            [Sampler::MIN_LOD, Sampler::MAX_LOD].map(|place| in_levels(self.sampler.field(place)));
        level.max(request.lowest_level.map_or(lowest, |asked| asked.max(lowest))).min(highest)
    }

    /// The level of detail that is read: within the clamps, the image and the mip filter.
    pub fn used_level(&self, request: &Request<'b>) -> Node<'b> {
        let last = self.last_level().convert(Alu::FromUnsigned, Type::F32);
        let (level, filter) = (
            self.clamped(request, self.free_level(request)).min(last),
            self.sampler.field(Sampler::MIP_FILTER),
        );
        let blends = filter.bit(1) & level.builder.truth(!self.view.format.number.is_integer());
        blends.select(level, filter.is_nonzero().select((level + 0.5).unary(Alu::Floor), 0.0))
    }

    fn last_level(&self) -> Node<'b> {
        let [base, last] = [ImageDescriptor::BASE_LEVEL, ImageDescriptor::LAST_LEVEL]
            .map(|place| self.view.resource.field(place));
        last.max(base) - base
    }

    pub fn levels(&self, request: &Request<'b>) -> Levels<'b> {
        let level = self.used_level(request);
        let finer = to_integer(level, false);
        Levels {
            both: [finer, (finer + 1).min(self.last_level())],
            weight: level - level.unary(Alu::Floor),
            minified: self.clamped(request, self.free_level(request)).greater(0.0),
        }
    }

    /// Whether a request wants a finer level than the image's descriptor warns of.
    pub fn warns(&self, request: &Request<'b>) -> Node<'b> {
        let image = self.view.resource;
        let level =
            self.free_level(request).max(0.0) + in_levels(image.field(ImageDescriptor::BASE_LEVEL) << 8);
        level.less(in_levels(image.field(ImageDescriptor::MIN_LOD_WARN)))
    }
}
