//! The `puck` command.
//!
//! Scenes, captures and programs go in; pictures, reports, SPIR-V and listings come out. Whatever runs
//! on a GPU goes through `puck-gpu`, as it would in an emulator.

mod bench;
mod completions;
mod convert;
mod devices;
mod diff;
mod disasm;
mod input;
mod inspect;
mod options;
mod output;
mod progress;
mod recompile;
mod replay;
mod resident;
#[cfg(target_os = "linux")]
mod run;
mod shaders;
mod trim;
mod warm;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use puck_gpu::trim::TrimError;
use puck_gpu::{DeviceError, Error, ReplayError};
use tracing::Level;

#[derive(Parser)]
#[command(name = "puck", version, about = "Runs PS5 and RDNA GPU work on a Vulkan device")]
#[command(after_help = "\
Examples:
  puck replay my-scene --out frames
  puck run --capture cube.puck -- vkcube --c 100
  puck inspect cube.puck --html frame.html
  puck disasm cube.puck")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a scene or a capture
    Replay(replay::Args),
    /// Run a Vulkan or OpenGL program on Mesa's AMD drivers on Puck
    #[cfg(target_os = "linux")]
    Run(run::Args),
    /// List the packets and draws of a scene or a capture, or write a frame as a web page
    Inspect(inspect::Args),
    /// Find the first draw whose result differs
    Diff(diff::Args),
    /// Cut a scene or a capture down to one frame or one draw
    Trim(trim::Args),
    /// Write every shader of a scene or a capture as SPIR-V, with no GPU
    Recompile(recompile::Args),
    /// List the shaders of a scene or a capture, or raw machine code, as assembly
    Disasm(disasm::Args),
    /// Turn a capture into a scene, or a scene into a capture
    Convert(convert::Args),
    /// Compile the shaders of scenes or captures into a cache
    Warm(warm::Args),
    /// List the host GPUs
    Devices(devices::Args),
    /// Time translation, and recompiled shaders beside native ones
    Bench(bench::Args),
    /// One sample of `bench --compile`
    #[command(hide = true)]
    CompileTimes(bench::compile::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
}

/// 0 if everything ran and held, else 1.
fn status(clean: bool) -> ExitCode {
    if clean { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let log = tracing_subscriber::fmt().with_writer(|| progress::Stderr).with_max_level(Level::WARN);
    log.without_time().with_level(false).with_target(false).init();
    let outcome = match cli.command {
        Command::Replay(args) => replay::run(args),
        #[cfg(target_os = "linux")]
        Command::Run(args) => run::run(args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Recompile(args) => recompile::run(args),
        Command::Disasm(args) => disasm::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Warm(args) => warm::run(&args),
        Command::Devices(args) => devices::run(args),
        Command::Bench(args) => bench::run(args),
        Command::CompileTimes(args) => bench::compile::run(&args),
        Command::Trim(args) => trim::run(args),
        Command::Completions(args) => completions::run(&args, Cli::command()),
    };
    outcome.unwrap_or_else(|error| {
        // A reader such as `head` has seen all that it wants.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        output::note(format_args!("error: {error:#}"));
        let replay = match error.downcast_ref() {
            Some(TrimError::Replay(replay)) => Some(replay),
            _ => error.downcast_ref(),
        };
        match replay {
            Some(ReplayError::Step {
                error: Error::Device(DeviceError::DeviceLost) | Error::Stopped,
                ..
            }) => ExitCode::FAILURE,
            _ => ExitCode::from(2),
        }
    })
}
