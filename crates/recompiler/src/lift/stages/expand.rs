//! Points, lines and outlines that the host's rasteriser cannot make, as triangles that it can.
//!
//! A point or a line becomes one quad of six host vertices. A triangle becomes three quads, one for each edge or
//! corner; if it is filled, it takes the place of the first. Offsets are made in clip space, times w, so they
//! hold on both sides of the eye and the host clips the result.

use puck_hardware::registers::*;

use super::feed::{RECORD, load_record};
use super::raster::{CLIPPED_AWAY, Vertex, combine, diameter, find, remap};
use super::workgroup::store;
use super::{of_viewport, register, register_field};
use crate::ir::{Access, Alu, Builder, Node, Output, Type};
use crate::lift::pick;
use crate::state::Outputs;
use crate::{Primitive, Supplied, Varying};

/// Values of a polygon mode's PTYPE.
const POINTS: u32 = 0;
const LINES: u32 = 1;
const FILLED: u32 = 2;

/// A line is moved back by this many pixels, so that it has its first pixel centre and not its last.
const NUDGE: f64 = 1.0 / 128.0;

/// A smooth line reaches every pixel whose centre is within this many pixels of it.
const MARGIN: f64 = 1.0;

/// The place in the stipple pattern of what is no line.
pub(super) const NOT_STIPPLED: f64 = -65536.0;

type Pair<'b> = [Node<'b>; 2];

fn is_set<R: Register>(b: &Builder, mask: R) -> Node<'_> {
    register_field(b, mask).is_nonzero()
}

/// The determinant of three components of three positions.
fn determinant<'b>(corners: &[[Node<'b>; 4]; 3], [i, j, k]: [usize; 3]) -> Node<'b> {
    let term = |at: usize| {
        let [a, b, c] = [0, 1, 2].map(|step| corners[(at + step) % 3]);
        a[i] * (b[j] * c[k] - b[k] * c[j])
    };
    term(0) + term(1) + term(2)
}

