//! The work that the front end gives each lane of a geometry stage.

use puck_features::mesh;

use super::raster::{DWORD, fetch_index};
use crate::Supplied;
use crate::ir::{Access, Builder, Input, Known, Node, Op, Space, Type};
use crate::lift::Lifter;
use crate::state::{Group, Source};

/// Four dwords of device memory.
pub(super) const RECORD: Access = Access { space: Space::Device, bytes: 16, alignment: 16, coherent: false };

/// The work of one lane, its wave and its workgroup.
#[derive(Clone, Copy)]
pub(super) struct Feed<'b> {
    /// The vertices and the primitive threads of the workgroup.
    pub counts: [Node<'b>; 2],
    /// Which of the workgroup's vertices this lane's primitive has.
    pub corners: [Node<'b>; 6],
    pub primitive: Node<'b>,
    /// A bit for each edge of that primitive that is no inner edge of a polygon.
    pub edges: Node<'b>,
    pub invocation: Node<'b>,
    /// The vertex's four VGPRs: its id, nothing, its primitive's id and its instance, or else u, v, its
    /// patch's place in the hull workgroup and its patch's id.
    pub vertex: [Node<'b>; 4],
    /// Where that hull workgroup's output is in the off-chip ring.
    pub offchip: Node<'b>,
    /// How many primitives of the dispatch come before this workgroup's.
    pub earlier: Node<'b>,
}

/// The part of a list of primitives that one workgroup takes.
pub(super) struct Share<'b> {
    pub first: Node<'b>,
    pub count: Node<'b>,
    pub instance: Node<'b>,
    earlier: Node<'b>,
}

impl<'b> Share<'b> {
    /// That of workgroup `index`, where each takes up to `most`. An instance has `total` primitives, and `width`
    /// workgroups.
    fn of(index: Node<'b>, most: u32, [total, width]: [Node<'b>; 2]) -> Self {
        let row = index / width;
        let first = (index - row * width) * most;
        Self {
            first,
            count: (total - first).min(most),
            instance: index.builder.supplied(Supplied::FirstInstance) + row,
            earlier: row * total + first,
        }
    }

    /// The same where the CPU knows the size of the draw.
    pub fn new(index: Node<'b>, most: u32) -> Self {
        let size = [Supplied::PrimitiveCount, Supplied::InstanceGroups];
        Self::of(index, most, size.map(|which| index.builder.supplied(which)))
    }
}

/// The dwords at [`Supplied::Extent`].
fn extent(b: &Builder) -> [Node<'_>; 4] {
    load_record(Supplied::Extent, b.word(0), b.truth(true))
}

/// Where the draw starts in [`Supplied::Indices`].
pub(super) fn first_index(b: &Builder, group: Group) -> Node<'_> {
    if group.is_late { extent(b)[2] } else { b.word(0) }
}

/// The workgroup's place in its dispatch.
pub(super) fn group_index(b: &Builder) -> Node<'_> {
    b.input(Input::GroupId(0), Type::U32)
}

/// The instance that has the primitive behind `earlier` ones of a list, and its place in that.
fn in_instance(earlier: Node<'_>) -> (Node<'_>, Node<'_>) {
    let each = earlier.builder.supplied(Supplied::PrimitiveCount);
    let instance = earlier / each;
    (instance, earlier - instance * each)
}

