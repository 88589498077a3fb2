//! What a translation is, and what the back end must give it to run.

use puck_hardware::GuestAddress;
use puck_hardware::descriptor::ImageKind;
use puck_hardware::format::Number;
use serde::{Deserialize, Serialize};

use crate::{Guest, Plan, Primitive};

/// One SPIR-V module, whose entry point is `main`.
///
/// Unless the parameter block is [pushed](Self::pushed_at), set 0 holds it as a uniform buffer: binding 1 for a
/// pixel shader, else binding 0. The images and then the samplers are in set 2 for a pixel shader, else in set 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Translation {
    /// The module.
    pub spirv: Vec<u32>,
    /// How to run it.
    pub kind: Kind,
    /// The subgroup size of a compute module that needs full subgroups.
    pub full_subgroups: Option<u32>,
    /// Set if a compute module's workgroups must not all run at once.
    pub batches: Option<Batches>,
    /// Says whether the module fits a draw, and finds its parameters and resources.
    pub plan: Plan,
    /// The values that the back end puts in the parameter block, each with its first word.
    pub supplied: Vec<(Supplied, u32)>,
    /// How each of [`Bindings::images`](crate::Bindings::images) is used.
    pub images: Vec<ImageUse>,
    /// How each of [`Bindings::samplers`](crate::Bindings::samplers) is used.
    pub samplers: Vec<SamplerUse>,
    /// The module reads guest memory through the page table, so it may read any of it.
    pub reads_anywhere: bool,
    /// The module writes guest memory through the page table.
    pub writes_anywhere: bool,
    /// For a pixel shader, what it expects at each location.
    pub varyings: Vec<Varying>,
    /// A vertex module works from whole primitives. Draw a list from vertex 0 without indices, and
    /// give it the guest's as [`Supplied::Indices`].
    pub fetches_indices: bool,
    /// How many vertices such a module is drawn with for each primitive. If they are more than the primitive
    /// has, they are a list of triangles.
    pub host_vertices: u32,
    /// For a pixel shader, a bit for each colour target that it writes.
    pub color_outputs: u8,
    /// The guest code that the module came from.
    pub code: Vec<Code>,
    /// How many guest instructions that is.
    pub instructions: u32,
}

/// The push constants of a vertex module and of a pixel module, in bytes. Every device has this many.
pub const PUSHED: [std::ops::Range<u32>; 2] = [0..96, 96..128];

/// Where a parameter block lies among the push constants, if it is short enough. Others are uniform buffers.
pub(crate) fn pushed_at(stage: puck_features::Stage, words: u32) -> Option<u32> {
    let range = match stage {
        puck_features::Stage::Vertex => &PUSHED[0],
        puck_features::Stage::Fragment => &PUSHED[1],
        _ => return None,
    };
    (1..=(range.end - range.start) / 4).contains(&words).then_some(range.start)
}

impl Translation {
    /// Where its parameter block lies among the [push constants](PUSHED), unless it is a uniform buffer.
    pub fn pushed_at(&self) -> Option<u32> {
        let stage = match self.kind {
            Kind::Vertex => puck_features::Stage::Vertex,
            Kind::Pixel => puck_features::Stage::Fragment,
            _ => return None,
        };
        pushed_at(stage, self.plan.parameter_words() as u32)
    }

    /// Whether the code at `address` is what this was translated from.
    pub fn matches_code(&self, address: GuestAddress, guest: &mut dyn Guest) -> bool {
        let mut found = Vec::new();
        self.code.iter().all(|code| {
            found.resize(code.words.len(), 0);
            guest.read(address + code.offset as u64, &mut found) == found.len() && found == code.words
        })
    }
}

/// What a vertex module passes to a pixel module at one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Varying {
    /// A parameter of this vertex.
    Parameter(u8),
    /// A parameter, and the vertex of the primitive that it is taken from.
    Corner(u8, u8),
    /// X is 1 at the primitive's second vertex, and y at its third. Interpolated, they are the
    /// barycentrics.
    Weights,
    /// Of an [expanded](crate::Assist::expands) primitive, a parameter of the guest's provoking vertex.
    Provoking(u8),
    /// X and y are the place in an expanded point.
    Sprite,
    /// X is how many pixels along its strip an expanded line has come. See [`Supplied::Segments`].
    Stipple,
    /// Of a smooth line, x and y of its heading, its length and half its width. [`Self::Sprite`] then says how many
    /// pixels along it and to its right a place is.
    Frame,
}

impl Varying {
    /// The parameter that the value comes from.
    pub(crate) fn parameter(self) -> Option<u8> {
        match self {
            Self::Parameter(parameter) | Self::Corner(parameter, _) | Self::Provoking(parameter) => {
                Some(parameter)
            }
            Self::Weights | Self::Sprite | Self::Stipple | Self::Frame => None,
        }
    }
}

