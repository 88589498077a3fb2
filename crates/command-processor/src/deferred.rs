//! Work that depends on values which queued work has yet to make.
//!
//! The processor offers it to the back end. If that declines, the processor waits for the values and does the
//! work the plain way.

use puck_hardware::GuestAddress;
use puck_hardware::registers::RegisterOffset;

use crate::{Dispatch, Draw, Indices, Origin};

/// What a packet asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deferred {
    /// Copies a dword. A register that receives it becomes late.
    Move {
        /// Where it goes.
        target: Cell,
        /// Where it is.
        source: Cell,
        /// What it is shifted by on the way: left if positive.
        shift: i32,
    },
    /// Makes CP_PRED_NOT_VISIBLE late: 1 if predicated packets are skipped, else 0.
    Predicate(Predicate),
    /// A draw that is skipped if CP_PRED_NOT_VISIBLE is set.
    Draw(Draw),
    /// A dispatch that is skipped if CP_PRED_NOT_VISIBLE is set.
    Dispatch(Dispatch),
    /// Draws whose size only the GPU knows.
    IndirectDraw(IndirectDraw),
    /// A dispatch of whole workgroups from id 0, whose size only the GPU knows.
    IndirectDispatch {
        /// The packet.
        origin: Origin,
        /// The address of the three counts of workgroups.
        address: GuestAddress,
        /// It is skipped if CP_PRED_NOT_VISIBLE is set.
        conditional: bool,
    },
}

impl Deferred {
    /// The packet, if this draws or dispatches.
    pub fn origin(&self) -> Option<Origin> {
        match *self {
            Self::Draw(Draw { origin, .. })
            | Self::Dispatch(Dispatch { origin, .. })
            | Self::IndirectDraw(IndirectDraw { origin, .. })
            | Self::IndirectDispatch { origin, .. } => Some(origin),
            Self::Move { .. } | Self::Predicate(_) => None,
        }
    }
}

/// Where a dword is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// In mapped memory.
    Memory(GuestAddress),
    /// In a register.
    Register(RegisterOffset),
}

/// A test of memory that decides whether predicated packets run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicate {
    /// What is looked for.
    pub test: Test,
    /// Where.
    pub address: GuestAddress,
    /// Packets run if this is whether it was found.
    pub sense: bool,
    /// If what the test before found counts too, that test's `sense`.
    pub earlier: Option<bool>,
}

/// What a predicate looks for. The discriminants are SET_PREDICATION's operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// An occlusion query with samples that passed.
    Samples = 1,
    /// A streamout query that needed more primitives than it wrote.
    Overflow = 2,
    /// A qword that is not zero.
    Qword = 3,
    /// A dword that is not zero.
    Dword = 4,
}

/// One packet's draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectDraw {
    /// The packet.
    pub origin: Origin,
    /// The whole index buffer.
    pub indices: Option<Indices>,
    /// The draws' arguments. Without them there is one draw, of the vertices that
    /// VGT_STRMOUT_DRAW_OPAQUE_BUFFER_FILLED_SIZE stands for.
    pub table: Option<Table>,
    /// They are skipped if CP_PRED_NOT_VISIBLE is set.
    pub conditional: bool,
}

/// The arguments of draws, each laid out as Vulkan's and Direct3D's are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    /// The first draw's.
    pub address: GuestAddress,
    /// The bytes from one draw's to the next.
    pub stride: u32,
    /// How many draws there are at most.
    pub draws: u32,
    /// The address of a dword that may make them fewer.
    pub count: Option<GuestAddress>,
    /// The arguments are instead the size of a grid of workgroups, which the first three registers get. The
    /// draw has a vertex for each.
    pub is_grid: bool,
    /// The registers that get each draw's base vertex, first instance, first index and place in the table.
    /// They and VGT_NUM_INSTANCES keep the last draw's values.
    pub registers: [Option<RegisterOffset>; 4],
}

impl IndirectDraw {
    /// The bytes from the first draw's arguments to the end of the last one's.
    pub fn table_size(&self) -> u64 {
        let Some(table) = self.table else { return 0 };
        let each = if table.is_grid { 12 } else { 16 + 4 * u64::from(self.indices.is_some()) };
        u64::from(table.draws.saturating_sub(1)) * u64::from(table.stride) + each
    }
}

impl Test {
    /// The bytes that it reads, on a guest with this many render back ends.
    pub fn size(self, backends: u32) -> u64 {
        match self {
            Self::Samples => u64::from(backends) * crate::counter::SAMPLES_STRIDE,
            Self::Overflow => 32,
            Self::Qword => 8,
            Self::Dword => 4,
        }
    }
}
