//! What the front end gives the waves of a geometry stage.

use puck_hardware::registers::*;
use puck_isa::Operand;

use super::raster::fetch_index;
use super::register;
use crate::Supplied;
use crate::ir::{Access, Builder, Input, Node, Op, Space, Type};
use crate::lift::Lifter;
use crate::lift::export::EXPORTED_EDGES;
use crate::state::{Geometry, Group, Legacy};

/// Four dwords of device memory.
pub(super) const RECORD: Access = Access { space: Space::Device, bytes: 16, alignment: 16, coherent: false };

/// The bits beside the invocation id that say which edges of a triangle are outlined.
const GIVEN_EDGES: u32 = 0x700;

/// The work of one lane, its wave and its workgroup.
#[derive(Clone, Copy)]
pub(super) struct Feed<'b> {
    /// The vertices and the primitive threads of the workgroup.
    pub counts: [Node<'b>; 2],
    /// Which of the workgroup's vertices this lane's primitive has.
    pub corners: [Node<'b>; 6],
    pub primitive: Node<'b>,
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
}

impl<'b> Share<'b> {
    pub fn new(b: &'b Builder, most: u32) -> Self {
        let [column, row] = [0, 1].map(|axis| b.input(Input::GroupId(axis), Type::U32));
        let (first, total) = (column * most, b.supplied(Supplied::PrimitiveCount));
        Self {
            first,
            count: (total - total.min(first)).min(most),
            instance: b.supplied(Supplied::FirstInstance) + row,
        }
    }
}

/// The workgroup's place in its dispatch, in the order of the primitives.
pub(super) fn group_index(b: &Builder, parts: u32) -> Node<'_> {
    let [column, row, part] = [0, 1, 2].map(|axis| b.input(Input::GroupId(axis), Type::U32));
    let whole = row * b.supplied(Supplied::GroupCount(0)) + column;
    if parts == 1 { whole } else { whole * parts + part }
}

/// Record `index` of an array in device memory, or zeroes where it is not `wanted`.
fn load_record<'b>(array: Supplied, index: Node<'b>, wanted: Node<'b>) -> [Node<'b>; 4] {
    let address = index.builder.supplied(array) + index.pair(0) * 16;
    let record =
        wanted.select(index.builder.word(16), 0).apply_with(Op::Load(RECORD), Type::Words(4), address);
    [0, 1, 2, 3].map(|at| record.component(at))
}

