//! The legacy geometry stage. It writes vertices to the guest's GSVS ring, and logs what it emitted.
//! The CPU reads the log, and makes of it a list of primitives for the vertex stage to copy.

use puck_command_processor::Statistic;
use puck_hardware::registers::*;
use puck_recompiler::{Emissions, Kind, Primitive, Supplied};

use super::input::{Input, List};
use super::reused::Reused;
use super::streamout::is_rasterised;
use crate::executor::Executor;
use crate::shader::Stage;
use crate::{Error, Location, Result, assembly};

/// The most vertices that one batch can emit to one stream.
const BATCH_VERTICES: u32 = 1 << 20;

/// The ring interleaves the dwords of this many threads.
const INTERLEAVE: u32 = 16;

/// What is kept from one draw to the next.
#[derive(Default)]
pub(super) struct Emitter {
    log: Reused,
    indices: Reused,
    entries: Vec<u32>,
    strip: Vec<u32>,
    list: Vec<u32>,
}

/// The dword of the ring at which a thread's first vertex for a stream starts. The copy shader gets such
/// offsets as its vertex ids.
fn first_vertex(registers: &Registers, emissions: Emissions, stream: usize, thread: u32) -> u32 {
    let before = match stream {
        0 => 0,
        1 => registers.get::<VgtGsvsRingOffset1>().offset(),
        2 => registers.get::<VgtGsvsRingOffset2>().offset(),
        _ => registers.get::<VgtGsvsRingOffset3>().offset(),
    };
    let (wave, lane) = (thread / Emissions::THREADS, thread % Emissions::THREADS);
    let wave =
        (wave * registers.get::<VgtGsvsRingItemsize>().itemsize() + before).wrapping_mul(Emissions::THREADS);
    let per_thread = registers.at::<VgtGsVertItemsize>(stream).itemsize() * emissions.most;
    wave.wrapping_add(per_thread.wrapping_mul(lane / INTERLEAVE * INTERLEAVE)).wrapping_add(lane % INTERLEAVE)
}

impl Emitter {
    /// Runs `stage` on `input`, and hands `next` each stream's primitives, batch by batch.
    pub fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (stage, input, output): (&mut Stage, Input<'_>, Primitive),
        next: &mut dyn FnMut(&mut Executor, Input<'_>, usize) -> Result<()>,
    ) -> Result<()> {
        let Kind::Emitter { primitives, emissions } = stage.translation().kind else { return Ok(()) };
        // The ring's size counts in 256 bytes, which is a dword for each thread of a wave.
        let item = registers.get::<VgtGsvsRingItemsize>().itemsize();
        let waves = registers.get::<VgtGsvsRingSize>().0.checked_div(item).unwrap_or(u32::MAX);
        if waves == 0 {
            return Err(Error::unsupported("the GSVS ring is too small for one wave"));
        }
        let most = waves.min(BATCH_VERTICES / (Emissions::THREADS * emissions.most.max(1)));
        for batch in input.batches(primitives, most.into())?.1 {
            let size = 4 * batch.workgroups() * Emissions::THREADS * Emissions::STREAMS * emissions.dwords();
            executor.acquire(registers, &mut [Some(stage)], None)?;
            let log = self.log.reserve(&mut executor.context, size.into(), Location::Readback)?;
            executor.context.recorder.fill(log.span(), size.into(), 0)?;
            batch.supply(stage);
            stage.supply(|wanted| match wanted {
                Supplied::Records => Some(log.span().address),
                Supplied::RingStride(_) => Some(u64::from(4 * item * Emissions::THREADS)),
                _ => None,
            });
            executor.dispatch(stage, [0; 3], [batch.size[0], batch.size[1], 1])?;
            executor.barrier();
            executor.context.drain()?;
            self.entries.clear();
            self.entries.extend_from_slice(bytemuck::cast_slice(&log.bytes_mut()[..size as usize]));

            let is_used = |&stream: &usize| {
                is_rasterised(registers, stream) || registers.stream_buffers(stream).is_some()
            };
            for stream in (0..Emissions::STREAMS as usize).filter(is_used) {
                self.list_primitives(registers, emissions, stream, output);
                let (count, each) = (self.list.len() as u32, output.vertices());
                executor.queries.count(registers, Statistic::GeometryPrimitives, (count / each).into());
                if count != 0 {
                    let indices =
                        self.indices.upload(&mut executor.context, bytemuck::cast_slice(&self.list))?;
                    next(
                        executor,
                        Input::Listed { list: List::plain(indices, count), each, instances: 1 },
                        stream,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn list_primitives(
        &mut self,
        registers: &Registers,
        emissions: Emissions,
        stream: usize,
        output: Primitive,
    ) {
        self.list.clear();
        let entries = self.entries.chunks_exact(emissions.dwords() as usize);
        for (thread, entry) in (0..).zip(entries.skip(stream).step_by(Emissions::STREAMS as usize)) {
            let (first, count) =
                (first_vertex(registers, emissions, stream, thread), entry[0].min(emissions.most));
            for vertex in 0..count {
                self.strip.push(first.wrapping_add(vertex * INTERLEAVE));
                let next = vertex as usize + 1;
                if vertex + 1 == count || entry[1 + next / 32] >> (next % 32) & 1 != 0 {
                    assembly::list_strip(registers, output, &self.strip, &mut self.list);
                    self.strip.clear();
                }
            }
        }
    }
}
