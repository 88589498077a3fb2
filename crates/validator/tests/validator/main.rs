//! The validator, on SPIR-V that glslang and spirv-as wrote.

mod capabilities;
mod draw_state;
mod fragment;
mod limits;
mod stages;

use std::process::Command;

use puck_features::{Enabled, Feature};
use puck_validator::Shader;

/// Runs a tool that reads the file `name` and writes a module.
fn build(tool: &str, options: &[&str], name: &str, source: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), source).unwrap();
    let mut command = Command::new(tool);
    command.current_dir(&folder).args(["--target-env", "vulkan1.3", "-o", "out.spv", name]).args(options);
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    let bytes = std::fs::read(folder.path().join("out.spv")).unwrap();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// Compiles GLSL. `stage` is `vert`, `frag` or `comp`.
fn glsl(stage: &str, extensions: &[&str], source: &str) -> Vec<u32> {
    let header: String = extensions.iter().map(|name| format!("#extension {name} : require\n")).collect();
    build("glslangValidator", &[], &format!("shader.{stage}"), &format!("#version 460\n{header}{source}"))
}

/// Assembles a module whose one variable, `%v`, has the type `%t`, which `declarations` defines.
fn assembled(
    model: &str,
    capabilities: &str,
    annotations: &str,
    class: &str,
    declarations: &str,
) -> Vec<u32> {
    let source = format!(
        r#"OpCapability Shader
           {capabilities}
           OpMemoryModel Logical GLSL450
           OpEntryPoint {model} %main "main" %v
           {annotations}
           %void = OpTypeVoid %function = OpTypeFunction %void
           %int = OpTypeInt 32 1 %uint = OpTypeInt 32 0 %float = OpTypeFloat 32
           %one = OpConstant %uint 1 %two = OpConstant %uint 2
           {declarations}
           %pointer = OpTypePointer {class} %{} %v = OpVariable %pointer {class}
           %main = OpFunction %void None %function %entry = OpLabel OpReturn OpFunctionEnd"#,
        if declarations.is_empty() { "int" } else { "t" }
    );
    build("spirv-as", &[], "shader.spvasm", &source)
}

fn everything() -> Enabled {
    let supported = Enabled::typical();
    let features = Feature::ALL.iter().copied().collect();
    let (limits, subgroup) = (supported.limits, supported.subgroup);
    puck_features::Supported { features, limits, subgroup }.enable(&[]).unwrap()
}

#[track_caller]
fn accepted(words: &[u32]) -> Shader {
    Shader::validate(words, &everything()).unwrap()
}

#[track_caller]
fn refusal(words: &[u32], enabled: Enabled) -> String {
    Shader::validate(words, &enabled).unwrap_err().to_string()
}

/// Asserts that a module passes with `feature`, and without it is refused for `subject`.
#[track_caller]
fn assert_needs(words: &[u32], subject: &str, feature: &str) {
    accepted(words);
    let message = refusal(words, everything().without(feature.parse().unwrap()));
    assert_eq!(message, format!("{subject} needs {feature}, which is not enabled"));
}

#[test]
fn a_damaged_module_is_refused_without_a_panic() {
    let words = glsl("frag", &[], "layout(location=0) in vec2 v[2]; void main() { gl_FragDepth = v[1].x; }");
    assert!(refusal(&words[..3], everything()).contains("no header"));
    assert!(refusal(&words[..6], everything()).contains("word count"));
    let mut refused = 0;
    for index in 0..words.len() {
        for value in [0, 1, words[index] ^ 1, words[index] ^ 0x1_0000, u32::MAX] {
            let mut damaged = words.clone();
            damaged[index] = value;
            refused += usize::from(Shader::validate(&damaged, &everything()).is_err());
        }
    }
    assert!(refused > words.len());
}
