//! The front end's part in legacy streamout: it counts primitives, and tells each wave where they go.
//!
//! The guest's own vertex shader stores the components, so their layout is nothing that Puck needs to know. Where
//! the CPU knows the buffers' offsets and the size of the draw, it moves the offsets itself. Otherwise they stay on
//! the device, where a shader moves them before each batch.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::StreamCounts;
use puck_hardware::registers::*;
use puck_recompiler::{Primitive, Supplied};

use super::reused::Reused;
use crate::executor::Executor;
use crate::late::has_streams;
use crate::query::Queries;
use crate::shader::Stage;
use crate::{Helper, Location, Result, Span};

static ADVANCE_STREAM: Helper = Helper { spirv: spirv!("advance_stream.comp") };

/// The bytes at [`Supplied::Streamout`].
const PLACE_BYTES: u64 = 32;

/// Behind them is what the addresses that a batch has no use for point to.
const SPARE_BYTES: u64 = 16;

/// The push constants of advance_stream.comp.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Advance {
    sizes: [u32; 4],
    strides: [u32; 4],
    offsets: [u64; 4],
    place: u64,
    counters: u64,
    counted: u64,
    size: [u32; 2],
    stream: u64,
}

/// How many primitives reach a stream.
#[derive(Clone, Copy)]
pub(super) enum Count {
    /// Those of each instance, which are not zero, and the instances.
    Known([u32; 2]),
    /// As many as two such dwords say.
    At(Span),
}

/// The streams of one draw.
#[derive(Clone, Copy)]
pub(super) struct Streams {
    primitive: Primitive,
    offsets: Offsets,
}

/// The offset of each buffer that some stream writes to.
#[derive(Clone, Copy)]
enum Offsets {
    /// After the batches so far, with what those add to the counts of the one stream that such a draw has.
    Known([u32; 4], StreamCounts),
    /// Their device addresses.
    Late([Option<u64>; 4]),
}

/// Whether `stream` reaches the rasteriser.
#[inline]
pub(crate) fn is_rasterised(registers: &Registers, stream: usize) -> bool {
    let config = registers.get::<VgtStrmoutConfig>();
    let mask =
        if config.use_rast_stream_mask() { config.rast_stream_mask() } else { 1 << config.rast_stream() };
    mask >> stream & 1 != 0
}

/// Whether the module stores to the buffers of a stream.
pub(super) fn streams_out(translation: &puck_recompiler::Translation) -> bool {
    translation.supplied.iter().any(|&(wanted, _)| wanted == Supplied::Streamout)
}

/// The dwords of a vertex in each buffer that `stream` writes to, and zero for the others.
fn strides(registers: &Registers, stream: usize) -> [u32; 4] {
    let mask = registers.stream_buffers(stream).unwrap_or(0);
    [0, 1, 2, 3].map(|buffer| registers.at::<VgtStrmoutVtxStride>(buffer).stride() * (mask >> buffer & 1))
}

/// Moves `offsets` past as many of the `needed` primitives as fit in every buffer, and returns how many those are.
fn take_room(offsets: &mut [u32; 4], [sizes, strides]: [[u32; 4]; 2], needed: u64) -> u32 {
    let room = (0..4).filter_map(|at| sizes[at].saturating_sub(offsets[at]).checked_div(strides[at])).min();
    let written = needed.min(room.unwrap_or(0).into()) as u32;
    offsets.iter_mut().zip(strides).for_each(|(offset, stride)| *offset += written * stride);
    written
}

