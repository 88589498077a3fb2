//! The speed of tiling and detiling beside that of the device's own buffer copy.

use anyhow::{Context, Result, ensure};
use puck_gpu::{Guest, GuestAddress};
use puck_hardware::surface::Surface;
use puck_vulkan::TilingRig;

use super::{Bench, Row, Unit, WARM_UP, median};

/// How many elements of the rows are compared with the equation on the CPU.
const PROBES: u32 = 4096;

/// What is timed: a name, the guest, the SW_MODE, the bytes of an element, the samples, and the slices of a volume.
const CASES: [(&str, Guest, u32, u32, u32, u32); 16] = [
    ("64KB_R_X", Guest::Ps5, 27, 1, 1, 1),
    ("64KB_R_X", Guest::Ps5, 27, 2, 1, 1),
    ("64KB_R_X", Guest::Ps5, 27, 4, 1, 1),
    ("64KB_R_X", Guest::Ps5, 27, 8, 1, 1),
    ("64KB_R_X", Guest::Ps5, 27, 16, 1, 1),
    ("64KB_R_X, 4 samples", Guest::Ps5, 27, 4, 4, 1),
    ("64KB_Z_X", Guest::Ps5, 24, 1, 1, 1),
    ("64KB_Z_X", Guest::Ps5, 24, 2, 1, 1),
    ("64KB_Z_X", Guest::Ps5, 24, 4, 1, 1),
    ("64KB_Z_X, 4 samples", Guest::Ps5, 24, 4, 4, 1),
    ("64KB_S", Guest::Ps5, 9, 8, 1, 1),
    ("64KB_S, volume", Guest::Ps5, 9, 4, 1, 32),
    ("4KB_S", Guest::Ps5, 5, 16, 1, 1),
    ("256B_S", Guest::Ps5, 1, 4, 1, 1),
    ("64KB_R_X", Guest::Navi21, 27, 4, 1, 1),
    ("64KB_Z_X", Guest::Navi21, 24, 4, 1, 1),
];

/// Times every case on one size of surface. Rates count the bytes read and the bytes written.
pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let (options, samples) = (&bench.host(), bench.samples);
    let mebibytes = bench.args.tiling.unwrap_or(if bench.quick { 16 } else { 64 });
    let noise: Vec<u8> = (0..mebibytes << 18).flat_map(|word| scramble(word).to_le_bytes()).collect();
    let row = |(layout, guest, mode, element_bytes, fragments, slices): (_, _, _, u32, u32, u32)| {
        let pixels = (mebibytes << 20) / element_bytes / fragments / slices;
        let height = 1 << (pixels.ilog2() / 2);
        let plane = Surface::plane(GuestAddress::new(0), mode, element_bytes, pixels / height, height);
        let surface = Surface { samples: fragments, slices, volume: slices > 1, ..plane };
        let mut rig = TilingRig::new(guest, options, surface, &noise)?;
        let times =
            (0..WARM_UP.saturating_add(samples)).map(|_| rig.time()).collect::<Result<Vec<_>, _>>()?;
        check(guest, surface, &noise, rig.results()?).with_context(|| format!("{layout} on {guest}"))?;
        let [copy, detile, tile] = [0, 1, 2].map(|step| {
            let microseconds = median(times[WARM_UP as usize..].iter().map(|times| times[step]).collect());
            2.0 * noise.len() as f64 / microseconds / 1e3
        });
        for (step, rate) in [("detile", detile), ("tile", tile)] {
            let name = format!("{step} {layout}, {element_bytes} bytes, {guest}");
            let row = Row::new("tiling", name, format!("{mebibytes} MiB"), rate, Unit::GigabytesPerSecond);
            bench.add(row.beside("copy", copy).target(1.0 / 0.7));
        }
        Ok(())
    };
    CASES.into_iter().try_for_each(row)
}

fn scramble(number: u32) -> u32 {
    let product = number.wrapping_mul(0x9e37_79b9);
    product ^ product >> 15
}

fn check(guest: Guest, surface: Surface, source: &[u8], [rows, blocks]: [Vec<u8>; 2]) -> Result<()> {
    ensure!(blocks == source, "tiling the rows does not give the blocks back");
    let (layout, size) = (surface.layout(guest)?, surface.element_bytes as usize);
    for index in (0..PROBES).map(|probe| scramble(probe) % (source.len() / size) as u32) {
        let (row, plane) = (index / surface.width, index / surface.width / surface.height);
        let at =
            [index % surface.width, row % surface.height, plane / surface.samples, plane % surface.samples];
        let (found, expected) = (&rows[index as usize * size..], &source[layout.address(0, at) as usize..]);
        ensure!(found[..size] == expected[..size], "detiling misplaces the element at {at:?}");
    }
    Ok(())
}
