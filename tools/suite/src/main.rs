//! Runs piglit and glmark2 through `puck run`.
//!
//! The installed suites' own lists of tests go in; a verdict for each test, figures for each group and
//! the causes of failure come out. The runner knows Puck only as a command.

mod catalog;
mod execute;
mod journal;
mod known;
mod options;
mod select;
mod session;
mod summary;
mod topic;
mod verdict;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match session::run(&options::Options::parse()) {
        Ok(as_listed) => ExitCode::from(u8::from(!as_listed)),
        Err(error) => {
            eprintln!("puck-suite: {error:#}");
            ExitCode::from(2)
        }
    }
}
