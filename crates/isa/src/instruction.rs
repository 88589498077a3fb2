//! A decoded instruction, in a form that is the same for all encodings of an opcode.

use crate::{Op, Operand};

/// One instruction, with the operands that its encoding implies made explicit.
///
/// | Family | `dst` | `src` |
/// | --- | --- | --- |
/// | Scalar ALU | result | sources; SOPK has its register first, then its extended immediate |
/// | Vector ALU | result; a comparison's mask; EXEC for `v_cmpx` | sources; a carry, select mask or accumulator is `src[2]`; the VCC of `v_div_fmas` is `src[3]` |
/// | Scalar memory | data | base, offset register, none, data |
/// | Buffer | data | address, descriptor, offset register, data |
/// | Flat | data | vector address, scalar address, none, data |
/// | LDS | data | address, first data, second data |
/// | Image | data | first address, descriptor, sampler, data |
/// | Interpolation | result | barycentric (or the vertex, as an `Integer`), none, accumulator |
/// | Export | none | the four channels; a compressed export has its two dwords first |
///
/// An atomic has a `dst` only if it returns the old value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    /// The operation.
    pub op: Op,
    /// The encoded length.
    pub dwords: u8,
    /// The result.
    pub dst: Operand,
    /// The carry out, or the flag of `v_div_scale`.
    pub sdst: Operand,
    /// The sources.
    pub src: [Operand; 4],
    /// The fields that only this family has.
    pub detail: Detail,
}

/// The fields of an instruction other than its operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// A scalar ALU or program control instruction.
    Scalar {
        /// The 16 bits of SOPK and SOPP, as encoded.
        immediate: u16,
    },
    /// A vector ALU instruction.
    Vector(Vector),
    /// A scalar memory instruction.
    ScalarMemory(ScalarMemory),
    /// A buffer instruction, typed or not.
    Buffer(Buffer),
    /// A flat, global or scratch instruction.
    Flat(Flat),
    /// A data share instruction.
    Lds(Lds),
    /// An image instruction.
    Image(Image),
    /// A parameter interpolation.
    Interpolate(Interpolate),
    /// An export.
    Export(Export),
}

/// The modifiers of a vector ALU instruction. In the masks, bit `i` is for `src[i]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vector {
    /// Clears the sign. `v_fma_mix*` has it here too, though it is encoded as `neg_hi`.
    pub abs: u8,
    /// Flips the sign, after `abs`; of a packed source, the sign of the low result's input.
    pub neg: u8,
    /// Flips the sign of the input to a packed instruction's high result.
    pub neg_hi: u8,
    /// Takes the high half of a 16-bit source; bit 3 writes the high half of the result.
    /// For `v_permlane*`, bit 0 reads inactive lanes and bit 1 is `bound_ctrl`.
    pub op_sel: u8,
    /// Takes the high half for a packed instruction's high result; marks a half for `v_fma_mix*`.
    pub op_sel_hi: u8,
    /// Clamps a float result to 0..1, or saturates an integer result.
    pub clamp: bool,
    /// Scales a float result before the clamp: 0 by 1, 1 by 2, 2 by 4, 3 by a half.
    pub omod: u8,
    /// Whether this is a 64-bit encoding, VOP3 or VOP3P. That changes no result.
    pub long: bool,
    /// The dword that follows a 32-bit encoding, if any.
    pub extension: Extension,
}

/// Sub-dword addressing or a cross-lane read of `src[0]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    /// Neither.
    #[default]
    None,
    /// Sub-dword addressing.
    Sdwa(Sdwa),
    /// A fixed pattern within rows of 16 lanes.
    Dpp(Dpp),
    /// Any pattern within groups of 8 lanes.
    Dpp8 {
        /// Lane `i` of each group reads lane `lanes[i]` of it.
        lanes: [u8; 8],
        /// Reads an inactive lane's value rather than zero.
        fetch_inactive: bool,
    },
}

/// The parts of registers that an instruction reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdwa {
    /// The part read from each source.
    pub src: [Select; 2],
    /// Bit `i` sign-extends the part of `src[i]`.
    pub sign_extend: u8,
    /// The part that receives the low bits of the result.
    pub dst: Select,
    /// What happens to the rest of the result register.
    pub unused: Unused,
}

/// A part of a dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Select {
    /// Its lowest bit.
    pub offset: u8,
    /// Its width: 8, 16 or 32.
    pub bits: u8,
}

impl Select {
    /// The whole dword.
    pub const DWORD: Self = Self { offset: 0, bits: 32 };
}

/// The fate of the bits outside an SDWA result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// They become zero.
    Pad,
    /// Those above take the sign, those below become zero.
    SignExtend,
    /// They stay.
    Preserve,
}

/// A data-parallel read within rows of 16 lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp {
    /// Which lane each lane reads.
    pub control: DppControl,
    /// Bit `i` lets row `i` write.
    pub row_mask: u8,
    /// Bit `i` lets lanes `4i..4i + 4` of each row write.
    pub bank_mask: u8,
    /// A lane with no valid source reads zero; without this it does not write.
    pub bound_control: bool,
    /// An inactive lane is a valid source.
    pub fetch_inactive: bool,
}

