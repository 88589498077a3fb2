//! Sample counts, positions, masks and shading rates.

use ash::vk;
use puck_features::Enabled;
use puck_hardware::registers::*;
use puck_hardware::samples::{SampleOrder, SamplePattern};
use puck_recompiler::Primitive;

use super::{Targets, refuse};
use crate::surface::sample_order;
use crate::{Error, Result};

/// How a pixel's samples are covered and shaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Multisample {
    pub samples: u32,
    /// How many times the pixel shader runs for a pixel, at least.
    pub invocations: u32,
    mask: u32,
    pub alpha_to_coverage: bool,
    /// Where the samples lie, if not where the host puts them by itself.
    pattern: Option<SamplePattern>,
}

/// What the pipeline's multisample state points to.
#[derive(Default)]
pub(crate) struct MultisampleStorage<'a> {
    positions: [vk::SampleLocationEXT; 32],
    locations: vk::PipelineSampleLocationsStateCreateInfoEXT<'a>,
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
    pub fn new(
        registers: &Registers,
        primitive: Primitive,
        targets: &Targets,
        enabled: &Enabled,
    ) -> Result<Self> {
        if registers.get::<CbCoverageOutControl>().coverage_out_enable() {
            return refuse("writing coverage to a color target");
        }
        let (samples, coverage) = (targets.samples, coverage_samples(registers));
        // Rectangles clear and copy whole pixels, which every pattern of samples covers alike.
        let pattern = match pattern(registers, samples, enabled) {
            pattern if primitive == Primitive::Rectangle || targets.marks => pattern.unwrap_or(None),
            _ if samples == 1 && super::expansion::is_smooth(registers, primitive) => None,
            pattern => pattern?,
        };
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
            invocations: samples.min(coverage).min(invocations),
            mask: sample_order(registers, samples, enabled).mask(masks[0]),
            alpha_to_coverage: alpha_to_coverage(registers),
            pattern,
        })
    }

    /// The state as a pipeline takes it.
    pub fn info<'a>(
        &'a self,
        storage: &'a mut MultisampleStorage<'a>,
    ) -> vk::PipelineMultisampleStateCreateInfo<'a> {
        let samples = vk::SampleCountFlags::from_raw(self.samples);
        let info = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(samples)
            .sample_shading_enable(self.invocations > 1)
            .min_sample_shading(self.invocations as f32 / self.samples as f32)
            .sample_mask(std::slice::from_ref(&self.mask))
            .alpha_to_coverage_enable(self.alpha_to_coverage);
        let Some(pattern) = &self.pattern else { return info };
        let side = if pattern.is_uniform() { 1 } else { 2 };
        let positions = pattern.pixels.iter().flat_map(|pixel| &pixel[..self.samples as usize]);
        for (location, position) in storage.positions.iter_mut().zip(positions) {
            [location.x, location.y] = position.map(|sixteenths| f32::from(sixteenths + 8) / 16.0);
        }
        let locations = vk::SampleLocationsInfoEXT::default()
            .sample_locations_per_pixel(samples)
            .sample_location_grid_size(vk::Extent2D { width: side, height: side })
            .sample_locations(&storage.positions[..(side * side * self.samples) as usize]);
        storage.locations = storage.locations.sample_locations_enable(true).sample_locations_info(locations);
        info.push_next(&mut storage.locations)
    }
}

/// The pattern that the host must be told of. A standard one needs no telling: its order is in [`sample_order`].
fn pattern(registers: &Registers, samples: u32, enabled: &Enabled) -> Result<Option<SamplePattern>> {
    let coverage = coverage_samples(registers);
    if coverage != samples && coverage != 1 {
        return refuse("rasterising with another number of samples than the target has");
    }
    // Without multisampling, the centre of a pixel decides for all of its samples.
    let is_on = coverage == samples && registers.get::<PaScModeCntl0>().msaa_enable();
    let pattern = if is_on { SamplePattern::new(registers, samples) } else { SamplePattern::default() };
    let lacks =
        |what: &str| Err(Error::unsupported(format_args!("the device has no {what} for {samples} samples")));
    match pattern.standard_order(samples) {
        Some(order) if order == SampleOrder::default() || !enabled.places_samples(samples) => Ok(None),
        _ if samples > 8 => refuse("rasterising with 16 samples"),
        _ if !enabled.places_samples(samples) => lacks("VK_EXT_sample_locations"),
        _ if !pattern.is_uniform() && !enabled.limits.sample_locations_by_quad => {
            lacks("maxSampleLocationGridSize of 2x2")
        }
        _ => Ok(Some(pattern)),
    }
}
