use super::*;
use crate::Guest::{Navi10, Navi21, Ps5};

fn plane(address: u64, mode: u32, width: u32, height: u32) -> Surface {
    Surface::plane(GuestAddress::new(address), mode, 4, width, height)
}

#[test]
fn small_levels_lie_where_amds_address_library_puts_them() {
    let cases = [
        (Navi10, 0, false, 8, [122, 55, 5], 5, 3, [12, 0, 4, 0], 0x4b860),
        (Navi10, 2, false, 8, [134, 1, 1], 5, 4, [4, 0, 0, 0], 0x40),
        (Navi10, 5, true, 2, [1689, 4, 1], 7, 5, [31, 0, 0, 0], 0x7242),
        (Navi21, 9, false, 2, [216, 1520, 7], 7, 4, [5, 78, 1, 0], 0x18c16a),
        (Navi21, 17, true, 2, [1467, 25, 13], 11, 2, [346, 2, 2, 0], 0x179c70),
        (Navi10, 22, false, 1, [1917, 37, 30], 6, 3, [78, 3, 14, 0], 0x34c35e),
        (Navi10, 24, false, 16, [1560, 143, 1], 7, 2, [129, 24, 0, 0], 0xa4310),
        (Navi21, 24, false, 8, [73, 531, 38], 10, 5, [1, 10, 8, 0], 0xa04648),
        (Navi21, 26, true, 2, [166, 740, 9], 10, 4, [7, 6, 0, 0], 0x11452),
        (Navi10, 27, false, 1, [126, 57, 8], 3, 2, [0, 11, 5, 0], 0x52f18),
        (Navi21, 27, true, 1, [201, 1591, 41], 8, 5, [4, 41, 0, 0], 0x9494),
    ];
    for (guest, mode, volume, element_bytes, [width, height, slices], levels, level, at, expected) in cases {
        let surface = Surface { element_bytes, slices, volume, levels, ..plane(0, mode, width, height) };
        assert_eq!(surface.layout(guest).unwrap().address(level, at), expected, "{surface:?}");
    }
}

#[test]
fn a_4k_frame_is_30_by_17_blocks() {
    let layout = plane(0x2_0020_0000, 27, 3840, 2160).layout(Ps5).unwrap();
    assert_eq!(layout.whole(1), 0x2_0020_0000..0x2_0020_0000 + 30 * 17 * 0x1_0000);
}

#[test]
fn detiling_follows_the_addresses_and_the_pipe_xor() {
    for (address, mode) in [(0x1_0000, LINEAR), (0x1_0100, 9), (0x1_0500, 27)] {
        let layout = plane(address, mode, 300, 140).layout(Navi21).unwrap();
        let range = layout.range(0, 0..1);
        let bytes: Vec<u8> = range.clone().step_by(4).flat_map(|at| (at as u32).to_le_bytes()).collect();
        let pixels = (0..140).flat_map(|y| (0..300).map(move |x| [x, y, 0, 0]));
        let expected: Vec<u8> = pixels.flat_map(|at| (layout.address(0, at) as u32).to_le_bytes()).collect();
        let mut rows = vec![0; expected.len()];
        layout.detile(&bytes, 300, &mut rows);
        assert!(rows == expected, "mode {mode}");
        assert_eq!(layout.address(0, [0; 4]), address);
    }
}

#[test]
fn impossible_surfaces_are_refused() {
    let refused = |surface: Surface| surface.layout(Navi21).unwrap_err();
    assert!(matches!(refused(plane(0, 3, 8, 8)), SurfaceError::Mode(_)));
    assert!(matches!(refused(Surface { samples: 4, ..plane(0, LINEAR, 8, 8) }), SurfaceError::Mode(_)));
    assert!(matches!(refused(plane(0, 27, 0, 8)), SurfaceError::Size(_)));
    assert!(matches!(refused(plane(0xffff_ffff_0000, 27, 512, 512)), SurfaceError::End(_)));
}
