//! The last stage before the rasteriser.
//!
//! On the general path its workgroups are those of a mesh shader. Or else they run as compute, and a draw pulls
//! through what they export. Each then has its own place for vertex records and indices, in the order of its
//! primitives. A long draw goes batch by batch through one buffer, so memory is bounded and the order is kept.

use std::sync::Arc;

use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_hardware::registers::{PaClClipCntl, Registers, VgtShaderStagesEn};
use puck_recompiler::{Kind, Primitive, Supplied, Workgroups};

use super::input::{BATCH_BYTES, Batch, Intake, List};
use super::reused::Reused;
use super::sharing;
use super::streamout::{Count, Streams, is_rasterised};
use crate::assembly::Vertices;
use crate::draw::{HostDraw, Output};
use crate::executor::Executor;
use crate::shader::Stage;
use crate::state::Targets;
use crate::{Location, Result, Span};

/// What the general path keeps from one draw to the next.
#[derive(Default)]
pub(super) struct Kept {
    pull: Option<Stage>,
    exports: Reused,
    dealt: Reused,
    stream_place: Reused,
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
    /// Draws the guest's own list or strips with a plain vertex shader.
    #[inline]
    pub fn draw_plain(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        vertices: &Vertices,
        instances: u32,
    ) -> Result<()> {
        let stages = &mut [Some(&mut *self.stage), self.pixel.as_deref_mut()];
        let list = List::new(vertices, executor.acquire(registers, stages, vertices.range())?);
        let mut draw = list.host_draw(self.stage, self.primitive, instances);
        if !self.stage.translation().fetches_indices {
            (draw.topology, draw.restart) = vertices.host;
        }
        self.advance(
            executor,
            registers,
            0,
            Count::Known(u64::from(vertices.primitives) * u64::from(instances)),
        )?;
        self.draw_vertices(executor, registers, 0, &draw)
    }

    /// Gets ready for batches, and says how they are taken.
    pub fn begin(&mut self, executor: &Executor, registers: &Registers) -> Result<Intake> {
        let module = Arc::clone(&self.stage.module);
        if let Kind::Mesh { primitives, parts } = module.translation.kind {
            return Ok(Intake::new(self.stage, primitives, parts, u64::MAX));
        }
        let (Kind::Workgroups(shape), Some(pull)) = (&module.translation.kind, &module.pull) else {
            let drawn =
                List::plain(None, self.primitive.vertices()).host_draw(self.stage, self.primitive, 1).count;
            return Ok(Intake {
                primitives: 1,
                parts: 1,
                most: u32::MAX,
                drawn,
                has_groups: false,
                is_direct: false,
            });
        };
        let pull = Stage::load(&mut self.kept.pull, |bindings| {
            pull.translation.plan.evaluate(registers, GuestAddress::default(), &mut NoMemory, bindings);
            Ok(pull)
        })?;
        let names: u64 =
            if executor.context.device.enabled.has(Feature::FullDrawIndexUint32) { 1 << 31 } else { 1 << 24 };
        let spread = sharing::spread(shape);
        let room = (BATCH_BYTES / group_bytes(shape)).min((names - 1) / u64::from(shape.names * spread));
        let intake = Intake::new(self.stage, shape.primitives, shape.parts * spread, room);
        let drawn = List::plain(None, shape.indices).host_draw(pull, shape.output, 1).count;
        Ok(Intake { parts: shape.parts, drawn, ..intake })
    }

