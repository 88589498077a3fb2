//! The general geometry path: guest workgroups run as compute, and a draw pulls through what they export.
//!
//! Each workgroup has its own place for vertex records and indices, in the order of its primitives. A long
//! draw goes batch by batch through one buffer, so memory is bounded and the order is kept.

use std::sync::Arc;

use puck_command_processor::IndexType;
use puck_hardware::GuestAddress;
use puck_hardware::registers::Registers;
use puck_recompiler::{Kind, Primitive, Supplied};

use super::HostDraw;
use super::primitives::List;
use crate::executor::Executor;
use crate::shader::Stage;
use crate::{Buffer, Context, Error, Location, Result, Span};

/// The most that one batch exports, in bytes.
const BATCH_BYTES: u64 = 32 << 20;

/// The most workgroups of one draw, over all instances.
const MOST_WORKGROUPS: u64 = 1 << 24;

/// Every host can dispatch this many workgroups along each axis.
const MOST_PER_AXIS: u64 = 0xffff;

/// What is kept from one such draw to the next.
#[derive(Default)]
pub(crate) struct Workgroups {
    pull: Option<Stage>,
    exports: Option<Buffer>,
}

/// The pull-through module depends on registers alone.
struct NoMemory;

impl puck_recompiler::Guest for NoMemory {
    fn read(&mut self, _: GuestAddress, _: &mut [u32]) -> usize {
        0
    }

    fn contiguous(&mut self, _: GuestAddress, _: u64) -> bool {
        false
    }
}

/// The first workgroup and the first instance of each batch, and how many it has of each.
fn batches(groups: u32, instances: u32, most: u32) -> impl Iterator<Item = ([u32; 2], [u32; 2])> {
    // Only whole instances may share a batch.
    let (width, height) = (groups.min(most), (most / groups).max(1));
    (0..instances).step_by(height as usize).flat_map(move |instance| {
        let size = move |group: u32| [width.min(groups - group), height.min(instances - instance)];
        (0..groups).step_by(width as usize).map(move |group| ([group, instance], size(group)))
    })
}

impl Workgroups {
    /// Runs the acquired `stage` over instances of a list of primitives, and has `draw` record each batch.
    pub(super) fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        stage: &mut Stage,
        (list, primitive, instances): (List, Primitive, u32),
        mut draw: impl FnMut(&mut Executor, &mut Stage, &HostDraw) -> Result<()>,
    ) -> Result<()> {
        let module = Arc::clone(&stage.module);
        let (Kind::Workgroups(shape), Some(pull)) = (&module.translation.kind, &module.pull) else {
            return Ok(());
        };
        let pull = Stage::load(&mut self.pull, |bindings| {
            pull.translation.plan.evaluate(registers, GuestAddress::default(), &mut NoMemory, bindings);
            Ok(pull)
        })?;
        let primitives = list.count / primitive.vertices();
        let groups = primitives.div_ceil(shape.primitives);
        let total = u64::from(groups) * u64::from(instances);
        if total > MOST_WORKGROUPS {
            return Err(Error::unsupported(format_args!(
                "the draw has more than {MOST_WORKGROUPS} NGG workgroups"
            )));
        }
        let group_bytes = u64::from(shape.record_bytes) + 4 * u64::from(shape.indices);
        let most = (BATCH_BYTES / group_bytes).min(MOST_PER_AXIS).clamp(1, total);
        let records = reserve(&mut self.exports, &mut executor.context, most * group_bytes)?;
        let indices = records.at(most * u64::from(shape.record_bytes));

        for ([group, instance], [width, height]) in batches(groups, instances, most as u32) {
            let first = group * shape.primitives;
            let count = (primitives - first).min(width * shape.primitives);
            let supplied = |wanted| match wanted {
                Supplied::PrimitiveCount => Some(count.into()),
                Supplied::FirstPrimitive => Some(first.into()),
                Supplied::FirstInstance => Some(instance.into()),
                Supplied::Records => Some(records.address),
                Supplied::OutputIndices => Some(indices.address),
                _ => None,
            };
            list.part(first * primitive.vertices(), count * primitive.vertices()).supply(stage);
            stage.supply(supplied);
            pull.supply(supplied);
            executor.context.recorder.barrier();
            executor.dispatch(stage, [0; 3], [width, height, 1])?;
            let exported = List {
                indices: Some((indices, IndexType::U32)),
                count: width * height * shape.indices,
                offset: 0,
            };
            let host = exported.host_draw(pull, shape.output, 1);
            draw(executor, pull, &host)?;
        }
        Ok(())
    }
}

fn reserve(slot: &mut Option<Buffer>, context: &mut Context, size: u64) -> Result<Span> {
    if let Some(buffer) = slot.as_ref().filter(|buffer| buffer.size >= size) {
        return Ok(buffer.span());
    }
    let buffer = Buffer::new(&context.device, size.next_power_of_two(), Location::Device)?;
    context.defer(slot.take());
    Ok(slot.insert(buffer).span())
}

#[cfg(test)]
mod tests {
    use super::batches;

    #[test]
    fn batches_keep_the_order_of_instances_and_primitives() {
        let all = |groups, instances, most| batches(groups, instances, most).collect::<Vec<_>>();
        assert_eq!(all(2, 5, 7), [([0, 0], [2, 3]), ([0, 3], [2, 2])]);
        assert_eq!(all(5, 2, 3), [([0, 0], [3, 1]), ([3, 0], [2, 1]), ([0, 1], [3, 1]), ([3, 1], [2, 1])]);
    }
}
