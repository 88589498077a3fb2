//! The last stage before the rasteriser.
//!
//! On the general path its workgroups run as compute, and a draw pulls through what they export. Each has its
//! own place for vertex records and indices, in the order of its primitives. A long draw goes batch by batch
//! through one buffer, so memory is bounded and the order is kept.

use std::sync::Arc;

use ash::vk;
use puck_hardware::GuestAddress;
use puck_hardware::registers::{PaClClipCntl, Registers};
use puck_recompiler::{Kind, Primitive, Supplied};

use super::input::{Input, List};
use super::reused::Reused;
use super::streamout::{Streams, is_rasterised};
use crate::draw::{HostDraw, Output};
use crate::executor::Executor;
use crate::shader::Stage;
use crate::{Location, Result};

/// The most that one batch exports, in bytes.
const BATCH_BYTES: u64 = 32 << 20;

/// What the general path keeps from one draw to the next.
#[derive(Default)]
pub(super) struct Kept {
    pull: Option<Stage>,
    exports: Reused,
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

/// The stage that exports vertices and all behind it, for one draw.
pub(super) struct Exporter<'a> {
    pub stage: &'a mut Stage,
    pub pixel: Option<&'a mut Stage>,
    pub output: &'a mut Output,
    pub kept: &'a mut Kept,
    pub streams: Option<Streams>,
    /// What reaches the rasteriser.
    pub primitive: Primitive,
}

impl Exporter<'_> {
    /// Runs the acquired stages on primitives of one stream. `strips` says how the host assembles a plain
    /// vertex shader's input, if that is no list, and how many primitives that makes.
    #[inline]
    pub fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (input, stream): (Input<'_>, usize),
        strips: Option<((vk::PrimitiveTopology, bool), u32)>,
    ) -> Result<()> {
        let (Kind::Vertex, Input::Listed { list, each, instances }) = (&self.stage.translation().kind, input)
        else {
            return self.run_workgroups(executor, registers, input, stream);
        };
        let draw = list.host_draw(self.stage, self.primitive, instances);
        let ((topology, restart), primitives) = strips.unwrap_or(((draw.topology, false), list.count / each));
        if let Some(streams) = &mut self.streams {
            streams.advance(registers, self.stage, stream, u64::from(primitives) * u64::from(instances));
        }
        if !is_rasterised(registers, stream) {
            return Ok(());
        }
        let draw = HostDraw { topology, restart, ..draw };
        self.output.draw(executor, registers, self.stage, self.pixel.as_deref_mut(), &draw)
    }

    fn run_workgroups(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        input: Input<'_>,
        stream: usize,
    ) -> Result<()> {
        let module = Arc::clone(&self.stage.module);
        let (Kind::Workgroups(shape), Some(pull)) = (&module.translation.kind, &module.pull) else {
            return Ok(());
        };
        let pull = Stage::load(&mut self.kept.pull, |bindings| {
            pull.translation.plan.evaluate(registers, GuestAddress::default(), &mut NoMemory, bindings);
            Ok(pull)
        })?;
        let group_bytes = u64::from(shape.record_bytes) + 4 * u64::from(shape.indices);
        let (most, batches) = input.batches(shape.primitives, BATCH_BYTES / group_bytes)?;
        let records =
            self.kept.exports.reserve(&mut executor.context, most * group_bytes, Location::Device)?.span();
        let indices = records.at(most * u64::from(shape.record_bytes));
        let places = |wanted| match wanted {
            Supplied::Records => Some(records.address),
            Supplied::OutputIndices => Some(indices.address),
            _ => None,
        };
        self.stage.supply(places);
        pull.supply(places);
        let draws =
            is_rasterised(registers, stream) && !registers.get::<PaClClipCntl>().dx_rasterization_kill();
        for batch in batches {
            batch.supply(self.stage);
            if let Some(streams) = &mut self.streams {
                streams.advance(registers, self.stage, stream, batch.primitives());
            }
            executor.context.recorder.barrier();
            executor.dispatch(self.stage, [0; 3], [batch.size[0], batch.size[1], shape.parts])?;
            if draws {
                let draw =
                    List::plain(indices, batch.workgroups() * shape.indices).host_draw(pull, shape.output, 1);
                self.output.draw(executor, registers, pull, self.pixel.as_deref_mut(), &draw)?;
            }
        }
        Ok(())
    }
}
