//! Denormals, on hosts that keep or flush them as they like.
//!
//! A single that the mode keeps is computed as a double, where it is a normal number. One that the mode
//! flushes is flushed by its bits, but in ordinary code only where the result would otherwise jump.

use puck_features::Feature;
use puck_isa::{Class, Instruction, Op, Operand, Type as GuestType};

use super::mode::mode_variables;
use super::range::Range;
use crate::ir::{Alu, Node, Type};
use crate::lift::variables::Variable;
use crate::lift::{Lifter, Program, either};

/// The exponents of the least normal single and of the least denormal one.
const LEAST_NORMAL: i32 = -126;
const LEAST: i32 = -149;

/// Whether a shader ever has a use for denormal singles.
pub(in crate::lift) fn keeps_denormals(program: Program<'_>) -> bool {
    let changes = |instruction| mode_variables(instruction).contains(&Variable::DENORMALS);
    program.state.mode & 0x30 != 0 || program.graph.instructions.iter().any(|at| changes(&at.instruction))
}

/// What must be done about the denormal singles of one instruction.
#[derive(Clone, Copy)]
pub(super) struct Singles<'b> {
    pub flushes_inputs: Node<'b>,
    pub flushes_result: Node<'b>,
    /// The operation is done on doubles.
    pub wide: bool,
}

/// A float of type `kind`, or its bits, with a denormal made zero if `flushes` holds.
pub(super) fn flush<'b>(value: Node<'b>, kind: GuestType, flushes: Node<'b>) -> Node<'b> {
    let flushed = || {
        let (bits, sign) = (value.bits(), 1 << (kind.bits() - 1));
        let exponent = sign - (1 << super::float::fraction_bits(kind));
        let [sign, exponent] = [sign, exponent].map(|mask| bits & bits.builder.constant(bits.kind(), mask));
        exponent.equals(0).select(sign, bits).cast(value.kind())
    };
    either(flushes, flushed, || value)
}

/// An operand that is a single, with a denormal made zero if `flushes` holds.
pub(super) fn flush_operand<'b>(single: Node<'b>, flushes: Node<'b>) -> Node<'b> {
    let is_needless = flushes.truth() == Some(false) || !Range::of(single).may_be_denormal();
    if is_needless { single } else { flush(single, GuestType::F32, flushes) }
}

/// Whether flushing makes two singles equal that may not be so. Otherwise it changes no comparison of them.
pub(super) fn are_both_tiny<'b>(pair: [Node<'b>; 2]) -> Node<'b> {
    let (b, ranges) = (pair[0].builder, pair.map(Range::of));
    if !ranges.iter().all(|range| range.may_be_tiny()) || !ranges.iter().any(|range| range.may_be_denormal())
    {
        return b.truth(false);
    }
    let is_tiny = |single: Node<'b>| match single.constant() {
        Some(bits) => b.truth(bits & 0x7f80_0000 == 0),
        None => single.unary(Alu::Abs).less(2f64.powi(LEAST_NORMAL)),
    };
    is_tiny(pair[0]) & is_tiny(pair[1])
}

