//! `puck bench`: what translation costs, and how recompiled shaders compare with native ones.

mod compute;
mod draws;
mod glsl;
mod longest_draw;
mod table;
mod tiling;
mod translation;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use puck_gpu::Guest;
use puck_recompiler::Options;
use puck_vulkan::Device;
use serde::Serialize;

use crate::options::DeviceOptions;
use crate::output::{note, write_report};

/// Runs that are not measured, in which clocks rise and hot memory moves to the device.
const WARM_UP: u32 = 5;

#[derive(clap::Args)]
#[command(after_help = "\
Every shader of every input is translated and timed. A scene with a source.comp beside it also has its
dispatch timed against that GLSL, with binding 0 as the input and binding 1 as the expected result. The
GLSL goes through glslangValidator and `spirv-opt -O`, unless a source.comp.spv lies beside it.
The source runs unchecked on the GPU, so bench only scenes that you trust.

Examples:
  puck bench scenes/compute scenes/compute-sort
  puck bench scenes/* --device nvidia --json bench.json
  puck bench --tiling 256
  puck bench triangles.puck -- target/release/triangles
  puck bench --draws

Exit status: 0, or 1 if something could not be measured or gave a wrong result, or 2 if an input cannot be read.")]
pub struct Args {
    /// Scenes or captures
    #[arg(required_unless_present_any = ["tiling", "draws"])]
    inputs: Vec<PathBuf>,
    /// Time tiling and detiling surfaces of this many MiB, beside the device's buffer copy
    #[arg(long, value_name = "MIB", value_parser = PossibleValuesParser::new(["1", "4", "16", "64", "256"]).try_map(|size| size.parse::<u32>()))]
    tiling: Option<u32>,
    /// Time the CPU's work for a draw, beside recording it in native Vulkan
    #[arg(long)]
    draws: bool,
    /// Write the results as JSON too
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// How many measurements each median is taken of
    #[arg(long, value_name = "N", default_value = "21")]
    samples: NonZeroU32,
    #[command(flatten)]
    device: DeviceOptions,
    /// A program that makes an input's longest draw natively, and prints its GPU time in microseconds
    #[arg(last = true, value_name = "PROGRAM")]
    native: Vec<OsString>,
}

#[derive(Default, Serialize)]
struct Results {
    device: String,
    driver: String,
    samples: u32,
    translation: Vec<translation::Row>,
    gpu: Vec<compute::Row>,
    longest_draws: Vec<longest_draw::Row>,
    tiling: Vec<tiling::Row>,
    draws: Vec<draws::Row>,
    /// Of the ratios of the dispatches that fill the GPU.
    geometric_mean: Option<f64>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if cfg!(debug_assertions) {
        note("this is a debug build, so its translation times mean little");
    }
    let inputs = args.inputs.iter().map(|path| crate::input::open(path)).collect::<Result<Vec<_>>>()?;
    let host = args.device.config(Guest::default()).vulkan_options();
    let device = Device::open(&host)?;
    let options =
        Options { enabled: device.enabled, fast_paths: host.fast_paths, loop_limit: host.loop_limit };
    let samples = args.samples.get();
    let (device, driver) = (device.info.name.clone(), device.info.driver.clone());
    let mut results = Results { device, driver, samples, ..Results::default() };
    let mut clean = true;
    for (path, input) in args.inputs.iter().zip(&inputs) {
        let name = name(path);
        let found = translation::measure(&name, input, options, samples)?;
        clean &= found.clean;
        results.translation.extend(found.rows);
        let measure = |native| {
            let row = longest_draw::measure(&name, input, args.device.config(input.guest()), samples, native);
            row.map(|row| vec![row]).context(name.clone())
        };
        results.longest_draws.extend(rows(args.native.split_first().map(measure), &mut clean));
        let source = input.file().with_file_name("source.comp");
        if input.is_capture() || !glsl::exists(&source) {
            continue;
        }
        let case = compute::Case { name: &name, input, source: &source, dispatches: &found.dispatches };
        let measured = case.measure(args.device.config(input.guest()), samples).context(name.clone());
        results.gpu.extend(rows(Some(measured), &mut clean));
    }
    results.tiling =
        rows(args.tiling.map(|mebibytes| tiling::measure(&host, mebibytes, samples)), &mut clean);
    results.draws = rows(args.draws.then(|| draws::measure(&host, samples)), &mut clean);
    let logs: Vec<f64> = results.gpu.iter().filter(|row| row.fills_gpu).map(|row| row.ratio.ln()).collect();
    results.geometric_mean = (!logs.is_empty()).then(|| (logs.iter().sum::<f64>() / logs.len() as f64).exp());
    args.json.iter().try_for_each(|path| write_report(path, &results))?;
    io::stdout().write_all(table::render(&results).as_bytes())?;
    Ok(crate::status(clean))
}

/// The rows of a measurement that was asked for. If it failed, that is said, and the run is not clean.
fn rows<T>(measured: Option<Result<Vec<T>>>, clean: &mut bool) -> Vec<T> {
    measured.unwrap_or(Ok(Vec::new())).unwrap_or_else(|error| {
        note(format_args!("{error:#}"));
        *clean = false;
        Vec::new()
    })
}

fn name(path: &Path) -> String {
    let path = if path.ends_with("scene.toml") { path.parent().unwrap_or(path) } else { path };
    path.file_name().unwrap_or(path.as_os_str()).display().to_string()
}

/// The median of some times, in microseconds.
fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times.get(times.len() / 2).map_or(0.0, |time| time.as_nanos() as f64 / 1e3)
}
