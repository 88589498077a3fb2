//! Primitive assembly: a draw's topology and indices, in a form that the host or a module can take.
//!
//! The general way is to list each primitive's vertices on the CPU. Where the guest's indices already mean
//! the same to their reader, they are passed on untouched.

mod topology;

use std::ops::{Range, RangeInclusive};

use ash::vk;
use puck_command_processor::{Draw, IndexType, Indices};
use puck_hardware::registers::*;
use puck_recompiler::Primitive;

use crate::executor::Executor;
use crate::geometry::tessellated_primitive;
use crate::{Error, Result, Span};
use topology::Topology;

/// The most indices of a draw whose primitives are listed on the CPU.
const MOST_LISTED: u32 = 1 << 24;

/// What a draw supplies to its geometry stage. With a hull stage, that is what the tessellator makes.
#[inline]
pub fn primitive(registers: &Registers) -> Result<Primitive> {
    if registers.get::<VgtShaderStagesEn>().hs_en() {
        return tessellated_primitive(registers);
    }
    topology(registers).map(|topology| supplied_primitive(topology, registers))
}

#[inline]
fn topology(registers: &Registers) -> Result<Topology> {
    let code = registers.get::<VgtPrimitiveType>().prim_type();
    Topology::from_code(code)
        .ok_or_else(|| Error::unsupported(format_args!("topology {code} is not supported")))
}

/// Whether the draw's triangles are cut from polygons, whose inner edges an outline must not show.
pub(crate) fn has_inner_edges(registers: &Registers) -> bool {
    let stages = registers.get::<VgtShaderStagesEn>();
    let is_cut = topology(registers).is_ok_and(Topology::is_cut);
    is_cut && !stages.gs_en() && !stages.hs_en()
}

/// Only a geometry shader is given the neighbours.
#[inline]
fn supplied_primitive(topology: Topology, registers: &Registers) -> Primitive {
    let primitive = topology.primitive();
    if registers.get::<VgtShaderStagesEn>().gs_en() { primitive } else { primitive.rasterised(registers) }
}

/// The list topology that the host draws `primitive` with.
pub(crate) fn list_topology(primitive: Primitive) -> vk::PrimitiveTopology {
    match primitive {
        Primitive::Point => vk::PrimitiveTopology::POINT_LIST,
        Primitive::Line | Primitive::LineAdjacency => vk::PrimitiveTopology::LINE_LIST,
        _ => vk::PrimitiveTopology::TRIANGLE_LIST,
    }
}

/// Who reads a draw's indices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    /// The host's input assembler. The draw's primitives may have to be `counted`.
    Host { counted: bool },
    /// A module, which takes a plain list of primitives with indices of any width.
    Module,
}

/// Where the indices are.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// Nowhere: they count up from zero.
    Counting,
    /// In guest memory.
    Guest(Indices),
    /// In a list of 32-bit indices that was made for the draw.
    Listed(Span),
}

/// A draw's vertices, ready for their [`Reader`].
#[derive(Clone, Copy)]
pub(crate) struct Vertices {
    /// The vertices of a primitive or a patch.
    pub each: u32,
    /// For the host: the topology, and whether an index of all ones starts a new strip.
    pub host: (vk::PrimitiveTopology, bool),
    pub source: Source,
    /// The number of indices.
    pub count: u32,
    /// The primitives that they make, unless the host restarts strips.
    pub primitives: u32,
    /// What the reader adds to each index.
    pub offset: u32,
    /// See [`puck_recompiler::Supplied::Polygons`].
    pub polygons: Option<Span>,
}

/// The memory of some indices. Modules load whole dwords.
#[inline]
pub(crate) fn index_range(Indices { address, kind, available }: Indices) -> Range<u64> {
    address.get() & !3..(address.get() + u64::from(available) * kind.bytes()).next_multiple_of(4)
}

impl Vertices {
    /// The guest memory that must be placed for the reader.
    #[inline]
    pub fn range(&self) -> Option<Range<u64>> {
        if let Source::Guest(indices) = self.source { Some(index_range(indices)) } else { None }
    }

    /// The first index and its width, given where [`Self::range`] was placed.
    #[inline]
    pub fn indices(&self, placed: Option<Span>) -> Option<(Span, IndexType)> {
        match self.source {
            Source::Counting => None,
            Source::Guest(Indices { address, kind, .. }) => Some((placed?.at(address.get() % 4), kind)),
            Source::Listed(span) => Some((span, IndexType::U32)),
        }
    }
}

