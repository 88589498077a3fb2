//! Sample counts, masks and shading rates.

use puck_hardware::registers::*;
use puck_recompiler::Primitive;

use super::{Targets, convert, refuse};
use crate::Result;

/// How a pixel's samples are covered and shaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Multisample {
    pub samples: u32,
    /// How many times the pixel shader runs for a pixel, at least.
    pub invocations: u32,
    pub mask: u32,
    pub alpha_to_coverage: bool,
}

/// How many samples the scan converter tests.
pub(super) fn coverage_samples(registers: &Registers) -> u32 {
    let is_on = registers.get::<PaScModeCntl0>().msaa_enable();
    if is_on { 1 << registers.get::<PaScAaConfig>().msaa_num_samples() } else { 1 }
}

pub(super) fn alpha_to_coverage(registers: &Registers) -> bool {
    registers.get::<DbAlphaToMask>().alpha_to_mask_enable()
        && !registers.get::<DbShaderControl>().alpha_to_mask_disable()
}

impl Multisample {
    pub fn new(registers: &Registers, primitive: Primitive, targets: &Targets) -> Result<Self> {
        let samples = targets.samples;
        // Rectangles clear and copy whole pixels, which every pattern of samples covers alike.
        if primitive != Primitive::Rectangle {
            check_coverage(registers, samples)?;
        }
        if registers.get::<CbCoverageOutControl>().coverage_out_enable() {
            return refuse("writing coverage to a color target");
        }
        let (top, bottom) = (registers.get::<PaScAaMaskX0Y0X1Y0>(), registers.get::<PaScAaMaskX0Y1X1Y1>());
        let masks = [top.aa_mask_x0y0(), top.aa_mask_x1y0(), bottom.aa_mask_x0y1(), bottom.aa_mask_x1y1()];
        let masks = masks.map(|mask| mask & (u32::MAX >> (32 - samples.min(32))));
        if masks != [masks[0]; 4] {
            return refuse("a sample mask that differs within a quad");
        }
        let is_per_sample = registers.get::<PaScModeCntl1>().ps_iter_sample();
        let invocations = if is_per_sample { 1 << registers.get::<DbEqaa>().ps_iter_samples() } else { 1 };
        Ok(Self {
            samples,
            invocations: samples.min(invocations),
            mask: masks[0],
            alpha_to_coverage: alpha_to_coverage(registers),
        })
    }
}

fn check_coverage(registers: &Registers, samples: u32) -> Result<()> {
    if coverage_samples(registers) != samples {
        return refuse("rasterising with another number of samples than the target has");
    }
    let standard = convert::standard_positions(samples);
    let positions = (0..standard.len().div_ceil(4)).flat_map(|index| {
        let four = registers.at::<PaScAaSampleLocsPixelX0Y0>(index);
        [
            [four.s0_x(), four.s0_y()],
            [four.s1_x(), four.s1_y()],
            [four.s2_x(), four.s2_y()],
            [four.s3_x(), four.s3_y()],
        ]
    });
    let mut positions = positions.take(standard.len());
    if positions.all(|position| standard.contains(&position)) {
        return Ok(());
    }
    refuse("a pattern of samples other than the standard one")
}
