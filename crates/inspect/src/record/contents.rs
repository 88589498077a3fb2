//! Which of a draw's resources are read before and after it, within the frame's budget.

use std::ops::{Range, RangeInclusive};

use puck_vulkan::{Error, Probe, Result, Vulkan};

use super::Settings;
use super::bindings::{Bound, Resource, has_results};
use super::gallery::{Gallery, memory_of, overlap};
use super::scan::Snapshot;
use super::shaders::Stage;
use crate::frame::{Binding, Draw, Frame, Shown};

/// For each byte that pictures may take, this many may be read from the GPU.
const EFFORT_PER_BYTE: usize = 1024;
/// How many runs of memory that a shader wrote at computed addresses are kept.
const MOST_RUNS: usize = 64;

const NO_ROOM: &str = "not read, to keep within the budget for pictures";

/// Where pictures come from, and where they go.
pub(super) struct Site<'a> {
    pub vulkan: &'a mut Vulkan,
    pub probe: &'a mut Probe,
    pub frame: &'a mut Frame,
}

#[derive(Default)]
pub(super) struct Contents {
    pub gallery: Gallery,
    budget: usize,
    pictured: Option<RangeInclusive<usize>>,
    /// The compressed bytes that textures take, which may be a quarter of the budget.
    texture_bytes: usize,
    /// The last draw's targets, by their places among its outputs, if they were not read. They are if its pass ends.
    unread: Vec<(usize, Resource)>,
}

/// What is left to do once a draw has run.
pub(super) struct Begun {
    is_read: bool,
    outputs: Vec<Resource>,
    /// Whether it may write anywhere, and if so all memory before it.
    anywhere: Option<Result<Snapshot, String>>,
}

/// A resource that cannot be read is said to be so, and the replay goes on.
fn tolerated<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(cause @ (Error::Unsupported(_) | Error::Access(_) | Error::OutOfMemory)) => {
            Ok(Err(format!("not read: {cause}")))
        }
        other => other.map(Ok),
    }
}

impl Contents {
    pub fn new(settings: &Settings) -> Self {
        let budget = settings.picture_bytes;
        Self { budget, pictured: (budget != 0).then(|| settings.pictured.clone()), ..Self::default() }
    }

    /// How many sixteenths of the budget are used.
    fn used(&self, frame: &Frame) -> usize {
        frame.store.size().max(self.gallery.effort / EFFORT_PER_BYTE).saturating_mul(16) / self.budget.max(1)
    }

    fn may_read(&self, frame: &Frame, number: usize) -> bool {
        self.pictured.as_ref().is_some_and(|pictured| pictured.contains(&number)) && self.used(frame) < 16
    }

    /// Past half of the budget, each further sixteenth leaves a quarter as many draws.
    fn reads(&self, frame: &Frame, number: usize) -> bool {
        self.may_read(frame, number) && number.is_multiple_of(1 << (2 * self.used(frame).saturating_sub(7)))
    }

    fn look(
        &mut self,
        site: &mut Site<'_>,
        binding: &mut Binding,
        what: (&Resource, bool),
        draw: Option<usize>,
    ) -> Result<Option<Shown>> {
        let looked = tolerated(self.gallery.look((site.vulkan, site.probe), site.frame, what, draw))?;
        binding.note = looked.as_ref().err().cloned();
        Ok(looked.ok())
    }

    /// Gives `draw` its bindings, with what they hold before it. `fields` has the group of each.
    pub fn before(
        &mut self,
        site: &mut Site<'_>,
        draw: &mut Draw,
        (bound, fields): (Vec<Bound>, Vec<Option<usize>>),
        stages: &[Stage],
    ) -> Result<Begun> {
        let is_read = self.reads(site.frame, site.frame.draws.len());
        if is_read || site.frame.draws.last().is_some_and(|last| last.pass != draw.pass) {
            self.read_unread(site)?;
        }
        self.unread.clear();
        self.gallery.trim();
        let mut outputs = Vec::new();
        for (Bound { name, description, resource, is_target, is_written, .. }, fields) in
            bound.into_iter().zip(fields)
        {
            let note = (self.budget != 0 && resource.is_some()).then(|| NO_ROOM.to_owned());
            let mut binding = Binding { name, description, fields, note, ..Binding::default() };
            let read = resource.as_ref().filter(|_| is_read);
            if is_written && resource.is_some() {
                let before =
                    read.map(|resource| self.look(site, &mut binding, (resource, true), None)).transpose()?;
                binding.before = before.flatten().map(|shown| shown.version);
                draw.outputs.push(binding);
                outputs.extend(resource);
            } else {
                read.map_or(Ok(()), |resource| self.read_input(site, &mut binding, resource, is_target))?;
                draw.inputs.push(binding);
            }
        }
        let writes_anywhere =
            stages.iter().all(has_results) && stages.iter().any(|it| it.variant.planned().writes_anywhere);
        let snapshot =
            || if is_read { tolerated(Snapshot::take(site.vulkan)) } else { Ok(Err(NO_ROOM.to_owned())) };
        let anywhere = (writes_anywhere && self.budget != 0).then(snapshot).transpose()?;
        Ok(Begun { is_read, outputs, anywhere })
    }

