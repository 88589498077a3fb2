//! `puck trim`: one frame or one draw of an input, as a small capture.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use puck_gpu::trim::{cut, drop_unread};

use crate::options::DeviceOptions;
use crate::output::note;

#[derive(clap::Args)]
#[command(after_help = "\
Frames and draws are numbered as `puck inspect` shows them. The capture expects what this device drew.

Examples:
  puck trim game.puck frame.puck --frame 120
  puck trim game.puck bug.puck --frame 120 --draw 853")]
pub struct Args {
    /// A scene (its folder or its .toml file) or a capture
    input: PathBuf,
    /// The capture to write
    output: PathBuf,
    /// The frame to keep; the first is 0
    #[arg(long, default_value_t = 0)]
    frame: u64,
    /// Keep only this draw or dispatch of the frame; the first is 0
    #[arg(long)]
    draw: Option<u64>,
    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(Args { input, output, frame, draw, device }: Args) -> Result<ExitCode> {
    let input = crate::input::open(&input)?;
    crate::input::refuse_overwriting(&input, &output)?;
    let config = device.config(input.guest());
    let unwritable = || format!("cannot write {}", output.display());
    let folder = tempfile::tempdir_in(output.parent().unwrap_or(Path::new("."))).with_context(unwritable)?;
    let [whole, small] = ["whole", "small"].map(|name| folder.path().join(name));

    cut(&input, config.clone(), frame, draw, &whole)?;
    let is_same = drop_unread(&crate::input::open(&whole)?, &config, &small)?;
    if !is_same {
        note("keeping all memory, since the results change without the pages that were not read");
    }
    fs::rename(if is_same { small } else { whole }, &output).with_context(unwritable)?;
    note(format_args!("{} has {} KiB", output.display(), fs::metadata(&output)?.len().div_ceil(1024)));
    Ok(ExitCode::SUCCESS)
}
