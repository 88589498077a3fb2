//! From position and parameter exports to what the host's rasteriser takes.

use puck_hardware::registers::*;

use super::expand::expanded_vertex;
use super::{of_viewport, output, register, register_field};
use crate::ir::{Access, Alu, Builder, Input, Node, Op, Output, Space, Type};
use crate::lift::export::{PARAMETER, POSITION};
use crate::lift::pick;
use crate::state::Outputs;
use crate::{Primitive, Supplied, Varying};

/// A dword of device memory.
pub(super) const DWORD: Access = Access { space: Space::Device, bytes: 4, alignment: 4, coherent: false };

/// One vertex's outputs, each with its components.
pub(super) type Vertex<'b> = Vec<(Output, Vec<Node<'b>>)>;

/// A position that no part of a primitive is drawn from.
pub(super) const CLIPPED_AWAY: [f64; 4] = [0.0, 0.0, 0.0, -1.0];

/// The first component of an output, if the vertex has it.
pub(super) fn find<'b>(vertex: &Vertex<'b>, which: Output) -> Option<Node<'b>> {
    vertex.iter().find(|(other, _)| *other == which).map(|(_, components)| components[0])
}

/// The export targets of the miscellaneous vector and of the two vectors of distances. Those that
/// are enabled follow the position without gaps.
fn position_targets(outputs: &Outputs) -> [Option<u8>; 3] {
    let control = PaClVsOutCntl(outputs.control);
    let mut next = POSITION + 1..;
    [control.vs_out_misc_vec_ena(), control.vs_out_ccdist0_vec_ena(), control.vs_out_ccdist1_vec_ena()]
        .map(|enabled| enabled.then(|| next.next()).flatten())
}

fn parameter_target(varying: Varying) -> Option<u8> {
    varying.parameter().map(|parameter| PARAMETER + parameter % 32)
}

/// The exports that [`vertex_outputs`] reads.
pub(super) fn record_targets(outputs: &Outputs) -> Vec<u8> {
    let parameters = outputs.varyings.iter().filter_map(|&varying| parameter_target(varying));
    let mut targets: Vec<u8> =
        position_targets(outputs).into_iter().flatten().chain([POSITION]).chain(parameters).collect();
    targets.sort_unstable();
    targets.dedup();
    targets
}

pub(super) fn vertex_outputs<'b>(
    b: &'b Builder,
    outputs: &Outputs,
    export: impl Fn(u8, usize) -> Node<'b>,
) -> Vertex<'b> {
    let vector = |target| [0, 1, 2, 3].map(|channel| export(target, channel).float());
    let control = PaClVsOutCntl(outputs.control);
    let [misc, near, far] = position_targets(outputs).map(|target| target.map(vector));
    let position = clip_position(PaClVteCntl(outputs.position_format), vector(POSITION));
    let mut vertex = vec![(Output::Position, position.to_vec())];
    if outputs.points {
        vertex.push((Output::PointSize, vec![point_size(b, misc.filter(|_| control.use_vtx_point_size()))]));
    }
    if let Some([_, edge, indices, _]) = misc {
        if outputs.assist.expands && control.use_vtx_edge_flag() {
            vertex.push((Output::Edges, vec![(edge.bits() & 1) * 7]));
        }
        let layer =
            control.use_vtx_render_target_indx().then(|| (Output::Layer, vec![indices.bits().field(0, 13)]));
        let viewport = control
            .use_vtx_viewport_indx()
            .then(|| (Output::ViewportIndex, vec![indices.bits().field(16, 4)]));
        vertex.extend(layer.into_iter().chain(viewport));
    }
    if outputs.clipping {
        distances(outputs, position, [near, far], &mut vertex);
    }
    if !outputs.assist.expands {
        vertex[0].1 = remap(outputs, position, find(&vertex, Output::ViewportIndex)).to_vec();
    }
    let varyings = (0..).zip(&outputs.varyings);
    vertex.extend(varyings.map(|(location, &varying)| {
        (Output::Varying(location), parameter_target(varying).map_or([b.float(0.0); 4], vector).to_vec())
    }));
    vertex
}

