//! Element formats of buffers, images and render targets.

use serde::{Deserialize, Serialize};

/// How a channel's bits stand for a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Number {
    /// 0 to 1.
    Unorm,
    /// -1 to 1.
    Snorm,
    /// An unsigned integer read as a float.
    Uscaled,
    /// A signed integer read as a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float. Those of 10 and 11 bits have no sign.
    Float,
    /// 0 to 1 with the sRGB curve on all but the fourth channel.
    Srgb,
}

impl Number {
    /// Whether shaders see integers rather than floats.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }
}

/// How an element holds its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Packing {
    /// One texel, its channels side by side.
    Channels,
    /// Three mantissas and the exponent that they share.
    SharedExponent,
    /// Two texels that share red and blue. Green comes first or second.
    Subsampled {
        /// Whether the lowest byte is a green one.
        green_first: bool,
    },
    /// For each sample of a pixel, the fragment that holds its colour.
    Fmask {
        /// Coverage samples in a pixel.
        samples: u8,
        /// Colours stored for a pixel.
        fragments: u8,
    },
    /// Four by four texels in BC1 to BC7.
    Block(u8),
}

/// An element format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Format {
    /// Channel widths from the lowest bit up (X, Y, Z, W); 0 where a channel is absent.
    pub bits: [u8; 4],
    /// How the channels are read.
    pub number: Number,
    /// How the element holds its texels.
    pub packing: Packing,
}

use Number::*;
use Packing::*;

const FIXED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const ANY: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WIDE: &[Number] = &[Uint, Sint, Float];
const VIDEO: &[Number] = &[Unorm, Snorm, Uint, Srgb];

const fn fmask(samples: u8, fragments: u8) -> Packing {
    Fmask { samples, fragments }
}

/// The first code of each run of formats that differ only in their number type.
const RUNS: &[(u32, [u8; 4], Packing, &[Number])] = &[
    (1, [8, 0, 0, 0], Channels, FIXED),
    (7, [16, 0, 0, 0], Channels, ANY),
    (14, [8, 8, 0, 0], Channels, FIXED),
    (20, [32, 0, 0, 0], Channels, WIDE),
    (23, [16, 16, 0, 0], Channels, ANY),
    (30, [11, 11, 10, 0], Channels, ANY),
    (37, [10, 11, 11, 0], Channels, ANY),
    (44, [2, 10, 10, 10], Channels, FIXED),
    (50, [10, 10, 10, 2], Channels, FIXED),
    (56, [8, 8, 8, 8], Channels, FIXED),
    (62, [32, 32, 0, 0], Channels, WIDE),
    (65, [16, 16, 16, 16], Channels, ANY),
    (72, [32, 32, 32, 0], Channels, WIDE),
    (75, [32, 32, 32, 32], Channels, WIDE),
    (128, [8, 0, 0, 0], Channels, &[Srgb]),
    (129, [8, 8, 0, 0], Channels, &[Srgb]),
    (130, [8, 8, 8, 8], Channels, &[Srgb]),
    (132, [9, 9, 9, 5], SharedExponent, &[Float]),
    (133, [5, 6, 5, 0], Channels, &[Unorm]),
    (134, [5, 5, 5, 1], Channels, &[Unorm]),
    (135, [1, 5, 5, 5], Channels, &[Unorm]),
    (136, [4, 4, 4, 4], Channels, &[Unorm]),
    (137, [4, 4, 0, 0], Channels, &[Unorm]),
    (140, [32, 0, 0, 0], Channels, &[Float]),
    (141, [24, 8, 0, 0], Channels, &[Unorm, Uint]),
    (143, [8, 24, 0, 0], Channels, &[Unorm, Uint]),
    (145, [32, 8, 24, 0], Channels, &[Uint, Float]),
    (147, [8, 8, 8, 8], Subsampled { green_first: false }, VIDEO),
    (151, [8, 8, 8, 8], Subsampled { green_first: true }, VIDEO),
    (156, [8, 0, 0, 0], fmask(2, 1), &[Uint]),
    (157, [8, 0, 0, 0], fmask(4, 1), &[Uint]),
    (158, [8, 0, 0, 0], fmask(8, 1), &[Uint]),
    (159, [8, 0, 0, 0], fmask(2, 2), &[Uint]),
    (160, [8, 0, 0, 0], fmask(4, 2), &[Uint]),
    (161, [8, 0, 0, 0], fmask(4, 4), &[Uint]),
    (162, [16, 0, 0, 0], fmask(16, 1), &[Uint]),
    (163, [16, 0, 0, 0], fmask(8, 2), &[Uint]),
    (164, [32, 0, 0, 0], fmask(16, 2), &[Uint]),
    (165, [32, 0, 0, 0], fmask(8, 4), &[Uint]),
    (166, [32, 0, 0, 0], fmask(8, 8), &[Uint]),
    (167, [32, 32, 0, 0], fmask(16, 4), &[Uint]),
    (168, [32, 32, 0, 0], fmask(16, 8), &[Uint]),
    (169, [32, 32, 0, 0], Block(1), &[Unorm, Srgb]),
    (171, [32, 32, 32, 32], Block(2), &[Unorm, Srgb]),
    (173, [32, 32, 32, 32], Block(3), &[Unorm, Srgb]),
    (175, [32, 32, 0, 0], Block(4), &[Unorm, Snorm]),
    (177, [32, 32, 32, 32], Block(5), &[Unorm, Snorm]),
    // BC6 holds floats either way; the number type tells the unsigned form from the signed.
    (179, [32, 32, 32, 32], Block(6), &[Uscaled, Sscaled]),
    (181, [32, 32, 32, 32], Block(7), &[Unorm, Srgb]),
];

