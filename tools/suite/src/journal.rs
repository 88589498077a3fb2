//! Verdicts on disk, one JSON line each, so that a run can be stopped at any time and resumed.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::verdict::Verdict;

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    /// A hash of what the test ran on. A verdict holds for that alone.
    subject: u64,
    verdict: Verdict,
}

pub struct Journal {
    file: File,
    subject: u64,
    latest: HashMap<String, (u64, Verdict)>,
}

impl Journal {
    pub fn open(path: &Path, subject: u64) -> Result<Self> {
        let context = || format!("cannot use {}", path.display());
        let mut file = OpenOptions::new().create(true).append(true).open(path).with_context(context)?;
        let bytes = fs::read(path).with_context(context)?;
        // A run that was killed may have left half a line.
        if bytes.last().is_some_and(|&byte| byte != b'\n') {
            file.write_all(b"\n").with_context(context)?;
        }
        let entries =
            bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Entry>(line).ok());
        let latest = entries.map(|entry| (entry.name, (entry.subject, entry.verdict))).collect();
        Ok(Self { file, subject, latest })
    }

    /// The test's verdict on the present subject.
    pub fn verdict(&self, name: &str) -> Option<&Verdict> {
        self.latest.get(name).filter(|(subject, _)| *subject == self.subject).map(|(_, verdict)| verdict)
    }

    /// Whether the test failed when it last ran, on any subject.
    pub fn last_failed(&self, name: &str) -> bool {
        matches!(self.latest.get(name), Some((_, Verdict::Fail(_))))
    }

    pub fn record(&mut self, name: String, verdict: Verdict) -> Result<()> {
        let entry = Entry { name, subject: self.subject, verdict };
        self.file
            .write_all((serde_json::to_string(&entry)? + "\n").as_bytes())
            .context("cannot record a result")?;
        self.latest.insert(entry.name, (entry.subject, entry.verdict));
        Ok(())
    }
}
