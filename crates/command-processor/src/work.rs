//! The typed work that packets turn into.

use puck_hardware::GuestAddress;

use crate::Opcode;

/// The packet that asked for some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Which packet it is. Displays as AMD's name.
    pub packet: Opcode,
    /// The address of its header.
    pub address: GuestAddress,
}

/// One draw. An indirect draw arrives as direct ones, with its user data already written.
///
/// The topology, primitive restart and the offset added to each index (GE_INDX_OFFSET) are in the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    /// The packet.
    pub origin: Origin,
    /// The number of indices; never zero.
    pub count: u32,
    /// The number of instances; never zero.
    pub instances: u32,
    /// Where the indices are. Without them, they count up from zero.
    pub indices: Option<Indices>,
}

/// The index buffer of a draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indices {
    /// The address of the draw's first index.
    pub address: GuestAddress,
    /// The width of each.
    pub kind: IndexType,
    /// How many the buffer holds from `address` on, up to the draw's count. Those beyond read as zero.
    pub available: u32,
}

/// The width of an index. The discriminants are VGT_INDEX_TYPE's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexType {
    /// 16 bits.
    U16 = 0,
    /// 32 bits.
    U32 = 1,
    /// 8 bits.
    U8 = 2,
}

impl IndexType {
    /// The size of one index.
    #[inline]
    pub fn bytes(self) -> u64 {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}

/// One dispatch. COMPUTE_DISPATCH_INITIATOR, with the wave size, is in the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// The packet.
    pub origin: Origin,
    /// The id of the first workgroup on each axis.
    pub start: [u32; 3],
    /// The number of workgroups on each axis; never zero.
    pub groups: [u32; 3],
    /// The threads of the last workgroup on each axis, if it is smaller than the others on any.
    pub partial: Option<[u32; 3]>,
}

/// Why the guest orders later work after earlier work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// It waits for running shaders, or for the whole pipeline.
    Shaders,
    /// It flushes the colour or depth block's caches.
    Targets,
    /// It writes back or invalidates the caches that shaders use.
    Caches {
        /// The instruction cache is among them: shader code may have changed.
        instructions: bool,
    },
}