/// The runs spread out by code, so that a draw finds a format with one index.
const BY_CODE: [Option<Format>; 183] = {
    let mut table = [None; 183];
    let mut run = 0;
    while run < RUNS.len() {
        let (first, bits, packing, numbers) = RUNS[run];
        let mut at = 0;
        while at < numbers.len() {
            table[first as usize + at] = Some(Format { bits, number: numbers[at], packing });
            at += 1;
        }
        run += 1;
    }
    table
};

/// For each FORMAT of a colour target, a code of the same layout; 0 where there is none.
const COLOR_LAYOUTS: [u8; 25] =
    [0, 1, 7, 14, 20, 23, 30, 37, 44, 50, 56, 62, 65, 0, 75, 0, 133, 134, 135, 136, 141, 143, 145, 0, 132];

impl Format {
    /// The code of 32_FLOAT. That of 32_FLOAT_CLAMP has the same bits, but stands for fixed-point depth.
    pub const FLOAT_CODE: u32 = 22;

    /// The format of a descriptor's or an MTBUF instruction's format number.
    pub fn from_code(code: u32) -> Option<Self> {
        *BY_CODE.get(code as usize)?
    }

    /// The format's number, if it has one.
    pub fn code(self) -> Option<u32> {
        BY_CODE.iter().position(|&format| format == Some(self)).map(|code| code as u32)
    }

    /// The format of a colour target, from the FORMAT and NUMBER_TYPE of its CB_COLOR_INFO.
    pub fn from_color(format: u32, number_type: u32) -> Option<Self> {
        let layout = Self::from_code((*COLOR_LAYOUTS.get(format as usize)?).into())?;
        let number = *[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb, Float].get(number_type as usize)?;
        Some(Self { number, ..layout })
    }

    /// A format of plain channels.
    pub const fn plain(bits: [u8; 4], number: Number) -> Self {
        Self { bits, number, packing: Channels }
    }

    /// The size of an element.
    pub fn bytes(&self) -> u32 {
        self.bits.iter().map(|&bits| u32::from(bits)).sum::<u32>() / 8
    }

    /// How many of [`Self::bits`] are present.
    pub fn channels(&self) -> usize {
        self.bits.iter().filter(|&&bits| bits != 0).count()
    }

    /// The stored channel that an image's selector of `channel` reads. One or two channels repeat.
    pub fn sampled_channel(&self, channel: usize) -> usize {
        match (self.packing, self.channels()) {
            (Channels, count @ (1 | 2)) => channel % count,
            _ => channel,
        }
    }

    /// The place in an element of a channel's lowest bit.
    pub fn first_bit(&self, channel: usize) -> u32 {
        self.bits[..channel].iter().map(|&bits| u32::from(bits)).sum()
    }

    /// The element whose `chosen` channels are one, or the greatest integer, and whose others are zero.
    pub fn ones(&self, chosen: impl Fn(usize) -> bool) -> [u32; 4] {
        let one = |channel: usize| match (self.packing, self.number, self.bits[channel]) {
            (SharedExponent, ..) => [256, 256, 256, 16][channel],
            (_, Float, 32) => 1f32.to_bits().into(),
            // Five bits of exponent with a bias of 15, and a sign only in the 16-bit float.
            (_, Float, bits) => 15 << bits.min(15).saturating_sub(5),
            (_, Unorm | Srgb | Uint, bits) => (1 << bits) - 1,
            (_, Snorm | Sint, bits) => (1 << (bits - 1)) - 1,
            (_, Uscaled | Sscaled, _) => 1u128,
        };
        let channels = (0..self.channels()).filter(|&channel| chosen(channel));
        let element = channels.fold(0, |element, channel| element | one(channel) << self.first_bit(channel));
        std::array::from_fn(|word| (element >> (32 * word)) as u32)
    }

    /// The width and height of an element in texels.
    pub const fn block(&self) -> [u32; 2] {
        match self.packing {
            Block(_) => [4, 4],
            Subsampled { .. } => [2, 1],
            Channels | SharedExponent | Fmask { .. } => [1, 1],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_agree_with_amds_names() {
        // AMD's names list channels from the highest bit down.
        assert_eq!(Format::from_code(36), Some(Format::plain([11, 11, 10, 0], Float)), "10_11_11_FLOAT");
        assert_eq!(Format::from_code(54), Some(Format::plain([10, 10, 10, 2], Uint)), "2_10_10_10_UINT");
        assert_eq!(Format::from_code(77), Some(Format::plain([32; 4], Float)), "32_32_32_32_FLOAT");
        assert_eq!(Format::from_code(174).map(|f| (f.packing, f.number)), Some((Block(3), Srgb)));
        assert!([0, 78, 127, 155, 183, u32::MAX].iter().all(|&code| Format::from_code(code).is_none()));
    }

    #[test]
    fn colour_targets_share_the_layouts() {
        assert_eq!(Format::from_color(10, 6), Format::from_code(130), "COLOR_8_8_8_8, NUMBER_SRGB");
        assert_eq!(Format::from_color(12, 7), Format::from_code(71), "COLOR_16_16_16_16, NUMBER_FLOAT");
        assert_eq!(Format::from_color(0, 0), None, "COLOR_INVALID");
    }
}
