//! The guest GPU's address space.
//!
//! Host memory goes in, at guest addresses; checked reads and writes come out, and the host pointers behind a
//! range for whoever shares them with a device. This crate does not know what the bytes mean, nor what a GPU
//! has yet to write to them.

mod fingers;
mod host;
mod protection;
mod reads;
mod sorted;
mod space;
#[cfg(test)]
mod tests;

pub use host::HostMemory;
pub use protection::{Access, PageGuard, Protection};
use puck_hardware::GuestAddress;
pub use reads::ReadLog;
pub use sorted::Sorted;
pub use space::{AddressSpace, Mapping, pages};

/// The granularity of mappings, in bytes.
pub const PAGE_SIZE: u64 = 4096;

/// Why a range cannot be mapped or unmapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MapError {
    /// The range is empty, or is not whole pages.
    #[error("the range of {size:#x} bytes at {address} is not one or more whole 4 KiB pages")]
    NotPages {
        /// The start of the range.
        address: GuestAddress,
        /// Its size in bytes.
        size: u64,
    },
    /// The range passes the end of the address space.
    #[error("the range of {size:#x} bytes at {address} passes the end of the 48-bit address space")]
    OutOfSpace {
        /// The start of the range.
        address: GuestAddress,
        /// Its size in bytes.
        size: u64,
    },
    /// Part of the range is mapped already.
    #[error("the range of {size:#x} bytes at {address} overlaps the mapping at {existing}")]
    Overlap {
        /// The start of the range.
        address: GuestAddress,
        /// Its size in bytes.
        size: u64,
        /// The start of the mapping in the way.
        existing: GuestAddress,
    },
    /// The host has no memory to back the range.
    #[error("cannot allocate {size:#x} bytes of guest memory: {cause}")]
    Allocation {
        /// The size in bytes.
        size: u64,
        /// What the operating system said.
        cause: std::io::ErrorKind,
    },
}

/// An access that reaches an unmapped address. Nothing of it was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("address {unmapped} is not mapped (access of {size} bytes at {address})")]
pub struct AccessError {
    /// The start of the access.
    pub address: GuestAddress,
    /// Its size in bytes.
    pub size: u64,
    /// The first address in it that is not mapped.
    pub unmapped: GuestAddress,
}
