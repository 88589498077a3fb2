//! The last stage before the rasteriser.
//!
//! On the general path its workgroups are those of a mesh shader. Or else they run as compute, and a draw pulls
//! through what they export. Each then has its own place for vertex records and indices, in the order of its
//! primitives. A long draw goes batch by batch through one buffer, so memory is bounded and the order is kept.

use std::sync::Arc;

use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_hardware::registers::{PaClClipCntl, Registers, VgtShaderStagesEn};
use puck_recompiler::{Kind, Primitive, Supplied, Translation, Workgroups};

use super::gather::{Gatherer, Shape};
use super::input::{BATCH_BYTES, Batch, Intake, List, Part};
use super::packing::{FEWEST_PACKED, pack};
use super::reused::{Arena, Reused};
use super::sharing::{self, LONGEST_RUN};
use super::streamout::{Count, Streams, is_rasterised};
use crate::assembly::Vertices;
use crate::draw::{HostDraw, Output};
use crate::executor::Executor;
use crate::shader::{Module, Stage};
use crate::{Error, Location, Result, Span};

/// What the general path keeps from one draw to the next.
#[derive(Default)]
pub(super) struct Kept {
    pull: Option<Stage>,
    exports: Reused,
    arena: Arena,
    gatherer: Gatherer,
    packed: Reused,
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
        self.advance(executor, registers, 0, Count::Known([vertices.primitives, instances]))?;
        self.draw_vertices(executor, registers, 0, &draw)
    }

    /// Gets ready for batches, and says how they are taken.
    #[inline(always)]
    pub fn begin(&mut self, executor: &Executor, registers: &Registers) -> Result<Intake> {
        let module = &self.stage.module;
        if let Kind::Mesh { primitives, parts } = module.translation.kind {
            return Ok(Intake::new(self.stage, primitives, parts, u64::MAX));
        }
        let (Kind::Workgroups(shape), Some(pull)) = (&module.translation.kind, &module.pull) else {
            // The indices of a geometry shader's vertices say which are shared. The tessellator's must be dealt.
            let shares = !registers.get::<VgtShaderStagesEn>().gs_en();
            return Ok(Intake {
                primitives: if shares { LONGEST_RUN } else { 1 },
                parts: 1,
                most: u32::MAX,
                shared_vertices: shares.then_some(LONGEST_RUN * self.primitive.vertices()),
                drawn: host_vertices(self.stage.translation(), self.primitive),
                has_groups: false,
                is_direct: false,
            });
        };
        let names: u64 =
            if executor.context.device.enabled.has(Feature::FullDrawIndexUint32) { 1 << 31 } else { 1 << 24 };
        let spread = spread(shape, registers);
        let room =
            (BATCH_BYTES / group_bytes(shape, spread)).min((names - 1) / u64::from(shape.names * spread));
        let intake = Intake::new(self.stage, shape.primitives, shape.parts * spread, room);
        let places =
            if shape.shared_vertices.is_some() { 1 } else { shape.indices / shape.output.vertices() };
        let drawn = places * host_vertices(&pull.translation, shape.output);
        Ok(Intake { parts: shape.parts, shared_vertices: shape.shared_vertices, drawn, ..intake })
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
        self.output.bind_targets(executor, registers)?;
        let stages = &mut [Some(&mut *self.stage), self.pixel.as_deref_mut()];
        let placed = batch.acquire(executor, registers, stages)?;
        self.advance(executor, registers, stream, batch.count())?;
        let module = Arc::clone(&self.stage.module);
        let (list, arguments) = match (&module.translation.kind, batch) {
            (Kind::Workgroups(Workgroups { shared_vertices: Some(_), .. }), Batch::Listed(part)) => {
                return self.gather(executor, registers, (part, placed), false);
            }
            (Kind::Workgroups(shape), Batch::Listed(_) | Batch::Made(_)) => {
                return self.run_workgroups(executor, registers, (shape, stream), batch);
            }
            (Kind::Mesh { parts, .. }, Batch::Listed(part)) => {
                (List::plain(None, part.groups() * parts), None)
            }
            (Kind::Mesh { .. }, Batch::Late(_, record)) => {
                let rows = List::plain(None, 0).host_draw(self.stage, self.primitive, 1);
                self.draw_vertices(
                    executor,
                    registers,
                    stream,
                    &HostDraw { arguments: Some(record.command(0)), ..rows },
                )?;
                self.stage.supply(|wanted| (wanted == Supplied::Extent).then_some(record.extent(1).address));
                (List::plain(None, 0), Some(record.command(1)))
            }
            (Kind::Vertex, Batch::Late(vertices, record)) => {
                (List::new(vertices, placed), Some(record.command(0)))
            }
            (Kind::Vertex, Batch::Made(pass)) => {
                let count = pass.groups * pass.per_group * self.primitive.vertices();
                (List::plain(Some(pass.corners), count), Some(pass.draw()))
            }
            _ => return Err(Error::unsupported("the stage has no form for a draw of this kind")),
        };
        let draw = HostDraw { arguments, ..list.host_draw(self.stage, self.primitive, 1) };
        self.draw_vertices(executor, registers, stream, &draw)
    }

    #[inline]
    fn advance(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        stream: usize,
        count: Count,
    ) -> Result<()> {
        let Some(streams) = &mut self.streams else { return Ok(()) };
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

    /// Runs a stage that shares vertices, and has been acquired, on a part whose indices were `placed`. See
    /// [`Gatherer::add`] for `is_alike`.
    #[inline(always)]
    pub fn gather(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (part, placed): (Part<'_>, Option<Span>),
        is_alike: bool,
    ) -> Result<()> {
        let Kept { pull, arena, gatherer, .. } = self.kept;
        let Some(shape) = Shape::of(self.stage.translation()) else { return Ok(()) };
        if !only_exports(self.stage) {
            executor.context.recorder.barrier();
        }
        let pulled = gatherer.add((executor, arena), (self.stage, shape), (part, placed), is_alike)?;
        let Some(pulled) = pulled.filter(|_| is_shown(registers, 0)) else { return Ok(()) };
        let pull = load_pull(pull, registers, &self.stage.module)?;
        pull.supply(|wanted| (wanted == Supplied::Records).then_some(pulled.records.address));
        let draw = List::plain(Some(pulled.indices), pulled.count).host_draw(pull, shape.output, 1);
        let draw = HostDraw { arguments: Some(pulled.command), ..draw };
        self.output.draw(executor, registers, pull, self.pixel.as_deref_mut(), &draw)?;
        // A module that fetches indices has been told where they end.
        if !pull.translation().fetches_indices {
            gatherer.allow_joining(&executor.context);
        }
        Ok(())
    }

    fn run_workgroups(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (shape, stream): (&Workgroups, usize),
        batch: Batch<'_>,
    ) -> Result<()> {
        let Kept { pull, exports, arena, packed, .. } = self.kept;
        let pull = load_pull(pull, registers, &self.stage.module)?;
        let groups = u64::from(batch.groups());
        // The indices come first, since lavapipe 22.3 ignores their offset in an indirect draw.
        let size = groups * group_bytes(shape, 1);
        let is_ahead = matches!(batch, Batch::Listed(_))
            && executor.context.fast_paths
            && size <= Arena::BYTES / 4
            && only_exports(self.stage);
        let indices = match is_ahead {
            true => arena.take(&mut executor.context, size)?,
            false => exports.reserve(&mut executor.context, size, Location::Device)?.span(),
        };
        let records = indices.at(groups * index_bytes(shape));
        let places = |wanted| match wanted {
            Supplied::Records => Some(records.address),
            Supplied::OutputIndices => Some(indices.address),
            _ => None,
        };
        self.stage.supply(places);
        pull.supply(places);
        match is_ahead {
            true => executor.dispatch_ahead(self.stage, batch.groups() * shape.parts)?,
            false => batch.dispatch(executor, self.stage, shape.parts)?,
        }
        if !is_shown(registers, stream) {
            return Ok(());
        }
        let count = batch.groups() * shape.indices;
        let each = shape.output.vertices();
        let (indices, arguments) = match batch {
            Batch::Made(pass) => (indices, Some(pass.draw())),
            _ if executor.context.fast_paths && count / each >= FEWEST_PACKED => {
                let sizes = (each, host_vertices(pull.translation(), shape.output));
                let (indices, command) = pack(&mut executor.context, packed, (indices, count / each), sizes)?;
                (indices, Some(command))
            }
            _ => (indices, None),
        };
        let draw =
            HostDraw { arguments, ..List::plain(Some(indices), count).host_draw(pull, shape.output, 1) };
        self.output.draw(executor, registers, pull, self.pixel.as_deref_mut(), &draw)
    }
}

/// Makes `slot` the stage that draws what the workgroups of `module` store.
fn load_pull<'a>(
    slot: &'a mut Option<Stage>,
    registers: &Registers,
    module: &Module,
) -> Result<&'a mut Stage> {
    let pull = module.pull.as_ref().ok_or_else(|| Error::unsupported("the stage stores no exports"))?;
    let is_loaded =
        |stage: &mut Stage| Arc::ptr_eq(&stage.module, pull) && stage.take_registers(registers).is_nothing();
    match (slot.as_mut().is_some_and(is_loaded), slot) {
        (true, Some(stage)) => {
            stage.begin_work();
            Ok(stage)
        }
        (_, slot) => Stage::load(slot, |bindings| {
            pull.translation.plan.evaluate(registers, GuestAddress::default(), &mut NoMemory, bindings);
            Ok(pull)
        }),
    }
}

