//! Seeded mutations of real streams, replayed in child processes so that any death is seen and survived.

mod edit;
mod worker;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Result, bail};
use indicatif::ProgressBar;

/// Each mutation may leave a pipeline behind, so a process takes only this many.
const SEEDS_IN_A_PROCESS: u64 = 500;

#[derive(clap::Args)]
pub struct Args {
    /// Scenes and captures. A seed picks one of them, and its edits
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// How many seeds
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The CPU time that one mutation may take
    #[arg(long, default_value_t = 30)]
    seconds: u64,
    /// The address space that a process may take, in GiB
    #[arg(long, default_value_t = 8)]
    memory: u64,
    /// Run in this process, and keep the last mutation in this capture file
    #[arg(long, value_name = "FILE")]
    keep: Option<PathBuf>,
}

#[derive(Default)]
struct Tally {
    /// Mutations that ran with nothing refused and no fault.
    clean: u64,
    reported: u64,
    failed: u64,
}

impl Tally {
    fn total(&self) -> u64 {
        self.clean + self.reported + self.failed
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if let Some(file) = &args.keep {
        return worker::run(args, file).map(|()| ExitCode::SUCCESS);
    }
    let (mut tally, bar) = (Tally::default(), ProgressBar::new(args.count));
    while tally.total() < args.count {
        run_child(args, &mut tally, &bar)?;
    }
    bar.finish_and_clear();
    let Tally { clean, reported, failed } = tally;
    println!(
        "{} mutations: {clean} ran, {reported} had a fault or a refusal, {failed} broke Puck",
        args.count
    );
    Ok(ExitCode::from(u8::from(failed > 0)))
}

fn run_child(args: &Args, tally: &mut Tally, bar: &ProgressBar) -> Result<()> {
    let count = SEEDS_IN_A_PROCESS.min(args.count - tally.total());
    let numbers = [
        ("from", args.from + tally.total()),
        ("count", count),
        ("seconds", args.seconds),
        ("memory", args.memory),
    ];
    let file = tempfile::NamedTempFile::new()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("mutate").args(&args.inputs).arg("--keep").arg(file.path());
    let mut child = command
        .args(numbers.map(|(name, value)| format!("--{name}={value}")))
        .stdout(Stdio::piped())
        .spawn()?;
    for line in child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines()) {
        *if line? == worker::CLEAN { &mut tally.clean } else { &mut tally.reported } += 1;
        bar.inc(1);
    }
    let status = child.wait()?;
    // An error that `main` returns is about the inputs or the machine. Puck's failures abort.
    if status.code() == Some(1) {
        bail!("the mutations cannot be run");
    }
    if !status.success() {
        bar.suspend(|| println!("seed {} broke Puck: {status}", args.from + tally.total()));
        tally.failed += 1;
    }
    Ok(())
}
