//! `puck run`: a program on Mesa's AMD drivers, on the stand-in device, on Puck.

mod environment;
mod host;
mod memory;
mod program;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use puck_amdgpu::{Chip, Server};
use puck_gpu::{Guest, Report};

use self::host::RunHost;
use self::memory::Memory;
use self::program::Program;
use crate::options::{CaptureArgs, DeviceOptions};
use crate::output::{note, write_report};

/// How long the work of a program that has ended may still take.
const WORK_AFTER_EXIT: Duration = Duration::from_secs(30);
/// The same, if the program was killed.
const WORK_AFTER_KILL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  puck run -- vulkaninfo --summary
  puck run --guest navi10 --out frames -- vkcube --c 100
  puck run --capture build.puck -- glmark2 --benchmark build")]
pub struct Args {
    /// The card that the drivers see: navi21 or navi10
    #[arg(long, value_name = "NAME", default_value_t = Guest::Navi21)]
    guest: Guest,
    /// Write each frame that the program presents as a PNG
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write the counters, skipped work and faults as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Name skipped work and faults after every submission that has any, not just the first time
    #[arg(long)]
    each_problem: bool,
    /// Treat every buffer as visible to the CPU, as for a frontend that tells Puck nothing
    #[arg(long)]
    no_cooperation: bool,
    /// The program, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    capture: CaptureArgs,
    #[command(flatten)]
    device: DeviceOptions,
}

#[derive(Default, serde::Serialize)]
struct Summary {
    #[serde(flatten)]
    report: Report,
    memory: Memory,
}

/// Returns the program's exit status, or an error if Puck could not go on.
pub fn run(args: Args) -> Result<ExitCode> {
    let chip = Chip::of(args.guest)
        .with_context(|| format!("Mesa has no driver for {}; use navi21 or navi10", args.guest))?;
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);

    // A report that cannot be written should not cost a whole run.
    args.report.iter().try_for_each(|path| write_report(path, &Summary::default()))?;

    let (failed, failures) = crossbeam_channel::unbounded();
    let host = Arc::new(RunHost::new(&args, failed)?);
    let server = Server::start(chip, host.clone()).context("cannot start the stand-in device")?;
    environment::prepare(&mut command, &server, chip, host.wants_frames())?;
    let program = match Program::start(&mut command) {
        Ok(program) => program,
        Err(error) => {
            note(format_args!("cannot run {}: {error}", args.command[0].display()));
            return Ok(program::failure_to_start(&error));
        }
    };

    let end = program.wait(&server, &failures)?;
    if server.wait_until_finished(if end.was_killed { WORK_AFTER_KILL } else { WORK_AFTER_EXIT }) {
        finish(&server, &args)?;
    } else {
        note("the program has ended, but the GPU is still busy with its work; not waiting for it");
        program::exit_now(end.status);
    }
    failures.try_recv().map_or(Ok(end.status.into()), Err)
}

/// Ends the captures, and writes the report.
fn finish(server: &Server, args: &Args) -> Result<()> {
    let mut report = Report::default();
    for gpu in server.gpus() {
        gpu.stop_capture().context("cannot finish the capture")?;
        report += gpu.report();
    }
    let summary = Summary { report, memory: Memory::of(server) };
    args.report.iter().try_for_each(|path| write_report(path, &summary))
}