/// How to run workgroups that share memory at [`Supplied::Spill`], or that depend on their order:
/// in the order of x, then y, then z, with a barrier between batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batches {
    /// The most workgroups of a batch, a power of two.
    pub groups: u32,
    /// The LDS of a workgroup, if it is kept in device memory.
    pub spill_bytes: u32,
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
    /// Rectangles are drawn as a triangle list, six vertices each, with a module that
    /// [fetches the indices](Translation::fetches_indices).
    Vertex,
    /// A fragment module.
    Pixel,
    /// A compute module that runs a primitive or vertex shader and stores what it exports.
    Workgroups(Workgroups),
    /// A mesh module that runs a primitive or vertex shader. Draw as many workgroups as [`Workgroups`] would be
    /// dispatched.
    Mesh {
        /// The input primitives that one workgroup takes.
        primitives: u32,
        /// See [`Workgroups::parts`].
        parts: u32,
    },
    /// A compute module that runs a hull shader. It is dispatched as [`Workgroups`] are.
    Hull {
        /// The patches that one workgroup takes.
        patches: u32,
    },
    /// A compute module that runs a legacy geometry shader, one wave to a workgroup. It is dispatched as
    /// [`Workgroups`] are.
    Emitter {
        /// The input primitives that one workgroup takes.
        primitives: u32,
        /// What it notes at [`Supplied::Records`], which must start as zeroes.
        emissions: Emissions,
    },
}

/// The log of what a legacy geometry shader emitted. It has an entry for each stream of each thread of each
/// workgroup: the count of vertices, then a bit for each vertex that starts a new strip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Emissions {
    /// The most vertices of an entry. A count may pass it.
    pub most: u32,
}

impl Emissions {
    /// The threads of a workgroup.
    pub const THREADS: u32 = 64;
    /// The streams of a thread.
    pub const STREAMS: u32 = 4;

    /// The length of an entry.
    pub const fn dwords(self) -> u32 {
        1 + self.most.div_ceil(32)
    }
}

/// How to run a primitive or vertex shader as compute work.
///
/// Dispatch along x: [`Supplied::InstanceGroups`] for each instance, or else one for each of
/// [`Supplied::Groups`].
/// Then draw with `pull`: a list of `output` with every index written, from instance 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workgroups {
    /// The input primitives that one workgroup takes.
    pub primitives: u32,
    /// How many workgroups in a row take the same primitives. The other figures count these parts as one.
    pub parts: u32,
    /// Set if primitives share vertices, to the most that a workgroup takes. The workgroups may then come in
    /// any order, and write the indices of each primitive at its place in the list.
    ///
    /// If they take the draw's own list, one dispatch may hold those of many draws. The uniform block then has two
    /// device addresses: that of [`Supplied::Groups`], and one that each entry's last dword is added to, to find
    /// the workgroup's parameter block.
    pub shared_vertices: Option<u32>,
    /// The bytes that one workgroup fills at [`Supplied::Records`], a multiple of 16.
    pub record_bytes: u32,
    /// The 32-bit indices that one workgroup writes at [`Supplied::OutputIndices`]. Those of an
    /// absent or culled primitive name a vertex that is clipped away.
    pub indices: u32,
    /// How many values of an index each workgroup uses up.
    pub names: u32,
    /// What the indices describe.
    pub output: Primitive,
    /// The vertex module that reads the records. If it fetches indices, give it the output ones as
    /// [`Supplied::Indices`].
    pub pull: Box<Translation>,
}

