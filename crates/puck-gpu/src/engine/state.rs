//! Turning the engine into the parts of a saved state, and back.

use std::io::Write;
use std::sync::Arc;

use puck_capture::{Backing, Range, Saved, SavedMapping, SavedState, StateWriter};
use puck_command_processor::{Backend, Queue};
use puck_hardware::GuestAddress;
use puck_memory::{AddressSpace, HostMemory, Mapping};
use puck_vulkan::Totals;

use super::{EVERYTHING, Engine};
use crate::backing::{chunks, show_again, twins, used_blocks};
use crate::fence::{Signal, fence};
use crate::queues::{Job, Queues};
use crate::{Error, Fence, MAX_MAPPED_BYTES, SaveOptions};

fn unwritable(cause: std::io::Error) -> Error {
    Error::Save(Arc::new(cause))
}

/// A saved state that has been checked, and that no GPU has yet.
struct Restored {
    space: AddressSpace,
    mapped_bytes: u64,
    /// The frontend's ranges whose contents the state has.
    overwritten: Vec<Range>,
    queues: Queues<Signal>,
    fences: Vec<(Queue, Fence)>,
    counters: Totals,
}

impl Engine {
    pub fn save(&mut self, writer: impl Write, options: SaveOptions) -> Result<(), Error> {
        self.record_cpu_writes()?;
        self.run_recorded()?;
        let mut file = StateWriter::new(writer, self.guest).map_err(unwritable)?;
        let mut put = |saved: Saved| file.write(&saved).map_err(unwritable);
        let mappings = self.frontends_view(EVERYTHING);
        for (index, mapping) in mappings.iter().enumerate() {
            for saved in describe(mapping, &mappings[..index], options) {
                put(Saved::Mapping(saved))?;
                self.save_contents(saved, &mut put)?;
            }
        }
        for (queue, registers, jobs) in self.queues.save(&mut self.vulkan)? {
            put(Saved::Registers(queue, registers))?;
            jobs.into_iter().try_for_each(|job| match job {
                Job::Run(buffers) => put(Saved::Submission(queue, buffers)),
                Job::Reset => put(Saved::Reset(queue)),
            })?;
        }
        put(Saved::Counters(self.vulkan.save_counters()?))?;
        file.finish().map_err(unwritable)
    }

    fn save_contents(
        &mut self,
        SavedMapping { range, backing, .. }: SavedMapping,
        put: &mut impl FnMut(Saved) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.vulkan.fetch(range.address, range.size)?;
        for (address, mut bytes) in
            chunks(range).filter(|_| matches!(backing, Backing::Own | Backing::Frontend))
        {
            self.read(address, &mut bytes)?;
            used_blocks(address, &bytes)
                .try_for_each(|(address, bytes)| put(Saved::Contents(address, bytes)))?;
        }
        Ok(())
    }

    pub fn restore_all(&mut self, state: SavedState<'_>) -> Result<Vec<(Queue, Fence)>, Error> {
        if state.guest != self.guest {
            return Err(Error::OtherGuest { saved: state.guest, own: self.guest });
        }
        if self.capture.is_some() {
            return Err(Error::AlreadyCapturing);
        }
        let mut restored = Restored {
            space: AddressSpace::default(),
            mapped_bytes: 0,
            overwritten: Vec::new(),
            queues: self.queues.emptied(),
            fences: Vec::new(),
            counters: Totals::default(),
        };
        state.visit(|saved| restored.add(saved, self.vulkan.memory()))?;
        restored.space.check(GuestAddress::ON_CHIP, GuestAddress::ON_CHIP_SIZE)?;
        // From here on, only the device can fail.
        let fences = self.guarded(|engine| engine.adopt(restored, state));
        self.health().map(|()| fences.unwrap_or_default())
    }

