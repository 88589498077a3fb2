//! What the command does for a person at a terminal.

use super::*;

#[test]
fn bash_completes_commands_and_their_options() {
    let scene = Scene::new();
    fs::write(scene.path("script"), scene.puck("completions bash").gives(0, &[]).out).unwrap();
    for (line, completed) in [("puck repl", "replay"), ("puck replay --no-f", "--no-fast-paths")] {
        let script = format!(
            "source ./script; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _puck puck ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        let run = Run::of(Command::new("bash").args(["-c", &script]).current_dir(scene.root.path()));
        assert_eq!(run.gives(0, &[]).out.trim(), completed);
    }
}

/// A frame's file is a pipe that is read late, which makes the replay long on any machine.
#[test]
fn a_long_command_shows_progress_on_a_terminal_and_nowhere_else() {
    let mut scene = Scene::new();
    for _ in 0..4 {
        scene.present(8, 8, "rgba8");
    }
    let replay = format!("'{}' replay scene --out frames", env!("CARGO_BIN_EXE_puck"));
    let slow = "mkdir frames; mkfifo frames/frame-000{0,1}.png
        (cat frames/frame-0000.png; sleep 1; cat frames/frame-0001.png) > /dev/null &";
    for (run, shows) in
        [(format!("script -qec \"{replay}\" /dev/null"), true), (format!("{replay} 2>&1"), false)]
    {
        let script = format!("rm -rf frames; {slow}\n{run}");
        let mut shell = Command::new("bash");
        let run = Run::of(shell.args(["-c", &script]).env("TERM", "xterm").current_dir(scene.root.path()));
        let printed = run.gives(0, &[]).out;
        assert_eq!((printed.contains('%'), printed.contains("4 frames")), (shows, true), "{printed}");
    }
}
