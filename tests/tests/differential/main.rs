//! Seeded programs run on the interpreter and on Puck, which must leave the same memory.
//!
//! The ignored tests are the long runs. These variables steer them:
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `PUCK_TEST_SEEDS` | The range of seeds, such as `0..100000` |
//! | `PUCK_TEST_SETTINGS` | The places in [`SETTINGS`] that the seeds take turns with, such as `012` |
//! | `PUCK_TEST_LONG` | One seed in this many has a long program: 31 unless set |
//! | `PUCK_TEST_OPS` | For `many_cases`: the instructions that start as listed, such as `ds_,v_cvt` |

mod alu;
mod cases;
mod control;
mod coverage;
mod kernels;
mod memory;
mod modes;
mod programs;
mod proofs;
mod random;
mod rig;
mod tolerance;
mod written;

use std::ops::Range;

use programs::{Generator, Program, Size};
use rig::{Rig, SETTINGS, Setting};

/// How many seeds go between two reports. A machine keeps all its memory and pipelines, so it is replaced then.
const BATCH: u64 = 1000;

fn seeds() -> Range<u64> {
    let range = std::env::var("PUCK_TEST_SEEDS").unwrap_or_else(|_| "0..1000".into());
    let (first, end) = range.split_once("..").expect("a range");
    first.parse().unwrap()..end.parse().unwrap()
}

fn settings() -> Vec<Setting> {
    let chosen = std::env::var("PUCK_TEST_SETTINGS").unwrap_or_else(|_| "012".into());
    chosen.bytes().map(|digit| SETTINGS[usize::from(digit - b'0')]).collect()
}

/// Gives `judge` the program of each seed, and reports after each batch.
fn each_program(judge: fn(Setting, Vec<Program>) -> Vec<u64>) {
    let (seeds, settings, mut failed) = (seeds(), settings(), Vec::new());
    let generators: Vec<_> = settings.iter().map(|&setting| Generator::new(setting)).collect();
    let period = std::env::var("PUCK_TEST_LONG").map_or(31, |text| text.parse().unwrap());
    let size = |seed: u64| if seed.is_multiple_of(period) { Size::Long } else { Size::Brief };
    for first in seeds.clone().step_by(BATCH as usize) {
        let end = seeds.end.min(first + BATCH);
        for (index, (&setting, generator)) in settings.iter().zip(&generators).enumerate() {
            let own = (first..end).filter(|&seed| seed as usize % settings.len() == index);
            failed.extend(judge(setting, own.map(|seed| generator.program(seed, size(seed))).collect()));
        }
        println!("seeds {}..{end}: {} programs, {} failed", seeds.start, end - seeds.start, failed.len());
    }
    assert_eq!(failed, [0; 0], "the seeds that fail");
}

#[test]
#[ignore = "runs for as long as it is told to"]
fn long_run() {
    each_program(random::differing);
}

#[test]
#[ignore = "runs for as long as it is told to"]
fn long_validation() {
    each_program(random::invalid);
}

#[test]
#[ignore = "runs for as long as it is told to"]
fn many_cases() {
    let (names, settings) = (std::env::var("PUCK_TEST_OPS").unwrap_or_default(), settings());
    for seed in seeds() {
        let mut rig = Rig::new(settings[seed as usize % settings.len()]);
        cases::check(&mut rig, seed, |op| names.split(',').any(|start| op.name().starts_with(start)));
    }
}