    fn adopt(&mut self, restored: Restored, state: SavedState<'_>) -> Result<Vec<(Queue, Fence)>, Error> {
        self.drain()?;
        let mut replaced = std::mem::replace(&mut self.queues, restored.queues);
        self.due.extend(replaced.clear().into_iter().map(|signal| (signal, Err(Error::Replaced))));
        self.hooks.restores += 1;
        // Nothing that is cached may be written back over what the frontend has put in its memory.
        for Mapping { address, memory } in
            restored.space.mappings(EVERYTHING).filter(|it| !it.memory.is_private())
        {
            self.vulkan.discard(*address, memory.size())?;
        }
        for Mapping { address, memory } in self.frontends_view(EVERYTHING) {
            self.unmap(address, memory.size())?;
        }
        fill(&restored.space, &restored.overwritten, state)?;
        for Mapping { address, memory } in restored.space.mappings(EVERYTHING).cloned() {
            match address >= GuestAddress::ON_CHIP {
                true => self.vulkan.map(address, memory)?,
                false => self.map_host(address, memory)?,
            }
        }
        self.vulkan.restore_counters(&restored.counters)?;
        Ok(restored.fences)
    }
}

/// How a mapping is saved. The frontend maps its memory twice again itself, so only Puck's has aliases.
fn describe(mapping: &Mapping, earlier: &[Mapping], options: SaveOptions) -> Vec<SavedMapping> {
    let own = mapping.memory.is_private();
    let is_saved =
        options.host_memory || !mapping.memory.is_cpu_visible() || mapping.address >= GuestAddress::ON_CHIP;
    let saved = |(range, source): (Range, Option<GuestAddress>)| SavedMapping {
        range,
        backing: match (own, source) {
            (true, None) => Backing::Own,
            (true, Some(_)) => Backing::Alias,
            (false, _) if is_saved => Backing::Frontend,
            (false, _) => Backing::FrontendSaves,
        },
        source: source.unwrap_or_default(),
        protection: mapping.memory.protection(),
    };
    twins(mapping, if own { earlier } else { &[] }).into_iter().map(saved).collect()
}

/// Gives `space` the contents that `state` has. Pages that are and stay zero are not touched.
fn fill(space: &AddressSpace, overwritten: &[Range], state: SavedState<'_>) -> Result<(), Error> {
    for (address, mut bytes) in overwritten.iter().copied().flat_map(chunks) {
        space.read(address, &mut bytes)?;
        used_blocks(address, &bytes)
            .try_for_each(|(address, bytes)| space.fill(address, bytes.len() as u64, 0))?;
    }
    state.visit(|saved| match saved {
        Saved::Contents(address, bytes) => Ok(space.write(address, &bytes)?),
        _ => Ok(()),
    })
}

impl Restored {
    fn add(&mut self, saved: Saved, present: &AddressSpace) -> Result<(), Error> {
        match saved {
            Saved::Mapping(mapping) => self.map(mapping, present)?,
            Saved::Contents(address, bytes) => self.space.check(address, bytes.len() as u64)?,
            Saved::Registers(queue, registers) => self.queues.restore(queue, &registers)?,
            Saved::Submission(queue, buffers) => {
                let (signal, fence) = fence();
                self.queues.submit(queue, Job::Run(buffers), signal);
                self.fences.push((queue, fence));
            }
            Saved::Reset(queue) => self.queues.submit(queue, Job::Reset, fence().0),
            Saved::Counters(pairs) => {
                self.counters = Totals::from_pairs(&pairs).map_err(Error::UnknownCounter)?
            }
        }
        Ok(())
    }

    fn map(&mut self, saved: SavedMapping, present: &AddressSpace) -> Result<(), Error> {
        let SavedMapping { range: range @ Range { address, size }, backing, source, protection } = saved;
        let pages = self.space.free_pages(address, size)?;
        self.mapped_bytes += if address >= GuestAddress::ON_CHIP { 0 } else { size };
        if self.mapped_bytes > MAX_MAPPED_BYTES {
            return Err(Error::TooMuchMapped(size));
        }
        let pieces = match backing {
            Backing::Own => vec![Mapping { address, memory: HostMemory::private(size)? }],
            Backing::Alias => show_again(&self.space, source, range)?,
            Backing::Frontend | Backing::FrontendSaves => {
                let pieces: Vec<_> =
                    present.pieces(pages).filter(|piece| !piece.memory.is_private()).collect();
                if pieces.iter().map(|piece| piece.memory.size()).sum::<u64>() != size {
                    return Err(Error::HostMemoryMissing { address, size });
                }
                self.overwritten.extend((backing == Backing::Frontend).then_some(range));
                pieces
            }
        };
        for Mapping { address, memory } in pieces {
            self.space.map(address, memory.with_protection(protection))?;
        }
        Ok(())
    }
}
