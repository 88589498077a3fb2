//! Leaving out the writes that a capture's work never reads.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use puck_capture::{CaptureWriter, Input, Step};
use puck_features::Feature;
use puck_hardware::GuestAddress;
use puck_memory::PAGE_SIZE;

use super::{TrimError, unwritable};
use crate::{Compiling, Config, Gpu, Replay, ReplayError, Tally};

/// What a replay came to: its draws, its dispatches, the expectations that held, and its refusals and faults.
type Verdict = (u64, u64, u64, Vec<Tally>, Vec<Tally>);

fn replay(gpu: &Gpu, input: &Input) -> Result<Verdict, ReplayError> {
    let (outcome, report) = (Replay::new(gpu, input).finish()?, gpu.report());
    Ok((report.draws, report.dispatches, outcome.expectations_held, report.skipped, report.faults))
}

/// Writes `input` as the capture `output`, without the pages that its replay does not read. Returns whether that
/// replays as the input does.
pub fn drop_unread(input: &Input, config: &Config, output: &Path) -> Result<bool, TrimError> {
    // A device that imports no memory gets each byte by a read of Puck's. Compiling ahead would read on a guess.
    let without = config.without.iter().copied().chain([Feature::ExternalMemoryHost]).collect();
    let compiling = Compiling { threads: Some(0), ..config.compiling.clone() };
    let gpu = Gpu::new(Config { without, compiling, ..config.clone() })?;
    let log = gpu.engine()?.log_reads();
    let verdict = replay(&gpu, input)?;
    drop(gpu);

    let mut pages = log.pages();
    for step in input.steps() {
        if let (_, Step::Alias { range, source }) = step.map_err(ReplayError::from)? {
            share(&mut pages, [range.address, source].map(|at| at.get() / PAGE_SIZE), range.size / PAGE_SIZE);
        }
    }
    let mut writer = CaptureWriter::create(output, input.guest()).map_err(unwritable(output))?;
    for step in input.steps() {
        match step.map_err(ReplayError::from)?.1 {
            Step::Write { address, bytes } => write_pages(&mut writer, address, &bytes, &pages),
            step => writer.write(&step),
        }
        .map_err(unwritable(output))?;
    }
    writer.finish().map_err(unwritable(output))?;
    let smaller = Input::open(output).map_err(ReplayError::from)?;
    Ok(replay(&Gpu::new(config.clone())?, &smaller)? == verdict)
}

/// A page that is read under one of two addresses is needed under both.
fn share(pages: &mut BTreeSet<u64>, [one, other]: [u64; 2], count: u64) {
    for (from, to) in [(one, other), (other, one)] {
        let twins: Vec<_> = pages.range(from..from + count).map(|page| page - from + to).collect();
        pages.extend(twins);
    }
}

fn write_pages(
    writer: &mut CaptureWriter,
    address: GuestAddress,
    bytes: &[u8],
    pages: &BTreeSet<u64>,
) -> io::Result<()> {
    let (start, end) = (address.get(), address.get() + bytes.len() as u64);
    let read: Vec<_> = pages.range(start / PAGE_SIZE..end.div_ceil(PAGE_SIZE)).collect();
    read.chunk_by(|&&page, &&next| page + 1 == next).try_for_each(|run| {
        let (from, to) = (start.max(run[0] * PAGE_SIZE), end.min((run[run.len() - 1] + 1) * PAGE_SIZE));
        let bytes = bytes[(from - start) as usize..(to - start) as usize].to_vec();
        writer.write(&Step::Write { address: GuestAddress::new(from), bytes })
    })
}