/// Undoes the divisions by w that the guest says it has done already.
fn clip_position(format: PaClVteCntl, [x, y, z, w]: [Node<'_>; 4]) -> [Node<'_>; 4] {
    let w = if format.vtx_w0_fmt() { w } else { w.like(1.0) / w };
    let [x, y] = [x, y].map(|value| if format.vtx_xy_fmt() { value * w } else { value });
    [x, y, if format.vtx_z_fmt() { z * w } else { z }, w]
}

pub(super) fn remap<'b>(
    outputs: &Outputs,
    mut position: [Node<'b>; 4],
    viewport: Option<Node<'b>>,
) -> [Node<'b>; 4] {
    let (b, w) = (position[3].builder, position[3]);
    for (axis, value) in (0..3).zip(&mut position).filter(|_| outputs.assist.remaps_position) {
        let [scale, offset] = [Supplied::PositionScale, Supplied::PositionOffset]
            .map(|which| of_viewport(viewport, |at| b.supplied(which(at as u8, axis))).float());
        *value = value.fma(scale, offset * w);
    }
    position
}

/// The registers of points and lines hold half their size, with four bits of fraction.
pub(super) fn diameter(radius: Node<'_>) -> Node<'_> {
    radius.convert(Alu::FromUnsigned, Type::F32) * 0.125
}

fn point_size<'b>(b: &'b Builder, misc: Option<[Node<'b>; 4]>) -> Node<'b> {
    let Some([size, ..]) = misc else {
        return diameter(register_field(b, PaSuPointSize(0).with_height(u32::MAX)));
    };
    let [least, most] =
        [PaSuPointMinmax(0).with_min_size(u32::MAX), PaSuPointMinmax(0).with_max_size(u32::MAX)];
    size.max(diameter(register_field(b, least))).min(diameter(register_field(b, most)))
}

fn distances<'b>(
    outputs: &Outputs,
    position: [Node<'b>; 4],
    exported: [Option<[Node<'b>; 4]>; 2],
    vertex: &mut Vertex<'b>,
) {
    let b = position[0].builder;
    let first_cull = PaClVsOutCntl(0).with_cull_dist_ena_0(true).0;
    let (mut clips, mut culls) = (0.., 0..);
    for plane in 0..8 {
        let (clipped, culled) =
            (outputs.control >> plane & 1 != 0, outputs.control & first_cull << plane != 0);
        let (distance, clips_too) = match exported[plane / 4] {
            Some(vector) if clipped || culled => (vector[plane % 4], clipped),
            _ if plane < 6 && outputs.clip_control >> plane & 1 != 0 => {
                let factors =
                    [register::<PaClUcpX>, register::<PaClUcpY>, register::<PaClUcpZ>, register::<PaClUcpW>];
                let terms = position.into_iter().zip(factors);
                (
                    terms.fold(b.float(0.0), |sum, (value, factor)| value.fma(factor(b, plane).float(), sum)),
                    true,
                )
            }
            _ => continue,
        };
        // Clipping removes all that culling would.
        let which = if clips_too && !PaClClipCntl(outputs.clip_control).ucp_cull_only_ena() {
            clips.next().map(Output::ClipDistance)
        } else {
            culls.next().map(Output::CullDistance)
        };
        vertex.extend(which.map(|which| (which, vec![distance])));
    }
    let [_, _, z, w] = position;
    let near = if PaClClipCntl(outputs.clip_control).dx_clip_space_def() { z } else { z + w };
    let planes = [near, w - z].into_iter().zip(outputs.assist.clips_depth).filter(|&(_, clips)| clips);
    vertex.extend(planes.zip(clips).map(|((distance, _), at)| (Output::ClipDistance(at), vec![distance])));
}

/// Entry `place` of a list of indices, with the index offset added.
pub(super) fn fetch_index(place: Node<'_>) -> Node<'_> {
    let b = place.builder;
    let size = b.supplied(Supplied::IndexBytes);
    let address = b.supplied(Supplied::Indices) + place.pair(0) * size.pair(0);
    let present = size.is_nonzero() & place.less(b.supplied(Supplied::IndexLimit));
    let dword = present.select(b.word(4), 0).apply_with(
        Op::Load(DWORD),
        Type::U32,
        address & b.constant(Type::U64, !3),
    );
    let index = dword >> ((address.low() & 3) << 3) & b.word(u32::MAX) >> (b.word(32) - (size << 3));
    size.is_nonzero().select(index, place) + b.supplied(Supplied::IndexOffset)
}

/// Writes the outputs of a host vertex shader, given how to find those of a guest vertex from its index and its
/// place in the draw. The draw's list starts at `first_index`.
pub(super) fn write_outputs<'b, E>(
    b: &'b Builder,
    outputs: &Outputs,
    first_index: Node<'b>,
    mut guest_vertex: impl FnMut(Node<'b>, Node<'b>) -> Result<Vertex<'b>, E>,
) -> Result<(), E> {
    let index = b.input(Input::VertexIndex, Type::U32);
    let (count, is_rectangle) = (outputs.primitive.vertices(), outputs.primitive == Primitive::Rectangle);
    let host_count = outputs.host_vertices();
    let primitive = index / host_count;
    let place = index - primitive * host_count;
    let mut listed = |place: Node<'b>| guest_vertex(fetch_index(first_index + place), place);
    let vertex = if host_count != count
        || outputs.varyings.iter().any(|varying| matches!(varying, Varying::Corner(..)))
    {
        let corners = (0..count).map(|at| listed(primitive * count + at));
        let corners = corners.collect::<Result<Vec<_>, E>>()?;
        // Points and lines repeat their first vertex, so that nothing varies towards the missing ones.
        let three = [0, 1, 2].map(|at| corners.get(at).unwrap_or(&corners[0]));
        let placed = [0, 1, 2].map(|at| in_primitive(three[at].clone(), outputs, b.word(at as u32), three));
        if is_rectangle {
            rectangle_vertex(placed, place)
        } else if outputs.assist.expands {
            expanded_vertex(outputs, placed, index)
        } else {
            combine(&placed, |values| pick(place, &values))
        }
    } else if outputs.needs_primitives() {
        let own = listed(index)?;
        in_primitive(own.clone(), outputs, place, [&own; 3])
    } else {
        guest_vertex(index, index)?
    };
    vertex.into_iter().for_each(|(which, components)| output(which, b.vector(&components)));
    Ok(())
}

/// Fills in the varyings that depend on the primitive, for the vertex at `place` among `corners`.
fn in_primitive<'b>(
    mut vertex: Vertex<'b>,
    outputs: &Outputs,
    place: Node<'b>,
    corners: [&Vertex<'b>; 3],
) -> Vertex<'b> {
    let weight = |corner: u32| place.equals(corner).select(place.builder.float(1.0), 0.0);
    for (at, (which, components)) in vertex.iter_mut().enumerate() {
        let Output::Varying(location) = *which else { continue };
        match outputs.varyings[usize::from(location)] {
            Varying::Corner(_, corner) => components.clone_from(&corners[usize::from(corner) % 3][at].1),
            Varying::Weights => components[..2].copy_from_slice(&[1, 2].map(weight)),
            _ => {}
        }
    }
    vertex
}

/// Makes one vertex of three, component by component.
pub(super) fn combine<'b>(
    corners: &[Vertex<'b>; 3],
    component: impl Fn([Node<'b>; 3]) -> Node<'b>,
) -> Vertex<'b> {
    let mix = |(at, (which, parts)): (usize, &(Output, Vec<Node<'b>>))| {
        let values = |part: usize| corners.each_ref().map(|corner| corner[at].1[part]);
        (*which, (0..parts.len()).map(values).map(&component).collect())
    };
    corners[0].iter().enumerate().map(mix).collect()
}

/// Vertex `place` of the two triangles of a rectangle. The first is the guest's three corners; the
/// second has the same winding, with the corner at the right angle mirrored.
fn rectangle_vertex<'b>(corners: [Vertex<'b>; 3], place: Node<'b>) -> Vertex<'b> {
    let b = place.builder;
    let screen = |corner: usize, axis: usize| corners[corner][0].1[axis] / corners[corner][0].1[3];
    let in_line = |corner, other, axis| screen(corner, axis).equals(screen(other % 3, axis));
    let is_square = |at| {
        in_line(at, at + 1, 0) & in_line(at, at + 2, 1) | in_line(at, at + 1, 1) & in_line(at, at + 2, 0)
    };
    let square =
        is_square(0).select(b.word(0), is_square(1).select(b.word(1), is_square(2).select(b.word(2), 0)));
    let [next, last] = [[1, 2, 0], [2, 0, 1]].map(|order| pick(square, &order.map(|at| b.word(at))));
    let chosen = pick(place, &[b.word(0), b.word(1), b.word(2), last, next, b.word(3)]);
    let component = |values: [Node<'b>; 3]| {
        if values[0].kind() != Type::F32 || values[0] == values[1] && values[1] == values[2] {
            return values[0];
        }
        let [opposite, one, other] = [square, next, last].map(|at| pick(at, &values));
        // Bits that only pass through must not be rounded: they may be no float at all.
        let same = |value: Node<'b>| value.bits().equals(opposite.bits());
        let fourth = same(one).select(other, same(other).select(one, one + (other - opposite)));
        pick(chosen, &[values[0], values[1], values[2], fourth])
    };
    combine(&corners, component)
}
