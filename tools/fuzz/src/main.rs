//! Feeds Puck input that is wrong, to find panics, hangs and stray accesses.
//!
//! Real scenes and captures go in, as seeds; the inputs that break something come out. Only mutated streams reach
//! a device, and that is always lavapipe.

#[cfg(feature = "libfuzzer")]
mod libfuzzer;
mod mutate;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use puck_capture::Input;
use xxhash_rust::xxh3::xxh3_64;

use crate::targets::Target;

#[derive(Parser)]
#[command(about = "Feeds Puck input that is wrong")]
enum Command {
    /// Write what a target can start from, cut out of scenes and captures
    Seeds {
        target: Target,
        /// The folder for the seeds
        corpus: PathBuf,
        inputs: Vec<PathBuf>,
    },
    /// Run a target on files; the recompiler's modules also go through spirv-val
    Check { target: Target, files: Vec<PathBuf> },
    /// Run a target under libFuzzer, with its arguments
    #[cfg(feature = "libfuzzer")]
    Run {
        target: Target,
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Replay mutations of scenes and captures on lavapipe
    Mutate(mutate::Args),
}

fn write_seeds(target: Target, corpus: &Path, inputs: &[PathBuf]) -> Result<()> {
    fs::create_dir_all(corpus)?;
    for path in inputs {
        let seeds = target.seeds(&Input::open(path)?);
        for seed in seeds.inspect_err(|error| eprintln!("no seeds from {error}")).unwrap_or_default() {
            fs::write(corpus.join(format!("{:016x}", xxh3_64(&seed))), seed)?;
        }
    }
    Ok(())
}

fn check(target: Target, file: &Path) -> Result<()> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    target.check(&bytes).with_context(|| file.display().to_string())
}

fn main() -> Result<ExitCode> {
    match Command::parse() {
        Command::Seeds { target, corpus, inputs } => write_seeds(target, &corpus, &inputs)?,
        Command::Check { target, files } => files.iter().try_for_each(|file| check(target, file))?,
        #[cfg(feature = "libfuzzer")]
        Command::Run { target, arguments } => libfuzzer::run(target, arguments)?,
        Command::Mutate(args) => return mutate::run(&args),
    }
    Ok(ExitCode::SUCCESS)
}
