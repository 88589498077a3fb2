//! What a draw reads and writes.

use std::ops::Range;

use puck_gpu::Work;
use puck_hardware::GuestAddress;
use puck_hardware::descriptor::{ImageDescriptor, select};
use puck_hardware::registers::Registers;
use puck_hardware::surface::ColorTarget;
use puck_recompiler::ImageUse;
use puck_vulkan::{Role, Source, Vulkan};

use super::shaders::Stage;
use crate::decode::descriptors;
use crate::frame::Group;
use crate::texel::{GREY, IN_ORDER};

/// How many images of a table are listed.
const MOST_OF_TABLE: usize = 16;

/// Something that a draw is given.
pub(super) struct Bound {
    pub name: String,
    pub description: String,
    pub fields: Option<Group>,
    pub resource: Option<Resource>,
    pub is_target: bool,
    pub is_written: bool,
}

#[derive(Clone)]
pub(super) enum Resource {
    /// With the selectors of red, green, blue and alpha.
    Image(Box<Source>, [u32; 4]),
    Buffer(Range<u64>),
}

impl Bound {
    fn new(name: String, description: String, resource: Option<Resource>, is_written: bool) -> Self {
        Self { name, description, fields: None, resource, is_target: false, is_written }
    }

    pub fn buffer(name: String, address: GuestAddress, size: u64, is_written: bool) -> Self {
        let range = address.get()..address.get().saturating_add(size);
        Self::new(
            name,
            format!("{size} bytes at {address}"),
            (size != 0).then_some(Resource::Buffer(range)),
            is_written,
        )
    }
}

/// The stages before these write rings, whose layout is the host's and so no result.
pub(super) fn has_results(stage: &Stage) -> bool {
    !["hull", "geometry"].contains(&stage.name)
}

pub(super) fn of(vulkan: &Vulkan, registers: &Registers, work: &Work, stages: &[Stage]) -> Vec<Bound> {
    let mut bound = Vec::new();
    if let Work::Draw(draw) = work {
        bound.extend(vulkan.targets(registers).into_iter().map(|it| target(registers, it)));
        bound.extend(draw.indices.map(|indices| {
            let size = u64::from(indices.available) * indices.kind.bytes();
            Bound::buffer(format!("{}-bit indices", 8 * indices.kind.bytes()), indices.address, size, false)
        }));
    }
    for stage in stages {
        images(registers, stage, &mut bound);
        bound.extend(stage.bindings.samplers.iter().enumerate().map(|(index, sampler)| {
            let (description, fields) = descriptors::sampler(sampler);
            Bound {
                fields: Some(fields),
                ..Bound::new(format!("{} sampler {index}", stage.name), description, None, false)
            }
        }));
        bound.extend(stage.bindings.buffers.iter().enumerate().map(|(index, buffer)| {
            let name = format!("{} buffer {index}", stage.name);
            Bound::buffer(name, buffer.address, buffer.size, buffer.written && has_results(stage))
        }));
        if stage.variant.planned().reads_anywhere {
            let description = "addresses that the shader computes".to_owned();
            bound.push(Bound::new(format!("{} memory", stage.name), description, None, false));
        }
    }
    bound
}

fn target(registers: &Registers, (role, source, is_written): (Role, Source, bool)) -> Bound {
    let (name, channels) = match role {
        Role::Color(index) => {
            let target = ColorTarget::new(registers, index).ok().flatten();
            (format!("color {index}"), target.as_ref().map_or(IN_ORDER, selectors))
        }
        Role::Depth => ("depth".to_owned(), GREY),
        Role::Stencil => ("stencil".to_owned(), GREY),
    };
    let description = descriptors::surface(&source.view);
    Bound {
        is_target: true,
        ..Bound::new(name, description, Some(Resource::Image(source.into(), channels)), is_written)
    }
}

/// Where a target stores each of the shader's outputs.
fn selectors(target: &ColorTarget) -> [u32; 4] {
    let stored = &target.outputs[..target.view.format.channels()];
    [0, 1, 2, 3].map(|output| match stored.iter().position(|&taken| taken == output) {
        Some(channel) => select::X + channel as u32,
        None if output == 3 => select::ONE,
        None => select::ZERO,
    })
}

fn images(registers: &Registers, stage: &Stage, bound: &mut Vec<Bound>) {
    let planned = stage.variant.planned();
    for (index, (descriptor, usage)) in stage.bindings.images.iter().zip(&planned.images).enumerate() {
        let name = format!("{} image {index}", stage.name);
        let Some(array) = planned.plan.image_array(index) else {
            bound.push(image(registers, name, *descriptor, usage));
            continue;
        };
        let Some(table) = stage.bindings.tables.get(usize::from(array.table)) else { continue };
        let count = array.descriptors(table).count();
        let description = format!("a table of {count} images, of which {} follow", count.min(MOST_OF_TABLE));
        bound.push(Bound::new(name.clone(), description, None, false));
        let first = array.descriptors(table).take(MOST_OF_TABLE).enumerate();
        bound.extend(
            first.map(|(at, words)| image(registers, format!("{name}[{at}]"), ImageDescriptor(words), usage)),
        );
    }
}

fn image(registers: &Registers, name: String, descriptor: ImageDescriptor, usage: &ImageUse) -> Bound {
    let source = Source::image(registers.guest(), descriptor, *usage);
    let description =
        source.as_ref().map_or_else(|| "no surface".to_owned(), |it| descriptors::surface(&it.view));
    let is_written = usage.writes() && source.is_some();
    let is_single = source.as_ref().is_some_and(|source| source.view.format.channels() == 1);
    let channels = if is_single { GREY } else { descriptor.dst_sel() };
    let resource = source.map(|source| Resource::Image(source.into(), channels));
    Bound {
        fields: Some(descriptors::image(&descriptor)),
        ..Bound::new(name, description, resource, is_written)
    }
}
