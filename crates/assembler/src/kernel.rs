//! The C kernels in `kernels/`, compiled by clang for the guest and for the CPU.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use crate::{dwords, text_section};

/// A C file that computes [`Kernel::WORDS`] words for each thread from as many.
#[derive(Clone, Copy, Debug)]
pub struct Kernel(pub &'static str);

impl Kernel {
    /// The threads of the one workgroup. They leave the last wave partly filled.
    pub const THREADS: usize = 88;
    /// The input of a thread, and its output.
    pub const WORDS: usize = 32;
    /// The LDS that a kernel may use.
    pub const LDS_BYTES: usize = 4096;
    /// The scratch that a lane may use.
    pub const SCRATCH_BYTES: u32 = 2048;

    /// The user data that the guest's code expects. One workgroup id must follow it, and then the
    /// wave's scratch offset.
    pub fn user_data(input: u64, output: u64, scratch: u64, wave64: bool) -> Vec<u32> {
        // Swizzled by the wave size, indexed by the lane, and without bounds.
        let descriptor = [scratch | 1 << 63, 0x31c1_6000_ffff_ffff | u64::from(wave64) << 53];
        descriptor
            .into_iter()
            .chain([input, output])
            .flat_map(|pair| [pair as u32, (pair >> 32) as u32])
            .collect()
    }

    /// The guest's code and constants, which may be placed at any multiple of 256.
    pub fn for_guest(self, processor: &str, wave64: bool, optimisation: &str) -> Vec<u32> {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let [object, linked] = ["object", "linked"].map(|name| folder.path().join(name));
        let mut clang = self.clang(&object);
        clang.args(["-c", "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-fvisibility=hidden", optimisation]);
        clang.args(["-mllvm", "-amdgpu-atomic-optimizer-strategy=DPP", &format!("-mcpu={processor}")]);
        run(clang.args(wave64.then_some("-mwavefrontsize64")));
        run(Command::new("ld.lld-19")
            .current_dir(FOLDER)
            .args(["-T", "guest.ld", "-o"])
            .args([&linked, &object]));
        text_section(&fs::read(linked).expect("the linked file"))
    }

    /// The output of the CPU's program.
    pub fn on_cpu(self, input: &[u32]) -> Vec<u32> {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let [program, data] = ["program", "input"].map(|name| folder.path().join(name));
        run(self.clang(&program).args(["-O1", "-fexcess-precision=16", "-lm"]));
        fs::write(&data, input.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).expect("room");
        dwords(&run(Command::new(program).stdin(File::open(data).expect("the input"))))
    }

    fn clang(self, output: &Path) -> Command {
        let mut clang = Command::new("clang-19");
        clang.current_dir(FOLDER).args([
            self.0,
            "-w",
            "-ffp-contract=off",
            "-fno-math-errno",
            "-fno-strict-aliasing",
        ]);
        clang
            .args([format!("-DTHREADS={}", Self::THREADS), format!("-DWORDS={}", Self::WORDS)])
            .arg("-o")
            .arg(output);
        clang
    }
}

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
