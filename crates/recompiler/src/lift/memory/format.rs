//! Converts between an element in memory and its channels in registers.
//!
//! The format is a value like any other: if it is a constant, all but its own case folds away.

use puck_hardware::descriptor::select;
use puck_hardware::format::{Format, Number, Packing};

use crate::ir::{Alu, Builder, Node, Type};
use crate::lift::alu::{pack_half, pack_half_toward_zero, to_integer, to_normalized, unpack_half};
use crate::lift::{either, pick};

/// Buffer descriptors have seven bits for the format.
const BUFFER_FORMATS: u32 = 128;

/// The layout of an element.
#[derive(Clone, Copy)]
pub(in crate::lift) struct Element<'b> {
    widths: [Node<'b>; 4],
    number: Node<'b>,
}

/// A format in one dword: six bits for each width, and then the number type.
fn summary(format: Format) -> u32 {
    format.bits.iter().rev().fold(format.number as u32, |bits, &width| bits << 6 | u32::from(width))
}

impl<'b> Element<'b> {
    /// The element of a buffer with the given format number. An invalid one has no channels.
    pub fn of_buffer(code: Node<'b>) -> Self {
        let b = code.builder;
        let row =
            |code| Format::from_code(code).filter(|format| format.packing == Packing::Channels).map(summary);
        Self::from_summary(match code.constant() {
            Some(code) => b.word(row(code as u32).unwrap_or(0)),
            None => (0..BUFFER_FORMATS)
                .filter_map(|known| Some((known, row(known)?)))
                .fold(b.word(0), |rest, (known, row)| code.equals(known).select(b.word(row), rest)),
        })
    }

    pub fn of_format(builder: &'b Builder, format: Format) -> Self {
        Self::from_summary(builder.word(summary(format)))
    }

    fn from_summary(summary: Node<'b>) -> Self {
        Self { widths: [0, 6, 12, 18].map(|at| summary.field(at, 6)), number: summary >> 24 }
    }

