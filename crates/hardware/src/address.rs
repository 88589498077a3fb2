//! Addresses in the guest GPU's address space.

use std::fmt;
use std::ops::Add;

use serde::{Deserialize, Serialize};

/// An address as the guest GPU sees it: 48 bits wide.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "u64", into = "u64")]
pub struct GuestAddress(u64);

impl GuestAddress {
    /// The size of the address space, in bytes.
    pub const LIMIT: u64 = 1 << 48;

    /// Where Puck keeps the global data share: the top of the address space, which no guest is given.
    pub const GDS: Self = Self(Self::LIMIT - Self::GDS_SIZE);

    /// The size of the global data share, in bytes.
    pub const GDS_SIZE: u64 = 0x1_0000;

    /// Where Puck keeps all memory that is on the chip: a page for the global wave sync, and then the global
    /// data share. Every GPU starts with it mapped.
    pub const ON_CHIP: Self = Self(Self::LIMIT - Self::ON_CHIP_SIZE);

    /// The size of that memory, in bytes.
    pub const ON_CHIP_SIZE: u64 = Self::GDS_SIZE + 0x1000;

    /// Keeps the low 48 bits, as the GPU does with the sign-extended addresses that drivers use.
    pub const fn new(address: u64) -> Self {
        Self(address % Self::LIMIT)
    }

    /// Joins the two dwords that packets and user data hold an address in.
    pub const fn from_dwords(low: u32, high: u32) -> Self {
        Self::new((high as u64) << 32 | low as u64)
    }

    /// Joins a pair of base registers, which count in units of 256 bytes.
    pub const fn from_base(low: u32, high: u32) -> Self {
        Self::new((high as u64) << 40 | (low as u64) << 8)
    }

    /// The address as a number.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl Add<u64> for GuestAddress {
    type Output = Self;

    fn add(self, bytes: u64) -> Self {
        Self::new(self.0.wrapping_add(bytes))
    }
}

impl From<u64> for GuestAddress {
    fn from(address: u64) -> Self {
        Self::new(address)
    }
}

impl From<GuestAddress> for u64 {
    fn from(address: GuestAddress) -> Self {
        address.0
    }
}

impl fmt::Display for GuestAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl fmt::Debug for GuestAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_48_bits_count() {
        assert_eq!(GuestAddress::new(0xffff_8001_0000_1000).to_string(), "0x800100001000");
        assert_eq!(GuestAddress::from_base(0x0100_0010, 0xff80).get(), 0x8001_0000_1000);
        assert_eq!((GuestAddress::new(u64::MAX) + 5).get(), 4);
    }
}
