//! Numbers and addresses as people write them.

use puck_hardware::GuestAddress;

/// Why some text or value is not a number or an address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    /// The text is not a number, or the number is negative or too large.
    #[error("{0:?} is not an unsigned 64-bit number in decimal or 0x hexadecimal")]
    Syntax(String),
    /// The top 16 bits are neither clear nor copies of bit 47.
    #[error("{0:#x} is not an address: addresses are 48 bits wide, or sign-extended from 48 bits")]
    Address(u64),
}

/// Reads a decimal or `0x` number, in either case and with any `_` separators.
pub fn parse_number(text: &str) -> Result<u64, NumberError> {
    let digits = text.trim().replace('_', "").to_ascii_lowercase();
    match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => digits.parse(),
    }
    .map_err(|_| NumberError::Syntax(text.to_owned()))
}

/// Reads an address, written like any number. Drivers print addresses sign-extended, so those pass too.
pub fn parse_address(text: &str) -> Result<GuestAddress, NumberError> {
    address(parse_number(text)?)
}

pub(crate) fn address(value: u64) -> Result<GuestAddress, NumberError> {
    match value >> 47 {
        0 | 1 | 0x1ffff => Ok(GuestAddress::new(value)),
        _ => Err(NumberError::Address(value)),
    }
}
