//! Sampler state that Vulkan lacks, or keeps elsewhere.
//!
//! Its missing clamp modes are applied to coordinates, ahead of a plain clamp to the border.

use puck_hardware::descriptor::{ImageDescriptor, ImageKind, SamplerDescriptor as Descriptor};
use puck_hardware::format::{Format, Number};

use super::address::shape;
use super::{View, set_field};
use crate::ir::{Alu, Node};
use crate::lift::Lifter;
use crate::lift::memory::{field, field_mask};

/// The bit of a clamp mode that makes it reach the border colour.
const BORDER: u64 = 4;
/// Of the modes that do, the bit of those that go past the edge of the image.
const PAST_THE_EDGE: u64 = 2;
/// And the bit of those that mirror once.
const MIRRORED: u64 = 1;

/// Just inside the image, so that point sampling takes the last texel and filtering half of the border.
const FAR_EDGE: f64 = 1.0 - 1.0 / (1 << 20) as f64;

/// The clamp mode of each axis that reaches the border.
#[derive(Clone, Copy)]
pub(super) struct Wrap([Option<u64>; 3]);

impl Wrap {
    pub fn has_border(self) -> bool {
        self.0.iter().any(Option::is_some)
    }

    /// Whether [`Self::apply`] changes anything.
    pub fn moves_coordinates(self) -> bool {
        self.0.iter().flatten().any(|&mode| mode != BORDER | PAST_THE_EDGE)
    }

    pub fn apply(self, coordinates: &mut [Node<'_>; 3]) {
        for (coordinate, mode) in coordinates.iter_mut().zip(self.0) {
            let Some(mode) = mode else { continue };
            if mode & MIRRORED != 0 {
                *coordinate = coordinate.unary(Alu::Abs);
            }
            if mode & PAST_THE_EDGE == 0 {
                *coordinate = coordinate.max(0.0).min(FAR_EDGE);
            }
        }
    }
}

impl<'b> Lifter<'b, '_> {
    /// Moves an image's own LOD clamp, which counts from level 0 of the surface, into the sampler.
    pub(super) fn raise_lowest_level(&mut self, sampler: &mut [Node<'b>; 4], view: View<'b>) {
        let lowest = field(&view.words, ImageDescriptor::MIN_LOD);
        if self.planner.fix(lowest.is_nonzero(), 1) == 0 {
            return;
        }
        let base = field(&view.words, ImageDescriptor::BASE_LEVEL) << 8;
        for place in [Descriptor::MIN_LOD, Descriptor::MAX_LOD] {
            let raised = field(sampler, place).max(lowest.max(base) - base);
            set_field(sampler, place, raised);
        }
    }

    /// A sampler can force the sRGB curve, or skip it. In Vulkan that is a view of another format.
    pub(super) fn degamma(&mut self, sampler: &[Node<'b>; 4], mut view: View<'b>) -> View<'b> {
        let [force, skip] = [Descriptor::FORCE_DEGAMMA, Descriptor::SKIP_DEGAMMA].map(field_mask);
        let asked = self.planner.fix(sampler[Descriptor::FORCE_DEGAMMA.word], (force | skip).into()) as u32;
        if asked != 0 {
            self.element(view);
            let number = if asked & skip != 0 { Number::Unorm } else { Number::Srgb };
            let has_curve = matches!(view.format.number, Number::Unorm | Number::Srgb);
            if let Some(code) = (Format { number, ..view.format }).code().filter(|_| has_curve) {
                set_field(&mut view.words, ImageDescriptor::FORMAT, self.b.word(code));
            }
        }
        view
    }

    /// Samplers that do not reach the border all share a translation.
    pub(super) fn wrap(&mut self, sampler: &[Node<'b>; 4], kind: ImageKind) -> Wrap {
        let axes = shape(kind).0;
        let places = [Descriptor::CLAMP_X, Descriptor::CLAMP_Y, Descriptor::CLAMP_Z];
        Wrap(std::array::from_fn(|axis| {
            let mode = field(sampler, places[axis]);
            (axis < axes && self.planner.fix(mode, BORDER) != 0).then(|| match kind {
                // The host projects onto the face itself.
                ImageKind::Cube => BORDER | PAST_THE_EDGE,
                _ => self.planner.fix(mode, u64::MAX),
            })
        }))
    }
}
