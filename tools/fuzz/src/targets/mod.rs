//! What is fuzzed. Each target takes any bytes, and panics if Puck does or if a result cannot be right.

mod descriptors;
mod files;
mod instructions;
mod packets;
mod recompiler;
mod sections;

use anyhow::Result;
use puck_capture::Input;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Target {
    /// PM4 streams, and a queue's saved state
    Packets,
    /// Machine code, decoded and printed
    Instructions,
    /// Image descriptors and target registers, with their layouts
    Descriptors,
    /// Scene files
    Scenes,
    /// Captures and saved states
    Captures,
    /// Shaders with their state, translated and validated
    Recompiler,
}

impl Target {
    pub fn run(self, bytes: &[u8]) {
        match self {
            Self::Packets => packets::run(bytes),
            Self::Instructions => instructions::run(bytes),
            Self::Descriptors => descriptors::run(bytes),
            Self::Scenes => files::run_scene(bytes),
            Self::Captures => files::run_capture(bytes),
            Self::Recompiler => drop(recompiler::run(bytes)),
        }
    }

    /// Like [`run`](Self::run), with the checks that are too slow for a fuzzer.
    pub fn check(self, bytes: &[u8]) -> Result<()> {
        let Self::Recompiler = self else {
            self.run(bytes);
            return Ok(());
        };
        recompiler::run(bytes)
            .iter()
            .try_for_each(|module| puck_tests::spirv_val(module))
            .map_err(anyhow::Error::msg)
    }

    /// Small inputs for this target, cut out of a real one.
    pub fn seeds(self, input: &Input) -> Result<Vec<Vec<u8>>> {
        match self {
            Self::Packets => packets::seeds(input),
            Self::Instructions => instructions::seeds(input),
            Self::Descriptors => descriptors::seeds(input),
            Self::Scenes => files::scene_seeds(input),
            Self::Captures => files::capture_seeds(input),
            Self::Recompiler => recompiler::seeds(input),
        }
    }
}