/// A float as one of another width, by the host's rules.
pub(super) fn resize(value: Node<'_>, kind: Type) -> Node<'_> {
    if value.kind() == kind { value } else { value.convert(Alu::Resize, kind) }
}

/// The bits of a single as a double, whatever the host makes of denormals.
pub(super) fn widen(single: Node<'_>) -> Node<'_> {
    let bits = single.bits();
    let size = (bits & 0x7f_ffff).convert(Alu::FromUnsigned, Type::F64) * 2f64.powi(LEAST);
    let tiny = (size.bits() | bits.like(0).pair(bits & 0x8000_0000)).float();
    (bits & 0x7f80_0000).equals(0).select(tiny, resize(single.float(), Type::F64))
}

/// The bits of the single that is nearest to a double.
pub(super) fn narrow(double: Node<'_>) -> Node<'_> {
    let size = double.unary(Alu::Abs);
    // In a sum with 2^52 units, the count of units is rounded to the low bits.
    let units = (size + 2f64.powi(52 + LEAST)).bits().low();
    let tiny = units | double.bits().high() & 0x8000_0000;
    size.less(2f64.powi(LEAST_NORMAL)).select(tiny, resize(double, Type::F32).bits())
}

/// These flush their operands and their result in every mode.
fn has_no_denormals(op: Op) -> bool {
    let stems = ["v_mad", "v_mac", "v_dot2", "v_rcp", "v_rsq", "v_sqrt", "v_exp", "v_log", "v_sin", "v_cos"];
    stems.iter().any(|stem| op.name().starts_with(stem))
}

/// Whether the result for a denormal may be far from that for zero, or the instruction is there to flush.
fn shows_denormals(instruction: &Instruction) -> bool {
    use Op::*;
    let [first, second, ..] = instruction.src;
    match instruction.op {
        v_floor_f32 | v_ceil_f32 | v_fract_f32 | v_cvt_flr_i32_f32 | v_cvt_f64_f32 | v_ldexp_f32 => true,
        v_rcp_f32 | v_rcp_iflag_f32 | v_rsq_f32 | v_log_f32 | v_frexp_mant_f32 | v_frexp_exp_i32_f32 => true,
        v_div_scale_f32 | v_div_fixup_f32 | v_cubeid_f32 | v_mul_legacy_f32 | v_mullit_f32 => true,
        v_mul_f32 => first == Operand::Float(1.0),
        v_max_f32 => first == second,
        op => {
            let is_normal = |it: Operand| it.constant(GuestType::F32).is_some_and(|it| it & 0x7f80_0000 != 0);
            matches!(op.class(), Class::Compare { .. }) && !is_normal(first) && !is_normal(second)
        }
    }
}

/// Whether `op` is one comparison, reciprocal or logarithm of the host's.
fn compares_or_inverts(op: Op) -> bool {
    matches!(op.class(), Class::Compare { .. })
        || matches!(op, Op::v_rcp_f32 | Op::v_rcp_iflag_f32 | Op::v_rsq_f32 | Op::v_log_f32)
}

/// Whether a denormal operand or result of `op` counts, in a mode that keeps them.
fn passes_denormals(op: Op) -> bool {
    let types = op.types();
    let reads = types.src[0] == GuestType::F32;
    reads && matches!(types.dst, GuestType::F16 | GuestType::F32 | GuestType::F64 | GuestType::Mask)
        || matches!(op, Op::v_cvt_f32_f64 | Op::v_frexp_exp_i32_f32 | Op::v_cvt_flr_i32_f32)
}

impl<'b> Lifter<'b, '_> {
    pub(super) fn singles(&self, instruction: &Instruction) -> Singles<'b> {
        let (op, keeps) = (instruction.op, self.findings.keeps_denormals);
        if op.types().src[0] != GuestType::F32 && op.types().dst != GuestType::F32 {
            let never = self.b.truth(false);
            return Singles { flushes_inputs: never, flushes_result: never, wide: false };
        }
        let enabled = &self.program.options.enabled;
        let host_keeps = keeps && enabled.has(Feature::ShaderDenormPreserveFloat32);
        let is_graphics = self.program.role.threads().is_none();
        let host_flushes = !keeps && enabled.has(Feature::ShaderDenormFlushToZeroFloat32)
            || !host_keeps && is_graphics && enabled.limits.graphics_flushes_singles;
        let plain = |inputs, result| Singles {
            flushes_inputs: self.b.truth(inputs),
            flushes_result: self.b.truth(result),
            wide: false,
        };
        if self.variables.get(Variable::DENORMALS).constant().is_some_and(|mode| mode & 3 == 0) {
            // A step in a rounding direction is taken on the bits, and can leave a denormal.
            let directed = self.variables.get(Variable::ROUNDING).constant().is_none_or(|mode| mode & 3 != 0);
            let left_to_host =
                host_flushes || !keeps && enabled.limits.compares_flushed_singles && compares_or_inverts(op);
            let underflows = !host_flushes && op == Op::v_ldexp_f32;
            return plain(!left_to_host && shows_denormals(instruction), directed || underflows);
        }
        if has_no_denormals(op) {
            return plain(!host_flushes, true);
        }
        Singles {
            flushes_inputs: self.flushes_inputs(GuestType::F32) & self.b.truth(op != Op::v_div_fmas_f32),
            flushes_result: self.flushes_results(GuestType::F32),
            wide: !host_keeps && passes_denormals(op),
        }
    }
}
