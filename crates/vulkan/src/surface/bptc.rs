//! The tables that define BC6H and BC7, in the form that `bptc.glsl` reads.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable};

/// For each partition of a block in two, the subset of each texel: one bit each.
#[rustfmt::skip]
const HALVES: [u32; 64] = [
    0xcccc, 0x8888, 0xeeee, 0xecc8, 0xc880, 0xfeec, 0xfec8, 0xec80, 0xc800, 0xffec, 0xfe80, 0xe800,
    0xffe8, 0xff00, 0xfff0, 0xf000, 0xf710, 0x008e, 0x7100, 0x08ce, 0x008c, 0x7310, 0x3100, 0x8cce,
    0x088c, 0x3110, 0x6666, 0x366c, 0x17e8, 0x0ff0, 0x718e, 0x399c, 0xaaaa, 0xf0f0, 0x5a5a, 0x33cc,
    0x3c3c, 0x55aa, 0x9696, 0xa55a, 0x73ce, 0x13c8, 0x324c, 0x3bdc, 0x6996, 0xc33c, 0x9966, 0x0660,
    0x0272, 0x04e4, 0x4e40, 0x2720, 0xc936, 0x936c, 0x39c6, 0x639c, 0x9336, 0x9cc6, 0x817e, 0xe718,
    0xccf0, 0x0fcc, 0x7744, 0xee22,
];

/// For each partition in three, two bits each.
#[rustfmt::skip]
const THIRDS: [u32; 64] = [
    0xaa68_5050, 0x6a5a_5040, 0x5a5a_4200, 0x5450_a0a8, 0xa5a5_0000, 0xa0a0_5050, 0x5555_a0a0, 0x5a5a_5050,
    0xaa55_0000, 0xaa55_5500, 0xaaaa_5500, 0x9090_9090, 0x9494_9494, 0xa4a4_a4a4, 0xa9a5_9450, 0x2a0a_4250,
    0xa594_5040, 0x0a42_5054, 0xa5a5_a500, 0x55a0_a0a0, 0xa8a8_5454, 0x6a6a_4040, 0xa4a4_5000, 0x1a1a_0500,
    0x0050_a4a4, 0xaaa5_9090, 0x1469_6914, 0x6969_1400, 0xa085_85a0, 0xaa82_1414, 0x50a4_a450, 0x6a5a_0200,
    0xa9a5_8000, 0x5090_a0a8, 0xa8a0_9050, 0x2424_2424, 0x00aa_5500, 0x2492_4924, 0x2449_9224, 0x50a5_0a50,
    0x500a_a550, 0xaaaa_4444, 0x6666_0000, 0xa5a0_a5a0, 0x50a0_50a0, 0x6928_6928, 0x44aa_aa44, 0x6666_6600,
    0xaa44_4444, 0x54a8_54a8, 0x9580_9580, 0x9696_9600, 0xa854_54a8, 0x8095_9580, 0xaa14_1414, 0x9696_0000,
    0xaaaa_1414, 0xa050_50a0, 0xa0a5_a5a0, 0x9600_0000, 0x4080_4080, 0xa9a8_a9a8, 0xaaaa_aa44, 0x2a4a_5254,
];

/// A digit for each partition: the texel whose index is one bit short in the second of two subsets, and in the
/// second and the third of three.
const ANCHORS: [&str; 3] = [
    "fffffffffffffffff282288f28228822ff6828ff28222ff66268ff22fffff22f",
    "33ff83ff88666533338f336a588685ff8f356a8ff3f5ffff3f55585a5a8dfc33",
    "f883ff38fffffff8f8f3f8f83f6affa8f3faa89a6f8f3668f3ffffffffff3ff8",
];

