//! A short, seeded run of each target and of the mutations.

use std::fs;
use std::path::Path;
use std::process::Command;

use puck_gpu::CaptureOptions;
use puck_tests::{Machine, Shape, rectangle};
use tempfile::TempDir;

/// A folder with `in.puck`: a draw, and a dispatch that reads its target.
fn folder() -> TempDir {
    let (folder, mut machine) = (TempDir::new().unwrap(), Machine::new());
    machine.gpu.start_capture(&folder.path().join("in.puck"), CaptureOptions::default()).unwrap();
    let (target, result) = (machine.color_target(Shape::COLOR), machine.buffer(&[0u32; 8]));
    machine.flat_pixel_shader().draw_vertices(&rectangle(0..3, 0..8));
    machine.barrier();
    let source = "image_load v2, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D
        v_lshlrev_b32 v0, 2, v0
        s_waitcnt vmcnt(0)
        buffer_store_dword v2, v0, s[8:11], 0 offen";
    machine.compute_shader([8, 1, 1], &[&target.descriptor()[..], &result.raw()].concat(), source);
    machine.dispatch([1; 3]).run();
    machine.gpu.stop_capture().unwrap();
    folder
}

fn fuzz(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_puck-fuzz"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{out}{err}");
    out
}

#[test]
fn every_target_takes_its_seeds_with_bits_flipped() {
    let (folder, mut rng) = (folder(), fastrand::Rng::with_seed(1));
    for target in ["packets", "instructions", "descriptors", "scenes", "captures", "recompiler"] {
        fuzz(folder.path(), &format!("seeds {target} {target} in.puck"));
        let files = fs::read_dir(folder.path().join(target)).unwrap();
        let mut seeds: Vec<_> = files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
        seeds.sort();
        assert!(!seeds.is_empty(), "{target} has no seeds");
        let names = (0..60).map(|number| {
            let (mut bytes, name) = (seeds[number % seeds.len()].clone(), format!("{target}/{number}"));
            let at = rng.usize(..bytes.len());
            bytes[at] ^= 1 << rng.u8(..8);
            fs::write(folder.path().join(&name), bytes).unwrap();
            name
        });
        fuzz(folder.path(), &format!("check {target} {}", names.collect::<Vec<_>>().join(" ")));
    }
}

#[test]
fn mutated_streams_run_or_are_reported() {
    let summary = fuzz(folder().path(), "mutate in.puck --count 60");
    assert!(
        summary.ends_with(" 0 broke Puck\n") && !summary.contains(" 0 had") && !summary.contains(" 0 ran"),
        "{summary}"
    );
}
