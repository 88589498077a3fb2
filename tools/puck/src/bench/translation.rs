//! The cost of translating the shaders of an input.

use std::collections::HashSet;
use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use puck_capture::Input;
use puck_gpu::Work;
use puck_recompiler::{Options, Translation};

use super::compute::Dispatched;
use super::{Bench, Row, Unit, median};
use crate::shaders::{Translator, Use, each_use};

const GROUP: &str = "translation";

/// An input with more programs than this is summed up.
const MOST_ROWS: usize = 16;

/// How many samples are taken of each program after those.
const SAMPLES_OF_MANY: u32 = 3;

/// One program's translation.
struct Timed {
    name: String,
    microseconds: f64,
    instructions: u32,
    words: usize,
}

impl Timed {
    fn new(usage: &Use<'_>, translation: &Translation, options: &Options, samples: u32) -> Self {
        let times = (0..samples).map(|_| {
            let start = Instant::now();
            drop(black_box(usage.translate(options)));
            start.elapsed()
        });
        Self {
            name: format!("{} {}", usage.shader.state.stage.name(), usage.shader.address),
            microseconds: median(times.collect()),
            instructions: translation.instructions,
            words: translation.spirv.len(),
        }
    }

    fn row(&self, input: &str) -> Row {
        let (name, size) = (format!("{input}, {}", self.name), format!("{} instructions", self.instructions));
        Row::new(GROUP, name, size, self.microseconds, Unit::Microseconds)
            .detail("guest_instructions", self.instructions)
            .detail("spirv_words", self.words)
    }
}

/// Also lists every dispatch of a scene, in order.
pub fn measure(bench: &Bench<'_>, name: &str, input: &Input, dispatches: &mut Vec<Dispatched>) -> Result<()> {
    let options = bench.options;
    let (mut translator, mut programs, mut timed) = (Translator::new(options), HashSet::new(), Vec::new());
    let troubles = each_use(input, &options.enabled, |usage, troubles| {
        let translation = translator.get(usage, troubles, |translation| {
            // A driver loads the same code at many addresses, and that must not outweigh the rest.
            let code: Vec<_> = translation.code.iter().flat_map(|run| &run.words).copied().collect();
            if programs.insert((usage.shader.state.stage.name(), code)) {
                let most = if timed.len() < MOST_ROWS { u32::MAX } else { SAMPLES_OF_MANY };
                timed.push(Timed::new(usage, translation, &options, bench.samples.min(most)));
            }
        })?;
        if let (Work::Dispatch(dispatch), false) = (usage.work, input.is_capture()) {
            // Only a fast path knows a shader's buffers before it runs.
            let planned = usage.translate(&Options { fast_paths: true, ..options }).ok();
            let bindings = planned.and_then(|planned| usage.bindings(&planned)).unwrap_or_default();
            dispatches.push(Dispatched::new(dispatch, usage, bindings, translation.spirv.len()));
        }
        Some(translation)
    })?;
    if timed.len() > MOST_ROWS {
        summary(name, timed).into_iter().for_each(|row| bench.add(row));
    } else {
        timed.iter().for_each(|one| bench.add(one.row(name)));
    }
    ensure!(troubles.is_empty(), "not every shader could be translated");
    Ok(())
}

fn summary(input: &str, mut timed: Vec<Timed>) -> [Row; 3] {
    timed.sort_by(|one, other| one.microseconds.total_cmp(&other.microseconds));
    let instructions: u64 = timed.iter().map(|one| u64::from(one.instructions)).sum();
    let each = 1e3 * timed.iter().map(|one| one.microseconds).sum::<f64>() / instructions as f64;
    let percentile = |share: usize| timed[(timed.len() * share).div_ceil(100) - 1].microseconds;
    let figures = [
        ("median", percentile(50), Unit::Microseconds),
        ("99th percentile", percentile(99), Unit::Microseconds),
        ("each instruction", each, Unit::Nanoseconds),
    ];
    figures.map(|(what, figure, unit)| {
        Row::new(GROUP, format!("{input}, {what}"), format!("{} shaders", timed.len()), figure, unit)
            .detail("shaders", timed.len())
            .detail("guest_instructions", instructions)
            .detail("spirv_words", timed.iter().map(|one| one.words).sum::<usize>())
    })
}

#[cfg(test)]
mod tests {
    use super::{Timed, summary};

    #[test]
    fn many_shaders_are_summed_up_by_rank_and_by_instruction() {
        let one =
            |rank: u32| Timed { name: String::new(), microseconds: rank.into(), instructions: 10, words: 1 };
        let rows = summary("corpus", (1..=200).rev().map(one).collect());
        assert_eq!(rows.each_ref().map(|row| row.puck), [100.0, 198.0, 10_050.0]);
        assert_eq!(rows[0].size, "200 shaders");
    }
}
