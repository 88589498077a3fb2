//! The resource descriptors that shaders hand to memory instructions.

use serde::{Deserialize, Serialize};

use crate::GuestAddress;

/// Where a field is, for code that reads it from a descriptor that only a shader will see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The dword that holds it.
    pub word: usize,
    /// Its lowest bit.
    pub low: u32,
    /// Its width in bits.
    pub width: u32,
}

impl Field {
    /// The bits of its dword that it takes.
    pub const fn mask(self) -> u32 {
        u32::MAX >> (32 - self.width) << self.low
    }

    /// Its value in a descriptor.
    pub const fn get(self, words: &[u32]) -> u32 {
        (words[self.word] & self.mask()) >> self.low
    }

    /// Gives it another value, of which the low bits count.
    pub const fn set(self, words: &mut [u32], value: u32) {
        words[self.word] = words[self.word] & !self.mask() | value << self.low & self.mask();
    }
}

/// Declares accessors and [`Field`]s from rows of `name: dword[low bit, width]` or `name: dword[bit]`.
macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident: $word:literal[$($at:literal),+];)*) => {
        $(fields!(@one $(#[$doc])* $name $word $($at)+);)*
    };
    (@one $(#[$doc:meta])* $name:ident $word:literal $bit:literal) => {
        fields!(@place $name $word $bit 1);
        $(#[$doc])*
        pub const fn $name(&self) -> bool {
            self.0[$word] >> $bit & 1 != 0
        }
    };
    (@one $(#[$doc:meta])* $name:ident $word:literal $low:literal $width:literal) => {
        fields!(@place $name $word $low $width);
        $(#[$doc])*
        pub const fn $name(&self) -> u32 {
            self.0[$word] >> $low & (u32::MAX >> (32 - $width))
        }
    };
    (@place $name:ident $word:literal $low:literal $width:literal) => {
        crate::bits::paste! {
            #[doc = concat!("Where [`Self::", stringify!($name), "`] is.")]
            pub const [<$name:upper>]: Field = Field { word: $word, low: $low, width: $width };
        }
    };
}

/// The values of a `dst_sel` field.
pub mod select {
    /// The constant zero.
    pub const ZERO: u32 = 0;
    /// The constant one.
    pub const ONE: u32 = 1;
    /// The first stored channel. The others follow it.
    pub const X: u32 = 4;
    /// The second stored channel.
    pub const Y: u32 = 5;
    /// The third stored channel.
    pub const Z: u32 = 6;
    /// The fourth stored channel.
    pub const W: u32 = 7;
}

/// Buffers and images keep their four selectors in the low bits of dword 3.
const fn selectors(word: u32) -> [u32; 4] {
    [word & 7, word >> 3 & 7, word >> 6 & 7, word >> 9 & 7]
}

/// A buffer resource (V#).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BufferDescriptor(pub [u32; 4]);

impl BufferDescriptor {
    fields! {
        /// Bits 32 to 47 of the address.
        base_address_hi: 1[0, 16];
        /// Bytes from one record to the next.
        stride: 1[16, 14];
        /// Whether the dwords of neighbouring records are interleaved.
        swizzle_enable: 1[31];
        /// The size in records, or in bytes where the bounds rule says so.
        num_records: 2[0, 32];
        /// The code for [`Format::from_code`](crate::format::Format::from_code).
        format: 3[12, 7];
        /// The four selectors of [`Self::dst_sel`], three bits each.
        selectors: 3[0, 12];
        /// A swizzled buffer interleaves `8 << index_stride` records.
        index_stride: 3[21, 2];
        /// Whether the lane's number is added to the index.
        add_tid_enable: 3[23];
        /// The bounds rule: 0 index and offset, 1 index, 2 only an empty buffer, 3 raw bytes.
        oob_select: 3[28, 2];
        /// Zero for a buffer.
        kind: 3[30, 2];
    }

    /// The address of the first byte.
    pub fn base(&self) -> GuestAddress {
        GuestAddress::new(u64::from(self.base_address_hi()) << 32 | u64::from(self.0[0]))
    }

    /// What each result channel reads, as [`select`] values.
    pub const fn dst_sel(&self) -> [u32; 4] {
        selectors(self.0[3])
    }
}

/// A bounding volume hierarchy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BvhDescriptor(pub [u32; 4]);

impl BvhDescriptor {
    fields! {
        /// Bits 8 to 39 of the address.
        base_address: 0[0, 32];
        /// Bits 40 to 47 of the address.
        base_address_hi: 1[0, 8];
        /// How much farther a ray may go in a box, in parts of 2^24.
        box_grow_value: 1[23, 8];
        /// Whether the children that a ray meets come nearest first.
        box_sort_en: 1[31];
        /// The low bits of the index of the last node, in units of 64 bytes.
        last_node: 2[0, 32];
        /// Its other bits.
        last_node_hi: 3[0, 10];
        /// Whether a triangle yields barycentrics rather than its id.
        triangle_return_mode: 3[24];
    }
}

/// The shape of an image, from its descriptor's TYPE field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageKind {
    /// One row.
    D1,
    /// One plane.
    D2,
    /// A volume.
    D3,
    /// Layers in groups of six faces.
    Cube,
    /// Layers of one row.
    D1Array,
    /// Layers of one plane.
    D2Array,
    /// One multisampled plane.
    D2Msaa,
    /// Layers of one multisampled plane.
    D2MsaaArray,
}

impl ImageKind {
    /// In the order of the TYPE field, and of an instruction's DIM.
    pub const ALL: [Self; 8] = [
        Self::D1,
        Self::D2,
        Self::D3,
        Self::Cube,
        Self::D1Array,
        Self::D2Array,
        Self::D2Msaa,
        Self::D2MsaaArray,
    ];

    /// How many coordinates place a texel within a layer or a face.
    pub const fn axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    /// Whether a layer follows those coordinates.
    pub const fn has_layers(self) -> bool {
        matches!(self, Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }

    /// Whether the level fields hold the sample count instead of mip levels.
    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2MsaaArray)
    }
}

/// An image resource (T#).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageDescriptor(pub [u32; 8]);

impl ImageDescriptor {
    fields! {
        /// Bits 40 to 47 of the address.
        base_address_hi: 1[0, 8];
        /// The finest level that sampling may use, in unsigned 4.8 fixed point.
        min_lod: 1[8, 12];
        /// The code for [`Format::from_code`](crate::format::Format::from_code).
        format: 1[20, 9];
        /// The low two bits of the width less one.
        width_lo: 1[30, 2];
        /// The other bits of the width less one.
        width_hi: 2[0, 12];
        /// The height less one.
        last_row: 2[14, 14];
        /// The first mip level of the view.
        base_level: 3[12, 4];
        /// The four selectors of [`Self::dst_sel`], three bits each.
        selectors: 3[0, 12];
        /// The last mip level of the view, or log2 of the samples.
        last_level: 3[16, 4];
        /// The swizzle mode.
        sw_mode: 3[20, 5];
        /// The order in which a border colour's channels are taken.
        bc_swizzle: 3[25, 3];
        /// The raw TYPE field: 8 to 15 for an image. See [`Self::image_kind`].
        kind: 3[28, 4];
        /// The depth less one of a volume, or the last layer of an array.
        depth: 4[0, 13];
        /// On GFX10.3, the row pitch less one of a linear image that is no array or volume.
        pitch: 4[0, 14];
        /// The first layer of the view.
        base_array: 4[16, 13];
        /// For a volume, 1 makes `base_array` and `depth` select slices of the base level.
        array_pitch: 5[0, 4];
        /// The last mip level of the whole surface, or log2 of the samples.
        max_mip: 5[4, 4];
        /// Sampling a finer level than this, in unsigned 4.8 fixed point, gives a warning.
        min_lod_warn: 5[8, 12];
        /// Whether texels lie at the corners of the grid, rather than in its cells.
        corner_samples: 5[23];
        /// Whether the metadata is interleaved over the pipes.
        meta_pipe_aligned: 6[19];
        /// Whether the image has DCC or HTILE metadata that reads must honour.
        compression_en: 6[21];
        /// Whether DCC takes the highest channel for alpha, rather than the lowest.
        alpha_is_on_msb: 6[22];
        /// Bits 8 to 15 of the metadata's address.
        meta_data_address_lo: 6[24, 8];
    }

    /// The address of the surface. The bits below the block size hold the pipe and bank XOR.
    pub fn base(&self) -> GuestAddress {
        GuestAddress::new(u64::from(self.base_address_hi()) << 40 | u64::from(self.0[0]) << 8)
    }

    /// The address of the DCC or HTILE metadata.
    pub fn meta_data_address(&self) -> GuestAddress {
        GuestAddress::new(u64::from(self.0[7]) << 16 | u64::from(self.meta_data_address_lo()) << 8)
    }

    /// The width of level 0 in texels.
    pub const fn width(&self) -> u32 {
        (self.width_hi() << 2 | self.width_lo()) + 1
    }

    /// The height of level 0 in texels.
    pub const fn height(&self) -> u32 {
        self.last_row() + 1
    }

    /// What each result channel reads, as [`select`] values.
    pub const fn dst_sel(&self) -> [u32; 4] {
        selectors(self.0[3])
    }

    /// The image's shape, or `None` for a null descriptor, which reads zero and drops writes.
    pub const fn image_kind(&self) -> Option<ImageKind> {
        match self.kind().checked_sub(8) {
            Some(at) => Some(ImageKind::ALL[at as usize]),
            None => None,
        }
    }

    /// Whether the bits that no field has are clear, as a driver leaves them.
    pub fn is_plausible(&self) -> bool {
        const UNUSED: [u32; 8] = [0, 0x2000_0000, 0x7000_3000, 0, 0xe000_c000, 0, 0, 0];
        self.0.iter().zip(UNUSED).all(|(word, unused)| word & unused == 0)
    }
}

/// A sampler (S#).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SamplerDescriptor(pub [u32; 4]);

impl SamplerDescriptor {
    fields! {
        /// 0 wrap, 1 mirror, then in pairs of plain and mirror-once: last texel, half border, border.
        clamp_x: 0[0, 3];
        /// As [`Self::clamp_x`], for the second coordinate.
        clamp_y: 0[3, 3];
        /// As [`Self::clamp_x`], for the third coordinate.
        clamp_z: 0[6, 3];
        /// Log2 of the greatest anisotropy.
        max_aniso_ratio: 0[9, 3];
        /// Never, less, equal, less or equal, greater, not equal, greater or equal, always.
        depth_compare_func: 0[12, 3];
        /// Whether coordinates count texels.
        force_unnormalized: 0[15];
        /// Whether the texels are decoded as sRGB whatever their format.
        force_degamma: 0[20];
        /// Whether point sampling takes coordinates as they are, and not rounded to 1/256 of a texel.
        trunc_coord: 0[27];
        /// Whether filtering stops at the edges of a cube's faces.
        disable_cube_wrap: 0[28];
        /// How texels are combined: 0 blend, 1 minimum, 2 maximum.
        filter_mode: 0[29, 2];
        /// Whether sRGB texels are left encoded.
        skip_degamma: 0[31];
        /// The lower LOD clamp, in unsigned 4.8 fixed point.
        min_lod: 1[0, 12];
        /// The upper LOD clamp, in unsigned 4.8 fixed point.
        max_lod: 1[12, 12];
        /// The LOD bias, in signed 6.8 fixed point.
        lod_bias: 2[0, 14];
        /// 0 point, 1 bilinear; 2 and 3 are their anisotropic forms.
        xy_mag_filter: 2[20, 2];
        /// As [`Self::xy_mag_filter`], for minification.
        xy_min_filter: 2[22, 2];
        /// Between the slices of a volume: 0 as within them, 1 point, 2 linear.
        z_filter: 2[24, 2];
        /// 0 none, 1 point, 2 linear.
        mip_filter: 2[26, 2];
        /// Whether anisotropy is off for an image of one level.
        aniso_override: 2[29];
        /// The entry of the border colour table.
        border_color_ptr: 3[0, 12];
        /// 0 transparent black, 1 opaque black, 2 opaque white, 3 from the table.
        border_color_type: 3[30, 2];
    }

    /// The sampler in the first four of as many dwords as an image has.
    pub const fn of([a, b, c, d, ..]: [u32; 8]) -> Self {
        Self([a, b, c, d])
    }

    /// Whether every field has a value that means something, and the bits that no field has are clear.
    pub const fn is_plausible(&self) -> bool {
        const UNUSED_IN_LAST: u32 = 0x1fff_f000;
        let is_known = self.max_aniso_ratio() <= 4 && self.filter_mode() < 3 && self.z_filter() < 3;
        is_known && self.mip_filter() < 3 && self.0[3] & UNUSED_IN_LAST == 0
    }

    /// The three clamp modes.
    pub const fn clamps(&self) -> [u32; 3] {
        [self.clamp_x(), self.clamp_y(), self.clamp_z()]
    }

    /// The LOD bias in levels.
    pub fn lod_bias_levels(&self) -> f32 {
        ((self.lod_bias() << 18) as i32 >> 18) as f32 / 256.0
    }
}
