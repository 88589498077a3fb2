//! Built-in and interpolated inputs.

use puck_features::Feature;
use rspirv::dr::Operand;
use rspirv::spirv::{self, BuiltIn, Capability, Decoration, StorageClass, Word};

use super::types::Shape;
use super::{Global, Result, Writer};
use crate::Cause;
use crate::ir::{Input, Interpolation, Op, Position, Type, Weights};

/// What a shader does that the host's own interpolation cannot.
const OWN_INTERPOLATION: &str = "interpolation at a place of the shader's choosing";

impl Writer<'_> {
    /// The variable of a built-in.
    pub(super) fn built_in(&mut self, which: BuiltIn, class: StorageClass, contents: Word) -> Word {
        self.global(Global::BuiltIn(which, class), |this| {
            let variable = this.variable(class, contents);
            this.builder.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(which)]);
            match (which, class) {
                (BuiltIn::SampleId | BuiltIn::Layer, StorageClass::Input) => {
                    this.decorate(variable, Decoration::Flat, None)
                }
                // Passes that draw the same geometry must agree on its depth.
                (BuiltIn::Position, _) => this.decorate(variable, Decoration::Invariant, None),
                _ => {}
            }
            variable
        })
    }

    pub(super) fn input(&mut self, input: Input, kind: Type) -> Result<Word> {
        let (which, whole, part) = match input {
            Input::Varying { parameter, channel, interpolation } => {
                return self.varying(parameter, channel, interpolation);
            }
            Input::VertexSlot(_) | Input::PrimitiveId => {
                return Err(Cause::Unsupported("the primitive id in a vertex shader"));
            }
            Input::VertexIndex => (BuiltIn::VertexIndex, kind, None),
            Input::InstanceIndex => (BuiltIn::InstanceIndex, kind, None),
            Input::GroupId(axis) => (BuiltIn::WorkgroupId, Type::Words(3), Some(axis)),
            Input::GroupCount(axis) => (BuiltIn::NumWorkgroups, Type::Words(3), Some(axis)),
            Input::LocalId(axis) => (BuiltIn::LocalInvocationId, Type::Words(3), Some(axis)),
            Input::LocalIndex => (BuiltIn::LocalInvocationIndex, kind, None),
            Input::SubgroupId => (BuiltIn::SubgroupId, kind, None),
            Input::SubgroupLane => (BuiltIn::SubgroupLocalInvocationId, kind, None),
            Input::FragCoord(axis) => (BuiltIn::FragCoord, Type::Floats(4), Some(axis)),
            Input::FrontFacing => (BuiltIn::FrontFacing, kind, None),
            Input::Helper => (BuiltIn::HelperInvocation, kind, None),
            Input::SampleId => (BuiltIn::SampleId, kind, None),
            Input::SampleMask => (BuiltIn::SampleMask, kind, Some(0)),
            Input::Layer => (BuiltIn::Layer, kind, None),
            Input::PointCoord(axis) => (BuiltIn::PointCoord, Type::Floats(2), Some(axis)),
            Input::Barycentric(Weights { perspective, position: Position::Center }, axis) => (
                if perspective { BuiltIn::BaryCoordKHR } else { BuiltIn::BaryCoordNoPerspKHR },
                Type::Floats(3),
                Some(axis + 1),
            ),
            Input::Barycentric(..) => {
                return Err(Cause::Unsupported("arithmetic on a centroid's or a sample's barycentrics"));
            }
        };
        match input {
            Input::SubgroupId | Input::SubgroupLane => self.capability(Capability::GroupNonUniform),
            Input::SampleId => {
                self.require("SampleId input", Feature::SampleRateShading, Capability::SampleRateShading)?
            }
            Input::Layer => self.require("Layer input", Feature::GeometryShader, Capability::Geometry)?,
            Input::Barycentric(..) => self.require_barycentrics()?,
            _ => {}
        }
        let mut contents = self.type_of(whole);
        if input == Input::SampleMask {
            contents = self.shape(Shape::Array(contents, 1));
        }
        let variable = self.built_in(which, StorageClass::Input, contents);
        let loaded = self.emit(spirv::Op::Load, contents, vec![Operand::IdRef(variable)]);
        Ok(part.map_or(loaded, |part| self.extract(kind, loaded, part.into())))
    }

    fn require_barycentrics(&mut self) -> Result<()> {
        self.require(
            OWN_INTERPOLATION,
            Feature::FragmentShaderBarycentric,
            Capability::FragmentBarycentricKHR,
        )
    }

    /// Each way that a parameter is interpolated has a location of its own.
    fn varying(&mut self, parameter: u8, channel: u8, mut interpolation: Interpolation) -> Result<Word> {
        let mut indices = vec![self.word(channel.into())];
        if let Interpolation::Vertex(vertex) = interpolation {
            let later_vertex = |op| {
                matches!(op, Op::Input(Input::Varying { interpolation: Interpolation::Vertex(1..), .. }))
            };
            if self.order.iter().any(|&value| later_vertex(self.function[value].op)) {
                self.require_barycentrics()?;
                indices.insert(0, self.word(vertex.into()));
                interpolation = Interpolation::Vertex(0);
            } else {
                interpolation = Interpolation::Flat;
            }
        }
        if matches!(interpolation, Interpolation::Weighted(Weights { position: Position::Sample, .. })) {
            self.require(
                "interpolation at each sample",
                Feature::SampleRateShading,
                Capability::SampleRateShading,
            )?;
        }
        let varyings = &mut self.module.varyings;
        let location =
            varyings.iter().position(|&other| other == (parameter, interpolation)).unwrap_or(varyings.len());
        varyings.extend((location == varyings.len()).then_some((parameter, interpolation)));
        Cause::limit(
            "interpolated inputs",
            location + 1,
            self.target.enabled.limits.max_fragment_input_components / 4,
        )?;
        let variable =
            self.global(Global::Varying(location), |this| this.declare_varying(location, interpolation));
        let float = self.type_of(Type::F32);
        let pointer = self.chain(StorageClass::Input, float, variable, &indices);
        Ok(self.compute(spirv::Op::Load, Type::F32, &[pointer]))
    }

    fn declare_varying(&mut self, location: usize, interpolation: Interpolation) -> Word {
        let mut contents = self.type_of(Type::Floats(4));
        let decorations = match interpolation {
            Interpolation::Flat => [Some(Decoration::Flat), None],
            Interpolation::Vertex(_) => {
                contents = self.shape(Shape::Array(contents, 3));
                [Some(Decoration::PerVertexKHR), None]
            }
            Interpolation::Weighted(Weights { perspective, position }) => {
                let place = match position {
                    Position::Center => None,
                    Position::Centroid => Some(Decoration::Centroid),
                    Position::Sample => Some(Decoration::Sample),
                };
                [place, (!perspective).then_some(Decoration::NoPerspective)]
            }
        };
        let variable = self.variable(StorageClass::Input, contents);
        self.decorate(variable, Decoration::Location, Some(location as u32));
        decorations.into_iter().flatten().for_each(|decoration| self.decorate(variable, decoration, None));
        variable
    }
}
