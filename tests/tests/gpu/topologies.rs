//! Every topology, with each width of index, restarts, either provoking vertex and the ids of primitives.
//!
//! The pictures follow from the tables of Vulkan's "Primitive Topologies" and OpenGL's "Flatshading".

use puck_command_processor::IndexType;
use puck_hardware::registers::*;
use puck_tests::{Machine, Shape, Vertex};

type Point = (f32, f32);

// The corners of 4 by 2 pixels, whose diagonals miss every pixel centre.
const A: Point = (0.0, 0.0);
const B: Point = (4.0, 0.0);
const C: Point = (4.0, 2.0);
const D: Point = (0.0, 2.0);
// In its corner pixels. Hosts differ on a line that ends exactly at a pixel's centre.
const E: Point = (0.375, 0.625);
const F: Point = (3.375, 0.375);
const G: Point = (3.625, 1.375);
const H: Point = (0.625, 1.625);
/// A neighbour, which is never drawn.
const X: Point = (1.0, 7.0);

/// VGT_PRIMITIVE_TYPE, a run of vertices, and three pictures of two rows: the vertex that provokes first, the one
/// that provokes last, and the primitive, all counted from 1.
const CASES: [(u32, &[Point], [&str; 3]); 14] = [
    (1, &[E, G], ["1... ...2", "1... ...2", "1... ...2"]),
    (2, &[E, F, G, H, X], ["111. .333", "222. .444", "111. .222"]),
    (3, &[E, F, G, H], ["1112 .333", "2223 .444", "1112 .333"]),
    (18, &[E, F, G, H], ["1112 4333", "2223 1444", "1112 4333"]),
    (10, &[X, E, F, X], ["222. ....", "333. ....", "111. ...."]),
    (11, &[X, E, F, G, X], ["2223 ....", "3334 ....", "1112 ...."]),
    (4, &[A, B, D, X], ["111. 1...", "333. 3...", "111. 1..."]),
    (5, &[A, B, C, D], ["3222 3332", "4333 4443", "2111 2221"]),
    (6, &[A, B, D, C], ["1112 1222", "3334 3444", "1112 1222"]),
    (12, &[A, X, B, X, D, X], ["111. 1...", "555. 5...", "111. 1..."]),
    (13, &[A, X, B, X, D, X, C, X], ["1113 1333", "5557 5777", "1112 1222"]),
    (19, &[A, B, C, D, X], ["1111 1111", "4444 4444", "1111 1111"]),
    (20, &[A, B, D, C], ["1111 1111", "4444 4444", "1111 1111"]),
    (21, &[A, (2.0, 0.0), B, C, D], ["1111 1111", "1111 1111", "1111 1111"]),
];

/// The run, and a copy four pixels to its right. The values count each from 1.
fn two_runs(run: &[Point]) -> Vec<Vertex> {
    let moved = |by: f32| {
        run.iter().zip(1u8..).map(move |(&(x, y), value)| Vertex::at(x + by, y).value(value.into()))
    };
    moved(0.0).chain(moved(4.0)).collect()
}

/// Draws both runs, with a restart between them.
fn draw(machine: &mut Machine, topology: u32, length: usize, kind: IndexType) {
    let (length, bytes) = (length as u32, kind.bytes() as usize);
    let indices = (0..length).chain([u32::MAX]).chain(length..2 * length);
    let indices = machine
        .buffer(&indices.flat_map(|index| index.to_le_bytes().into_iter().take(bytes)).collect::<Vec<_>>());
    machine.set(PaSuPointSize(0).with_width(8).with_height(8)).set(PaSuLineCntl(0).with_width(8));
    machine.set(GeMultiPrimIbResetEn(0).with_reset_en(true)).set(VgtMultiPrimIbResetIndx(u32::MAX));
    machine.set(VgtPrimitiveType(topology)).draw_indexed(indices.address, kind, 2 * length + 1);
}

#[test]
fn every_topology_restarts_and_is_provoked_by_either_end() {
    for mut machine in Machine::variants() {
        machine.flat_pixel_shader();
        for (topology, run, pictures) in CASES {
            machine.vertices(&two_runs(run));
            for (kind, last) in [(IndexType::U8, false), (IndexType::U16, true), (IndexType::U32, false)] {
                println!("topology {topology}, {kind:?}, last: {last}");
                let target = machine.color_target(Shape::COLOR);
                machine.set(PaSuScModeCntl(0).with_provoking_vtx_last(last));
                draw(&mut machine, topology, run.len(), kind);
                let rows: Vec<_> = pictures[usize::from(last)].split(' ').map(|row| row.repeat(2)).collect();
                machine.expect_rows(&target, &rows);
            }
        }
    }
}

#[test]
fn primitive_ids_count_whole_polygons_and_go_on_after_a_restart() {
    let mut machine = Machine::new();
    machine.flat_pixel_shader();
    for (topology, run, [.., picture]) in CASES {
        println!("topology {topology}");
        let target = machine.color_target(Shape::COLOR);
        machine.legacy_vertices_through(&two_runs(run), "v_add_nc_u32 v2, 1, v2\nv_cvt_f32_u32 v14, v2");
        draw(&mut machine, topology, run.len(), IndexType::U16);
        let count = picture.bytes().max().unwrap() - b'0';
        let later = |digit: u8| char::from(if digit == b'.' { digit } else { digit + count });
        let rows: Vec<String> =
            picture.split(' ').map(|row| row.chars().chain(row.bytes().map(later)).collect()).collect();
        machine.expect_rows(&target, &rows);
    }
}
