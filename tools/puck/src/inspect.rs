//! `puck inspect`: the packets, registers and draws of an input, as text, as JSON or as a page.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use puck_gpu::{Gpu, Input};
use puck_inspect::diff::Difference;
use puck_inspect::{Frame, Inspection, Selection, Settings, json, page, text, trace};

use crate::options::DeviceOptions;
use crate::output::{counted, note};

/// The MiB of compressed pictures that a frame may have on a page, and in a comparison.
const PAGE_BUDGET: usize = 64;
pub const COMPARISON_BUDGET: usize = 2048;

#[derive(clap::Args)]
#[command(after_help = "\
Frames count from 0. So do a frame's draws and dispatches, together.

Examples:
  puck inspect game.puck --frame 3 --html frame.html   # step through it in a browser
  puck inspect game.puck --frame 3 --no-packets        # what changes at each draw
  puck inspect game.puck --frame 3 --draw 120 --state  # all about one draw
  puck inspect game.puck --json | jq '.frames[].refusals'
  puck inspect game.puck --save good.trace             # for puck diff

Exit status: 0, or 1 if work was refused, the guest faulted or an expectation failed, or 2 if the input cannot be read.")]
pub struct Args {
    /// A scene (its folder or its .toml file) or a capture
    input: PathBuf,
    /// Only this frame [default: all, or 0 for a page]
    #[arg(long, value_name = "N")]
    frame: Option<u64>,
    /// Only these draws of a frame; on a page, only these have pictures
    #[arg(long, value_name = "N|FIRST-LAST", value_parser = draws)]
    draw: Option<RangeInclusive<usize>>,
    /// Leave the packets out
    #[arg(long, conflicts_with_all = ["html", "save"])]
    no_packets: bool,
    /// Add each draw's resources, its state beside the host's, and all its registers
    #[arg(long, conflicts_with_all = ["html", "save"])]
    state: bool,
    /// Print JSON
    #[arg(long, group = "form")]
    json: bool,
    /// Write a frame as one web page, with its targets after each draw
    #[arg(long, value_name = "FILE", group = "form")]
    html: Option<PathBuf>,
    /// Write each draw's state and results as a trace, for `puck diff` on another machine or build
    #[arg(long, value_name = "FILE", group = "form")]
    save: Option<PathBuf>,
    /// The compressed size of a frame's pictures, past half of which ever fewer draws have one [default: 64, or 2048 for a trace]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u16))]
    pictures: Option<u16>,
    #[command(flatten)]
    device: DeviceOptions,
}

fn draws(text: &str) -> Result<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.parse()?..=if last.is_empty() { usize::MAX } else { last.parse()? };
    ensure!(!range.is_empty(), "the first draw comes after the last");
    Ok(range)
}

/// The settings for one frame or for all, with so many MiB of pictures. A terminal shows the count of draws.
pub fn settings(frame: Option<u64>, budget: usize) -> Settings {
    Settings {
        frames: frame.map_or(0..=u64::MAX, |frame| frame..=frame),
        picture_bytes: budget << 20,
        on_draw: Arc::new(crate::progress::counter("draws")),
        ..Settings::default()
    }
}

/// Writes a file through a buffer; an error names it.
fn write_to<T>(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> Result<T>) -> Result<T> {
    let name = || format!("cannot write {}", path.display());
    let mut out = BufWriter::new(File::create(path).with_context(name)?);
    let written = write(&mut out)
        .map_err(|error| if error.is::<io::Error>() { error.context(name()) } else { error })?;
    out.flush().with_context(name).map(|()| written)
}

/// Writes the page of a frame of `input`.
pub fn write_page(path: &Path, input: &Path, frame: Frame, difference: Option<&Difference>) -> Result<()> {
    let title = input.file_name().unwrap_or(input.as_os_str()).to_string_lossy();
    write_to(path, |out| Ok(page::write(out, frame, &title, difference)?))
}

/// Shows `visit` each frame that is asked for. Returns whether all were clean.
fn each_frame(
    args: &Args,
    input: &Input,
    settings: Settings,
    mut visit: impl FnMut(Frame) -> Result<()>,
) -> Result<bool> {
    let (gpu, first) = (Gpu::new(args.device.config(input.guest()))?, *settings.frames.start());
    let pictured = args.draw.clone().unwrap_or(settings.pictured);
    let mut inspection = Inspection::new(&gpu, input, Settings { pictured, ..settings })?;
    let (mut is_clean, mut most_draws) = (true, 0);
    for frame in inspection.by_ref() {
        let frame = frame?;
        (is_clean, most_draws) = (is_clean && frame.is_clean(), most_draws.max(frame.draw_count()));
        visit(frame)?;
    }
    if inspection.frames_run() <= first {
        bail!(
            "there is no frame {first}: the input has {}",
            counted(inspection.frames_run(), "frame", "frames")
        );
    }
    if let Some(draws) = args.draw.as_ref().filter(|draws| *draws.start() >= most_draws) {
        bail!(
            "there is no draw {}: the frame has {}",
            draws.start(),
            counted(most_draws as u64, "draw", "draws")
        );
    }
    Ok(is_clean)
}

fn tell_unread(args: &Args, frame: &Frame) {
    if frame.unread() != 0 && args.draw.is_none() {
        let draws = counted(frame.unread(), "draw", "draws");
        note(format_args!("frame {} lacks pictures of {draws}; --draw or --pictures can help", frame.number));
    }
}

fn list(args: &Args, input: &Input) -> Result<bool> {
    let draws = args.draw.clone().unwrap_or(0..=usize::MAX);
    let selection = Selection { draws, packets: !args.no_packets, state: args.state };
    let (mut out, mut separator) = (BufWriter::new(crate::progress::Stdout), "{\"frames\":[\n");
    let is_clean = each_frame(args, input, settings(args.frame, 0), |frame| {
        if args.json {
            out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
        }
        let write = if args.json { json::write } else { text::write };
        Ok(write(&mut out, &frame, &selection).and_then(|()| out.flush())?)
    })?;
    out.write_all(if args.json { b"\n]}\n" } else { b"" })?;
    Ok(out.flush().map(|()| is_clean)?)
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let input = crate::input::open(&args.input)?;
    args.html.iter().chain(&args.save).try_for_each(|path| crate::input::refuse_overwriting(&input, path))?;
    let pictured = |frame, budget| Settings {
        listings: true,
        ..settings(frame, args.pictures.map_or(budget, usize::from))
    };
    let is_clean = match (&args.html, &args.save) {
        (Some(path), _) => each_frame(args, &input, pictured(args.frame.or(Some(0)), PAGE_BUDGET), |frame| {
            tell_unread(args, &frame);
            write_page(path, &args.input, frame, None)
        }),
        (_, Some(path)) => write_to(path, |out| {
            let mut writer = trace::Writer::new(out)?;
            let is_clean = each_frame(args, &input, pictured(args.frame, COMPARISON_BUDGET), |frame| {
                tell_unread(args, &frame);
                Ok(writer.write(&frame)?)
            })?;
            Ok(writer.finish().map(|()| is_clean)?)
        }),
        (None, None) => list(args, &input),
    };
    is_clean.map(crate::status)
}
