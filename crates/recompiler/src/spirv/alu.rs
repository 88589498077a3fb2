//! The instruction for each arithmetic operation.

use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};

use super::Writer;
use super::types::Shape;
use crate::ir::{Alu, Inst, Type};

enum Form {
    Core(Op),
    /// The guest rounded this result, so the host must not fuse it into the next.
    Rounded(Op),
    Extended(Glsl),
    Special,
}

#[inline(always)]
fn form(op: Alu, logical: bool) -> Form {
    use Form::*;
    match op {
        Alu::And if logical => Core(Op::LogicalAnd),
        Alu::Or if logical => Core(Op::LogicalOr),
        Alu::Xor if logical => Core(Op::LogicalNotEqual),
        Alu::Not if logical => Core(Op::LogicalNot),
        Alu::Add => Core(Op::IAdd),
        Alu::Sub => Core(Op::ISub),
        Alu::Mul => Core(Op::IMul),
        Alu::Div => Core(Op::UDiv),
        Alu::And => Core(Op::BitwiseAnd),
        Alu::Or => Core(Op::BitwiseOr),
        Alu::Xor => Core(Op::BitwiseXor),
        Alu::Not => Core(Op::Not),
        Alu::Shl => Core(Op::ShiftLeftLogical),
        Alu::Shr => Core(Op::ShiftRightLogical),
        Alu::SignedShr => Core(Op::ShiftRightArithmetic),
        Alu::Min => Extended(Glsl::UMin),
        Alu::Max => Extended(Glsl::UMax),
        Alu::SignedMin => Extended(Glsl::SMin),
        Alu::SignedMax => Extended(Glsl::SMax),
        Alu::CountOnes => Core(Op::BitCount),
        Alu::ReverseBits => Core(Op::BitReverse),
        Alu::LowestBit => Extended(Glsl::FindILsb),
        Alu::HighestBit => Extended(Glsl::FindUMsb),
        Alu::Equal => Core(Op::IEqual),
        Alu::Less => Core(Op::ULessThan),
        Alu::SignedLess => Core(Op::SLessThan),
        Alu::Select => Core(Op::Select),
        Alu::Low => Core(Op::UConvert),
        Alu::Bitcast => Core(Op::Bitcast),
        Alu::FloatAdd => Rounded(Op::FAdd),
        Alu::FloatSub => Rounded(Op::FSub),
        Alu::FloatMul => Rounded(Op::FMul),
        Alu::FloatDiv => Core(Op::FDiv),
        Alu::Fma => Extended(Glsl::Fma),
        Alu::Negate => Core(Op::FNegate),
        Alu::Abs => Extended(Glsl::FAbs),
        Alu::FloatMin => Extended(Glsl::NMin),
        Alu::FloatMax => Extended(Glsl::NMax),
        Alu::Floor => Extended(Glsl::Floor),
        Alu::Ceil => Extended(Glsl::Ceil),
        Alu::Trunc => Extended(Glsl::Trunc),
        Alu::RoundEven => Extended(Glsl::RoundEven),
        Alu::Sqrt => Extended(Glsl::Sqrt),
        Alu::InverseSqrt => Extended(Glsl::InverseSqrt),
        Alu::Exp2 => Extended(Glsl::Exp2),
        Alu::Log2 => Extended(Glsl::Log2),
        Alu::Sin => Extended(Glsl::Sin),
        Alu::Cos => Extended(Glsl::Cos),
        Alu::FloatEqual => Core(Op::FOrdEqual),
        Alu::FloatLess => Core(Op::FOrdLessThan),
        Alu::FloatLessEqual => Core(Op::FOrdLessThanEqual),
        Alu::FloatLessGreater => Core(Op::FOrdNotEqual),
        Alu::IsNan => Core(Op::IsNan),
        Alu::FromUnsigned => Core(Op::ConvertUToF),
        Alu::FromSigned => Core(Op::ConvertSToF),
        Alu::ToUnsigned => Core(Op::ConvertFToU),
        Alu::ToSigned => Core(Op::ConvertFToS),
        Alu::Resize => Core(Op::FConvert),
        Alu::MulHigh | Alu::SignedMulHigh | Alu::Pair | Alu::High | Alu::PackHalves | Alu::UnpackHalf => {
            Special
        }
    }
}

