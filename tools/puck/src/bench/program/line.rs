//! One row as a program prints it, and the comparison of its result with the native one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use puck_capture::Element;
use serde::Deserialize;

use crate::bench::Unit;

#[derive(Deserialize)]
pub struct Line {
    pub device: String,
    pub group: String,
    pub name: String,
    pub size: String,
    pub value: f64,
    pub unit: Unit,
    pub target: Option<f64>,
    /// Another figure of the same run, with its name, which stands in for the native one.
    pub beside: Option<(String, f64)>,
    /// Whether the figure is wanted of a run with empty caches.
    #[serde(default)]
    pub cold: bool,
    result: Option<Outcome>,
}

/// What the timed work computed.
#[derive(Deserialize)]
struct Outcome {
    file: PathBuf,
    element: Element,
    /// How far an element may be from the native one. For floats above 1 it is relative.
    #[serde(default)]
    tolerance: f64,
    /// The share of the elements that may be further off, as on the edges of triangles.
    #[serde(default)]
    outliers: f64,
}

impl Outcome {
    fn read(&self, folder: &Path) -> Result<Vec<u8>> {
        fs::read(folder.join(&self.file)).with_context(|| format!("cannot read {}", self.file.display()))
    }

    fn agree(&self, found: f64, expected: f64) -> bool {
        let scale = if let Element::F32 = self.element { expected.abs().max(1.0) } else { 1.0 };
        found == expected
            || found.is_nan() && expected.is_nan()
            || expected.is_finite() && (found - expected).abs() <= self.tolerance * scale
    }
}

impl Line {
    /// What makes a row on Puck and a native one the same row.
    pub fn key(&self) -> (&str, &str, &str, Unit) {
        (&self.group, &self.name, &self.size, self.unit)
    }

    /// The native row says how close the results must be.
    pub fn compare(&self, folder: &Path, native: &Self, native_folder: &Path) -> Result<()> {
        let Some(rule) = &native.result else { return Ok(()) };
        let found = self.result.as_ref().context("it has no result on Puck")?.read(folder)?;
        let expected = rule.read(native_folder)?;
        ensure!(
            found.len() == expected.len(),
            "its result has {} bytes, not {}",
            found.len(),
            expected.len()
        );
        let (mut count, mut wrong, mut first) = (0usize, 0usize, None);
        for (found, expected) in rule.element.values(&found).zip(rule.element.values(&expected)) {
            if !rule.agree(found, expected) {
                wrong += 1;
                first.get_or_insert((count, found, expected));
            }
            count += 1;
        }
        let (index, found, expected) = first.unwrap_or_default();
        ensure!(
            wrong as f64 <= rule.outliers * count as f64,
            "{wrong} of {count} elements differ from the native result; element {index} is {found}, not {expected}"
        );
        Ok(())
    }
}