/// The lane that lane `n` of a row reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppControl {
    /// The lane of its quad that is listed at `n % 4`.
    QuadPermute([u8; 4]),
    /// `n + count`, which may lie outside the row.
    RowShiftLeft(u8),
    /// `n - count`, which may lie outside the row.
    RowShiftRight(u8),
    /// `(n - count) % 16`.
    RowRotateRight(u8),
    /// `15 - n`.
    RowMirror,
    /// `n ^ 7`.
    RowHalfMirror,
    /// The given lane.
    RowShare(u8),
    /// `n ^ mask`.
    RowXor(u8),
}

/// The fields of a scalar memory instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScalarMemory {
    /// A byte offset, added to the offset register.
    pub offset: i32,
    /// Globally coherent; an atomic returns the old value.
    pub glc: bool,
    /// Device-level coherent.
    pub dlc: bool,
}

/// The fields of a buffer instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// A byte offset.
    pub offset: u16,
    /// The address holds an offset, after the index if there is one.
    pub offen: bool,
    /// The address holds an index.
    pub idxen: bool,
    /// Globally coherent; an atomic returns the old value.
    pub glc: bool,
    /// System-level coherent.
    pub slc: bool,
    /// Device-level coherent.
    pub dlc: bool,
    /// A load goes to LDS, at M0 + `offset` + 4 * lane, and has no `dst`.
    pub lds: bool,
    /// A load writes one more register, which is non-zero if the memory was not resident.
    pub tfe: bool,
    /// The unified format number of a typed instruction, which overrides the descriptor's.
    pub format: Option<u8>,
}

/// The address space of a flat instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Chosen by each lane's address.
    Flat,
    /// The lane's private memory.
    Scratch,
    /// Ordinary memory.
    Global,
}

/// The fields of a flat, global or scratch instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flat {
    /// The address space.
    pub segment: Segment,
    /// A byte offset.
    pub offset: i32,
    /// Globally coherent; an atomic returns the old value.
    pub glc: bool,
    /// System-level coherent.
    pub slc: bool,
    /// Device-level coherent.
    pub dlc: bool,
    /// A load goes to LDS, at M0 + `offset` + 4 * lane, and has no `dst`.
    pub lds: bool,
}

/// The fields of a data share instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lds {
    /// The first offset of a pair, in elements.
    pub offset0: u8,
    /// The second offset of a pair, in elements.
    pub offset1: u8,
    /// Addresses the global data share.
    pub gds: bool,
}

impl Lds {
    /// The byte offset of an instruction with one address.
    pub fn offset(self) -> u16 {
        u16::from_le_bytes([self.offset0, self.offset1])
    }
}

/// The shape of an image, as an instruction addresses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    /// x.
    D1,
    /// x, y.
    D2,
    /// x, y, z.
    D3,
    /// x, y, face.
    Cube,
    /// x, layer.
    D1Array,
    /// x, y, layer.
    D2Array,
    /// x, y, sample.
    D2Msaa,
    /// x, y, layer, sample.
    D2MsaaArray,
}

impl Dim {
    /// How many values name a texel.
    pub const fn coordinates(self) -> u8 {
        match self {
            Self::D1 => 1,
            Self::D2 | Self::D1Array => 2,
            Self::D3 | Self::Cube | Self::D2Array | Self::D2Msaa => 3,
            Self::D2MsaaArray => 4,
        }
    }

    /// How many derivatives there are for each screen direction.
    pub const fn gradients(self) -> u8 {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }
}

/// The fields of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The channels that the data registers hold; for a gather, the one channel gathered.
    pub dmask: u8,
    /// The shape.
    pub dim: Dim,
    /// Coordinates are in texels.
    pub unrm: bool,
    /// Globally coherent; an atomic returns the old value.
    pub glc: bool,
    /// System-level coherent.
    pub slc: bool,
    /// Device-level coherent.
    pub dlc: bool,
    /// Addresses are 16 bits each, packed in pairs.
    pub a16: bool,
    /// Data is 16 bits a channel, packed in pairs.
    pub d16: bool,
    /// The descriptor has four dwords.
    pub r128: bool,
    /// One more register receives the residency status.
    pub tfe: bool,
    /// One more register receives the level-of-detail warning.
    pub lwe: bool,
    /// The VGPR of each address dword, whether or not they are sequential.
    pub addresses: [u8; 13],
    /// How many of `addresses` the instruction reads.
    pub address_count: u8,
}

/// The fields of a parameter interpolation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interpolate {
    /// The pixel shader input.
    pub attribute: u8,
    /// Its channel.
    pub channel: u8,
    /// A 16-bit interpolation reads the high half of the channel.
    pub high: bool,
    /// The modifiers of the 64-bit encoding.
    pub modifiers: Vector,
}

/// The fields of an export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// 0 to 7 are colour targets, 8 depth, 9 null, 12 to 16 positions, 20 the primitive, and 32
    /// to 63 parameters.
    pub target: u8,
    /// The channels written. A compressed export has two bits for each dword.
    pub enable: u8,
    /// Each source holds two 16-bit channels.
    pub compressed: bool,
    /// The last export of its kind.
    pub done: bool,
    /// EXEC says which pixels are valid.
    pub valid_mask: bool,
}
