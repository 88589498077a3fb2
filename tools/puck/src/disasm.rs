//! `puck disasm`: guest shaders as assembly.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use puck_capture::{Input, MAX_STEP_BYTES};
use puck_features::Enabled;
use puck_gpu::GuestAddress;
use puck_inspect::listing::{Code, sweep};

use crate::shaders::{Troubles, each_use};

#[derive(clap::Args)]
#[command(after_help = "\
The listing is in llvm-mc's syntax, with each instruction's address and dwords as a comment.

Examples:
  puck disasm my-scene             # every shader that the scene runs
  puck disasm shader.bin --wave32  # raw machine code, from first byte to last

Exit status: 0, or 1 if some code cannot be decoded, or 2 if the input cannot be read.")]
pub struct Args {
    /// A scene, a capture, or any other file as raw machine code
    input: PathBuf,
    /// Read raw code as wave32; by default it is wave64
    #[arg(long)]
    wave32: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut out = BufWriter::new(io::stdout().lock());
    let troubles = if Input::recognises(&args.input) {
        list_input(&mut out, &crate::input::open(&args.input)?)?
    } else {
        let words = read_raw(&args.input).with_context(|| format!("cannot read {}", args.input.display()))?;
        let mut troubles = Troubles::default();
        if let Some(first) = sweep(&mut out, GuestAddress::new(0), &words, !args.wave32)? {
            troubles.add(first);
        }
        troubles
    };
    out.flush()?;
    Ok(crate::status(troubles.is_empty()))
}

fn read_raw(path: &Path) -> Result<Vec<u32>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_STEP_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_STEP_BYTES, "it is over the limit of {} MiB", MAX_STEP_BYTES >> 20);
    ensure!(bytes.len().is_multiple_of(4), "its {} bytes are not whole dwords of machine code", bytes.len());
    Ok(bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect())
}

fn list_input(out: &mut impl Write, input: &Input) -> Result<Troubles> {
    let (mut listed, mut written) = (HashSet::new(), Ok(()));
    let troubles = each_use(input, &Enabled::typical(), |usage, troubles| {
        // Drivers put new code at old addresses, so only the same listing is a repeat.
        let (code, trouble) = Code::of(&usage.shader, &mut puck_vulkan::Plain(usage.memory));
        trouble.into_iter().for_each(|trouble| troubles.add(trouble));
        if written.is_ok() && !listed.contains(&code) {
            written = code.list(out);
            listed.insert(code);
        }
        None
    })?;
    written?;
    Ok(troubles)
}