/// The mode numbers of BC6H, and the endpoint bits that follow them. `gy3:0` is bits 0 to 3 of the green of the
/// third endpoint, out of w, x, y and z.
const HEADERS: [(usize, &str); 14] = [
    (0, "gy4 by4 bz4 rw9:0 gw9:0 bw9:0 rx4:0 gz4 gy3:0 gx4:0 bz0 gz3:0 bx4:0 bz1 by3:0 ry4:0 bz2 rz4:0 bz3"),
    (
        1,
        "gy5 gz5:4 rw6:0 bz1:0 by4 gw6:0 by5 bz2 gy4 bw6:0 bz3 bz4:5 rx5:0 gy3:0 gx5:0 gz3:0 bx5:0 by3:0 ry5:0 rz5:0",
    ),
    (2, "rw9:0 gw9:0 bw9:0 rx4:0 rw10 gy3:0 gx3:0 gw10 bz0 gz3:0 bx3:0 bw10 bz1 by3:0 ry4:0 bz2 rz4:0 bz3"),
    (
        6,
        "rw9:0 gw9:0 bw9:0 rx3:0 rw10 gz4 gy3:0 gx4:0 gw10 gz3:0 bx3:0 bw10 bz1 by3:0 ry3:0 bz0 bz2 rz3:0 gy4 bz3",
    ),
    (
        10,
        "rw9:0 gw9:0 bw9:0 rx3:0 rw10 by4 gy3:0 gx3:0 gw10 bz0 gz3:0 bx4:0 bw10 by3:0 ry3:0 bz2:1 rz3:0 bz3:4",
    ),
    (14, "rw8:0 by4 gw8:0 gy4 bw8:0 bz4 rx4:0 gz4 gy3:0 gx4:0 bz0 gz3:0 bx4:0 bz1 by3:0 ry4:0 bz2 rz4:0 bz3"),
    (18, "rw7:0 gz4 by4 gw7:0 bz2 gy4 bw7:0 bz4:3 rx5:0 gy3:0 gx4:0 bz0 gz3:0 bx4:0 bz1 by3:0 ry5:0 rz5:0"),
    (
        22,
        "rw7:0 bz0 by4 gw7:0 gy4:5 bw7:0 gz5 bz4 rx4:0 gz4 gy3:0 gx5:0 gz3:0 bx4:0 bz1 by3:0 ry4:0 bz2 rz4:0 bz3",
    ),
    (
        26,
        "rw7:0 bz1 by4 gw7:0 by5 gy4 bw7:0 bz4:5 rx4:0 gz4 gy3:0 gx4:0 bz0 gz3:0 bx5:0 by3:0 ry4:0 bz2 rz4:0 bz3",
    ),
    (
        30,
        "rw5:0 gz4 bz1:0 by4 gw5:0 gy5 by5 bz2 gy4 bw5:0 gz5 bz3 bz4:5 rx5:0 gy3:0 gx5:0 gz3:0 bx5:0 by3:0 ry5:0 rz5:0",
    ),
    (3, "rw9:0 gw9:0 bw9:0 rx9:0 gx9:0 bx9:0"),
    (7, "rw9:0 gw9:0 bw9:0 rx8:0 rw10 gx8:0 gw10 bx8:0 bw10"),
    (11, "rw9:0 gw9:0 bw9:0 rx7:0 rw10:11 gx7:0 gw10:11 bx7:0 bw10:11"),
    (15, "rw9:0 gw9:0 bw9:0 rx3:0 rw10:15 gx3:0 gw10:15 bx3:0 bw10:15"),
];

/// Marks a bit of a BC6H block that belongs to no endpoint.
const UNUSED: u8 = 0xff;

/// The block `Tables` of `bptc.glsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tables {
    subsets: [[u32; 64]; 2],
    anchors: [[u32; 64]; 3],
    /// By mode number and bit of the block: its endpoint, channel and place, in two, two and four bits.
    headers: [[u8; 128]; 32],
}

pub static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let mut tables =
        Tables { subsets: [HALVES, THIRDS], anchors: [[0; 64]; 3], headers: [[UNUSED; 128]; 32] };
    for (anchors, digits) in tables.anchors.iter_mut().zip(ANCHORS) {
        anchors
            .iter_mut()
            .zip(digits.chars().filter_map(|digit| digit.to_digit(16)))
            .for_each(|(to, it)| *to = it);
    }
    for (mode, fields) in HEADERS {
        let header = &mut tables.headers[mode][if mode < 2 { 2 } else { 5 }..];
        header.iter_mut().zip(fields.split(' ').flat_map(field_bits)).for_each(|(to, bit)| *to = bit);
    }
    tables
});

fn field_bits(field: &str) -> impl Iterator<Item = u8> {
    let place = |names: &str, at: usize| names.find(&field[at..=at]).expect("the table is well formed") as u8;
    let (last, first) = field[2..].split_once(':').unwrap_or((&field[2..], &field[2..]));
    let [first, last] = [first, last].map(|bit| bit.parse::<u8>().expect("the table is well formed"));
    let name = place("wxyz", 1) << 6 | place("rgb", 0) << 4;
    (0..=first.abs_diff(last)).map(move |step| name | if first < last { first + step } else { first - step })
}
