//! What the address of an instruction with a sampler holds, and the host's operands for it.

use puck_hardware::descriptor::{ImageKind, SamplerDescriptor};
use puck_isa::{self as isa, Sample};

use super::sampler::Texture;
use super::{Operands, sizes};
use crate::ir::{Alu, Node, Op, Type};
use crate::lift::alu::to_integer;
use crate::lift::{Lifter, pick};

/// How far towards the horizon of a cube's face a neighbouring pixel is followed.
const HORIZON: f64 = 1.0 / 64.0;

type Vector<'b> = [Node<'b>; 3];

/// How a request chooses its level of detail.
#[derive(Clone, Copy)]
pub(super) enum Level<'b> {
    /// By the coordinates of the quad, and a bias.
    Implied(Option<Node<'b>>),
    Gradients([Vector<'b>; 2]),
    Given(Node<'b>),
}

#[derive(Clone, Copy)]
pub(super) struct Request<'b> {
    /// From 0 to 1 across the image or a cube's face, and then the layer.
    pub coordinates: Vector<'b>,
    /// On a cube, eight times the layer plus the face.
    face: Option<Node<'b>>,
    pub level: Level<'b>,
    pub lowest_level: Option<Node<'b>>,
    pub reference: Option<Node<'b>>,
    /// Signed counts of texels.
    pub offsets: Option<Vector<'b>>,
}

/// The direction that has coordinates `s` and `t`, and `major` along its axis, on a cube's face.
fn direction<'b>(face: Node<'b>, s: Node<'b>, t: Node<'b>, major: f64) -> Vector<'b> {
    let (up, down) = (s.like(major), s.like(-major));
    [[up, down, s, s, s, -s], [-t, -t, up, down, -t, -t], [-s, s, t, -t, up, down]]
        .map(|axis| pick(face & 7, &axis))
}

/// Where the line through `point` meets the plane of a cube's face, in that face's coordinates less a half.
fn projected<'b>(face: Node<'b>, point: Vector<'b>) -> Vector<'b> {
    let [x, y, z] = point;
    let [s, t, major] = [[-z, z, x, x, x, -x], [-y, -y, z, -z, -y, -y], [x, -x, y, -y, z, -z]]
        .map(|axis| pick(face & 7, &axis));
    let scale = s.like(0.5) / major.max(HORIZON);
    [s * scale, t * scale, s.like(0.0)]
}

