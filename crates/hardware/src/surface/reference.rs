//! Layouts against two outside sources: AMD's address library, and measurements on a PS5.

use super::*;
use crate::Guest::{self, Navi10, Navi21, Ps5};

/// The extent, whether it is a volume, the levels and the samples of: 1D layers, 2D layers, a cube, a volume, and
/// layers of two, four and eight samples.
const SHAPES: [([u32; 3], bool, u32, u32); 7] = [
    ([5000, 1, 3], false, 13, 1),
    ([1100, 700, 5], false, 11, 1),
    ([96, 96, 6], false, 7, 1),
    ([150, 90, 70], true, 8, 1),
    ([700, 300, 5], false, 1, 2),
    ([700, 300, 5], false, 1, 4),
    ([700, 300, 5], false, 1, 8),
];

/// For each guest, mode and shape, the [`digest`] of the answers of the address library in Mesa 22.3.6. Zero stands
/// for a shape that the mode does not have. The `_T` modes were asked for as partially resident.
const DIGESTS: [(Guest, u32, [u32; 7]); 30] = [
    (Navi10, 0, [0xcea3_7ffb, 0x0a2b_173a, 0x3a85_753d, 0xefda_40d7, 0, 0, 0]),
    (Navi10, 1, [0, 0x6667_8ea5, 0x4d7a_b055, 0, 0, 0, 0]),
    (Navi10, 2, [0, 0xe9fb_7675, 0xcdcf_fbed, 0, 0, 0, 0]),
    (Navi10, 5, [0, 0x71a1_5d85, 0xd347_5823, 0xc178_0257, 0, 0, 0]),
    (Navi10, 6, [0, 0xf535_4555, 0x539c_a3bb, 0, 0, 0, 0]),
    (Navi10, 9, [0, 0xbc3e_f295, 0x9796_98a3, 0x2055_fc17, 0, 0, 0]),
    (Navi10, 10, [0, 0x3fd2_da65, 0x17eb_e43b, 0, 0, 0, 0]),
    (Navi10, 17, [0, 0x49aa_a395, 0x3e5d_a0a3, 0xb669_0c17, 0, 0, 0]),
    (Navi10, 18, [0, 0xcd3e_8b65, 0xbeb2_ec3b, 0, 0, 0, 0]),
    (Navi10, 21, [0, 0xeb1a_d485, 0x1c17_2c23, 0x99c4_bb57, 0, 0, 0]),
    (Navi10, 22, [0, 0x6eae_bc55, 0x9c6c_77bb, 0, 0, 0, 0]),
    (Navi10, 24, [0x8bc8_09f3, 0x4297_136d, 0x437b_e015, 0x61cf_af7b, 0x8d7f_6878, 0x03be_bc08, 0xec47_bf28]),
    (Navi10, 25, [0, 0x16ee_f195, 0x40b1_d8a3, 0x8eb2_b517, 0, 0, 0]),
    (Navi10, 26, [0, 0x9a82_d965, 0xc107_243b, 0xf0f7_492f, 0, 0, 0]),
    (Navi10, 27, [0x7da1_8f79, 0xeb22_97e5, 0xbe0e_9d3b, 0x285e_b92f, 0x12a1_df2c, 0x15e9_9c2c, 0x2f37_992c]),
    (Navi21, 0, [0xcea3_7ffb, 0x0a2b_173a, 0x3a85_753d, 0xefda_40d7, 0, 0, 0]),
    (Navi21, 1, [0, 0x6667_8ea5, 0x4d7a_b055, 0, 0, 0, 0]),
    (Navi21, 2, [0, 0x8d25_7cb5, 0x345e_3c2d, 0, 0, 0, 0]),
    (Navi21, 5, [0, 0x71a1_5d85, 0xd347_5823, 0xc178_0257, 0, 0, 0]),
    (Navi21, 6, [0, 0x985f_4b95, 0xba2a_e3fb, 0, 0, 0, 0]),
    (Navi21, 9, [0, 0xbc3e_f295, 0x9796_98a3, 0x2055_fc17, 0, 0, 0]),
    (Navi21, 10, [0, 0xe2fc_e0a5, 0x7e7a_247b, 0, 0, 0, 0]),
    (Navi21, 17, [0, 0x49aa_a395, 0x3e5d_a0a3, 0xb669_0c17, 0, 0, 0]),
    (Navi21, 18, [0, 0x7068_91a5, 0x2541_2c7b, 0, 0, 0, 0]),
    (Navi21, 21, [0, 0xeb1a_d485, 0x1c17_2c23, 0x99c4_bb57, 0, 0, 0]),
    (Navi21, 22, [0, 0x11d8_c295, 0x02fa_b7fb, 0, 0, 0, 0]),
    (Navi21, 24, [0x0482_21f3, 0x5375_40ed, 0x821b_c115, 0xa525_32fb, 0xf180_c578, 0xe999_9908, 0x4194_7928]),
    (Navi21, 25, [0, 0x16ee_f195, 0x40b1_d8a3, 0x8eb2_b517, 0, 0, 0]),
    (Navi21, 26, [0, 0x3dac_dfa5, 0x2795_647b, 0xd3ec_9c2f, 0, 0, 0]),
    (Navi21, 27, [0x224f_4929, 0xcb5c_9845, 0x7723_7bb3, 0x365c_a70f, 0x9205_8b9c, 0xe374_bc9c, 0x488f_9d9c]),
];

