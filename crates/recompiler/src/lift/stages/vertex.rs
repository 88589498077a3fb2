//! A guest vertex or primitive shader as a host vertex shader.
//!
//! The hardware packs waves as it likes, so each vertex is given one of its own. That is exact for an
//! NGG program too, if it needs no LDS and exports the primitive that it was given.

use super::feed::{Feed, domain_point, first_index};
use super::raster::{vertex_outputs, write_outputs};
use crate::ir::{Input, Known, Node, Op, Type};
use crate::lift::export::PRIMITIVE;
use crate::lift::{Lifter, Result};
use crate::state::{Front, Geometry, Source};

/// The bit of a primitive export that culls the primitive.
pub(super) const NULL_PRIMITIVE: u32 = 31;

/// Which of its workgroup's vertices an exported primitive has at one corner.
pub(super) fn exported_corner(primitive: Node<'_>, corner: u32) -> Node<'_> {
    primitive.field(10 * corner, 9)
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn vertex_stage(&mut self, geometry: &Geometry) -> Result<()> {
        if geometry.outputs.assist.expands && self.has_stores() {
            return Err(crate::Cause::Unsupported("a store that each corner of a point would repeat"));
        }
        write_outputs(self.b, &geometry.outputs, first_index(self.b, geometry.group), |vertex, place| {
            let fresh = self.variables.mark();
            self.run_vertex(geometry, vertex, place)?;
            let export = |target, channel| self.exported_or_default(target, channel, self.started());
            let outputs = vertex_outputs(self.b, &geometry.outputs, export);
            self.variables.rewind(fresh);
            Ok(outputs)
        })
    }

    /// A channel that is not exported holds 0, or 1 if it is w.
    pub(super) fn exported_or_default(&self, target: u8, channel: usize, lanes: Node<'b>) -> Node<'b> {
        self.exported(target, channel, lanes).unwrap_or(self.b.float(f32::from(channel == 3)))
    }

    fn run_vertex(&mut self, geometry: &Geometry, vertex: Node<'b>, place: Node<'b>) -> Result<()> {
        let (b, zero) = (self.b, self.b.word(0));
        let (vertex, primitive, offchip) = if geometry.group.source == Source::Tessellated {
            let (vertex, offchip) = domain_point(vertex, b.truth(true));
            (vertex, vertex[3], offchip)
        } else {
            let [instance, id] = [Input::InstanceIndex, Input::PrimitiveId].map(|it| b.input(it, Type::U32));
            ([vertex, zero, id, instance], id, zero)
        };
        let count = geometry.outputs.primitive.vertices();
        let corners = [0, 1, 2, 3, 4, 5].map(|at| match u32::from(at) < count {
            true => b.input(Input::VertexSlot(at), Type::U32).knowing(Known::at_most(255)),
            false => zero,
        });
        let feed = Feed {
            counts: [b.word(1); 2],
            corners,
            primitive,
            edges: b.word(7),
            invocation: zero,
            vertex,
            offchip,
            earlier: zero,
        };
        match geometry.front {
            Front::Ngg { passthrough } => self.start_ngg(geometry, feed, passthrough),
            Front::Legacy(legacy) => self.start_legacy(geometry.group, legacy, feed, Some(place)),
        }
        self.run(self.started())?;
        if geometry.front == (Front::Ngg { passthrough: false }) {
            let exported = self.exported(PRIMITIVE, 0, self.started()).map_or(b.word(u32::MAX), Node::bits);
            let same = |all: Node<'b>, at| all & exported_corner(exported, at).equals(corners[at as usize]);
            (0..count).fold(!exported.bit(NULL_PRIMITIVE), same).apply(Op::Require, Type::Void);
        }
        Ok(())
    }
}
