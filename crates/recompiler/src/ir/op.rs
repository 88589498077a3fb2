//! The instructions of the IR. Each variant's comment lists its operands in order.

pub use puck_isa::Atomic;

use super::Alu;
use crate::Supplied;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Stands for an absent operand.
    None,
    Constant(u64),
    Alu(Alu),
    /// Its components.
    Vector,
    /// A vector.
    Component(u8),
    /// Groups up to four operands of an image instruction.
    Bundle,

    /// A hardware register, by absolute address.
    Register(u32),
    ProgramAddress,
    /// Address, and how many bytes count. Reads dwords that do not change while the shader runs.
    Fetch(u8),
    /// The value, and a planned value that equals it.
    Twin,
    Supplied(Supplied),
    /// A word of the parameter block.
    Parameter(u32),
    Input(Input),
    /// The value. Only the lanes that started with work have outputs.
    Output(Output),
    /// A condition, the number of a mesh shader's vertex or primitive, and the value.
    Mesh(MeshOutput),
    /// The condition. Discards the pixel.
    Kill,
    /// A condition that must fold to true for the translation to be right.
    Require,

    /// A `U64` that rises with time: across the device, or only within the wave.
    Clock {
        device: bool,
    },

    /// The lane's place in its wave.
    LaneIndex,
    /// The wave's place in its workgroup.
    WaveIndex,
    /// The lane's place in a full workgroup, along one axis.
    ThreadId(u8),
    /// The lane was given a thread, a vertex or a covered pixel.
    Started,
    /// A condition. True if it holds in any lane.
    Any,
    /// A condition. True if it holds in any lane of this quad.
    QuadAny,
    /// A condition. The given half of the mask of the lanes where it holds.
    Ballot(u8),
    /// The low and high halves of a mask. This lane's bit of it.
    LaneBit,
    /// A `U32`, and the lane to read it from.
    Shuffle,
    /// A `U32`. Lane `n` of a quad reads it from the lane that is listed at `n`.
    QuadSwizzle([u8; 4]),
    /// A `U32` and a condition. Reads the first lane where that holds, or else lane 0.
    ReadFirst,
    /// What the wave operations above are lowered to.
    Host(Host),

    /// How many of the bytes to read, and the address. The other bytes are zero.
    Load(Access),
    /// How many of the bytes to write, the address, and the data.
    Store(Access),
    /// A condition, an aligned address, and two operands. Yields the old value.
    Atomic(Space, Atomic),
    /// A condition, and three bundles: the coordinates and the elements of the image's and the sampler's
    /// arrays; level, x and y derivatives and lowest level; reference, offset, sample and data.
    Image(Image),
    /// Waits for the workgroup, and orders its shared memory.
    Barrier,
    /// Orders this wave's accesses to memory and images, as other waves see them.
    Fence,

    /// The condition, its `Else`, and its `EndIf`.
    If,
    Else,
    EndIf,
    /// The condition, the value from either arm, and the `If`.
    Phi,
    /// Its `EndLoop` and, for a rolled loop, its most turns. The body runs at least once, so its values can be
    /// used after it.
    Loop,
    /// The first value, and the value for the next turn. True if all lanes hold the same.
    LoopPhi(bool),
    /// The condition for another turn.
    EndLoop,
}

/// Operations that only a lowered function has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    Any,
    /// Yields four words.
    Ballot,
    /// A `U32`, and the invocation to read it from.
    Shuffle,
    /// A `U32`. Combines it over invocations of the subgroup.
    Combine(Alu, Span),
    /// Reads the invocation of the quad whose index differs in these bits.
    QuadSwap(u8),
    /// Reads the invocation of the quad that has this index.
    QuadBroadcast(u8),
    /// The fine difference of an `F32` within the quad, along x or y.
    Derivative(u8),
    /// A device address. The `U64` there, which nothing changes while the shader runs.
    PageEntry,
    /// A device address, and two words to store there at the shader's end unless others are noted later.
    NoteFault,
    /// Waits for the subgroup, and orders its shared memory or else its device memory.
    Sync {
        shared: bool,
    },
}

/// The invocations of a subgroup that one of them combines: all, those up to it, or those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Span {
    All,
    Inclusive,
    Exclusive,
}

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Guest memory, by `U64` address.
    Guest,
    /// One of the plan's direct buffers, by `U32` offset.
    Direct(u32),
    /// The host device's memory, by `U64` address.
    Device,
    /// The workgroup's memory, by `U32` offset.
    Shared,
    /// The own memory of the lane in this slot, by `U32` offset.
    Private(u8),
}

