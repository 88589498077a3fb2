use puck_command_processor::Comparison;

use super::*;

#[test]
fn a_dispatch_is_run_checked_counted_and_dumped() {
    let mut scene = Scene::new();
    scene.triple();
    scene
        .puck("replay scene --validate --report r.json --dump 0x110004:8:a.bin --dump 1114124:0x4:b:c.bin")
        .gives(0, &[]);
    assert_eq!(
        (scene.read("a.bin"), scene.read("b:c.bin")),
        (vec![3, 0, 0, 0, 6, 0, 0, 0], vec![9, 0, 0, 0])
    );
    let report = scene.json("r.json");
    for (key, count) in [("draws", 0), ("dispatches", 1), ("shaders_compiled", 1), ("expectations_held", 1)] {
        assert_eq!(report[key], count, "{key}");
    }
    assert_eq!(report["skipped"], serde_json::json!([]));
}

#[test]
fn the_general_paths_and_a_lesser_host_give_the_same_result() {
    let mut scene = Scene::new();
    scene.triple().puck("replay scene/scene.toml --no-fast-paths").gives(0, &[]);
    scene.puck("replay scene --without subgroups,geometryShader").gives(0, &[]);
}

#[test]
fn a_second_run_translates_nothing() {
    let mut scene = Scene::new();
    scene.triple();
    for translated in [1, 0] {
        scene.puck("replay scene --cache cache --report r.json").gives(0, &[]);
        assert_eq!(scene.json("r.json")["shaders_compiled"], translated);
    }
}

#[test]
fn frames_become_opaque_pngs() {
    let mut scene = Scene::new();
    scene.write(DATA, &[0xff03_0201, 0x3306_0504]).present(2, 1, "rgba8").present(1, 2, "bgra8");
    scene.puck("replay scene --out deep/frames").gives(0, &["2 frames"]);
    let frames = [(2, [1, 2, 3, 255, 4, 5, 6, 255]), (1, [3, 2, 1, 255, 6, 5, 4, 255])];
    for (index, (width, expected)) in frames.into_iter().enumerate() {
        let file = std::io::Cursor::new(scene.read(&format!("deep/frames/frame-000{index}.png")));
        let mut pixels = [0; 8];
        let info = png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
        assert_eq!((info.width, pixels), (width, expected));
    }
}

#[test]
fn a_failed_expectation_is_placed_and_the_replay_goes_on() {
    let mut scene = Scene::new();
    scene.write(DATA, &[1, 2]).expect(DATA, &[1, 3]).expect(DATA, &[1]);
    let message = "scene.toml:6: the memory at 0x110000 is not as expected";
    scene
        .puck("replay scene --report r.json")
        .gives(1, &[message, "offset 0x4, is 0x00000002", "1 of 2 expectations"]);
    assert!(scene.json("r.json")["failures"][0].as_str().unwrap().contains(message));
}

#[test]
fn a_later_write_satisfies_a_wait() {
    let mut scene = Scene::new();
    scene.submit(Commands::default().wait(DATA, Comparison::Equal, 1).release(DATA + 4, 7));
    scene.expect(DATA + 4, &[0]).write(DATA, &[1]).expect(DATA + 4, &[7]);
    scene.puck("replay scene").gives(0, &[]);
}

#[test]
fn input_that_cannot_be_used_exits_with_2() {
    let scene = Scene::new();
    scene.puck("replay absent").gives(2, &["absent"]);
    scene.puck("replay .").gives(2, &["scene.toml"]);
    scene.puck("replay scene --without geometry").gives(2, &["geometry"]);
    scene.puck("replay scene --without shaderInt64").gives(2, &["shaderInt64 cannot be left disabled"]);
    scene.puck("replay scene --dump 0x1000:4").gives(2, &["ADDRESS:SIZE:FILE"]);
    scene.puck("replay scene --dump 0x110000:0xffffffffffffffff:a.bin").gives(2, &["0x120000 is not mapped"]);
    assert!(!scene.path("a.bin").exists());
    Scene::new()
        .step("map = { size = 1 }")
        .puck("replay scene")
        .gives(2, &["scene.toml:5: missing field `address`"]);
    Scene::new()
        .write(DATA + 0x10000, &[1])
        .puck("replay scene")
        .gives(2, &["scene.toml:4", "0x120000 is not mapped"]);
}

#[test]
fn escapes_in_a_scene_do_not_reach_the_terminal() {
    let run = Scene::new().step(r#""\u001b[2J" = 1"#).puck("replay scene").gives(2, &["[2J"]);
    assert!(!run.err.contains('\u{1b}'));
}
