//! `puck devices`: the host GPUs, and what each lacks.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use puck_gpu::{DeviceError, DeviceInfo, Feature};

#[derive(clap::Args)]
#[command(after_help = "\
The first usable device is the default. Any part of a name selects that device:
  puck replay my-scene --device llvmpipe")]
pub struct Args {
    /// Also list the features that each device has, by the names that --without takes
    #[arg(long)]
    features: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let devices = puck_gpu::devices()?;
    ensure!(!devices.is_empty(), DeviceError::NoDevice);
    let out = &mut io::stdout().lock();
    for DeviceInfo { name, kind, driver, vulkan_version, supported } in &devices {
        writeln!(
            out,
            "{name}\n  {kind}, Vulkan {vulkan_version}, {driver}, subgroups of {}",
            supported.subgroup.size
        )?;
        if let Err(error) = supported.enable(&[]) {
            writeln!(out, "  unusable: {error}")?;
        }
        let (has, lacks): (Vec<Feature>, _) =
            Feature::ALL.iter().partition(|&&it| supported.features.has(it));
        if args.features {
            list(out, "has", &has)?;
        }
        list(out, "lacks", &lacks)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn list(out: &mut impl Write, title: &str, features: &[Feature]) -> io::Result<()> {
    for (row, features) in features.chunks(3).enumerate() {
        let names: Vec<_> = features.iter().map(|feature| feature.name()).collect();
        writeln!(out, "  {:<6}{}", if row == 0 { title } else { "" }, names.join(" "))?;
    }
    Ok(())
}