/// How one draw's indices become primitives.
struct Rules {
    topology: Topology,
    primitive: Primitive,
    /// The vertices that the reader takes for a primitive or a patch.
    each: u32,
    provoking_last: bool,
    /// The index that starts a new run.
    restart: Option<u32>,
    offset: u32,
    /// What each index is clamped to, once it is offset.
    bounds: RangeInclusive<u32>,
}

pub(crate) fn all_ones(kind: IndexType) -> u32 {
    u32::MAX >> (32 - 8 * kind.bytes())
}

impl Rules {
    #[inline(always)]
    fn new(registers: &Registers, indices: Option<Indices>) -> Result<Self> {
        // Patches are a list of points, taken several at a time.
        let has_patches = registers.get::<VgtShaderStagesEn>().hs_en();
        let topology = if has_patches { Topology::Points } else { topology(registers)? };
        let primitive = supplied_primitive(topology, registers);
        let points = registers.get::<VgtLsHsConfig>().hs_num_input_cp().max(1);
        let control = registers.get::<GeMultiPrimIbResetEn>();
        let restart = indices.filter(|_| control.reset_en()).and_then(|indices| {
            let (index, mask) = (registers.get::<VgtMultiPrimIbResetIndx>().0, all_ones(indices.kind));
            (index <= mask || !control.match_all_bits()).then_some(index & mask)
        });
        Ok(Self {
            topology,
            primitive,
            each: if has_patches { points } else { primitive.vertices() },
            provoking_last: registers.get::<PaSuScModeCntl>().provoking_vtx_last(),
            restart,
            offset: registers.get::<GeIndxOffset>().0,
            bounds: registers.get::<GeMinVtxIndx>().0..=registers.get::<GeMaxVtxIndx>().0,
        })
    }

    /// Whether `reader` makes the same primitives of the guest's own indices.
    #[inline]
    fn suit(&self, reader: Reader, draw: &Draw) -> bool {
        let is_plain_list = self.topology.is_list() && self.primitive == self.topology.primitive();
        let topology = match reader {
            Reader::Host { counted } => {
                self.topology.host().is_some() && !(counted && self.restart.is_some())
            }
            Reader::Module => is_plain_list,
        };
        let indices = |Indices { address, kind, available }| {
            let restart = |index| index == all_ones(kind) && !self.topology.is_list();
            address.get().is_multiple_of(kind.bytes())
                && available == draw.count
                && self.restart.is_none_or(restart)
                && (reader == Reader::Module || kind != IndexType::U8)
        };
        topology && self.bounds == (0..=u32::MAX) && draw.indices.is_none_or(indices)
    }

    /// The guest's own indices, if they suit `reader`.
    #[inline(always)]
    fn unlisted(&self, reader: Reader, draw: &Draw) -> Option<Vertices> {
        let Self { topology, primitive, each, restart, offset, .. } = *self;
        self.suit(reader, draw).then(|| Vertices {
            each,
            host: (topology.host().unwrap_or(list_topology(primitive)), restart.is_some()),
            source: draw.indices.map_or(Source::Counting, Source::Guest),
            count: draw.count,
            primitives: if topology.is_list() { draw.count / each } else { topology.count(draw.count) },
            offset,
            polygons: None,
        })
    }

    /// Makes the table of [`puck_recompiler::Supplied::Polygons`].
    fn list_polygons(&self, indices: &[u32], table: &mut Vec<u32>) {
        table.clear();
        let mut id = 0;
        for vertices in indices.split(|&index| Some(index) == self.restart).map(|run| run.len() as u32) {
            for triangle in 0..self.topology.count(vertices) {
                let corners = self.topology.corners(triangle, vertices, self.provoking_last);
                table.push(id << 3 | self.topology.inner_edges(corners, vertices));
                id += u32::from(self.topology.ends_polygon(triangle, vertices));
            }
        }
    }