    fn read_input(
        &mut self,
        site: &mut Site<'_>,
        binding: &mut Binding,
        resource: &Resource,
        is_target: bool,
    ) -> Result<()> {
        if let Resource::Buffer(range) = resource {
            let start = tolerated(self.gallery.start(site.vulkan, site.frame, range))?;
            (binding.start, binding.note) = (start.as_ref().ok().copied(), start.err());
        } else if is_target || self.texture_bytes < self.budget / 4 || self.gallery.has(resource) {
            let size = site.frame.store.size();
            binding.shown = self.look(site, binding, (resource, is_target), None)?;
            self.texture_bytes += if is_target { 0 } else { site.frame.store.size() - size };
        }
        Ok(())
    }

    /// Reads what `draw` has written.
    pub fn after(
        &mut self,
        site: &mut Site<'_>,
        draw: &mut Draw,
        Begun { is_read, outputs, anywhere }: Begun,
    ) -> Result<()> {
        let number = site.frame.draws.len();
        let written: Vec<_> = outputs.iter().map(|output| memory_of(site.frame, output)).collect();
        for (output, memory) in outputs.iter().zip(&written) {
            self.gallery.invalidate(memory, matches!(output, Resource::Buffer(_)));
        }
        if anywhere.is_some() {
            self.gallery.invalidate(&(0..u64::MAX), true);
        }
        for (index, (binding, output)) in draw.outputs.iter_mut().zip(outputs).enumerate() {
            match output {
                _ if is_read => binding.shown = self.look(site, binding, (&output, true), Some(number))?,
                Resource::Image(..) => self.unread.push((index, output)),
                Resource::Buffer(_) => {}
            }
        }
        anywhere.map_or(Ok(()), |snapshot| self.find_writes(site, draw, snapshot, &written))
    }

    fn find_writes(
        &mut self,
        site: &mut Site<'_>,
        draw: &mut Draw,
        snapshot: Result<Snapshot, String>,
        known: &[Range<u64>],
    ) -> Result<()> {
        let runs = match snapshot {
            Ok(snapshot) => {
                self.gallery.effort += 2 * snapshot.size();
                tolerated(
                    snapshot.changes(site.vulkan, |page| known.iter().any(|known| overlap(known, page))),
                )?
            }
            Err(note) => Err(note),
        };
        let mut note = runs.as_ref().err().cloned();
        for (index, run) in runs.unwrap_or_default().into_iter().enumerate() {
            if index == MOST_RUNS {
                note = Some(format!("only the first {MOST_RUNS} runs were kept"));
                break;
            }
            let (name, description) =
                (format!("memory {index}"), format!("{} bytes at {}", run.new.len(), run.address));
            let before = Some(self.gallery.keep_buffer(site.frame, run.address, run.old, None).version);
            let shown = Some(self.gallery.keep_buffer(
                site.frame,
                run.address,
                run.new,
                Some(site.frame.draws.len()),
            ));
            draw.outputs.push(Binding { name, description, before, shown, ..Binding::default() });
        }
        let (name, description) = ("memory".to_owned(), "addresses that the shader computes".to_owned());
        draw.outputs.extend(note.is_some().then(|| Binding {
            name,
            description,
            note,
            ..Binding::default()
        }));
        Ok(())
    }

    /// Comes before a packet or the CPU writes `range`. A large write `may_clear` images through their metadata.
    pub fn before_store(&mut self, site: &mut Site<'_>, range: &Range<u64>, may_clear: bool) -> Result<()> {
        if may_clear {
            self.read_unread(site)?;
        }
        self.gallery.invalidate(range, may_clear);
        Ok(())
    }

    fn read_unread(&mut self, site: &mut Site<'_>) -> Result<()> {
        let number = site.frame.draws.len().saturating_sub(1);
        for (index, resource) in std::mem::take(&mut self.unread) {
            if self.may_read(site.frame, number) {
                let mut binding = std::mem::take(&mut site.frame.draws[number].outputs[index]);
                binding.shown = self.look(site, &mut binding, (&resource, true), Some(number))?;
                site.frame.draws[number].outputs[index] = binding;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ever_fewer_draws_are_read_past_half_of_the_budget() {
        let mut contents = Contents::new(&Settings { picture_bytes: 16, ..Settings::default() });
        let read = [7, 8, 9, 16].map(|used| {
            contents.gallery.effort = used * EFFORT_PER_BYTE;
            (0..64).filter(|&number| contents.reads(&Frame::default(), number)).count()
        });
        assert_eq!(read, [64, 16, 4, 0]);
    }
}