    /// Runs the stages on a batch of one stream's primitives.
    pub fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        batch: Batch<'_>,
        stream: usize,
    ) -> Result<()> {
        // The steps before may have had the targets written back.
        Targets::new(&mut executor.context, &mut executor.surfaces, registers)?;
        let stages = &mut [Some(&mut *self.stage), self.pixel.as_deref_mut()];
        let placed = batch.acquire(executor, registers, stages)?;
        let count = match batch {
            Batch::Listed(part) => Count::Known(part.primitives().into()),
            Batch::Made(pass) => Count::At(pass.primitives()),
        };
        self.advance(executor, registers, stream, count)?;
        let module = Arc::clone(&self.stage.module);
        match (&module.translation.kind, batch) {
            (Kind::Workgroups(shape), _) => {
                self.run_workgroups(executor, registers, (shape, stream), (batch, placed))
            }
            (Kind::Mesh { parts, .. }, _) => {
                let draw = List::plain(None, batch.groups() * parts).host_draw(self.stage, self.primitive, 1);
                self.draw_vertices(
                    executor,
                    registers,
                    stream,
                    &HostDraw { arguments: batch.arguments(), ..draw },
                )
            }
            (_, Batch::Made(pass)) => {
                // The tessellator's points are found by their numbers, and a geometry shader's vertices by ids.
                let ids = registers.get::<VgtShaderStagesEn>().gs_en().then_some(pass.vertices);
                let list = List::plain(ids, pass.groups * self.primitive.vertices());
                let draw = HostDraw {
                    arguments: Some(pass.draw()),
                    ..list.host_draw(self.stage, self.primitive, 1)
                };
                self.draw_vertices(executor, registers, stream, &draw)
            }
            (_, Batch::Listed(_)) => Ok(()),
        }
    }

    #[inline]
    fn advance(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        stream: usize,
        count: Count,
    ) -> Result<()> {
        let Some(streams) = self.streams else { return Ok(()) };
        streams.advance(executor, registers, (self.stage, &mut self.kept.stream_place), (stream, count))
    }

    #[inline]
    fn draw_vertices(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        stream: usize,
        draw: &HostDraw,
    ) -> Result<()> {
        if !is_rasterised(registers, stream) {
            executor.surfaces.abandon();
            return Ok(());
        }
        self.output.draw(executor, registers, self.stage, self.pixel.as_deref_mut(), draw)
    }

    fn run_workgroups(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (shape, stream): (&Workgroups, usize),
        (batch, placed): (Batch<'_>, Option<Span>),
    ) -> Result<()> {
        let Kept { pull: Some(pull), exports, dealt, .. } = self.kept else { return Ok(()) };
        let groups = u64::from(batch.groups());
        // The indices come first, since lavapipe 22.3 ignores their offset in an indirect draw.
        let size = groups * group_bytes(shape);
        let indices = exports.reserve(&mut executor.context, size, Location::Device)?.span();
        let records = indices.at(groups * index_bytes(shape));
        let places = |wanted| match wanted {
            Supplied::Records => Some(records.address),
            Supplied::OutputIndices => Some(indices.address),
            _ => None,
        };
        self.stage.supply(places);
        pull.supply(places);
        let count = match batch {
            Batch::Listed(part) if shape.shared_vertices.is_some() => {
                let arguments =
                    sharing::deal(&mut executor.context, dealt, (self.stage, shape), (part, placed))?;
                executor.dispatch_indirect(self.stage, arguments)?;
                part.primitives() * shape.output.vertices()
            }
            _ => {
                batch.dispatch(executor, self.stage, shape.parts).map(|()| batch.groups() * shape.indices)?
            }
        };
        if !is_rasterised(registers, stream) || registers.get::<PaClClipCntl>().dx_rasterization_kill() {
            return Ok(());
        }
        let arguments = if let Batch::Made(pass) = batch { Some(pass.draw()) } else { None };
        let draw =
            HostDraw { arguments, ..List::plain(Some(indices), count).host_draw(pull, shape.output, 1) };
        self.output.draw(executor, registers, pull, self.pixel.as_deref_mut(), &draw)
    }
}

/// The bytes of a workgroup's indices, with what keeps the records behind them aligned.
fn index_bytes(shape: &Workgroups) -> u64 {
    4 * u64::from(shape.indices.next_multiple_of(4))
}

/// The most bytes that are exported for as many primitives as a workgroup takes.
fn group_bytes(shape: &Workgroups) -> u64 {
    u64::from(shape.record_bytes * sharing::spread(shape)) + index_bytes(shape)
}
