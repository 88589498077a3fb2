//! The numbers in an element.

use half::f16;
use puck_hardware::descriptor::select;
use puck_hardware::format::{Format, Number, Packing};

/// Selectors that take the stored channels in their order.
pub(crate) const IN_ORDER: [u32; 4] = [select::X, select::Y, select::Z, select::W];
/// Selectors that show the first channel as grey.
pub(crate) const GREY: [u32; 4] = [select::X, select::X, select::X, select::ONE];
/// How a buffer is read.
pub(crate) const DWORD: Format = Format::plain([32, 0, 0, 0], Number::Uint);
/// How a presented frame is read.
pub(crate) const RGBA8: Format = Format::plain([8; 4], Number::Unorm);

/// The stored channels of an element. The sRGB curve stays on.
pub(crate) fn values(format: &Format, element: &[u8]) -> [f64; 4] {
    let bits = element.iter().rfold(0u128, |rest, &byte| rest << 8 | u128::from(byte));
    let raw = |channel: usize| {
        let shifted = bits.checked_shr(format.first_bit(channel)).unwrap_or(0);
        (shifted & ((1 << format.bits[channel]) - 1)) as u32
    };
    std::array::from_fn(|channel| match (format.packing, format.bits[channel]) {
        (Packing::SharedExponent, _) if channel < 3 => {
            f64::from(raw(channel)) * (f64::from(raw(3)) - 24.0).exp2()
        }
        (Packing::SharedExponent, _) | (_, 0) => f64::from(channel == 3),
        (_, width) => value(format.number, raw(channel), width.into()),
    })
}

fn value(number: Number, raw: u32, width: u32) -> f64 {
    let signed = f64::from((raw << (32 - width)).cast_signed() >> (32 - width));
    let greatest = |width: u32| f64::from(width).exp2() - 1.0;
    match (number, width) {
        (Number::Unorm | Number::Srgb, _) => f64::from(raw) / greatest(width),
        (Number::Snorm, _) => (signed / greatest(width - 1)).max(-1.0),
        (Number::Sint | Number::Sscaled, _) => signed,
        (Number::Float, 32) => f32::from_bits(raw).into(),
        // The short floats are halves without the sign and the last bits.
        (Number::Float, 10 | 11 | 16) => f16::from_bits((raw << 15u32.saturating_sub(width)) as u16).into(),
        _ => raw.into(),
    }
}

/// Red, green, blue and alpha.
pub(crate) fn selected(values: [f64; 4], channels: [u32; 4]) -> [f64; 4] {
    channels.map(|selector| match selector.checked_sub(select::X) {
        Some(channel) => values[channel as usize % 4],
        None => f64::from(selector == select::ONE),
    })
}

/// A format in few words, with its channels from the lowest bit up: `8_8_8_8 srgb`.
pub(crate) fn name(format: &Format) -> String {
    let widths: Vec<String> = format.bits[..format.channels()].iter().map(u8::to_string).collect();
    let layout = match format.packing {
        Packing::Block(number) => format!("BC{number}"),
        Packing::Fmask { .. } => "FMASK".to_owned(),
        _ => widths.join("_"),
    };
    format!("{layout} {}", format!("{:?}", format.number).to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_formats_have_the_values_that_vulkan_defines() {
        let of = |code, element: u32| values(&Format::from_code(code).unwrap(), &element.to_le_bytes());
        assert_eq!(of(36, 0x3c0 | 0x400 << 11 | 0x1c0 << 22), [1.0, 2.0, 0.5, 1.0], "10_11_11_FLOAT");
        assert_eq!(of(132, 256 | 128 << 9 | 16 << 27), [1.0, 0.5, 0.0, 1.0], "5_9_9_9_FLOAT");
        assert_eq!(of(57, 0x0081_807f), [1.0, -1.0, -1.0, 0.0], "8_8_8_8_SNORM");
        assert_eq!(of(29, 0xc000_3800), [0.5, -2.0, 0.0, 1.0], "16_16_FLOAT");
    }
}
