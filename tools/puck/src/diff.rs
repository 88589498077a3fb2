//! `puck diff`: the first draw whose result differs.

use std::cell::Cell;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use puck_gpu::{Config, Gpu, Guest, Input, Replay, Tolerance};
use puck_inspect::diff::{self, Difference, Leeway};
use puck_inspect::{Frame, Inspection, Settings, json, trace};

use crate::inspect::{COMPARISON_BUDGET, settings, write_page};
use crate::options::DeviceOptions;
use crate::output::{counted, create_folder, note, write_png};

#[derive(clap::Args)]
#[command(after_help = "\
One input alone is compared with the results that it recorded. With --other-device, --no-fast-paths, --without or
--replace-shader it runs twice, and those options apply to the second run only.

Examples:
  puck diff good.puck --html why.html             # which draw spoils the recorded frames?
  puck diff good.puck bad.puck --out images
  puck diff game.puck --no-fast-paths
  puck diff game.puck --device llvmpipe --other-device nvidia
  puck diff good.trace game.puck                  # a trace is from puck inspect --save

Exit status: 0 if the results agree, 1 if they differ, 2 if an input cannot be read or run.")]
pub struct Args {
    /// A scene, a capture or a trace
    first: PathBuf,
    /// Another one
    second: Option<PathBuf>,
    /// Compare only this frame; the first is 0
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Write both sides and their difference to this folder as PNGs
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the frame that differs as a web page, which opens at the draw
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the difference as JSON, or null if there is none
    #[arg(long)]
    json: bool,
    /// How many 255ths a channel may differ by [default: 0, or 3 between two devices]
    #[arg(long, value_name = "LEVELS")]
    tolerance: Option<u8>,
    /// The share of a target's pixels that may differ by more [default: 0, or 0.005 between two devices]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    outliers: Option<f64>,
    /// The host GPU of the second run
    #[arg(long, value_name = "NAME")]
    other_device: Option<String>,
    #[command(flatten)]
    device: DeviceOptions,
}

fn share(text: &str) -> Result<f64> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).context("a share is a number from 0 to 1")
}

/// A difference, and the frame to show it in.
type Found = Option<(Difference, Frame)>;
type Frames<'a> = Box<dyn Iterator<Item = Result<Frame>> + 'a>;

/// One side of the comparison.
enum Side {
    Trace(Option<Box<trace::Reader>>),
    Run(Box<(Gpu, Input)>),
}

impl Side {
    fn open(path: &Path, config: impl FnOnce(Guest) -> Config, outputs: Option<&Path>) -> Result<Self> {
        if let Some(output) = outputs.filter(|output| same_file::is_same_file(path, output).unwrap_or(false))
        {
            bail!("{} is an input; name another file for the output", output.display());
        }
        if let Some(trace) =
            trace::Reader::open(path).with_context(|| format!("cannot read {}", path.display()))?
        {
            return Ok(Self::Trace(Some(trace.into())));
        }
        let input = crate::input::open(path)?;
        Ok(Self::Run((Gpu::new(config(input.guest()))?, input).into()))
    }

    fn frames(&mut self, args: &Args, frame: Option<u64>) -> Result<Frames<'_>> {
        Ok(match self {
            Self::Trace(trace) => {
                let is_wanted = move |read: &Result<Frame>| {
                    read.as_ref().map_or(true, |it| frame.is_none_or(|n| n == it.number))
                };
                Box::new(trace.take().into_iter().flatten().map(|read| Ok(read?)).filter(is_wanted))
            }
            Self::Run(run) => {
                let settings =
                    Settings { listings: args.html.is_some(), ..settings(frame, COMPARISON_BUDGET) };
                Box::new(Inspection::new(&run.0, &run.1, settings)?.map(|frame| Ok(frame?)))
            }
        })
    }
}

impl Args {
    /// The settings of the second run.
    fn varied(&self, guest: Guest) -> Config {
        let config = self.device.config(guest);
        Config { device: self.other_device.clone().or(config.device), ..config }
    }

    /// Those of the first run, if one input runs twice.
    fn plain(&self, guest: Guest) -> Config {
        let mut config = Config { fast_paths: true, without: Vec::new(), ..self.device.config(guest) };
        config.compiling.replacements.clear();
        config
    }

    fn runs_twice(&self) -> bool {
        let Config { fast_paths, without, compiling, .. } = self.device.config(Guest::default());
        self.other_device.is_some()
            || !fast_paths
            || !without.is_empty()
            || !compiling.replacements.is_empty()
    }

    fn open(&self, path: &Path, config: impl FnOnce(Guest) -> Config) -> Result<Side> {
        Side::open(path, config, self.html.as_deref())
    }

    fn leeway(&self, frames: [&Frame; 2]) -> Leeway {
        let usual =
            if frames[0].device == frames[1].device { Tolerance::default() } else { Tolerance::ACROSS_GPUS };
        Leeway {
            levels: self.tolerance.map_or(usual.difference, f64::from),
            outliers: self.outliers.unwrap_or(usual.outliers),
        }
    }
}

