//! Random ALU instructions on a small window of registers. LLVM then picks out the legal ones.

use std::ops::Range;

use fastrand::Rng;
use puck_assembler::telling_dword;
use puck_isa::*;

use crate::rig::{one_in, pick};

pub const VGPRS: Range<u8> = 4..12;
pub const SGPRS: Range<u8> = 20..28;
/// The registers that hold lane masks.
pub const MASKS: [Operand; 3] = [Operand::VCC, Operand::Sgpr(28), Operand::Sgpr(30)];

/// Whether the operation only computes: it does not jump, wait, or touch a hardware register.
pub fn is_alu(op: Op) -> bool {
    use Encoding::*;
    let special = ["reg_", "getpc", "interp"].iter().any(|part| op.name().contains(part));
    matches!(op.encoding(), Sop2 | Sopk | Sop1 | Sopc | Vop2 | Vop1 | Vopc | Vop3 | Vop3p)
        && matches!(op.class(), Class::Other | Class::Compare { .. } | Class::Logic { .. })
        && !special
}

pub fn is_relative(op: Op) -> bool {
    op.name().contains("rel")
}

/// Whether the result may depend on another lane, or on which lane this is.
pub fn crosses_lanes(instruction: &Instruction) -> bool {
    let dpp = matches!(
        instruction.detail,
        Detail::Vector(Vector { extension: Extension::Dpp(_) | Extension::Dpp8 { .. }, .. })
    );
    dpp || ["lane", "mbcnt", "exec"].iter().any(|part| instruction.op.name().contains(part))
}

pub struct Generator<'a> {
    pub rng: &'a mut Rng,
    /// Lane masks and scalar data share their registers.
    pub mixing: bool,
}

