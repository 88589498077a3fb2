//! `puck recompile`: every shader of an input as SPIR-V.

use std::hint::black_box;
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use puck_features::Enabled;
use puck_recompiler::{Kind, Options, Translation};
use puck_vulkan::Device;

use crate::options::PathOptions;
use crate::output::{create_folder, write_file};
use crate::shaders::{Translator, each_use};

#[derive(clap::Args)]
#[command(after_help = "\
Without --device, shaders are translated for a current desktop GPU with subgroups of 32.

Examples:
  puck recompile my-scene --out shaders
  perf record puck recompile my-scene --out shaders --repeat 1000

Exit status: 0, or 1 if a shader was refused or a packet faulted, or 2 if the input cannot be read.")]
pub struct Args {
    /// A scene (its folder or its .toml file) or a capture
    input: PathBuf,
    /// The folder for the .spv files, which are named by number, stage and guest address
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Translate each shader this many times from scratch, for profiling
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Also write the recompiler's IR before and after lowering, as an .ir file beside each .spv
    #[arg(long)]
    ir: bool,
    /// Translate for this host GPU, by a part of its name in `puck devices`
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    #[command(flatten)]
    paths: PathOptions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let input = crate::input::open(&args.input)?;
    create_folder(&args.out)?;
    let without = args.paths.without;
    let enabled = match args.device {
        None => without.into_iter().fold(Enabled::typical(), Enabled::without),
        device => Device::open(&puck_vulkan::Options { device, without, ..Default::default() })?.enabled,
    };
    let options = Options { fast_paths: !args.paths.no_fast_paths, ..Options::new(enabled) };
    let mut translator = Translator::new(options);
    let (mut count, mut written) = (0, Ok(()));
    let troubles = each_use(&input, &enabled, |usage, troubles| {
        translator.get(usage, troubles, |translation| {
            (1..args.repeat.get()).for_each(|_| drop(black_box(usage.translate(&options))));
            let name = format!("{count:04}-{}", usage.shader.name());
            count += 1;
            if written.is_ok() {
                written = write(&args.out, &name, translation);
            }
            if written.is_ok() && args.ir {
                written =
                    write_file(&args.out.join(format!("{name}.ir")), usage.listing(&options).as_bytes());
            }
        })
    })?;
    written.map(|()| crate::status(troubles.is_empty()))
}

fn write(folder: &Path, name: &str, translation: &Translation) -> Result<()> {
    let path = folder.join(format!("{name}.spv"));
    write_file(&path, bytemuck::cast_slice(&translation.spirv))?;
    let (instructions, words) = (translation.instructions, translation.spirv.len());
    writeln!(io::stdout(), "{}: {instructions} instructions, {words} words", path.display())?;
    match &translation.kind {
        Kind::Workgroups(workgroups) => write(folder, &format!("{name}-pull"), &workgroups.pull),
        _ => Ok(()),
    }
}
