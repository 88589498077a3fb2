//! Opening the scene or capture that a command was given.

use std::path::Path;

use anyhow::{Result, bail};
use puck_capture::Input;

use crate::output::note;

/// Opens an input, and says so if it is a capture that was cut short. A long pass over it shows its progress.
pub fn open(path: &Path) -> Result<Input> {
    let input = Input::open(path)?.watched(crate::progress::passes(path.display().to_string()));
    if let Some(offset) = input.cut() {
        note(format_args!("{} was cut short; using its first {offset} bytes", path.display()));
    }
    Ok(input)
}

/// Fails if writing `output` would destroy the input that is still being read.
pub fn refuse_overwriting(input: &Input, output: &Path) -> Result<()> {
    if same_file::is_same_file(input.file(), output).unwrap_or(false) {
        bail!("{} is the input; name another file for the output", output.display());
    }
    Ok(())
}
