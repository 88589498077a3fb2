//! A primitive or vertex shader as a compute shader, and the vertex shader that draws what it stored.
//!
//! A record holds four dwords for each export of one vertex. Index `n + 1` names record `n`, and
//! index 0 a vertex that is clipped away.

use std::convert::Infallible;

use super::feed::{RECORD, group_index, pack_corners};
use super::raster::{record_targets, vertex_outputs, write_outputs};
use super::vertex::{NULL_PRIMITIVE, exported_corner};
use crate::Supplied;
use crate::ir::{Access, Builder, Node, Op, Output, Type};
use crate::lift::export::PRIMITIVE;
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result};
use crate::state::{Front, Geometry, Outputs};

/// The address of export `slot` of a record that has `slots`.
fn record_address(record: Node<'_>, slot: usize, slots: usize) -> Node<'_> {
    record.builder.supplied(Supplied::Records) + record.pair(0) * (16 * slots as u32) + 16 * slot as u32
}

fn store<'b>(access: Access, lanes: Node<'b>, address: Node<'b>, data: Node<'b>) {
    let valid = lanes.select(data.builder.word(access.bytes.into()), 0);
    data.builder.add(Op::Store(access), Type::Void, &[valid.value, address.value, data.value]);
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn workgroup_stage(&mut self, geometry: &Geometry) -> Result<()> {
        let (thread, feed, null) =
            (self.thread_index(), self.feed(geometry.group), self.b.word(1 << NULL_PRIMITIVE));
        let (lanes, primitive) = match geometry.front {
            Front::Ngg { passthrough } => {
                self.start_ngg(geometry, feed, passthrough);
                (self.b.truth(true), null)
            }
            Front::Legacy(legacy) => {
                self.start_legacy(geometry.group, legacy, feed);
                (
                    thread.less(feed.counts[0]),
                    thread.less(feed.counts[1]).select(pack_corners(feed.corners), null),
                )
            }
        };
        // This stands unless the lane exports a primitive.
        self.variables.set(Variable::export(PRIMITIVE, 0), primitive);
        self.run(lanes)?;
        self.store_exports(geometry);
        Ok(())
    }

    fn store_exports(&self, geometry: &Geometry) {
        let (b, all, vertices, primitives) =
            (self.b, self.b.truth(true), geometry.threads(), geometry.exports[1]);
        let (group, thread) = (group_index(b, geometry.group.parts), self.thread_index());
        let (first, targets) = (group * vertices, record_targets(&geometry.outputs));
        for (slot, &target) in targets.iter().enumerate() {
            let data = [0, 1, 2, 3].map(|channel| self.exported_or_default(target, channel, all).bits());
            store(RECORD, all, record_address(first + thread, slot, targets.len()), b.vector(&data));
        }
        let primitive = self.variables.get(Variable::export(PRIMITIVE, 0)).bits();
        let count = geometry.outputs.primitive.vertices();
        let corners = (0..count).map(|at| exported_corner(primitive, at));
        let present =
            corners.clone().fold(!primitive.bit(NULL_PRIMITIVE), |all, corner| all & corner.less(vertices));
        let indices =
            b.supplied(Supplied::OutputIndices) + (group * primitives + thread).pair(0) * (4 * count);
        let corners: Vec<_> = corners.map(|corner| present.select(first + corner + 1, 0)).collect();
        let access = Access { bytes: 4 * count as u8, alignment: 4, ..RECORD };
        store(access, thread.less(primitives), indices, b.vector(&corners));
    }
}

/// Builds the vertex shader that reads records.
pub(crate) fn pull_through(b: &Builder, outputs: &Outputs) {
    let targets = record_targets(outputs);
    let Ok(()) = write_outputs::<Infallible>(b, outputs, |index| {
        let load = |slot| {
            b.word(16).apply_with(
                Op::Load(RECORD),
                Type::Words(4),
                record_address(index.max(1) - 1, slot, targets.len()),
            )
        };
        let record: Vec<_> = (0..targets.len()).map(load).collect();
        let export =
            |target, channel| record[targets.partition_point(|&other| other < target)].component(channel);
        let mut vertex = vertex_outputs(b, outputs, export);
        for (_, position) in vertex.iter_mut().filter(|(which, _)| *which == Output::Position) {
            for (component, outside) in position.iter_mut().zip([0.0, 0.0, 0.0, -1.0]) {
                *component = index.is_nonzero().select(*component, outside);
            }
        }
        Ok(vertex)
    });
}
