//! The host driver's time to compile Puck's SPIR-V, beside that of the native shaders.
//!
//! A driver remembers what it has compiled, on disk and in the process. So each sample is a process of its own.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use puck_capture::Input;
use puck_gpu::Guest;
use puck_recompiler::{Kind, Primitive, Translation};
use puck_vulkan::{CompileRig, draw_primitive};

use super::{Bench, Row, Unit, child, glsl};
use crate::options::DeviceOptions;
use crate::shaders::{Translator, each_use};

const GROUP: &str = "compile";
const TARGET: f64 = 1.5;

/// What turns off the disk caches of Mesa, NVIDIA and AMD.
const NO_CACHES: [(&str, &str); 3] = [
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("AMD_VK_USE_PIPELINE_CACHE", "false"),
];

/// The modules of one pipeline.
type Pipeline = Vec<Vec<u32>>;

/// A draw or a dispatch, as the host runs it.
#[derive(Default)]
struct Work {
    pipelines: Vec<Pipeline>,
    instructions: u32,
    is_draw: bool,
    /// A driver clears and copies with rectangles, which no Vulkan program can draw.
    is_rectangles: bool,
}

pub fn measure<'a>(bench: &Bench<'_>, inputs: impl Iterator<Item = (String, &'a Input)>) {
    let mut others = Vec::new();
    for (name, input) in inputs {
        bench.attempt(&name, || {
            let (work, sources) = (distinct_work(bench, input)?, sources(input));
            if sources.is_empty() {
                others.extend(work);
                return Ok(());
            }
            compare(bench, &name, &work, &sources)
        });
    }
    if !others.is_empty() {
        bench.attempt(GROUP, || sample(bench, others));
    }
}

/// The GLSL beside a scene, if it is of stages that Puck has too.
fn sources(input: &Input) -> Vec<PathBuf> {
    let source = |stage: &str| input.file().with_file_name(format!("source.{stage}"));
    let is_comparable = !input.is_capture() && !glsl::exists(&source("geom"));
    ["comp", "vert", "frag"]
        .map(source)
        .into_iter()
        .filter(|path| is_comparable && glsl::exists(path))
        .collect()
}

/// The program's own work is the longest that is of its kind.
fn compare(bench: &Bench<'_>, name: &str, work: &[Work], sources: &[PathBuf]) -> Result<()> {
    let is_draw = sources[0].extension() != Some("comp".as_ref());
    let own = work.iter().filter(|work| work.is_draw == is_draw && !work.is_rectangles);
    let own = own.max_by_key(|work| work.instructions).context("the scene has no work for its GLSL")?;
    let native: Pipeline = sources.iter().map(|path| glsl::compile(path)).collect::<Result<_>>()?;
    if let Some(refusal) =
        native.iter().find_map(|it| puck_validator::Shader::validate(it, &bench.options.enabled).err())
    {
        crate::output::note(format_args!("{name}: its GLSL is not compiled, since {refusal}"));
        return Ok(());
    }
    let (mut puck, mut least) = (f64::MAX, f64::MAX);
    for turn in 0..if bench.quick { 1 } else { bench.samples.min(4) } {
        // They take turns in coming first.
        let mut pipelines: Vec<_> = own.pipelines.iter().collect();
        let place = if turn % 2 == 0 { pipelines.len() } else { 0 };
        pipelines.insert(place, &native);
        let mut times = times(&pipelines)?;
        least = least.min(times.remove(place));
        puck = puck.min(times.iter().sum());
    }
    let words = |modules: &[Vec<u32>]| modules.iter().map(Vec::len).sum::<usize>();
    let row = Row::new(GROUP, name, format!("{} instructions", own.instructions), puck, Unit::Milliseconds);
    let row = row.native(least).target(TARGET).detail("pipelines", own.pipelines.len());
    bench.add(row.detail("words", words(&own.pipelines.concat())).detail("native_words", words(&native)));
    Ok(())
}

