//! LLVM's AMDGPU tools as tests use them, and inputs for the programs that they make.
//!
//! Assembly text or C goes in and machine code comes out, or the reverse. This crate knows nothing of Puck's own
//! decoder, so that it can serve as its oracle. It panics when a tool is missing or fails.

mod kernel;
mod sweep;
mod values;

use std::io::{Seek, Write};
use std::process::{Command, Output};

pub use kernel::Kernel;
use object::{Object, ObjectSection};
pub use sweep::{Listed, assemble_each, disassemble, instruction_set};
pub use values::telling_dword;

/// The processors whose instructions Puck supports, the console's first.
pub const PROCESSORS: [&str; 3] = ["gfx1013", "gfx1030", "gfx1010"];

/// Assembles a program, labels included, for the first of [`PROCESSORS`] that accepts it.
///
/// # Panics
/// With LLVM's messages for gfx1013, if none does.
pub fn assemble(source: &str, wave64: bool) -> Vec<u32> {
    let mut messages = None;
    for processor in PROCESSORS {
        let output = llvm_mc(processor, wave64, &["-filetype=obj"], source);
        if output.status.success() {
            return text_section(&output.stdout);
        }
        messages.get_or_insert(output.stderr);
    }
    panic!("llvm-mc-19 refused the program:\n{}", String::from_utf8_lossy(&messages.unwrap_or_default()))
}

/// Runs `llvm-mc-19` on `input`, whether or not it then succeeds.
fn llvm_mc(processor: &str, wave64: bool, arguments: &[&str], input: &str) -> Output {
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).expect("room for the input");
    Command::new("llvm-mc-19")
        .args(["-triple=amdgcn", &format!("-mcpu={processor}")])
        .args(wave64.then_some("-mattr=+wavefrontsize64"))
        .args(arguments)
        .stdin(file)
        .output()
        .expect("llvm-mc-19 is installed")
}

/// The dwords of an ELF file's `.text` section.
fn text_section(elf: &[u8]) -> Vec<u32> {
    let file = object::File::parse(elf).expect("an ELF file");
    let text = file.section_by_name(".text").and_then(|section| section.data().ok()).unwrap_or_default();
    dwords(text)
}

fn dwords(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
