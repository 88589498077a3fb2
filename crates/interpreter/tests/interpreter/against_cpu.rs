//! C kernels give the same words on the interpreter as on the CPU.

use puck_assembler::{Kernel, telling_dword};
use puck_interpreter::Dispatch;

use crate::{INPUT, OUTPUT, SCRATCH, run};

fn check(kernel: Kernel) {
    let mut rng = fastrand::Rng::with_seed(1);
    let input: Vec<_> = (0..Kernel::THREADS * Kernel::WORDS).map(|_| telling_dword(&mut rng)).collect();
    let expected = kernel.on_cpu(&input);
    let builds = [("gfx1013", true, "-O2"), ("gfx1030", false, "-O2"), ("gfx1013", false, "-O0")];
    for build @ (processor, wave64, optimisation) in builds {
        let dispatch = Dispatch {
            wave64,
            user_data: Kernel::user_data(INPUT, OUTPUT, SCRATCH, wave64),
            threads: [Kernel::THREADS as u32, 1, 1],
            lds_bytes: Kernel::LDS_BYTES,
            scratch_bytes: Kernel::SCRATCH_BYTES * if wave64 { 64 } else { 32 },
            mode: 0x1f0,
            ..Dispatch::default()
        };
        let output = run(dispatch, &kernel.for_guest(processor, wave64, optimisation), &input).unwrap();
        for (index, (ours, theirs)) in output.iter().zip(&expected).enumerate() {
            let (thread, word) = (index / Kernel::WORDS, index % Kernel::WORDS);
            let input = &input[index - word..][..Kernel::WORDS];
            assert!(
                ours == theirs,
                "{build:?}: word {word} of thread {thread} is {ours:#x}, not {theirs:#x}: {input:x?}"
            );
        }
    }
}

#[test]
fn integers() {
    check(Kernel("integers.c"));
}

#[test]
fn floats() {
    check(Kernel("floats.c"));
}

#[test]
fn control() {
    check(Kernel("control.c"));
}

#[test]
fn sharing() {
    check(Kernel("sharing.c"));
}
