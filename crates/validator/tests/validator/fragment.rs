//! Built-in inputs and outputs, and execution modes.

use puck_features::Feature;
use puck_hardware::Guest;
use puck_hardware::registers::{Registers, SpiPsInputEna};
use puck_validator::Shader;

use crate::{accepted, assembled, assert_needs, everything, glsl, refusal};

const UPPER_LEFT: &str = "OpExecutionMode %main OriginUpperLeft";

fn reading(expression: &str) -> Vec<u32> {
    glsl("frag", &[], &format!("layout(location=0) out float c; void main() {{ c = float({expression}); }}"))
}

#[test]
fn position_facing_and_helper_inputs_need_no_feature() {
    let floor = Feature::ALL.iter().fold(everything(), |enabled, &feature| enabled.without(feature));
    for input in ["gl_FragCoord.x", "gl_FrontFacing", "gl_HelperInvocation", "gl_SampleMaskIn[0]"] {
        Shader::validate(&reading(input), &floor).unwrap();
    }
}

#[test]
fn sample_id_and_layer_need_their_features() {
    assert_needs(&reading("gl_SampleID"), "SampleId input", "sampleRateShading");
    let layer = format!("{UPPER_LEFT} OpDecorate %v BuiltIn Layer");
    assert_needs(
        &assembled("Fragment", "OpCapability Geometry", &layer, "Input", ""),
        "Layer input",
        "geometryShader",
    );
}

#[test]
fn a_refusal_quotes_the_register() {
    let mut registers = Registers::new(Guest::Navi21);
    registers.set(SpiPsInputEna(0x2002));
    let enabled = everything().without(Feature::SampleRateShading);
    assert_eq!(
        Shader::validate(&reading("gl_SampleID"), &enabled).unwrap_err().explain(&registers).to_string(),
        "SampleId input needs sampleRateShading, which is not enabled (register 0x1b3 = 0x00002002)"
    );
}

#[test]
fn sample_id_and_layer_need_their_capabilities_and_a_fragment_shader() {
    for (built_in, capability) in [("SampleId", "SampleRateShading"), ("Layer", "Geometry")] {
        let decoration = format!("OpDecorate %v BuiltIn {built_in}");
        let undeclared = assembled("Fragment", "", &format!("{UPPER_LEFT} {decoration}"), "Input", "");
        assert_eq!(
            refusal(&undeclared, everything()),
            format!("{built_in} input needs the {capability} capability, which the module does not declare")
        );
        let declaration = format!("OpCapability {capability}");
        assert_eq!(
            refusal(&assembled("Vertex", &declaration, &decoration, "Input", ""), everything()),
            format!("{built_in} input is not allowed in a vertex shader")
        );
        assert_eq!(
            refusal(&assembled("Vertex", &declaration, "", "Private", ""), everything()),
            format!("the {capability} capability is not allowed in a vertex shader")
        );
    }
}

#[test]
fn a_sample_mask_is_an_array_of_one_integer() {
    let annotations = format!("{UPPER_LEFT} OpDecorate %v BuiltIn SampleMask");
    let mask = |declaration| assembled("Fragment", "", &annotations, "Output", declaration);
    accepted(&mask("%t = OpTypeArray %int %one"));
    accepted(&mask("%t = OpTypeArray %uint %one"));
    for (declaration, found) in [
        ("%t = OpTypeArray %uint %two", "uint[2]"),
        ("%t = OpTypeArray %float %one", "float[1]"),
        ("", "int"),
    ] {
        let expected = format!("SampleMask output must be int[1] or uint[1], not {found}");
        assert_eq!(refusal(&mask(declaration), everything()), expected);
    }
}

#[test]
fn depth_output_needs_depth_replacing() {
    for layout in ["depth_any", "depth_less", "depth_greater"] {
        accepted(&glsl(
            "frag",
            &[],
            &format!("layout({layout}) out float gl_FragDepth; void main() {{ gl_FragDepth = 0.5; }}"),
        ));
    }
    let annotations = format!("{UPPER_LEFT} OpDecorate %v BuiltIn FragDepth");
    assert_eq!(
        refusal(&assembled("Fragment", "", &annotations, "Output", "%t = OpTypeFloat 32"), everything()),
        "FragDepth output needs the DepthReplacing execution mode, which the module does not declare"
    );
}

#[test]
fn modes_outside_the_table_or_at_odds_are_refused() {
    let with = |model, modes: &[&str]| {
        let modes: String = modes.iter().map(|mode| format!("OpExecutionMode %main {mode} ")).collect();
        refusal(&assembled(model, "", &modes, "Private", ""), everything())
    };
    assert_eq!(
        with("Fragment", &["OriginLowerLeft"]),
        "the OriginLowerLeft execution mode is not one that Puck accepts"
    );
    assert_eq!(with("Fragment", &[]), "the SPIR-V is malformed: a fragment shader lacks OriginUpperLeft");
    assert_eq!(
        with("Vertex", &["DepthLess"]),
        "the DepthLess execution mode is not allowed in a vertex shader"
    );
    assert_eq!(
        with("Fragment", &["OriginUpperLeft", "DepthLess", "DepthGreater"]),
        "the DepthLess execution mode cannot be combined with the DepthGreater execution mode"
    );
}

#[test]
fn a_float_mode_needs_the_feature_for_its_width() {
    let words = assembled(
        "Vertex",
        "OpCapability DenormPreserve",
        "OpExecutionMode %main DenormPreserve 64",
        "Private",
        "",
    );
    assert_needs(&words, "the DenormPreserve execution mode", "shaderDenormPreserveFloat64");
}

#[test]
fn vertex_outputs_need_a_feature_only_when_used() {
    let plain = glsl("vert", &[], "void main() { gl_Position = vec4(0); }");
    Shader::validate(&plain, &everything().without(Feature::ShaderClipDistance)).unwrap();
    assert_needs(
        &glsl("vert", &[], "void main() { gl_ClipDistance[0] = 1; }"),
        "ClipDistance output",
        "shaderClipDistance",
    );
    let layer = assembled("Vertex", "OpCapability ShaderLayer", "OpDecorate %v BuiltIn Layer", "Output", "");
    assert_needs(&layer, "Layer output", "shaderOutputLayer");
}
