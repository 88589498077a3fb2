//! One run of a program: the rows that it prints, and what Puck reports of it.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use super::line::Line;
use crate::bench::{Bench, child};

/// Where Mesa and NVIDIA's driver keep compiled shaders.
const DRIVER_CACHES: [&str; 2] = ["MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"];

pub struct Run {
    pub lines: Vec<Line>,
    /// Holds the rows' results.
    pub folder: TempDir,
    /// That of `puck run`, or null.
    pub report: Value,
}

impl Run {
    pub fn native(bench: &Bench<'_>) -> Result<Self> {
        let (program, device) = (&bench.args.program, bench.device());
        let mut command = Command::new(&program[0]);
        let run = Self::of(bench, "natively", command.args(&program[1..]).env("BENCH_DEVICE", &device))?;
        ensure!(!run.lines.is_empty(), "it printed no row");
        for line in &run.lines {
            ensure!(line.device == device, "natively it ran on {}, not on {device}", line.device);
        }
        Ok(run)
    }

    /// With `caches`, Puck and the drivers keep theirs in that folder.
    pub fn on_puck(bench: &Bench<'_>, caches: Option<&Path>) -> Result<Self> {
        let mut command = child::puck("run", if caches.is_some() { &["--cache"] } else { &[] })?;
        if let Some(folder) = caches {
            command.arg("--cache").arg(folder.join("puck")).envs(DRIVER_CACHES.map(|name| (name, folder)));
        }
        let file = tempfile::NamedTempFile::new()?;
        command.arg("--report").arg(file.path()).arg("--").args(&bench.args.program);
        let run = Self::of(bench, "on Puck", command.env_remove("BENCH_DEVICE"))?;
        let report: Value =
            serde_json::from_slice(&fs::read(file.path())?).context("puck run left no report")?;
        bench.attempt("on Puck", || child::check_report(&report));
        Ok(Self { report, ..run })
    }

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
        Ok(Self { lines, folder, report: Value::Null })
    }
}
