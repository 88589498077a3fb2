//! Parameter interpolation.
//!
//! The guest computes `P0 + i * P10 + j * P20` in two instructions. Where `i` and `j` are a pair
//! that the hardware supplied, that is what the host's own interpolation gives.

use puck_hardware::registers::SpiInterpControl0;
use puck_isa::{Instruction, Interpolate, Op, Operand, Vector};

use super::alu::{pack_half, unpack_half};
use super::{Lifter, Result, Role, wrong_stage};
use crate::ir::{self, Alu, Input, Interpolation, Node, Type};
use crate::state::{Attribute, Pixel};

/// What one channel of an input is.
enum Source<'b> {
    /// The same over the whole primitive, or at least not a function of the barycentrics.
    Given(Node<'b>),
    Parameter(u8),
}

fn with_signs<'b>(value: Node<'b>, modifiers: &Vector, at: u8) -> Node<'b> {
    let value = if modifiers.abs >> at & 1 != 0 { value.unary(Alu::Abs) } else { value };
    if modifiers.neg >> at & 1 != 0 { -value } else { value }
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn interpolate(&mut self, instruction: &Instruction, fields: &Interpolate) -> Result<()> {
        let Role::Pixel(pixel) = self.program.role else { return Err(wrong_stage(instruction)) };
        let (channel, [first, _, partial, _]) = (fields.channel, instruction.src);
        let attribute = pixel.attributes[usize::from(fields.attribute) % 32];
        let source = self.source(pixel, attribute, channel);
        // A 16-bit interpolation takes each channel of a parameter as two halves.
        let of_halves =
            matches!(instruction.op, Op::v_interp_p1ll_f16 | Op::v_interp_p1lv_f16 | Op::v_interp_p2_f16);
        let part = |value: Node<'b>| {
            if of_halves { unpack_half(value.bits() >> (16 * u32::from(fields.high))) } else { value }
        };
        let signed = |at: u8, value: Node<'b>| with_signs(value, &fields.modifiers, at);
        let weight = || signed(0, self.dword(first).float());
        let varying = |parameter, interpolation| {
            self.b.input(Input::Varying { parameter, channel, interpolation }, Type::F32)
        };
        let at = |parameter, vertex| part(varying(parameter, Interpolation::Vertex(vertex)));
        let slope = |parameter, vertex| match attribute.passed_through {
            true => at(parameter, vertex),
            false => at(parameter, vertex) - at(parameter, 0),
        };
        let first_step = |parameter, i| slope(parameter, 1).fma(i, at(parameter, 0));
        let value = match (instruction.op, source, first) {
            (Op::v_interp_mov_f32, Source::Given(value), Operand::Integer(2)) => value,
            (Op::v_interp_mov_f32, Source::Given(_), _) => self.b.float(0.0),
            (Op::v_interp_mov_f32, Source::Parameter(parameter), Operand::Integer(2)) => at(parameter, 0),
            (Op::v_interp_mov_f32, Source::Parameter(parameter), _) => {
                slope(parameter, 1 + u8::from(first == Operand::Integer(1)))
            }
            (_, Source::Given(value), _) if attribute.flat && value.constant().is_none() => part(value),
            (_, Source::Given(value), _) => value,
            (Op::v_interp_p1_f32 | Op::v_interp_p1ll_f16, Source::Parameter(parameter), _) => {
                first_step(parameter, weight())
            }
            (Op::v_interp_p1lv_f16, Source::Parameter(parameter), _) => {
                slope(parameter, 1).fma(weight(), signed(2, part(self.dword(partial))))
            }
            (_, Source::Parameter(parameter), _) => {
                let (j, partial) = (weight(), signed(2, self.dword(partial).float()));
                let own_i = |weights| self.b.input(Input::Barycentric(weights, 0), Type::F32);
                match j.op() {
                    ir::Op::Input(Input::Barycentric(weights, 1))
                        if !of_halves
                            && !attribute.passed_through
                            && partial == first_step(parameter, own_i(weights)) =>
                    {
                        varying(parameter, Interpolation::Weighted(weights))
                    }
                    _ => slope(parameter, 2).fma(j, partial),
                }
            }
        };
        let mut value = self.modify_float(value, fields.modifiers.omod, fields.modifiers.clamp);
        if instruction.op == Op::v_interp_p2_f16 {
            value = self.insert(
                instruction.dst,
                pack_half(value),
                u32::from(fields.modifiers.op_sel & 8) * 2,
                16,
            );
        }
        self.write(instruction.dst, value);
        Ok(())
    }

    fn source(&self, pixel: &Pixel, attribute: Attribute, channel: u8) -> Source<'b> {
        if attribute.generated {
            return Source::Given(match channel {
                0 | 1 => self.b.input(Input::FragCoord(channel), Type::F32),
                _ if attribute.sprite => self.b.input(Input::PointCoord(channel % 2), Type::F32),
                _ => self.b.float(0.0),
            });
        }
        if attribute.sprite {
            let control = SpiInterpControl0(pixel.sprite);
            let overrides = [
                control.pnt_sprite_ovrd_x(),
                control.pnt_sprite_ovrd_y(),
                control.pnt_sprite_ovrd_z(),
                control.pnt_sprite_ovrd_w(),
            ];
            let along = |axis| self.b.input(Input::PointCoord(axis), Type::F32);
            match overrides[usize::from(channel) % 4] {
                constant @ (0 | 1) => return Source::Given(self.b.float(constant as f32)),
                2 => return Source::Given(along(0)),
                3 if control.pnt_sprite_top_1() => return Source::Given(self.b.float(1.0) - along(1)),
                3 => return Source::Given(along(1)),
                _ => {}
            }
        }
        match attribute.parameter {
            None => Source::Given(self.b.float(f32::from(attribute.default >> u8::from(channel < 3) & 1))),
            Some(parameter) if attribute.flat => {
                let interpolation = Interpolation::Flat;
                Source::Given(self.b.input(Input::Varying { parameter, channel, interpolation }, Type::F32))
            }
            Some(parameter) => Source::Parameter(parameter),
        }
    }
}
