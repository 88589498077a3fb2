//! `puck bench`: Puck beside native Vulkan, one row for each figure.
//!
//! A group is a function that adds rows to a [`Bench`]. Those that need no input are listed in [`GROUPS`].

mod c_api;
mod child;
pub mod compile;
mod compute;
mod draws;
mod frames;
mod glmark2;
mod glsl;
mod inputs;
mod longest_draw;
mod memory;
mod program;
mod row;
mod table;
mod tiling;
mod translation;

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use puck_gpu::{Config, Guest};
use puck_recompiler::Options;
use puck_vulkan::{Device, DeviceKind};

use self::row::{Interface, Row, Unit};
use self::table::Results;
use crate::options::DeviceOptions;
use crate::output::{note, write_report};

/// Runs that are not measured, in which clocks rise and hot memory moves to the device.
const WARM_UP: u32 = 5;

type Group = fn(&Bench<'_>) -> Result<()>;

/// The groups that need no input, by their names for `--group`.
#[rustfmt::skip]
const GROUPS: &[(&str, Group)] = &[
    ("draws", draws::measure),
    ("scaling", draws::growth),
    ("memory", memory::growth),
    ("surfaces", memory::transfers),
    ("tiling", tiling::measure),
];

#[derive(clap::Args)]
#[command(after_help = "\
Every shader of every input is translated and timed. A scene with a source.comp beside it also has its
dispatch timed against that GLSL, with binding 0 as the input and binding 1 as the expected result. The
GLSL goes through glslangValidator and `spirv-opt -O`, unless a source.comp.spv lies beside it.
The source runs unchecked on the GPU, so bench only scenes that you trust.

Examples:
  puck bench --all --quick
  puck bench --group draws,tiling --device nvidia --json bench.json
  puck bench scenes/compute scenes/compute-sort
  puck bench -- target/release/game --size 4k
  puck bench --frames game.puck
  puck bench --compile scenes/* game.puck
  xvfb-run puck bench --glmark2=build,shadow
  puck bench triangles.puck -- target/release/triangles

Exit status: 0, or 1 if something could not be measured or gave a wrong result, or 2 if an input cannot be read.")]
pub struct Args {
    /// Scenes or captures
    #[arg(required_unless_present_any = ["groups", "all", "tiling", "draws", "glmark2", "program"])]
    inputs: Vec<PathBuf>,
    /// Run these of the groups that need no input
    #[arg(long = "group", value_name = "NAME,...", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(GROUPS.iter().map(|group| group.0)))]
    groups: Vec<String>,
    /// Run every group that needs no input
    #[arg(long)]
    all: bool,
    /// Take fewer samples and cases, for a few seconds a group
    #[arg(long)]
    quick: bool,
    /// Run the group `tiling`, on surfaces of this many MiB
    #[arg(long, value_name = "MIB", value_parser = PossibleValuesParser::new(["1", "4", "16", "64", "256"]).try_map(|size| size.parse::<u32>()))]
    tiling: Option<u32>,
    /// Run the group `draws`
    #[arg(long)]
    draws: bool,
    /// The draws of the largest frame in the groups `draws` and `scaling`
    #[arg(long, value_name = "N", default_value = "100000", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    most_draws: u32,
    /// Time the inputs' frames, and not their shaders
    #[arg(long, requires = "inputs")]
    frames: bool,
    /// Time the host driver's compilation of the inputs' shaders, and nothing else of them
    #[arg(long, requires = "inputs", conflicts_with = "frames")]
    compile: bool,
    /// Time these of glmark2's scenes, or all, natively and on Puck. It needs an X display
    #[arg(long, value_name = "SCENE,...", value_delimiter = ',', num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = glmark2::SCENES)]
    glmark2: Vec<String>,
    /// Write the results as JSON too
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// How many measurements each median is taken of [default: 21, or 5 with --quick]
    #[arg(long, value_name = "N")]
    samples: Option<NonZeroU32>,
    #[command(flatten)]
    device: DeviceOptions,
    /// A Vulkan program that prints rows, to run natively and on Puck. After an input: one that makes the
    /// input's longest draw natively, and prints its GPU time in microseconds
    #[arg(last = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

impl Args {
    fn asks_for(&self, group: &str) -> bool {
        let by_option = [("draws", self.draws), ("tiling", self.tiling.is_some())].contains(&(group, true));
        self.all || by_option || self.groups.iter().any(|name| name == group)
    }
}

/// What every group is given, and where its rows go.
pub struct Bench<'a> {
    args: &'a Args,
    /// How many measurements a median is taken of.
    samples: u32,
    /// Whether a group should be done within a few seconds.
    quick: bool,
    /// What shaders are translated with, for the chosen device.
    options: Options,
    /// Whether the device is a software renderer.
    is_software: bool,
    results: RefCell<Results>,
}

impl<'a> Bench<'a> {
    fn new(args: &'a Args) -> Result<Self> {
        let host = args.device.config(Guest::default()).vulkan_options();
        let device = Device::open(&host)?;
        let options =
            Options { enabled: device.enabled, fast_paths: host.fast_paths, loop_limit: host.loop_limit };
        let samples = args.samples.map_or(if args.quick { 5 } else { 21 }, NonZeroU32::get);
        let results = Results::new(device.info.name.clone(), device.info.driver.clone(), samples, args.quick);
        let is_software = device.info.kind == DeviceKind::Cpu;
        Ok(Self { args, is_software, samples, quick: args.quick, options, results: RefCell::new(results) })
    }

    fn config(&self, guest: Guest) -> Config {
        self.args.device.config(guest)
    }

    fn host(&self) -> puck_vulkan::Options {
        self.config(Guest::default()).vulkan_options()
    }

    fn device(&self) -> String {
        self.results.borrow().device.clone()
    }

    fn add(&self, row: Row) {
        self.results.borrow_mut().add(row);
    }

    /// Runs a group or a case of one. If it fails, that is said and counted, and the run goes on.
    fn attempt(&self, what: &str, measure: impl FnOnce() -> Result<()>) {
        let outcome = catch_unwind(AssertUnwindSafe(measure)).unwrap_or_else(|_| Err(anyhow!("it panicked")));
        // Saved each time, since a driver can take the whole process down.
        if let Err(error) = outcome.and_then(|()| self.save()) {
            let failure = format!("{what}: {error:#}");
            note(&failure);
            self.results.borrow_mut().failures.push(failure);
        }
    }

    fn save(&self) -> Result<()> {
        self.args.json.iter().try_for_each(|path| write_report(path, &*self.results.borrow()))
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    if cfg!(debug_assertions) {
        note("this is a debug build, so its CPU times mean little");
    }
    let inputs = args.inputs.iter().map(|path| crate::input::open(path)).collect::<Result<Vec<_>>>()?;
    let bench = Bench::new(&args)?;
    bench.save()?;
    let opened = args.inputs.iter().zip(&inputs);
    if args.compile {
        compile::measure(&bench, opened.map(|(path, input)| (inputs::name(path), input)));
    } else {
        opened.for_each(|(path, input)| inputs::measure(&bench, path, input));
    }
    let groups: Vec<_> = GROUPS.iter().filter(|group| args.asks_for(group.0)).collect();
    let bar = crate::progress::bar("measuring", (groups.len() + args.glmark2.len()) as u64);
    for scene in bar.wrap_iter(args.glmark2.iter()) {
        bench.attempt(scene, || glmark2::measure(&bench, scene));
    }
    for (name, measure) in bar.wrap_iter(groups.into_iter()) {
        bench.attempt(name, || measure(&bench));
    }
    drop(bar);
    if let (Some(name), true) = (args.program.first(), inputs.is_empty()) {
        bench.attempt(&name.display().to_string(), || program::measure(&bench));
    }
    bench.save()?;
    let results = bench.results.into_inner();
    io::stdout().write_all(results.render().as_bytes())?;
    Ok(crate::status(results.failures.is_empty()))
}

/// The median of some times, in microseconds.
fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times.get(times.len() / 2).map_or(0.0, |time| time.as_nanos() as f64 / 1e3)
}
