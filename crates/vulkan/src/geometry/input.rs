//! The primitives that a stage is given, and how they are cut into batches.

use ash::vk;
use puck_command_processor::IndexType;
use puck_features::mesh;
use puck_hardware::registers::Registers;
use puck_recompiler::{Primitive, Supplied};

use super::passes::Pass;
use super::streamout::Count;
use crate::assembly::Vertices;
use crate::draw::{HostDraw, index_type};
use crate::executor::Executor;
use crate::late::Record;
use crate::shader::Stage;
use crate::{Error, Result, Span, assembly};

/// The most that one batch keeps between two steps, in bytes.
pub(super) const BATCH_BYTES: u64 = 64 << 20;

/// The most workgroups of one stage of one draw, over all instances.
const MOST_WORKGROUPS: u64 = 1 << 24;

/// Every host can dispatch this many workgroups along each axis.
const MOST_PER_AXIS: u32 = 0xffff;

/// The indices of a list of primitives.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub indices: Option<(Span, IndexType)>,
    pub count: u32,
    /// What is added to each index.
    pub offset: u32,
    /// See [`Supplied::Polygons`].
    pub polygons: Option<Span>,
}

impl List {
    /// A draw's own list, given where its [range](Vertices::range) was placed.
    #[inline]
    pub fn new(vertices: &Vertices, placed: Option<Span>) -> Self {
        let Vertices { count, offset, polygons, .. } = *vertices;
        Self { indices: vertices.indices(placed), count, offset, polygons }
    }

    /// A list of 32-bit indices that are used as they are, or else of the numbers from zero.
    pub fn plain(indices: Option<Span>, count: u32) -> Self {
        Self { indices: indices.map(|span| (span, IndexType::U32)), count, offset: 0, polygons: None }
    }

    /// The `count` indices from `first` on.
    fn part(self, first: u32, count: u32) -> Self {
        match self.indices {
            Some((span, kind)) => {
                Self { indices: Some((span.at(u64::from(first) * kind.bytes()), kind)), count, ..self }
            }
            None => Self { indices: None, count, offset: self.offset.wrapping_add(first), ..self },
        }
    }

    fn value(self, wanted: Supplied) -> Option<u64> {
        match wanted {
            Supplied::Indices => Some(self.indices.map_or(0, |(span, _)| span.address)),
            Supplied::IndexBytes => Some(self.indices.map_or(0, |(_, kind)| kind.bytes())),
            Supplied::IndexLimit => Some(self.count.into()),
            Supplied::Polygons => Some(self.polygons.map_or(0, |table| table.address)),
            Supplied::IndexOffset => Some(self.offset.into()),
            _ => None,
        }
    }

    /// The host draw that takes these indices to the vertex module `stage`.
    #[inline]
    pub fn host_draw(self, stage: &mut Stage, primitive: Primitive, instances: u32) -> HostDraw {
        let topology = assembly::list_topology(primitive);
        let draw = HostDraw {
            topology,
            restart: false,
            indices: None,
            count: self.count,
            instances,
            first: 0,
            arguments: None,
        };
        if stage.translation().fetches_indices {
            stage.supply(|wanted| self.value(wanted));
            let each = stage.translation().host_vertices;
            let topology =
                if each > primitive.vertices() { vk::PrimitiveTopology::TRIANGLE_LIST } else { topology };
            return HostDraw {
                topology,
                count: (self.count / primitive.vertices()).saturating_mul(each),
                ..draw
            };
        }
        HostDraw {
            indices: self.indices.map(|(span, width)| (span, index_type(width))),
            first: self.offset,
            ..draw
        }
    }
}