/// One guest primitive, in the guest's clip space.
struct Figure<'b> {
    b: &'b Builder,
    positions: [[Node<'b>; 4]; 3],
    /// The viewport's scale along x, y and z, and its offset along z.
    viewport: [Node<'b>; 4],
}

/// How a primitive is drawn.
struct Style<'b> {
    mode: Node<'b>,
    is_shown: Node<'b>,
    is_clockwise: Node<'b>,
    /// What is added to z / w.
    bias: Node<'b>,
}

/// A line or a point, in pixels from the vertices at its two ends.
struct Quad<'b> {
    offsets: [Pair<'b>; 2],
    /// Half the width, to the right of the way from the first end to the second.
    across: Pair<'b>,
}

impl<'b> Figure<'b> {
    fn new(b: &'b Builder, corners: &[Vertex<'b>; 3], viewport: Option<Node<'b>>) -> Self {
        let enables = PaClVteCntl(0);
        let value = |enable, read: fn(&'b Builder, usize) -> Node<'b>, otherwise| {
            is_set(b, enable).select(of_viewport(viewport, |at| read(b, at)).float(), otherwise)
        };
        let viewport = [
            value(enables.with_vport_x_scale_ena(true), register::<PaClVportXscale>, 1.0),
            value(enables.with_vport_y_scale_ena(true), register::<PaClVportYscale>, 1.0),
            value(enables.with_vport_z_scale_ena(true), register::<PaClVportZscale>, 1.0),
            value(enables.with_vport_z_offset_ena(true), register::<PaClVportZoffset>, 0.0),
        ];
        Self {
            b,
            positions: corners.each_ref().map(|corner| std::array::from_fn(|at| corner[0].1[at])),
            viewport,
        }
    }

    fn position(&self, corner: Node<'b>) -> [Node<'b>; 4] {
        std::array::from_fn(|at| pick(corner, &self.positions.map(|position| position[at])))
    }

    fn style(&self, primitive: Primitive) -> Style<'b> {
        let (b, control) = (self.b, PaSuScModeCntl(0));
        let front_is_clockwise = is_set(b, control.with_face(true));
        if primitive != Primitive::Triangle {
            let mode = b.word(if primitive == Primitive::Point { POINTS } else { LINES });
            return Style {
                mode,
                is_shown: b.truth(true),
                is_clockwise: front_is_clockwise,
                bias: b.float(0.0),
            };
        }
        let area = determinant(&self.positions, [0, 1, 3]);
        let is_clockwise = (area * self.viewport[0] * self.viewport[1]).greater(0.0);
        let is_back = is_clockwise ^ front_is_clockwise;
        let of_side = |front, back| is_back.select(register_field(b, back), register_field(b, front));
        let mode = of_side(control.with_polymode_front_ptype(7), control.with_polymode_back_ptype(7));
        let is_biased =
            of_side(control.with_poly_offset_front_enable(true), control.with_poly_offset_back_enable(true));
        Style {
            mode: is_set(b, control.with_poly_mode(3)).select(mode.min(FILLED), FILLED),
            is_shown: of_side(control.with_cull_front(true), control.with_cull_back(true)).equals(0),
            is_clockwise,
            bias: (is_biased.is_nonzero() & !self.viewport[2].equals(0.0))
                .select(self.bias(is_back, area), 0.0),
        }
    }

    /// The polygon offset, which follows from the triangle's slope however that is drawn.
    fn bias(&self, is_back: Node<'b>, area: Node<'b>) -> Node<'b> {
        let (b, [x_scale, y_scale, z_scale, z_offset]) = (self.b, self.viewport);
        let slope = |axes, scale: Node<'b>| {
            (determinant(&self.positions, axes) * z_scale / (area * scale)).unary(Alu::Abs)
        };
        let slope =
            area.equals(0.0).select(b.float(0.0), slope([2, 1, 3], x_scale).max(slope([0, 2, 3], y_scale)));
        let format = PaSuPolyOffsetDbFmtCntl(0);
        let [first, second, third] =
            self.positions.map(|[_, _, z, w]| (z / w).fma(z_scale, z_offset).unary(Alu::Abs));
        let exponent = first.max(second).max(third).min(1.0).bits() >> 23;
        let exponent = is_set(b, format.with_poly_offset_db_is_float_fmt(true)).select(exponent, 127);
        let exponent = exponent + register::<PaSuPolyOffsetDbFmtCntl>(b, 0).signed_field(0, 8);
        let step = (exponent.binary(Alu::SignedMax, 0) << 23).float();
        let scale = is_back
            .select(register::<PaSuPolyOffsetBackScale>(b, 0), register::<PaSuPolyOffsetFrontScale>(b, 0));
        let steps = is_back
            .select(register::<PaSuPolyOffsetBackOffset>(b, 0), register::<PaSuPolyOffsetFrontOffset>(b, 0));
        let bias = (scale.float() * 0.0625).fma(slope, steps.float() * step);
        let clamp = register::<PaSuPolyOffsetClamp>(b, 0).float();
        clamp.greater(0.0).select(bias.min(clamp), clamp.less(0.0).select(bias.max(clamp), bias)) / z_scale
    }

    /// Whether lines are measured along their major axis, and end square to it.
    fn is_aliased(&self) -> Node<'b> {
        let has_samples = is_set(self.b, PaScModeCntl0(0).with_msaa_enable(true))
            & is_set(self.b, PaScAaConfig(0).with_msaa_num_samples(7));
        !(has_samples | is_set(self.b, PaScLineCntl(0).with_perpendicular_endcap_ena(true)))
    }

    fn length(&self, [x, y]: Pair<'b>) -> Node<'b> {
        let major = x.unary(Alu::Abs).max(y.unary(Alu::Abs));
        self.is_aliased().select(major, x.fma(x, y * y).unary(Alu::Sqrt))
    }

    /// Where a position is on the screen, but for the viewport's offset.
    fn pixels(&self, position: [Node<'b>; 4]) -> Pair<'b> {
        [0, 1].map(|axis| position[axis] / position[3] * self.viewport[axis])
    }

    /// The way that a line goes, of length 1, and whether it goes anywhere.
    fn heading(&self, [from, to]: [[Node<'b>; 4]; 2]) -> (Pair<'b>, Node<'b>) {
        let way = [0, 1].map(|axis| (to[axis] * from[3] - from[axis] * to[3]) * self.viewport[axis]);
        let length = self.length(way);
        (way.map(|part| part / length), length.greater(0.0))
    }

    fn half_width(&self) -> Node<'b> {
        diameter(register_field(self.b, PaSuLineCntl(0).with_width(u32::MAX))) * 0.5
    }

    /// One end of a smooth line, moved [`MARGIN`] further out, and its outputs with it. Also returns how many
    /// pixels along the line that is, and the line's length. A line that passes the eye has no ends to smooth.
    fn lengthened(&self, corners: &[Vertex<'b>; 3], is_far: Node<'b>) -> (Vertex<'b>, Pair<'b>) {
        let (b, [from, to, _]) = (self.b, self.positions);
        let (start, [x, y]) = (self.pixels(from), self.heading([from, to]).0);
        let along = |position| {
            let [right, down] = self.pixels(position);
            (right - start[0]).fma(x, (down - start[1]) * y)
        };
        let (length, end) = (along(to), is_far.select(b.float(1.0), 0.0));
        let share = end + is_far.select(to[3] / from[3], -(from[3] / to[3])) * MARGIN / length;
        let has_ends = from[3].min(to[3]).min(share.fma(to[3] - from[3], from[3])).greater(0.0);
        let vertex = combine(corners, |[first, second, _]| {
            let own = is_far.select(second, first);
            if first.kind() != Type::F32 {
                return own;
            }
            (has_ends & !first.bits().equals(second.bits())).select(share.fma(second - first, first), own)
        });
        let is_seen = from[3].min(to[3]).greater(0.0);
        let place = along(std::array::from_fn(|at| vertex[0].1[at]));
        (vertex, [is_seen.select(place, 2.0 * MARGIN), is_seen.select(length, 4.0 * MARGIN)])
    }

    /// The quad of a line, with `margin` pixels more on each side.
    fn line(&self, [x, y]: Pair<'b>, margin: f64) -> Quad<'b> {
        let (b, is_aliased) = (self.b, self.is_aliased());
        let is_steep = x.unary(Alu::Abs).less(y.unary(Alu::Abs));
        let across = [
            (is_aliased & !is_steep).select(b.float(0.0), -y),
            (is_aliased & is_steep).select(b.float(0.0), x),
        ];
        let half = self.half_width() + margin;
        let nudge = [x, y].map(|part| is_aliased.select(part * -NUDGE, 0.0));
        Quad { offsets: [nudge; 2], across: across.map(|part| part * half) }
    }

    /// How far along its strip each end of the line in quad `quad` is. A first pass only stores the line.
    fn stipple(&self, quad: Node<'b>, ends: [[Node<'b>; 4]; 2], stores: Node<'b>) -> Pair<'b> {
        let (b, record) = (self.b, quad * 2);
        let [from, to] = ends.map(|end| self.pixels(end));
        let length = self.length([to[0] - from[0], to[1] - from[1]]);
        let address = b.supplied(Supplied::Segments) + record.pair(0) * 16;
        store(RECORD, stores, address, b.vector(&[from[0], from[1], to[0], to[1]].map(Node::bits)));
        store(Access { bytes: 4, ..RECORD }, stores, address + 16, length.bits());
        let start = load_record(Supplied::Segments, record + 1, b.truth(true))[1].float();
        [start, start + length]
    }
}

fn point<'b>(outputs: &Outputs, height: Node<'b>) -> Quad<'b> {
    let (b, zero) = (height.builder, height.builder.float(0.0));
    let is_square = PaClVsOutCntl(outputs.control).use_vtx_point_size();
    let width =
        if is_square { height } else { diameter(register_field(b, PaSuPointSize(0).with_width(u32::MAX))) };
    Quad { offsets: [[width * -0.5, zero], [width * 0.5, zero]], across: [zero, height * 0.5] }
}

/// Gives every corner what belongs to the whole primitive.
fn share<'b>(outputs: &Outputs, corners: &mut [Vertex<'b>; 3]) {
    let b = corners[0][0].1[0].builder;
    let is_last = is_set(b, PaSuScModeCntl(0).with_provoking_vtx_last(true));
    let last = outputs.primitive.vertices() as usize - 1;
    for at in 0..corners[0].len() {
        let of = |corner: usize| corners[corner][at].1.iter().copied();
        let is_flat = |location: u8| matches!(outputs.varyings[usize::from(location)], Varying::Provoking(_));
        let provoking = || of(0).zip(of(last)).map(|(first, last)| is_last.select(last, first)).collect();
        let shared: Vec<_> = match corners[0][at].0 {
            Output::Layer | Output::ViewportIndex => provoking(),
            Output::Varying(location) if is_flat(location) => provoking(),
            Output::CullDistance(_) => (0..3).flat_map(of).reduce(Node::max).into_iter().collect(),
            _ => continue,
        };
        corners.iter_mut().for_each(|corner| corner[at].1.clone_from(&shared));
    }
}

