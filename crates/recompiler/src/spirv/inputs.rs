//! Built-in and interpolated inputs.

use puck_features::Feature;
use rspirv::spirv::{self, BuiltIn, Capability, Decoration, StorageClass, Word};

use super::types::Shape;
use super::{Global, Result, Writer};
use crate::ir::{Input, Interpolation, Op, Position, Type, Weights};
use crate::{Cause, Varying};

const ON_SCREEN: Interpolation =
    Interpolation::Weighted(Weights { perspective: false, position: Position::Center });

impl Writer<'_> {
    /// The variable of a built-in.
    pub(super) fn built_in(&mut self, which: BuiltIn, class: StorageClass, contents: Word) -> Word {
        self.global(Global::BuiltIn(which, class), |this| {
            let variable = this.variable(class, contents);
            this.decorate(variable, Decoration::BuiltIn, Some(which as u32));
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
                return self.attribute(parameter, channel, interpolation);
            }
            Input::VertexSlot(_) | Input::PrimitiveId => {
                return Err(Cause::Unsupported("the primitive id in a vertex shader"));
            }
            Input::Frame(at) => return self.varying(Varying::Frame, Interpolation::Flat, &[at]),
            Input::Stipple => return self.varying(Varying::Stipple, ON_SCREEN, &[0]),
            Input::PointCoord(axis) if self.target.is_expanded => {
                return self.varying(Varying::Sprite, ON_SCREEN, &[axis]);
            }
            Input::VertexIndex => (BuiltIn::VertexIndex, kind, None),
            Input::InstanceIndex => (BuiltIn::InstanceIndex, kind, None),
            Input::GroupId(axis) => (BuiltIn::WorkgroupId, Type::Words(3), Some(axis)),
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
            Input::Barycentric(Weights { perspective, position: Position::Center }, axis)
                if self.declare_barycentrics() =>
            {
                (
                    if perspective { BuiltIn::BaryCoordKHR } else { BuiltIn::BaryCoordNoPerspKHR },
                    Type::Floats(3),
                    Some(axis + 1),
                )
            }
            Input::Barycentric(weights, axis) => {
                return self.varying(Varying::Weights, Interpolation::Weighted(weights), &[axis]);
            }
        };
        match input {
            Input::SubgroupId | Input::SubgroupLane => self.capability(Capability::GroupNonUniform),
            Input::SampleId => {
                self.require("SampleId input", Feature::SampleRateShading, Capability::SampleRateShading)?
            }
            Input::Layer => self.require("Layer input", Feature::GeometryShader, Capability::Geometry)?,
            _ => {}
        }
        let mut contents = self.type_of(whole);
        if input == Input::SampleMask {
            contents = self.shape(Shape::Array(contents, 1));
        }
        let variable = self.built_in(which, StorageClass::Input, contents);
        let loaded = self.emit(spirv::Op::Load, contents, &[variable]);
        Ok(part.map_or(loaded, |part| self.extract(kind, loaded, part.into())))
    }

    /// Declares the host's barycentrics and per-vertex inputs, if it has them. Without them, the
    /// vertex module passes the same values as varyings.
    fn declare_barycentrics(&mut self) -> bool {
        let enabled = self.target.enabled.has(Feature::FragmentShaderBarycentric) && !self.target.is_expanded;
        if enabled {
            self.capability(Capability::FragmentBarycentricKHR);
        }
        enabled
    }

    fn attribute(&mut self, parameter: u8, channel: u8, interpolation: Interpolation) -> Result<Word> {
        let own = Varying::Parameter(parameter);
        let Interpolation::Vertex(vertex) = interpolation else {
            return self.varying(own, interpolation, &[channel]);
        };
        let later_vertex =
            |op| matches!(op, Op::Input(Input::Varying { interpolation: Interpolation::Vertex(1..), .. }));
        if !self.order.iter().any(|&value| later_vertex(self.function[value].op)) {
            self.varying(own, Interpolation::Flat, &[channel])
        } else if self.declare_barycentrics() {
            self.varying(own, Interpolation::Vertex(0), &[vertex, channel])
        } else {
            self.varying(Varying::Corner(parameter, vertex), Interpolation::Flat, &[channel])
        }
    }

    /// Loads the float at `indices`. Each way that a value is interpolated has a location of its own.
    fn varying(&mut self, varying: Varying, interpolation: Interpolation, indices: &[u8]) -> Result<Word> {
        let varying = match (varying, interpolation) {
            (Varying::Parameter(parameter), Interpolation::Flat) if self.target.is_expanded => {
                Varying::Provoking(parameter)
            }
            _ => varying,
        };
        let indices: smallvec::SmallVec<[_; 2]> =
            indices.iter().map(|&index| self.word(index.into())).collect();
        if matches!(interpolation, Interpolation::Weighted(Weights { position: Position::Sample, .. })) {
            self.require(
                "interpolation at each sample",
                Feature::SampleRateShading,
                Capability::SampleRateShading,
            )?;
        }
        let varyings = &mut self.module.varyings;
        let location =
            varyings.iter().position(|&other| other == (varying, interpolation)).unwrap_or(varyings.len());
        varyings.extend((location == varyings.len()).then_some((varying, interpolation)));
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
