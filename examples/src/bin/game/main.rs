//! A program shaped like a current game: GPU culling, cascaded shadow maps, a G-buffer with bindless
//! materials, tiled lighting in compute, particles, bloom and anti-aliasing, with two frames in flight.

mod bindings;
mod pipelines;
mod render;
mod targets;
mod world;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use puck_examples::rows::{self, Outcome, Row};
use puck_examples::{Frames, Gpu, Window};

use self::render::Game;

/// How much there is of everything.
#[derive(Clone, Copy)]
struct Size {
    name: &'static str,
    pixels: [u32; 2],
    /// The side of a shadow map.
    shadow: u32,
    /// What the CPU draws one by one, and what the GPU culls.
    objects: u32,
    props: u32,
    /// A mesh has four times the square of this many triangles.
    rings: u32,
    lights: u32,
    materials: u32,
    textures: u32,
    /// The side of a texture.
    texels: u32,
    frames: u32,
}

impl Size {
    /// The most draws that a batch of props can have.
    fn batch_room(&self) -> u32 {
        self.props.div_ceil(world::BATCHES)
    }
}

const SMALL: Size = Size {
    name: "small",
    pixels: [320, 180],
    shadow: 256,
    objects: 48,
    props: 64,
    rings: 4,
    lights: 8,
    materials: 4,
    textures: 4,
    texels: 32,
    frames: 3,
};
const FULL: Size = Size {
    name: "1080p",
    pixels: [1920, 1080],
    shadow: 2048,
    objects: 2000,
    props: 4000,
    rings: 12,
    lights: 256,
    materials: 200,
    textures: 128,
    texels: 256,
    frames: 201,
};

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    Small,
    #[value(name = "1080p")]
    FullHd,
    #[value(name = "4k")]
    UltraHd,
}

/// Draws a field of objects as a game would, and prints its frame times as rows for `puck bench`.
#[derive(Parser)]
struct Arguments {
    /// How large the picture and the world are.
    #[arg(long, default_value = "1080p")]
    size: Preset,
    /// How many frames are drawn.
    #[arg(long, value_parser = value_parser!(u32).range(2..=1_000_000))]
    frames: Option<u32>,
    /// How many objects the CPU draws.
    #[arg(long, value_parser = value_parser!(u32).range(1..=1_000_000))]
    objects: Option<u32>,
    /// How many materials there are, each with a pipeline. A quarter are first used after the first frame.
    #[arg(long, value_parser = value_parser!(u32).range(1..=10_000))]
    materials: Option<u32>,
    /// How many textures the materials choose from.
    #[arg(long, value_parser = value_parser!(u32).range(1..=10_000))]
    textures: Option<u32>,
    /// Show each frame in an X11 window, and wait for it.
    #[arg(long)]
    window: bool,
}

impl Arguments {
    fn size(&self) -> Size {
        let full = Size { frames: if rows::quick() { 101 } else { FULL.frames }, ..FULL };
        let size = match self.size {
            Preset::Small => SMALL,
            Preset::FullHd => full,
            Preset::UltraHd => Size { name: "4K", pixels: [3840, 2160], shadow: 4096, ..full },
        };
        Size {
            frames: self.frames.unwrap_or(size.frames),
            objects: self.objects.unwrap_or(size.objects),
            materials: self.materials.unwrap_or(size.materials),
            textures: self.textures.unwrap_or(size.textures),
            ..size
        }
    }
}

fn main() -> Result<()> {
    const MOST_BRANCHES: u32 = 16;
    let arguments = Arguments::parse();
    let mut gpu = Gpu::open()?;
    let size = arguments.size();
    ensure!(
        size.textures <= MOST_BRANCHES || gpu.indexes_textures(),
        "this device cannot index textures; give --textures {MOST_BRANCHES} or fewer"
    );
    let game = Game::load(&gpu, size)?;
    let times = play(&mut gpu, &game, &size, arguments.window)?;
    let picture = gpu.download(game.picture(&gpu), 4)?;
    gpu.finish()?;
    report(&gpu, size.name, times, &picture.bytes())
}

/// Returns the time from each frame's end to the next one's.
fn play(gpu: &mut Gpu, game: &Game, size: &Size, shown: bool) -> Result<Vec<Duration>> {
    let window = shown.then(|| Window::open(gpu, size.pixels)).transpose()?;
    let (mut frames, mut ends) = (Frames::new(gpu)?, vec![Instant::now()]);
    for number in 0..size.frames {
        game.record(gpu, number);
        match &window {
            Some(window) => window.show(gpu, game.picture(gpu))?,
            None => frames.submit(gpu)?,
        }
        // The first frame is waited for, as behind a loading screen. The second then has none to wait for.
        if number == 0 {
            gpu.finish()?;
        }
        if shown || number != 1 {
            ends.push(Instant::now());
        }
    }
    gpu.finish()?;
    ends.extend((!shown).then(Instant::now));
    window.into_iter().for_each(Window::close);
    Ok(ends.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

fn report(gpu: &Gpu, size: &str, mut times: Vec<Duration>, picture: &[u8]) -> Result<()> {
    let row = |name, time| Row::time("game", name, size, time);
    let first = times.remove(0);
    let mut frames: Vec<_> = times.into_iter().zip(1..).collect();
    frames.sort();
    let slowest: Vec<_> =
        frames.iter().rev().take(12).map(|(time, number)| format!("{number} ({time:.1?})")).collect();
    eprintln!("game: the slowest frames after frame 0 are {}", slowest.join(", "));
    let [median, slow] = [50, 99].map(|percent| frames[(frames.len() * percent).div_ceil(100) - 1].0);
    let rows = [
        // Edges of triangles and shadows may fall on either side of a pixel, and the last step spreads them.
        row("frame", median).target(1.3).result(Outcome::Pixels(picture, 4, 0.005))?,
        row("first frame, cold", first).cold(),
        row("first frame, warm", first),
        row("99th-percentile frame, cold", slow).beside("median", median).cold(),
        row("99th-percentile frame, warm", slow).beside("median", median).target(1.5),
    ];
    rows.into_iter().for_each(|row| row.in_milliseconds().print(gpu));
    Ok(())
}
