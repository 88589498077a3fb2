//! The decoder and the printer.

use std::hint::black_box;

use anyhow::Result;
use puck_capture::Input;

use super::{recompiler, sections};

pub fn run(bytes: &[u8]) {
    let words = sections::words(bytes);
    for rest in (0..words.len()).map(|start| &words[start..]) {
        let instruction = match puck_isa::decode(rest) {
            Ok(instruction) => instruction,
            Err(error) => {
                black_box(error.to_string());
                continue;
            }
        };
        let own = &rest[..instruction.dwords.into()];
        assert_eq!(
            puck_isa::decode(own).ok(),
            Some(instruction),
            "what follows {own:x?} changes its meaning"
        );
        assert!(puck_isa::decode(&own[..own.len() - 1]).is_err(), "{own:x?} is too long");
        for wave64 in [false, true] {
            black_box(instruction.display(wave64).to_string());
            black_box((instruction.reads(wave64), instruction.writes(wave64)));
        }
        black_box([0, u64::MAX].map(|address| instruction.branch_target(address)));
    }
}

pub fn seeds(input: &Input) -> Result<Vec<Vec<u8>>> {
    recompiler::pieces_read(input, 4)
}
