//! The CPU time from a draw's packets to its recorded commands, beside that of recording it natively.

mod frontends;
mod growth;
mod programs;
mod stream;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use puck_command_processor::{Processor, Progress, Queue};
use puck_memory::AddressSpace;
use puck_vulkan::NativeDraws;

pub use self::growth::measure as growth;
use self::stream::{Changes, GUEST, Stream};
use super::{Bench, Interface, Row, Unit, median};

/// Frames that are not measured. The first compiles, and the second fills the pools.
const WARM_UP: usize = 2;

/// What changes between draws, besides 64 bytes of user data or push constants.
const CASES: [(&str, Changes); 4] = [
    ("new user data", Changes::NOTHING),
    ("a new texture every draw", Changes { textures: true, ..Changes::NOTHING }),
    ("a new pipeline every 16 draws", Changes { period: 16, ..Changes::NOTHING }),
    ("a new pipeline every draw", Changes { period: 1, ..Changes::NOTHING }),
];

/// Runs a stream, and returns the recording time of each of its frames.
type Frontend = fn(&Bench<'_>, &Stream) -> Result<Vec<Duration>>;

const FRONTENDS: [(Interface, Frontend); 3] = [
    (Interface::Rust, frontends::rust),
    (Interface::C, frontends::c),
    (Interface::CommandLine, frontends::command_line),
];

/// Some frames that are alike, and what they cost without Puck's back end.
struct Case {
    name: &'static str,
    changes: Changes,
    draws: u32,
    frames: usize,
    native: f64,
    decoding: f64,
}

/// The nanoseconds for each draw of the median warm frame.
fn each(times: &[Duration], draws: u32) -> f64 {
    median(times[WARM_UP..].to_vec()) * 1e3 / f64::from(draws)
}

/// The time that the packets take with a back end that drops their draws.
fn decoding(changes: Changes, draws: u32, frames: usize) -> Result<Vec<Duration>> {
    let (commands, mut memory) = (changes.commands(draws), AddressSpace::default());
    memory.map_zeroed(stream::PACKETS, (commands.bytes().len() as u64).next_multiple_of(1 << 16))?;
    let (buffer, mut processor) =
        (commands.place(&memory, stream::PACKETS)?, Processor::new(GUEST, Queue::Graphics));
    let frame = |_| {
        processor.submit(buffer);
        let start = Instant::now();
        ensure!(processor.run(&mut memory)? == Progress::Idle, "the packets did not run to their end");
        Ok(start.elapsed())
    };
    (0..frames).map(frame).collect()
}

fn cases(bench: &Bench<'_>) -> Result<Vec<Case>> {
    let (most, samples) = (bench.args.most_draws, bench.samples as usize);
    let (mut rig, mut cases) = (NativeDraws::new(&bench.host())?, Vec::new());
    for (draws, samples) in [(most.div_ceil(100), samples), (most, samples.div_ceil(4))] {
        for (name, changes) in CASES {
            let frames = WARM_UP + samples;
            let native = (0..frames).map(|_| rig.time(draws, changes.period, changes.textures));
            let native = each(&native.collect::<Result<Vec<_>, _>>()?, draws);
            let decoding = each(&decoding(changes, draws, frames)?, draws);
            cases.push(Case { name, changes, draws, frames, native, decoding });
        }
    }
    Ok(cases)
}

fn through(bench: &Bench<'_>, (interface, run): (Interface, Frontend), cases: &[Case]) -> Result<()> {
    let mut stream = Stream::new(2);
    cases.iter().for_each(|case| stream.frames(case.changes, case.draws, case.frames));
    let mut times = &run(bench, &stream)?[..];
    for case in cases {
        let own = times.split_off(..case.frames).ok_or_else(|| anyhow::anyhow!("frames are missing"))?;
        let size = crate::output::counted(case.draws.into(), "draw", "draws");
        let row = Row::new("draws", case.name, size, each(own, case.draws), Unit::Nanoseconds);
        bench
            .add(row.native(case.native).target(3.0).through(interface).detail("decoding_ns", case.decoding));
    }
    Ok(())
}

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let cases = cases(bench)?;
    for (frontend, index) in FRONTENDS.into_iter().zip(0..) {
        // The short form has one large case for the frontends that only wrap the first.
        let count = if bench.quick && index > 0 { CASES.len() + 1 } else { cases.len() };
        bench.attempt("draws", || through(bench, frontend, &cases[..count]));
    }
    Ok(())
}
