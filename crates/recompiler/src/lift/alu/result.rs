//! What becomes of a float result: it is rounded, flushed, scaled and clamped as the mode says.

use puck_isa::{Op, Type as GuestType};

use super::denormals::{Singles, flush, narrow, resize, widen};
use super::rounding::to_odd;
use super::{float, pack_half, unpack_half};
use crate::ir::{Alu, Node, Type};
use crate::lift::{Lifter, either};
use crate::state::mode;

/// How the result of one operation is made.
#[derive(Clone, Copy)]
pub(super) struct Finish<'b> {
    pub op: Op,
    pub kind: GuestType,
    pub sources: [Node<'b>; 3],
    pub singles: Singles<'b>,
    pub omod: u8,
    pub clamp: bool,
}

impl<'b> Finish<'b> {
    /// The nearest value of the result's type, as its register holds it.
    fn pack(&self, value: Node<'b>) -> Node<'b> {
        match self.kind {
            GuestType::F16 => pack_half(resize(value, Type::F32)),
            GuestType::F32 if self.singles.wide => narrow(value),
            GuestType::F32 => resize(value, Type::F32),
            _ => resize(value, Type::F64),
        }
    }

    fn unpack(&self, stored: Node<'b>) -> Node<'b> {
        match self.kind {
            GuestType::F16 => unpack_half(stored),
            GuestType::F32 if self.singles.wide => widen(stored),
            _ => stored,
        }
    }
}

impl<'b> Lifter<'b, '_> {
    /// `nearest` is the host's result. A half comes out as its bits.
    pub(super) fn finish_float(&self, finish: &Finish<'b>, nearest: Node<'b>) -> Node<'b> {
        let Finish { op, kind, sources, singles, omod, clamp } = *finish;
        let exact = || float::exact(op, sources);
        let nearest = match singles.wide && kind != GuestType::F64 {
            true => exact().map_or(nearest, |terms| to_odd(nearest, terms)),
            false => self.fused(op, kind, nearest, sources),
        };
        let stored = finish.pack(nearest);
        let terms = || {
            let (value, is_finer) = (finish.unpack(stored), kind.bits() < nearest.kind().bits());
            if op.name().contains("ldexp") {
                // The exact result may be past any float, but the rounded one can be scaled back.
                return Some((
                    float::scale(value, -sources[1].binary(Alu::SignedMax, 0xffff_0000)),
                    float::alone(sources[0]),
                ));
            }
            Some((value, exact().or(is_finer.then(|| float::alone(nearest)))?))
        };
        let flushes =
            if kind == GuestType::F32 { singles.flushes_result } else { self.flushes_results(kind) };
        let settle = |stored, value| flush(self.limit_half(kind, stored, value), kind, flushes);
        let stored = settle(self.directed(kind, stored, terms), nearest);
        if !clamp && omod == 0 {
            return stored;
        }
        // The output multiplier works only where denormals are flushed.
        let multiplies = self.flushes_results(kind) & !self.is_switched(mode::IEEE);
        let modify = |omod| self.modify_float(finish.unpack(stored), omod, clamp);
        let modified = either(multiplies, || modify(omod), || modify(0));
        let packed = finish.pack(modified);
        let scaled = || {
            (omod != 0 && !clamp).then(|| {
                let factor = multiplies.select(modified.like(FACTORS[usize::from(omod) & 3]), 1.0);
                (finish.unpack(packed), [finish.unpack(stored), factor, modified.like(0.0)])
            })
        };
        settle(self.directed(kind, packed, scaled), modified)
    }

    /// The sources of a multiply-add that is not fused, with the product made as a multiplication would make it.
    pub(super) fn round_product(
        &self,
        op: Op,
        sources: [Node<'b>; 3],
        singles: Singles<'b>,
    ) -> [Node<'b>; 3] {
        let op = match op {
            Op::v_mad_f32 | Op::v_mac_f32 | Op::v_madmk_f32 | Op::v_madak_f32 => Op::v_mul_f32,
            Op::v_mad_legacy_f32 | Op::v_mac_legacy_f32 => Op::v_mul_legacy_f32,
            _ => return sources,
        };
        let finish = Finish { op, kind: GuestType::F32, sources, singles, omod: 0, clamp: false };
        let rounded = |product| [self.finish_float(&finish, product), self.b.float(1.0), sources[2]];
        float::evaluate(op, sources).map_or(sources, rounded)
    }

    /// Makes the largest half of one that overflowed, if the mode says so.
    fn limit_half(&self, kind: GuestType, bits: Node<'b>, value: Node<'b>) -> Node<'b> {
        if kind != GuestType::F16 {
            return bits;
        }
        let overflowed = || (bits & 0x7fff).equals(0x7c00) & float::is_finite(value);
        either(self.is_switched(mode::FP16_OVFL), || bits - overflowed().as_bit(), || bits)
    }

    pub(in crate::lift) fn modify_float(&self, value: Node<'b>, omod: u8, clamp: bool) -> Node<'b> {
        let value = if omod == 0 { value } else { value * FACTORS[usize::from(omod) & 3] };
        if !clamp {
            return value;
        }
        let clamped = value.max(0.0).min(1.0);
        either(self.is_switched(mode::DX10_CLAMP), || clamped, || value.equals(value).select(clamped, value))
    }
}

/// The output multipliers.
const FACTORS: [f64; 4] = [1.0, 2.0, 4.0, 0.5];
