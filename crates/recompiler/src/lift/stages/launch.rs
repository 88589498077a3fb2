//! The registers that the waves of a geometry stage start with.

use puck_hardware::registers::*;
use puck_isa::Operand;

use super::feed::{Feed, load_record};
use super::register;
use crate::Supplied;
use crate::ir::Node;
use crate::lift::Lifter;
use crate::lift::memory::Streamed;
use crate::state::{Geometry, Group, Legacy, Source};

impl<'b> Lifter<'b, '_> {
    /// The address of a merged stage's user data, and that of its second half.
    fn merged_addresses(&self, bank: UserData) -> [Node<'b>; 4] {
        let [data_low, data_high, code_low, code_high] = match bank {
            UserData::Hs => [
                register::<SpiShaderUserDataAddrLoHs>,
                register::<SpiShaderUserDataAddrHiHs>,
                register::<SpiShaderPgmLoHs>,
                register::<SpiShaderPgmHiHs>,
            ],
            _ => [
                register::<SpiShaderUserDataAddrLoGs>,
                register::<SpiShaderUserDataAddrHiGs>,
                register::<SpiShaderPgmLoGs>,
                register::<SpiShaderPgmHiGs>,
            ],
        }
        .map(|read| read(self.b, 0));
        [data_low, data_high, code_low << 8, code_low.funnel(code_high & 0xff, 24)]
    }

    /// Starts either merged stage. `counts` are the workgroup's threads for the first and the second shader
    /// in it.
    pub(super) fn start_merged(&mut self, bank: UserData, counts: [Node<'b>; 2], [s2, s4]: [Node<'b>; 2]) {
        let wave_size = self.program.state.wave_size();
        let [first, second] = counts.map(|count| {
            (count - count.min(self.wave_index() * wave_size)).min(wave_size.min(count.known().max()))
        });
        let wave = first | second << 8 | self.wave_index() << 24 | self.waves() << 28;
        let [s0, s1, s6, s7] = self.merged_addresses(bank);
        for (register, value) in (0..).zip([s0, s1, s2, wave, s4, self.b.word(0), s6, s7]) {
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
        let edges = if group.edge_flags { feed.edges } else { self.b.word(0) };
        let first = if passthrough { pack_corners(corners) | pack_edges(edges) } else { two(0) };
        let mut vertex = feed.vertex;
        if group.source != Source::Tessellated {
            vertex[2] = self.b.word(0);
        }
        let vectors =
            [first, two(2), feed.primitive, feed.invocation | edges << 8, two(4)].into_iter().chain(vertex);
        (0..).zip(vectors).for_each(|(register, value)| self.start_vector(register, value));
    }

    /// With a geometry shader, the workgroup is told how many vertices and primitives it may export.
    pub(super) fn start_ngg(&mut self, geometry: &Geometry, feed: Feed<'b>, passthrough: bool) {
        let group = geometry.group;
        let [vertices, primitives] = match group.invocations {
            Some(invocations) => {
                geometry.exports.map(|most| feed.counts[1] * (most / (group.primitives * invocations)))
            }
            None => feed.counts,
        };
        self.start_geometry(group, feed, vertices << 12 | primitives << 22, passthrough);
    }

    /// Starts the legacy vertex stage. It streams out the vertices of as many primitives as there is room
    /// for. A wave that has only one vertex has the `place` of that in its instance.
    pub(super) fn start_legacy(
        &mut self,
        group: Group,
        legacy: Legacy,
        feed: Feed<'b>,
        place: Option<Node<'b>>,
    ) {
        let (b, each) = (self.b, group.input.vertices());
        let record = |at| load_record(Supplied::Streamout, b.word(at), b.truth(true));
        let [offsets, [room, stream, primitives, instances]] =
            if legacy.streams { [0, 1].map(record) } else { [[b.word(0); 4]; 2] };
        let (written, first) = match place.filter(|_| legacy.streams) {
            Some(place) => {
                let (instance, earlier) = (feed.vertex[3], feed.vertex[3] * primitives);
                let fits = !instances.less(instance) & (place / each).less(room - earlier);
                (fits.as_bit(), earlier * each + place)
            }
            None => ((room - room.min(feed.earlier)).min(feed.counts[1]) * each, feed.earlier * each),
        };
        // A full stream goes no further. This also keeps the sum whole for `streamed_reach` to find.
        let first = if legacy.streams { first.min(room * each) } else { first };
        self.streamed = legacy.streams.then_some(Streamed { first, count: written, offsets });
        let config = if legacy.streams { written << 16 | (stream & 3) << 24 } else { b.word(0) };
        let inputs = SpiShaderPgmRsrc2Vs(legacy.inputs);
        let system = [
            (inputs.so_en() || inputs.oc_lds_en(), config),
            (inputs.so_en(), first),
            (inputs.so_base0_en(), offsets[0]),
            (inputs.so_base1_en(), offsets[1]),
            (inputs.so_base2_en(), offsets[2]),
            (inputs.so_base3_en(), offsets[3]),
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

/// The bits of a primitive export that say which of its three edges are outlined.
pub(super) fn pack_edges(edges: Node<'_>) -> Node<'_> {
    (edges & 1) << 9 | (edges & 2) << 18 | (edges & 4) << 27
}
