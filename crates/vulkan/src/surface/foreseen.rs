//! What a draw's targets will be like, told from the registers alone: a pipeline needs no image.

use ash::vk::FormatFeatureFlags2 as Can;
use puck_hardware::registers::Registers;
use puck_hardware::samples::SampleOrder;
use puck_hardware::surface::{ColorTarget, DepthTarget, View};

use super::formats::HostFormat;
use super::{Attachment, Request};
use crate::{Device, Error, Result};

impl Attachment {
    /// Colour target `index`, without a view.
    pub fn foreseen_color(
        device: &Device,
        registers: &Registers,
        index: usize,
        blends: bool,
    ) -> Result<Option<Self>> {
        let Some(target) = ColorTarget::new(registers, index).map_err(Error::unsupported)? else {
            return Ok(None);
        };
        let can = if blends { Can::COLOR_ATTACHMENT_BLEND } else { Can::COLOR_ATTACHMENT };
        let host = HostFormat::color(device, target.view.format, Some(target.outputs), can)?;
        let plain = Self::foreseen(&target.view, &host);
        Ok(Some(Self {
            channels: Request::Color(target, SampleOrder::default(), blends).channels(),
            ..plain
        }))
    }

    /// The depth and stencil target, without a view.
    pub fn foreseen_depth(device: &Device, registers: &Registers, writes: bool) -> Result<Option<Self>> {
        let DepthTarget { depth, stencil, .. } =
            DepthTarget::new(registers, writes).map_err(Error::unsupported)?;
        let Some(first) = depth.as_ref().or(stencil.as_ref()) else { return Ok(None) };
        let (has_depth, has_stencil) = (depth.is_some(), stencil.is_some());
        let host = HostFormat::depth(device, depth.as_ref().map(|view| view.format), has_stencil)?;
        Ok(Some(Self { has_depth, has_stencil, ..Self::foreseen(first, &host) }))
    }

    fn foreseen(view: &View, host: &HostFormat) -> Self {
        let [width, height] = view.extent.map(|side| (side >> view.levels.start.min(31)).max(1));
        Self { format: host.view, samples: view.surface.samples, width, height, layers: 1, ..Self::default() }
    }
}
