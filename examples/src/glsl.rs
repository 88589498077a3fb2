//! Shader stages from GLSL, by way of glslang.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use ash::vk;

use crate::Gpu;

/// Each stage with its macro, and the extension that tells glslang what it is. The last four are optional: a
/// pipeline has them if its source names them.
pub(crate) const STAGES: [(vk::ShaderStageFlags, &str, &str); 8] = [
    (vk::ShaderStageFlags::COMPUTE, "COMPUTE", "comp"),
    (vk::ShaderStageFlags::VERTEX, "VERTEX", "vert"),
    (vk::ShaderStageFlags::MESH_EXT, "MESH", "mesh"),
    (vk::ShaderStageFlags::FRAGMENT, "FRAGMENT", "frag"),
    (vk::ShaderStageFlags::TESSELLATION_CONTROL, "TESS_CONTROL", "tesc"),
    (vk::ShaderStageFlags::TESSELLATION_EVALUATION, "TESS_EVALUATION", "tese"),
    (vk::ShaderStageFlags::GEOMETRY, "GEOMETRY", "geom"),
    (vk::ShaderStageFlags::TASK_EXT, "TASK", "task"),
];

impl Gpu {
    /// Compiles one stage of a source.
    pub fn stage(
        &self,
        source: &str,
        stage: vk::ShaderStageFlags,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>> {
        let words = compile_once(source, stage)?;
        // SAFETY: glslang wrote the module.
        let module = unsafe {
            self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
        }?;
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
    }
}

/// Starting glslang takes longer than most of these programs do.
fn compile_once(source: &str, stage: vk::ShaderStageFlags) -> Result<Vec<u32>> {
    static COMPILED: Mutex<BTreeMap<(String, u32), Vec<u32>>> = Mutex::new(BTreeMap::new());
    let compiled = || COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (source.to_owned(), stage.as_raw());
    let known = compiled().get(&key).cloned();
    known.map_or_else(
        || compile(source, stage).inspect(|words| drop(compiled().insert(key, words.clone()))),
        Ok,
    )
}

fn compile(source: &str, stage: vk::ShaderStageFlags) -> Result<Vec<u32>> {
    let (_, name, extension) = STAGES.iter().find(|row| row.0 == stage).context("no such stage")?;
    let (name, definition) = (&format!("shader.{extension}"), &format!("-D{name}"));
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), format!("#version 460\n#line 1\n{source}"))?;
    let arguments = ["--target-env", "vulkan1.2", "-o", "out.spv", definition, name];
    let output = Command::new("glslangValidator").current_dir(&folder).args(arguments).output();
    let output = output.context("cannot run glslangValidator, which is in the package glslang-tools")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    Ok(ash::util::read_spv(&mut std::fs::File::open(folder.path().join("out.spv"))?)?)
}
