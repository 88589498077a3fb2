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
    /// Four in the row that has the coordinates, with those in their middle.
    Row,
    /// The bits of this many such texels, end to end.
    PackedRow(u8),
}

impl Footprint {
    pub fn of(op: Op) -> Option<Self> {
        match (op, op.class()) {
            (Op::image_gather4h, _) => Some(Self::Row),
            (Op::image_gather4h_pck, _) => Some(Self::PackedRow(4)),
            (Op::image_gather8h_pck, _) => Some(Self::PackedRow(8)),
            (_, isa::Class::Sample(sample)) => sample.gather.then_some(Self::Square),
            _ => None,
        }
    }

    fn steps(self) -> Vec<[f64; 2]> {
        let row = |count: u8| (1..=count).map(|at| [f64::from(at) - f64::from(count / 2), 0.0]).collect();
        match self {
            Self::Square => vec![[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]],
            Self::Row => row(4),
            Self::PackedRow(count) => row(count),
        }
    }

    /// How many axes it extends along.
    fn axes(self) -> usize {
        if self == Self::Square { 2 } else { 1 }
    }
}

impl<'b> Lifter<'b, '_> {
    /// One channel of four texels, or the first four dwords of a packed row.
    pub(super) fn gather(
        &mut self,
        fields: &isa::Image,
        texture: Texture<'b>,
        mut request: Request<'b>,
        footprint: Footprint,
    ) -> Result<[Node<'b>; 4]> {
        if matches!(footprint, Footprint::PackedRow(_)) && texture.purpose == ImagePurpose::Filter {
            return self.gather_packed(texture, request, footprint);
        }
        let is_plain = request.reference.is_none() && texture.purpose == ImagePurpose::Filter;
        let channel = if is_plain { gathered(fields) } else { 0 };
        let at_first_level = matches!(request.level, Level::Given(level) if level.constant() == Some(0));
        if !at_first_level || texture.view.kind.axes() != 2 || texture.moves_coordinates() {
            let texels = self.gather_texels(texture, request, footprint)?;
            // The marks of residency of a row of eight go two by two.
            let of =
                |at: usize| texels.iter().skip(at).step_by(4).map(|texel| texel[channel]).reduce(Node::max);
            return Ok(std::array::from_fn(|at| of(at).unwrap_or(texels[0][channel])));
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

    fn gather_packed(
        &mut self,
        texture: Texture<'b>,
        request: Request<'b>,
        footprint: Footprint,
    ) -> Result<[Node<'b>; 4]> {
        let (view, mut dwords) = (texture.view.as_stored(), [self.b.word(0); 4]);
        let size = view.format.bytes() as usize;
        for (index, channels) in
            self.gather_texels(Texture { view, ..texture }, request, footprint)?.into_iter().enumerate()
        {
            let parts = self.packed(view, channels).into_iter().take(size.div_ceil(4));
            for (dword, part) in dwords.iter_mut().skip(index * size / 4).zip(parts) {
                *dword = *dword | part << (8 * (index * size % 4) as u32);
            }
        }
        Ok(dwords)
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
