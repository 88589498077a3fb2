//! Recording one draw or dispatch: the memory and registers before it, a packet for it, and what it changed.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use puck_capture::{CaptureWriter, Range, Step, Tolerance};
use puck_command_processor::{Backend, Commands, Dispatch, Opcode, Queue};
use puck_hardware::GuestAddress;
use puck_hardware::registers::*;
use puck_memory::{AddressSpace, Mapping, PAGE_SIZE};
use puck_vulkan::Vulkan;

use super::{TrimError, unwritable};
use crate::backing::{chunks, used_blocks};
use crate::capture::{Recorder, changed_blocks};
use crate::{Error, Gpu, Observer, Work};

/// The packet goes on the last free page below this, where no guest maps anything.
const PACKET_LIMIT: u64 = GuestAddress::LIMIT - (1 << 30);

struct Progress {
    asked: u64,
    seen: u64,
    recorder: Option<Recorder>,
    recorded: Option<Result<Recorder, Error>>,
}

#[derive(Clone)]
pub(super) struct Cutter(Arc<Mutex<Progress>>);

/// Counts the work from now on, and records number `asked`.
pub(super) fn watch(gpu: &Gpu, asked: u64, writer: CaptureWriter) -> Result<Cutter, Error> {
    let progress = Progress { asked, seen: 0, recorder: Some(Recorder::new(writer, true)), recorded: None };
    let cutter = Cutter(Arc::new(Mutex::new(progress)));
    gpu.observe(cutter.clone()).map(|()| cutter)
}

impl Cutter {
    pub fn finish(self, output: &Path) -> Result<(), TrimError> {
        let Progress { asked, seen, recorded, .. } = &mut *self.0.lock();
        let recorder = recorded.take().ok_or(TrimError::NoDraw { asked: *asked, count: *seen })??;
        Ok(recorder.finish().map_err(unwritable(output))?)
    }
}

impl Observer for Cutter {
    fn work(
        &mut self,
        vulkan: &mut Vulkan,
        registers: &mut Registers,
        work: Work,
    ) -> puck_vulkan::Result<()> {
        let Progress { asked, seen, recorder, recorded } = &mut *self.0.lock();
        *seen += 1;
        if *seen <= *asked {
            return work.run(vulkan, registers);
        }
        // Later work need not run.
        if let Some(mut recorder) = recorder.take() {
            *recorded = Some(record(&mut recorder, vulkan, registers, work).map(|()| recorder));
        }
        Ok(())
    }
}

fn record(
    recorder: &mut Recorder,
    vulkan: &mut Vulkan,
    registers: &mut Registers,
    work: Work,
) -> Result<(), Error> {
    let (mut before, mut ranges) = (AddressSpace::default(), Vec::new());
    for mapping in vulkan.memory().mappings(0..GuestAddress::LIMIT).cloned().collect::<Vec<Mapping>>() {
        before.map_zeroed(mapping.address, mapping.memory.size())?;
        ranges.extend(recorder.map(&mapping, false)?);
    }
    each_chunk(vulkan, &ranges, |address, chunk| {
        used_blocks(address, chunk).try_for_each(|(address, bytes)| {
            before.write(address, &bytes)?;
            recorder.write(address, &bytes)
        })
    })?;

    let mut pages = (1..PACKET_LIMIT / PAGE_SIZE).rev().map(|page| GuestAddress::new(page * PAGE_SIZE));
    let address = pages.find(|&page| before.free_pages(page, PAGE_SIZE).is_ok()).unwrap_or_default();
    let packet = packet(registers, work);
    recorder.step(&Step::State(Queue::Graphics, registers.changed().collect()));
    recorder.step(&Step::Map(Range { address, size: PAGE_SIZE }));
    recorder.write(address, packet.bytes())?;
    recorder.step(&Step::Submit(Queue::Graphics, packet.at(address)));

    work.run(vulkan, registers)?;
    each_chunk(vulkan, &ranges, |address, chunk| {
        let mut old = vec![0; chunk.len()];
        before.read(address, &mut old)?;
        // One expectation for a chunk, so that outliers are a share of the picture and not of a block.
        if let Some(run) = changed_blocks(chunk, &old).reduce(|first, last| first.start..last.end) {
            recorder.result(address + run.start as u64, &chunk[run], Tolerance::ACROSS_GPUS);
        }
        Ok(())
    })
}

/// Shows `each` the bytes of `ranges` as all work so far leaves them.
fn each_chunk(
    vulkan: &mut Vulkan,
    ranges: &[Range],
    mut each: impl FnMut(GuestAddress, &[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    vulkan.finish()?;
    ranges.iter().copied().flat_map(chunks).try_for_each(|(address, mut bytes)| {
        vulkan.read_as_cpu(address, &mut bytes)?;
        each(address, &bytes)
    })
}

/// A direct packet for the work, whatever packet it came from. Its other arguments are in the registers.
fn packet(registers: &Registers, work: Work) -> Commands {
    let mut commands = Commands::default();
    match work {
        // A task packet runs its grid in parts, and leaves no part's place or size in the registers.
        Work::Dispatch(Dispatch { origin, start, groups, .. })
            if !matches!(origin.packet, Opcode::DispatchDirect | Opcode::DispatchIndirect) =>
        {
            let [x, y, z] = [0, 1, 2].map(|axis| start[axis] + groups[axis]);
            let initiator = registers.get::<ComputeDispatchInitiator>().with_compute_shader_en(true);
            let initiator = initiator.with_force_start_at_000(false).with_partial_tg_en(false);
            commands.set_range(ComputeStartX::OFFSET, &start);
            commands.packet(Opcode::DispatchDirect, &[x, y, z, initiator.with_use_thread_dimensions(false).0])
        }
        Work::Dispatch(_) => {
            let [x, y, z] =
                [ComputeDimX::OFFSET, ComputeDimY::OFFSET, ComputeDimZ::OFFSET].map(|at| registers.read(at));
            commands.packet(Opcode::DispatchDirect, &[x, y, z, registers.get::<ComputeDispatchInitiator>().0])
        }
        Work::Draw(draw) => {
            let initiator = registers.get::<VgtDrawInitiator>().with_use_opaque(false).0;
            commands.instances(draw.instances);
            match draw.indices.map(|indices| (indices.available, indices.address.get())) {
                Some((available, at)) => commands.packet(
                    Opcode::DrawIndex2,
                    &[available, at as u32, (at >> 32) as u32, draw.count, initiator],
                ),
                None => commands.packet(Opcode::DrawIndexAuto, &[draw.count, initiator]),
            }
        }
    };
    commands.barrier();
    commands
}