/// Compares two runs frame by frame. Two inputs are also held to what they recorded, since captures of one
/// program by a good and a bad build differ in nothing else.
fn compare(args: &Args, mut first: Side, mut second: Side) -> Result<Found> {
    let (mut firsts, mut seconds) = (first.frames(args, args.frame)?, second.frames(args, args.frame)?);
    let (mut frames, mut draws, mut unread) = (0, 0, 0);
    loop {
        let (first, second) = match (firsts.next().transpose()?, seconds.next().transpose()?) {
            (None, None) => break,
            (Some(first), Some(second)) if first.number == second.number => (first, second),
            (Some(first), Some(second)) => {
                bail!(
                    "one side goes on with frame {}, and the other with {}; choose one by --frame",
                    first.number,
                    second.number
                )
            }
            (Some(only), None) => return Ok(Some((diff::unmatched(&only, "first"), only))),
            (None, Some(only)) => return Ok(Some((diff::unmatched(&only, "second"), only))),
        };
        if let Some(difference) = diff::between(&first, &second, args.leeway([&first, &second]))? {
            return Ok(Some((difference, second)));
        }
        (frames, draws, unread) =
            (frames + 1, draws + first.draw_count() as u64, unread + first.unread().max(second.unread()));
        for frame in [first, second].into_iter().filter(|_| args.second.is_some()) {
            if let Some(difference) = diff::from_recorded(&frame)? {
                return Ok(Some((difference, frame)));
            }
        }
    }
    ensure!(frames != 0, "there is no such frame");
    note(format_args!(
        "no difference in {} of {}",
        counted(draws, "draw", "draws"),
        counted(frames, "frame", "frames")
    ));
    if unread != 0 {
        note(format_args!("the results of {unread} of them were too large to compare, or not kept"));
    }
    Ok(None)
}

/// The first frame in which a recorded result does not hold, found at the speed of a replay.
fn first_failure(gpu: &Gpu, input: &Input, only: Option<u64>) -> Result<Option<u64>> {
    let (frame, compared, failed) = (Cell::new(0), Cell::new(0), Cell::new(None));
    let mut replay = Replay::new(gpu, input).on_check(|checked| {
        if only.is_none_or(|only| only == frame.get()) {
            compared.set(compared.get() + 1);
            failed.set(failed.get().or(checked.failure.map(|_| frame.get())));
        }
    });
    while failed.get().is_none()
        && only.is_none_or(|only| frame.get() <= only)
        && replay.next_frame()?.is_some()
    {
        frame.set(frame.get() + 1);
    }
    ensure!(compared.get() != 0, "no results are recorded there; name a second input, or an option to vary");
    if failed.get().is_none() {
        note(format_args!(
            "no difference from {}",
            counted(compared.get(), "recorded result", "recorded results")
        ));
    }
    Ok(failed.get())
}

/// Compares an input with what it recorded.
fn compare_with_record(args: &Args) -> Result<Found> {
    let open = || args.open(&args.first, |guest| args.plain(guest));
    let Side::Run(run) = open()? else { bail!("a trace can only be compared with a second input") };
    let Some(failed) = first_failure(&run.0, &run.1, args.frame)? else { return Ok(None) };
    drop(run);
    let frame = open()?.frames(args, Some(failed))?.next().context("the input has changed")??;
    let difference = diff::from_recorded(&frame)?.unwrap_or_else(|| diff::elusive(&frame));
    Ok(Some((difference, frame)))
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let found = match &args.second {
        Some(second) => {
            let first = args.open(&args.first, |guest| args.device.config(guest))?;
            compare(args, first, args.open(second, |guest| args.varied(guest))?)?
        }
        None if args.runs_twice() => {
            let first = args.open(&args.first, |guest| args.plain(guest))?;
            ensure!(
                matches!(first, Side::Run(_)),
                "a trace cannot run again; name its capture as the second input"
            );
            compare(args, first, args.open(&args.first, |guest| args.varied(guest))?)?
        }
        None => compare_with_record(args)?,
    };
    let mut out = io::stdout().lock();
    if args.json {
        json::write_value(&mut out, &found.as_ref().map(|(difference, _)| difference))?;
        writeln!(out)?;
    }
    let Some((difference, frame)) = found else { return Ok(ExitCode::SUCCESS) };
    if let Some(folder) = &args.out {
        create_folder(folder)?;
        difference
            .images()
            .iter()
            .try_for_each(|(name, image)| write_png(&folder.join(format!("{name}.png")), image))?;
    }
    if let Some(path) = &args.html {
        write_page(path, args.second.as_ref().unwrap_or(&args.first), frame, Some(&difference))?;
    }
    if !args.json {
        difference.write_text(&mut out)?;
    }
    Ok(ExitCode::FAILURE)
}
