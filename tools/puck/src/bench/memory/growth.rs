//! Time and memory at ten times the textures and mappings, and the memory that large surfaces take.

use std::time::{Duration, Instant};

use anyhow::Result;
use puck_gpu::{Guest, GuestAddress};
use puck_vulkan::{Device, DeviceKind};

use super::frontend::{FREE, Frontend, Help};
use crate::bench::{Bench, Row, Unit, median};
use crate::resident::resident;

pub const MEBIBYTE: f64 = (1 << 20) as f64;

/// Each texture or buffer has a mapping of this size, with as long a hole after it.
const BYTES: u64 = 16 << 10;

/// The swizzle modes 4KB_S and 64KB_R_X.
const SMALL: u32 = 5;
const TARGET: u32 = 27;

/// What there are many of, and how a frame uses the one at an address. It must load the first dword there.
type Kind = (&'static str, fn(&mut Frontend, GuestAddress, u32) -> Result<()>);

const KINDS: [Kind; 3] = [
    ("textures", |frontend, address, _| {
        frontend.texture(address, SMALL, [64; 2]).map(|it| frontend.load(&it, [0; 2]))
    }),
    ("targets", |frontend, address, value| {
        let texture = frontend.texture(address, SMALL, [64; 2])?;
        frontend.store(&texture, [0; 2], value);
        frontend.load(&texture, [0; 2]);
        Ok(())
    }),
    ("mappings", |frontend, address, _| {
        frontend.load_dword(address, BYTES as u32);
        Ok(())
    }),
];

/// What some number of things cost.
struct Costs {
    /// Mapping them, their first frame, and unmapping them, in milliseconds.
    life: f64,
    frame: f64,
    /// Puck's buffers and images, in MiB.
    memory: f64,
}

fn costs(frontend: &mut Frontend, (_, use_one): Kind, count: u32, frames: u32) -> Result<Costs> {
    // In an order that is neither up nor down.
    let all = || {
        (0..count).map(|index| {
            (GuestAddress::new(FREE + 2 * BYTES * (u64::from(index) * 7919 % u64::from(count))), index)
        })
    };
    let frame = |frontend: &mut Frontend| -> Result<Duration> {
        all().try_for_each(|(address, value)| use_one(frontend, address, value))?;
        let start = Instant::now();
        let time = frontend.run().map(|()| start.elapsed())?;
        frontend.expect(0..count).map(|()| time)
    };
    let start = Instant::now();
    for (address, value) in all() {
        frontend.map(address, BYTES)?;
        frontend.write(address, &value.to_le_bytes())?;
    }
    let birth = start.elapsed() + frame(frontend)?;
    let times = (0..frames).map(|_| frame(frontend)).collect::<Result<_>>()?;
    let (memory, start) = (frontend.gpu.memory_report()?.allocated as f64 / MEBIBYTE, Instant::now());
    all().try_for_each(|(address, _)| frontend.unmap(address, BYTES))?;
    Ok(Costs { life: (birth + start.elapsed()).as_secs_f64() * 1e3, frame: median(times) / 1e3, memory })
}

fn tenfold(bench: &Bench<'_>, kind: Kind) -> Result<()> {
    // A GPU of its own has kept no memory from another kind.
    let frontend = &mut Frontend::new(bench.config(Guest::Ps5))?;
    frontend.help = Help::Hidden;
    let (few, frames) = if bench.quick { (100, 3) } else { (500, bench.samples.min(7)) };
    costs(frontend, kind, 10, 1)?;
    let (tenth, all) = (costs(frontend, kind, few, frames)?, costs(frontend, kind, 10 * few, frames)?);
    let figures = [
        ("first and last use", all.life, tenth.life, Unit::Milliseconds),
        ("warm frame", all.frame, tenth.frame, Unit::Milliseconds),
        ("device memory", all.memory, tenth.memory, Unit::Mebibytes),
    ];
    for (what, figure, tenth, unit) in figures {
        let row = Row::new("growth", format_args!("{}: {what}", kind.0), 10 * few, figure, unit);
        bench.add(row.beside("ten times a tenth", 10.0 * tenth).target(1.0));
    }
    Ok(())
}

/// The memory that Puck takes for 4K surfaces, of which half are loaded and half stored to.
fn footprint(bench: &Bench<'_>, help: Help) -> Result<()> {
    let mut frontend = Frontend::new(bench.config(Guest::Ps5))?;
    frontend.help = help;
    let (count, size) =
        (if bench.quick { 4 } else { 16 }, frontend.texture(FREE.into(), TARGET, [3840, 2160])?.bytes());
    let textures =
        (0..count).map(|index| frontend.texture((FREE + index * size).into(), TARGET, [3840, 2160]));
    let (textures, ones) = (textures.collect::<Result<Vec<_>>>()?, vec![1; size as usize]);
    for texture in &textures {
        frontend.map(texture.address, size)?;
        frontend.write(texture.address, &ones)?;
    }
    let before = resident();
    for _ in 0..2 {
        textures.iter().step_by(2).for_each(|texture| frontend.store(texture, [1, 1], 7));
        textures.iter().for_each(|texture| frontend.load(texture, [1, 1]));
        frontend.run()?;
        frontend.expect([7, 0x0101_0101].repeat(textures.len() / 2))?;
    }
    let (device, host) = (
        frontend.gpu.memory_report()?.allocated,
        before.zip(resident()).map(|(from, to)| to.saturating_sub(from)),
    );
    // The memory of a software renderer is the host's.
    let is_apart = Device::open(&bench.host())?.info.kind != DeviceKind::Cpu;
    let total = if is_apart { device + host.unwrap_or(0) } else { device.max(host.unwrap_or(0)) };
    let touched = (count * size) as f64 / MEBIBYTE;
    let name = format!("4K surfaces, {}", help.name());
    let row =
        Row::new("memory", name, format_args!("{touched:.0} MiB"), total as f64 / MEBIBYTE, Unit::Mebibytes);
    bench.add(
        row.beside("twice that and 256 MiB", 2.0 * touched + 256.0)
            .target(1.0)
            .detail("device", device)
            .detail("host", host),
    );
    Ok(())
}

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    for help in [Help::None, Help::Hidden] {
        bench.attempt(help.name(), || footprint(bench, help));
    }
    KINDS.into_iter().for_each(|kind| bench.attempt(kind.0, || tenfold(bench, kind)));
    Ok(())
}
