//! The GPU time of a scene's dispatch beside that of its GLSL source.
//!
//! A scene's own dispatch is too small to load a large GPU, so it is also repeated along y. A shader that
//! never reads its y id then makes the same accesses in every row, and so stays within its buffers.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use puck_capture::{Expected, Input, MAX_STEP_BYTES, Step};
use puck_command_processor::{Dispatch, Opcode};
use puck_gpu::{CommandBuffer, Config, Gpu, GuestAddress, Queue, Replay};
use puck_hardware::registers::ComputePgmRsrc2;
use puck_recompiler::Bindings;
use puck_vulkan::NativeCompute;

use super::{Bench, Row, Unit, WARM_UP, glsl, median};
use crate::shaders::Use;

/// The rows are doubled until the native shader takes this long.
const FILLING_TIME: Duration = Duration::from_millis(4);
/// Every device allows this many workgroups along y.
const MAX_ROWS: u32 = 1 << 15;
/// Where DISPATCH_DIRECT has its count of workgroups along y.
const ROWS_OFFSET: u64 = 8;

/// A dispatch, with the buffers that its shader was given.
pub struct Dispatched {
    dispatch: Dispatch,
    repeatable: bool,
    words: usize,
    buffers: Vec<Bound>,
}

struct Bound {
    address: GuestAddress,
    bytes: Vec<u8>,
    written: bool,
}

impl Dispatched {
    pub fn new(dispatch: Dispatch, usage: &Use<'_>, bindings: Bindings, words: usize) -> Self {
        let buffers = bindings.buffers.into_iter().filter_map(|buffer| {
            let mut bytes =
                vec![0; Some(buffer.size).filter(|size| (1..=MAX_STEP_BYTES).contains(size))? as usize];
            usage.memory.read(buffer.address, &mut bytes).ok()?;
            Some(Bound { address: buffer.address, bytes, written: buffer.written })
        });
        let repeatable = dispatch.origin.packet == Opcode::DispatchDirect
            && (dispatch.start[1], dispatch.groups[1], dispatch.partial) == (0, 1, None)
            && !usage.registers.get::<ComputePgmRsrc2>().tgid_y_en();
        Self { dispatch, repeatable, words, buffers: buffers.collect() }
    }

    fn result(&self, address: GuestAddress) -> Option<&Bound> {
        self.buffers.iter().find(|buffer| buffer.written && buffer.address == address)
    }

    fn with_rows(&self, rows: u32) -> [u32; 3] {
        let [x, _, z] = self.dispatch.groups;
        [x, rows, z]
    }
}

pub struct Case<'a> {
    pub name: &'a str,
    pub input: &'a Input,
    pub source: &'a Path,
    pub dispatches: &'a [Dispatched],
}

/// A scene that has run once, and can run its submissions again.
struct Guest {
    gpu: Gpu,
    submissions: Vec<(Queue, CommandBuffer)>,
    /// Which of the scene's dispatches is timed.
    index: usize,
}

impl Guest {
    fn time(&self) -> Result<Duration> {
        self.submissions.iter().for_each(|&(queue, buffer)| drop(self.gpu.submit(queue, &[buffer])));
        self.gpu.finish()?;
        ensure!(self.gpu.report().is_clean(), "the scene does not run cleanly a second time");
        self.gpu.take_dispatch_times()?.get(self.index).copied().context("the dispatch did not run again")
    }
}

