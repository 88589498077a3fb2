//! Operands and their types.

/// Where a value comes from or goes to. A wide operand is named by its first register.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Operand {
    /// The instruction has no operand in this place.
    #[default]
    None,
    /// A scalar register by hardware number, 0 to 127. See the constants for the named ones.
    Sgpr(u8),
    /// A vector register.
    Vgpr(u8),
    /// An inline integer, -16 to 64. It is sign-extended, never converted, for any operand type.
    Integer(i8),
    /// An inline float. It takes the floating-point format of the operand's width.
    Float(f32),
    /// A constant held in the instruction.
    Literal(u32),
    /// A value that is computed on reading.
    Special(Special),
}

impl Operand {
    /// The low half of VCC, which is all of it in wave32.
    pub const VCC: Self = Self::Sgpr(106);
    /// The memory descriptor register.
    pub const M0: Self = Self::Sgpr(124);
    /// Reads as zero at any width, and drops writes.
    pub const NULL: Self = Self::Sgpr(125);
    /// The low half of EXEC, which is all of it in wave32.
    pub const EXEC: Self = Self::Sgpr(126);

    /// The bits that a constant supplies to an operand of type `kind`; `None` for anything else.
    ///
    /// A 16-bit or packed operand gets a dword, whose halves `op_sel` chooses between: an inline
    /// float fills only the low one.
    #[inline]
    pub fn constant(self, kind: Type) -> Option<u64> {
        let bits = match (self, kind.bits()) {
            (Self::Integer(value), 64) => i64::from(value) as u64,
            (Self::Integer(value), _) => u64::from(i32::from(value) as u32),
            (Self::Float(INVERSE_TWO_PI), 64) => 0x3fc4_5f30_6dc9_c882,
            (Self::Float(value), 64) => f64::from(value).to_bits(),
            (Self::Float(value), _) if matches!(kind, Type::F16 | Type::PackedF16) => {
                half::f16::from_f32(value).to_bits().into()
            }
            (Self::Float(value), _) => value.to_bits().into(),
            (Self::Literal(value), _) => match kind {
                Type::F64 => u64::from(value) << 32,
                Type::I64 => i64::from(value as i32) as u64,
                _ => value.into(),
            },
            _ => return None,
        };
        Some(bits)
    }
}

/// The one inline float that is not exact in every format.
pub(crate) const INVERSE_TWO_PI: f32 = 0.159_154_94;

/// A source that is not a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// The start of the flat address range that maps to LDS.
    SharedBase,
    /// The last address of that range.
    SharedLimit,
    /// The start of the flat address range that maps to scratch.
    PrivateBase,
    /// The last address of that range.
    PrivateLimit,
    /// The wave that is leaving an ordered pixel section.
    PopsExitingWaveId,
    /// 1 if VCC is zero.
    Vccz,
    /// 1 if EXEC is zero.
    Execz,
    /// The scalar condition code.
    Scc,
    /// The LDS value that M0 describes, the same in all lanes.
    LdsDirect,
}

/// How an instruction treats an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    /// No operand.
    #[default]
    None,
    /// 16 untyped bits.
    B16,
    /// A signed 16-bit integer.
    I16,
    /// An unsigned 16-bit integer.
    U16,
    /// A half-precision float.
    F16,
    /// 32 untyped bits.
    B32,
    /// A signed 32-bit integer.
    I32,
    /// An unsigned 32-bit integer.
    U32,
    /// A single-precision float.
    F32,
    /// 64 untyped bits.
    B64,
    /// A signed 64-bit integer.
    I64,
    /// An unsigned 64-bit integer.
    U64,
    /// A double-precision float.
    F64,
    /// One bit a lane: one scalar register in wave32, two in wave64.
    Mask,
    /// Two signed 16-bit integers.
    PackedI16,
    /// Two unsigned 16-bit integers.
    PackedU16,
    /// Two half-precision floats.
    PackedF16,
    /// That many consecutive registers: a descriptor, an address or memory data.
    Dwords(u8),
}

impl Type {
    /// The type of `count` registers of raw data.
    pub(crate) const fn untyped(count: u8) -> Self {
        match count {
            0 => Self::None,
            1 => Self::B32,
            2 => Self::B64,
            _ => Self::Dwords(count),
        }
    }

    /// The width of a value; that of a mask is given for wave64.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::None => 0,
            Self::B16 | Self::I16 | Self::U16 | Self::F16 => 16,
            Self::B64 | Self::I64 | Self::U64 | Self::F64 | Self::Mask => 64,
            Self::Dwords(count) => 32 * count as u32,
            _ => 32,
        }
    }

    /// How many registers the operand takes.
    #[inline]
    pub const fn dwords(self, wave64: bool) -> u8 {
        match self {
            Self::Mask if !wave64 => 1,
            _ => self.bits().div_ceil(32) as u8,
        }
    }

    /// Whether the value, or each half of it, is floating point.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64 | Self::PackedF16)
    }

    /// Whether the value, or each half of it, is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64 | Self::PackedI16)
    }
}

/// The types of an instruction's operands, place by place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Types {
    /// The result.
    pub dst: Type,
    /// The second, scalar result.
    pub sdst: Type,
    /// The sources.
    pub src: [Type; 4],
}

/// The first 1,201 bits of 2/pi, from the top down, which `v_trig_preop_f64` reads from a ROM.
pub const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];
