//! `puck run`, with Debian's drivers and programs.

mod layouts;
mod timeline;
mod x_proxy;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use self::x_proxy::{Display, Picture};

fn puck_run(options: &[&str], program: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_puck"));
    command.arg("run").args(options).arg("--").args(program);
    command
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The standard output of a command that has to succeed.
fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {status}\n{}{}", text(&stdout), text(&stderr));
    text(&stdout)
}

#[test]
fn output_and_exit_status_are_the_programs() {
    let output = puck_run(&[], &["sh", "-c", "echo out; echo err >&2; exit 7"]).output().unwrap();
    assert_eq!((text(&output.stdout), text(&output.stderr)), ("out\n".into(), "err\n".into()));
    assert_eq!(output.status.code(), Some(7));
}

#[test]
fn a_program_that_is_killed_or_missing_is_named() {
    for (program, status, message) in
        [(&["sh", "-c", "kill -KILL $$"][..], 137, "SIGKILL"), (&["no-such-program"], 127, "no-such-program")]
    {
        let output = puck_run(&[], program).output().unwrap();
        assert_eq!(output.status.code(), Some(status));
        assert!(text(&output.stderr).contains(message), "{output:?}");
    }
}

#[test]
fn the_program_ends_when_puck_does() {
    let mut command =
        puck_run(&[], &["sh", "-c", "echo ready; exec sh -c 'sleep 20 2>&-; echo survived >&2'"]);
    let mut puck = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(puck.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    puck.kill().unwrap();
    // The pipe ends when the program does.
    let mut message = String::new();
    puck.stderr.take().unwrap().read_to_string(&mut message).unwrap();
    puck.wait().unwrap();
    assert!(!message.contains("survived"), "{message}");
}

#[test]
fn a_gpu_that_cannot_be_made_ends_the_program() {
    let output = puck_run(&["--device", "no such device"], &["sleep", "1000"]).output().unwrap();
    assert!(!output.status.success() && text(&output.stderr).contains("no such device"), "{output:?}");
}

#[test]
fn vulkan_sees_only_the_guests_card() {
    for guest in ["navi10", "navi21"] {
        let summary = succeed(&mut puck_run(&["--guest", guest], &["vulkaninfo", "--summary"]));
        let names: Vec<_> = summary.lines().filter(|line| line.contains("deviceName")).collect();
        assert!(
            matches!(names[..], [name] if name.contains(&format!("RADV {}", guest.to_uppercase()))),
            "{summary}"
        );
    }
}

#[test]
fn opengl_runs_on_radeonsi_and_in_a_window_on_zink() {
    let display = Display::start();
    let renderer = |platform| {
        succeed(
            puck_run(&[], &["wflinfo", "--api", "gl", "--platform", platform]).env("DISPLAY", display.name()),
        )
    };
    assert!(renderer("surfaceless_egl").contains("(navi21, LLVM"));
    for platform in ["glx", "x11_egl"] {
        assert!(renderer(platform).contains("zink"));
    }
}

#[test]
fn a_program_shows_the_same_frames_with_and_without_cooperation() {
    let display = Display::start();
    let shown = |options| display.pictures_of(&mut puck_run(options, &["vkcube", "--c", "2"]));
    let (with, without) = (shown(&[]), shown(&["--no-cooperation"]));
    assert!(with.len() == 2 && with[0] != with[1] && with == without);
}

fn png_frames(folder: &Path) -> Vec<Picture> {
    let read = |index| {
        let file = File::open(folder.join(format!("frame-{index:04}.png"))).ok()?;
        let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut pixels).unwrap();
        Some(Picture {
            width: info.width as usize,
            rgb: pixels.chunks(4).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect(),
        })
    };
    (0..).map_while(read).collect()
}

/// Two rasterisers may differ by rounding everywhere, and by more along edges.
fn assert_alike(ours: &[Picture], reference: &[Picture]) {
    assert_eq!(ours.len(), reference.len());
    for (index, (ours, reference)) in ours.iter().zip(reference).enumerate() {
        assert_eq!((ours.width, ours.rgb.len()), (reference.width, reference.rgb.len()));
        let channels = ours.rgb.as_flattened().iter().zip(reference.rgb.as_flattened());
        let outliers = channels.filter(|(ours, reference)| ours.abs_diff(**reference) > 3).count();
        assert!(outliers * 200 <= ours.rgb.len() * 3, "frame {index}: {outliers} channels differ");
    }
}

fn vkcube_matches_lavapipe(guest: &str) {
    // Unoptimised, a frame takes a third of a second to pack and compare.
    const VKCUBE: [&str; 3] = ["vkcube", "--c", if cfg!(debug_assertions) { "10" } else { "100" }];
    let display = Display::start();
    let lavapipe = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    let reference =
        display.pictures_of(Command::new(VKCUBE[0]).args(&VKCUBE[1..]).env("VK_ICD_FILENAMES", lavapipe));
    assert_eq!(reference.len().to_string(), VKCUBE[2]);
    assert!(reference.first() != reference.last(), "the cube turns");

    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
    let [frames, capture, report, replayed] = ["frames", "cube.puck", "report.json", "replayed"].map(path);
    let options = ["--guest", guest, "--out", &frames, "--capture", &capture, "--report", &report];
    let shown = display.pictures_of(&mut puck_run(&options, &VKCUBE));
    let report: serde_json::Value = serde_json::from_slice(&fs::read(report).unwrap()).unwrap();
    assert_eq!([&report["skipped"], &report["faults"]], [&serde_json::json!([]); 2]);
    assert_alike(&shown, &reference);
    assert!(png_frames(frames.as_ref()) == shown, "--out has what the window got");

    succeed(Command::new(env!("CARGO_BIN_EXE_puck")).args(["replay", &capture, "--out", &replayed]));
    assert_alike(&png_frames(replayed.as_ref()), &reference);
}

#[test]
fn vkcube_on_navi21_and_its_capture_give_lavapipes_frames() {
    vkcube_matches_lavapipe("navi21");
}

#[test]
fn vkcube_on_navi10_and_its_capture_give_lavapipes_frames() {
    vkcube_matches_lavapipe("navi10");
}

/// This test is its own program: under `puck run` it uses Vulkan, in two processes at once.
#[test]
fn queues_threads_and_child_processes_share_the_device() {
    if std::env::var_os(puck_amdgpu_protocol::SOCKET_VARIABLE).is_some() {
        return timeline::fill_then_copy(std::process::id());
    }
    let this = std::env::current_exe().unwrap();
    let script = r#""$0" "$1" & "$0" "$1" && wait $!"#;
    let program = ["sh", "-c", script, this.to_str().unwrap(), "queues_threads_and_child_processes"];
    assert_eq!(succeed(&mut puck_run(&[], &program)).matches("1 passed").count(), 2);
}

#[test]
fn the_drivers_copies_put_texels_where_the_layouts_say() {
    const GUEST: &str = "PUCK_TEST_GUEST";
    if let Ok(guest) = std::env::var(GUEST) {
        let modes = layouts::copy_through_images(guest.parse().unwrap());
        return assert!(modes.len() >= 4, "only the modes {modes:?}");
    }
    let this = std::env::current_exe().unwrap();
    for guest in ["navi10", "navi21"] {
        let mut command =
            puck_run(&["--guest", guest], &[this.to_str().unwrap(), "the_drivers_copies_put_texels"]);
        assert!(succeed(command.env(GUEST, guest)).contains("1 passed"));
    }
}
