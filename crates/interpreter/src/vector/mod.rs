//! Vector ALU instructions: how sources are fetched and results stored.

mod crosslane;
mod integer;
mod real;

use std::cmp::Ordering;

use puck_isa::{Class, Condition, Extension, Instruction, Op, Operand, Special, Type, Unused, Vector};

use crate::dispatch::Shared;
use crate::float::{Format, Mode, Unrounded};
use crate::wave::Wave;
use crate::{Cause, Result, extend, saturate, signed, unsigned};

/// What one lane gives an operation: each source both as an integer and as a float.
struct Inputs {
    op: Op,
    lane: usize,
    mode: Mode,
    clamp: bool,
    /// The type of the result, or of each half of a packed one.
    result: Type,
    integers: [i128; 4],
    floats: [f64; 3],
    /// The high halves of packed floats.
    high_floats: [f64; 3],
}

/// A result before the output modifiers.
enum Value {
    /// It may lie outside the result's type: the excess is a carry, or is saturated.
    Integer(i128),
    Float(Unrounded),
    /// A float and a bit for `sdst`.
    Flagged(Unrounded, bool),
}

impl Wave {
    pub(crate) fn vector(
        &mut self,
        instruction: &Instruction,
        fields: &Vector,
        shared: &mut Shared,
    ) -> Result {
        let mut instruction = *instruction;
        (instruction.src[0], instruction.dst) = self.relative(&instruction);
        if instruction.src[0] == Operand::Special(Special::LdsDirect) {
            instruction.src[0] = Operand::Literal(self.lds_direct(shared)?);
        }
        if self.move_between_lanes(&instruction)? {
            return Ok(());
        }
        let mut results = Vec::new();
        for lane in self.active() {
            if let Some(first) = self.first_source(&instruction, fields, lane)? {
                results.push((lane, self.evaluate(&instruction, fields, lane, first)?));
            }
        }
        let mask = results.iter().map(|&(lane, (_, bit))| i128::from(bit) << lane).sum();
        let mask_register = if let Class::Compare { .. } = instruction.op.class() {
            instruction.dst
        } else {
            results.iter().for_each(|&(lane, (value, _))| self.store(&instruction, fields, lane, value));
            instruction.sdst
        };
        self.write(mask_register, Type::Mask.dwords(self.wave64), 0, mask);
        Ok(())
    }

    /// The bits of one lane's result, and its bit of the mask result.
    fn evaluate(
        &self,
        instruction: &Instruction,
        fields: &Vector,
        lane: usize,
        first: i128,
    ) -> Result<(i128, bool)> {
        let (op, mode) = (instruction.op, self.mode);
        let mut types = op.types();
        let mut raw = [first; 4];
        for (index, kind) in types.src.iter_mut().enumerate() {
            let mixed = matches!(op, Op::v_fma_mix_f32 | Op::v_fma_mixlo_f16 | Op::v_fma_mixhi_f16);
            if mixed && bit(fields.op_sel_hi, index) {
                *kind = Type::F16;
            } else if index == 0 {
                continue;
            }
            raw[index] = self.read(instruction.src[index], *kind, lane)?;
        }
        let run = |result, kinds: [Type; 4], fields: &Vector| {
            let bits: [_; 4] = std::array::from_fn(|i| modify(raw[i], kinds[i], fields, i, lane));
            let float =
                |i: usize, shift: u32| mode.input(Format::of(element(kinds[i]).bits()), bits[i] >> shift);
            let floats =
                |shift| std::array::from_fn(|i| if kinds[i].is_float() { float(i, shift) } else { 0.0 });
            let integers = std::array::from_fn(|i| extend(bits[i], kinds[i].bits(), kinds[i].is_signed()));
            let high_floats = if kinds[0] == Type::PackedF16 { floats(16) } else { [0.0; 3] };
            Inputs { op, lane, mode, clamp: fields.clamp, result, integers, floats: floats(0), high_floats }
                .compute(fields)
        };
        if element(types.dst) == types.dst || element(types.src[0]) == types.src[0] {
            return run(types.dst, types.src, fields);
        }
        let half = |fields: &Vector| run(element(types.dst), types.src.map(element), fields);
        Ok((half(fields)?.0 | half(&high_half(fields))?.0 << 16, false))
    }

    fn store(&mut self, instruction: &Instruction, fields: &Vector, lane: usize, value: i128) {
        let (dst, kind) = (instruction.dst, instruction.op.types().dst);
        match fields.extension {
            Extension::Sdwa(sdwa) => {
                let (offset, bits) = (sdwa.dst.offset.into(), sdwa.dst.bits.into());
                match sdwa.unused {
                    Unused::Pad => self.write(dst, 1, lane, unsigned(value, bits) << offset),
                    Unused::SignExtend => self.write(dst, 1, lane, signed(value, bits) << offset),
                    Unused::Preserve => self.write_part(dst, lane, offset, bits, value),
                }
            }
            _ if kind.bits() == 16 => {
                let high = bit(fields.op_sel, 3) || instruction.op == Op::v_fma_mixhi_f16;
                self.write_part(dst, lane, 16 * u32::from(high), 16, value);
            }
            _ => self.write(dst, kind.dwords(false), lane, value),
        }
    }
}

