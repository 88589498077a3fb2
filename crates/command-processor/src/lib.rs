//! PM4 packets in, typed GPU work out.
//!
//! A [`Processor`] runs one queue. It keeps the registers, follows indirect buffers, waits and predicates,
//! and hands draws, dispatches, copies and fences to a [`Backend`]. It must not know Vulkan, shaders or
//! surface layouts, and it has no threads or clock: its caller decides when to run a blocked queue again,
//! and when to give up.
//!
//! ```
//! use puck_command_processor::{Commands, Processor, Progress, Queue};
//! use puck_hardware::{Guest, GuestAddress};
//! use puck_memory::AddressSpace;
//!
//! let (commands, label) = (GuestAddress::new(0x1000), GuestAddress::new(0x1800));
//! let mut memory = AddressSpace::default();
//! memory.map_zeroed(commands, 0x1000)?;
//!
//! let mut processor = Processor::new(Guest::Navi21, Queue::Graphics);
//! processor.submit(Commands::default().release(label, 7).place(&memory, commands)?);
//! assert_eq!(processor.run(&mut memory)?, Progress::Idle);
//!
//! let mut fence = [0; 4];
//! memory.read(label, &mut fence)?;
//! assert_eq!(fence, [7, 0, 0, 0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod builder;
mod condition;
mod counter;
mod deferred;
mod execute;
mod fault;
mod fields;
mod hooks;
mod marker;
mod opcode;
mod processor;
mod stream;
mod work;

pub use backend::{Backend, Fetched};
pub use builder::Commands;
pub use condition::{Comparison, Condition, Place, Stall};
pub use counter::{Counter, Counts, Statistic, StreamCounts};
pub use deferred::{Cell, Deferred, IndirectDraw, Predicate, Table, Test};
pub use fault::{Cause, Fault};
pub use hooks::{Hooked, REPLACEMENT_BYTES};
pub use marker::Marker;
pub use opcode::{Header, Opcode};
pub use processor::{Event, Flip, Processor, Progress, Queue};
pub use stream::CommandBuffer;
pub use work::{Barrier, Dispatch, Draw, IndexType, Indices, Origin};

/// What one submitted command buffer may do. Past a limit, the rest of it is dropped with a fault.
pub mod limits {
    /// Levels of indirect buffers, with the submitted one. The hardware has two.
    pub const NESTING: usize = 8;
    /// Dwords executed, with those of indirect buffers, register tables and indirect arguments.
    pub const DWORDS: u32 = 1 << 26;
    /// Laps of a loop of chained buffers that has a conditional packet in it.
    pub const LAPS: u32 = 1 << 16;
    /// Faulty packets that are skipped.
    pub const FAULTS: u32 = 64;
}
