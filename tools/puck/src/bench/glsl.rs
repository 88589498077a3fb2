//! The native shader of a scene, as optimised SPIR-V.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

fn precompiled(source: &Path) -> PathBuf {
    let mut name = source.as_os_str().to_owned();
    name.push(".spv");
    name.into()
}

pub fn exists(source: &Path) -> bool {
    source.is_file() || precompiled(source).is_file()
}

pub fn compile(source: &Path) -> Result<Vec<u32>> {
    if precompiled(source).is_file() {
        return read(&precompiled(source));
    }
    let folder = tempfile::tempdir()?;
    let (plain, optimised) = (folder.path().join("plain.spv"), folder.path().join("optimised.spv"));
    run(Command::new("glslangValidator").arg("-V").arg("-o").arg(&plain).arg(source.canonicalize()?))?;
    run(Command::new("spirv-opt").arg("-O").arg(&plain).arg("-o").arg(&optimised))?;
    read(&optimised)
}

fn run(command: &mut Command) -> Result<()> {
    let tool = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("there is no .spv beside the GLSL, and {tool} cannot be run"))?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{tool} failed:\n{}", String::from_utf8_lossy(&said));
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u32>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len().is_multiple_of(4), "{} is not SPIR-V", path.display());
    Ok(bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect())
}