/// Which workgroup's room for records is that of the one whose primitives come behind `earlier`.
///
/// Gathered workgroups are numbered in no order. But a run is only cut where a workgroup has at least as many
/// primitives as it could take without sharing, so each start has a place of its own.
pub(super) fn record_group(group: Group, earlier: Node<'_>) -> Node<'_> {
    let b = earlier.builder;
    let Some(most) = group.shared_vertices.filter(|_| group.is_gathered()) else { return group_index(b) };
    let (run, fewest) = (group.primitives, most / group.input.vertices());
    let (instance, first) = in_instance(earlier);
    let [last, own] = [b.supplied(Supplied::PrimitiveCount) - 1, first].map(|place| {
        let runs = place / run;
        runs * run.div_ceil(fewest) + (place - runs * run) / fewest
    });
    b.supplied(Supplied::FirstGroup) + instance * (last + 1) + own
}

/// Element `index` of an array in device memory, or zeroes where it is not `wanted`.
fn load<'b>(access: Access, array: Supplied, index: Node<'b>, wanted: Node<'b>) -> Node<'b> {
    let (b, bytes) = (index.builder, u32::from(access.bytes));
    let kind = if access == RECORD { Type::Words(4) } else { Type::U32 };
    wanted.select(b.word(bytes), 0).apply_with(
        Op::Load(access),
        kind,
        b.supplied(array) + (index * bytes).pair(0),
    )
}

/// Four dwords of an array in device memory.
pub(super) fn load_record<'b>(array: Supplied, index: Node<'b>, wanted: Node<'b>) -> [Node<'b>; 4] {
    let record = load(RECORD, array, index, wanted);
    [0, 1, 2, 3].map(|at| record.component(at))
}

/// The VGPRs of a point that the tessellator made, and the off-chip offset of its hull workgroup.
pub(super) fn domain_point<'b>(index: Node<'b>, wanted: Node<'b>) -> ([Node<'b>; 4], Node<'b>) {
    let [u, v, patch, id] = load_record(Supplied::Vertices, index, wanted);
    ([u, v, patch & 0xff, id], patch & !0xff)
}

/// The entry of [`Supplied::Polygons`] for the primitive at `place` of the dispatch's list, if there is one.
fn polygon(place: Node<'_>) -> (Node<'_>, Node<'_>) {
    let b = place.builder;
    let is_cut =
        b.supplied(Supplied::Polygons).is_nonzero() & place.less(b.supplied(Supplied::PrimitiveCount));
    let spare = b.supplied(Supplied::Indices) & b.constant(Type::U64, !3);
    let address = is_cut.select(b.supplied(Supplied::Polygons) + (place << 2).pair(0), spare);
    (is_cut, is_cut.select(b.word(4).apply_with(Op::Load(DWORD), Type::U32, address), 0))
}

