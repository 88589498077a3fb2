//! A small frontend. A thread plays the title, and the main thread plays the console's display.

use std::error::Error;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use puck_gpu::{
    Commands, Comparison, Config, Event, Gpu, Guest, GuestAddress, HostMemory, PixelFormat, Queue, Scanout,
};
use puck_window::Window;

const WIDTH: u32 = 320;
const HEIGHT: u32 = 200;
const RADIUS: u32 = 24;
const ICE: u32 = 0xffff_e8d0;
const RUBBER: u32 = 0xff20_2020;

/// The guest's memory: two labels, then a command buffer for each of two screens.
const RAM: GuestAddress = GuestAddress::new(0x10_0000);
const SCREENS: GuestAddress = GuestAddress::new(0x20_0000);
const PAGE_DWORDS: usize = 1024;

/// The emulator's own memory, which its CPU uses without telling Puck.
#[repr(align(4096))]
struct Ram([AtomicU32; 3 * PAGE_DWORDS]);

impl Ram {
    fn store(&self, address: GuestAddress, words: &[u32]) {
        let cells = &self.0[(address.get() - RAM.get()) as usize / 4..];
        cells.iter().zip(words).for_each(|(cell, &word)| cell.store(word, Ordering::Release));
    }
}

fn label(buffer: u32) -> GuestAddress {
    RAM + 8 * u64::from(buffer)
}

fn screen(buffer: u32) -> Scanout {
    let address = SCREENS + u64::from(buffer * WIDTH * HEIGHT * 4);
    Scanout { address, width: WIDTH, height: HEIGHT, format: PixelFormat::Rgba8, swizzle: 0, pitch: None }
}

/// The packets of one frame: wait for the display to let go of the buffer, draw a puck, and flip.
fn frame(number: u32) -> Commands {
    let (buffer, mut commands) = (number % 2, Commands::default());
    let (pixels, label) = (screen(buffer).address, label(buffer));
    commands.wait(label, Comparison::Equal, 0).fill(pixels, WIDTH * HEIGHT * 4, ICE);
    let bounce = |room: u32| RADIUS + (number % (2 * room)).abs_diff(room);
    let (x, y) = (bounce(WIDTH - 2 * RADIUS), bounce(HEIGHT - 2 * RADIUS));
    for row in y + 1 - RADIUS..y + RADIUS {
        let half = (RADIUS.pow(2) - row.abs_diff(y).pow(2)).isqrt();
        commands.fill(pixels + u64::from(4 * (row * WIDTH + x - half)), 8 * half, RUBBER);
    }
    // As the console's library writes it: a marker, the flip's argument, and a release that sets the label.
    commands.raw(&[0xc002_7904, 0x342, 0xc701_0101 | buffer << 3, 0]);
    commands.raw(&[0xc004_3704, 0x0601_0000, 0xc343, 0, number, 0]);
    commands.raw(&[0xc006_4900, 0x0620_0504, 0x4201_0000, label.get() as u32, 0, 1, 0, 0]);
    commands
}

/// The title: it keeps submitting, and the GPU's waits on the labels hold it back.
fn play(gpu: &Gpu, ram: &Ram, closed: &AtomicBool) -> Result<(), puck_gpu::Error> {
    for number in (0..).take_while(|_| !closed.load(Ordering::Acquire)) {
        let (commands, address) = (frame(number), RAM + 0x1000 * u64::from(1 + number % 2));
        ram.store(address, commands.words());
        gpu.submit(Queue::Graphics, &[commands.at(address)]).wait()?;
    }
    Ok(())
}

/// The display: it shows each flip's buffer, and then gives it back to the title.
fn display(
    gpu: &Gpu,
    ram: &Ram,
    window: &mut Window,
    events: impl Iterator<Item = Event>,
) -> Result<(), puck_window::Error> {
    for event in events {
        let Event::Flip(flip) = event else { continue };
        if !window.present(gpu, &screen(flip.buffer))? {
            break;
        }
        ram.store(flip.label, &[0]);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let config = Config { device: std::env::args().nth(1), ..Config::new(Guest::Ps5) };
    let mut window = Window::open("Puck", [WIDTH, HEIGHT], &config)?;
    let gpu = Gpu::new(Config { shared_device: Some(window.device()), ..config })?;

    let ram = Arc::new(Ram([const { AtomicU32::new(0) }; 3 * PAGE_DWORDS]));
    // SAFETY: Puck holds the owner while it uses the memory, which is only reached as atomics.
    gpu.map_host(RAM, unsafe {
        HostMemory::new(NonNull::from(&*ram).cast(), size_of::<Ram>() as u64, ram.clone())
    })?;
    gpu.map(SCREENS, u64::from(2 * WIDTH * HEIGHT * 4))?;

    let (events, closed) = (gpu.events(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let title = scope.spawn(|| play(&gpu, &ram, &closed));
        let flips = std::iter::from_fn(|| {
            loop {
                match events.recv_timeout(std::time::Duration::from_millis(100)) {
                    Err(_) if !title.is_finished() => {}
                    event => break event.ok(),
                }
            }
        });
        let shown = display(&gpu, &ram, &mut window, flips);
        closed.store(true, Ordering::Release);
        ram.store(RAM, &[0; 4]);
        title.join().map_err(|_| "the title panicked")??;
        shown.map_err(Box::<dyn Error>::from)
    })?;

    let report = gpu.report();
    println!("{} frames on {}", report.frames, gpu.device_name());
    if report.is_clean() { Ok(()) } else { Err(format!("{report:?}").into()) }
}
