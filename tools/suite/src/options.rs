//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::catalog::Profile;
use crate::select::Shard;
use crate::topic::Topic;

/// Runs piglit and glmark2 on Mesa's AMD drivers on Puck.
///
/// A test counts only if it passes on llvmpipe, and fails if Puck skipped any of its work. A run that
/// was stopped resumes when it is started again. Exits 1 if the results differ from the known
/// failures, and 2 if the tests could not be run.
#[derive(clap::Parser)]
#[command(after_help = "Examples:
  puck-suite shader/spec/glsl-1.10/     one group
  puck-suite --sample 10                ten tests of every group
  puck-suite --shard 2/4 -- --guest navi10")]
pub struct Options {
    /// Run only the tests whose names start with one of these
    pub prefixes: Vec<String>,
    /// The profiles to take tests from
    #[arg(long, value_delimiter = ',', default_value = "shader,quick_gl,glmark2")]
    pub profile: Vec<Profile>,
    /// Run only the tests of this topic
    #[arg(long)]
    pub topic: Option<Topic>,
    /// Run at most this many tests of each group
    #[arg(long, value_name = "COUNT")]
    pub sample: Option<NonZeroUsize>,
    /// Which sample to draw
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Run the fixed sample for continuous integration, whose failures must all be listed by name
    #[arg(long, conflicts_with_all = ["prefixes", "profile", "topic", "sample", "seed"])]
    pub ci: bool,
    /// Run only part I of N
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    pub shard: Shard,
    /// Run only the tests that failed when they last ran, with any build
    #[arg(long)]
    pub failed: bool,
    /// Run on llvmpipe alone, to fill the cache of reference results
    #[arg(long)]
    pub reference_only: bool,
    /// Run tests again even if this build has a result for them
    #[arg(long)]
    pub restart: bool,
    /// Processes at a time [default: the number of cores]
    #[arg(long, short)]
    pub jobs: Option<NonZeroUsize>,
    /// Shader tests for each process
    #[arg(long, value_name = "COUNT", default_value = "64")]
    pub batch: NonZeroUsize,
    /// Seconds that a test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    pub timeout: u32,
    /// Where results and caches are kept [default: `suite` beside this program]
    #[arg(long, value_name = "DIR")]
    pub results: Option<PathBuf>,
    /// The list of known failures
    #[arg(long, value_name = "FILE", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/known-failures.txt"))]
    pub known: PathBuf,
    /// Take the tests that now pass off that list
    #[arg(long)]
    pub shrink: bool,
    /// The puck command [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    pub puck: Option<PathBuf>,
    /// Where piglit is installed
    #[arg(long, value_name = "DIR", default_value_t = format!("/usr/lib/{}-linux-gnu/piglit", std::env::consts::ARCH))]
    pub piglit: String,
    /// Options for `puck run`
    #[arg(last = true)]
    pub puck_options: Vec<String>,
}
