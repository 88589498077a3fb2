//! `puck warm`: fills a cache from scenes or captures.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::options::DeviceOptions;
use crate::output::{counted, note};

#[derive(clap::Args)]
#[command(after_help = "\
Each input runs once on the host GPU. The cache then serves runs with the same device and host options.

Examples:
  puck warm --cache game-cache level-1.puck level-2.puck
  puck run --cache game-cache -- ./game

Exit status: 0, or 1 if work was skipped or the guest faulted, or 2 if an input cannot be read or the cache written.")]
pub struct Args {
    /// Scenes or captures
    #[arg(required = true, requires = "cache")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut is_clean = true;
    for path in &args.inputs {
        let input = crate::input::open(path)?;
        let report = puck_gpu::warm_cache(args.device.config(input.guest()), &input)?;
        let (pipelines, known) = (report.pipelines_created, report.pipelines.from_cache);
        note(format_args!(
            "{}: {} translated, {} compiled, {known} cached already",
            path.display(),
            counted(report.shaders_compiled, "shader", "shaders"),
            counted(pipelines - known, "pipeline", "pipelines"),
        ));
        is_clean &= report.is_clean();
    }
    Ok(crate::status(is_clean))
}
