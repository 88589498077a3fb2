//! Packets, registers and descriptors in words.

pub(crate) mod descriptors;
mod names;
pub(crate) mod packets;
pub(crate) mod registers;
pub(crate) mod state;
