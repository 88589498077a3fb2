//! The front end's part in legacy streamout: it counts primitives, and tells each wave where they go.
//!
//! The guest's own vertex shader stores the components, so their layout is nothing that Puck needs to know. The
//! buffers' offsets stay on the device, where a shader moves them before each batch.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::StreamCounts;
use puck_hardware::registers::*;
use puck_recompiler::{Primitive, Supplied};

use super::reused::Reused;
use crate::executor::Executor;
use crate::late::has_streams;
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
    /// The device address of the offset of each buffer that some stream writes to.
    offsets: [Option<u64>; 4],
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
        let mut offsets = [None; 4];
        for (buffer, offset) in offsets.iter_mut().enumerate() {
            if (0..4).any(|stream| strides(registers, stream)[buffer] != 0) {
                *offset =
                    Some(executor.late_cell(registers, VgtStrmoutBufferOffset::ROW.element(buffer))?.address);
            }
        }
        Ok(Some(Self { primitive, offsets }))
    }

    /// Counts the next primitives of a stream, and tells `stage` where those that fit go. A stream stops when
    /// any of its buffers is full.
    pub fn advance(
        &self,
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
        if let (Count::Known([primitives, instances]), [0, 0, 0, 0], false) =
            (count, strides, streams_out(stage.translation()))
        {
            let needed = u64::from(primitives) * u64::from(instances) * u64::from(is_counted);
            queries.add_streamed(stream, StreamCounts { needed, written: 0 });
            return Ok(());
        }
        let place = place.reserve(context, PLACE_BYTES + SPARE_BYTES, Location::Device)?.span().address;
        let spare = place + PLACE_BYTES;
        let (counted, size) = match count {
            Count::Known(size) => (spare, size),
            Count::At(span) => (span.address, [0; 2]),
        };
        let advance = Advance {
            sizes: [0, 1, 2, 3].map(|buffer| registers.at::<VgtStrmoutBufferSize>(buffer).0),
            strides,
            offsets: self.offsets.map(|offset| offset.unwrap_or(spare)),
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
