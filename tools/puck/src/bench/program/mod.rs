//! A Vulkan program that prints rows, run natively and under `puck run` on the same device.

mod line;
mod run;

use anyhow::{Context, Result, bail};

use self::line::Line;
use self::run::Run;
use super::{Bench, Interface, Row, Unit};

/// Puck may take this many MiB on top of twice the guest's memory.
const SPARE_MEMORY: f64 = 256.0;

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let native = Run::native(bench)?;
    let caches = native.lines.iter().any(|line| line.cold).then(tempfile::tempdir).transpose()?;
    let caches = caches.as_ref().map(|folder| folder.path());
    let cold = caches.map(|folder| Run::on_puck(bench, Some(folder))).transpose()?;
    let warm = Run::on_puck(bench, caches)?;
    for line in &native.lines {
        let puck = cold.as_ref().filter(|_| line.cold).unwrap_or(&warm);
        let what = format!("{} ({})", line.name, line.size);
        bench.attempt(&what, || join(line, &native, puck).map(|row| bench.add(row)));
    }
    bench.add(memory(bench, &native.lines[0], &warm)?);
    Ok(())
}

fn join(expected: &Line, native: &Run, puck: &Run) -> Result<Row> {
    let found = puck.lines.iter().find(|line| line.key() == expected.key());
    let found = found.context("there is no such row on Puck")?;
    if let Err(error) = found.compare(puck.folder.path(), expected, native.folder.path()) {
        bail!("{error:#}. Its figure was {}, and {} natively", found.value, expected.value);
    }
    let row = Row::new(&found.group, &found.name, &found.size, found.value, found.unit);
    let row = match &found.beside {
        Some((name, value)) => {
            let natively = expected.beside.as_ref().map(|beside| expected.value / beside.1);
            row.beside(name, *value).detail("native_ratio", natively)
        }
        None => row.native(expected.value),
    };
    Ok(row.target(found.target).through(Interface::CommandLine))
}

/// The row of the most memory that `puck run` held. Its details are that run's counters.
fn memory(bench: &Bench<'_>, first: &Line, run: &Run) -> Result<Row> {
    let mebibytes = |key: &str| {
        let bytes = run.report["memory"][key].as_f64().context("puck run did not report its memory")?;
        anyhow::Ok(bytes / f64::from(1 << 20))
    };
    let peak = mebibytes("resident")? + if bench.is_software { 0.0 } else { mebibytes("device")? };
    let row = Row::new(&first.group, "peak memory", &first.size, peak, Unit::Mebibytes);
    let row = row.beside("2x the guest's + 256", 2.0 * mebibytes("guest")? + SPARE_MEMORY);
    Ok(row.target(1.0).through(Interface::CommandLine).detail("report", run.report.clone()))
}
