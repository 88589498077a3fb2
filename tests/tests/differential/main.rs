//! Seeded programs run on the interpreter and on Puck, which must leave the same memory.
//!
//! The ignored test is the long run. These variables steer it:
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `PUCK_TEST_SEEDS` | The range of seeds, such as `0..100000` |
//! | `PUCK_TEST_SETTINGS` | The places in [`SETTINGS`] that the seeds take turns with, such as `012` |
//! | `PUCK_TEST_OPS` | Checks single instructions instead of programs: those that start as listed, such as `ds_,v_cvt` |

mod alu;
mod cases;
mod coverage;
mod kernels;
mod memory;
mod programs;
mod rig;
mod tolerance;
mod written;

use rig::{Rig, SETTINGS};

#[test]
#[ignore = "runs for as long as it is told to"]
fn long_run() {
    let range = std::env::var("PUCK_TEST_SEEDS").unwrap_or_else(|_| "0..1000".into());
    let (first, end) = range.split_once("..").expect("a range");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let names = std::env::var("PUCK_TEST_OPS");
    let chosen = std::env::var("PUCK_TEST_SETTINGS").unwrap_or_else(|_| "012345".into());
    let settings: Vec<_> = chosen.bytes().map(|digit| SETTINGS[usize::from(digit - b'0')]).collect();
    for (index, &setting) in settings.iter().enumerate() {
        let seeds: Vec<_> = seeds.clone().filter(|seed| *seed as usize % settings.len() == index).collect();
        // A machine keeps all its memory and pipelines, so each batch gets a new one.
        for seeds in seeds.chunks(250) {
            let mut rig = Rig::new(setting);
            match &names {
                Ok(part) => seeds.iter().for_each(|&seed| {
                    cases::check(&mut rig, seed, |op| {
                        part.split(',').any(|start| op.name().starts_with(start))
                    })
                }),
                Err(_) => programs::check(&mut rig, seeds.iter().copied(), u32::MAX),
            }
        }
    }
}
