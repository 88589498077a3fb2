//! Instructions that return several texels unfiltered.
//!
//! The host gathers only from the first level of a plane. Anything else is read one texel at a time.

use puck_isa::{self as isa, Op};

use super::gathered;
use super::request::{Level, Request, first_texel};
use super::sampler::{ONE_LEVEL, ONE_TEXEL, Texture};
use crate::ImagePurpose;
use crate::ir::{Alu, ImageOp, Node, Type};
use crate::lift::{Lifter, Result};

/// The texels that an instruction returns, in order, from the first of the four around its coordinates.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Footprint {
    Square,
    /// This many, in the row that has the coordinates and with those in their middle.
    Row(u8),
}

impl Footprint {
    pub fn of(op: Op) -> Option<Self> {
        match op.class() {
            isa::Class::Sample(sample) => sample.gather.then_some(Self::Square),
            _ => (op == Op::image_gather4h).then_some(Self::Row(4)),
        }
    }

    fn steps(self) -> Vec<[f64; 2]> {
        match self {
            Self::Square => vec![[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]],
            Self::Row(count) => (1..=count).map(|at| [f64::from(at) - f64::from(count / 2), 0.0]).collect(),
        }
    }

    /// How many axes it extends along.
    fn axes(self) -> usize {
        if self == Self::Square { 2 } else { 1 }
    }
}

impl<'b> Lifter<'b, '_> {
    /// One channel of four texels.
    pub(super) fn gather(
        &mut self,
        fields: &isa::Image,
        texture: Texture<'b>,
        mut request: Request<'b>,
        footprint: Footprint,
    ) -> Result<[Node<'b>; 4]> {
        let is_plain = request.reference.is_none() && texture.purpose == ImagePurpose::Read;
        let channel = if is_plain { gathered(fields) } else { 0 };
        let at_first_level = matches!(request.level, Level::Given(level) if level.constant() == Some(0));
        if !at_first_level || texture.view.kind.axes() != 2 || texture.moves_coordinates() {
            let texels = self.gather_texels(texture, request, footprint)?;
            return Ok(std::array::from_fn(|at| texels[at][channel]));
        }
        if let Some(offsets) =
            request.offsets.take_if(|offsets| !self.host_offsets(offsets, texture.view.kind, true))
        {
            for (axis, size) in texture.extent(self.b.word(0)).into_iter().enumerate() {
                let first = first_texel(request.coordinates[axis] * size);
                request.coordinates[axis] =
                    (first + offsets[axis].convert(Alu::FromSigned, Type::F32) + 1.0) / size;
            }
        }
        (request.level, request.lowest_level) = (Level::Implied(None), None);
        self.on_host(ImageOp::Gather(channel as u8), texture, &request)
    }

    /// The channels of each texel of a footprint, in the finer of the levels that filtering would read.
    fn gather_texels(
        &mut self,
        texture: Texture<'b>,
        request: Request<'b>,
        footprint: Footprint,
    ) -> Result<Vec<[Node<'b>; 4]>> {
        let level = texture.levels(&request).both[0];
        let extent = texture.extent(level);
        let first_along = |(axis, &size): (usize, &Node<'b>)| {
            let (mut place, wrap) = (request.coordinates[axis] * size, texture.wraps[axis]);
            if let Some(offsets) = request.offsets {
                place = place + offsets[axis].convert(Alu::FromSigned, Type::F32);
            }
            if wrap.stops {
                place = place.max(if wrap.mirrored { -size } else { size.like(0.0) }).min(size);
            }
            if axis < footprint.axes() { first_texel(place) } else { place.unary(Alu::Floor) }
        };
        let first: Vec<_> = extent.iter().enumerate().map(first_along).collect();
        let texture = texture.with(&ONE_LEVEL).with(&ONE_TEXEL);
        let mut single = request;
        (single.offsets, single.lowest_level) = (None, None);
        single.level = Level::Given(level.convert(Alu::FromUnsigned, Type::F32));
        let read = |[across, down]: [f64; 2]| {
            for (axis, step) in [across, down, 0.0].into_iter().enumerate().take(extent.len()) {
                let centre = (first[axis] + (step + 0.5)) / extent[axis];
                single.coordinates[axis] =
                    if texture.wraps[axis].mirrored { centre.unary(Alu::Abs) } else { centre };
            }
            self.on_host(ImageOp::SampleExplicit, texture, &single)
        };
        footprint.steps().into_iter().map(read).collect()
    }
}
