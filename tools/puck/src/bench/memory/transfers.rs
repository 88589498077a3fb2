//! Uploads, readbacks and aliasing of surfaces, with and without the frontend's help.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use puck_gpu::{Guest, MemoryReport};
use puck_vulkan::NativeTransfers;

use super::frontend::{FREE, Frontend, Help, Texture};
use crate::bench::{Bench, Row, Unit, median};

/// The swizzle modes 64KB_R_X and 64KB_S.
const TARGET: u32 = 27;
const STANDARD: u32 = 9;

const SIZES: [(&str, [u32; 2]); 2] = [("256x256", [256, 256]), ("4K", [3840, 2160])];

/// The rounds in which images are made and shaders compiled.
const COLD_ROUNDS: u32 = 2;

/// The texel that is loaded and stored.
const PLACE: [u32; 2] = [201, 77];

/// One surface, seen in two ways, and bytes of the CPU's to fill it from.
struct Subject<'a> {
    frontend: &'a mut Frontend,
    views: [Texture; 2],
    bytes: Vec<u8>,
}

/// A round of a case, with a value that no other round has. It returns the time of the part that counts.
type Round = fn(&mut Subject<'_>, u32) -> Result<Duration>;
type NativeRound = fn(&mut NativeTransfers, &mut [u8]) -> puck_vulkan::Result<()>;

const CASES: [(&str, Round, NativeRound); 5] = [
    ("upload", upload, |native, bytes| native.upload(bytes)),
    ("readback", read_back, |native, bytes| native.read_back(0, bytes)),
    ("aliasing", alias, |native, _| native.reinterpret()),
    ("unchanged texture", load_again, |native, _| native.idle()),
    ("unread target", store_again, |native, _| native.idle()),
];

fn timed<E>(work: impl FnOnce() -> Result<(), E>) -> Result<Duration, E> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

impl Subject<'_> {
    fn texel(&mut self) -> &mut [u8] {
        &mut self.bytes[self.views[0].offset(PLACE)..][..4]
    }

    fn read_texel(&self) -> Result<u32> {
        let mut bytes = [0; 4];
        self.frontend.read(self.views[0].address + self.views[0].offset(PLACE) as u64, &mut bytes)?;
        Ok(u32::from_le_bytes(bytes))
    }
}

fn upload(subject: &mut Subject<'_>, value: u32) -> Result<Duration> {
    subject.texel().copy_from_slice(&value.to_le_bytes());
    let Subject { frontend, views: [view, _], bytes } = subject;
    frontend.load(view, PLACE);
    let time = timed(|| frontend.write(view.address, bytes).and_then(|()| frontend.run()))?;
    frontend.expect([value]).map(|()| time)
}

fn read_back(subject: &mut Subject<'_>, value: u32) -> Result<Duration> {
    let Subject { frontend, views: [view, _], bytes } = subject;
    frontend.store(view, PLACE, value);
    let time = timed(|| frontend.run().and_then(|()| frontend.read(view.address, bytes)))?;
    ensure!(*subject.texel() == value.to_le_bytes(), "the CPU does not see what was stored");
    Ok(time)
}

fn alias(Subject { frontend, views: [first, second], .. }: &mut Subject<'_>, value: u32) -> Result<Duration> {
    // Every mode starts with the same texel.
    frontend.store(first, [0, 0], value);
    frontend.load(second, [0, 0]);
    let time = timed(|| frontend.run())?;
    frontend.expect([value]).map(|()| time)
}

fn load_again(subject: &mut Subject<'_>, _: u32) -> Result<Duration> {
    let expected = subject.read_texel()?;
    subject.frontend.load(&subject.views[0], PLACE);
    let time = timed(|| subject.frontend.run())?;
    subject.frontend.expect([expected]).map(|()| time)
}

fn store_again(Subject { frontend, views: [view, _], .. }: &mut Subject<'_>, value: u32) -> Result<Duration> {
    frontend.store(view, PLACE, value);
    frontend.load(view, PLACE);
    let time = timed(|| frontend.run())?;
    frontend.expect([value]).map(|()| time)
}

/// The time of each case in plain Vulkan, in microseconds.
fn native_times(bench: &Bench<'_>, extent: [u32; 2], noise: &[u8]) -> Result<Vec<f64>> {
    let mut native = NativeTransfers::new(&bench.host(), extent)?;
    let mut bytes = noise[..4 * (extent[0] * extent[1]) as usize].to_vec();
    let time = |&(_, _, round): &(_, _, NativeRound)| {
        let times = (0..COLD_ROUNDS + bench.samples).map(|_| timed(|| round(&mut native, &mut bytes)));
        Ok(median(times.collect::<Result<Vec<_>, _>>()?.split_off(COLD_ROUNDS as usize)))
    };
    let times = CASES.iter().map(time).collect::<Result<_>>()?;
    bytes.fill(0);
    native.read_back(1, &mut bytes)?;
    ensure!(noise.starts_with(&bytes), "the native copies have changed the texels");
    Ok(times)
}

/// Adds the bytes that each of `rounds` has moved and compared.
fn with_traffic(row: Row, [before, after]: [MemoryReport; 2], rounds: u32) -> Row {
    let counts = |it: MemoryReport| [it.compared, it.uploaded, it.read_back, it.loaded, it.written_back];
    let names = ["compared", "uploaded", "read_back", "loaded", "written_back"];
    let each =
        counts(before).into_iter().zip(counts(after)).map(|(from, to)| (to - from) / u64::from(rounds));
    names.into_iter().zip(each).fold(row, |row, (name, bytes)| row.detail(name, bytes))
}

fn measure_case(
    bench: &Bench<'_>,
    subject: &mut Subject<'_>,
    round: Round,
    first: u32,
) -> Result<(f64, [MemoryReport; 2])> {
    (first..first + COLD_ROUNDS).try_for_each(|value| round(subject, value).map(drop))?;
    let before = subject.frontend.gpu.memory_report()?;
    let times = (0..bench.samples).map(|index| round(subject, first + COLD_ROUNDS + index));
    Ok((median(times.collect::<Result<_>>()?), [before, subject.frontend.gpu.memory_report()?]))
}

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    let mut frontend = Frontend::new(bench.config(Guest::Ps5))?;
    for (size, extent) in SIZES {
        let view = |frontend: &Frontend, mode| frontend.texture(FREE.into(), mode, extent);
        let bytes = view(&frontend, TARGET)?.bytes();
        let noise: Vec<u32> = (0..bytes as u32 / 4).map(|word| word.wrapping_mul(0x9e37_79b9)).collect();
        let noise: &[u8] = bytemuck::cast_slice(&noise);
        let natives = native_times(bench, extent, noise)?;
        for help in Help::ALL {
            frontend.help = help;
            frontend.map(FREE.into(), bytes)?;
            let views = [view(&frontend, TARGET)?, view(&frontend, STANDARD)?];
            let mut subject = Subject { frontend: &mut frontend, views, bytes: noise.to_vec() };
            for (((case, round, _), &native), index) in CASES.into_iter().zip(&natives).zip(1..) {
                let name = format!("{case}, {}", help.name());
                bench.attempt(&name, || {
                    let (time, reports) = measure_case(bench, &mut subject, round, index << 24)?;
                    let row = Row::new("surfaces", &name, size, time, Unit::Microseconds).native(native);
                    bench.add(with_traffic(row, reports, bench.samples));
                    Ok(())
                });
            }
            frontend.unmap(FREE.into(), bytes)?;
        }
    }
    Ok(())
}
