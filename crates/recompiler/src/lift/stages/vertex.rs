//! A guest vertex or primitive shader as a host vertex shader.
//!
//! The hardware packs waves as it likes, so each vertex is given one of its own. That is exact for an
//! NGG program too, if it needs no LDS and exports the primitive that it was given.

use puck_hardware::registers::{SpiShaderUserDataAddrHiGs, SpiShaderUserDataAddrLoGs, UserData};
use puck_isa::Operand;

use super::raster::{vertex_outputs, write_outputs};
use super::register;
use crate::ir::{Input, Known, Node, Op, Type};
use crate::lift::export::PRIMITIVE;
use crate::lift::{Lifter, Result};
use crate::state::{Geometry, Ngg};

/// What an NGG wave is told of its work.
pub(super) struct NggInputs<'b> {
    /// The vertices and the primitives of the workgroup.
    pub counts: [Node<'b>; 2],
    /// The vertex threads and the primitive threads of this wave.
    pub wave_counts: [Node<'b>; 2],
    /// Which of the workgroup's vertices this lane's primitive has.
    pub corners: [Node<'b>; 6],
    pub primitive: Node<'b>,
    pub invocation: Node<'b>,
    pub vertex: Node<'b>,
    pub instance: Node<'b>,
}

/// The bit of a primitive export that culls the primitive.
pub(super) const NULL_PRIMITIVE: u32 = 31;

/// Which of its workgroup's vertices an exported primitive has at one corner.
pub(super) fn exported_corner(primitive: Node<'_>, corner: u32) -> Node<'_> {
    primitive.field(10 * corner, 9)
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn vertex_stage(&mut self, geometry: &Geometry) -> Result<()> {
        write_outputs(self.b, geometry.input, |vertex| {
            let fresh = self.variables.mark();
            self.run_vertex(geometry, vertex)?;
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

    fn run_vertex(&mut self, geometry: &Geometry, vertex: Node<'b>) -> Result<()> {
        let b = self.b;
        let (instance, primitive) =
            (b.input(Input::InstanceIndex, Type::U32), b.input(Input::PrimitiveId, Type::U32));
        let Some(ngg) = geometry.ngg else {
            self.start_scalars(0, UserData::Vs, []);
            [(0, vertex), (2, primitive), (3, instance)]
                .into_iter()
                .for_each(|(at, value)| self.start_vector(at, value));
            return self.run(self.started());
        };
        let count = geometry.outputs.primitive.vertices();
        let corners = [0, 1, 2, 3, 4, 5].map(|at| match u32::from(at) < count {
            true => b.input(Input::VertexSlot(at), Type::U32).knowing(Known::at_most(255)),
            false => b.word(0),
        });
        let (one, invocation) = ([b.word(1); 2], b.word(0));
        self.start_ngg(
            ngg,
            NggInputs { counts: one, wave_counts: one, corners, primitive, invocation, vertex, instance },
        );
        self.run(self.started())?;
        if !ngg.passthrough {
            let exported = self.exported(PRIMITIVE, 0, self.started()).map_or(b.word(u32::MAX), Node::bits);
            let same = |all: Node<'b>, at| all & exported_corner(exported, at).equals(corners[at as usize]);
            (0..count).fold(!exported.bit(NULL_PRIMITIVE), same).apply(Op::Require, Type::Void);
        }
        Ok(())
    }

    pub(super) fn start_ngg(&mut self, ngg: Ngg, inputs: NggInputs<'b>) {
        let NggInputs { counts, wave_counts, corners, primitive, invocation, vertex, instance } = inputs;
        let system = [
            register::<SpiShaderUserDataAddrLoGs>(self.b, 0),
            register::<SpiShaderUserDataAddrHiGs>(self.b, 0),
            counts[0] << 12 | counts[1] << 22,
            wave_counts[0] | wave_counts[1] << 8 | self.wave_index() << 24 | self.waves() << 28,
        ];
        (0..).zip(system).for_each(|(register, value)| self.write(Operand::Sgpr(register), value));
        self.start_scalars(8, UserData::Gs, []);
        let two = |at: usize| corners[at] * ngg.vertex_stride | (corners[at + 1] * ngg.vertex_stride) << 16;
        let first = if ngg.passthrough { corners[0] | corners[1] << 10 | corners[2] << 20 } else { two(0) };
        let vectors = [
            (0, first),
            (1, two(2)),
            (2, primitive),
            (3, invocation),
            (4, two(4)),
            (5, vertex),
            (8, instance),
        ];
        vectors.into_iter().for_each(|(register, value)| self.start_vector(register, value));
    }
}
