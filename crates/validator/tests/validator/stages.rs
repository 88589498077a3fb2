//! How a vertex and a fragment shader fit together.

use puck_validator::check_stages;

use crate::{accepted, assembled, everything, glsl, refusal};

fn link(outputs: &str, inputs: &str) -> Result<(), String> {
    let stage = |stage, interface| accepted(&glsl(stage, &[], &format!("{interface} void main() {{}}")));
    check_stages(&stage("vert", outputs), Some(&stage("frag", inputs)), false)
        .map_err(|refusal| refusal.to_string())
}

#[test]
fn arrays_and_matrices_are_unrolled_before_matching() {
    link("layout(location=1) out vec4 a[3];", "layout(location=3) in vec4 a; layout(location=1) in vec2 b;")
        .unwrap();
    link("layout(location=0) out mat2 a; layout(location=2) out vec2 b;", "layout(location=0) in vec2 a[3];")
        .unwrap();
    link("layout(location=0) out dvec4 a[2];", "layout(location=2) flat in dvec4 a;").unwrap();
    assert_eq!(
        link("layout(location=0) out vec4 a[2];", "layout(location=0) in vec4 a[3];").unwrap_err(),
        "the fragment shader reads vec4 at location 2, which the vertex shader does not write"
    );
}

#[test]
fn an_input_has_the_type_of_its_output() {
    for (output, input) in [("vec2", "vec3"), ("vec4", "uvec4")] {
        assert_eq!(
            link(
                &format!("layout(location=5) out {output} a;"),
                &format!("layout(location=5) flat in {input} a;")
            )
            .unwrap_err(),
            format!(
                "the fragment shader reads {input} at location 5, where the vertex shader writes {output}"
            )
        );
    }
}

#[test]
fn outputs_may_share_a_location_but_not_a_component() {
    link(
        "layout(location=0) out vec2 a; layout(location=0, component=2) out float b;",
        "layout(location=0, component=2) in float b;",
    )
    .unwrap();
    accepted(&glsl(
        "frag",
        &[],
        "layout(location=0) out vec4 a; layout(location=0, index=1) out vec4 b; void main() {}",
    ));
    let locations = "OpMemberDecorate %t 0 Location 0 OpMemberDecorate %t 1 Location 1";
    let block = assembled(
        "Vertex",
        "",
        locations,
        "Output",
        "%pair = OpTypeArray %int %two %t = OpTypeStruct %pair %int",
    );
    assert_eq!(refusal(&block, everything()), "two vertex outputs share location 1, component 0");
}

#[test]
fn early_tests_pass_only_where_they_cannot_change_the_result() {
    let vertex = accepted(&glsl("vert", &[], "void main() {}"));
    let early = |body| {
        let declarations = "layout(early_fragment_tests) in; layout(location=0) out vec4 c; layout(binding=0) buffer B { uint b; };";
        accepted(&glsl("frag", &[], &format!("{declarations} void main() {{ {body}; }}")))
    };
    check_stages(&vertex, Some(&early("c = vec4(b)")), false).unwrap();
    for (body, subject) in [
        ("discard", "discarding pixels"),
        ("gl_SampleMask[0] = 1", "SampleMask output"),
        ("b = 1", "a store or atomic in a fragment shader"),
    ] {
        let refusal = check_stages(&vertex, Some(&early(body)), false).unwrap_err();
        assert_eq!(refusal.to_string(), format!("early fragment tests would change the result of {subject}"));
        check_stages(&vertex, Some(&early(body)), true).unwrap();
    }
}

#[test]
fn stages_cannot_be_swapped() {
    let fragment = accepted(&glsl("frag", &[], "void main() {}"));
    let refusal = check_stages(&fragment, None, false).unwrap_err();
    assert_eq!(refusal.to_string(), "a fragment shader is given where a vertex shader belongs");
}
