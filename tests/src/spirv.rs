//! Khronos's check of a module, for feature sets that no device here has.

use std::process::Command;

/// Fails with what `spirv-val` has against the module.
pub fn spirv_val(module: &[u32]) -> Result<(), String> {
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, bytemuck::cast_slice(module)).expect("room for the module");
    let mut command = Command::new("spirv-val");
    let output = command.args(["--target-env", "vulkan1.3"]).arg(file.path()).output();
    let output = output.expect("spirv-val is installed");
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}