    pub fn bytes(&self) -> Node<'b> {
        self.offset(4) >> 3
    }

    fn offset(&self, channel: usize) -> Node<'b> {
        self.widths[..channel].iter().fold(self.number.like(0), |sum, &width| sum + width)
    }

    fn is(&self, numbers: &[Number]) -> Node<'b> {
        self.number.like(numbers.iter().map(|&number| 1 << number as u32).sum::<u32>()).bit(self.number)
    }

    fn is_integer(&self) -> Node<'b> {
        self.is(&[Number::Uint, Number::Sint])
    }

    fn is_signed(&self) -> Node<'b> {
        self.is(&[Number::Snorm, Number::Sscaled, Number::Sint])
    }

    /// The number one, as a channel holds it.
    pub fn one(&self) -> Node<'b> {
        self.is_integer().select(self.number.like(1), 1f32.to_bits())
    }

    /// A channel in 16 bits.
    pub fn narrow(&self, channel: Node<'b>) -> Node<'b> {
        either(self.is_integer(), || channel.bits(), || pack_half(channel.float()))
    }

    /// A channel that was given in 16 bits.
    pub fn widen(&self, half: Node<'b>) -> Node<'b> {
        let integer = || either(self.is_signed(), || half.signed_field(0, 16), || half);
        either(self.is_integer(), integer, || unpack_half(half).bits())
    }

    /// The largest number that a channel's bits hold.
    fn largest(&self, width: Node<'b>) -> Node<'b> {
        width.like(u32::MAX) >> (width.like(32) - width + self.is_signed().as_bit())
    }

    /// The channels of an element. Absent ones are zero, but for a fourth, which is one.
    pub fn unpack(&self, dwords: [Node<'b>; 4]) -> [Node<'b>; 4] {
        std::array::from_fn(|channel| {
            let (width, offset) = (self.widths[channel], self.offset(channel));
            let absent =
                || (self.widths[0].is_nonzero() & width.builder.truth(channel == 3)).select(self.one(), 0);
            either(width.is_nonzero(), || self.decode(pick(offset >> 5, &dwords) >> offset, width), absent)
        })
    }

    /// The channel in the low `width` bits of `bits`.
    fn decode(&self, bits: Node<'b>, width: Node<'b>) -> Node<'b> {
        let integer = either(self.is_signed(), || bits.signed_field(0, width), || bits & self.largest(width));
        let scaled = || integer.convert(Alu::FromSigned, Type::F32);
        let largest = || self.largest(width).convert(Alu::FromSigned, Type::F32);
        let normalized =
            || either(self.is_signed(), || (scaled() / largest()).max(-1.0), || scaled() / largest());
        // Floats of 10 and 11 bits are halves with no sign and a shorter fraction.
        let small = || unpack_half(integer << (width.like(15) - width.min(15))).bits();
        let float = || either(width.equals(32), || integer, small);
        let fixed = || either(self.is(&[Number::Uscaled, Number::Sscaled]), scaled, normalized).bits();
        either(self.is_integer(), || integer, || either(self.is(&[Number::Float]), float, fixed))
    }

    pub fn pack(&self, channels: [Node<'b>; 4]) -> [Node<'b>; 4] {
        let mut dwords = [self.number.like(0); 4];
        for (channel, value) in channels.into_iter().enumerate() {
            let (width, offset) = (self.widths[channel], self.offset(channel));
            let bits = || {
                (self.encode(value.bits(), width) & width.like(u32::MAX) >> (width.like(32) - width))
                    << offset
            };
            let bits = either(width.is_nonzero(), bits, || width.like(0));
            for (at, dword) in dwords.iter_mut().enumerate().take(channel + 1) {
                *dword = *dword | (offset >> 5).equals(at as u32).select(bits, 0);
            }
        }
        dwords
    }

    fn encode(&self, value: Node<'b>, width: Node<'b>) -> Node<'b> {
        let (largest, signed) = (self.largest(width), self.is_signed());
        let saturated = |integer: Node<'b>| {
            let between = || integer.binary(Alu::SignedMax, !largest).binary(Alu::SignedMin, largest);
            either(signed, between, || integer.min(largest))
        };
        let by_sign =
            |convert: &dyn Fn(bool) -> Node<'b>| either(signed, || convert(true), || convert(false));
        let scaled = || saturated(by_sign(&|signed| to_integer(value.float(), signed)));
        let normalized = || {
            by_sign(&|signed| {
                to_normalized(value.float(), largest.convert(Alu::FromSigned, Type::F32), signed)
            })
        };
        // The floats without a sign are rounded toward zero.
        let unsigned =
            || pack_half_toward_zero(value.float().less(0.0).select(value.builder.float(0.0), value.float()));
        let small = || {
            either(width.equals(16), || pack_half(value.float()), || unsigned() >> (width.like(15) - width))
        };
        let float = || either(width.equals(32), || value, small);
        let fixed = || either(self.is(&[Number::Uscaled, Number::Sscaled]), scaled, normalized);
        either(self.is_integer(), || saturated(value), || either(self.is(&[Number::Float]), float, fixed))
    }
}

/// Routes stored channels to x, y, z and w by a descriptor's four selectors.
pub(in crate::lift) fn select_channels<'b>(
    stored: [Node<'b>; 4],
    selectors: Node<'b>,
    one: Node<'b>,
) -> [Node<'b>; 4] {
    let ([x, y, z, w], zero) = (stored, one.like(0));
    [0, 3, 6, 9].map(|at| pick(selectors.field(at, 3), &[zero, one, zero, zero, x, y, z, w]))
}

/// The stored channels that would read back as `values`. Of several, the first counts.
pub(in crate::lift) fn unselect_channels<'b>(values: [Node<'b>; 4], selectors: Node<'b>) -> [Node<'b>; 4] {
    [select::X, select::Y, select::Z, select::W].map(|stored| {
        let choose =
            |rest, at: usize| selectors.field(3 * at as u32, 3).equals(stored).select(values[at], rest);
        (0..4).rev().fold(selectors.like(0), choose)
    })
}