impl Generator<'_> {
    pub fn instruction(&mut self, op: Op) -> Instruction {
        let types = op.types();
        if op.name().starts_with('s') {
            let dst = self.scalar_register(op, types.dst);
            let src = types.src.map(|kind| self.scalar_source(op, kind));
            return Instruction { op, dwords: 0, dst, sdst: Operand::None, src, detail: self.immediate() };
        }
        let mut fields = self.modifiers(op);
        let short = !fields.long;
        let mut src = types.src.map(|kind| self.vector_source(op, kind, short));
        let dst = match types.dst {
            Type::Mask => self.mask(short),
            _ if op.name().starts_with("v_read") => self.scalar_register(op, Type::B32),
            kind => self.vgpr(op, kind),
        };
        if let Some(place) = ["mk_", "ak_"].iter().position(|part| op.name().contains(part)) {
            src[1 + place] = self.literal(types.dst);
        } else if op.name().contains("lane") {
            for (operand, kind) in src.iter_mut().zip(types.src).skip(usize::from(op != Op::v_writelane_b32))
            {
                *operand = self.scalar_source(op, kind);
            }
        }
        if let (Extension::Sdwa(_), Operand::Literal(_)) = (fields.extension, src[1]) {
            // LLVM accepts this, and drops the literal.
            src[1] = Operand::Integer(0);
        }
        // The high half of a float constant is such a zero.
        for index in (0..3).filter(|&i| types.src[i].is_float() && src[i].constant(Type::B32).is_some()) {
            fields.op_sel &= !(1 << index);
            fields.op_sel_hi &= !(1 << index);
            if let (Extension::Sdwa(sdwa), 0 | 1) = (&mut fields.extension, index) {
                sdwa.src[index].offset = 0;
            }
        }
        let sdst = if types.sdst == Type::None { Operand::None } else { self.mask(short) };
        Instruction { op, dwords: 0, dst, sdst, src, detail: Detail::Vector(fields) }
    }

    fn immediate(&mut self) -> Detail {
        Detail::Scalar { immediate: telling_dword(self.rng) as u16 }
    }

    fn mask(&mut self, only_vcc: bool) -> Operand {
        match () {
            () if only_vcc => Operand::VCC,
            () if self.mixing && self.rng.bool() => Operand::Sgpr(self.rng.u8(SGPRS) & !1),
            () => pick(self.rng, &MASKS),
        }
    }

    /// Wide operands start at even registers. Relative ones leave room for an index below 4.
    fn within(&mut self, op: Op, window: Range<u8>, kind: Type) -> u8 {
        let dwords = kind.dwords(false);
        let room = if is_relative(op) { 4 } else { 0 };
        self.rng.u8(window.start..=window.end - dwords - room) & !u8::from(dwords > 1)
    }

    fn vgpr(&mut self, op: Op, kind: Type) -> Operand {
        Operand::Vgpr(self.within(op, VGPRS, kind))
    }

    fn scalar_register(&mut self, op: Op, kind: Type) -> Operand {
        match kind {
            Type::None => Operand::None,
            _ if self.mixing && !is_relative(op) && one_in(self.rng, 4) => pick(self.rng, &MASKS),
            _ => Operand::Sgpr(self.within(op, SGPRS, kind)),
        }
    }

    fn scalar_source(&mut self, op: Op, kind: Type) -> Operand {
        let specials = [Special::Scc, Special::Vccz, Special::Execz].map(Operand::Special);
        match self.rng.u8(..12) {
            _ if kind == Type::None => Operand::None,
            _ if is_relative(op) => self.scalar_register(op, kind),
            // As a float, a small integer is a denormal or a NaN.
            0 | 1 if !kind.is_float() => Operand::Integer(self.rng.i8(-16..=64)),
            0..=2 if kind == Type::PackedF16 && op.encoding() == Encoding::Vop2 => self.literal(kind),
            0..=2 => {
                Operand::Float(pick(self.rng, &[0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.159_154_94]))
            }
            3 => self.literal(kind),
            4 => pick(self.rng, &[Operand::NULL, Operand::Integer(0)]),
            5 if self.mixing => {
                pick(self.rng, &[Operand::EXEC, Operand::EXEC, specials[0], specials[1], specials[2]])
            }
            _ => self.scalar_register(op, kind),
        }
    }

    fn literal(&mut self, kind: Type) -> Operand {
        let value = telling_dword(self.rng);
        Operand::Literal(match kind {
            Type::F32 | Type::F64 => value | 1 << 28,
            Type::F16 => value & 0xffff | 1 << 12,
            Type::PackedF16 => value | 0x1000_1000,
            _ if kind.bits() == 16 => value & 0xffff,
            _ => value,
        })
    }

    fn vector_source(&mut self, op: Op, kind: Type, short: bool) -> Operand {
        match kind {
            Type::None => Operand::None,
            Type::Mask => self.mask(short),
            _ if one_in(self.rng, 4) => self.scalar_source(op, kind),
            _ => self.vgpr(op, kind),
        }
    }

    fn modifiers(&mut self, op: Op) -> Vector {
        let types = op.types();
        let signs = (0..3)
            .filter(|&i| types.src[i].is_float() || op == Op::v_cndmask_b32 && i < 2)
            .map(|i| 1 << i)
            .sum::<u8>();
        let mut sparse = |allowed: u8| if one_in(self.rng, 3) { self.rng.u8(..) & allowed } else { 0 };
        let mut fields = Vector { abs: sparse(signs), neg: sparse(signs), long: true, ..Vector::default() };
        let adds = ["add", "sub", "mad", "mul", "dot", "sad"].iter().any(|part| op.name().contains(part));
        fields.clamp = sparse((types.dst.is_float() || adds).into()) != 0;
        fields.omod = sparse(if types.dst.is_float() { 3 } else { 0 });
        match op.encoding() {
            Encoding::Vop3p if op.name().contains("dot") && types.src[0] == Type::B32 => fields.op_sel_hi = 7,
            Encoding::Vop3p => {
                (fields.op_sel, fields.op_sel_hi, fields.neg_hi) = (sparse(7), 7 ^ sparse(7), sparse(signs))
            }
            Encoding::Vop3 => fields.op_sel = sparse(15),
            _ if one_in(self.rng, 3) => {}
            _ => return self.short_form(types, fields),
        }
        fields
    }

    fn short_form(&mut self, types: Types, long: Vector) -> Vector {
        let extension = match self.rng.u8(..8) {
            0..=2 => Extension::Sdwa(self.sdwa(types)),
            3 => Extension::Dpp(self.dpp()),
            4 if self.rng.bool() => {
                Extension::Dpp8 { lanes: [(); 8].map(|()| self.rng.u8(..8)), fetch_inactive: self.rng.bool() }
            }
            _ => Extension::None,
        };
        match extension {
            Extension::Sdwa(_) => Vector { long: false, extension, ..long },
            Extension::Dpp(_) => Vector { abs: long.abs, neg: long.neg, extension, ..Vector::default() },
            _ => Vector { extension, ..Vector::default() },
        }
    }

    /// A float is never cut: its pieces would be denormals, or show the payload of a NaN.
    fn sdwa(&mut self, types: Types) -> Sdwa {
        let mut select = |kind: Type| {
            let bits = if kind.is_float() { kind.bits().min(32) as u8 } else { pick(self.rng, &[8, 16, 32]) };
            Select { offset: self.rng.u8(..32 / bits) * bits, bits }
        };
        let (src, dst) = ([select(types.src[0]), select(types.src[1])], select(types.dst));
        let unused = [Unused::Pad, Unused::Preserve, Unused::SignExtend];
        // No guide says what becomes of the high half when a 16-bit result is to fill a dword.
        let choices = if dst.bits == 32 { 1 } else { 3 - usize::from(types.dst.is_float()) };
        let unused = pick(self.rng, &unused[..choices]);
        Sdwa { src, dst, unused, sign_extend: if types.src[0].is_float() { 0 } else { self.rng.u8(..4) } }
    }

    fn dpp(&mut self) -> Dpp {
        use DppControl::*;
        let (count, lanes) = (self.rng.u8(1..16), [(); 4].map(|()| self.rng.u8(..4)));
        let controls =
            [RowShiftLeft, RowShiftRight, RowRotateRight, RowShare, RowXor].map(|make| make(count));
        let control =
            pick(self.rng, &[&controls[..], &[QuadPermute(lanes), RowMirror, RowHalfMirror]].concat());
        let [row_mask, bank_mask] = [(); 2].map(|()| if self.rng.bool() { 15 } else { self.rng.u8(..16) });
        Dpp { control, row_mask, bank_mask, bound_control: self.rng.bool(), fetch_inactive: self.rng.bool() }
    }
}
