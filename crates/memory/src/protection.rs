//! Who may touch a range, and how a frontend stops its CPU from doing so unnoticed.

use puck_hardware::GuestAddress;

/// What may be done to memory. Each allows all that the ones before it allow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Nothing.
    None,
    /// Reads.
    Read,
    /// Reads and writes.
    #[default]
    ReadWrite,
}

/// What the guest may do to a range. The default allows everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Protection {
    /// What the guest's CPU may do directly. This is the frontend's promise: Puck does not look for
    /// writes to memory that the CPU cannot write, nor keep up to date what it cannot read.
    pub cpu: Access,
    /// Whether the GPU may write. If not, its writes are dropped and reported.
    pub gpu_writes: bool,
}

impl Default for Protection {
    fn default() -> Self {
        Self { cpu: Access::ReadWrite, gpu_writes: true }
    }
}

/// The frontend's means of making its CPU fault on guest pages. It forwards those faults to Puck.
///
/// Only the CPU's view of the pages is restricted. The view that Puck was given stays readable and writable.
pub trait PageGuard: Send + Sync {
    /// From the return of this call, the CPU faults on any access to these whole pages but `allowed`.
    ///
    /// Pages start out at [`Access::ReadWrite`], and are back there once they are unmapped. The call comes
    /// on any thread, also from within a forwarded fault, and must not call Puck or touch guarded pages.
    fn allow(&self, address: GuestAddress, size: u64, allowed: Access);
}

impl std::fmt::Debug for dyn PageGuard {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("PageGuard")
    }
}
