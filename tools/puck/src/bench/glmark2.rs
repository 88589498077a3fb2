//! glmark2's scenes on zink: natively, under `puck run`, and replayed from a capture.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Bench, Interface, Row, Unit, WARM_UP, child, frames, median};

/// Every scene that draws.
pub const SCENES: &str = "buffer,build,bump,conditionals,desktop,effect2d,function,ideas,jellyfish,loop,pulsar,refract,shading,shadow,terrain,texture";

const SIZE: &str = "800x600";

pub fn measure(bench: &Bench<'_>, scene: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (report, capture) = (folder.path().join("report.json"), folder.path().join("scene.puck"));
    let check = ["--validate", "--benchmark", scene];
    let fails = |text: String| text.contains("Validation: Failure");
    ensure!(
        !fails(on_puck(&report, None, &check)?) || fails(natively(bench, &check)?),
        "its picture is wrong on Puck"
    );

    // The scene runs three times. The first compiles its shaders, and the second what Puck needs to change scenes.
    let [short, long] = [WARM_UP, bench.samples].map(|frames| format!("{scene}:nframes={frames}"));
    let timed = ["--benchmark", &short, "--benchmark", &short, "--benchmark", &long];
    // How a frame reaches the window differs from driver to driver, and can take longer than drawing it.
    let unseen = [&timed[..], &["--off-screen"]].concat();
    let native = frame_time(&natively(bench, &unseen)?)?;
    let row = |name, time| Row::new("glmark2", name, SIZE, time, Unit::Milliseconds).native(native);
    let live = frame_time(&on_puck(&report, None, &unseen)?)?;
    bench.add(row(scene.to_owned(), live).target(1.3).through(Interface::CommandLine));

    on_puck(&report, Some(&capture), &timed)?;
    for (interface, times) in frames::replays(bench, &crate::input::open(&capture)?)? {
        let warm = times.rchunks(bench.samples as usize).next().context("its capture has no frame")?;
        bench.add(row(format!("{scene}, replayed"), median(warm.to_vec()) / 1e3).through(interface));
    }
    Ok(())
}

fn natively(bench: &Bench<'_>, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("glmark2");
    command.envs(["GALLIUM_DRIVER", "MESA_LOADER_DRIVER_OVERRIDE"].map(|name| (name, "zink")));
    // Zink takes a software renderer only when it is told to.
    command.envs(bench.is_software.then_some(("LIBGL_ALWAYS_SOFTWARE", "1")));
    let (text, renderer) =
        (printed(command.args(["--size", SIZE]).args(arguments))?, format!("zink ({})", bench.device()));
    ensure!(text.contains(&renderer), "natively it did not run on {renderer}");
    Ok(text)
}

fn on_puck(report: &Path, capture: Option<&Path>, arguments: &[&str]) -> Result<String> {
    let mut command = child::puck("run", &[])?;
    if let Some(capture) = capture {
        command.arg("--capture-no-results").arg("--capture").arg(capture);
    }
    let text =
        printed(command.arg("--report").arg(report).args(["--", "glmark2", "--size", SIZE]).args(arguments))?;
    child::check_report(&serde_json::from_slice(&fs::read(report)?)?).map(|()| text)
}

fn printed(command: &mut Command) -> Result<String> {
    let output = command.output().context("cannot run glmark2")?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "glmark2, which needs an X display, failed:\n{}", text.trim_end());
    Ok(text)
}

/// The milliseconds of the last line such as `[build] nframes=21: FPS: 70 FrameTime: 14.299 ms`.
fn frame_time(text: &str) -> Result<f64> {
    let figure = text.rsplit_once("FrameTime: ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
    figure.context("glmark2 printed no frame time")
}
