//! The exports of a primitive or vertex shader as those of a host mesh shader.

use puck_features::mesh;

use super::raster::vertex_outputs;
use crate::Cause;
use crate::ir::{MeshOutput, Node, Op, Type};
use crate::lift::{Lifter, Result};
use crate::state::Geometry;

impl<'b> Lifter<'b, '_> {
    /// Each thread gives the vertex and the primitive of its own number.
    pub(super) fn give_mesh(&self, geometry: &Geometry) -> Result<()> {
        let (b, thread) = (self.b, self.thread_index());
        let [has_vertex, has_primitive] = geometry.exports.map(|most| thread.less(most));
        let give = |which, lanes: Node<'b>, data: Node<'b>| {
            b.add(Op::Mesh(which), Type::Void, &[lanes.value, thread.value, data.value]);
        };
        let export = |target, channel| self.exported_or_default(target, channel, has_vertex);
        let vertex = vertex_outputs(b, &geometry.outputs, export);
        let [vertices, primitives] =
            geometry.exports.map(|most| most.next_multiple_of(mesh::GRANULARITY) as usize);
        Cause::limit("components of a mesh vertex", 4 * vertex.len(), mesh::OUTPUT_COMPONENTS)?;
        Cause::limit(
            "bytes of mesh outputs",
            16 * (vertices * vertex.len() + 2 * primitives),
            mesh::OUTPUT_BYTES,
        )?;
        for (which, components) in vertex {
            give(MeshOutput::Vertex(which), has_vertex, b.vector(&components));
        }
        let (present, corners) = self.exported_primitive(geometry);
        let corners: Vec<_> = corners.into_iter().map(|corner| present.select(corner, 0)).collect();
        give(MeshOutput::Corners, has_primitive, b.vector(&corners));
        // Lavapipe 26 cannot compile the store of a computed flag.
        give(MeshOutput::Culled, has_primitive & present, b.truth(false));
        give(MeshOutput::Culled, has_primitive & !present, b.truth(true));
        Ok(())
    }
}
