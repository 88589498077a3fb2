use puck_tests::Screen;

use super::*;

/// Three frames of 64x32 pixels. The top half of each has a colour of its own, and the last has blue first.
fn slides() -> Scene {
    let mut scene = Scene::new();
    for (color, format) in [(0x0000_00ff, "rgba8"), (0x8000_ff00, "rgba8"), (0xff40_00ff, "bgra8")] {
        scene.submit(Commands::default().fill(DATA, 64 * 16 * 4, color)).present(64, 32, format);
    }
    scene.step(&format!("unmap = {{ address = {DATA}, size = 0x10000 }}"));
    scene
}

fn watch(scene: &Scene, screen: &Screen, options: &str, keys: impl FnOnce()) -> Run {
    let program = screen.spawn(&mut scene.command(&format!("replay scene --window --validate {options}")));
    keys();
    screen.press("Escape");
    Run::from(program.wait_with_output().unwrap())
}

#[test]
fn a_window_pauses_steps_follows_its_size_and_holds_the_last_frame() {
    let (scene, screen) = (slides(), Screen::start(64, 32));
    let shows = |title, color| {
        screen.wait_for_title(title);
        screen.wait_for_pixels(&[((0, 0), color), ((63, 15), color), ((63, 16), [0; 3])]);
    };
    let stepped = watch(&scene, &screen, "--paused", || {
        shows("frame 0, paused", [255, 0, 0]);
        screen.press("Right");
        shows("frame 1, paused", [0, 255, 0]);
        screen.xdotool(&["search", "--name", "frame", "windowsize", "64", "64"]);
        screen.wait_for_pixels(&[((0, 15), [0; 3]), ((0, 16), [0, 255, 0]), ((63, 31), [0, 255, 0])]);
    });
    stepped.gives(0, &["2 frames"]);
    let resumed = watch(&scene, &screen, "--paused", || {
        shows("frame 0, paused", [255, 0, 0]);
        screen.press("space");
        shows("frame 2, paused", [0x40, 0, 255]);
    });
    resumed.gives(0, &["3 frames"]);
}

#[test]
fn a_window_needs_a_frame_and_a_display() {
    Scene::new().puck("replay scene --window").gives(2, &["presents no frame"]);
    Run::of(slides().command("replay scene --window").env_remove("DISPLAY"))
        .gives(2, &["cannot open a window"]);
}
