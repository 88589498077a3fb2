//! The registers that an instruction reads and writes, and where it sends control.

use std::ops::{BitOr, BitOrAssign};

use crate::table::Traits;
use crate::{
    Class, D16, Detail, Encoding, Extension, Image, Instruction, Op, Operand, Segment, Special, Type, Types,
    Unused,
};

/// A set of a wave's registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet {
    /// A bit for each scalar register, by hardware number: VCC, M0 and EXEC too, but never NULL.
    pub scalar: u128,
    /// A bit for each vector register.
    pub vector: [u128; 2],
    /// The scalar condition code.
    pub scc: bool,
}

impl RegisterSet {
    /// The numbers of the scalar registers, in rising order.
    pub fn sgprs(&self) -> impl Iterator<Item = u8> + use<> {
        ones(self.scalar)
    }

    /// The numbers of the vector registers, in rising order.
    pub fn vgprs(&self) -> impl Iterator<Item = u8> + use<> {
        ones(self.vector[0]).chain(ones(self.vector[1]).map(|bit| bit + 128))
    }

    #[inline(always)]
    fn add(&mut self, operand: Operand, kind: Type, wave64: bool) {
        let run = |kind: Type| u128::from((1u32 << kind.dwords(wave64)) - 1);
        match operand {
            Operand::NULL => {}
            Operand::Sgpr(first) => self.scalar |= run(kind) << first & !(1 << 125),
            Operand::Vgpr(first @ ..128) => {
                self.vector[0] |= run(kind) << first;
                self.vector[1] |= run(kind) >> 1 >> (127 - first);
            }
            Operand::Vgpr(first) => self.vector[1] |= run(kind) << (first - 128),
            Operand::Special(special) => self.add_special(special, wave64),
            _ => {}
        }
    }

    #[inline(always)]
    fn add_special(&mut self, special: Special, wave64: bool) {
        self.scc |= special == Special::Scc;
        self.scalar |= Self::behind(special, wave64);
    }

    /// The scalar registers that a special source is computed from.
    #[cold]
    fn behind(special: Special, wave64: bool) -> u128 {
        let mut set = Self::default();
        match special {
            Special::Vccz => set.add(Operand::VCC, Type::Mask, wave64),
            Special::Execz => set.add(Operand::EXEC, Type::Mask, wave64),
            Special::LdsDirect => set.add(Operand::M0, Type::B32, wave64),
            _ => {}
        }
        set.scalar
    }

    /// Adds every general register that an index can reach from `base`.
    #[inline(always)]
    fn add_from(&mut self, base: Operand) {
        match base {
            Operand::Sgpr(first) => self.scalar |= u128::MAX << first & ((1 << 106) - 1),
            Operand::Vgpr(first) => {
                self.vector[0] |= u128::MAX.unbounded_shl(first.into());
                self.vector[1] |= u128::MAX << first.saturating_sub(128);
            }
            _ => {}
        }
    }
}

fn ones(mut bits: u128) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = bits.trailing_zeros() as u8;
        bits &= bits.checked_sub(1)?;
        Some(lowest)
    })
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let vector = [0, 1].map(|half| self.vector[half] | other.vector[half]);
        Self { scalar: self.scalar | other.scalar, vector, scc: self.scc | other.scc }
    }
}

impl BitOrAssign for RegisterSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Instruction {
    /// The types of this instruction's operands: `None` just where it has no operand.
    /// Of an image's addresses, `src[0]` is only the first.
    #[inline]
    pub fn types(&self) -> Types {
        match self.detail {
            Detail::Scalar { .. } | Detail::Vector(_) | Detail::Lds(_) | Detail::Interpolate(_) => {
                self.op.types()
            }
            _ => self.fitted_types(),
        }
    }

    fn fitted_types(&self) -> Types {
        let mut types = self.op.types();
        match self.detail {
            Detail::Buffer(buffer) => {
                types.src[0] = Type::untyped(u8::from(buffer.idxen) + u8::from(buffer.offen));
                types.dst = Type::untyped(types.dst.dwords(false) + u8::from(buffer.tfe));
            }
            Detail::Flat(flat) if flat.segment == Segment::Global && self.src[1] != Operand::None => {
                types.src[0] = Type::U32;
            }
            Detail::Image(image) => self.fit_image(&image, &mut types),
            _ => {}
        }
        let fit = |kind: &mut Type, operand: &Operand| {
            *kind = if *operand == Operand::None { Type::None } else { *kind }
        };
        fit(&mut types.dst, &self.dst);
        types.src.iter_mut().zip(&self.src).for_each(|(kind, operand)| fit(kind, operand));
        types
    }

    fn fit_image(&self, image: &Image, types: &mut Types) {
        let channels = match (self.op, self.op.class()) {
            (Op::image_bvh_intersect_ray | Op::image_bvh64_intersect_ray, _) => return,
            (Op::image_gather4h, _) => 4,
            (_, Class::Sample(sample)) if sample.gather => 4,
            _ => image.dmask.count_ones().max(1) as u8,
        };
        let data = if image.d16 { channels.div_ceil(2) } else { channels };
        let result = match self.op.class() {
            Class::Atomic { operation, .. } if operation.takes_two() => data.div_ceil(2),
            _ => data,
        };
        types.dst = Type::untyped(result + u8::from(image.tfe || image.lwe));
        types.src[3] = Type::untyped(data);
        if image.r128 {
            types.src[1] = Type::Dwords(4);
        }
    }

