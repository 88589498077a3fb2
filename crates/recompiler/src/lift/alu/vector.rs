//! What all vector ALU instructions share: source and result modifiers, and 16-bit halves.

use puck_isa::Type as GuestType;
use puck_isa::{Class, Condition, Extension, Instruction, Op, Operand, Select, Special, Unused, Vector};

use super::denormals::{Singles, are_both_tiny, flush, flush_operand, resize, widen};
use super::result::Finish;
use super::rounding::to_odd;
use super::{bytes, compare, convert, division, float, integer, unpack_half};
use crate::ir::{Alu, Node, Type};
use crate::lift::operands::after;
use crate::lift::{Lifter, Result, either, unsupported};
use crate::state::mode;

/// One vector instruction on its way to the IR.
#[derive(Clone, Copy)]
struct Work<'i, 'b> {
    instruction: &'i Instruction,
    modifiers: &'i Vector,
    /// The bits of each source, or this lane's bit of a mask.
    raw: [Node<'b>; 3],
    /// The lanes that are written.
    lanes: Node<'b>,
    /// Denormal halves and doubles are read as zero.
    flushes: Node<'b>,
    singles: Singles<'b>,
}

/// The type of one half of a packed operand.
fn element(kind: GuestType) -> GuestType {
    match kind {
        GuestType::PackedF16 => GuestType::F16,
        GuestType::PackedI16 => GuestType::I16,
        GuestType::PackedU16 => GuestType::U16,
        other => other,
    }
}

impl<'b> Work<'_, 'b> {
    fn is_mixed(&self) -> bool {
        matches!(self.instruction.op, Op::v_fma_mix_f32 | Op::v_fma_mixlo_f16 | Op::v_fma_mixhi_f16)
    }

    /// The type that source `at` is read as.
    fn source_type(&self, at: usize) -> GuestType {
        let half = self.is_mixed() && self.modifiers.op_sel_hi >> at & 1 != 0;
        if half { GuestType::F16 } else { element(self.instruction.op.types().src[at]) }
    }

    /// The part of source `at` that the instruction reads for the low or the high result.
    fn part(&self, at: usize, high: bool) -> Node<'b> {
        let (mut value, kind) = (self.raw[at], self.source_type(at));
        if let (Extension::Sdwa(sdwa), 0 | 1) = (self.modifiers.extension, at) {
            let Select { offset, bits } = sdwa.src[at];
            let (offset, bits) = (u32::from(offset), u32::from(bits));
            value = match sdwa.sign_extend >> at & 1 {
                _ if bits == 32 => value,
                0 => value.bits().field(offset, bits),
                _ => value.bits().signed_field(offset, bits),
            };
        }
        if kind.bits() != 16 {
            return value;
        }
        let upper = if high { self.modifiers.op_sel_hi } else { self.modifiers.op_sel };
        let offset = 16 * u32::from(upper >> at & 1);
        if kind.is_signed() { value.bits().signed_field(offset, 16) } else { value.bits().field(offset, 16) }
    }

    /// Whether source `at` has its sign cleared, and then whether it is flipped.
    fn signs(&self, at: usize, high: bool) -> (bool, bool) {
        let neg = if high { self.modifiers.neg_hi } else { self.modifiers.neg };
        (self.modifiers.abs >> at & 1 != 0, neg >> at & 1 != 0)
    }

    /// Source `at` as the number that the operation takes.
    fn source(&self, at: usize, high: bool) -> Node<'b> {
        let (value, kind) = (self.part(at, high), self.source_type(at));
        let (abs, neg) = self.signs(at, high);
        let moves = matches!(self.instruction.op, Op::v_mov_b32 | Op::v_cndmask_b32);
        let value = match kind {
            GuestType::None | GuestType::Mask => return value,
            GuestType::F16 => {
                let half = unpack_half(flush(value, kind, self.flushes));
                if self.singles.wide { resize(half, Type::F64) } else { half }
            }
            GuestType::F32 => {
                let single = flush_operand(value, self.singles.flushes_inputs);
                if self.singles.wide { widen(single) } else { single.float() }
            }
            GuestType::F64 if self.instruction.op == Op::v_div_fmas_f64 => value.float(),
            GuestType::F64 => flush(value, kind, self.flushes).float(),
            // What is moved may be no float, and a host's float unit may flush it.
            _ if moves && (abs || neg) => {
                return value.bits() & !(u32::from(abs) << 31) ^ u32::from(neg) << 31;
            }
            _ if moves => return value,
            _ => return value.bits(),
        };
        let value = if abs { value.unary(Alu::Abs) } else { value };
        if neg { -value } else { value }
    }

    fn sources(&self, high: bool) -> [Node<'b>; 3] {
        [0, 1, 2].map(|at| self.source(at, high))
    }

    fn compare_numbers(&self, condition: Condition, kind: GuestType) -> Node<'b> {
        let Singles { flushes_inputs, wide, .. } = self.singles;
        if kind != GuestType::F32 || wide || flushes_inputs.truth() != Some(true) {
            return compare::compare(condition, kind, self.source(0, false), self.source(1, false));
        }
        let unflushed =
            Self { singles: Singles { flushes_inputs: !flushes_inputs, ..self.singles }, ..*self };
        let [a, b] = [0, 1].map(|at| unflushed.source(at, false));
        let (result, tiny) = (compare::compare(condition, kind, a, b), are_both_tiny([a, b]));
        if compare::holds_if_equal(condition) { result | tiny } else { result & !tiny }
    }

    fn compare(&self, condition: Condition, kind: GuestType) -> Node<'b> {
        if condition != Condition::Class {
            return self.compare_numbers(condition, kind);
        }
        let b = self.source(1, false);
        let (bits, (abs, neg)) = (self.part(0, false).bits(), self.signs(0, false));
        let sign = bits.like(1) << (kind.bits() - 1);
        let bits = if abs { bits & !sign } else { bits };
        compare::is_in_class(if neg { bits ^ sign } else { bits }, kind, b)
    }
}

