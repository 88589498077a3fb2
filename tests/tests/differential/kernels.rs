//! A second compiler's code: calls, stacks, tables in the code, and scans of a wave.

use puck_assembler::{Kernel, telling_dword};
use puck_interpreter::Dispatch;

use crate::rig::{Rig, SETTINGS, Setting};

fn check(kernel: Kernel, setting: Setting) {
    let mut rng = fastrand::Rng::with_seed(1);
    let input: Vec<_> = (0..Kernel::THREADS * Kernel::WORDS).map(|_| telling_dword(&mut rng)).collect();
    let mut rig = Rig::new(setting);
    let scratch_bytes = Kernel::SCRATCH_BYTES * setting.wave_size();
    let buffers = [rig.buffer(&input), rig.buffer(&vec![0; input.len()]), rig.scratch(scratch_bytes)];
    let [input, output, scratch] = buffers.map(|buffer| buffer.address.get());
    let dispatch = Dispatch {
        user_data: Kernel::user_data(input, output, scratch, setting.wave64),
        threads: [Kernel::THREADS as u32, 1, 1],
        lds_bytes: Kernel::LDS_BYTES,
        scratch_bytes,
        ..Dispatch::default()
    };
    let ran = rig.run(&kernel.for_guest(setting.processor(), setting.wave64, "-Os"), dispatch);
    assert_eq!(ran.and_then(|()| rig.compare(buffers[1], Kernel::WORDS)), Ok(()));
}

#[test]
fn integers() {
    check(Kernel("integers.c"), SETTINGS[1]);
}

#[test]
fn control() {
    check(Kernel("control.c"), SETTINGS[2]);
}

#[test]
fn sharing() {
    check(Kernel("sharing.c"), SETTINGS[2]);
}
