//! Descriptors and target registers: the surfaces that they describe, and where those lie.

use std::hint::black_box;

use anyhow::Result;
use puck_capture::Input;
use puck_hardware::Guest;
use puck_hardware::descriptor::{BufferDescriptor, ImageDescriptor, SamplerDescriptor};
use puck_hardware::surface::{ColorTarget, DepthTarget, Keys, View};

use super::{recompiler, sections};

/// The first section is a descriptor, and the second is registers.
pub fn run(bytes: &[u8]) {
    let words = sections::words(bytes);
    let mut parts = sections::split(&words);
    let descriptor = parts.next().unwrap_or_default();
    if let Some(&short) = descriptor.first_chunk() {
        black_box((BufferDescriptor(short).base(), SamplerDescriptor(short).lod_bias_levels()));
    }
    if let Some(image) = descriptor.first_chunk().copied().map(ImageDescriptor) {
        black_box(image.is_plausible());
        for guest in Guest::ALL {
            View::of_descriptor(&image, guest).into_iter().flatten().for_each(|view| place(&view, guest, []));
        }
    }
    let Some(registers) = parts.next().map(sections::registers) else { return };
    let guest = registers.guest();
    for target in (0..8).filter_map(|index| ColorTarget::new(&registers, index).ok()?) {
        place(&target.view, guest, [target.cmask, target.fmask].into_iter().flatten());
    }
    for target in [false, true].into_iter().filter_map(|writes| DepthTarget::new(&registers, writes).ok()) {
        [target.depth, target.stencil].iter().flatten().for_each(|view| place(view, guest, []));
    }
}

/// The corners of each level in view must lie in that level, and the level in its surface.
fn place(view: &View, guest: Guest, more_keys: impl IntoIterator<Item = Keys>) {
    let View { surface, levels, slices, .. } = view;
    let Ok(layout) = surface.layout(guest) else { return };
    let whole = layout.whole(surface.slices);
    for level in levels.clone() {
        let [right, bottom] = [surface.width, surface.height].map(|size| (size >> level).max(1) - 1);
        for slice in [slices.start, slices.end - 1] {
            let range = layout.range(level, slice..slice + 1);
            assert!(whole.start <= range.start && range.end <= whole.end, "level {level} of {view:x?}");
            for corner in [[0, 0, slice, 0], [right, bottom, slice, surface.samples - 1]] {
                assert!(
                    range.contains(&layout.address(level, corner)),
                    "{corner:?} in level {level} of {view:x?}"
                );
            }
        }
    }
    for keys in view.keys.into_iter().chain(more_keys) {
        black_box(surface.metadata(guest, keys).map(|metadata| metadata.keys.whole(surface.slices)).ok());
    }
}

pub fn seeds(input: &Input) -> Result<Vec<Vec<u8>>> {
    let mut seeds = recompiler::pieces_read(input, 8)?;
    puck_gpu::survey(input, |_, registers, _| {
        seeds.push(sections::join(&[Vec::new(), sections::register_section(registers)]));
    })?;
    Ok(seeds)
}
