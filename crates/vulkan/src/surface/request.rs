//! Requests: the targets and descriptors that a guest binds, and the images that they need.

use puck_features::Enabled;
use puck_hardware::descriptor::ImageDescriptor;
use puck_hardware::format::Packing;
use puck_hardware::registers::{DbZInfo, Registers};
use puck_hardware::samples::SampleOrder;
use puck_hardware::surface::{ColorTarget, DepthTarget, View};
use puck_recompiler::ImageUse;

use super::need::Need;
use crate::{Context, Error, Result};

/// What the guest binds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Request {
    /// With whether it is blended into.
    Color(ColorTarget, SampleOrder, bool),
    Depth(DepthTarget, SampleOrder),
    Image(ImageDescriptor, ImageUse),
}

/// Which of the host's samples stands for each of the guest's in a target. The host has the standard positions
/// in one order, unless it can be told others.
pub fn sample_order(registers: &Registers, samples: u32, enabled: &Enabled) -> SampleOrder {
    if enabled.places_samples(samples) {
        SampleOrder::default()
    } else {
        SampleOrder::new(registers, samples)
    }
}

pub fn depth_order(ctx: &Context, registers: &Registers) -> SampleOrder {
    sample_order(registers, 1 << registers.get::<DbZInfo>().num_samples(), &ctx.device.enabled)
}

impl Request {
    pub fn depth(ctx: &Context, registers: &Registers, writes: bool) -> Result<Self> {
        let target = DepthTarget::new(registers, writes).map_err(Error::unsupported)?;
        Ok(Self::Depth(target, depth_order(ctx, registers)))
    }

    pub fn need(&self, ctx: &Context) -> Result<Option<Need>> {
        match self {
            Self::Color(target, order, blends) => {
                Ok(Some(Need::color(ctx, target, *blends)?.in_order(*order)))
            }
            Self::Depth(target, order) => Ok(Need::depth(ctx, target)?.map(|need| need.in_order(*order))),
            Self::Image(descriptor, usage) => {
                let view = View::of_descriptor(descriptor, ctx.guest).map_err(Error::unsupported)?;
                view.map(|view| Need::image(ctx, view, descriptor, usage)).transpose()
            }
        }
    }

    pub fn channels(&self) -> u8 {
        let Self::Color(ColorTarget { view, outputs, .. }, ..) = self else { return 0 };
        let stored = if view.format.packing == Packing::SharedExponent { 3 } else { view.format.channels() };
        outputs[..stored].iter().fold(0, |mask, output| mask | 1 << output)
    }
}
