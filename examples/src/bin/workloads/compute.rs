//! Compute shaders that read one buffer of noise and write another.

use anyhow::Result;
use puck_examples::{Gpu, Resource};

use crate::{PRELUDE, Prepared, Workload, digest, noise};

const DECLARATIONS: &str = include_str!("../../../shaders/workloads/kernel.glsl");
const GROUP_THREADS: u32 = 256;

#[derive(Clone, Copy)]
struct Kernel {
    name: &'static str,
    source: &'static str,
    /// The turns of its loop.
    turns: u32,
    /// The most words that a thread reads, and the words that it writes.
    words: [u32; 2],
    exact: bool,
}

macro_rules! kernels {
    ($folder:literal: $($name:literal, $turns:literal, $words:expr, $exact:literal;)*) => {
        &[$(Kernel {
            name: $name,
            source: include_str!(concat!("../../../shaders/workloads/", $folder, $name, ".glsl")),
            turns: $turns,
            words: $words,
            exact: $exact,
        }),*]
    };
}

const KERNELS: &[Kernel] = kernels! { "":
    "arithmetic-float", 32, [1, 1], false;
    "arithmetic-integer", 64, [1, 1], true;
    "bandwidth-stream", 0, [4, 4], true;
    "bandwidth-gather", 0, [1, 1], true;
    "lds-matrix", 2, [1, 1], true;
    "lds-histogram", 0, [4, 1], true;
    "wave-reduce", 8, [1, 1], true;
    "wave-scan", 8, [1, 1], true;
    "arithmetic-orbits", 32, [1, 1], false;
    "arithmetic-checksum", 32, [1, 1], true;
    "bandwidth-records", 0, [4, 4], true;
    "lds-stencil", 6, [1, 1], true;
    "wave-bounds", 4, [1, 1], true;
    "wave-butterfly", 8, [1, 1], true;
    "wave-waterfall", 8, [1, 1], true;
};

const FRESH_KERNELS: &[Kernel] = kernels! { "fresh/":
    "arithmetic-skinning", 24, [1, 1], false;
    "arithmetic-morton", 24, [1, 1], true;
    "bandwidth-palette", 0, [1, 4], true;
    "lds-compaction", 2, [1, 1], true;
    "wave-lights", 4, [1, 1], true;
};

pub fn workloads() -> Vec<Workload> {
    let workload = |&kernel: &Kernel, fresh| Workload {
        name: kernel.name,
        fresh,
        prepare: Box::new(move |gpu, side| kernel.prepare(gpu, side * side)),
    };
    let fresh = FRESH_KERNELS.iter().map(|kernel| workload(kernel, true));
    KERNELS.iter().map(|kernel| workload(kernel, false)).chain(fresh).collect()
}

impl Kernel {
    fn prepare(self, gpu: &Gpu, threads: u32) -> Result<Prepared<'_>> {
        let [read, written] = self.words.map(|words| words * threads);
        let (input, output) = (noise(gpu, read)?, gpu.device_buffer(4 * u64::from(written))?);
        let source = [PRELUDE, DECLARATIONS, self.source].concat();
        let pipeline = gpu.compute(&source, &[Resource::Storage(&input), Resource::Storage(&output)])?;
        let constants = [threads as f32, self.turns as f32, 0.0, 0.0];
        Ok(Prepared {
            record: Box::new(move || gpu.dispatch(pipeline, constants, threads / GROUP_THREADS)),
            result: Box::new(move || digest(gpu, &output, self.exact)),
            exact: self.exact,
        })
    }
}
