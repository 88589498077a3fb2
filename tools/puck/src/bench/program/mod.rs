//! A Vulkan program that prints rows, run natively and under `puck run` on the same device.

mod line;

use std::env;
use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::parser::ValueSource;
use clap::{Args, CommandFactory};
use tempfile::TempDir;

use self::line::Line;
use super::{Bench, Interface, Row};
use crate::options::DeviceOptions;

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let program = &bench.args.program;
    let device = bench.results.borrow().device.clone();
    let native = Run::of(
        bench,
        "natively",
        Command::new(&program[0]).args(&program[1..]).env("BENCH_DEVICE", &device),
    )?;
    ensure!(!native.lines.is_empty(), "it printed no row");
    if let Some(line) = native.lines.iter().find(|line| line.device != device) {
        anyhow::bail!("natively it ran on {}, not on {device}", line.device);
    }
    let mut command = Command::new(env::current_exe()?);
    command.arg("run").args(host_options()).arg("--").args(program).env_remove("BENCH_DEVICE");
    let puck = Run::of(bench, "on Puck", &mut command)?;
    for expected in &native.lines {
        bench.attempt(&format!("{} ({})", expected.name, expected.size), || {
            let found = puck.lines.iter().find(|line| line.key() == expected.key());
            let found = found.context("there is no such row on Puck")?;
            found.compare(puck.folder.path(), expected, native.folder.path())?;
            let row = Row::new(&found.group, &found.name, &found.size, found.value, found.unit);
            bench.add(row.native(expected.value).target(found.target).through(Interface::CommandLine));
            Ok(())
        });
    }
    Ok(())
}

/// The rows of one run, and the folder with their results.
struct Run {
    lines: Vec<Line>,
    folder: TempDir,
}

impl Run {
    /// A program that fails keeps the rows that it has printed.
    fn of(bench: &Bench<'_>, side: &str, command: &mut Command) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        command.env("BENCH_RESULTS", folder.path()).env("BENCH_SAMPLES", bench.samples.to_string());
        command.env("BENCH_QUICK", u8::from(bench.quick).to_string());
        let output = command.stderr(Stdio::inherit()).output().context("cannot run it")?;
        bench.attempt(side, || {
            ensure!(output.status.success(), "the program failed with {}", output.status);
            Ok(())
        });
        let text = String::from_utf8_lossy(&output.stdout);
        let parse = |line| serde_json::from_str(line).with_context(|| format!("{side} it printed {line}"));
        let lines = text.lines().filter(|line| line.starts_with('{')).map(parse).collect::<Result<_>>()?;
        Ok(Self { lines, folder })
    }
}

/// The host options of this command line.
fn host_options() -> Vec<OsString> {
    let matches = crate::Cli::command().get_matches();
    let Some((_, matches)) = matches.subcommand() else { return Vec::new() };
    let mut arguments = Vec::new();
    for option in DeviceOptions::augment_args(clap::Command::new("host")).get_arguments() {
        let (id, name) = (option.get_id().as_str(), format!("--{}", option.get_long().unwrap_or_default()));
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        if option.get_action().takes_values() {
            let values = matches.get_raw(id).into_iter().flatten();
            arguments.extend(values.flat_map(|value| [name.clone().into(), value.to_owned()]));
        } else {
            arguments.push(name.into());
        }
    }
    arguments
}
