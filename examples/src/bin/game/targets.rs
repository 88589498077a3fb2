//! The images that a frame is drawn in, and the passes that move them from layout to layout.

use std::cell::Cell;
use std::ops::Index;

use anyhow::Result;
use ash::vk::{self, Format, ImageLayout, ImageUsageFlags};
use puck_examples::{Gpu, Image};

use crate::Size;

/// Shaders find a target at this binding plus its number.
pub const FIRST_BINDING: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Albedo,
    Normal,
    Surface,
    Depth,
    Shadow0,
    Shadow1,
    Shadow2,
    Lit,
    Bloom0,
    Bloom1,
    Bloom2,
    Bloom3,
    Developed,
    Picture,
}

/// Each target in order, with its format, and how often the picture's size is halved for it.
pub const ALL: [(Target, Format, Option<u32>); 14] = [
    (Target::Albedo, Format::R8G8B8A8_SRGB, Some(0)),
    (Target::Normal, Format::A2B10G10R10_UNORM_PACK32, Some(0)),
    (Target::Surface, Format::R8G8B8A8_UNORM, Some(0)),
    (Target::Depth, Format::D32_SFLOAT, Some(0)),
    (Target::Shadow0, Format::D32_SFLOAT, None),
    (Target::Shadow1, Format::D32_SFLOAT, None),
    (Target::Shadow2, Format::D32_SFLOAT, None),
    (Target::Lit, Format::R16G16B16A16_SFLOAT, Some(0)),
    (Target::Bloom0, Format::R16G16B16A16_SFLOAT, Some(1)),
    (Target::Bloom1, Format::R16G16B16A16_SFLOAT, Some(2)),
    (Target::Bloom2, Format::R16G16B16A16_SFLOAT, Some(3)),
    (Target::Bloom3, Format::R16G16B16A16_SFLOAT, Some(4)),
    (Target::Developed, Format::R8G8B8A8_UNORM, Some(0)),
    (Target::Picture, Format::R8G8B8A8_UNORM, Some(0)),
];

pub const G_BUFFER: [Target; 4] = [Target::Albedo, Target::Normal, Target::Surface, Target::Depth];
pub const SHADOWS: [Target; 3] = [Target::Shadow0, Target::Shadow1, Target::Shadow2];

/// Each image, with the layout that the commands so far leave it in.
pub struct Targets(Vec<(Image, Cell<ImageLayout>)>);

impl Index<Target> for Targets {
    type Output = Image;

    fn index(&self, target: Target) -> &Image {
        &self.0[target as usize].0
    }
}

impl Targets {
    pub fn new(gpu: &Gpu, size: &Size) -> Result<Self> {
        let create = |(target, format, halvings): (_, _, Option<u32>)| {
            let pixels = halvings.map_or([size.shadow; 2], |count| size.pixels.map(|side| side >> count));
            let image = match target {
                Target::Lit => {
                    gpu.image(format, pixels, ImageUsageFlags::COLOR_ATTACHMENT | ImageUsageFlags::STORAGE)
                }
                _ => gpu.target(format, pixels, 1),
            };
            Ok((image?, Cell::new(ImageLayout::GENERAL)))
        };
        ALL.into_iter().map(create).collect::<Result<_>>().map(Self)
    }

    pub fn images(&self, targets: &[Target]) -> Vec<Image> {
        targets.iter().map(|&target| self[target]).collect()
    }

    /// Orders later uses of `targets` after earlier ones, and gives them a layout.
    pub fn change(&self, gpu: &Gpu, targets: &[Target], layout: ImageLayout, keep: bool) {
        for &target in targets {
            let (image, current) = &self.0[target as usize];
            gpu.transition(image, if keep { current.get() } else { ImageLayout::UNDEFINED }, layout);
            current.set(layout);
        }
    }

    /// Draws to `targets`, and leaves them ready to be sampled.
    pub fn pass(&self, gpu: &Gpu, targets: &[Target], load: vk::AttachmentLoadOp, draw: impl FnOnce()) {
        self.change(gpu, targets, ImageLayout::ATTACHMENT_OPTIMAL, load == vk::AttachmentLoadOp::LOAD);
        gpu.begin_pass(&self.images(targets), None, load, ImageLayout::ATTACHMENT_OPTIMAL);
        draw();
        // SAFETY: the pass is open.
        unsafe { gpu.device.cmd_end_rendering(gpu.commands) };
        self.change(gpu, targets, ImageLayout::READ_ONLY_OPTIMAL, true);
    }
}