fn of_lanes(value: Node<'_>, lanes: [u8; 4]) -> Node<'_> {
    value.bits().apply(Op::QuadSwizzle(lanes), Type::U32)
}

impl<'b> Request<'b> {
    fn direction(&self, face: Node<'b>) -> Vector<'b> {
        let [s, t, _] = self.coordinates;
        direction(face, s.fma(2.0, -1.0), t.fma(2.0, -1.0), 1.0)
    }

    /// For a cube whose level is implied, whether a neighbour in the quad is on another face.
    pub fn leaves_face(&self) -> Option<Node<'b>> {
        let face = self.face.filter(|_| matches!(self.level, Level::Implied(_)))? & 7;
        let [across, down] = [[1, 0, 3, 2], [2, 3, 0, 1]].map(|lanes| of_lanes(face, lanes) ^ face);
        Some((across | down).is_nonzero())
    }

    /// Turns an implied level into the differences within each quad.
    pub fn with_gradients(self) -> Self {
        let Level::Implied(bias) = self.level else { return self };
        let own = self.face.map_or(self.coordinates, |face| self.direction(face));
        let [origin, across, down] = [0, 1, 2].map(|lane| {
            let point = own.map(|value| of_lanes(value, [lane; 4]).float());
            self.face.map_or(point, |face| projected(face, point))
        });
        let scaled = |step: Node<'b>| bias.map_or(step, |bias| step * bias.unary(Alu::Exp2));
        let gradients =
            [across, down].map(|end| std::array::from_fn(|axis| scaled(end[axis] - origin[axis])));
        Self { level: Level::Gradients(gradients), ..self }
    }

    /// The operands as the host's view of `texture` takes them.
    pub fn operands(&self, texture: &Texture<'b>) -> Operands<'b> {
        let (b, view, mut coordinates) = (self.coordinates[0].builder, texture.view, self.coordinates);
        let (axes, float) = (view.kind.axes(), |word: Node<'b>| word.convert(Alu::FromUnsigned, Type::F32));
        let on_cube = self.face.filter(|_| view.kind == ImageKind::Cube);
        let mut operands = Operands::at(if let Some(face) = on_cube {
            let [x, y, z] = self.direction(face);
            b.vector(&[x, y, z, float(face >> 3)])
        } else {
            if let Some(face) = self.face {
                let last = (sizes(&view.resource.words, b.word(0))[2] - 1) / 6;
                coordinates[2] = float((face >> 3).min(last) * 6 + (face & 7).min(5));
            } else if view.kind.has_layers() {
                // The hardware truncates a layer, where the host would round it.
                coordinates[axes] = coordinates[axes].unary(Alu::Floor);
            }
            b.vector(&coordinates[..axes + usize::from(view.kind.has_layers())])
        });
        let given = |value: Option<Node<'b>>| value.unwrap_or(b.none());
        match self.level {
            Level::Implied(bias) => operands.level = given(bias),
            Level::Given(level) => operands.level = level,
            Level::Gradients(both) => {
                operands.gradients = both.map(|one| match on_cube {
                    Some(face) => b.vector(&direction(face, one[0] * 2.0, one[1] * 2.0, 0.0)),
                    None => b.vector(&one[..axes]),
                });
            }
        }
        (operands.lowest_level, operands.reference) = (given(self.lowest_level), given(self.reference));
        operands.offset = given(self.offsets.map(|offsets| b.vector(&offsets[..axes])));
        operands
    }

    /// Divides coordinates that count texels by the image's size.
    pub fn normalize(&mut self, texture: &Texture<'b>, gathers: bool) {
        let filters = [SamplerDescriptor::XY_MAG_FILTER, SamplerDescriptor::XY_MIN_FILTER];
        let blends = filters.map(|place| texture.sampler.field(place).bit(0));
        for (axis, size) in texture.extent(self.coordinates[0].builder.word(0)).into_iter().enumerate() {
            // The quotient is rounded, which must not carry it to another texel.
            let place = self.coordinates[axis];
            let safe = match gathers {
                true => first_texel(place) + 1.0,
                false => (blends[0] | blends[1]).select(place, place.unary(Alu::Floor) + 0.5),
            };
            self.coordinates[axis] = safe / size;
            if let Level::Gradients(both) = &mut self.level {
                both.iter_mut().for_each(|one| one[axis] = one[axis] / size);
            }
        }
    }
}

/// The first of the two texels around a place. The hardware rounds the place to a 256th of a texel.
pub(super) fn first_texel(place: Node<'_>) -> Node<'_> {
    (place + (1.0 / 512.0 - 0.5)).unary(Alu::Floor)
}

impl<'b> Lifter<'b, '_> {
    /// The offsets of an instruction that has them. They matter only in active lanes, where they are most often
    /// constants.
    pub(super) fn offsets(&self, fields: &isa::Image, sample: Sample) -> Option<Vector<'b>> {
        let packed = sample.offset.then(|| self.addresses(fields).dword().bits());
        packed.map(|packed| [0, 8, 16].map(|at| packed.signed_field(at, 6)))
    }

    pub(super) fn request(&self, fields: &isa::Image, sample: Sample, is_cube: bool) -> Request<'b> {
        // An implied level comes from the registers of the whole quad, active or not.
        let implied = !(sample.lod || sample.lod_zero || sample.gradients);
        let mut addresses =
            self.addresses_by(fields, if implied { Self::dword_of_any_lane } else { Self::dword });
        let zero = self.b.float(0.0);
        if sample.offset {
            addresses.dword();
        }
        let bias = sample.bias.then(|| addresses.float());
        let reference = sample.compare.then(|| addresses.dword().float());
        let mut group = |count: u8, short: bool| {
            addresses.align();
            addresses.short = short;
            [0, 1, 2].map(|at| if at < count { addresses.float() } else { zero })
        };
        let gradients = sample.gradients.then(|| [(); 2].map(|()| group(fields.dim.gradients(), sample.g16)));
        let mut coordinates = group(fields.dim.coordinates(), fields.a16);
        let last = (sample.lod || sample.clamp).then(|| addresses.float());
        let level = match gradients {
            Some(both) => Level::Gradients(both),
            None if implied => Level::Implied(bias),
            None => Level::Given(last.unwrap_or(zero)),
        };
        // The guest projects onto a face itself, to coordinates between 1 and 2.
        let face = is_cube.then(|| to_integer(coordinates[2], false));
        if is_cube {
            coordinates = [coordinates[0] - 1.0, coordinates[1] - 1.0, zero];
        }
        let (lowest_level, offsets) = (last.filter(|_| sample.clamp), self.offsets(fields, sample));
        Request { coordinates, face, level, lowest_level, reference, offsets }
    }
}
