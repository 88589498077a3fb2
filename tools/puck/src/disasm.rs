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
use puck_isa::{Instruction, LONGEST, decode};
use puck_recompiler::{Guest, reachable};

use crate::shaders::{Memory, Troubles, Use, each_use};

/// How much code is listed on the way to an instruction that cannot be decoded.
const MAX_BROKEN_BYTES: u64 = 1 << 20;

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
        let code = Code::of(usage, troubles);
        if written.is_ok() && !listed.contains(&code) {
            written = code.list(out);
            listed.insert(code);
        }
        None
    })?;
    written?;
    Ok(troubles)
}

/// The code of one shader, as runs of dwords.
#[derive(PartialEq, Eq, Hash)]
struct Code {
    stage: &'static str,
    entry: GuestAddress,
    wave64: bool,
    runs: Vec<(GuestAddress, Vec<u32>)>,
}

impl Code {
    fn of(usage: &Use<'_>, troubles: &mut Troubles) -> Self {
        let (entry, memory) = (usage.shader.address, &mut Memory(usage.memory));
        let mut extents: Vec<(GuestAddress, usize)> = Vec::new();
        match reachable(entry, memory) {
            Ok(instructions) => {
                for (address, Instruction { dwords, .. }) in instructions {
                    match extents.last_mut() {
                        Some((start, length)) if *start + 4 * *length as u64 == address => {
                            *length += usize::from(dwords)
                        }
                        _ => extents.push((address, dwords.into())),
                    }
                }
            }
            Err(refusal) => {
                let distance = refusal.address.get().wrapping_sub(entry.get());
                extents.extend((distance < MAX_BROKEN_BYTES).then_some((entry, distance as usize / 4 + 1)));
                troubles.add(refusal);
            }
        }
        let runs = extents.into_iter().map(|(address, length)| {
            let mut words = vec![0; length];
            let mapped = memory.read(address, &mut words);
            words.truncate(mapped);
            (address, words)
        });
        Self { stage: usage.stage(), entry, wave64: usage.shader.state.wave64, runs: runs.collect() }
    }

    fn list(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(
            out,
            "; {} shader at {}, wave{}",
            self.stage,
            self.entry,
            if self.wave64 { 64 } else { 32 }
        )?;
        self.runs
            .iter()
            .try_for_each(|(address, words)| sweep(out, *address, words, self.wave64).map(drop))?;
        writeln!(out)
    }
}

/// Lists `words` from first to last, and returns what is wrong with the first that is no instruction.
fn sweep(
    out: &mut impl Write,
    start: GuestAddress,
    words: &[u32],
    wave64: bool,
) -> io::Result<Option<String>> {
    let (mut at, mut first_error) = (0, None);
    while at < words.len() {
        let address = start + 4 * at as u64;
        let (text, dwords, remark) = match decode(&words[at..words.len().min(at + LONGEST)]) {
            Ok(instruction) => {
                let target =
                    instruction.branch_target(address.get()).map(|target| format!(" -> {target:012x}"));
                (
                    instruction.display(wave64).to_string(),
                    instruction.dwords.into(),
                    target.unwrap_or_default(),
                )
            }
            Err(error) => {
                first_error.get_or_insert_with(|| format!("{error} (code at {address})"));
                (format!(".long {:#010x}", words[at]), 1, format!(" ({error})"))
            }
        };
        let encoding: String = words[at..at + dwords].iter().map(|word| format!(" {word:08x}")).collect();
        writeln!(out, "    {text:<64} ; {:012x}:{encoding}{remark}", address.get())?;
        at += dwords;
    }
    Ok(first_error)
}
