//! Outputs, and the execution modes of a fragment shader.

use puck_features::Feature;
use puck_hardware::registers::DbShaderControl;
use rspirv::spirv::{self, BuiltIn, Capability, Decoration, ExecutionMode, StorageClass, Word};

use super::types::Shape;
use super::{Global, Result, Writer};
use crate::ir::{Op, Output, Value};
use crate::{Cause, Supplied};

const OUTPUT: StorageClass = StorageClass::Output;

impl Writer<'_> {
    pub(super) fn output(&mut self, output: Output, value: Value) -> Result<()> {
        self.check_output(output)?;
        let kind = self.function[value].kind;
        let (mut data, mut contents) = (self.id(value), self.type_of(kind));
        if matches!(output, Output::Color { signed: true, .. }) {
            contents = self.signed(kind);
            data = self.emit(spirv::Op::Bitcast, contents, &[data]);
        }
        let pointer = match output {
            Output::Position => self.built_in(BuiltIn::Position, OUTPUT, contents),
            Output::PointSize => self.built_in(BuiltIn::PointSize, OUTPUT, contents),
            Output::Edges => return Ok(()),
            Output::Layer => self.built_in(BuiltIn::Layer, OUTPUT, contents),
            Output::ViewportIndex => self.built_in(BuiltIn::ViewportIndex, OUTPUT, contents),
            Output::Depth => self.built_in(BuiltIn::FragDepth, OUTPUT, contents),
            Output::Stencil => self.built_in(BuiltIn::FragStencilRefEXT, OUTPUT, contents),
            Output::SampleMask => self.element(BuiltIn::SampleMask, contents, output, 0),
            Output::ClipDistance(at) => self.element(BuiltIn::ClipDistance, contents, output, at),
            Output::CullDistance(at) => self.element(BuiltIn::CullDistance, contents, output, at),
            Output::Varying(location) => self.located(contents, location),
            Output::Color { location, second, .. } => {
                self.module.color_outputs |= 1 << location;
                let variable = self.located(contents, location);
                if second {
                    self.decorate(variable, Decoration::Index, Some(1));
                }
                variable
            }
        };
        self.instruct(spirv::Op::Store, &[pointer, data], &[]);
        Ok(())
    }

    pub(super) fn check_output(&mut self, output: Output) -> Result<()> {
        let limits = self.target.enabled.limits;
        match output {
            Output::Layer => {
                self.require("Layer output", Feature::ShaderOutputLayer, Capability::ShaderLayer)
            }
            Output::ViewportIndex => {
                self.need("ViewportIndex output", Feature::MultiViewport)?;
                self.require(
                    "ViewportIndex output",
                    Feature::ShaderOutputViewportIndex,
                    Capability::ShaderViewportIndex,
                )
            }
            Output::ClipDistance(_) => {
                self.require("ClipDistance output", Feature::ShaderClipDistance, Capability::ClipDistance)
            }
            Output::CullDistance(_) => {
                self.require("CullDistance output", Feature::ShaderCullDistance, Capability::CullDistance)
            }
            Output::Stencil => {
                self.require("stencil export", Feature::ShaderStencilExport, Capability::StencilExportEXT)
            }
            Output::Color { second: true, .. } => self.need("dual-source blending", Feature::DualSrcBlend),
            Output::Varying(location) => {
                Cause::limit("parameters", usize::from(location) + 1, limits.max_vertex_output_components / 4)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn located(&mut self, contents: Word, location: u8) -> Word {
        let variable = self.variable(OUTPUT, contents);
        self.decorate(variable, Decoration::Location, Some(location.into()));
        variable
    }

    /// A pointer into a built-in array that has an element for each output like `output`.
    fn element(&mut self, which: BuiltIn, contents: Word, output: Output, at: u8) -> Word {
        let alike = |op| matches!(op, Op::Output(other) if std::mem::discriminant(&other) == std::mem::discriminant(&output));
        let length = self.order.iter().filter(|&&value| alike(self.function[value].op)).count();
        let array = self.shape(Shape::Array(contents, length as u32));
        let (variable, index) = (self.built_in(which, OUTPUT, array), self.word(at.into()));
        self.chain(OUTPUT, contents, variable, &[index])
    }

    pub(super) fn fragment_modes(&mut self) {
        let control = DbShaderControl(self.target.depth_control);
        let writes = |which| self.globals.contains_key(&Global::BuiltIn(which, OUTPUT));
        let depth = writes(BuiltIn::FragDepth);
        let reports =
            self.module.supplied.iter().any(|(it, _)| matches!(it, Supplied::Fault | Supplied::Hang));
        let modes = [
            (ExecutionMode::OriginUpperLeft, true),
            // The host moves the tests up if it safely can, but the store of a report would keep it from that.
            (
                ExecutionMode::EarlyFragmentTests,
                control.depth_before_shader() || reports && self.target.only_colors,
            ),
            (ExecutionMode::DepthReplacing, depth),
            (ExecutionMode::DepthLess, depth && control.conservative_z_export() == 1),
            (ExecutionMode::DepthGreater, depth && control.conservative_z_export() == 2),
            (ExecutionMode::StencilRefReplacingEXT, writes(BuiltIn::FragStencilRefEXT)),
        ];
        for (mode, _) in modes.into_iter().filter(|&(_, wanted)| wanted) {
            self.execution_mode(mode, &[]);
        }
    }
}
