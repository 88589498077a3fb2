//! The same programs on lavapipe itself, and on RADV on Puck.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::Command;

const RUNNER: &str = env!("CARGO_BIN_EXE_shader-runner");
/// The runner's output starts with this many bytes of words; pixels follow.
const WORD_BYTES: usize = 4 * 4096;

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn puck(subcommand: &str) -> Command {
    let path = Path::new(RUNNER).with_file_name("puck");
    assert!(path.exists(), "run `cargo build --workspace` first");
    let device = std::env::var("PUCK_TEST_DEVICE").unwrap_or_else(|_| "llvmpipe".into());
    let mut command = Command::new(path);
    command.args([subcommand, "--validate", "--device", &device]);
    command
}

/// The output of a command that must succeed, with no message from the GPU.
#[track_caller]
fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !messages.contains("[gpu]"),
        "{command:?}: {}\n{messages}",
        output.status
    );
    output.stdout
}

/// Allows for the rounding of filters and interpolation, and for a few pixels on edges.
#[track_caller]
fn assert_same_pixels(found: &[u8], expected: &[u8], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let wrong: Vec<_> = (0..found.len()).filter(|&at| found[at].abs_diff(expected[at]) > 3).collect();
    let first = wrong.first().map(|&at| (at / 4, found[at], expected[at]));
    assert!(
        wrong.len() <= found.len() / 500,
        "{what}: {} bytes differ; first (pixel, found, expected): {first:?}",
        wrong.len()
    );
}

/// Each guest, with the driver's options that go with it.
const GUESTS: [(&str, &str); 2] = [("navi21", ""), ("navi10", "cswave32,pswave32,gewave32")];

fn compare(name: &str, radv_debug: &str, guests: &[(&str, &str)]) {
    let program = example(&format!("tests/programs/{}.glsl", name.replace('_', "-")));
    let expected = output(Command::new(RUNNER).arg(&program).env("MESA_VK_DEVICE_SELECT", "10005:0"));
    for &(guest, options) in guests {
        let found = output(
            puck("run")
                .args(["--guest", guest, "--", RUNNER])
                .args(options.contains("ext_ms").then_some("--mesh-shaders"))
                .arg(&program)
                .env("RADV_PERFTEST", options)
                .env("RADV_DEBUG", radv_debug),
        );
        let words = |bytes: &[u8]| {
            bytes[..WORD_BYTES].as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>()
        };
        for (index, (found, expected)) in words(&found).into_iter().zip(words(&expected)).enumerate() {
            assert!(found == expected, "{guest}: result[{index}] is {found:#x}, not {expected:#x}");
        }
        assert_same_pixels(&found[WORD_BYTES..], &expected[WORD_BYTES..], guest);
    }
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            compare(stringify!($name), "", &GUESTS);
        }
    )*};
}

programs! {
    atomics blending control_flow culling discard floats geometry_shader images integers interpolation lines local_arrays
    multisampling narrow_types offsets pixel_waves points sample_shading shared_memory subgroups textures
    tessellation transcendentals wide_types
}

#[test]
fn the_legacy_stages_draw_the_same() {
    for name in ["geometry_shader", "tessellation"] {
        compare(name, "nongg", &GUESTS);
    }
}

#[test]
fn a_geometry_shader_follows_the_tessellator() {
    compare("tessellated_geometry", "", &GUESTS[..1]);
    compare("tessellated_geometry", "nongg", &GUESTS[1..]);
}

/// The driver's shader cache does not tell the two kinds apart.
#[test]
fn legacy_and_ngg_streamout_capture_the_same() {
    compare("feedback", "nocache", &[("navi21", ""), ("navi10", "ngg_streamout")]);
    compare("vertex_feedback", "nocache", &[("navi21", "ngg_streamout")]);
}

#[test]
fn a_mesh_shader_draws_what_its_vertex_shader_does() {
    compare("mesh_shader", "", &[("navi21", "ext_ms")]);
}

#[test]
fn a_task_shader_starts_mesh_shaders_through_a_ring() {
    compare("task_shader", "", &[("navi21", "ext_ms")]);
}

#[test]
fn a_captured_draw_is_timed_beside_the_native_one() {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("triangles.puck");
    let program = ["--", env!("CARGO_BIN_EXE_triangles"), "--detail", "4", "--repeat", "1"];
    output(puck("run").arg("--capture").arg(&capture).args(program));
    let table = output(puck("bench").arg(&capture).args(["--samples", "1"]).args(program));
    let table = String::from_utf8(table).unwrap();
    let figures =
        table.lines().find(|line| line.starts_with("| longest draw")).unwrap().split('|').skip(7).take(3);
    let figures: Vec<f64> = figures.map(|figure| figure.trim().parse().unwrap()).collect();
    assert!(
        figures[0] > 0.0 && (figures[0] / figures[1] - figures[2]).abs() < 0.01 * (1.0 + figures[2]),
        "{table}"
    );
}

#[test]
fn the_game_draws_what_it_does_natively() {
    const GAME: &str = env!("CARGO_BIN_EXE_game");
    let picture = |command: &mut Command| {
        let folder = tempfile::tempdir().unwrap();
        output(
            command
                .args(["--size", "small", "--materials", "1", "--frames", "2"])
                .env("BENCH_RESULTS", folder.path()),
        );
        std::fs::read(folder.path().join("0.bin")).unwrap()
    };
    let expected = picture(Command::new(GAME).env("BENCH_DEVICE", "llvmpipe"));
    assert!(
        expected.chunks(4).collect::<std::collections::HashSet<_>>().len() > 1000,
        "the picture is plain"
    );
    assert_same_pixels(&picture(puck("run").args(["--", GAME])), &expected, "game");
}

/// The pixels of a PNG as red, green and blue.
fn picture(path: &Path) -> Vec<u8> {
    let mut reader =
        png::Decoder::new(BufReader::new(std::fs::File::open(path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let channels = reader.next_frame(&mut bytes).unwrap().color_type.samples();
    bytes.chunks(channels).flat_map(|pixel| &pixel[..3]).copied().collect()
}

#[test]
fn the_gallery_capture_replays_to_the_picture_that_lavapipe_drew() {
    let folder = tempfile::tempdir().unwrap();
    output(puck("replay").arg(example("gallery.puck")).arg("--out").arg(folder.path()));
    let frame = std::fs::read_dir(&folder).unwrap().next().expect("a frame").unwrap();
    assert_same_pixels(&picture(&frame.path()), &picture(&example("gallery.png")), "gallery");
}

#[test]
fn workloads_give_the_native_results() {
    let program = ["--", env!("CARGO_BIN_EXE_workloads"), "--side", "128", "wave-scan", "vertex-fetch"];
    let table = String::from_utf8(output(puck("bench").args(["--samples", "1"]).args(program))).unwrap();
    assert!(table.contains("| wave-scan") && table.contains("| vertex-fetch"), "{table}");
}
