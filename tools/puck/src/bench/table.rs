//! The results, and their text: a Markdown table whose columns line up.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Row;

const TITLES: [&str; 10] =
    ["Group", "Name", "Size", "Interface", "Beside", "Unit", "Puck", "Baseline", "Ratio", "Target"];
/// The columns before this one hold words, and the others figures.
const FIRST_FIGURE: usize = 6;

#[derive(Default, Serialize)]
pub struct Results {
    pub device: String,
    pub driver: String,
    pub samples: u32,
    pub quick: bool,
    /// The worst ratio first.
    rows: Vec<Row>,
    /// For each group, of the rows that are beside native ones and have a target.
    geometric_means: BTreeMap<String, f64>,
    pub failures: Vec<String>,
}

impl Results {
    pub fn new(device: String, driver: String, samples: u32, quick: bool) -> Self {
        Self { device, driver, samples, quick, ..Self::default() }
    }

    pub fn add(&mut self, row: Row) {
        let place = self.rows.partition_point(|other| other.ratio >= row.ratio);
        let group = row.group.clone();
        self.rows.insert(place, row);
        let counts = |row: &&Row| {
            row.target.is_some() && row.group == group && row.baseline.as_deref() == Some("native")
        };
        let logs: Vec<f64> =
            self.rows.iter().filter(counts).filter_map(|row| Some(row.ratio?.ln())).collect();
        if !logs.is_empty() {
            self.geometric_means.insert(group, (logs.iter().sum::<f64>() / logs.len() as f64).exp());
        }
    }

    pub fn render(&self) -> String {
        let Self { device, driver, samples, .. } = self;
        let mut text = format!("{device} ({driver}), medians of {samples}\n\n");
        text += &table(self.rows.iter().map(cells));
        let means = self
            .geometric_means
            .iter()
            .map(|(group, mean)| format!("Geometric mean of {group}: {mean:.2}x native"));
        let remarks = means.chain(self.failures.iter().map(|failure| format!("Failed: {failure}")));
        let remarks: String = remarks.map(|remark| format!("- {}\n", cell(&remark))).collect();
        if remarks.is_empty() { text } else { format!("{text}\n{remarks}") }
    }
}

fn cells(row: &Row) -> [String; TITLES.len()] {
    let missed = |target| if row.ratio > Some(target) { "missed: " } else { "" };
    [
        cell(&row.group),
        cell(&row.name),
        cell(&row.size),
        word(row.interface),
        cell(row.baseline.as_deref().unwrap_or_default()),
        word(row.unit),
        figure(row.puck),
        row.native.map(figure).unwrap_or_default(),
        row.ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
        row.target.map(|target| format!("{}{target:.2}", missed(target))).unwrap_or_default(),
    ]
}

/// Names come from files and programs, and must stay in their cell.
fn cell(text: &str) -> String {
    text.replace(char::is_control, " ").replace('|', "\\|")
}

/// A variant's name in the JSON.
fn word(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// At least three significant digits, down to a tenth.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].into_iter().filter(|&bound| value < bound).count();
    format!("{value:.decimals$}")
}

fn table(rows: impl Iterator<Item = [String; TITLES.len()]>) -> String {
    let mut rows: Vec<_> = std::iter::once(TITLES.map(str::to_owned)).chain(rows).collect();
    let widths: [usize; TITLES.len()] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let rule = |column: usize| "-".repeat(widths[column] - 1) + if column < FIRST_FIGURE { "-" } else { ":" };
    rows.insert(1, std::array::from_fn(rule));
    let padded = |(column, (text, width)): (usize, (&String, usize))| {
        if column < FIRST_FIGURE { format!("| {text:<width$} ") } else { format!("| {text:>width$} ") }
    };
    rows.iter()
        .map(|row| row.iter().zip(widths).enumerate().map(padded).collect::<String>() + "|\n")
        .collect()
}
