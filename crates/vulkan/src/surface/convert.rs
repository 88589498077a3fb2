//! Converting elements, where the host has no format with the guest's bits.

use bytemuck::{Pod, Zeroable};
use puck_hardware::format::{Format, Number, Packing};

use super::decode;
use super::formats::Order;
use super::rows::Rows;
use crate::{Context, Error, Helper, Result};

static CONVERT: Helper = Helper { spirv: spirv!("convert.comp") };

/// The number type of the channels that share an exponent, in `convert.comp`.
const MANTISSA: u32 = 7;

const FLOAT_AND_STENCIL: [u8; 4] = [32, 8, 24, 0];

/// A guest format and the host format that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Conversion {
    pub guest: Format,
    pub host: Format,
    /// The host channel of each guest channel.
    pub order: Order,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Side {
    channels: [u32; 4],
    address: u64,
    row_bytes: u32,
    plane_bytes: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Push {
    from: Side,
    to: Side,
    fill: [u32; 4],
    extent: [u32; 2],
    element_bytes: [u32; 2],
}

/// A channel as the shader takes it, or 0 if the format lacks it.
fn channel(format: Format, index: usize) -> u32 {
    let number = match (format.packing, format.number) {
        (Packing::SharedExponent, _) if index == 3 => return 0,
        (Packing::SharedExponent, _) => MANTISSA,
        // The stencil beside a float depth is an integer, and the rest of its dword is unused.
        (_, Number::Float) if format.bits == FLOAT_AND_STENCIL && index == 2 => return 0,
        (_, Number::Float) if format.bits == FLOAT_AND_STENCIL && index == 1 => Number::Uscaled as u32,
        // The curve is left to the host's sRGB format.
        (_, Number::Unorm | Number::Srgb) => 0,
        (_, number) => number as u32,
    };
    format.first_bit(index) | u32::from(format.bits[index]) << 8 | number << 16
}

fn side(rows: &Rows, channels: [u32; 4]) -> Side {
    Side { channels, address: rows.span.address, row_bytes: rows.row_bytes, plane_bytes: rows.plane_bytes }
}

impl Conversion {
    /// Whether the host can hold values that the guest cannot.
    pub fn is_wider(&self) -> bool {
        let narrower = self.guest.bits.iter().any(|&bits| bits != 0 && bits != self.host.bits[0]);
        narrower || self.guest.number != self.host.number
    }

    fn channels(&self) -> [[u32; 4]; 2] {
        let guest: [u32; 4] = std::array::from_fn(|index| channel(self.guest, index));
        [guest, self.order.map(|index| channel(self.host, index.into()))]
    }

    pub fn to_host(self, ctx: &mut Context, from: &Rows, to: &Rows) -> Result<()> {
        if decode::unpacked(self.guest).is_some() {
            return decode::run(ctx, self.guest, from, to);
        }
        let [guest, host] = self.channels();
        // An alpha that the guest lacks is one.
        let has_alpha =
            guest.iter().zip(self.order).any(|(&channel, index)| channel >> 8 & 0xff != 0 && index == 3);
        let fill = if has_alpha { [0; 4] } else { self.host.ones(|index| index == 3) };
        run(ctx, side(from, guest), side(to, host), fill, from, to)
    }

    pub fn to_guest(self, ctx: &mut Context, from: &Rows, to: &Rows) -> Result<()> {
        if decode::unpacked(self.guest).is_some() {
            return Err(Error::unsupported(format_args!("packing texels as {:?}", self.guest.packing)));
        }
        let [guest, host] = self.channels();
        run(ctx, side(from, host), side(to, guest), [0; 4], from, to)
    }
}

fn run(ctx: &mut Context, from: Side, to: Side, fill: [u32; 4], source: &Rows, target: &Rows) -> Result<()> {
    let element_bytes = [source.element_bytes, target.element_bytes];
    let push = Push { from, to, fill, extent: source.size.extent, element_bytes };
    ctx.run(&CONVERT, &[], bytemuck::bytes_of(&push), target.groups_of_dwords())
}