impl Streams {
    /// Nothing, unless the draw counts primitives. An NGG program keeps its own counts.
    #[inline]
    pub fn new(
        executor: &mut Executor,
        registers: &mut Registers,
        primitive: Primitive,
    ) -> Result<Option<Self>> {
        if registers.get::<VgtShaderStagesEn>().primgen_en() || !has_streams(registers) {
            return Ok(None);
        }
        let is_used = |buffer: usize| (0..4).any(|stream| strides(registers, stream)[buffer] != 0);
        let used = [0, 1, 2, 3].map(|at| is_used(at).then(|| VgtStrmoutBufferOffset::ROW.element(at)));
        let stages = registers.get::<VgtShaderStagesEn>();
        let has_size = !stages.hs_en() && !stages.gs_en() && executor.late.record.is_none();
        let is_late = used.into_iter().flatten().any(|offset| registers.is_late(offset));
        if has_size && !is_late && (executor.context.fast_paths || used == [None; 4]) {
            let offsets = used.map(|offset| offset.map_or(0, |offset| registers.read(offset)));
            return Ok(Some(Self { primitive, offsets: Offsets::Known(offsets, StreamCounts::default()) }));
        }
        let mut cells = [None; 4];
        for (cell, offset) in cells.iter_mut().zip(used) {
            *cell =
                offset.map(|offset| executor.late_cell(registers, offset)).transpose()?.map(|it| it.address);
        }
        Ok(Some(Self { primitive, offsets: Offsets::Late(cells) }))
    }

    /// Keeps what the CPU has counted, once the draw cannot be tried again.
    #[inline]
    pub fn finish(self, queries: &mut Queries, registers: &mut Registers) {
        let Offsets::Known(offsets, counts) = self.offsets else { return };
        queries.add_streamed(0, counts);
        for (buffer, stride) in strides(registers, 0).into_iter().enumerate() {
            if stride != 0 {
                registers.set_at(buffer, VgtStrmoutBufferOffset(offsets[buffer]));
            }
        }
    }

    /// Counts the next primitives of a stream, and tells `stage` where those that fit go. A stream stops when
    /// any of its buffers is full.
    pub fn advance(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (stage, place): (&mut Stage, &mut Reused),
        (stream, count): (usize, Count),
    ) -> Result<()> {
        let Executor { context, queries, .. } = executor;
        let strides = strides(registers, stream).map(|stride| stride * self.primitive.vertices());
        // The events that stop and start the pipeline statistics govern these counters too.
        let is_counted = registers.stream_buffers(stream).is_some()
            && registers.get::<ComputePipelinestatEnable>().pipelinestat_enable();
        let sizes = [0, 1, 2, 3].map(|buffer| registers.at::<VgtStrmoutBufferSize>(buffer).0);
        let cells = match (&mut self.offsets, count) {
            (Offsets::Known(offsets, counts), Count::Known(size)) => {
                let (needed, before) = (u64::from(size[0]) * u64::from(size[1]), *offsets);
                let written = take_room(offsets, [sizes, strides], needed);
                counts.needed += needed * u64::from(is_counted);
                counts.written += u64::from(written) * u64::from(is_counted);
                if streams_out(stage.translation()) {
                    let place = context
                        .upload(bytes_of(&[before, [written, 0, size[0], written / size[0].max(1)]]))?;
                    stage.supply(|wanted| (wanted == Supplied::Streamout).then_some(place.address));
                }
                return Ok(());
            }
            (Offsets::Known(..), Count::At(_)) => [None; 4],
            (Offsets::Late(cells), _) => *cells,
        };
        let place = place.reserve(context, PLACE_BYTES + SPARE_BYTES, Location::Device)?.span().address;
        let spare = place + PLACE_BYTES;
        let (counted, size) = match count {
            Count::Known(size) => (spare, size),
            Count::At(span) => (span.address, [0; 2]),
        };
        let advance = Advance {
            sizes,
            strides,
            offsets: cells.map(|cell| cell.unwrap_or(spare)),
            place,
            counters: if is_counted { queries.device_streamed(context, stream)? } else { spare },
            counted,
            size,
            stream: stream as u64,
        };
        stage.supply(|wanted| (wanted == Supplied::Streamout).then_some(advance.place));
        context.run(&ADVANCE_STREAM, &[], bytes_of(&advance), [1; 3])
    }
}
