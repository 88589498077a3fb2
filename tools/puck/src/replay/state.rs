//! Saving the GPU between two submissions of a replay, and starting a replay from there.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use puck_gpu::{Gpu, Input, Replay, SaveOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "State options")]
pub struct StateArgs {
    /// Save the GPU's state after this many submissions; repeatable
    #[arg(long, value_name = "COUNT:FILE")]
    save_state: Vec<Point>,
    /// Start from a state that was saved after this many submissions
    #[arg(long, value_name = "COUNT:FILE")]
    load_state: Option<Point>,
}

#[derive(Clone)]
struct Point {
    submissions: u64,
    file: PathBuf,
}

impl FromStr for Point {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once(':').filter(|(_, file)| !file.is_empty());
        let (count, file) = parts.context("expected COUNT:FILE, such as 3:third.state")?;
        Ok(Self { submissions: puck_capture::parse_number(count)?, file: file.into() })
    }
}

impl StateArgs {
    pub fn check(&self, input: &Input) -> Result<()> {
        self.save_state.iter().try_for_each(|point| crate::input::refuse_overwriting(input, &point.file))
    }

    /// The submissions that come before the start.
    pub fn skipped(&self) -> u64 {
        self.load_state.as_ref().map_or(0, |point| point.submissions)
    }

    pub fn load(&self, gpu: &Gpu, replay: &mut Replay<'_>) -> Result<()> {
        let Some(Point { submissions, file }) = &self.load_state else { return Ok(()) };
        let found = replay.skip(*submissions)?;
        ensure!(
            found == *submissions,
            "--load-state names submission {submissions}, and the input has {found}"
        );
        let restore = || -> Result<_> { Ok(gpu.restore_state(&fs::read(file)?)?) };
        restore().map(drop).with_context(|| format!("cannot load {}", file.display()))
    }

    /// Saves the states that are due after `submissions`.
    pub fn save(&self, gpu: &Gpu, submissions: u64) -> Result<()> {
        for Point { file, .. } in self.save_state.iter().filter(|point| point.submissions == submissions) {
            let save = || -> Result<()> {
                Ok(gpu.save_state(BufWriter::new(File::create(file)?), SaveOptions::default())?)
            };
            save().with_context(|| format!("cannot save to {}", file.display()))?;
        }
        Ok(())
    }

    /// Fails if a replay that ended after `submissions` has not saved every state.
    pub fn check_saved(&self, submissions: u64) -> Result<()> {
        let run = self.skipped()..=submissions;
        for Point { submissions, file } in &self.save_state {
            ensure!(
                run.contains(submissions),
                "{} was not saved: the replay went from submission {} to {}",
                file.display(),
                run.start(),
                run.end()
            );
        }
        Ok(())
    }
}
