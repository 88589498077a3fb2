//! An NGG program as a compute shader, and the vertex shader that draws what it stored.
//!
//! A record holds four dwords for each export of one vertex. Index `n + 1` names record `n`, and
//! index 0 a vertex that is clipped away.

use std::convert::Infallible;

use super::raster::{fetch_index, record_targets, vertex_outputs, write_outputs};
use super::vertex::{NULL_PRIMITIVE, NggInputs, exported_corner};
use crate::ir::{Access, Builder, Input, Node, Op, Output, Space, Type};
use crate::lift::export::PRIMITIVE;
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result};
use crate::state::{Geometry, Ngg, Outputs};
use crate::{Primitive, Supplied};

const EXPORT: Access = Access { space: Space::Device, bytes: 16, alignment: 16, coherent: false };
const INDEX: Access = Access { space: Space::Device, bytes: 4, alignment: 4, coherent: false };

/// The address of export `slot` of a record that has `slots`.
fn record_address(record: Node<'_>, slot: usize, slots: usize) -> Node<'_> {
    record.builder.supplied(Supplied::Records) + record.pair(0) * (16 * slots as u32) + 16 * slot as u32
}

fn store<'b>(access: Access, lanes: Node<'b>, address: Node<'b>, data: Node<'b>) {
    let valid = lanes.select(data.builder.word(access.bytes.into()), 0);
    data.builder.add(Op::Store(access), Type::Void, &[valid.value, address.value, data.value]);
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn workgroup_stage(&mut self, geometry: &Geometry, ngg: Ngg) -> Result<()> {
        let b = self.b;
        let [column, row] = [0, 1].map(|axis| b.input(Input::GroupId(axis), Type::U32));
        self.start_ngg(ngg, self.assemble(geometry, ngg, column, row));
        // A lane that exports no primitive leaves a null one.
        self.variables.set(Variable::export(PRIMITIVE, 0), b.word(1 << NULL_PRIMITIVE));
        let all = b.truth(true);
        self.run(all)?;

        let (group, thread) = (row * b.input(Input::GroupCount(0), Type::U32) + column, self.thread_index());
        let (first, targets) = (group * ngg.output_vertices, record_targets(&geometry.outputs));
        for (slot, &target) in targets.iter().enumerate() {
            let data = [0, 1, 2, 3].map(|channel| self.exported_or_default(target, channel, all).bits());
            store(
                EXPORT,
                thread.less(ngg.output_vertices),
                record_address(first + thread, slot, targets.len()),
                b.vector(&data),
            );
        }
        let primitive = self.variables.get(Variable::export(PRIMITIVE, 0)).bits();
        let count = geometry.outputs.primitive.vertices();
        let corners = (0..count).map(|at| exported_corner(primitive, at));
        let present = corners
            .clone()
            .fold(!primitive.bit(NULL_PRIMITIVE), |all, corner| all & corner.less(ngg.output_vertices));
        let indices = b.supplied(Supplied::OutputIndices)
            + (group * ngg.output_primitives + thread).pair(0) * (4 * count);
        for (at, corner) in (0..).zip(corners) {
            store(
                INDEX,
                thread.less(ngg.output_primitives),
                indices + 4 * at,
                present.select(first + corner + 1, 0),
            );
        }
        Ok(())
    }

    /// Gives workgroup `column` its primitives, each with vertices of its own.
    fn assemble(&self, geometry: &Geometry, ngg: Ngg, column: Node<'b>, row: Node<'b>) -> NggInputs<'b> {
        let (b, thread, wave_size) = (self.b, self.thread_index(), self.program.state.wave_size());
        let (each, invocations) = (geometry.input.vertices(), ngg.invocations.unwrap_or(1));
        let (first, total) = (column * ngg.primitives, b.supplied(Supplied::PrimitiveCount));
        let primitives = (total - total.min(first)).min(ngg.primitives);
        let counts = [primitives * each, primitives * invocations];
        let own = thread / invocations;
        // Without a geometry shader, the neighbours of a primitive are dropped.
        let order: &[u32] = match (geometry.input, ngg.invocations) {
            (Primitive::LineAdjacency, None) => &[1, 2],
            (Primitive::TriangleAdjacency, None) => &[0, 2, 4],
            _ => &[0, 1, 2, 3, 4, 5][..each as usize],
        };
        NggInputs {
            counts,
            wave_counts: counts
                .map(|count| (count - count.min(self.wave_index() * wave_size)).min(wave_size)),
            corners: std::array::from_fn(|at| {
                order.get(at).map_or(b.word(0), |&corner| (own * each + corner) & 0xff)
            }),
            primitive: b.supplied(Supplied::FirstPrimitive) + first + own,
            invocation: thread - own * invocations,
            vertex: fetch_index(first * each + thread),
            instance: b.supplied(Supplied::FirstInstance) + row,
        }
    }
}

/// Builds the vertex shader that reads records.
pub(crate) fn pull_through(b: &Builder, outputs: &Outputs) {
    let targets = record_targets(outputs);
    let Ok(()) = write_outputs::<Infallible>(b, outputs.primitive, |index| {
        let load = |slot| {
            b.word(16).apply_with(
                Op::Load(EXPORT),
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
