//! `puck inspect` and `puck diff`, on captures of frames whose every pixel is known.

#[cfg(target_os = "linux")]
mod browser;
mod diff;
#[cfg(target_os = "linux")]
mod page;
mod text;

use std::ops::Range;

use puck_command_processor::Marker;
use puck_gpu::{CaptureOptions, Config, Guest, PixelFormat, Scanout};
use puck_tests::{Image, Machine, SIZE, Shape, TexelFormat, rectangle};

use super::*;

/// A name that would act on a browser or a terminal, were it not kept as text.
const HOSTILE: &str = "</script><img src=x onerror=alert(1)>\x1b]0;title\x07\x1b[2J\u{9b}31m\u{202e}\nfake";

const ONE: u32 = 1;
const SRC_ALPHA: u32 = 4;
const ONE_MINUS_SRC_ALPHA: u32 = 5;

const RGBA8: Shape = Shape { format: TexelFormat::RGBA8_UNORM, ..Shape::COLOR };

/// Records what `work` does to a new machine.
fn capture(scene: &Scene, name: &str, work: impl FnOnce(&mut Machine)) {
    let mut machine = Machine::with(Config { validation: false, ..puck_tests::config(Guest::Navi21) });
    machine.gpu.start_capture(&scene.path(name), CaptureOptions::default()).unwrap();
    work(&mut machine);
    machine.gpu.stop_capture().unwrap();
}

fn fill(machine: &mut Machine, x: Range<u32>, y: Range<u32>, color: [f32; 4]) {
    machine.draw_vertices(&rectangle(x, y).map(|vertex| vertex.color(color)));
}

fn present(machine: &mut Machine, target: &Image) {
    machine.run_unchecked();
    let (address, swizzle) = (target.memory.address, target.shape.swizzle as u8);
    let scanout =
        Scanout { address, width: SIZE, height: SIZE, format: PixelFormat::Rgba8, swizzle, pitch: None };
    machine.gpu.present(&scanout).unwrap();
}

/// Draw 0 fills the target with blue, and 1 puts green at the top left. Draw 2 blends red with an alpha of 0.2 over
/// the pixels from 2 to 5, with `destination` as the target's factor. Draw 3 puts white at the bottom right.
fn four_draws(machine: &mut Machine, destination: u32) -> Image {
    let target = machine.color_target(RGBA8);
    machine.flat_pixel_shader().marker(Marker::Push(b"Opaque"));
    fill(machine, 0..SIZE, 0..SIZE, [0.0, 0.0, 1.0, 1.0]);
    fill(machine, 0..3, 0..3, [0.0, 1.0, 0.0, 1.0]);
    machine.marker(Marker::Pop).marker(Marker::Push(b"Glass")).marker(Marker::Push(HOSTILE.as_bytes()));
    machine.set(
        CbBlendControl(0).with_enable(true).with_color_srcblend(SRC_ALPHA).with_color_destblend(destination),
    );
    fill(machine, 2..6, 2..6, [1.0, 0.0, 0.0, 0.2]);
    machine.marker(Marker::Pop).marker(Marker::Pop).set(CbBlendControl(0));
    fill(machine, 5..SIZE, 5..SIZE, [1.0; 4]);
    target
}

/// `good.puck` and `bad.puck`, which differ in the destination factor of draw 2.
fn good_and_bad() -> Scene {
    let scene = Scene::new();
    for (name, destination) in [("good.puck", ONE_MINUS_SRC_ALPHA), ("bad.puck", ONE)] {
        capture(&scene, name, |machine| {
            let target = four_draws(machine, destination);
            present(machine, &target);
        });
    }
    scene
}

impl Run {
    /// Checks that standard output has each of `phrases`.
    #[track_caller]
    fn prints(self, phrases: &[&str]) -> Self {
        phrases
            .iter()
            .for_each(|phrase| assert!(self.out.contains(phrase), "no {phrase:?} in: {}", self.out));
        self
    }

    /// Checks that nothing which it printed would act on a terminal.
    #[track_caller]
    fn is_inert(&self) {
        let is_active =
            |character: char| character.is_control() && character != '\n' || character == '\u{202e}';
        let printed = format!("{}{}", self.out, self.err);
        assert!(!printed.contains(is_active), "{printed:?}");
    }

    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