/// Times an evenly spaced sample of pipelines that have nothing to be set beside.
fn sample(bench: &Bench<'_>, work: Vec<Work>) -> Result<()> {
    let mut seen = HashSet::new();
    let mut all: Vec<_> = work.iter().flat_map(|work| &work.pipelines).collect();
    // A driver would know the module that it has just compiled for another pipeline.
    all.retain(|modules| modules.last().is_some_and(|last| seen.insert(last)));
    let most = if bench.quick { 40 } else { 400 };
    let chosen: Vec<_> = all.iter().copied().step_by(all.len().div_ceil(most).max(1)).collect();
    let mut times = times(&chosen)?;
    times.sort_by(f64::total_cmp);
    let size = format!("{} of {} pipelines", chosen.len(), all.len());
    for (name, share) in [("median", 50), ("90th percentile", 90), ("slowest", 100)] {
        let time =
            *times.get(times.len().saturating_sub(1) * share / 100).context("no shader was translated")?;
        bench.add(Row::new(GROUP, name, &size, time, Unit::Milliseconds));
    }
    Ok(())
}

/// The input's work, once for each set of translations.
fn distinct_work(bench: &Bench<'_>, input: &Input) -> Result<Vec<Work>> {
    let mut translator = Translator::new(bench.options);
    let (mut stages, mut seen, mut all) = (Vec::new(), HashSet::new(), Vec::new());
    each_use(input, &bench.options.enabled, |usage, troubles| {
        let translation = translator.get(usage, troubles, |_| {});
        stages.push(translation.clone());
        let is_draw = matches!(usage.shader.state.stage, puck_recompiler::Stage::Geometry(_));
        if (is_draw || matches!(usage.shader.state.stage, puck_recompiler::Stage::Compute(_)))
            && let Some(stages) = stages.drain(..).collect::<Option<Vec<_>>>()
            && seen.insert(stages.iter().map(Rc::as_ptr).collect::<Vec<_>>())
        {
            let is_rectangles =
                is_draw && matches!(draw_primitive(usage.registers), Ok(Primitive::Rectangle));
            all.push(Work { is_draw, is_rectangles, ..work_of(&stages) });
        }
        translation
    })?;
    Ok(all)
}

fn work_of(stages: &[Rc<Translation>]) -> Work {
    let (mut work, mut graphics) = (Work::default(), Vec::new());
    for stage in stages {
        work.instructions += stage.instructions;
        match &stage.kind {
            Kind::Pixel => graphics.push(stage.spirv.clone()),
            Kind::Vertex | Kind::Mesh { .. } => graphics.insert(0, stage.spirv.clone()),
            kind => {
                work.pipelines.push(vec![stage.spirv.clone()]);
                if let Kind::Workgroups(workgroups) = kind {
                    graphics.insert(0, workgroups.pull.spirv.clone());
                }
            }
        }
    }
    work.pipelines.extend(Some(graphics).filter(|modules| !modules.is_empty()));
    work
}

/// The milliseconds that a new process takes for each pipeline.
fn times(pipelines: &[&Pipeline]) -> Result<Vec<f64>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, serde_json::to_vec(pipelines)?)?;
    let mut command = child::puck("compile-times", &["--cache"])?;
    let output = command.arg(file.path()).envs(NO_CACHES).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the process that compiles failed: {}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// That process.
#[derive(clap::Args)]
pub struct Args {
    /// A JSON list of pipelines, each a list of modules
    file: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(Args { file, device }: &Args) -> Result<ExitCode> {
    let pipelines: Vec<Pipeline> = serde_json::from_slice(&std::fs::read(file)?)?;
    let mut rig = CompileRig::new(&device.config(Guest::default()).vulkan_options())?;
    let times = pipelines.iter().map(|modules| Ok(rig.time(modules)?.as_secs_f64() * 1e3));
    io::stdout().write_all(&serde_json::to_vec(&times.collect::<Result<Vec<_>>>()?)?)?;
    Ok(ExitCode::SUCCESS)
}
