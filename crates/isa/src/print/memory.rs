//! Memory instructions and exports.

use std::fmt::Result;

use super::{Printer, joined};
use crate::{Buffer, Class, Dim, Export, Flat, Image, Lds, Op, Operand, ScalarMemory, Segment, Type};

impl Printer<'_, '_> {
    /// Appends the one field that holds both the data and the result.
    fn data(&mut self) -> Result {
        if self.instruction.src[3] == Operand::None { self.dst() } else { self.src(3) }
    }

    pub(super) fn scalar_memory(&mut self, fields: &ScalarMemory) -> Result {
        self.src(2)?;
        self.data()?;
        self.src(0)?;
        let offset =
            format!("{}{:#x}", if fields.offset < 0 { "-" } else { "" }, fields.offset.unsigned_abs());
        match self.instruction.src[1] {
            Operand::None => return Ok(()),
            Operand::NULL if fields.offset != 0 => self.item(offset)?,
            _ => {
                self.src(1)?;
                self.flags(&[(fields.offset != 0, &format!("offset:{offset}"))])?;
            }
        }
        self.flags(&[(fields.glc, "glc"), (fields.dlc, "dlc")])
    }

    pub(super) fn buffer(&mut self, fields: &Buffer) -> Result {
        if self.instruction.op.class() == Class::Hint {
            return Ok(());
        }
        self.data()?;
        self.src_or_off(0)?;
        self.src(1)?;
        self.src(2)?;
        match fields.format {
            None | Some(1) => {}
            Some(code) => {
                write!(self.f, " format:{}", format_name(code).unwrap_or_else(|| code.to_string()))?
            }
        }
        self.flags(&[(fields.idxen, "idxen"), (fields.offen, "offen")])?;
        self.value("offset", fields.offset)?;
        self.caching(fields.glc, fields.slc, fields.dlc)?;
        self.flags(&[(fields.lds, "lds"), (fields.tfe, "tfe")])
    }

    fn caching(&mut self, glc: bool, slc: bool, dlc: bool) -> Result {
        self.flags(&[(glc, "glc"), (slc, "slc"), (dlc, "dlc")])
    }

    pub(super) fn flat(&mut self, fields: &Flat) -> Result {
        self.dst()?;
        if self.instruction.op.types().src[0] != Type::None {
            self.src_or_off(0)?;
        }
        self.src(3)?;
        if fields.segment != Segment::Flat {
            self.src_or_off(1)?;
        }
        self.value("offset", fields.offset)?;
        self.caching(fields.glc, fields.slc, fields.dlc)?;
        self.flags(&[(fields.lds, "lds")])
    }

    pub(super) fn lds(&mut self, fields: &Lds) -> Result {
        self.dst()?;
        (0..3).try_for_each(|index| self.src(index))?;
        let op = self.instruction.op;
        if let Class::Pair { .. } = op.class() {
            self.value("offset0", fields.offset0)?;
            self.value("offset1", fields.offset1)?;
        } else if let Some(pattern) = swizzle(fields.offset()).filter(|_| op == Op::ds_swizzle_b32) {
            write!(self.f, " offset:swizzle({pattern})")?;
        } else {
            self.value("offset", fields.offset())?;
        }
        self.flags(&[(fields.gds, "gds")])
    }

