//! Packets that the frontend takes, and the commands that it puts in their place.

use std::ops::Range;

use puck_hardware::GuestAddress;

use crate::Queue;

/// The room that each queue has for the commands that replace its hooked packets.
pub const REPLACEMENT_BYTES: u64 = 64 << 10;

/// Where those commands lie: like the global data share, above what any guest is given.
const REPLACEMENTS: Range<u64> = GuestAddress::LIMIT - (64 << 20)..GuestAddress::LIMIT - (32 << 20);

impl Queue {
    /// The start of this queue's room for replacements. Packets there are never hooked.
    pub fn replacements(self) -> GuestAddress {
        let slot = match self {
            Self::Graphics => 0,
            Self::Compute(index) => 1 + u64::from(index),
        };
        GuestAddress::new(REPLACEMENTS.start + slot * REPLACEMENT_BYTES)
    }
}

/// The opcodes that the frontend takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hooked([u64; 4]);

impl Hooked {
    /// Adds an opcode, or takes it out.
    pub fn set(&mut self, opcode: u8, hooked: bool) {
        let (word, bit) = (&mut self.0[usize::from(opcode / 64)], opcode % 64);
        *word = *word & !(1 << bit) | u64::from(hooked) << bit;
    }

    /// Whether a packet with this opcode at `address` goes to the frontend.
    #[inline]
    pub(crate) fn takes(&self, opcode: u8, address: GuestAddress) -> bool {
        self.0[usize::from(opcode / 64)] >> (opcode % 64) & 1 != 0 && !REPLACEMENTS.contains(&address.get())
    }
}
