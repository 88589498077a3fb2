//! The front end's part in legacy streamout: it counts primitives, and tells each wave where they go.
//!
//! The guest's own vertex shader stores the components, so their layout is nothing that Puck needs to know.

use puck_command_processor::StreamCounts;
use puck_hardware::registers::*;
use puck_recompiler::{Primitive, Supplied};

use crate::query::Queries;
use crate::shader::Stage;

/// The primitives that have reached each stream in one draw.
pub(super) struct Streams {
    primitive: Primitive,
    needed: [u64; 4],
}

/// Whether `stream` reaches the rasteriser.
#[inline]
pub(super) fn is_rasterised(registers: &Registers, stream: usize) -> bool {
    let config = registers.get::<VgtStrmoutConfig>();
    let mask =
        if config.use_rast_stream_mask() { config.rast_stream_mask() } else { 1 << config.rast_stream() };
    mask >> stream & 1 != 0
}

/// The buffers that `stream` writes to, each with the dwords of a vertex there.
fn buffers(registers: &Registers, stream: usize) -> impl Iterator<Item = (usize, u32)> + use<> {
    let mask = registers.stream_buffers(stream).unwrap_or(0);
    let strides = [0, 1, 2, 3].map(|buffer| registers.at::<VgtStrmoutVtxStride>(buffer).stride());
    strides.into_iter().enumerate().filter(move |&(buffer, stride)| mask >> buffer & 1 != 0 && stride != 0)
}

impl Streams {
    /// Nothing, unless the draw counts primitives. An NGG program keeps its own counts.
    #[inline]
    pub fn new(registers: &Registers, primitive: Primitive) -> Option<Self> {
        let counts = !registers.get::<VgtShaderStagesEn>().primgen_en()
            && (0..4).any(|stream| registers.stream_buffers(stream).is_some());
        counts.then_some(Self { primitive, needed: [0; 4] })
    }

    /// How many primitives the stream had room for when the draw began. It stops when any buffer is full.
    fn room(&self, registers: &Registers, stream: usize) -> u64 {
        let room = |(buffer, stride)| {
            let (size, offset) = (
                registers.at::<VgtStrmoutBufferSize>(buffer),
                registers.at::<VgtStrmoutBufferOffset>(buffer),
            );
            size.0.saturating_sub(offset.0) / (stride * self.primitive.vertices())
        };
        buffers(registers, stream).map(room).min().unwrap_or(0).into()
    }

    /// Tells `stage` where the next `primitives` of a stream go, and counts them.
    pub fn advance(&mut self, registers: &Registers, stage: &mut Stage, stream: usize, primitives: u64) {
        let room = self.room(registers, stream);
        let streamed = self.needed[stream].min(room);
        stage.supply(|wanted| match wanted {
            Supplied::Stream => Some(stream as u64),
            Supplied::Streamed => Some(streamed),
            Supplied::StreamRoom => Some(room - streamed),
            _ => None,
        });
        self.needed[stream] += primitives;
    }

    /// Moves the buffers' offsets past what the draw wrote, and adds to the streams' counters.
    pub fn finish(self, registers: &mut Registers, queries: &mut Queries) {
        for (stream, needed) in self.needed.into_iter().enumerate() {
            let written = needed.min(self.room(registers, stream));
            for (buffer, stride) in buffers(registers, stream) {
                let offset = registers.at::<VgtStrmoutBufferOffset>(buffer).0;
                let dwords = written as u32 * self.primitive.vertices() * stride;
                registers.set_at(buffer, VgtStrmoutBufferOffset(offset + dwords));
            }
            if registers.stream_buffers(stream).is_some() {
                queries.add_streamed(stream, StreamCounts { needed, written });
            }
        }
    }
}
