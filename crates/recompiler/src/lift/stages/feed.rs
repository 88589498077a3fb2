//! The work that the front end gives each lane of a geometry stage.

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
    /// That of workgroup `index`, where each takes up to `most`.
    pub fn new(index: Node<'b>, most: u32) -> Self {
        let b = index.builder;
        let (width, total) = (b.supplied(Supplied::InstanceGroups), b.supplied(Supplied::PrimitiveCount));
        let row = index / width;
        let first = (index - row * width) * most;
        Self {
            first,
            count: (total - first).min(most),
            instance: b.supplied(Supplied::FirstInstance) + row,
            earlier: row * total + first,
        }
    }
}

/// The workgroup's place in its dispatch.
pub(super) fn group_index(b: &Builder) -> Node<'_> {
    b.input(Input::GroupId(0), Type::U32)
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
        let (b, thread, zero) = (self.b, self.thread_index(), self.b.word(0));
        let (each, invocations) = (group.input.vertices(), group.invocations.unwrap_or(1));
        let (own, index) = (thread / invocations, group_index(b) / group.parts);
        let part = if group.parts == 1 { zero } else { group_index(b) - index * group.parts };
        // Each primitive has vertices of its own.
        let apart = |count: Node<'b>, earlier| Feed {
            counts: [count * each, count * invocations],
            corners: [0, 1, 2, 3, 4, 5].map(|at| if at < each { (own * each + at) & 0xff } else { zero }),
            primitive: zero,
            edges: b.word(7),
            invocation: thread - own * invocations + part,
            vertex: [zero; 4],
            offchip: zero,
            earlier,
        };
        if matches!(group.source, Source::Listed | Source::Launched) {
            let Share { first, count, instance, earlier } = Share::new(index, group.primitives);
            let place = if group.source == Source::Launched { zero } else { thread };
            let vertex =
                [fetch_index(first * each + place), zero, primitive_id(first + place / each), instance];
            return Feed {
                primitive: primitive_id(first + own),
                edges: outer_edges(first + own),
                vertex,
                ..apart(count, earlier)
            };
        }
        let [earlier, count, third, row] = load_record(Supplied::Groups, index, b.truth(true));
        let (feed, first) = (apart(count.min(group.primitives), earlier), index * (group.primitives * each));
        match group.source {
            Source::Shared { vertices } => {
                let counts = [third.min(vertices), feed.counts[1]];
                let packed = load(DWORD, Supplied::Corners, earlier + thread, thread.less(counts[1]));
                let place = earlier - row * b.supplied(Supplied::PrimitiveCount) + thread;
                let corner = |at| packed.field(10 * at, 8).knowing(Known::at_most(vertices - 1));
                let id = load(DWORD, Supplied::Vertices, earlier * each + thread, thread.less(counts[0]));
                Feed {
                    counts,
                    corners: [0, 1, 2, 3, 4, 5].map(|at| if at < each { corner(at) } else { zero }),
                    primitive: primitive_id(place),
                    edges: outer_edges(place),
                    vertex: [id, zero, zero, b.supplied(Supplied::FirstInstance) + row],
                    ..feed
                }
            }
            Source::Tessellated => {
                let point = |at: Node<'b>| domain_point(first + at, at.less(feed.counts[0])).0;
                Feed { primitive: point(own * each)[3], vertex: point(thread), offchip: third, ..feed }
            }
            _ => {
                let id = load(DWORD, Supplied::Vertices, first + thread, thread.less(feed.counts[0]));
                Feed { vertex: [id, zero, zero, zero], ..feed }
            }
        }
    }
}
