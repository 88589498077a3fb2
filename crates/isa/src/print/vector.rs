//! Vector ALU and interpolation instructions.

use std::fmt::Result;

use super::{Printer, joined};
use crate::table::Traits;
use crate::{
    Dpp, DppControl, Encoding, Extension, Interpolate, Op, Operand, Sdwa, Select, Type, Unused, Vector,
};

impl Printer<'_, '_> {
    pub(super) fn vector(&mut self, fields: &Vector) -> Result {
        let op = self.instruction.op;
        self.f.write_str(suffix(op, fields))?;
        if !op.has(Traits::EXEC) {
            self.dst()?;
        }
        self.operand(self.instruction.sdst, Type::Mask)?;
        let packed = op.encoding() == Encoding::Vop3p && !op.has(Traits::MIXES);
        let listed = if op.has(Traits::ACCUMULATES) { 2 } else { 3 };
        let count = self.types.src[..listed].iter().filter(|kind| **kind != Type::None).count();
        (0..count)
            .try_for_each(|index| if packed { self.src(index) } else { self.modified(index, fields) })?;
        if op.encoding() == Encoding::Vop3p {
            self.mask("op_sel", fields.op_sel, count, 0)?;
            self.mask("op_sel_hi", fields.op_sel_hi, count, if packed { 0b111 } else { 0 })?;
            self.mask("neg_lo", if packed { fields.neg } else { 0 }, count, 0)?;
            self.mask("neg_hi", fields.neg_hi, count, 0)?;
        } else if matches!(op, Op::v_permlane16_b32 | Op::v_permlanex16_b32) {
            self.mask("op_sel", fields.op_sel, 2, 0)?;
        } else {
            self.mask(
                "op_sel",
                fields.op_sel & !(u8::MAX << count) | fields.op_sel >> 3 << count,
                count + 1,
                0,
            )?;
        }
        self.output_modifiers(fields)?;
        match fields.extension {
            Extension::None => Ok(()),
            Extension::Sdwa(sdwa) => self.sdwa(sdwa),
            Extension::Dpp(dpp) => self.dpp(dpp),
            Extension::Dpp8 { lanes, fetch_inactive } => {
                write!(self.f, " dpp8:[{}]", joined(lanes, ","))?;
                self.value("fi", fetch_inactive)
            }
        }
    }

    pub(super) fn interpolate(&mut self, fields: &Interpolate) -> Result {
        let (op, modifiers) = (self.instruction.op, &fields.modifiers);
        self.f.write_str(suffix(op, modifiers))?;
        self.dst()?;
        match self.instruction.src[0] {
            Operand::Integer(vertex) if op == Op::v_interp_mov_f32 => {
                self.item(["p10", "p20", "p0"][vertex as usize])?
            }
            _ => self.modified(0, modifiers)?,
        }
        self.item(format_args!(
            "attr{}.{}",
            fields.attribute,
            ['x', 'y', 'z', 'w'][usize::from(fields.channel)]
        ))?;
        if self.types.src[2] != Type::None && !op.has(Traits::ACCUMULATES) {
            self.modified(2, modifiers)?;
        }
        self.flags(&[(fields.high, "high")])?;
        self.output_modifiers(modifiers)
    }

    /// Appends a source with its input modifiers.
    fn modified(&mut self, index: usize, fields: &Vector) -> Result {
        let operand = self.instruction.src[index];
        let name = self.named(operand, self.types.src[index]);
        let set = |mask: u8| mask >> index & 1 != 0;
        let extended = matches!(fields.extension, Extension::Sdwa(sdwa) if set(sdwa.sign_extend));
        let integer = !self.types.src[index].is_float() && self.types.src[0].is_float();
        let (before, after) = match (set(fields.neg), set(fields.abs)) {
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if integer => ("sext(", ")"),
            // `-1` would be another constant.
            (true, false) if operand.constant(Type::B32).is_some() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) if extended => ("sext(", ")"),
            (false, false) => ("", ""),
        };
        self.item(format_args!("{before}{name}{after}"))
    }

    /// Appends the low `count` bits of a mask, unless they are the usual ones.
    fn mask(&mut self, name: &str, bits: u8, count: usize, usual: u8) -> Result {
        if (bits ^ usual) & !(u8::MAX << count) == 0 {
            return Ok(());
        }
        write!(self.f, " {name}:[{}]", joined((0..count).map(|index| bits >> index & 1), ","))
    }

    fn output_modifiers(&mut self, fields: &Vector) -> Result {
        let omod = fields.omod;
        self.flags(&[
            (fields.clamp, "clamp"),
            (omod == 1, "mul:2"),
            (omod == 2, "mul:4"),
            (omod == 3, "div:2"),
        ])
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> Result {
        let encoding = self.instruction.op.encoding();
        if encoding != Encoding::Vopc {
            let unused = match sdwa.unused {
                Unused::Pad => "PAD",
                Unused::SignExtend => "SEXT",
                Unused::Preserve => "PRESERVE",
            };
            self.select("dst", sdwa.dst)?;
            write!(self.f, " dst_unused:UNUSED_{unused}")?;
        }
        self.select("src0", sdwa.src[0])?;
        if encoding == Encoding::Vop1 { Ok(()) } else { self.select("src1", sdwa.src[1]) }
    }

    fn select(&mut self, name: &str, select: Select) -> Result {
        match select.bits {
            8 => write!(self.f, " {name}_sel:BYTE_{}", select.offset / 8),
            16 => write!(self.f, " {name}_sel:WORD_{}", select.offset / 16),
            _ => write!(self.f, " {name}_sel:DWORD"),
        }
    }

    fn dpp(&mut self, dpp: Dpp) -> Result {
        match dpp.control {
            DppControl::QuadPermute(lanes) => write!(self.f, " quad_perm:[{}]", joined(lanes, ",")),
            DppControl::RowShiftLeft(count) => write!(self.f, " row_shl:{count}"),
            DppControl::RowShiftRight(count) => write!(self.f, " row_shr:{count}"),
            DppControl::RowRotateRight(count) => write!(self.f, " row_ror:{count}"),
            DppControl::RowMirror => write!(self.f, " row_mirror"),
            DppControl::RowHalfMirror => write!(self.f, " row_half_mirror"),
            DppControl::RowShare(lane) => write!(self.f, " row_share:{lane}"),
            DppControl::RowXor(mask) => write!(self.f, " row_xmask:{mask}"),
        }?;
        write!(self.f, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
        self.value("bound_ctrl", dpp.bound_control)?;
        self.value("fi", dpp.fetch_inactive)
    }
}

/// The suffix that tells the encodings of an opcode apart, where LLVM knows several.
fn suffix(op: Op, fields: &Vector) -> &'static str {
    let single = matches!(op.encoding(), Encoding::Vop3 | Encoding::Vop3p)
        || op.has(Traits::LITERAL | Traits::LITERAL_FACTOR | Traits::SCALAR_DST | Traits::SWAPS)
        || op.types().dst == Type::None
        || matches!(op, Op::v_dot2c_f32_f16 | Op::v_dot4c_i32_i8 | Op::v_pk_fmac_f16);
    match fields.extension {
        Extension::Sdwa(_) => "_sdwa",
        Extension::Dpp(_) | Extension::Dpp8 { .. } => "_dpp",
        Extension::None if single => "",
        Extension::None if fields.long => "_e64",
        Extension::None => "_e32",
    }
}