impl Space {
    /// The LDS of a pixel wave: private memory that all slots of an invocation share.
    pub const WAVE_LDS: Self = Self::Private(u8::MAX);
}

/// A load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// 1, 2, 4, 8, 12 or 16. More than a dword is a vector of `U32`.
    pub bytes: u8,
    /// What the address is known to be a multiple of; for a direct buffer, what its start is.
    pub alignment: u8,
    /// Other workgroups' writes are seen, and this one is seen by them.
    pub coherent: bool,
}

impl Access {
    /// The same access by the lane in another slot.
    pub fn in_slot(self, slot: usize) -> Self {
        if matches!(self.space, Space::Private(_)) && self.space != Space::WAVE_LDS {
            Self { space: Space::Private(slot as u8), ..self }
        } else {
            self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub kind: ImageOp,
    pub image: u16,
    pub sampler: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOp {
    /// The level is a bias to the one that the quad's coordinates imply.
    SampleImplicit,
    /// At the given level, or by the given derivatives.
    SampleExplicit,
    Gather(u8),
    /// The clamped and the unclamped level that the quad's coordinates imply.
    Level,
    Read {
        coherent: bool,
    },
    Write,
    /// The operands are the data, and then the reference.
    Atomic(Atomic),
}

impl ImageOp {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Atomic(_))
    }

    pub fn needs_quad(self) -> bool {
        matches!(self, Self::SampleImplicit | Self::Level)
    }
}

/// Where in a pixel a parameter is interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    Sample,
    Center,
    Centroid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Weights {
    pub perspective: bool,
    pub position: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interpolation {
    Flat,
    Weighted(Weights),
    /// The value at one of the triangle's vertices.
    Vertex(u8),
}

/// What a host invocation is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    VertexIndex,
    InstanceIndex,
    /// Where a primitive's vertex is in its workgroup. Never reaches the host.
    VertexSlot(u8),
    /// Never reaches the host, whose vertex stage has none.
    PrimitiveId,
    GroupId(u8),
    LocalId(u8),
    LocalIndex,
    SubgroupId,
    SubgroupLane,
    FragCoord(u8),
    FrontFacing,
    Helper,
    SampleId,
    SampleMask,
    Layer,
    PointCoord(u8),
    /// How many pixels along its strip a line has come.
    Stipple,
    /// A component of [`Varying::Frame`](crate::Varying::Frame).
    Frame(u8),
    /// The weight of a triangle's second or third vertex.
    Barycentric(Weights, u8),
    Varying {
        parameter: u8,
        channel: u8,
        interpolation: Interpolation,
    },
}

/// What a host invocation produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    Position,
    PointSize,
    /// A bit for each edge of the triangle that may be outlined. Never reaches the host.
    Edges,
    Layer,
    ViewportIndex,
    ClipDistance(u8),
    CullDistance(u8),
    Varying(u8),
    Color {
        location: u8,
        second: bool,
        signed: bool,
    },
    Depth,
    Stencil,
    SampleMask,
}

/// What a mesh shader gives one of its vertices or primitives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MeshOutput {
    Vertex(Output),
    Corners,
    Culled,
}

impl Op {
    /// Whether the instruction must run even if nothing uses its value.
    #[inline]
    pub fn has_effect(self) -> bool {
        match self {
            Self::Store(_) | Self::Atomic(..) | Self::Barrier | Self::Fence => true,
            Self::Output(_)
            | Self::Mesh(_)
            | Self::Kill
            | Self::Require
            | Self::Host(Host::Sync { .. } | Host::NoteFault) => true,
            Self::Load(access) => access.coherent,
            Self::Image(image) => image.kind.writes(),
            _ => false,
        }
    }

    /// Whether the value is the same everywhere in an invocation, and so belongs to no block.
    pub fn is_leaf(self) -> bool {
        use Op::*;
        matches!(self, None | Constant(_) | Register(_) | ProgramAddress | Supplied(_) | Parameter(_))
            || matches!(self, Input(_) | LaneIndex | WaveIndex | ThreadId(_) | Started)
    }

    /// Whether a second instruction with the same operands yields the same.
    #[inline]
    pub fn is_repeatable(self) -> bool {
        match self {
            Self::Clock { .. } | Self::Load(_) | Self::Image(Image { kind: ImageOp::Read { .. }, .. }) => {
                false
            }
            Self::If | Self::Else | Self::EndIf | Self::Loop | Self::LoopPhi(_) | Self::EndLoop => false,
            _ => !self.has_effect(),
        }
    }
}