/// A value that only the back end knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Supplied {
    /// The device address of the page table's root.
    PageTable,
    /// The device address of the 64 bits that receive an unmapped guest address, with bit 63 set. A
    /// descriptor that is missing from its table sets all of them.
    Fault,
    /// The device address of the [index](crate::Entries::index) of one of the tables, aligned to 16 bytes.
    Table(u16),
    /// The count of its rows less one, or where it goes by address the count of its places.
    TableMask(u16),
    /// The device address of the 64 bits that [`Hang::read`] understands. They start as zero.
    Hang,
    /// Along one axis, how many workgroups the whole dispatch has.
    GroupCount(u8),
    /// The device address of [`Batches::spill_bytes`] for each workgroup of a batch, aligned to 16 bytes.
    Spill,
    /// Along one axis, the global thread id at which a dispatch with partial workgroups ends.
    ThreadEnd(u8),
    /// The device address of the indices of a list of primitives, each aligned to its size, and readable to
    /// a multiple of four bytes on both sides.
    Indices,
    /// Where the GPU has dealt the primitives, the device address of four dwords for each workgroup: how many
    /// primitives come before its own, how many it takes, and how many vertices if it shares them. Last comes
    /// the off-chip offset of their hull workgroup, or else that of their draw's parameter block.
    Groups,
    /// The device address of the vertices of such primitives. Each is its id, or behind the tessellator four
    /// dwords: u and v as floats, the off-chip offset plus the patch's place in its hull workgroup, and the
    /// patch's id. Every workgroup has room for as many as it can take. Where it shares those of a list, it has
    /// room for the corners of the primitives that it does take.
    Vertices,
    /// Where vertices are shared, the device address of each primitive's corners, as it would export them.
    /// A list has these and its vertices for one instance only.
    Corners,
    /// The bytes of a ring that each workgroup has. It is 0 for the off-chip or the GSVS ring, where they are a
    /// multiple of 256, and 1 for the factors, where they are one of 8.
    RingStride(u8),
    /// The device address of eight dwords: the offsets of the four streamout buffers, how many primitives of
    /// the dispatch they have room for, the stream, the primitives of each instance, and the whole instances
    /// that there is room for.
    Streamout,
    /// For a module [with a late size](crate::Shader::with_late_size), the device address of four dwords: the
    /// primitives of each instance, the instances, the first index, and the number of the first workgroup.
    /// Workgroups then come in rows of [`puck_features::mesh::ROW_GROUPS`].
    Extent,
    /// The size of an index: 1, 2 or 4, or 0 if the vertices count up from 0.
    IndexBytes,
    /// How many indices can be read; those beyond are 0.
    IndexLimit,
    /// What is added to each index.
    IndexOffset,
    /// The primitives in each instance of a dispatch of workgroups.
    PrimitiveCount,
    /// The workgroups that take them.
    InstanceGroups,
    /// The place of the first of them in the draw.
    FirstPrimitive,
    /// Where primitives are cut from polygons, the device address of a dword for each of the dispatch's list,
    /// or else 0. It has the polygon's id, and in three bits below that the edges that are inner ones.
    Polygons,
    /// The instance that the first workgroups run.
    FirstInstance,
    /// Where draws share a dispatch, how many workgroups have room at [`Self::Records`] before this draw's.
    FirstGroup,
    /// The device address of the vertex records, aligned to 16 bytes.
    Records,
    /// The device address of the indices that workgroups write.
    OutputIndices,
    /// The device address of the value of a late register, which is named by its address in the aperture.
    LateRegister(u16),
    /// For a viewport, a float that x, y or z of the clip-space position is multiplied by.
    PositionScale(u8, u8),
    /// A float that is then added to it, times w.
    PositionOffset(u8, u8),
    /// The device address of eight dwords for every six vertices of a draw with [`Varying::Stipple`]: x and y
    /// of both ends of a line, its length, and how far along its strip it starts, all as floats.
    Segments,
    /// If it is not zero, such a draw stores the ends and the length of its lines, and draws nothing.
    Measuring,
}

impl Supplied {
    /// How many words of the parameter block the value takes, the low one first.
    pub const fn words(self) -> u32 {
        match self {
            Self::PageTable
            | Self::Fault
            | Self::Table(_)
            | Self::Hang
            | Self::Spill
            | Self::Indices
            | Self::Groups
            | Self::Vertices
            | Self::Corners
            | Self::Streamout
            | Self::Extent
            | Self::Records
            | Self::Segments
            | Self::Polygons
            | Self::LateRegister(_)
            | Self::OutputIndices => 2,
            _ => 1,
        }
    }
}

/// Why a shader's loops were ended before the guest's code ended them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hang {
    /// They reached [`Options::loop_limit`](crate::Options::loop_limit).
    Endless = 1,
    /// The host's driver allows no more turns.
    CutShort = 2,
}

impl Hang {
    /// What a module has left at [`Supplied::Hang`], with the address of its shader.
    pub fn read(record: u64) -> Option<(Self, GuestAddress)> {
        let hang = [Self::Endless, Self::CutShort].into_iter().find(|&hang| record & 3 == hang as u64)?;
        Some((hang, GuestAddress::new(record & !3)))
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
    /// What it is for.
    pub purpose: ImagePurpose,
    /// How many descriptors the binding has.
    pub length: u32,
}

impl ImageUse {
    /// Whether the module may write the image.
    pub fn writes(&self) -> bool {
        matches!(self.purpose, ImagePurpose::Write | ImagePurpose::WideAtomics)
    }
}

/// What a module wants of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImagePurpose {
    /// Its texels, which it only reads.
    Read,
    /// Its texels, through a sampler.
    Filter,
    /// Its texels, which it may write.
    Write,
    /// Its texels as 64-bit integers, for atomics.
    WideAtomics,
    /// An image of its shape with one sample, whose red is above zero where the texel is not mapped.
    Residency,
}

/// The kind of descriptor that an image is bound through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ImageAccess {
    /// A sampled image.
    Sampled {
        /// It is sampled with a depth comparison. If not, its view applies the channel selection.
        compare: bool,
    },
    /// A storage image of unsigned integers, whose bits the module converts itself.
    Storage {
        /// The size of a texel. Up to four bytes are one channel.
        bytes: u8,
    },
}

/// How a module uses a sampler.
///
/// The module applies the clamp modes that Vulkan lacks, so all that reach the border are plain ones here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SamplerUse {
    /// It compares depth.
    pub compare: bool,
    /// The texels are integers, which cannot be filtered.
    pub integer: bool,
    /// If it has a border, the one image that it is used with. That orders the border's channels.
    pub bordered: Option<u16>,
    /// How many descriptors the binding has.
    pub length: u32,
}
