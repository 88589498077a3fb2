use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::*;

/// Three frames of one pixel each, captured as `c.puck`.
fn captured(options: &str) -> Scene {
    let mut scene = Scene::new();
    for value in 1..=3 {
        scene.submit(Commands::default().fill(DATA, 4, value * 0x10)).present(1, 1, "rgba8");
    }
    scene.puck(&format!("replay scene --capture c.puck{options}")).gives(0, &[]);
    scene
}

#[test]
fn a_capture_checks_itself_as_a_capture_and_as_a_scene() {
    let scene = captured("");
    scene.puck("convert c.puck unpacked").gives(0, &[]);
    scene.puck("convert unpacked again.puck").gives(0, &[]);
    for input in ["c.puck", "unpacked", "again.puck"] {
        scene.puck(&format!("replay {input}")).gives(0, &["3 frames", "3 of 3 expectations"]);
    }
    fs::write(scene.path("unpacked/expected.bin"), [0x10, 0, 0, 0, 0x24, 0, 0, 0, 0x33, 0, 0, 0]).unwrap();
    scene.puck("replay unpacked").gives(1, &["the frame is not as expected", "2 of 3 expectations"]);
}

#[test]
fn a_capture_starts_at_any_frame() {
    let scene = captured(" --capture-from 1 --capture-frames 1");
    scene.puck("replay c.puck --dump 0x110000:1:last.bin").gives(0, &["1 frame,", "1 of 1 expectations"]);
    assert_eq!(scene.read("last.bin"), [0x20]);
}

#[test]
fn a_cut_capture_replays_up_to_the_cut() {
    let scene = captured("");
    let bytes = scene.read("c.puck");
    fs::write(scene.path("cut.puck"), &bytes[..bytes.len() - 30]).unwrap();
    scene.puck("replay cut.puck").gives(0, &["cut short", "2 of 2 expectations"]);
}

#[track_caller]
fn is_refused_in_128_mib(scene: &Scene, capture: &[u8], cause: &str) {
    fs::write(scene.path("bad.puck"), capture).unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -v 131072 && exec \"$0\" replay bad.puck", env!("CARGO_BIN_EXE_puck")]);
    Run::of(shell.current_dir(scene.root.path())).gives(2, &["bad.puck", cause]);
}

#[test]
fn a_damaged_capture_is_refused_by_name_under_a_memory_cap() {
    let scene = captured("");
    let bytes = scene.read("c.puck");
    for (index, cause) in
        [(0, "not a capture"), (8, "format version 253"), (27, "block's header"), (60, "block's data")]
    {
        let mut damaged = bytes.clone();
        damaged[index] ^= 0xff;
        is_refused_in_128_mib(&scene, &damaged, cause);
    }
    // The first block claims a size, under a checksum that is right.
    for (size, cause) in [(u32::MAX, "over the limit"), (130 << 20, "does not decompress")] {
        let mut forged = bytes[..48 + bytemuck::pod_read_unaligned::<u32>(&bytes[24..28]) as usize].to_vec();
        forged[28..32].copy_from_slice(&size.to_le_bytes());
        let checksum = xxh3_64_with_seed(&forged[24..40], bytemuck::pod_read_unaligned(&forged[16..24]));
        forged[40..48].copy_from_slice(&checksum.to_le_bytes());
        is_refused_in_128_mib(&scene, &forged, cause);
    }
}

#[test]
fn no_output_overwrites_the_input() {
    let scene = captured("");
    let before = (scene.read("c.puck"), scene.read("scene/scene.toml"));
    scene.puck("replay c.puck --capture ./c.puck").gives(2, &["is the input"]);
    scene.puck("convert scene scene/scene.toml").gives(2, &["is the input"]);
    scene.puck("convert c.puck scene").gives(2, &["not empty"]);
    assert_eq!(before, (scene.read("c.puck"), scene.read("scene/scene.toml")));
}