    /// The registers that the instruction may read.
    ///
    /// They include a result of which an active lane may keep some bits. They do not include a
    /// vector result merely because lanes outside EXEC keep theirs.
    pub fn reads(&self, wave64: bool) -> RegisterSet {
        self.reads_as(&self.types(), wave64)
    }

    /// The registers that the instruction may write.
    pub fn writes(&self, wave64: bool) -> RegisterSet {
        self.writes_as(&self.types(), wave64)
    }

    /// Whether it is arithmetic of the active lanes that reads no scalar register but EXEC, and writes none.
    #[inline]
    pub fn uses_only_vectors(&self) -> bool {
        let is_scalar = |operand: &Operand| matches!(operand, Operand::Sgpr(_) | Operand::Special(_));
        let implies = Traits::VCC_IN | Traits::M0 | Traits::INDEX_SRC | Traits::INDEX_DST | Traits::EXEC;
        matches!((&self.detail, &self.dst, &self.sdst), (Detail::Vector(_), Operand::Vgpr(_), Operand::None))
            && !self.src.iter().any(is_scalar)
            && !self.op.has(implies)
            && self.op != Op::v_writelane_b32
    }

    /// [`Self::reads`] and [`Self::writes`] without the vector registers, in a third of the time.
    #[inline]
    pub fn scalar_effects(&self, wave64: bool) -> (RegisterSet, RegisterSet) {
        let (types, scalars) = (self.types(), |set| RegisterSet { vector: [0; 2], ..set });
        (scalars(self.reads_as(&types, wave64)), scalars(self.writes_as(&types, wave64)))
    }

    #[inline(always)]
    fn reads_as(&self, types: &Types, wave64: bool) -> RegisterSet {
        let op = self.op;
        let mut set = RegisterSet { scc: op.has(Traits::SCC_IN), ..RegisterSet::default() };
        for (&operand, &kind) in self.src.iter().zip(&types.src) {
            set.add(operand, kind, wave64);
        }
        if let Detail::Image(image) = &self.detail {
            for &address in &image.addresses[..image.address_count.into()] {
                set.add(Operand::Vgpr(address), Type::B32, wave64);
            }
        }
        let vector = !matches!(self.detail, Detail::Scalar { .. } | Detail::ScalarMemory(_));
        if op.has(Traits::EXEC_IN) || vector && !matches!(op.class(), Class::Hint) {
            set.add(Operand::EXEC, Type::Mask, wave64);
        }
        if op.has(Traits::VCC_IN) {
            set.add(Operand::VCC, Type::Mask, wave64);
        }
        if self.reads_m0() {
            set.add(Operand::M0, Type::B32, wave64);
        }
        if self.merges() {
            set.add(self.dst, types.dst, wave64);
        }
        if op.has(Traits::INDEX_SRC) {
            set.add_from(self.src[0]);
        }
        if op.has(Traits::INDEX_DST) {
            set.add_from(self.dst);
        }
        set
    }

    #[inline(always)]
    fn writes_as(&self, types: &Types, wave64: bool) -> RegisterSet {
        let op = self.op;
        let mut set = RegisterSet { scc: op.has(Traits::SCC), ..RegisterSet::default() };
        set.add(self.dst, types.dst, wave64);
        set.add(self.sdst, types.sdst, wave64);
        if op.has(Traits::EXEC) {
            set.add(
                Operand::EXEC,
                if op.encoding() == Encoding::Sopk { Type::B64 } else { types.dst },
                wave64,
            );
        }
        if op.has(Traits::INDEX_DST) {
            set.add_from(self.dst);
        }
        match self.src[0] {
            base @ Operand::Vgpr(_) if op == Op::v_swaprel_b32 => set.add_from(base),
            other @ Operand::Vgpr(_) if op.has(Traits::SWAPS) => set.add(other, Type::B32, wave64),
            _ => {}
        }
        set
    }

    #[inline]
    fn reads_m0(&self) -> bool {
        self.op.has(Traits::M0 | Traits::INDEX_SRC | Traits::INDEX_DST | Traits::INTERPOLATES)
            || match self.detail {
                Detail::Lds(lds) => lds.gds,
                Detail::Buffer(buffer) => buffer.lds,
                Detail::Flat(flat) => flat.lds,
                _ => false,
            }
    }

    #[inline]
    fn merges(&self) -> bool {
        let keeps_half = match self.op.class() {
            Class::Load { d16, .. } => d16 != D16::No,
            Class::LoadFormat { components, d16 } => d16 != D16::No && components % 2 == 1,
            _ => self.op.types().dst.bits() == 16,
        };
        match self.detail {
            Detail::Vector(vector) => match vector.extension {
                Extension::Sdwa(sdwa) => sdwa.unused == Unused::Preserve,
                Extension::Dpp(dpp) if !dpp.bound_control || dpp.row_mask & dpp.bank_mask != 0xf => true,
                _ => keeps_half || self.op.has(Traits::MERGES | Traits::SWAPS),
            },
            Detail::Image(image) => image.d16 || image.tfe || image.lwe,
            _ => keeps_half || self.op.has(Traits::MERGES),
        }
    }

    /// Where the branch or direct call at `address` goes when it is taken.
    pub fn branch_target(&self, address: u64) -> Option<u64> {
        let relative = matches!(self.op.class(), Class::Branch(_)) || self.op == Op::s_call_b64;
        match self.detail {
            Detail::Scalar { immediate } if relative => {
                Some(address.wrapping_add_signed(4 + 4 * i64::from(immediate as i16)))
            }
            _ => None,
        }
    }
}
