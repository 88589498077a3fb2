//! Images as a debugger reads them.

use puck_hardware::Guest;
use puck_hardware::descriptor::ImageDescriptor;
use puck_hardware::registers::{CbColorControl, Registers};
use puck_hardware::surface::{ColorTarget, DepthTarget, View};
use puck_recompiler::ImageUse;

use super::rows::Rows;
use super::special::{is_resolve, marks};
use super::{Request, Surfaces, depth_order, sample_order};
use crate::state::TargetUses;
use crate::{Context, Result};

/// What a target is to its draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The colour target with this number.
    Color(usize),
    /// The depth plane.
    Depth,
    /// The stencil plane.
    Stencil,
}

/// A target or a texture, as the guest binds it.
#[derive(Clone)]
pub struct Source {
    /// The part of the surface that is bound.
    pub view: View,
    /// Whether it has metadata, through which a write elsewhere can clear it.
    pub has_metadata: bool,
    request: Request,
    plane: usize,
}

impl Source {
    /// A shader's image, or `None` if the descriptor is null or names no surface.
    pub fn image(guest: Guest, descriptor: ImageDescriptor, usage: ImageUse) -> Option<Self> {
        let view = View::of_descriptor(&descriptor, guest).ok()??;
        let request = Request::Image(descriptor, usage);
        Some(Self { has_metadata: view.keys.is_some(), view, request, plane: 0 })
    }

    pub(crate) fn color(ctx: &Context, registers: &Registers, target: ColorTarget, blends: bool) -> Self {
        let view = target.view.clone();
        let order = sample_order(registers, view.surface.samples, &ctx.device.enabled);
        let has_metadata = view.keys.or(target.cmask).is_some();
        Self { view, has_metadata, request: Request::Color(target, order, blends), plane: 0 }
    }

    pub(crate) fn planes(
        ctx: &Context,
        registers: &Registers,
        target: DepthTarget,
    ) -> impl Iterator<Item = (Role, Self)> + use<> {
        let views = [(Role::Depth, target.depth.clone()), (Role::Stencil, target.stencil.clone())];
        let request = Request::Depth(target, depth_order(ctx, registers));
        let bound = views.into_iter().filter_map(|(role, view)| Some((role, view?)));
        bound.zip(0..).map(move |((role, view), plane)| {
            (role, Self { has_metadata: view.keys.is_some(), view, request: request.clone(), plane })
        })
    }
}

/// The targets of a draw in which the colour or depth block works on its own.
pub fn special_uses(registers: &Registers) -> Option<TargetUses> {
    let (mut colors, written) = ([None; 8], Some((true, false)));
    if is_resolve(registers) {
        colors[..2].copy_from_slice(&[Some((false, false)), written]);
    } else if marks(registers) || registers.get::<CbColorControl>().mode() > 1 {
        colors[0] = written;
    } else {
        return None;
    }
    Some((colors, (marks(registers) && !is_resolve(registers)).then_some(false)))
}

impl Surfaces {
    /// One slice of `source` in scratch memory, if its image has it.
    pub fn rows(
        &mut self,
        ctx: &mut Context,
        source: &Source,
        level: u32,
        slice: u32,
    ) -> Result<Option<Rows>> {
        let targets = self.targets.take();
        let slot = self.bind(ctx, source.request.clone(), false);
        self.targets = targets;
        let rows = slot.and_then(|slot| {
            let Some(binding) = slot.map(|slot| &self.bindings[slot]) else { return Ok(None) };
            let (found, need) = (binding.found, &binding.need);
            let is_held = need.levels.contains(&level) && need.slices.contains(&slice);
            is_held
                .then(|| self.cache.read(ctx, found.id, found.plane + source.plane, level, slice))
                .transpose()
        });
        self.abandon();
        rows
    }
}
