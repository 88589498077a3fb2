//! Buffer elements to register values, and back.

use puck_hardware::descriptor::select;
use puck_hardware::format::{Format, Number};

use crate::float::{self, Rounding};
use crate::{extend, saturate};

fn is_signed(format: Format) -> bool {
    matches!(format.number, Number::Snorm | Number::Sscaled | Number::Sint)
}

/// The lowest bit and the width of each channel.
fn channels(format: Format) -> impl Iterator<Item = (u32, u32)> {
    let widths = format.bits.into_iter().take(format.channels()).map(u32::from);
    widths.scan(0, |next, bits| Some((std::mem::replace(next, *next + bits), bits)))
}

/// The integer that stands for 1.0 in a channel.
fn unit(format: Format, bits: u32) -> f64 {
    match format.number {
        Number::Unorm | Number::Snorm | Number::Srgb => saturate(i128::MAX, bits, is_signed(format)) as f64,
        _ => 1.0,
    }
}

/// The four values of an element, as singles or halves. An absent fourth channel is one.
pub fn unpack(format: Format, element: i128, selectors: [u32; 4], halves: bool) -> [i128; 4] {
    let register = if halves { float::Format::HALF } else { float::Format::SINGLE };
    let real = |value: f64| register.encode(register.round(value, Rounding::Nearest));
    let one = if format.number.is_integer() { 1 } else { real(1.0) };
    let mut values = [0, 0, 0, one];
    for (value, (lowest, bits)) in values.iter_mut().zip(channels(format)) {
        let raw = extend(element >> lowest, bits, is_signed(format));
        *value = match format.number {
            Number::Uint | Number::Sint => raw,
            Number::Float if bits == 32 && !halves => raw,
            Number::Float => real(float::Format::of(bits).decode(raw)),
            Number::Snorm => real((raw as f64 / unit(format, bits)).max(-1.0)),
            _ => real(raw as f64 / unit(format, bits)),
        };
    }
    selectors.map(|selector| match selector {
        select::ONE => one,
        select::X.. => values[(selector - select::X) as usize],
        _ => 0,
    })
}

/// The element for values of `width` bits each. Those out of a channel's range saturate.
pub fn pack(format: Format, values: i128, width: u32) -> i128 {
    let is_signed = is_signed(format);
    let channel = |(index, (lowest, bits)): (u32, (u32, u32))| {
        let raw = extend(values >> (width * index), width, is_signed);
        let real = float::Format::of(width).decode(raw);
        let rounding = if bits < 16 { Rounding::TowardZero } else { Rounding::Nearest };
        let value = match format.number {
            Number::Uint | Number::Sint => saturate(raw, bits, is_signed),
            Number::Float if bits == width => raw,
            Number::Float if bits < 16 && real <= 0.0 => 0,
            Number::Float => float::Format::of(bits).encode(float::Format::of(bits).round(real, rounding)),
            Number::Uscaled | Number::Sscaled => saturate(real as i128, bits, is_signed),
            _ => saturate(float::normalize(real.clamp(-1.0, 1.0), unit(format, bits)), bits, is_signed),
        };
        extend(value, bits, false) << lowest
    };
    (0..).zip(channels(format)).map(channel).fold(0, |element, bits| element | bits)
}