impl Writer<'_> {
    #[inline]
    pub(super) fn alu(&mut self, op: Alu, inst: &Inst) -> Word {
        let [a, b, c, _] = inst.args;
        // Most operations are these.
        if let (Form::Core(core), true, false) = (form(op, inst.kind == Type::Bool), b.is_some(), c.is_some())
        {
            return self.compute(core, inst.kind, &[self.id(a), self.id(b)]);
        }
        self.other_alu(op, inst)
    }

    #[inline(never)]
    fn other_alu(&mut self, op: Alu, inst: &Inst) -> Word {
        let [a, b, c, _] = inst.args;
        let ids = [self.id(a), self.id(b), self.id(c)];
        let operands = &ids[..1 + usize::from(b.is_some()) + usize::from(c.is_some())];
        if op == Alu::Select
            && let Some(result) = self.unit_or_opposite_zero(inst)
        {
            return result;
        }
        match (form(op, inst.kind == Type::Bool), op) {
            (Form::Core(core), _) => self.compute(core, inst.kind, operands),
            (Form::Rounded(core), _) => {
                let result = self.compute(core, inst.kind, operands);
                self.rounded(result)
            }
            (Form::Extended(extended), Alu::Fma) => {
                let result = self.extended(extended, inst.kind, operands);
                self.rounded(result)
            }
            (Form::Extended(extended), _) => self.extended(extended, inst.kind, operands),
            (_, Alu::Pair) if self.function.constant(inst.args[1]) == Some(0) => {
                self.compute(Op::UConvert, inst.kind, &ids[..1])
            }
            (_, Alu::Pair) => {
                let halves = self.compute(Op::CompositeConstruct, Type::Words(2), operands);
                self.compute(Op::Bitcast, inst.kind, &[halves])
            }
            (_, Alu::High) => {
                let halves = self.compute(Op::Bitcast, Type::Words(2), operands);
                self.extract(inst.kind, halves, 1)
            }
            (_, Alu::PackHalves) => {
                let both = self.compute(Op::CompositeConstruct, Type::Floats(2), operands);
                self.extended(Glsl::PackHalf2x16, inst.kind, &[both])
            }
            (_, Alu::UnpackHalf) => {
                let both = self.extended(Glsl::UnpackHalf2x16, Type::Floats(2), operands);
                self.extract(inst.kind, both, 0)
            }
            _ => {
                let word = self.type_of(Type::U32);
                let pair = self.shape(Shape::Pair(word));
                let multiply = if op == Alu::MulHigh { Op::UMulExtended } else { Op::SMulExtended };
                let product = self.emit(multiply, pair, &ids[..2]);
                self.extract(inst.kind, product, 1)
            }
        }
    }

    /// Mesa 22.3 takes a choice between a unit and a zero for a conversion, and gives the zero the unit's sign.
    /// Where their signs differ, the choice is made with a mask.
    fn unit_or_opposite_zero(&mut self, inst: &Inst) -> Option<Word> {
        let (yes, no) = (self.function.constant(inst.args[1])?, self.function.constant(inst.args[2])?);
        let (integer, minus_one, ones) = match inst.kind {
            Type::U32 | Type::F32 => (Type::U32, (-1f32).to_bits().into(), u32::MAX.into()),
            Type::U64 | Type::F64 => (Type::U64, (-1f64).to_bits(), u64::MAX),
            _ => return None,
        };
        if yes ^ no != minus_one || ![yes, no].iter().any(|bits| bits & ones >> 1 == 0) {
            return None;
        }
        let [ones, zero, difference, no] = [ones, 0, minus_one, no].map(|bits| self.constant(integer, bits));
        let mask = self.compute(Op::Select, integer, &[self.id(inst.args[0]), ones, zero]);
        let flips = self.compute(Op::BitwiseAnd, integer, &[mask, difference]);
        let bits = self.compute(Op::BitwiseXor, integer, &[flips, no]);
        Some(if integer == inst.kind { bits } else { self.compute(Op::Bitcast, inst.kind, &[bits]) })
    }

    fn extended(&mut self, op: Glsl, kind: Type, operands: &[Word]) -> Word {
        let (kind, result) = (self.type_of(kind), self.new_id());
        self.instruct(Op::ExtInst, &[kind, result, self.glsl, op as u32], operands);
        result
    }
}
