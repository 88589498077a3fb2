//! Random register values that favour the edges of each type.

use fastrand::Rng;

/// A dword that is often special as an integer, a single, two halves or the top of a double.
pub fn telling_dword(rng: &mut Rng) -> u32 {
    const HALVES: [u32; 12] =
        [0, 1, 0x3ff, 0x400, 0x3800, 0x3c00, 0x4100, 0x7bff, 0x7c00, 0x7e00, 0x7fff, 0xff];
    const SINGLES: [f32; 12] = [
        0.0,
        0.5,
        1.0,
        1.5,
        2.5,
        255.5,
        65520.0,
        2147483648.0,
        f32::MAX,
        f32::MIN_POSITIVE,
        f32::INFINITY,
        f32::NAN,
    ];
    let sign = rng.u32(..2);
    match rng.u8(..10) {
        0 => rng.u32(..70),
        1 => rng.i32(-70..0) as u32,
        2 => (1u32 << rng.u8(..32)).wrapping_sub(sign),
        3 => SINGLES[rng.usize(..SINGLES.len())].to_bits() | sign << 31,
        4 | 5 => ((rng.f32() - 0.5) * f32::from(2u16 << rng.u8(..10))).to_bits(),
        6 => {
            (HALVES[rng.usize(..HALVES.len())] << 16 | HALVES[rng.usize(..HALVES.len())])
                ^ rng.u32(..) & 0x8000_8000
        }
        7 => rng.u32(..) & 0x87ff_87ff | 0x3800_4000,
        _ => rng.u32(..),
    }
}