/// How a stage takes primitives.
#[derive(Clone, Copy)]
pub(super) struct Intake {
    /// The primitives of one workgroup. For a plain vertex shader, those that may share vertices count as one.
    pub primitives: u32,
    /// See [`puck_recompiler::Workgroups::parts`].
    pub parts: u32,
    /// The most workgroups of a batch.
    pub most: u32,
    /// See [`puck_recompiler::Workgroups::shared_vertices`].
    pub shared_vertices: Option<u32>,
    /// The host vertices that are drawn for each workgroup or, if vertices are shared, for each primitive.
    pub drawn: u32,
    /// Whether the stage needs [`Supplied::Groups`].
    pub has_groups: bool,
    /// Whether the CPU must know how many workgroups there are.
    pub is_direct: bool,
}

impl Intake {
    /// That of a stage with workgroups, of which a batch has room for `room`.
    #[inline]
    pub fn new(stage: &Stage, primitives: u32, parts: u32, room: u64) -> Self {
        let most = room.clamp(1, (MOST_PER_AXIS / parts).into()) as u32;
        let is_direct = stage.translation().batches.is_some();
        Self { primitives, parts, most, shared_vertices: None, drawn: 0, has_groups: true, is_direct }
    }
}

/// Part of a draw's list, in one or more instances.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    vertices: &'a Vertices,
    pub first_instance: u32,
    /// The workgroups of each instance, and the instances.
    pub size: [u32; 2],
    /// The first primitive of each instance, and how many each has.
    pub first: u32,
    pub count: u32,
}

impl<'a> Part<'a> {
    /// Cuts the instances of a list, in order, into batches.
    pub fn all(vertices: &'a Vertices, instances: u32, intake: Intake) -> Result<impl Iterator<Item = Self>> {
        let (primitives, each) = (vertices.primitives, intake.primitives);
        let groups = primitives.div_ceil(each);
        if u64::from(groups) * u64::from(instances) > MOST_WORKGROUPS {
            return Err(Error::unsupported(format_args!(
                "the draw has more than {MOST_WORKGROUPS} workgroups"
            )));
        }
        Ok(cut(groups, instances, intake.most).map(move |([group, first_instance], size)| {
            let first = group * each;
            Self { vertices, first_instance, size, first, count: (primitives - first).min(size[0] * each) }
        }))
    }

    /// All the instances of a list, if one batch takes them.
    #[inline(always)]
    pub fn whole(vertices: &'a Vertices, instances: u32, intake: Intake) -> Option<Self> {
        let (count, groups) = (vertices.primitives, vertices.primitives.div_ceil(intake.primitives));
        let fits = (1..=intake.most).contains(&groups.saturating_mul(instances));
        fits.then_some(Self { vertices, first_instance: 0, size: [groups, instances], first: 0, count })
    }

    pub fn groups(&self) -> u32 {
        self.size[0] * self.size[1]
    }

    pub fn primitives(&self) -> u32 {
        self.count * self.size[1]
    }

    /// Its indices, given what [`Batch::acquire`] returned.
    #[inline(always)]
    pub fn list(&self, placed: Option<Span>) -> List {
        let each = self.vertices.each;
        let list = List::new(self.vertices, placed).part(self.first * each, self.count * each);
        List { polygons: list.polygons.map(|table| table.at(4 * u64::from(self.first))), ..list }
    }
}

/// The first workgroup and the first instance of each batch, and how many it has of each.
fn cut(groups: u32, instances: u32, most: u32) -> impl Iterator<Item = ([u32; 2], [u32; 2])> {
    // Only whole instances may share a batch.
    let (width, height) = (groups.clamp(1, most), (most / groups.max(1)).max(1));
    (0..instances).step_by(height as usize).flat_map(move |instance| {
        let size = move |group: u32| [width.min(groups - group), height.min(instances - instance)];
        (0..groups).step_by(width as usize).map(move |group| ([group, instance], size(group)))
    })
}

