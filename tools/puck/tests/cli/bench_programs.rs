//! `puck bench` on other programs, and on frames.

use puck_tests::Screen;
use serde_json::{Value, json};

use super::*;

/// Prints rows whose figures and results depend on the side that it runs on, and on whether its cache is new.
const PROGRAM: &str = r#"
row() { echo "{\"device\": \"$BENCH_DEVICE\", \"group\": \"g\", \"name\": \"$1\", \"size\": \"s\", \"unit\": \"$2\", \"value\": $3 $4}"; }
result() { printf "$2" > "$BENCH_RESULTS/$1"; echo ", \"result\": {\"file\": \"$1\", \"element\": \"u8\", \"tolerance\": 1, \"outliers\": 0.25}"; }
if [ -n "$BENCH_DEVICE" ]; then
    time=10 near=aaaa far=aaaa
    row native-only ms 1
else
    time=80 near=abaz far=aacc
    mkdir "$MESA_SHADER_CACHE_DIR/seen" 2> /dev/null || time=20
fi
echo "not a row"
row 'a|b' ms $time ", \"target\": 1.5 $(result near $near)"
row wrong ms $time "$(result far $far)"
row rate GB/s $time ', "target": 1.5'
row first ms $time ', "cold": true'
row samples ms $((time * BENCH_SAMPLES)) ", \"beside\": [\"one\", $time]"
"#;

fn ratios(results: &Value) -> Value {
    let rows = results["rows"].as_array().unwrap().iter().filter(|row| row["unit"] != "MiB");
    rows.map(|row| json!([row["name"], row["ratio"]])).collect()
}

#[test]
fn a_programs_rows_are_joined_checked_and_sorted() {
    let scene = Scene::new();
    fs::write(scene.path("program"), PROGRAM).unwrap();
    let failures = ["native-only (s): there is no such row on Puck", "wrong (s): 2 of 4 elements differ"];
    let run = scene.puck("bench --samples 3 --json b.json -- sh program").gives(1, &failures);
    let results = scene.json("b.json");
    assert_eq!(ratios(&results), json!([["first", 8.0], ["samples", 3.0], ["a|b", 2.0], ["rate", 0.5]]));
    assert_eq!(results["geometric_means"], json!({"g": 1.0}));
    assert_eq!(results["failures"].as_array().unwrap().len(), 2);
    let line = |name| run.out.lines().find(|line| line.contains(name)).expect(&run.out);
    assert!(line(r"a\|b").contains("missed: 1.50") && !line("| rate").contains("missed"), "{}", run.out);
    assert!(line("peak memory").contains(" 256 |"), "{}", run.out);
}

#[test]
fn a_failing_input_or_program_loses_no_other_row() {
    let mut scene = Scene::new();
    scene.puck("bench -- ./missing").gives(1, &["./missing: cannot run it"]);
    scene.puck("bench -- true").gives(1, &["it printed no row"]);
    fs::create_dir(scene.path("blank")).unwrap();
    fs::copy(scene.path("scene/scene.toml"), scene.path("blank/scene.toml")).unwrap();
    for color in 0..3 {
        scene.submit(Commands::default().fill(DATA, 256, color)).present(8, 8, "rgba8");
    }
    scene.puck("bench --frames blank scene --json b.json").gives(1, &["blank: it has fewer than two frames"]);
    assert_eq!(
        ratios(&scene.json("b.json")),
        json!([
            ["scene, a warm frame", null],
            ["scene, a warm frame", null],
            ["scene, the whole replay", null]
        ])
    );
    scene.expect(DATA, &[7]).puck("bench --frames scene").gives(1, &["is not as expected"]);
}

#[test]
fn a_scene_of_glmark2_is_timed_live_and_replayed() {
    let (scene, screen) = (Scene::new(), Screen::start(800, 600));
    let program =
        screen.spawn(&mut scene.command("bench --glmark2=clear --samples 1 --device llvmpipe --json b.json"));
    Run::from(program.wait_with_output().unwrap()).gives(0, &[]);
    let rows = ratios(&scene.json("b.json"));
    assert!([0, 1, 2].iter().all(|&row| rows[row][1].as_f64() > Some(0.0)), "{rows}");
}
