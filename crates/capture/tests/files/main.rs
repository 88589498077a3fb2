//! Scenes and captures as files: what is read, what is written and what is refused.

mod captures;
mod scenes;

use std::path::Path;

use puck_capture::*;
use puck_command_processor::{CommandBuffer, Queue};
use puck_hardware::GuestAddress;

fn at(address: u64) -> GuestAddress {
    GuestAddress::new(address)
}

fn read(path: &Path) -> Result<Vec<Step>, InputError> {
    Input::open(path)?.steps().map(|step| step.map(|(_, step)| step)).collect()
}

/// One step of each kind. `version-2.puck` holds exactly these.
fn every_step() -> Vec<Step> {
    let range = Range { address: at(0x1_0000), size: 0x2000 };
    let added = vec![
        Step::Alias { range, source: at(0x8001_0000_1000) },
        Step::Protect { range, writable: false },
        Step::Reset(Queue::Compute(55)),
        Step::Hook { opcode: 0xf3, hooked: true },
        Step::Replace(Queue::Compute(1), CommandBuffer { address: at(0x200), dwords: 5 }),
    ];
    [first_steps(), added].concat()
}

/// `version-1.puck` holds exactly these.
fn first_steps() -> Vec<Step> {
    let range = Range { address: at(0x8001_0000_0000), size: 0x4000 };
    let linear = Scanout {
        address: at(0x2000),
        width: 2,
        height: 1,
        format: PixelFormat::Bgra8,
        swizzle: 0,
        pitch: Some(64),
    };
    let tiled = Scanout { format: PixelFormat::Rgba8, swizzle: 27, pitch: None, ..linear };
    let floats = Tolerance { element: Element::F32, difference: 1e-7, outliers: 0.25 };
    let pixels = Tolerance { element: Element::U8, difference: 3.0, outliers: 0.005 };
    vec![
        Step::Map(range),
        Step::State(Queue::Graphics, vec![(0xa1b3, 0x2002), (0x2c0c, u32::MAX)]),
        Step::Write { address: at(0x8001_0000_0003), bytes: (0..=255).collect() },
        Step::Submit(Queue::Graphics, CommandBuffer { address: range.address, dwords: 16 }),
        Step::Submit(Queue::Compute(3), CommandBuffer { address: at(0x100), dwords: 0 }),
        Step::Present(linear, Some(Expected { bytes: vec![1, 2, 3, 4, 5, 6, 7, 8], tolerance: pixels })),
        Step::Present(tiled, None),
        Step::Expect(at(0x3000), Expected { bytes: 1.5f32.to_le_bytes().to_vec(), tolerance: floats }),
        Step::Unmap(range),
    ]
}