    pub(super) fn image(&mut self, fields: &Image) -> Result {
        // LLVM counts the status register for `tfe` alone, and for stores too.
        let (data, dwords) = match self.instruction.src[3] {
            Operand::None => {
                (self.instruction.dst, self.types.dst.dwords(false) - u8::from(fields.tfe || fields.lwe))
            }
            data => (data, self.types.src[3].dwords(false)),
        };
        self.operand(data, Type::Dwords(dwords + u8::from(fields.tfe)))?;
        let addresses = &fields.addresses[..fields.address_count.into()];
        if self.instruction.dwords > 2 {
            self.item(format_args!("[v{}]", joined(addresses, ", v")))?;
        } else {
            self.operand(self.instruction.src[0], Type::Dwords(fields.address_count))?;
        }
        if matches!(self.instruction.op, Op::image_bvh_intersect_ray | Op::image_bvh64_intersect_ray) {
            self.src(1)?;
            return self.flags(&[(fields.a16, "a16")]);
        }
        // LLVM names eight registers even for a short descriptor.
        self.operand(self.instruction.src[1], Type::Dwords(8))?;
        self.src(2)?;
        self.flags(&[(fields.dmask != 0, &format!("dmask:{:#x}", fields.dmask))])?;
        write!(self.f, " dim:SQ_RSRC_IMG_{}", dim_name(fields.dim))?;
        self.flags(&[(fields.unrm, "unorm")])?;
        self.caching(fields.glc, fields.slc, fields.dlc)?;
        self.flags(&[(fields.r128, "r128"), (fields.a16, "a16"), (fields.tfe, "tfe"), (fields.lwe, "lwe")])?;
        self.flags(&[(fields.d16, "d16")])
    }

    pub(super) fn export(&mut self, fields: &Export) -> Result {
        match fields.target {
            index @ 0..8 => write!(self.f, " mrt{index}"),
            8 => write!(self.f, " mrtz"),
            9 => write!(self.f, " null"),
            index @ 12..=16 => write!(self.f, " pos{}", index - 12),
            20 => write!(self.f, " prim"),
            index @ 32.. => write!(self.f, " param{}", index - 32),
            index => write!(self.f, " invalid_target_{index}"),
        }?;
        for channel in 0..4 {
            match fields.enable >> channel & 1 {
                0 => self.item("off")?,
                _ => self.src(channel >> u8::from(fields.compressed))?,
            }
        }
        self.flags(&[(fields.done, "done"), (fields.compressed, "compr"), (fields.valid_mask, "vm")])
    }
}

fn dim_name(dim: Dim) -> &'static str {
    ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"][dim as usize]
}

/// The formats are numbered by layout, each with a run of number types.
fn format_name(code: u8) -> Option<String> {
    const NUMBERS: [&str; 7] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT"];
    const LAYOUTS: [(&str, std::ops::Range<usize>); 14] = [
        ("8", 0..6),
        ("16", 0..7),
        ("8_8", 0..6),
        ("32", 4..7),
        ("16_16", 0..7),
        ("10_11_11", 0..7),
        ("11_11_10", 0..7),
        ("10_10_10_2", 0..6),
        ("2_10_10_10", 0..6),
        ("8_8_8_8", 0..6),
        ("32_32", 4..7),
        ("16_16_16_16", 0..7),
        ("32_32_32", 4..7),
        ("32_32_32_32", 4..7),
    ];
    let Some(index) = usize::from(code).checked_sub(1) else { return Some("[BUF_FMT_INVALID]".into()) };
    let mut formats =
        LAYOUTS.into_iter().flat_map(|(layout, run)| run.map(move |number| (layout, NUMBERS[number])));
    formats.nth(index).map(|(layout, number)| format!("[BUF_FMT_{layout}_{number}]"))
}

/// The name of a `ds_swizzle_b32` pattern, if it has one.
fn swizzle(bits: u16) -> Option<String> {
    let (and, or, xor) = (bits & 31, bits >> 5 & 31, bits >> 10 & 31);
    let group = 32 - and;
    Some(match bits {
        0 | 0x8100.. => return None,
        0x8000.. => format!("QUAD_PERM,{}", joined([0, 2, 4, 6].map(|lowest| bits >> lowest & 3), ",")),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => format!("SWAP,{xor}"),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => format!("REVERSE,{}", xor + 1),
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            format!("BROADCAST,{group},{or}")
        }
        _ => {
            let (from_zero, from_one) = (or ^ xor, (and | or) ^ xor);
            let letter = |bit: u16| {
                ['0', 'p', 'i', '1'][usize::from((from_zero >> bit & 1) << 1 | from_one >> bit & 1)]
            };
            format!("BITMASK_PERM,\"{}\"", (0..5).rev().map(letter).collect::<String>())
        }
    })
}
