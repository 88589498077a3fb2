use super::*;

fn rows<'a>(results: &'a serde_json::Value, group: &str) -> Vec<&'a serde_json::Value> {
    results["rows"].as_array().unwrap().iter().filter(|row| row["group"] == group).collect()
}

#[track_caller]
fn assert_compared(results: &serde_json::Value, group: &str) {
    let rows = rows(results, group);
    let has_figures = |row: &&serde_json::Value| {
        ["puck", "native", "ratio"].iter().all(|key| row[key].as_f64() > Some(0.0))
    };
    assert!(!rows.is_empty() && rows.iter().all(has_figures), "{results}");
}

fn with_source(factor: u32) -> Scene {
    let mut scene = Scene::new();
    let source = format!(
        "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 1) buffer Result {{ uint result[]; }};
        void main() {{ result[gl_LocalInvocationID.x] = {factor} * gl_LocalInvocationID.x; }}"
    );
    fs::write(scene.triple().path("scene/source.comp"), source).unwrap();
    scene
}

#[test]
fn bench_needs_no_compiler_for_a_precompiled_source() {
    let scene = with_source(3);
    let mut compiler = Command::new("glslangValidator");
    Run::of(compiler.current_dir(scene.path("scene")).args(["-V", "source.comp", "-o", "source.comp.spv"]))
        .gives(0, &[]);
    let run = Run::of(scene.command("bench scene --samples 1 --validate --json b.json").env("PATH", ""))
        .gives(0, &[]);
    assert!(run.out.contains("1x1x1") && run.out.contains("Geometric mean"), "{}", run.out);
    let results = scene.json("b.json");
    assert_eq!(rows(&results, "translation")[0]["details"]["guest_instructions"], 4);
    assert_eq!(
        rows(&results, "compute")[0]["details"]["native_words"],
        scene.read("scene/source.comp.spv").len() / 4
    );
}

#[test]
fn the_driver_s_compiler_is_timed_beside_glsl_and_on_inputs_that_have_none() {
    let scene = with_source(3);
    scene.puck("convert scene capture.puck").gives(0, &[]);
    scene.puck("bench --compile --quick scene capture.puck --json b.json").gives(0, &[]);
    let results = scene.json("b.json");
    let rows = rows(&results, "compile");
    let names: Vec<_> = rows.iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["scene", "median", "90th percentile", "slowest"]);
    assert!(rows[0]["ratio"].as_f64() > Some(0.0) && rows[1]["puck"].as_f64() > Some(0.0), "{results}");
}

#[test]
fn a_native_shader_with_another_result_is_not_timed() {
    let scene = with_source(4);
    scene
        .puck("bench scene --samples 1 --json b.json")
        .gives(1, &["the native shader's result is not the scene's"]);
    let results = scene.json("b.json");
    assert_eq!([rows(&results, "compute").len(), rows(&results, "translation").len()], [0, 1]);
}

#[test]
fn tiling_is_checked_and_timed_beside_a_copy() {
    let scene = Scene::new();
    let run = scene.puck("bench --tiling 1 --samples 1 --json b.json").gives(0, &[]);
    assert!(run.out.contains("64KB_R_X"), "{}", run.out);
    assert_compared(&scene.json("b.json"), "tiling");
}

#[test]
fn draws_are_checked_and_timed_beside_native_ones() {
    let scene = Scene::new();
    let run = scene.puck("bench --draws --most-draws 70 --samples 1 --validate --json b.json").gives(0, &[]);
    assert!(run.out.contains("every 16 draws"), "{}", run.out);
    let results = scene.json("b.json");
    assert_compared(&results, "draws");
    for interface in ["Rust", "C", "command line"] {
        assert_eq!(rows(&results, "draws").iter().filter(|row| row["interface"] == interface).count(), 8);
    }
}

#[test]
fn ten_times_the_draws_and_shaders_are_set_beside_a_tenth() {
    let scene = Scene::new();
    scene.puck("bench --group scaling --most-draws 10 --samples 1 --json b.json").gives(0, &[]);
    let results = scene.json("b.json");
    let timed: Vec<_> = rows(&results, "growth").into_iter().filter(|row| row["unit"] == "ms").collect();
    assert!(timed.len() == 4 && timed.iter().all(|row| row["ratio"].as_f64() > Some(0.0)), "{results}");
}
