//! Other `puck` commands, as processes with the host options of this one.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Args, CommandFactory};

use crate::options::DeviceOptions;

/// The command `name`, with each host option of this command line but those in `except`.
pub fn puck(name: &str, except: &[&str]) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(name).args(host_options(except));
    Ok(command)
}

fn host_options(except: &[&str]) -> Vec<OsString> {
    let matches = crate::Cli::command().get_matches();
    let Some((_, matches)) = matches.subcommand() else { return Vec::new() };
    let mut arguments = Vec::new();
    for option in DeviceOptions::augment_args(clap::Command::new("host")).get_arguments() {
        let (id, name) = (option.get_id().as_str(), format!("--{}", option.get_long().unwrap_or_default()));
        if matches.value_source(id) != Some(ValueSource::CommandLine) || except.contains(&name.as_str()) {
            continue;
        }
        if option.get_action().takes_values() {
            let values = matches.get_raw(id).into_iter().flatten();
            arguments.extend(values.flat_map(|value| [name.clone().into(), value.to_owned()]));
        } else {
            arguments.push(name.into());
        }
    }
    arguments
}

/// Fails if a run's report has skipped work, a fault or a validation message.
pub fn check_report(report: &serde_json::Value) -> Result<()> {
    for key in ["skipped", "faults", "validation_messages"] {
        let first = &report[key][0];
        anyhow::ensure!(first.is_null(), "{key}: {}", first.get("reason").unwrap_or(first));
    }
    Ok(())
}
