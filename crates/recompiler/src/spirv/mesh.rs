//! The outputs and the execution modes of a mesh shader.

use puck_features::Feature;
use rspirv::spirv::{
    self, BuiltIn, Capability, Decoration, ExecutionMode, SelectionControl, StorageClass, Word,
};

use super::types::Shape;
use super::{Global, Result, Writer};
use crate::Cause;
use crate::ir::{Inst, MeshOutput, Op, Output};

const OUTPUT: StorageClass = StorageClass::Output;

/// What every workgroup of a mesh shader makes.
#[derive(Clone, Copy)]
pub(crate) struct Mesh {
    pub vertices: u32,
    pub primitives: u32,
    /// The vertices of each primitive.
    pub corners: u32,
}

impl Mesh {
    fn topology(self) -> (ExecutionMode, BuiltIn) {
        match self.corners {
            1 => (ExecutionMode::OutputPoints, BuiltIn::PrimitivePointIndicesEXT),
            2 => (ExecutionMode::OutputLinesEXT, BuiltIn::PrimitiveLineIndicesEXT),
            _ => (ExecutionMode::OutputTrianglesEXT, BuiltIn::PrimitiveTriangleIndicesEXT),
        }
    }
}

impl Writer<'_> {
    /// Comes before all outputs, outside any branch.
    pub(super) fn start_mesh(&mut self) -> Result<()> {
        let Some(mesh) = self.target.mesh else { return Ok(()) };
        self.require("a mesh shader", Feature::MeshShader, Capability::MeshShadingEXT)?;
        self.execution_mode(ExecutionMode::LocalSize, &self.target.local_size);
        self.execution_mode(ExecutionMode::OutputVertices, &[mesh.vertices]);
        self.execution_mode(ExecutionMode::OutputPrimitivesEXT, &[mesh.primitives]);
        self.execution_mode(mesh.topology().0, &[]);
        let counts = [mesh.vertices, mesh.primitives].map(|count| self.word(count));
        self.instruct(spirv::Op::SetMeshOutputsEXT, &counts, &[]);
        Ok(())
    }

    pub(super) fn mesh_output(&mut self, which: MeshOutput, inst: &Inst) -> Result<()> {
        let [wanted, index, data, _] = inst.args;
        let Some(mesh) = self.target.mesh.filter(|_| self.function.constant(wanted) != Some(0)) else {
            return Ok(());
        };
        let contents = self.type_of(self.function[data].kind);
        let (variable, element) = self.mesh_variable(mesh, which, contents)?;
        let indices: Vec<_> =
            [self.id(index)].into_iter().chain(element.map(|at| self.word(at.into()))).collect();
        let [inside, after] = [(); 2].map(|()| self.new_id());
        self.instruct(spirv::Op::SelectionMerge, &[after, SelectionControl::NONE.bits()], &[]);
        self.instruct(spirv::Op::BranchConditional, &[self.id(wanted), inside, after], &[]);
        self.begin_block(inside);
        let pointer = self.chain(OUTPUT, contents, variable, &indices);
        self.instruct(spirv::Op::Store, &[pointer, self.id(data)], &[]);
        self.jump(after, after);
        Ok(())
    }

    /// The array over vertices or primitives, and where in an entry the output is if that is an array too.
    fn mesh_variable(&mut self, mesh: Mesh, which: MeshOutput, contents: Word) -> Result<(Word, Option<u8>)> {
        let MeshOutput::Vertex(output) = which else {
            let array = self.shape(Shape::Array(contents, mesh.primitives));
            if which == MeshOutput::Corners {
                return Ok((self.built_in(mesh.topology().1, OUTPUT, array), None));
            }
            let is_new = !self.globals.contains_key(&Global::BuiltIn(BuiltIn::CullPrimitiveEXT, OUTPUT));
            let variable = self.built_in(BuiltIn::CullPrimitiveEXT, OUTPUT, array);
            if is_new {
                self.decorate(variable, Decoration::PerPrimitiveEXT, None);
            }
            return Ok((variable, None));
        };
        self.check_output(output)?;
        let (built_in, element) = match output {
            Output::Position => (BuiltIn::Position, None),
            Output::PointSize => (BuiltIn::PointSize, None),
            Output::ClipDistance(at) => (BuiltIn::ClipDistance, Some(at)),
            Output::CullDistance(at) => (BuiltIn::CullDistance, Some(at)),
            Output::Varying(location) => {
                let array = self.shape(Shape::Array(contents, mesh.vertices));
                let key = Global::Varying(location.into());
                return Ok((self.global(key, |this| this.located(array, location)), None));
            }
            _ => return Err(Cause::Unsupported("a layer or a viewport for each vertex of a mesh shader")),
        };
        let entry = if element.is_some() {
            self.shape(Shape::Array(contents, self.distances(output)))
        } else {
            contents
        };
        let array = self.shape(Shape::Array(entry, mesh.vertices));
        Ok((self.built_in(built_in, OUTPUT, array), element))
    }

    /// How many distances of the same kind as `like` a vertex has.
    fn distances(&self, like: Output) -> u32 {
        let place = |op| match (op, like) {
            (Op::Mesh(MeshOutput::Vertex(Output::ClipDistance(at))), Output::ClipDistance(_))
            | (Op::Mesh(MeshOutput::Vertex(Output::CullDistance(at))), Output::CullDistance(_)) => {
                u32::from(at)
            }
            _ => 0,
        };
        1 + self.order.iter().map(|&value| place(self.function[value].op)).max().unwrap_or(0)
    }
}
