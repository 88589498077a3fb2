//! One stage of a draw or dispatch: its module, its parameters and its resources.

use std::ops::Range;
use std::sync::Arc;

use puck_hardware::registers::Registers;
use puck_recompiler::{Bindings, DirectBuffer, Stale, Supplied, Translation};

use super::resources::Found;
use super::{Module, Program};
use crate::memory::{self, EVERYTHING, GuestMemory, Use};
use crate::surface::{Marks, Stamp};
use crate::{Context, Result};

/// A module with what one piece of work gives it. It is kept, and brought up to date for the next.
pub(crate) struct Stage {
    pub module: Arc<Module>,
    pub bindings: Box<Bindings>,
    /// The program whose plan has filled the bindings, and when that last looked at memory.
    pub(super) evaluated: Option<(Program, Stamp)>,
    pub(super) found: Found,
    /// When the device addresses among its parameters were right, if it only reads.
    placed: Stamp,
    /// The plan has named other buffers since.
    pub(super) has_new_buffers: bool,
    /// Its parameters are as they were when they were last recorded.
    pub(super) is_sent: bool,
}

fn range(buffer: &DirectBuffer) -> Range<u64> {
    memory::range(buffer.address, buffer.size)
}

impl Stage {
    /// Makes `slot` a stage of the module that `choose` returns, having filled the bindings for it.
    pub fn load<'a, 'm>(
        slot: &'a mut Option<Self>,
        choose: impl FnOnce(&mut Bindings) -> Result<&'m Arc<Module>>,
    ) -> Result<&'a mut Self> {
        let mut bindings = slot.take().map_or_else(Box::default, |stage| stage.bindings);
        Ok(slot.insert(Self {
            module: Arc::clone(choose(&mut bindings)?),
            bindings,
            evaluated: None,
            found: Found::default(),
            placed: Stamp::default(),
            has_new_buffers: true,
            is_sent: false,
        }))
    }

    #[inline]
    pub fn translation(&self) -> &Translation {
        &self.module.translation
    }

    #[inline]
    pub fn reaches_anywhere(&self) -> bool {
        self.module.traits.reaches_anywhere
    }

    #[inline]
    pub fn writes_images(&self) -> bool {
        self.module.traits.writes_images
    }

    /// The set of its images and samplers, once it has been acquired.
    #[inline]
    pub fn descriptor_set(&self) -> ash::vk::DescriptorSet {
        self.found.set
    }

    /// Whether the stage, which has been acquired, is known to write no memory.
    #[inline]
    pub fn only_reads(&self) -> bool {
        self.placed != Stamp::default()
    }

    /// The same, and it reads none of the images that have `marks`.
    #[inline]
    pub fn stays_off(&self, marks: Marks) -> bool {
        self.only_reads() && self.found.marks & marks == 0
    }

    /// Whether its plan is current but for the registers.
    #[inline]
    pub fn is_evaluated_at(&self, now: Stamp) -> bool {
        self.evaluated.is_some_and(|(_, then)| then == now)
    }

    /// The ranges that the module reaches directly.
    pub fn buffers(&self) -> impl Iterator<Item = Range<u64>> {
        self.bindings.buffers.iter().map(range)
    }

    /// Puts the device addresses of the direct buffers, and of the page table, in the parameter block.
    pub fn place_buffers(&mut self, context: &mut Context) -> Result<()> {
        self.placed = Stamp::default();
        self.is_sent = false;
        let Context { memory, recorder, .. } = context;
        let Bindings { buffers, parameters, .. } = &mut *self.bindings;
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
        // A missing descriptor is reported as a missing page is.
        let (root, fault) = match self.reaches_anywhere() {
            true => memory.place_everything(recorder)?,
            false if self.bindings.tables.is_empty() => return Ok(()),
            false => (0, memory.fault_word(recorder)?),
        };
        self.supply(|wanted| match wanted {
            Supplied::PageTable => Some(root),
            Supplied::Fault => Some(fault),
            _ => None,
        });
        Ok(())
    }

    /// Notes that what was just placed stays where it is for as long as it is `now`.
    pub fn note_placed(&mut self, now: Stamp) {
        let stores = self.translation().writes_anywhere || self.bindings.buffers.iter().any(|it| it.written);
        if !stores && !self.writes_images() {
            (self.placed, self.has_new_buffers) = (now, false);
        }
    }

    /// Does what [`Self::place_buffers`] does, if all places are known `now`. Returns whether so.
    #[inline]
    pub fn place_again(&mut self, memory: &GuestMemory, now: Stamp) -> bool {
        self.placed == now && (!self.has_new_buffers || self.place_in_windows(memory, now))
    }

    fn place_in_windows(&mut self, memory: &GuestMemory, now: Stamp) -> bool {
        let Bindings { buffers, parameters, .. } = &mut *self.bindings;
        for buffer in buffers.iter() {
            let Some(span) = memory.window(now, &range(buffer)) else { return false };
            store(parameters, buffer.word, 2, span.address);
        }
        (self.has_new_buffers, self.is_sent) = (false, false);
        true
    }

    /// Takes new values of registers. What they make stale goes to [`Shaders::follow`](super::Shaders::follow).
    #[inline(always)]
    pub fn take_registers(&mut self, registers: &Registers) -> Stale {
        self.is_sent = false;
        self.module.inputs.update(registers, false, &mut self.bindings)
    }

    /// Takes back what earlier work has supplied.
    #[inline]
    pub fn begin_work(&mut self) {
        self.is_sent = false;
        for &word in &self.module.traits.supplied_words {
            self.bindings.parameters[word as usize] = 0;
        }
    }

    /// Puts in the parameter block those of the values that it wants for which `value` has an answer.
    #[inline(always)]
    pub fn supply(&mut self, value: impl Fn(Supplied) -> Option<u64>) {
        for &(wanted, word) in &self.module.translation.supplied {
            if let Some(value) = value(wanted) {
                store(&mut self.bindings.parameters, word, wanted.words(), value);
                self.is_sent = false;
            }
        }
    }

    /// Tells memory what the work just recorded may write.
    pub fn note_writes(&self, context: &mut Context) {
        for buffer in self.bindings.buffers.iter().filter(|buffer| buffer.written) {
            context.memory.shader_writes(range(buffer));
        }
        if self.translation().writes_anywhere {
            context.memory.shader_writes(EVERYTHING);
        }
    }
}

#[inline]
fn store(parameters: &mut [u32], word: u32, words: u32, value: u64) {
    parameters[word as usize] = value as u32;
    if words == 2 {
        parameters[word as usize + 1] = (value >> 32) as u32;
    }
}
