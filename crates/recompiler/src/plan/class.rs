//! The part of an image or sampler descriptor that an instruction's translation depends on.
//!
//! Descriptors of one class share code. A class is two of the descriptor's dwords, with all else cleared.

use puck_hardware::descriptor::{Field, ImageDescriptor as Image, ImageKind, SamplerDescriptor as Sampler};
use puck_hardware::format::{Format, Number, Packing};
use serde::{Deserialize, Serialize};

/// The bit of a clamp mode that makes it reach the border colour.
pub(crate) const BORDER: u32 = 4;

/// Set in every sampler's class, since zero stands for a null image.
const A_SAMPLER: u64 = 1 << 63;

/// How an instruction divides descriptors into classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Sort {
    Image(Needs),
    /// For an instruction whose address is of this kind.
    Sampler(ImageKind),
}

/// What an instruction does with an image. Its kind and its number type always count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Needs {
    /// What the instruction's address is for.
    pub address: ImageKind,
    /// It samples, so whether the image has a clamp of its own counts.
    pub samples: bool,
    pub compares: bool,
    pub stores: bool,
    /// The whole format counts.
    pub format: bool,
    /// So does the order of the channels, and of a border's.
    pub border: bool,
    /// Whether there are several levels counts.
    pub mipped: bool,
    /// The first and the last level count.
    pub levels: bool,
}

impl Needs {
    pub fn of(address: ImageKind) -> Self {
        let [samples, compares, stores, format, border, mipped, levels] = [false; 7];
        Self { address, samples, compares, stores, format, border, mipped, levels }
    }

    fn class(self, image: Image) -> Option<Image> {
        let (_, format) = image.image_kind().zip(Format::from_code(image.format()))?;
        let mut class = Image::default();
        let mut keep = |place: Field| place.set(&mut class.0, place.get(&image.0));
        keep(Image::KIND);
        keep(Image::FORMAT);
        if self.border {
            [Image::SELECTORS, Image::BC_SWIZZLE].into_iter().for_each(&mut keep);
        }
        if self.levels {
            [Image::BASE_LEVEL, Image::LAST_LEVEL].into_iter().for_each(&mut keep);
        } else if self.mipped {
            Image::LAST_LEVEL.set(&mut class.0, (image.last_level() > image.base_level()).into());
        }
        Image::MIN_LOD.set(&mut class.0, (self.samples && image.min_lod() != 0).into());
        if !(self.format || self.border) {
            // The formats of one 32-bit channel stand for all of their number type.
            let before = [Number::Sint, Number::Uint].iter().position(|&number| number == format.number);
            Image::FORMAT.set(&mut class.0, Format::FLOAT_CODE - before.map_or(0, |at| at as u32 + 1));
        }
        Some(class)
    }

    /// Whether the instruction makes sense with such an image.
    fn admits(self, image: Image) -> bool {
        let Some((kind, format)) = image.image_kind().zip(Format::from_code(image.format())) else {
            return false;
        };
        let flat = |kind: ImageKind| kind.axes() == 2 && !kind.is_multisampled();
        // Without a sampler, a volume and an array of planes have the same addresses.
        let by_slices = !self.samples && kind.axes() + self.address.axes() == 5;
        let shaped = kind.axes() == self.address.axes() || by_slices && (flat(kind) || flat(self.address));
        shaped
            && kind.is_multisampled() == self.address.is_multisampled()
            && !(self.samples && kind.is_multisampled())
            && !(self.compares && (kind == ImageKind::D3 || format.number.is_integer()))
            && (!self.stores || is_storable(format))
    }
}

/// Whether a shader can convert the format's texels itself.
pub(crate) fn has_plain_texels(format: Format) -> bool {
    format.packing == Packing::Channels && format.bytes().is_power_of_two()
}

pub(crate) fn is_storable(format: Format) -> bool {
    has_plain_texels(format) || format.packing == Packing::SharedExponent
}

fn sampler_class(sampler: Sampler, address: ImageKind) -> Sampler {
    let mut class = Sampler::default();
    let mut keep = |place: Field| place.set(&mut class.0, place.get(&sampler.0));
    [Sampler::FORCE_UNNORMALIZED, Sampler::FORCE_DEGAMMA, Sampler::SKIP_DEGAMMA]
        .into_iter()
        .for_each(&mut keep);
    let clamps = [Sampler::CLAMP_X, Sampler::CLAMP_Y, Sampler::CLAMP_Z].into_iter().take(address.axes());
    clamps.filter(|place| place.get(&sampler.0) & BORDER != 0).for_each(&mut keep);
    if address == ImageKind::Cube {
        keep(Sampler::DISABLE_CUBE_WRAP);
    }
    if sampler.max_aniso_ratio() != 0 {
        keep(Sampler::ANISO_OVERRIDE);
    }
    // The filter across slices counts only where it differs from that within them.
    let blends = [sampler.xy_mag_filter(), sampler.xy_min_filter()].map(|filter| filter & 1 != 0);
    let differs = matches!((sampler.z_filter(), blends), (1, [true, _] | [_, true]) | (2, [false, false]));
    if address == ImageKind::D3 && differs {
        keep(Sampler::Z_FILTER);
    }
    // Rounding the coordinates counts only where single texels are read.
    let is_point = sampler.xy_mag_filter() | sampler.xy_min_filter() == 0 && address != ImageKind::Cube;
    Sampler::TRUNC_COORD.set(&mut class.0, (sampler.trunc_coord() || !is_point).into());
    class
}

impl Sort {
    /// The length of a descriptor in dwords.
    pub fn dwords(self) -> usize {
        if matches!(self, Self::Image(_)) { 8 } else { 4 }
    }

    /// The two dwords that a class is made of.
    pub fn places(self) -> [usize; 2] {
        if matches!(self, Self::Image(_)) { [1, 3] } else { [0, 2] }
    }

    /// The descriptor that has nothing but `class`.
    pub fn example(self, class: u64) -> [u32; 8] {
        let ([low, high], mut words) = (self.places(), [0; 8]);
        (words[low], words[high]) = (class as u32, (class >> 32) as u32);
        words
    }

    /// The class of a descriptor, which is zero for a null image.
    pub fn class(self, words: [u32; 8]) -> u64 {
        let join =
            |words: &[u32]| u64::from(words[self.places()[1]]) << 32 | u64::from(words[self.places()[0]]);
        match self {
            Self::Image(needs) => needs.class(Image(words)).map_or(0, |class| join(&class.0)),
            Self::Sampler(address) => join(&sampler_class(Sampler::of(words), address).0) | A_SAMPLER,
        }
    }

    /// Whether a descriptor belongs in a table. Where the table's end is a guess, what has unused bits set
    /// is taken for other data.
    pub fn admits(self, words: [u32; 8], guessed: bool) -> bool {
        match self {
            Self::Image(needs) => needs.admits(Image(words)) && (!guessed || Image(words).is_plausible()),
            Self::Sampler(_) => !guessed || Sampler::of(words).is_plausible(),
        }
    }
}