impl<'b> Lifter<'b, '_> {
    pub(in crate::lift) fn vector_alu(
        &mut self,
        instruction: &Instruction,
        modifiers: &Vector,
    ) -> Result<()> {
        if self.on_plain_words(instruction, modifiers).is_some() {
            return Ok(());
        }
        self.across_lanes(instruction, modifiers).unwrap_or_else(|| self.modified(instruction, modifiers))
    }

    /// Lifts an instruction on 32-bit integers that has no modifiers, if it is one.
    fn on_plain_words(&mut self, instruction: &Instruction, modifiers: &Vector) -> Option<()> {
        let (op, types, [a, b, c, _]) = (instruction.op, instruction.op.types(), instruction.src);
        let is_word =
            |kind| matches!(kind, GuestType::None | GuestType::B32 | GuestType::I32 | GuestType::U32);
        let is_plain = types.src.into_iter().all(is_word)
            && matches!(
                modifiers,
                Vector { abs: 0, neg: 0, op_sel: 0, clamp: false, extension: Extension::None, .. }
            )
            && types.sdst == GuestType::None
            && ![a, b, c].iter().any(|source| matches!(source, Operand::Special(_)));
        let source =
            |operand| if matches!(operand, Operand::None) { self.b.none() } else { self.word(operand, 0) };
        match op.class() {
            _ if !is_plain => return None,
            Class::Compare { condition, kind, .. } => {
                let result = compare::compare(condition, kind, source(a), source(b));
                self.write_mask(instruction.dst, self.ballot(self.exec() & result));
            }
            _ if op == Op::v_mov_b32 => self.write(instruction.dst, self.dword(a)),
            _ if is_word(types.dst) => {
                self.write(instruction.dst, integer::evaluate(op, [source(a), source(b), source(c)])?)
            }
            _ => return None,
        }
        Some(())
    }

    #[inline(never)]
    fn modified(&mut self, instruction: &Instruction, modifiers: &Vector) -> Result<()> {
        let (op, types) = (instruction.op, instruction.op.types());
        if matches!(op, Op::v_qsad_pk_u16_u8 | Op::v_mqsad_pk_u16_u8 | Op::v_mqsad_u32_u8) {
            self.sliding_distances(instruction, modifiers.clamp);
            return Ok(());
        }
        let work = self.prepare(instruction, modifiers)?;
        if let Class::Compare { condition, kind, .. } = op.class() {
            let result = work.compare(condition, kind);
            self.write_mask(instruction.dst, self.ballot(work.lanes & result));
            return Ok(());
        }
        let result = if element(types.src[0]) != types.src[0] && element(types.dst) != types.dst {
            self.compute(&work, false)? & 0xffff | self.compute(&work, true)? << 16
        } else {
            self.compute(&work, false)?
        };
        if op == Op::v_cvt_pkrtz_f16_f32 && !modifiers.clamp {
            self.halves.insert(result.value, [work.source(0, false), work.source(1, false)]);
        }
        let result = self.place(&work, result);
        self.write_where(work.lanes, instruction.dst, result);
        Ok(())
    }

    fn prepare<'i>(&self, instruction: &'i Instruction, modifiers: &'i Vector) -> Result<Work<'i, 'b>> {
        let (lanes, flushes) = (self.exec(), self.flushes_inputs(GuestType::F16));
        let singles = self.singles(instruction);
        let mut work = Work { instruction, modifiers, raw: [self.b.none(); 3], lanes, flushes, singles };
        for (at, &operand) in instruction.src[..3].iter().enumerate() {
            work.raw[at] = match instruction.op.types().src[at] {
                GuestType::None => continue,
                GuestType::Mask => self.mask(operand).lane,
                _ if operand == Operand::Special(Special::LdsDirect) => self.lds_direct(instruction)?,
                _ if work.is_mixed() => self.read(operand, work.source_type(at)),
                kind => self.read(operand, kind),
            };
        }
        if let Some((value, lanes)) = self.data_parallel(instruction.src[0], modifiers.extension) {
            (work.raw[0], work.lanes) = (value, lanes);
        }
        Ok(work)
    }

    /// The result, or one half of a packed one, after the output modifiers.
    fn compute(&mut self, work: &Work<'_, 'b>, high: bool) -> Result<Node<'b>> {
        let (op, kind, clamp) = (work.instruction.op, work.instruction.op.types().dst, work.modifiers.clamp);
        let mut sources = work.sources(high);
        if clamp && kind == GuestType::PackedF16 && !op.name().starts_with("v_pk") {
            sources[..2].iter_mut().for_each(|half| *half = self.modify_float(*half, 0, true));
        }
        if kind == GuestType::F32 && work.singles.flushes_result.truth() == Some(true) {
            sources = self.round_product(op, sources, work.singles);
        }
        let mut result = self.evaluate(work, sources).ok_or_else(|| unsupported(work.instruction))?;
        let mut more = [self.b.word(0); 2];
        if matches!(op, Op::v_dot2_f32_f16 | Op::v_dot2c_f32_f16 | Op::v_dot2_i32_i16 | Op::v_dot2_u32_u16) {
            more = [0, 1].map(|at| work.source(at, true));
            result = self.evaluate(work, [more[0], more[1], result]).unwrap_or(result);
        }
        Ok(match kind {
            _ if kind.is_float() && result.kind().is_float() => {
                let (singles, omod) = (work.singles, work.modifiers.omod);
                let finish = Finish { op, kind: element(kind), sources, singles, omod, clamp };
                self.finish_float(&finish, self.signal(work, high, result))
            }
            GuestType::PackedF16 => {
                let flushes = self.flushes_results(GuestType::F16);
                let half = |at: u32| flush(result.field(at, 16), GuestType::F16, flushes) << at;
                either(flushes, || half(0) | half(16), || result)
            }
            _ if !clamp || sources[0].kind().is_float() || work.instruction.sdst != Operand::None => result,
            _ => integer::saturate(op, sources, more, result),
        })
    }

    /// The result before the output modifiers. Any flag goes to its mask.
    fn evaluate(&mut self, work: &Work<'_, 'b>, sources: [Node<'b>; 3]) -> Option<Node<'b>> {
        let (instruction, [a, b, c]) = (work.instruction, sources);
        let op = instruction.op;
        let (result, flag) = match op {
            Op::v_mov_b32 => return Some(a),
            Op::v_cndmask_b32 => {
                let kind = if b.constant().is_some() { a.kind() } else { b.kind() };
                return Some(c.select(b.cast(kind), a.cast(kind)));
            }
            // The plan's conversions saturate as the guest's do.
            Op::v_cvt_u32_f32 | Op::v_cvt_i32_f32 if a.is_planned() && self.program.options.fast_paths => {
                let conversion = if op == Op::v_cvt_u32_f32 { Alu::ToUnsigned } else { Alu::ToSigned };
                return Some(a.convert(conversion, Type::U32));
            }
            Op::v_mbcnt_lo_u32_b32 | Op::v_mbcnt_hi_u32_b32 => return Some(self.count_below(op, a, b)),
            Op::v_div_fmas_f32 | Op::v_div_fmas_f64 => {
                let nearest = self.fused(op, op.types().dst, a.fma(b, c), sources);
                let sum = match work.singles.wide {
                    true => to_odd(nearest, sources),
                    false => self.directed(op.types().dst, nearest, || Some((nearest, sources))),
                };
                return Some(division::last_step(op, sources, sum, self.mask(instruction.src[3]).lane));
            }
            Op::v_div_scale_f32 | Op::v_div_scale_f64 => division::prescale(op, sources),
            _ if instruction.sdst != Operand::None => {
                let (result, carry) = integer::evaluate_with_carry(op, sources)?;
                (
                    if work.modifiers.clamp { integer::saturate_by_carry(op, result, carry) } else { result },
                    carry,
                )
            }
            _ => {
                let result = float::evaluate(op, sources).or_else(|| integer::evaluate(op, sources));
                return result.or_else(|| convert::evaluate(op, sources));
            }
        };
        self.write_mask(instruction.sdst, self.ballot(work.lanes & flag));
        Some(result)
    }

    /// In IEEE mode, a signalling NaN is not passed over by a minimum or a maximum.
    fn signal(&self, work: &Work<'_, 'b>, high: bool, result: Node<'b>) -> Node<'b> {
        let signalled = || {
            let stem = work.instruction.op.name().rsplit('_').nth(1);
            let signals =
                |at| compare::is_in_class(work.part(at, high).bits(), work.source_type(at), self.b.word(1));
            match stem {
                Some("min" | "max") => (signals(0) | signals(1)).select(result.like(f64::NAN), result),
                _ => result,
            }
        };
        either(self.is_switched(mode::IEEE), signalled, || result)
    }

    /// Sums of byte distances at four places a byte apart, each added to a field of the third source.
    fn sliding_distances(&mut self, instruction: &Instruction, clamp: bool) {
        let ([window, reference, totals, _], types) = (instruction.src, instruction.op.types());
        let (window, masked) = (self.read(window, types.src[0]), instruction.op != Op::v_qsad_pk_u16_u8);
        let (reference, packed) = (self.word(reference, 0), types.dst.bits() == 64);
        let sums = [0, 1, 2, 3].map(|at: u32| {
            let distances = bytes::byte_distances((window >> (8 * at)).low(), reference, masked);
            let (total, largest) = match packed {
                true => (self.read(totals, types.src[2]).field(16 * at, 16).low(), 0xffff),
                false => (self.word(totals, at as usize), u32::MAX),
            };
            if clamp { total + distances.min(total ^ largest) } else { (total + distances) & largest }
        });
        let halves = [0, 2].map(|at| sums[at] | sums[at + 1] << 16);
        for (at, &dword) in if packed { &halves[..] } else { &sums }.iter().enumerate() {
            self.write(after(instruction.dst, at), dword);
        }
    }

    /// The whole register, of which `result` may be only a part.
    fn place(&self, work: &Work<'_, 'b>, result: Node<'b>) -> Node<'b> {
        let instruction = work.instruction;
        let short = instruction.op.types().dst.bits() == 16;
        let (Select { offset, bits }, unused) = match work.modifiers.extension {
            Extension::Sdwa(sdwa) if short || sdwa.dst.bits < 32 => {
                (Select { bits: sdwa.dst.bits.min(16), ..sdwa.dst }, sdwa.unused)
            }
            _ if short => {
                let high = instruction.op == Op::v_fma_mixhi_f16 || work.modifiers.op_sel & 8 != 0;
                (Select { offset: 16 * u8::from(high), bits: 16 }, Unused::Preserve)
            }
            _ => return result,
        };
        let (offset, bits) = (u32::from(offset), u32::from(bits));
        match unused {
            Unused::Pad => result.bits().field(0, bits) << offset,
            Unused::SignExtend => result.bits().signed_field(0, bits) << offset,
            Unused::Preserve => self.insert(instruction.dst, result.bits(), offset, bits),
        }
    }

    /// What a register holds with a field of it replaced.
    pub(in crate::lift) fn insert(
        &self,
        register: Operand,
        value: Node<'b>,
        offset: u32,
        bits: u32,
    ) -> Node<'b> {
        let field = ((1 << bits) - 1) << offset;
        self.word(register, 0) & !field | value << offset & field
    }
}
