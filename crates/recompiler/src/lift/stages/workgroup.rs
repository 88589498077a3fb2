//! A primitive or vertex shader as a compute shader, and the vertex shader that draws what it stored.
//!
//! A record holds four dwords for each export of one thread. Index `n + 1` names record `n`, and index 0 a
//! vertex that is clipped away. Where primitives have attributes, `n` is instead the record of the primitive's
//! thread, with the vertex's thread in a byte below it.

use std::convert::Infallible;

use super::feed::{Feed, RECORD, record_group};
use super::launch::{pack_corners, pack_edges};
use super::raster::{CLIPPED_AWAY, find, record_targets, vertex_outputs, write_outputs};
use super::vertex::{NULL_PRIMITIVE, exported_corner};
use crate::Supplied;
use crate::ir::{Access, Builder, Node, Op, Output, Type};
use crate::lift::export::{PARAMETER, PRIMITIVE};
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result};
use crate::state::{Front, Geometry};

/// The exports that a record holds, in order.
fn stored_targets(geometry: &Geometry) -> Vec<u8> {
    let mut targets = record_targets(&geometry.outputs);
    targets.extend(
        (geometry.per_primitive.has_payload || geometry.per_primitive.has_edges).then_some(PRIMITIVE),
    );
    targets.sort_unstable();
    targets
}

/// The bytes of the records of one workgroup.
pub(crate) fn record_bytes(geometry: &Geometry) -> u32 {
    geometry.records() * 16 * stored_targets(geometry).len() as u32
}

/// The address of export `slot` of a record that has `slots`.
fn record_address(record: Node<'_>, slot: usize, slots: usize) -> Node<'_> {
    record.builder.supplied(Supplied::Records) + (record * (16 * slots as u32)).pair(0) + 16 * slot as u32
}

pub(super) fn store<'b>(access: Access, lanes: Node<'b>, address: Node<'b>, data: Node<'b>) {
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
                self.start_legacy(geometry.group, legacy, feed, None);
                (
                    thread.less(feed.counts[0]),
                    thread
                        .less(feed.counts[1])
                        .select(pack_corners(feed.corners) | pack_edges(feed.edges), null),
                )
            }
        };
        // This stands unless the lane exports a primitive.
        self.variables.set(Variable::export(PRIMITIVE, 0), primitive);
        self.run(lanes)?;
        if geometry.mesh {
            return self.give_mesh(geometry);
        }
        self.store_exports(geometry, feed);
        Ok(())
    }

    /// Whether this lane has exported a primitive that is to be drawn, and the threads of its vertices.
    pub(super) fn exported_primitive(&self, geometry: &Geometry) -> (Node<'b>, Vec<Node<'b>>) {
        let primitive = self.variables.get(Variable::export(PRIMITIVE, 0)).bits();
        let corners = (0..geometry.outputs.primitive.vertices()).map(|at| exported_corner(primitive, at));
        let is_exported = |all, corner: Node<'b>| all & corner.less(geometry.exports[0]);
        (corners.clone().fold(!primitive.bit(NULL_PRIMITIVE), is_exported), corners.collect())
    }

    fn store_exports(&self, geometry: &Geometry, feed: Feed<'b>) {
        let (b, thread, group) = (self.b, self.thread_index(), record_group(geometry.group, feed.earlier));
        let (first, targets) = (group * geometry.records(), stored_targets(geometry));
        let lanes = thread.less(geometry.records());
        for (slot, &target) in targets.iter().enumerate() {
            let mut data =
                [0, 1, 2, 3].map(|channel| self.exported_or_default(target, channel, lanes).bits());
            if target == PRIMITIVE {
                // The legacy stage has its primitive without exporting it.
                data[0] = self.variables.get(Variable::export(PRIMITIVE, 0)).bits();
            }
            store(RECORD, lanes, record_address(first + thread, slot, targets.len()), b.vector(&data));
        }
        let (place, places) = match geometry.group.shared_vertices {
            Some(_) => (feed.earlier, feed.counts[1]),
            None => (group * geometry.exports[1], b.word(geometry.exports[1])),
        };
        let base = if geometry.per_primitive.is_used() { (first + thread) << 8 } else { first };
        let (present, corners) = self.exported_primitive(geometry);
        let corners: Vec<_> =
            corners.into_iter().map(|corner| present.select(base + corner + 1, 0)).collect();
        let access = Access { bytes: 4 * corners.len() as u8, alignment: 4, ..RECORD };
        let address =
            b.supplied(Supplied::OutputIndices) + ((place + thread) * u32::from(access.bytes)).pair(0);
        store(access, thread.less(places), address, b.vector(&corners));
    }
}

/// Builds the vertex shader that reads records.
pub(crate) fn pull_through(b: &Builder, geometry: &Geometry) {
    let (outputs, own, targets) = (&geometry.outputs, geometry.per_primitive, stored_targets(geometry));
    let Ok(()) = write_outputs::<Infallible>(b, outputs, b.word(0), |index, _| {
        let named = index.max(1) - 1;
        let (primitive, records) = (named >> 8, geometry.records());
        let vertex = if own.is_used() { primitive / records * records + (named & 0xff) } else { named };
        let load = |(slot, &target): (usize, &u8)| {
            let is_own = target == PRIMITIVE
                || target
                    .checked_sub(PARAMETER)
                    .is_some_and(|parameter| own.parameters >> parameter & 1 != 0);
            let address = record_address(if is_own { primitive } else { vertex }, slot, targets.len());
            b.word(16).apply_with(Op::Load(RECORD), Type::Words(4), address)
        };
        let record: Vec<_> = targets.iter().enumerate().map(load).collect();
        let export =
            |target, channel| record[targets.partition_point(|&other| other < target)].component(channel);
        let mut vertex = vertex_outputs(b, outputs, export);
        for (_, position) in vertex.iter_mut().filter(|(which, _)| *which == Output::Position) {
            for (component, outside) in position.iter_mut().zip(CLIPPED_AWAY) {
                *component = index.is_nonzero().select(*component, outside);
            }
        }
        if own.has_edges {
            let flags = export(PRIMITIVE, 0);
            let edges = flags.field(9, 1) | flags.field(19, 1) << 1 | flags.field(29, 1) << 2;
            let edges = edges & find(&vertex, Output::Edges).unwrap_or(b.word(7));
            vertex.retain(|(which, _)| *which != Output::Edges);
            vertex.push((Output::Edges, vec![edges]));
        }
        // The payload stands in for what the vertices do not export.
        for (which, first, width) in [(Output::Layer, 17, 3), (Output::ViewportIndex, 20, 4)] {
            if own.has_payload && vertex.iter().all(|(other, _)| *other != which) {
                vertex.push((which, vec![export(PRIMITIVE, 1).field(first, width)]));
            }
        }
        Ok(vertex)
    });
}
