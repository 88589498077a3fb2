//! The host format that stands for a guest format.

use ash::vk::{self, Format as F, FormatFeatureFlags2 as Can};
use puck_features::Feature;
use puck_hardware::format::Number::{self, *};
use puck_hardware::format::{Format, Packing};

use super::convert::Conversion;
use super::decode;
use crate::{Device, Error, Result};

/// For each stored channel, the component that it is: 0 for red to 3 for alpha.
pub type Order = [u8; 4];

pub const RGBA: Order = [0, 1, 2, 3];
const BGRA: Order = [2, 1, 0, 3];
const ABGR: Order = [3, 2, 1, 0];
const ARGB: Order = [3, 0, 1, 2];

const BYTES: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
const HALVES: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WORDS: &[Number] = &[Uint, Sint, Float];
const PACKED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];

/// Channel widths from the lowest bit up, and the first of a run of formats that differ in number type.
const PLAIN: &[([u8; 4], Order, F, &[Number])] = &[
    ([8, 0, 0, 0], RGBA, F::R8_UNORM, BYTES),
    ([8, 8, 0, 0], RGBA, F::R8G8_UNORM, BYTES),
    ([8, 8, 8, 8], RGBA, F::R8G8B8A8_UNORM, BYTES),
    ([8, 8, 8, 8], BGRA, F::B8G8R8A8_UNORM, BYTES),
    ([16, 0, 0, 0], RGBA, F::R16_UNORM, HALVES),
    ([16, 16, 0, 0], RGBA, F::R16G16_UNORM, HALVES),
    ([16, 16, 16, 16], RGBA, F::R16G16B16A16_UNORM, HALVES),
    ([32, 0, 0, 0], RGBA, F::R32_UINT, WORDS),
    ([32, 32, 0, 0], RGBA, F::R32G32_UINT, WORDS),
    ([32, 32, 32, 32], RGBA, F::R32G32B32A32_UINT, WORDS),
    ([10, 10, 10, 2], RGBA, F::A2B10G10R10_UNORM_PACK32, PACKED),
    ([10, 10, 10, 2], BGRA, F::A2R10G10B10_UNORM_PACK32, PACKED),
    ([11, 11, 10, 0], RGBA, F::B10G11R11_UFLOAT_PACK32, &[Float]),
    ([9, 9, 9, 5], RGBA, F::E5B9G9R9_UFLOAT_PACK32, &[Float]),
    ([5, 6, 5, 0], RGBA, F::B5G6R5_UNORM_PACK16, &[Unorm]),
    ([5, 6, 5, 0], BGRA, F::R5G6B5_UNORM_PACK16, &[Unorm]),
    ([5, 5, 5, 1], BGRA, F::A1R5G5B5_UNORM_PACK16, &[Unorm]),
    ([1, 5, 5, 5], ABGR, F::R5G5B5A1_UNORM_PACK16, &[Unorm]),
    ([1, 5, 5, 5], ARGB, F::B5G5R5A1_UNORM_PACK16, &[Unorm]),
    ([4, 4, 4, 4], ABGR, F::R4G4B4A4_UNORM_PACK16, &[Unorm]),
    ([4, 4, 4, 4], ARGB, F::B4G4R4A4_UNORM_PACK16, &[Unorm]),
];

/// BC1 to BC7. The sRGB or signed form of each follows it.
const BLOCKS: [F; 7] = [
    F::BC1_RGBA_UNORM_BLOCK,
    F::BC2_UNORM_BLOCK,
    F::BC3_UNORM_BLOCK,
    F::BC4_UNORM_BLOCK,
    F::BC5_UNORM_BLOCK,
    F::BC6H_UFLOAT_BLOCK,
    F::BC7_UNORM_BLOCK,
];

const D16: Format = Format::plain([16, 0, 0, 0], Unorm);
const D24: Format = Format::plain([24, 8, 0, 0], Unorm);
const D32: Format = Format::plain([32, 0, 0, 0], Float);

/// Depth as copies see it, from narrow to wide, without stencil and with it.
const DEPTHS: [(Format, [F; 2]); 3] = [
    (D16, [F::D16_UNORM, F::D16_UNORM_S8_UINT]),
    (D24, [F::X8_D24_UNORM_PACK32, F::D24_UNORM_S8_UINT]),
    (D32, [F::D32_SFLOAT, F::D32_SFLOAT_S8_UINT]),
];

/// How the host holds the elements of one plane.
#[derive(Clone, Copy, Debug)]
pub struct HostFormat {
    /// The format of views.
    pub view: F,
    /// The format of the image, which all views that can share it agree on.
    pub image: F,
    /// The component that each of the guest's channels is.
    pub order: Order,
    pub conversion: Option<Conversion>,
}

fn offset(first: F, steps: usize) -> F {
    F::from_raw(first.as_raw() + steps as i32)
}

/// The formats that hold `format`'s bits as they are.
fn matching(format: Format) -> impl Iterator<Item = (F, Order)> {
    PLAIN.iter().filter(move |row| row.0 == format.bits).filter_map(move |&(_, order, first, numbers)| {
        Some((offset(first, numbers.iter().position(|&number| number == format.number)?), order))
    })
}