    /// Appends the final index of each vertex of each primitive.
    fn list(&self, indices: &[u32], list: &mut Vec<u32>) {
        let (first, step) = match (self.topology.primitive(), self.primitive) {
            (Primitive::LineAdjacency, Primitive::Line) => (1, 1),
            (Primitive::TriangleAdjacency, Primitive::Triangle) => (0, 2),
            _ => (0, 1),
        };
        let finish =
            |index: u32| index.wrapping_add(self.offset).max(*self.bounds.start()).min(*self.bounds.end());
        for run in indices.split(|&index| Some(index) == self.restart) {
            for primitive in 0..self.topology.count(run.len() as u32) {
                let corners = self.topology.corners(primitive, run.len() as u32, self.provoking_last);
                let kept = corners[first..].iter().step_by(step).take(self.primitive.vertices() as usize);
                list.extend(kept.map(|&corner| finish(run[corner as usize])));
            }
            list.truncate(list.len() - list.len() % self.each as usize);
        }
    }
}

/// The host topology that makes a draw's primitives of its indices, whatever they are, and the index that
/// restarts it.
pub(crate) fn host_assembly(
    registers: &Registers,
    indices: Option<Indices>,
) -> Result<Option<(vk::PrimitiveTopology, Option<u32>)>> {
    let Rules { topology, restart, bounds, .. } = Rules::new(registers, indices)?;
    let fits = bounds == (0..=u32::MAX) && !(restart.is_some() && topology.is_list());
    Ok(topology.host().filter(|_| fits).map(|host| (host, restart)))
}

/// The vertices of each primitive, if a module can read the draw's list as it is.
pub(crate) fn listed_vertices(registers: &Registers, draw: &Draw) -> Result<Option<u32>> {
    let rules = Rules::new(registers, draw.indices)?;
    Ok(rules.suit(Reader::Module, draw).then_some(rules.each))
}

/// A draw's vertices, if `reader` can take them as they are.
#[inline(always)]
pub(crate) fn unlisted(registers: &Registers, draw: &Draw, reader: Reader) -> Result<Option<Vertices>> {
    Ok(Rules::new(registers, draw.indices)?.unlisted(reader, draw))
}

/// Lists primitives. Its vectors are reused from draw to draw.
#[derive(Default)]
pub(crate) struct Assembler {
    indices: Vec<u32>,
    list: Vec<u32>,
    polygons: Vec<u32>,
}

impl Assembler {
    /// This may take guest ranges, so it comes before the draw's resources are acquired.
    #[inline]
    pub fn assemble(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        draw: &Draw,
        reader: Reader,
    ) -> Result<Vertices> {
        let rules = Rules::new(registers, draw.indices)?;
        let Rules { topology, primitive, each, .. } = rules;
        if let Some(vertices) = rules.unlisted(reader, draw) {
            return Ok(vertices);
        }
        self.read_indices(executor, draw)?;
        self.list.clear();
        rules.list(&self.indices, &mut self.list);
        let has_polygons = topology.is_cut() && reader == Reader::Module;
        if has_polygons {
            rules.list_polygons(&self.indices, &mut self.polygons);
        }
        let count = self.list.len() as u32;
        Ok(Vertices {
            each,
            host: (list_topology(primitive), false),
            source: Source::Listed(executor.context.upload(bytemuck::cast_slice(&self.list))?),
            count,
            primitives: count / each,
            offset: 0,
            polygons: has_polygons
                .then(|| executor.context.upload(bytemuck::cast_slice(&self.polygons)))
                .transpose()?,
        })
    }

    fn read_indices(&mut self, executor: &mut Executor, draw: &Draw) -> Result<()> {
        if draw.count > MOST_LISTED {
            return Err(Error::unsupported(format_args!(
                "a draw that the host cannot assemble has more than {MOST_LISTED} indices"
            )));
        }
        // Each index adds at most four to the list, and one triangle of a polygon.
        for (room, each) in [(&mut self.indices, 1), (&mut self.list, 4), (&mut self.polygons, 1)] {
            room.clear();
            room.try_reserve(each * draw.count as usize)?;
        }
        let Some(Indices { address, kind, available }) = draw.indices else {
            self.indices.extend(0..draw.count);
            return Ok(());
        };
        // The list is not made yet, so its room can hold the raw bytes.
        self.list.resize(available as usize, 0);
        let size = kind.bytes() as usize;
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.list)[..available as usize * size];
        executor.read(address, bytes)?;
        let widen = |index: &[u8]| index.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
        self.indices.extend(bytes.chunks_exact(size).map(widen));
        self.indices.resize(draw.count as usize, 0);
        Ok(())
    }
}
