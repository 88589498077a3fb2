//! Subgroup operations, derivatives and clocks.

use puck_features::Feature;
use rspirv::spirv::{self, Capability, Word};

use super::{Result, Writer};
use crate::ir::{Alu, Host, Inst, Span, Type};

impl Writer<'_> {
    pub(super) fn clock(&mut self, device: bool) -> Result<Word> {
        let (feature, scope) = match device {
            true => (Feature::ShaderDeviceClock, spirv::Scope::Device),
            false => (Feature::ShaderSubgroupClock, spirv::Scope::Subgroup),
        };
        self.require("reading a clock", feature, Capability::ShaderClockKHR)?;
        let (kind, scope) = (self.type_of(Type::U64), self.word(scope as u32));
        Ok(self.emit(spirv::Op::ReadClockKHR, kind, &[scope]))
    }

    fn combine(&mut self, op: Alu, span: Span, value: Word) -> Word {
        let op = match op {
            Alu::Add => spirv::Op::GroupNonUniformIAdd,
            Alu::And => spirv::Op::GroupNonUniformBitwiseAnd,
            Alu::Or => spirv::Op::GroupNonUniformBitwiseOr,
            Alu::Xor => spirv::Op::GroupNonUniformBitwiseXor,
            Alu::Min => spirv::Op::GroupNonUniformUMin,
            Alu::Max => spirv::Op::GroupNonUniformUMax,
            Alu::SignedMin => spirv::Op::GroupNonUniformSMin,
            Alu::SignedMax => spirv::Op::GroupNonUniformSMax,
            other => unreachable!("{other:?} is not combined"),
        };
        let operation = match span {
            Span::All => spirv::GroupOperation::Reduce,
            Span::Inclusive => spirv::GroupOperation::InclusiveScan,
            Span::Exclusive => spirv::GroupOperation::ExclusiveScan,
        };
        self.capability(Capability::GroupNonUniform);
        self.capability(Capability::GroupNonUniformArithmetic);
        let scope = self.word(spirv::Scope::Subgroup as u32);
        self.compute(op, Type::U32, &[scope, operation as u32, value])
    }

    pub(super) fn host(&mut self, host: Host, inst: &Inst) -> Word {
        let [a, b, ..] = inst.args.map(|arg| self.id(arg));
        let (op, capability, second) = match host {
            Host::Combine(op, span) => return self.combine(op, span, a),
            Host::PageEntry => return self.page_entry(a),
            Host::Sync { .. } | Host::NoteFault => unreachable!("{host:?} has no value"),
            Host::Derivative(axis) => {
                self.capability(Capability::DerivativeControl);
                return self.compute(
                    if axis == 0 { spirv::Op::DPdxFine } else { spirv::Op::DPdyFine },
                    inst.kind,
                    &[a],
                );
            }
            Host::Any => (spirv::Op::GroupNonUniformAny, Capability::GroupNonUniformVote, None),
            Host::Ballot => (spirv::Op::GroupNonUniformBallot, Capability::GroupNonUniformBallot, None),
            Host::Shuffle => (spirv::Op::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle, Some(b)),
            Host::QuadBroadcast(lane) => (
                spirv::Op::GroupNonUniformQuadBroadcast,
                Capability::GroupNonUniformQuad,
                Some(self.word(lane.into())),
            ),
            Host::QuadSwap(across) => (
                spirv::Op::GroupNonUniformQuadSwap,
                Capability::GroupNonUniformQuad,
                Some(self.word(u32::from(across) - 1)),
            ),
        };
        self.capability(Capability::GroupNonUniform);
        self.capability(capability);
        let operands = [self.word(spirv::Scope::Subgroup as u32), a, second.unwrap_or(0)];
        self.compute(op, inst.kind, &operands[..2 + usize::from(second.is_some())])
    }
}