/// Host vertex `index` of the draw, which belongs to the primitive with these corners.
pub(super) fn expanded_vertex<'b>(
    outputs: &Outputs,
    mut corners: [Vertex<'b>; 3],
    index: Node<'b>,
) -> Vertex<'b> {
    share(outputs, &mut corners);
    let (b, viewport) = (index.builder, find(&corners[0], Output::ViewportIndex));
    let figure = Figure::new(b, &corners, viewport);
    let style = figure.style(outputs.primitive);
    let (is_line, is_filled) = (style.mode.equals(LINES), style.mode.equals(FILLED));

    let quad = index / 6;
    let edge = if outputs.primitive == Primitive::Triangle { quad - quad / 3 * 3 } else { b.word(0) };
    let (place, next) = (index - quad * 6, edge.equals(2).select(b.word(0), edge + 1));
    let (is_far, is_right) =
        (b.word(0b11_0010).bit(place), b.word(0b10_1100).bit(place) ^ !style.is_clockwise);
    let corner = is_filled.select(place.min(2), (is_line & is_far).select(next, edge));
    let mut vertex = combine(&corners, |values| pick(corner, &values));

    let ends = [edge, next].map(|corner| figure.position(corner));
    let (heading, has_length) = figure.heading(ends);
    let mut sprite = [is_far, is_right].map(|is_set| is_set.select(b.float(1.0), 0.0));
    let (mut frame, mut margin) = ([b.float(0.0); 4], 0.0);
    if outputs.varyings.contains(&Varying::Frame) {
        let (half, (lengthened, [along, length])) =
            (figure.half_width(), figure.lengthened(&corners, is_far));
        (vertex, margin) = (lengthened, MARGIN);
        sprite = [along, is_right.select(half + margin, -(half + margin))];
        frame = [heading[0], heading[1], length, half];
    }
    let line = figure.line(heading, margin);
    let point = point(outputs, find(&vertex, Output::PointSize).unwrap_or(b.float(0.0)));
    let flags = corners.each_ref().map(|corner| find(corner, Output::Edges).unwrap_or(b.word(7)));
    let is_outlined = pick(edge, &flags).bit(edge) & (has_length | !is_line);
    let mut is_shown =
        style.is_shown & (is_filled & edge.equals(0) & place.less(3) | !is_filled & is_outlined);

    let mut distance = b.float(NOT_STIPPLED as f32);
    if outputs.varyings.contains(&Varying::Stipple) {
        let is_measuring = b.supplied(Supplied::Measuring).is_nonzero();
        let [from, to] = figure.stipple(quad, ends, is_measuring & is_shown & is_line & place.equals(0));
        (distance, is_shown) = (is_line.select(is_far.select(to, from), distance), is_shown & !is_measuring);
    }

    let mut position = std::array::from_fn(|at| vertex[0].1[at]);
    for axis in 0..2 {
        let offset = |Quad { offsets, across }: &Quad<'b>| {
            is_far.select(offsets[1][axis], offsets[0][axis]) + is_right.select(across[axis], -across[axis])
        };
        let pixels = is_filled.select(b.float(0.0), is_line.select(offset(&line), offset(&point)));
        position[axis] = (pixels / figure.viewport[axis]).fma(position[3], position[axis]);
    }
    position[2] = style.bias.fma(position[3], position[2]);
    let position = remap(outputs, position, viewport).into_iter().zip(CLIPPED_AWAY);
    vertex[0].1 = position.map(|(value, away)| is_shown.select(value, away)).collect();
    finish(
        outputs,
        vertex,
        [(Varying::Sprite, &sprite), (Varying::Stipple, &[distance]), (Varying::Frame, &frame)],
    )
}

/// Fills in the varyings that only an expanded primitive has, and drops the outputs that were used up.
fn finish<'b>(outputs: &Outputs, mut vertex: Vertex<'b>, made: [(Varying, &[Node<'b>]); 3]) -> Vertex<'b> {
    vertex.retain(|(which, _)| !matches!(which, Output::PointSize | Output::Edges));
    for (which, components) in &mut vertex {
        let Output::Varying(location) = *which else { continue };
        if let Some((_, values)) =
            made.iter().find(|(varying, _)| *varying == outputs.varyings[usize::from(location)])
        {
            components[..values.len()].copy_from_slice(values);
        }
    }
    vertex
}
