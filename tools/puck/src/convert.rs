//! `puck convert`: a capture into a scene, or a scene into a capture.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use puck_capture::{CaptureWriter, Input, SceneWriter, Step};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  puck convert game.puck game-scene    # a capture into a new scene folder
  puck convert my-scene my-scene.puck  # a scene into a capture")]
pub struct Args {
    /// A scene (its folder or its .toml file) or a capture
    input: PathBuf,
    /// For a capture, a folder that is empty or new; for a scene, the capture file
    output: PathBuf,
}

pub fn run(Args { input, output }: Args) -> Result<ExitCode> {
    let input = crate::input::open(&input)?;
    crate::input::refuse_overwriting(&input, &output)?;
    if input.is_capture() {
        copy(
            &input,
            &output,
            SceneWriter::create(&output, input.guest()),
            SceneWriter::write,
            SceneWriter::finish,
        )
    } else {
        let writer = CaptureWriter::create(&output, input.guest());
        copy(&input, &output, writer, CaptureWriter::write, CaptureWriter::finish)
    }
}

fn copy<W>(
    input: &Input,
    output: &Path,
    writer: io::Result<W>,
    write: fn(&mut W, &Step) -> io::Result<()>,
    finish: fn(W) -> io::Result<()>,
) -> Result<ExitCode> {
    let unwritable = || format!("cannot write {}", output.display());
    let mut writer = writer.with_context(unwritable)?;
    for step in input.steps() {
        write(&mut writer, &step?.1).with_context(unwritable)?;
    }
    finish(writer).with_context(unwritable)?;
    Ok(ExitCode::SUCCESS)
}