fn plane(mode: u32, element_bytes: u32, width: u32, height: u32) -> Surface {
    Surface::plane(GuestAddress::new(0), mode, element_bytes, width, height)
}

/// Folds the size, and 16 addresses in each level, for each element size that the library has an answer for.
fn digest(guest: Guest, mode: u32, shape: usize) -> Result<u32, SurfaceError> {
    let ([width, height, slices], volume, levels, samples) = SHAPES[shape];
    let largest = match mode {
        24 if samples == 1 => 8,
        24 => 4,
        26 if volume => 4,
        _ => 16,
    };
    let mut digest = 0u32;
    let mut fold = |number: u64| digest = digest.wrapping_mul(31).wrapping_add(number as u32);
    for bytes in [1, 2, 4, 8, 16].into_iter().filter(|&bytes| bytes <= largest) {
        let layout =
            Surface { slices, volume, levels, samples, ..plane(mode, bytes, width, height) }.layout(guest)?;
        fold(layout.whole(slices).end >> 8);
        for (level, probe) in (0..levels).flat_map(|level| (1..=16).map(move |probe| (level, probe))) {
            let [width, height, depth] = [width, height, slices].map(|size| (size >> level).max(1));
            let slice = probe * 101 % if volume { depth } else { slices };
            fold(
                layout.address(level, [probe * 7919 % width, probe * 4099 % height, slice, probe % samples]),
            );
        }
    }
    Ok(digest)
}

#[test]
fn every_mode_and_shape_agrees_with_amds_address_library() {
    for (guest, mode, digests) in DIGESTS {
        // The console has Navi 10's pipes. Only the mip tail of small depth elements differs.
        let guests = [guest, if guest == Navi10 && mode != 24 { Ps5 } else { guest }];
        for (guest, (shape, expected)) in
            guests.into_iter().flat_map(|it| (0..).zip(digests).map(move |row| (it, row)))
        {
            // One row is laid out like any other 2D surface, even in the modes that drivers do not use for it.
            if (shape, expected) != (0, 0) {
                assert_eq!(
                    digest(guest, mode, shape).unwrap_or(0),
                    expected,
                    "{guest}, mode {mode}, shape {shape}"
                );
            }
        }
    }
}

#[test]
fn mip_chains_are_where_the_console_has_them() {
    let tiled = Surface { levels: 5, ..plane(27, 4, 256, 256) }.layout(Ps5).unwrap();
    let levels = [0, 1, 2, 3, 4];
    assert_eq!(levels.map(|level| tiled.address(level, [0; 4])), [0x2_0000, 0x1_0000, 0x8400, 0x4800, 0x800]);
    let middle = |level| tiled.address(level, [(128 >> level) - 1, (128 >> level) - 1, 0, 0]);
    assert_eq!(levels.map(middle), [0x2_f0fc, 0x1_3cfc, 0xb4fc, 0x58fc, 0x8fc]);
    assert_eq!(tiled.whole(1).end, 0x6_0000);

    let linear = Surface { levels: 8, ..plane(LINEAR, 4, 224, 195) }.layout(Ps5).unwrap();
    let starts: Vec<u64> = linear.levels.iter().map(|level| level.offset).collect();
    assert_eq!(starts, [0x1_2800, 0x6400, 0x3300, 0x1a00, 0xd00, 0x600, 0x200, 0]);
    assert_eq!(linear.whole(1).end, 275_456);
}

#[test]
fn samples_and_wide_texels_are_where_the_console_has_them() {
    let of_samples = |mode| {
        let layout = Surface { samples: 4, ..plane(mode, 4, 64, 64) }.layout(Ps5).unwrap();
        [0, 1, 2, 3].map(|sample| layout.address(0, [0, 0, 0, sample]))
    };
    assert_eq!(of_samples(27), [0, 0x4000, 0x8000, 0xc000]);
    assert_eq!(of_samples(24), [0, 4, 8, 12]);

    // Blocks are 64 texels square. An odd column of them flips bit 5 of y, and an odd row bit 5 of x.
    let wide = plane(27, 16, 128, 128).layout(Ps5).unwrap();
    let place = |x, y| wide.address(0, [x, y, 0, 0]) % 0x1_0000;
    assert_eq!([place(64 + 3, 9), place(3, 64 + 9)], [place(3, 9 ^ 32), place(3 ^ 32, 9)]);
}