fn bit(mask: u8, index: usize) -> bool {
    mask >> index & 1 != 0
}

/// The type of each half of a packed type, and any other type itself.
fn element(kind: Type) -> Type {
    match kind {
        Type::PackedI16 => Type::I16,
        Type::PackedU16 => Type::U16,
        Type::PackedF16 => Type::F16,
        other => other,
    }
}

fn high_half(fields: &Vector) -> Vector {
    Vector { op_sel: fields.op_sel_hi, neg: fields.neg_hi, ..*fields }
}

/// Selects a part of a source and applies its sign modifiers.
fn modify(raw: i128, kind: Type, fields: &Vector, index: usize, lane: usize) -> i128 {
    let part = match (kind, fields.extension) {
        (Type::None, _) => return 0,
        (Type::Mask, _) => return raw >> lane & 1,
        _ if element(kind) != kind => {
            let half = |fields: &Vector| modify(raw, element(kind), fields, index, lane);
            return half(fields) | half(&high_half(fields)) << 16;
        }
        (_, Extension::Sdwa(sdwa)) if index < 2 => {
            let select = sdwa.src[index];
            extend(raw >> select.offset, select.bits.into(), bit(sdwa.sign_extend, index))
        }
        _ if kind.bits() == 16 && bit(fields.op_sel, index) => raw >> 16,
        _ => raw,
    };
    let sign = |mask| i128::from(bit(mask, index)) << (kind.bits() - 1);
    unsigned(part, kind.bits()) & !sign(fields.abs) ^ sign(fields.neg)
}

impl Inputs {
    fn compute(&self, fields: &Vector) -> Result<(i128, bool)> {
        if let Class::Compare { condition, kind, .. } = self.op.class() {
            return Ok((0, self.compare(condition, kind)));
        }
        let bits = self.result.bits();
        Ok(
            match self
                .integer()
                .map(Value::Integer)
                .or_else(|| self.real())
                .ok_or(Cause::Instruction(self.op))?
            {
                Value::Integer(value) => {
                    let saturates = fields.clamp && bits <= 64 && element(self.result) == self.result;
                    let result =
                        if saturates { saturate(value, bits, self.result.is_signed()) } else { value };
                    (unsigned(result, bits), value.unbounded_shr(bits) & 1 != 0)
                }
                Value::Float(value) => (self.finish(value, fields), false),
                Value::Flagged(value, flag) => (self.finish(value, fields), flag),
            },
        )
    }

    fn finish(&self, value: Unrounded, fields: &Vector) -> i128 {
        let format = Format::of(self.result.bits());
        let mut value = self.mode.output(format, value);
        // The output multiplier works only where denormals are flushed, and makes -0 positive.
        if fields.omod != 0 && self.mode.flushes_results(format) && !self.mode.is_ieee() {
            value = self.mode.output(format, value * [1.0, 2.0, 4.0, 0.5][usize::from(fields.omod)]) + 0.0;
        }
        format.encode(self.clamped(value))
    }

    fn clamped(&self, value: f64) -> f64 {
        match value {
            _ if !self.clamp || value.is_nan() && !self.mode.clamps_nan_to_zero() => value,
            _ if value > 0.0 => value.min(1.0),
            _ => 0.0,
        }
    }

    fn compare(&self, condition: Condition, kind: Type) -> bool {
        let [a, b, ..] = self.integers;
        match condition {
            Condition::Class => b >> float_class(Format::of(kind.bits()), a) & 1 != 0,
            _ if kind.is_float() => holds(condition, self.floats[0].partial_cmp(&self.floats[1])),
            _ => holds(condition, Some(a.cmp(&b))),
        }
    }
}

/// 0 and 1 are the NaNs; 2 to 9 rise from negative to positive infinity.
fn float_class(format: Format, bits: i128) -> i128 {
    let value = format.decode(bits);
    let rank = match value {
        _ if value.is_nan() => return bits >> (format.fraction - 1) & 1,
        0.0 => 0,
        _ if format.is_denormal(value) => 1,
        _ if value.is_finite() => 2,
        _ => 3,
    };
    if value.is_sign_negative() { 5 - rank } else { 6 + rank }
}

/// Whether a comparison holds of two values in this order. `None` means that one is NaN.
pub(crate) fn holds(condition: Condition, order: Option<Ordering>) -> bool {
    let [less, equal, greater] =
        [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|it| order == Some(it));
    match condition {
        Condition::False | Condition::Class => false,
        Condition::Less => less,
        Condition::Equal => equal,
        Condition::LessEqual => less || equal,
        Condition::Greater => greater,
        Condition::LessGreater => less || greater,
        Condition::GreaterEqual => greater || equal,
        Condition::Ordered => order.is_some(),
        Condition::Unordered => order.is_none(),
        Condition::NotGreaterEqual => !(greater || equal),
        Condition::NotLessGreater => !(less || greater),
        Condition::NotGreater => !greater,
        Condition::NotLessEqual => !(less || equal),
        Condition::NotEqual => !equal,
        Condition::NotLess => !less,
        Condition::True => true,
    }
}
