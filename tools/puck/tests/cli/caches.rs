//! One cache, and several processes.

use std::process::Stdio;

use super::*;

/// How many shaders a replay with the cache translates, and how many pipelines it takes from there.
pub fn replay_cached(scene: &Scene, options: &str) -> (u64, u64) {
    scene.puck(format!("replay scene --cache cache --report report.json {options}").trim()).gives(0, &[]);
    let report = scene.json("report.json");
    (report["shaders_compiled"].as_u64().unwrap(), report["pipelines"]["from_cache"].as_u64().unwrap())
}

#[test]
fn warming_from_a_capture_leaves_nothing_to_compile() {
    let mut scene = Scene::new();
    scene.triple().puck("convert scene game.puck").gives(0, &[]);
    scene.puck("warm game.puck").gives(2, &["--cache"]);
    scene.puck("warm game.puck --cache game.puck").gives(2, &["cannot write to the cache game.puck"]);
    scene.puck("warm game.puck --cache cache").gives(0, &["1 shader translated, 1 pipeline compiled"]);
    assert_eq!(["", "--title game"].map(|options| replay_cached(&scene, options)), [(0, 1); 2]);
}

#[test]
fn processes_that_start_together_share_a_cache() {
    let scenes = [3, 5, 7].map(|factor| {
        let mut scene = Scene::new();
        scene.multiply(factor);
        scene
    });
    let cache = scenes[0].path("cache");
    let start = |scene: &Scene| {
        let mut command = scene.command("replay scene --report report.json --cache");
        command.arg(&cache).stderr(Stdio::null()).spawn().unwrap()
    };
    for expected in [(1, 0), (0, 1)] {
        for (mut process, scene) in scenes.each_ref().map(start).into_iter().zip(&scenes) {
            assert!(process.wait().unwrap().success());
            let report = scene.json("report.json");
            assert_eq!(report["shaders_compiled"], expected.0);
            assert_eq!(report["pipelines"]["from_cache"], expected.1);
        }
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_has_saved_its_pipelines() {
    let mut scene = Scene::new();
    assert!(Command::new("mkfifo").arg(scene.triple().path("unread")).status().unwrap().success());
    // Nothing reads the dump, so the replay never ends.
    let mut process = scene.command(&format!("replay scene --cache cache --dump {DATA}:4:unread"));
    let mut process = process.stderr(Stdio::null()).spawn().unwrap();
    let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let is_snapshot = |path: PathBuf| path.extension().is_some_and(|kind| kind == "pipelines");
    let is_saved = || children(scene.path("cache")).flat_map(children).flat_map(children).any(is_snapshot);
    let waited = (0..2400).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        is_saved()
    });
    process.kill().unwrap();
    assert!(waited && !process.wait().unwrap().success());
    assert_eq!(replay_cached(&scene, ""), (0, 1));
}