impl<'b> Lifter<'b, '_> {
    /// Gives this workgroup its primitives, each with vertices of its own.
    pub(super) fn feed(&self, group: Group) -> Feed<'b> {
        let (b, thread, zero) = (self.b, self.thread_index(), self.b.word(0));
        let (each, invocations) = (group.input.vertices(), group.invocations.unwrap_or(1));
        let (own, first_primitive) = (thread / invocations, b.supplied(Supplied::FirstPrimitive));
        let (count, vertex, primitive, offchip, earlier) = if group.tessellated {
            let column = b.input(Input::GroupId(0), Type::U32);
            let [first, count, offchip, _] = load_record(Supplied::Groups, column, b.truth(true));
            let point =
                |at: Node<'b>| load_record(Supplied::Indices, first * each + at, at.less(count * each));
            (
                count.min(group.primitives),
                point(thread),
                point(own * each)[3],
                offchip,
                first - first_primitive,
            )
        } else {
            let Share { first, count, instance } = Share::new(b, group.primitives);
            let id = |place| (first_primitive + first + place) >> b.supplied(Supplied::PrimitiveShift);
            let vertex = [fetch_index(first * each + thread), zero, id(thread / each), instance];
            let rows = b.input(Input::GroupId(1), Type::U32) * b.supplied(Supplied::PrimitiveCount);
            (count, vertex, id(own), zero, rows + first)
        };
        let part = if group.parts == 1 { zero } else { b.input(Input::GroupId(2), Type::U32) };
        Feed {
            counts: [count * each, count * invocations],
            corners: [0, 1, 2, 3, 4, 5].map(|at| if at < each { (own * each + at) & 0xff } else { zero }),
            primitive,
            invocation: thread - own * invocations + part,
            vertex,
            offchip,
            earlier,
        }
    }

    /// Starts either merged stage. `counts` are the workgroup's threads for the first and the second shader
    /// in it.
    pub(super) fn start_merged(&mut self, bank: UserData, counts: [Node<'b>; 2], [s2, s4]: [Node<'b>; 2]) {
        let [low, high] = match bank {
            UserData::Hs => [register::<SpiShaderUserDataAddrLoHs>, register::<SpiShaderUserDataAddrHiHs>],
            _ => [register::<SpiShaderUserDataAddrLoGs>, register::<SpiShaderUserDataAddrHiGs>],
        };
        let wave_size = self.program.state.wave_size();
        let [first, second] = counts.map(|count| {
            (count - count.min(self.wave_index() * wave_size)).min(wave_size.min(count.known().max()))
        });
        let wave = first | second << 8 | self.wave_index() << 24 | self.waves() << 28;
        for (register, value) in (0..).zip([low(self.b, 0), high(self.b, 0), s2, wave, s4]) {
            self.write(Operand::Sgpr(register), value);
        }
        self.start_scalars(8, bank, []);
    }

    /// Starts the merged export and geometry stage. A pass-through program gets its primitive ready to
    /// export.
    pub(super) fn start_geometry(&mut self, group: Group, feed: Feed<'b>, s2: Node<'b>, passthrough: bool) {
        let Feed { corners, .. } = feed;
        self.start_merged(UserData::Gs, feed.counts, [s2, feed.offchip]);
        let two =
            |at: usize| (corners[at] * group.vertex_stride) | (corners[at + 1] * group.vertex_stride) << 16;
        let edges = |bits| if group.edge_flags { bits } else { 0 };
        let first = if passthrough { pack_corners(corners) | edges(EXPORTED_EDGES) } else { two(0) };
        let mut vertex = feed.vertex;
        if !group.tessellated {
            vertex[2] = self.b.word(0);
        }
        let vectors = [first, two(2), feed.primitive, feed.invocation | edges(GIVEN_EDGES), two(4)]
            .into_iter()
            .chain(vertex);
        (0..).zip(vectors).for_each(|(register, value)| self.start_vector(register, value));
    }

    /// With a geometry shader, the workgroup is told how many vertices and primitives it may export.
    pub(super) fn start_ngg(&mut self, geometry: &Geometry, feed: Feed<'b>, passthrough: bool) {
        let (group, [most, _]) = (geometry.group, geometry.exports);
        let [vertices, primitives] = match group.invocations {
            Some(invocations) => [feed.counts[1] * (most / (group.primitives * invocations)); 2],
            None => feed.counts,
        };
        self.start_geometry(group, feed, vertices << 12 | primitives << 22, passthrough);
    }

    /// Starts the legacy vertex stage. It streams out the vertices of as many primitives as there is room
    /// for.
    pub(super) fn start_legacy(&mut self, group: Group, legacy: Legacy, feed: Feed<'b>) {
        let (b, each) = (self.b, group.input.vertices());
        let (mut config, mut first_vertex) = (b.word(0), b.word(0));
        if legacy.streams {
            let room = b.supplied(Supplied::StreamRoom);
            let written = (room - room.min(feed.earlier)).min(feed.counts[1]);
            config = (written * each) << 16 | b.supplied(Supplied::Stream) << 24;
            first_vertex = (b.supplied(Supplied::Streamed) + feed.earlier) * each;
        }
        let inputs = SpiShaderPgmRsrc2Vs(legacy.inputs);
        let offset = |buffer| register::<VgtStrmoutBufferOffset>(b, buffer);
        let system = [
            (inputs.so_en() || inputs.oc_lds_en(), config),
            (inputs.so_en(), first_vertex),
            (inputs.so_base0_en(), offset(0)),
            (inputs.so_base1_en(), offset(1)),
            (inputs.so_base2_en(), offset(2)),
            (inputs.so_base3_en(), offset(3)),
            (inputs.oc_lds_en(), feed.offchip),
        ];
        self.start_scalars(
            0,
            UserData::Vs,
            system.into_iter().filter_map(|(given, value)| given.then_some(value)),
        );
        (0..).zip(feed.vertex).for_each(|(register, value)| self.start_vector(register, value));
    }
}

/// A primitive export with these corners.
pub(super) fn pack_corners(corners: [Node<'_>; 6]) -> Node<'_> {
    corners[0] | corners[1] << 10 | corners[2] << 20
}
