//! The comparisons that waits and conditional packets make.

use std::fmt;

use puck_hardware::GuestAddress;

use crate::{Cause, Origin, Queue};

/// How a value is compared with a reference. The discriminants are the packets' `function` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Always passes.
    Always,
    /// value < reference
    Less,
    /// value <= reference
    LessEqual,
    /// value == reference
    Equal,
    /// value != reference
    NotEqual,
    /// value >= reference
    GreaterEqual,
    /// value > reference
    Greater,
}

impl Comparison {
    pub(crate) fn from_code(code: u32) -> Result<Self, Cause> {
        use Comparison::*;
        let all = [Always, Less, LessEqual, Equal, NotEqual, GreaterEqual, Greater];
        all.get(code as usize).copied().ok_or(Cause::UnsupportedValue { field: "function", value: code })
    }
}

/// What a condition reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Memory.
    Memory(GuestAddress),
    /// A register, by its dword address in the register aperture.
    Register(u32),
}

/// A comparison, with the value that it last saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    /// Where the value came from.
    pub place: Place,
    /// The value.
    pub value: u64,
    /// The bits of the value that are compared.
    pub mask: u64,
    /// How they are compared.
    pub comparison: Comparison,
    /// What they are compared with.
    pub reference: u64,
}

impl Condition {
    pub(crate) fn holds(&self) -> bool {
        let order = (self.value & self.mask).cmp(&self.reference);
        match self.comparison {
            Comparison::Always => true,
            Comparison::Less => order.is_lt(),
            Comparison::LessEqual => order.is_le(),
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::GreaterEqual => order.is_ge(),
            Comparison::Greater => order.is_gt(),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Memory(address) => write!(f, "address {address}")?,
            Place::Register(register) => write!(f, "register {register:#x}")?,
        }
        let sign = ["is anything, even", "<", "<=", "==", "!=", ">=", ">"][self.comparison as usize];
        let Self { value, mask, reference, .. } = self;
        write!(f, " holds {value:#x}, and must hold a value {sign} {reference:#x} under mask {mask:#x}")
    }
}

/// A queue that cannot go on until another queue or the CPU writes something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stall {
    /// The queue.
    pub queue: Queue,
    /// The packet that waits.
    pub origin: Origin,
    /// What it waits for.
    pub condition: Condition,
    /// Whether the run executed other packets first, which may have satisfied another queue's wait.
    pub advanced: bool,
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Origin { packet, address } = self.origin;
        write!(f, "the {} queue waits in {packet} at {address}: {}", self.queue, self.condition)
    }
}