impl Case<'_> {
    pub fn measure(&self, bench: &Bench<'_>) -> Result<()> {
        let (config, samples) = (bench.config(self.input.guest()), bench.samples);
        let (address, expected) = self.last_expectation()?;
        let mut candidates = self.dispatches.iter().enumerate().rev();
        let (index, timed, result) = candidates
            .find_map(|(index, dispatched)| Some((index, dispatched, dispatched.result(address)?)))
            .with_context(|| {
                format!("no dispatch has a buffer at {address}, where the result is expected")
            })?;
        let spirv = glsl::compile(self.source)?;
        let native = start_native(&config, &spirv, timed, result, &expected)?;
        let guest = self.start_puck(config, index)?;

        let mut sizes = vec![timed.dispatch.groups[1]];
        sizes.extend(
            Some(timed)
                .filter(|timed| timed.repeatable)
                .map(|timed| filling_rows(&native, timed))
                .transpose()?,
        );
        sizes.dedup();
        for &size in &sizes {
            if size != sizes[0] {
                guest.gpu.write(timed.dispatch.origin.address + ROWS_OFFSET, &size.to_le_bytes())?;
            }
            let workgroups = timed.with_rows(size);
            // The two take turns, so that both see the same clocks and the same load.
            let pairs = (0..WARM_UP.saturating_add(samples))
                .map(|_| Ok((guest.time()?, native.dispatch(workgroups)?)));
            let (puck, native) =
                pairs.collect::<Result<Vec<_>>>()?.into_iter().skip(WARM_UP as usize).unzip();
            let [x, y, z] = workgroups;
            let row = Row::new(
                "compute",
                self.name,
                format!("{x}x{y}x{z} workgroups"),
                median(puck),
                Unit::Microseconds,
            );
            let row = row.detail("puck_words", timed.words).detail("native_words", spirv.len());
            // Only the largest dispatch fills the GPU.
            bench.add(row.native(median(native)).target((Some(&size) == sizes.last()).then_some(1.5)));
        }
        Ok(())
    }

    fn last_expectation(&self) -> Result<(GuestAddress, Expected)> {
        let mut last = None;
        for step in self.input.steps() {
            if let Step::Expect(address, expected) = step?.1 {
                last = Some((address, expected));
            }
        }
        last.context("the scene has no expect step to check results with")
    }

    fn start_puck(&self, config: Config, index: usize) -> Result<Guest> {
        let gpu = Gpu::new(Config { time_dispatches: true, ..config })?;
        if let Some(failure) = Replay::new(&gpu, self.input).finish()?.failures.first() {
            bail!("{failure}");
        }
        ensure!(gpu.report().is_clean(), "the scene does not run cleanly");
        gpu.take_dispatch_times()?;
        let mut submissions = Vec::new();
        for step in self.input.steps() {
            if let Step::Submit(queue, buffer) = step?.1 {
                submissions.push((queue, buffer));
            }
        }
        Ok(Guest { gpu, submissions, index })
    }
}

/// Sets the native shader up with the guest's buffers, and checks that it gives the scene's result.
fn start_native(
    config: &Config,
    spirv: &[u32],
    timed: &Dispatched,
    result: &Bound,
    expected: &Expected,
) -> Result<NativeCompute> {
    let others = timed.buffers.iter().filter(|buffer| buffer.address != result.address);
    let noise = others.max_by_key(|buffer| buffer.bytes.len()).unwrap_or(result);
    // SAFETY: the user vouches for the source, as the command's help says, and it gets the buffers that
    // its guest form has.
    let native =
        unsafe { NativeCompute::new(&config.vulkan_options(), spirv, &[&noise.bytes, &result.bytes]) }?;
    native.dispatch(timed.dispatch.groups)?;
    expected.compare(&native.read(1)?).context("the native shader's result is not the scene's")?;
    Ok(native)
}

fn filling_rows(native: &NativeCompute, timed: &Dispatched) -> Result<u32> {
    let mut rows = 1;
    // The least of three, so that one disturbed run does not end the search.
    let time = |rows| {
        (0..3).try_fold(Duration::MAX, |least, _| {
            anyhow::Ok(least.min(native.dispatch(timed.with_rows(rows))?))
        })
    };
    while rows < MAX_ROWS && time(rows)? < FILLING_TIME {
        rows *= 2;
    }
    Ok(rows)
}
