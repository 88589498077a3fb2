//! The requests and their replies. Flags and query numbers have the kernel's values.

use serde::{Deserialize, Serialize};

/// Names a buffer, a context or a sync object within one open device. Zero names nothing.
pub type Handle = u32;

/// A reply, or a positive error number.
pub type Answer = Result<Reply, i32>;

/// What the program asks of the device.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Holds the answer back for as long as the server lives.
    Watch,
    /// An `AMDGPU_INFO` query; the reply is the kernel's structure for it.
    Info {
        /// The query's number.
        query: u32,
        /// What the query takes.
        arguments: [u32; 4],
    },
    /// Work on buffers.
    Buffer(BufferRequest),
    /// A change of the GPU's address space.
    Map(MapRequest),
    /// Work on sync objects.
    Sync(SyncRequest),
    /// Makes a context; the reply is its handle.
    CreateContext,
    /// Frees a context.
    FreeContext(Handle),
    /// The reply is 1 if the GPU of this context was lost, else 0.
    ContextLost(Handle),
    /// Queues command buffers; the reply is the sequence number.
    Submit(Submission),
    /// The reply is the index of a target that was reached, or `ETIME`.
    Wait(Wait),
    /// Tells of a picture that was sent to a window.
    Present(Picture),
}

/// Requests on buffers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum BufferRequest {
    /// The reply is a handle.
    Create(BufferInfo),
    /// Takes the program's `/proc/self/mem`, and makes a buffer of its pages; the reply is a handle.
    Pin {
        /// The first page, in the program.
        address: u64,
        /// In bytes.
        size: u64,
    },
    /// Drops a handle.
    Close(Handle),
    /// The reply is what the buffer was created with.
    Describe(Handle),
    /// The reply comes with the buffer's memory, for the CPU to map.
    Memory(Handle),
    /// The reply comes with the buffer's memory, for another open device to import.
    Export(Handle),
    /// Takes exported memory; the reply is a handle.
    Import,
    /// Stores the layout notes that drivers attach to a shared buffer.
    SetMetadata(Handle, Vec<u8>),
    /// The reply is the stored notes.
    Metadata(Handle),
}

/// The creation arguments of a buffer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[repr(C)]
pub struct BufferInfo {
    /// In bytes.
    pub size: u64,
    /// In bytes.
    pub alignment: u64,
    /// `AMDGPU_GEM_DOMAIN` bits.
    pub domains: u64,
    /// `AMDGPU_GEM_CREATE` bits.
    pub flags: u64,
}

/// Changes what a range of GPU addresses refers to.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct MapRequest {
    /// What to do.
    pub operation: MapOperation,
    /// The first GPU address, sign-extended or not.
    pub address: u64,
    /// In bytes.
    pub size: u64,
    /// The buffer and the offset in it; `None` for the unbacked pages of a sparse resource.
    pub source: Option<(Handle, u64)>,
}

/// The kinds of change to an address space.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum MapOperation {
    /// Maps a free range.
    Map,
    /// Removes the mapping that starts at the address.
    Unmap,
    /// Removes whatever lies in the range.
    Clear,
    /// Clears, then maps.
    Replace,
}

/// A sync object, or one point of its timeline. Point 0 is the object as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The sync object.
    pub handle: Handle,
    /// The point.
    pub value: u64,
}

/// One submission, by its place on a ring.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sequence {
    /// An `AMDGPU_HW_IP` number.
    pub engine: u32,
    /// What [`Request::Submit`] replied; `u64::MAX` for the latest.
    pub number: u64,
}

/// Something whose completion can be waited for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// The fence of a sync object.
    Point(Point),
    /// A submission.
    Sequence(Sequence),
    /// All work that may use a buffer.
    Buffer(Handle),
}

/// Requests on sync objects.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SyncRequest {
    /// Makes an object that holds no fence; the reply is a handle.
    Create,
    /// Drops a handle.
    Destroy(Handle),
    /// Takes the objects' fences away.
    Reset(Vec<Handle>),
    /// Gives each point a fence that has signalled.
    Signal(Vec<Point>),
    /// The reply is each object's highest signalled point.
    Signalled(Vec<Handle>),
    /// The reply is each object's highest point that has a fence.
    Submitted(Vec<Handle>),
    /// Gives the point the target's fence.
    Transfer(Target, Point),
    /// The reply comes with a descriptor that stands for the object.
    Export(Handle),
    /// Takes such a descriptor; the reply is a handle.
    Import,
    /// The reply comes with a descriptor that becomes readable when the target's fence signals.
    ExportFence(Target),
    /// Takes such a descriptor, and gives its fence to the object.
    ImportFence(Handle),
    /// Takes two such descriptors; the reply comes with one that stands for both fences.
    MergeFences,
}

/// Command buffers for one ring, and what they wait for and signal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    /// The context that submits.
    pub context: Handle,
    /// An `AMDGPU_HW_IP` number.
    pub engine: u32,
    /// The GPU address and the byte count of each command buffer.
    pub buffers: Vec<(u64, u32)>,
    /// What must be complete first.
    pub after: Vec<Target>,
    /// What gets this submission's fence.
    pub signals: Vec<Point>,
    /// The buffer and offset that get the sequence number on completion.
    pub user_fence: Option<(Handle, u32)>,
}

/// A wait on the CPU.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    /// What to wait for.
    pub targets: Vec<Target>,
    /// Whether all targets are needed, or any one.
    pub all: bool,
    /// What a target has to reach.
    pub until: Until,
    /// Whether to hold the answer back until then. The caller ends the wait by closing its socket.
    pub block: bool,
}

/// How far a target has to get.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Until {
    /// It has a fence.
    Submitted,
    /// It has got a fence, which has signalled.
    SubmittedAndSignalled,
    /// Its fence has signalled; it is an error if it has none yet.
    Signalled,
}

/// Rows of blue, green, red and an unused byte, in a buffer.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    /// The inode of the buffer's memory.
    pub inode: u64,
    /// Where the first row starts, in bytes.
    pub offset: u64,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The distance between rows, in pixels.
    pub pitch: u32,
}

/// What a request that succeeded gives back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// Nothing.
    Done,
    /// A handle, an index or a sequence number.
    Number(u64),
    /// One number for each handle of the request.
    Numbers(Vec<u64>),
    /// A structure in the kernel's layout.
    Bytes(Vec<u8>),
    /// A buffer's creation arguments.
    Buffer(BufferInfo),
}
