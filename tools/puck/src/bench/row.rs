//! One figure of Puck's, beside the figure that it is judged by.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What the work went through.
#[derive(Clone, Copy, Serialize)]
pub enum Interface {
    Rust,
    C,
    #[serde(rename = "command line")]
    CommandLine,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    #[serde(rename = "ns")]
    Nanoseconds,
    #[serde(rename = "µs", alias = "us")]
    Microseconds,
    #[serde(rename = "ms")]
    Milliseconds,
    #[serde(rename = "GB/s")]
    GigabytesPerSecond,
    #[serde(rename = "MiB")]
    Mebibytes,
}

#[derive(Serialize)]
pub struct Row {
    pub group: String,
    pub name: String,
    pub size: String,
    pub interface: Interface,
    pub puck: f64,
    /// What `native` is a figure of.
    pub baseline: Option<String>,
    pub native: Option<f64>,
    pub unit: Unit,
    /// Puck's cost over the baseline's, so that more is worse in every unit.
    pub ratio: Option<f64>,
    /// The highest ratio that meets the target.
    pub target: Option<f64>,
    /// Further facts, which only the JSON has.
    pub details: BTreeMap<&'static str, Value>,
}

impl Row {
    /// A figure taken through Rust, with nothing beside it yet.
    pub fn new(group: &str, name: impl ToString, size: impl ToString, puck: f64, unit: Unit) -> Self {
        Self {
            group: group.to_owned(),
            name: name.to_string(),
            size: size.to_string(),
            interface: Interface::Rust,
            puck,
            baseline: None,
            native: None,
            unit,
            ratio: None,
            target: None,
            details: BTreeMap::new(),
        }
    }

    /// Sets the figure of the same work in native Vulkan beside it.
    pub fn native(self, figure: f64) -> Self {
        self.beside("native", figure)
    }

    /// Sets the figure of something else beside it, such as a plain copy or a tenth of the work.
    pub fn beside(self, baseline: &str, figure: f64) -> Self {
        let is_rate = self.unit == Unit::GigabytesPerSecond;
        let ratio = if is_rate { figure / self.puck } else { self.puck / figure };
        let ratio = Some(ratio).filter(|ratio| ratio.is_finite());
        Self { baseline: Some(baseline.to_owned()), native: Some(figure), ratio, ..self }
    }

    /// Rows with a target also count towards their group's geometric mean.
    pub fn target(self, ratio: impl Into<Option<f64>>) -> Self {
        Self { target: ratio.into(), ..self }
    }

    pub fn through(self, interface: Interface) -> Self {
        Self { interface, ..self }
    }

    pub fn detail(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.details.insert(key, value.into());
        self
    }
}
