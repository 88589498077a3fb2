//! The start of a pixel wave, and its colour, depth and coverage outputs.

use puck_features::Feature;
use puck_hardware::format::Number;
use puck_hardware::registers::{DbShaderControl, SpiPsInputAddr, UserData};

use super::lines::{passes_stipple, smooth_coverage};
use super::output;
use crate::ir::{Alu, Input, Known, Node, Op, Output, Position, Type, Weights};
use crate::lift::alu::NO_FRACTION;
use crate::lift::export::DEPTH;
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Result};
use crate::state::{Pixel, Target};
use crate::{Cause, STENCIL_AS_COLOR};

/// The multiple of 1/255 that is nearest to a colour channel.
fn nearest_level(value: Node<'_>) -> Node<'_> {
    match value.constant() {
        Some(bits) => value.builder.float((f32::from_bits(bits as u32) * 255.0).round_ties_even() / 255.0),
        None => (value.fma(255.0, NO_FRACTION) - NO_FRACTION) * (1.0 / 255.0),
    }
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn pixel_stage(&mut self, pixel: &Pixel) -> Result<()> {
        // The primitive mask follows the user data. It is zero: each wave is from one primitive,
        // and its centroids are not said to equal its centres.
        self.start_scalars(0, UserData::Ps, []);
        for (register, value) in (0..).zip(self.pixel_inputs(pixel)) {
            self.start_vector(register, value);
        }
        let tests = [
            pixel.stipples.then(|| passes_stipple(self.b)),
            pixel.smooths.then(|| smooth_coverage(self.b).is_nonzero()),
        ];
        let lit = tests.into_iter().flatten().fold(self.started(), |lit, test| lit & test);
        self.variables.set(Variable::VALID, lit);
        self.run(lit)?;

        let valid = self.variables.get(Variable::VALID);
        let valid = if pixel.stipples || pixel.smooths { valid & lit } else { valid };
        (self.started() & !valid).apply(Op::Kill, Type::Void);
        let written = self.started() & valid;
        for (export, target) in (0..).zip(pixel.targets) {
            if let Some(target) = target.filter(|_| self.exported[usize::from(export)] != 0) {
                self.color_output(export, target, written);
            }
        }
        let writes_depth = self.depth_outputs(pixel, written);
        if writes_depth { Ok(()) } else { self.keep_tests_late(pixel) }
    }

    /// A host that would drop the stores of hidden pixels cannot test early if the shader writes their depth.
    fn keep_tests_late(&self, pixel: &Pixel) -> Result<()> {
        let at_risk = |_: &bool| self.program.options.enabled.limits.tests_ignore_stores && self.has_stores();
        match pixel.runs_when_hidden.filter(at_risk) {
            Some(true) => {
                return Err(Cause::Unsupported(
                    "on this host, a store by a hidden pixel of a multisampled target",
                ));
            }
            Some(false) => output(Output::Depth, self.b.input(Input::FragCoord(2), Type::F32)),
            None => {}
        }
        Ok(())
    }

    fn pixel_inputs(&self, pixel: &Pixel) -> Vec<Node<'b>> {
        let b = self.b;
        let pair =
            |perspective, position| {
                Vec::from([0, 1].map(|axis| {
                    b.input(Input::Barycentric(Weights { perspective, position }, axis), Type::F32)
                }))
            };
        let coordinate = |axis| b.input(Input::FragCoord(axis), Type::F32);
        let position = |axis| if pixel.corner_position { coordinate(axis) - 0.5 } else { coordinate(axis) };
        let integer = |axis| coordinate(axis).convert(Alu::ToUnsigned, Type::U32) & 0xffff;
        let small = |input, most| b.input(input, Type::U32).knowing(Known::at_most(most));
        let (front, back) =
            if pixel.integer_facing { (b.word(1), b.word(0)) } else { (b.float(1.0), b.float(-1.0)) };
        let layout = SpiPsInputAddr(pixel.input_layout);
        let inputs: [(bool, &dyn Fn() -> Vec<Node<'b>>); 16] = [
            (layout.persp_sample_ena(), &|| pair(true, Position::Sample)),
            (layout.persp_center_ena(), &|| pair(true, Position::Center)),
            (layout.persp_centroid_ena(), &|| pair(true, Position::Centroid)),
            (layout.persp_pull_model_ena(), &|| {
                let divided = pair(true, Position::Center).into_iter().map(|weight| weight * coordinate(3));
                divided.chain([coordinate(3)]).collect()
            }),
            (layout.linear_sample_ena(), &|| pair(false, Position::Sample)),
            (layout.linear_center_ena(), &|| pair(false, Position::Center)),
            (layout.linear_centroid_ena(), &|| pair(false, Position::Centroid)),
            (layout.line_stipple_tex_ena(), &|| vec![b.word(0)]),
            (layout.pos_x_float_ena(), &|| vec![position(0)]),
            (layout.pos_y_float_ena(), &|| vec![position(1)]),
            (layout.pos_z_float_ena(), &|| vec![coordinate(2)]),
            (layout.pos_w_float_ena(), &|| vec![b.float(1.0) / coordinate(3)]),
            (layout.front_face_ena(), &|| vec![b.input(Input::FrontFacing, Type::Bool).select(front, back)]),
            (layout.ancillary_ena(), &|| {
                vec![
                    self.sample_id(pixel, small(Input::SampleId, 15)) << 8
                        | small(Input::Layer, 0x1fff) << 16,
                ]
            }),
            (layout.sample_coverage_ena(), &|| {
                let own = || self.renumbered(pixel, b.input(Input::SampleMask, Type::U32), false);
                vec![if pixel.smooths { smooth_coverage(b) } else { own() }]
            }),
            (layout.pos_fixed_pt_ena(), &|| vec![integer(0) | integer(1) << 16]),
        ];
        // An input that takes up registers without being enabled leaves them undefined.
        let loaded = |bit: u32, value| if pixel.inputs >> bit & 1 != 0 { value } else { b.word(0) };
        let present = (0..).zip(inputs).filter(|(_, (present, _))| *present);
        present
            .flat_map(|(bit, (_, values))| values().into_iter().map(move |value| loaded(bit, value)))
            .collect()
    }

    /// The samples that the host numbers otherwise, each with the host's number. A host that cannot be told where
    /// samples lie has them in the standard order.
    fn moved_samples(&self, pixel: &Pixel) -> impl Iterator<Item = (u32, u32)> {
        let order =
            pixel.sample_order.filter(|&(samples, _)| !self.program.options.enabled.places_samples(samples));
        order.into_iter().flat_map(|(_, order)| order.moved())
    }

    fn sample_id(&self, pixel: &Pixel, host_id: Node<'b>) -> Node<'b> {
        self.moved_samples(pixel)
            .fold(host_id, |id, (guest, host)| host_id.equals(host).select(id.like(guest), id))
    }

    /// A mask of the guest's samples as one of the host's, or the other way round.
    fn renumbered(&self, pixel: &Pixel, mask: Node<'b>, to_host: bool) -> Node<'b> {
        self.moved_samples(pixel).fold(mask, |moved, (guest, host)| {
            let (from, to) = if to_host { (guest, host) } else { (host, guest) };
            moved & !(1 << to) | mask.field(from, 1) << to
        })
    }

    fn color_output(&self, export: u8, target: Target, lanes: Node<'b>) {
        let integer = target.number.is_integer();
        let channels = [0, 1, 2, 3].map(|channel| match self.exported(export, channel, lanes) {
            Some(value) if integer => value.bits(),
            // A host that cannot blend signed fixed point keeps such a target as floats.
            Some(value) if target.number == Number::Snorm => value.float().max(-1.0).min(1.0),
            // The guest stores the nearest level. Vulkan lets a host store either neighbour, and NVIDIA's does.
            Some(value) if target.stored_in_bytes => nearest_level(value.float()),
            Some(value) => value.float(),
            None if integer => self.b.word((channel == 3).into()),
            None => self.b.float(f32::from(channel == 3)),
        });
        let Target { location, second, number, .. } = target;
        output(Output::Color { location, second, signed: number == Number::Sint }, self.b.vector(&channels));
    }

    fn stencil_output(&self, pixel: &Pixel, stencil: Node<'b>) {
        let is_taken = pixel.targets.iter().flatten().any(|target| target.location == STENCIL_AS_COLOR);
        if is_taken || self.program.options.enabled.has(Feature::ShaderStencilExport) {
            return output(Output::Stencil, stencil);
        }
        output(
            Output::Color { location: STENCIL_AS_COLOR, second: false, signed: false },
            self.b.vector(&[stencil; 4]),
        );
    }

    /// Returns whether depth is among them.
    fn depth_outputs(&self, pixel: &Pixel, lanes: Node<'b>) -> bool {
        let control = DbShaderControl(pixel.control);
        // Once the tests have run, the shader's depth and stencil come too late to count.
        let late = !control.depth_before_shader();
        let channel = |enabled: bool, at| self.exported(DEPTH, at, lanes).filter(|_| enabled);
        let depth = channel(late && control.z_export_enable(), 0);
        if let Some(depth) = depth {
            output(Output::Depth, depth.float());
        }
        if let Some(stencil) = channel(late && control.stencil_test_val_export_enable(), 1) {
            self.stencil_output(pixel, stencil.bits() & 0xff);
        }
        if let Some(mask) = channel(control.mask_export_enable(), 2) {
            output(Output::SampleMask, self.renumbered(pixel, mask.bits(), true));
        }
        depth.is_some()
    }
}
