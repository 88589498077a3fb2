//! The legacy geometry stage. It writes vertices to the guest's GSVS ring, and logs what it emitted. A shader
//! makes of the log a list of primitives for the vertex stage to copy.

use bytemuck::{Pod, Zeroable, bytes_of};
use puck_command_processor::Statistic;
use puck_hardware::registers::*;
use puck_recompiler::{Emissions, Kind, Primitive, Supplied};

use super::exporter::Exporter;
use super::input::{Batch, Intake};
use super::passes::{MOST_MAKERS, Made, Next, Passes};
use super::reused::Reused;
use super::streamout::is_rasterised;
use crate::executor::Executor;
use crate::shader::Stage;
use crate::{Error, Helper, Location, Result};

static LIST_STRIPS: Helper = Helper { spirv: spirv!("list_strips.comp") };

/// The push constants of list_strips.comp. The ring's figures count dwords.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Strips {
    most: u32,
    thread_dwords: u32,
    is_strip: u32,
    provoking_last: u32,
    /// Where the stream starts in a wave's part of the ring.
    ring_start: u32,
    ring_wave: u32,
    ring_thread: u32,
}

impl Strips {
    fn new(registers: &Registers, emissions: Emissions, stream: usize, output: Primitive) -> Self {
        let before = match stream {
            0 => 0,
            1 => registers.get::<VgtGsvsRingOffset1>().offset(),
            2 => registers.get::<VgtGsvsRingOffset2>().offset(),
            _ => registers.get::<VgtGsvsRingOffset3>().offset(),
        };
        Self {
            most: emissions.most,
            thread_dwords: Emissions::STREAMS * emissions.dwords(),
            is_strip: (output != Primitive::Rectangle).into(),
            provoking_last: registers.get::<PaSuScModeCntl>().provoking_vtx_last().into(),
            ring_start: before * Emissions::THREADS,
            ring_wave: wave_dwords(registers),
            ring_thread: registers.at::<VgtGsVertItemsize>(stream).itemsize() * emissions.most,
        }
    }
}

fn wave_dwords(registers: &Registers) -> u32 {
    registers.get::<VgtGsvsRingItemsize>().itemsize() * Emissions::THREADS
}

/// How `stage` takes primitives: as many waves at once as the ring holds.
pub(super) fn intake(registers: &Registers, stage: &Stage) -> Result<Intake> {
    // The ring's size counts in 256 bytes, which is a dword for each thread of a wave.
    let item = registers.get::<VgtGsvsRingItemsize>().itemsize();
    match (
        registers.get::<VgtGsvsRingSize>().0.checked_div(item).unwrap_or(u32::MAX),
        &stage.translation().kind,
    ) {
        (waves @ 1.., &Kind::Emitter { primitives, .. }) => {
            Ok(Intake::new(stage, primitives, 1, waves.min(MOST_MAKERS).into()))
        }
        _ => Err(Error::unsupported("the GSVS ring is too small for one wave")),
    }
}

/// What is kept from one draw to the next.
#[derive(Default)]
pub(super) struct Emitter {
    log: Reused,
    passes: Passes,
}

impl Emitter {
    /// Runs `stage` on a batch, and hands each stream's primitives to the copy shader.
    pub fn run(
        &mut self,
        executor: &mut Executor,
        registers: &Registers,
        (stage, batch): (&mut Stage, Batch<'_>),
        exporter: &mut Exporter<'_>,
    ) -> Result<()> {
        let Kind::Emitter { emissions, primitives } = stage.translation().kind else { return Ok(()) };
        let entry_bytes = 4 * u64::from(emissions.dwords());
        let size = u64::from(batch.groups() * Emissions::THREADS * Emissions::STREAMS) * entry_bytes;
        let log = self.log.reserve(&mut executor.context, size, Location::Device)?.span();
        executor.context.recorder.fill(log, size, 0)?;
        batch.acquire(executor, registers, &mut [Some(stage)])?;
        stage.supply(|wanted| match wanted {
            Supplied::Records => Some(log.address),
            Supplied::RingStride(_) => Some((4 * wave_dwords(registers)).into()),
            _ => None,
        });
        batch.dispatch(executor, stage, 1)?;
        executor.barrier();

        let (intake, output) = (exporter.begin(executor, registers)?, exporter.primitive);
        let threads = (primitives * super::geometry_invocations(registers)).min(Emissions::THREADS);
        let is_used =
            |&stream: &usize| is_rasterised(registers, stream) || registers.stream_buffers(stream).is_some();
        for stream in (0..Emissions::STREAMS as usize).filter(is_used) {
            let constants = Strips::new(registers, emissions, stream, output);
            let made = Made {
                helper: &LIST_STRIPS,
                constants: bytes_of(&constants),
                variant: 0,
                source: log.at(stream as u64 * entry_bytes),
                makers: batch.groups(),
                elements: Emissions::THREADS,
                most: (emissions.most * threads).div_ceil(Emissions::THREADS),
                each: output.vertices(),
                vertex_bytes: 4,
                offchip: 0,
                counted: [(Statistic::GeometryPrimitives, 1), (Statistic::GeometryInvocations, 0)],
            };
            let run = &mut |executor: &mut Executor, batch: Batch<'_>| {
                exporter.run(executor, registers, batch, stream)
            };
            self.passes.run(executor, registers, &made, &mut Next { intake, run })?;
        }
        Ok(())
    }
}