/// Whether what workgroups export for a stream is drawn.
fn is_shown(registers: &Registers, stream: usize) -> bool {
    is_rasterised(registers, stream) && !registers.get::<PaClClipCntl>().dx_rasterization_kill()
}

/// Whether the stage leaves nothing behind but its exports, so that nothing can tell when it ran.
pub(crate) fn only_exports(stage: &Stage) -> bool {
    let translation = stage.translation();
    let has_stores =
        translation.writes_anywhere || stage.bindings.buffers.iter().any(|buffer| buffer.written);
    !has_stores && !stage.writes_images() && translation.batches.is_none()
}

/// How many vertices a vertex module is drawn with for each primitive.
pub(super) fn host_vertices(translation: &Translation, primitive: Primitive) -> u32 {
    if translation.fetches_indices { translation.host_vertices } else { primitive.vertices() }
}

/// The most workgroups for as many primitives as one takes. The tessellator's are [made to fit](super::filling).
fn spread(shape: &Workgroups, registers: &Registers) -> u32 {
    let is_cut = |_: &u32| !registers.get::<VgtShaderStagesEn>().hs_en();
    sharing::spread(shape.primitives, shape.output.vertices(), shape.shared_vertices.filter(is_cut))
}

/// The bytes of a workgroup's indices, with what keeps the records behind them aligned.
fn index_bytes(shape: &Workgroups) -> u64 {
    4 * u64::from(shape.indices.next_multiple_of(4))
}

/// The most bytes that are exported for as many primitives as a workgroup takes.
fn group_bytes(shape: &Workgroups, spread: u32) -> u64 {
    u64::from(shape.record_bytes * spread) + index_bytes(shape)
}
