//! Rows of figures, as lines of JSON that a benchmark's driver reads. docs/benchmarks.md has the protocol.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use serde_json::{Value, json};

use crate::Gpu;

/// The runs that are not measured. In them memory settles and optimised pipelines arrive.
const WARM_UP: usize = 3;

/// Whether the driver of the benchmark asks for its short form.
pub fn quick() -> bool {
    env::var_os("BENCH_QUICK").is_some_and(|value| value == "1")
}

/// How many measurements a median is to be taken of.
pub fn samples() -> usize {
    env::var("BENCH_SAMPLES").ok().and_then(|text| text.parse().ok()).unwrap_or(21).max(1)
}

/// The median of what `measure` returns, after a few runs that do not count.
pub fn median(mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    (0..WARM_UP).try_for_each(|_| measure().map(drop))?;
    let mut times = (0..samples()).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}

/// What the timed work computed, and how closely another driver must agree.
#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    /// 32-bit words, which must be equal.
    Words(&'a [u8]),
    /// Bytes of colour, how far each may be off, and the share of them that may be further off.
    Pixels(&'a [u8], u8, f64),
}

/// A row that is still to be printed.
pub struct Row(Value);

impl Row {
    /// A time.
    pub fn time(group: &str, name: &str, size: &str, time: Duration) -> Self {
        let value = time.as_secs_f64() * 1e6;
        Self(json!({ "group": group, "name": name, "size": size, "value": value, "unit": "µs" }))
    }

    /// Sets the highest ratio to the native figure that is good enough.
    pub fn target(mut self, ratio: f64) -> Self {
        self.0["target"] = ratio.into();
        self
    }

    /// Sets it beside another time from the same run, in place of the native one.
    pub fn beside(mut self, name: &str, time: Duration) -> Self {
        self.0["beside"] = json!([name, time.as_secs_f64() * 1e6]);
        self
    }

    /// Gives its times in milliseconds.
    pub fn in_milliseconds(mut self) -> Self {
        for place in ["/value", "/beside/1"] {
            if let Some(time) = self.0.pointer_mut(place) {
                *time = time.as_f64().map(|microseconds| microseconds / 1e3).into();
            }
        }
        self.0["unit"] = "ms".into();
        self
    }

    /// Asks for the figure of a run with empty caches. The other rows then come from a second run.
    pub fn cold(mut self) -> Self {
        self.0["cold"] = true.into();
        self
    }

    /// Stores the result, if the driver of the benchmark has named a folder for it.
    pub fn result(mut self, outcome: Outcome<'_>) -> Result<Self> {
        static FILES: AtomicU32 = AtomicU32::new(0);
        let Some(folder) = env::var_os("BENCH_RESULTS").map(PathBuf::from) else { return Ok(self) };
        let (bytes, element, tolerance, outliers) = match outcome {
            Outcome::Words(bytes) => (bytes, "u32", 0.0, 0.0),
            Outcome::Pixels(bytes, tolerance, outliers) => (bytes, "u8", f64::from(tolerance), outliers),
        };
        let file = format!("{}.bin", FILES.fetch_add(1, Ordering::Relaxed));
        fs::write(folder.join(&file), bytes)?;
        self.0["result"] =
            json!({ "file": file, "element": element, "tolerance": tolerance, "outliers": outliers });
        Ok(self)
    }

    /// Prints it on standard output.
    pub fn print(mut self, gpu: &Gpu) {
        self.0["device"] = gpu.name.clone().into();
        println!("{}", self.0);
    }
}