/// The unsigned format of a size. Every device can copy, sample, store and draw to these.
pub fn raw(bytes: u32) -> F {
    match bytes {
        1 => F::R8_UINT,
        2 => F::R16_UINT,
        4 => F::R32_UINT,
        8 => F::R32G32_UINT,
        _ => F::R32G32B32A32_UINT,
    }
}

/// The narrowest format of four channels that holds every value of `format`.
fn widened(format: Format) -> Format {
    let widest = format.bits.into_iter().max().unwrap_or(32).next_power_of_two().max(8);
    let uniform = format.bits.iter().all(|&bits| bits == widest || bits == 0);
    match format.number {
        Unorm | Srgb | Snorm if widest <= 16 => Format::plain([widest; 4], format.number),
        Uint | Sint => Format::plain([widest; 4], format.number),
        Float if uniform => Format::plain([widest; 4], Float),
        _ => Format::plain([32; 4], Float),
    }
}

impl HostFormat {
    /// A colour format that `can` do something, with the guest's channels as `order` says if that is given.
    pub fn color(device: &Device, format: Format, order: Option<Order>, can: Can) -> Result<Self> {
        let able = |format: F| device.format_features(format).contains(can);
        let lacking = || Error::unsupported(format_args!("the device has no {can:?} format for {format:?}"));
        if let Packing::Block(kind) = format.packing {
            let image = BLOCKS[usize::from(kind) - 1];
            let view = offset(image, usize::from(!matches!(format.number, Unorm | Uscaled)));
            if device.enabled.has(Feature::TextureCompressionBc) && able(view) {
                return Ok(Self { view, image, order: RGBA, conversion: None });
            }
        }
        if let Some(host) = decode::unpacked(format) {
            return Self::unpacked(device, format, host, can);
        }
        let channels = format.channels();
        let in_order = |found: &Order| order.is_none_or(|order| order[..channels] == found[..channels]);
        if let Some((view, order)) = matching(format).find(|(view, order)| in_order(order) && able(*view)) {
            return Ok(Self { view, image: raw(format.bytes()), order, conversion: None });
        }
        let order = order.unwrap_or(RGBA);
        let converted = |host: Format| {
            let (view, _) = matching(host).next().filter(|&(view, _)| able(view))?;
            let conversion = Some(Conversion { guest: format, host, order });
            Some(Self { view, image: raw(host.bytes()), order, conversion })
        };
        let as_floats = || converted(Format::plain([32; 4], Float)).filter(|_| !format.number.is_integer());
        converted(widened(format)).or_else(as_floats).ok_or_else(lacking)
    }

    /// The format `host`, to which the elements of `guest` are unpacked.
    pub fn unpacked(device: &Device, guest: Format, host: Format, can: Can) -> Result<Self> {
        let plain = Self::color(device, host, Some(RGBA), can)?;
        if plain.conversion.is_some() {
            return Err(Error::unsupported(format_args!("the device has no {can:?} format for {host:?}")));
        }
        Ok(Self { conversion: Some(Conversion { guest, host, order: RGBA }), ..plain })
    }

    /// A format whose depth is the first channel of `depth`, with stencil if asked for.
    pub fn depth(device: &Device, depth: Option<Format>, stencil: bool) -> Result<Self> {
        let can = Can::DEPTH_STENCIL_ATTACHMENT | Can::SAMPLED_IMAGE;
        let alone = depth.is_none().then_some((D16, F::S8_UINT));
        let narrowest = DEPTHS.iter().position(|row| depth.is_none_or(|depth| depth == row.0)).unwrap_or(2);
        let wide_enough = DEPTHS[narrowest..].iter().map(|row| (row.0, row.1[usize::from(stencil)]));
        let found =
            alone.into_iter().chain(wide_enough).find(|row| device.format_features(row.1).contains(can));
        let (host, view) = found.ok_or_else(|| {
            Error::unsupported(format_args!("the device has no depth format for {depth:?}"))
        })?;
        let conversion =
            depth.filter(|&guest| guest != host).map(|guest| Conversion { guest, host, order: RGBA });
        Ok(Self { view, image: view, order: RGBA, conversion })
    }
}

/// The aspects that an image of this format has.
pub fn aspects(format: F) -> vk::ImageAspectFlags {
    use vk::ImageAspectFlags as Aspect;
    match DEPTHS.iter().find_map(|row| row.1.iter().position(|&known| known == format)) {
        Some(0) => Aspect::DEPTH,
        Some(_) => Aspect::DEPTH | Aspect::STENCIL,
        None if format == F::S8_UINT => Aspect::STENCIL,
        None => Aspect::COLOR,
    }
}

/// Whether the depth block can write `format`.
pub fn is_depth(format: Format) -> bool {
    DEPTHS.iter().any(|row| row.0 == format)
}

/// The element that stands for a depth of one in an image of this format, or zero if it is a float.
pub fn depth_scale(format: F) -> f32 {
    DEPTHS.iter().find(|row| row.1.contains(&format)).map_or(0.0, |row| element_of_one(row.0))
}

/// The same for a depth format of the guest's.
pub fn element_of_one(format: Format) -> f32 {
    if format.number == Float { 0.0 } else { ((1 << format.bits[0]) - 1) as f32 }
}
