//! Puck inside a frontend: on its device, under its threads, and across its saved states.

mod device;
mod fences;
mod frames;
mod frontend;
mod hooks;
mod linking;
mod names;
mod state;
mod threads;

use puck_gpu::{Config, Error, Guest, PixelFormat, Scanout};
use puck_tests::{Image, Machine, Shape, TexelFormat, config, rectangle};

use self::frontend::Frontend;

const SCREEN: Shape = Shape { format: TexelFormat::RGBA8_UNORM, ..Shape::COLOR };

fn on(frontend: &Frontend) -> Config {
    Config { shared_device: Some(frontend.share().unwrap()), ..config(Guest::Navi21) }
}

/// Draws `color` over the left three columns of a new target.
fn draw(machine: &mut Machine, shape: Shape, color: [f32; 4]) -> Image {
    let target = machine.color_target(shape);
    machine.flat_pixel_shader().draw_vertices(&rectangle(0..3, 0..8).map(|vertex| vertex.color(color)));
    target
}

fn scanout(image: &Image, format: PixelFormat) -> Scanout {
    let Shape { width, height, swizzle, .. } = image.shape;
    // The rows of a linear target are whole multiples of 256 bytes.
    let pitch = (swizzle == 0).then_some(width.next_multiple_of(64));
    Scanout { address: image.memory.address, width, height, format, swizzle: swizzle as u8, pitch }
}
