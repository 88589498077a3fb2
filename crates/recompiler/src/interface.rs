//! What a translation is, and what the back end must give it to run.

use puck_hardware::GuestAddress;
use puck_hardware::descriptor::ImageKind;
use puck_hardware::format::Number;
use serde::{Deserialize, Serialize};

use crate::{Guest, Plan, Primitive};

/// One SPIR-V module, whose entry point is `main`.
///
/// Set 0 holds the parameter block as a uniform buffer: binding 1 for a pixel shader, else
/// binding 0. The images and then the samplers are in set 2 for a pixel shader, else in set 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Translation {
    /// The module.
    pub spirv: Vec<u32>,
    /// How to run it.
    pub kind: Kind,
    /// The subgroup size of a compute module that needs full subgroups.
    pub full_subgroups: Option<u32>,
    /// Says whether the module fits a draw, and finds its parameters and resources.
    pub plan: Plan,
    /// The values that the back end puts in the parameter block, each with its first word.
    pub supplied: Vec<(Supplied, u32)>,
    /// How each of [`Bindings::images`](crate::Bindings::images) is used.
    pub images: Vec<ImageUse>,
    /// Whether each of [`Bindings::samplers`](crate::Bindings::samplers) compares depth.
    pub samplers: Vec<bool>,
    /// The module reads guest memory through the page table, so it may read any of it.
    pub reads_anywhere: bool,
    /// The module writes guest memory through the page table.
    pub writes_anywhere: bool,
    /// For a pixel shader, the vertex parameter that it expects at each location.
    pub varyings: Vec<u8>,
    /// For a pixel shader, a bit for each colour target that it writes.
    pub color_outputs: u8,
    /// The guest code that the module came from.
    pub code: Vec<Code>,
    /// How many guest instructions that is.
    pub instructions: u32,
}

impl Translation {
    /// Whether the code at `address` is what this was translated from.
    pub fn matches_code(&self, address: GuestAddress, guest: &mut dyn Guest) -> bool {
        let mut found = Vec::new();
        self.code.iter().all(|code| {
            found.resize(code.words.len(), 0);
            guest.read(address + code.offset as u64, &mut found) == found.len() && found == code.words
        })
    }
}

/// A run of guest code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    /// Its distance in bytes from the shader's first instruction.
    pub offset: i64,
    /// Its contents.
    pub words: Vec<u32>,
}

/// The part that a module plays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// A compute module. One host workgroup is one guest workgroup, with the same id.
    Compute,
    /// A vertex module. Draw with the hardware's index offset as the first vertex or the vertex
    /// offset, and from instance 0.
    ///
    /// Rectangles are drawn from vertex 0 as a triangle list without indices, six vertices each;
    /// the module fetches the guest's indices itself.
    Vertex,
    /// A fragment module.
    Pixel,
    /// A compute module that runs an NGG program and stores what it exports.
    Workgroups(Workgroups),
}

/// How to run an NGG program as compute work.
///
/// Dispatch workgroups along x to cover [`Supplied::PrimitiveCount`], and along y for instances.
/// Then draw with `pull`: a list of `output` with every index written, from instance 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workgroups {
    /// The input primitives that one workgroup takes.
    pub primitives: u32,
    /// The bytes that one workgroup fills at [`Supplied::Records`], a multiple of 16.
    pub record_bytes: u32,
    /// The 32-bit indices that one workgroup writes at [`Supplied::OutputIndices`]. Those of an
    /// absent or culled primitive name a vertex that is clipped away.
    pub indices: u32,
    /// What the indices describe.
    pub output: Primitive,
    /// The vertex module that reads the records. For rectangles, give it the output indices as
    /// [`Supplied::Indices`].
    pub pull: Box<Translation>,
}

/// A value that only the back end knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Supplied {
    /// The device address of the page table's root.
    PageTable,
    /// The device address of the 64 bits that receive an unmapped guest address, with bit 63 set.
    Fault,
    /// Along one axis, the global thread id at which a dispatch with partial workgroups ends.
    ThreadEnd(u8),
    /// The device address of the indices of a list of primitives; readable to a multiple of four
    /// bytes on both sides.
    Indices,
    /// The size of an index: 1, 2 or 4, or 0 if the vertices count up from 0.
    IndexBytes,
    /// How many indices can be read; those beyond are 0.
    IndexLimit,
    /// What is added to each index.
    IndexOffset,
    /// The primitives in each instance of a dispatch of workgroups.
    PrimitiveCount,
    /// The primitive id of the first of them.
    FirstPrimitive,
    /// The instance that the first row of workgroups runs.
    FirstInstance,
    /// The device address of the vertex records, aligned to 16 bytes.
    Records,
    /// The device address of the indices that workgroups write.
    OutputIndices,
    /// A float that x, y or z of the clip-space position is multiplied by.
    PositionScale(u8),
    /// A float that is then added to it, times w.
    PositionOffset(u8),
}

impl Supplied {
    /// How many words of the parameter block the value takes, the low one first.
    pub const fn words(self) -> u32 {
        match self {
            Self::PageTable | Self::Fault | Self::Indices | Self::Records | Self::OutputIndices => 2,
            _ => 1,
        }
    }
}

/// How a module declares an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageUse {
    /// The view's type. `Cube` is a cube array.
    pub kind: ImageKind,
    /// What a channel is read as: `Float`, `Uint` or `Sint`.
    pub number: Number,
    /// What is done with it.
    pub access: ImageAccess,
}

/// The kind of descriptor that an image is bound through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageAccess {
    /// A sampled image, whose view applies the descriptor's channel selection.
    Sampled {
        /// It is sampled with a depth comparison.
        compare: bool,
    },
    /// A storage image in the descriptor's format. The module may write it.
    Storage,
    /// A storage image of one 32-bit unsigned channel, for atomics.
    Atomic,
}
