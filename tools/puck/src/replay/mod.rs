//! `puck replay`: runs a scene or a capture on the host GPU.

mod state;
mod window;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use puck_capture::{parse_address, parse_number};
use puck_gpu::{Gpu, GuestAddress, Outcome, Reached, Replay, Report};

use self::state::StateArgs;
use self::window::{Viewer, WindowArgs};
use crate::options::{CaptureArgs, DeviceOptions};
use crate::output::{FrameFolder, counted, note, write_report};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  puck replay my-scene --out frames
  puck replay game.puck --without geometryShader --report report.json
  puck replay game.puck --window
  puck replay my-scene --dump 0x110000:0x10000:color.bin

Exit status:
  0  everything ran and every expectation held
  1  work was skipped, the guest faulted or an expectation failed
  2  the input cannot be read, or the replay cannot be set up")]
pub struct Args {
    /// A scene (its folder or its .toml file) or a capture
    input: PathBuf,
    /// Write each presented frame to this folder as a PNG
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write guest memory as the CPU would see it at the end; repeatable; decimal or 0x numbers
    #[arg(long, value_name = "ADDRESS:SIZE:FILE")]
    dump: Vec<Dump>,
    /// Write the counters, refusals, faults and failed expectations as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    window: WindowArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    capture: CaptureArgs,
}

#[derive(Clone)]
struct Dump {
    address: GuestAddress,
    size: u64,
    file: PathBuf,
}

impl FromStr for Dump {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.splitn(3, ':').collect::<Vec<_>>()[..] {
            [address, size, file] if !file.is_empty() => {
                Ok(Self { address: parse_address(address)?, size: parse_number(size)?, file: file.into() })
            }
            _ => bail!("expected ADDRESS:SIZE:FILE, such as 0x110000:4096:out.bin"),
        }
    }
}

impl Dump {
    fn write(&self, gpu: &Gpu) -> Result<()> {
        const CHUNK: u64 = 16 << 20;
        gpu.check_mapped(self.address, self.size)?;
        let mut file = File::create(&self.file)?;
        for start in (0..self.size).step_by(CHUNK as usize) {
            let mut bytes = vec![0; CHUNK.min(self.size - start) as usize];
            gpu.read(self.address + start, &mut bytes)?;
            file.write_all(&bytes)?;
        }
        Ok(())
    }
}

#[derive(serde::Serialize)]
struct Summary {
    device: String,
    #[serde(flatten)]
    report: Report,
    #[serde(flatten)]
    outcome: Outcome,
    /// For each frame, the time that it took to turn its packets into host commands.
    recording_ns: Vec<u128>,
}

impl Summary {
    fn print(&self) {
        let Self { device, report, outcome, .. } = self;
        outcome.failures.iter().for_each(note);
        let total = |tallies: &[puck_gpu::Tally]| tallies.iter().map(|tally| tally.count).sum();
        let counts = [
            counted(report.draws, "draw", "draws"),
            counted(report.dispatches, "dispatch", "dispatches"),
            counted(report.frames, "frame", "frames"),
            format!("{} skipped", total(&report.skipped)),
            counted(total(&report.faults), "fault", "faults"),
            format!("{} of {} expectations held", outcome.expectations_held, outcome.expectations),
        ];
        note(format_args!("{} on {device}", counts.join(", ")));
        if !report.validation_messages.is_empty() {
            note(counted(
                report.validation_messages.len() as u64,
                "validation message",
                "validation messages",
            ));
        }
    }
}

/// Runs the replay to its end, or until its window is closed.
fn play(gpu: &Gpu, mut replay: Replay<'_>, mut viewer: Option<&mut Viewer>, args: &Args) -> Result<Summary> {
    let (mut recording_ns, mut recorded) = (Vec::new(), gpu.recording_time());
    let mut folder = args.out.as_deref().map(FrameFolder::create).transpose()?;
    let mut submissions = args.state.skipped();
    args.state.save(gpu, submissions)?;
    let outcome = loop {
        match replay.advance()? {
            Some(Reached::Submission) => {
                submissions += 1;
                args.state.save(gpu, submissions)?;
            }
            Some(Reached::Frame(scanout, frame)) => {
                let before = std::mem::replace(&mut recorded, gpu.recording_time());
                recording_ns.push((recorded - before).as_nanos());
                folder.iter_mut().try_for_each(|folder| folder.write(&frame))?;
                if !viewer.as_mut().map_or(Ok(true), |viewer| viewer.show(gpu, &scanout))? {
                    break replay.stop();
                }
            }
            None => break replay.finish()?,
        }
    };
    args.state.check_saved(submissions)?;
    gpu.stop_capture()?;
    Ok(Summary { device: gpu.device_name().to_owned(), report: gpu.report(), outcome, recording_ns })
}

pub fn run(args: Args) -> Result<ExitCode> {
    let input = crate::input::open(&args.input)?;
    if let Some(capture) = &args.capture.capture {
        crate::input::refuse_overwriting(&input, capture)?;
    }
    args.state.check(&input)?;
    let mut config = args.device.config(input.guest());
    let mut viewer = args.window.open(&input, args.state.skipped(), &mut config)?;
    let gpu = Gpu::new(config)?;

    let mut replay = Replay::new(&gpu, &input);
    args.state.load(&gpu, &mut replay)?;
    args.capture.start(&gpu)?;
    let summary = play(&gpu, replay, viewer.as_mut(), &args)?;
    summary.print();
    args.report.iter().try_for_each(|path| write_report(path, &summary))?;
    for dump in &args.dump {
        dump.write(&gpu).with_context(|| format!("cannot dump to {}", dump.file.display()))?;
    }
    Ok(crate::status(summary.report.is_clean() && summary.outcome.failures.is_empty()))
}
