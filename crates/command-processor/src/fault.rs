//! What can be wrong with a command stream, worded in one place.

use std::fmt;

use puck_hardware::GuestAddress;
use puck_hardware::registers::Space;
use puck_memory::AccessError;

use crate::{Condition, Opcode, Queue, limits};

/// A packet that could not be executed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault {
    /// The queue that met it.
    pub queue: Queue,
    /// The address of its header.
    pub address: GuestAddress,
    /// Which packet it is, if the header says.
    pub packet: Option<Opcode>,
    /// What is wrong.
    pub cause: Cause,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let packet = self.packet.map_or("packet", Opcode::name);
        write!(f, "{} [{packet} at {}, {} queue]", self.cause, self.address, self.queue)
    }
}

/// The reason for a [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The packet runs past the end of its command buffer.
    #[error("truncated packet: it has {needed} dwords, but its buffer ends after {left}")]
    Truncated {
        /// The packet's length, with its header.
        needed: u32,
        /// What is left of the buffer.
        left: u32,
    },
    /// The header gives a shorter body than the packet has.
    #[error("truncated packet: its body needs {needed} dwords, but its header gives {given}")]
    ShortBody {
        /// The shortest legal body.
        needed: usize,
        /// The body's length.
        given: usize,
    },
    /// The header is of type 0 or 1, which GFX10 queues do not execute.
    #[error("unknown packet: header {0:#010x} is not of type 2 or 3")]
    UnknownType(u32),
    /// The opcode is not in the table.
    #[error("unknown packet: opcode {0:#04x}")]
    UnknownOpcode(u32),
    /// The packet is known, but is not implemented.
    #[error("unsupported packet")]
    UnsupportedPacket,
    /// A field has a value that is reserved, or is not implemented.
    #[error("unsupported value {value:#x} of {field}")]
    UnsupportedValue {
        /// AMD's name for the field.
        field: &'static str,
        /// Its value.
        value: u32,
    },
    /// A register offset lies beyond its space.
    #[error("{space} register {index:#x} does not exist")]
    NoSuchRegister {
        /// The space.
        space: Space,
        /// The offset.
        index: u32,
    },
    /// The packet draws, and the queue has no graphics pipeline.
    #[error("a compute queue cannot draw")]
    DrawOnCompute,
    /// The packet, or memory that it names, is not mapped.
    #[error(transparent)]
    Unmapped(#[from] AccessError),
    /// Indirect buffers call or chain to each other without end.
    #[error("loop of indirect buffers through {0}")]
    Loop(GuestAddress),
    /// Indirect buffers nest too deeply.
    #[error("indirect buffers nest deeper than the limit of {}", limits::NESTING)]
    TooDeep,
    /// The command buffer, with all that it calls, is too long.
    #[error("the command buffer runs more than the limit of {} dwords", limits::DWORDS)]
    TooLong,
    /// The command buffer has so many faults that it is unlikely to be commands.
    #[error("the rest of the command buffer is dropped after {} faults", limits::FAULTS)]
    TooManyFaults,
    /// A hook gave more commands than its queue has room for.
    #[error("the commands of a hook pass the limit of {} KiB", crate::REPLACEMENT_BYTES >> 10)]
    LongReplacement,
    /// A wait was given up.
    #[error("a wait that nothing can satisfy: {0}")]
    Hopeless(Condition),
}

impl Cause {
    /// Whether the rest of the command buffer is dropped. Otherwise only the packet is.
    pub(crate) fn ends_buffer(&self) -> bool {
        matches!(
            self,
            Self::Truncated { .. } | Self::UnknownType(_) | Self::Loop(_) | Self::TooDeep | Self::TooLong
        )
    }
}
