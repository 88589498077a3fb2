//! The cost of translating each shader of an input.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use puck_capture::Input;
use puck_gpu::Work;
use puck_recompiler::Options;

use super::compute::Dispatched;
use super::{Bench, Row, Unit, median};
use crate::shaders::{Translator, each_use};

/// Also lists every dispatch of a scene, in order.
pub fn measure(bench: &Bench<'_>, name: &str, input: &Input, dispatches: &mut Vec<Dispatched>) -> Result<()> {
    let (options, samples) = (bench.options, bench.samples);
    let mut translator = Translator::new(options);
    let troubles = each_use(input, &options.enabled, |usage, troubles| {
        let translation = translator.get(usage, troubles, |translation| {
            let times = (0..samples).map(|_| {
                let start = Instant::now();
                drop(black_box(usage.translate(&options)));
                start.elapsed()
            });
            let name = format!("{name}, {} {}", usage.stage(), usage.shader.address);
            let size = format!("{} instructions", translation.instructions);
            let row = Row::new("translation", name, size, median(times.collect()), Unit::Microseconds);
            bench.add(
                row.detail("guest_instructions", translation.instructions)
                    .detail("spirv_words", translation.spirv.len()),
            );
        })?;
        if let (Work::Dispatch(dispatch), false) = (usage.work, input.is_capture()) {
            // Only a fast path knows a shader's buffers before it runs.
            let planned = usage.translate(&Options { fast_paths: true, ..options }).ok();
            let bindings = planned.and_then(|planned| usage.bindings(&planned)).unwrap_or_default();
            dispatches.push(Dispatched::new(dispatch, usage, bindings, translation.spirv.len()));
        }
        Some(translation)
    })?;
    ensure!(troubles.is_empty(), "not every shader could be translated");
    Ok(())
}
