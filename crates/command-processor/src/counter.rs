//! The counters that queries sample, and how the hardware lays them out in memory.

use std::time::Duration;

use puck_hardware::Guest;

/// Set in each sample and streamout count, so that a reader can tell that it was written.
pub(crate) const VALID: u64 = 1 << 63;

/// The bytes between two render back ends' sample counts: room for a query's first and last value.
pub(crate) const SAMPLES_STRIDE: u64 = 16;

/// A running total that a packet can write to memory. A query is the difference of two such writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// The timestamp clock.
    Clock,
    /// Samples that passed the depth and stencil tests.
    Samples,
    /// The pipeline statistics.
    Pipeline,
    /// The primitives of one of the four streamout streams.
    Streamout(usize),
}

/// One of the pipeline statistics, in the order that the hardware writes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// Pixel shader invocations.
    PixelInvocations,
    /// Primitives that left the clipper.
    ClipperPrimitives,
    /// Primitives that reached the clipper.
    ClipperInvocations,
    /// Vertex shader invocations.
    VertexInvocations,
    /// Geometry shader invocations.
    GeometryInvocations,
    /// Primitives that geometry shaders emitted.
    GeometryPrimitives,
    /// Primitives assembled.
    InputPrimitives,
    /// Indices read.
    InputVertices,
    /// Patches that the hull shader ran on.
    HullInvocations,
    /// Domain shader invocations.
    DomainInvocations,
    /// Compute shader invocations.
    ComputeInvocations,
}

const STATISTICS: usize = Statistic::ComputeInvocations as usize + 1;

/// The primitives that reached one streamout stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamCounts {
    /// All of them.
    pub needed: u64,
    /// Those that fitted in the buffers.
    pub written: u64,
}

/// The values of all counters at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The time since any fixed moment.
    pub clock: Duration,
    /// Samples that passed.
    pub samples: u64,
    /// Indexed by [`Statistic`].
    pub pipeline: [u64; STATISTICS],
    /// Indexed by stream.
    pub streams: [StreamCounts; 4],
}

impl Counter {
    /// The qwords that sampling this counter writes, each with its byte offset. Bytes between them are kept.
    pub fn layout(self, guest: Guest, counts: &Counts) -> impl Iterator<Item = (u64, u64)> {
        let profile = guest.profile();
        let (qwords, stride) = match self {
            Self::Clock => (1, 8),
            Self::Samples => (profile.render_backends as usize, SAMPLES_STRIDE),
            Self::Pipeline => (STATISTICS, 8),
            Self::Streamout(_) => (2, 8),
        };
        let value = move |index| match (self, index) {
            (Self::Clock, _) => {
                (counts.clock.as_nanos() * u128::from(profile.timestamp_hz) / 1_000_000_000) as u64
            }
            // Readers sum over the back ends, so the first reports every sample.
            (Self::Samples, 0) => counts.samples | VALID,
            (Self::Samples, _) => VALID,
            (Self::Pipeline, _) => counts.pipeline[index],
            (Self::Streamout(stream), 0) => counts.streams[stream].needed | VALID,
            (Self::Streamout(stream), _) => counts.streams[stream].written | VALID,
        };
        (0..qwords).map(move |index| (index as u64 * stride, value(index)))
    }

    /// The bytes from the first that sampling writes to the last.
    pub fn size(self, guest: Guest) -> u64 {
        self.layout(guest, &Counts::default()).last().map_or(0, |(offset, _)| offset + 8)
    }
}
