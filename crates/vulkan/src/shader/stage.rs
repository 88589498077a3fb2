//! One stage of a draw or dispatch: its module, its parameters and its resources.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use puck_hardware::GuestAddress;
use puck_hardware::registers::*;
use puck_recompiler::{Bindings, DirectBuffer, ImageUse, Kind, Supplied, Translation};

use super::resources::Resources;
use super::{Layouts, Module};
use crate::device::ALIGNMENT;
use crate::memory::{self, EVERYTHING, Use};
use crate::recorder::Transient;
use crate::surface::Surfaces;
use crate::{Context, Error, Result};

/// A module with what one piece of work gives it. Its vectors are reused, so that nothing is allocated.
pub(crate) struct Stage {
    pub module: Arc<Module>,
    pub bindings: Bindings,
    resources: Resources,
}

fn range(buffer: &DirectBuffer) -> Range<u64> {
    memory::range(buffer.address, buffer.size)
}

impl Stage {
    /// Makes `slot` a stage of the module that `choose` returns, having filled the bindings for it.
    #[inline]
    pub fn load<'a, 'm>(
        slot: &'a mut Option<Self>,
        choose: impl FnOnce(&mut Bindings) -> Result<&'m Arc<Module>>,
    ) -> Result<&'a mut Self> {
        let Some(stage) = slot else {
            let mut bindings = Bindings::default();
            let module = Arc::clone(choose(&mut bindings)?);
            return Ok(slot.insert(Self { module, bindings, resources: Resources::default() }));
        };
        let module = choose(&mut stage.bindings)?;
        if !Arc::ptr_eq(&stage.module, module) {
            stage.module = Arc::clone(module);
            stage.resources.is_in_set = false;
        }
        Ok(stage)
    }

    pub fn translation(&self) -> &Translation {
        &self.module.translation
    }

    /// Whether the module goes through the page table, or reports a missing descriptor as it does a page.
    pub fn reaches_anywhere(&self) -> bool {
        self.translation().reads_anywhere
            || self.translation().writes_anywhere
            || !self.bindings.tables.is_empty()
    }

    pub fn writes_images(&self) -> bool {
        self.translation().images.iter().any(ImageUse::writes)
    }

    /// The ranges that the module reaches directly.
    pub fn buffers(&self) -> impl Iterator<Item = Range<u64>> {
        self.bindings.buffers.iter().map(range)
    }

    /// Finds the views and samplers that the descriptors ask for.
    #[inline]
    pub fn find_images(
        &mut self,
        context: &mut Context,
        surfaces: &mut Surfaces,
        registers: &Registers,
    ) -> Result<()> {
        let Self { module, bindings, resources } = self;
        resources
            .find((context, surfaces), &module.translation, bindings, || border_colors(registers, module))
    }

    /// Puts the device addresses of the direct buffers, and of the page table, in the parameter block.
    #[inline]
    pub fn place_buffers(&mut self, context: &mut Context) -> Result<()> {
        let Context { memory, recorder, .. } = context;
        let Bindings { buffers, parameters, .. } = &mut self.bindings;
        for buffer in buffers.iter() {
            let span = match buffer.size {
                0 => recorder.transient.upload(&[0; 16])?,
                _ => memory.place(recorder, &range(buffer), Use::Hot)?,
            };
            store(parameters, buffer.word, 2, span.address);
        }
        if let Some(&(_, word)) = self.module.translation.supplied.iter().find(|it| it.0 == Supplied::Hang) {
            store(parameters, word, 2, context.watchdog.address(&context.device)?);
        }
        if self.reaches_anywhere() {
            let (root, fault) = memory.place_everything(recorder)?;
            self.supply(|wanted| match wanted {
                Supplied::PageTable => Some(root),
                Supplied::Fault => Some(fault),
                _ => None,
            });
            for (table, value) in self.resources.place_tables(context, &self.bindings)? {
                self.supply(|wanted| (wanted == table).then_some(value));
            }
        }
        Ok(())
    }

    /// Puts in the parameter block those of the values that it wants for which `value` has an answer.
    #[inline]
    pub fn supply(&mut self, value: impl Fn(Supplied) -> Option<u64>) {
        for &(wanted, word) in &self.module.translation.supplied {
            if let Some(value) = value(wanted) {
                store(&mut self.bindings.parameters, word, wanted.words(), value);
            }
        }
    }

    /// Tells memory what the work just recorded may write.
    #[inline]
    pub fn note_writes(&self, context: &mut Context) {
        for buffer in self.bindings.buffers.iter().filter(|buffer| buffer.written) {
            context.memory.shader_writes(range(buffer));
        }
        if self.translation().writes_anywhere {
            context.memory.shader_writes(EVERYTHING);
        }
    }
}

fn border_colors(registers: &Registers, module: &Module) -> GuestAddress {
    match module.translation.kind {
        Kind::Compute => registers.base::<TaCsBcBaseAddr, TaCsBcBaseAddrHi>(0),
        _ => registers.base::<TaBcBaseAddr, TaBcBaseAddrHi>(0),
    }
}

#[inline]
fn store(parameters: &mut [u32], word: u32, words: u32, value: u64) {
    let halves = [value as u32, (value >> 32) as u32];
    parameters[word as usize..][..words as usize].copy_from_slice(&halves[..words as usize]);
}

/// Where descriptor sets are to be bound.
#[derive(Clone, Copy)]
pub(crate) struct Sets {
    pub commands: vk::CommandBuffer,
    pub point: vk::PipelineBindPoint,
    pub layout: vk::PipelineLayout,
    /// The stages' last sets of images are still bound there, with this layout.
    pub are_bound: bool,
}

impl Sets {
    /// Binds the parameters and the images of a vertex or compute stage, and of a pixel stage.
    #[inline]
    pub fn bind(
        self,
        context: &mut Context,
        layouts: &mut Layouts,
        first: &mut Stage,
        pixel: Option<&mut Stage>,
    ) -> Result<()> {
        let blocks = [Some(&*first), pixel.as_deref()]
            .map(|stage| stage.map_or(&[][..], |it| &it.bindings.parameters));
        let [first_block, pixel_block] = blocks.map(bytemuck::cast_slice::<u32, u8>);
        let gap = first_block.len().next_multiple_of(ALIGNMENT as usize);
        let size = gap + pixel_block.len();
        if size as u64 > Transient::SHARED {
            return Err(Error::unsupported("the shaders have more than 64 KiB of parameters"));
        }
        let span = context.recorder.transient.upload_with(size, |space| {
            space[..first_block.len()].copy_from_slice(first_block);
            space[gap..].copy_from_slice(pixel_block);
        })?;
        let offsets = [span.offset as u32, span.offset as u32 + gap as u32];
        let set = layouts.parameter_set(span.buffer, first_block.len().max(pixel_block.len()))?;
        self.bind_set(context, 0, set, &offsets);
        for (index, stage) in [(1, Some(first)), (2, pixel)] {
            if let Some(stage) = stage
                && let Some(set) = stage.resources.new_set(context, &stage.module, self.are_bound)?
            {
                self.bind_set(context, index, set, &[]);
            }
        }
        Ok(())
    }

    #[inline]
    fn bind_set(self, context: &Context, index: u32, set: vk::DescriptorSet, offsets: &[u32]) {
        // SAFETY: the command buffer is recording, and the set has the layout that belongs at `index`.
        unsafe {
            context.device.raw.cmd_bind_descriptor_sets(
                self.commands,
                self.point,
                self.layout,
                index,
                &[set],
                offsets,
            )
        };
    }
}
