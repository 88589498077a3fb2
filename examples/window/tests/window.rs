//! The example frontend, on a virtual X display.

use std::process::Command;

use puck_tests::Screen;

#[test]
fn the_puck_is_where_its_frame_has_it_while_paused_and_stepping() {
    let screen = Screen::start(320, 200);
    let device = puck_tests::config(puck_gpu::Guest::Ps5).device;
    let program = screen.spawn(Command::new(env!("CARGO_BIN_EXE_puck-window")).args(device));
    screen.wait_for_title("frame");
    screen.press("space");
    let title = screen.wait_for_title(", paused");
    let first: u32 = title.trim_start_matches("Puck: frame ").trim_end_matches(", paused").parse().unwrap();
    for frame in first..first + 3 {
        screen.wait_for_title(&format!("frame {frame}, paused"));
        // The puck starts in the bottom right corner, and moves a pixel each way in a frame.
        let (x, y) = (24 + (frame % 544).abs_diff(272), 24 + (frame % 304).abs_diff(152));
        let (rubber, ice) = ([0x20; 3], [0xd0, 0xe8, 0xff]);
        screen.wait_for_pixels(&[
            ((x, y - 23), rubber),
            ((x, y - 24), ice),
            ((x, y + 23), rubber),
            ((x - 24, y), rubber),
            ((x - 24, y - 1), ice),
        ]);
        screen.press("Right");
    }
    screen.press("Escape");
    let output = program.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