/// The primitives of one dispatch.
#[derive(Clone, Copy)]
pub(super) enum Batch<'a> {
    Listed(Part<'a>),
    /// Those that an earlier stage has made.
    Made(Pass),
    /// As many of a whole list as a record says.
    Late(&'a Vertices, Record),
}

impl Batch<'_> {
    /// Acquires `stages`, and supplies the first with these primitives. Returns where the guest's indices are.
    pub fn acquire(
        &self,
        executor: &mut Executor,
        registers: &Registers,
        stages: &mut [Option<&mut Stage>],
    ) -> Result<Option<Span>> {
        let range = match self {
            Self::Listed(Part { vertices, .. }) | Self::Late(vertices, _) => vertices.range(),
            Self::Made(_) => None,
        };
        let placed = executor.acquire(registers, stages, range)?;
        // Lavapipe 26 loads from a uniform address even in a branch that is not taken.
        let spare = executor.context.upload(&[0; 4])?;
        if let [Some(stage), ..] = stages {
            stage.supply(self.values(placed, spare));
        }
        Ok(placed)
    }

    /// The most workgroups that it has.
    pub fn groups(&self) -> u32 {
        match self {
            Self::Listed(part) => part.groups(),
            Self::Made(pass) => pass.groups,
            Self::Late(..) => mesh::GROUPS,
        }
    }

    /// How many primitives it has.
    pub fn count(&self) -> Count {
        match self {
            Self::Listed(part) => Count::Known([part.count, part.size[1]]),
            Self::Made(pass) => Count::At(pass.primitives()),
            Self::Late(_, record) => Count::At(record.extent(0)),
        }
    }

    /// Where the size of its dispatch is, if only the GPU knows that.
    pub fn arguments(&self) -> Option<Span> {
        if let Self::Made(pass) = self { pass.dispatch() } else { None }
    }

    /// What a stage is supplied with, given what [`Self::acquire`] returns. `spare` is any readable dword.
    #[inline(always)]
    pub fn values(&self, placed: Option<Span>, spare: Span) -> impl Fn(Supplied) -> Option<u64> {
        let list = match self {
            Self::Listed(part) => Some(part.list(placed)),
            Self::Late(vertices, _) => Some(List::new(vertices, placed)),
            Self::Made(_) => None,
        };
        move |wanted| match (wanted, self) {
            (Supplied::PrimitiveCount, Self::Listed(part)) => Some(part.count.into()),
            (Supplied::InstanceGroups, Self::Listed(part)) => Some(part.size[0].into()),
            (Supplied::FirstPrimitive, Self::Listed(part)) => Some(part.first.into()),
            (Supplied::FirstInstance, Self::Listed(part)) => Some(part.first_instance.into()),
            (Supplied::FirstPrimitive | Supplied::FirstInstance, Self::Late(..)) => Some(0),
            (Supplied::Extent, Self::Late(_, record)) => Some(record.extent(0).address),
            (Supplied::Vertices, Self::Made(pass)) => Some(pass.vertices.address),
            (Supplied::Corners, Self::Made(pass)) => Some(pass.corners.address),
            (Supplied::Groups, Self::Made(pass)) => Some(pass.table.address),
            (Supplied::Indices, _) => Some(list?.indices.map_or(spare, |it| it.0).address),
            _ => list?.value(wanted),
        }
    }

    /// Runs the workgroups of a compute stage that has been supplied, after all earlier work.
    pub fn dispatch(&self, executor: &mut Executor, stage: &mut Stage, parts: u32) -> Result<()> {
        executor.context.recorder.barrier();
        match self.arguments() {
            Some(arguments) => executor.dispatch_indirect(stage, arguments),
            None => executor.dispatch(stage, [0; 3], [self.groups() * parts, 1, 1]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::cut;

    #[test]
    fn batches_keep_the_order_of_instances_and_primitives() {
        let all = |groups, instances, most| cut(groups, instances, most).collect::<Vec<_>>();
        assert_eq!(all(2, 5, 7), [([0, 0], [2, 3]), ([0, 3], [2, 2])]);
        assert_eq!(all(5, 2, 3), [([0, 0], [3, 1]), ([3, 0], [2, 1]), ([0, 1], [3, 1]), ([3, 1], [2, 1])]);
    }
}
