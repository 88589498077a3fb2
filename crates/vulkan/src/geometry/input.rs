//! The primitives that a stage is given, and how they are cut into dispatches.

use ash::vk;
use bytemuck::{Pod, Zeroable};
use puck_command_processor::IndexType;
use puck_recompiler::{Primitive, Supplied};

use crate::draw::HostDraw;
use crate::shader::Stage;
use crate::{Error, Result, Span, assembly};

/// The most workgroups of one stage of one draw, over all instances.
const MOST_WORKGROUPS: u64 = 1 << 24;

/// Every host can dispatch this many workgroups along each axis.
const MOST_PER_AXIS: u64 = 0xffff;

/// The indices of a list of primitives.
#[derive(Clone, Copy)]
pub(super) struct List {
    pub indices: Option<(Span, IndexType)>,
    pub count: u32,
    /// What is added to each index.
    pub offset: u32,
    /// See [`Supplied::PrimitiveShift`].
    pub id_shift: u32,
}

impl List {
    /// A list of 32-bit indices that are used as they are.
    pub fn plain(indices: Span, count: u32) -> Self {
        Self { indices: Some((indices, IndexType::U32)), count, offset: 0, id_shift: 0 }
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
            Supplied::PrimitiveShift => Some(self.id_shift.into()),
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
            let count = if primitive == Primitive::Rectangle {
                (self.count / 3).saturating_mul(6)
            } else {
                self.count
            };
            return HostDraw { count, ..draw };
        }
        let kind = |kind| if kind == IndexType::U16 { vk::IndexType::UINT16 } else { vk::IndexType::UINT32 };
        HostDraw {
            indices: self.indices.map(|(span, width)| (span, kind(width))),
            first: self.offset,
            ..draw
        }
    }
}

/// One workgroup's share of tessellated primitives, as [`Supplied::Groups`] has it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Share {
    pub first: u32,
    pub count: u32,
    pub offchip: u32,
    pub padding: u32,
}

/// What a stage runs on.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    /// Instances of a list of primitives that have `each` vertices.
    Listed { list: List, each: u32, instances: u32 },
    /// Tessellated primitives, already dealt to workgroups. `table` is the device's copy of `shares`.
    Tessellated { points: Span, table: Span, shares: &'a [Share] },
}

/// One dispatch.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    input: Input<'a>,
    /// Its first workgroup within an instance, and its first instance.
    start: [u32; 2],
    /// The workgroups along x and y.
    pub size: [u32; 2],
    /// The first primitive of each row, and how many each row has.
    pub first: u32,
    pub count: u32,
}

impl Batch<'_> {
    pub fn workgroups(&self) -> u32 {
        self.size[0] * self.size[1]
    }

    pub fn primitives(&self) -> u64 {
        u64::from(self.count) * u64::from(self.size[1])
    }

    pub fn supply(&self, stage: &mut Stage) {
        stage.supply(|wanted| match (wanted, self.input) {
            (Supplied::PrimitiveCount, _) => Some(self.count.into()),
            (Supplied::FirstPrimitive, _) => Some(self.first.into()),
            (Supplied::FirstInstance, _) => Some(self.start[1].into()),
            (_, Input::Listed { list, each, .. }) => {
                list.part(self.first * each, self.count * each).value(wanted)
            }
            (Supplied::Indices, Input::Tessellated { points, .. }) => Some(points.address),
            (Supplied::Groups, Input::Tessellated { table, .. }) => {
                Some(table.address + u64::from(self.start[0]) * size_of::<Share>() as u64)
            }
            _ => None,
        });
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

impl<'a> Input<'a> {
    /// Cuts the input, in order, into batches of at most `most` workgroups of `per_group` primitives.
    /// Also returns the workgroups of the largest batch.
    pub fn batches(self, per_group: u32, most: u64) -> Result<(u64, impl Iterator<Item = Batch<'a>>)> {
        let (groups, instances) = match self {
            Self::Listed { list, each, instances } => ((list.count / each).div_ceil(per_group), instances),
            Self::Tessellated { shares, .. } => (shares.len() as u32, 1),
        };
        let total = u64::from(groups) * u64::from(instances);
        if total > MOST_WORKGROUPS {
            return Err(Error::unsupported(format_args!(
                "the draw has more than {MOST_WORKGROUPS} workgroups"
            )));
        }
        let most = most.min(MOST_PER_AXIS).min(total).max(1);
        let batch = move |(start, size): ([u32; 2], [u32; 2])| {
            let (first, count) = match self {
                Self::Listed { list, each, .. } => (
                    start[0] * per_group,
                    (list.count / each - start[0] * per_group).min(size[0] * per_group),
                ),
                Self::Tessellated { shares, .. } => {
                    let shares = &shares[start[0] as usize..][..size[0] as usize];
                    (shares[0].first, shares.iter().map(|share| share.count).sum())
                }
            };
            Batch { input: self, start, size, first, count }
        };
        Ok((most, cut(groups, instances, most as u32).map(batch)))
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