fn primitive_id(place: Node<'_>) -> Node<'_> {
    let (is_cut, entry) = polygon(place);
    is_cut.select(entry >> 3, place.builder.supplied(Supplied::FirstPrimitive) + place)
}

fn outer_edges(place: Node<'_>) -> Node<'_> {
    !polygon(place).1 & 7
}

impl<'b> Lifter<'b, '_> {
    /// Gives this workgroup its primitives.
    pub(super) fn feed(&self, group: Group) -> Feed<'b> {
        let b = self.b;
        let number = match group.is_late {
            true => extent(b)[3] + b.input(Input::GroupId(1), Type::U32) * mesh::ROW_GROUPS + group_index(b),
            false => group_index(b),
        };
        let index = number / group.parts;
        let feed = match (group.source, group.shared_vertices) {
            (_, Some(vertices)) => self.shared_feed(group, index, vertices),
            (Source::Listed | Source::Launched, _) => self.listed_feed(group, index),
            _ => self.made_feed(group, index),
        };
        let part = if group.parts == 1 { b.word(0) } else { number - index * group.parts };
        Feed { invocation: feed.invocation + part, ..feed }
    }

    /// Which of the workgroup's primitives this lane has.
    fn own_primitive(&self, group: Group) -> Node<'b> {
        self.thread_index() / group.invocations.unwrap_or(1)
    }

    /// What follows from `count` primitives that each have vertices of their own.
    fn apart(&self, group: Group, count: Node<'b>, earlier: Node<'b>) -> Feed<'b> {
        let (each, invocations) = (group.input.vertices(), group.invocations.unwrap_or(1));
        let (own, zero) = (self.own_primitive(group), self.b.word(0));
        Feed {
            counts: [count * each, count * invocations],
            corners: [0, 1, 2, 3, 4, 5].map(|at| if at < each { (own * each + at) & 0xff } else { zero }),
            primitive: zero,
            edges: self.b.word(7),
            invocation: self.thread_index() - own * invocations,
            vertex: [zero; 4],
            offchip: zero,
            earlier,
        }
    }

    /// Workgroup `index` of the draw's own list.
    fn listed_feed(&self, group: Group, index: Node<'b>) -> Feed<'b> {
        let (b, each, most) = (self.b, group.input.vertices(), group.primitives);
        let Share { first, count, instance, earlier } = if group.is_late {
            let total = extent(b)[0];
            Share::of(index, most, [total, (total + (most - 1)) / most])
        } else {
            Share::new(index, most)
        };
        let place = if group.source == Source::Launched { b.word(0) } else { self.thread_index() };
        let id = fetch_index(first_index(b, group) + first * each + place);
        let own = first + self.own_primitive(group);
        Feed {
            primitive: primitive_id(own),
            edges: outer_edges(own),
            vertex: [id, b.word(0), primitive_id(first + place / each), instance],
            ..self.apart(group, count, earlier)
        }
    }

    /// Workgroup `index` of those that the tessellator or a legacy geometry shader feeds.
    fn made_feed(&self, group: Group, index: Node<'b>) -> Feed<'b> {
        let (thread, each, zero) = (self.thread_index(), group.input.vertices(), self.b.word(0));
        let [earlier, count, _, offchip] = load_record(Supplied::Groups, index, self.b.truth(true));
        let feed = self.apart(group, count.min(group.primitives), earlier);
        let first = index * (group.primitives * each);
        if group.source == Source::Tessellated {
            return tessellated(feed, first, [thread, self.own_primitive(group) * each], offchip);
        }
        let id = load(DWORD, Supplied::Vertices, first + thread, thread.less(feed.counts[0]));
        Feed { vertex: [id, zero, zero, zero], ..feed }
    }

    /// Workgroup `index` of those whose primitives share at most `most` vertices.
    fn shared_feed(&self, group: Group, index: Node<'b>, most: u32) -> Feed<'b> {
        let (b, thread, each, zero) = (self.b, self.thread_index(), group.input.vertices(), self.b.word(0));
        let [earlier, count, vertices, tag] = load_record(Supplied::Groups, index, b.truth(true));
        let counts = [vertices.min(most), count.min(group.primitives)];
        // The instances of a list have the same corners and vertices.
        let (instance, first) = if group.is_gathered() { in_instance(earlier) } else { (zero, earlier) };
        let packed = load(DWORD, Supplied::Corners, first + thread, thread.less(counts[1]));
        let corner = |at| packed.field(10 * at, 8).knowing(Known::at_most(most - 1));
        let corners = [0, 1, 2, 3, 4, 5].map(|at| if at < each { corner(at) } else { zero });
        let feed = Feed { counts, corners, ..self.apart(group, counts[1], earlier) };
        if group.source == Source::Tessellated {
            return tessellated(feed, index * most, [thread, corners[0]], tag);
        }
        let place = first + thread;
        let id = load(DWORD, Supplied::Vertices, first * each + thread, thread.less(counts[0]));
        Feed {
            primitive: primitive_id(place),
            edges: outer_edges(place),
            vertex: [id, zero, zero, b.supplied(Supplied::FirstInstance) + instance],
            ..feed
        }
    }
}

/// Fills in what the workgroup's points say, which start at `first`. A lane has the vertex `own`, and a primitive
/// with the vertex `corner`.
fn tessellated<'b>(
    feed: Feed<'b>,
    first: Node<'b>,
    [own, corner]: [Node<'b>; 2],
    offchip: Node<'b>,
) -> Feed<'b> {
    let point = |at: Node<'b>| domain_point(first + at, at.less(feed.counts[0])).0;
    Feed { primitive: point(corner)[3], vertex: point(own), offchip: offchip & !0xff, ..feed }
}
