//! The cost of translating each shader of an input.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use puck_capture::Input;
use puck_gpu::Work;
use puck_recompiler::Options;
use serde::Serialize;

use super::compute::Dispatched;
use super::median;
use crate::shaders::{Translator, each_use};

#[derive(Serialize)]
pub struct Row {
    pub input: String,
    pub stage: &'static str,
    pub address: String,
    pub guest_instructions: u32,
    pub spirv_words: usize,
    pub microseconds: f64,
}

pub struct Found {
    pub rows: Vec<Row>,
    /// Every dispatch of a scene, in order.
    pub dispatches: Vec<Dispatched>,
    pub clean: bool,
}

pub fn measure(name: &str, input: &Input, options: Options, samples: u32) -> Result<Found> {
    let mut translator = Translator::new(options);
    let (mut rows, mut dispatches) = (Vec::new(), Vec::new());
    let troubles = each_use(input, &options.enabled, |usage, troubles| {
        let translation = translator.get(usage, troubles, |translation| {
            let times = (0..samples).map(|_| {
                let start = Instant::now();
                drop(black_box(usage.translate(&options)));
                start.elapsed()
            });
            rows.push(Row {
                input: name.to_owned(),
                stage: usage.stage(),
                address: usage.shader.address.to_string(),
                guest_instructions: translation.instructions,
                spirv_words: translation.spirv.len(),
                microseconds: median(times.collect()),
            });
        })?;
        if let (Work::Dispatch(dispatch), false) = (usage.work, input.is_capture()) {
            // Only a fast path knows a shader's buffers before it runs.
            let planned = usage.translate(&Options { fast_paths: true, ..options }).ok();
            let bindings = planned.and_then(|planned| usage.bindings(&planned)).unwrap_or_default();
            dispatches.push(Dispatched::new(dispatch, usage, bindings, translation.spirv.len()));
        }
        Some(translation)
    })?;
    Ok(Found { rows, dispatches, clean: troubles.is_empty() })
}
